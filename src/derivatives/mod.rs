//! Exact derivatives of the forward dynamics.
//!
//! They follow from those of the inverse dynamics, `∂a = −M⁻¹ ∂τ`. The bodies' share is analytic. What a joint's
//! own geometry and the springs add comes from running their code on dual numbers, which gives a spline joint
//! the third derivative that it needs here. A position is varied as by [`Model::advance`].

mod closed;
mod dual;
mod factor;
pub mod moved;
mod passive;
mod rigid;
mod state_space;
pub mod tape;
#[cfg(test)]
mod tests;

pub use dual::{Dual, slope};
pub use state_space::state_space;

use self::closed::Closed;
use self::factor::MassFactor;
use self::passive::Passive;
use self::rigid::Rigid;
use crate::apart;
use crate::closure::Closures;
use crate::element::Loads;
use crate::error::Result;
use crate::minimal::{Dynamics, ForwardDynamics};
use crate::model::Model;
use crate::spatial::Wrench;

/// Scratch for the derivatives.
#[derive(Debug)]
pub struct Derivatives {
    forward: ForwardDynamics,
    dynamics: Dynamics,
    /// The accelerations of the last call.
    pub accelerations: Vec<f64>,
    rigid: Rigid,
    passive: Passive,
    mass: MassFactor,
    closed: Option<Closed>,
}

impl Derivatives {
    /// Refuses a position that leaves a loop open, since its joint is followed to first order from where it closes.
    #[inline]
    pub fn check(model: &Model, q: &[f64], v: &[f64]) -> Result<()> {
        if model.loops.is_empty() { Ok(()) } else { Closures::check_start(model, q, v).map(drop) }
    }

    pub fn new(model: &Model) -> Self {
        Self {
            forward: ForwardDynamics::new(model),
            dynamics: Dynamics::new(model),
            accelerations: vec![0.0; model.nv],
            rigid: Rigid::new(model),
            passive: Passive::new(model),
            mass: MassFactor::new(model),
            closed: model.has_closures().then(|| Closed::new(model)),
        }
    }

    /// Writes `∂a/∂q`, `∂a/∂v` and `∂a/∂τ`, one after another and row by row, into `matrices`, which come in as zeros.
    pub fn compute(&mut self, model: &Model, q: &[f64], v: &[f64], torques: &[f64], matrices: &mut [f64]) {
        let (by_q, rest) = matrices.split_at_mut(model.nv * model.nv);
        let (by_v, by_torque) = rest.split_at_mut(model.nv * model.nv);
        self.compute_each(model, [q, v, torques], [by_q, by_v, by_torque]);
    }

    /// [`Self::compute`] into three separate matrices.
    pub fn compute_each(
        &mut self,
        model: &Model,
        [q, v, torques]: [&[f64]; 3],
        [by_q, by_v, by_torque]: [&mut [f64]; 3],
    ) {
        let loads = Loads { torques, wrenches: &[], passive: Some(&model.setpoints) };
        self.forward.compute(model, q, v, &loads, &mut self.accelerations);
        if let Some(closed) = &mut self.closed {
            closed.accelerate(model, &mut self.dynamics, [q, v], &mut self.accelerations);
        }
        apart!(f64, self.rigid.sweep(model, q, v, &self.accelerations));
        apart!(f64, self.rigid.fill(model, &mut self.mass, by_q, by_v));
        self.passive.add(model, q, v, by_q, by_v);
        if let Some(closed) = &mut self.closed {
            closed.add_forces(model, [q, v, &self.accelerations], by_q);
        }
        by_torque.iter_mut().step_by(model.nv + 1).for_each(|entry| *entry = 1.0);
        let mut matrices = [by_q, by_v, by_torque];
        if self.mass.is_deep() {
            self.dynamics.frames.place(model, q);
            self.dynamics.tree.factor_mass(model, &self.dynamics.frames);
            matrices.iter_mut().for_each(|matrix| self.solve_on_tree(model, matrix));
        } else {
            apart!(f64, self.mass.factor(model));
            self.mass.solve(model, &mut matrices);
        }
        if let Some(closed) = &self.closed {
            closed.keep(model, matrices);
        }
    }

    /// Multiplies by `M⁻¹` column by column, with the tree's factors.
    fn solve_on_tree(&mut self, model: &Model, matrix: &mut [f64]) {
        let Dynamics { frames, tree, wrenches, twists, .. } = &mut self.dynamics;
        for first in 0..model.nv {
            let mut column: Vec<f64> = matrix[first..].iter().step_by(model.nv).copied().collect();
            wrenches.fill(Wrench::ZERO);
            tree.solve(model, frames, wrenches, &mut column, twists);
            matrix[first..]
                .iter_mut()
                .step_by(model.nv)
                .zip(column)
                .for_each(|(entry, solved)| *entry = solved);
        }
    }
}
