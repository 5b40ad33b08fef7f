//! Functions of one coordinate: polynomials, and splines through given points.

use super::pieces::{Pieces, horner};
use crate::error::Result;
use crate::fail;
use crate::real::Real;

/// How a spline joins its points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interpolation {
    Linear,
    /// Cubic, with no curvature at the ends.
    Natural,
    /// Cubic, with the third derivative at each end that of the cubic through the four nearest points
    /// (Forsythe, Malcolm and Moler). OpenSim calls it `SimmSpline`.
    Fmm,
}

#[derive(Clone, Debug)]
pub struct Function {
    /// Ascending powers: of `x` for a polynomial, else four for each piece.
    coefficients: Vec<f64>,
    pieces: Option<Pieces>,
}

impl Function {
    /// `Σ coefficients[k] x^k`.
    pub fn polynomial(mut coefficients: Vec<f64>) -> Self {
        let terms = coefficients.iter().rposition(|&c| c != 0.0).map_or(0, |last| last + 1);
        coefficients.resize(terms.max(2), 0.0);
        Self { coefficients, pieces: None }
    }

    /// The spline through the points `(x, y)`, straight beyond its ends.
    pub fn spline(x: &[f64], y: &[f64], interpolation: Interpolation) -> Result<Self> {
        if x.len() != y.len() || x.len() < 2 {
            fail!(Model, "x and y must have the same length, at least 2, got {} and {}", x.len(), y.len());
        }
        if let Some(k) = (1..x.len()).find(|&k| x[k] <= x[k - 1]) {
            fail!(Model, "x must increase, but x[{k}] is {} after {}", x[k], x[k - 1]);
        }
        let last = x.len() - 1;
        let curvatures = curvatures(x, y, interpolation);
        let cubic = |k: usize| {
            let (width, near, far) = (x[k + 1] - x[k], curvatures[k], curvatures[k + 1]);
            let slope = (y[k + 1] - y[k]) / width - width * (2.0 * near + far) / 6.0;
            [y[k], slope, 0.5 * near, (far - near) / (6.0 * width)]
        };
        let end_slope = horner(4, x[last] - x[last - 1], |power| cubic(last - 1)[power])[1];
        let mut coefficients = vec![y[0], cubic(0)[1], 0.0, 0.0];
        coefficients.extend((0..last).flat_map(cubic));
        coefficients.extend([y[last], end_slope, 0.0, 0.0]);
        if !coefficients.iter().all(|c| c.is_finite()) {
            fail!(Model, "the points are too close together or too large to compute with; rescale them");
        }
        Ok(Self { coefficients, pieces: Some(Pieces::new(x.to_vec(), false)) })
    }

    /// Value, slope and curvature.
    #[inline(always)]
    pub fn jet<T: Real>(&self, x: T) -> [T; 3] {
        match &self.pieces {
            Some(pieces) => pieces.locate(x).polynomial(&self.coefficients, 1, 0, 4),
            None => horner(self.coefficients.len(), x, |power| T::of(self.coefficients[power])),
        }
    }

    #[inline(always)]
    pub fn value<T: Real>(&self, x: T) -> T {
        self.jet(x)[0]
    }

    /// Offset and slope, if this is a polynomial of degree one or less.
    pub fn as_line(&self) -> Option<[f64; 2]> {
        self.coefficients[..].try_into().ok()
    }

    /// The area under it from zero.
    pub fn integral(&self) -> Integral {
        let terms = if self.pieces.is_some() { 4 } else { self.coefficients.len() };
        let (edges, mut coefficients, mut area) = (self.breakpoints(), Vec::new(), 0.0);
        for (piece, own) in self.coefficients.chunks(terms).enumerate() {
            let start = coefficients.len();
            coefficients.push(area);
            coefficients.extend(own.iter().zip(1..).map(|(term, power)| term / f64::from(power)));
            if (1..edges.len()).contains(&piece) {
                area =
                    horner(terms + 1, edges[piece] - edges[piece - 1], |power| coefficients[start + power])
                        [0];
            }
        }
        let mut integral = Integral { coefficients, pieces: self.pieces.clone() };
        let at_zero = integral.value(0.0);
        integral.coefficients.iter_mut().step_by(terms + 1).for_each(|constant| *constant -= at_zero);
        integral
    }

    /// The `x` of a spline's points. A polynomial has none.
    pub fn breakpoints(&self) -> &[f64] {
        self.pieces.as_ref().map_or(&[], Pieces::edges)
    }
}

/// Laid out as a [`Function`], with one more term.
#[derive(Clone, Debug)]
pub struct Integral {
    coefficients: Vec<f64>,
    pieces: Option<Pieces>,
}

impl Integral {
    #[inline(always)]
    pub fn value<T: Real>(&self, x: T) -> T {
        match &self.pieces {
            Some(pieces) => pieces.locate(x).polynomial(&self.coefficients, 1, 0, 5)[0],
            None => horner(self.coefficients.len(), x, |power| T::of(self.coefficients[power]))[0],
        }
    }
}

/// The second derivatives at the points, from the tridiagonal system that makes the slope continuous.
fn curvatures(x: &[f64], y: &[f64], interpolation: Interpolation) -> Vec<f64> {
    let n = x.len();
    if interpolation == Interpolation::Linear || n == 2 {
        return vec![0.0; n];
    }
    let width = |k: usize| x[k + 1] - x[k];
    let slope = |k: usize| (y[k + 1] - y[k]) / width(k);
    let second = |k: usize| (slope(k + 1) - slope(k)) / (x[k + 2] - x[k]);
    let third = |k: usize| (second(k + 1) - second(k)) / (x[k + 3] - x[k]);
    // Below, on and above the diagonal, then the right-hand side.
    let row = |k: usize| match (interpolation, k) {
        (Interpolation::Fmm, 0) => [0.0, -1.0, 1.0, if n > 3 { 6.0 * width(0) * third(0) } else { 0.0 }],
        (Interpolation::Fmm, _) if k == n - 1 => {
            [-1.0, 1.0, 0.0, if n > 3 { 6.0 * width(n - 2) * third(n - 4) } else { 0.0 }]
        }
        _ if k == 0 || k == n - 1 => [0.0, 1.0, 0.0, 0.0],
        _ => [width(k - 1), 2.0 * (width(k - 1) + width(k)), width(k), 6.0 * (slope(k) - slope(k - 1))],
    };
    let (mut ratios, mut solution) = (vec![0.0; n], vec![0.0; n]);
    let (mut ratio, mut value) = (0.0, 0.0);
    for k in 0..n {
        let [below, diagonal, above, right] = row(k);
        let pivot = diagonal - below * ratio;
        (ratio, value) = (above / pivot, (right - below * value) / pivot);
        (ratios[k], solution[k]) = (ratio, value);
    }
    for k in (0..n - 1).rev() {
        solution[k] -= ratios[k] * solution[k + 1];
    }
    solution
}
