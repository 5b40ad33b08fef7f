//! The points at which two shapes touch, or nearly do: one for a corner, two for an edge, more for a face.
//!
//! parry's own manifolds keep four corners of a face and reuse stale points; these are clipped afresh from whole
//! faces, so they depend on the poses alone.

use std::ops::RangeInclusive;

use super::Touch;
use super::convex::{Convex, Core, best};
use super::nearest::{between_round, nearest, separating_axis};
use crate::spatial::{Pose, Vec3};

const MOST_POINTS: usize = 8;
/// Edges within this sine of parallel touch at both ends of their overlap.
pub const PARALLEL: f64 = 0.1;

#[derive(Clone, Default)]
pub struct Manifold {
    touches: Vec<Touch>,
    face: Vec<Vec3>,
    polygon: Vec<Vec3>,
    clipped: Vec<Vec3>,
}

impl Manifold {
    /// Finds the points with a gap up to `margin` of two shapes that have these `poses` in the world.
    #[inline(always)]
    pub fn find(&mut self, [a, b]: [&Convex; 2], poses: [&Pose; 2], margin: f64) -> &[Touch] {
        self.touches.clear();
        let skins = a.skin + b.skin;
        let limit = margin + skins;
        match (&a.core, &b.core) {
            (Core::Plane, _) => self.on_plane(b, poses, limit),
            (Core::Point | Core::Segment(_), other) => match (between_round([a, b], poses, limit), other) {
                (None, _) => {}
                (Some(nearest), Core::Point) => self.touches.push(nearest),
                (Some(nearest), _) => {
                    let ends = |core: &Convex, pose: &Pose| {
                        let half = pose.rotation.z * core.reach;
                        [pose.translation - half, pose.translation + half]
                    };
                    let size = a.size().min(b.size());
                    self.on_edges([ends(a, poses[0]), ends(b, poses[1])], nearest, limit, size);
                    self.merge_twins(1e-3 * size);
                }
            },
            _ => self.in_general(a, b, poses, limit),
        }
        if self.touches.len() > MOST_POINTS {
            self.thin_out(b.size());
        }
        for touch in &mut self.touches {
            touch.point += touch.normal * a.skin;
            touch.gap -= skins;
        }
        &self.touches
    }

    #[inline(always)]
    fn on_plane(&mut self, b: &Convex, [plane, pose]: [&Pose; 2], limit: f64) {
        let (Self { touches, polygon, .. }, normal) = (self, plane.rotation.z);
        let (down, height) =
            (pose.rotation.transpose_times(-normal), normal.dot(pose.translation - plane.translation));
        let mut add = |corners: &[Vec3]| {
            for &corner in corners {
                let gap = height - corner.dot(down);
                if gap <= limit {
                    touches.push(Touch { point: *pose * corner - normal * gap, normal, gap });
                }
            }
        };
        match b.core {
            Core::Plane => {}
            Core::Point => add(&[Vec3::ZERO]),
            Core::Segment(half) => add(&[Vec3::Z * -half, Vec3::Z * half]),
            Core::Hull { ref corners, .. } => add(corners),
            Core::Box(Vec3 { x, y, z }) => {
                for z in [-z, z] {
                    add(&[
                        Vec3::new(x, y, z),
                        Vec3::new(-x, y, z),
                        Vec3::new(-x, -y, z),
                        Vec3::new(x, -y, z),
                    ]);
                }
            }
            Core::Cylinder { .. } => {
                for normal in [-Vec3::Z, Vec3::Z] {
                    b.face(normal, down, 4, polygon);
                    add(polygon);
                }
            }
        }
    }

    /// Works in the frame of `a`.
    fn in_general(&mut self, a: &Convex, b: &Convex, [own, other]: [&Pose; 2], limit: f64) {
        let pose = own.inverse() * *other;
        if a.is_clear_of(b, &pose, limit) || b.is_clear_of(a, &pose.inverse(), limit) {
            return;
        }
        if let Core::Point = b.core {
            self.touches.extend(nearest(a, b, &pose, limit));
        } else {
            self.between_solids(a, b, &pose, limit);
            self.merge_twins(1e-3 * a.size().min(b.size()));
        }
        for touch in &mut self.touches {
            (touch.point, touch.normal) = (*own * touch.point, own.rotation * touch.normal);
        }
    }

    fn between_solids(&mut self, a: &Convex, b: &Convex, pose: &Pose, limit: f64) {
        if let (&Core::Box(first), &Core::Box(second)) = (&a.core, &b.core) {
            let (gap, normal) = separating_axis(first, second, pose);
            if gap > limit || self.on_face(a, b, pose, normal, gap..=limit) {
                return;
            }
        }
        let Some(nearest) = nearest(a, b, pose, limit) else { return };
        if !self.on_face(a, b, pose, nearest.normal, nearest.gap..=limit) {
            let other = b.edge(pose.rotation.transpose_times(-nearest.normal)).map(|end| *pose * end);
            self.on_edges([a.edge(nearest.normal), other], nearest, limit, a.size().min(b.size()));
        }
    }

    /// Adds the points along two edges, and the `nearest` unless it is as good as among them.
    fn on_edges(&mut self, edges: [[Vec3; 2]; 2], nearest: Touch, limit: f64, size: f64) {
        let start = self.touches.len();
        self.touches.extend(along_edges(edges, &nearest).filter(|touch| touch.gap <= limit));
        if !self.touches[start..].iter().any(|touch| touch.gap <= nearest.gap + 1e-5 * size) {
            self.touches.push(nearest);
        }
    }

    /// Finds the points over the face that best matches the `normal`, and says whether the nearest is among them.
    /// `gaps` starts at the distance between the cores.
    fn on_face(
        &mut self,
        a: &Convex,
        b: &Convex,
        pose: &Pose,
        normal: Vec3,
        gaps: RangeInclusive<f64>,
    ) -> bool {
        self.touches.clear();
        let toward = [normal, pose.rotation.transpose_times(-normal)];
        let (least, limit) = gaps.into_inner();
        let slop = 2e-4 * a.size().min(b.size()) + 0.02 * (least - a.skin - b.skin).abs();
        let facing = [(a, 0), (b, 1)].into_iter().filter_map(|(convex, side)| {
            let normal = convex.face_normal(toward[side])?;
            // Parallel faces must not take turns as round-off decides.
            Some((normal.dot(toward[side]) - 1e-9 * side as f64, (side, normal)))
        });
        match best(facing) {
            Some((0, normal)) => self.over_face(a, normal, b, pose),
            Some((_, normal)) => {
                self.over_face(b, normal, a, &pose.inverse());
                for touch in &mut self.touches {
                    (touch.point, touch.normal) = (*pose * touch.far_point(), pose.rotation * -touch.normal);
                }
            }
            None => {}
        }
        // A point that seems deeper than the deepest lies beside the face, not under it.
        self.touches.retain(|touch| (least - slop..=limit).contains(&touch.gap));
        self.touches.iter().any(|touch| touch.gap <= least + slop)
    }

    /// Points that all but coincide would add rows and no support, so the deeper stands for both.
    fn merge_twins(&mut self, distance: f64) {
        let mut index = 1;
        while index < self.touches.len() {
            let touch = self.touches[index];
            let twin = |other: &&mut Touch| (other.point - touch.point).norm_squared() < distance * distance;
            match self.touches[..index].iter_mut().find(twin) {
                Some(other) => {
                    *other = if touch.gap < other.gap { touch } else { *other };
                    self.touches.remove(index);
                }
                None => index += 1,
            }
        }
    }

    /// Adds the corners of the part of `other` that lies over the face of `own` with this normal.
    fn over_face(&mut self, own: &Convex, normal: Vec3, other: &Convex, pose: &Pose) {
        let Self { touches, face, polygon, clipped } = self;
        own.face(normal, pose.translation, 16, face);
        let toward = pose.rotation.transpose_times(-normal);
        match other.face_normal(toward) {
            Some(facing) => other.face(facing, toward, 8, polygon),
            None => {
                polygon.clear();
                polygon.extend(other.edge(toward));
            }
        }
        if face.len() < 3 {
            return;
        }
        polygon.iter_mut().for_each(|corner| *corner = *pose * *corner);
        for (&from, &to) in face.iter().zip(face.iter().cycle().skip(1)) {
            let outward = (to - from).cross(normal);
            // Flush sides must not be cut by round-off.
            let level = outward.dot(from) + 1e-7 * outward.norm_squared();
            clip(polygon, |corner| outward.dot(corner) - level, clipped);
            std::mem::swap(polygon, clipped);
        }
        touches.extend(polygon.iter().map(|&corner| {
            let gap = (corner - face[0]).dot(normal);
            Touch { point: corner - normal * gap, normal, gap }
        }));
    }

    /// Keeps the deepest point, and then those far from the kept ones that the least tilt would bring to touch.
    fn thin_out(&mut self, size: f64) {
        for count in 0..MOST_POINTS {
            let (kept, rest) = self.touches.split_at(count);
            let score = |touch: &Touch| match kept.first() {
                None => -touch.gap,
                Some(deepest) => {
                    let apart = kept.iter().map(|other| (other.point - touch.point).norm());
                    apart.fold(f64::INFINITY, f64::min) / (touch.gap - deepest.gap + 1e-4 * size)
                }
            };
            let next = best(rest.iter().map(score).zip(count..)).unwrap_or(count);
            self.touches.swap(count, next);
        }
        self.touches.truncate(MOST_POINTS);
    }
}

/// Sutherland-Hodgman: the part of a polygon or segment where `excess` is not positive.
fn clip(polygon: &[Vec3], excess: impl Fn(Vec3) -> f64, inside: &mut Vec<Vec3>) {
    inside.clear();
    for (index, &from) in polygon.iter().enumerate() {
        let to = polygon[if index + 1 == polygon.len() { 0 } else { index + 1 }];
        let (before, after) = (excess(from), excess(to));
        if before <= 0.0 {
            inside.push(from);
        }
        if (before <= 0.0) != (after <= 0.0) && (polygon.len() > 2 || index == 0) {
            inside.push(from + (to - from) * (before / (before - after)));
        }
    }
}

/// The two ends of the stretch along which nearly parallel edges run side by side.
fn along_edges([own, other]: [[Vec3; 2]; 2], nearest: &Touch) -> impl Iterator<Item = Touch> {
    let (run, other_run) = (own[1] - own[0], other[1] - other[0]);
    let parallel = run.cross(other_run).norm_squared()
        < PARALLEL.powi(2) * run.norm_squared() * other_run.norm_squared();
    let [from, to] = other.map(|end| (end - own[0]).dot(run) / run.norm_squared());
    let (low, high) = (from.min(to).max(0.0), from.max(to).min(1.0));
    let Touch { normal, gap: least, .. } = *nearest;
    [low, high].into_iter().filter(move |_| parallel && low < high).map(move |share| {
        let point = own[0] + run * share;
        let apart = other[0] + other_run * ((share - from) / (to - from)) - point;
        // Edges that cross at a slant are farther apart at their ends than the normal shows.
        let gap = apart.dot(normal);
        let aside = (apart - normal * gap).norm();
        Touch { point, normal, gap: (gap.max(0.0).hypot(aside) + gap.min(0.0)).max(least) }
    })
}
