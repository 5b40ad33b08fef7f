//! Keeping round-off from adding up in a free-floating tree.
//!
//! The angular momentum about the world's origin holds `position × linear momentum`. Once a tree has drifted a
//! hundred metres, the last digits of either factor show in it, so both are carried from step to step.

use std::ops::Range;

use super::pieces::Step;
use crate::joint::Chart;
use crate::model::{Link, Model, Path};
use crate::spatial::{Vec3, Wrench};

#[derive(Clone, Copy, Debug, Default)]
pub struct Carry {
    /// What rounding took from the root's position.
    position: Vec3,
    /// The tree's linear momentum, for as long as nothing outside has acted on it.
    momentum: Option<Vec3>,
}

impl Carry {
    /// Stops carrying the momentum if the step or the `elements`, at either of its ends, act on the tree from outside.
    /// Returns whether it is still isolated.
    pub fn watch(&mut self, step: &Step, tree: &Range<usize>, elements: (&[Wrench], &[f64])) -> bool {
        let isolated = is_isolated(step, tree, elements);
        self.momentum = self.momentum.filter(|_| isolated);
        isolated
    }

    /// Gives the root's entry of `momenta`, which has one for each link, what rounding took from their sum.
    pub fn restore_momentum(&mut self, tree: &Range<usize>, momenta: &mut [Wrench]) {
        let total = momenta[tree.clone()].iter().fold(Vec3::ZERO, |sum, momentum| sum + momentum.linear);
        momenta[tree.start].linear += *self.momentum.get_or_insert(total) - total;
    }

    /// Sets a free root's position in `end` to that in `start`, moved at `rates` for `dt`.
    pub fn move_root(&mut self, root: &Link, start: &[f64], rates: &[f64], dt: f64, end: &mut [f64]) {
        let (before, shift) =
            (Vec3::from_slice(&start[root.q..]), root_shift(root, start, rates, dt) + self.position);
        let after = before + shift;
        self.position = shift - (after - before);
        end[root.q..root.q + 3].copy_from_slice(&after.to_array());
    }
}

/// For each tree, whether a loop ties it to anything else, or a coupling holds its root.
pub fn tied_trees(model: &Model) -> Vec<bool> {
    let tree_of = |link: usize| model.trees.partition_point(|tree| tree.end <= link);
    let mut tied = vec![false; model.trees.len() + 1];
    for [a, b] in model.loops.iter().map(|closure| closure.ends.map(|end| tree_of(end.link))) {
        tied[a] |= a != b;
        tied[b] |= a != b;
    }
    for coordinate in model.couplings.iter().flat_map(|coupling| [coupling.follower, coupling.leader]) {
        let link = model.link_of_freedom[coordinate.v];
        tied[tree_of(link)] |= model.links[link].parent == model.world();
    }
    tied
}

pub fn is_free_root(model: &Model, link: &Link) -> bool {
    link.path == Path::Free && link.parent == model.world()
}

/// How far a free joint's position moves in a step, without the rounding that the position itself would add.
pub fn root_shift(link: &Link, q: &[f64], rates: &[f64], dt: f64) -> Vec3 {
    let mut from_origin = [0.0; 7];
    from_origin[3..].copy_from_slice(&q[link.q + 3..link.q + 7]);
    Chart::Rigid.advance(&mut from_origin, &rates[link.v..], dt);
    Vec3::from_slice(&from_origin)
}

/// Whether nothing from outside changes the linear momentum of a tree, on which the `elements` put these wrenches and
/// torques.
fn is_isolated(step: &Step, tree: &Range<usize>, (wrenches, torques): (&[Wrench], &[f64])) -> bool {
    let (model, root) = (step.model, &step.model.links[tree.start]);
    let on_root = [step.torques, torques, &model.stiffness, &model.damping, &model.joint_inertia];
    let forces = || wrenches[tree.clone()].iter().map(|wrench| wrench.linear);
    is_free_root(model, root)
        && model.gravity == Vec3::ZERO
        && on_root.iter().all(|values| values[root.freedoms()].iter().all(|&value| value == 0.0))
        && !step.wrenches.iter().any(|(site, _)| tree.contains(&site.link))
        // Forces within the tree cancel but for round-off.
        && (model.elements.count() == 0
            || forces().fold(Vec3::ZERO, |sum, force| sum + force).norm() <= 1e-14 * forces().map(Vec3::norm).sum::<f64>())
}
