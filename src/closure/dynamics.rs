//! Making accelerations, velocities and positions keep the rows, by the least change in the metric of mass.
//!
//! For `k` rows this takes `k` solves with the tree's factors and one dense system of size `k`.

use nalgebra::{DMatrix, DVector};

use super::span::dot;
use super::{Rows, Span};
use crate::error::Result;
use crate::fail;
use crate::kinematics::Frames;
use crate::minimal::Dynamics;
use crate::model::Model;
use crate::spatial::{Twist, Wrench};

/// The most, in metres or radians, that a row may be open at the start of a run or after a step.
const OPEN: f64 = 1e-6;
const CLOSED: f64 = 1e-14;

#[derive(Clone, Debug)]
pub struct Closures {
    pub rows: Rows,
    span: Span,
    locked: Vec<bool>,
    /// Per row, what a correction must undo.
    misses: Vec<f64>,
    components: Vec<f64>,
    /// `Q M⁻¹ Qᵀ`, padded with ones on the diagonal so that its size never changes.
    mobility: DMatrix<f64>,
    forces: DVector<f64>,
    /// The last correction, and what it does to each link.
    change: Vec<f64>,
    wrenches: Vec<Wrench>,
    twists: Vec<Twist>,
}

impl Closures {
    pub fn new(model: &Model) -> Self {
        let rows = Rows::new(model);
        let size = rows.all.len().min(model.nv);
        Self {
            rows,
            span: Span::default(),
            locked: model.joint_inertia.iter().map(|inertia| inertia.is_infinite()).collect(),
            misses: Vec::new(),
            components: Vec::new(),
            mobility: DMatrix::zeros(size, size),
            forces: DVector::zeros(size),
            change: vec![0.0; model.nv],
            wrenches: model.per_link(Wrench::ZERO),
            twists: model.per_link(Twist::ZERO),
        }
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
        let fastest = v.iter().fold(0.0, |fastest, rate| rate.abs().max(fastest));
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
        self.undo_misses(model, dynamics);
        a.iter_mut().zip(&self.change).for_each(|(a, change)| *a += change);
        for link in 0..model.links.len() {
            dynamics.twists[link] += self.twists[link];
            dynamics.wrenches[link] += self.wrenches[link];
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
            self.undo_misses(model, dynamics);
            model.advance(q, &self.change, 1.0);
            previous = error;
        }
        dynamics.frames.twists(model, v, &mut self.twists);
        self.misses.clear();
        self.misses.extend(self.rows.all.iter().map(|row| row.rate(&self.twists, v)));
        self.undo_misses(model, dynamics);
        v.iter_mut().zip(&self.change).for_each(|(v, change)| *v += change);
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

    /// Finds the `change` that takes `misses` from the rows that have one. It is NaN if the mass is singular.
    fn undo_misses(&mut self, model: &Model, dynamics: &Dynamics) {
        let (frames, tree) = (&dynamics.frames, &dynamics.tree);
        self.span.clear(model.nv);
        for row in &self.rows.all[..self.misses.len()] {
            self.span.add(row.error, &self.locked, |entries| row.add_gradient(model, frames, entries));
        }
        self.span.factor();

        self.mobility.fill_with_identity();
        for (column, vector) in self.span.basis().enumerate() {
            self.change.copy_from_slice(vector);
            self.wrenches.fill(Wrench::ZERO);
            tree.solve(model, frames, &mut self.wrenches, &mut self.change, &mut self.twists);
            for (row, other) in self.span.basis().enumerate().skip(column) {
                self.mobility[(row, column)] = dot(other, &self.change);
            }
        }
        self.span.components(&self.misses, &mut self.components);
        self.forces.fill(0.0);
        self.forces.as_mut_slice()[..self.span.rank()].copy_from_slice(&self.components);
        // The factorization takes the matrix and hands it back, so nothing is allocated.
        let factor = nalgebra::Cholesky::new_unchecked(std::mem::take(&mut self.mobility));
        factor.solve_mut(&mut self.forces);
        self.mobility = factor.unpack_dirty();

        self.change.fill(0.0);
        self.wrenches.fill(Wrench::ZERO);
        self.span.distribute(self.forces.as_mut_slice(), |row, impulse| {
            self.rows.all[row].apply(-impulse, &mut self.wrenches, &mut self.change);
        });
        tree.solve(model, frames, &mut self.wrenches, &mut self.change, &mut self.twists);
    }
}
