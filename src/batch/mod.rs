//! Many independent computations at once: side by side in vector lanes, and across threads.
//!
//! Every lane does exactly the arithmetic of the scalar code, so a result depends neither on the processor nor
//! on the number of threads, the size of the batch or the position in it.

mod checkpoints;
mod fleet;
mod lanes;
mod paths;
pub mod peak;
mod pullback;
mod query;
mod rollout;
mod rows;
#[cfg(test)]
mod tests;
mod threads;
#[cfg(target_arch = "x86_64")]
mod transposing;

pub use checkpoints::{Checkpoints, KEPT_BYTES};
pub use fleet::{Fleet, Member};
pub use lanes::Width;
pub use pullback::{Gradients, Pullback, parameter_count, place_of};
pub use query::{Case, Cases, Query, Scratch};
pub use rollout::{Paths, Rollouts};
pub use rows::Rows;
pub use threads::Threads;
