//! The nearest position, and the nearest velocity, that keep the loops and couplings.

use rand::SeedableRng;
use rand_pcg::Pcg64;

use super::feasible::{Feasible, largest};
use crate::error::{Poll, Result};
use crate::fail;
use crate::model::Model;
use crate::spatial::Twist;

/// How far to shake a start from which Newton's method finds nothing, such as a linkage stretched flat.
const SHAKES: [f64; 9] = [0.02, 0.02, 0.2, 0.2, 0.2, 1.0, 1.0, 3.0, 3.0];

/// The joints' neutral positions, assembled. Followers move to suit their leaders, and not the reverse.
pub fn neutral(model: &Model, poll: Poll<'_>) -> Result<Vec<f64>> {
    let mut q = model.neutral.clone();
    // One pass settles one more link of a chain of couplings.
    for _ in &model.couplings {
        let before = q.clone();
        for coupling in model.couplings.iter().filter(|c| model.joint_inertia[c.follower.v].is_finite()) {
            q[coupling.follower.q] = coupling.function.value(q[coupling.leader.q]);
        }
        if q == before {
            break;
        }
    }
    // Couplings that run in a circle can drive each other away.
    if q.iter().any(|entry| !(-1e6..1e6).contains(entry)) {
        q.clone_from(&model.neutral);
    }
    assemble(model, &q, &[], poll)
}

/// The position nearest `start`, by [`Model::difference`], that moves no entry of `v` in `hold`.
pub fn assemble(model: &Model, start: &[f64], hold: &[usize], poll: Poll<'_>) -> Result<Vec<f64>> {
    let mut q = start.to_vec();
    if model.loops.is_empty() && model.couplings.is_empty() {
        return Ok(q);
    }
    poll(0.0)?;
    let mut feasible = Feasible::new(model, hold, false);
    feasible.place(&q);
    if feasible.rows.worst().1 < 1e-14 {
        return Ok(q);
    }
    feasible.close(&mut q, poll)?;
    let (mut back, mut fraction) = (vec![0.0; model.nv], 1.0);
    let mut distance = |q: &[f64]| {
        model.difference(q, start, &mut back);
        (back.iter().map(|entry| entry * entry).sum::<f64>(), back.clone())
    };
    // Slide along the closed positions towards the start.
    for _ in 0..200 {
        poll(0.5)?;
        let (before, mut step) = distance(&q);
        feasible.place(&q);
        feasible.linearize(&q, feasible.rows.positional().len(), &[]);
        step.iter_mut().zip(&feasible.held).for_each(|(entry, &held)| *entry *= f64::from(!held));
        feasible.span.flatten(&mut step);
        if fraction * largest(&step) < 1e-10 {
            break;
        }
        let mut trial = q.clone();
        model.advance(&mut trial, &step, fraction);
        let promised = fraction * step.iter().map(|entry| entry * entry).sum::<f64>();
        if feasible.restore(&mut trial) && distance(&trial).0 < before - 0.5 * promised {
            (q, fraction) = (trial, f64::min(1.0, 1.5 * fraction));
        } else {
            fraction *= 0.5;
        }
    }
    Ok(q)
}

/// The velocity nearest `v` that keeps every row at `q`, rolling included, and the entries in `hold`.
pub fn assemble_velocity(model: &Model, q: &[f64], v: &[f64], hold: &[usize]) -> Result<Vec<f64>> {
    let mut feasible = Feasible::new(model, hold, false);
    feasible.place(q);
    feasible.linearize(q, feasible.rows.all.len(), &[]);
    let mut twists = model.per_link(Twist::ZERO);
    let mut rates = |v: &[f64]| {
        feasible.frames.twists(model, v, &mut twists);
        feasible.rows.all.iter().map(|row| row.rate(&twists, v)).collect::<Vec<f64>>()
    };
    let change = feasible.span.shortest(&rates(v));
    let nearest: Vec<f64> = v.iter().zip(change).map(|(rate, change)| rate - change).collect();
    if let Some(row) = rates(&nearest).iter().position(|rate| rate.abs() > 1e-5 * largest(v)) {
        let broken = feasible.rows.describe(model, row);
        fail!(Input, "no velocity keeps {broken} along with the held and locked entries of v");
    }
    Ok(nearest)
}

impl Feasible<'_> {
    /// [`Self::restore`], from shaken starts if need be. The error names the rows that stay open.
    pub(super) fn close(&mut self, q: &mut Vec<f64>, poll: Poll<'_>) -> Result<()> {
        let (model, start) = (self.model, q.clone());
        if self.restore(q) {
            return Ok(());
        }
        let open =
            self.rows.all.iter().enumerate().filter(|(_, row)| row.error.is_nan() || row.error.abs() > 1e-10);
        let mut names: Vec<String> = open.take(24).map(|(row, _)| self.rows.describe(model, row)).collect();
        names.dedup();

        let mut involved = vec![false; model.nv];
        model
            .loops
            .iter()
            .flat_map(|closure| closure.ends)
            .for_each(|end| self.mark_ancestors(end.link, &mut involved));
        model.couplings.iter().for_each(|coupling| involved[coupling.leader.v] = true);
        let mut random = Pcg64::seed_from_u64(0);
        for reach in SHAKES {
            poll(0.0)?;
            *q = self.shaken(&start, &involved, reach, &mut random);
            if self.restore(q) {
                return Ok(());
            }
        }
        fail!(
            Model,
            "no position was found that closes {}: it is out of reach, or contradicts other loops, couplings, \
             {}or held and locked coordinates",
            if names.is_empty() { "everything".into() } else { names.join(" and ") },
            if self.stops.is_empty() { "" } else { "limits, " }
        )
    }
}
