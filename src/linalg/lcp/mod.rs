//! Complementarity problems with bounds and round friction cones.
//!
//! The unknowns `x` have the slack `s = (Z Zᵀ + C) x + b`, with `Z` sparse and `C` diagonal. A plain row has
//! `lower ≤ x ≤ upper`, with `s ≥ 0` at the lower bound, `s ≤ 0` at the upper one and `s = 0` between. A cone is
//! a plain row `n` and a pair `t` with `|x_t| ≤ μ x_n`: inside it `s_t = 0`, and on it `s_t` opposes `x_t`.

mod cones;
mod factor;
mod modes;
mod pivoting;
#[cfg(test)]
mod tests;

use std::ops::Range;

use multiversion::multiversion;

use crate::error::{Result, reserve};
use cones::ConeIteration;
pub use factor::{Quad, add_scaled, scaled};
pub use modes::Modes;
use pivoting::BoxLcp;
pub(crate) use pivoting::refill;

const FIRST_PIVOTS: usize = 40;
/// The relative error to which cones are met.
pub const TOLERANCE: f64 = 1e-4;
/// Within the tolerance, the solvers go on to this error while they gain digits. Otherwise a step would respond to a
/// small change of a slip only roughly, and its differences would miss its derivatives by up to a percent.
const POLISHED: f64 = 1e-9;
/// A first guess whose friction is within this share of its rim is taken to slide.
const ON_RIM: f64 = 0.999;
/// The relative error that is let pass when that is not reached. Contacts that wedge each other can be this close to having no answer.
pub const ACCEPTABLE: f64 = 1e-3;
/// This share of each row's scale is added to `C`. Of the many answers that redundant rows allow, it picks the
/// smallest.
const REGULARIZATION: f64 = 1e-10;
/// Slacks below this count as zero.
pub const NEGLIGIBLE_SLACK: f64 = 1e-9;

#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// The entries of `b` and `C`.
    pub offset: f64,
    pub compliance: f64,
    pub lower: f64,
    pub upper: f64,
    /// A first guess, and then the answer.
    pub x: f64,
    /// A positive size that the row's diagonal entry is judged against; it is raised to that entry.
    pub scale: f64,
}

/// Rows `normal + 1` and `normal + 2` are the cone's pair; their own bounds are not used.
#[derive(Clone, Copy, Debug)]
pub struct Cone {
    pub normal: usize,
    pub friction: f64,
}

#[derive(Clone, Default)]
pub struct Problem {
    pub rows: Vec<Row>,
    /// In the order of their rows.
    pub cones: Vec<Cone>,
    /// The columns of `Z` that a block of up to four rows uses, each with a lane for every row; block after block.
    entries: Vec<(usize, Quad)>,
    /// For each row, its block's entries and its lane.
    places: Vec<(Range<usize>, usize)>,
    columns: usize,
}

impl Problem {
    /// Starts a problem whose `Z` has this many columns.
    pub fn reset(&mut self, columns: usize) {
        self.rows.clear();
        self.cones.clear();
        self.entries.clear();
        self.places.clear();
        self.columns = columns;
    }

    /// Makes room for a block with this many entries.
    #[inline]
    pub fn reserve_block(&mut self, entries: usize) -> Result<()> {
        reserve(&mut self.entries, entries)?;
        reserve(&mut self.rows, 4)?;
        reserve(&mut self.places, 4)?;
        reserve(&mut self.cones, 1)
    }

    /// Adds up to four rows with their entries of `Z`: each column at most once, with a lane for every row
    /// and zero in the rest.
    #[inline(always)]
    pub fn push(&mut self, rows: impl IntoIterator<Item = Row>, entries: &[(usize, Quad)]) {
        let span = self.entries.len()..self.entries.len() + entries.len();
        self.entries.extend_from_slice(entries);
        let mut diagonal = [0.0; 4];
        for (_, values) in entries {
            diagonal = std::array::from_fn(|lane| diagonal[lane] + values[lane] * values[lane]);
        }
        for (lane, row) in rows.into_iter().enumerate() {
            self.rows.push(Row { scale: row.scale.max(diagonal[lane]), ..row });
            self.places.push((span.clone(), lane));
        }
    }

    /// Gives rows of one kind the largest of their scales, since some may be zero but for round-off.
    pub fn share_scale(&mut self, rows: Range<usize>) {
        let scale = self.rows[rows.clone()].iter().fold(0.0, |scale, row| row.scale.max(scale));
        self.rows[rows].iter_mut().for_each(|row| row.scale = scale);
    }

    /// Makes a cone of the last three rows, which come to share a scale.
    pub fn close_cone(&mut self, friction: f64) {
        let normal = self.rows.len() - 3;
        self.share_scale(normal..normal + 3);
        self.cones.push(Cone { normal, friction });
    }

    /// A row's entry of `Z Zᵀ`.
    pub fn diagonal(&self, row: usize) -> f64 {
        self.entries(row).map(|(_, value)| value * value).sum()
    }

    /// Sets the rows of `Z Zᵀ`, each `width` quads long. `transposed` is scratch, with a quad more for each column.
    #[inline(always)]
    fn multiply(&self, transposed: &mut [Quad], width: usize, matrix: &mut [Quad]) {
        transposed[..self.columns * (width + 1)].fill([0.0; 4]);
        for (rows, entries) in self.blocks() {
            for entry in entries {
                transpose(entry, rows.start, width, transposed);
            }
        }
        for (rows, entries) in self.blocks() {
            multiply_block(rows, entries, transposed, 0..width, width, matrix);
        }
    }

    /// The rows and the entries of each block.
    #[inline(always)]
    fn blocks(&self) -> impl Iterator<Item = (Range<usize>, &[(usize, Quad)])> {
        self.places.chunk_by(|_, next| next.1 > 0).scan(0, |end, places| {
            *end += places.len();
            Some((*end - places.len()..*end, &self.entries[places[0].0.clone()]))
        })
    }

    fn entries(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let (span, lane) = self.places[row].clone();
        self.entries[span].iter().map(move |(column, values)| (*column, values[lane % 4]))
    }
}

/// How far a cone's pair is from its law, as a change of `x`.
fn cone_error(pair: [f64; 2], slack: [f64; 2], radius: f64, scale: f64) -> f64 {
    let nearest = within_disc([pair[0] - slack[0] / scale, pair[1] - slack[1] / scale], radius);
    length([pair[0] - nearest[0], pair[1] - nearest[1]])
}

fn length([a, b]: [f64; 2]) -> f64 {
    (a * a + b * b).sqrt()
}

fn within_disc(point: [f64; 2], radius: f64) -> [f64; 2] {
    let size = length(point);
    if size > radius { point.map(|entry| entry * (radius / size)) } else { point }
}

/// The size against which an error in a row's `x` counts: its own `x`, but at least a hundredth of the
/// problem's `largest` `|x| √scale`.
fn yardstick(x: f64, scale: f64, largest: f64) -> f64 {
    x.abs() + 0.01 * largest / scale.sqrt() + NEGLIGIBLE_SLACK / (TOLERANCE * scale)
}

/// What a solve reached.
#[derive(Clone, Copy, Debug, Default)]
pub struct Outcome {
    /// The largest relative error left in a row or cone.
    pub error: f64,
    /// Linearizations of the cones.
    pub iterations: usize,
}

/// Scratch memory. It does not allocate once it has seen a problem as large, and no answer depends on its past.
#[derive(Clone, Default)]
pub struct Solver {
    lcp: BoxLcp,
    cones: ConeIteration,
    /// `Zᵀ`, dense with a spare quad in each row, and the quads of each of its rows that are not zero.
    transposed: Vec<Quad>,
    spans: Vec<Range<usize>>,
    anchor: Vec<f64>,
    shortfall: Vec<f64>,
}

impl Solver {
    /// Leaves the best answer that a bounded number of pivots finds in each row's `x`.
    /// Slacks that are `negligible` count as zero.
    pub fn solve(&mut self, problem: &mut Problem, negligible: f64) -> Outcome {
        self.solve_yielding(problem, negligible, REGULARIZATION)
    }

    /// The same with another `regularization`.
    pub fn solve_yielding(&mut self, problem: &mut Problem, negligible: f64, regularization: f64) -> Outcome {
        // Without cones pivoting is sure to end, unless round-off makes it cycle.
        self.lcp.budget = if problem.cones.is_empty() { 100 + 20 * problem.rows.len() } else { FIRST_PIVOTS };
        refill(&mut self.shortfall, problem.rows.len(), 0.0);
        load(self, problem, regularization);
        self.cones.reset(problem);
        refill(&mut self.anchor, problem.rows.len(), 0.0);
        let (mut outcome, mut last) = (Outcome::default(), f64::INFINITY);
        // Where the regularization shows in the slack, it is centred on the last answer and so fades, unless
        // rows contradict each other.
        for _ in 0..8 {
            let pass = self.cones.solve(&mut self.lcp, problem);
            outcome = Outcome { error: pass.error, iterations: outcome.iterations + pass.iterations };
            let mut worst: f64 = 0.0;
            for (index, row) in problem.rows.iter().enumerate() {
                self.shortfall[index] = regularization * row.scale * (row.x - self.anchor[index]);
                self.anchor[index] = row.x;
                worst = worst.max(self.shortfall[index].abs());
            }
            if pass.error > ACCEPTABLE || worst < negligible || worst > 0.5 * last {
                break;
            }
            last = worst;
            self.lcp.budget += FIRST_PIVOTS;
            self.cones.lower_offset(&mut self.lcp, problem, &self.shortfall);
        }
        Outcome { error: self.cones.polish(&mut self.lcp, problem, outcome.error), ..outcome }
    }

    /// The slack by which each row had to give way. It is negligible unless rows contradict each other.
    pub fn shortfall(&self) -> &[f64] {
        &self.shortfall
    }
}

/// Forms the dense problem.
#[multiversion(targets("x86_64+avx2"))]
fn load(solver: &mut Solver, problem: &Problem, regularization: f64) {
    let Solver { lcp, transposed, spans, .. } = solver;
    let (size, width) = (problem.rows.len(), problem.rows.len().div_ceil(4));
    lcp.reset(size);
    refill(transposed, problem.columns * (width + 1), [0.0; 4]);
    refill(spans, problem.columns, width..0);
    for (index, row) in problem.rows.iter().enumerate() {
        lcp.set_compliance(index, row.compliance + regularization * row.scale);
        (lcp.offset[index], lcp.lower[index], lcp.upper[index]) = (row.offset, row.lower, row.upper);
        (lcp.x[index], lcp.root_scale[index]) = (row.x.max(row.lower).min(row.upper), row.scale.sqrt());
    }
    for (rows, entries) in problem.blocks() {
        for entry @ &(column, _) in entries {
            transpose(entry, rows.start, width, transposed);
            spans[column] = spans[column].start.min(rows.start / 4)..rows.end.div_ceil(4);
        }
    }
    for (rows, entries) in problem.blocks() {
        let widen = |span: Range<usize>, &(column, _): &(usize, Quad)| {
            span.start.min(spans[column].start)..span.end.max(spans[column].end)
        };
        let span = entries.iter().fold(width..0, widen);
        multiply_block(rows, entries, transposed, span, width, lcp.matrix_mut());
    }
}

/// Puts an entry of the block that starts at the row `first` into `Zᵀ`. The lanes beyond the block are zero, and later
/// blocks overwrite them.
#[inline(always)]
fn transpose((column, values): &(usize, Quad), first: usize, width: usize, transposed: &mut [Quad]) {
    transposed.as_flattened_mut()[4 * column * (width + 1) + first..][..4].copy_from_slice(values);
}

/// Fills the quads in `span` of a block's `rows` of `Z Zᵀ`, each `width` long.
#[inline(always)]
fn multiply_block(
    rows: Range<usize>,
    entries: &[(usize, Quad)],
    transposed: &[Quad],
    span: Range<usize>,
    width: usize,
    matrix: &mut [Quad],
) {
    let sums = &mut matrix[rows.start * width..];
    match rows.len() {
        1 => multiply::<1>(entries, transposed, span, width, sums),
        2 => multiply::<2>(entries, transposed, span, width, sums),
        3 => multiply::<3>(entries, transposed, span, width, sums),
        _ => multiply::<4>(entries, transposed, span, width, sums),
    }
}

#[inline(always)]
fn multiply<const ROWS: usize>(
    entries: &[(usize, Quad)],
    transposed: &[Quad],
    span: Range<usize>,
    width: usize,
    rows: &mut [Quad],
) {
    for quad in span {
        let mut sums = [[0.0; 4]; ROWS];
        for (column, values) in entries {
            let others = transposed[column * (width + 1) + quad];
            for lane in 0..ROWS {
                sums[lane] = add_scaled(sums[lane], values[lane], others);
            }
        }
        for lane in 0..ROWS {
            rows[lane * width + quad] = sums[lane];
        }
    }
}
