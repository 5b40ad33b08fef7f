//! Simulations of one skeleton that are under way, stepped together.

use std::sync::Arc;

use super::lanes::{Job, Lanes};
use super::rollout::MOST_LINKS_ABREAST;
use super::threads::Tick;
use super::{Threads, Width};
use crate::error::{Error, Poll, Result};
use crate::model::Model;
use crate::step::{Abreast, Input, Output, Outputs, Simulation, Sweeps};

/// The link visits of a step, for each link.
const VISITS_PER_STEP: usize = 16;

pub struct Member<'a> {
    pub simulation: &'a mut Simulation,
    /// A constant one, or `None` to stay as it is.
    pub input: Option<Input<'a>>,
    /// Where its `q`, `v`, `z` and outputs go, and the message of a step that fails.
    pub row: &'a mut [f64],
    pub failure: &'a mut Option<String>,
}

/// The members' models must be `model`, but for their parameters, and their settings the same.
#[derive(Clone, Copy)]
pub struct Fleet<'a> {
    pub model: &'a Arc<Model>,
    pub steps: usize,
    pub record: &'a [Output],
}

impl Fleet<'_> {
    /// Each member ends as it would alone, bit for bit.
    pub fn run(
        self,
        mut members: Vec<Member>,
        (threads, widest): (Threads, Width),
        poll: Poll,
    ) -> Result<()> {
        members.sort_by_key(|member| member.input.is_none());
        let moving = members.partition_point(|member| member.input.is_some());
        let work = (moving * VISITS_PER_STEP * self.model.visits()).saturating_mul(self.steps);
        let fits_lanes = |Member { simulation: own, .. }: &Member| {
            Arc::ptr_eq(own.model(), self.model)
                && own.settings().method.is_implicit()
                && own.settings().tolerance.is_none()
        };
        let width = match self.model.visits() <= MOST_LINKS_ABREAST && members.iter().all(fits_lanes) {
            true => Width::for_items(moving.div_ceil(threads.for_work(work))),
            false => Width::One,
        };
        width.min(widest).run(All { fleet: self, members: &mut members[..moving], threads, work, poll })?;

        let mut outputs = (!self.record.is_empty()).then(|| Outputs::new(self.model, self.record));
        for Member { simulation, mut row, .. } in members {
            let state = simulation.state();
            for values in [&state.q, &state.v, &state.z] {
                row.split_off_mut(..values.len()).unwrap_or_default().copy_from_slice(values);
            }
            outputs.iter_mut().for_each(|outputs| outputs.write(simulation, row));
        }
        Ok(())
    }

    fn step_one(&self, member: &mut Member, tick: Tick) -> Result<()> {
        let input = member.input.take().unwrap_or_default();
        note(member.simulation.run(&input, self.steps as u64, |_| Ok(()), &mut |_| tick(0)), member.failure)?;
        tick(0)
    }

    fn step_together(&self, sweeps: &mut dyn Sweeps, members: &mut [Member], tick: Tick) -> Result<()> {
        let (mut runs, mut failures) = (Vec::new(), Vec::new());
        for Member { simulation, input, failure, .. } in members {
            runs.push((&mut **simulation, input.take().unwrap_or_default()));
            failures.push(failure);
        }
        for step in 0..self.steps {
            let results = Simulation::step_abreast(&mut runs, sweeps, step, &mut || tick(0))?;
            for (lane, result) in results.into_iter().enumerate().rev().filter(|(_, result)| result.is_err())
            {
                runs.remove(lane);
                note(result, failures.remove(lane))?;
            }
            if runs.is_empty() {
                break;
            }
            tick(0)?;
        }
        Ok(())
    }
}

/// Keeps a failed step's message, and passes any other error on.
fn note(result: Result<()>, failure: &mut Option<String>) -> Result<()> {
    let Err(Error::Simulation(text)) = result else { return result };
    *failure = Some(text);
    Ok(())
}

struct All<'a, 'm, 'p> {
    fleet: Fleet<'a>,
    members: &'a mut [Member<'m>],
    threads: Threads,
    work: usize,
    poll: Poll<'p>,
}

impl Job for All<'_, '_, '_> {
    type Output = Result<()>;

    fn one_by_one(self) -> Result<()> {
        let Self { fleet, members, threads, work, poll } = self;
        threads.share(
            members.iter_mut(),
            work,
            poll,
            || (),
            |_, _, member, tick| fleet.step_one(member, tick),
        )
    }

    fn in_lanes<T: Lanes>(self) -> Result<()> {
        let Self { fleet, members, threads, work, poll } = self;
        let sweeps = || Abreast::<T>::new(fleet.model.welded());
        threads.share(members.chunks_mut(T::LANES), work, poll, sweeps, |sweeps, _, members, tick| {
            fleet.step_together(sweeps, members, tick)
        })
    }
}
