//! Keeping errors that last from being taken for fine detail of the path.
//!
//! Filtered or drifting errors are smooth in time, so their neighbours predict them across a short block just as
//! they would a real detail. Across a long block they do not.

use super::fitter::Fitter;
use super::groups::{FOLDS, blocks_of_time};
use super::shape::Shape;
use super::smoothing::{Limits, Problem};
use super::{Progress, Sample};
use crate::error::Result;

/// Detail is fine below this bandwidth, which keeps waves as short as a quarter of the path.
const FINE: f64 = 0.04;
const LONG_BLOCKS: usize = 10;
/// Errors last if their held-out mean square is this many times what changes from one pose to the next.
const LASTING: f64 = 2.0;
/// This share of the domain at each end is never held out, since guessing beyond the poses would drown the rest.
const END: f64 = 0.02;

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

impl<S: Shape> Fitter<'_, S> {
    /// The `chosen` smoothing, or more if it keeps fine detail that long blocks of time do not bear out.
    pub(super) fn borne_out(
        &self,
        chosen: f64,
        problem: &Problem,
        limits: &Limits,
        progress: &mut Progress<'_>,
    ) -> Result<f64> {
        let penalty = self.options.penalty;
        let fine = penalty.smoothing_at(FINE);
        // A surface has too few knots for such detail.
        if self.dof() > 1
            || chosen >= fine
            || problem.held_out(chosen, progress)?.iter().sum::<f64>() < LASTING * self.jitter()
        {
            return Ok(chosen);
        }
        let is_end = |sample: &Sample| !self.options.periodic && !(END..=1.0 - END).contains(&sample.q[0]);
        let block_of = blocks_of_time(&self.samples, LONG_BLOCKS);
        let fold = |index: usize, sample: &Sample| match is_end(sample) {
            true => FOLDS,
            false => block_of[index] % FOLDS,
        };
        let sums = self.normals(FOLDS + 1, fold, progress)?;
        let long = Problem::new(sums, self.shape.roughness(penalty, &self.metric), penalty);
        Ok(long.choose(Some(fine), limits, progress)?.clamp(chosen, fine))
    }

    /// The mean square of the part of the residuals that is new in each pose.
    fn jitter(&self) -> f64 {
        let (mut sum, mut total) = (0.0, f64::MIN_POSITIVE);
        for pair in self.samples.windows(2) {
            let weight = pair[0].trust * pair[1].trust;
            sum += 0.5 * weight * self.metric.squared(pair[1].residual - pair[0].residual);
            total += weight;
        }
        sum / total
    }
}
