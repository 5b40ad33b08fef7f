//! A spline surface as a function of its control points.

use std::f64::consts::{PI, TAU};

use super::metric::mean_pose;
use super::normal::{Columns, Normal};
use super::shape::{ORDER, Shape, indices, residual_with_map, spans};
use super::twist_map::TwistMap;
use super::{Coordinates, Metric, Penalty, Sample};
use crate::error::Result;
use crate::joint::Kind;
use crate::spatial::{Mat3, Pose, Sym3, Twist, Vec3};
use crate::spline::{Basis, Surface};

/// The sine of a middle angle beyond which another base is looked for.
const NEAR_GIMBAL_LOCK: f64 = 0.8;
/// Finite differences of orders 0 to 3.
const STENCILS: [&[f64]; 4] = [&[1.0], &[-1.0, 1.0], &[1.0, -2.0, 1.0], &[-1.0, 3.0, -3.0, 1.0]];

#[derive(Clone, Debug)]
pub struct SurfaceShape {
    surface: Surface,
    /// In row order: the angles about x, y and z, and the translation, in the frame of `base`.
    pub control: Vec<Twist>,
    pub base: Pose,
    /// The controls at which the penalty is zero.
    flat: Vec<Twist>,
}

impl SurfaceShape {
    pub fn new(control: Vec<Twist>, bases: Vec<Basis>, base: Pose) -> Result<Self> {
        let surface = Surface::new(Self::translations_first(&control), bases, base)?;
        Ok(Self { surface, flat: vec![Twist::ZERO; control.len()], control, base })
    }

    /// Control points as [`Surface`] takes them.
    pub fn translations_first(control: &[Twist]) -> Vec<[f64; 6]> {
        control.iter().map(|point| Twist::new(point.linear, point.angular).to_array()).collect()
    }

    fn position(&self, index: impl Fn(usize) -> usize) -> usize {
        self.bases()
            .iter()
            .enumerate()
            .fold(0, |position, (axis, basis)| position * basis.count() + index(axis))
    }

    /// The tensor product of a run of factors along each coordinate, each given with its first index.
    fn product(&self, runs: &[(usize, &[f64])]) -> Vec<(usize, f64)> {
        let mut shares = vec![(0, 1.0)];
        for (&(first, factors), basis) in runs.iter().zip(self.bases()) {
            let row = |(position, share): (usize, f64)| {
                let start = position * basis.count() + first;
                factors.iter().enumerate().map(move |(k, factor)| (start + k, share * factor))
            };
            shares = shares.into_iter().flat_map(row).collect();
        }
        shares
    }

    /// The weighed residual, each control's share in the pose, and how the residual falls with the six amounts.
    fn linearized(
        &self,
        q: &Coordinates,
        pose: &Pose,
        metric: &Metric,
    ) -> (Twist, Vec<(usize, f64)>, Columns) {
        let weights = self.bases().iter().zip(q).map(|(basis, &x)| basis.weights(x));
        let values: Vec<(usize, [f64; ORDER])> =
            weights.map(|w| (w.first, std::array::from_fn(|k| w.values[k][0]))).collect();
        let shares = self.product(&values.iter().map(|(first, run)| (*first, &run[..])).collect::<Vec<_>>());
        let Twist { angular, linear } = combined(&self.control, &shares);
        let about_z = Mat3::exp(Vec3::Z * angular.z);
        let rotation = Mat3::exp(Vec3::X * angular.x) * Mat3::exp(Vec3::Y * angular.y) * about_z;
        let (residual, fall) = residual_with_map(&(self.base * Pose::new(rotation, linear)), pose);
        // The body twist that each of the six amounts gives.
        let back = rotation.transpose();
        let [rx, ry, rz] = [back.x, about_z.transpose().y, Vec3::Z].map(Twist::rotation);
        let [tx, ty, tz] = back.columns().map(Twist::translation);
        let columns = [rx, ry, rz, tx, ty, tz].map(|twist| metric.weigh(fall * twist));
        (metric.weigh(residual), shares, columns)
    }
}

fn combined(control: &[Twist], shares: &[(usize, f64)]) -> Twist {
    shares.iter().fold(Twist::ZERO, |sum, &(position, share)| sum + control[position] * share)
}

/// The angles of `Rx Ry Rz`.
fn angles(r: &Mat3) -> Vec3 {
    Vec3::new((-r.z.y).atan2(r.z.z), r.z.x.clamp(-1.0, 1.0).asin(), (-r.y.x).atan2(r.x.x))
}

/// The mean pose, unless other axes keep the middle angle, `asin(base.x · pose.z)`, further from ±90°.
fn choose_base(poses: &[Pose], mean: Pose) -> Pose {
    let worst = |x: Vec3| poses.iter().map(|pose| pose.rotation.z.dot(x).abs()).fold(0.0, f64::max);
    let scatter =
        poses.iter().fold(Sym3::ZERO, |sum, pose| sum + Sym3::outer(pose.rotation.z, pose.rotation.z));
    let axes = scatter.eigen().1;
    if worst(mean.rotation.x) > NEAR_GIMBAL_LOCK.max(worst(axes.x)) {
        Pose::new(axes, mean.translation)
    } else {
        mean
    }
}

impl Shape for SurfaceShape {
    fn most_spans(dof: usize) -> usize {
        if dof == 2 { 8 } else { 2 }
    }

    fn near(bases: Vec<Basis>, guess: impl Fn(&Coordinates) -> Pose) -> Result<Self> {
        let places = indices(bases.iter().map(Basis::count));
        let center = |index: &[usize; 3]| {
            std::array::from_fn(|axis| bases.get(axis).map_or(0.0, |b| b.center(index[axis])))
        };
        let poses: Vec<Pose> = places.iter().map(|index| guess(&center(index))).collect();
        let samples: Vec<Sample> = poses.iter().map(|&pose| Sample::new(pose, [0.0; 3])).collect();
        let base = choose_base(&poses, mean_pose(&samples));
        let mut control: Vec<Twist> = Vec::with_capacity(poses.len());
        for (position, (index, pose)) in places.iter().zip(&poses).enumerate() {
            let local = base.inverse() * *pose;
            let mut turn = angles(&local.rotation);
            // Unwrap against the neighbour that is one back along the last coordinate that has one.
            if let Some(axis) = index.iter().rposition(|&k| k > 0) {
                let stride: usize = bases[axis + 1..].iter().map(Basis::count).product();
                let before = control[position - stride].angular;
                turn = before
                    + Vec3::from_slice(&(turn - before).to_array().map(|d| (d + PI).rem_euclid(TAU) - PI));
            }
            control.push(Twist::new(turn, local.translation));
        }
        Self::new(control, bases, base)
    }

    fn bases(&self) -> &[Basis] {
        self.surface.bases()
    }

    fn at(&self, q: &Coordinates) -> (Pose, [Twist; 3]) {
        let motion = self.surface.jet(q, &[0.0; 3]);
        (motion.product.pose, motion.columns)
    }

    fn empty_normal(&self) -> Normal {
        Normal::zeros(self.control.len(), self.position(|_| ORDER - 1))
    }

    fn add_pose(&self, normal: &mut Normal, q: &Coordinates, pose: &Pose, weight: f64, metric: &Metric) {
        let (residual, shares, columns) = self.linearized(q, pose, metric);
        normal.add_shared(&shares, &columns, residual, weight);
    }

    fn derivatives(&self, q: &Coordinates, pose: &Pose, metric: &Metric) -> (Twist, Vec<(usize, Columns)>) {
        let (residual, shares, columns) = self.linearized(q, pose, metric);
        (residual, shares.into_iter().map(|(control, share)| (control, columns.map(|z| z * share))).collect())
    }

    fn relaxed(self) -> Self {
        Self { flat: self.control.clone(), ..self }
    }

    fn has_full_rank(&self) -> bool {
        let locked = vec![false; self.bases().len()];
        Kind::Surface(self.surface.clone()).check_rank(&locked, &mut |_| Ok(())).is_ok()
    }

    /// Every partial derivative of the six amounts, of second order and for [`Penalty::Jerk`] of third.
    fn roughness(&self, penalty: Penalty, metric: &Metric) -> Normal {
        let bases = self.bases();
        // The amounts are not a body twist, so the metric's centre means nothing to them.
        let metric = Metric { center: Vec3::ZERO, ..*metric };
        let columns = TwistMap::IDENTITY.columns().map(|column| metric.weigh(column));
        let highest = if penalty == Penalty::Jerk { 3 } else { 2 };
        let factorial = |n: usize| (1..=n).product::<usize>() as f64;
        let mut normal = self.empty_normal();
        for orders in indices(bases.iter().map(|_| highest + 1)) {
            let total: usize = orders.iter().sum();
            if !(2..=highest).contains(&total) {
                continue;
            }
            let along = bases.iter().zip(orders);
            let scale = |(basis, order): (&Basis, usize)| {
                (spans(basis) as f64).powi(2 * order as i32) / factorial(order)
            };
            let corners = indices(along.clone().map(|(basis, order)| basis.count() - order));
            let weight = factorial(total) * along.map(scale).product::<f64>() / corners.len() as f64;
            for corner in corners {
                let shares = self.product(&[0, 1, 2].map(|axis| (corner[axis], STENCILS[orders[axis]])));
                let bend = combined(&self.control, &shares) - combined(&self.flat, &shares);
                normal.add_shared(&shares, &columns, -metric.weigh(bend), weight);
            }
        }
        normal
    }

    fn moved(&self, step: &[f64]) -> Result<Self> {
        let control =
            self.control.iter().zip(step.chunks(6)).map(|(&point, change)| point + Twist::from_slice(change));
        Ok(Self {
            flat: self.flat.clone(),
            ..Self::new(control.collect(), self.bases().to_vec(), self.base)?
        })
    }
}
