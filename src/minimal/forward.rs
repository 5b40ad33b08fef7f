//! Forward dynamics, by the kernel that is faster for the model.

use super::Dynamics;
use super::articulated::Articulated;
use crate::element::Loads;
use crate::model::{Link, Model};
use crate::real::Real;

/// Scratch for forward dynamics.
#[derive(Clone, Debug)]
pub struct ForwardDynamics<T = f64>(Kernel<T>);

#[derive(Clone, Debug)]
enum Kernel<T> {
    Local(Articulated<T>),
    World(Dynamics<T>),
}

impl<T: Real> ForwardDynamics<T> {
    /// Turning an inertia into the parent's frame is cheap for a hinge and needless for a fixed link. For a ball or a
    /// curved joint it costs more than world axes do. The choice rests on the model alone, so that lanes equal scalars.
    pub fn new(model: &Model) -> Self {
        let is_cheap = |link: &&Link| link.parent == model.world() || link.kind.plain_parts().is_some();
        Self(if 2 * model.links.iter().filter(is_cheap).count() > model.links.len() {
            Kernel::Local(Articulated::new(model))
        } else {
            Kernel::World(Dynamics::new(model))
        })
    }

    /// `a` holds NaN if the mass matrix is singular.
    #[inline]
    pub fn compute(&mut self, model: &Model, q: &[T], v: &[T], loads: &Loads<T>, a: &mut [T]) {
        match &mut self.0 {
            Kernel::Local(kernel) => kernel.compute(model, q, v, loads, a),
            Kernel::World(kernel) => kernel.forward(model, q, v, loads, a),
        }
    }
}
