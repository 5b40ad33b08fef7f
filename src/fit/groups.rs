//! Which poses are held out together. Errors last, so these are whole trials or blocks of time.

use super::metric::solve_damped;
use super::{Sample, quantile, range};
use crate::spatial::{Mat3, Vec3};

pub const FOLDS: usize = 5;
/// So few blocks of time outlast most errors.
pub const LONG_BLOCKS: usize = 2 * FOLDS;

/// A curve's trials are held out whole if this share of the poses lies within the range of the other folds.
const OVERLAP: f64 = 0.8;
/// A step is a jump if it is this many times as long as nearly all others.
const JUMP: f64 = 8.0;
/// Poses that keep this share of a surface's width still determine it.
const WIDE_ENOUGH: f64 = 1.0 / 3.0;

/// Groups a curve's samples by trial, if there are `fewest_trials` that overlap, else into `blocks` blocks.
/// Returns whether the groups are trials.
pub fn group_along_curve(samples: &mut [Sample], fewest_trials: usize, blocks: usize) -> bool {
    let others = |fold: usize| samples.iter().filter(move |s| s.trial % FOLDS != fold && s.weight() > 0.0);
    let ranges: [[f64; 2]; FOLDS] = std::array::from_fn(|fold| range(others(fold).map(|s| s.q[0])));
    let (mut covered, mut total, mut weights) = (0.0, 0.0, [0.0; FOLDS]);
    for sample in samples.iter() {
        let [low, high] = ranges[sample.trial % FOLDS];
        covered += if (low..=high).contains(&sample.q[0]) { sample.weight() } else { 0.0 };
        total += sample.weight();
        weights[sample.trial % FOLDS] += sample.weight();
    }
    let substantial = weights.iter().filter(|&&weight| weight > 0.05 * total).count();
    let by_trials = covered >= OVERLAP * total && substantial >= fewest_trials;
    let block_of = blocks_of_time(samples, blocks);
    for (sample, block) in samples.iter_mut().zip(block_of) {
        sample.group = if by_trials { sample.trial } else { block };
    }
    by_trials
}

/// Groups a surface's samples by trial. One array is cut where it jumps, as joined trials do, and failing that
/// into long blocks. Returns whether the groups are trials.
pub fn group_over_surface(samples: &mut [Sample]) -> bool {
    let trusted: Vec<usize> = (0..samples.len()).filter(|&k| !samples[k].is_outlier()).collect();
    let step = |pair: &[usize]| {
        (Vec3::from_slice(&samples[pair[1]].q) - Vec3::from_slice(&samples[pair[0]].q)).norm()
    };
    let mut starts: Vec<usize> = trusted
        .windows(2)
        .filter(|pair| samples[pair[0]].trial != samples[pair[1]].trial)
        .map(|pair| pair[1])
        .collect();
    if starts.is_empty() {
        let longest = JUMP * quantile(trusted.windows(2).map(step), 0.8);
        let is_jump = |pair: &&[usize]| pair[1] == pair[0] + 1 && step(pair) > longest;
        starts = trusted.windows(2).filter(is_jump).map(|pair| pair[1]).collect();
    }
    let block_of = blocks_of_time(samples, LONG_BLOCKS);
    for (index, sample) in samples.iter_mut().enumerate() {
        sample.group =
            if starts.is_empty() { block_of[index] } else { starts.partition_point(|&k| k <= index) };
    }
    !starts.is_empty()
}

/// Each sample's block, out of at most `blocks` that count alike.
pub fn blocks_of_time(samples: &[Sample], blocks: usize) -> Vec<usize> {
    let (blocks, total) = (blocks.min(samples.len()), samples.iter().map(|s| s.count).sum::<f64>());
    let block = |before: &mut f64, sample: &Sample| {
        let block = (*before * blocks as f64 / total) as usize;
        *before += sample.count;
        Some(block.min(blocks - 1))
    };
    samples.iter().scan(0.0, block).collect()
}

/// The folds that can test a surface on the unit domain: those that leave a surface when they are held out.
/// Either of two paths leaves only a path, from which nothing follows about the other.
pub fn testing_folds(samples: &[Sample], dof: usize) -> [bool; FOLDS] {
    let width = |axis: usize, without: Option<usize>| width(samples, dof, axis, without);
    let least: Vec<f64> = (0..dof).map(|axis| WIDE_ENOUGH * width(axis, None)).collect();
    std::array::from_fn(|fold| {
        samples.iter().any(|s| s.group % FOLDS == fold && s.weight() > 0.0)
            && (0..dof).all(|axis| width(axis, Some(fold)) > least[axis])
    })
}

/// Whether samples on the unit domain spread over it, rather than along one path.
pub fn covers_area(samples: &[Sample], dof: usize) -> bool {
    let when_even = 12f64.sqrt().recip();
    (0..dof).all(|axis| width(samples, dof, axis, None) > 0.5 * when_even)
}

/// The spread of one coordinate at fixed values of the others, which is small across a single path.
fn width(samples: &[Sample], dof: usize, axis: usize, without: Option<usize>) -> f64 {
    let side = ((samples.len() / 10) as f64).powf(1.0 / (dof - 1) as f64).clamp(1.0, 8.0) as usize;
    let mut cells = vec![(0.0, Vec3::ZERO, Mat3::ZERO); side * side];
    for sample in samples.iter().filter(|s| Some(s.group % FOLDS) != without) {
        let [a, b] = [1, 2].map(|k| ((sample.q[(axis + k) % 3] * side as f64) as usize).min(side - 1));
        let (q, (weight, sum, squares)) = (Vec3::from_slice(&sample.q), &mut cells[a * side + b]);
        *weight += sample.weight();
        *sum += q * sample.weight();
        *squares += Mat3::outer(q * sample.weight(), q);
    }
    cells.retain(|cell| cell.0 > 0.0);
    // A linear regression on the other coordinates leaves the reciprocal of a diagonal entry of the inverse.
    let unit = Mat3::IDENTITY.columns()[axis];
    let left = |&(weight, sum, squares): &(f64, Vec3, Mat3)| {
        let scatter = squares - Mat3::outer(sum * (1.0 / weight), sum);
        1.0 / solve_damped(scatter, unit, 1e-9 * weight).dot(unit)
    };
    (cells.iter().map(left).sum::<f64>() / cells.iter().map(|cell| cell.0).sum::<f64>()).sqrt()
}
