//! The one loop that runs a simulation, and a step that is taken whole or not at all.

use std::borrow::BorrowMut;

use crate::contact::Touching;
use crate::element::{Loads, Power};
use crate::error::{Error, Poll, Result};
use crate::fail;
use crate::step::implicit::{Sweeps, solve_stages};
use crate::step::outputs::Departure;
use crate::step::pieces::{self, Attempt, Notes, Pause, Step};
use crate::step::state::Point;
use crate::step::system::System;
use crate::step::{Explicit, Input, Method, State};

use super::{Simulation, Stepper};

/// What it takes to undo a step that fails: the books before it, and whether it moves the setpoints.
#[derive(Clone, Copy)]
struct Undo {
    books: Power,
    moves: bool,
}

impl Simulation {
    /// Takes `count` steps under the `input`, and calls `sink` after each. An error leaves the last good state.
    #[inline]
    pub fn run(
        &mut self,
        input: &Input,
        count: u64,
        mut sink: impl FnMut(&mut Self) -> Result<()>,
        poll: Poll,
    ) -> Result<()> {
        // Polling after the steps whose count has all of these bits set costs little, yet is frequent.
        let stride = (32 / self.model.visits()).next_power_of_two() as u64 - 1;
        for done in 0..count {
            let mut pause = || poll(done as f64 / count as f64);
            self.step(input, done as usize, &mut pause)?;
            sink(self)?;
            if done & stride == stride && done + 1 < count {
                pause()?;
            }
        }
        Ok(())
    }

    /// Takes step `index` of the input, or leaves everything as it was.
    pub fn step(&mut self, input: &Input, index: usize, pause: Pause) -> Result<()> {
        let undo = self.open_step(input, index);
        let result = self.advance(None, pause);
        self.close_step(undo, result)
    }

    /// Takes step `index` of several runs, each under its input, with `sweeps` that have a lane for each. They must
    /// have the same model and settings: an implicit method without a tolerance. Returns how each step went.
    pub fn step_abreast(
        runs: &mut [(impl BorrowMut<Self>, Input)],
        sweeps: &mut dyn Sweeps,
        index: usize,
        pause: Pause,
    ) -> Result<Vec<Result<()>>> {
        let undos: Vec<Undo> =
            runs.iter_mut().map(|(run, input)| run.borrow_mut().open_step(input, index)).collect();
        let mut schemes = Vec::with_capacity(runs.len());
        for (run, _) in &mut *runs {
            let (step, Stepper::Implicit(stepper), (now, _), notes) = run.borrow_mut().parts() else {
                fail!(Input, "only the implicit methods step several runs at once");
            };
            schemes.push(stepper.scheme(step, now, notes));
        }
        solve_stages(sweeps, &mut schemes, pause)?;
        let attempts =
            schemes.into_iter().map(|scheme| scheme.conclude(pause)).collect::<Result<Vec<_>>>()?;
        let finish = |(run, (undo, attempt)): (&mut Self, _)| {
            let result = run.advance(Some(attempt), pause);
            run.close_step(undo, result)
        };
        Ok(runs
            .iter_mut()
            .map(|(run, _)| run.borrow_mut())
            .zip(undos.into_iter().zip(attempts))
            .map(finish)
            .collect())
    }

    #[inline(always)]
    fn open_step(&mut self, input: &Input, index: usize) -> Undo {
        let (books, moves) = (self.now.state.books, input.moves_setpoints(index));
        self.ramp.stop();
        if moves {
            self.earlier_setpoints.copy_from(&self.setpoints);
        }
        self.gather_loads(input, index, moves);
        self.note_departure();
        if let Some(welds) = &self.model.welds {
            self.wrenches.iter_mut().for_each(|(site, _)| welds.carry(site));
        }
        let Self { notes, next_notes: next, .. } = self;
        (next.report, next.share, next.parting, next.was_rough) =
            (notes.report, notes.share, notes.parting, false);
        next.touched.0.clear();
        next.doubts.clear();
        next.doubts.reserve(1);
        Undo { books, moves }
    }

    /// The step that has been opened, and what takes it.
    #[inline(always)]
    fn parts(&mut self) -> (Step<'_>, &mut Stepper, (&mut Point, &mut State), &mut Notes) {
        let step = Step {
            model: &self.model,
            torques: &self.torques,
            wrenches: &self.wrenches,
            setpoints: &self.setpoints,
            ramp: &self.ramp,
            tolerance: self.settings.tolerance,
            dt: self.settings.dt,
            remaining: 0.0,
            share: 1.0,
        };
        (step, &mut self.stepper, (&mut self.now, &mut self.backup), &mut self.next_notes)
    }

    /// `tried` is the outcome of the whole step, if that has been tried already.
    #[inline(always)]
    fn advance(&mut self, tried: Option<Attempt>, pause: Pause) -> Result<()> {
        let method = self.settings.method;
        let (step, stepper, points, notes) = self.parts();
        match stepper {
            Stepper::Implicit(stepper) => {
                pieces::take(stepper.as_mut(), (&step, tried), points, notes, pause)
            }
            Stepper::Conserving(stepper) => {
                pieces::take(stepper.as_mut(), (&step, tried), points, notes, pause)
                    .inspect_err(|_| stepper.forget())
            }
            Stepper::Explicit(stepper) => step_explicitly(stepper, method, &step, points, notes),
            Stepper::Closed(stepper) => step_explicitly(stepper, method, &step, points, notes),
        }
    }

    #[inline(always)]
    fn close_step(&mut self, undo: Undo, result: Result<()>) -> Result<()> {
        if let Err(error) = result {
            return Err(self.undo_step(undo, error));
        }
        std::mem::swap(&mut self.notes, &mut self.next_notes);
        std::mem::swap(&mut self.departure, &mut self.next_departure);
        self.steps += 1;
        self.note_soft_contacts();
        self.review();
        Ok(())
    }

    #[cold]
    fn undo_step(&mut self, Undo { books, moves }: Undo, error: Error) -> Error {
        self.now.state.books = books;
        self.now.forget_energy();
        if moves {
            std::mem::swap(&mut self.setpoints, &mut self.earlier_setpoints);
        }
        if let Error::Simulation(_) = error {
            self.warnings.drop_those_of_accuracy();
        }
        error.at(format_args!("the step from t = {:.6} s failed", self.time()))
    }

    /// Lists the points of the soft contacts, as they are at the step's end, after those of the rigid ones.
    #[inline(always)]
    fn note_soft_contacts(&mut self) {
        let Self { model, now, notes, .. } = self;
        for contact in &model.elements.soft_contacts {
            now.place(model);
            contact.each_touch(model, (&now.frames, &now.twists), |touch, force| {
                notes.touched.0.push(Touching::soft(
                    contact.colliders.each_ref().map(|own| &**own),
                    touch,
                    force,
                ))
            });
        }
    }

    #[inline(always)]
    fn note_departure(&mut self) {
        let Self { model, setpoints, ramp, next_departure: next, .. } = self;
        next.keep(&self.now.state, &self.torques, &self.wrenches);
        next.counted = self.departure.counted;
        if Departure::needs_setpoints(model) {
            next.setpoints.copy_from(setpoints);
            ramp.before(model, setpoints, self.settings.dt, &mut next.setpoints);
        }
    }
}

/// Steps a copy in `next`, which takes the state's place only if it has not diverged.
fn step_explicitly(
    stepper: &mut Explicit<f64, impl System<f64>>,
    method: Method,
    step: &Step,
    (now, next): (&mut Point, &mut State),
    notes: &mut Notes,
) -> Result<()> {
    let (model, state) = (step.model, &mut now.state);
    let loads = Loads { torques: step.torques, wrenches: step.wrenches, passive: Some(step.setpoints) };
    next.q.copy_from_slice(&state.q);
    next.v.copy_from_slice(&state.v);
    next.z.clone_from(&state.z);
    let books = stepper.step(method, model, [&mut next.q, &mut next.v, &mut next.z], &loads, step.dt);
    if let Some(link) = model.diverged(&next.q, &next.v) {
        let joint = &model.link_body(link).joint_name;
        fail!(Simulation, "the motion diverged at joint '{joint}'; use a smaller dt, or method=\"sdirk2\"");
    }
    state.joint_gap = stepper.system().gap(model)?;
    state.books.add(books, 1.0);
    model.elements.confine(step.setpoints, &mut next.z);
    std::mem::swap(&mut state.q, &mut next.q);
    std::mem::swap(&mut state.v, &mut next.v);
    std::mem::swap(&mut state.z, &mut next.z);
    now.forget();
    notes.report.steps += 1;
    notes.report.solves += if method == Method::Euler { 1 } else { 4 };
    Ok(())
}
