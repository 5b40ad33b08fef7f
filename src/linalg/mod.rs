//! Solvers that know no physics.

pub mod banded;
pub mod lcp;
pub mod root;
