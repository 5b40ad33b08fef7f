//! A torque that is any function of its own coordinate.

use super::{Element, Gradient, Law, Measure, Role, Scene, Sink};
use crate::model::Coordinate;
use crate::real::Real;
use crate::spline::{Function, Integral};

#[derive(Clone, Debug)]
pub struct PassiveTorque {
    coordinate: Coordinate,
    torque: Function,
    work: Integral,
}

impl PassiveTorque {
    /// Its potential energy is zero where the coordinate is.
    pub fn new(coordinate: Coordinate, torque: &Function) -> Self {
        Self { coordinate, torque: torque.clone(), work: torque.integral() }
    }
}

impl Element for PassiveTorque {
    const PASSIVE: bool = true;
    const ON_BODIES: bool = false;

    #[inline(always)]
    fn act<T: Real>(&self, _: usize, scene: &Scene<T>, sink: &mut impl Sink<T>) {
        let x = scene.q[self.coordinate.q];
        let [force, slope, _] = self.torque.jet(x);
        let energy = if sink.wants_only_energy() { -self.work.value(x) } else { T::ZERO };
        let law =
            Law { stiffness: (-slope).at_least(T::ZERO), energy, ..Law::constant(force, Role::Passive) };
        sink.exert(&Measure::new(Gradient::Freedom(self.coordinate.v, T::ONE), x), law);
    }
}
