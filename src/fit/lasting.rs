//! Keeping errors that last from being taken for fine detail of the path.
//!
//! Filtered or drifting errors are smooth in time, so their neighbours predict them across a short block just as
//! they would a real detail. Across a long block they do not.

use super::fitter::Fitter;
use super::groups::{FOLDS, LONG_BLOCKS, blocks_of_time};
use super::shape::Shape;
use super::smoothing::{Limits, Problem, difference};
use super::{Metric, Progress, Sample};
use crate::error::Result;

/// Detail is fine below this bandwidth, which keeps waves as short as a quarter of the path.
const FINE: f64 = 0.04;
/// Errors last if it takes this many poses to tell as much as an independent one.
const LASTING: f64 = 2.0;
/// Student's t at 95 % for the mean of [`FOLDS`] values.
const STUDENT: f64 = 2.776;

/// The number of successive values that together tell as much as one independent value.
///
/// It is how much more the means of blocks vary than those of white noise would. The blocks grow until they are
/// several times as long as that, or too few are left.
pub fn correlation_time(mut values: Vec<f64>) -> f64 {
    let mean_square = |values: &[f64]| values.iter().map(|x| x * x).sum::<f64>() / values.len() as f64;
    let (white, mut length, mut time) = (mean_square(&values), 1.0, 1.0f64);
    while length < 4.0 * time && values.len() >= 2 * FOLDS {
        values = values.as_chunks().0.iter().map(|[a, b]| 0.5 * (a + b)).collect();
        length *= 2.0;
        time = time.max(length * mean_square(&values) / white);
    }
    time
}

/// The [`correlation_time`] of some samples' residuals: the mean of its six parts', by their sizes.
pub fn lasting_time(samples: &[Sample], metric: &Metric) -> f64 {
    let (mut sum, mut total) = (0.0, f64::MIN_POSITIVE);
    for part in 0..6 {
        let trusted = samples.iter().filter(|sample| !sample.is_outlier());
        let values: Vec<f64> = trusted.map(|sample| metric.weigh(sample.residual).to_array()[part]).collect();
        let size: f64 = values.iter().map(|x| x * x).sum();
        (sum, total) = (sum + size * correlation_time(values), total + size);
    }
    f64::max(sum / total, 1.0)
}

impl<S: Shape> Fitter<'_, S> {
    /// The `chosen` smoothing, or more if it keeps fine detail that long blocks of time do not bear out.
    pub(super) fn borne_out(&self, chosen: f64, limits: &Limits, progress: &mut Progress<'_>) -> Result<f64> {
        let penalty = self.options.penalty;
        let fine = penalty.smoothing_at(FINE);
        // A surface has too few knots for such detail.
        if self.dof() > 1 || chosen >= fine || !self.errors_last() {
            return Ok(chosen);
        }
        let block_of = blocks_of_time(&self.samples, LONG_BLOCKS);
        let sums = self.normals(FOLDS, |index, _| block_of[index] % FOLDS, progress)?;
        let long = Problem::new(sums, [true; FOLDS], self.shape.roughness(penalty, &self.metric), penalty);
        let finer = long.choose(Some(fine), limits, progress)?.clamp(chosen, fine);
        // So few blocks often favour detail by chance. It must help them all alike, or remove most of the error.
        let (without, with) = (long.held_out(fine, progress)?, long.held_out(finer, progress)?);
        let [gain, standard_error] = difference(&without, &with);
        Ok(if gain > (STUDENT * standard_error).min(with.iter().sum()) { finer } else { fine })
    }

    /// Whether each residual is much like the one before it, as noise is not.
    pub fn errors_last(&self) -> bool {
        lasting_time(&self.samples, &self.metric) > LASTING
    }
}
