//! The least change, in the metric of mass, that takes given misses from the closures' rows.
//!
//! The islands' solver finds it. That judges rows by their mobility, and cannot tell one that is nearly redundant from
//! one that a great mass resists. Where its answer shows either, a [`Span`] picks the rows by geometry alone.

use nalgebra::{DMatrix, DVector};

use super::span::dot;
use super::{Rows, Span};
use crate::kinematics::Frames;
use crate::model::Model;
use crate::rows::{self, End, Islands, System};
use crate::spatial::{SpatialInertia, Twist, Wrench};
use crate::tree::Tree;

/// The solver's tolerances are absolute. Misses are scaled to this size, at which they are round-off.
const SIZE: f64 = 1e4;
/// What an answer may leave: shares of the largest miss, and of the terms that the misses were summed from.
const LEFT: [f64; 2] = [1e-10, 1e-13];
/// Rows that are open by less than this, in metres or radians, are too near to redundant for the solver to meet them.
const NEARLY_CLOSED: f64 = 1e-7;
/// The most that picking rows may cost, in rows squared times freedoms: about a twentieth of a second.
pub(super) const MOST_PICKING: usize = 30_000_000;
/// Beyond that, redundant rows yield by this share of their mobility for each metre or radian that they are open.
const YIELDING: f64 = 1e-2;

/// The links' frames, and the mass as it was factored there.
type Mass<'a> = (&'a Frames, &'a Tree);

pub fn largest(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |largest, value| value.abs().max(largest))
}

#[derive(Clone, Debug)]
pub struct Correction {
    islands: Islands,
    posed: rows::Rows,
    blocks: Vec<SpatialInertia>,
    /// Zeros.
    still: (Vec<Twist>, Vec<f64>),
    span: Span,
    locked: Vec<bool>,
    components: Vec<f64>,
    /// `Q M⁻¹ Qᵀ`, padded with ones on the diagonal so that its size never changes, and the forces along `Q`.
    mobility: DMatrix<f64>,
    forces: DVector<f64>,
}

impl Correction {
    pub fn new(model: &Model) -> Self {
        Self {
            islands: Islands::new(model),
            posed: rows::Rows::default(),
            blocks: model.per_link(SpatialInertia::ZERO),
            still: (model.per_link(Twist::ZERO), vec![0.0; model.nv]),
            span: Span::default(),
            locked: model.joint_inertia.iter().map(|inertia| inertia.is_infinite()).collect(),
            components: Vec::new(),
            mobility: DMatrix::zeros(0, 0),
            forces: DVector::zeros(0),
        }
    }

    /// Takes `misses` from the rows that have one. They were summed from `terms` of about this size. The change is the
    /// response of the islands that are returned; it is NaN if the mass is singular.
    pub fn undo(&mut self, model: &Model, mass: Mass, rows: &Rows, misses: &[f64], terms: f64) -> &Islands {
        let size = largest(misses);
        self.islands.clear();
        if size < f64::MIN_POSITIVE * SIZE && !misses.iter().any(|miss| miss.is_nan()) {
            return &self.islands;
        }
        for (index, link) in model.links.iter().enumerate() {
            self.blocks[index] = mass.0.links[index].spatial_inertia(link);
        }
        self.posed.truncate(0);
        rows.add_to(model, &mut self.posed);
        self.posed.truncate(self.posed.groups.partition_point(|group| group.rows.end <= misses.len()));
        self.posed.rows.iter_mut().zip(misses).for_each(|(row, miss)| row.value = miss * (SIZE / size));
        self.solve(model, mass);

        let opening = rows.worst().1;
        let left = SIZE * (LEFT[0] + LEFT[1] * terms / size);
        if !self.is_met(model, left) || (opening > NEARLY_CLOSED && self.is_strained(model, mass)) {
            if misses.len().pow(2).saturating_mul(model.nv) <= MOST_PICKING {
                self.pick_and_solve(model, mass, rows, misses);
                return &self.islands;
            }
            self.posed.groups.iter_mut().for_each(|group| group.softness = YIELDING * opening.min(1.0));
            self.solve(model, mass);
        }
        let (Islands { wrenches, rates, twists, .. }, back) = (&mut self.islands, size / SIZE);
        rates.iter_mut().for_each(|rate| *rate *= back);
        wrenches.iter_mut().chain(twists).for_each(|six| *six = *six * back);
        &self.islands
    }

    fn solve(&mut self, model: &Model, mass: Mass) {
        let ((frames, tree), (twists, rates)) = (mass, &self.still);
        let system = System { model, frames, tree, blocks: &self.blocks, twists, rates };
        if self.islands.solve(&system, &mut self.posed, |_| true, &mut || Ok(())).is_err() {
            self.islands.rates.fill(f64::NAN);
        }
    }

    fn is_met(&self, model: &Model, tolerance: f64) -> bool {
        let (posed, Islands { twists, rates, .. }) = (&self.posed, &self.islands);
        posed.groups.iter().all(|group| {
            let slack =
                |(k, row): (usize, usize)| posed.rows[row].value + posed.rate(model, group, k, twists, rates);
            group.rows.clone().enumerate().all(|row| slack(row).abs() <= tolerance)
        })
    }

    /// Whether the impulses cancel each other by more than levers as long as the mechanism explain. That is so when
    /// rows that are redundant where they hold lock it because it is open.
    fn is_strained(&self, model: &Model, mass: Mass) -> bool {
        let (mut apart, mut together) = (0.0, 0.0);
        for group in &self.posed.groups {
            for (k, row) in self.posed.rows[group.rows.clone()].iter().enumerate() {
                together -= row.impulse * row.value;
                for (end, side) in self.posed.ends(group).iter().zip(self.posed.sides(group, k)) {
                    let (End::Link(link), true) = (*end, end.link() != model.world()) else { continue };
                    let (block, wrench) = (&mass.1.blocks[link], *side * row.impulse);
                    apart += wrench.angular.norm_squared() / block.angular.trace().max(f64::MIN_POSITIVE)
                        + wrench.linear.norm_squared() / block.linear.trace().max(f64::MIN_POSITIVE);
                }
            }
        }
        apart > (self.posed.rows.len() as f64).powi(2) * together
    }

    /// For `k` rows this takes `k` solves with the tree's factors and one dense system of size `k`.
    #[cold]
    fn pick_and_solve(&mut self, model: &Model, mass: Mass, rows: &Rows, misses: &[f64]) {
        let ((frames, tree), Islands { wrenches, rates, twists, .. }) = (mass, &mut self.islands);
        self.span.clear(model.nv);
        for row in &rows.all[..misses.len()] {
            self.span.add(row.error, &self.locked, |entries| row.add_gradient(model, frames, entries));
        }
        self.span.factor();

        let size = rows.all.len().min(model.nv);
        if self.forces.len() != size {
            (self.mobility, self.forces) = (DMatrix::zeros(size, size), DVector::zeros(size));
        }
        self.mobility.fill_with_identity();
        for (column, vector) in self.span.basis().enumerate() {
            rates.copy_from_slice(vector);
            wrenches.fill(Wrench::ZERO);
            tree.solve(model, frames, wrenches, rates, twists);
            for (row, other) in self.span.basis().enumerate().skip(column) {
                self.mobility[(row, column)] = dot(other, rates);
            }
        }
        self.span.components(misses, &mut self.components);
        self.forces.fill(0.0);
        self.forces.as_mut_slice()[..self.span.rank()].copy_from_slice(&self.components);
        // The factorization takes the matrix and hands it back, so nothing is allocated.
        let factor = nalgebra::Cholesky::new_unchecked(std::mem::take(&mut self.mobility));
        factor.solve_mut(&mut self.forces);
        self.mobility = factor.unpack_dirty();

        rates.fill(0.0);
        wrenches.fill(Wrench::ZERO);
        self.span.distribute(self.forces.as_mut_slice(), |row, impulse| {
            rows.all[row].apply(-impulse, wrenches, rates)
        });
        tree.solve(model, frames, wrenches, rates, twists);
    }
}
