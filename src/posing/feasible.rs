//! The positions that keep the loops, the couplings and some limits, and moves among them.

use rand::Rng;
use rand_pcg::Pcg64;

use crate::closure::{Rows, Span};
use crate::element::Stop;
use crate::kinematics::Frames;
use crate::model::Model;

/// Rows within this, in metres or radians, count as closed, and stops as touched.
pub const CLOSED: f64 = 1e-10;
/// The largest move of a coordinate in one Newton step, so that a loop keeps to its nearest branch.
const STRIDE: f64 = 0.4;
/// Newton's method has stalled when the rows that it solves hold to this fraction of the worst error.
const LAGGING: f64 = 1e-3;

pub struct Feasible<'a> {
    pub model: &'a Model,
    /// The frames and rows at the position that was last placed or restored.
    pub frames: Frames,
    pub rows: Rows,
    pub span: Span,
    pub stops: Vec<&'a Stop>,
    /// Which entries of `v` must not move.
    pub held: Vec<bool>,
}

impl<'a> Feasible<'a> {
    /// Locked coordinates are held, besides the entries of `v` in `hold`.
    pub fn new(model: &'a Model, hold: &[usize], limited: bool) -> Self {
        let mut held: Vec<bool> = model.joint_inertia.iter().map(|inertia| inertia.is_infinite()).collect();
        hold.iter().for_each(|&freedom| held[freedom] = true);
        let binds = |stop: &&Stop| limited && !held[stop.block.freedoms()].iter().all(|&held| held);
        let stops = model.elements.limits.iter().chain(&model.posing_limits).filter(binds).collect();
        Self { model, frames: Frames::new(model), rows: Rows::new(model), span: Span::default(), stops, held }
    }

    pub fn place(&mut self, q: &[f64]) {
        self.frames.place(self.model, q);
        self.rows.place(self.model, &self.frames, q);
    }

    /// Factors the first `count` rows and the `active` stops, and returns their errors.
    pub fn linearize(&mut self, q: &[f64], count: usize, active: &[usize]) -> Vec<f64> {
        let mut errors = Vec::new();
        self.span.clear(self.model.nv);
        for row in &self.rows.all[..count] {
            errors.push(row.error);
            self.span
                .add(row.error, &self.held, |entries| row.add_gradient(self.model, &self.frames, entries));
        }
        for stop in active.iter().map(|&index| self.stops[index]) {
            let (excess, gradient) = stop.excess(q);
            errors.push(excess);
            self.span.add(0.0, &self.held, |entries| {
                entries[stop.block.freedoms()].iter_mut().zip(gradient.to_array()).for_each(|(e, g)| *e = g);
                1.0
            });
        }
        self.span.factor();
        errors
    }

    /// Moves `q` by shortest Newton steps until it is feasible, and says whether it got there. A stop that
    /// is passed on the way stays touched.
    pub fn restore(&mut self, q: &mut [f64]) -> bool {
        let (mut active, mut previous) = (Vec::new(), f64::INFINITY);
        for _ in 0..100 {
            self.place(q);
            let mut error = self.rows.worst().1;
            for (index, stop) in self.stops.iter().enumerate() {
                let excess = stop.excess(q).0;
                if excess > 0.0 && !active.contains(&index) {
                    active.push(index);
                }
                error = error.max(excess);
            }
            if error == 0.0 || (error < CLOSED && error > 0.25 * previous) || !error.is_finite() {
                return error < CLOSED;
            }
            let errors = self.linearize(q, self.rows.positional().len(), &active);
            // A redundant row closes along with the others. One that lags far behind them is only nearly
            // redundant, as when two legs of a planar body are not quite parallel, and needs its own step.
            if error >= CLOSED && self.span.largest_chosen(&errors) < LAGGING * error {
                self.span.admit_weak_rows();
            }
            let step = self.span.shortest(&errors);
            let longest = largest(&step);
            if longest == 0.0 {
                return error < CLOSED;
            }
            // Slides, and angles that are many turns out, would take too long at the usual stride.
            let stride = if self.model.loops.is_empty() { longest } else { STRIDE.max(0.1 * error) };
            self.model.advance(q, &step, -(stride / longest).min(1.0));
            previous = error;
        }
        self.place(q);
        false
    }

    /// `q` with each `chosen` coordinate that is not held moved at random, by up to `reach`.
    pub fn shaken(&self, q: &[f64], chosen: &[bool], reach: f64, random: &mut Pcg64) -> Vec<f64> {
        let amount =
            |(&chosen, &held): (&bool, &bool)| f64::from(chosen && !held) * random.random_range(-1.0..1.0);
        let (step, mut shaken): (Vec<f64>, _) =
            (chosen.iter().zip(&self.held).map(amount).collect(), q.to_vec());
        self.model.advance(&mut shaken, &step, reach);
        shaken
    }

    /// Marks the entries of `v` that move `link`.
    pub fn mark_ancestors(&self, mut link: usize, marks: &mut [bool]) {
        while let Some(found) = self.model.links.get(link) {
            marks[found.freedoms()].fill(true);
            link = found.parent;
        }
    }
}

pub fn largest(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |largest, value| value.abs().max(largest))
}
