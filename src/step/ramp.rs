//! Moving the springs' rest position and the anchors evenly through a step.
//!
//! Held through each step instead, a target would jump, and a stiff joint's speed would show every jump.

use crate::model::{Model, Setpoints};
use crate::spatial::{Pose, Twist};

#[derive(Clone, Debug, Default)]
pub struct Ramp {
    /// The rest position's velocity, and each anchor's twist in its own frame. Each is empty while it stands still.
    pub rest_rates: Vec<f64>,
    pub anchor_twists: Vec<Twist>,
}

impl Ramp {
    #[inline(always)]
    pub fn stop(&mut self) {
        self.rest_rates.clear();
        self.anchor_twists.clear();
    }

    /// Leads from `before` to `after` in `dt`.
    pub fn lead(&mut self, model: &Model, [before, after]: [&Setpoints; 2], dt: f64) {
        self.stop();
        if before.rest != after.rest {
            self.rest_rates.resize(model.nv, 0.0);
            model.difference(&before.rest, &after.rest, &mut self.rest_rates);
            self.rest_rates.iter_mut().for_each(|rate| *rate /= dt);
        }
        if before.anchors != after.anchors {
            let moves = before.anchors.iter().zip(&after.anchors);
            self.anchor_twists.extend(moves.map(|(from, to)| (from.inverse() * *to).log() * (1.0 / dt)));
        }
    }

    /// The setpoints at `time` seconds before they reach `end`.
    #[inline(always)]
    pub fn before<'a>(
        &self,
        model: &Model,
        end: &'a Setpoints,
        time: f64,
        scratch: &'a mut Setpoints,
    ) -> &'a Setpoints {
        if time == 0.0 || (self.rest_rates.is_empty() && self.anchor_twists.is_empty()) {
            return end;
        }
        scratch.copy_from(end);
        if !self.rest_rates.is_empty() {
            model.advance(&mut scratch.rest, &self.rest_rates, -time);
        }
        for (anchor, twist) in scratch.anchors.iter_mut().zip(&self.anchor_twists) {
            *anchor = *anchor * Pose::exp(*twist * -time);
        }
        scratch
    }
}

/// Chooses the setpoints `before` a run's first step, which has none to move on from and is to end at `after`.
///
/// A spring that the step resolves starts at its target, so that a constant target acts from the first instant. One
/// that is too stiff for that starts slack, at `q` or at the anchor in `before`, so that tracking starts without a
/// jolt. Between the two the share that is left to move is `k dt² / (k dt² + inertia)`.
pub fn first_setpoints(
    model: &Model,
    (q, inertia): (&[f64], &[f64]),
    after: &Setpoints,
    dt: f64,
    before: &mut Setpoints,
) {
    let left = |stiffness: f64, inertia: f64| match stiffness * dt * dt {
        0.0 => 0.0,
        stiff => stiff / (stiff + inertia),
    };
    if before.rest != after.rest {
        let mut way = vec![0.0; model.nv];
        model.difference(&after.rest, q, &mut way);
        for ((entry, &stiffness), &inertia) in way.iter_mut().zip(&model.stiffness).zip(inertia) {
            *entry *= left(stiffness, inertia);
        }
        before.rest.clone_from(&after.rest);
        model.advance(&mut before.rest, &way, 1.0);
    }
    for ((tether, from), to) in model.elements.tethers.iter().zip(&mut before.anchors).zip(&after.anchors) {
        if from != to {
            let (link, way) = (&model.links[tether.site.link], (to.inverse() * *from).log());
            let turning = left(tether.stiffness.angular.norm(), link.inertia.trace());
            *from = *to * Pose::exp(way * turning.max(left(tether.stiffness.linear.norm(), link.mass)));
        }
    }
}
