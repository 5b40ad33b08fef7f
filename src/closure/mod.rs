//! Loops, couplings and rolling: the constraints that a tree's own coordinates do not keep.

mod correction;
mod dynamics;
mod held;
mod rows;
mod span;
mod varied;
mod weak;

pub use dynamics::Closures;
pub use held::Held;
pub use rows::{Action, Row, Rows};
pub use span::Span;
pub use weak::Weak;
