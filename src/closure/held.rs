//! Loops and couplings in a step of RATTLE: impulses along the rows of its start close them at its end, and impulses
//! along those of its end keep them in velocity.

use super::Rows;
use super::correction::{Correction, largest};
use super::dynamics::OPEN;
use crate::kinematics::Frames;
use crate::model::Model;
use crate::spatial::Twist;
use crate::tree::Tree;

#[derive(Clone, Debug)]
pub struct Held {
    start: Rows,
    end: Rows,
    correction: Correction,
    misses: Vec<f64>,
}

impl Held {
    pub fn new(model: &Model) -> Self {
        let rows = Rows::new(model);
        Self { start: rows.clone(), end: rows, correction: Correction::new(model), misses: Vec::new() }
    }

    pub fn begin(&mut self, model: &Model, frames: &Frames, q: &[f64]) {
        self.start.place(model, frames, q);
    }

    /// Places the rows at a guess of the step's end.
    pub fn follow(&mut self, model: &Model, frames: &Frames, q: &[f64]) {
        self.end.place(model, frames, q);
    }

    /// Adds to a change of the mean velocity, in `twists` and `rates`, what closes the end after `dt`. The mass is
    /// factored at the start.
    pub fn close(
        &mut self,
        model: &Model,
        mass: (&Frames, &Tree),
        dt: f64,
        twists: &mut [Twist],
        rates: &mut [f64],
    ) {
        self.end.errors_along(&self.start, &mut self.misses);
        for (miss, row) in self.misses.iter_mut().zip(&self.start.all) {
            *miss = *miss / dt + row.rate(twists, rates);
        }
        let change = self.correction.undo(model, mass, &self.start, &self.misses, 1.0 / dt);
        twists.iter_mut().zip(&change.twists).for_each(|(twist, change)| *twist += *change);
        rates.iter_mut().zip(&change.rates).for_each(|(rate, change)| *rate += change);
    }

    /// Makes `v` keep the rows at the end, where the mass is factored. `twists` are scratch.
    pub fn project(&mut self, model: &Model, mass: (&Frames, &Tree), twists: &mut [Twist], v: &mut [f64]) {
        mass.0.twists(model, v, twists);
        self.misses.clear();
        self.misses.extend(self.end.all.iter().map(|row| row.rate(twists, v)));
        let change = self.correction.undo(model, mass, &self.end, &self.misses, largest(v));
        v.iter_mut().zip(&change.rates).for_each(|(rate, change)| *rate += change);
    }

    /// The widest gap of a loop at the end, in metres, unless a row is open.
    pub fn gap(&self) -> Option<f64> {
        (self.end.worst().1 <= OPEN).then(|| self.end.gap())
    }

    /// Words for the row that is open at the end, if any is.
    pub fn explain(&self, model: &Model) -> Option<String> {
        let (worst, error) = self.end.worst();
        (error > OPEN).then(|| {
            format!(
                "{} cannot be kept; look for constraints that contradict each other, or for a huge torque or speed",
                self.end.describe(model, worst)
            )
        })
    }
}
