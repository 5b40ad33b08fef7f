//! The methods "euler" and "rk4", generic over the scalar.

use super::system::System;
use crate::forces::{Loads, joints};
use crate::minimal::ForwardDynamics;
use crate::model::Model;
use crate::real::Real;

/// The accelerations under the loads and the soft limits.
#[derive(Clone, Debug)]
struct Field<T, S> {
    system: S,
    torques: Vec<T>,
    a: Vec<T>,
}

impl<T: Real, S: System<T>> Field<T, S> {
    #[inline(always)]
    fn evaluate(&mut self, model: &Model, q: &[T], v: &[T], loads: &Loads<T>) {
        self.torques.copy_from_slice(loads.torques);
        joints::add_soft_limits(model, q, T::ONE, &mut self.torques);
        self.system.accelerate(model, q, v, &Loads { torques: &self.torques, ..*loads }, &mut self.a);
    }
}

/// Scratch for the explicit steps. They change `q` and `v` in place and do not check the result.
#[derive(Clone, Debug)]
pub struct Explicit<T = f64, S = ForwardDynamics<T>> {
    field: Field<T, S>,
    /// A stage's state, and the weighted sum of the stages so far.
    stage: [Vec<T>; 2],
    sum: [Vec<T>; 2],
    q_rate: Vec<T>,
}

impl<T: Real, S: System<T>> Explicit<T, S> {
    pub fn new(model: &Model) -> Self {
        let state = [vec![T::ZERO; model.nq], vec![T::ZERO; model.nv]];
        Self {
            field: Field { system: S::new(model), torques: state[1].clone(), a: state[1].clone() },
            q_rate: state[0].clone(),
            stage: state.clone(),
            sum: state,
        }
    }

    pub fn system(&self) -> &S {
        &self.field.system
    }

    /// Semi-implicit: the new velocity moves the position.
    #[inline(always)]
    pub fn euler(&mut self, model: &Model, q: &mut [T], v: &mut [T], loads: &Loads<T>, dt: f64) {
        self.field.evaluate(model, q, v, loads);
        add_scaled(v, &self.field.a, dt);
        model.advance(q, v, T::of(dt));
        self.field.system.settle(model, q, v);
    }

    /// The classical rule on the entries of `q`. Quaternions are scaled back to unit length afterwards,
    /// which keeps the fourth order.
    #[inline(always)]
    pub fn rk4(&mut self, model: &Model, q: &mut [T], v: &mut [T], loads: &Loads<T>, dt: f64) {
        let ([stage_q, stage_v], [sum_q, sum_v]) = (&mut self.stage, &mut self.sum);
        stage_q.copy_from_slice(q);
        stage_v.copy_from_slice(v);
        sum_q.fill(T::ZERO);
        sum_v.fill(T::ZERO);
        for (weight, next_stage) in [(1.0, 0.5), (2.0, 0.5), (2.0, 1.0), (1.0, 0.0)] {
            self.field.evaluate(model, stage_q, stage_v, loads);
            for block in &model.blocks {
                block.chart.rate(&stage_q[block.q..], &stage_v[block.v..], &mut self.q_rate[block.q..]);
            }
            add_scaled(sum_q, &self.q_rate, weight);
            add_scaled(sum_v, &self.field.a, weight);
            stage_q.copy_from_slice(q);
            stage_v.copy_from_slice(v);
            add_scaled(stage_q, &self.q_rate, next_stage * dt);
            add_scaled(stage_v, &self.field.a, next_stage * dt);
            // Rows that are redundant only where they hold must hold at every stage.
            if next_stage > 0.0 {
                self.field.system.settle(model, stage_q, stage_v);
            }
        }
        add_scaled(q, sum_q, dt / 6.0);
        add_scaled(v, sum_v, dt / 6.0);
        model.normalize(q);
        self.field.system.settle(model, q, v);
    }
}

#[inline(always)]
fn add_scaled<T: Real>(values: &mut [T], rates: &[T], scale: f64) {
    for (value, &rate) in values.iter_mut().zip(rates) {
        *value += rate.times(scale);
    }
}
