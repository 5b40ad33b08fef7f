//! Dynamics in the joints' own coordinates, generic over the scalar.

mod articulated;
mod dynamics;
mod forward;
mod inverse;
mod mass_matrix;
mod newton_euler;
#[cfg(test)]
mod tests;
mod totals;

pub use dynamics::Dynamics;
pub use forward::ForwardDynamics;
pub use inverse::InverseDynamics;
pub use mass_matrix::MassMatrix;
pub use totals::{center_of_mass, kinetic_energy, momentum};
