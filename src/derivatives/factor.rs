//! The mass matrix as `Lᵀ D L`, which has no entries but those that the tree gives it, for many right-hand sides.

use std::ops::Range;

use crate::apart;
use crate::model::Model;

#[derive(Debug)]
pub struct MassFactor {
    /// The entries of `v`, each after those nearer the root.
    order: Vec<usize>,
    /// For each entry of `v`, its part of `lines` and `entries`.
    rows: Vec<Range<usize>>,
    /// A coordinate's line: those from the root up to and with itself.
    lines: Vec<usize>,
    /// Its entries of the mass matrix against its line; once factored, those of `L` and then of `D⁻¹`.
    entries: Vec<f64>,
}

impl MassFactor {
    pub fn new(model: &Model) -> Self {
        let (mut rows, mut lines, mut line_of_link) =
            (vec![0..0; model.nv], Vec::new(), model.per_link(0..0));
        for (index, link) in model.links.iter().enumerate() {
            let mut line = line_of_link[link.parent].clone();
            for freedom in link.freedoms() {
                let start = lines.len();
                lines.extend_from_within(line);
                lines.push(freedom);
                line = start..lines.len();
                rows[freedom] = line.clone();
            }
            line_of_link[index] = line;
        }
        let order = model.links.iter().flat_map(|link| link.freedoms()).collect();
        Self { order, rows, entries: vec![0.0; lines.len()], lines }
    }

    /// Whether the lines are so long that the tree's linear-time solve is the cheaper one.
    pub fn is_deep(&self) -> bool {
        self.lines.len() > 40 * self.order.len()
    }

    /// A coordinate's line, and its entries of the mass matrix against that line, without armature.
    #[inline(always)]
    pub fn row_mut(&mut self, freedom: usize) -> (&[usize], &mut [f64]) {
        (&self.lines[self.rows[freedom].clone()], &mut self.entries[self.rows[freedom].clone()])
    }

    #[inline(always)]
    pub fn factor(&mut self, model: &Model) {
        for &freedom in self.order.iter().rev() {
            let span = self.rows[freedom].clone();
            let (earlier, row) = self.entries[..span.end].split_at_mut(span.start);
            let last = row.len() - 1;
            row[last] = 1.0 / (row[last] + model.joint_inertia[freedom]);
            for depth in (0..last).rev() {
                let ratio = row[depth] * row[last];
                subtract(&mut earlier[self.rows[self.lines[span.start + depth]].clone()], ratio, row);
                row[depth] = ratio;
            }
        }
    }

    /// Multiplies a square matrix, stored row by row, by `M⁻¹` from the left.
    pub fn solve(&self, matrix: &mut [f64]) {
        apart!(f64, solve(self, matrix));
    }
}

#[inline(always)]
fn solve(factor: &MassFactor, matrix: &mut [f64]) {
    const WIDE: usize = 12;
    let width = factor.order.len();
    let (wide, narrow) = (width / WIDE * WIDE, width / 4 * 4);
    for first in (0..wide).step_by(WIDE) {
        solve_columns::<WIDE>(factor, &mut matrix[first..]);
    }
    for first in (wide..narrow).step_by(4) {
        solve_columns::<4>(factor, &mut matrix[first..]);
    }
    for first in narrow..width {
        solve_columns::<1>(factor, &mut matrix[first..]);
    }
}

/// Solves for the `N` columns that start `matrix`, few enough to keep one row of them in registers.
#[inline(always)]
fn solve_columns<const N: usize>(factor: &MassFactor, matrix: &mut [f64]) {
    let width = factor.order.len();
    let load = |matrix: &[f64], row: usize| -> [f64; N] {
        matrix[row * width..][..N].try_into().unwrap_or([0.0; N])
    };
    for &freedom in factor.order.iter().rev() {
        let (span, own) = (factor.rows[freedom].start..factor.rows[freedom].end - 1, load(matrix, freedom));
        // The tree leaves much of each right-hand side zero.
        if own.iter().fold(true, |zero, &entry| zero & (entry == 0.0)) {
            continue;
        }
        for (&nearer, &ratio) in factor.lines[span.clone()].iter().zip(&factor.entries[span]) {
            subtract(&mut matrix[nearer * width..][..N], ratio, &own);
        }
    }
    for &freedom in &factor.order {
        let (span, mut own) =
            (factor.rows[freedom].start..factor.rows[freedom].end - 1, load(matrix, freedom));
        own.iter_mut().for_each(|entry| *entry *= factor.entries[span.end]);
        for (&nearer, &ratio) in factor.lines[span.clone()].iter().zip(&factor.entries[span]) {
            subtract(&mut own, ratio, &load(matrix, nearer));
        }
        matrix[freedom * width..][..N].copy_from_slice(&own);
    }
}

/// `values −= ratio · other`, over the length of `values`.
#[inline(always)]
fn subtract(values: &mut [f64], ratio: f64, other: &[f64]) {
    for (value, other) in values.iter_mut().zip(other) {
        *value -= ratio * other;
    }
}
