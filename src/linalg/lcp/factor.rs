//! A Cholesky factor that gains and loses rows in O(n²), stored in 4x4 tiles.
//!
//! It solves for four right-hand sides at once, a quad for each slot. That takes little longer than one, whose
//! operations would wait for each other.

use multiversion::multiversion;

pub type Quad = [f64; 4];
/// Four columns of four rows.
pub type Tile = [Quad; 4];

/// `sum + factor * quad`.
#[inline(always)]
pub fn add_scaled(sum: Quad, factor: f64, quad: Quad) -> Quad {
    [
        sum[0] + factor * quad[0],
        sum[1] + factor * quad[1],
        sum[2] + factor * quad[2],
        sum[3] + factor * quad[3],
    ]
}

#[inline(always)]
pub fn scaled(factor: f64, quad: Quad) -> Quad {
    [factor * quad[0], factor * quad[1], factor * quad[2], factor * quad[3]]
}

/// The lower triangle `L`. A removed row leaves an empty slot, whose entry of every solution is zero.
#[derive(Clone, Default)]
pub struct Factor {
    /// The part below the diagonal, a row of tiles after another.
    tiles: Vec<Tile>,
    /// One over the diagonal; zero in an empty slot.
    inverse: Vec<Quad>,
    /// For each row of tiles, the first that is not zero. Chains and stacks give a narrow band.
    first: Vec<usize>,
    slots: usize,
}

#[inline(always)]
fn row_start(block: usize) -> usize {
    block * (block + 1) / 2
}

impl Factor {
    pub fn clear(&mut self) {
        self.tiles.clear();
        self.inverse.clear();
        self.first.clear();
        self.slots = 0;
    }

    /// The number of slots, empty ones included.
    pub fn slots(&self) -> usize {
        self.slots
    }

    /// Adds the last rows of a tile, up to lane `end`. Each has its own lane of `columns`, the matrix's entries
    /// against the slots, which are overwritten. `corner` holds their entries against each other, and `least` a
    /// lower bound on each pivot, which round-off may break.
    pub fn extend(&mut self, end: usize, columns: &mut [Tile], corner: Tile, least: Quad) {
        extend(self, end, columns, corner, least);
    }

    /// Empties a slot. `work` is scratch.
    pub fn remove(&mut self, slot: usize, work: &mut Vec<Quad>) {
        let (block, lane) = (slot / 4, slot % 4);
        self.tiles[row_start(block)..=row_start(block) + block]
            .iter_mut()
            .flatten()
            .for_each(|column| column[lane] = 0.0);
        self.inverse[block][lane] = 0.0;
        work.clear();
        work.resize(self.inverse.len(), [0.0; 4]);
        for below in block..work.len() {
            work[below] = std::mem::take(&mut self.tiles[row_start(below) + block][lane]);
        }
        absorb(self, slot + 1, work);
        while self.slots > 0 && self.inverse.as_flattened()[self.slots - 1] == 0.0 {
            self.slots -= 1;
        }
        let blocks = self.slots.div_ceil(4);
        self.tiles.truncate(row_start(blocks));
        self.inverse.truncate(blocks);
        self.first.truncate(blocks);
    }

    /// `x ← (L Lᵀ)⁻¹ x`.
    pub fn solve(&self, x: &mut [Tile]) {
        solve(self, x);
    }

    /// `x ← L⁻¹ x`. Returns the first tile that is not zero.
    #[inline(always)]
    fn forward(&self, x: &mut [Tile]) -> usize {
        let start = x.iter().position(|tile| *tile != [[0.0; 4]; 4]).unwrap_or(x.len());
        for block in start..x.len() {
            let row = &self.tiles[row_start(block)..=row_start(block) + block];
            let (from, mut rest) = (start.max(self.first[block]), x[block]);
            for (tile, known) in row[from..block].iter().zip(&x[from..block]) {
                for k in 0..4 {
                    rest = subtract_outer(rest, tile[k], known[k]);
                }
            }
            for k in 0..4 {
                rest[k] = scaled(self.inverse[block][k], rest[k]);
                for below in k + 1..4 {
                    rest[below] = add_scaled(rest[below], -row[block][k][below], rest[k]);
                }
            }
            x[block] = rest;
        }
        start
    }
}

/// Takes `factors[k] * quad` from each quad `k` of a tile.
#[inline(always)]
fn subtract_outer(tile: Tile, factors: Quad, quad: Quad) -> Tile {
    let less = |k: usize| {
        let (from, part) = (tile[k], scaled(factors[k], quad));
        [from[0] - part[0], from[1] - part[1], from[2] - part[2], from[3] - part[3]]
    };
    [less(0), less(1), less(2), less(3)]
}

#[multiversion(targets("x86_64+avx2"))]
fn extend(factor: &mut Factor, end: usize, columns: &mut [Tile], mut corner: Tile, least: Quad) {
    let start = factor.forward(columns);
    let (block, first_lane) = (factor.slots / 4, factor.slots % 4);
    if first_lane == 0 {
        factor.tiles.resize(row_start(block + 1), [[0.0; 4]; 4]);
        factor.inverse.push([0.0; 4]);
        factor.first.push(block);
    }
    factor.first[block] = factor.first[block].min(start);
    for (tile, solved) in factor.tiles[row_start(block) + start..].iter_mut().zip(&columns[start..]) {
        for k in 0..4 {
            tile[k] = add_scaled(tile[k], 1.0, solved[k]);
            corner = subtract_outer(corner, solved[k], solved[k]);
        }
    }
    let own = &mut factor.tiles[row_start(block) + block];
    for lane in first_lane..end {
        let inverse = 1.0 / corner[lane][lane].max(least[lane]).sqrt();
        factor.inverse[block][lane] = inverse;
        own[lane] = scaled(inverse, corner[lane]);
        own[lane][..=lane].fill(0.0);
        corner = subtract_outer(corner, own[lane], own[lane]);
    }
    factor.slots = 4 * block + end;
}

#[multiversion(targets("x86_64+avx2"))]
fn solve(factor: &Factor, x: &mut [Tile]) {
    factor.forward(x);
    for block in (0..x.len()).rev() {
        let row = &factor.tiles[row_start(block)..=row_start(block) + block];
        let mut known = x[block];
        for k in (0..4).rev() {
            known[k] = scaled(factor.inverse[block][k], known[k]);
            for above in 0..k {
                known[above] = add_scaled(known[above], -row[block][above][k], known[k]);
            }
        }
        x[block] = known;
        let from = factor.first[block];
        for (tile, rest) in row[from..block].iter().zip(&mut x[from..block]) {
            for k in 0..4 {
                let pair = |j: usize| add_scaled(scaled(tile[k][j], known[j]), tile[k][j + 1], known[j + 1]);
                rest[k] = add_scaled(rest[k], -1.0, add_scaled(pair(0), 1.0, pair(2)));
            }
        }
    }
}

/// Adds `spare spareᵀ` to `L Lᵀ` by Givens rotations, where `spare` is zero before slot `from`.
#[multiversion(targets("x86_64+avx2"))]
fn absorb(factor: &mut Factor, from: usize, spare: &mut [Quad]) {
    for slot in from..factor.slots {
        let (block, lane) = (slot / 4, slot % 4);
        let tangent = std::mem::take(&mut spare[block][lane]) * factor.inverse[block][lane];
        if tangent == 0.0 {
            continue;
        }
        let cosine = 1.0 / (1.0 + tangent * tangent).sqrt();
        factor.inverse[block][lane] *= cosine;
        for below in (block..spare.len()).filter(|&below| factor.first[below] <= block) {
            let column = &mut factor.tiles[row_start(below) + block][lane];
            let (old, extra) = (*column, spare[below]);
            *column = scaled(cosine, add_scaled(old, tangent, extra));
            spare[below] = scaled(cosine, add_scaled(extra, -tangent, old));
        }
    }
}
