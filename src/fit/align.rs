//! Trials in which the bones' frames were placed differently, as when markers are put on again.
//!
//! A trial measures `A⁻¹ G B`, where `A` is its frame of the parent and `B` of the child, each in the common
//! frame of that bone. They are found by moving the trial onto the spline and refitting the spline, in turn.

use nalgebra::{SMatrix, SVector};

use super::driver::{fit, thinned};
use super::fitter::Fitter;
use super::groups::covers_area;
use super::lasting::lasting_time;
use super::metric::mean_pose;
use super::shape::{Locator, Shape, across, residual_with_map};
use super::start::attempt;
use super::twist_map::TwistMap;
use super::{EXACT, FEW_ROUNDS, MOST_STEPS, Metric, Options, Progress, SLIGHT, Sample, quantile};
use crate::error::{Poll, Result};
use crate::spatial::{Pose, Twist};

/// More poses of a trial than this do not change its twelve numbers.
const POSES_PER_TRIAL: usize = 400;
/// The prior's standard deviation of an offset, in radians of the metric. It matters only where the poses cannot
/// tell, as for a turn about a hinge's own axis, and there it gives the smallest offset.
const USUAL_OFFSET: f64 = 0.2;

/// For each of `count` trials, its frames of the parent and of the child in those of the first.
pub fn align_trials<S: Shape>(
    samples: &[Sample],
    count: usize,
    dof: usize,
    options: &Options,
    poll: Poll<'_>,
) -> Result<Vec<[Pose; 2]>> {
    let mut progress = Progress { poll, done: 0.0 };
    let mut trials: Vec<Trial> = samples.chunk_by(|a, b| a.trial == b.trial).map(Trial::new).collect();
    let mut spline = first_spline::<S>(&trials, dof, options, &mut progress)?;
    let middle = mean_pose(&spline.samples);
    for trial in &mut trials {
        // A large offset, such as another convention for the axes, needs a start that matches the mean poses.
        let (mut least, plain) = (trial.register(&spline, &mut progress)?, trial.clone());
        let shift = (plain.middle.inverse() * middle).log();
        for twists in [[shift, Twist::ZERO], [Twist::ZERO, -shift]] {
            let mut other = Trial { twists, ..plain.clone() };
            let miss = other.register(&spline, &mut progress)?;
            if miss < 0.5 * least {
                (least, *trial) = (miss, other);
            }
        }
    }
    for _ in 1..FEW_ROUNDS {
        spline = fit(trials.iter().flat_map(Trial::aligned).collect(), dof, options, &mut progress)?;
        for trial in &mut trials {
            trial.register(&spline, &mut progress)?;
        }
    }
    let (mut offsets, first) = (vec![[Pose::IDENTITY; 2]; count], trials[0].offsets());
    for trial in &trials[1..] {
        offsets[trial.samples[0].trial] = [0, 1].map(|bone| first[bone].inverse() * trial.offsets()[bone]);
    }
    Ok(offsets)
}

/// The longest spline that one trial determines by itself, or failing that the one through them all.
fn first_spline<'a, S: Shape>(
    trials: &[Trial],
    dof: usize,
    options: &'a Options,
    progress: &mut Progress<'_>,
) -> Result<Fitter<'a, S>> {
    let mut longest: Option<Fitter<'a, S>> = None;
    for trial in trials {
        if let Ok(alone) = attempt(fit::<S>(trial.samples.clone(), dof, options, progress))?
            && (dof == 1 || covers_area(&alone.samples, dof))
            && longest.as_ref().is_none_or(|other| alone.length() > other.length())
        {
            longest = Some(alone);
        }
    }
    longest.map_or_else(|| fit(trials.iter().flat_map(Trial::aligned).collect(), dof, options, progress), Ok)
}

#[derive(Clone)]
struct Trial {
    samples: Vec<Sample>,
    middle: Pose,
    /// The logarithms of `A` and `B`, both in the child's frame at the `middle` pose, where the metric applies.
    twists: [Twist; 2],
}

impl Trial {
    fn new(samples: &[Sample]) -> Self {
        Self {
            samples: thinned(samples, POSES_PER_TRIAL),
            middle: mean_pose(samples),
            twists: [Twist::ZERO; 2],
        }
    }

    fn offsets(&self) -> [Pose; 2] {
        [Pose::exp(self.middle.adjoint(self.twists[0])), Pose::exp(self.twists[1])]
    }

    fn aligned(&self) -> Vec<Sample> {
        let [parent, child] = self.offsets();
        self.samples.iter().map(|&s| Sample { pose: parent * s.pose * child.inverse(), ..s }).collect()
    }

    /// Moves the trial onto the spline by Gauss-Newton steps. Returns its median distance from it.
    fn register<S: Shape>(&mut self, spline: &Fitter<'_, S>, progress: &mut Progress<'_>) -> Result<f64> {
        let (metric, exact) = (spline.metric, EXACT * spline.length());
        let (locator, mut median) = (Locator::new(&spline.shape, metric), 0.0);
        for _ in 0..MOST_STEPS {
            progress.poll()?;
            let mut samples = self.aligned();
            for sample in &mut samples {
                let given = spline.options.on_unit_domain(sample.q);
                sample.q = if spline.options.given.is_some() {
                    given
                } else {
                    locator.locate(&sample.pose, None, exact).0
                };
                sample.residual = (spline.shape.at(&sample.q).0.inverse() * sample.pose).log();
            }
            median = quantile(samples.iter().map(|sample| metric.norm(sample.residual)), 0.5) + exact;
            if spline.options.robust {
                // Cauchy's weights, since nothing can be called an outlier while the whole trial is off.
                let weigh = |s: &mut Sample| {
                    s.trust = 1.0 / (1.0 + metric.squared(s.residual) / (2.0 * median).powi(2))
                };
                samples.iter_mut().for_each(weigh);
            }
            let variance = median.powi(2) / 6.0 * lasting_time(&samples, &metric);
            let Some(step) = self.step(spline, &samples, variance / USUAL_OFFSET.powi(2)) else { break };
            let size = step.iter().map(|&twist| metric.norm(twist)).sum::<f64>();
            self.twists = [0, 1].map(|bone| self.twists[bone] + step[bone] * (1.0 / size.max(1.0)));
            if size < SLIGHT * median {
                break;
            }
        }
        Ok(median)
    }

    /// The best change of the twists, with the coordinates free to follow unless they were given.
    fn step<S: Shape>(&self, spline: &Fitter<'_, S>, samples: &[Sample], prior: f64) -> Option<[Twist; 2]> {
        let metric: Metric = spline.metric;
        let weighed = self.twists.map(|twist| metric.weigh(twist).to_array());
        let mut matrix = SMatrix::<f64, 12, 12>::identity() * prior;
        let mut pull = SVector::<f64, 12>::from_row_slice(weighed.as_flattened()) * -prior;
        let [of_parent, of_child] = self.twists.map(|twist| TwistMap::right_jacobian(-twist));
        for sample in samples {
            let (model, velocities) = spline.shape.at(&sample.q);
            let (residual, fall) = residual_with_map(&model, &sample.pose);
            let is_free = spline.options.given.is_none();
            let freedoms = velocities.map(|z| if is_free { metric.weigh(fall * z) } else { Twist::ZERO });
            let by_parent = fall * TwistMap::adjoint(&(model.inverse() * self.middle)) * of_parent * -1.0;
            let by_child = TwistMap::right_jacobian_inverse(residual) * of_child;
            let columns = [by_parent, by_child].map(|map| {
                Twist::UNITS.map(|unit| across(&freedoms, metric.weigh(map * metric.unweigh(unit))))
            });
            let jacobian = SMatrix::<f64, 6, 12>::from_iterator(
                columns.as_flattened().iter().flat_map(|z| z.to_array()),
            );
            matrix += jacobian.tr_mul(&jacobian) * sample.weight();
            pull += jacobian.tr_mul(&SVector::from(metric.weigh(residual).to_array())) * sample.weight();
        }
        let step = matrix.cholesky()?.solve(&pull);
        Some([0, 6].map(|start| metric.unweigh(Twist::from_slice(&step.as_slice()[start..]))))
    }
}
