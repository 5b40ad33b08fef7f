//! Conditions on the velocity that tie links of the tree together, and their solvers.

mod islands;
mod row;
mod sweep;
#[cfg(test)]
mod tests;

pub use islands::{Island, Islands, System};
pub use row::{End, Group, Row, Rows, Source, UNBOUNDED};
