//! A spring and a damper along the line between the origins of two sites.

use super::{Element, Gradient, Law, Measure, Scene, Sink};
use crate::model::{Site, Welds};
use crate::real::Real;
use crate::rows::End;
use crate::spatial::{Mat3, Vec3, Wrench};

#[derive(Clone, Debug)]
pub struct Spring {
    pub ends: [Site; 2],
    pub stiffness: f64,
    pub damping: f64,
    pub length: f64,
}

impl Spring {
    /// A unit force along `axis` on the second end, and its opposite on the first.
    #[inline(always)]
    fn pull<T: Real>(&self, levers: [Vec3<T>; 2], axis: Vec3<T>) -> [(End, Wrench<T>); 2] {
        [
            (End::Link(self.ends[0].link), Wrench::translation(-axis).force_from(levers[0])),
            (End::Link(self.ends[1].link), Wrench::translation(axis).force_from(levers[1])),
        ]
    }
}

impl Element for Spring {
    const PASSIVE: bool = true;
    const ON_BODIES: bool = true;

    #[inline(always)]
    fn act<T: Real>(&self, _: usize, scene: &Scene<T>, sink: &mut impl Sink<T>) {
        let ([a, b], frames) = (&self.ends, scene.frames);
        let levers = [frames.lever(a), frames.lever(b)];
        let span = frames.links[b.link].origin - frames.links[a.link].origin + (levers[1] - levers[0]);
        let distance = span.norm();
        let direction = span * (T::ONE / distance.at_least(T::of(1e-150)));
        let along = self.pull(levers, direction);
        if self.length == 0.0 {
            // Three springs along fixed axes, which unlike one have a derivative where the ends meet.
            for (axis, stretch) in Mat3::IDENTITY.columns().into_iter().zip(span.to_array()) {
                let ends = self.pull(levers, axis);
                sink.exert(
                    &Measure::new(Gradient::Ends(&ends), stretch),
                    Law::spring(self.stiffness, stretch),
                );
            }
            let measure = Measure::speed(Gradient::Ends(&along));
            sink.exert(&measure, Law::damper(self.damping, sink.rate(&measure)));
            return;
        }
        let measure = Measure::new(Gradient::Ends(&along), distance);
        let law = Law::spring(self.stiffness, distance - T::of(self.length));
        let tension = -sink.exert(&measure, law.damped(self.damping, sink.rate(&measure)));
        if tension > 0.0 && distance.lane(0) > 0.0 {
            let axes = Mat3::with_z_axis(Vec3::from_slice(&direction.to_array().map(|entry| entry.lane(0))));
            for axis in [axes.x, axes.y] {
                let mut axis = axis.lift();
                if T::HAS_SLOPES {
                    // It stays square to the spring.
                    axis -= direction * direction.dot(axis).change();
                }
                sink.stiffen(Gradient::Ends(&self.pull(levers, axis)), T::of(tension) / distance);
            }
        }
    }

    fn weld(&mut self, welds: &Welds) -> bool {
        welds.carry_apart(&mut self.ends)
    }
}
