//! Many runs of one skeleton, each from its own start and under its own inputs.

use std::sync::{Arc, Mutex, PoisonError};

use super::lanes::{Job, Lanes};
use super::threads::{Tick, WORK_PER_TICK};
use super::{Checkpoints, Rows, Threads, Width};
use crate::apart;
use crate::element::{Loads, Power};
use crate::error::{Error, Poll, Result};
use crate::model::Model;
use crate::step::{
    Abreast, Explicit, Input, Method, Output, Outputs, Settings, Simulation, Sweeps, unexplained_share,
};

/// With more links, the arrays of the implicit methods' lanes no longer fit in a cache.
pub const MOST_LINKS_ABREAST: usize = 256;

/// The starts must be usable positions and the rest finite.
#[derive(Clone, Copy)]
pub struct Rollouts<'a> {
    pub model: &'a Arc<Model>,
    /// The model of the rollout with an index, if their parameters differ.
    pub varied: Option<&'a (dyn Fn(usize) -> Result<Arc<Model>> + Sync)>,
    pub settings: Settings,
    pub steps: usize,
    /// `q`, `v` and `z`.
    pub starts: [Rows<'a>; 3],
    /// What drives the rollout with an index.
    pub input: &'a (dyn Fn(usize) -> Input<'a> + Sync),
    /// What each row keeps besides the state.
    pub record: &'a [Output],
    /// What messages call the first rollout.
    pub first_number: usize,
    /// For each rollout or for none: where it keeps states for its gradients.
    pub kept: &'a [Mutex<Checkpoints>],
}

/// Where `q`, `v` and `z` go: `steps + 1` rows for each rollout, which are NaN from a failed step on.
#[derive(Debug)]
pub struct Paths<'a> {
    pub states: [&'a mut [f64]; 3],
    /// As many rows of the outputs to record.
    pub outputs: &'a mut [f64],
    pub ok: &'a mut [bool],
}

/// The same for one rollout.
struct Path<'a> {
    states: [&'a mut [f64]; 3],
    widths: [usize; 3],
    outputs: &'a mut [f64],
    ok: bool,
    /// Above one if the run has, or in lanes may have, something to warn of; infinite unless that is its energy.
    doubt: f64,
    warnings: Vec<String>,
    kept: Option<&'a Mutex<Checkpoints>>,
}

impl Path<'_> {
    #[inline(always)]
    fn row(&mut self, row: usize) -> [&mut [f64]; 3] {
        let ([q, v, z], [nq, nv, nz]) = (&mut self.states, self.widths);
        [&mut q[row * nq..][..nq], &mut v[row * nv..][..nv], &mut z[row * nz..][..nz]]
    }

    fn record(&mut self, simulation: &mut Simulation, outputs: &mut Option<Outputs>) -> Result<()> {
        if let Some(outputs) = outputs {
            let width = outputs.width(simulation.model());
            outputs.write(simulation, &mut self.outputs[simulation.steps() as usize * width..][..width]);
        }
        let (state, rows) = (simulation.state(), self.row(simulation.steps() as usize));
        rows.into_iter()
            .zip([&state.q, &state.v, &state.z])
            .for_each(|(row, values)| row.copy_from_slice(values));
        let kept = self.kept.map(|kept| kept.lock().unwrap_or_else(PoisonError::into_inner));
        kept.map_or(Ok(()), |mut kept| kept.offer(simulation, simulation.steps()))
    }

    /// Takes in how a run has ended.
    fn end(&mut self, simulation: &mut Simulation, result: Result<()>) -> Result<()> {
        match result {
            Ok(()) => simulation.close_books(),
            Err(Error::Simulation(_)) => self.fail_from(simulation.steps() as usize + 1),
            Err(error) => return Err(error),
        }
        self.warnings = simulation.take_warnings();
        self.doubt = if self.warnings.is_empty() { 0.0 } else { f64::INFINITY };
        Ok(())
    }

    fn fail_from(&mut self, row: usize) {
        self.states.iter_mut().zip(self.widths).for_each(|(rows, width)| rows[row * width..].fill(f64::NAN));
        self.ok = false;
    }
}

impl Rollouts<'_> {
    /// Each rollout equals a [`Simulation`] bit for bit. Returns the warnings of one that has any.
    pub fn run(
        &self,
        mut into: Paths,
        (threads, widest): (Threads, Width),
        poll: Poll,
    ) -> Result<Vec<String>> {
        let (model, count, widths) = (&**self.model, into.ok.len(), self.starts.map(|rows| rows.width()));
        let mut paths = Vec::with_capacity(count);
        for _ in 0..count {
            let states = [0, 1, 2]
                .map(|k| into.states[k].split_off_mut(..(self.steps + 1) * widths[k]).unwrap_or_default());
            let size = (self.steps + 1) * Output::total_width(self.record, model);
            let outputs = into.outputs.split_off_mut(..size).unwrap_or_default();
            outputs.fill(f64::NAN);
            paths.push(Path {
                states,
                widths,
                outputs,
                ok: true,
                doubt: 0.0,
                warnings: Vec::new(),
                kept: self.kept.get(paths.len()),
            });
        }
        let work = (count * self.steps).saturating_mul(self.cost());
        let fits_lanes = self.varied.is_none()
            && match self.settings.method {
                Method::Sdirk2 | Method::Implicit => {
                    self.settings.tolerance.is_none() && model.visits() <= MOST_LINKS_ABREAST
                }
                // Closures need a scalar solver, and these lanes share their setpoints.
                Method::Euler | Method::Rk4 => {
                    model.elements.fit_lanes()
                        && model.resting_state.is_empty()
                        && !model.has_closures()
                        && self.record.is_empty()
                        && count > 0
                        && (self.input)(0).is_plain()
                }
                Method::Conserving => false,
            };
        let width =
            if fits_lanes { Width::for_items(count.div_ceil(threads.for_work(work))) } else { Width::One };
        width.min(widest).run(All { rollouts: self, paths: &mut paths, threads, work, poll })?;

        for (ok, path) in into.ok.iter_mut().zip(&paths) {
            *ok = path.ok;
        }
        // Of those whose energy is in doubt, only the worst is run again to find out.
        let worst = paths.iter().map(|path| path.doubt).filter(|doubt| doubt.is_finite()).fold(1.0, f64::max);
        let mut tried = false;
        for (index, path) in paths.iter_mut().enumerate() {
            if path.doubt != f64::INFINITY && (path.doubt != worst || std::mem::replace(&mut tried, true)) {
                continue;
            }
            if path.warnings.is_empty() {
                self.run_one(index, path, &mut |_| poll(1.0))?;
            }
            if !path.warnings.is_empty() {
                let number = self.first_number + index;
                return Ok(path.warnings.iter().map(|text| format!("rollout {number}: {text}")).collect());
            }
        }
        Ok(Vec::new())
    }

    /// The link visits of one step.
    pub(super) fn cost(&self) -> usize {
        self.model.visits()
            * match self.settings.method {
                Method::Euler => 1,
                Method::Rk4 => 4,
                Method::Sdirk2 | Method::Implicit | Method::Conserving => 16,
            }
    }

    /// Scratch for what is recorded besides the state.
    fn outputs(&self) -> Option<Outputs> {
        (!self.record.is_empty()).then(|| Outputs::new(self.model, self.record))
    }

    pub(super) fn start(&self, index: usize) -> Result<Simulation> {
        let model = self.varied.map_or_else(|| Ok(Arc::clone(self.model)), |model_of| model_of(index));
        let starts = self.starts.map(|rows| rows.get(index));
        model.and_then(|model| Simulation::new(model, self.settings, starts)).map_err(|error| {
            match matches!(error, Error::Input(_)) || self.varied.is_some() {
                true => error.at(format_args!("rollout {}", self.first_number + index)),
                false => error,
            }
        })
    }

    fn run_one(&self, index: usize, path: &mut Path, tick: Tick) -> Result<()> {
        let (mut simulation, total) = (self.start(index)?, self.steps * self.cost());
        let mut outputs = self.outputs();
        let mut record = |simulation: &mut Simulation| path.record(simulation, &mut outputs);
        record(&mut simulation)?;
        let mut ticked = 0;
        let mut poll = |fraction: f64| {
            let done = (fraction * total as f64) as usize;
            tick(done - std::mem::replace(&mut ticked, done))
        };
        let result = simulation.run(&(self.input)(index), self.steps as u64, record, &mut poll);
        path.end(&mut simulation, result)?;
        poll(1.0)
    }

    /// Runs the rollouts from `first` on under an implicit method, each in a lane of the `sweeps`.
    fn run_together(
        &self,
        sweeps: &mut dyn Sweeps,
        first: usize,
        paths: &mut [Path],
        tick: Tick,
    ) -> Result<()> {
        let (mut runs, mut paths, mut outputs) = (Vec::new(), Vec::from_iter(paths), self.outputs());
        for (index, path) in (first..).zip(&mut paths) {
            let mut simulation = self.start(index)?;
            path.record(&mut simulation, &mut outputs)?;
            runs.push((simulation, (self.input)(index)));
        }
        let stride = WORK_PER_TICK.div_ceil(runs.len() * self.cost());
        let (total, mut ticked) = (paths.len() * self.cost(), 0);
        for step in 0..self.steps {
            let results = Simulation::step_abreast(&mut runs, sweeps, step, &mut || tick(0))?;
            for (lane, result) in results.into_iter().enumerate().rev() {
                match result {
                    Ok(()) => paths[lane].record(&mut runs[lane].0, &mut outputs)?,
                    Err(_) => paths.remove(lane).end(&mut runs.remove(lane).0, result)?,
                }
            }
            if runs.is_empty() {
                break;
            }
            if step % stride == stride - 1 {
                tick((step + 1 - std::mem::replace(&mut ticked, step + 1)) * total)?;
            }
        }
        paths
            .into_iter()
            .zip(&mut runs)
            .try_for_each(|(path, (simulation, _))| path.end(simulation, Ok(())))?;
        tick((self.steps - ticked) * total)
    }

    /// Runs the rollouts from `first` on, one in each lane.
    fn run_abreast<T: Lanes>(
        &self,
        stepper: &mut Explicit<T>,
        first: usize,
        paths: &mut [Path],
        tick: Tick,
    ) -> Result<()> {
        let (model, last, Settings { method, dt, .. }) =
            (&**self.model, first + paths.len() - 1, self.settings);
        let (domains, stride) = (model.bounded_domains(), WORK_PER_TICK.div_ceil(T::LANES * self.cost()));
        // Spare lanes repeat the last rollout.
        let index = |lane: usize| (first + lane).min(last);
        let schedules: Option<Vec<_>> = (0..T::LANES).map(|lane| (self.input)(index(lane)).torques).collect();
        let [mut q, mut v, mut torques] = [model.nq, model.nv, model.nv].map(|size| vec![T::ZERO; size]);
        T::pack(&mut q, |lane| self.starts[0].get(index(lane)));
        T::pack(&mut v, |lane| self.starts[1].get(index(lane)));
        apart!(T, model.normalize(&mut q));
        let (initial, mut books) = (stepper.energy(model, &q, &v), Power::ZERO);
        for row in 0..=self.steps {
            if let Some(step) = row.checked_sub(1) {
                if let Some(schedules) = &schedules {
                    T::pack(&mut torques, |lane| schedules[lane].at(step));
                }
                let loads = Loads { torques: &torques, wrenches: &[], passive: Some(&model.setpoints) };
                let entered = stepper.step(method, model, [&mut q, &mut v, &mut []], &loads, dt);
                apart!(T, books.add(entered, 1.0));
                if row % stride == 0 || row == self.steps {
                    tick((step % stride + 1) * paths.len() * self.cost())?;
                }
            }
            let suspect = row > 0 && apart!(T, may_have_diverged(&q, &v));
            for (lane, path) in paths.iter_mut().enumerate().filter(|(_, path)| path.ok) {
                let [q_row, v_row, _] = path.row(row);
                T::unpack(&q, lane, q_row);
                T::unpack(&v, lane, v_row);
                if suspect && model.diverged(q_row, v_row).is_some() {
                    path.fail_from(row);
                } else if domains.iter().any(|(at, [low, high])| !(low..=high).contains(&&q_row[at.q])) {
                    path.doubt = f64::INFINITY;
                }
            }
            if suspect && !paths.iter().any(|path| path.ok) {
                return tick((self.steps - row) * paths.len() * self.cost());
            }
        }
        let energies = [initial, stepper.energy(model, &q, &v)];
        for (lane, path) in paths.iter_mut().enumerate().filter(|(_, path)| path.ok) {
            let books = Power { supplied: books.supplied.lane(lane), lost: books.lost.lane(lane) };
            let share = unexplained_share(energies.map(|energy| energy.map(|part| part.lane(lane))), books);
            path.doubt = path.doubt.max(share.min(f64::MAX));
        }
        tick(0)
    }
}

/// False only if [`Model::diverged`] would pass every lane.
#[inline(always)]
fn may_have_diverged<T: Lanes>(q: &[T], v: &[T]) -> bool {
    let mut sum = T::ZERO;
    for values in [q, v] {
        for &value in values {
            sum += value.abs();
        }
    }
    !(0..T::LANES).all(|lane| sum.lane(lane) < crate::model::LARGEST_VALUE)
}

struct All<'a, 'r, 'b, 'p> {
    rollouts: &'a Rollouts<'r>,
    paths: &'a mut [Path<'b>],
    threads: Threads,
    work: usize,
    poll: Poll<'p>,
}

impl Job for All<'_, '_, '_, '_> {
    type Output = Result<()>;

    fn one_by_one(self) -> Result<()> {
        let Self { rollouts, paths, threads, work, poll } = self;
        threads.share(
            paths.iter_mut(),
            work,
            poll,
            || (),
            |_, index, path, tick| rollouts.run_one(index, path, tick),
        )
    }

    fn in_lanes<T: Lanes>(self) -> Result<()> {
        let Self { rollouts, paths, threads, work, poll } = self;
        if rollouts.settings.method.is_implicit() {
            let sweeps = || Abreast::<T>::new(rollouts.model.welded());
            return threads.share(
                paths.chunks_mut(T::LANES),
                work,
                poll,
                sweeps,
                |sweeps, number, paths, tick| rollouts.run_together(sweeps, number * T::LANES, paths, tick),
            );
        }
        // What a simulation refuses of such a model does not depend on the start.
        rollouts.start(0)?;
        let stepper = || Explicit::<T>::new(rollouts.model);
        threads.share(paths.chunks_mut(T::LANES), work, poll, stepper, |stepper, number, paths, tick| {
            rollouts.run_abreast(stepper, number * T::LANES, paths, tick)
        })
    }
}
