//! Choosing the smoothing by cross-validation over trials or blocks of time.
//!
//! Held-out poses keep their coordinates. Were they projected afresh, a wavy curve would win for being nearer
//! to everything. With coordinates fixed, each fold is a quadratic form, and no pose is visited again.

use std::collections::btree_map::{BTreeMap, Entry};

use super::groups::FOLDS;
use super::normal::Normal;
use super::{Penalty, Progress, SLIGHT};
use crate::error::{Error, Result};

/// Bandwidths are tried at `2^(−level / LEVELS_PER_OCTAVE)` of the domain.
const LEVELS_PER_OCTAVE: usize = 3;
/// More smoothing than this changes nothing, and would only cost digits.
pub const STIFFEST: f64 = 1.0;
/// Wider bandwidths than this all leave next to no detail.
const WIDEST_WITH_DETAIL: f64 = 0.25;

pub fn undetermined() -> Error {
    Error::Input("the poses do not determine a spline; use fewer frames or more smoothing".into())
}

impl Penalty {
    /// The share of the domain over which `smoothing` averages; waves shorter than 2π times it are damped.
    pub(super) fn bandwidth(self, smoothing: f64) -> f64 {
        smoothing.powf(1.0 / self.power())
    }

    pub(super) fn smoothing_at(self, bandwidth: f64) -> f64 {
        bandwidth.powf(self.power())
    }

    /// The next smoothing of the search that lets in more detail.
    pub(super) fn next_finer(self, smoothing: f64) -> f64 {
        self.smoothing_at((self.bandwidth(smoothing) * bandwidth_of(1)).min(WIDEST_WITH_DETAIL))
    }

    fn smoothing(self, level: usize) -> f64 {
        self.smoothing_at(bandwidth_of(level))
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
    /// Those that are held out in turn.
    folds: Vec<Normal>,
    data: Normal,
    roughness: Normal,
    penalty: Penalty,
}

/// What limits the choice of smoothing.
pub struct Limits {
    /// The spacing of the knots, as a share of the domain.
    pub spacing: f64,
    /// The greatest bandwidth.
    pub widest: f64,
    /// The least bandwidth for each unit of held-out residual.
    pub bandwidth_per_miss: f64,
}

impl Problem {
    /// Only the `testing` folds are ever held out.
    pub fn new(folds: Vec<Normal>, testing: [bool; FOLDS], roughness: Normal, penalty: Penalty) -> Self {
        let mut data = folds[0].clone();
        folds[1..].iter().for_each(|fold| data.add_scaled(fold, 1.0));
        let folds = folds
            .into_iter()
            .zip(testing)
            .filter_map(|(fold, tests)| (tests && fold.weight > 0.0).then_some(fold))
            .collect();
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
        let total: f64 = self.folds.iter().map(|fold| fold.weight).sum();
        let score = |fold: &Normal| {
            progress.poll()?;
            let mut rest = self.data.clone();
            rest.add_scaled(fold, -1.0);
            Ok(self.solve(rest, smoothing).map_or(f64::INFINITY, |step| fold.cost_after(&step) / total))
        };
        self.folds.iter().map(score).collect()
    }

    /// The greatest smoothing that is not clearly worse than the best. The search stays near `previous`.
    /// Without a fold to hold out, nothing speaks for any detail.
    pub fn choose(&self, previous: Option<f64>, limits: &Limits, progress: &mut Progress<'_>) -> Result<f64> {
        if self.folds.is_empty() {
            return Ok(self.penalty.smoothing_at(limits.widest));
        }
        let stiffest = level_of(limits.widest);
        let finest = level_of(limits.spacing / 20.0).max(stiffest);
        let start = previous
            .map_or(0, |smoothing| level_of(self.penalty.bandwidth(smoothing)))
            .clamp(stiffest, finest);
        let (known, bandwidth_per_miss) = (BTreeMap::new(), limits.bandwidth_per_miss);
        let mut search = Search { problem: self, progress, stiffest, finest, bandwidth_per_miss, known };
        Ok(self.penalty.smoothing(search.best(start)?))
    }
}

/// By how much the sum of some folds' scores exceeds that of others, and the standard error of that.
pub fn difference(scores: &[f64], reference: &[f64]) -> [f64; 2] {
    let differences = || scores.iter().zip(reference).map(|(a, b)| a - b);
    let (excess, count) = (differences().sum::<f64>(), scores.len() as f64);
    let squares: f64 = differences().map(|difference| (difference - excess / count).powi(2)).sum();
    [excess, (squares * count / (count - 1.0).max(1.0)).sqrt()]
}

fn level_of(bandwidth: f64) -> usize {
    (-(LEVELS_PER_OCTAVE as f64) * bandwidth.log2()).round() as usize
}

fn bandwidth_of(level: usize) -> f64 {
    (-(level as f64) / LEVELS_PER_OCTAVE as f64).exp2()
}

/// A walk over levels of smoothing, from `stiffest` to `finest`.
struct Search<'a, 'p> {
    problem: &'a Problem,
    progress: &'a mut Progress<'p>,
    stiffest: usize,
    finest: usize,
    bandwidth_per_miss: f64,
    /// The folds' held-out scores at each level that has been tried.
    known: BTreeMap<usize, Vec<f64>>,
}

impl Search<'_, '_> {
    /// The mean squared held-out residual, or infinity if the level is too fine for a residual of that size.
    fn score(&mut self, level: usize) -> Result<f64> {
        let shares = match self.known.entry(level) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert(self.problem.held_out(self.problem.penalty.smoothing(level), self.progress)?)
            }
        };
        let total: f64 = shares.iter().sum();
        Ok(if level > self.stiffest && bandwidth_of(level) < self.bandwidth_per_miss * total.sqrt() {
            f64::INFINITY
        } else {
            total
        })
    }

    /// The stiffest level that is worse than the best near `start` by neither half a standard error nor
    /// [`SLIGHT`].
    fn best(&mut self, start: usize) -> Result<usize> {
        let mut best = start;
        // The stiffest fits are all alike, so a walk could stall among them.
        if best < self.stiffest + 2 * LEVELS_PER_OCTAVE {
            for level in (self.stiffest + LEVELS_PER_OCTAVE..=self.finest).step_by(LEVELS_PER_OCTAVE) {
                best = if self.score(level)? < self.score(best)? { level } else { best };
            }
        }
        while best > self.stiffest && self.score(best - 1)? <= self.score(best)? {
            best -= 1;
        }
        while best < self.finest && self.score(best + 1)? < self.score(best)? {
            best += 1;
        }
        let (least, mut level) = (self.score(best)?, best);
        while level > self.stiffest {
            if !self.score(level - 1)?.is_finite() {
                break;
            }
            let [excess, standard_error] = difference(&self.known[&(level - 1)], &self.known[&best]);
            if excess > (0.5 * standard_error).min(SLIGHT * least) {
                break;
            }
            level -= 1;
        }
        Ok(level)
    }
}
