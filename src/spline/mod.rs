//! Spline bases, functions of one coordinate, and curves and surfaces of poses as products of exponentials.

mod basis;
mod curve;
mod function;
mod pieces;
mod product;
mod surface;

pub use basis::{Basis, MAX_ORDER, Weights};
pub use curve::Curve;
pub use function::{Function, Integral, Interpolation};
pub use product::{Product, Screw};
pub use surface::{Surface, SurfaceMotion};
