//! The linear-time factorization as Hernández et al. give it, with multipliers and body-to-body blocks.
//!
//! It solves `A V − Jᵀλ = b`, `J V + C λ = c`, where `A` has a block for each link and one for each joint.
//! This is the slow, independent twin of [`crate::tree`]. It needs every link to have mass and inertia.

use nalgebra::{DMatrix, DVector};

use super::constraint_wrenches;
use crate::kinematics::Frames;
use crate::model::Model;
use crate::spatial::{Mat3, SpatialInertia, Twist, Wrench};
use crate::tree::JointRow;

type Matrix = DMatrix<f64>;
type Vector = DVector<f64>;

/// A link with the joint to its parent.
#[derive(Clone, Debug)]
pub struct Node {
    /// An earlier node. `None` is the world, for which the parent's terms are not read.
    pub parent: Option<usize>,
    /// The link's diagonal block of `A`, and its block against the parent.
    pub diagonal: Matrix,
    pub coupling: Matrix,
    /// The joint's rows over the link's and the parent's twists.
    pub child_rows: Matrix,
    pub parent_rows: Matrix,
    pub compliance: Matrix,
    /// The link's part of `b`, and the joint's of `c`: minus its opening over the step.
    pub impulse: Vector,
    pub closing: Vector,
}

fn columns(twists: &[Twist]) -> Matrix {
    Matrix::from_iterator(6, twists.len(), twists.iter().flat_map(|twist| twist.to_array()))
}

/// The system that [`crate::tree::Tree`] solves for these blocks and right-hand sides, with rigid, closed joints.
/// It is `None` if a joint's axes are dependent.
pub fn assemble(
    model: &Model,
    frames: &Frames,
    blocks: &[SpatialInertia],
    joint_rows: &[JointRow],
    wrenches: &[Wrench],
    torques: &[f64],
) -> Option<Vec<Node>> {
    let axes = Mat3::IDENTITY.columns();
    let units = [axes.map(Twist::rotation), axes.map(Twist::translation)].concat();
    let matrix_of =
        |map: &dyn Fn(Twist) -> Twist| columns(&units.iter().map(|&unit| map(unit)).collect::<Vec<_>>());
    let mut nodes: Vec<Node> = Vec::with_capacity(model.links.len());
    for (index, link) in model.links.iter().enumerate() {
        let shift = matrix_of(&|twist| twist.motion_at(frames.links[index].offset));
        let subspace = columns(&frames.axes[link.freedoms()]);
        // The joint's rates are `to_rates · (V − shift · V_parent)`.
        let to_rates = subspace.tr_mul(&subspace).cholesky()?.solve(&subspace.transpose());
        let own = Matrix::from_fn(link.nv, link.nv, |i, j| {
            joint_rows[link.v + i.max(j)].get(i.abs_diff(j)).copied().unwrap_or(0.0)
        });
        let stiffness = to_rates.tr_mul(&(own * &to_rates));
        let torque = to_rates.tr_mul(&Vector::from_column_slice(&torques[link.freedoms()]));
        if let Some(parent) = nodes.get_mut(link.parent) {
            parent.diagonal += shift.tr_mul(&(&stiffness * &shift));
            parent.impulse -= shift.tr_mul(&torque);
        }
        let child_rows = columns(&constraint_wrenches(&frames.axes[link.freedoms()])).transpose();
        nodes.push(Node {
            parent: (link.parent != model.world()).then_some(link.parent),
            diagonal: matrix_of(&|twist| blocks[index] * twist) + &stiffness,
            coupling: -stiffness * &shift,
            parent_rows: -&child_rows * shift,
            compliance: Matrix::zeros(6 - link.nv, 6 - link.nv),
            impulse: Vector::from_column_slice(&wrenches[index].to_array()) + torque,
            closing: Vector::zeros(6 - link.nv),
            child_rows,
        });
    }
    Some(nodes)
}

/// Each node's twist and multipliers, or `None` if a pivot is not positive definite.
pub fn solve(mut nodes: Vec<Node>) -> Option<Vec<(Vector, Vector)>> {
    // Each node's solution as a function of its parent's twist: a constant and a matrix for both unknowns.
    let mut affine = Vec::with_capacity(nodes.len());
    while let Some(node) = nodes.pop() {
        let body = node.diagonal.cholesky()?;
        let (yielding, dragged) = (body.solve(&node.child_rows.transpose()), body.solve(&node.coupling));
        let unjointed = body.solve(&node.impulse);
        let joint = (&node.child_rows * &yielding + node.compliance).cholesky()?;
        let rows = node.parent_rows - &node.child_rows * &dragged;
        let (multipliers, slope) =
            (joint.solve(&(node.closing - &node.child_rows * &unjointed)), joint.solve(&rows));
        if let Some(parent) = node.parent {
            nodes[parent].diagonal += rows.tr_mul(&slope) - node.coupling.tr_mul(&dragged);
            nodes[parent].impulse += rows.tr_mul(&multipliers) - node.coupling.tr_mul(&unjointed);
        }
        let twist = (unjointed + &yielding * &multipliers, dragged + yielding * &slope);
        affine.push((node.parent, twist, (multipliers, slope)));
    }
    let mut solution: Vec<(Vector, Vector)> = Vec::with_capacity(affine.len());
    for (parent, twist, multipliers) in affine.into_iter().rev() {
        let carried = parent.map_or(Vector::zeros(6), |parent| solution[parent].0.clone());
        solution.push((twist.0 - twist.1 * &carried, multipliers.0 - multipliers.1 * &carried));
    }
    Some(solution)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::random::Random;
    use crate::spatial::Sym3;
    use crate::tree::{Tree, add_joint_block};

    /// The whole saddle-point system by LU: all twists, then all multipliers.
    fn solve_densely(nodes: &[Node]) -> Vector {
        let size = 6 * nodes.len() + nodes.iter().map(|node| node.closing.len()).sum::<usize>();
        let (mut matrix, mut right) = (Matrix::zeros(size, size), Vector::zeros(size));
        let mut put =
            |row, column, block: &Matrix| matrix.view_mut((row, column), block.shape()).copy_from(block);
        let mut joint = 6 * nodes.len();
        for (index, node) in nodes.iter().enumerate() {
            let body = 6 * index;
            put(body, body, &node.diagonal);
            put(joint, body, &node.child_rows);
            put(body, joint, &-node.child_rows.transpose());
            put(joint, joint, &node.compliance);
            if let Some(parent) = node.parent {
                put(body, 6 * parent, &node.coupling);
                put(6 * parent, body, &node.coupling.transpose());
                put(joint, 6 * parent, &node.parent_rows);
                put(6 * parent, joint, &-node.parent_rows.transpose());
            }
            right.rows_mut(body, 6).copy_from(&node.impulse);
            right.rows_mut(joint, node.closing.len()).copy_from(&node.closing);
            joint += node.closing.len();
        }
        matrix.lu().solve(&right).unwrap()
    }

    fn assert_solves_densely(nodes: Vec<Node>) -> Vector {
        let dense = solve_densely(&nodes);
        let solution = solve(nodes).unwrap();
        let entries =
            solution.iter().flat_map(|part| &part.0).chain(solution.iter().flat_map(|part| &part.1));
        let error = Vector::from_iterator(dense.len(), entries.copied()) - &dense;
        assert!(error.amax() < 1e-10 * dense.amax(), "off by {}", error.amax());
        dense
    }

    #[test]
    fn both_tree_solves_equal_a_dense_solve() {
        for seed in 0..30 {
            let mut random = Random::new(seed);
            let model = random.model(12);
            let frames = Frames::at(&model, &model.random_position(seed));
            let mut tree = Tree::new(&model);
            for (index, link) in model.links.iter().enumerate() {
                tree.blocks[index] = frames.links[index].spatial_inertia(link);
                for first in link.freedoms() {
                    tree.joint_rows[first][0] += random.between(0.0, 5.0);
                }
                for first in link.freedoms().step_by(3).take(link.nv / 3) {
                    let direction = random.vector(3.0);
                    add_joint_block(&mut tree.joint_rows[first..], Sym3::outer(direction, direction));
                }
            }
            let mut wrenches: Vec<Wrench> = tree.blocks.iter().map(|_| random.twist(1.0)).collect();
            let mut rates = random.numbers(model.nv, 1.0);
            let mut nodes =
                assemble(&model, &frames, &tree.blocks, &tree.joint_rows, &wrenches, &rates).unwrap();
            let dense = assert_solves_densely(nodes.clone());

            let mut twists = model.per_link(Twist::ZERO);
            tree.factor_and_solve(&model, &frames, &mut wrenches, &mut rates, &mut twists);
            let error = columns(&twists[..nodes.len()])
                .iter()
                .zip(&dense)
                .map(|(a, b)| (a - b).abs())
                .fold(0.0, f64::max);
            assert!(error < 1e-10 * dense.amax(), "seed {seed}: the null-space form is off by {error}");

            for node in &mut nodes {
                node.closing = Vector::from_vec(random.numbers(node.closing.len(), 1.0));
                node.compliance.fill_diagonal(random.between(0.0, 0.1));
            }
            assert_solves_densely(nodes);
        }
    }
}
