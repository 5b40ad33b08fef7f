//! Dynamics in the joints' own coordinates, generic over the scalar.

mod dynamics;
mod inverse;
mod mass_matrix;
mod rotation;
mod totals;

pub use dynamics::Dynamics;
pub use inverse::InverseDynamics;
pub use mass_matrix::MassMatrix;
pub use totals::{center_of_mass, kinetic_energy, momentum};
