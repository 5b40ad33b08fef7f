//! How one side of a contact moves through a step.
//!
//! Its point keeps its place against its collider's centre, which is exact for a shape that rolls.

use super::Iterate;
use crate::spatial::{Mat3, Twist, Vec3};

/// Vectors are in world axes.
pub struct Side {
    /// From the link's origin to the point, at the guess.
    pub lever: Vec3,
    /// At the step's start: the collider's centre, and from there to the point.
    centre: Vec3,
    arm: Vec3,
    /// The mean spin, and the mean velocity of the centre.
    motion: Twist,
}

impl Side {
    /// `centre` is in the link's frame, and `point` in the world at the step's start.
    #[inline(always)]
    pub fn new(at: &Iterate, link: usize, centre: Vec3, point: Vec3) -> Self {
        let (from, to) = (&at.start.links[link], &at.guess.links[link]);
        let (before, after) = (from.rotation * centre, to.rotation * centre);
        let arm = point - from.origin - before;
        let motion = at.mean[link] + Twist::translation((after - before) * (1.0 / at.dt));
        Self { lever: after + arm, centre: from.origin + before, arm, motion }
    }

    /// The point's mean velocity.
    #[inline(always)]
    pub fn velocity(&self) -> Vec3 {
        self.motion.velocity_at(self.arm)
    }

    /// The point's mean velocity against that of the `other` side, seen from a frame that turns with both.
    /// Seen from the world, bodies that turn as one would seem to slip.
    #[inline(always)]
    pub fn slip_on(&self, other: &Self, dt: f64) -> Vec3 {
        let plain = self.velocity() - other.velocity();
        let Some(spin) = shared_spin(self.motion.angular, other.motion.angular) else { return plain };
        let end = self.centre - other.centre + (self.motion.linear - other.motion.linear) * dt;
        let turned_back = (Mat3::exp(spin * -dt) * end - end) * (1.0 / dt);
        plain + turned_back - spin.cross(self.arm - other.arm)
    }
}

/// The spin that two bodies share: the slower one's, less as their axes part.
fn shared_spin(a: Vec3, b: Vec3) -> Option<Vec3> {
    let slower = if a.norm_squared() < b.norm_squared() { a } else { b };
    (a.dot(b) > 1e-20).then(|| slower * (a.dot(b) / (a.norm() * b.norm())))
}
