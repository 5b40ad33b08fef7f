//! Stepping a skeleton through time.

mod audit;
mod chord;
mod conserving;
mod explicit;
mod floating;
mod implicit;
mod input;
mod method;
mod outputs;
mod pieces;
mod ramp;
mod record;
mod simulation;
mod slopes;
mod state;
mod system;
#[cfg(test)]
mod tests;
mod warnings;

pub use audit::unexplained_share;
pub use explicit::Explicit;
pub use implicit::{Abreast, Numbers, Sweeps};
pub use input::{Input, Series};
pub use method::{Method, Settings, leave_out};
pub use outputs::{Output, Outputs};
pub use record::Recording;
pub use simulation::{Simulation, Snapshot};
pub use slopes::{Slopes, check_finite};
pub use state::{Report, State};
