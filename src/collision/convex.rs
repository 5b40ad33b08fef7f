//! A colliding shape as a convex core with a round skin, and the core's features in its own frame.

use std::f64::consts::TAU;

use super::cloud::Cloud;
use crate::shape::Geometry;
use crate::spatial::{Mat3, Pose, Vec3};

/// Hull corners this near a face's plane, as a share of the hull's reach, belong to the face.
const COPLANAR: f64 = 1e-5;

#[derive(Clone, Debug)]
pub enum Core {
    Point,
    /// Along z, by its half length.
    Segment(f64),
    Cylinder {
        radius: f64,
        half_length: f64,
    },
    /// By its half size.
    Box(Vec3),
    /// Corners about their mean, and the normals of the triangles.
    Hull {
        corners: Cloud,
        normals: Cloud,
    },
    Plane,
}

#[derive(Clone, Debug)]
pub struct Convex {
    pub core: Core,
    pub skin: f64,
    /// The distance from the origin to the farthest point of the core; zero for a plane.
    pub reach: f64,
    /// Of the box about the origin that holds the core.
    pub half_size: Vec3,
}

impl Convex {
    /// Also returns where its origin lies in the geometry's frame.
    pub fn new(geometry: &Geometry) -> (Self, Vec3) {
        let mut origin = Vec3::ZERO;
        let (core, skin, reach) = match *geometry {
            Geometry::Sphere { radius } | Geometry::Capsule { radius, half_length: 0.0 } => {
                (Core::Point, radius, 0.0)
            }
            Geometry::Capsule { radius, half_length } => (Core::Segment(half_length), radius, half_length),
            Geometry::Cylinder { radius, half_length } => {
                (Core::Cylinder { radius, half_length }, 0.0, radius.hypot(half_length))
            }
            Geometry::Box { half_size } => (Core::Box(half_size), 0.0, half_size.norm()),
            Geometry::Plane => (Core::Plane, 0.0, 0.0),
            Geometry::Mesh(ref mesh) => {
                let triangles = mesh.hull().unwrap_or_default();
                let vertex = |index: u32| mesh.vertices()[index as usize];
                let mut used = triangles.as_flattened().to_vec();
                used.sort_unstable();
                used.dedup();
                origin =
                    used.iter().fold(origin, |sum, &index| sum + vertex(index) * (1.0 / used.len() as f64));
                let corners: Cloud = used.iter().map(|&index| vertex(index) - origin).collect();
                let normal = |[a, b, c]: [Vec3; 3]| (b - a).cross(c - a).direction();
                let normals = triangles.iter().filter_map(|triangle| normal(triangle.map(vertex))).collect();
                let reach = corners.iter().fold(0.0, |reach, corner| corner.norm().max(reach));
                (Core::Hull { corners, normals }, 0.0, reach)
            }
        };
        let mut convex = Self { core, skin, reach, half_size: Vec3::ZERO };
        let extent = |axis: Vec3| convex.support(axis).dot(axis).max(-convex.support(-axis).dot(axis));
        convex.half_size = Vec3::from_slice(&[Vec3::X, Vec3::Y, Vec3::Z].map(extent));
        (convex, origin)
    }

    /// The half size, along other axes, of the box that holds the core when it has this `rotation` in them.
    #[inline(always)]
    pub fn extent(&self, Mat3 { x, y, z }: &Mat3) -> Vec3 {
        x.abs() * self.half_size.x + y.abs() * self.half_size.y + z.abs() * self.half_size.z
    }

    /// Whether one of this core's axes shows that `other`, at this `pose` in its frame, is more than `limit` away.
    #[inline(always)]
    pub fn is_clear_of(&self, other: &Self, pose: &Pose, limit: f64) -> bool {
        let gaps = pose.translation.abs() - self.half_size - other.extent(&pose.rotation);
        gaps.x > limit || gaps.y > limit || gaps.z > limit
    }

    pub fn size(&self) -> f64 {
        self.reach + self.skin
    }

    /// The core's farthest point along `toward`.
    #[inline]
    pub fn support(&self, toward: Vec3) -> Vec3 {
        match self.core {
            Core::Point | Core::Plane => Vec3::ZERO,
            Core::Segment(half) => Vec3::Z * half.copysign(toward.z),
            Core::Cylinder { radius, half_length } => {
                radial(toward) * radius + Vec3::Z * half_length.copysign(toward.z)
            }
            Core::Box(half) => {
                Vec3::new(half.x.copysign(toward.x), half.y.copysign(toward.y), half.z.copysign(toward.z))
            }
            Core::Hull { ref corners, .. } => corners.farthest(toward),
        }
    }

    /// The normal of the flat face that looks most nearly along the unit vector `toward`.
    pub fn face_normal(&self, toward: Vec3) -> Option<Vec3> {
        match self.core {
            Core::Cylinder { .. } if toward.z.abs() > 0.7 => Some(Vec3::Z * toward.z.signum()),
            Core::Box(_) => {
                let facing = |axis: Vec3| (axis.dot(toward).abs(), axis * axis.dot(toward).signum());
                best([Vec3::X, Vec3::Y, Vec3::Z].into_iter().map(facing))
            }
            Core::Hull { ref normals, .. } => Some(normals.farthest(toward)),
            _ => None,
        }
    }

    /// The corners of the face with this `normal`, anticlockwise from outside. A disc becomes a polygon of
    /// `sides` whose first corner is its farthest along `toward`.
    pub fn face(&self, normal: Vec3, toward: Vec3, sides: usize, polygon: &mut Vec<Vec3>) {
        polygon.clear();
        match self.core {
            Core::Cylinder { radius, half_length } => {
                // A disc that lies flat has no farthest point, and round-off must not spin its polygon.
                let mut spoke = radial(toward + Vec3::X * 1e-8) * radius;
                let (sin, cos) = (TAU / sides as f64).sin_cos();
                for _ in 0..sides {
                    polygon.push(normal * half_length + spoke);
                    spoke = spoke * cos + normal.cross(spoke) * sin;
                }
            }
            Core::Box(half) => {
                let u = Vec3::new(normal.z, normal.x, normal.y);
                let v = normal.cross(u);
                polygon.extend([u + v, v - u, -u - v, u - v].map(|corner| (normal + corner).scaled_by(half)));
            }
            Core::Hull { ref corners, .. } => {
                let level = corners.farthest(normal).dot(normal) - COPLANAR * self.reach;
                polygon.extend(corners.iter().filter(|corner| corner.dot(normal) >= level));
                let centre =
                    polygon.iter().fold(Vec3::ZERO, |sum, &p| sum + p) * (1.0 / polygon.len() as f64);
                let u = polygon[0] - centre;
                let angle = |p: &Vec3| (*p - centre).dot(normal.cross(u)).atan2((*p - centre).dot(u));
                polygon.sort_unstable_by(|a, b| angle(a).total_cmp(&angle(b)));
            }
            _ => {}
        }
    }

    /// The straight edge that lies farthest along `toward`, or twice the support if there is none.
    pub fn edge(&self, toward: Vec3) -> [Vec3; 2] {
        let corner = self.support(toward);
        let mirrored = |axis: Vec3| corner - axis * (2.0 * corner.dot(axis));
        let other = match self.core {
            Core::Segment(_) => -corner,
            Core::Cylinder { .. } if toward.z.abs() <= 0.7 => mirrored(Vec3::Z),
            Core::Box(_) => {
                let axes = [Vec3::X, Vec3::Y, Vec3::Z].map(|axis| (-axis.dot(toward).abs(), axis));
                mirrored(best(axes.into_iter()).unwrap_or(Vec3::X))
            }
            Core::Hull { ref corners, .. } => {
                let others = corners.iter().filter(|&&other| other != corner);
                best(others.map(|&other| ((other - corner).dot(toward) / (other - corner).norm(), other)))
                    .unwrap_or(corner)
            }
            _ => corner,
        };
        [corner, other]
    }
}

/// The unit vector in the xy plane nearest to `toward`.
pub fn radial(toward: Vec3) -> Vec3 {
    let length = (toward.x * toward.x + toward.y * toward.y).sqrt();
    if length > 0.0 { Vec3::new(toward.x / length, toward.y / length, 0.0) } else { Vec3::X }
}

/// The first item with the highest score.
#[inline]
pub fn best<T>(scored: impl Iterator<Item = (f64, T)>) -> Option<T> {
    scored.reduce(|best, next| if next.0 > best.0 { next } else { best }).map(|(_, item)| item)
}
