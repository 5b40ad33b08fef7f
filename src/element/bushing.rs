//! A six-axis spring and damper between two frames.

use super::triad::Triad;
use super::{Element, Gradient, Law, Measure, Scene, Sink};
use crate::model::{Site, Welds};
use crate::real::Real;
use crate::rows::End;
use crate::spatial::{Twist, Wrench};

/// The gains act on the second frame's rotation and translation in the first, and on the rates of these.
#[derive(Clone, Debug)]
pub struct Bushing {
    pub ends: [Site; 2],
    pub stiffness: Twist,
    pub damping: Twist,
    /// Whether the rotation is measured by Cardan angles, and not by its vector.
    pub cardan: bool,
}

impl Element for Bushing {
    const PASSIVE: bool = true;
    const ON_BODIES: bool = true;

    #[inline(always)]
    fn act<T: Real>(&self, _: usize, scene: &Scene<T>, sink: &mut impl Sink<T>) {
        let ([a, b], frames) = (&self.ends, scene.frames);
        let pose = frames.pose(b);
        let error = frames.pose(a).inverse() * pose;
        let turn = match self.cardan {
            true => Triad::cardan(&error.rotation),
            false => Triad::rotation(error.rotation.log(), false, None),
        };
        let shift = Triad::translation(error.translation, &error.rotation, None);
        // Both bodies take the load at the second frame's origin, so that it has no net moment.
        let levers = [pose.translation - frames.links[a.link].origin, frames.lever(b)];
        let (stiffness, damping) = (self.stiffness.to_array(), self.damping.to_array());
        for k in 0..6 {
            if stiffness[k] == 0.0 && damping[k] == 0.0 {
                continue;
            }
            let (value, wrench) = match k {
                0..3 => (turn.values[k], Wrench::rotation(turn.gradients[k])),
                _ => (shift.values[k - 3], Wrench::translation(shift.gradients[k - 3])),
            };
            let wrench = pose.rotation * wrench;
            let ends = [
                (End::Link(a.link), (-wrench).force_from(levers[0])),
                (End::Link(b.link), wrench.force_from(levers[1])),
            ];
            // An angle without a spring may go right round, where its value jumps and its rate does not.
            let measure = match stiffness[k] > 0.0 {
                true => Measure::new(Gradient::Ends(&ends), value),
                false => Measure::speed(Gradient::Ends(&ends)),
            };
            sink.exert(&measure, Law::spring(stiffness[k], value).damped(damping[k], sink.rate(&measure)));
        }
    }

    fn weld(&mut self, welds: &Welds) -> bool {
        welds.carry_apart(&mut self.ends)
    }
}
