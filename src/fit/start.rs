//! A first fit to a few hundred poses: several starts are tried, and the plainest that explains them is kept.

use super::baseline::stillest;
use super::driver::thinned;
use super::fitter::{Fitter, LENGTHENING, fill_unit_domain, unit_bases};
use super::groups::covers_area;
use super::metric::squared_distance;
use super::robust::NEGLIGIBLE;
use super::screening::{Distances, screen};
use super::shape::{Locator, ORDER, Shape, length, lengths};
use super::{
    Coordinates, ENOUGH, FEW_ROUNDS, LINEAR_TURN, Metric, Options, Progress, ROUNDS, Sample, ordering,
    quantile,
};
use crate::error::{Error, Result};
use crate::spatial::Pose;

/// Poses that miss a spline by this share of its length may be a cloud about it.
pub const CLOUD: f64 = 0.08;
/// A spline does not describe poses that it misses by more than this share of its length.
pub const POOR: f64 = 0.15;
/// One that misses by this share is not even a mean path.
const HOPELESS: f64 = 0.35;
const FEWEST_SPANS: usize = 8;

#[derive(Clone, Copy)]
pub struct Starter<'a, 'o> {
    pub options: &'o Options,
    pub samples: &'a [Sample],
    /// The samples that are spread evenly over time, and so say what the majority is.
    pub representative: &'a [bool],
    pub dof: usize,
    pub metric: Metric,
    pub refines: bool,
}

/// A start that fails is no reason to stop while others remain, unless the caller asked to.
pub fn attempt<T>(result: Result<T>) -> Result<Result<T>> {
    match result {
        Err(Error::Interrupted) => Err(Error::Interrupted),
        other => Ok(other),
    }
}

/// The negative log-likelihood of a pose that lies anywhere on the spline with even noise, less a constant.
/// Unlike the residual, it can be compared between metrics.
fn surprise<S: Shape>(fit: &Fitter<'_, S>) -> f64 {
    let noise = fit.rms().max(f64::MIN_POSITIVE);
    let places: f64 = lengths(&fit.shape, &fit.metric).iter().map(|length| (length / noise).ln()).sum();
    6.0 * noise.ln() + 3.0 * fit.metric.length_scale.ln() + places
}

/// The usual metric about the point that moves least, if a fit found its coordinates far from there.
pub fn about_stillest_point<S: Shape>(fit: &Fitter<'_, S>) -> Option<Metric> {
    if fit.options.given.is_some() || fit.options.metric.is_some() {
        return None;
    }
    let center = stillest(&fit.samples).0;
    // Beyond the length scale, a point's swing outweighs the turn that causes it. A curve's poses may keep the
    // order that they were given in the usual metric.
    let usual = Metric::default();
    let shift = (center - fit.metric.center).norm();
    let is_far = match fit.dof() {
        1 => shift.max(center.norm()) > usual.length_scale,
        _ => shift > fit.metric.length_scale.min(usual.length_scale),
    };
    is_far.then_some(Metric { center, ..usual })
}

/// Whether a curve, between its ends, misses the poses twice as far as another that is hardly longer.
pub fn cuts_a_corner<S: Shape>(fit: &Fitter<'_, S>, other: &Fitter<'_, S>, metric: Metric) -> bool {
    let own_length = length(&fit.shape, &metric);
    let negligible = NEGLIGIBLE * own_length;
    let pairs = fit.samples.iter().zip(&other.samples);
    let trusted = pairs.filter(|(a, b)| !(a.is_outlier() && b.is_outlier()));
    let poses = thinned(&trusted.map(|(sample, _)| &sample.pose).collect::<Vec<_>>(), ENOUGH);
    let miss = |shape: &S| {
        let locator = Locator::new(shape, metric);
        let squared = |pose: &&Pose| {
            let place = locator.locate(pose, None, 0.1 * negligible).0[0].clamp(0.0, 1.0);
            metric.squared((shape.at(&[place, 0.0, 0.0]).0.inverse() * **pose).log())
        };
        (poses.iter().map(squared).sum::<f64>() / poses.len() as f64).sqrt()
    };
    length(&other.shape, &metric) < LENGTHENING * own_length
        && miss(&fit.shape) > (2.0 * miss(&other.shape)).max(negligible)
}

impl<'o> Starter<'_, 'o> {
    /// A start whose metric is learnt from its residuals, and goes on being so.
    pub fn start_with_own_metric<S: Shape>(&self, progress: &mut Progress<'_>) -> Result<Fitter<'o, S>> {
        let plain = self.recentered::<S>(progress)?;
        // A surface's coordinates can absorb all the swing of a far origin, which its residuals then do not show.
        let Some(metric) = (self.dof > 1).then(|| about_stillest_point(&plain)).flatten() else {
            return Ok(plain);
        };
        Ok(match attempt(Self { metric, ..*self }.recentered(progress))? {
            Ok(other) if surprise(&other) < surprise(&plain) => other,
            _ => plain,
        })
    }

    /// Starts again while the order of the poses was judged about a centre that was far off.
    fn recentered<S: Shape>(mut self, progress: &mut Progress<'_>) -> Result<Fitter<'o, S>> {
        let (mut fitter, anchor) = (self.start::<S>(progress)?, self.metric.center);
        for _ in 0..2 {
            let learnt = Metric { center: anchor, ..self.metric }.recentered(&fitter.samples);
            if (learnt.center - self.metric.center).norm() < learnt.length_scale.max(self.metric.length_scale)
            {
                fitter.metric = learnt;
                break;
            }
            self.metric = learnt;
            fitter = self.start(progress)?;
        }
        fitter.learns_metric = true;
        Ok(fitter)
    }

    pub fn start<S: Shape>(&self, progress: &mut Progress<'_>) -> Result<Fitter<'o, S>> {
        let distances = Distances::new(self.samples, &self.metric);
        if !self.options.robust {
            return self.start_from(&distances, &vec![true; self.samples.len()], progress);
        }
        let [accompanied, central] = screen(&distances, self.representative);
        let whole = attempt(self.start_from(&distances, &accompanied, progress))?;
        if central == accompanied {
            return whole;
        }
        // The core only has to show what lies far from it, for which a surface needs no costly knots.
        let coarse = Self { refines: self.dof == 1, ..*self };
        let core = attempt(coarse.start_from::<S>(&distances, &central, progress))?;
        let (mut core, whole) = match (core, whole) {
            (Ok(core), Ok(whole)) => (core, whole),
            (core, whole) => return whole.or(core),
        };
        Ok(match attempt(core.run(ROUNDS, progress))? {
            Ok(()) if self.rest_is_lost(&core, &whole) => core,
            _ => whole,
        })
    }

    /// Whether the poses that `core` leaves out are a lost track, rather than more of the same path.
    fn rest_is_lost<S: Shape>(&self, core: &Fitter<'_, S>, whole: &Fitter<'_, S>) -> bool {
        let disputed =
            || core.samples.iter().zip(&whole.samples).filter(|(a, b)| a.is_outlier() && !b.is_outlier());
        let from_core = quantile(disputed().map(|(sample, _)| self.metric.norm(sample.residual)), 0.5);
        let from_whole = quantile(disputed().map(|(_, sample)| self.metric.norm(sample.residual)), 0.5);
        let is_path = core.rms() < POOR * core.length() && core.length() > 0.05 * whole.length();
        // Trials under other loads lie beside the path too, but not far from it.
        let is_far = from_core > (POOR * core.length()).max(8.0 * core.rms());
        if self.dof > 1 {
            // Any one path lies close to some sheet, and far from it lie the paths that make it a surface.
            let is_no_surface = whole.rms() > CLOUD * core.length()
                || (whole.is_buckled() && covers_area(&core.samples, self.dof));
            return is_path && is_far && (is_no_surface || from_core > core.length());
        }
        let noise = core.rms().max(1e-3 * whole.length());
        let is_blurred = whole.rms() > 1.5 * noise || from_whole > 2.0 * noise;
        is_path && is_far && (is_blurred || self.swerves_across_a_gap(whole))
    }

    /// Whether a curve changes its course where it has no poses, in order to reach some more.
    fn swerves_across_a_gap<S: Shape>(&self, fit: &Fitter<'_, S>) -> bool {
        let mut places: Vec<f64> = fit.samples.iter().filter(|s| !s.is_outlier()).map(|s| s.q[0]).collect();
        places.sort_by(f64::total_cmp);
        let swerves =
            |gap: &[f64]| gap[1] - gap[0] > 0.1 && self.least_cosine(fit, [gap[0] - 0.1, gap[1] + 0.1]) < 0.7;
        self.options.given.is_none() && places.windows(2).any(swerves)
    }

    /// The cosine of the widest angle between a curve's directions, in the child's frame, within a range.
    fn least_cosine<S: Shape>(&self, fit: &Fitter<'_, S>, [low, high]: [f64; 2]) -> f64 {
        let velocity = |k: i32| {
            self.metric.weigh(fit.shape.at(&[low + (high - low) * f64::from(k) / 16.0, 0.0, 0.0]).1[0])
        };
        let directions: Vec<_> = (0..=16).map(velocity).map(|z| z * (1.0 / z.dot(z).sqrt())).collect();
        directions.iter().flat_map(|a| directions.iter().map(|&b| a.dot(b))).fold(1.0, f64::min)
    }

    /// The best fit that starts from the `chosen` samples.
    fn start_from<S: Shape>(
        &self,
        distances: &Distances,
        chosen: &[bool],
        progress: &mut Progress<'_>,
    ) -> Result<Fitter<'o, S>> {
        let options = self.options;
        let members: Vec<usize> = (0..chosen.len()).filter(|&k| chosen[k]).collect();
        let subset: Vec<Sample> = members.iter().map(|&k| self.samples[k]).collect();
        let mut fit = |places: Vec<Coordinates>| attempt(self.fit_from::<S>(&members, &places, progress));
        if options.given.is_some() {
            return fit(subset.iter().map(|sample| sample.q).collect())?;
        }
        let plain = match options.periodic {
            true => fit(ordering::around(&subset, &self.metric))?,
            false => fit(ordering::straight(&subset, self.dof, &self.metric))?,
        };
        if self.dof > 1 {
            return plain;
        }
        match (plain, fit(ordering::winding(distances, &members, options.periodic))?) {
            (Ok(plain), Ok(winding)) => {
                Ok(if self.winding_is_real(&plain, &winding, &members) { winding } else { plain })
            }
            (plain, winding) => plain.or(winding),
        }
    }

    /// Going out and coming back by a slightly different way is a hairpin that a winding curve follows
    /// closely. It is one path with hysteresis, so a curve that turns back wins only where the plain one is poor.
    fn winding_is_real<S: Shape>(
        &self,
        plain: &Fitter<'_, S>,
        winding: &Fitter<'_, S>,
        members: &[usize],
    ) -> bool {
        let miss = |fit: &Fitter<'_, S>| {
            quantile(members.iter().map(|&k| self.metric.norm(fit.samples[k].residual)), 0.8)
        };
        let turns_back =
            winding.length() > 1.5 * plain.length() && self.least_cosine(winding, [0.0, 1.0]) < -0.5;
        let gain = miss(winding) / miss(plain);
        if turns_back && !self.options.periodic {
            // Trials that lie side by side can always be joined end to end, so one of them must make the turn.
            let turns = |trial: &[Sample]| {
                let places = trial.iter().filter(|sample| !sample.is_outlier()).map(|sample| sample.q[0]);
                self.least_cosine(winding, [0.1, 0.9].map(|share| quantile(places.clone(), share))) < 0.0
            };
            if !winding.samples.chunk_by(|a, b| a.trial == b.trial).any(turns) {
                return false;
            }
            // A cloud can be snaked through, but with little gain; and one wandering trial can be traced, but only
            // down to errors that persist, and is then better served by a mean path if there is one.
            let is_exact = gain < 0.03 || !winding.errors_last();
            return gain < 0.2 && miss(plain) > if is_exact { POOR } else { HOPELESS } * plain.length();
        }
        // Of two curves that fit a curl alike, the longer has bridged its opening and been cut elsewhere.
        gain < 0.6 || (gain < 1.2 && winding.length() < 0.97 * plain.length())
    }

    fn fit_from<S: Shape>(
        &self,
        members: &[usize],
        places: &[Coordinates],
        progress: &mut Progress<'_>,
    ) -> Result<Fitter<'o, S>> {
        let options = self.options;
        let mut samples: Vec<Sample> =
            self.samples.iter().map(|&sample| Sample { trust: 0.0, ..sample }).collect();
        for (&k, &q) in members.iter().zip(places) {
            (samples[k].q, samples[k].trust) = (q, 1.0);
        }
        if options.given.is_none() && !options.periodic {
            fill_unit_domain(&mut samples, self.dof)?;
        }
        let guess = |q: &Coordinates| self.typical_pose(&samples, q);
        let outer = if options.periodic { 0 } else { ORDER - 1 };
        let spans = match &options.controls {
            Some(controls) => controls.iter().map(|count| count - outer).collect(),
            None if self.dof > 1 => vec![if self.dof == 2 { 2 } else { 1 }; self.dof],
            None => {
                let stops: Vec<Pose> = (0..=32).map(|k| guess(&[k as f64 / 32.0, 0.0, 0.0])).collect();
                let turn: f64 =
                    stops.windows(2).map(|pair| (pair[0].inverse() * pair[1]).rotation.log().norm()).sum();
                vec![((turn / LINEAR_TURN).ceil() as usize).max(FEWEST_SPANS)]
            }
        };
        let shape = S::near(unit_bases(spans, options.periodic)?, guess)?;
        let mut fitter = Fitter::new(options, shape, samples, self.metric);
        fitter.refines = self.refines;
        if self.dof > 1 && options.given.is_none() {
            fitter.respace(progress)?;
        }
        fitter.run(FEW_ROUNDS, progress)?;
        Ok(fitter)
    }

    /// Of the few trusted poses nearest to the place `q`, the one most like the others.
    fn typical_pose(&self, samples: &[Sample], q: &Coordinates) -> Pose {
        let apart = |sample: &Sample| {
            let offsets = (0..self.dof).map(|axis| sample.q[axis] - q[axis]);
            offsets.map(|d| if self.options.periodic { d - d.round() } else { d }).map(|d| d * d).sum::<f64>()
        };
        let mut near: Vec<(f64, &Pose)> =
            samples.iter().filter(|s| s.trust > 0.0).map(|s| (apart(s), &s.pose)).collect();
        let count = (near.len() / 30).clamp(1, 5);
        near.select_nth_unstable_by(count - 1, |a, b| a.0.total_cmp(&b.0));
        let points: Vec<_> = near[..count].iter().map(|(_, pose)| self.metric.embed(pose)).collect();
        let unlike =
            |k: usize| points.iter().map(|other| squared_distance(&points[k], other).sqrt()).sum::<f64>();
        *near[(0..count).min_by(|&a, &b| unlike(a).total_cmp(&unlike(b))).unwrap_or(0)].1
    }
}
