//! A first fit to a few hundred poses: several starts are tried, and the plainest that explains them is kept.

use super::fitter::{Fitter, fill_unit_domain, unit_bases};
use super::metric::squared_distance;
use super::screening::{Distances, screen};
use super::shape::{ORDER, Shape, length};
use super::{Coordinates, Metric, Options, Progress, Sample, ordering, quantile};
use crate::error::{Error, Result};
use crate::spatial::Pose;

const ROUNDS: usize = 4;
/// Rounds in which a fit to the central poses may grow outwards.
const GROWTH_ROUNDS: usize = 10;
/// A spline that misses by more than this share of its length does not describe the poses.
const POOR: f64 = 0.17;
/// The turn that one span of a first curve may have to make, in radians.
const SPAN_TURN: f64 = 0.8;

pub struct Starter<'a, 'o> {
    pub options: &'o Options,
    pub samples: &'a [Sample],
    pub dof: usize,
    pub metric: Metric,
}

/// A start that fails is no reason to stop while others remain, unless the caller asked to.
fn attempt<T>(result: Result<T>) -> Result<Result<T>> {
    match result {
        Err(Error::Interrupted) => Err(Error::Interrupted),
        other => Ok(other),
    }
}

impl<'o> Starter<'_, 'o> {
    pub fn start<S: Shape>(&self, progress: &mut Progress<'_>) -> Result<Fitter<'o, S>> {
        let distances = Distances::new(self.samples, &self.metric);
        if !self.options.robust {
            return self.start_from(&distances, &vec![true; self.samples.len()], progress);
        }
        let [accompanied, central] = screen(&distances);
        let whole = attempt(self.start_from(&distances, &accompanied, progress))?;
        if central == accompanied {
            return whole;
        }
        let core = attempt(self.start_from::<S>(&distances, &central, progress))?;
        let (mut core, whole) = match (core, whole) {
            (Ok(core), Ok(whole)) => (core, whole),
            (core, whole) => return whole.or(core),
        };
        Ok(match attempt(core.run(GROWTH_ROUNDS, progress))? {
            Ok(()) if self.rest_is_lost(&core, &whole) => core,
            _ => whole,
        })
    }

    /// Whether the poses that `core` leaves out are a lost track, rather than more of the same path.
    fn rest_is_lost<S: Shape>(&self, core: &Fitter<'_, S>, whole: &Fitter<'_, S>) -> bool {
        let size = |sample: &Sample| core.metric.norm(sample.residual);
        let pairs = || core.samples.iter().zip(&whole.samples);
        let disputed: Vec<f64> =
            pairs().filter(|(a, b)| a.is_outlier() && !b.is_outlier()).map(|(_, b)| size(b)).collect();
        let whole_length = length(&whole.shape, &core.metric);
        let is_path = core.rms() < POOR * core.length() && core.length() > 0.05 * whole_length;
        let mut places: Vec<f64> = whole.samples.iter().filter(|s| !s.is_outlier()).map(|s| s.q[0]).collect();
        places.sort_by(f64::total_cmp);
        let bridged = self.options.given.is_none() && places.windows(2).any(|pair| pair[1] - pair[0] > 0.4);
        let noise = core.rms().max(1e-3 * whole_length);
        let blurred = core.metric.rms(&whole.samples) > 1.5 * noise;
        is_path && (bridged || blurred || quantile(disputed, 0.5) > 2.0 * noise)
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
    /// closely. It is one path with hysteresis, so a much longer curve wins only where the plain one is poor.
    fn winding_is_real<S: Shape>(
        &self,
        plain: &Fitter<'_, S>,
        winding: &Fitter<'_, S>,
        members: &[usize],
    ) -> bool {
        let miss = |fit: &Fitter<'_, S>| {
            let sizes = members.iter().map(|&k| self.metric.norm(fit.samples[k].residual));
            quantile(sizes, 0.8)
        };
        let length = |fit: &Fitter<'_, S>| length(&fit.shape, &self.metric);
        let is_poor = miss(plain) > POOR * length(plain);
        miss(winding) < 0.6 * miss(plain)
            && (is_poor || self.options.periodic || length(winding) < 1.5 * length(plain))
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
                let fewest = if options.smoothing.is_some() { 4 } else { 8 };
                vec![((turn / SPAN_TURN).ceil() as usize).max(fewest)]
            }
        };
        let shape = S::near(unit_bases(spans, options.periodic)?, guess)?;
        let mut fitter = Fitter::new(options, shape, samples, self.metric);
        fitter.run(ROUNDS, progress)?;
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
