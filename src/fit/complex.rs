//! One coordinate for several bones that move together, such as the tibia and the patella.
//!
//! The bone with the plainest path gives each frame a first coordinate. Then every bone is fitted against those,
//! and each frame moves to the place that suits its bones best, each counting by its own precision. A bone that
//! is lost in a frame has no say there.

use super::driver::fit;
use super::fitter::Fitter;
use super::natural::natural_odometer;
use super::shape::{Locator, Shape};
use super::sheet::Sheet;
use super::start::{POOR, attempt};
use super::{CurveShape, EXACT, FEW_ROUNDS, Options, Progress, Sample, Unit, range};
use crate::error::{Poll, Result};
use crate::spatial::{Pose, Twist};

type Bone<'a> = Fitter<'a, CurveShape>;

pub struct Common {
    /// Each frame's coordinate, from zero to `extent`, or NaN if no bone was seen in it.
    pub q: Vec<f64>,
    pub extent: f64,
    /// The bone whose turn or travel the coordinate measures.
    pub lead: usize,
    pub unit: Unit,
}

/// Finds the coordinate of each of `frames` frames. The bones' samples say which frame they belong to.
pub fn common_coordinate(
    bones: &[Vec<Sample>],
    frames: usize,
    options: &Options,
    poll: Poll<'_>,
) -> Result<Common> {
    let mut progress = Progress { poll, done: 0.0 };
    let mut q = first_coordinates(&fit_each(bones.iter().cloned(), options, &mut progress)?, frames);
    let given = Options { given: Some(vec![[0.0, 1.0]]), ..options.clone() };
    let (mut fits, mut span) = (Vec::new(), range(q.iter().copied()));
    for _ in 0..FEW_ROUNDS {
        let [low, high] = if options.periodic { [0.0, 1.0] } else { span };
        q.iter_mut().for_each(|x| *x = (*x - low) / (high - low));
        let placed = |samples: &Vec<Sample>| {
            let known = samples.iter().filter(|sample| q[sample.frame].is_finite());
            known.map(|&sample| Sample { q: [q[sample.frame], 0.0, 0.0], ..sample }).collect()
        };
        fits = fit_each(bones.iter().map(placed), &given, &mut progress)?;
        let witnesses: Vec<Witness<'_>> =
            fits.iter().map(|(index, fit)| Witness::new(fit, &bones[*index], frames)).collect();
        for (frame, x) in q.iter_mut().enumerate() {
            progress.poll_at(frame)?;
            *x = agreed_place(&witnesses, frame, *x).unwrap_or(f64::NAN);
        }
        span = range(q.iter().copied());
    }
    // A frame in which every bone is an outlier gets the nearest place, so that it is flagged and not missing.
    for (index, fit) in &fits {
        let locator = Locator::new(&fit.shape, fit.metric);
        for sample in &bones[*index] {
            if q[sample.frame].is_nan() {
                q[sample.frame] =
                    locator.locate(&sample.pose, None, fit.rms()).0[0].max(span[0]).min(span[1]);
            }
        }
    }
    Ok(in_natural_units(q, span, &fits))
}

/// The bones that can be fitted, with their indices. It fails only if none can.
fn fit_each<'a>(
    bones: impl Iterator<Item = Vec<Sample>>,
    options: &'a Options,
    progress: &mut Progress<'_>,
) -> Result<Vec<(usize, Bone<'a>)>> {
    let (mut fits, mut failure) = (Vec::new(), None);
    for (index, samples) in bones.enumerate() {
        match attempt(fit(samples, 1, options, progress))? {
            Ok(fitted) => fits.push((index, fitted)),
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    match failure {
        Some(error) if fits.is_empty() => Err(error),
        _ => Ok(fits),
    }
}

fn trusted<'a>(fit: &'a Bone<'_>) -> impl Iterator<Item = &'a Sample> {
    fit.samples.iter().filter(|sample| !sample.is_outlier())
}

/// How well a bone can order the frames: the number that it was tracked in, times how much further it moves
/// along its main direction (on a loop, its second) than across. A track that wanders off scores low, however smooth.
fn plainness(fit: &Bone<'_>) -> f64 {
    let samples: Vec<Sample> = trusted(fit).copied().collect();
    let variances = Sheet::through(&samples, fit.metric).variances;
    let last = usize::from(fit.options.periodic);
    let (along, across) = (variances[last], variances[last + 1..].iter().sum::<f64>());
    samples.len() as f64 * (along / (across + EXACT * variances[0])).sqrt()
}

/// The coordinates of the plainest bone, extended by each of the others where it was tracked further.
fn first_coordinates(alone: &[(usize, Bone<'_>)], frames: usize) -> Vec<f64> {
    let mut ranked: Vec<(f64, &Bone<'_>)> = alone.iter().map(|(_, fit)| (plainness(fit), fit)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut q = vec![f64::NAN; frames];
    trusted(ranked[0].1).for_each(|sample| q[sample.frame] = sample.q[0]);
    for (_, fit) in ranked[1..].iter().filter(|(_, fit)| !fit.options.periodic && is_path(fit)) {
        let shared =
            trusted(fit).map(|sample| [sample.q[0], q[sample.frame]]).filter(|pair| pair[1].is_finite());
        let by_own = |a: &[f64; 2], b: &[f64; 2]| a[0].total_cmp(&b[0]);
        let shared: Vec<[f64; 2]> = shared.collect();
        let ends = shared.iter().copied().min_by(by_own).zip(shared.iter().copied().max_by(by_own));
        let Some((first, last)) = ends.filter(|(first, last)| last[0] > first[0]) else { continue };
        let slope = (last[1] - first[1]) / (last[0] - first[0]);
        for sample in trusted(fit).filter(|sample| !(first[0]..=last[0]).contains(&sample.q[0])) {
            q[sample.frame] = first[1] + slope * (sample.q[0] - first[0]);
        }
    }
    q
}

fn is_path(fit: &Bone<'_>) -> bool {
    fit.rms() < POOR * fit.length()
}

/// A fitted bone, as evidence of each frame's place.
struct Witness<'a> {
    fit: &'a Bone<'a>,
    locator: Locator<'a, CurveShape>,
    poses: Vec<Option<&'a Pose>>,
    /// The inverse of its mean squared residual.
    precision: f64,
    /// The largest residual that is no outlier.
    reach: f64,
}

impl<'a> Witness<'a> {
    fn new(fit: &'a Bone<'a>, samples: &'a [Sample], frames: usize) -> Self {
        let mut poses = vec![None; frames];
        samples.iter().for_each(|sample| poses[sample.frame] = Some(&sample.pose));
        let (locator, exact) = (Locator::new(&fit.shape, fit.metric), EXACT * fit.length());
        Self { fit, locator, poses, precision: (fit.rms() + exact).powi(-2), reach: fit.reach() }
    }

    /// The weighed residual and velocity at `q`, if the bone was seen near there in this frame.
    fn testimony(&self, frame: usize, q: f64) -> Option<[Twist; 2]> {
        let (pose, (model, columns)) = (self.poses[frame]?, self.fit.shape.at(&[q, 0.0, 0.0]));
        let residual = (model.inverse() * *pose).log();
        let is_near = !self.fit.options.robust || self.fit.metric.norm(residual) <= self.reach;
        is_near.then(|| [residual, columns[0]].map(|twist| self.fit.metric.weigh(twist)))
    }
}

/// The best place for a frame near the one that most of its bones accept, which is `present` in a tie.
fn agreed_place(witnesses: &[Witness<'_>], frame: usize, present: f64) -> Option<f64> {
    let votes =
        |q: f64| witnesses.iter().filter(|w| q.is_finite() && w.testimony(frame, q).is_some()).count();
    let (mut q, mut most) = (present, votes(present));
    for witness in witnesses {
        if let Some(pose) = witness.poses[frame].filter(|_| most < witnesses.len()) {
            let own = witness.locator.locate(pose, None, 1e-3 * witness.reach).0[0];
            (q, most) = if votes(own) > most { (own, votes(own)) } else { (q, most) };
        }
    }
    if most == 0 {
        return None;
    }
    let (mut pull, mut stiffness) = (0.0, f64::MIN_POSITIVE);
    for witness in witnesses {
        if let Some([residual, velocity]) = witness.testimony(frame, q) {
            pull += witness.precision * velocity.dot(residual);
            stiffness += witness.precision * velocity.dot(velocity);
        }
    }
    Some(q + pull / stiffness)
}

/// Converts the coordinates to the turn of the bone that turns most, or the travel if none turns.
fn in_natural_units(mut q: Vec<f64>, span: [f64; 2], fits: &[(usize, Bone<'_>)]) -> Common {
    let candidates = fits.iter().map(|(index, fit)| {
        let (odometer, unit) = natural_odometer(&fit.shape, &fit.samples, span, &fit.metric);
        let merit = (is_path(fit), unit == Unit::Radians, odometer.total() * trusted(fit).count() as f64);
        (merit, *index, odometer, unit)
    });
    let best = candidates.reduce(|a, b| if b.0 > a.0 { b } else { a });
    let (_, lead, odometer, unit) = best.expect("at least one bone was fitted");
    let (extent, periodic) = (odometer.total(), fits[0].1.options.periodic);
    for x in q.iter_mut().filter(|x| x.is_finite()) {
        *x = odometer.reading(if periodic { odometer.on_first_lap(*x) } else { *x }).clamp(0.0, extent);
    }
    Common { q, extent, lead, unit }
}
