//! Damped least squares among the motions that keep some rows. `A` is a transposed Jacobian throughout.

use nalgebra::{DMatrix, DVector};

use crate::closure::Span;

/// `A Aᵀ`. A column is zero but for the joints between its body and the root, and the zeros are skipped.
pub(super) fn normal_matrix(a: &DMatrix<f64>) -> DMatrix<f64> {
    let size = a.nrows();
    let (mut normal, mut entries) = (vec![0.0; size * size], Vec::with_capacity(size));
    for column in a.as_slice().chunks(size.max(1)) {
        entries.clear();
        entries.extend(column.iter().copied().enumerate().filter(|entry| entry.1 != 0.0));
        for (place, &(j, right)) in entries.iter().enumerate() {
            let sums = &mut normal[j * size..][..size];
            entries[place..].iter().for_each(|&(i, left)| sums[i] += left * right);
        }
    }
    let mut normal = DMatrix::from_vec(size, size, normal);
    normal.fill_upper_triangle_with_lower_triangle();
    normal
}

/// `P A`, where `P` removes all motion that would change a row.
fn flattened(mut a: DMatrix<f64>, rows: &Span) -> DMatrix<f64> {
    let size = a.nrows().max(1);
    a.as_mut_slice().chunks_mut(size).for_each(|column| rows.flatten(column));
    a
}

/// `P N P` for a symmetric `N`.
pub(super) fn restricted(normal: DMatrix<f64>, rows: &Span) -> DMatrix<f64> {
    if rows.rank() == 0 { normal } else { flattened(flattened(normal, rows).transpose(), rows) }
}

/// The `x` that keeps the `rows` and makes `|Aᵀx − b|² + shift |x|²` least. It comes from `normal`, which is
/// `A Aᵀ`, or without that from `Aᵀ A`, which is the smaller when there are fewer residuals than freedoms.
pub(super) fn damped_solution(
    a: &DMatrix<f64>,
    normal: Option<&DMatrix<f64>>,
    b: &DVector<f64>,
    rows: &Span,
    shift: f64,
) -> DVector<f64> {
    let solve = |mut normal: DMatrix<f64>, right: DVector<f64>| {
        (0..right.len()).for_each(|k| normal[(k, k)] += shift);
        normal.cholesky().map_or_else(|| DVector::zeros(right.len()), |factor| factor.solve(&right))
    };
    let Some(normal) = normal else {
        let free = flattened(a.clone(), rows);
        return &free * solve(free.tr_mul(&free), b.clone());
    };
    let mut slope = a * b;
    rows.flatten(slope.as_mut_slice());
    let mut step = solve(restricted(normal.clone(), rows), slope);
    // A small shift magnifies what rounding left along the rows.
    rows.flatten(step.as_mut_slice());
    step
}
