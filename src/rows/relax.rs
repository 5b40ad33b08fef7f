//! Gauss-Seidel sweeps over an island's contacts, sped up by conjugate directions.
//!
//! A sweep costs a tenth of a factorization and soon finds which contacts open, stick and slide. It is slow to carry
//! a load through many bodies, or from a heavy one to a light one.

use std::array::from_fn;
use std::ops::Range;

use multiversion::multiversion;

use super::island::{Part, SLOWEST, Task};
use super::sweep::Sweep;
use super::{Pace, Rows, System};
use crate::error::{Result, reserve};
use crate::linalg::lcp::{Quad, add_scaled, refill};

/// No lever is taken to multiply a load by more than this.
const GREATEST_LEVER: f64 = 1e3;

#[derive(Clone, Copy)]
enum Law {
    Bounds,
    /// A normal and two tangents.
    Cone(f64),
    /// The rows of twisting and rolling, which follow their cone.
    Spin([f64; 2]),
}

/// Up to four rows.
#[derive(Clone)]
struct Block {
    law: Law,
    rows: Range<usize>,
    entries: Range<usize>,
    /// The slack without any impulses.
    free: Quad,
    compliance: Quad,
    /// Its own part of `Z Zᵀ`, and the diagonal of that.
    own: [Quad; 4],
    mobilities: Quad,
    /// The change of each row's impulse for a unit of slack.
    masses: Quad,
    impulses: Quad,
    /// What the last sweep did to the impulses, and the conjugate direction.
    change: Quad,
    direction: Quad,
}

#[derive(Clone, Default)]
pub struct Relaxation {
    blocks: Vec<Block>,
    entries: Vec<(usize, Quad)>,
    /// `Zᵀ` times the impulses: now, before the last sweep, and for the direction.
    image: Vec<f64>,
    before: Vec<f64>,
    direction: Vec<f64>,
    /// The energies of the last two sweeps' changes.
    sizes: [f64; 2],
}

/// What a sweep met, in m/s.
#[derive(Clone, Copy, Default)]
pub struct Swept {
    /// The root of the summed squares of the slacks that it corrected.
    pub miss: f64,
    /// The fastest slip under load.
    pub slip: f64,
}

impl Relaxation {
    pub fn pose(&mut self, system: &System, rows: &Rows, part: &Part, sweep: &mut Sweep) -> Result<()> {
        let columns = sweep.number(system, part);
        self.blocks.clear();
        self.entries.clear();
        for group in part.groups(rows) {
            let (count, is_cone) = (group.rows.len(), group.friction > 0.0);
            let (first, width) = (self.blocks.len(), if is_cone { 3 } else { 4 });
            reserve(&mut self.blocks, count.div_ceil(width))?;
            let mut largest = 1e-3 / part.mass;
            for start in (0..count).step_by(width) {
                let own = start..count.min(start + width);
                let entries = sweep.entries(system, rows, group, own.clone());
                reserve(&mut self.entries, entries.len())?;
                let mut block = Block {
                    law: match (is_cone, start) {
                        (false, _) => Law::Bounds,
                        (true, 0) => Law::Cone(group.friction),
                        _ => Law::Spin([group.twisting, group.rolling]),
                    },
                    rows: group.rows.start + own.start..group.rows.start + own.end,
                    entries: self.entries.len()..self.entries.len() + entries.len(),
                    free: [0.0; 4],
                    compliance: [0.0; 4],
                    own: entries.iter().fold([[0.0; 4]; 4], |sum, (_, quad)| {
                        from_fn(|k| add_scaled(sum[k], quad[k], *quad))
                    }),
                    mobilities: [0.0; 4],
                    masses: [0.0; 4],
                    impulses: [0.0; 4],
                    change: [0.0; 4],
                    direction: [0.0; 4],
                };
                self.entries.extend_from_slice(entries);
                for (lane, k) in own.enumerate() {
                    let row = &rows.rows[group.rows.start + k];
                    block.free[lane] =
                        row.value + rows.rate(system.model, group, k, system.twists, system.rates);
                    (block.compliance[lane], block.impulses[lane]) = (row.compliance, row.impulse);
                    largest = block.own[lane][lane].max(largest);
                }
                self.blocks.push(block);
            }
            for block in &mut self.blocks[first..] {
                for lane in 0..block.rows.len() {
                    block.compliance[lane] += group.softness * largest;
                    block.mobilities[lane] = block.own[lane][lane];
                }
                let mut mobilities: Quad =
                    from_fn(|lane| block.mobilities[lane].max(1e-3 / part.mass) + block.compliance[lane]);
                if is_cone && block.rows.len() > 1 {
                    // A disc's two rows need one mobility, or its impulse would not come to oppose the slip.
                    let (a, b) = (block.rows.len() - 2, block.rows.len() - 1);
                    let most = mobilities[a].max(mobilities[b]);
                    (mobilities[a], mobilities[b]) = (most, most);
                }
                block.masses = mobilities.map(|mobility| 1.0 / mobility);
            }
        }
        refill(&mut self.image, columns, 0.0);
        refill(&mut self.direction, columns, 0.0);
        self.blocks
            .iter()
            .for_each(|block| spread(&self.entries[block.entries.clone()], block.impulses, &mut self.image));
        self.sizes = [0.0; 2];
        Ok(())
    }

    /// The fastest approach that a contact would have without any impulses.
    pub fn approach(&self) -> f64 {
        self.blocks
            .iter()
            .filter(|block| matches!(block.law, Law::Cone(_)))
            .fold(0.0, |most, block| (-block.free[0]).max(most))
    }

    /// Whether the first guess is mostly forces that cancel each other, as a past jam leaves them. Neither sweeps nor
    /// Newton's method would ever shed those. The island has this `mass`.
    pub fn is_wedged(&self, mass: f64) -> bool {
        let cones = self.blocks.iter().filter(|block| matches!(block.law, Law::Cone(_)));
        let load = cones.fold(0.0, |most, block| block.impulses[0].max(most));
        let speeds = self.blocks.iter().flat_map(|block| block.free).map(f64::abs);
        load > GREATEST_LEVER * mass * speeds.fold(SLOWEST, f64::max)
    }

    /// The largest change that the last sweep made to a row, against the speed that its block's first impulse gives, or
    /// a hundredth of the greatest such speed.
    pub fn error(&self) -> f64 {
        let speed = |block: &Block| block.impulses[0].abs() * block.mobilities[0];
        let least = self.blocks.iter().fold(SLOWEST, |least, block| least.max(0.01 * speed(block)));
        let error = |block: &Block| {
            let changes =
                block.change.iter().zip(block.mobilities).map(|(change, mobility)| change.abs() * mobility);
            changes.sum::<f64>() / (speed(block) + least)
        };
        self.blocks.iter().map(error).max_by(f64::total_cmp).unwrap_or(0.0)
    }

    pub fn sweep(&mut self, rows: &Rows, pace: &mut Pace) -> Result<Swept> {
        pace.spend(2 * self.entries.len())?;
        Ok(sweep(self, rows))
    }

    /// Sweeps until the `miss` is at most `enough`, and says whether it came to that. The rows take the impulses.
    pub fn sweep_until(&mut self, mut miss: f64, enough: f64, most: usize, task: &mut Task) -> Result<bool> {
        for _ in 0..most {
            if miss <= enough {
                break;
            }
            miss = self.sweep(task.rows, task.pace)?.miss;
        }
        let rows = &mut *task.rows;
        for block in &self.blocks {
            rows.rows[block.rows.clone()]
                .iter_mut()
                .zip(block.impulses)
                .for_each(|(row, impulse)| row.impulse = impulse);
        }
        Ok(miss <= enough)
    }
}

#[inline(always)]
fn spread(entries: &[(usize, Quad)], impulses: Quad, image: &mut [f64]) {
    for (column, quad) in entries {
        let at = |k: usize| quad[k] * impulses[k];
        image[*column] += (at(0) + at(2)) + (at(1) + at(3));
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn sweep(relaxation: &mut Relaxation, rows: &Rows) -> Swept {
    let Relaxation { blocks, entries, image, before, direction, sizes } = relaxation;
    // Fletcher and Reeves' share of the last direction, with a restart whenever a sweep changed more than the last.
    let [last, size] = *sizes;
    let share = if size < last { size / last } else { 0.0 };
    if size > 0.0 {
        for block in blocks.iter_mut() {
            block.impulses = add_scaled(block.impulses, share, block.direction);
            block.direction = add_scaled(block.change, share, block.direction);
        }
        for ((now, before), direction) in image.iter_mut().zip(&*before).zip(direction) {
            *now += share * *direction;
            *direction = *now - before;
        }
    }
    before.clone_from(image);

    let (mut misses, mut energies, mut normal, mut squared_slip) = ([0.0; 4], [0.0; 4], 0.0, 0.0);
    for block in blocks {
        let (entries, old) = (&entries[block.entries.clone()], block.impulses);
        let mut halves = [block.free, from_fn(|k| block.compliance[k] * old[k])];
        for pair in entries.chunks(2) {
            for (half, (column, quad)) in halves.iter_mut().zip(pair) {
                *half = add_scaled(*half, image[*column], *quad);
            }
        }
        let (mut slack, mut new) = (add_scaled(halves[0], 1.0, halves[1]), old);
        let mut relax = |lane: usize, lower: f64, upper: f64| {
            new[lane] = (old[lane] - block.masses[lane] * slack[lane]).max(lower).min(upper);
            slack = add_scaled(slack, new[lane] - old[lane], block.own[lane]);
            new[lane]
        };
        let (first, radius) = match block.law {
            Law::Bounds => {
                for (lane, row) in rows.rows[block.rows.clone()].iter().enumerate() {
                    relax(lane % 4, row.bounds[0], row.bounds[1]);
                }
                (3, 0.0)
            }
            Law::Cone(friction) => {
                normal = relax(0, 0.0, f64::INFINITY);
                (1, friction * normal)
            }
            Law::Spin([twisting, rolling]) => {
                if twisting > 0.0 {
                    relax(0, -twisting * normal, twisting * normal);
                }
                (if rolling > 0.0 { usize::from(twisting > 0.0) } else { 3 }, rolling * normal)
            }
        };
        if first < 3 {
            let [a, b] = [first, first + 1].map(|lane| old[lane] - block.masses[lane] * slack[lane]);
            let (squared, mut kept) = (a * a + b * b, 1.0);
            if squared > radius * radius {
                kept = radius / squared.sqrt();
                if radius > 0.0 {
                    squared_slip = (slack[first].powi(2) + slack[first + 1].powi(2)).max(squared_slip);
                }
            }
            (new[first], new[first + 1]) = (kept * a, kept * b);
        }
        (block.impulses, block.change) = (new, add_scaled(new, -1.0, old));
        if block.change != [0.0; 4] {
            spread(entries, block.change, image);
            energies = from_fn(|k| energies[k] + block.change[k].powi(2) * block.mobilities[k]);
            misses = from_fn(|k| misses[k] + (block.change[k] * block.mobilities[k]).powi(2));
        }
    }
    *sizes = [size, energies.iter().sum()];
    Swept { miss: misses.iter().sum::<f64>().sqrt(), slip: squared_slip.sqrt() }
}
