//! Poses in, a joint out: spline curves and surfaces, and the simple joints to compare them with.
//!
//! A fit minimises `mean |W r|² + smoothing · roughness`, where `r = log(G(q)⁻¹ D)` for a measured pose `D` and
//! `W` is the [`Metric`]. A curve alternates Gauss-Newton steps on the controls with finding each pose's `q`; a
//! surface takes its `q` from the flat sheet through the poses.

mod align;
mod baseline;
mod complex;
mod curve;
mod driver;
mod fitter;
mod groups;
mod lasting;
mod metric;
mod natural;
mod normal;
mod ordering;
mod resample;
mod robust;
mod screening;
mod shape;
mod sheet;
mod smoothing;
mod start;
mod surface;
mod twist_map;

#[cfg(test)]
mod tests;

pub use align::align_trials;
pub use baseline::{Baseline, Slide};
pub use complex::{Common, common_coordinate};
pub use curve::CurveShape;
pub use driver::{Fitted, fit_curve, fit_surface};
pub use metric::Metric;
pub use natural::Unit;
pub use resample::{Finished, Posterior};
pub use shape::{Locator, Shape};
pub use surface::SurfaceShape;

use crate::error::{Poll, Result};
use crate::spatial::{Pose, Twist};

/// The coordinates of a pose on a spline. Those that it does not have are zero.
pub type Coordinates = [f64; 3];

/// A spline that misses by less than this share of its length gets no more knots.
const EXACT: f64 = 1e-6;
/// A change by less than this share of the residual is none: no reason for more knots, detail or steps.
const SLIGHT: f64 = 0.01;
/// A motion stands clear of the residuals if it is this many times as large.
const CLEAR_OF_NOISE: f64 = 5.0;
/// The turn, in radians, within which rotations add nearly as vectors do. It bounds a step, and a first span.
const LINEAR_TURN: f64 = 0.5;
/// Fewer poses than two for each part of a twist say nothing about their own scatter.
const FEWEST: usize = 12;
/// More poses than this hardly change an estimate, so only the last rounds of a fit visit them all.
const ENOUGH: usize = 3000;
/// Newton's steps end when they converge. This only ends those that do not.
const MOST_STEPS: usize = 40;
/// The most rounds of an alternation that is to settle, and of one that only corrects or tries out a fit.
const ROUNDS: usize = 12;
const FEW_ROUNDS: usize = 4;

/// One measured pose, and what a fit has found out about it.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub pose: Pose,
    /// Samples of one trial are adjacent and in the order of time.
    pub trial: usize,
    /// Its row among all frames of time, which the bones of a complex share.
    pub frame: usize,
    /// How many times it counts.
    pub count: f64,
    pub q: Coordinates,
    /// From 1 down to 0 for a gross outlier.
    pub trust: f64,
    pub residual: Twist,
    /// The trial or block of time with which it is held out.
    pub group: usize,
}

impl Sample {
    pub fn new(pose: Pose, q: Coordinates) -> Self {
        Self { pose, trial: 0, frame: 0, count: 1.0, q, trust: 1.0, residual: Twist::ZERO, group: 0 }
    }

    pub fn weight(&self) -> f64 {
        self.count * self.trust
    }

    pub fn is_outlier(&self) -> bool {
        self.trust < 0.5
    }
}

/// What counts as rough, along coordinates that are scaled to run from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Penalty {
    /// The third derivative, with a little of the second so that the stiffest curve is a fixed screw.
    Jerk,
    /// The joint Hessian `dS/dq`, as in Lee and Terzopoulos.
    Hessian,
}

#[derive(Clone, Debug)]
pub struct Options {
    /// The range of each coordinate (one period of a closed curve), if the samples bring their own.
    pub given: Option<Vec<[f64; 2]>>,
    pub periodic: bool,
    /// The number of controls along each coordinate. This and the next two are found from the data if `None`.
    pub controls: Option<Vec<usize>>,
    pub smoothing: Option<f64>,
    pub metric: Option<Metric>,
    pub penalty: Penalty,
    pub robust: bool,
}

impl Default for Options {
    fn default() -> Self {
        let penalty = Penalty::Jerk;
        Self {
            given: None,
            periodic: false,
            controls: None,
            smoothing: None,
            metric: None,
            penalty,
            robust: true,
        }
    }
}

impl Options {
    /// Given coordinates as shares of their ranges.
    fn on_unit_domain(&self, mut q: Coordinates) -> Coordinates {
        for (x, [low, high]) in q.iter_mut().zip(self.given.iter().flatten()) {
            *x = (*x - low) / (high - low);
            *x = if self.periodic { x.rem_euclid(1.0) } else { *x };
        }
        q
    }
}

/// The caller's poll, and how far the fit has come.
struct Progress<'a> {
    poll: Poll<'a>,
    done: f64,
}

impl Progress<'_> {
    /// Samples between two polls.
    const STRIDE: usize = 512;

    fn poll(&mut self) -> Result<()> {
        (self.poll)(self.done)
    }

    /// After a round. Their number is not known beforehand, so each covers a share of what is left.
    fn advance(&mut self) {
        self.done += 0.04 * (1.0 - self.done);
    }

    /// For loops over samples.
    fn poll_at(&mut self, index: usize) -> Result<()> {
        if index.is_multiple_of(Self::STRIDE) { self.poll() } else { Ok(()) }
    }
}

/// The value below which `fraction` of the values lie, or zero if there are none.
fn quantile(values: impl IntoIterator<Item = f64>, fraction: f64) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    *values.select_nth_unstable_by((fraction * last as f64).round() as usize, f64::total_cmp).1
}

/// The least and the greatest value.
fn range(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    values.into_iter().fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], x| [low.min(x), high.max(x)])
}
