//! Choosing the smoothing by cross-validation over trials or blocks of time.
//!
//! Held-out poses keep their coordinates. Were they projected afresh, a wavy curve would win for being nearer
//! to everything. With coordinates fixed, each fold is a quadratic form, and no pose is visited again.

use std::collections::BTreeMap;

use super::normal::Normal;
use super::{Penalty, Progress, Sample, range};
use crate::error::{Error, Result};

pub const FOLDS: usize = 5;
const BLOCKS: usize = 20;
/// Trials are held out whole if this share of the poses lies within the range of the other folds.
const OVERLAP: f64 = 0.8;
/// Bandwidths are tried at `2^(−level / LEVELS_PER_OCTAVE)` of the domain.
const LEVELS_PER_OCTAVE: f64 = 3.0;
/// More smoothing than this changes nothing, and would only cost digits.
const STIFFEST: f64 = 1.0;
/// A smoother fit is preferred unless it is worse by a standard error, or by this share.
const CLEARLY_WORSE: f64 = 0.01;

/// Gives each sample its group, and says whether the groups are the trials.
pub fn assign_groups(samples: &mut [Sample], dof: usize) -> bool {
    let fold_range = |fold: usize, axis: usize| {
        range(samples.iter().filter(|s| s.trial % FOLDS != fold && s.weight() > 0.0).map(|s| s.q[axis]))
    };
    let others: Vec<Vec<[f64; 2]>> =
        (0..FOLDS).map(|fold| (0..dof).map(|axis| fold_range(fold, axis)).collect()).collect();
    let (mut covered, mut total, mut weights) = (0.0, 0.0, [0.0; FOLDS]);
    for sample in samples.iter() {
        let within =
            others[sample.trial % FOLDS].iter().zip(sample.q).all(|(&[low, high], x)| low <= x && x <= high);
        covered += if within { sample.weight() } else { 0.0 };
        total += sample.weight();
        weights[sample.trial % FOLDS] += sample.weight();
    }
    let by_trials = covered >= OVERLAP * total && weights.iter().all(|&weight| weight <= OVERLAP * total);
    let (count, blocks) = (samples.len(), BLOCKS.min(samples.len()));
    for (index, sample) in samples.iter_mut().enumerate() {
        sample.group = if by_trials { sample.trial } else { index * blocks / count };
    }
    by_trials
}

pub fn undetermined() -> Error {
    Error::Input("the poses do not determine a spline; use fewer frames or more smoothing".into())
}

impl Penalty {
    /// The share of the domain over which `smoothing` averages; waves shorter than 2π times it are damped.
    pub(super) fn bandwidth(self, smoothing: f64) -> f64 {
        smoothing.powf(1.0 / self.power())
    }

    fn power(self) -> f64 {
        match self {
            Self::Jerk => 6.0,
            Self::Hessian => 4.0,
        }
    }
}

/// A fit linearised about its present controls.
pub struct Problem {
    folds: Vec<Normal>,
    pub data: Normal,
    roughness: Normal,
    penalty: Penalty,
}

/// What limits the choice of smoothing.
pub struct Limits {
    /// The spacing of the knots, as a share of the domain.
    pub spacing: f64,
    /// The spline's length if the poses may slide along it. Sliding feeds any wave that is short compared with
    /// the scatter about the spline, so the bandwidth is then kept above that scatter.
    pub sliding_length: Option<f64>,
}

impl Problem {
    pub fn new(mut folds: Vec<Normal>, roughness: Normal, penalty: Penalty) -> Self {
        let mut data = folds[0].clone();
        folds[1..].iter().for_each(|fold| data.add_scaled(fold, 1.0));
        folds.retain(|fold| fold.weight > 0.0);
        Self { folds, data, roughness, penalty }
    }

    /// The step that some of the data asks for.
    pub fn solve(&self, mut data: Normal, smoothing: f64) -> Option<Vec<f64>> {
        data.add_scaled(&self.roughness, smoothing.min(STIFFEST) * data.weight);
        data.solve()
    }

    /// The Gauss-Newton step.
    pub fn step(&self, smoothing: f64) -> Result<Vec<f64>> {
        self.solve(self.data.clone(), smoothing).ok_or_else(undetermined)
    }

    /// For each fold, its share of the mean squared held-out residual.
    pub fn held_out(&self, smoothing: f64, progress: &mut Progress<'_>) -> Result<Vec<f64>> {
        let score = |fold: &Normal| {
            progress.poll()?;
            let mut rest = self.data.clone();
            rest.add_scaled(fold, -1.0);
            Ok(self
                .solve(rest, smoothing)
                .map_or(f64::INFINITY, |step| fold.cost_after(&step) / self.data.weight))
        };
        self.folds.iter().map(score).collect()
    }

    /// The greatest smoothing that is not clearly worse than the best. The search stays near `previous`.
    pub fn choose(&self, previous: Option<f64>, limits: &Limits, progress: &mut Progress<'_>) -> Result<f64> {
        let level_of = |bandwidth: f64| (-LEVELS_PER_OCTAVE * bandwidth.log2()).round().max(0.0) as usize;
        let bandwidth_of = |level: usize| (-(level as f64) / LEVELS_PER_OCTAVE).exp2();
        let smoothing_of = |level: usize| bandwidth_of(level).powf(self.penalty.power());
        let finest = level_of(limits.spacing / 20.0);
        let mut known: BTreeMap<usize, Vec<f64>> = BTreeMap::new();
        let mut score = |level: usize| -> Result<(f64, Vec<f64>)> {
            if !known.contains_key(&level) {
                known.insert(level, self.held_out(smoothing_of(level), progress)?);
            }
            let total: f64 = known[&level].iter().sum();
            let wavy =
                limits.sliding_length.is_some_and(|length| bandwidth_of(level) * length < total.sqrt());
            Ok((if wavy && level > 0 { f64::INFINITY } else { total }, known[&level].clone()))
        };

        let mut best =
            previous.map_or(0, |smoothing| level_of(self.penalty.bandwidth(smoothing)).min(finest));
        // The stiffest fits are all alike, so a search that stays near them could stall there.
        if best < 2 * LEVELS_PER_OCTAVE as usize {
            for level in (3..=finest).step_by(3) {
                best = if score(level)?.0 < score(best)?.0 { level } else { best };
            }
        }
        while best > 0 && score(best - 1)?.0 <= score(best)?.0 {
            best -= 1;
        }
        while best < finest && score(best + 1)?.0 < score(best)?.0 {
            best += 1;
        }
        let (least, reference) = score(best)?;
        while best > 0 {
            let (total, shares) = score(best - 1)?;
            let (excess, count) = (total - least, shares.len() as f64);
            let deviations = shares.iter().zip(&reference).map(|(a, b)| (a - b - excess / count).powi(2));
            let standard_error = (deviations.sum::<f64>() * count / (count - 1.0).max(1.0)).sqrt();
            if excess > standard_error.min(CLEARLY_WORSE * least) || excess.is_nan() {
                break;
            }
            best -= 1;
        }
        Ok(smoothing_of(best))
    }
}
