//! A motor holds a joint of one coordinate at its commanded speed, as far as its torque allows.

use super::{Element, Gradient, Law, Measure, Role, Scene, Sink};
use crate::model::Welds;
use crate::real::Real;
use crate::rows::End;
use crate::spatial::Wrench;
use crate::tolerances::CREEP;

#[derive(Clone, Debug)]
pub struct Motor {
    pub link: usize,
    pub max_torque: f64,
}

impl Element for Motor {
    const PASSIVE: bool = false;
    const ON_BODIES: bool = false;

    #[inline(always)]
    fn act<T: Real>(&self, index: usize, scene: &Scene<T>, sink: &mut impl Sink<T>) {
        // Given by its end, it is solved together with the contacts that it presses on.
        let ends = [(End::Joint(self.link), Wrench::UNITS[0])];
        let measure = Measure::speed(Gradient::Ends(&ends));
        let law =
            Law::damper(self.max_torque / CREEP, sink.rate(&measure) - T::of(scene.setpoints.speeds[index]));
        sink.exert(&measure, Law { bounds: [-self.max_torque, self.max_torque], role: Role::Motor, ..law });
    }

    fn is_rigid(&self) -> bool {
        true
    }

    fn weld(&mut self, welds: &Welds) -> bool {
        self.link = welds.link(self.link);
        true
    }
}
