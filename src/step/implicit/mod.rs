//! The methods "sdirk2" and "implicit", which differ only in the stages that they give one Newton iteration.
//!
//! "implicit" is one stage of length `h`. "sdirk2" is two of length `γh`, where `γ = 1 − 1/√2`; the second starts
//! `(1 − γ)h` ahead, along the first one's velocity and change of momentum. That would multiply an impact in the first
//! stage by 2.4, so a step that is not smooth falls back: it keeps the first stage, and takes the rest as one more.

mod abreast;
mod crossing;
mod drag;
mod equations;
mod inertia;
mod iteration;
mod loose;
mod newton;
mod paths;
mod placement;
mod projection;
mod rows;
mod shadow;
mod stage;
mod sweeps;
mod tension;

pub use abreast::Abreast;
pub use shadow::{Numbers, Shadow, Spot};
pub use sweeps::Sweeps;
pub use tension::Tension;

use self::newton::{Newton, Outcome, Problem};
use self::stage::{Ending, Lane, Progress, Who};
use self::sweeps::Alone;
use super::Method;
use super::audit::noise;
use super::pieces::{Attempt, Iterative, Notes, Pause, Step};
use super::state::Point;
use crate::error::Result;
use crate::model::{Model, Setpoints};
use crate::tolerances::{ENERGY_RISE, MISJUDGED_WORK, RISE_OVER_LOSS};

const GAMMA: f64 = 1.0 - std::f64::consts::FRAC_1_SQRT_2;

#[derive(Clone)]
pub struct Implicit {
    newton: Newton,
    /// Where the first stage of "sdirk2" ends. "implicit" has none.
    middle: Option<Point>,
    end: Point,
    /// Scratch for the setpoints at a step's start, middle and end.
    setpoints: [Setpoints; 3],
    /// The root of the mass that can move, in √kg.
    root_mass: f64,
}

impl Implicit {
    /// `inertia` is what each coordinate carries.
    pub fn new(model: &Model, method: Method, inertia: Vec<f64>, start: &Point) -> Self {
        let mut moves = model.per_link(false);
        let mut mass = 0.0;
        for (index, link) in model.links.iter().enumerate() {
            moves[index] = link.nv > 0 || moves[link.parent];
            mass += if moves[index] { link.mass } else { 0.0 };
        }
        Self {
            newton: Newton::new(model, inertia),
            middle: (method == Method::Sdirk2).then(|| start.clone()),
            end: start.clone(),
            setpoints: Default::default(),
            root_mass: if mass > 0.0 { mass.sqrt() } else { 1.0 },
        }
    }

    pub fn shadow(&mut self) -> &mut Option<Box<Shadow>> {
        &mut self.newton.shadow
    }

    pub fn inertia(&self) -> &[f64] {
        &self.newton.inertia
    }

    /// Starts a try at a step from `now`.
    #[inline(always)]
    pub fn scheme<'a>(&'a mut self, step: Step<'a>, now: &'a mut Point, notes: &'a mut Notes) -> Scheme<'a> {
        let Self { newton, middle, end, setpoints: [first, second, third], root_mass } = self;
        let at = |early: f64, scratch| {
            step.ramp.before(step.model, step.setpoints, step.remaining + early, scratch)
        };
        let long = if middle.is_some() { step.dt - GAMMA * step.dt } else { 0.0 };
        let setpoints = [at(step.dt, first), at(long, second), at(0.0, third)];
        now.place(step.model);
        if notes.report.steps == 0 {
            newton.survey(&step, setpoints[0], now);
        }
        let (middle, root_mass) = (middle.as_mut(), *root_mass);
        Scheme { step, newton, now, middle, end, notes, setpoints, root_mass, early: Err(0), late: Err(0) }
    }
}

impl Iterative for Implicit {
    #[inline(always)]
    fn attempt(&mut self, step: &Step, now: &mut Point, notes: &mut Notes, pause: Pause) -> Result<Attempt> {
        let mut scheme = self.scheme(*step, now, notes);
        solve_stages(&mut Alone, std::slice::from_mut(&mut scheme), pause)?;
        scheme.conclude(pause)
    }

    fn explain(&self, model: &Model) -> Option<String> {
        self.newton.beside.explain(model)
    }
}

/// One run's try at a step.
pub struct Scheme<'a> {
    step: Step<'a>,
    newton: &'a mut Newton,
    now: &'a mut Point,
    middle: Option<&'a mut Point>,
    end: &'a mut Point,
    notes: &'a mut Notes,
    /// At the step's start, at the end of its first stage, and at its end.
    setpoints: [&'a Setpoints; 3],
    root_mass: f64,
    /// Of the first stage and of the one after it.
    early: Ending,
    late: Ending,
}

#[derive(Clone, Copy)]
enum Stage {
    First,
    Second,
    FallBack,
}

/// Solves the stages that smooth steps take. The `schemes` have the same model, method and times.
#[inline(always)]
pub fn solve_stages(sweeps: &mut dyn Sweeps, schemes: &mut [Scheme], pause: Pause) -> Result<()> {
    let all = Who::all_that(schemes, |_| true);
    solve(sweeps, schemes, Stage::First, all, pause)?;
    let smooth = all.sift(schemes, |scheme| {
        scheme.middle.is_some() && scheme.early.as_ref().is_ok_and(Outcome::is_smooth)
    });
    if smooth.is_empty() { Ok(()) } else { solve(sweeps, schemes, Stage::Second, smooth, pause) }
}

#[inline(always)]
fn solve(
    sweeps: &mut dyn Sweeps,
    schemes: &mut [Scheme],
    stage: Stage,
    who: Who,
    pause: Pause,
) -> Result<()> {
    match schemes {
        [one] => stage::solve(sweeps, &mut [one.lane(stage)], who, pause),
        _ => stage::solve(
            sweeps,
            &mut Vec::from_iter(schemes.iter_mut().map(|scheme| scheme.lane(stage))),
            who,
            pause,
        ),
    }
}

impl Scheme<'_> {
    #[inline(always)]
    fn lane(&mut self, stage: Stage) -> Lane<'_> {
        let Self {
            step,
            newton,
            now,
            middle,
            end,
            notes,
            setpoints: [at_start, at_middle, at_end],
            early,
            late,
            ..
        } = self;
        let (dt, short) = (step.dt, GAMMA * step.dt);
        let whole = Problem {
            step,
            from: now,
            via: None,
            setpoints: [at_start, at_end],
            length: dt,
            elapsed: dt,
            horizon: dt,
            second_order: middle.is_some(),
        };
        let (problem, to, ending) = match (stage, middle.as_deref_mut()) {
            (_, None) => (whole, &mut **end, early),
            (Stage::First, Some(middle)) => (
                Problem { setpoints: [at_start, at_middle], length: short, elapsed: short, ..whole },
                middle,
                early,
            ),
            (Stage::Second, Some(middle)) => {
                (Problem { via: Some(middle), length: short, ..whole }, &mut **end, late)
            }
            (Stage::FallBack, Some(from)) => {
                let (long, setpoints) = (dt - short, [&**at_middle, at_end]);
                (
                    Problem { from, setpoints, length: long, elapsed: long, horizon: long, ..whole },
                    &mut **end,
                    late,
                )
            }
        };
        Lane { newton, problem, to, solves: &mut notes.report.solves, ending, progress: Progress::default() }
    }

    /// After [`solve_stages`]: falls back if need be, and moves the run on unless the step has failed.
    pub fn conclude(mut self, pause: Pause) -> Result<Attempt> {
        let (Step { model, dt, share, tolerance, .. }, early) = match self.early {
            Ok(early) => (self.step, early),
            Err(link) => return Ok(Attempt::Failed { link }),
        };
        let mut is_smooth = self.late.as_ref().is_ok_and(Outcome::is_smooth);
        if is_smooth && gains_energy(&self.lane(Stage::Second)) {
            // If the step is only too long, its halves will not gain, and they lose far less than a fall-back.
            if share == 1.0 {
                return Ok(Attempt::Failed { link: 0 });
            }
            is_smooth = false;
        }
        if !is_smooth && self.middle.is_some() {
            stage::solve(&mut Alone, &mut [self.lane(Stage::FallBack)], Who::only(0), pause)?;
        }
        let Self { newton, now, middle, end, notes, root_mass, late, .. } = self;
        let (middle, late) = match (middle, late) {
            (Some(middle), Ok(late)) => (middle, late),
            (Some(_), Err(link)) => return Ok(Attempt::Failed { link }),
            (None, _) => {
                early.note(end, share, notes)?;
                newton.accept(now, end);
                return Ok(Attempt::Done { error: 0.0 });
            }
        };

        let (short, long) = (GAMMA * dt, dt - GAMMA * dt);
        let error = tolerance.map_or(0.0, |tolerance| {
            let moved = match is_smooth {
                true => short * middle.change_to(model, end),
                false => 0.5 * (short * now.change_to(model, middle) + long * middle.change_to(model, end)),
            };
            moved / (root_mass * tolerance)
        });
        if error > 1.0 {
            return Ok(Attempt::Inaccurate { error });
        }
        if is_smooth {
            notes.doubts.extend(early.doubts.iter().flatten());
            late.note(end, share, notes)?;
        } else {
            early.note(middle, GAMMA * share, notes)?;
            let late = Outcome { drag: late.drag.filter(|_| early.drag.is_none()), ..late };
            late.note(end, (1.0 - GAMMA) * share, notes)?;
            notes.report.fall_backs += 1;
            notes.was_rough = true;
        }
        end.state.joint_gap = end.state.joint_gap.max(middle.state.joint_gap);
        newton.accept(now, end);
        Ok(Attempt::Done { error })
    }
}

/// Whether the energy rose on the way to a second stage's end by more than the inputs explain, as when a chain snaps
/// taut.
fn gains_energy(Lane { problem, to: end, ending, .. }: &Lane) -> bool {
    let (model, [before, after]) = (problem.step.model, problem.energies(end));
    let mut allowed = ENERGY_RISE * before.kinetic.max(after.kinetic);
    if !model.elements.muscles.is_empty() {
        // Fibres move much faster than the bodies that they pull on, so a step misjudges their work by more.
        let (first, last) = (problem.from.state.books, end.state.books);
        allowed += MISJUDGED_WORK * ((last.supplied - first.supplied).abs() + last.lost - first.lost);
    }
    let rise = problem.unexplained(end, [before, after]);
    rise > allowed + ENERGY_RISE * noise(model, after)
        && problem
            .via
            .is_some_and(|middle| rise > RISE_OVER_LOSS * 0.5 * middle.change_to(model, end).powi(2))
        && ending.is_ok_and(|outcome| !outcome.easing)
        && !model.drives(&end.state.v)
}
