//! Weighing down outliers, and long rests.

use nalgebra::{Matrix6, Vector6};

use super::{Metric, Sample, quantile};

/// Normal errors pass the cut-off with a probability of at least `1 − exp(−TAIL)`.
const TAIL: f64 = 8.0;
/// Trust falls from 1 to 0 between these multiples of the cut-off.
const RAMP: [f64; 2] = [0.8, 1.2];
/// Shares of the spline's length: a smaller miss is never an outlier, and a larger one is never excused as a
/// detail of the path that the spline has yet to follow.
pub const NEGLIGIBLE: f64 = 1e-3;
const DETAIL: f64 = 0.03;
const POSES_PER_CELL: usize = 8;
/// No twentieth of a curve counts more than this many times as much as a typical one.
const CROWDED: f64 = 10.0;

/// The cell of each sample in a grid of about `count` cells over the unit domain, and the number of cells.
fn cells(samples: &[Sample], dof: usize, count: usize) -> (Vec<usize>, usize) {
    let side = ((count as f64).powf(1.0 / dof as f64).round() as usize).max(1);
    let cell = |s: &Sample| {
        s.q[..dof].iter().fold(0, |cell, x| cell * side + ((x * side as f64) as usize).min(side - 1))
    };
    (samples.iter().map(cell).collect(), side.pow(dof as u32))
}

/// Weights under which each part of the domain counts alike, so that a long rest does not set the scale.
fn balanced_weights(samples: &[Sample], dof: usize) -> Vec<f64> {
    let (cell_of, count) = cells(samples, dof, 10);
    let mut totals = vec![0.0; count];
    samples.iter().zip(&cell_of).for_each(|(sample, &cell)| totals[cell] += sample.trust);
    let sparse = (0.025 * totals.iter().sum::<f64>()).max(1.0);
    samples.iter().zip(&cell_of).map(|(sample, &cell)| sample.trust / totals[cell].max(sparse)).collect()
}

/// Lowers the counts where a curve's samples crowd. A long rest would otherwise decide the smoothing, to which it
/// is indifferent, and leave the motion to be flagged for missing too stiff a curve.
pub fn lighten_crowds(samples: &mut [Sample]) {
    let (cell_of, count) = cells(samples, 1, 20);
    let mut totals = vec![0.0; count];
    samples.iter().zip(&cell_of).for_each(|(sample, &cell)| totals[cell] += sample.weight());
    let most = CROWDED * quantile(totals.iter().copied().filter(|&total| total > 0.0), 0.5).max(1.0);
    samples.iter_mut().zip(cell_of).for_each(|(sample, cell)| sample.count *= most / totals[cell].max(most));
}

fn weighted_median(values: &[f64], weights: &[f64]) -> f64 {
    let mut pairs: Vec<(f64, f64)> = values.iter().copied().zip(weights.iter().copied()).collect();
    pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut rest = 0.5 * weights.iter().sum::<f64>();
    let past_half = |(_, weight): &&(f64, f64)| {
        rest -= weight;
        rest < 0.0
    };
    pairs.iter().find(past_half).map_or(0.0, |pair| pair.0)
}

/// The size of residual that noise does not reach. It grows from the median, so that outliers cannot hide each
/// other, by Laurent and Massart's bound: tight for even noise, and lenient where one direction dominates.
fn cutoff(samples: &[Sample], sizes: &[f64], dof: usize, metric: &Metric) -> f64 {
    let weights = balanced_weights(samples, dof);
    let mut cutoff = 3.0 * weighted_median(sizes, &weights);
    for _ in 0..3 {
        let (mut scatter, mut total) = (Matrix6::zeros(), 0.0);
        for k in (0..samples.len()).filter(|&k| sizes[k] <= cutoff) {
            let residual = Vector6::from(metric.weigh(samples[k].residual).to_array());
            scatter += residual * weights[k] * residual.transpose();
            total += weights[k];
        }
        // A few residuals are smaller than the errors, since the spline has bent towards them.
        let variances = (scatter / f64::max(total, f64::MIN_POSITIVE)).symmetric_eigenvalues();
        let bound = variances.sum() + 2.0 * TAIL.sqrt() * variances.norm() + 2.0 * TAIL * variances.max();
        cutoff = (bound.max(0.0) * (1.0 + 20.0 / samples.len() as f64)).sqrt();
    }
    cutoff
}

/// Sets each sample's trust from its residual. Coordinates are on the unit domain of a spline of that `length`.
pub fn reweigh(samples: &mut [Sample], dof: usize, metric: &Metric, length: f64) {
    let sizes: Vec<f64> = samples.iter().map(|sample| metric.norm(sample.residual)).collect();
    let everywhere = cutoff(samples, &sizes, dof, metric).max(NEGLIGIBLE * length).max(f64::MIN_POSITIVE);
    // Where most poses miss, it is the spline that is wrong.
    let (cell_of, count) = cells(samples, dof, (samples.len() / POSES_PER_CELL).min(64));
    let mut members = vec![vec![]; count];
    cell_of.iter().zip(&sizes).for_each(|(&cell, &size)| members[cell].push(size));
    let local = |sizes: Vec<f64>| match sizes.len() {
        0..4 => everywhere,
        _ => (2.5 * quantile(sizes, 0.4)).min(DETAIL * length).max(everywhere),
    };
    let cutoffs: Vec<f64> = members.into_iter().map(local).collect();
    for (k, sample) in samples.iter_mut().enumerate() {
        sample.trust = ((RAMP[1] - sizes[k] / cutoffs[cell_of[k]]) / (RAMP[1] - RAMP[0])).clamp(0.0, 1.0);
    }
}
