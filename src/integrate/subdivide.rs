//! Taking a step in pieces when its equations do not converge as a whole.

use super::State;
use crate::error::Result;
use crate::model::{Model, Site};
use crate::spatial::Wrench;
use crate::{apart, fail};

/// A step is split into at most `2^MOST_HALVINGS` pieces.
const MOST_HALVINGS: u32 = 14;

/// What stays the same through one step.
pub struct Step<'a> {
    pub model: &'a Model,
    pub torques: &'a [f64],
    pub wrenches: &'a [(Site, Wrench)],
    pub dt: f64,
    /// How often the caller's step was halved to give this one.
    pub halvings: u32,
}

/// Called between solves. An error stops the step.
pub type Pause<'a> = &'a mut dyn FnMut() -> Result<()>;

pub enum Attempt {
    /// The state has moved on. `easy` means that a step twice as long is worth trying.
    Done { easy: bool },
    /// The state is as it was. `link` was furthest from converging.
    Failed { link: usize },
}

/// A method that solves equations in each step.
pub trait Iterative {
    fn attempt(&mut self, step: &Step, state: &mut State, pause: Pause) -> Result<Attempt>;

    /// Drops what was kept from the last attempt, because the state is no longer the one it left.
    fn forget(&mut self);

    /// A better reason for the last attempt's failure than the link that it named.
    fn explain(&self, _model: &Model) -> Option<String> {
        None
    }
}

/// Takes the whole step, or leaves `state` as it was. `backup` is scratch.
pub fn step(
    method: &mut impl Iterative,
    step: &Step,
    state: &mut State,
    backup: &mut State,
    pause: Pause,
) -> Result<()> {
    let mut split = false;
    let result = take_pieces(method, step, state, pause, |state| {
        backup.copy_from(state);
        split = true;
    });
    if result.is_err() {
        method.forget();
        if split {
            state.copy_from(backup);
        }
    }
    result
}

/// Calls `save` before the first piece that is not the whole step changes the state.
fn take_pieces(
    method: &mut impl Iterative,
    step: &Step,
    state: &mut State,
    pause: Pause,
    mut save: impl FnMut(&State),
) -> Result<()> {
    const WHOLE: u32 = 1 << MOST_HALVINGS;
    let (mut halvings, mut done, mut widest_gap) = (state.halvings, 0, 0.0f64);
    while done < WHOLE {
        if done == 0 && halvings > 0 {
            save(state);
        }
        let piece = Step { dt: step.dt / f64::from(1u32 << halvings), halvings, ..*step };
        match apart!(f64, method.attempt(&piece, state, pause))? {
            Attempt::Done { easy } => {
                state.report.add(&state.constraints.contacts, done == 0, piece.dt / step.dt);
                done += WHOLE >> halvings;
                widest_gap = widest_gap.max(state.joint_gap);
                if easy && halvings > 0 && done % (WHOLE >> (halvings - 1)) == 0 {
                    halvings -= 1;
                }
            }
            Attempt::Failed { .. } if halvings < MOST_HALVINGS => halvings += 1,
            Attempt::Failed { link } => match method.explain(step.model) {
                Some(reason) => fail!(Simulation, "{reason}"),
                None => fail!(
                    Simulation,
                    "the equations did not converge at joint '{}', even in pieces of dt/{WHOLE}; look for a huge torque or \
                 speed, or for joint axes that line up with no mass between them",
                    step.model.link_body(link).joint_name
                ),
            },
        }
        if halvings > 0 && done < WHOLE {
            pause()?;
        }
    }
    (state.halvings, state.joint_gap) = (halvings, widest_gap);
    Ok(())
}
