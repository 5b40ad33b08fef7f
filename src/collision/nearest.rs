//! The nearest points of two cores, or their deepest if they overlap: by closed forms, or by parry's queries.

use parry3d_f64::math::{Pose as ParryPose, Rotation, Vector};
use parry3d_f64::query::details::contact_support_map_support_map_with_params;
use parry3d_f64::query::gjk::{GJKResult, VoronoiSimplex};
use parry3d_f64::query::{PointQuery, sat};
use parry3d_f64::shape::{Cuboid, SupportMap};

use super::Touch;
use super::convex::{Convex, Core, best, radial};
use crate::shape::{from_parry, to_parry};
use crate::spatial::{Mat3, Pose, Quat, Vec3};

/// In the frame of `a`, where `b` has the given pose. `None` if the cores are more than `limit` apart.
/// The cores come in the order of `rank`.
pub fn nearest(a: &Convex, b: &Convex, pose: &Pose, limit: f64) -> Option<Touch> {
    let centre = pose.translation;
    let touch = match (&a.core, &b.core) {
        (&Core::Box(half), Core::Point) => {
            let projection = Cuboid::new(to_parry(half)).project_local_point(to_parry(centre), false);
            let point = from_parry(projection.point);
            let gap = (centre - point).norm() * if projection.is_inside { -1.0 } else { 1.0 };
            if gap.abs() < 1e-9 * a.reach {
                return by_support(a, b, pose, limit);
            }
            Touch { point, normal: (centre - point) * (1.0 / gap), gap }
        }
        (&Core::Cylinder { radius, half_length }, Core::Point) => {
            let (outward, upward) = (radial(centre), Vec3::Z * centre.z.signum());
            let (side, cap) = (centre.dot(outward) - radius, centre.z.abs() - half_length);
            let (gap, normal) = match (side, cap) {
                _ if side > 0.0 && cap > 0.0 => {
                    (side.hypot(cap), (outward * side + upward * cap).direction()?)
                }
                _ if side > cap => (side, outward),
                _ => (cap, upward),
            };
            Touch { point: centre - normal * gap, normal, gap }
        }
        _ => by_support(a, b, pose, limit)?,
    };
    (touch.gap <= limit).then_some(touch)
}

/// Of a pair, the core of lower rank comes first.
pub fn rank(core: &Core) -> u8 {
    match core {
        Core::Plane => 0,
        Core::Hull { .. } => 1,
        Core::Box(_) => 2,
        Core::Cylinder { .. } => 3,
        Core::Segment(_) => 4,
        Core::Point => 5,
    }
}

/// [`nearest`] for cores that are points or segments, in the frame in which they have these poses.
#[inline(always)]
pub fn between_round([a, b]: [&Convex; 2], [first, second]: [&Pose; 2], limit: f64) -> Option<Touch> {
    let (own, other, apart) = (first.rotation.z, second.rotation.z, second.translation - first.translation);
    let (cosine, across) = (own.dot(other), own.cross(other));
    let within = |place: f64, core: &Convex| place.max(-core.reach).min(core.reach);
    // From where the lines are nearest, each in turn goes to its point that is nearest to the other's.
    let crossing = apart.cross(other).dot(across) / (across.norm_squared() + 1e-30);
    let on_other = within(cosine * within(crossing, a) - other.dot(apart), b);
    let on_own = within(cosine * on_other + own.dot(apart), a);
    let way = apart + other * on_other - own * on_own;
    if way.norm_squared() > limit * limit {
        return None;
    }
    let gap = way.norm();
    // Cores that cross are parted across both.
    let normal = if gap > 1e-12 * a.size() {
        way * (1.0 / gap)
    } else {
        across.direction().unwrap_or(first.rotation.x)
    };
    Some(Touch { point: first.translation + own * on_own, normal, gap })
}

/// The widest separation of two boxes along a face normal or across two edges, and its direction.
pub fn separating_axis(first: Vec3, second: Vec3, pose: &Pose) -> (f64, Vec3) {
    let (a, b) = (Cuboid::new(to_parry(first)), Cuboid::new(to_parry(second)));
    let rotation = Rotation::from_array(Quat::from_matrix(&pose.rotation).to_array());
    let relative = ParryPose::from_parts(to_parry(pose.translation), rotation);
    let own = sat::cuboid_cuboid_find_local_separating_normal_oneway(&a, &b, &relative);
    let other = sat::cuboid_cuboid_find_local_separating_normal_oneway(&b, &a, &relative.inverse());
    let edges = sat::cuboid_cuboid_find_local_separating_edge_twoway(&a, &b, &relative);
    let axes = [own, (other.0, rotation * -other.1), edges];
    let (gap, axis) = best(axes.into_iter().map(|axis| (axis.0, axis))).unwrap_or(own);
    (gap, from_parry(axis))
}

/// The shares of their sizes that two cores keep in the search for their nearest points, as a rule.
pub fn kept_shares(a: &Convex, b: &Convex) -> [f64; 2] {
    let is_closed_form = matches!(
        (&a.core, &b.core),
        (Core::Point | Core::Segment(_), _) | (Core::Box(_) | Core::Cylinder { .. }, Core::Point)
    );
    [a, b].map(|own| {
        if is_closed_form || own.skin > 0.0 { 1.0 } else { 1.0 - INSET * a.size().min(b.size()) / own.reach }
    })
}

/// The share of the smaller shape's size by which [`by_support`] first shrinks the cores.
const INSET: f64 = 1e-4;

/// A core that is scaled about its origin and then placed.
struct Placed<'c> {
    convex: &'c Convex,
    pose: Pose,
    scale: f64,
}

impl SupportMap for Placed<'_> {
    fn local_support_point(&self, toward: Vector) -> Vector {
        let support = self.convex.support(self.pose.rotation.transpose_times(from_parry(toward)));
        to_parry(self.pose * (support * self.scale))
    }
}

/// GJK, and EPA for an overlap. Their normal is ill-defined just where bodies rest, at distance zero, so they
/// get slightly shrunken cores, whose nearest points are then scaled back.
fn by_support(a: &Convex, b: &Convex, pose: &Pose, limit: f64) -> Option<Touch> {
    let size = a.size().min(b.size());
    let mut fallback = pose.translation.direction().unwrap_or(Vec3::Z);
    let separation = |normal: Vec3| {
        let deepest = *pose * b.support(pose.rotation.transpose_times(-normal));
        let gap = (deepest - a.support(normal)).dot(normal);
        Touch { point: deepest - normal * gap, normal, gap }
    };
    if separation(fallback).gap > limit {
        return None;
    }
    for inset in [INSET * size, 1e-3 * size, 3e-2 * size] {
        let kept = |convex: &Convex| if convex.skin > 0.0 { 1.0 } else { 1.0 - inset / convex.reach };
        let first = Placed { convex: a, pose: Pose::from_rotation(Mat3::IDENTITY), scale: kept(a) / size };
        let second = Placed {
            convex: b,
            pose: Pose::new(pose.rotation, pose.translation * (1.0 / size)),
            scale: kept(b) / size,
        };
        let (reach, start) = ((limit + 2.0 * inset) / size, Some(to_parry(fallback)));
        let simplex = &mut VoronoiSimplex::new();
        match contact_support_map_support_map_with_params(
            &ParryPose::IDENTITY,
            &first,
            &second,
            reach,
            simplex,
            start,
        ) {
            GJKResult::ClosestPoints(from, to, normal) => {
                let (point, normal) = (from_parry(from) * (1.0 / first.scale), from_parry(normal));
                let other =
                    pose.translation + (from_parry(to) - second.pose.translation) * (1.0 / second.scale);
                let (gap, bound) = ((other - point).dot(normal), separation(normal).gap);
                if (gap - bound).abs() < 0.01 * size && (normal.norm_squared() - 1.0).abs() < 1e-9 {
                    return Some(Touch { point, normal, gap });
                }
            }
            // This is also how parry gives up, so the direction is checked.
            GJKResult::NoIntersection(normal) if separation(from_parry(normal)).gap > limit => return None,
            _ => {}
        }
        fallback = (fallback + Vec3::new(0.03, 0.05, 0.07)).direction()?;
    }
    let faces = [
        a.face_normal(fallback),
        b.face_normal(pose.rotation.transpose_times(-fallback)).map(|n| pose.rotation * -n),
    ];
    best(faces.into_iter().flatten().chain([fallback]).map(separation).map(|touch| (touch.gap, touch)))
}
