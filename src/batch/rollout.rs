//! Many runs of one skeleton, each from its own start and under its own torques.

use std::sync::Arc;

use super::lanes::{Job, Lanes};
use super::threads::{Tick, WORK_PER_TICK};
use super::{Rows, Threads, Width};
use crate::apart;
use crate::error::{Error, Poll, Result};
use crate::forces::Loads;
use crate::integrate::{Explicit, Method, Simulation};
use crate::model::Model;

/// The starts must be usable positions and the rest finite.
#[derive(Clone, Copy, Debug)]
pub struct Rollouts<'a> {
    pub model: &'a Arc<Model>,
    pub method: Method,
    pub dt: f64,
    pub steps: usize,
    pub q: Rows<'a>,
    pub v: Rows<'a>,
    /// `steps` vectors for each rollout.
    pub torques: Rows<'a>,
    /// What messages call the first rollout.
    pub first_number: usize,
}

/// Where the results go: `steps + 1` rows for each rollout, which are NaN from a failed step on.
#[derive(Debug)]
pub struct Paths<'a> {
    pub q: &'a mut [f64],
    pub v: &'a mut [f64],
    pub ok: &'a mut [bool],
}

/// The same for one rollout.
struct Path<'a> {
    q: &'a mut [f64],
    v: &'a mut [f64],
    ok: bool,
    /// Whether the run has, or in lanes may have, something to warn of.
    doubtful: bool,
    warnings: Vec<String>,
}

impl Path<'_> {
    fn row(&mut self, model: &Model, row: usize) -> (&mut [f64], &mut [f64]) {
        (&mut self.q[row * model.nq..][..model.nq], &mut self.v[row * model.nv..][..model.nv])
    }

    fn fail_from(&mut self, model: &Model, row: usize) {
        self.q[row * model.nq..].fill(f64::NAN);
        self.v[row * model.nv..].fill(f64::NAN);
        self.ok = false;
    }
}

impl Rollouts<'_> {
    /// Each rollout equals a [`Simulation`] bit for bit. Returns the warnings of the first that has any.
    pub fn run(&self, into: Paths, (threads, widest): (Threads, Width), poll: Poll) -> Result<Vec<String>> {
        let (model, count) = (&**self.model, into.ok.len());
        let (mut q, mut v) = (into.q, into.v);
        let mut paths = Vec::with_capacity(count);
        for _ in 0..count {
            let [q, v] = [(&mut q, model.nq), (&mut v, model.nv)]
                .map(|(rest, width)| rest.split_off_mut(..(self.steps + 1) * width).unwrap_or_default());
            paths.push(Path { q, v, ok: true, doubtful: false, warnings: Vec::new() });
        }
        let work = (count * self.steps).saturating_mul(self.cost());
        // Tethers start at poses that differ between the rollouts, and closures need a scalar solver.
        let fits_lanes = matches!(self.method, Method::Euler | Method::Rk4)
            && model.tethers.is_empty()
            && !model.has_closures();
        let width =
            if fits_lanes { Width::for_items(count.div_ceil(threads.for_work(work))) } else { Width::One };
        width.min(widest).run(All { rollouts: self, paths: &mut paths, threads, work, poll })?;

        for (ok, path) in into.ok.iter_mut().zip(&paths) {
            *ok = path.ok;
        }
        for (index, path) in paths.iter_mut().enumerate().filter(|(_, path)| path.doubtful) {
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
    fn cost(&self) -> usize {
        self.model.visits()
            * match self.method {
                Method::Euler => 1,
                Method::Rk4 => 4,
                Method::Implicit | Method::Conserving => 16,
            }
    }

    fn start(&self, index: usize) -> Result<Simulation> {
        Simulation::new(Arc::clone(self.model), self.method, self.dt, self.q.get(index), self.v.get(index))
            .map_err(|error| match error {
                Error::Input(_) => error.at(format_args!("rollout {}", self.first_number + index)),
                _ => error,
            })
    }

    /// The steps between two ticks.
    fn stride(&self, lanes: usize) -> usize {
        match self.method {
            Method::Euler | Method::Rk4 => WORK_PER_TICK.div_ceil(lanes * self.cost()),
            // With contacts, even a few bodies can take long.
            _ => 1,
        }
    }

    fn run_one(&self, index: usize, path: &mut Path, tick: Tick) -> Result<()> {
        let (model, mut simulation, stride) = (&**self.model, self.start(index)?, self.stride(1));
        for row in 0..=self.steps {
            if let Some(step) = row.checked_sub(1) {
                let torques = &self.torques.get(index)[step * model.nv..][..model.nv];
                match simulation.step(torques, &[], &mut || tick(0)) {
                    Err(Error::Simulation(_)) => {
                        path.fail_from(model, row);
                        tick((self.steps - step) * self.cost())?;
                        break;
                    }
                    other => other?,
                }
                if row % stride == 0 || row == self.steps {
                    tick((step % stride + 1) * self.cost())?;
                }
            }
            let (q, v) = path.row(model, row);
            q.copy_from_slice(&simulation.state().q);
            v.copy_from_slice(&simulation.state().v);
        }
        path.warnings = std::mem::take(&mut simulation.warnings);
        path.doubtful = !path.warnings.is_empty();
        tick(0)
    }

    /// Runs the rollouts from `first` on, one in each lane.
    fn run_abreast<T: Lanes>(
        &self,
        stepper: &mut Explicit<T>,
        first: usize,
        paths: &mut [Path],
        tick: Tick,
    ) -> Result<()> {
        let (model, last, stride) = (&**self.model, first + paths.len() - 1, self.stride(T::LANES));
        let domains = model.bounded_domains();
        // Spare lanes repeat the last rollout.
        let index = |lane: usize| (first + lane).min(last);
        let [mut q, mut v, mut torques] = [model.nq, model.nv, model.nv].map(|size| vec![T::ZERO; size]);
        T::pack(&mut q, |lane| self.q.get(index(lane)));
        T::pack(&mut v, |lane| self.v.get(index(lane)));
        apart!(T, model.normalize(&mut q));
        for row in 0..=self.steps {
            if let Some(step) = row.checked_sub(1) {
                T::pack(&mut torques, |lane| &self.torques.get(index(lane))[step * model.nv..]);
                let loads = Loads { torques: &torques, wrenches: &[], passive: Some(&model.setpoints) };
                match self.method {
                    Method::Euler => apart!(T, stepper.euler(model, &mut q, &mut v, &loads, self.dt)),
                    _ => apart!(T, stepper.rk4(model, &mut q, &mut v, &loads, self.dt)),
                }
                if row % stride == 0 || row == self.steps {
                    tick((step % stride + 1) * paths.len() * self.cost())?;
                }
            }
            let suspect = row > 0 && apart!(T, may_have_diverged(&q, &v));
            for (lane, path) in paths.iter_mut().enumerate().filter(|(_, path)| path.ok) {
                let (q_row, v_row) = path.row(model, row);
                T::unpack(&q, lane, q_row);
                T::unpack(&v, lane, v_row);
                if suspect && model.diverged(q_row, v_row).is_some() {
                    path.fail_from(model, row);
                } else if domains.iter().any(|(at, [low, high])| !(low..=high).contains(&&q_row[at.q])) {
                    path.doubtful = true;
                }
            }
            if suspect && !paths.iter().any(|path| path.ok) {
                return tick((self.steps - row) * paths.len() * self.cost());
            }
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

struct All<'a, 'b, 'p> {
    rollouts: &'a Rollouts<'a>,
    paths: &'a mut [Path<'b>],
    threads: Threads,
    work: usize,
    poll: Poll<'p>,
}

impl Job for All<'_, '_, '_> {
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
        // What a simulation refuses of such a model does not depend on the start.
        rollouts.start(0)?;
        let stepper = || Explicit::<T>::new(rollouts.model);
        threads.share(paths.chunks_mut(T::LANES), work, poll, stepper, |stepper, number, paths, tick| {
            rollouts.run_abreast(stepper, number * T::LANES, paths, tick)
        })
    }
}
