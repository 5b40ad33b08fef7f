//! The stages of a fit: a start on a few poses, rounds on ever more of them, and the final coordinates.

use std::collections::BTreeMap;

use super::fitter::{Fitter, fill_unit_domain};
use super::groups::{blocks_of_time, covers_area, folds_for_judging, group_along_curve, group_over_surface};
use super::metric::{mean_pose, squared_distance};
use super::natural::reparameterize;
use super::shape::{Locator, ORDER, Shape, lengths};
use super::start::{CLOUD, Starter, about_stillest_point, attempt, cuts_a_corner};
use super::{
    CurveShape, ENOUGH, FEW_ROUNDS, FEWEST, Metric, Options, Progress, ROUNDS, Sample, SurfaceShape, Unit,
    quantile, range,
};
use crate::error::{Error, Poll, Result};
use crate::fail;
use crate::spline::Basis;

/// The start compares all pairs of about this many poses for each coordinate.
const START_POSES: usize = 160;
/// Blocks of time for judging the finished fit.
const BLOCKS: usize = 20;

pub struct Fitted<S> {
    pub shape: S,
    /// With their final coordinates, residuals, trust and groups.
    pub samples: Vec<Sample>,
    pub metric: Metric,
    pub smoothing: f64,
    /// For drawing samples: detail that the smoothest good fit leaves out may yet be real.
    pub less_smoothing: f64,
    /// Whether the samples' groups are whole trials, rather than blocks of time.
    pub by_trials: bool,
    /// Whether the residuals are correlated in time.
    pub errors_last: bool,
    /// The spline's length along each coordinate, in the metric.
    pub lengths: Vec<f64>,
}

impl<S: Shape> Fitted<S> {
    /// Each sample's block of time.
    pub fn blocks(&self) -> Vec<usize> {
        blocks_of_time(&self.samples, BLOCKS)
    }

    /// Each sample's fold for comparing kinds of joint. Those of outliers mean nothing.
    pub fn folds(&self) -> Vec<usize> {
        folds_for_judging(&self.samples, self.by_trials, self.lengths.len())
    }

    /// Whether a surface's coordinates spread over an area: those of all the samples, and those of some one trial.
    pub fn areas(&self) -> [bool; 2] {
        let dof = self.lengths.len();
        let mut samples = if dof > 1 { self.samples.clone() } else { Vec::new() };
        if fill_unit_domain(&mut samples, dof).is_err() {
            return [false; 2];
        }
        let mut trials = samples.chunk_by(|a, b| a.trial == b.trial);
        [covers_area(&samples, dof), trials.any(|trial| covers_area(trial, dof))]
    }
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
    fitter.stiffen_until(Shape::has_full_rank, &mut progress)?;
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
    let errors_last = fitter.errors_last();
    let tolerance = 1e-5 * fitter.rms() + 1e-13;
    let Fitter { mut samples, metric, smoothing, options, .. } = fitter;
    if options.given.is_none() {
        let locator = Locator::new(&shape, metric);
        for (index, sample) in samples.iter_mut().enumerate() {
            progress.poll_at(index)?;
            (sample.q, sample.residual) = locator.locate(&sample.pose, Some(sample.q), tolerance);
        }
    }
    let by_trials = match shape.bases().len() {
        1 => group_along_curve(&mut samples, 2, BLOCKS),
        _ => group_over_surface(&mut samples),
    };
    let (lengths, smoothing) = (lengths(&shape, &metric), smoothing.unwrap_or(0.0));
    let less_smoothing = options.penalty.next_finer(smoothing);
    Ok(Fitted { shape, samples, metric, smoothing, less_smoothing, by_trials, errors_last, lengths })
}

/// `count` of the items, in their order, one from each stretch. Its place in the stretch follows the golden ratio,
/// since a fixed stride could fall in step with a cyclic motion.
pub(super) fn thinned<T: Copy>(items: &[T], count: usize) -> Vec<T> {
    if items.len() <= count {
        return items.to_vec();
    }
    let pick = |k: usize| {
        let (start, end) = (k * items.len() / count, (k + 1) * items.len() / count);
        items[start + ((k as f64 * 0.618_033_988_749_895).fract() * (end - start) as f64) as usize]
    };
    (0..count).map(pick).collect()
}

/// The samples to start from: `count` spread over time, which are marked as representative, and a few more spread
/// over the motion, which long rests would otherwise crowd out.
fn landmarks(samples: &[Sample], count: usize, metric: &Metric) -> (Vec<Sample>, Vec<bool>) {
    let points: Vec<_> = samples.iter().map(|sample| metric.embed(&sample.pose)).collect();
    let middle = metric.embed(&mean_pose(samples));
    let near = 0.05f64.powi(2) * quantile(points.iter().map(|point| squared_distance(point, &middle)), 0.97);
    let mut moving = vec![0];
    for k in 1..samples.len() {
        if squared_distance(&points[k], &points[moving[moving.len() - 1]]) > near {
            moving.push(k);
        }
    }
    let mut chosen: BTreeMap<usize, bool> =
        thinned(&moving, count / 2).into_iter().map(|k| (k, false)).collect();
    chosen.extend(thinned(&Vec::from_iter(0..samples.len()), count).into_iter().map(|k| (k, true)));
    chosen.into_iter().map(|(k, is_representative)| (samples[k], is_representative)).unzip()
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
    let is_one_trial = samples.iter().all(|sample| sample.trial == samples[0].trial);
    let align =
        if is_one_trial { "" } else { ", or align_trials=True if the trials are in different frames" };
    // The spline's own complaints mean nothing to someone who passed poses.
    fit_from_best_point(samples, dof, options, progress).map_err(|error| match error {
        Error::Model(text) => Error::Input(format!(
            "the poses give no smooth spline ({text}); try more frames or more smoothing{align}"
        )),
        other => other,
    })
}

/// The path of a far origin has a sharp corner wherever the turning reverses, which a curve would cut. So such a
/// curve is fitted again, with distances taken at the point that moves least.
fn fit_from_best_point<'a, S: Shape>(
    samples: Vec<Sample>,
    dof: usize,
    options: &'a Options,
    progress: &mut Progress<'_>,
) -> Result<Fitter<'a, S>> {
    let plain = fit_in_stages(samples.clone(), dof, options, options.metric.unwrap_or_default(), progress)?;
    let Some(still) = about_stillest_point(&plain).filter(|_| dof == 1) else { return Ok(plain) };
    Ok(match attempt(fit_in_stages(samples, dof, options, still, progress))? {
        Ok(other) if cuts_a_corner(&plain, &other, still) => other,
        _ => plain,
    })
}

/// `metric` is the one to start with.
fn fit_in_stages<'a, S: Shape>(
    samples: Vec<Sample>,
    dof: usize,
    options: &'a Options,
    metric: Metric,
    progress: &mut Progress<'_>,
) -> Result<Fitter<'a, S>> {
    let middle = thinned(&samples, ENOUGH);
    let mut fitter = fit_middle::<S>(middle, dof, options, metric, progress)?;
    if fitter.samples.len() < samples.len() {
        fitter.adopt(samples, progress)?;
        fitter.run(FEW_ROUNDS, progress)?;
    }
    if options.given.is_none() {
        if let Some(motion) = attempt(motion_beside_rest(&fitter, metric, progress))?.ok().flatten() {
            let samples = std::mem::replace(&mut fitter, motion).samples;
            fitter.adopt(samples, progress)?;
            fitter.run(FEW_ROUNDS, progress)?;
        }
        if dof == 1 {
            fitter.add_detail(progress)?;
        }
    }
    Ok(fitter)
}

/// A start on a few of the samples, and rounds on all of them.
fn fit_middle<'a, S: Shape>(
    samples: Vec<Sample>,
    dof: usize,
    options: &'a Options,
    metric: Metric,
    progress: &mut Progress<'_>,
) -> Result<Fitter<'a, S>> {
    let (few, representative) = landmarks(&samples, START_POSES * dof, &metric);
    let starter =
        Starter { options, samples: &few, representative: &representative, dof, metric, refines: true };
    let mut fitter = match options.metric {
        Some(_) => starter.start::<S>(progress)?,
        None => starter.start_with_own_metric(progress)?,
    };
    fitter.adopt(samples, progress)?;
    fitter.run(ROUNDS, progress)?;
    Ok(fitter)
}

/// If a recording is nearly all rest, the fit may have found only that cloud and taken the motion for outliers.
/// This is the fit to those, if they form an unbroken path from the cloud.
fn motion_beside_rest<'a, S: Shape>(
    rest: &Fitter<'a, S>,
    metric: Metric,
    progress: &mut Progress<'_>,
) -> Result<Option<Fitter<'a, S>>> {
    let (mut chosen, resting): (Vec<usize>, Vec<usize>) =
        (0..rest.samples.len()).partition(|&k| rest.samples[k].is_outlier());
    let reach = quantile(chosen.iter().map(|&k| rest.metric.norm(rest.samples[k].residual)), 0.5);
    if chosen.len() < FEWEST || rest.rms() < CLOUD * rest.length() || reach < rest.length() {
        return Ok(None);
    }
    chosen.extend(thinned(&resting, chosen.len() / 4));
    chosen.sort_unstable();
    let fresh = |k: usize| Sample { trust: 1.0, ..rest.samples[k] };
    let samples = thinned(&chosen, ENOUGH).into_iter().map(fresh).collect();
    let motion = fit_middle::<S>(samples, rest.dof(), rest.options, metric, progress)?;
    let mut places: Vec<f64> = motion.samples.iter().filter(|s| !s.is_outlier()).map(|s| s.q[0]).collect();
    places.sort_by(f64::total_cmp);
    let is_unbroken = places.windows(2).all(|pair| pair[1] - pair[0] < 0.25);
    let is_path = motion.rms() < CLOUD * motion.length() && 10 * places.len() > 9 * motion.samples.len();
    Ok((is_path && is_unbroken).then_some(motion))
}
