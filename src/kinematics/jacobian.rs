//! How a point on a link moves with each coordinate.

use super::Frames;
use crate::model::Model;
use crate::real::Real;
use crate::spatial::{Twist, Vec3, Wrench};

/// Calls `column(freedom, twist)` for each coordinate that moves `link`. The twist is the link's angular
/// velocity and the velocity of the point at `lever` from its origin, in world axes.
#[inline(always)]
pub fn point_jacobian<T: Real>(
    model: &Model,
    frames: &Frames<T>,
    mut link: usize,
    mut lever: Vec3<T>,
    mut column: impl FnMut(usize, Twist<T>),
) {
    while link != model.world() {
        for freedom in model.links[link].freedoms() {
            column(freedom, frames.axes[freedom].motion_at(lever));
        }
        lever += frames.links[link].offset;
        link = model.links[link].parent;
    }
}

/// Adds the torques that `wrenches` on the links give the joints. Each link is left with those of its whole subtree.
#[inline(always)]
pub fn add_torques<T: Real>(
    model: &Model,
    frames: &Frames<T>,
    wrenches: &mut [Wrench<T>],
    torques: &mut [T],
) {
    for (index, link) in model.links.iter().enumerate().rev() {
        let wrench = wrenches[index];
        for freedom in link.freedoms() {
            torques[freedom] += frames.axes[freedom].dot(wrench);
        }
        wrenches[link.parent] += wrench.force_from(frames.links[index].offset);
    }
}
