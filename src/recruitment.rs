//! Static optimisation: sharing joint moments among muscles with the least sum of squared activations.
//!
//! With `A` the moments of each muscle at full activation, the problem is
//!
//! ```text
//! minimise |x|² + |r|²   subject to   A x + r = b,   low ≤ x ≤ high,
//! ```
//!
//! in units in which a reserve `r` of one costs as much as full activation. Its conditions are
//! `x = clamp(Aᵀ r)` and `A x + r = b`. The second is the gradient of a strictly convex, piecewise quadratic
//! function of `r`, which has one entry for each coordinate however many muscles there are. Newton's method
//! with an exact line search finds its zero, and a step that stays on one piece ends there exactly.

use nalgebra::{DMatrix, DVector};

use crate::error::Result;
use crate::fail;

const MOST_ITERATIONS: usize = 500;

/// Solves one frame after another, each from the reserves of the one before.
pub struct Recruitment<'a> {
    /// `[low, high]` for each muscle.
    bounds: &'a [[f64; 2]],
    reserves: DVector<f64>,
    /// The entries of `A` that are not zero, as `(row, value)`, and where each muscle's begin.
    entries: Vec<(usize, f64)>,
    starts: Vec<usize>,
}

impl<'a> Recruitment<'a> {
    pub fn new(bounds: &'a [[f64; 2]], rows: usize) -> Self {
        Self { bounds, reserves: DVector::zeros(rows), entries: Vec::new(), starts: Vec::new() }
    }

    fn column(&self, muscle: usize) -> &[(usize, f64)] {
        &self.entries[self.starts[muscle]..self.starts[muscle + 1]]
    }

    /// `Aᵀ vector`.
    fn along(&self, vector: &DVector<f64>) -> Vec<f64> {
        let entry = |muscle| self.column(muscle).iter().map(|&(row, value)| value * vector[row]).sum();
        (0..self.bounds.len()).map(entry).collect()
    }

    /// Writes `x`. `columns` holds `A`, one muscle after another.
    pub fn solve(&mut self, columns: &[f64], b: &[f64], x: &mut [f64]) -> Result<()> {
        let rows = b.len();
        self.entries.clear();
        self.starts = vec![0];
        for muscle in 0..x.len() {
            let column = columns[muscle * rows..][..rows].iter().copied();
            self.entries.extend(column.enumerate().filter(|entry| entry.1 != 0.0));
            self.starts.push(self.entries.len());
        }
        let mut is_exact = false;
        for _ in 0..MOST_ITERATIONS {
            let wanted = self.along(&self.reserves);
            let mut lack = DVector::from_column_slice(b) - &self.reserves;
            let mut hessian = DMatrix::identity(rows, rows);
            for (muscle, &[low, high]) in self.bounds.iter().enumerate() {
                x[muscle] = wanted[muscle].clamp(low, high);
                let column = self.column(muscle);
                column.iter().for_each(|&(row, value)| lack[row] -= value * x[muscle]);
                if x[muscle] == wanted[muscle] {
                    for (place, &(j, right)) in column.iter().enumerate() {
                        column[place..].iter().for_each(|&(i, left)| hessian[(i, j)] += left * right);
                    }
                }
            }
            if is_exact {
                return Ok(());
            }
            let Some(factor) = hessian.cholesky() else { break };
            let step = factor.solve(&lack);
            let rates = self.along(&step);
            let (length, crossed) = self.line_search(&wanted, &rates, lack.dot(&step), step.norm_squared());
            // A muscle that sits on its bound to within rounding may cross it for ever, and changes nothing.
            let is_tiny = wanted.iter().zip(&rates).all(|(at, rate)| rate.abs() <= 1e-13 * (1.0 + at.abs()));
            is_exact = is_tiny || (!crossed && (length - 1.0).abs() < 1e-9);
            self.reserves.axpy(length, &step, 1.0);
        }
        fail!(Input, "static optimisation found no minimum: the moments or the muscles' forces are too large")
    }

    /// The length of step at which the function is least, and whether a muscle meets or leaves a bound before.
    /// `descent` is the function's negative slope at the start, and `curvature` the reserves' share of its own.
    fn line_search(
        &self,
        wanted: &[f64],
        rates: &[f64],
        mut descent: f64,
        mut curvature: f64,
    ) -> (f64, bool) {
        let mut events = Vec::new();
        for ((&at, &rate), &[low, high]) in wanted.iter().zip(rates).zip(self.bounds) {
            let (first, second) = ((low - at) / rate, (high - at) / rate);
            let (enters, leaves) = (first.min(second), first.max(second));
            if rate != 0.0 && leaves > 0.0 {
                if enters > 0.0 {
                    events.push((enters, rate * rate));
                } else {
                    curvature += rate * rate;
                }
                events.push((leaves, -rate * rate));
            }
        }
        events.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut length, mut crossed) = (0.0, false);
        for (place, change) in events {
            if descent <= curvature * (place - length) {
                break;
            }
            descent -= curvature * (place - length);
            (length, curvature, crossed) = (place, curvature + change, true);
        }
        (if curvature > 0.0 { length + descent / curvature } else { 1.0 }, crossed)
    }
}
