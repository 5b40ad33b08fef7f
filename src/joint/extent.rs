//! How far one coordinate reaches, and where to sample it.

use std::f64::consts::TAU;

use crate::spline::Basis;

const EVERYWHERE: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

#[derive(Clone, Debug, PartialEq)]
pub struct Extent {
    /// The ends of the spline spans along the coordinate. There are none without a spline.
    pub breakpoints: Vec<f64>,
    /// The step after which the pose repeats.
    pub period: Option<f64>,
}

impl Extent {
    pub const UNBOUNDED: Self = Self { breakpoints: Vec::new(), period: None };
    pub const ANGLE: Self = Self { breakpoints: Vec::new(), period: Some(TAU) };

    pub(super) fn of_basis(basis: &Basis) -> Self {
        let [low, high] = basis.domain();
        Self { breakpoints: basis.breakpoints().to_vec(), period: basis.is_periodic().then_some(high - low) }
    }

    /// The range of a spline, which is one period of a closed one. Infinite without a spline.
    pub fn range(&self) -> [f64; 2] {
        match self.breakpoints[..] {
            [low, .., high] => [low, high],
            _ => EVERYWHERE,
        }
    }

    /// The range outside which the joint is extrapolated.
    pub fn valid_range(&self) -> [f64; 2] {
        if self.period.is_some() { EVERYWHERE } else { self.range() }
    }

    /// `x` moved by whole periods into the range, or else to within half a period of zero.
    pub fn wrap(&self, x: f64) -> f64 {
        let Some(period) = self.period else { return x };
        let low = self.breakpoints.first().copied().unwrap_or(-0.5 * period);
        // A point that rounding put just outside stays at its own end.
        let turns = (x - low) / period;
        if (-1e-12..=1.0 + 1e-12).contains(&turns) {
            x.clamp(low, low + period)
        } else {
            x - period * turns.floor()
        }
    }

    /// The breakpoints, with each span cut into `parts`.
    pub(super) fn samples(&self, parts: usize) -> Vec<f64> {
        let cut = |span: &[f64]| {
            let (start, width) = (span[0], span[1] - span[0]);
            (0..parts).map(move |k| start + width * k as f64 / parts as f64)
        };
        self.breakpoints.windows(2).flat_map(cut).chain(self.breakpoints.last().copied()).collect()
    }
}

/// Point `index`, in row order, of the grid with the given values along each axis.
pub(super) fn grid_point(axes: &[Vec<f64>], mut index: usize) -> Vec<f64> {
    let mut point = vec![0.0; axes.len()];
    for (entry, values) in point.iter_mut().zip(axes).rev() {
        *entry = values[index % values.len()];
        index /= values.len();
    }
    point
}

/// The points of that grid that are next to point `index` along an axis.
pub(super) fn grid_neighbours(axes: &[Vec<f64>], index: usize) -> impl Iterator<Item = usize> {
    let mut stride = 1;
    let along = move |values: &Vec<f64>| {
        let (position, step) = (index / stride % values.len(), stride);
        stride *= values.len();
        [(position > 0).then(|| index - step), (position + 1 < values.len()).then_some(index + step)]
    };
    axes.iter().rev().flat_map(along).flatten()
}
