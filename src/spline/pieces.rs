//! Piecewise polynomials: finding the piece that holds a point, and evaluating it.

use crate::real::Real;

/// The widest scalar that [`Place`] serves.
const MAX_LANES: usize = 8;

/// A line cut at increasing edges. Piece 0 lies before the first edge and the last piece after the last
/// edge. Both of those edges belong to the pieces between.
#[derive(Clone, Debug)]
pub struct Pieces {
    edges: Vec<f64>,
    /// For each of some equal cells, and one more, how many edges lie in earlier cells.
    edges_before_cell: Vec<usize>,
    cells_per_unit: f64,
    periodic: bool,
}

/// Where each lane of a scalar lies.
#[derive(Clone, Copy)]
pub struct Place<T> {
    pub piece: [usize; MAX_LANES],
    /// The distance from the piece's first edge. Piece 0 measures from its only edge.
    pub offset: T,
}

impl Pieces {
    /// At least two strictly increasing edges. If `periodic`, the outer pieces are never used.
    pub fn new(edges: Vec<f64>, periodic: bool) -> Self {
        let cells = 2 * edges.len();
        let cells_per_unit = cells as f64 / (edges[edges.len() - 1] - edges[0]);
        let mut pieces = Self { edges, edges_before_cell: vec![0; cells + 1], cells_per_unit, periodic };
        let cell_of_edge: Vec<usize> = pieces.edges.iter().map(|&edge| pieces.cell(edge)).collect();
        for (cell, count) in pieces.edges_before_cell.iter_mut().enumerate() {
            *count = cell_of_edge.partition_point(|&other| other < cell);
        }
        pieces
    }

    pub fn edges(&self) -> &[f64] {
        &self.edges
    }

    pub fn is_periodic(&self) -> bool {
        self.periodic
    }

    #[inline(always)]
    pub fn range(&self) -> [f64; 2] {
        [self.edges[0], self.edges[self.edges.len() - 1]]
    }

    #[inline(always)]
    fn cell(&self, x: f64) -> usize {
        (((x - self.edges[0]) * self.cells_per_unit) as usize).min(self.edges_before_cell.len() - 2)
    }

    /// The piece that holds `x`, and the point that the piece's offsets are measured from.
    #[inline(always)]
    fn find(&self, x: f64) -> (usize, f64) {
        let [low, high] = self.range();
        let mut shift = 0.0;
        if x < low || x > high {
            if !self.periodic {
                return if x < low { (0, low) } else { (self.edges.len(), high) };
            }
            shift = ((x - low) / (high - low)).floor() * (high - low);
        }
        let x = x - shift;
        let cell = self.cell(x);
        let (first, end) = (self.edges_before_cell[cell], self.edges_before_cell[cell + 1]);
        let passed = first + self.edges[first..end].partition_point(|&edge| edge <= x);
        let piece = passed.max(1).min(self.edges.len() - 1);
        (piece, self.edges[piece - 1] + shift)
    }

    /// Takes constant time unless the edges are very unevenly spaced, and logarithmic time at worst.
    #[inline(always)]
    pub fn locate<T: Real>(&self, x: T) -> Place<T> {
        const { assert!(T::LANES <= MAX_LANES) };
        let (mut piece, mut origin) = ([0; MAX_LANES], [0.0; MAX_LANES]);
        for lane in 0..T::LANES {
            (piece[lane], origin[lane]) = self.find(x.lane(lane));
        }
        Place { piece, offset: x - T::gather(|lane| origin[lane]) }
    }
}

impl<T: Real> Place<T> {
    /// Value, slope and curvature of polynomial `which`, where `table` holds `per_piece` polynomials for
    /// each piece, each of `terms` coefficients in ascending powers of the offset.
    #[inline(always)]
    pub fn polynomial(&self, table: &[f64], per_piece: usize, which: usize, terms: usize) -> [T; 3] {
        horner(
            terms,
            self.offset,
            #[inline(always)]
            |power| T::gather(|lane| table[(self.piece[lane] * per_piece + which) * terms + power]),
        )
    }
}

/// Value, slope and curvature at `x` of a polynomial of at least two terms.
#[inline(always)]
pub fn horner<T: Real>(terms: usize, x: T, coefficient: impl Fn(usize) -> T) -> [T; 3] {
    let mut slope = coefficient(terms - 1);
    let mut value = slope * x + coefficient(terms - 2);
    let mut half_curvature = T::ZERO;
    for power in (0..terms - 2).rev() {
        half_curvature = half_curvature * x + slope;
        slope = slope * x + value;
        value = value * x + coefficient(power);
    }
    [value, slope, half_curvature + half_curvature]
}

#[cfg(test)]
mod tests {
    use super::Pieces;

    #[test]
    fn the_table_agrees_with_a_linear_search_on_uneven_edges() {
        let edges: Vec<f64> = (0..60).map(|k| 1.3f64.powi(k) * 1e-5 - 2.0).collect();
        let pieces = Pieces::new(edges.clone(), false);
        for &edge in &edges {
            for x in [edge.next_down(), edge, edge.next_up(), edge + 1e-6] {
                let passed = edges.iter().filter(|&&other| other <= x).count();
                let wanted = if x == edges[59] { 59 } else { passed };
                assert_eq!(pieces.locate(x).piece[0], wanted, "at {x}");
            }
        }
        assert!(pieces.locate(f64::NAN).offset.is_nan());
    }
}
