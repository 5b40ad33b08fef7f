//! The exact solver of the box LCP: principal pivoting that stays within the bounds and never raises
//! `½ xᵀ(A + C)x + bᵀx`, so that it ends after finitely many pivots.

use multiversion::multiversion;

use super::factor::{Factor, Quad, Tile, add_scaled};

const NONE: usize = usize::MAX;
/// A slack below this share of the terms that it sums has no sign.
pub const ROUND_OFF: f64 = 2e-15;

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
    /// No less than the square root of each diagonal entry of `A`.
    pub root_scale: Vec<f64>,
    /// How many more times a step may be taken.
    pub budget: usize,
    /// Rows that are about to be freed.
    entering: Vec<usize>,
    /// Vectors over the slots, four at a time.
    steps: Vec<Tile>,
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
        for vector in vectors.into_iter().chain([&mut self.root_scale]) {
            refill(vector, size, 0.0);
        }
        self.clear_factor();
    }

    fn clear_factor(&mut self) {
        refill(&mut self.slot_of, self.x.len(), NONE);
        self.row_in.clear();
        self.factor.clear();
    }

    /// `A`, to be filled before the first solve.
    #[inline(always)]
    pub fn matrix_mut(&mut self) -> &mut [Quad] {
        &mut self.matrix
    }

    #[inline(always)]
    fn row(&self, row: usize) -> &[f64] {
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
                self.entering.push(row);
            }
        }
        self.free_entering();
    }

    fn free_entering(&mut self) {
        let entering = std::mem::take(&mut self.entering);
        let mut rest = &entering[..];
        while !rest.is_empty() {
            let first_lane = self.row_in.len() % 4;
            let (rows, later) = rest.split_at(rest.len().min(4 - first_lane));
            let (mut corner, mut least) = ([[0.0; 4]; 4], [0.0; 4]);
            refill(&mut self.steps, self.row_in.len().div_ceil(4), corner);
            for (lane, &row) in (first_lane..).zip(rows) {
                self.gather(Some(row), lane);
                corner[lane][first_lane..]
                    .iter_mut()
                    .zip(rows)
                    .for_each(|(entry, &other)| *entry = self.row(row)[other]);
                corner[lane][lane] += self.compliance[row];
                least[lane] = 0.5 * self.compliance[row];
            }
            self.factor.extend(first_lane + rows.len(), &mut self.steps, corner, least);
            for &row in rows {
                self.slot_of[row] = self.row_in.len();
                self.row_in.push(row);
            }
            rest = later;
        }
        self.entering = entering;
        self.entering.clear();
    }

    fn fix(&mut self, row: usize) {
        let slot = std::mem::replace(&mut self.slot_of[row], NONE);
        if slot != NONE {
            self.row_in[slot] = NONE;
            self.factor.remove(slot, &mut self.work);
            self.row_in.truncate(self.factor.slots());
        }
    }

    /// Copies the free entries of a column of `A`, or else of the slack, into one of the `steps`.
    #[inline(always)]
    fn gather(&mut self, column: Option<usize>, step: usize) {
        let source = column.map_or(&self.slack[..], |row| &self.matrix[row * self.width..][..self.width]);
        let (source, tiles) = (source.as_flattened(), self.row_in.len().div_ceil(4));
        for (entry, &row) in self.steps[step / 4 * tiles..].as_flattened_mut().iter_mut().zip(&self.row_in) {
            entry[step % 4] = source.get(row).copied().unwrap_or(0.0);
        }
    }

    /// Finds how the free rows must move to cancel the present slack, which is cause 0, and a unit rise of each
    /// of the `fixed` rows, which are the causes after it.
    pub fn respond(&mut self, fixed: impl ExactSizeIterator<Item = usize>) {
        let tiles = self.row_in.len().div_ceil(4);
        refill(&mut self.steps, tiles * (fixed.len() / 4 + 1), [[0.0; 4]; 4]);
        self.gather(None, 0);
        fixed.enumerate().for_each(|(index, row)| self.gather(Some(row), index + 1));
        self.steps.chunks_exact_mut(tiles.max(1)).for_each(|four| self.factor.solve(four));
    }

    /// An entry of what `respond` found.
    #[inline(always)]
    pub fn response(&self, cause: usize, row: usize) -> f64 {
        let (slot, tiles) = (self.slot_of[row], self.row_in.len().div_ceil(4));
        if slot == NONE { 0.0 } else { -self.steps[cause / 4 * tiles + slot / 4][slot % 4][cause % 4] }
    }

    /// Adds to the response to the slack that to another cause, `times` over.
    pub fn combine(&mut self, cause: usize, times: f64) {
        let (slots, steps) = (4 * self.row_in.len().div_ceil(4), self.steps.as_flattened_mut());
        for slot in 0..slots {
            steps[slot][0] += times * steps[cause / 4 * slots + slot][cause % 4];
        }
    }

    /// Makes the response to the slack, unless it passes a bound.
    pub fn try_response(&mut self) {
        let moves = || self.row_in.iter().zip(self.steps.as_flattened()).filter(|(row, _)| **row != NONE);
        if moves().all(|(&row, fall)| (self.lower[row]..self.upper[row]).contains(&(self.x[row] - fall[0]))) {
            moves().for_each(|(&row, fall)| self.x[row] -= fall[0]);
        }
    }

    /// Returns false if the budget ran out; `x` is then within its bounds and no worse than it was.
    pub fn solve(&mut self) -> bool {
        let size = self.x.len();
        self.free_inner_rows(0..size);
        self.update_slack();
        if self.is_solved() {
            return true;
        }
        while self.budget > 0 {
            self.budget -= 1;
            if self.advance() {
                self.update_slack();
                if !self.free_violated_rows() {
                    return true;
                }
            }
        }
        false
    }

    /// The rows whose slack says that they should move, and which have room to.
    #[inline(always)]
    fn violated_rows(&self) -> impl Iterator<Item = usize> {
        let weight: f64 = self.x.iter().zip(&self.root_scale).map(|(x, root)| x.abs() * root).sum();
        (0..self.x.len()).filter(move |&row| {
            let (x, slack) = (self.x[row], self.slack()[row]);
            let noise = ROUND_OFF * (self.root_scale[row] * weight + self.offset[row].abs());
            slack.abs() > noise && if slack < 0.0 { x < self.upper[row] } else { x > self.lower[row] }
        })
    }

    fn is_solved(&self) -> bool {
        self.violated_rows().next().is_none()
    }

    /// Moves toward the minimum over the free rows. Returns false if a bound came first, and fixes that row.
    fn advance(&mut self) -> bool {
        self.respond([].into_iter());
        let (mut share, mut blocked) = (1.0, None);
        let moves = || self.row_in.iter().zip(self.steps.as_flattened()).filter(|(row, _)| **row != NONE);
        for (&row, &[fall, ..]) in moves() {
            let bound = if fall > 0.0 { self.lower[row] } else { self.upper[row] };
            let room = (self.x[row] - bound).abs();
            if room < share * fall.abs() {
                (share, blocked) = (room / fall.abs(), Some((row, bound)));
            }
        }
        for (&row, &[fall, ..]) in moves() {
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
        if self.row_in.len() > 2 * size {
            self.clear_factor();
            self.free_inner_rows(0..size);
        }
        let mut entering = std::mem::take(&mut self.entering);
        entering.extend(self.violated_rows().filter(|&row| !self.is_free(row)));
        let any = !entering.is_empty();
        self.entering = entering;
        self.free_entering();
        any
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn update_slack(lcp: &mut BoxLcp) {
    for (row, slack) in lcp.slack.as_flattened_mut()[..lcp.x.len()].iter_mut().enumerate() {
        *slack = lcp.offset[row] + lcp.compliance[row] * lcp.x[row];
    }
    let width = lcp.width;
    for first in (0..lcp.x.len()).step_by(4) {
        // Four rows at once spare three in four of the slack's loads and stores.
        let rows: [usize; 4] = std::array::from_fn(|k| (first + k).min(lcp.x.len() - 1));
        let x: Quad = std::array::from_fn(|k| lcp.x.get(first + k).copied().unwrap_or(0.0));
        let [a, b, c, d] = rows.map(|row| &lcp.matrix[row * width..][..width]);
        for (k, slack) in lcp.slack[..width].iter_mut().enumerate() {
            let partial = add_scaled(add_scaled(*slack, x[0], a[k]), x[1], b[k]);
            *slack = add_scaled(add_scaled(partial, x[2], c[k]), x[3], d[k]);
        }
    }
}
