//! The normal equations of a least-squares problem whose unknowns come in sixes.

use crate::linalg::banded::{Banded, Cholesky};
use crate::spatial::Twist;

/// The derivatives of one weighed residual by the six unknowns of one control.
pub type Columns = [Twist; 6];
/// A 6x6 matrix, row by row.
pub type Block = [[f64; 6]; 6];

/// The cost after a step `x` is `cost − 2 pullᵀx + xᵀ matrix x`.
#[derive(Clone, Debug)]
pub struct Normal {
    matrix: Banded,
    pull: Vec<f64>,
    pub cost: f64,
    /// The total weight of the poses in it.
    pub weight: f64,
}

/// `aᵀ b`.
#[inline(always)]
pub fn gram(a: &Columns, b: &Columns) -> Block {
    let columns = b.map(Twist::to_array);
    let rows: Block = std::array::from_fn(|k| columns.map(|column| column[k]));
    a.map(|column| {
        let mut sum = [0.0; 6];
        for (factor, row) in column.to_array().into_iter().zip(&rows) {
            for j in 0..6 {
                sum[j] += factor * row[j];
            }
        }
        sum
    })
}

impl Normal {
    /// For `controls` controls, of which only those at most `reach` apart share a residual.
    pub fn zeros(controls: usize, reach: usize) -> Self {
        let matrix = Banded::zeros(6 * controls, 6 * (reach + 1));
        Self { matrix, pull: vec![0.0; 6 * controls], cost: 0.0, weight: 0.0 }
    }

    /// Adds `weight · |residual − Σ columns · x[control]|²`, over distinct controls.
    #[inline(always)]
    pub fn add(&mut self, parts: &[(usize, Columns)], residual: Twist, weight: f64) {
        self.cost += weight * residual.dot(residual);
        for (row, a) in parts {
            self.add_to_pull(*row, &a.map(|column| column.dot(residual)), weight);
            for (column, b) in parts.iter().filter(|(column, _)| column <= row) {
                self.add_block(*row, *column, &gram(a, b), weight);
            }
        }
    }

    /// [`Self::add`], where each control has a multiple of the same `columns`.
    pub fn add_shared(&mut self, shares: &[(usize, f64)], columns: &Columns, residual: Twist, weight: f64) {
        let (block, pull) = (gram(columns, columns), columns.map(|column| column.dot(residual)));
        self.cost += weight * residual.dot(residual);
        for &(row, a) in shares {
            self.add_to_pull(row, &pull, weight * a);
            for &(column, b) in shares.iter().filter(|(column, _)| *column <= row) {
                self.add_block(row, column, &block, weight * a * b);
            }
        }
    }

    #[inline(always)]
    fn add_to_pull(&mut self, control: usize, pull: &[f64; 6], factor: f64) {
        self.pull[6 * control..].iter_mut().zip(pull).for_each(|(sum, term)| *sum += factor * term);
    }

    #[inline(always)]
    fn add_block(&mut self, row: usize, column: usize, block: &Block, factor: f64) {
        for (i, terms) in block.iter().enumerate() {
            // On the diagonal, the row ends before the block does.
            let sums = self.matrix.row_mut(6 * row + i, 6 * column);
            match sums.first_chunk_mut::<6>() {
                Some(sums) => (0..6).for_each(|j| sums[j] += factor * terms[j]),
                None => sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term),
            }
        }
    }

    /// `self += factor · other`.
    pub fn add_scaled(&mut self, other: &Self, factor: f64) {
        self.add_matrix(other, factor);
        self.add_pulls(other, factor);
        self.cost += factor * other.cost;
        self.weight += factor * other.weight;
    }

    pub fn add_matrix(&mut self, other: &Self, factor: f64) {
        self.matrix.add_scaled(&other.matrix, factor);
    }

    pub fn add_pulls(&mut self, other: &Self, factor: f64) {
        self.pull.iter_mut().zip(&other.pull).for_each(|(sum, term)| *sum += factor * term);
    }

    pub fn pull(&self) -> &[f64] {
        &self.pull
    }

    /// The matrix's factor. A trace of damping keeps still whatever nothing determines.
    pub fn factor(mut self) -> Option<Cholesky> {
        self.matrix.damp(1e-14, 1e-11 * self.weight);
        self.matrix.cholesky()
    }

    /// The factor of a matrix that may be singular, or zero, for [`Cholesky::lower_times`].
    pub fn root(mut self) -> Option<Cholesky> {
        self.matrix.damp(1e-12, 1e-100);
        self.matrix.cholesky()
    }

    /// The best step.
    pub fn solve(mut self) -> Option<Vec<f64>> {
        let mut step = std::mem::take(&mut self.pull);
        self.factor()?.solve(&mut step);
        Some(step)
    }

    pub fn cost_after(&self, step: &[f64]) -> f64 {
        let along: f64 = self.pull.iter().zip(step).map(|(pull, x)| pull * x).sum();
        (self.cost - 2.0 * along + self.matrix.quadratic_form(step)).max(0.0)
    }
}
