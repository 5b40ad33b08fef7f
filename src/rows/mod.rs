//! Conditions on the velocity that tie links of the tree together, and their solvers.

mod row;

pub use row::{End, Group, Row, Rows, Source, UNBOUNDED};
