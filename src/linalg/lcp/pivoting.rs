//! The exact solver of the box LCP: principal pivoting that stays within the bounds and never raises
//! `½ xᵀ(A + C)x + bᵀx`, so that it ends after finitely many pivots.

use multiversion::multiversion;

use super::factor::{Factor, Quad, add_scaled};

const NONE: usize = usize::MAX;
/// A slack below this share of the terms that it sums has no sign.
const ROUND_OFF: f64 = 2e-15;

/// Finds `lower ≤ x ≤ upper` whose slack `(A + C) x + b` is zero between the bounds, not negative at the
/// lower one and not positive at the upper one. `A` is symmetric and positive semidefinite; `C` is
/// diagonal and positive. Each solve starts from `x` and from the factor of the last.
#[derive(Clone, Default)]
pub struct BoxLcp {
    /// `A`, each row padded to whole quads.
    matrix: Vec<Quad>,
    width: usize,
    compliance: Vec<f64>,
    pub offset: Vec<f64>,
    pub lower: Vec<f64>,
    pub upper: Vec<f64>,
    pub x: Vec<f64>,
    slack: Vec<Quad>,
    /// The factor of `A + C` on the free rows, the row in each of its slots, and each row's slot.
    factor: Factor,
    row_in: Vec<usize>,
    slot_of: Vec<usize>,
    root_diagonal: Vec<f64>,
    /// A vector over the slots.
    step: Vec<Quad>,
    work: Vec<Quad>,
}

/// Sets a vector's length and every entry, keeping its memory.
pub fn refill<T: Clone>(vector: &mut Vec<T>, length: usize, value: T) {
    vector.clear();
    vector.resize(length, value);
}

impl BoxLcp {
    /// Starts a problem of `size` rows in which everything is zero.
    pub fn reset(&mut self, size: usize) {
        self.width = size.div_ceil(4);
        refill(&mut self.matrix, size * self.width, [0.0; 4]);
        refill(&mut self.slack, self.width, [0.0; 4]);
        let vectors = [&mut self.compliance, &mut self.offset, &mut self.lower, &mut self.upper, &mut self.x];
        for vector in vectors.into_iter().chain([&mut self.root_diagonal]) {
            refill(vector, size, 0.0);
        }
        self.clear_factor();
    }

    fn clear_factor(&mut self) {
        refill(&mut self.slot_of, self.x.len(), NONE);
        self.row_in.clear();
        self.factor.clear();
    }

    /// A row of `A`, to be filled before the first solve.
    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [Quad] {
        &mut self.matrix[row * self.width..][..self.width]
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f64] {
        self.matrix[row * self.width..][..self.width].as_flattened()
    }

    /// As of the last `solve` or `update_slack`.
    pub fn slack(&self) -> &[f64] {
        self.slack.as_flattened()
    }

    pub fn compliance(&self, row: usize) -> f64 {
        self.compliance[row]
    }

    pub fn set_compliance(&mut self, row: usize, compliance: f64) {
        if self.compliance[row] != compliance {
            self.fix(row);
            self.compliance[row] = compliance;
        }
    }

    pub fn is_free(&self, row: usize) -> bool {
        self.slot_of[row] != NONE
    }

    /// Turns the unknowns `row` and `row + 1` so that the first lies along `(cos, sin)`.
    pub fn rotate(&mut self, row: usize, [cos, sin]: [f64; 2]) {
        self.fix(row + 1);
        self.fix(row);
        let turn = |a: f64, b: f64| (cos * a + sin * b, cos * b - sin * a);
        let rows = self.matrix.as_flattened_mut();
        let stride = 4 * self.width;
        let (first, second) = rows[row * stride..][..2 * stride].split_at_mut(stride);
        for (a, b) in first.iter_mut().zip(second) {
            (*a, *b) = turn(*a, *b);
        }
        for vector in rows.chunks_exact_mut(stride).chain([&mut self.offset[..], &mut self.x[..]]) {
            (vector[row], vector[row + 1]) = turn(vector[row], vector[row + 1]);
        }
    }

    pub fn update_slack(&mut self) {
        update_slack(self);
    }

    /// Moves `x` within the bounds and frees exactly the rows that lie between them, in the given `order`.
    /// Rows that will change again are cheapest last.
    pub fn free_inner_rows(&mut self, order: impl Iterator<Item = usize>) {
        for row in 0..self.x.len() {
            self.x[row] = self.x[row].max(self.lower[row]).min(self.upper[row]);
        }
        let inner = |lcp: &Self, row: usize| lcp.lower[row] < lcp.x[row] && lcp.x[row] < lcp.upper[row];
        for slot in (0..self.row_in.len()).rev() {
            if let Some(&row) = self.row_in.get(slot).filter(|&&row| row != NONE && !inner(self, row)) {
                self.fix(row);
            }
        }
        let empty = self.row_in.iter().filter(|&&row| row == NONE).count();
        if empty > 4 + self.row_in.len() / 3 {
            self.clear_factor();
        }
        for row in order {
            if !self.is_free(row) && inner(self, row) {
                self.free(row);
            }
        }
    }

    fn free(&mut self, row: usize) {
        self.gather(Some(row));
        let compliance = self.compliance[row];
        let diagonal = self.row(row)[row] + compliance;
        self.factor.push(&mut self.step, diagonal, 0.5 * compliance);
        self.slot_of[row] = self.row_in.len();
        self.row_in.push(row);
    }

    fn fix(&mut self, row: usize) {
        let slot = std::mem::replace(&mut self.slot_of[row], NONE);
        if slot != NONE {
            self.row_in[slot] = NONE;
            self.factor.remove(slot, &mut self.work);
            self.row_in.truncate(self.factor.slots());
        }
    }

    /// Copies the free entries of a column of `A`, or else of the slack, into `step`.
    fn gather(&mut self, column: Option<usize>) {
        let source = column.map_or(&self.slack[..], |row| &self.matrix[row * self.width..][..self.width]);
        let source = source.as_flattened();
        refill(&mut self.step, self.row_in.len().div_ceil(4), [0.0; 4]);
        for (entry, &row) in self.step.as_flattened_mut().iter_mut().zip(&self.row_in) {
            *entry = source.get(row).copied().unwrap_or(0.0);
        }
    }

    /// Finds how the free rows must move to cancel a unit rise of a fixed row, or else the present slack.
    pub fn respond(&mut self, to: Option<usize>) {
        self.gather(to);
        self.factor.solve(&mut self.step);
    }

    /// An entry of what `respond` found.
    #[inline(always)]
    pub fn response(&self, row: usize) -> f64 {
        self.step.as_flattened().get(self.slot_of[row]).map_or(0.0, |entry| -entry)
    }

    /// Returns false if round-off made the pivots cycle; `x` is then within its bounds and no worse than it was.
    pub fn solve(&mut self) -> bool {
        let size = self.x.len();
        self.free_inner_rows(0..size);
        self.update_slack();
        for row in 0..size {
            self.root_diagonal[row] = self.row(row)[row].abs().sqrt();
        }
        for _ in 0..30 + 3 * size {
            while !self.advance() {}
            self.update_slack();
            if !self.free_violated_rows() {
                return true;
            }
        }
        false
    }

    /// Moves toward the minimum over the free rows. Returns false if a bound came first, and fixes that row.
    fn advance(&mut self) -> bool {
        self.respond(None);
        let (mut share, mut blocked) = (1.0, None);
        let moves = || self.row_in.iter().zip(self.step.as_flattened()).filter(|(row, _)| **row != NONE);
        for (&row, &fall) in moves() {
            let bound = if fall > 0.0 { self.lower[row] } else { self.upper[row] };
            let room = (self.x[row] - bound).abs();
            if room < share * fall.abs() {
                (share, blocked) = (room / fall.abs(), Some((row, bound)));
            }
        }
        for (&row, &fall) in moves() {
            self.x[row] = (self.x[row] - share * fall).max(self.lower[row]).min(self.upper[row]);
            self.slack.as_flattened_mut()[row] *= 1.0 - share;
        }
        let Some((row, bound)) = blocked else { return true };
        self.x[row] = bound;
        self.fix(row);
        false
    }

    /// Frees every fixed row whose slack has the wrong sign. At least one of them then moves inward.
    fn free_violated_rows(&mut self) -> bool {
        let size = self.x.len();
        let weight: f64 = self.x.iter().zip(&self.root_diagonal).map(|(x, root)| x.abs() * root).sum();
        if self.row_in.len() > 2 * size {
            self.clear_factor();
            self.free_inner_rows(0..size);
        }
        let mut any = false;
        for row in 0..size {
            let (x, slack) = (self.x[row], self.slack()[row]);
            let noise = ROUND_OFF * (self.root_diagonal[row] * weight + self.offset[row].abs());
            let violated = (slack < -noise && x < self.upper[row]) || (slack > noise && x > self.lower[row]);
            if violated && !self.is_free(row) {
                self.free(row);
                any = true;
            }
        }
        any
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn update_slack(lcp: &mut BoxLcp) {
    for (row, slack) in lcp.slack.as_flattened_mut()[..lcp.x.len()].iter_mut().enumerate() {
        *slack = lcp.offset[row] + lcp.compliance[row] * lcp.x[row];
    }
    for (row, &x) in lcp.matrix.chunks_exact(lcp.width.max(1)).zip(&lcp.x).filter(|(_, x)| **x != 0.0) {
        for (slack, &quad) in lcp.slack.iter_mut().zip(row) {
            *slack = add_scaled(*slack, x, quad);
        }
    }
}
