//! Stepping a skeleton through time.

mod chord;
mod conserving;
mod explicit;
mod floating;
mod implicit;
mod method;
mod record;
mod simulation;
mod state;
mod subdivide;
mod system;
#[cfg(test)]
mod tests;

pub use explicit::Explicit;
pub use method::{Method, leave_out};
pub use record::Recording;
pub use simulation::Simulation;
pub use state::State;
