//! Solid shapes fixed to a body or to the world: their geometry, surface and mass.

mod mesh;

use std::f64::consts::PI;
use std::sync::Arc;

pub use mesh::Mesh;
use parry3d_f64::math::Vector;

use crate::spatial::{MassProperties, Pose, Sym3, Vec3};

/// A solid in its own frame, centred on the origin unless it is a mesh.
#[derive(Clone, Debug)]
pub enum Geometry {
    Sphere {
        radius: f64,
    },
    /// Along z. The centres of the two caps are at `±half_length`.
    Capsule {
        radius: f64,
        half_length: f64,
    },
    /// Along z.
    Cylinder {
        radius: f64,
        half_length: f64,
    },
    Box {
        half_size: Vec3,
    },
    /// The half-space `z ≤ 0`. It has no mass.
    Plane,
    Mesh(Arc<Mesh>),
}

/// Coulomb coefficients, with `sliding ≤ sticking`, and Newton's restitution.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Surface {
    pub sticking: f64,
    pub sliding: f64,
    pub restitution: f64,
    /// In metres: the greatest torques about the normal and across it, over the normal force.
    pub twisting: f64,
    pub rolling: f64,
}

impl Surface {
    /// The law between two surfaces: the smaller friction, and the larger of the rest.
    pub fn against(&self, other: &Self) -> Self {
        Self {
            sticking: self.sticking.min(other.sticking),
            sliding: self.sliding.min(other.sliding),
            restitution: self.restitution.max(other.restitution),
            twisting: self.twisting.max(other.twisting),
            rolling: self.rolling.max(other.rolling),
        }
    }
}

/// Of a shape that gives way: its plane-strain modulus in Pa, and Hunt and Crossley's dissipation in s/m.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Softness {
    pub stiffness: f64,
    pub dissipation: f64,
}

#[derive(Clone, Debug)]
pub struct Shape {
    pub geometry: Geometry,
    /// The shape's frame in its body's frame.
    pub pose: Pose,
    /// In kg/m³.
    pub density: f64,
    pub surface: Surface,
    pub collide: bool,
    pub softness: Option<Softness>,
}

impl Shape {
    /// In the body's frame. For a mesh this takes time in proportion to its size.
    pub fn mass_properties(&self) -> MassProperties {
        let MassProperties { mass, com, inertia } = self.geometry.at_unit_density();
        MassProperties { mass: mass * self.density, com, inertia: inertia * self.density }
            .transformed(&self.pose)
    }
}

impl Geometry {
    fn at_unit_density(&self) -> MassProperties {
        let centred = |mass: f64, x: f64, y: f64, z: f64| MassProperties {
            mass,
            com: Vec3::ZERO,
            inertia: Sym3::diagonal(Vec3::new(x, y, z)),
        };
        let round = |r: f64, half: f64, caps: f64| {
            let tube = 2.0 * PI * r * r * half;
            let along = (0.5 * tube + 0.4 * caps) * r * r;
            let across = tube * (r * r / 4.0 + half * half / 3.0)
                + caps * (0.4 * r * r + half * half + 0.75 * half * r);
            centred(tube + caps, across, across, along)
        };
        let ball = |r: f64| 4.0 / 3.0 * PI * r.powi(3);
        match *self {
            Self::Sphere { radius } => round(radius, 0.0, ball(radius)),
            Self::Capsule { radius, half_length } => round(radius, half_length, ball(radius)),
            Self::Cylinder { radius, half_length } => round(radius, half_length, 0.0),
            Self::Box { half_size: half } => {
                let mass = 8.0 * half.x * half.y * half.z;
                let spread = half.scaled_by(half) * (mass / 3.0);
                centred(mass, spread.y + spread.z, spread.x + spread.z, spread.x + spread.y)
            }
            Self::Plane => MassProperties::ZERO,
            Self::Mesh(ref mesh) => mesh.at_unit_density(),
        }
    }
}

#[inline(always)]
pub(crate) fn to_parry(v: Vec3) -> Vector {
    Vector::new(v.x, v.y, v.z)
}

#[inline(always)]
pub(crate) fn from_parry(v: Vector) -> Vec3 {
    Vec3::new(v.x, v.y, v.z)
}
