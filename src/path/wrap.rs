//! How a straight piece of a path passes an obstacle. Points are in the obstacle's frame.

use super::circle::{Circle, Turn};
use super::{ellipsoid, torus};
use crate::model::{Obstacle, Side};
use crate::spatial::{Mat3, Vec3};

/// The part of a path that lies on an obstacle.
#[derive(Clone, Copy, Debug)]
pub struct Arc {
    pub landing: Vec3,
    pub leaving: Vec3,
    pub length: f64,
}

impl Arc {
    /// The length with the straight pieces at both ends.
    pub fn total(&self, from: Vec3, to: Vec3) -> f64 {
        (self.landing - from).norm() + self.length + (to - self.leaving).norm()
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Passage<A = Arc> {
    Clear,
    /// An end is inside, so there is no way round.
    Inside,
    /// The straight piece cuts the obstacle.
    Cut(A),
    /// It does not, but it is on the wrong side.
    Drawn(A),
}

impl<A> Passage<A> {
    #[inline(always)]
    pub fn and_then<B>(self, change: impl FnOnce(A) -> Option<B>) -> Passage<B> {
        match self {
            Self::Clear => Passage::Clear,
            Self::Inside => Passage::Inside,
            Self::Cut(arc) => change(arc).map_or(Passage::Clear, Passage::Cut),
            Self::Drawn(arc) => change(arc).map_or(Passage::Clear, Passage::Drawn),
        }
    }
}

impl Obstacle {
    #[inline(always)]
    pub(super) fn passage(&self, from: Vec3, to: Vec3, side: Side) -> Passage {
        match *self {
            Self::Sphere { radius } => sphere(radius, from, to, side),
            Self::Cylinder { radius, half_length } => cylinder(radius, half_length, from, to, side),
            Self::Ellipsoid { radii } => ellipsoid::passage(radii, from, to, side),
            Self::Torus { radius, tube_radius } => torus::passage(radius, tube_radius, from, to, side),
        }
    }

    /// Whether a straight piece goes through a torus, so that no other piece has to.
    #[inline(always)]
    pub(super) fn is_threaded(&self, from: Vec3, to: Vec3) -> bool {
        let Self::Torus { radius, .. } = *self else { return false };
        from.z * to.z <= 0.0 && (from * to.z - to * from.z).norm() < radius * (to.z - from.z).abs()
    }

    pub(super) fn contains(&self, point: Vec3) -> bool {
        let core = self.core(point);
        let in_length = !matches!(*self, Self::Cylinder { half_length, .. } if point.z.abs() > half_length);
        in_length && (point - core).norm() < (self.onto(point) - core).norm()
    }

    /// A point of the surface near this one.
    pub(super) fn onto(&self, point: Vec3) -> Vec3 {
        let core = self.core(point);
        let outward = (point - core).direction().unwrap_or(Vec3::X);
        let distance = match *self {
            Self::Sphere { radius } | Self::Cylinder { radius, .. } => radius,
            Self::Torus { tube_radius, .. } => tube_radius,
            Self::Ellipsoid { radii } => 1.0 / outward.scaled_by(ellipsoid::inverse(radii)).norm(),
        };
        core + outward * distance
    }

    /// The nearest point of the centre, the axis or the middle of the tube.
    fn core(&self, point: Vec3) -> Vec3 {
        match *self {
            Self::Sphere { .. } | Self::Ellipsoid { .. } => Vec3::ZERO,
            Self::Cylinder { .. } => Vec3::Z * point.z,
            Self::Torus { radius, .. } => Vec3 { z: 0.0, ..point }.direction().unwrap_or(Vec3::X) * radius,
        }
    }
}

/// Unrolled, the path is straight, so it climbs along the axis in proportion to its length round it.
#[inline(always)]
pub fn cylinder(radius: f64, half_length: f64, from: Vec3, to: Vec3, side: Side) -> Passage {
    let Some(circle) = Circle::new(radius, from, to) else { return Passage::Inside };
    let passage = match side {
        Side::Shorter => circle.shorter(),
        Side::Half(direction) => circle.over_half(direction),
        Side::Towards(point) => circle.towards(point),
    };
    passage.and_then(|turn| {
        climbing(turn, from, to).filter(|arc| arc.landing.z.abs().min(arc.leaving.z.abs()) <= half_length)
    })
}

#[inline(always)]
pub fn climbing(Turn { mut arc, before, after }: Turn, from: Vec3, to: Vec3) -> Option<Arc> {
    let pitch = (to.z - from.z) / (before + arc.length + after);
    arc.landing.z = from.z + pitch * before;
    arc.leaving.z = to.z - pitch * after;
    arc.length *= (1.0 + pitch * pitch).sqrt();
    pitch.is_finite().then_some(arc)
}

/// The path lies in the plane of its ends and the centre.
fn sphere(radius: f64, from: Vec3, to: Vec3, side: Side) -> Passage {
    let hint = if let Side::Half(hint) | Side::Towards(hint) = side { hint } else { Vec3::ZERO };
    let Some(axes) = plane_through(from, to, hint) else { return Passage::Inside };
    let flat = |point: Vec3| axes.transpose_times(point);
    let Some(circle) = Circle::new(radius, flat(from), flat(to)) else { return Passage::Inside };
    let passage = match side {
        Side::Towards(point) => circle.towards(flat(point)),
        Side::Half(direction) if from.dot(direction).min(to.dot(direction)) < 0.0 => {
            circle.bulging(flat(direction))
        }
        _ => circle.shorter(),
    };
    passage.and_then(|Turn { arc, .. }| {
        Some(Arc { landing: axes * arc.landing, leaving: axes * arc.leaving, ..arc })
    })
}

/// Axes with x towards `from` and y on the side of `to`, or of `hint` if those are in line with the origin.
#[inline]
pub fn plane_through(from: Vec3, to: Vec3, hint: Vec3) -> Option<Mat3> {
    let distance = from.norm();
    let x = (distance > 0.0).then(|| from * (1.0 / distance))?;
    let normal = |other: Vec3| {
        let normal = x.cross(other);
        let squared = normal.norm_squared();
        (squared > 1e-20 * other.norm_squared()).then(|| normal * (1.0 / squared.sqrt()))
    };
    let z = normal(to).or_else(|| normal(hint)).unwrap_or_else(|| Mat3::with_z_axis(x).x);
    Some(Mat3 { x, y: z.cross(x), z })
}
