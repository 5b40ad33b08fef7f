//! The alternation between a spline and the coordinates of its poses, on the unit domain.

use std::f64::consts::FRAC_PI_2;

use super::groups::{FOLDS, group_along_curve, group_over_surface, join_repeats, testing_folds};
use super::natural::Odometer;
use super::normal::Normal;
use super::robust::{lighten_crowds, reweigh};
use super::shape::{Locator, ORDER, Shape, grid, length, spans, through};
use super::sheet::Sheet;
use super::smoothing::{Limits, Problem, STIFFEST};
use super::{
    CLEAR_OF_NOISE, Coordinates, EXACT, FEW_ROUNDS, LINEAR_TURN, MOST_STEPS, Metric, Options, Progress,
    SLIGHT, Sample, range,
};
use crate::error::Result;
use crate::fail;
use crate::spatial::Vec3;
use crate::spline::Basis;

/// After a step that turns a control further than this, the linearisation is stale.
const STALE_TURN: f64 = 0.1;
/// The fit has settled when a round changes its residual by less than this share.
const SETTLED: f64 = 0.002;
/// More knots are tried when the bandwidth is below this share of their spacing.
const KNOTS_BIND: f64 = 0.6;
/// The least bandwidth, as a multiple of the scatter of poses that are held, or slide on a loop.
const HELD_BANDWIDTH: f64 = 0.7;
/// A wider bandwidth would shrink a closed curve, in the end to a point.
const WIDEST_ON_A_LOOP: f64 = 0.08;
/// Detail may make the spline this much longer. More is a trace of the errors, however well it predicts them.
pub const LENGTHENING: f64 = 1.25;
/// Poses are held where their angle puts them, as far as it can: distances count this many times less. Lasting
/// errors, such as an offset between trials, would otherwise shift whole stretches along the spline.
const ANGLE_FIRST: f64 = 4.0;
/// Blocks of time for choosing the smoothing. Longer ones would leave out one side of a hysteresis loop, which
/// the other side then predicts worse than a straight line does.
const BLOCKS: usize = 60;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// The poses find their coordinates afresh in each round.
    Sliding,
    Held,
}

pub struct Fitter<'a, S> {
    pub options: &'a Options,
    pub shape: S,
    pub samples: Vec<Sample>,
    pub metric: Metric,
    /// Whether the length scale follows the residuals. It stays fixed while starts are compared.
    pub learns_metric: bool,
    pub smoothing: Option<f64>,
    /// Whether it may get more knots before it [adopts](Self::adopt) other samples.
    pub refines: bool,
    /// What gives a surface its coordinates, unless they are given.
    sheet: Option<Sheet>,
    /// The folds that are held out in turn.
    testing: [bool; FOLDS],
}

/// Cubic bases on the unit domain.
pub fn unit_bases(spans: impl IntoIterator<Item = usize>, periodic: bool) -> Result<Vec<Basis>> {
    let outer = if periodic { 0 } else { ORDER - 1 };
    spans.into_iter().map(|spans| Basis::uniform(spans + outer, ORDER, [0.0, 1.0], periodic)).collect()
}

/// Stretches each coordinate so that the trusted samples span the unit domain. Returns their former ranges.
pub fn fill_unit_domain(samples: &mut [Sample], dof: usize) -> Result<Vec<[f64; 2]>> {
    let mut ranges = Vec::new();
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
        ranges.push([low, high]);
    }
    Ok(ranges)
}

impl<'a, S: Shape> Fitter<'a, S> {
    pub fn new(options: &'a Options, shape: S, samples: Vec<Sample>, metric: Metric) -> Self {
        Self {
            options,
            shape,
            samples,
            metric,
            learns_metric: false,
            smoothing: None,
            refines: true,
            sheet: None,
            testing: [true; FOLDS],
        }
    }

    pub fn dof(&self) -> usize {
        self.shape.bases().len()
    }

    pub fn length(&self) -> f64 {
        length(&self.shape, &self.metric)
    }

    /// Whether a surface is longer than a half circle over its sheet, which is as far as it can curl.
    pub fn is_buckled(&self) -> bool {
        self.sheet.is_some_and(|sheet| self.length() > FRAC_PI_2 * sheet.length(self.dof()))
    }

    pub fn rms(&self) -> f64 {
        self.metric.rms(&self.samples)
    }

    /// A residual that is surely like those of the trusted samples.
    pub fn reach(&self) -> f64 {
        let sizes = self.samples.iter().filter(|s| s.weight() > 0.0).map(|s| self.metric.norm(s.residual));
        2.0 * range(sizes)[1] + 1e-3 * self.length()
    }

    /// Alternates until the fit has settled, for at most `rounds` rounds.
    pub fn run(&mut self, rounds: usize, progress: &mut Progress<'_>) -> Result<()> {
        let is_found = self.options.given.is_none();
        let stage = if is_found && self.dof() == 1 { Stage::Sliding } else { Stage::Held };
        let mut may_refine = self.refines;
        for round in 0..rounds {
            if is_found && round > 0 {
                self.respace(progress)?;
            }
            let (before, metric) = (self.rms(), self.metric);
            let refined = self.improve(stage, may_refine, progress)?;
            // More knots may yet pay while sliding poses are settling.
            may_refine &= refined || (round < 2 && stage == Stage::Sliding);
            let is_trust_settled = self.measure(progress)?;
            // The coordinates may go on drifting without changing the spline, so only the residual counts.
            let change = (metric.rms(&self.samples) - before).abs();
            if is_trust_settled && change < SETTLED * before + 0.1 * EXACT * self.length() && round > 0 {
                break;
            }
        }
        Ok(())
    }

    /// Adds the detail that was too fine for sliding poses, while each is held at the coordinates that it found.
    pub fn add_detail(&mut self, progress: &mut Progress<'_>) -> Result<()> {
        let longest = LENGTHENING * self.length();
        let metric = self.metric;
        self.metric.length_scale *= ANGLE_FIRST;
        self.place(progress)?;
        self.respace(progress)?;
        self.metric = metric;
        let held: Vec<Coordinates> = self.samples.iter().map(|sample| sample.q).collect();
        for _ in 0..FEW_ROUNDS {
            self.samples.iter_mut().zip(&held).for_each(|(sample, &q)| sample.q = q);
            self.improve(Stage::Held, true, progress)?;
            self.stiffen_until(|shape| length(shape, &metric) <= longest, progress)?;
            if self.measure(progress)? {
                break;
            }
        }
        Ok(())
    }

    /// Raises a smoothing that was not given until the spline is acceptable, or as stiff as can be.
    pub fn stiffen_until(
        &mut self,
        is_acceptable: impl Fn(&S) -> bool,
        progress: &mut Progress<'_>,
    ) -> Result<()> {
        while self.options.smoothing.is_none() && !is_acceptable(&self.shape) {
            let Some(smoothing) = self.smoothing.filter(|&smoothing| smoothing < STIFFEST) else { break };
            self.smoothing = Some(STIFFEST.min(4.0 * smoothing));
            self.descend(self.linearize(progress)?, progress)?;
        }
        Ok(())
    }

    /// The best spline for the present coordinates. Returns whether it got more knots.
    fn improve(&mut self, stage: Stage, may_refine: bool, progress: &mut Progress<'_>) -> Result<bool> {
        if self.dof() == 1 {
            group_along_curve(&mut self.samples, FOLDS, BLOCKS);
        } else {
            if group_over_surface(&mut self.samples) {
                join_repeats(&mut self.samples);
            }
            self.testing = testing_folds(&self.samples, self.dof());
        }
        let (mut problem, mut refined) = (self.tune(stage, progress)?, false);
        while may_refine && self.options.controls.is_none() && self.knots_bind() {
            let Some(finer) = self.refined(&problem, stage, progress)? else { break };
            (problem, refined) = (finer, true);
        }
        self.descend(problem, progress)?;
        progress.advance();
        Ok(refined)
    }

    /// Goes on with other samples, whose trust is found from the present spline.
    pub fn adopt(&mut self, samples: Vec<Sample>, progress: &mut Progress<'_>) -> Result<()> {
        let reach = self.reach();
        (self.samples, self.refines) = (samples, true);
        self.place(progress)?;
        if self.options.robust {
            // The cut-off is measured among trusted samples, so first trust those that are like the old ones.
            let metric = self.metric;
            self.samples.iter_mut().for_each(|s| s.trust = f64::from(metric.norm(s.residual) <= reach));
        }
        self.judge();
        if self.dof() == 1 {
            lighten_crowds(&mut self.samples);
        }
        if self.options.given.is_none() { self.respace(progress) } else { Ok(()) }
    }

    /// The normal equations of the samples, in `count` sums. `sum_of` is given each sample with its index.
    pub fn normals(
        &self,
        count: usize,
        sum_of: impl Fn(usize, &Sample) -> usize,
        progress: &mut Progress<'_>,
    ) -> Result<Vec<Normal>> {
        let mut folds = vec![self.shape.empty_normal(); count];
        for (index, sample) in self.samples.iter().enumerate() {
            progress.poll_at(index)?;
            if sample.weight() > 0.0 {
                self.shape.add_sample(&mut folds[sum_of(index, sample)], sample, &self.metric);
            }
        }
        Ok(folds)
    }

    fn linearize(&self, progress: &mut Progress<'_>) -> Result<Problem> {
        let folds = self.normals(FOLDS, |_, sample| sample.group % FOLDS, progress)?;
        Ok(Problem::new(
            folds,
            self.testing,
            self.shape.roughness(self.options.penalty, &self.metric),
            self.options.penalty,
        ))
    }

    fn spacing(&self) -> f64 {
        1.0 / self.shape.bases().iter().map(spans).max().unwrap_or(1) as f64
    }

    /// Linearises, and chooses the smoothing. A given smoothing holds once the poses no longer slide.
    fn tune(&mut self, stage: Stage, progress: &mut Progress<'_>) -> Result<Problem> {
        let problem = self.linearize(progress)?;
        let least_bandwidth = match stage {
            _ if self.dof() > 1 || self.options.given.is_some() => 0.0,
            // Sliding poses feed any wave or hook that is short compared with their scatter. A loop has no ends to hook.
            Stage::Sliding if !self.options.periodic => CLEAR_OF_NOISE,
            _ => HELD_BANDWIDTH,
        };
        let limits = Limits {
            spacing: self.spacing(),
            widest: if self.options.periodic { WIDEST_ON_A_LOOP } else { 1.0 },
            bandwidth_per_miss: least_bandwidth / self.length(),
        };
        self.smoothing = match (stage, self.options.smoothing) {
            (Stage::Held, Some(given)) => Some(given),
            _ => {
                let chosen = problem.choose(self.smoothing, &limits, progress)?;
                Some(self.borne_out(chosen, &limits, progress)?)
            }
        };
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
    fn refined(
        &mut self,
        coarse: &Problem,
        stage: Stage,
        progress: &mut Progress<'_>,
    ) -> Result<Option<Problem>> {
        let bases =
            unit_bases(self.shape.bases().iter().map(|basis| 2 * spans(basis)), self.options.periodic)?;
        let before = (self.shape.clone(), self.smoothing);
        self.rebuild(bases, progress)?;
        let problem = self.tune(stage, progress)?;
        let mut score = |problem: &Problem, smoothing: Option<f64>| -> Result<f64> {
            Ok(problem.held_out(smoothing.unwrap_or(0.0), progress)?.iter().sum())
        };
        if score(&problem, self.smoothing)?
            < (1.0 - SLIGHT) * score(coarse, before.1)? - (EXACT * length(&before.0, &self.metric)).powi(2)
        {
            return Ok(Some(problem));
        }
        (self.shape, self.smoothing) = before;
        Ok(None)
    }

    /// Gauss-Newton steps at fixed coordinates.
    fn descend(&mut self, mut problem: Problem, progress: &mut Progress<'_>) -> Result<()> {
        for _ in 0..MOST_STEPS {
            let mut step = problem.step(self.smoothing.unwrap_or(0.0))?;
            let turn = range(step.chunks(6).map(|control| Vec3::from_slice(control).norm()))[1];
            step.iter_mut().for_each(|x| *x *= (LINEAR_TURN / turn).min(1.0));
            self.shape = self.shape.moved(&step)?;

            if turn < STALE_TURN {
                break;
            }
            problem = self.linearize(progress)?;
        }
        Ok(())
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
        if self.learns_metric {
            self.metric = self.metric.balanced(&self.samples);
        }
    }

    /// Places and judges the samples. Returns whether their trust has stayed about the same.
    fn measure(&mut self, progress: &mut Progress<'_>) -> Result<bool> {
        let before: Vec<f64> = self.samples.iter().map(|sample| sample.trust).collect();
        self.place(progress)?;
        self.judge();
        let change: f64 =
            self.samples.iter().zip(before).map(|(sample, old)| (sample.trust - old).abs()).sum();
        Ok(change < 0.5 + 1e-3 * self.samples.len() as f64)
    }

    /// Keeps the coordinates from drifting. They fill the domain; a curve's is proportional to its length, and a
    /// surface's are those of the flat sheet.
    pub fn respace(&mut self, progress: &mut Progress<'_>) -> Result<()> {
        let dof = self.dof();
        if dof > 1 {
            let sheet = Sheet::through(&self.samples, self.metric).snug(&self.samples, dof);
            self.samples.iter_mut().for_each(|sample| sample.q = sheet.coordinates(&sample.pose, dof));
            self.sheet = Some(sheet.over(&fill_unit_domain(&mut self.samples, dof)?));
            return self.rebuild(self.shape.bases().to_vec(), progress);
        }
        let odometer = Odometer::new(&self.shape, [0.0, 1.0], |velocity| self.metric.norm(velocity));
        let total = odometer.total().max(f64::MIN_POSITIVE);
        self.samples.iter_mut().for_each(|sample| sample.q[0] = odometer.reading(sample.q[0]) / total);
        if !self.options.periodic {
            fill_unit_domain(&mut self.samples, dof)?;
        }
        Ok(())
    }

    /// Much the same spline on other bases, or over a new sheet.
    fn rebuild(&mut self, bases: Vec<Basis>, progress: &mut Progress<'_>) -> Result<()> {
        let Some(sheet) = self.sheet else {
            self.shape = S::near(bases, |q| self.shape.at(q).0)?;
            return Ok(());
        };
        let places = grid(&bases, |basis| 2 * basis.count() - 2);
        let targets: Vec<_> = places.into_iter().map(|q| (q, sheet.pose(&q))).collect();
        self.shape = through(S::near(bases, |q| sheet.pose(q))?, &targets, &self.metric)?.relaxed();
        match self.smoothing {
            Some(smoothing) if smoothing < STIFFEST => self.descend(self.linearize(progress)?, progress),
            _ => Ok(()),
        }
    }
}
