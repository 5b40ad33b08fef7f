//! Where the links are and how they move.
//!
//! Twists and wrenches of a link are in world axes and about the link's origin. Passing one from a link to
//! its parent is then a pure shift, which is cheap and keeps its precision along a chain of any length.

mod frames;
mod jacobian;
mod turns;

pub use frames::{Frame, Frames};
pub use jacobian::{add_torques, point_jacobian};
pub use turns::HingeTurns;
