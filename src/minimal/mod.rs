//! Dynamics in the joints' own coordinates, generic over the scalar.

mod dynamics;
mod mass_matrix;
mod totals;

pub use dynamics::Dynamics;
pub use mass_matrix::MassMatrix;
pub use totals::{center_of_mass, kinetic_energy, momentum};
