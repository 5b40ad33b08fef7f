//! The methods "sdirk2" and "implicit", which differ only in the stages that they give one Newton iteration.
//!
//! "implicit" is one stage of length `h`. "sdirk2" is two of length `γh`, where `γ = 1 − 1/√2`; the second starts
//! `(1 − γ)h` ahead, along the first one's velocity and change of momentum. That would multiply an impact in the first
//! stage by 2.4, so a step that is not smooth falls back: it keeps the first stage, and takes the rest as one more.

mod arms;
mod drag;
mod equations;
mod inertia;
mod newton;
mod placement;
mod projection;
mod rows;
mod tension;

pub use tension::Tension;

use self::newton::{Newton, Outcome, Problem};
use super::Method;
use super::audit::noise;
use super::pieces::{Attempt, Iterative, Notes, Pause, Step};
use super::state::Point;
use crate::error::Result;
use crate::model::{Model, Setpoints};
use crate::tolerances::{ENERGY_RISE, RISE_OVER_LOSS};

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

    pub fn inertia(&self) -> &[f64] {
        &self.newton.inertia
    }
}

impl Iterative for Implicit {
    #[inline(always)]
    fn attempt(&mut self, step: &Step, now: &mut Point, notes: &mut Notes, pause: Pause) -> Result<Attempt> {
        let Self { newton, middle, end, setpoints: [first, second, third], root_mass } = self;
        let Step { model, dt, .. } = *step;
        let at =
            |early: f64, scratch| step.ramp.before(model, step.setpoints, step.remaining + early, scratch);
        let (at_start, at_end) = (at(dt, first), at(0.0, third));
        now.place(model);
        let second_order = middle.is_some();
        if notes.report.steps == 0 {
            newton.survey(step, at_start, now);
        }
        let whole = Problem {
            step,
            from: now,
            via: None,
            setpoints: [at_start, at_end],
            length: dt,
            elapsed: dt,
            horizon: dt,
            second_order,
        };
        macro_rules! solve {
            ($problem:expr, $to:expr) => {
                match newton.solve($problem, $to, &mut notes.report.solves, pause)? {
                    Ok(outcome) => outcome,
                    Err(link) => return Ok(Attempt::Failed { link }),
                }
            };
        }

        let Some(middle) = middle else {
            solve!(&whole, end).note(end, step.share, notes)?;
            std::mem::swap(now, end);
            return Ok(Attempt::Done { error: 0.0 });
        };
        let (short, long) = (GAMMA * dt, dt - GAMMA * dt);
        let at_middle = at(long, second);
        let early = solve!(
            &Problem { setpoints: [at_start, at_middle], length: short, elapsed: short, ..whole },
            middle
        );
        let mut smooth = None;
        if early.is_smooth() {
            let problem = Problem { via: Some(middle), length: short, ..whole };
            smooth = newton.solve(&problem, end, &mut notes.report.solves, pause)?.ok();
            smooth = smooth.filter(Outcome::is_smooth);
            if smooth.is_some_and(|late| gains_energy(&problem, end, &late)) {
                // If the step is only too long, its halves will not gain, and they lose far less than a fall-back.
                if step.share == 1.0 {
                    return Ok(Attempt::Failed { link: 0 });
                }
                smooth = None;
            }
        }
        let rest = Problem {
            from: middle,
            setpoints: [at_middle, at_end],
            length: long,
            elapsed: long,
            horizon: long,
            ..whole
        };
        let late = match smooth {
            Some(late) => late,
            None => solve!(&rest, end),
        };

        let error = step.tolerance.map_or(0.0, |tolerance| {
            let moved = match smooth {
                Some(_) => short * middle.change_to(model, end),
                None => 0.5 * (short * now.change_to(model, middle) + long * middle.change_to(model, end)),
            };
            moved / (*root_mass * tolerance)
        });
        if error > 1.0 {
            return Ok(Attempt::Inaccurate { error });
        }
        if smooth.is_some() {
            notes.doubts.extend(early.doubts.iter().flatten());
            late.note(end, step.share, notes)?;
        } else {
            early.note(middle, GAMMA * step.share, notes)?;
            Outcome { drag: late.drag.filter(|_| early.drag.is_none()), ..late }.note(
                end,
                (1.0 - GAMMA) * step.share,
                notes,
            )?;
            notes.report.fall_backs += 1;
            notes.was_rough = true;
        }
        end.state.joint_gap = end.state.joint_gap.max(middle.state.joint_gap);
        std::mem::swap(now, end);
        Ok(Attempt::Done { error })
    }

    fn explain(&self, model: &Model) -> Option<String> {
        self.newton.beside.explain(model)
    }
}

/// Whether the energy rose on the way to `end` by more than the inputs explain, as when a chain snaps taut.
fn gains_energy(problem: &Problem, end: &Point, outcome: &Outcome) -> bool {
    let (model, [before, after]) = (problem.step.model, problem.energies(end));
    let allowed = ENERGY_RISE * before.kinetic.max(after.kinetic);
    let rise = problem.unexplained(end, [before, after]);
    rise > allowed + ENERGY_RISE * noise(model, after)
        && problem
            .via
            .is_some_and(|middle| rise > RISE_OVER_LOSS * 0.5 * middle.change_to(model, end).powi(2))
        && !outcome.easing
        && !model.drives(&end.state.v)
}
