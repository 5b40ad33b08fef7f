//! Inverse kinematics: Levenberg-Marquardt steps among the feasible positions.

use nalgebra::{DMatrix, DVector};
use rand::SeedableRng;
use rand_pcg::Pcg64;

use super::feasible::{CLOSED, Feasible, largest};
use crate::error::{Poll, Result};
use crate::kinematics::point_jacobian;
use crate::model::{Model, Site};
use crate::spatial::{Pose, Twist};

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
    feasible: Feasible<'a>,
    tolerance: f64,
}

/// A feasible position and how far it is from the targets.
struct Guess {
    q: Vec<f64>,
    /// Weighted.
    residual: DVector<f64>,
    cost: f64,
    /// The root of the summed squares of the angles and distances that have any weight.
    error: f64,
}

impl Target {
    /// The weighted entries of a twist, leaving out the halves that have no weight.
    fn rows(&self, twist: Twist) -> impl Iterator<Item = f64> {
        let halves = [twist.angular, twist.linear].into_iter().zip(self.weights);
        halves.filter(|half| half.1 > 0.0).flat_map(|(half, weight)| (half * weight.sqrt()).to_array())
    }
}

impl<'a> InverseKinematics<'a> {
    /// `hold` lists entries of `v` that stay as they start. An error within `tolerance` meets the targets.
    pub fn new(model: &'a Model, hold: &[usize], limited: bool, tolerance: f64) -> Self {
        Self { feasible: Feasible::new(model, hold, limited), tolerance }
    }

    /// Moves `q` as near the targets as it can be found to go, and returns the error that is left.
    pub fn solve(
        &mut self,
        targets: &[Target],
        q: &mut Vec<f64>,
        effort: Effort,
        poll: Poll<'_>,
    ) -> Result<f64> {
        self.feasible.model.normalize(q);
        self.feasible.close(q, poll)?;
        let mut best = self.descend(targets, q.clone(), poll)?;
        let mut involved = vec![false; self.feasible.model.nv];
        for target in targets.iter().filter(|target| target.weights != [0.0; 2]) {
            self.feasible.mark_ancestors(target.site.link, &mut involved);
        }
        let mut random = Pcg64::seed_from_u64(0);
        for reach in SHAKES {
            if best.error <= self.tolerance || effort == Effort::Downhill {
                break;
            }
            let mut start = self.feasible.shaken(q, &involved, reach, &mut random);
            if self.feasible.restore(&mut start) {
                let found = self.descend(targets, start, poll)?;
                let allowed = effort == Effort::Anywhere || reach <= SHAKES[1];
                if found.error <= self.tolerance || (allowed && found.cost < best.cost * (1.0 - 1e-6)) {
                    best = found;
                }
            }
        }
        *q = best.q;
        Ok(best.error)
    }

    /// `q` must be the position that was placed last.
    fn judge(&self, targets: &[Target], q: Vec<f64>) -> Guess {
        let (mut residual, mut squared_error) = (Vec::new(), 0.0);
        for target in targets {
            let pose = self.feasible.frames.pose(&target.site);
            let turn = (target.pose.rotation * pose.rotation.transpose()).log();
            let miss = Twist::new(turn, target.pose.translation - pose.translation);
            residual.extend(target.rows(miss));
            let unweighted =
                Target { weights: target.weights.map(|weight| f64::from(weight > 0.0)), ..*target };
            squared_error += unweighted.rows(miss).map(|entry| entry * entry).sum::<f64>();
        }
        let residual = DVector::from_vec(residual);
        Guess { q, cost: residual.norm_squared(), residual, error: f64::sqrt(squared_error) }
    }

    /// The transposed Jacobian of the weighted targets at the position that was placed last.
    fn gradients(&self, targets: &[Target], height: usize) -> DMatrix<f64> {
        let Feasible { model, frames, held, .. } = &self.feasible;
        let (mut gradients, mut first) = (DMatrix::zeros(model.nv, height), 0);
        for target in targets {
            point_jacobian(model, frames, target.site.link, frames.lever(&target.site), |freedom, twist| {
                for (row, entry) in target.rows(twist).enumerate().filter(|_| !held[freedom]) {
                    gradients[(freedom, first + row)] = entry;
                }
            });
            first += target.rows(Twist::ZERO).count();
        }
        gradients
    }

    /// `start` must be the position that was placed last.
    fn descend(&mut self, targets: &[Target], start: Vec<f64>, poll: Poll<'_>) -> Result<Guess> {
        let mut here = self.judge(targets, start);
        let (mut damping, mut growth) = (1e-3, 2.0);
        for _ in 0..MOST_ITERATIONS {
            poll(0.0)?;
            if here.error <= 1e-3 * self.tolerance {
                break;
            }
            let gradients = self.gradients(targets, here.residual.len());
            let step = self.step(&here, &gradients, damping);
            let promised = here.cost - (&here.residual - gradients.tr_mul(&step)).norm_squared();
            let longest = largest(step.as_slice());
            if longest < 1e-14 || promised.is_nan() || promised <= 1e-15 * here.cost {
                break;
            }
            let mut q = here.q.clone();
            self.feasible.model.advance(&mut q, step.as_slice(), 1.0);
            let trial = self.feasible.restore(&mut q).then(|| self.judge(targets, q));
            // Nielsen's rule for the damping.
            match trial.filter(|trial| trial.cost < here.cost) {
                Some(trial) => {
                    let gain = (here.cost - trial.cost) / promised;
                    damping = f64::max(1e-14, damping * f64::max(0.1, 1.0 - (2.0 * gain - 1.0).powi(3)));
                    (here, growth) = (trial, 2.0);
                }
                None => {
                    (damping, growth) = (damping * growth, 2.0 * growth);
                    self.feasible.place(&here.q);
                }
            }
        }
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
        let shift = damping * (size + 100.0 * here.cost);
        // The stops that the gradient presses on go first. Else one might be held only because the step
        // that ignores another passes it, and the search would stall short of the minimum.
        let (mut active, mut by_gradient) = (Vec::new(), !touched.is_empty());
        loop {
            feasible.linearize(&here.q, feasible.rows.positional().len(), &active);
            let mut free = gradients.clone();
            free.as_mut_slice()
                .chunks_mut(feasible.model.nv.max(1))
                .for_each(|column| feasible.span.flatten(column));
            let step = if by_gradient {
                &free * &here.residual
            } else {
                damped_solution(&free, &here.residual, shift)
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

/// The `x` that makes `|Aᵀx − b|² + shift |x|²` least, through the smaller of the two normal systems.
fn damped_solution(a: &DMatrix<f64>, b: &DVector<f64>, shift: f64) -> DVector<f64> {
    let solve = |normal: DMatrix<f64>, right: DVector<f64>| {
        let size = right.len();
        let factor = (normal + DMatrix::identity(size, size) * shift).cholesky();
        factor.map_or_else(|| DVector::zeros(size), |factor| factor.solve(&right))
    };
    if a.ncols() < a.nrows() { a * solve(a.tr_mul(a), b.clone()) } else { solve(a * a.transpose(), a * b) }
}
