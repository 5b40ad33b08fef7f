//! What the explicit methods step: a tree, or a tree with loops, couplings and rolling.

use crate::closure::Closures;
use crate::element::Loads;
use crate::error::Result;
use crate::minimal::{Dynamics, ForwardDynamics};
use crate::model::Model;
use crate::real::Real;

pub trait System<T> {
    fn new(model: &Model) -> Self;

    fn accelerate(&mut self, model: &Model, q: &[T], v: &[T], loads: &Loads<T>, a: &mut [T]);

    /// Moves `q` and then `v` onto the constraints.
    #[inline(always)]
    fn settle(&mut self, _: &Model, _q: &mut [T], _v: &mut [T]) {}

    /// After [`Self::settle`], the widest gap in metres, or an error that names what stayed open.
    fn gap(&self, _: &Model) -> Result<f64> {
        Ok(0.0)
    }
}

impl<T: Real> System<T> for ForwardDynamics<T> {
    fn new(model: &Model) -> Self {
        Self::new(model)
    }

    #[inline(always)]
    fn accelerate(&mut self, model: &Model, q: &[T], v: &[T], loads: &Loads<T>, a: &mut [T]) {
        self.compute(model, q, v, loads, a);
    }
}

#[derive(Clone, Debug)]
pub struct Closed(Dynamics, Closures);

impl System<f64> for Closed {
    fn new(model: &Model) -> Self {
        Self(Dynamics::new(model), Closures::new(model))
    }

    fn accelerate(&mut self, model: &Model, q: &[f64], v: &[f64], loads: &Loads, a: &mut [f64]) {
        self.0.forward(model, q, v, loads, a);
        self.1.correct(model, &mut self.0, q, v, a);
    }

    fn settle(&mut self, model: &Model, q: &mut [f64], v: &mut [f64]) {
        self.1.settle(model, &mut self.0, q, v);
    }

    fn gap(&self, model: &Model) -> Result<f64> {
        self.1.gap(model)
    }
}
