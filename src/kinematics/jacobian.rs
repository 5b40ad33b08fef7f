//! How a point on a link moves with each coordinate.

use super::Frames;
use crate::model::Model;
use crate::real::Real;
use crate::spatial::{Twist, Vec3};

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
