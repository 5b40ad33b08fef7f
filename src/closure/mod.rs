//! Loops, couplings and rolling: the constraints that a tree's own coordinates do not keep.

mod dynamics;
mod rows;
mod span;
mod varied;

pub use dynamics::Closures;
pub use rows::{Action, Row, Rows};
pub use span::Span;
