//! The derivatives of the torques of the passive elements and the joints' dampers.

use super::dual::{Dual, hold, vary};
use crate::element::{Forces, Scene};
use crate::kinematics::{Frames, add_torques};
use crate::model::{Block, Model};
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
        if model.elements.on_bodies(true) {
            for column in 0..model.nv {
                let block = model.block_of_freedom(column);
                for (by_rate, matrix) in [(false, &mut *by_q), (true, &mut *by_v)] {
                    self.differentiate(model, [q, v], [block].iter(), column - block.v, by_rate);
                    (0..model.nv).for_each(|row| matrix[row * model.nv + column] += self.torques[row].slope);
                }
            }
        } else if model.elements.any_passive() {
            // Each element reads one block alone, so one pass varies a coordinate of every block.
            let widest = model.blocks.iter().map(|block| block.chart.nv()).max().unwrap_or(0);
            for pass in 0..widest {
                let blocks = || model.blocks.iter().filter(|block| pass < block.chart.nv());
                for (by_rate, matrix) in [(false, &mut *by_q), (true, &mut *by_v)] {
                    self.differentiate(model, [q, v], blocks(), pass, by_rate);
                    for (block, row) in
                        blocks().flat_map(|block| block.freedoms().map(move |row| (block, row)))
                    {
                        matrix[row * model.nv + block.v + pass] += self.torques[row].slope;
                    }
                }
            }
        }
    }

    /// Leaves in `torques` their slopes by the position or the rate of coordinate `k` of all the `blocks` at once.
    fn differentiate<'b>(
        &mut self,
        model: &Model,
        [q, v]: [&[f64]; 2],
        blocks: impl Iterator<Item = &'b Block>,
        k: usize,
        by_rate: bool,
    ) {
        hold(q, &mut self.q);
        hold(v, &mut self.v);
        for block in blocks {
            if by_rate {
                self.v[block.v + k].slope = 1.0
            } else {
                vary(block.chart, k, &mut self.q[block.q..])
            }
        }
        let (Self { q, v, torques, frames, twists, wrenches }, on_bodies) =
            (self, model.elements.on_bodies(true));
        torques.fill(Dual::ZERO);
        if on_bodies {
            frames.place(model, q);
            frames.twists(model, v, twists);
            wrenches.fill(Wrench::ZERO);
        }
        let scene = Scene { model, frames, q, z: &[], setpoints: &model.setpoints, stage: None };
        Forces::new(model, twists, v, wrenches, torques).add(true, &scene);
        if on_bodies {
            add_torques(model, frames, wrenches, torques);
        }
    }
}
