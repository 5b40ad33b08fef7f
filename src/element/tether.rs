//! A six-axis spring and damper from a body's frame to its anchor in the world.

use super::triad::Triad;
use super::{Element, Gradient, Law, Measure, Quantity, Scene, Sink};
use crate::model::{Site, Welds};
use crate::real::Real;
use crate::rows::End;
use crate::spatial::{Pose, Twist, Wrench};

/// The gains are along the anchor's axes.
#[derive(Clone, Debug)]
pub struct Tether {
    pub site: Site,
    pub stiffness: Twist,
    pub damping: Twist,
}

impl Element for Tether {
    const PASSIVE: bool = true;
    const ON_BODIES: bool = true;
    /// Anchors start at poses that differ between rollouts.
    const IN_LANES: bool = false;

    #[inline(always)]
    fn act<T: Real>(&self, index: usize, scene: &Scene<T>, sink: &mut impl Sink<T>) {
        let (known, mut entries) = (scene.setpoints.anchors[index].to_rows(), [T::ZERO; 12]);
        for entry in 0..12 {
            entries[entry] = sink.read(Quantity::Anchor(index, entry), known[entry]);
        }
        let (anchor, pose) = (Pose::from_rows(&entries), scene.frames.pose(&self.site));
        let (error, lever) = (anchor.inverse() * pose, scene.frames.lever(&self.site));
        let mut moving = None;
        if let Some(twist) = scene.stage.and_then(|stage| stage.anchor_twists.get(index)) {
            for entry in 0..6 {
                entries[entry] = sink.read(Quantity::AnchorTwist(index, entry), twist.to_array()[entry]);
            }
            moving = Some(Twist::from_slice(&entries));
        }
        let turn = Triad::rotation(error.rotation.log(), false, moving);
        let shift = Triad::translation(error.translation, &error.rotation, moving);
        let (stiffness, damping) = (self.stiffness.to_array(), self.damping.to_array());
        for k in 0..6 {
            let (triad, wrench) = match k {
                0..3 => (&turn, Wrench::rotation(turn.gradients[k])),
                _ => (&shift, Wrench::translation(shift.gradients[k - 3])),
            };
            if stiffness[k] > 0.0 {
                let ends = [(End::Link(self.site.link), (pose.rotation * wrench).force_from(lever))];
                let (value, drift) = (triad.values[k % 3], triad.drifts[k % 3]);
                let measure = Measure { drift, ..Measure::new(Gradient::Ends(&ends), value) };
                sink.exert(&measure, Law::spring(stiffness[k], value));
            }
            if damping[k] > 0.0 {
                let axis = anchor.rotation * Wrench::UNITS[k];
                let ends = [(End::Link(self.site.link), axis.force_from(lever))];
                let measure = Measure::speed(Gradient::Ends(&ends));
                sink.exert(&measure, Law::damper(damping[k], sink.rate(&measure)));
            }
        }
    }

    fn weld(&mut self, welds: &Welds) -> bool {
        welds.carry(&mut self.site);
        true
    }
}
