//! The joints as constraints between free bodies: their rows, and the published forms of their system.
//!
//! The steppers solve the same equations in null-space form, with [`crate::tree`].

mod hakenberg;
pub mod multiplier;
mod rows;

pub use hakenberg::constraint_system;
pub use rows::{Sparse, constraint_jacobian, constraint_wrenches};
