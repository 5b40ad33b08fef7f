//! The coordinates at which a joint comes nearest to a pose.

use std::ops::Deref;

use nalgebra::{Matrix6, Vector6};

use super::extent::{grid_neighbours, grid_point};
use super::{Chart, Extent, Kind};
use crate::spatial::{Pose, Twist};

/// The most seeds that a joint of several coordinates is sampled at.
const MOST_SEEDS: usize = 20_000;
const MOST_ITERATIONS: usize = 200;
/// A squared distance that counts as a hit, after which no other seed is tried.
const HIT: f64 = 1e-22;
/// Distances squared below this show that a descent has kept to the right branch.
const NEAR: f64 = 1e-6;
/// Far coarser than the rounding of a descent, and far finer than any feature of a joint.
const GRID: f64 = 1.0 / 1048576.0;

/// Room for any joint's position; two balls in series have the longest. Entries past `nq` are zero.
pub type Position = [f64; 8];

fn padded(q: &[f64]) -> Position {
    std::array::from_fn(|index| q.get(index).copied().unwrap_or(0.0))
}

/// Minimises `angle² + (distance / length_scale)²` between `G(q)` and a pose. Limits play no part.
#[derive(Debug)]
pub struct Projector<K> {
    kind: K,
    length_scale: f64,
    blocks: Vec<(Chart, usize, usize)>,
    extents: Vec<Extent>,
    /// A grid over the velocity coordinates, reached from the origin, and its poses. Filled on first use.
    seeds: std::sync::OnceLock<(Vec<Vec<f64>>, Vec<Pose>)>,
}

/// The squared distance at `q`, and its Gauss-Newton model.
struct Trial {
    q: Position,
    cost: f64,
    /// Minus half the gradient.
    pull: Vector6<f64>,
    jacobian: Matrix6<f64>,
}

impl<K: Deref<Target = Kind>> Projector<K> {
    pub fn new(kind: K, length_scale: f64) -> Self {
        let (blocks, extents) = (kind.blocks().collect(), kind.extents());
        Self { kind, length_scale, blocks, extents, seeds: Default::default() }
    }

    /// The nearest coordinates: downhill from `start` if it is given, else over the whole joint, with
    /// periodic coordinates wrapped.
    pub fn project(&self, target: &Pose, start: Option<&[f64]>) -> Vec<f64> {
        let q = match start {
            Some(start) => self.descend(target, padded(start)).q,
            None => self.anywhere(target),
        };
        q[..self.kind.nq()].to_vec()
    }

    /// Moves `q`, which may be NaN at first, to the nearest coordinates for a target that has moved little.
    ///
    /// It allocates only if the target has jumped. The last descent starts from a point of a grid, so the
    /// result does not depend on where `q` was, and a run that is restored repeats bit for bit.
    pub fn follow(&self, target: &Pose, q: &mut Position) {
        if self.kind.nearest(target, q) {
            return;
        }
        let near = q[0].is_finite().then(|| self.descend(target, *q)).filter(|trial| trial.cost < NEAR);
        *q = near.map_or_else(|| self.anywhere(target), |trial| trial.q);
        for &(_, at_q, at_v) in &self.blocks {
            // The shift keeps the seam, where runs often start, off the point at which wrapping jumps.
            q[at_q] = self.extents[at_v].wrap(q[at_q] + 0.3 * GRID);
        }
        *q = self.descend(target, q.map(|entry| (entry / GRID).round() * GRID)).q;
    }

    fn anywhere(&self, target: &Pose) -> Position {
        let mut origin = padded(&self.kind.origin_in_range());
        if self.kind.nearest(target, &mut origin) {
            return origin;
        }
        let mut best: Option<Trial> = None;
        let spline = self.extents.iter().all(|extent| !extent.breakpoints.is_empty());
        let guesses = if spline { vec![] } else { vec![origin, self.by_translation(target, &origin)] };
        for seed in guesses.into_iter().chain(std::iter::once_with(|| self.nearest_seeds(target)).flatten()) {
            let found = self.descend(target, seed);
            if best.as_ref().is_none_or(|best| found.cost < best.cost * (1.0 - 1e-12)) {
                best = Some(found);
            }
            if best.as_ref().is_some_and(|best| best.cost < HIT) {
                break;
            }
        }
        let mut q = best.map_or(origin, |best| best.q);
        for &(_, at_q, at_v) in &self.blocks {
            q[at_q] = self.extents[at_v].wrap(q[at_q]);
        }
        q
    }

    fn moved(&self, q: &[f64], step: &[f64], fraction: f64) -> Position {
        let mut q = padded(q);
        for &(chart, at_q, at_v) in &self.blocks {
            chart.advance(&mut q[at_q..], &step[at_v..], fraction);
        }
        q
    }

    fn seed(&self, axes: &[Vec<f64>], index: usize) -> Position {
        let origin: Vec<f64> = self.blocks.iter().flat_map(|block| block.0.origin()).copied().collect();
        self.moved(&origin, &grid_point(axes, index), 1.0)
    }

    fn seed_axes(&self) -> Vec<Vec<f64>> {
        let columns = self.kind.at_rest(&self.kind.origin_in_range()).columns;
        let most = (MOST_SEEDS as f64).powf(1.0 / self.extents.len() as f64) as usize;
        let values = |(extent, column): (&Extent, Twist)| match (extent.samples(3), extent.period) {
            (samples, _) if self.extents.len() == 1 && !samples.is_empty() => samples,
            (samples, _) if !samples.is_empty() => {
                let count = samples.len().min(most);
                (0..count).map(|k| samples[k * (samples.len() - 1) / (count - 1)]).collect()
            }
            (_, None) if column.angular.norm() == 0.0 => vec![0.0],
            (_, period) => {
                let (count, period) = (most.min(12), period.unwrap_or(std::f64::consts::TAU));
                (0..count).map(|k| period * ((k as f64 + 0.5) / count as f64 - 0.5)).collect()
            }
        };
        self.extents.iter().zip(columns).map(values).collect()
    }

    /// The best few seeds: first those that are nearer than their neighbours, then the rest.
    fn nearest_seeds(&self, target: &Pose) -> Vec<Position> {
        let (axes, poses) = self.seeds.get_or_init(|| {
            let axes = self.seed_axes();
            let count = axes.iter().map(Vec::len).product();
            let poses = (0..count).map(|index| self.kind.pose(&self.seed(&axes, index))).collect();
            (axes, poses)
        });
        let cost = |pose: &Pose| {
            let (turn, shift) = (pose.rotation - target.rotation, pose.translation - target.translation);
            let chord: f64 = turn.columns().iter().map(|column| column.norm_squared()).sum();
            0.5 * chord + shift.norm_squared() / self.length_scale.powi(2)
        };
        let costs: Vec<f64> = poses.iter().map(cost).collect();
        let by_cost = |a: &usize, b: &usize| costs[*a].total_cmp(&costs[*b]);
        let lowest = |&index: &usize| grid_neighbours(axes, index).all(|other| costs[other] >= costs[index]);
        let (mut chosen, mut rest): (Vec<usize>, Vec<usize>) = (0..costs.len()).partition(lowest);
        chosen.sort_by(by_cost);
        chosen.truncate(8 * axes.len().max(1));
        // Along a curve every basin holds a lowest seed; a coarse grid of several coordinates can miss one.
        let extra = 4 * axes.len().saturating_sub(1).pow(2);
        if extra < rest.len() {
            rest.select_nth_unstable_by(extra, by_cost);
            rest.truncate(extra);
        }
        chosen.iter().chain(&rest).map(|&index| self.seed(axes, index)).collect()
    }

    /// The step that matches the translation alone, which finds the right turn of a screw.
    fn by_translation(&self, target: &Pose, origin: &[f64]) -> Position {
        let motion = self.kind.at_rest(origin);
        let wanted = motion.pose.rotation.transpose_times(target.translation - motion.pose.translation);
        let jacobian =
            Matrix6::from(motion.columns.map(|column| Twist::translation(column.linear).to_array()));
        let pull = jacobian.tr_mul(&Vector6::from(Twist::translation(wanted).to_array()));
        self.moved(origin, solve(&jacobian, &pull).as_slice(), 1.0)
    }

    fn trial(&self, target: &Pose, q: Position) -> Trial {
        let motion = self.kind.at_rest(&q);
        let weighted = |twist: Twist| Twist::new(twist.angular, twist.linear * (1.0 / self.length_scale));
        let gap = motion.pose.inverse() * *target;
        let residual = Vector6::from(weighted(Twist::new(gap.rotation.log(), gap.translation)).to_array());
        let jacobian = Matrix6::from(motion.columns.map(|column| weighted(column).to_array()));
        Trial { q, cost: residual.norm_squared(), pull: jacobian.tr_mul(&residual), jacobian }
    }

    /// Gauss-Newton steps, made conjugate and given a secant line search for poses far from the joint.
    fn descend(&self, target: &Pose, q: Position) -> Trial {
        let mut here = self.trial(target, q);
        let mut previous: Option<(Vector6<f64>, Vector6<f64>, f64)> = None;
        for _ in 0..MOST_ITERATIONS {
            let newton = solve(&here.jacobian, &here.pull);
            let gain = newton.dot(&here.pull);
            if gain.is_nan() || gain < 1e-30 + 1e-26 * here.cost {
                break;
            }
            let mut step = newton;
            if let Some((last_step, last_pull, last_gain)) = previous {
                let conjugate =
                    newton + last_step * (newton.dot(&(here.pull - last_pull)) / last_gain).max(0.0);
                if gain < 0.1 * here.cost && conjugate.dot(&here.pull) > 0.0 {
                    step = conjugate;
                }
            }
            previous = Some((step, here.pull, gain));
            match self.search(target, &here, &step) {
                Some(next) => here = next,
                None => break,
            }
        }
        here
    }

    fn search(&self, target: &Pose, here: &Trial, step: &Vector6<f64>) -> Option<Trial> {
        let at = |fraction: f64| self.trial(target, self.moved(&here.q, step.as_slice(), fraction));
        let slope = here.pull.dot(step);
        // Near the minimum the cost stops telling points apart, but its slope still does.
        let better = |trial: &Trial| {
            let level = trial.cost <= here.cost * (1.0 + 1e-13) && trial.pull.dot(step).abs() < 0.5 * slope;
            level || trial.cost < here.cost * (1.0 - 1e-13)
        };
        let mut fraction = 1.0;
        for _ in 0..12 {
            let trial = at(fraction);
            let remaining = trial.pull.dot(step) / slope;
            if remaining.abs() > 0.05 && remaining < 1.0 {
                let secant = at(fraction / (1.0 - remaining).max(0.1));
                if better(&secant) && secant.cost <= trial.cost * (1.0 + 1e-13) {
                    return Some(secant);
                }
            }
            if better(&trial) {
                return Some(trial);
            }
            if slope * fraction < 1e-26 {
                break;
            }
            fraction *= 0.2;
        }
        None
    }
}

/// `(JᵀJ)⁻¹ pull`, with just enough damping for columns that are zero or dependent.
fn solve(jacobian: &Matrix6<f64>, pull: &Vector6<f64>) -> Vector6<f64> {
    let mut normal = jacobian.tr_mul(jacobian);
    for k in 0..6 {
        normal[(k, k)] = normal[(k, k)] * (1.0 + 1e-13) + 1e-40;
    }
    normal.cholesky().map_or_else(Vector6::zeros, |factor| factor.solve(pull))
}
