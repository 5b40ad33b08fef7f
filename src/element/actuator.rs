//! An actuator turns an entry of `u` into a torque on one coordinate.

use super::{Element, Gradient, Law, Measure, Role, Scene, Sink};
use crate::real::Real;

#[derive(Clone, Debug)]
pub struct Actuator {
    pub freedom: usize,
    pub gear: f64,
    /// Its entry of the setpoints' `commands`, and the range to which that is clipped.
    pub command: usize,
    pub range: [f64; 2],
}

impl Element for Actuator {
    const PASSIVE: bool = false;
    const ON_BODIES: bool = false;

    #[inline(always)]
    fn act<T: Real>(&self, _: usize, scene: &Scene<T>, sink: &mut impl Sink<T>) {
        // Until a run is given commands it has none, and a range that leaves out zero must not make one up.
        let torque = sink.command(scene.setpoints, self.command, self.range).times(self.gear);
        if scene.setpoints.commands.is_empty() && !(T::HAS_SLOPES && torque.lane(0) == 0.0) {
            return;
        }
        sink.exert(
            &Measure::speed(Gradient::Freedom(self.freedom, T::ONE)),
            Law::constant(torque, Role::Driven),
        );
    }
}
