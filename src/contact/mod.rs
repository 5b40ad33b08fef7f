//! Rigid contacts with Coulomb friction, as rows of an implicit stage.
//!
//! With `n` the normal and `V*` the stage's velocity, a contact asks for a gap at the stage's end that is not
//! negative, `g + a n·V* ≥ 0`, and its friction opposes the slip of `V*`. When the velocity is then projected it asks
//! for `n·V ≥ 0`, or after an impact for Newton's `n·V ≥ e · approach`.

mod candidates;
mod easing;
mod filter;
mod lever;
mod paired;
mod point;
mod touching;

pub use candidates::{Contacts, Events};
pub use easing::restrain;
pub use filter::{Filter, has_contacts, tied_pairs};
pub use point::Point;
pub use touching::{Touched, Touching};

use crate::kinematics::Frames;
use crate::model::Model;
use crate::spatial::Twist;

/// One Newton iteration's view of a stage.
#[derive(Clone, Copy)]
pub struct Iterate<'a> {
    pub model: &'a Model,
    /// In seconds: the stage's length `a`, the time from the step's start to the stage's end, and the whole step.
    pub length: f64,
    pub elapsed: f64,
    pub horizon: f64,
    /// Whether the method is of second order. Its contacts then follow the shapes to each stage's end, and its
    /// velocities are those of an instant, not means over a step.
    pub second_order: bool,
    /// The frames at the step's start, and the links' twists there.
    pub start: &'a Frames,
    pub initial: &'a [Twist],
    /// The guess of the stage's end.
    pub guess: &'a Frames,
    /// Per link, about its centre of mass: `V*` at the guess, and how far a second stage starts ahead of the step's
    /// start. A first stage has no lead.
    pub motion: &'a [Twist],
    pub lead: Option<&'a [Twist]>,
}
