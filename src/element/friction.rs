//! Dry friction on one coordinate: a very stiff damper with a bound.

use super::{Element, Gradient, Law, Measure, Role, Scene, Sink};
use crate::real::Real;
use crate::tolerances::CREEP;

#[derive(Clone, Copy, Debug)]
pub struct Friction {
    pub freedom: usize,
    /// In N m or N.
    pub limit: f64,
}

impl Element for Friction {
    const PASSIVE: bool = false;
    const ON_BODIES: bool = false;

    #[inline(always)]
    fn act<T: Real>(&self, _: usize, _: &Scene<T>, sink: &mut impl Sink<T>) {
        let measure = Measure::speed(Gradient::Freedom(self.freedom, T::ONE));
        let law = Law::damper(self.limit / CREEP, sink.rate(&measure));
        sink.exert(&measure, Law { bounds: [-self.limit, self.limit], role: Role::Friction, ..law });
    }

    fn is_rigid(&self) -> bool {
        true
    }
}
