//! The best hinge, ball and slider, for comparison with a spline.

use nalgebra::{SMatrix, SVector};

use super::metric::{mean_matrix, mean_pose, solve_damped};
use super::shape::{across, along, residual_with_map};
use super::twist_map::TwistMap;
use super::{MOST_STEPS, Metric, Progress, Sample};
use crate::error::{Poll, Result};
use crate::spatial::{Mat3, Pose, Sym3, Twist, Vec3};

type Matrix = SMatrix<f64, 12, 12>;
type Vector = SVector<f64, 12>;

/// `G = in_parent · turn · in_child⁻¹`, where `turn` is about z for a hinge and any rotation for a ball.
#[derive(Clone, Copy, Debug)]
pub struct Baseline {
    pub in_parent: Pose,
    pub in_child: Pose,
    is_hinge: bool,
    metric: Metric,
}

/// The joint at the turn nearest to one pose.
struct Nearest {
    model: Pose,
    residual: Twist,
    fall: TwistMap,
    /// The weighed fall of the residual with each freedom of the joint; zero for those that it lacks.
    freedoms: [Twist; 3],
}

/// The point and the direction of the child that move least in the parent.
pub(super) fn stillest(samples: &[Sample]) -> (Vec3, Vec3) {
    let mean = mean_matrix(samples);
    let (mut matrix, mut pull) = (Sym3::ZERO, Vec3::ZERO);
    for sample in samples {
        let turned = (sample.pose.rotation - mean.rotation).transpose();
        matrix += Sym3::upper(turned * turned.transpose()) * sample.weight();
        pull -= turned * (sample.pose.translation - mean.translation) * sample.weight();
    }
    (solve_damped(matrix.full(), pull, 1e-6 * matrix.trace()), matrix.eigen().1.x)
}

impl Baseline {
    /// The hinge, or else the ball, that is nearest to the samples in the metric, by Levenberg-Marquardt.
    pub fn fit(samples: &[Sample], is_hinge: bool, metric: Metric, poll: Poll<'_>) -> Result<Self> {
        let mut progress = Progress { poll, done: 0.0 };
        let mut best = Self::first_guess(samples, is_hinge, metric);
        let (mut normal, mut damping) = (best.linearize(samples, &mut progress)?, 1e-6);
        for _ in 0..MOST_STEPS {
            let (matrix, pull, cost) = normal;
            // The frames can move together in ways that change nothing; the damping also holds those still.
            let scale = matrix.diagonal().add_scalar(1e-6 * matrix.trace());
            let Some(factor) = (matrix + Matrix::from_diagonal(&(scale * damping))).cholesky() else { break };
            let step = factor.solve(&pull);
            if step.dot(&pull) <= 1e-8 * cost + 1e-24 {
                break;
            }
            let [of_parent, of_child] =
                [0, 6].map(|start| Pose::exp(Twist::from_slice(&step.as_slice()[start..])));
            let moved =
                Self { in_parent: best.in_parent * of_parent, in_child: best.in_child * of_child, ..best };
            let there = moved.linearize(samples, &mut progress)?;
            if there.2 < cost {
                (best, normal, damping) = (moved, there, (0.1 * damping).max(1e-9));
            } else {
                damping *= 30.0;
            }
        }
        Ok(best)
    }

    pub fn residual(&self, pose: &Pose) -> Twist {
        self.nearest(pose).residual
    }

    fn first_guess(samples: &[Sample], is_hinge: bool, metric: Metric) -> Self {
        let mean = mean_matrix(samples);
        let (point, axis) = stillest(samples);
        let in_parent = Mat3::with_z_axis((mean.rotation * axis).direction().unwrap_or(axis));
        let in_child = Pose::new(Mat3::with_z_axis(axis), point);
        Self { in_parent: Pose::new(in_parent, mean * point), in_child, is_hinge, metric }
    }

    fn nearest(&self, pose: &Pose) -> Nearest {
        let mut turn = self.in_parent.rotation.transpose() * pose.rotation * self.in_child.rotation;
        if self.is_hinge {
            turn = Mat3::exp(Vec3::Z * (turn.x.y - turn.y.x).atan2(turn.x.x + turn.y.y));
        }
        let axes = if self.is_hinge { [Vec3::ZERO, Vec3::ZERO, Vec3::Z] } else { Mat3::IDENTITY.columns() };
        let at = |turn: Mat3| {
            let model = self.in_parent * Pose::from_rotation(turn) * self.in_child.inverse();
            let (residual, fall) = residual_with_map(&model, pose);
            let freedoms =
                axes.map(|axis| self.metric.weigh(fall * self.in_child.adjoint(Twist::rotation(axis))));
            Nearest { model, residual, fall, freedoms }
        };
        let mut nearest = at(turn);
        for _ in 0..MOST_STEPS {
            let step = along(&nearest.freedoms, self.metric.weigh(nearest.residual));
            if step.norm() < 1e-5 * self.metric.norm(nearest.residual) + 1e-14 {
                break;
            }
            turn = turn * Mat3::exp(step);
            nearest = at(turn);
        }
        nearest
    }

    /// The normal equations for moves of both frames, with each pose's turn eliminated, and the cost.
    fn linearize(&self, samples: &[Sample], progress: &mut Progress<'_>) -> Result<(Matrix, Vector, f64)> {
        let (mut matrix, mut pull, mut cost) = (Matrix::zeros(), Vector::zeros(), 0.0);
        for (index, sample) in samples.iter().enumerate() {
            progress.poll_at(index)?;
            let nearest = self.nearest(&sample.pose);
            let by_parent = TwistMap::adjoint(&(nearest.model.inverse() * self.in_parent));
            let by_child = TwistMap::adjoint(&self.in_child) * -1.0;
            let columns = [by_parent, by_child].map(|map| (nearest.fall * map).columns());
            let entries = columns
                .as_flattened()
                .iter()
                .flat_map(|&z| across(&nearest.freedoms, self.metric.weigh(z)).to_array());
            let jacobian = SMatrix::<f64, 6, 12>::from_iterator(entries);
            let residual = SVector::from(self.metric.weigh(nearest.residual).to_array());
            matrix += jacobian.tr_mul(&jacobian) * sample.weight();
            pull += jacobian.tr_mul(&residual) * sample.weight();
            cost += residual.norm_squared() * sample.weight();
        }
        Ok((matrix, pull, cost))
    }
}

/// `G = in_parent · slide · in_child⁻¹`, where `slide` is along z.
#[derive(Clone, Copy, Debug)]
pub struct Slide {
    pub in_parent: Pose,
    pub in_child: Pose,
}

impl Slide {
    /// The mean rotation, carried along the line that best fits the path of the metric's centre.
    pub fn fit(samples: &[Sample], metric: Metric) -> Self {
        let mean = mean_pose(samples);
        let middle = mean_matrix(samples) * metric.center;
        let scatter = samples.iter().fold(Sym3::ZERO, |sum, sample| {
            let offset = sample.pose * metric.center - middle;
            sum + Sym3::outer(offset * sample.weight(), offset)
        });
        let axes = Mat3::with_z_axis(scatter.eigen().1.z);
        let in_child = Pose::new(mean.rotation.transpose() * axes, metric.center);
        Self { in_parent: Pose::new(axes, middle), in_child }
    }

    pub fn residual(&self, pose: &Pose) -> Twist {
        let travel = (self.in_parent.inverse() * *pose * self.in_child).translation.z;
        let model = self.in_parent * Pose::from_translation(Vec3::Z * travel) * self.in_child.inverse();
        (model.inverse() * *pose).log()
    }
}
