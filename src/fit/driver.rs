//! The stages of a fit: a start on a few poses, rounds on ever more of them, and the final coordinates.

use super::fitter::Fitter;
use super::metric::squared_distance;
use super::natural::reparameterize;
use super::shape::{Locator, ORDER, Shape, lengths};
use super::start::Starter;
use super::{CurveShape, Metric, Options, Progress, Sample, SurfaceShape, Unit, range};
use crate::error::{Error, Poll, Result};
use crate::fail;
use crate::spline::Basis;

/// The start compares all pairs of this many poses for each coordinate.
const START_POSES: usize = 200;
/// A larger set is fitted through this many of its poses first.
const MIDDLE_POSES: usize = 3000;
const ROUNDS: usize = 12;
const ROUNDS_AFTER_MIDDLE: usize = 3;

pub struct Fitted<S> {
    pub shape: S,
    /// With their final coordinates, residuals, trust and groups.
    pub samples: Vec<Sample>,
    pub metric: Metric,
    pub smoothing: f64,
    /// Whether the samples' groups are whole trials, rather than blocks of time.
    pub by_trials: bool,
    /// The spline's length along each coordinate, in the metric.
    pub lengths: Vec<f64>,
}

/// Fits a curve. Unless the coordinate was given, its unit comes with it.
pub fn fit_curve(
    samples: Vec<Sample>,
    options: &Options,
    poll: Poll<'_>,
) -> Result<(Fitted<CurveShape>, Option<Unit>)> {
    let mut progress = Progress { poll, done: 0.0 };
    let mut fitter = fit::<CurveShape>(samples, 1, options, &mut progress)?;
    let (shape, unit) = match &options.given {
        Some(ranges) => {
            let basis = stretched(&mut fitter, ranges)?.swap_remove(0);
            (CurveShape::new(fitter.shape.curve.frames().to_vec(), basis)?, None)
        }
        None => {
            let may_refine = options.controls.is_none();
            let (shape, unit) =
                reparameterize(&fitter.shape, &mut fitter.samples, &fitter.metric, may_refine)?;
            (shape, Some(unit))
        }
    };
    Ok((finish(fitter, shape, &mut progress)?, unit))
}

/// Fits a surface of `dof` coordinates. Its own coordinates are lengths in the metric, from the poses' middle.
pub fn fit_surface(
    samples: Vec<Sample>,
    dof: usize,
    options: &Options,
    poll: Poll<'_>,
) -> Result<Fitted<SurfaceShape>> {
    let mut progress = Progress { poll, done: 0.0 };
    let mut fitter = fit::<SurfaceShape>(samples, dof, options, &mut progress)?;
    let own_range = |(axis, length): (usize, f64)| {
        let [low, high] = range(fitter.samples.iter().filter(|s| !s.is_outlier()).map(|s| s.q[axis]));
        [0.0, 1.0].map(|end| length * (end - 0.5 * (low + high)))
    };
    let own = || lengths(&fitter.shape, &fitter.metric).into_iter().enumerate().map(own_range).collect();
    let ranges: Vec<[f64; 2]> = options.given.clone().unwrap_or_else(own);
    let bases = stretched(&mut fitter, &ranges)?;
    let shape = SurfaceShape::new(fitter.shape.control.clone(), bases, fitter.shape.base)?;
    finish(fitter, shape, &mut progress)
}

/// Moves the samples from the unit domain to `ranges`, and gives the bases for that.
fn stretched<S: Shape>(fitter: &mut Fitter<'_, S>, ranges: &[[f64; 2]]) -> Result<Vec<Basis>> {
    for sample in &mut fitter.samples {
        sample.q.iter_mut().zip(ranges).for_each(|(x, [low, high])| *x = low + (high - low) * *x);
    }
    let stretch =
        |(basis, &range): (&Basis, _)| Basis::uniform(basis.count(), ORDER, range, basis.is_periodic());
    fitter.shape.bases().iter().zip(ranges).map(stretch).collect()
}

fn finish<S: Shape>(fitter: Fitter<'_, S>, shape: S, progress: &mut Progress<'_>) -> Result<Fitted<S>> {
    let tolerance = 1e-5 * fitter.rms() + 1e-13;
    let Fitter { mut samples, metric, smoothing, by_trials, options, .. } = fitter;
    if options.given.is_none() {
        let locator = Locator::new(&shape, metric);
        for (index, sample) in samples.iter_mut().enumerate() {
            progress.poll_at(index)?;
            (sample.q, sample.residual) = locator.locate(&sample.pose, Some(sample.q), tolerance);
        }
    }
    let (lengths, smoothing) = (lengths(&shape, &metric), smoothing.unwrap_or(0.0));
    Ok(Fitted { shape, samples, metric, smoothing, by_trials, lengths })
}

/// `count` samples in their order, one from each stretch of the input. Its place in the stretch follows the
/// golden ratio, since a fixed stride could fall in step with a cyclic motion.
fn thinned(samples: &[Sample], count: usize) -> Vec<Sample> {
    if samples.len() <= count {
        return samples.to_vec();
    }
    let pick = |k: usize| {
        let (start, end) = (k * samples.len() / count, (k + 1) * samples.len() / count);
        samples[start + ((k as f64 * 0.618_033_988_749_895).fract() * (end - start) as f64) as usize]
    };
    (0..count).map(pick).collect()
}

/// The samples without those that lie very near the last one kept, so that long rests do not crowd out motion.
fn without_rests(samples: Vec<Sample>, fewest: usize, metric: &Metric) -> Vec<Sample> {
    let points: Vec<_> = samples.iter().map(|sample| metric.embed(&sample.pose)).collect();
    let middle = metric.embed(&super::metric::mean_pose(&samples));
    let near =
        0.05f64.powi(2) * super::quantile(points.iter().map(|point| squared_distance(point, &middle)), 0.97);
    let mut kept = vec![0];
    for k in 1..samples.len() {
        if squared_distance(&points[k], &points[kept[kept.len() - 1]]) > near {
            kept.push(k);
        }
    }
    if kept.len() < fewest { samples } else { kept.into_iter().map(|k| samples[k]).collect() }
}

fn check(samples: &[Sample], dof: usize, options: &Options) -> Result<()> {
    let (what, fewest) = [("a curve", 5), ("a surface", 16), ("a surface of 3 coordinates", 30)][dof - 1];
    let metric = Metric::default();
    let apart = |s: &Sample| squared_distance(&metric.embed(&s.pose), &metric.embed(&samples[0].pose));
    if samples.len() > 1 && samples.iter().all(|sample| apart(sample) < 1e-16) {
        fail!(Input, "the poses show no motion: all {} are the same", samples.len());
    }
    if samples.len() < fewest {
        fail!(Input, "too few poses: {what} needs at least {fewest} distinct ones, got {}", samples.len());
    }
    if let Some(controls) = &options.controls {
        let most = [1000, 400, 343][dof - 1];
        let total = controls.iter().fold(1usize, |total, &count| total.saturating_mul(count));
        if controls.len() != dof || controls.iter().any(|&count| count < ORDER) || total > most {
            fail!(
                Input,
                "{what} needs at least {ORDER} controls along each coordinate and at most {most} in all, got {controls:?}"
            );
        }
    }
    Ok(())
}

pub(super) fn fit<'a, S: Shape>(
    mut samples: Vec<Sample>,
    dof: usize,
    options: &'a Options,
    progress: &mut Progress<'_>,
) -> Result<Fitter<'a, S>> {
    check(&samples, dof, options)?;
    samples.iter_mut().for_each(|sample| sample.q = options.on_unit_domain(sample.q));
    // The spline's own complaints mean nothing to someone who passed poses.
    fit_in_stages(samples, dof, options, progress).map_err(|error| match error {
        Error::Model(text) => Error::Input(format!(
            "the poses give no smooth spline ({text}); try more frames or more smoothing"
        )),
        other => other,
    })
}

fn fit_in_stages<'a, S: Shape>(
    samples: Vec<Sample>,
    dof: usize,
    options: &'a Options,
    progress: &mut Progress<'_>,
) -> Result<Fitter<'a, S>> {
    let mut metric = options.metric.unwrap_or_default();
    let middle = thinned(&samples, MIDDLE_POSES);
    let few = thinned(&without_rests(middle.clone(), START_POSES * dof / 4, &metric), START_POSES * dof);
    let mut fitter = Starter { options, samples: &few, dof, metric }.start::<S>(progress)?;
    // The order of the poses was judged in a metric that may have been far off.
    for _ in 0..if options.metric.is_none() { 2 } else { 0 } {
        let learnt = Metric::recentered(&fitter.samples);
        if (learnt.center - metric.center).norm() < learnt.length_scale.max(metric.length_scale) {
            fitter.metric = learnt;
            break;
        }
        metric = learnt;
        fitter = Starter { options, samples: &few, dof, metric }.start::<S>(progress)?;
    }
    progress.done = 0.1;
    let is_large = middle.len() < samples.len();
    fitter.adopt(middle, progress)?;
    fitter.run(ROUNDS, progress)?;
    if is_large {
        progress.done = 0.2;
        fitter.adopt(samples, progress)?;
        progress.done = 0.4;
        fitter.run(ROUNDS_AFTER_MIDDLE, progress)?;
    }
    progress.done = 0.9;
    Ok(fitter)
}
