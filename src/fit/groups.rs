//! Which poses are held out together. Errors last, so these are whole trials or blocks of time.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::successors;

use super::driver::thinned;
use super::fitter::fill_unit_domain;
use super::metric::solve_damped;
use super::screening::spread;
use super::{ENOUGH, EXACT, FEWEST, Sample, quantile, range};
use crate::spatial::{Mat3, Vec3};

pub const FOLDS: usize = 5;
/// So few blocks of time outlast most errors.
pub const LONG_BLOCKS: usize = 2 * FOLDS;

/// A curve's trials are held out whole if this share of the poses lies within the range of the other folds.
const OVERLAP: f64 = 0.8;
/// A step is a jump if it is this many times as long as nearly all others.
const JUMP: f64 = 8.0;
/// What is narrower than this share of the width that a surface has to span says nothing about it.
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

/// Joins the groups of a surface that repeat a movement, since they predict each other however the surface runs
/// between the movements. They are those that lie far closer together than the widest gap between groups.
pub fn join_repeats(samples: &mut [Sample]) {
    let trusted: Vec<&Sample> = samples.iter().filter(|sample| sample.weight() > 0.0).collect();
    let groups: Vec<&[&Sample]> = trusted.chunk_by(|a, b| a.group == b.group).collect();
    let count = groups.len();
    if count < 2 || count * FEWEST > ENOUGH {
        return;
    }
    let places = |group: &[&Sample], most: usize| -> Vec<Vec3> {
        thinned(group, most).iter().map(|sample| Vec3::from_slice(&sample.q)).collect()
    };
    let sets: Vec<[Vec<Vec3>; 2]> =
        groups.iter().map(|group| [FEWEST, ENOUGH / count].map(|most| places(group, most))).collect();
    let from_to = |a: usize, b: usize| {
        let nearest = |&probe: &Vec3| range(sets[b][1].iter().map(|&q| (q - probe).norm_squared()))[0];
        quantile(sets[a][0].iter().map(nearest), 0.5).sqrt()
    };
    let (gaps, parents) = spread(count, 0, |_, a, b| from_to(a, b).max(from_to(b, a)));
    let close = WIDE_ENOUGH * range(gaps.iter().copied())[1];
    let is_first = |k: &usize| *k == 0 || gaps[*k] >= close;
    let movement = |k: usize| {
        let first = successors(Some(k), |&k| Some(parents[k])).find(is_first).unwrap_or(0);
        (0..first).filter(is_first).count()
    };
    let movements: BTreeMap<usize, usize> = (0..count).map(|k| (groups[k][0].group, movement(k))).collect();
    samples.iter_mut().for_each(|sample| sample.group = movements.get(&sample.group).copied().unwrap_or(0));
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

/// The fold of each grouped sample for judging a finished fit.
pub fn folds_for_judging(samples: &[Sample], by_trials: bool, dof: usize) -> Vec<usize> {
    let trusted: Vec<&Sample> = samples.iter().filter(|sample| !sample.is_outlier()).collect();
    let groups: Vec<&[&Sample]> = trusted.chunk_by(|a, b| a.group == b.group).collect();
    let size = |fold: usize| groups.iter().skip(fold).step_by(FOLDS).map(|group| group.len()).sum::<usize>();
    let leaves_a_fit = (0..FOLDS).all(|fold| trusted.len() - size(fold) >= FOLDS);
    if !(by_trials && leaves_a_fit) && trusted.len() <= LONG_BLOCKS {
        return (0..samples.len()).collect();
    }
    // In one pass, a block is predicted only by its neighbours, which share the errors of a short one.
    let means: Vec<f64> =
        groups.iter().map(|group| group.iter().map(|s| s.q[0]).sum::<f64>() / group.len() as f64).collect();
    let [low, high] = range(means.iter().copied());
    let travel: f64 = means.windows(2).map(|pair| (pair[1] - pair[0]).abs()).sum();
    let joined = if !by_trials && dof == 1 && travel < 1.3 * (high - low) { 2 } else { 1 };
    let rank = |sample: &Sample| groups.partition_point(|group| group[0].group < sample.group);
    samples.iter().map(|sample| rank(sample) / joined % FOLDS).collect()
}

/// The folds that can test a surface on the unit domain.
///
/// The rest must determine a surface, which takes a path for each coordinate, or one that covers an area. And a
/// surface is used between its trials, so it is tested on those that lie among the rest, if any do. Extrapolating
/// to an outer trial magnifies the errors of the rest, and would speak against any curvature.
pub fn testing_folds(samples: &[Sample], dof: usize) -> [bool; FOLDS] {
    let lies_within: [Option<bool>; FOLDS] = std::array::from_fn(|fold| {
        let (own, rest): (Vec<&Sample>, Vec<&Sample>) =
            samples.iter().filter(|s| s.weight() > 0.0).partition(|s| s.group % FOLDS == fold);
        let paths = rest.iter().map(|s| s.group).collect::<BTreeSet<_>>().len();
        let mut trials = rest.chunk_by(|a, b| a.trial == b.trial);
        (!own.is_empty() && (paths >= dof || trials.any(|trial| covers_area(trial.iter().copied(), dof))))
            .then(|| {
                let (middle, covariance) = moments(&rest);
                let offset = moments(&own).0 - middle;
                // An even spread ends √3 standard deviations from its middle.
                solve_damped(covariance, offset, EXACT).dot(offset) <= 3.0
            })
    });
    let any_within = lies_within.contains(&Some(true));
    lies_within.map(|within| within == Some(any_within))
}

/// The mean and the covariance of some samples' coordinates.
fn moments(samples: &[&Sample]) -> (Vec3, Mat3) {
    let total: f64 = samples.iter().map(|s| s.weight()).sum();
    let points = || samples.iter().map(|s| (Vec3::from_slice(&s.q), s.weight() / total));
    let mean = points().fold(Vec3::ZERO, |sum, (q, share)| sum + q * share);
    (mean, points().fold(Mat3::ZERO, |sum, (q, share)| sum + Mat3::outer((q - mean) * share, q - mean)))
}

/// Whether a surface's samples spread at least half as far as even ones would over their own box, rather than
/// along one path. That box must be [`WIDE_ENOUGH`], or it may hold just the noise about a straight path.
pub fn covers_area<'a>(samples: impl IntoIterator<Item = &'a Sample>, dof: usize) -> bool {
    let mut own: Vec<Sample> = samples.into_iter().filter(|sample| sample.weight() > 0.0).copied().collect();
    let is_wide = |ranges: Vec<[f64; 2]>| ranges.iter().all(|[low, high]| high - low > WIDE_ENOUGH);
    let when_even = 12f64.sqrt().recip();
    own.len() >= FEWEST * dof
        && fill_unit_domain(&mut own, dof).is_ok_and(is_wide)
        && (0..dof).all(|axis| width(&own, dof, axis) > 0.5 * when_even)
}

/// The median spread of one coordinate at fixed values of the others. It is small across a path, even a hooked one.
fn width(samples: &[Sample], dof: usize, axis: usize) -> f64 {
    // Each cell has two poses for each term of its regression.
    let side = ((samples.len() / (2 * dof)) as f64).powf(1.0 / (dof - 1) as f64).clamp(1.0, 8.0) as usize;
    let mut cells = vec![vec![]; side * side];
    for sample in samples {
        let [a, b] = [1, 2].map(|k| ((sample.q[(axis + k) % 3] * side as f64) as usize).min(side - 1));
        cells[a * side + b].push(sample);
    }
    // A linear regression on the other coordinates leaves the reciprocal of a diagonal entry of the inverse.
    let unit = Mat3::IDENTITY.columns()[axis];
    let left = |cell: &Vec<&Sample>| solve_damped(moments(cell).1, unit, 1e-9).dot(unit).recip();
    quantile(cells.iter().filter(|cell| !cell.is_empty()).map(left), 0.5).sqrt()
}
