//! The mass matrix as `Lᵀ D L`, which has no entries but those that the tree gives it, for many right-hand sides.
//!
//! Coordinates are counted as in [`Linkage::freedoms`](crate::model::Linkage::freedoms), each subtree in one run.

use std::ops::Range;

use multiversion::multiversion;

use crate::apart;
use crate::model::Model;

/// Columns of each of three matrices that are solved for at once: few enough to keep a row of them in registers.
const WIDE: usize = 8;
const NARROW: usize = 4;

/// No vector that is loaded from these straddles two of them.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(64))]
struct CacheLine([f64; WIDE]);

fn numbers(lines: &mut [CacheLine]) -> &mut [f64] {
    // SAFETY: they are plain numbers, without padding.
    unsafe { lines.align_to_mut().1 }
}

#[derive(Debug)]
pub struct MassFactor {
    /// For each coordinate, its part of `lines` and `entries`.
    rows: Vec<Range<usize>>,
    /// A coordinate's line: those from the root up to and with itself.
    lines: Vec<usize>,
    /// Its entries of the mass matrix against its line; once factored, those of `L` and then of `D⁻¹`.
    entries: Vec<f64>,
    /// For each coordinate, its part of `beyond`.
    columns: Vec<Range<usize>>,
    /// `L` again: a coordinate's entries against those that follow it in its subtree.
    beyond: Vec<f64>,
    /// Columns that are being solved for, and the last ones, which wait for the others.
    work: [Vec<CacheLine>; 2],
}

impl MassFactor {
    pub fn new(model: &Model) -> Self {
        let linkage = model.linkage();
        let (mut rows, mut lines, mut columns) = (Vec::new(), Vec::new(), Vec::new());
        let (mut line_of_segment, mut count) = (linkage.per_segment(0..0), 0);
        for (index, segment) in linkage.segments.iter().enumerate() {
            let mut line = line_of_segment[segment.parent].clone();
            for own in segment.span.clone().take(segment.nv) {
                let start = lines.len();
                lines.extend_from_within(line);
                lines.push(own);
                line = start..lines.len();
                rows.push(line.clone());
                columns.push(count..count + segment.span.end - own - 1);
                count = columns[own].end;
            }
            line_of_segment[index] = line;
        }
        let (entries, beyond) = (vec![0.0; lines.len()], vec![0.0; count]);
        Self {
            rows,
            lines,
            entries,
            columns,
            beyond,
            work: [(); 2].map(|_| vec![CacheLine([0.0; WIDE]); 3 * model.nv]),
        }
    }

    /// Whether the lines are so long that the tree's linear-time solve is the cheaper one.
    pub fn is_deep(&self) -> bool {
        self.lines.len() > 40 * self.rows.len()
    }

    /// A coordinate's line, and its entries of the mass matrix against that line, without armature.
    #[inline(always)]
    pub fn row_mut(&mut self, own: usize) -> (&[usize], &mut [f64]) {
        (&self.lines[self.rows[own].clone()], &mut self.entries[self.rows[own].clone()])
    }

    #[inline(always)]
    pub fn factor(&mut self, model: &Model) {
        for (own, &freedom) in model.linkage().freedoms.iter().enumerate().rev() {
            let span = self.rows[own].clone();
            let (earlier, row) = self.entries[..span.end].split_at_mut(span.start);
            let last = row.len() - 1;
            row[last] = 1.0 / (row[last] + model.joint_inertia[freedom]);
            for depth in (0..last).rev() {
                let (ratio, nearer) = (row[depth] * row[last], self.lines[span.start + depth]);
                subtract(&mut earlier[self.rows[nearer].clone()], ratio, row);
                row[depth] = ratio;
                self.beyond[self.columns[nearer].start + own - nearer - 1] = ratio;
            }
        }
    }

    /// Multiplies three square matrices, stored row by row, by `M⁻¹` from the left.
    pub fn solve(&mut self, model: &Model, matrices: &mut [&mut [f64]; 3]) {
        let (order, nv) = (&model.linkage().freedoms[..], model.nv);
        let mut both = std::mem::take(&mut self.work);
        let [work, waiting] = both.each_mut().map(|lines| numbers(lines));
        if nv < NARROW {
            for first in 0..nv {
                solve_columns::<1>(self, order, matrices, first, work);
                store::<1>(order, work, first, matrices);
            }
        } else {
            // The last columns overlap those before them, so they are read first and written last.
            solve_columns::<NARROW>(self, order, matrices, nv - NARROW, waiting);
            let covered = (nv - 1) / NARROW * NARROW;
            for first in (0..covered).step_by(WIDE) {
                if first + WIDE <= covered {
                    solve_columns::<WIDE>(self, order, matrices, first, work);
                    store::<WIDE>(order, work, first, matrices);
                } else {
                    solve_columns::<NARROW>(self, order, matrices, first, work);
                    store::<NARROW>(order, work, first, matrices);
                }
            }
            store::<NARROW>(order, waiting, nv - NARROW, matrices);
        }
        self.work = both;
    }
}

/// Leaves in `work` the solutions for `N` columns of each matrix.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn solve_columns<const N: usize>(
    factor: &MassFactor,
    order: &[usize],
    matrices: &[&mut [f64]; 3],
    first: usize,
    work: &mut [f64],
) {
    let (nv, work) = (order.len(), work.as_chunks_mut::<N>().0.as_chunks_mut::<3>().0);
    // The tree leaves most rows of these few columns zero. All others so far are within this range.
    let mut filled = 0..0;
    for (own, &freedom) in order.iter().enumerate().rev() {
        let mut row = [[0.0; N]; 3];
        for which in 0..3 {
            row[which].copy_from_slice(&matrices[which][freedom * nv + first..][..N]);
        }
        let any = row.as_flattened().iter().fold(0, |bits, entry| bits | entry.to_bits()) != 0;
        let ratios = &factor.beyond[factor.columns[own].clone()];
        let reached = filled.start..filled.end.min(own + 1 + ratios.len());
        if !reached.is_empty() {
            for (&ratio, other) in ratios[reached.start - own - 1..].iter().zip(&work[reached.clone()]) {
                subtract(row.as_flattened_mut(), ratio, other.as_flattened());
            }
        }
        if any || !reached.is_empty() {
            filled = own..filled.end.max(own + 1);
        }
        work[own] = row;
    }
    for (own, span) in factor.rows.iter().enumerate() {
        let (mut row, line, inverse) = (work[own], span.start..span.end - 1, factor.entries[span.end - 1]);
        for entry in row.as_flattened_mut() {
            *entry *= inverse;
        }
        for (&nearer, &ratio) in factor.lines[line.clone()].iter().zip(&factor.entries[line]) {
            subtract(row.as_flattened_mut(), ratio, work[nearer].as_flattened());
        }
        work[own] = row;
    }
}

/// Copies what [`solve_columns`] left back into the matrices.
fn store<const N: usize>(order: &[usize], work: &[f64], first: usize, matrices: &mut [&mut [f64]; 3]) {
    let nv = order.len();
    apart!(f64, {
        for (&freedom, row) in order.iter().zip(work.as_chunks::<N>().0.as_chunks::<3>().0) {
            for which in 0..3 {
                matrices[which][freedom * nv + first..][..N].copy_from_slice(&row[which]);
            }
        }
    })
}

/// `values −= ratio · other`, over the length of `values`.
#[inline(always)]
fn subtract(values: &mut [f64], ratio: f64, other: &[f64]) {
    for (value, other) in values.iter_mut().zip(other) {
        *value -= ratio * other;
    }
}
