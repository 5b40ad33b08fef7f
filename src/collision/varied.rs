//! How a touch moves with its two shapes, for a scalar that carries slopes.
//!
//! Each of its two points stays on its feature: a corner, an edge or a face, which may be curved. The points slide
//! along their features so that they stay apart along the normal. The normal is that of a face that the other shape
//! was clipped to, or else it is square to both features.

use nalgebra::SMatrix;

use super::convex::{Convex, Core, radial};
use super::manifold::PARALLEL;
use super::nearest::{between_round, kept_shares, nearest};
use super::{Collider, Touch};
use crate::real::Real;
use crate::spatial::{Mat3, Pose, Vec3};

/// Directions within this sine are square or parallel, and points within this share of a shape's size are the same.
/// It is far above the error of a nearest point, and far below any corner.
const ALIKE: f64 = 1e-6;

/// An edge or a face lies level within this sine, which is far above the error of a normal that a search has found.
const LEVEL: f64 = 1e-2;

/// A core's feature at a point, in the core's frame.
#[derive(Clone, Copy, Debug)]
struct Feature {
    point: Vec3,
    /// The directions along which the point may slide.
    slides: [Vec3; 2],
    count: usize,
    /// The radius of a cylinder whose side or rim it is, on which the point goes round with the normal.
    radius: f64,
}

impl Feature {
    fn new(point: Vec3, slides: &[Vec3]) -> Self {
        let count = slides.len().min(2);
        Self { point, slides: [0, 1].map(|k| slides.get(k).copied().unwrap_or_default()), count, radius: 0.0 }
    }

    fn face(point: Vec3, normal: Vec3) -> Self {
        Self::new(point, &Mat3::with_z_axis(normal).columns()[..2])
    }

    /// The feature that holds a `point`, which is farthest along about the unit vector `outward`.
    fn facing(convex: &Convex, point: Vec3, outward: Vec3) -> Self {
        let within = |axis: &Vec3, half: f64| {
            axis.dot(outward).abs() < LEVEL && axis.dot(point).abs() < half * (1.0 - 1e-9)
        };
        let along_z =
            |half: f64| Self::new(point, Some(Vec3::Z).filter(|axis| within(axis, half)).as_slice());
        match convex.core {
            Core::Point => Self::new(point, &[]),
            Core::Segment(half) => along_z(half),
            Core::Cylinder { radius, half_length }
                if outward.cross(Vec3::Z).norm() > ALIKE
                    && point.x.hypot(point.y) > radius * (1.0 - LEVEL) =>
            {
                Self { radius, ..along_z(half_length) }
            }
            Core::Cylinder { .. } | Core::Plane => Self::face(point, outward),
            Core::Box(half) => {
                let axes = Mat3::IDENTITY.columns().into_iter().filter(|axis| within(axis, axis.dot(half)));
                Self::new(point, &axes.collect::<Vec<Vec3>>())
            }
            Core::Hull { ref corners, .. } => {
                let ways = corners.iter().map(|&corner| corner - point);
                if ways.clone().any(|way| way.norm() < ALIKE * convex.reach) {
                    return Self::new(point, &[]);
                }
                let level: Vec<Vec3> =
                    ways.filter_map(Vec3::direction).filter(|way| way.dot(outward).abs() < LEVEL).collect();
                match level.iter().find(|&&way| level.iter().any(|&other| (way + other).norm() < ALIKE)) {
                    Some(&edge)
                        if convex.face_normal(outward).is_none_or(|own| (own - outward).norm() > ALIKE) =>
                    {
                        Self::new(point, &[edge])
                    }
                    _ => Self::face(point, outward),
                }
            }
        }
    }

    fn scaled(self, share: f64) -> Self {
        Self { point: self.point * share, radius: self.radius * share, ..self }
    }
}

/// The unit directions of the sides of a `polygon` on which a point lies.
fn sides_at(polygon: &[Vec3], point: Vec3, size: f64) -> impl Iterator<Item = Vec3> {
    polygon.iter().zip(polygon.iter().cycle().skip(1)).filter_map(move |(&from, &to)| {
        (to - from).direction().filter(|side| side.cross(point - from).norm() < ALIKE * size)
    })
}

fn plain<T: Real>(vector: Vec3<T>) -> Vec3 {
    Vec3::from_slice(&vector.to_array().map(|entry| entry.lane(0)))
}

/// The angle by which the spoke of a cylinder that points along `toward` has turned. A disc that lies flat has none.
fn spoke_turn<T: Real>(convex: &Convex, toward: Vec3<T>) -> T {
    let known = plain(toward);
    match convex.core {
        Core::Cylinder { .. } if known.x.hypot(known.y) > ALIKE * known.norm() => {
            toward.y.atan2(toward.x).change()
        }
        _ => T::ZERO,
    }
}

/// A `point` of a core that has turned by a small `angle` about its z axis.
fn spun<T: Real>(point: Vec3, angle: T) -> Vec3<T> {
    point.lift() + Vec3::Z.cross(point).lift() * angle
}

/// Two cores, of which the second has this pose in the frame of the first.
struct Pair<'a, T> {
    cores: [&'a Convex; 2],
    pose: Pose<T>,
    known: Pose,
}

impl<'a, T: Real> Pair<'a, T> {
    fn new(cores: [&'a Convex; 2], pose: Pose<T>) -> Self {
        let [x, y, z] = pose.rotation.columns().map(plain);
        Self { cores, pose, known: Pose::new(Mat3 { x, y, z }, plain(pose.translation)) }
    }

    /// Whether the `normal` is that of a face of the first core.
    fn is_over_face(&self, normal: Vec3) -> bool {
        self.cores[0].face_normal(normal).is_some_and(|own| (own - normal).norm() < 1e-12)
    }

    /// Whether the cores' edges that face each other along the `normal` run side by side.
    fn has_edges_abreast(&self, normal: Vec3) -> bool {
        let run = |[from, to]: [Vec3; 2]| (to - from).direction();
        let other = run(self.cores[1].edge(self.known.rotation.transpose_times(-normal)));
        run(self.cores[0].edge(normal))
            .zip(other)
            .is_some_and(|(own, other)| own.cross(self.known.rotation * other).norm() < PARALLEL)
    }

    fn on_plane(&self, touch: &Touch) -> Touch<T> {
        let down = self.pose.rotation.transpose_times(-Vec3::Z);
        let Vec3 { x, y, z } =
            self.pose * spun(self.known.inverse() * touch.far_point(), spoke_turn(self.cores[1], down));
        Touch { point: Vec3::new(x, y, T::ZERO), normal: Vec3::Z, gap: z }
    }

    /// For a corner of the part of the second core that lies over a face of the first.
    #[inline(never)]
    fn over_face(&self, touch: &Touch) -> Touch<T> {
        let ([own, other], normal, size) =
            (self.cores, touch.normal, self.cores[0].size().min(self.cores[1].size()));
        let (toward, far) =
            (self.known.rotation.transpose_times(-normal), self.known.inverse() * touch.far_point());
        let (mut polygon, facing) = (other.edge(toward).to_vec(), other.face_normal(toward));
        facing.into_iter().for_each(|facing| other.face(facing, toward, 8, &mut polygon));
        let turn = spoke_turn(other, self.pose.rotation.transpose_times(-normal.lift()));
        let mut point = self.pose * spun(far, turn);
        if !polygon.iter().any(|&corner| (corner - far).norm() < ALIKE * size) {
            let side = sides_at(&polygon, far, size).next().map(|side| self.known.rotation * side);
            own.face(normal, self.known.translation, 16, &mut polygon);
            let miss = spun(touch.point, spoke_turn(own, self.pose.translation)) - point;
            let across = |border: Vec3| side.map_or(0.0, |side| side.dot(border.cross(normal)).abs());
            let border =
                sides_at(&polygon, touch.point, size).max_by(|&a, &b| across(a).total_cmp(&across(b)));
            match (side, border, facing) {
                (Some(side), Some(border), _) if across(border) > ALIKE => {
                    let outward = border.cross(normal);
                    point += (side * (1.0 / side.dot(outward))).lift() * miss.dot(outward.lift()).change();
                }
                (None, _, Some(facing)) => {
                    let facing = self.known.rotation * facing;
                    let rise = (facing * (1.0 / facing.dot(normal))).lift().dot(miss);
                    point += miss - normal.lift() * rise;
                }
                _ => {}
            }
        }
        let gap = (point - touch.point.lift()).dot(normal.lift());
        Touch { point: point - normal.lift() * gap, normal: normal.lift(), gap }
    }

    /// For the nearest points of the two cores.
    #[inline(never)]
    fn nearest(&self, touch: &Touch) -> Touch<T> {
        let (normal, rotation) = (touch.normal, self.known.rotation);
        // The points are nearest on cores that may have been shrunk, and lie `apart` there.
        let ([kept, other_kept], centre) =
            (kept_shares(self.cores[0], self.cores[1]), self.known.translation);
        let apart = other_kept * touch.gap
            + normal.dot(touch.point * (other_kept - kept) + centre * (1.0 - other_kept));
        let far = self.known.inverse() * (touch.point * kept + normal * apart) * (1.0 / other_kept);
        let (distance, inward) = (apart, rotation.transpose_times(-normal));
        let own = Feature::facing(self.cores[0], touch.point, normal).scaled(kept);
        let mut other = Feature::facing(self.cores[1], far, inward).scaled(other_kept);
        // Of features that are parallel, every point is nearest. The second's then stays where it is.
        if own.count + other.count > 2
            || (own.count == 1 && (rotation * other.slides[0]).cross(own.slides[0]).norm() < ALIKE)
        {
            other.count = 0;
        }
        // The unknowns are the normal's two tilts, the gap and the slides.
        let (tilts, slides) =
            (Mat3::with_z_axis(normal), [&own.slides[..own.count], &other.slides[..other.count]]);
        let round = |feature: &Feature, outward: Vec3| {
            let tangent = Vec3::Z.cross(radial(outward));
            let scale = if feature.radius > 0.0 { feature.radius / outward.x.hypot(outward.y) } else { 0.0 };
            Mat3::outer(tangent * scale, tangent)
        };
        let (own_round, other_round) = (round(&own, normal), rotation * round(&other, inward));
        let directions: Vec<Vec3> = slides[0]
            .iter()
            .map(|&slide| -slide)
            .chain(slides[1].iter().map(|&slide| rotation * slide))
            .collect();
        let mut matrix = SMatrix::<f64, 5, 5>::identity();
        let mut set =
            |column: usize, apart: Vec3| (0..3).for_each(|row| matrix[(row, column)] = apart.to_array()[row]);
        for (column, tilt) in [tilts.x, tilts.y].into_iter().enumerate() {
            set(column, -(other_round * rotation.transpose_times(tilt)) - own_round * tilt - tilt * distance);
        }
        set(2, -normal);
        directions.iter().enumerate().for_each(|(k, &direction)| set(3 + k, direction));
        for (k, direction) in directions.iter().enumerate() {
            (matrix[(3 + k, 0)], matrix[(3 + k, 1)], matrix[(3 + k, 3 + k)]) =
                (direction.dot(tilts.x), direction.dot(tilts.y), 0.0);
        }
        let turned = self.pose.rotation.transpose_times(-normal.lift());
        let apart = self.pose * other.point.lift()
            + other_round.lift() * Vec3::from_slice(&turned.to_array().map(T::change));
        let mut misses = [apart.x, apart.y, apart.z, T::ZERO, T::ZERO];
        for (k, slide) in slides[1].iter().enumerate() {
            misses[3 + own.count + k] = -turned.dot(slide.lift());
        }
        let inverse = matrix.try_inverse().unwrap_or_default();
        let unknown =
            |row: usize| (0..5).fold(T::ZERO, |sum, k| sum - misses[k].change().times(inverse[(row, k)]));
        let tilt = tilts.x.lift() * unknown(0) + tilts.y.lift() * unknown(1);
        let mut point = own.point.lift() + own_round.lift() * tilt;
        slides[0].iter().enumerate().for_each(|(k, slide)| point += slide.lift() * unknown(3 + k));
        let (point, normal) = (point * T::of(1.0 / kept), normal.lift() + tilt);
        let lost =
            normal.dot(point * T::of(other_kept - kept) + self.pose.translation * T::of(1.0 - other_kept));
        Touch { point, normal, gap: (T::of(distance) + unknown(2) - lost).times(1.0 / other_kept) }
    }

    /// For an end of the stretch along which two edges run side by side, whose `nearest` points have been varied.
    #[inline(never)]
    fn along_edges(&self, touch: &Touch, nearest: Touch<T>) -> Touch<T> {
        let ([a, b], normal) = (self.cores, plain(nearest.normal));
        let turned = self.pose.rotation.transpose_times(-nearest.normal);
        let own = a.edge(normal).map(|end| spun(end, spoke_turn(a, nearest.normal)));
        let other = b.edge(plain(turned)).map(|end| self.pose * spun(end, spoke_turn(b, turned)));
        let run = own[1] - own[0];
        let [from, to] = other.map(|end| (end - own[0]).dot(run) / run.norm_squared());
        let known = (touch.point - plain(own[0])).dot(plain(run)) / plain(run).norm_squared();
        let share =
            [from, to].into_iter().find(|end| (end.lane(0) - known).abs() < 1e-12).unwrap_or(T::of(known));
        let point = own[0] + run * share;
        let apart = other[0] + (other[1] - other[0]) * ((share - from) / (to - from)) - point;
        let gap = apart.dot(nearest.normal);
        let (open, aside) = (gap.at_least(T::ZERO), apart - nearest.normal * gap);
        let gap = (open * open + aside.norm_squared()).sqrt() + gap.at_most(T::ZERO);
        Touch { point, normal: nearest.normal, gap: gap.at_least(nearest.gap) }
    }

    /// For a `touch` of the cores, in the frame of the first.
    fn vary(&self, touch: &Touch) -> Touch<T> {
        let [a, b] = self.cores;
        if matches!(a.core, Core::Plane) {
            return self.on_plane(touch);
        } else if matches!(b.core, Core::Point) {
            return self.nearest(touch);
        } else if self.is_over_face(touch.normal) {
            return self.over_face(touch);
        }
        let back = Pair::new([b, a], self.pose.inverse());
        let seen = Touch {
            point: back.known * touch.far_point(),
            normal: back.known.rotation * -touch.normal,
            ..*touch
        };
        if back.is_over_face(seen.normal) {
            let Touch { point, normal, gap } = back.over_face(&seen);
            return Touch {
                point: self.pose * (point + normal * gap),
                normal: self.pose.rotation * -normal,
                gap,
            };
        }
        let limit = touch.gap.abs() + a.size() + b.size();
        let least = match a.core {
            Core::Point | Core::Segment(_) => {
                between_round(self.cores, [&Pose::IDENTITY, &self.known], limit)
            }
            _ => nearest(a, b, &self.known, limit),
        };
        match least {
            Some(least)
                if (least.point - touch.point).norm() > ALIKE * a.size()
                    && self.has_edges_abreast(least.normal) =>
            {
                self.along_edges(touch, self.nearest(&least))
            }
            _ => self.nearest(touch),
        }
    }
}

impl Touch {
    /// This touch of two shapes in the world, whose links have these poses. Only its slopes are new.
    #[inline(never)]
    pub fn vary<T: Real>(&self, [a, b]: [&Collider; 2], links: [Pose<T>; 2]) -> Touch<T> {
        let [own, other] = [links[0] * a.in_link.lift(), links[1] * b.in_link.lift()];
        let pair = Pair::new([&a.convex, &b.convex], own.inverse() * other);
        let (back, skins) = (Pair::new(pair.cores, own).known.inverse(), a.convex.skin + b.convex.skin);
        let normal = back.rotation * self.normal;
        let touch = pair.vary(&Touch {
            point: back * self.point - normal * a.convex.skin,
            normal,
            gap: self.gap + skins,
        });
        let moved =
            |known: Vec3, varied: Vec3<T>| known.lift() + Vec3::from_slice(&varied.to_array().map(T::change));
        Touch {
            point: moved(self.point, own * (touch.point + touch.normal * T::of(a.convex.skin))),
            normal: moved(self.normal, own.rotation * touch.normal),
            gap: T::of(self.gap) + touch.gap.change(),
        }
    }
}
