//! Where the links are and how they move.
//!
//! Twists and wrenches of a link are in world axes and about the link's origin. Passing one from a link to
//! its parent is then a pure shift, which is cheap and keeps its precision along a chain of any length.

mod angles;
mod frames;
mod jacobian;
mod places;
mod turns;

pub use angles::Angles;
pub use frames::{Frame, Frames};
pub use jacobian::{add_torques, point_jacobian};
pub use places::{Place, Places, set_column};
use turns::HingeTurns;
