//! Finding a moving joint that carries no inertia, for which the dynamics have no solution.

use super::Tree;
use crate::error::Result;
use crate::fail;
use crate::kinematics::Frames;
use crate::model::Model;

/// Below this share of the inertia that a pivot was cancelled from, it counts as none.
const NEGLIGIBLE: f64 = 1e-13;

/// The inertia that each coordinate meets, or an error that names the outermost one that meets none.
///
/// A skeleton may be singular in special poses alone, so a failure in the neutral pose is tried again in another.
pub fn carried_inertia(model: &Model) -> Result<Vec<f64>> {
    carried_at(model, &model.neutral).or_else(|_| carried_at(model, &model.random_position(0)))
}

fn carried_at(model: &Model, q: &[f64]) -> Result<Vec<f64>> {
    let frames = Frames::at(model, q);
    let mut tree = Tree::new(model);
    tree.factor_mass(model, &frames);
    let mut uncancelled = tree.blocks.clone();
    for (index, link) in model.links.iter().enumerate().rev() {
        let block = uncancelled[index];
        for freedom in link.freedoms() {
            let (axis, pivot) = (frames.axes[freedom], tree.pivot(freedom));
            let size = block.angular.trace() * axis.angular.norm_squared()
                + block.linear.trace() * axis.linear.norm_squared();
            if pivot.is_nan() || pivot <= NEGLIGIBLE * size {
                fail!(
                    Model,
                    "{} moves no inertia, so its acceleration is undefined; expected body '{}' or one beyond it to \
                     have mass and inertia that this motion carries along, or the joint to have armature or be locked",
                    model.describe_freedom(freedom),
                    model.link_body(index).name
                );
            }
        }
        uncancelled[link.parent] += tree.blocks[index].moved_from(frames.links[index].offset);
    }
    Ok((0..model.nv).map(|freedom| tree.pivot(freedom)).collect())
}
