//! What loops, couplings and rolling add to the derivatives of the forward dynamics.
//!
//! Their forces `Gᵀλ` keep the rows' second derivatives `c = G a + bias` at zero. With `λ` and `a` held, the slopes of
//! both come from dual numbers. The forces then change so that `c` stays zero.

use nalgebra::{Cholesky, DMatrix, DVector, Dyn};

use super::dual::{Dual, hold, vary};
use crate::closure::{Action, Rows};
use crate::kinematics::{Frames, add_torques};
use crate::minimal::Dynamics;
use crate::model::Model;
use crate::real::Real;
use crate::spatial::{Twist, Wrench};
use crate::tolerances::REDUNDANT;

#[derive(Debug)]
pub struct Closed {
    rows: Rows,
    /// `Gᵀ` and `M⁻¹Gᵀ`, the factors of their product, and `λ`.
    gradients: DMatrix<f64>,
    responses: DMatrix<f64>,
    mobility: Option<Cholesky<f64, Dyn>>,
    forces: DVector<f64>,
    /// `∂c/∂q` and `∂c/∂v`.
    slopes: [DMatrix<f64>; 2],
    q: Vec<Dual>,
    v: Vec<Dual>,
    a: Vec<Dual>,
    frames: Frames<Dual>,
    twists: Vec<Twist<Dual>>,
    accelerations: Vec<Twist<Dual>>,
    /// What a pass leaves: `c`, and the torques of the forces.
    misses: Vec<Dual>,
    wrenches: Vec<Wrench<Dual>>,
    torques: Vec<Dual>,
}

impl Closed {
    pub fn new(model: &Model) -> Self {
        let (rows, rates, twists) =
            (Rows::new(model), vec![Dual::ZERO; model.nv], model.per_link(Twist::ZERO));
        let count = rows.all.len();
        Self {
            rows,
            gradients: DMatrix::zeros(model.nv, count),
            responses: DMatrix::zeros(model.nv, count),
            mobility: None,
            forces: DVector::zeros(count),
            slopes: [0; 2].map(|_| DMatrix::zeros(count, model.nv)),
            q: vec![Dual::ZERO; model.nq],
            v: rates.clone(),
            a: rates.clone(),
            frames: Frames::new(model),
            twists: twists.clone(),
            accelerations: twists.clone(),
            misses: Vec::new(),
            wrenches: twists,
            torques: rates,
        }
    }

    /// Adds to the tree's own accelerations `a` those of the closures' forces. The `dynamics` are scratch.
    pub fn accelerate(&mut self, model: &Model, dynamics: &mut Dynamics, [q, v]: [&[f64]; 2], a: &mut [f64]) {
        let Dynamics { frames, tree, wrenches, twists, .. } = dynamics;
        frames.place(model, q);
        tree.factor_mass(model, frames);
        self.rows.place(model, frames, q);
        self.gradients.fill(0.0);
        for (index, row) in self.rows.all.iter().enumerate() {
            let span = index * model.nv..(index + 1) * model.nv;
            let (gradient, response) =
                (&mut self.gradients.as_mut_slice()[span.clone()], &mut self.responses.as_mut_slice()[span]);
            row.add_gradient(model, frames, gradient);
            response.copy_from_slice(gradient);
            wrenches.fill(Wrench::ZERO);
            tree.solve(model, frames, wrenches, response, twists);
        }
        let (mut mobility, mut first) = (self.gradients.tr_mul(&self.responses), 0);
        for size in self.rows.group_sizes(model) {
            let largest = (first..first + size).fold(0.0, |largest, row| mobility[(row, row)].max(largest));
            for row in first..first + size {
                mobility[(row, row)] +=
                    if largest > 0.0 { REDUNDANT * mobility[(row, row)].max(1e-4 * largest) } else { 1.0 };
            }
            first += size;
        }
        self.mobility = mobility.cholesky();
        self.forces.fill(0.0);
        self.hold([q, v, a]);
        self.pass(model);
        let misses = DMatrix::from_iterator(self.misses.len(), 1, self.misses.iter().map(|miss| miss.value));
        self.forces.copy_from(&self.forces_against(misses));
        a.iter_mut().zip(&(&self.responses * &self.forces)).for_each(|(a, change)| *a += change);
    }

    /// The forces that undo each column of `misses`. They are NaN if the mass is singular.
    fn forces_against(&self, misses: DMatrix<f64>) -> DMatrix<f64> {
        self.mobility.as_ref().map_or_else(|| &misses * f64::NAN, |mobility| -mobility.solve(&misses))
    }

    fn hold(&mut self, [q, v, a]: [&[f64]; 3]) {
        hold(q, &mut self.q);
        hold(v, &mut self.v);
        hold(a, &mut self.a);
    }

    /// After [`Self::accelerate`], adds the slopes of the forces' torques to a matrix that is stored row by row.
    pub fn add_forces(&mut self, model: &Model, state: [&[f64]; 3], by_q: &mut [f64]) {
        for column in 0..model.nv {
            for (kind, block) in [Some(model.block_of_freedom(column)), None].into_iter().enumerate() {
                self.hold(state);
                match block {
                    Some(block) => vary(block.chart, column - block.v, &mut self.q[block.q..]),
                    None => self.v[column].slope = 1.0,
                }
                self.pass(model);
                self.misses
                    .iter()
                    .enumerate()
                    .for_each(|(row, miss)| self.slopes[kind][(row, column)] = miss.slope);
                self.torques
                    .iter()
                    .enumerate()
                    .for_each(|(row, torque)| by_q[row * model.nv + column] += torque.slope);
            }
        }
    }

    /// Adds to the tree's `∂a/∂q`, `∂a/∂v` and `∂a/∂τ` what the change of the forces does.
    pub fn keep(&self, model: &Model, matrices: [&mut [f64]; 3]) {
        for (kind, matrix) in matrices.into_iter().enumerate() {
            let mut misses = self.gradients.tr_mul(&DMatrix::from_row_slice(model.nv, model.nv, matrix));
            if let Some(slopes) = self.slopes.get(kind) {
                misses += slopes;
            }
            let change = (&self.responses * self.forces_against(misses)).transpose();
            matrix.iter_mut().zip(&change).for_each(|(entry, change)| *entry += change);
        }
    }

    fn pass(&mut self, model: &Model) {
        let Self { rows, forces, q, v, a, frames, twists, accelerations, misses, wrenches, torques, .. } =
            self;
        for (index, link) in model.links.iter().enumerate() {
            let bias = frames.place_link(index, link, q, &v[link.v..]);
            let (offset, carrying, own) =
                (frames.links[index].offset, twists[link.parent].angular, frames.joint_twist(link, v));
            twists[index] = twists[link.parent].motion_at(offset) + own;
            let turning =
                carrying.cross(carrying.cross(offset)) + (carrying + twists[index].angular).cross(own.linear);
            accelerations[index] = accelerations[link.parent].motion_at(offset)
                + frames.joint_twist(link, a)
                + bias
                + Twist::new(carrying.cross(own.angular), turning);
        }
        rows.biases(model, frames, twists, [q, v], misses);
        wrenches.fill(Wrench::ZERO);
        torques.fill(Dual::ZERO);
        let mut index = 0;
        rows.vary(model, frames, q, &mut |row| {
            let (miss, force) = (&mut misses[index], Dual::of(forces[index]));
            match row.action {
                Action::Links(ends) => ends.into_iter().for_each(|(link, side)| {
                    *miss += side.dot(accelerations[link]);
                    wrenches[link] += side * force;
                }),
                Action::Freedoms(terms) => terms.into_iter().for_each(|(freedom, factor)| {
                    *miss += factor * a[freedom];
                    torques[freedom] += factor * force;
                }),
            }
            index += 1;
        });
        add_torques(model, frames, wrenches, torques);
    }
}
