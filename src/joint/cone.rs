//! Swing and twist limits of a ball joint.

use crate::spatial::{Quat, Vec3};

/// Limits of a ball joint, in radians. The rotation is a swing of `axis` after a twist about it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cone {
    /// The largest angle between the child's and the parent's `axis`.
    pub swing: f64,
    /// The range of the twist about `axis`: within ±π, or infinite if it is free.
    pub twist: [f64; 2],
    /// A unit vector in the joint frame.
    pub axis: Vec3,
}

impl Cone {
    /// `rotation` with its swing and its twist each moved into range.
    pub fn clamp(&self, rotation: Quat) -> Quat {
        let rotation = if rotation.w < 0.0 { -rotation } else { rotation };
        let twist = 2.0 * rotation.vector.dot(self.axis).atan2(rotation.w);
        let swing = (rotation * Quat::exp(self.axis * -twist)).log();
        let allowed_twist = twist.clamp(self.twist[0], self.twist[1]);
        if allowed_twist == twist && swing.norm() <= self.swing {
            return rotation;
        }
        Quat::exp(swing * (self.swing / swing.norm()).min(1.0)) * Quat::exp(self.axis * allowed_twist)
    }
}
