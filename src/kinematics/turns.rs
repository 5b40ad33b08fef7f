//! The sines and cosines of the hinges' angles.

use crate::model::{Link, Model};
use crate::real::Real;

#[derive(Clone, Debug)]
pub struct HingeTurns<T = f64> {
    /// By entry of `q`.
    sines: Vec<T>,
    cosines: Vec<T>,
}

impl<T: Real> HingeTurns<T> {
    pub fn new(model: &Model) -> Self {
        let size = model.hinge_angles.last().map_or(0, |run| run.end);
        Self { sines: vec![T::ZERO; size], cosines: vec![T::ZERO; size] }
    }

    /// Taken together, the hinges overlap in the pipeline and fill vector registers.
    #[inline(always)]
    pub fn update(&mut self, model: &Model, q: &[T]) {
        for run in &model.hinge_angles {
            let results = self.sines[run.clone()].iter_mut().zip(&mut self.cosines[run.clone()]);
            for (angle, (sine, cosine)) in q[run.clone()].iter().zip(results) {
                (*sine, *cosine) = angle.sine_cosine();
            }
        }
    }

    #[inline(always)]
    pub fn update_one(&mut self, hinge: &Link, q: &[T]) {
        (self.sines[hinge.q], self.cosines[hinge.q]) = q[hinge.q].sine_cosine();
    }

    /// The sine and the cosine.
    #[inline(always)]
    pub fn of(&self, hinge: &Link) -> (T, T) {
        (self.sines[hinge.q], self.cosines[hinge.q])
    }
}
