//! How well a finished fit is known: fits to resampled data, and splines that the data cannot tell from it.
//!
//! Each is one Gauss-Newton step from the fit, which is exact to first order in their difference.

use std::collections::BTreeMap;

use nalgebra::{DMatrix, DVector};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

use super::lasting::correlation_time;
use super::normal::{Columns, Normal};
use super::shape::Shape;
use super::smoothing::undetermined;
use super::{Coordinates, Metric, Penalty, Progress, Sample};
use crate::error::{Poll, Result};
use crate::linalg::banded::Cholesky;
use crate::spatial::{Pose, Twist};

/// Poses are given their errors together in about this many cells of the domain.
const CELLS: f64 = 400.0;
/// Random vectors from which a trace is estimated.
const PROBES: usize = 30;
/// The residuals are taken to show at least this share of the errors' variance; the fit has absorbed the rest.
const LEAST_SHOWN: f64 = 0.25;

/// A fitted spline with the poses that it was fitted to, at their coordinates.
pub struct Finished<S> {
    pub shape: S,
    pub samples: Vec<Sample>,
    pub metric: Metric,
    pub penalty: Penalty,
    pub smoothing: f64,
}

impl<S: Shape> Finished<S> {
    /// The normal equations of each of the samples' groups.
    fn by_group(&self, progress: &mut Progress<'_>) -> Result<Vec<Normal>> {
        let count = self.samples.iter().map(|sample| sample.group + 1).max().unwrap_or(1);
        let mut sums = vec![self.shape.empty_normal(); count];
        for (index, sample) in self.samples.iter().enumerate() {
            progress.poll_at(index)?;
            self.shape.add_sample(&mut sums[sample.group], sample, &self.metric);
        }
        Ok(sums)
    }

    /// The penalty on a step away from the fit, for the data's whole weight.
    fn stiffness(&self) -> Normal {
        let weight: f64 = self.samples.iter().map(Sample::weight).sum();
        let mut stiffness = self.shape.empty_normal();
        stiffness.add_matrix(&self.shape.roughness(self.penalty, &self.metric), self.smoothing * weight);
        stiffness
    }

    /// For each draw, which says how often each group counts, the poses of the refitted spline at `places`.
    pub fn resampled(&self, draws: &[&[f64]], places: &[Coordinates], poll: Poll<'_>) -> Result<Vec<Pose>> {
        let mut progress = Progress { poll, done: 0.0 };
        let (groups, mut balance) = (self.by_group(&mut progress)?, self.stiffness());
        // At the fit, the penalty pulls just as hard as all the data do.
        groups.iter().for_each(|group| balance.add_pulls(group, -1.0));
        let mut poses = Vec::with_capacity(draws.len() * places.len());
        for draw in draws {
            progress.poll()?;
            let mut normal = balance.clone();
            groups.iter().zip(*draw).for_each(|(group, &times)| normal.add_scaled(group, times));
            let replicate = self.shape.moved(&normal.solve().ok_or_else(undetermined)?)?;
            poses.extend(places.iter().map(|q| replicate.at(q).0));
        }
        Ok(poses)
    }
}

fn gaussians(random: &mut Pcg64, count: usize) -> Vec<f64> {
    let one = |_| {
        let (size, turn) = (1.0 - random.random::<f64>(), random.random::<f64>());
        (-2.0 * size.ln()).sqrt() * (std::f64::consts::TAU * turn).cos()
    };
    (0..count).map(one).collect()
}

fn add_to(sum: &mut [f64], terms: &[f64], factor: f64) {
    sum.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
}

/// Adds the pull on the controls of a weighed residual.
fn add_pull(pull: &mut [f64], derivatives: &[(usize, Columns)], residual: Twist) {
    for (control, columns) in derivatives {
        add_to(&mut pull[6 * control..], &columns.map(|column| column.dot(residual)), 1.0);
    }
}

/// How one bone's controls respond to errors of its poses.
struct Response {
    /// Of the penalised normal matrix, and of the penalty's part of it.
    factor: Cholesky,
    penalty_factor: Cholesky,
    /// The pull of all the residuals.
    pull: Vec<f64>,
    /// For each trial, its pull less its share of the whole.
    trial_pulls: Vec<Vec<f64>>,
    /// For each cell with poses, the derivatives there and the sum of their squared weights.
    cells: BTreeMap<usize, (Vec<(usize, Columns)>, f64)>,
    /// Each sample's weighed residual, less its trial's mean.
    scatter: Vec<Twist>,
}

impl Response {
    fn new<S: Shape>(fit: &Finished<S>, progress: &mut Progress<'_>) -> Result<Self> {
        let bases = fit.shape.bases();
        let side = CELLS.powf(1.0 / bases.len() as f64).round();
        let cell_of = |q: &Coordinates| {
            bases.iter().zip(q).fold(0, |cell, (basis, x)| {
                let [low, high] = basis.domain();
                let share = (x - low) / (high - low);
                let share = if basis.is_periodic() { share.rem_euclid(1.0) } else { share };
                cell * side as usize + (share * side).min(side - 1.0) as usize
            })
        };
        let stiffness = fit.stiffness();
        let (mut normal, mut cells) = (stiffness.clone(), BTreeMap::new());
        let (mut trial_pulls, mut weights, mut scatter) = (Vec::new(), Vec::new(), Vec::new());
        for trial in fit.samples.chunk_by(|a, b| a.trial == b.trial) {
            let (mut pull, mut sum) = (vec![0.0; normal.pull().len()], Twist::ZERO);
            for sample in trial {
                progress.poll_at(scatter.len())?;
                let (residual, derivatives) = fit.shape.derivatives(&sample.q, &sample.pose, &fit.metric);
                fit.shape.add_sample(&mut normal, sample, &fit.metric);
                add_pull(&mut pull, &derivatives, residual * sample.weight());
                cells.entry(cell_of(&sample.q)).or_insert((derivatives, 0.0)).1 += sample.weight().powi(2);
                sum += residual;
                scatter.push(residual);
            }
            let start = scatter.len() - trial.len();
            scatter[start..].iter_mut().for_each(|r| *r -= sum * (1.0 / trial.len() as f64));
            trial_pulls.push(pull);
            weights.push(trial.iter().map(Sample::weight).sum::<f64>());
        }
        let pull = normal.pull().to_vec();
        for (trial_pull, weight) in trial_pulls.iter_mut().zip(weights) {
            add_to(trial_pull, &pull, -weight / normal.weight);
        }
        let penalty_factor = stiffness.root().ok_or_else(undetermined)?;
        let factor = normal.factor().ok_or_else(undetermined)?;
        Ok(Self { factor, penalty_factor, pull, trial_pulls, cells, scatter })
    }

    /// The pull of an error of each pose, given by its cell.
    fn pull_of(&self, mut error: impl FnMut(usize) -> Twist) -> Vec<f64> {
        let mut pull = vec![0.0; self.pull.len()];
        for (&cell, (derivatives, squares)) in &self.cells {
            add_pull(&mut pull, derivatives, error(cell) * squares.sqrt());
        }
        pull
    }

    /// How much of the cost a pull can remove.
    fn size(&self, pull: &[f64]) -> f64 {
        let mut step = pull.to_vec();
        self.factor.solve(&mut step);
        step.iter().zip(pull).map(|(x, pull)| x * pull).sum()
    }

    /// The mean size of the pull of random errors.
    fn expected_size(&self, mut error: impl FnMut() -> Twist) -> f64 {
        (0..PROBES).map(|_| self.size(&self.pull_of(|_| error()))).sum::<f64>() / PROBES as f64
    }
}

/// A square root of the covariance that independent errors of all the bones would need, to sway the fit as much
/// as the real ones do. Those last over several frames, and may be shared, as when the parent is mistracked.
fn error_root<S>(bones: &[Finished<S>], responses: &[Response], random: &mut Pcg64) -> DMatrix<f64> {
    let size = 6 * bones.len();
    let mut scales = Vec::with_capacity(size);
    for response in responses {
        let count = response.scatter.len() as f64;
        let freedoms = response.expected_size(|| Twist::from_slice(&gaussians(random, 6))) / 6.0;
        scales.extend((0..6).map(|part| {
            let time = correlation_time(response.scatter.iter().map(|r| r.to_array()[part]).collect());
            (time / (count - freedoms * time).max(LEAST_SHOWN * count)).sqrt()
        }));
    }
    let (mut covariance, mut next) = (DMatrix::zeros(size, size), vec![0; bones.len()]);
    let frame_of = |bone: usize, index: usize| bones[bone].samples.get(index).map(|sample| sample.frame);
    while let Some(frame) = (0..bones.len()).filter_map(|bone| frame_of(bone, next[bone])).min() {
        let mut row = DVector::zeros(size);
        for (bone, index) in next.iter_mut().enumerate() {
            if frame_of(bone, *index) == Some(frame) {
                let parts = responses[bone].scatter[*index].to_array();
                (0..6).for_each(|part| row[6 * bone + part] = parts[part] * scales[6 * bone + part]);
                *index += 1;
            }
        }
        covariance.ger(1.0, &row, &row, 1.0);
    }
    let eigen = covariance.symmetric_eigen();
    eigen.eigenvectors * DMatrix::from_diagonal(&eigen.eigenvalues.map(|value: f64| value.max(0.0).sqrt()))
}

/// Draws sets of splines, one for each bone, from the posterior of their fits.
///
/// A draw is the response to three random pulls: of errors like the residuals within trials; of the trials
/// themselves, as far as they differ by more than such errors would make them; and of the penalty, which stands
/// for the detail that it may have smoothed away.
pub struct Posterior<'a, S> {
    bones: &'a [Finished<S>],
    responses: Vec<Response>,
    root: DMatrix<f64>,
    /// For each bone, the factors of its trials' pulls and of the penalty's.
    factors: Vec<[f64; 2]>,
    random: Pcg64,
}

impl<'a, S: Shape> Posterior<'a, S> {
    /// `widening` allows, for each bone, for the spread of its trials being estimated from a few.
    pub fn new(bones: &'a [Finished<S>], widening: &[f64], seed: u64, poll: Poll<'_>) -> Result<Self> {
        let mut progress = Progress { poll, done: 0.0 };
        let responses: Vec<Response> =
            bones.iter().map(|bone| Response::new(bone, &mut progress)).collect::<Result<_>>()?;
        // The spread must not depend on the seed.
        let mut random = Pcg64::seed_from_u64(0);
        let root = error_root(bones, &responses, &mut random);
        let factors = responses.iter().zip(widening).enumerate().map(|(bone, (response, widening))| {
            let (own, trials) = (root.rows(6 * bone, 6), response.trial_pulls.len() as f64);
            let error = || {
                Twist::from_slice((own * DVector::from_vec(gaussians(&mut random, own.ncols()))).as_slice())
            };
            let by_chance = response.expected_size(error) * (trials - 1.0) / trials;
            let observed: f64 = response.trial_pulls.iter().map(|pull| response.size(pull)).sum();
            let excess = if trials > 1.0 { (1.0 - by_chance / observed).max(0.0) } else { 0.0 };
            [widening * (excess * trials / (trials - 1.0).max(1.0)).sqrt(), own.norm() / 6f64.sqrt()]
        });
        let factors = factors.collect();
        Ok(Self { bones, responses, root, factors, random: Pcg64::seed_from_u64(seed) })
    }

    /// One spline for each bone. A step that would leave no valid joint is halved until it does.
    pub fn draw(&mut self) -> Vec<S> {
        let random = &mut self.random;
        let mut errors: BTreeMap<usize, DVector<f64>> = BTreeMap::new();
        let mut of_trials: BTreeMap<usize, f64> = BTreeMap::new();
        let one = |(index, bone): (usize, &Finished<S>)| {
            let (response, [between, hidden]) = (&self.responses[index], self.factors[index]);
            let mut step = response.pull_of(|cell| {
                let fresh = || &self.root * DVector::from_vec(gaussians(random, self.root.ncols()));
                Twist::from_slice(&errors.entry(cell).or_insert_with(fresh).as_slice()[6 * index..])
            });
            for (trial, pull) in bone.samples.chunk_by(|a, b| a.trial == b.trial).zip(&response.trial_pulls) {
                let amount = *of_trials.entry(trial[0].trial).or_insert_with(|| gaussians(random, 1)[0]);
                add_to(&mut step, pull, between * amount);
            }
            let detail = response.penalty_factor.lower_times(&gaussians(random, step.len()));
            add_to(&mut step, &detail, hidden);
            add_to(&mut step, &response.pull, 1.0);
            response.factor.solve(&mut step);
            for _ in 0..f64::MANTISSA_DIGITS {
                if let Some(shape) = bone.shape.moved(&step).ok().filter(Shape::has_full_rank) {
                    return shape;
                }
                step.iter_mut().for_each(|x| *x *= 0.5);
            }
            bone.shape.clone()
        };
        self.bones.iter().enumerate().map(one).collect()
    }
}
