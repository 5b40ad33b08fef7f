//! The methods "euler" and "rk4", generic over the scalar.

use super::Method;
use super::system::System;
use crate::element::{Forces, Loads, Power, Scene, potential_energy};
use crate::joint::Chart;
use crate::kinematics::{Frames, add_torques};
use crate::minimal::{ForwardDynamics, kinetic_energy};
use crate::model::Model;
use crate::real::Real;
use crate::spatial::{Twist, Wrench};

/// The rates of `v` and `z` under the loads and all elements.
#[derive(Clone, Debug)]
struct Field<T, S> {
    system: S,
    frames: Frames<T>,
    twists: Vec<Twist<T>>,
    wrenches: Vec<Wrench<T>>,
    torques: Vec<T>,
    a: Vec<T>,
    z_rates: Vec<T>,
}

impl<T: Real, S: System<T>> Field<T, S> {
    /// Returns the power of all but the given torques.
    fn evaluate(&mut self, model: &Model, state: [&[T]; 3], loads: &Loads<T>) -> Power<T> {
        crate::apart!(T, self.find_rates(model, state, loads))
    }

    #[inline(always)]
    fn find_rates(&mut self, model: &Model, [q, v, z]: [&[T]; 3], loads: &Loads<T>) -> Power<T> {
        let Self { frames, twists, wrenches, torques, .. } = self;
        let mut power = Power::ZERO;
        for freedom in 0..model.nv {
            let damper = v[freedom].times(model.damping[freedom]);
            torques[freedom] = loads.torques[freedom] - damper;
            power.lost += damper * v[freedom];
        }
        let on_bodies = model.elements.on_bodies(false) || !loads.wrenches.is_empty();
        if on_bodies {
            frames.place(model, q);
            frames.twists(model, v, twists);
            wrenches.fill(Wrench::ZERO);
            for (site, wrench) in loads.wrenches {
                let wrench = wrench.force_from(frames.lever(site));
                wrenches[site.link] += wrench;
                power.supplied += wrench.dot(twists[site.link]);
            }
        }
        let scene =
            Scene { model, frames, q, z, setpoints: loads.passive.unwrap_or(&model.setpoints), stage: None };
        if model.elements.count() > 0 {
            let mut forces = Forces::new(model, twists, v, wrenches, torques);
            forces.z_rates = &mut self.z_rates;
            power.add(forces.add(false, &scene), 1.0);
        }
        if on_bodies {
            add_torques(model, frames, wrenches, torques);
        }
        self.system.accelerate(model, q, v, &Loads { torques, wrenches: &[], passive: None }, &mut self.a);
        power
    }
}

/// Scratch for the explicit steps. They change the state in place and do not check the result.
#[derive(Clone, Debug)]
pub struct Explicit<T = f64, S = ForwardDynamics<T>> {
    field: Field<T, S>,
    /// A stage's `q`, `v` and `z`, and the weighted sums of their rates so far.
    stage: [Vec<T>; 3],
    sum: [Vec<T>; 3],
    q_rate: Vec<T>,
}

impl<T: Real, S: System<T>> Explicit<T, S> {
    pub fn new(model: &Model) -> Self {
        let state = [model.nq, model.nv, model.resting_state.len()].map(|size| vec![T::ZERO; size]);
        let field = Field {
            system: S::new(model),
            frames: Frames::new(model),
            twists: model.per_link(Twist::ZERO),
            wrenches: model.per_link(Wrench::ZERO),
            torques: state[1].clone(),
            a: state[1].clone(),
            z_rates: state[2].clone(),
        };
        Self { field, q_rate: state[0].clone(), stage: state.clone(), sum: state }
    }

    pub fn system(&self) -> &S {
        &self.field.system
    }

    /// Steps `q`, `v` and `z`. Returns the step's work and dissipation.
    pub fn step(
        &mut self,
        method: Method,
        model: &Model,
        state: [&mut [T]; 3],
        loads: &Loads<T>,
        dt: f64,
    ) -> Power<T> {
        if method == Method::Euler {
            crate::apart!(T, self.euler(model, state, loads, dt))
        } else {
            crate::apart!(T, self.rk4(model, state, loads, dt))
        }
    }

    /// The kinetic and the potential energy at the model's own setpoints.
    pub fn energy(&mut self, model: &Model, q: &[T], v: &[T]) -> [T; 2] {
        let Field { frames, twists, .. } = &mut self.field;
        frames.place(model, q);
        crate::apart!(T, frames.twists(model, v, twists));
        let scene = Scene { model, frames, q, z: &[], setpoints: &model.setpoints, stage: None };
        crate::apart!(T, [kinetic_energy(model, frames, twists, v), potential_energy(&scene)])
    }

    /// Semi-implicit: the new velocity moves the position.
    #[inline(always)]
    fn euler(&mut self, model: &Model, [q, v, z]: [&mut [T]; 3], loads: &Loads<T>, dt: f64) -> Power<T> {
        let (mut books, mut power) = (Power::ZERO, self.field.evaluate(model, [q, v, z], loads));
        for block in &model.blocks {
            let straight = block.chart == Chart::Rigid && model.is_loose(block);
            block.chart.step(
                &mut q[block.q..],
                &mut v[block.v..],
                &self.field.a[block.v..],
                T::of(dt),
                straight,
            );
        }
        add_scaled(z, &self.field.z_rates, dt);
        power.supplied += dot(loads.torques, v);
        books.add(power, dt);
        self.field.system.settle(model, q, v);
        books
    }

    /// The classical rule on the entries of `q`. Quaternions are scaled back to unit length afterwards,
    /// which keeps the fourth order.
    #[inline(always)]
    fn rk4(&mut self, model: &Model, state: [&mut [T]; 3], loads: &Loads<T>, dt: f64) -> Power<T> {
        let (Self { field, stage, sum, q_rate }, mut books) = (self, Power::ZERO);
        for k in 0..3 {
            stage[k].copy_from_slice(state[k]);
            sum[k].fill(T::ZERO);
        }
        for (weight, next_stage) in [(1.0, 0.5), (2.0, 0.5), (2.0, 1.0), (1.0, 0.0)] {
            let mut power = field.evaluate(model, [&stage[0], &stage[1], &stage[2]], loads);
            power.supplied += dot(loads.torques, &stage[1]);
            books.add(power, weight * dt / 6.0);
            for block in &model.blocks {
                block.chart.rate(&stage[0][block.q..], &stage[1][block.v..], &mut q_rate[block.q..]);
            }
            for (k, rates) in [&*q_rate, &field.a, &field.z_rates].into_iter().enumerate() {
                add_scaled(&mut sum[k], rates, weight);
                stage[k].copy_from_slice(state[k]);
                add_scaled(&mut stage[k], rates, next_stage * dt);
            }
            // Rows that are redundant only where they hold must hold at every stage.
            if next_stage > 0.0 {
                let [q, v, _] = stage;
                field.system.settle(model, q, v);
            }
        }
        for k in 0..3 {
            add_scaled(state[k], &sum[k], dt / 6.0);
        }
        let [q, v, _] = state;
        model.normalize(q);
        field.system.settle(model, q, v);
        books
    }
}

#[inline(always)]
fn add_scaled<T: Real>(values: &mut [T], rates: &[T], scale: f64) {
    for (value, &rate) in values.iter_mut().zip(rates) {
        *value += rate.times(scale);
    }
}

#[inline(always)]
fn dot<T: Real>(a: &[T], b: &[T]) -> T {
    let mut sum = T::ZERO;
    for (&a, &b) in a.iter().zip(b) {
        sum += a * b;
    }
    sum
}
