//! The sines and cosines of a linkage's hinges.

use crate::model::{Hinge, Linkage};
use crate::real::Real;
use crate::spatial::Angle;

/// Single numbers are taken this many at a time, which fills a vector register and leaves no remainder.
const GROUP: usize = 4;

#[derive(Clone, Debug)]
pub struct Angles<T = f64> {
    values: Vec<T>,
    sines: Vec<T>,
    cosines: Vec<T>,
}

impl<T: Real> Angles<T> {
    pub fn new(linkage: &Linkage) -> Self {
        let zeros = vec![T::ZERO; linkage.hinges.len().next_multiple_of(GROUP)];
        Self { values: zeros.clone(), sines: zeros.clone(), cosines: zeros }
    }

    /// Finds the angles of these hinges, in their order.
    #[inline(always)]
    pub fn update(&mut self, hinges: &[Hinge], q: &[T]) {
        for (angle, hinge) in self.values.iter_mut().zip(hinges) {
            *angle = q[hinge.q] + T::of(hinge.phase);
        }
        let count = if T::LANES == 1 { hinges.len().next_multiple_of(GROUP) } else { hinges.len() };
        let results = self.sines[..count].iter_mut().zip(&mut self.cosines[..count]);
        for (angle, (sine, cosine)) in self.values[..count].iter().zip(results) {
            (*sine, *cosine) = angle.sine_cosine();
        }
    }

    #[inline(always)]
    pub fn get(&self, hinge: usize) -> Angle<T> {
        Angle { sine: self.sines[hinge], cosine: self.cosines[hinge] }
    }
}
