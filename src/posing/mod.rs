//! Searching for positions: assembling loops and couplings, inverse kinematics and marker tracking. No mass is needed.

mod assemble;
mod feasible;
mod inverse;
mod normal;
mod tracking;
mod turns;

pub use assemble::{assemble, assemble_velocity, neutral};
pub use inverse::{CoordinateTarget, Effort, InverseKinematics, Target, Targets};
pub use tracking::Tracker;
