//! Taking a step in pieces: when its equations do not converge as a whole, and to meet a tolerance.

use super::ramp::Ramp;
use super::state::{Point, Report, State};
use super::warnings::Doubt;
use crate::contact::Touched;
use crate::error::Result;
use crate::model::{Model, Setpoints, Site};
use crate::spatial::Wrench;
use crate::tolerances::{MOST_HALVINGS, MOST_PIECES};
use crate::{apart, fail};

/// A step, or a piece of one.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub model: &'a Model,
    pub torques: &'a [f64],
    pub wrenches: &'a [(Site, Wrench)],
    /// Those of the whole step's end, and how they get there.
    pub setpoints: &'a Setpoints,
    pub ramp: &'a Ramp,
    /// In metres.
    pub tolerance: Option<f64>,
    /// The piece's length and what is left of the step after it, in seconds, and its share of the step.
    pub dt: f64,
    pub remaining: f64,
    pub share: f64,
}

/// Called between solves. An error stops the step.
pub type Pause<'a> = &'a mut dyn FnMut() -> Result<()>;

/// Two bodies of one tree that overlapped, and the work of undoing all such overlaps so far.
#[derive(Clone, Copy, Debug)]
pub struct Parting {
    pub bodies: [usize; 2],
    pub joules: f64,
}

/// What a step notes besides its state.
#[derive(Clone, Debug, Default)]
pub struct Notes {
    pub report: Report,
    pub touched: Touched,
    pub parting: Option<Parting>,
    /// The share of a step that error control will try next; zero before the first.
    pub share: f64,
    /// Whether the step was other than one smooth piece in which no body turned far.
    pub was_rough: bool,
    pub doubts: Vec<Doubt>,
}

pub enum Attempt {
    /// The point has moved on. `error` is the estimate's ratio to the tolerance, or zero without one.
    Done {
        error: f64,
    },
    /// In these two it is as it was. `link` was furthest from converging.
    Inaccurate {
        error: f64,
    },
    Failed {
        link: usize,
    },
}

/// A method that solves equations in each step.
pub trait Iterative {
    fn attempt(&mut self, step: &Step, now: &mut Point, notes: &mut Notes, pause: Pause) -> Result<Attempt>;

    /// A better reason for the last attempt's failure than the link that it named.
    fn explain(&self, _model: &Model) -> Option<String> {
        None
    }
}

/// Takes the whole step, or leaves the state as it was. `backup` is scratch. If the whole step has been `tried`
/// already, that counts as the first attempt.
#[inline]
pub fn take(
    method: &mut impl Iterative,
    (step, tried): (&Step, Option<Attempt>),
    (now, backup): (&mut Point, &mut State),
    notes: &mut Notes,
    pause: Pause,
) -> Result<()> {
    let mut is_saved = false;
    let result = take_pieces(method, (step, tried), now, notes, pause, |state| {
        if !std::mem::replace(&mut is_saved, true) {
            backup.copy_from(state);
        }
    });
    if result.is_err() && is_saved {
        now.state.copy_from(backup);
        now.forget();
    }
    result
}

/// Calls `save` before any piece that is not the whole step.
fn take_pieces(
    method: &mut impl Iterative,
    (step, mut tried): (&Step, Option<Attempt>),
    now: &mut Point,
    notes: &mut Notes,
    pause: Pause,
    mut save: impl FnMut(&State),
) -> Result<()> {
    let (mut left, mut widest_gap, mut failures) = (1.0f64, 0.0f64, 0);
    // Without a tolerance nothing is carried over, so a step does not depend on how hard the last one was.
    let mut wanted = if step.tolerance.is_some() && notes.share > 0.0 { notes.share } else { 1.0 };
    for _ in 0..MOST_PIECES {
        let share = if step.tolerance.is_some() { left / (left / wanted).ceil() } else { wanted };
        if share < 1.0 {
            save(&now.state);
            notes.was_rough = true;
            pause()?;
        }
        let piece = Step { dt: step.dt * share, remaining: step.dt * (left - share), share, ..*step };
        // The error grows as the square of the step.
        let resized = |error: f64| share * (0.9 / error.sqrt()).clamp(0.2, 3.0);
        let attempt = match tried.take() {
            Some(attempt) => attempt,
            None => apart!(f64, method.attempt(&piece, now, notes, pause))?,
        };
        match attempt {
            Attempt::Done { error } => {
                (left, failures) = (left - share, 0);
                widest_gap = widest_gap.max(now.state.joint_gap);
                notes.report.steps += 1;
                // Halves are taken in pairs.
                wanted = if step.tolerance.is_some() { resized(error) } else { largest_dividing(left) };
                if left == 0.0 {
                    (notes.share, now.state.joint_gap) = (wanted, widest_gap);
                    return Ok(());
                }
            }
            Attempt::Inaccurate { error } => wanted = resized(error),
            Attempt::Failed { link } => {
                (wanted, failures) = (0.5 * share, failures + 1);
                let finest = 0.5f64.powi(MOST_HALVINGS as i32);
                if failures > MOST_HALVINGS || (step.tolerance.is_none() && wanted < finest) {
                    let Some(reason) = method.explain(step.model) else {
                        fail!(
                            Simulation,
                            "the equations did not converge at joint '{}', even in pieces of dt/{:.0}; look for a huge \
                             torque or speed, or for joint axes that line up with no mass between them",
                            step.model.link_body(link).joint_name,
                            1.0 / share
                        );
                    };
                    fail!(Simulation, "{reason}");
                }
            }
        }
    }
    fail!(
        Simulation,
        "the tolerance of {:e} m cannot be met: {MOST_PIECES} pieces, down to {:.1e} s, did not finish the step; \
         raise the tolerance",
        step.tolerance.unwrap_or(0.0),
        wanted * step.dt
    )
}

/// The largest power of two of which `left`, a sum of halvings, is a multiple.
fn largest_dividing(left: f64) -> f64 {
    let whole = 1u32 << MOST_HALVINGS;
    let units = (left * f64::from(whole)) as u32 | whole;
    f64::from(1u32 << units.trailing_zeros()) / f64::from(whole)
}
