//! The derivatives of the torques of springs, dampers and tethers.

use super::dual::{Dual, hold, vary};
use crate::forces::{bodies, joints};
use crate::joint::Chart;
use crate::kinematics::Frames;
use crate::model::Model;
use crate::real::Real;
use crate::spatial::{Twist, Wrench};

#[derive(Debug)]
pub struct Passive {
    q: Vec<Dual>,
    v: Vec<Dual>,
    torques: Vec<Dual>,
    frames: Frames<Dual>,
    twists: Vec<Twist<Dual>>,
    wrenches: Vec<Wrench<Dual>>,
}

impl Passive {
    pub fn new(model: &Model) -> Self {
        let (rates, twists) = (vec![Dual::ZERO; model.nv], model.per_link(Twist::ZERO));
        let q = vec![Dual::ZERO; model.nq];
        Self {
            q,
            v: rates.clone(),
            torques: rates,
            frames: Frames::new(model),
            wrenches: twists.clone(),
            twists,
        }
    }

    /// Adds the derivatives of the passive torques to two matrices that are stored row by row.
    pub fn add(&mut self, model: &Model, q: &[f64], v: &[f64], by_q: &mut [f64], by_v: &mut [f64]) {
        for (entry, damping) in by_v.iter_mut().step_by(model.nv + 1).zip(&model.damping) {
            *entry -= damping;
        }
        self.add_joint_springs(model, q, by_q);
        if model.tethers.is_empty() && model.springs.is_empty() {
            return;
        }
        for column in 0..model.nv {
            let block = model.block_of_freedom(column);
            hold(q, &mut self.q);
            hold(v, &mut self.v);
            vary(block.chart, column - block.v, &mut self.q[block.q..]);
            self.add_body_forces(model, &mut by_q[column..]);
            hold(q, &mut self.q);
            self.v[column].slope = 1.0;
            self.add_body_forces(model, &mut by_v[column..]);
        }
    }

    /// A joint spring reads its own block alone, so one pass varies a coordinate of every block.
    fn add_joint_springs(&mut self, model: &Model, q: &[f64], by_q: &mut [f64]) {
        for pass in 0..Chart::Rigid.nv() {
            let blocks = || model.sprung.iter().filter(|block| pass < block.chart.nv());
            if blocks().next().is_none() {
                return;
            }
            hold(q, &mut self.q);
            blocks().for_each(|block| vary(block.chart, pass, &mut self.q[block.q..]));
            self.torques.fill(Dual::ZERO);
            joints::add_springs(model, &model.setpoints.rest, &self.q, Dual::ONE, &mut self.torques);
            for block in blocks() {
                block
                    .freedoms()
                    .for_each(|row| by_q[row * model.nv + block.v + pass] += self.torques[row].slope);
            }
        }
    }

    /// Adds the slopes of the tethers' and springs' torques to the column that starts `matrix`.
    fn add_body_forces(&mut self, model: &Model, matrix: &mut [f64]) {
        self.frames.place(model, &self.q);
        self.frames.twists(model, &self.v, &mut self.twists);
        self.wrenches.fill(Wrench::ZERO);
        bodies::add_wrenches(
            model,
            &model.setpoints.anchors,
            &self.frames,
            &self.twists,
            Dual::ONE,
            &mut self.wrenches,
        );
        for (index, link) in model.links.iter().enumerate().rev() {
            let wrench = self.wrenches[index];
            link.freedoms().for_each(|row| matrix[row * model.nv] += self.frames.axes[row].dot(wrench).slope);
            self.wrenches[link.parent] += wrench.force_from(self.frames.links[index].offset);
        }
    }
}
