//! Making accelerations, velocities and positions keep the rows, by the least change in the metric of mass.

use super::Rows;
use super::correction::{Correction, largest};
use crate::error::Result;
use crate::fail;
use crate::kinematics::Frames;
use crate::minimal::Dynamics;
use crate::model::Model;
use crate::spatial::Twist;

/// The most, in metres or radians, that a row may be open at the start of a run or after a step.
pub(super) const OPEN: f64 = 1e-6;
const CLOSED: f64 = 1e-14;

#[derive(Clone, Debug)]
pub struct Closures {
    pub rows: Rows,
    correction: Correction,
    /// Per row, what a correction must undo.
    misses: Vec<f64>,
    twists: Vec<Twist>,
}

impl Closures {
    pub fn new(model: &Model) -> Self {
        let (rows, correction) = (Rows::new(model), Correction::new(model));
        Self { rows, correction, misses: Vec::new(), twists: model.per_link(Twist::ZERO) }
    }

    /// Refuses a start with an open row. Returns a warning if its velocity would open one.
    pub fn check_start(model: &Model, q: &[f64], v: &[f64]) -> Result<Option<String>> {
        if !model.has_closures() {
            return Ok(None);
        }
        let (mut rows, mut twists) = (Rows::new(model), model.per_link(Twist::ZERO));
        let frames = Frames::at(model, q);
        rows.place(model, &frames, q);
        let (worst, error) = rows.worst();
        if error > OPEN {
            fail!(
                Input,
                "q leaves {} open by {error:.3e} (metres or radians); expected at most {OPEN:e}. Start from \
                 skeleton.assemble(q)",
                rows.describe(model, worst)
            );
        }
        frames.twists(model, v, &mut twists);
        let fastest = largest(v);
        let opening = rows.all.iter().position(|row| row.rate(&twists, v).abs() > 1e-6 + 1e-4 * fastest);
        Ok(opening.map(|row| {
            format!(
                "v does not keep {}, so the run begins with an impact that changes v; \
                 skeleton.assemble_velocity(q, v) gives one that does",
                rows.describe(model, row)
            )
        }))
    }

    /// After [`Dynamics::forward`], adds what the constraint forces do to `a` and to the joints' reactions.
    pub fn correct(&mut self, model: &Model, dynamics: &mut Dynamics, q: &[f64], v: &[f64], a: &mut [f64]) {
        self.rows.place(model, &dynamics.frames, q);
        dynamics.frames.twists(model, v, &mut self.twists);
        self.rows.biases(model, &dynamics.frames, &self.twists, [q, v], &mut self.misses);
        for (link, acceleration) in self.twists.iter_mut().enumerate() {
            *acceleration = dynamics.accelerations[link] + dynamics.twists[link];
        }
        self.misses.iter_mut().zip(&self.rows.all).for_each(|(miss, row)| *miss += row.rate(&self.twists, a));
        let change = self.correction.undo(
            model,
            (&dynamics.frames, &dynamics.tree),
            &self.rows,
            &self.misses,
            largest(a),
        );
        a.iter_mut().zip(&change.rates).for_each(|(a, change)| *a += change);
        for link in 0..model.links.len() {
            dynamics.twists[link] += change.twists[link];
            dynamics.wrenches[link] += change.wrenches[link];
        }
    }

    /// Moves `q` and then `v` onto the constraints, using the dynamics as scratch.
    pub fn settle(&mut self, model: &Model, dynamics: &mut Dynamics, q: &mut [f64], v: &mut [f64]) {
        model.normalize(q);
        let mut previous = f64::INFINITY;
        for remaining in (0..20).rev() {
            dynamics.frames.place(model, q);
            dynamics.tree.factor_mass(model, &dynamics.frames);
            self.rows.place(model, &dynamics.frames, q);
            let error = self.rows.worst().1;
            let at_rounding = error < CLOSED || (error < 1e-3 * OPEN && error > 0.5 * previous);
            if at_rounding || remaining == 0 || !error.is_finite() {
                break;
            }
            self.misses.clear();
            self.misses.extend(self.rows.positional().iter().map(|row| row.error));
            let change = self.correction.undo(
                model,
                (&dynamics.frames, &dynamics.tree),
                &self.rows,
                &self.misses,
                1.0,
            );
            model.advance(q, &change.rates, 1.0);
            previous = error;
        }
        dynamics.frames.twists(model, v, &mut self.twists);
        self.misses.clear();
        self.misses.extend(self.rows.all.iter().map(|row| row.rate(&self.twists, v)));
        let change = self.correction.undo(
            model,
            (&dynamics.frames, &dynamics.tree),
            &self.rows,
            &self.misses,
            largest(v),
        );
        v.iter_mut().zip(&change.rates).for_each(|(v, change)| *v += change);
    }

    /// After [`Self::settle`], the widest gap in metres, or an error that names what stayed open.
    pub fn gap(&self, model: &Model) -> Result<f64> {
        let (worst, error) = self.rows.worst();
        if error > OPEN {
            fail!(
                Simulation,
                "{} stays open by {error:.3e}: the mechanism jams, its constraints contradict each other, \
                 or dt is too large",
                self.rows.describe(model, worst)
            );
        }
        Ok(self.rows.gap())
    }
}
