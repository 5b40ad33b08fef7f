//! A skeleton in motion: its state, the method that moves it, and the one loop that runs it.

use std::borrow::BorrowMut;
use std::sync::Arc;

use super::audit::Audit;
use super::conserving::Conserving;
use super::implicit::{Implicit, Shadow, Sweeps, solve_stages};
use super::outputs::Departure;
use super::pieces::{self, Attempt, Notes, Pause, Step};
use super::ramp::{Ramp, first_setpoints};
use super::state::{Energy, Point};
use super::system::{Closed, System};
use super::warnings::{Doubt, Warnings};
use super::{Explicit, Input, Method, Report, Settings, State};
use crate::closure::Closures;
use crate::contact::Touching;
use crate::element::{Loads, Power};
use crate::error::{Error, Poll, Result, require_memory};
use crate::fail;
use crate::model::{Coordinate, Model, Setpoints, Site};
use crate::spatial::Wrench;
use crate::tree::carried_inertia;

/// A bound on the bytes that a run takes for each link and each freedom.
const BYTES_PER_PART: usize = 1000;

#[derive(Clone)]
enum Stepper {
    Implicit(Box<Implicit>),
    Conserving(Box<Conserving>),
    Explicit(Box<Explicit>),
    /// With loops, couplings or rolling contacts.
    Closed(Box<Explicit<f64, Closed>>),
}

/// What it takes to undo a step that fails: the books before it, and whether it moves the setpoints.
#[derive(Clone, Copy)]
struct Undo {
    books: Power,
    moves: bool,
}

/// All that a restart needs.
#[derive(Clone, Debug)]
pub struct Snapshot {
    state: State,
    steps: u64,
    setpoints: Setpoints,
    notes: Notes,
    audit: Audit,
    departure: Departure,
}

impl Snapshot {
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// About the memory that it takes.
    pub fn bytes(&self) -> usize {
        let (State { q, v, z, memory, .. }, Setpoints { anchors, commands, .. }) =
            (&self.state, &self.setpoints);
        let lists = [
            size_of_val(&memory.tensions[..]),
            size_of_val(&memory.slots[..]),
            size_of_val(&memory.carry[..]),
            size_of_val(&anchors[..]),
        ];
        let numbers = 4 * (q.len() + v.len() + z.len()) + commands.len() + memory.closures.len();
        let contacts = memory.contacts.len() + self.notes.touched.0.len();
        2 * size_of::<Self>() + 8 * numbers + lists.iter().sum::<usize>() + contacts * size_of::<Touching>()
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn setpoints(&self) -> &Setpoints {
        &self.setpoints
    }
}

#[derive(Clone)]
pub struct Simulation {
    model: Arc<Model>,
    settings: Settings,
    stepper: Stepper,
    now: Point,
    steps: u64,
    setpoints: Setpoints,
    notes: Notes,
    audit: Audit,
    departure: Departure,
    /// Whether a locked coordinate moves. What drives it is an input whose work is known only by its effect.
    is_driven: bool,
    /// The spline coordinates that have stayed in their domains so far.
    watched: Vec<(Coordinate, [f64; 2])>,
    warnings: Warnings,
    /// Scratch: the step's loads, and what it takes to undo it.
    torques: Vec<f64>,
    wrenches: Vec<(Site, Wrench)>,
    ramp: Ramp,
    earlier_setpoints: Setpoints,
    next_notes: Notes,
    next_departure: Departure,
    backup: State,
}

impl Simulation {
    /// `q`, `v` and `z` must have the model's sizes. Tethers start at the poses that their bodies have at `q`.
    pub fn new(model: Arc<Model>, settings: Settings, [q, v, z]: [&[f64]; 3]) -> Result<Self> {
        settings.check(&model)?;
        model.check_position(q, "q")?;
        model.check_rates(v, "v")?;
        model.elements.muscles.iter().try_for_each(|muscle| muscle.check_state(z))?;
        require_memory((2 * model.links.len() + model.nv) * BYTES_PER_PART, "a run of this skeleton")?;
        let inertia = carried_inertia(&model)?;
        let mut warnings = Warnings::default();
        Closures::check_start(&model, q, v)?.into_iter().for_each(|text| warnings.say(text));
        let mut now = Point::new(&model, State::new(&model, q, v, z));
        now.place(&model);
        let setpoints = Setpoints { anchors: now.frames.tether_poses(&model), ..model.setpoints.clone() };
        Ok(Self {
            stepper: match settings.method {
                method if method.is_implicit() => {
                    Stepper::Implicit(Box::new(Implicit::new(&model, method, inertia, &now)))
                }
                Method::Conserving => Stepper::Conserving(Box::new(Conserving::new(&model))),
                _ if model.has_closures() => Stepper::Closed(Box::new(Explicit::new(&model))),
                _ => Stepper::Explicit(Box::new(Explicit::new(&model))),
            },
            audit: Audit::new(now.energy(&model, &setpoints)),
            is_driven: model.drives(v),
            watched: model.bounded_domains(),
            torques: vec![0.0; model.nv],
            wrenches: Vec::new(),
            ramp: Ramp::default(),
            earlier_setpoints: setpoints.clone(),
            notes: Notes::default(),
            next_notes: Notes::default(),
            departure: Departure::default(),
            next_departure: Departure::default(),
            backup: now.state.clone(),
            steps: 0,
            model,
            settings,
            now,
            setpoints,
            warnings,
        })
    }

    pub fn model(&self) -> &Arc<Model> {
        &self.model
    }

    pub fn settings(&self) -> Settings {
        self.settings
    }

    /// The place for what follows the steps to differentiate them.
    pub(super) fn shadow(&mut self) -> Result<&mut Option<Box<Shadow>>> {
        match &mut self.stepper {
            Stepper::Implicit(stepper) => Ok(stepper.shadow()),
            _ => fail!(Input, "the derivatives of steps need the method \"sdirk2\" or \"implicit\""),
        }
    }

    pub fn state(&self) -> &State {
        &self.now.state
    }

    pub fn setpoints(&self) -> &Setpoints {
        &self.setpoints
    }

    /// The whole steps taken.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    pub fn time(&self) -> f64 {
        self.steps as f64 * self.settings.dt
    }

    pub fn report(&self) -> Report {
        self.notes.report + self.departure.counted
    }

    /// Where the last step set out from, and how it was taken.
    pub(super) fn last(&self) -> (&Departure, &Settings) {
        (&self.departure, &self.settings)
    }

    /// Jumps to a state of the model's sizes. The time and the setpoints stay, and the energy that it takes is work.
    pub fn set_state(&mut self, [q, v, z]: [&[f64]; 3]) -> Result<()> {
        let model = Arc::clone(&self.model);
        model.check_position(q, "q")?;
        model.check_rates(v, "v")?;
        Closures::check_start(&model, q, v)?.into_iter().for_each(|text| self.warnings.say(text));
        let (before, books, counted) = (self.energy(), self.now.state.books, self.report());
        self.now.state = State::new(&model, q, v, z);
        self.now.forget();
        self.now.place(&model);
        if self.steps == 0 {
            self.setpoints.anchors = self.now.frames.tether_poses(&model);
        }
        let after = self.energy();
        if self.steps == 0 {
            self.audit = Audit::new(after);
        } else {
            self.now.state.books = books;
            self.now.state.books.supplied += after.total() - before.total();
        }
        // With no steps counted, the methods start afresh.
        (self.notes, self.is_driven) = (Notes::default(), model.drives(v));
        (self.departure.is_known, self.departure.counted) = (false, counted);
        if let Stepper::Conserving(stepper) = &mut self.stepper {
            stepper.forget();
        }
        Ok(())
    }

    /// The points that touched in the last step, with their mean forces over it.
    pub fn contacts(&self) -> &[Touching] {
        &self.notes.touched.0
    }

    pub fn energy(&mut self) -> Energy {
        self.now.place(&self.model);
        self.now.energy(&self.model, &self.setpoints)
    }

    pub fn take_warnings(&mut self) -> Vec<String> {
        self.warnings.take()
    }

    pub fn snapshot(&self) -> Result<Snapshot> {
        let Self { model, now, steps, setpoints, notes, audit, .. } = self;
        require_memory((model.nv + self.contacts().len()) * BYTES_PER_PART / 2, "a snapshot")?;
        Ok(Snapshot {
            state: now.state.clone(),
            steps: *steps,
            setpoints: setpoints.clone(),
            notes: notes.clone(),
            audit: *audit,
            departure: self.departure.clone(),
        })
    }

    /// Goes on from a snapshot of the same model.
    pub fn restore(&mut self, snapshot: &Snapshot) {
        self.now.state.copy_from(&snapshot.state);
        self.now.forget();
        self.setpoints.copy_from(&snapshot.setpoints);
        self.notes.clone_from(&snapshot.notes);
        self.departure.clone_from(&snapshot.departure);
        (self.steps, self.audit) = (snapshot.steps, snapshot.audit);
        self.is_driven = self.model.drives(&snapshot.state.v);
        if let Stepper::Conserving(stepper) = &mut self.stepper {
            stepper.forget();
        }
    }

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

    /// Checks the books at the end of a run, without changing what later checks will find.
    pub fn close_books(&mut self) {
        let audit = self.audit;
        self.check_books();
        self.audit = audit;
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
        let Self { notes, next_notes: next, .. } = self;
        (next.report, next.share, next.parting, next.was_rough) =
            (notes.report, notes.share, notes.parting, false);
        next.touched.0.clear();
        next.doubts.clear();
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
            contact.each_touch(model, (&now.frames, &now.twists), |links, touch, force| {
                notes.touched.0.push(Touching::soft(links, touch, force))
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

    /// Sets the step's torques and wrenches and, if the input `moves` them, its setpoints.
    #[inline(always)]
    fn gather_loads(&mut self, input: &Input, index: usize, moves: bool) {
        match input.torques {
            Some(torques) => self.torques.copy_from_slice(torques.at(index)),
            None => self.torques.fill(0.0),
        }
        input.list_wrenches(index, &mut self.wrenches);
        if moves {
            self.move_setpoints(input, index);
        }
        // A damper that pulls to a velocity is the plain one and a constant torque.
        let rates = input.target_velocity.map_or(&[][..], |series| series.at(index));
        for ((torque, damping), rate) in self.torques.iter_mut().zip(&self.model.damping).zip(rates) {
            *torque += damping * rate;
        }
    }

    fn move_setpoints(&mut self, input: &Input, index: usize) {
        let Self { model, settings, now, setpoints, earlier_setpoints: before, ramp, .. } = self;
        input.set(model, index, setpoints);
        if input.follows_target {
            let from = if self.steps == 0 { &now.state.q } else { &before.rest };
            model.difference(from, &setpoints.rest, &mut self.backup.v);
            for ((torque, damping), way) in self.torques.iter_mut().zip(&model.damping).zip(&self.backup.v) {
                *torque += damping * way / settings.dt;
            }
        }
        if before.rest == setpoints.rest && before.anchors == setpoints.anchors {
            return;
        }
        let jump_to = |now: &mut Point, after: &Setpoints| {
            now.place(model);
            let energy = now.energy(model, before).potential;
            now.forget_energy();
            now.state.books.supplied += now.energy(model, after).potential - energy;
        };
        match &self.stepper {
            Stepper::Implicit(stepper) if self.steps == 0 => {
                let mut first = before.clone();
                first_setpoints(model, (&now.state.q, stepper.inertia()), setpoints, settings.dt, &mut first);
                jump_to(now, &first);
                ramp.lead(model, [&first, setpoints], settings.dt);
            }
            Stepper::Implicit(_) => ramp.lead(model, [before, setpoints], settings.dt),
            _ => jump_to(now, setpoints),
        }
    }

    /// Looks the step over.
    #[inline(always)]
    fn review(&mut self) {
        if self.is_driven {
            let energy = self.energy();
            self.now.state.books.supplied += self.audit.unexplained(energy, self.now.state.books);
        } else if self.notes.was_rough || self.audit.is_due(self.steps) {
            self.check_books();
        }
        for index in 0..self.notes.doubts.len() {
            self.warn(self.notes.doubts[index]);
        }
        self.watch_domains();
    }

    fn check_books(&mut self) {
        let energy = self.energy();
        if let Some(doubt) = self.audit.check(
            (&self.model, &self.settings),
            &self.now,
            energy,
            (self.steps, self.notes.parting),
        ) {
            self.warn(doubt);
        }
        if let Some(route) = crate::element::first_buried(&self.model, &self.now.frames, &self.now.state.q) {
            self.warn(Doubt::Buried { route });
        }
    }

    fn warn(&mut self, doubt: Doubt) {
        let remedy = match self.settings {
            Settings { tolerance: Some(_), .. } => "use a smaller tolerance",
            Settings { method: Method::Sdirk2, .. } => "use a smaller dt, or give a tolerance",
            _ => "use a smaller dt, or method=\"sdirk2\" with a tolerance",
        };
        self.warnings.raise(doubt, &self.model, self.time(), remedy);
    }

    fn watch_domains(&mut self) {
        let outside = |(coordinate, [low, high]): &&(Coordinate, [f64; 2])| {
            // A joint may rest on a stop at the very end of its domain.
            let margin = 1e-6 * (high - low);
            !(low - margin..=high + margin).contains(&self.now.state.q[coordinate.q])
        };
        if let Some(&(left, [low, high])) = self.watched.iter().find(outside) {
            self.warnings.say(format!(
                "{} left its domain [{low:.6}, {high:.6}] at t = {:.6} s and now follows the spline's continuation; \
                 give it limits to keep it inside",
                self.model.describe_freedom(left.v),
                self.time()
            ));
            self.watched.retain(|(coordinate, _)| *coordinate != left);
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
