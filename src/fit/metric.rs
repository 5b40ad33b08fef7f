//! How far apart two poses are, and how that is learnt from the residuals.

use nalgebra::{Matrix3, Vector3};

use super::{FEWEST, Sample};
use crate::spatial::{Mat3, Pose, Sym3, Twist, Vec3};

/// One millimetre weighs as one degree.
const USUAL_LENGTH_SCALE: f64 = 0.0573;
const LENGTH_SCALE_BOUNDS: [f64; 2] = [0.005, 1.0];
/// Residuals below this angle are the spline's own error rather than noise, and say nothing about the metric.
const EXACT: f64 = 2e-5;

/// The squared size of a twist is `|angular|² + |velocity of center|² / length_scale²`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Metric {
    pub length_scale: f64,
    /// A point of the child.
    pub center: Vec3,
}

/// A pose as a point of a Euclidean space, where short distances are those of the metric.
pub type Point = [f64; 12];

pub fn squared_distance(a: &Point, b: &Point) -> f64 {
    let squares: Point = std::array::from_fn(|k| (a[k] - b[k]) * (a[k] - b[k]));
    let sums: [f64; 4] = std::array::from_fn(|k| squares[k] + squares[k + 4] + squares[k + 8]);
    (sums[0] + sums[2]) + (sums[1] + sums[3])
}

impl Default for Metric {
    fn default() -> Self {
        Self { length_scale: USUAL_LENGTH_SCALE, center: Vec3::ZERO }
    }
}

impl Metric {
    /// `W z`, whose plain norm is the size of `z`.
    #[inline(always)]
    pub fn weigh(&self, z: Twist) -> Twist {
        Twist::new(z.angular, z.velocity_at(self.center) * (1.0 / self.length_scale))
    }

    /// The inverse of [`Self::weigh`].
    pub(super) fn unweigh(&self, z: Twist) -> Twist {
        Twist::new(z.angular, z.linear * self.length_scale - z.angular.cross(self.center))
    }

    pub fn squared(&self, z: Twist) -> f64 {
        let weighed = self.weigh(z);
        weighed.dot(weighed)
    }

    pub fn norm(&self, z: Twist) -> f64 {
        self.squared(z).sqrt()
    }

    pub(super) fn embed(&self, pose: &Pose) -> Point {
        let Mat3 { x, y, z } = pose.rotation * std::f64::consts::FRAC_1_SQRT_2;
        let t = *pose * self.center * (1.0 / self.length_scale);
        [x.x, x.y, x.z, y.x, y.y, y.z, z.x, z.y, z.z, t.x, t.y, t.z]
    }

    /// The root mean square of the residuals, without outliers.
    pub(super) fn rms(&self, samples: &[Sample]) -> f64 {
        mean(samples, |r| self.squared(r)).sqrt()
    }

    /// The root mean square angle of the residuals, and their distance at the centre.
    pub(super) fn misses(&self, samples: &[Sample]) -> [f64; 2] {
        [
            mean(samples, |r| r.angular.norm_squared()),
            mean(samples, |r| r.velocity_at(self.center).norm_squared()),
        ]
        .map(f64::sqrt)
    }

    /// The metric about the same centre in which rotations and translations miss by as much.
    pub(super) fn balanced(&self, samples: &[Sample]) -> Self {
        let [rotation, translation] = self.misses(samples);
        let ratio = translation.hypot(EXACT * USUAL_LENGTH_SCALE) / rotation.hypot(EXACT);
        Self { length_scale: ratio.clamp(LENGTH_SCALE_BOUNDS[0], LENGTH_SCALE_BOUNDS[1]), ..*self }
    }

    /// The balanced metric about the point that misses least, if the present centre misses much more.
    ///
    /// Errors of rotation swing an origin that is far from the tracked bone, and would count twice there.
    pub(super) fn recentered(&self, samples: &[Sample]) -> Self {
        let (mut matrix, mut pull, mut total) = (Sym3::ZERO, Vec3::ZERO, 0.0);
        for sample in samples {
            let (angular, weight) = (sample.residual.angular, sample.weight());
            matrix += Sym3::across(angular * weight, angular);
            pull += angular.cross(sample.residual.velocity_at(self.center)) * weight;
            total += weight;
        }
        let mut center = self.center;
        if total >= FEWEST as f64 && matrix.trace() > 2.0 * total * EXACT * EXACT {
            let best = center + solve_damped(matrix.full(), pull, 1e-3 * matrix.trace());
            let miss = |point: Vec3| mean(samples, |r| r.velocity_at(point).norm_squared());
            if miss(best) < 0.5 * miss(center) {
                center = best;
            }
        }
        Self { center, ..Self::default() }.balanced(samples)
    }
}

fn mean(samples: &[Sample], of_residual: impl Fn(Twist) -> f64) -> f64 {
    let sum: f64 = samples.iter().map(|sample| sample.weight() * of_residual(sample.residual)).sum();
    sum / samples.iter().map(Sample::weight).sum::<f64>().max(f64::MIN_POSITIVE)
}

fn to_matrix(m: Mat3) -> Matrix3<f64> {
    Matrix3::from(m.columns().map(Vec3::to_array))
}

/// `(matrix + damping)⁻¹ b` for a positive semidefinite matrix, or zero if there is no such thing.
pub(super) fn solve_damped(matrix: Mat3, b: Vec3, damping: f64) -> Vec3 {
    let factor = to_matrix(matrix + Mat3::IDENTITY * damping).cholesky();
    factor
        .map_or(Vec3::ZERO, |factor| Vec3::from_slice(factor.solve(&Vector3::from(b.to_array())).as_slice()))
}

/// The pose nearest to all samples, in the sum of squared matrix entries.
pub(super) fn mean_pose(samples: &[Sample]) -> Pose {
    let Pose { rotation, translation } = mean_matrix(samples);
    let svd = to_matrix(rotation).svd(true, true);
    let (mut left, right) = (svd.u.unwrap_or_default(), svd.v_t.unwrap_or_default());
    if (left * right).determinant() < 0.0 {
        left.column_mut(2).neg_mut();
    }
    let nearest = left * right;
    let [x, y, z] = [0, 3, 6].map(|start| Vec3::from_slice(&nearest.as_slice()[start..]));
    Pose::new(Mat3 { x, y, z }, translation)
}

/// The weighted mean of the matrices, which is not rigid.
pub(super) fn mean_matrix(samples: &[Sample]) -> Pose {
    let total = samples.iter().map(Sample::weight).sum::<f64>().max(f64::MIN_POSITIVE);
    samples.iter().fold(Pose::from_rotation(Mat3::ZERO), |sum, sample| {
        let share = sample.weight() / total;
        Pose::new(
            sum.rotation + sample.pose.rotation * share,
            sum.translation + sample.pose.translation * share,
        )
    })
}
