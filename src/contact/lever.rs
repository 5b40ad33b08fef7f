//! Overlaps that the joints cannot undo, as of two capsules that start at one joint.

use crate::collision::Touch;
use crate::kinematics::Frames;
use crate::model::Model;
use crate::tolerances::FLATTEST_PARTING;

/// Whether two links stay in each other at a `touch`, even if each joint between them turns by a radian. Pushing there
/// would take forces without bound.
pub fn cannot_part(model: &Model, frames: &Frames, [mut a, mut b]: [usize; 2], touch: &Touch) -> bool {
    let (depth, mut reach) = (-touch.gap, 0.0);
    while a != b && reach < depth {
        // The later link is no ancestor of the other.
        let link = if b == model.world() || (a != model.world() && a > b) { &mut a } else { &mut b };
        for freedom in
            model.links[*link].freedoms().filter(|&freedom| model.joint_inertia[freedom].is_finite())
        {
            let axis = frames.axes[freedom];
            let speed = axis.velocity_at(touch.point - frames.links[*link].origin).dot(touch.normal).abs();
            let slides = axis.angular.norm_squared() < 1e-12 * axis.linear.norm_squared();
            reach += if slides { speed * depth / FLATTEST_PARTING } else { speed };
        }
        *link = model.links[*link].parent;
    }
    reach < depth
}
