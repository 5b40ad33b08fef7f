//! A Cholesky factor that gains and loses rows in O(n²), stored in 4x4 tiles.

use multiversion::multiversion;

/// Four consecutive entries of a vector.
pub type Quad = [f64; 4];
/// Four columns of four rows.
type Tile = [Quad; 4];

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
fn add_product(sum: Quad, a: Quad, b: Quad) -> Quad {
    [sum[0] + a[0] * b[0], sum[1] + a[1] * b[1], sum[2] + a[2] * b[2], sum[3] + a[3] * b[3]]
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

    /// Adds a last row. `column` holds the matrix's entries against the slots, padded with zeros to whole
    /// quads, and is overwritten. `least` is a lower bound on the pivot, which round-off may break.
    pub fn push(&mut self, column: &mut [Quad], diagonal: f64, least: f64) {
        push(self, column, diagonal, least);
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
    pub fn solve(&self, x: &mut [Quad]) {
        solve(self, x);
    }

    /// `x ← L⁻¹ x`. Returns the first quad that is not zero.
    #[inline(always)]
    fn forward(&self, x: &mut [Quad]) -> usize {
        let start = x.iter().position(|quad| *quad != [0.0; 4]).unwrap_or(x.len());
        for block in start..x.len() {
            let row = &self.tiles[row_start(block)..=row_start(block) + block];
            let from = start.max(self.first[block]);
            let mut sums = [[0.0; 4]; 4];
            for (tile, known) in row[from..block].iter().zip(&x[from..block]) {
                for k in 0..4 {
                    sums[k] = add_scaled(sums[k], known[k], tile[k]);
                }
            }
            let sum = add_scaled(add_scaled(sums[0], 1.0, sums[1]), 1.0, add_scaled(sums[2], 1.0, sums[3]));
            let (rest, own, inverse) = (add_scaled(x[block], -1.0, sum), &row[block], self.inverse[block]);
            let a = rest[0] * inverse[0];
            let b = (rest[1] - own[0][1] * a) * inverse[1];
            let c = (rest[2] - own[0][2] * a - own[1][2] * b) * inverse[2];
            let d = (rest[3] - own[0][3] * a - own[1][3] * b - own[2][3] * c) * inverse[3];
            x[block] = [a, b, c, d];
        }
        start
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn push(factor: &mut Factor, column: &mut [Quad], diagonal: f64, least: f64) {
    let start = factor.forward(column);
    let (block, lane) = (factor.slots / 4, factor.slots % 4);
    if lane == 0 {
        factor.tiles.resize(row_start(block + 1), [[0.0; 4]; 4]);
        factor.inverse.push([0.0; 4]);
        factor.first.push(block);
    }
    factor.first[block] = factor.first[block].min(start);
    let mut squares = [0.0; 4];
    for (tile, &quad) in factor.tiles[row_start(block) + start..].iter_mut().zip(&column[start..]) {
        squares = add_product(squares, quad, quad);
        for k in 0..4 {
            tile[k][lane] = quad[k];
        }
    }
    let pivot = diagonal - ((squares[0] + squares[1]) + (squares[2] + squares[3]));
    factor.inverse[block][lane] = 1.0 / pivot.max(least).sqrt();
    factor.slots += 1;
}

#[multiversion(targets("x86_64+avx2"))]
fn solve(factor: &Factor, x: &mut [Quad]) {
    factor.forward(x);
    for block in (0..x.len()).rev() {
        let mut sums = [[0.0; 4]; 4];
        for below in (block + 1..x.len()).rev().filter(|&below| factor.first[below] <= block) {
            let tile = &factor.tiles[row_start(below) + block];
            for k in 0..4 {
                sums[k] = add_product(sums[k], tile[k], x[below]);
            }
        }
        let rest = |k: usize| x[block][k] - ((sums[k][0] + sums[k][1]) + (sums[k][2] + sums[k][3]));
        let (own, inverse) = (&factor.tiles[row_start(block) + block], factor.inverse[block]);
        let d = rest(3) * inverse[3];
        let c = (rest(2) - own[2][3] * d) * inverse[2];
        let b = (rest(1) - own[1][3] * d - own[1][2] * c) * inverse[1];
        let a = (rest(0) - own[0][3] * d - own[0][2] * c - own[0][1] * b) * inverse[0];
        x[block] = [a, b, c, d];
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
            *column = add_scaled([0.0; 4], cosine, add_scaled(old, tangent, extra));
            spare[below] = add_scaled([0.0; 4], cosine, add_scaled(extra, -tangent, old));
        }
    }
}
