//! The derivatives of a step: its arithmetic once more, on a tape, while the step is being taken.
//!
//! The shadow decides nothing and solves nothing. It follows each solve of the Newton iteration and of the projection,
//! reads which contacts, stops and rows held, and tapes the residuals of that solve, which the solve's own factors
//! then turn into slopes. So the slopes are those of the step as it is taken, with its tolerances, its first guesses,
//! its fall-backs and its pieces. If the residuals do not vanish, the step did something that is not written here, and
//! the derivatives are refused.

mod bodies;
mod contacts;
mod elements;
mod given;
mod numbers;
mod paths;
mod projection;
mod stage;
mod system;
mod tension;

pub use given::Given;
pub use numbers::Numbers;

use self::stage::Stage;
use super::equations::Equations;
use super::newton::{Newton, Problem};
use super::rows::Beside;
use super::stage::Lane;
use crate::derivatives::moved::{Moved, motion_at};
use crate::derivatives::tape::{Tape, Var, constant};
use crate::error::Result;
use crate::fail;
use crate::kinematics::Frames;
use crate::model::Model;
use crate::real::Real;
use crate::spatial::{Twist, Wrench};
use crate::step::state::{Point, State};

/// The most that the tape of one step may take, and the most rows of one solve, which are solved as a dense system.
const MOST_BYTES: usize = 1 << 30;
const MOST_ROWS: usize = 2000;

/// The variables of a [`crate::step::state::Slot`].
#[derive(Clone, Copy, Debug, Default)]
struct Slot {
    value: Var,
    rate: Var,
    force: Var,
}

/// The variables of a [`Point`].
#[derive(Clone, Debug)]
pub struct Spot {
    pub q: Vec<Var>,
    pub v: Vec<Var>,
    pub z: Vec<Var>,
    trend: Vec<Var>,
    /// For each coordinate, whether the step has dropped its trend.
    is_forgotten: Vec<bool>,
    tensions: Vec<[Var; 4]>,
    slots: Vec<Slot>,
    moved: Moved,
    twists: Vec<Twist<Var>>,
    momenta: Vec<Wrench<Var>>,
    /// What could not be followed on the way here.
    fault: Option<String>,
}

impl Spot {
    fn new(model: &Model) -> Self {
        let twists = model.per_link(Twist::ZERO);
        Self {
            q: vec![Var::ZERO; model.nq],
            v: vec![Var::ZERO; model.nv],
            z: vec![Var::ZERO; model.resting_state.len()],
            trend: vec![Var::ZERO; model.nv],
            is_forgotten: vec![false; model.nv],
            tensions: model.per_link([Var::ZERO; 4]),
            slots: Vec::new(),
            moved: Moved::new(model),
            momenta: twists.clone(),
            twists,
            fault: None,
        }
    }

    /// Takes the values of a `state`, as constants.
    pub fn hold(&mut self, State { q, v, z, memory, .. }: &State) {
        for (own, values) in
            [(&mut self.q, q), (&mut self.v, v), (&mut self.z, z), (&mut self.trend, &memory.trend)]
        {
            own.clear();
            own.extend(constant(values));
        }
        for (own, tension) in self.tensions.iter_mut().zip(&memory.tensions) {
            *own = tension.sizes().map(Var::of);
        }
        self.slots.clear();
        self.slots.extend(memory.slots.iter().map(|slot| {
            let [value, rate, force] = [slot.value, slot.rate, slot.force].map(Var::of);
            Slot { value, rate, force }
        }));
        self.fault = None;
    }

    /// All that the next step depends on, in an order that does not change from step to step.
    pub fn carried(&mut self) -> impl Iterator<Item = &mut Var> {
        let Self { q, v, z, trend, tensions, slots, .. } = self;
        let slots = slots.iter_mut().flat_map(|slot| [&mut slot.value, &mut slot.force]);
        [q, v, z, trend].into_iter().flatten().chain(tensions.as_flattened_mut()).chain(slots)
    }

    /// Finishes a spot whose frames are placed.
    fn move_links(&mut self, model: &Model, numbers: &Numbers) {
        self.moved.twists(model, &self.v, &mut self.twists);
        for (link, twist) in self.twists[..model.world()].iter().enumerate() {
            let spin = numbers.spin(link, &self.moved, twist.angular);
            self.momenta[link] =
                Wrench::new(spin, motion_at(*twist, self.moved.frames.links[link].com).linear);
        }
    }
}

#[derive(Clone)]
pub struct Shadow {
    pub tape: Tape,
    pub numbers: Numbers,
    pub given: Given,
    /// As in [`super::Implicit`].
    pub now: Spot,
    middle: Spot,
    end: Spot,
    stage: Stage,
    /// Whether `now` has its frames, and whether its measures' values must be taken from them too.
    is_placed: bool,
    needs_survey: bool,
    /// Whether the step has outgrown the tape, and is no longer followed.
    is_too_large: bool,
}

/// What a stage reads besides its own variables.
#[derive(Clone, Copy)]
struct Context<'a> {
    problem: &'a Problem<'a>,
    model: &'a Model,
    numbers: &'a Numbers,
    given: &'a Given,
    from: &'a Spot,
    via: Option<&'a Spot>,
}

impl Shadow {
    pub fn new(model: &Model) -> Self {
        Self {
            tape: Tape::default(),
            numbers: Numbers::new(model),
            given: Given::default(),
            now: Spot::new(model),
            middle: Spot::new(model),
            end: Spot::new(model),
            stage: Stage::new(model),
            is_placed: false,
            needs_survey: false,
            is_too_large: false,
        }
    }

    /// To be called before a step, once `now` and `given` are set. With `surveys`, the remembered values of measures
    /// follow from `q`.
    pub fn begin(&mut self, surveys: bool) {
        (self.is_placed, self.needs_survey, self.is_too_large) = (false, surveys, false);
    }

    /// After a step: refuses it unless its slopes are all there.
    pub fn check(&self) -> Result<()> {
        if self.is_too_large {
            fail!(
                Simulation,
                "the step is too large to differentiate: it has more than {MOST_ROWS} rows of contacts and loops, or \
                 its pieces take more than {} MB; use a smaller dt or a smaller scene",
                MOST_BYTES >> 20
            );
        }
        match &self.now.fault {
            Some(fault) => fail!(Simulation, "the step cannot be differentiated: {fault}"),
            None => Ok(()),
        }
    }

    /// The tape, the stage, what it reads and where it ends.
    fn parts<'a>(
        &'a mut self,
        problem: &'a Problem,
    ) -> (&'a mut Tape, &'a mut Stage, Context<'a>, &'a mut Spot) {
        let Self { tape, numbers, given, now, middle, end, stage, .. } = self;
        let (from, via, to) = match (problem.second_order, problem.via) {
            (false, _) => (&*now, None, end),
            (true, Some(_)) => (&*now, Some(&*middle), end),
            (true, None) if problem.elapsed < problem.horizon => (&*now, None, middle),
            (true, None) => (&*middle, None, end),
        };
        (tape, stage, Context { problem, model: problem.step.model, numbers, given, from, via }, to)
    }

    fn place_start(&mut self, problem: &Problem, inertia: &[f64]) {
        let (Self { tape, numbers, given, now, stage, needs_survey, .. }, model) = (self, problem.step.model);
        let _recorder = tape.record();
        now.moved.place(model, &problem.from.frames, &now.q, &|link| numbers.bodies[link].com);
        now.move_links(model, numbers);
        if *needs_survey {
            now.moved.vary_rotations();
            let slots =
                stage.survey(Context { problem, model, numbers, given, from: now, via: None }, inertia);
            now.slots = slots;
        }
    }
}

impl Newton {
    /// Makes the last stage's `end` the new start.
    #[inline(always)]
    pub(super) fn accept(&mut self, now: &mut Point, end: &mut Point) {
        std::mem::swap(now, end);
        if let Some(shadow) = &mut self.shadow {
            std::mem::swap(&mut shadow.now, &mut shadow.end);
        }
    }
}

/// One solve of a projection.
#[derive(Clone, Copy)]
struct Projected<'a> {
    guess: &'a Frames,
    equations: &'a Equations,
    beside: &'a Beside,
    paths: &'a super::paths::Paths,
    /// Whether it is a second pass, and the share of the restitution that it has.
    is_second: bool,
    restitution: f64,
}

/// The places at which a stage shows itself to its shadow. They cost nothing unless there is one.
impl Lane<'_> {
    #[inline(always)]
    fn show(&mut self, follow: fn(&mut Shadow, &Lane)) {
        if self.newton.shadow.is_some()
            && let Some(mut shadow) = self.newton.shadow.take()
        {
            let rows = &self.newton.beside.rows.groups;
            shadow.is_too_large |= shadow.tape.bytes() > MOST_BYTES
                || rows.iter().filter(|group| group.included).map(|group| group.rows.len()).sum::<usize>()
                    > MOST_ROWS;
            if !shadow.is_too_large {
                follow(&mut shadow, self);
            }
            self.newton.shadow = Some(shadow);
        }
    }

    /// After a solve of the iteration, and before its correction is made.
    #[inline(always)]
    pub(super) fn show_solve(&mut self) {
        self.show(Shadow::follow_solve);
    }

    /// Before the projection, once `to` has all but its velocity.
    #[inline(always)]
    pub(super) fn show_end(&mut self) {
        self.show(Shadow::follow_end);
    }

    /// After each solve of the projection.
    #[inline(always)]
    pub(super) fn show_projection(&mut self) {
        self.show(Shadow::follow_projection);
    }
}

impl Shadow {
    #[inline(never)]
    fn follow_solve(&mut self, Lane { newton, problem, to, progress, .. }: &Lane) {
        if !std::mem::replace(&mut self.is_placed, true) {
            self.place_start(problem, &newton.inertia);
        }
        let (tape, stage, context, own) = self.parts(problem);
        let (mut recorder, tensions) = (tape.record(), &to.state.memory.tensions);
        if progress.iterations == 1 {
            stage.begin(context, own);
        } else {
            stage.measure_tensions(context, tensions, own);
        }
        stage.solve(&mut recorder, context, newton, (tensions, progress.drag.strength), own);
    }

    #[inline(never)]
    fn follow_end(&mut self, Lane { newton, problem, to, progress, .. }: &Lane) {
        let (tape, stage, context, own) = self.parts(problem);
        let _recorder = tape.record();
        stage.finish(context, newton, (to, progress.outcome.impact), own);
    }

    #[inline(never)]
    fn follow_projection(&mut self, Lane { newton, problem, progress, .. }: &Lane) {
        let (tape, stage, context, own) = self.parts(problem);
        let (Newton { guess, equations, beside, .. }, is_second) = (&**newton, progress.is_second_pass);
        let projected = Projected {
            guess,
            equations,
            beside,
            paths: &newton.placed.paths,
            is_second,
            restitution: progress.restitution,
        };
        stage.project(&mut tape.record(), context, projected, own);
    }
}
