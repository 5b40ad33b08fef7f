//! The factorization of a tree whose links and joints are also tied by blocks `B` between them.
//!
//! A link without children has the twist `V = X V_parent + S u`. Putting that in leaves `Ω = SᵀA S + K = L Lᵀ` for
//! its rates `u`, and a block `U_j` between them and each neighbour `j`. Eliminating `u` then takes `U_jᵀ Ω⁻¹ U_k`
//! from each `B_jk`. Without any `B` this is [`crate::tree::Tree`].

use std::array::from_fn;

use multiversion::multiversion;

use super::pattern::{NONE, Pattern, Step};
use crate::error::{Result, reserve};
use crate::rows::{Pace, System};
use crate::spatial::{Twist, Vec3};

pub type Six = [f64; 6];
/// A row for each unknown of the earlier node.
type Block = [Six; 6];

const ZERO: Block = [[0.0; 6]; 6];

/// `sum + factor * row`.
#[inline(always)]
pub fn plus(sum: Six, factor: f64, row: Six) -> Six {
    let at = |k: usize| sum[k] + factor * row[k];
    [at(0), at(1), at(2), at(3), at(4), at(5)]
}

#[inline(always)]
pub fn times(factor: f64, row: Six) -> Six {
    let at = |k: usize| factor * row[k];
    [at(0), at(1), at(2), at(3), at(4), at(5)]
}

#[inline(always)]
pub fn dot(a: Six, b: Six) -> f64 {
    let at = |k: usize| a[k] * b[k];
    (at(0) + at(2) + at(4)) + (at(1) + at(3) + at(5))
}

#[inline(always)]
fn transposed(block: &Block) -> Block {
    let row = |k: usize| [block[0][k], block[1][k], block[2][k], block[3][k], block[4][k], block[5][k]];
    [row(0), row(1), row(2), row(3), row(4), row(5)]
}

/// `Xᵀ B`, for a link at `r` from its parent.
#[inline(always)]
fn carried(&[a, b, c, x, y, z]: &Block, r: Vec3) -> Block {
    [plus(plus(a, r.y, z), -r.z, y), plus(plus(b, r.z, x), -r.x, z), plus(plus(c, r.x, y), -r.y, x), x, y, z]
}

/// The sum of the first `count` rows, each times its weight.
#[inline(always)]
fn combined(weights: Six, rows: &Block, count: usize) -> Six {
    let mut sum = [0.0; 6];
    for k in 0..count {
        sum = plus(sum, weights[k], rows[k]);
    }
    sum
}

/// Blocks that count as zero until they are first written, so that rows which do not act cost nothing.
#[derive(Clone, Default)]
pub struct Blocks {
    values: Vec<Block>,
    used: Vec<bool>,
}

impl Blocks {
    fn clear(&mut self, count: usize) -> Result<()> {
        let more = count.saturating_sub(self.values.len());
        reserve(&mut self.values, more)?;
        self.values.resize(self.values.len() + more, ZERO);
        self.used.clear();
        reserve(&mut self.used, count)?;
        self.used.resize(count, false);
        Ok(())
    }

    #[inline(always)]
    fn entry(&mut self, index: usize) -> &mut Block {
        if !std::mem::replace(&mut self.used[index], true) {
            self.values[index] = ZERO;
        }
        &mut self.values[index]
    }

    #[inline(always)]
    fn get(&self, index: usize) -> Option<&Block> {
        self.used[index].then(|| &self.values[index])
    }

    #[inline(always)]
    fn add(&mut self, index: usize, block: &Block) {
        let sum = self.entry(index);
        for k in 0..6 {
            sum[k] = plus(sum[k], 1.0, block[k]);
        }
    }

    /// Adds `Σ left[k] right[k]ᵀ`.
    #[inline(always)]
    pub fn add_products(&mut self, index: usize, left: &[Six], right: &[Six]) {
        let sum = self.entry(index);
        for i in 0..6 {
            let mut row = sum[i];
            for (left, right) in left.iter().zip(right) {
                row = plus(row, left[i], *right);
            }
            sum[i] = row;
        }
    }

    pub fn copy_from(&mut self, other: &Self) -> Result<()> {
        self.clear(other.used.len())?;
        self.used.copy_from_slice(&other.used);
        for index in (0..other.used.len()).filter(|&index| other.used[index]) {
            self.values[index] = other.values[index];
        }
        Ok(())
    }

    /// Leaves the links' own blocks alone.
    pub fn reset(&mut self, system: &System, pattern: &Pattern) -> Result<()> {
        self.clear(pattern.columns.len())?;
        for step in &pattern.steps {
            let (own, index) = (&system.blocks[step.link], pattern.blocks_of(step.node).start);
            (self.values[index], self.used[index]) = (from_fn(|k| own.column(k).to_array()), true);
        }
        Ok(())
    }
}

/// Factors `blocks` in place. A link's own block becomes `L`, with one over its diagonal, and its blocks with its
/// neighbours become `L⁻¹ U_j`.
#[multiversion(targets("x86_64+avx2"))]
pub fn factor(system: &System, pattern: &Pattern, blocks: &mut Blocks, pace: &mut Pace) -> Result<()> {
    for step in &pattern.steps {
        match system.model.links[step.link].nv {
            1 => eliminate(system, pattern, blocks, step, 1),
            3 => eliminate(system, pattern, blocks, step, 3),
            6 => eliminate(system, pattern, blocks, step, 6),
            count => eliminate(system, pattern, blocks, step, count.min(5)),
        }
        pace.spend(10 * pattern.blocks_of(step.node).len().pow(2))?;
    }
    Ok(())
}

#[inline(always)]
fn eliminate(system: &System, pattern: &Pattern, blocks: &mut Blocks, step: &Step, count: usize) {
    let (own, first) = (pattern.blocks_of(step.node), system.model.links[step.link].v);
    let others = own.start + 1 + usize::from(step.has_rates)..own.end;
    // The rates' blocks are as many as the twist's, less one.
    let of_rates = |index: usize| index + own.len() - 1;
    let mut axes = ZERO;
    for k in 0..count {
        axes[k] = system.frames.axes[first + k].to_array();
    }

    // `SᵀA` and `Ω`, with what the rows on the joint add.
    let (mut forces, mut pivots) = (ZERO, ZERO);
    for i in 0..count {
        forces[i] = combined(axes[i], &blocks.values[own.start], 6);
    }
    let mixed = if step.has_rates { blocks.get(own.start + 1).map(transposed) } else { None };
    if let Some(block) = step.has_rates.then(|| blocks.get(own.end)).flatten() {
        pivots = *block;
    }
    for i in 0..count {
        for j in 0..i + 1 {
            pivots[i][j] += dot(forces[i], axes[j]);
            if let Some(mixed) = &mixed {
                pivots[i][j] += dot(mixed[i], axes[j]) + dot(mixed[j], axes[i]);
            }
            if i - j < 3 {
                pivots[i][j] += system.tree.joint_rows[first + i][i - j];
            }
            for k in 0..j {
                pivots[i][j] -= pivots[i][k] * pivots[j][k];
            }
            if j < i {
                pivots[i][j] *= pivots[j][j];
            }
        }
        // Ties can only add to the tree's own pivot, whatever round-off says.
        let (inverse, most) = (1.0 / pivots[i][i], system.tree.pivots[first + i].inverse);
        pivots[i][i] = if inverse > 0.0 && inverse < most { inverse } else { most }.sqrt();
    }

    if step.parent != NONE {
        let (offset, to_parent) =
            (system.frames.links[step.link].offset, pattern.block(step.node, step.parent));
        let parent = pattern.blocks_of(step.parent).start;
        for index in others.clone() {
            let (Some(block), node) = (blocks.get(index), pattern.columns[index]) else { continue };
            let passed = carried(block, offset);
            if node >= step.parent {
                blocks.add(pattern.block(step.parent, node), &passed);
            }
            if node <= step.parent {
                blocks.add(pattern.block(node, step.parent), &transposed(&passed));
            }
        }
        let shifted = transposed(&carried(&blocks.values[own.start], offset));
        blocks.add(parent, &carried(&shifted, offset));
        blocks.add(to_parent, &shifted);
        if mixed.is_some() {
            blocks.add(of_rates(to_parent), &transposed(&carried(&blocks.values[own.start + 1], offset)));
        }
    }
    blocks.values[own.start] = pivots;

    for index in others.clone() {
        let direct = step.has_rates && blocks.used[of_rates(index)];
        if !direct && !blocks.used[index] {
            continue;
        }
        let mut rows = if direct { blocks.values[of_rates(index)] } else { ZERO };
        for i in 0..count {
            if let Some(block) = blocks.get(index) {
                rows[i] = plus(rows[i], 1.0, combined(axes[i], block, 6));
            }
            for j in 0..i {
                rows[i] = plus(rows[i], -pivots[i][j], rows[j]);
            }
            rows[i] = times(pivots[i][i], rows[i]);
        }
        (blocks.values[index], blocks.used[index]) = (rows, count > 0);
    }

    let ((values, later), (used, later_used)) =
        (blocks.values.split_at_mut(own.end), blocks.used.split_at_mut(own.end));
    for index in others.clone().filter(|&index| used[index]) {
        let (left, mut target) = (&values[index], pattern.blocks_of(pattern.columns[index]).start);
        for second in (index..others.end).filter(|&second| used[second]) {
            while pattern.columns[target] != pattern.columns[second] {
                target += 1;
            }
            let (sum, right) = (&mut later[target - own.end], values[second]);
            if !std::mem::replace(&mut later_used[target - own.end], true) {
                *sum = ZERO;
            }
            for i in 0..6 {
                let mut row = sum[i];
                for k in 0..count {
                    row = from_fn(|j| row[j] - left[k][i] * right[k][j]);
                }
                sum[i] = row;
            }
        }
    }
}

/// `nodes` come in as wrenches and torques, and leave as twists and rates.
#[multiversion(targets("x86_64+avx2"))]
pub fn solve(system: &System, pattern: &Pattern, blocks: &Blocks, nodes: &mut [Six]) {
    for step in &pattern.steps {
        match system.model.links[step.link].nv {
            1 => reduce(system, pattern, blocks, step, 1, nodes),
            6 => reduce(system, pattern, blocks, step, 6, nodes),
            count => reduce(system, pattern, blocks, step, count.min(5), nodes),
        }
    }
    for step in pattern.steps.iter().rev() {
        match system.model.links[step.link].nv {
            1 => expand(system, pattern, blocks, step, 1, nodes),
            6 => expand(system, pattern, blocks, step, 6, nodes),
            count => expand(system, pattern, blocks, step, count.min(5), nodes),
        }
    }
}

/// Passes a link's load on to its parent and neighbours, and leaves `L⁻¹(Sᵀb + t)` in its place.
#[inline(always)]
fn reduce(system: &System, pattern: &Pattern, blocks: &Blocks, step: &Step, count: usize, nodes: &mut [Six]) {
    let (own, first) = (pattern.blocks_of(step.node), system.model.links[step.link].v);
    let (wrench, pivots) = (nodes[step.node], &blocks.values[own.start]);
    let mut torques = if step.has_rates { nodes[step.node + 1] } else { [0.0; 6] };
    for i in 0..count {
        torques[i] += dot(system.frames.axes[first + i].to_array(), wrench);
        for j in 0..i {
            torques[i] -= pivots[i][j] * torques[j];
        }
        torques[i] *= pivots[i][i];
    }
    nodes[step.node] = torques;
    if step.parent != NONE {
        let passed = Twist::from_slice(&wrench).force_from(system.frames.links[step.link].offset);
        nodes[step.parent] = plus(nodes[step.parent], 1.0, passed.to_array());
    }
    for index in own.start + 1 + usize::from(step.has_rates)..own.end {
        if let Some(block) = blocks.get(index) {
            let node = &mut nodes[pattern.columns[index]];
            *node = plus(*node, -1.0, combined(torques, block, count));
        }
    }
}

#[inline(always)]
fn expand(system: &System, pattern: &Pattern, blocks: &Blocks, step: &Step, count: usize, nodes: &mut [Six]) {
    let (own, first) = (pattern.blocks_of(step.node), system.model.links[step.link].v);
    let (mut rates, pivots) = (nodes[step.node], &blocks.values[own.start]);
    for index in own.start + 1 + usize::from(step.has_rates)..own.end {
        if let Some(block) = blocks.get(index) {
            let known = nodes[pattern.columns[index]];
            for i in 0..count {
                rates[i] -= dot(block[i], known);
            }
        }
    }
    let mut twist = nodes.get(step.parent).map_or([0.0; 6], |parent| {
        Twist::from_slice(parent).motion_at(system.frames.links[step.link].offset).to_array()
    });
    for i in (0..count).rev() {
        for j in i + 1..count {
            rates[i] -= pivots[j][i] * rates[j];
        }
        rates[i] *= pivots[i][i];
        twist = plus(twist, rates[i], system.frames.axes[first + i].to_array());
    }
    nodes[step.node] = twist;
    if step.has_rates {
        rates[count..].fill(0.0);
        nodes[step.node + 1] = rates;
    }
}
