//! Conditions on the velocity that tie links of the tree together, and their solvers.

mod dense;
mod direct;
mod island;
mod islands;
mod relax;
mod row;
mod solvers;
mod sparse;
mod sweep;
#[cfg(test)]
mod tests;

use island::Pace;
pub use islands::{Island, Islands, System};
pub use row::{End, Group, Row, Rows, Source, UNBOUNDED};
