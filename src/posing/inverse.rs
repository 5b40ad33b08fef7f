//! Inverse kinematics: Levenberg-Marquardt steps among the feasible positions.

use nalgebra::{DMatrix, DVector};
use rand::SeedableRng;
use rand_pcg::Pcg64;

use super::feasible::{CLOSED, Feasible, largest};
use super::normal::{damped_solution, normal_matrix};
use super::turns::Turns;
use crate::error::{Poll, Result};
use crate::kinematics::point_jacobian;
use crate::model::{Coordinate, Model, Site};
use crate::spatial::{Pose, Twist, Vec3};

const MOST_ITERATIONS: usize = 400;
/// How far to shake the start, in turn, while the targets are not met.
const SHAKES: [f64; 12] = [0.05, 0.2, 0.4, 0.4, 0.8, 0.8, 1.5, 1.5, 3.0, 3.0, 3.0, 3.0];

/// Where a site should be in the world.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub site: Site,
    pub pose: Pose,
    /// Of the squared angle and of the squared distance. The first is zero for a point.
    pub weights: [f64; 2],
}

/// What a coordinate should be.
#[derive(Clone, Copy, Debug)]
pub struct CoordinateTarget {
    pub coordinate: Coordinate,
    pub value: f64,
    /// Of the squared difference.
    pub weight: f64,
}

/// All that one position should meet.
#[derive(Clone, Debug, Default)]
pub struct Targets {
    pub sites: Vec<Target>,
    pub coordinates: Vec<CoordinateTarget>,
}

/// How a search ended.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    /// The weighted sum of squares.
    pub cost: f64,
    /// The root of the summed squares of the angles and distances that have any weight.
    pub error: f64,
    /// Whether it stopped because no step would lower the cost, rather than for lack of iterations.
    pub solved: bool,
}

/// What to do when going downhill from the start does not meet the targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Stop, so that a motion keeps to its branch.
    Downhill,
    /// Try other starts, but leave the start's neighbourhood only to meet the targets exactly.
    Nearby,
    /// Take the best from all starts.
    Anywhere,
}

pub struct InverseKinematics<'a> {
    pub(super) feasible: Feasible<'a>,
    pub(super) turns: Turns,
    tolerance: f64,
    /// A step that promises to lower the cost by less than this share of it ends the search.
    pub(super) precision: f64,
    /// The damping of the first step, relative to the largest curvature.
    pub(super) caution: f64,
}

/// A feasible position and how far it is from the targets.
struct Guess {
    q: Vec<f64>,
    /// Weighted.
    residual: DVector<f64>,
    outcome: Outcome,
}

impl Target {
    /// Calls `take(row, entry)` for the weighted entries of a twist, but not for a half that has no weight.
    #[inline(always)]
    fn rows(&self, twist: Twist, mut take: impl FnMut(usize, f64)) {
        let mut first = 0;
        for (half, weight) in [(twist.angular, self.weights[0]), (twist.linear, self.weights[1])] {
            if weight > 0.0 {
                let entries = (half * weight.sqrt()).to_array();
                (0..3).for_each(|k| take(first + k, entries[k]));
                first += 3;
            }
        }
    }

    fn height(&self) -> usize {
        3 * self.weights.iter().filter(|&&weight| weight > 0.0).count()
    }
}

impl Targets {
    /// The number of residuals.
    fn height(&self) -> usize {
        self.sites.iter().map(Target::height).sum::<usize>() + self.coordinates.len()
    }
}

impl<'a> InverseKinematics<'a> {
    /// `hold` lists entries of `v` that stay as they start. An error within `tolerance` meets the targets.
    pub fn new(model: &'a Model, hold: &[usize], limited: bool, tolerance: f64) -> Self {
        Self {
            feasible: Feasible::new(model, hold, limited),
            turns: Turns::new(model),
            tolerance,
            precision: 1e-15,
            caution: 1e-3,
        }
    }

    /// Moves `q` as near the targets as it can be found to go. Angles end on the turn nearest their start.
    pub fn solve(
        &mut self,
        targets: &Targets,
        q: &mut Vec<f64>,
        effort: Effort,
        poll: Poll<'_>,
    ) -> Result<Outcome> {
        self.feasible.model.normalize(q);
        self.feasible.close(q, poll)?;
        let mut best = self.descend(targets, q.clone(), poll)?;
        let mut involved = vec![false; self.feasible.model.nv];
        for target in targets.sites.iter().filter(|target| target.weights != [0.0; 2]) {
            self.feasible.mark_ancestors(target.site.link, &mut involved);
        }
        let mut random = Pcg64::seed_from_u64(0);
        for reach in SHAKES {
            if best.outcome.error <= self.tolerance || effort == Effort::Downhill {
                break;
            }
            let mut start = self.feasible.shaken(q, &involved, reach, &mut random);
            if self.feasible.restore(&mut start) {
                let found = self.descend(targets, start, poll)?;
                let allowed = effort == Effort::Anywhere || reach <= SHAKES[1];
                let better = found.outcome.cost < best.outcome.cost * (1.0 - 1e-6);
                if found.outcome.error <= self.tolerance || (allowed && better) {
                    best = found;
                }
            }
        }
        self.turns.bring_near(&self.feasible, &targets.coordinates, q, &mut best.q);
        *q = best.q;
        Ok(best.outcome)
    }

    /// `q` must be the position that was placed last.
    fn judge(&self, targets: &Targets, q: Vec<f64>) -> Guess {
        let (mut residual, mut squared_error) = (Vec::with_capacity(targets.height()), 0.0);
        for target in &targets.sites {
            let pose = self.feasible.frames.pose(&target.site);
            let turn = match target.weights[0] > 0.0 {
                true => (target.pose.rotation * pose.rotation.transpose()).log(),
                false => Vec3::ZERO,
            };
            let miss = Twist::new(turn, target.pose.translation - pose.translation);
            target.rows(miss, |_, entry| residual.push(entry));
            let unweighted =
                Target { weights: target.weights.map(|weight| f64::from(weight > 0.0)), ..*target };
            unweighted.rows(miss, |_, entry| squared_error += entry * entry);
        }
        for target in &targets.coordinates {
            let miss = target.value - q[target.coordinate.q];
            residual.push(miss * target.weight.sqrt());
            squared_error += miss * miss * f64::from(target.weight > 0.0);
        }
        let residual = DVector::from_vec(residual);
        let outcome =
            Outcome { cost: residual.norm_squared(), error: f64::sqrt(squared_error), solved: false };
        Guess { q, residual, outcome }
    }

    /// The transposed Jacobian of the weighted targets at the position that was placed last.
    pub(super) fn gradients(&self, targets: &Targets) -> DMatrix<f64> {
        let Feasible { model, frames, held, .. } = &self.feasible;
        let (mut gradients, mut first) = (DMatrix::zeros(model.nv, targets.height()), 0);
        for target in &targets.sites {
            point_jacobian(model, frames, target.site.link, frames.lever(&target.site), |freedom, twist| {
                if !held[freedom] {
                    target.rows(twist, |row, entry| gradients[(freedom, first + row)] = entry);
                }
            });
            first += target.height();
        }
        for (row, target) in targets.coordinates.iter().enumerate().filter(|(_, t)| !held[t.coordinate.v]) {
            gradients[(target.coordinate.v, first + row)] = target.weight.sqrt();
        }
        gradients
    }

    /// `start` must be the position that was placed last.
    fn descend(&mut self, targets: &Targets, start: Vec<f64>, poll: Poll<'_>) -> Result<Guess> {
        let mut here = self.judge(targets, start);
        let (mut damping, mut growth) = (self.caution, 2.0);
        for _ in 0..MOST_ITERATIONS {
            poll(0.0)?;
            let Outcome { cost, error, .. } = here.outcome;
            if error <= 1e-3 * self.tolerance {
                break;
            }
            let gradients = self.gradients(targets);
            let step = self.step(&here, &gradients, damping);
            let change = gradients.tr_mul(&step);
            let promised = 2.0 * here.residual.dot(&change) - change.norm_squared();
            let longest = largest(step.as_slice());
            if longest < 1e-14 || promised.is_nan() || promised <= self.precision * cost {
                here.outcome.solved = !promised.is_nan();
                break;
            }
            let mut q = here.q.clone();
            self.feasible.model.advance(&mut q, step.as_slice(), 1.0);
            let trial = self.feasible.restore(&mut q).then(|| self.judge(targets, q));
            // Nielsen's rule for the damping.
            match trial.filter(|trial| trial.outcome.cost < cost) {
                Some(trial) => {
                    let gain = (cost - trial.outcome.cost) / promised;
                    damping = f64::max(1e-14, damping * f64::max(0.1, 1.0 - (2.0 * gain - 1.0).powi(3)));
                    (here, growth) = (trial, 2.0);
                }
                None => {
                    (damping, growth) = (damping * growth, 2.0 * growth);
                    self.feasible.place(&here.q);
                }
            }
        }
        here.outcome.solved |= here.outcome.error <= self.tolerance;
        Ok(here)
    }

    /// The damped least-squares step that keeps the rows, and the touched stops that it would else pass.
    fn step(&mut self, here: &Guess, gradients: &DMatrix<f64>, damping: f64) -> DVector<f64> {
        let feasible = &mut self.feasible;
        let touched: Vec<usize> = (0..feasible.stops.len())
            .filter(|&index| feasible.stops[index].excess(&here.q).0 > -CLOSED)
            .collect();
        // Damping that grows with the cost keeps the first steps short, so that they do not skip whole turns.
        let size = gradients.row_iter().map(|row| row.norm_squared()).fold(0.0, f64::max);
        let shift = damping * (size + 100.0 * here.outcome.cost);
        let normal = (gradients.ncols() >= gradients.nrows()).then(|| normal_matrix(gradients));
        // The stops that the gradient presses on go first. Else one might be held only because the step
        // that ignores another passes it, and the search would stall short of the minimum.
        let (mut active, mut by_gradient) = (Vec::new(), !touched.is_empty());
        loop {
            feasible.linearize(&here.q, feasible.rows.positional().len(), &active);
            let step = if by_gradient {
                let mut slope = gradients * &here.residual;
                feasible.span.flatten(slope.as_mut_slice());
                slope
            } else {
                damped_solution(gradients, normal.as_ref(), &here.residual, &feasible.span, shift)
            };

            let push = |index: usize| {
                let stop = feasible.stops[index];
                let rates = step.as_slice()[stop.block.freedoms()].iter();
                rates.zip(stop.excess(&here.q).1.to_array()).map(|(rate, slope)| rate * slope).sum::<f64>()
            };
            let pushed =
                touched.iter().copied().filter(|index| !active.contains(index) && push(*index) > 0.0);
            match pushed.max_by(|&a, &b| push(a).total_cmp(&push(b))) {
                Some(index) => active.push(index),
                None if by_gradient => by_gradient = false,
                None => return step,
            }
        }
    }
}
