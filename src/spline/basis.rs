//! B-spline bases on any knots, stored as one polynomial for each function and span.

use super::pieces::{Pieces, Place};
use crate::error::Result;
use crate::fail;
use crate::real::Real;

/// Above this order, polynomials in the power basis lose too many digits.
pub const MAX_ORDER: usize = 12;

/// The B-splines of one order (degree + 1). An open basis is straight beyond its domain.
#[derive(Clone, Debug)]
pub struct Basis {
    order: usize,
    count: usize,
    knots: Vec<f64>,
    pieces: Pieces,
    /// For each piece, the first of the `order` functions that do not vanish on it.
    first: Vec<usize>,
    /// Indexed by piece, function and power.
    coefficients: Vec<f64>,
}

/// The functions that do not vanish at one point.
#[derive(Clone, Copy, Debug)]
pub struct Weights {
    /// `values[k]` belongs to control point `first + k`, modulo their count if the basis is periodic.
    pub first: usize,
    /// Value, slope and curvature. Entries past the order are zero.
    pub values: [[f64; 3]; MAX_ORDER],
}

impl Weights {
    /// Each function summed with all later ones, which scales the twist that leads to its control frame.
    pub fn cumulative(mut self) -> Self {
        for k in (1..MAX_ORDER).rev() {
            for derivative in 0..3 {
                self.values[k - 1][derivative] += self.values[k][derivative];
            }
        }
        self
    }
}

impl Basis {
    /// `knots.len() − order` functions, on the domain from knot `order − 1` to knot `knots.len() − order`.
    pub fn new(knots: Vec<f64>, order: usize) -> Result<Self> {
        let count = knots.len().saturating_sub(order);
        Self::check_size(count, order, false)?;
        check_order(&knots)?;
        Self::build(knots, order, count, false)
    }

    /// A periodic basis of `breakpoints.len() − 1` functions, from the knots of one period.
    pub fn closed(breakpoints: &[f64], order: usize) -> Result<Self> {
        let count = breakpoints.len().saturating_sub(1);
        Self::check_size(count, order, true)?;
        check_order(breakpoints)?;
        let (n, degree) = (count as isize, order as isize - 1);
        let period = breakpoints[count] - breakpoints[0];
        let knot = |k: isize| match k {
            _ if k == n => breakpoints[count],
            _ => breakpoints[k.rem_euclid(n) as usize] + k.div_euclid(n) as f64 * period,
        };
        Self::build((-degree..=n + degree).map(knot).collect(), order, count, true)
    }

    /// `count` functions on evenly spaced knots.
    pub fn uniform(count: usize, order: usize, [low, high]: [f64; 2], periodic: bool) -> Result<Self> {
        Self::check_size(count, order, periodic)?;
        let (spans, outer) = if periodic { (count, 0) } else { (count + 1 - order, order - 1) };
        let knot = |k: usize| {
            let fraction = (k as f64 - outer as f64) / spans as f64;
            low * (1.0 - fraction) + high * fraction
        };
        let knots: Vec<f64> = (0..=spans + 2 * outer).map(knot).collect();
        if periodic { Self::closed(&knots, order) } else { Self::new(knots, order) }
    }

    /// A basis of `count` functions from `count + order` knots. A periodic one may instead be given by the
    /// last `count + 1` of these, which make one period.
    pub fn with_count(count: usize, knots: Vec<f64>, order: usize, periodic: bool) -> Result<Self> {
        Self::check_size(count, order, periodic)?;
        let given = knots.len();
        if given != count + order && !(periodic && given == count + 1) {
            let other =
                if periodic { format!(", or the {} of one period", count + 1) } else { String::new() };
            fail!(
                Model,
                "{count} controls of order {order} need {} knots{other}, got {given}",
                count + order
            );
        }
        if !periodic {
            return Self::new(knots, order);
        }
        check_order(&knots)?;
        let lead = given - (count + 1);
        let basis = Self::closed(&knots[lead..], order)?;
        let slack = 1e-9 * (knots[given - 1] - knots[0]);
        if let Some(k) = (0..lead).find(|&k| (knots[k] - basis.knots[k]).abs() > slack) {
            let (wanted, got) = (basis.knots[k], knots[k]);
            fail!(Model, "periodic knots must repeat their spacing: knot {k} must be {wanted}, got {got}");
        }
        Ok(basis)
    }

    pub(super) fn check_size(count: usize, order: usize, periodic: bool) -> Result<()> {
        if !(4..=MAX_ORDER).contains(&order) {
            fail!(Model, "order must be from 4 (cubic) to {MAX_ORDER}, got {order}");
        }
        let least = if periodic { 3 } else { order };
        if count < least {
            fail!(Model, "a spline of order {order} needs at least {least} control frames, got {count}");
        }
        Ok(())
    }

    fn build(knots: Vec<f64>, order: usize, count: usize, periodic: bool) -> Result<Self> {
        let (start, end) = (order - 1, knots.len() - order);
        // Messages count knots as the caller gave them.
        let shown = |k: usize| if periodic { k - start } else { k };
        for k in [start, end - 1] {
            if knots[k] == knots[k + 1] {
                let (k, value) = (shown(k), knots[k]);
                fail!(
                    Model,
                    "knots {k} and {} bound an end span and must differ, but both are {value}",
                    k + 1
                );
            }
        }
        if let Some(k) = (start + 1..end).find(|&k| knots[k] == knots[k + order - 2]) {
            let (k, value, most) = (shown(k), knots[k], order - 2);
            fail!(Model, "knot {k} ({value}) may come at most {most} times, or the joint has a corner there");
        }
        let spans: Vec<usize> = (start..end).filter(|&k| knots[k] < knots[k + 1]).collect();
        let edges = spans.iter().map(|&k| knots[k]).chain([knots[end]]).collect();

        let mut first = vec![0];
        first.extend(spans.iter().map(|k| k - start));
        first.push(end - order);
        let mut coefficients = tangents(&span_polynomials(&knots, start, order), order, 0.0);
        for &span in &spans {
            coefficients.extend(span_polynomials(&knots, span, order));
        }
        let last = span_polynomials(&knots, end - 1, order);
        coefficients.extend(tangents(&last, order, knots[end] - knots[end - 1]));
        if !coefficients.iter().all(|c| c.is_finite())
            || (knots[end] - knots[start]).powi(order as i32) > 1e250
        {
            fail!(Model, "the knots are spaced too closely or too widely to compute with; rescale them");
        }
        Ok(Self { order, count, knots, pieces: Pieces::new(edges, periodic), first, coefficients })
    }

    #[inline(always)]
    pub fn order(&self) -> usize {
        self.order
    }

    /// The number of control points.
    pub fn count(&self) -> usize {
        self.count
    }

    /// `count + order` knots. For a periodic basis the last `count + 1` make one period.
    pub fn knots(&self) -> &[f64] {
        &self.knots[..self.count + self.order]
    }

    /// The distinct knots within the domain, its ends included.
    pub fn breakpoints(&self) -> &[f64] {
        self.pieces.edges()
    }

    /// The range of an open basis, or one period.
    pub fn domain(&self) -> [f64; 2] {
        self.pieces.range()
    }

    pub fn is_periodic(&self) -> bool {
        self.pieces.is_periodic()
    }

    /// Where the spline is nearest to control point `index`: the mean of that function's inner knots.
    pub fn center(&self, index: usize) -> f64 {
        self.knots[index + 1..index + self.order].iter().sum::<f64>() / (self.order - 1) as f64
    }

    pub fn weights(&self, x: f64) -> Weights {
        let place = self.locate(x);
        let mut values = [[0.0; 3]; MAX_ORDER];
        for k in 0..self.order {
            values[k] = self.function(&place, k, self.order);
        }
        Weights { first: self.first[place.piece[0]], values }
    }

    #[inline(always)]
    pub(super) fn locate<T: Real>(&self, x: T) -> Place<T> {
        self.pieces.locate(x)
    }

    /// Active function `k` at a place. The caller repeats the order, so that it can be a constant.
    #[inline(always)]
    pub(super) fn function<T: Real>(&self, place: &Place<T>, k: usize, order: usize) -> [T; 3] {
        place.polynomial(&self.coefficients, order, k, order)
    }

    #[inline(always)]
    pub(super) fn first_of_piece(&self, piece: usize) -> usize {
        self.first[piece]
    }

    /// The coefficients of a piece's functions, by function and power.
    pub(super) fn polynomials(&self, piece: usize) -> &[f64] {
        let size = self.order * self.order;
        &self.coefficients[piece * size..][..size]
    }
}

fn check_order(knots: &[f64]) -> Result<()> {
    if let Some(k) = knots.iter().position(|knot| !knot.is_finite()) {
        fail!(Model, "knots must be finite, but knot {k} is {}", knots[k]);
    }
    if let Some(k) = (1..knots.len()).find(|&k| knots[k] < knots[k - 1]) {
        fail!(Model, "knots must not decrease, but knot {k} is {} after {}", knots[k], knots[k - 1]);
    }
    Ok(())
}

/// The functions that are active between knots `span` and `span + 1`, in powers of the distance from the
/// former: the Cox-de Boor recursion, carried out on coefficients.
fn span_polynomials(knots: &[f64], span: usize, order: usize) -> Vec<f64> {
    let mut lower = vec![0.0; order * order];
    lower[0] = 1.0;
    for degree in 1..order {
        let mut raised = vec![0.0; order * order];
        for k in 0..degree {
            let (left, right) = (knots[span + 1 + k - degree], knots[span + 1 + k]);
            for power in 0..degree {
                let share = lower[k * order + power] / (right - left);
                raised[k * order + power] += (right - knots[span]) * share;
                raised[k * order + power + 1] -= share;
                raised[(k + 1) * order + power] += (knots[span] - left) * share;
                raised[(k + 1) * order + power + 1] += share;
            }
        }
        lower = raised;
    }
    lower
}

/// The tangent lines of some polynomials at `offset`, in the same layout.
fn tangents(polynomials: &[f64], order: usize, offset: f64) -> Vec<f64> {
    let mut lines = vec![0.0; polynomials.len()];
    for (line, polynomial) in lines.chunks_mut(order).zip(polynomials.chunks(order)) {
        line[..2].copy_from_slice(&super::pieces::horner(order, offset, |power| polynomial[power])[..2]);
    }
    lines
}
