//! Searching for positions: assembling loops and couplings, and inverse kinematics. No mass is needed.

mod assemble;
mod feasible;
mod inverse;

pub use assemble::{assemble, assemble_velocity, neutral};
pub use inverse::{Effort, InverseKinematics, Target};
