//! A spring and a damper that set in smoothly past each end of a coordinate's range.

use super::{Element, Gradient, Law, Measure, Role, Scene, Sink};
use crate::model::Coordinate;
use crate::real::Real;

#[derive(Clone, Debug)]
pub struct LimitForce {
    pub coordinate: Coordinate,
    /// The lower end first.
    pub limits: [f64; 2],
    pub stiffness: [f64; 2],
    pub damping: f64,
    /// How far past a limit the gains reach their full size. It is positive.
    pub transition: f64,
}

impl Element for LimitForce {
    const PASSIVE: bool = true;
    const ON_BODIES: bool = false;

    #[inline(always)]
    fn act<T: Real>(&self, _: usize, scene: &Scene<T>, sink: &mut impl Sink<T>) {
        let (x, mut law) = (scene.q[self.coordinate.q], Law::constant(T::ZERO, Role::Passive));
        for (side, sign) in [-1.0, 1.0].into_iter().enumerate() {
            if self.limits[side].is_infinite() {
                continue;
            }
            let past = (x - T::of(self.limits[side])).times(sign).at_least(T::ZERO);
            let within = past.at_most(T::of(self.transition));
            let y = within.times(1.0 / self.transition);
            let cube = y * y * y;
            // The quintic that rises from 0 to 1 with no slope or curvature at its ends.
            let share = cube * (T::of(10.0) + y * (y.times(6.0) - T::of(15.0)));
            let slope = share + (cube * (T::ONE - y) * (T::ONE - y)).times(30.0);
            let ramp = within * within * cube * (T::of(2.0) + y * (y.times(6.0 / 7.0) - T::of(2.5)));
            let stiffness = self.stiffness[side];
            law.force -= (share * past).times(sign * stiffness);
            law.stiffness += slope.times(stiffness);
            law.damping += share.times(self.damping);
            law.energy += (ramp + (past * past - within * within).times(0.5)).times(stiffness);
        }
        let measure = Measure::new(Gradient::Freedom(self.coordinate.v, T::ONE), x);
        law.force -= law.damping * sink.rate(&measure);
        sink.exert(&measure, law);
    }
}
