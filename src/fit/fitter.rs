//! The alternation between a spline and the coordinates of its poses, on the unit domain.

use super::natural::Odometer;
use super::normal::Normal;
use super::robust::reweigh;
use super::shape::{Locator, ORDER, Shape, length, lengths, spans};
use super::smoothing::{FOLDS, Limits, Problem, assign_groups};
use super::{Metric, Options, Progress, Sample, range};
use crate::error::Result;
use crate::fail;
use crate::spatial::Vec3;
use crate::spline::Basis;

/// No control turns further in one step, in radians.
const LARGEST_TURN: f64 = 0.5;
/// After a step that turns a control further than this, the linearisation is stale.
const STALE_TURN: f64 = 0.1;
const MOST_STEPS: usize = 15;
/// The fit has settled when a round moves it by this share of the residual.
const SETTLED: f64 = 0.01;
/// More knots are tried when the bandwidth is below this share of their spacing.
const KNOTS_BIND: f64 = 0.6;

pub struct Fitter<'a, S> {
    pub options: &'a Options,
    pub shape: S,
    pub samples: Vec<Sample>,
    pub metric: Metric,
    pub smoothing: Option<f64>,
    /// Whether the samples' groups are whole trials.
    pub by_trials: bool,
}

/// Cubic bases on the unit domain.
pub fn unit_bases(spans: impl IntoIterator<Item = usize>, periodic: bool) -> Result<Vec<Basis>> {
    let outer = if periodic { 0 } else { ORDER - 1 };
    spans.into_iter().map(|spans| Basis::uniform(spans + outer, ORDER, [0.0, 1.0], periodic)).collect()
}

/// Stretches each coordinate so that the trusted samples span the unit domain.
pub fn fill_unit_domain(samples: &mut [Sample], dof: usize) -> Result<()> {
    for axis in 0..dof {
        let [low, high] =
            range(samples.iter().filter(|sample| sample.weight() > 0.0).map(|sample| sample.q[axis]));
        if high - low < 1e-12 {
            match dof {
                1 => fail!(Input, "the poses show no motion, apart from a few outliers"),
                _ => fail!(Input, "the poses do not move in {dof} independent ways"),
            }
        }
        samples.iter_mut().for_each(|sample| sample.q[axis] = (sample.q[axis] - low) / (high - low));
    }
    Ok(())
}

impl<'a, S: Shape> Fitter<'a, S> {
    pub fn new(options: &'a Options, shape: S, samples: Vec<Sample>, metric: Metric) -> Self {
        Self { options, shape, samples, metric, smoothing: options.smoothing, by_trials: false }
    }

    fn dof(&self) -> usize {
        self.shape.bases().len()
    }

    pub fn length(&self) -> f64 {
        length(&self.shape, &self.metric)
    }

    pub fn rms(&self) -> f64 {
        self.metric.rms(&self.samples)
    }

    /// Alternates until the fit has settled, for at most `rounds` rounds.
    pub fn run(&mut self, rounds: usize, progress: &mut Progress<'_>) -> Result<()> {
        let mut may_refine = self.options.controls.is_none();
        for round in 0..rounds {
            if self.options.given.is_none() && round > 0 {
                self.respace()?;
            }
            self.by_trials = assign_groups(&mut self.samples, self.shape.bases().len());
            let mut problem = self.tune(progress)?;
            while may_refine && self.knots_bind() {
                match self.refined(&problem, progress)? {
                    Some(finer) => problem = finer,
                    // More knots may yet pay once the coordinates have settled.
                    None if round < 2 => break,
                    None => may_refine = false,
                }
            }
            let movement = self.descend(problem, progress)?;
            let trust: Vec<f64> = self.samples.iter().map(|sample| sample.trust).collect();
            self.measure(progress)?;
            let change: f64 =
                self.samples.iter().zip(trust).map(|(sample, old)| (sample.trust - old).abs()).sum();
            let still =
                movement < SETTLED * self.rms() + 1e-12 && change < 0.5 + 1e-3 * self.samples.len() as f64;
            if still && round > 0 {
                break;
            }
        }
        Ok(())
    }

    /// Goes on with other samples, whose trust is found from the present spline.
    pub fn adopt(&mut self, samples: Vec<Sample>, progress: &mut Progress<'_>) -> Result<()> {
        let reach =
            range(self.samples.iter().filter(|s| s.weight() > 0.0).map(|s| self.metric.norm(s.residual)))[1];
        self.samples = samples;
        self.place(progress)?;
        if self.options.robust {
            // The cut-off is measured among trusted samples, so first trust those that are like the old ones.
            let reach = 2.0 * reach + 1e-3 * self.length();
            let metric = self.metric;
            self.samples.iter_mut().for_each(|s| s.trust = f64::from(metric.norm(s.residual) <= reach));
        }
        self.judge();
        if self.options.given.is_none() { self.respace() } else { Ok(()) }
    }

    /// The normal equations of the samples, in `count` sums by their group.
    pub fn normals(&self, count: usize, progress: &mut Progress<'_>) -> Result<Vec<Normal>> {
        let mut folds = vec![self.shape.empty_normal(); count];
        for (index, sample) in self.samples.iter().enumerate() {
            progress.poll_at(index)?;
            if sample.weight() > 0.0 {
                let fold = &mut folds[sample.group % count];
                self.shape.add_pose(fold, &sample.q, &sample.pose, sample.weight(), &self.metric);
                fold.weight += sample.weight();
            }
        }
        Ok(folds)
    }

    pub fn linearize(&self, progress: &mut Progress<'_>) -> Result<Problem> {
        let folds = self.normals(FOLDS, progress)?;
        Ok(Problem::new(
            folds,
            self.shape.roughness(self.options.penalty, &self.metric),
            self.options.penalty,
        ))
    }

    fn spacing(&self) -> f64 {
        1.0 / self.shape.bases().iter().map(spans).max().unwrap_or(1) as f64
    }

    /// Linearises, and chooses the smoothing unless it is given.
    fn tune(&mut self, progress: &mut Progress<'_>) -> Result<Problem> {
        let problem = self.linearize(progress)?;
        if self.options.smoothing.is_none() {
            let shortest = || range(lengths(&self.shape, &self.metric))[0];
            let limits = Limits {
                spacing: self.spacing(),
                sliding_length: self.options.given.is_none().then(shortest),
            };
            self.smoothing = Some(problem.choose(self.smoothing, &limits, progress)?);
        }
        Ok(problem)
    }

    fn knots_bind(&self) -> bool {
        let spans = spans(&self.shape.bases()[0]);
        let affordable = 2 * spans <= S::most_spans(self.dof())
            && (2 * spans).pow(self.dof() as u32) <= self.samples.len();
        affordable
            && self.options.penalty.bandwidth(self.smoothing.unwrap_or(0.0)) < KNOTS_BIND * self.spacing()
    }

    /// Halves the spacing of the knots, if that predicts held-out poses better.
    fn refined(&mut self, coarse: &Problem, progress: &mut Progress<'_>) -> Result<Option<Problem>> {
        let bases =
            unit_bases(self.shape.bases().iter().map(|basis| 2 * spans(basis)), self.options.periodic)?;
        let finer = S::near(bases, |q| self.shape.at(q).0)?;
        let before = (std::mem::replace(&mut self.shape, finer), self.smoothing);
        let problem = self.tune(progress)?;
        let mut score = |problem: &Problem, smoothing: Option<f64>| -> Result<f64> {
            Ok(problem.held_out(smoothing.unwrap_or(0.0), progress)?.iter().sum())
        };
        if score(&problem, self.smoothing)? < 0.999 * score(coarse, before.1)? - 1e-18 {
            return Ok(Some(problem));
        }
        (self.shape, self.smoothing) = before;
        Ok(None)
    }

    /// Gauss-Newton steps at fixed coordinates. Returns how far they moved the spline, in the mean.
    fn descend(&mut self, mut problem: Problem, progress: &mut Progress<'_>) -> Result<f64> {
        let mut movement = 0.0;
        for _ in 0..MOST_STEPS {
            let mut step = problem.step(self.smoothing.unwrap_or(0.0))?;
            let turn = range(step.chunks(6).map(|control| Vec3::from_slice(control).norm()))[1];
            step.iter_mut().for_each(|x| *x *= (LARGEST_TURN / turn).min(1.0));
            self.shape = self.shape.moved(&step)?;
            movement += (problem.data.movement(&step).max(0.0) / problem.data.weight).sqrt();
            if turn < STALE_TURN {
                break;
            }
            problem = self.linearize(progress)?;
        }
        Ok(movement)
    }

    /// Finds each sample's residual, and its coordinates unless they are given.
    fn place(&mut self, progress: &mut Progress<'_>) -> Result<()> {
        let locator = Locator::new(&self.shape, self.metric);
        let tolerance = 1e-3 * self.rms().min(0.01) + 1e-12;
        for (index, sample) in self.samples.iter_mut().enumerate() {
            progress.poll_at(index)?;
            (sample.q, sample.residual) = match self.options.given {
                Some(_) => (sample.q, (self.shape.at(&sample.q).0.inverse() * sample.pose).log()),
                None => locator.locate(&sample.pose, Some(sample.q), tolerance),
            };
        }
        Ok(())
    }

    /// Learns the trust and the length scale from the residuals.
    fn judge(&mut self) {
        if self.options.robust {
            let (dof, length) = (self.dof(), self.length());
            reweigh(&mut self.samples, dof, &self.metric, length);
        }
        if self.options.metric.is_none() {
            self.metric = self.metric.balanced(&self.samples);
        }
    }

    fn measure(&mut self, progress: &mut Progress<'_>) -> Result<()> {
        self.place(progress)?;
        self.judge();
        Ok(())
    }

    /// Keeps the coordinates from drifting: they fill the domain, and a curve's is proportional to its length.
    fn respace(&mut self) -> Result<()> {
        if self.dof() == 1 {
            let odometer = Odometer::new(&self.shape, [0.0, 1.0], |velocity| self.metric.norm(velocity));
            let total = odometer.total().max(f64::MIN_POSITIVE);
            self.samples.iter_mut().for_each(|sample| sample.q[0] = odometer.reading(sample.q[0]) / total);
        }
        if self.options.periodic {
            Ok(())
        } else {
            fill_unit_domain(&mut self.samples, self.shape.bases().len())
        }
    }
}
