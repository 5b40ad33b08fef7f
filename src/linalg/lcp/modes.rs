//! A quick try at a problem: Newton's method on the rows and cones that the present `x` shows to hold or to slide.
//!
//! This is the method of Alart and Curnier. From the last step's impulses it takes a few eliminations, and none of the
//! bookkeeping that makes pivoting sure to end. So it may cycle, and it then leaves the problem as it was.

use std::ops::Range;

use multiversion::multiversion;

use super::factor::{Quad, add_scaled, scaled};
use super::pivoting::ROUND_OFF;
use super::{ON_RIM, POLISHED, Problem, REGULARIZATION, length, yardstick};
use crate::real::Real;

/// Nearly all tries that succeed have done so by then.
const MOST_STEPS: usize = 7;

/// A cone whose friction is on its rim. Its unknowns are the normal's `x` and, in its last row, the friction across.
#[derive(Clone, Copy)]
struct Slider {
    normal: usize,
    friction: f64,
    /// The friction's direction, and the compliance across it that stands for the rim's curvature.
    along: [f64; 2],
    curvature: f64,
}

/// Scratch memory.
#[derive(Clone, Default)]
pub struct Modes {
    /// `[Z Zᵀ + C, b]` by rows of whole quads, and the same as a step turns and eliminates it.
    matrix: Vec<Quad>,
    work: Vec<Quad>,
    transposed: Vec<Quad>,
    x: Vec<Quad>,
    /// `(Z Zᵀ + C) x`, and then in a step the pivots' inverses.
    products: Vec<Quad>,
    /// The unknowns of the next step, ascending, and the rows that it holds at a bound other than zero.
    free: Vec<usize>,
    held: Vec<(usize, f64)>,
    sliders: Vec<Slider>,
}

impl Modes {
    /// Returns whether it found an answer, which is then in the rows' `x`. The regularization must leave
    /// that answer's slacks `negligible`.
    pub fn solve(&mut self, problem: &mut Problem, negligible: f64) -> bool {
        solve(self, problem, negligible)
    }

    /// `QUADS` is the length of a row if that is known beforehand, which unrolls the loops along it, and else zero.
    #[inline(always)]
    fn iterate<const QUADS: usize>(&mut self, problem: &Problem) -> bool {
        let width = if QUADS > 0 { QUADS } else { problem.rows.len() / 4 + 1 };
        self.load(problem, width);
        for steps in 0..=MOST_STEPS {
            if self.judge(problem, width, if steps == 0 { ON_RIM } else { 1.0 }) {
                return true;
            }
            if steps == MOST_STEPS {
                break;
            }
            self.pose(problem.rows.len(), width);
            if !self.eliminate::<QUADS>(width) {
                break;
            }
            self.substitute(problem.rows.len(), width);
        }
        false
    }

    #[inline(always)]
    fn load(&mut self, problem: &Problem, width: usize) {
        let size = problem.rows.len();
        for (vector, length) in [
            (&mut self.matrix, size * width),
            (&mut self.work, size * width),
            (&mut self.transposed, problem.columns * (width + 1)),
            (&mut self.x, width),
            (&mut self.products, width),
        ] {
            if vector.len() < length {
                vector.resize(length, [0.0; 4]);
            }
        }
        problem.multiply(&mut self.transposed, width, &mut self.matrix);
        let (matrix, x) = (self.matrix.as_flattened_mut(), self.x.as_flattened_mut());
        for (index, row) in problem.rows.iter().enumerate() {
            matrix[index * (4 * width + 1)] += row.compliance + REGULARIZATION * row.scale;
            matrix[index * 4 * width + size] = row.offset;
            x[index] = row.x.at_least(row.lower).at_most(row.upper);
        }
    }

    /// Chooses the modes of the next step, and returns whether `x` is an answer already. A cone slides if it would
    /// take more than the share `rim` of its friction to stick.
    #[inline(always)]
    fn judge(&mut self, problem: &Problem, width: usize, rim: f64) -> bool {
        let (rows, products) = (&problem.rows[..], &mut self.products[..width]);
        let (x, mut largest) = (&self.x.as_flattened()[..rows.len()], 0.0);
        products.iter_mut().for_each(|quad| *quad = [0.0; 4]);
        for ((&x, entries), row) in x.iter().zip(self.matrix.chunks_exact(width)).zip(rows) {
            products.iter_mut().zip(entries).for_each(|(sum, quad)| *sum = add_scaled(*sum, x, *quad));
            largest = (x * x * row.scale).at_least(largest);
        }
        let (products, blur) =
            (&products.as_flattened()[..rows.len()], (ROUND_OFF * rows.len() as f64).powi(2));
        self.free.clear();
        self.held.clear();
        self.sliders.clear();
        let (mut cones, mut index, mut is_met) = (&problem.cones[..], 0, true);
        while let Some(row) = rows.get(index) {
            let (scale, give) = (row.scale + row.compliance, 1.0 / (row.scale + row.compliance));
            // Where a row's `x` would go if the others stayed, and whether the square of such a move is round-off.
            let trial = |index: usize| x[index] - (products[index] + rows[index].offset) * give;
            let is_noise =
                |square: f64| square * scale * scale <= blur * (largest * scale + row.offset * row.offset);
            let load = trial(index).at_least(row.lower).at_most(row.upper);
            let holds = row.lower < load && load < row.upper;
            is_met &= is_noise((x[index] - load).powi(2));
            if holds {
                self.free.push(index);
            } else if load != 0.0 {
                self.held.push((index, load));
            }
            let Some((cone, later)) = cones.split_first().filter(|(cone, _)| cone.normal == index) else {
                index += 1;
                continue;
            };
            let ([a, b], own, radius) =
                ([trial(index + 1), trial(index + 2)], [x[index + 1], x[index + 2]], cone.friction * load);
            if !holds {
                is_met &= own == [0.0; 2];
            } else if a * a + b * b <= (rim * radius).powi(2) {
                is_met &= is_noise((own[0] - a).powi(2) + (own[1] - b).powi(2));
                self.free.extend([index + 1, index + 2]);
            } else {
                let size = length([a, b]);
                let (along, reached) = ([a / size, b / size], size.min(radius));
                is_met = is_met
                    && length([own[0] - reached * along[0], own[1] - reached * along[1]])
                        <= POLISHED * yardstick(radius, scale, largest.sqrt());
                let curvature = scale * (size - reached) / radius;
                self.sliders.push(Slider { normal: index, friction: cone.friction, along, curvature });
                self.free.push(index + 2);
            }
            (cones, index) = (later, index + 3);
        }
        is_met
    }

    /// Sets `work` to the modes' equations. Only its rows and columns that are `free` count, and its last column.
    #[inline(always)]
    fn pose(&mut self, size: usize, width: usize) {
        let (work, stride) = (&mut self.work[..size * width], 4 * width);
        work.copy_from_slice(&self.matrix[..size * width]);
        for &Slider { normal, along: [cos, sin], .. } in &self.sliders {
            let (first, second) = work[(normal + 1) * width..][..2 * width].split_at_mut(width);
            first.iter().zip(second).for_each(|(a, b)| *b = add_scaled(scaled(cos, *b), -sin, *a));
        }
        let numbers = work.as_flattened_mut();
        for &Slider { normal, friction, along: [cos, sin], curvature } in &self.sliders {
            for &row in &self.free {
                let own = &mut numbers[row * stride + normal..][..3];
                (own[0], own[2]) =
                    (own[0] + friction * (cos * own[1] + sin * own[2]), cos * own[2] - sin * own[1]);
            }
            numbers[(normal + 2) * (stride + 1)] += curvature;
        }
        for &(column, value) in &self.held {
            for &row in &self.free {
                numbers[row * stride + size] += value * numbers[row * stride + column];
            }
        }
    }

    /// Gauss's elimination. Returns false at a pivot that is not positive: friction then feeds the load that makes it,
    /// and the root is not one that the contacts would settle in.
    #[inline(always)]
    fn eliminate<const QUADS: usize>(&mut self, width: usize) -> bool {
        let (work, inverses) = (&mut self.work[..], self.products.as_flattened_mut());
        // Long rows are read and written once for four pivots.
        let together = if QUADS > 0 { usize::MAX } else { 4 };
        let mut rest = &self.free[..];
        while !rest.is_empty() {
            let (pivots, later) = rest.split_at(together.min(rest.len()));
            let first = if QUADS > 0 { 0 } else { pivots[0] / 4 };
            for (done, &pivot) in pivots.iter().enumerate() {
                inverses[pivot] = -1.0 / work[pivot * width + pivot / 4][pivot % 4];
                if !(f64::MIN..0.0).contains(&inverses[pivot]) {
                    return false;
                }
                subtract_rows(work, first..width, [pivot], inverses, &pivots[done + 1..]);
            }
            if let (0, Ok(four)) = (QUADS, <[usize; 4]>::try_from(pivots)) {
                subtract_rows(work, first..width, four, inverses, later);
            }
            rest = later;
        }
        true
    }

    /// Sets `x` from the eliminated equations.
    #[inline(always)]
    fn substitute(&mut self, size: usize, width: usize) {
        self.x[..width].iter_mut().for_each(|quad| *quad = [0.0; 4]);
        let (numbers, inverses, x) =
            (self.work.as_flattened(), self.products.as_flattened(), self.x.as_flattened_mut());
        for (place, &pivot) in self.free.iter().enumerate().rev() {
            let (row, later) =
                (&numbers[pivot * 4 * width..][..4 * width], self.free[place + 1..].iter().rev());
            x[pivot] = later.fold(row[size], |sum, &column| sum + row[column] * x[column]) * inverses[pivot];
        }
        self.held.iter().for_each(|&(row, value)| x[row] = value);
        for &Slider { normal, friction, along: [cos, sin], .. } in &self.sliders {
            let (radius, across) = (friction * x[normal], x[normal + 2]);
            (x[normal + 1], x[normal + 2]) = (cos * radius - sin * across, sin * radius + cos * across);
        }
    }
}

/// Clears the columns of some `pivots` from the later `rows`, within the `quads` that reach to a row's end.
#[inline(always)]
fn subtract_rows<const COUNT: usize>(
    work: &mut [Quad],
    Range { start, end: width }: Range<usize>,
    pivots: [usize; COUNT],
    inverses: &[f64],
    rows: &[usize],
) {
    let after = pivots[COUNT - 1] + 1;
    let (above, below) = work.split_at_mut(after * width);
    let (own, inverses) =
        (pivots.map(|pivot| &above[pivot * width..][..width]), pivots.map(|pivot| inverses[pivot]));
    let corner = own.map(|own| pivots.map(|pivot| own.as_flattened()[pivot]));
    for &row in rows {
        let (other, mut factors) = (&mut below[(row - after) * width..][..width], [0.0; COUNT]);
        for k in 0..COUNT {
            let entry = other.as_flattened()[pivots[k]];
            factors[k] = (0..k).fold(entry, |sum, j| sum + factors[j] * corner[j][k]) * inverses[k];
        }
        for quad in start..width {
            other[quad] = (0..COUNT).fold(other[quad], |sum, k| add_scaled(sum, factors[k], own[k][quad]));
        }
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn solve(modes: &mut Modes, problem: &mut Problem, negligible: f64) -> bool {
    let is_found = match problem.rows.len() / 4 + 1 {
        1 => modes.iterate::<1>(problem),
        2 => modes.iterate::<2>(problem),
        3 => modes.iterate::<3>(problem),
        4 => modes.iterate::<4>(problem),
        _ => modes.iterate::<0>(problem),
    };
    let x = modes.x.as_flattened();
    let is_answer = is_found
        && problem.rows.iter().zip(x).all(|(row, x)| REGULARIZATION * row.scale * x.abs() < negligible);
    if is_answer {
        problem.rows.iter_mut().zip(x).for_each(|(row, x)| row.x = x.at_least(row.lower).at_most(row.upper));
    }
    is_answer
}
