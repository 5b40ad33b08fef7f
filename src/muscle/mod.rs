//! The force laws of muscles and ligaments, as functions of a path's length and rate. They know no skeleton.

mod activation;
mod curve;
mod curves;
mod hill;
mod ligament;
mod millard;
#[cfg(test)]
mod tests;
mod varied;

pub use activation::Activation;
pub use curves::Curves;
pub use hill::{Hill, Pull};
pub use ligament::{Band, Elasticity};
pub use varied::VariedHill;

/// A path's tension in newtons, with its slopes by the path's length and by its rate.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tension {
    pub force: f64,
    pub by_length: f64,
    pub by_rate: f64,
}
