//! Symmetric banded matrices and their Cholesky factorization.

/// The lower half of a symmetric matrix, row by row, with the diagonal last in each row.
#[derive(Clone, Debug)]
pub struct Banded {
    size: usize,
    /// The number of entries kept in each row.
    width: usize,
    entries: Vec<f64>,
}

/// `L` of `A = L Lᵀ`, with reciprocals on its diagonal.
pub struct Cholesky(Banded);

/// Four running sums, so that the loop is vectorized.
#[inline(always)]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a_fours, a_rest), (b_fours, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (a, b) in a_fours.iter().zip(b_fours) {
        for k in 0..4 {
            sums[k] += a[k] * b[k];
        }
    }
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
    (sums[0] + sums[2]) + (sums[1] + sums[3]) + rest
}

impl Banded {
    /// A matrix whose entry `(i, j)` can differ from zero only if `|i − j| < width`.
    pub fn zeros(size: usize, width: usize) -> Self {
        let width = width.clamp(1, size.max(1));
        Self { size, width, entries: vec![0.0; size * width] }
    }

    #[inline(always)]
    fn first_column(&self, row: usize) -> usize {
        (row + 1).saturating_sub(self.width)
    }

    #[inline(always)]
    fn index(&self, row: usize, column: usize) -> usize {
        debug_assert!(column <= row && row - column < self.width);
        (row + 1) * self.width + column - row - 1
    }

    /// The entries of a row from `column` up to, but without, column `end`.
    #[inline(always)]
    fn row(&self, row: usize, column: usize, end: usize) -> &[f64] {
        &self.entries[self.index(row, column)..][..end - column]
    }

    /// The entries of a row from `column`, which must lie within the band, to the diagonal.
    #[inline(always)]
    pub fn row_mut(&mut self, row: usize, column: usize) -> &mut [f64] {
        let start = self.index(row, column);
        &mut self.entries[start..=start + row - column]
    }

    /// `self += factor · other`, for a matrix of the same shape.
    pub fn add_scaled(&mut self, other: &Self, factor: f64) {
        debug_assert_eq!((self.size, self.width), (other.size, other.width));
        self.entries.iter_mut().zip(&other.entries).for_each(|(entry, other)| *entry += factor * other);
    }

    /// Raises each diagonal entry by `relative` times itself, and by `absolute`.
    pub fn damp(&mut self, relative: f64, absolute: f64) {
        for row in self.entries.chunks_exact_mut(self.width) {
            row[self.width - 1] += relative * row[self.width - 1] + absolute;
        }
    }

    /// `xᵀ A x`.
    pub fn quadratic_form(&self, x: &[f64]) -> f64 {
        let term = |i: usize| {
            let first = self.first_column(i);
            x[i] * (2.0 * dot(self.row(i, first, i), &x[first..i]) + self.entries[self.index(i, i)] * x[i])
        };
        (0..self.size).map(term).sum()
    }

    /// `None` unless the matrix is positive definite.
    pub fn cholesky(mut self) -> Option<Cholesky> {
        for i in 0..self.size {
            let first = self.first_column(i);
            for j in first..=i {
                let at = self.index(i, j);
                let rest = self.entries[at] - dot(self.row(i, first, j), self.row(j, first, j));
                self.entries[at] = if j < i {
                    rest * self.entries[self.index(j, j)]
                } else if rest > 0.0 && rest.is_finite() {
                    1.0 / rest.sqrt()
                } else {
                    return None;
                };
            }
        }
        Some(Cholesky(self))
    }
}

impl Cholesky {
    /// `L x`, which has the covariance `A` if `x` is white noise.
    pub fn lower_times(&self, x: &[f64]) -> Vec<f64> {
        let l = &self.0;
        let entry = |i: usize| {
            let first = l.first_column(i);
            dot(l.row(i, first, i), &x[first..i]) + x[i] / l.entries[l.index(i, i)]
        };
        (0..l.size).map(entry).collect()
    }

    /// Replaces `b` by `A⁻¹ b`.
    pub fn solve(&self, b: &mut [f64]) {
        let l = &self.0;
        for i in 0..l.size {
            let first = l.first_column(i);
            b[i] = (b[i] - dot(l.row(i, first, i), &b[first..i])) * l.entries[l.index(i, i)];
        }
        for i in (0..l.size).rev() {
            let (first, x) = (l.first_column(i), b[i] * l.entries[l.index(i, i)]);
            b[i] = x;
            b[first..i].iter_mut().zip(l.row(i, first, i)).for_each(|(b, l)| *b -= l * x);
        }
    }
}

#[cfg(test)]
mod tests {
    use nalgebra::{DMatrix, DVector};
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn agrees_with_dense_algebra() {
        let mut random = rand_pcg::Pcg64::seed_from_u64(1);
        for (size, width) in [(1, 1), (9, 1), (30, 7), (12, 40)] {
            let (mut banded, mut dense) = (Banded::zeros(size, width), DMatrix::zeros(size, size));
            for i in 0..size {
                for j in banded.first_column(i)..=i {
                    let entry = random.random_range(-1.0..1.0) + if i == j { 25.0 } else { 0.0 };
                    (banded.row_mut(i, j)[0], dense[(i, j)], dense[(j, i)]) = (entry, entry, entry);
                }
            }
            let x = DVector::from_fn(size, |_, _| random.random_range(-1.0..1.0));
            let mut b = &dense * &x;
            assert!((banded.quadratic_form(x.as_slice()) - x.dot(&b)).abs() < 1e-11);
            let factor = banded.cholesky().unwrap();
            let lower = dense.cholesky().unwrap().l();
            assert!((DVector::from_vec(factor.lower_times(x.as_slice())) - lower * &x).norm() < 1e-13);
            factor.solve(b.as_mut_slice());
            assert!((b - x).norm() < 1e-13);
        }
    }

    #[test]
    fn an_indefinite_matrix_has_no_factor() {
        let mut matrix = Banded::zeros(2, 2);
        matrix.row_mut(0, 0)[0] = 1.0;
        matrix.row_mut(1, 0).copy_from_slice(&[2.0, 1.0]);
        assert!(matrix.cholesky().is_none());
    }
}
