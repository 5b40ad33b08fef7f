//! A solve of the tree and its rows as one operation of a tape, by the implicit function theorem.
//!
//! The rates `δ` and the rows' impulses `λ` were found elsewhere, and make some residuals vanish: the joints' torques
//! `r`, and for each row a mix `e` of slacks and impulses. Those are taped with `δ` and `λ` held. To keep them zero,
//!
//! ```text
//! A dδ = dr + Gᵀ dλ        W G dδ + C dλ = −de
//! ```
//!
//! where `A` is the factored tree and `G` are the rows' gradients.

use std::ops::Range;

use super::{HEAD, Recorder, Var};
use crate::kinematics::Frames;
use crate::model::Model;
use crate::real::Real;
use crate::spatial::{Twist, Wrench};
use crate::tolerances::REDUNDANT;
use crate::tree::Tree;

/// Up to this many freedoms, a dense inverse serves many vectors faster than the tree does.
const MOST_INVERTED: usize = 100;

/// One row, and the equation that stands at its place.
#[derive(Clone, Copy, Debug)]
pub struct Condition {
    pub slack: Var,
    /// The slack's slope by the row's own impulse, and more of that as a share of its group's largest mobility.
    pub compliance: f64,
    pub softness: Var,
    pub impulse: f64,
    /// The first row of its group.
    pub group: usize,
    /// The equation is `Σ weight · slack + Σ weight · impulse + rest = 0`, with these rows and weights.
    pub slacks: [(usize, f64); 2],
    pub impulses: [(usize, f64); 3],
    pub rest: Var,
}

#[derive(Clone, Debug, Default)]
pub struct Conditions {
    pub rows: Vec<Condition>,
    /// `G`, row by row.
    pub gradients: Vec<f64>,
}

/// The last `A⁻¹` that was worked out, and its factors' entries. A projection often has those of its stage.
#[derive(Default)]
pub(super) struct Inverse {
    entries: Vec<f64>,
    pivots: Vec<(f64, Wrench)>,
}

#[derive(Clone, Debug)]
pub(super) struct Solve {
    pub edges_before: usize,
    /// The memory of this solve and of all before it.
    pub bytes_so_far: usize,
    /// The nodes of `r` and `e`, and those of `δ` and `λ`.
    pub inputs: Vec<usize>,
    pub outputs: Range<usize>,
    frames: Frames,
    tree: Tree,
    /// Row by row: `G A⁻¹`, and the weights of its rows in each equation.
    responses: Vec<f64>,
    weights: Vec<[(usize, f64); 2]>,
    /// The slope of each row's slack by its softness.
    yields: Vec<f64>,
    /// Of the transpose of `W G A⁻¹ Gᵀ + C`.
    factors: Factors,
    wrenches: Vec<Wrench>,
    twists: Vec<Twist>,
    rates: Vec<f64>,
}

impl Recorder<'_> {
    /// Sets `solution` to `δ` and then `λ`, as variables. `torques` is `r`, and `rates` are the values of `δ`.
    ///
    /// Returns the largest change of a rate that the torques still call for, which is round-off if they are the ones
    /// that were solved.
    pub fn solve(
        &mut self,
        (model, frames, tree): (&Model, &Frames, &Tree),
        (torques, rates): (&[Var], &[f64]),
        conditions: &Conditions,
        solution: &mut Vec<Var>,
    ) -> f64 {
        let tape = &mut *self.tape;
        if tape.solved == tape.solves.len() {
            tape.solves.push(Solve::new(model));
        }
        let (before, count) =
            (tape.solves[..tape.solved].last().map_or(0, |solve| solve.bytes_so_far), conditions.rows.len());
        let solve = &mut tape.solves[tape.solved];
        solve.bytes_so_far = before + 300 * (model.links.len() + model.nv) + 8 * count * (count + model.nv);
        tape.solved += 1;
        solve.frames.links.copy_from_slice(&frames.links);
        solve.frames.axes.copy_from_slice(&frames.axes);
        solve.tree.pivots.copy_from_slice(&tree.pivots);
        solve.factor(model, conditions);

        solve.inputs.clear();
        solve.inputs.extend(torques.iter().map(|torque| torque.index()));
        solve.inputs.extend(conditions.rows.iter().zip(&solve.yields).map(|(row, &yielding)| {
            let [a, b] = row.slacks.map(|(other, weight)| (conditions.rows[other].slack, Var::of(weight)));
            (Var::dot([a.0, b.0, row.softness], [a.1, b.1, Var::of(yielding)]) + row.rest).index()
        }));
        let head = HEAD.get();
        solution.clear();
        solution
            .extend(rates.iter().chain(conditions.rows.iter().map(|row| &row.impulse)).map(|&x| Var::new(x)));
        (solve.edges_before, solve.outputs) =
            (head.used, head.nodes as usize..head.nodes as usize + solution.len());

        solve.rates.iter_mut().zip(torques).for_each(|(rate, torque)| *rate = torque.value);
        solve.respond(model);
        solve
            .rates
            .iter()
            .fold(0.0, |largest, rate| if rate.is_nan() { f64::INFINITY } else { rate.abs().max(largest) })
    }
}

impl Solve {
    fn new(model: &Model) -> Self {
        let twists = model.per_link(Twist::ZERO);
        Self {
            edges_before: 0,
            bytes_so_far: 0,
            inputs: Vec::new(),
            outputs: 0..0,
            frames: Frames::new(model),
            tree: Tree { blocks: Vec::new(), joint_rows: Vec::new(), ..Tree::new(model) },
            responses: Vec::new(),
            weights: Vec::new(),
            yields: Vec::new(),
            factors: Factors::default(),
            wrenches: twists.clone(),
            twists,
            rates: vec![0.0; model.nv],
        }
    }

    /// Multiplies the `rates` by `A⁻¹`.
    fn respond(&mut self, model: &Model) {
        self.wrenches.fill(Wrench::ZERO);
        self.tree.solve(model, &self.frames, &mut self.wrenches, &mut self.rates, &mut self.twists);
    }

    /// Rows that are redundant share a change evenly, since each is given a trace of compliance.
    fn factor(&mut self, model: &Model, Conditions { rows, gradients }: &Conditions) {
        let (nv, count) = (model.nv.max(1), rows.len());
        self.responses.clear();
        for gradient in gradients.chunks(nv) {
            self.rates.copy_from_slice(gradient);
            self.respond(model);
            self.responses.extend_from_slice(&self.rates);
        }
        self.weights.clear();
        self.weights.extend(rows.iter().map(|row| row.slacks));
        let Self { responses, factors, yields, .. } = self;
        yields.clear();
        // A row bears on few coordinates.
        let span = |gradient: &[f64]| {
            let is_used = |entry: &f64| *entry != 0.0;
            gradient.iter().position(is_used).unwrap_or(0)
                ..gradient.iter().rposition(is_used).map_or(0, |last| last + 1)
        };
        let spans: Vec<Range<usize>> = gradients.chunks(nv).map(span).collect();
        let mobility = |i: usize, j: usize| -> f64 {
            spans
                .get(i)
                .map_or(0..0, Range::clone)
                .map(|at| gradients[i * nv + at] * responses[j * nv + at])
                .sum()
        };
        factors.entries.clear();
        factors.entries.resize(count * count, 0.0);
        for (j, column) in factors.entries.chunks_mut(count.max(1)).enumerate() {
            let own = &rows[j];
            let members = (own.group..count).take_while(|&other| rows[other].group == own.group);
            let largest = members.clone().fold(0.0, |largest, other| mobility(other, other).max(largest));
            yields.push(largest * own.impulse);
            let trace = REDUNDANT * if largest > 0.0 { mobility(j, j).max(1e-4 * largest) } else { 1.0 };
            let compliance = own.compliance + own.softness.value * largest + trace;
            for (entry, row) in column.iter_mut().zip(rows) {
                for &(other, weight) in row.slacks.iter().filter(|term| term.1 != 0.0) {
                    *entry += weight * (mobility(other, j) + if other == j { compliance } else { 0.0 });
                }
                *entry += row.impulses.iter().filter(|term| term.0 == j).map(|term| term.1).sum::<f64>();
            }
        }
        factors.factor(count);
    }

    /// Multiplies `N` vectors by `A⁻¹`.
    #[inline(always)]
    fn respond_to_each<const N: usize>(
        &mut self,
        model: &Model,
        vectors: &mut [[f64; N]],
        inverse: &mut Inverse,
    ) {
        if N == 1 || model.nv > MOST_INVERTED {
            for k in 0..N {
                self.rates.iter_mut().zip(&*vectors).for_each(|(own, rate)| *own = rate[k]);
                self.respond(model);
                vectors.iter_mut().zip(&self.rates).for_each(|(rate, own)| rate[k] = *own);
            }
            return;
        }
        self.invert(model, inverse);
        let given = vectors.to_vec();
        for (vector, row) in vectors.iter_mut().zip(inverse.entries.chunks(model.nv.max(1))) {
            let mut sum = [0.0; N];
            for (given, &entry) in given.iter().zip(row) {
                add(&mut sum, entry, given);
            }
            *vector = sum;
        }
    }

    fn invert(&mut self, model: &Model, inverse: &mut Inverse) {
        let pivots: Vec<(f64, Wrench)> =
            self.tree.pivots.iter().map(|pivot| (pivot.inverse, pivot.gain)).collect();
        if pivots == inverse.pivots {
            return;
        }
        inverse.entries.clear();
        inverse.pivots = pivots;
        for column in 0..model.nv {
            self.rates.fill(0.0);
            self.rates[column] = 1.0;
            self.respond(model);
            inverse.entries.extend_from_slice(&self.rates);
        }
    }

    /// Turns `N` results' `slopes` by its outputs into those by its inputs.
    #[inline(always)]
    pub fn pull_back<const N: usize>(
        &mut self,
        model: &Model,
        slopes: &mut [[f64; N]],
        inverse: &mut Inverse,
    ) {
        let nv = model.nv;
        let (rates, impulses) = slopes.split_at_mut(nv);
        for (impulse, response) in impulses.iter_mut().zip(self.responses.chunks(nv.max(1))) {
            for (&entry, rate) in response.iter().zip(&*rates) {
                add(impulse, entry, rate);
            }
        }
        self.factors.solve(impulses);
        self.respond_to_each(model, rates, inverse);
        for (impulse, weights) in impulses.iter_mut().zip(&self.weights) {
            for slope in impulse.iter_mut() {
                *slope = -*slope;
            }
            for &(row, weight) in weights.iter().filter(|term| term.1 != 0.0) {
                for (rate, entry) in rates.iter_mut().zip(&self.responses[row * nv..][..nv]) {
                    add(rate, weight * entry, impulse);
                }
            }
        }
    }
}

#[inline(always)]
pub(super) fn add<const N: usize>(sum: &mut [f64; N], factor: f64, term: &[f64; N]) {
    for k in 0..N {
        sum[k] += factor * term[k];
    }
}

/// Gaussian elimination with exchanges of rows. It passes over zeros, so islands cost what they would apart.
#[derive(Clone, Debug, Default)]
struct Factors {
    /// Row by row.
    entries: Vec<f64>,
    exchanges: Vec<usize>,
}

impl Factors {
    fn factor(&mut self, size: usize) {
        let Self { entries, exchanges } = self;
        exchanges.clear();
        for k in 0..size {
            let magnitude = |row: &usize| entries[row * size + k].abs();
            let best = (k..size).max_by(|a, b| magnitude(a).total_cmp(&magnitude(b))).unwrap_or(k);
            (0..size).for_each(|column| entries.swap(k * size + column, best * size + column));
            exchanges.push(best);
            let (done, rest) = entries.split_at_mut((k + 1) * size);
            let pivot = &done[k * size + k..];
            for row in rest.chunks_mut(size).filter(|row| row[k] != 0.0) {
                let factor = row[k] / pivot[0];
                row[k..].iter_mut().zip(pivot).for_each(|(entry, above)| *entry -= factor * above);
                row[k] = factor;
            }
        }
    }

    #[inline(always)]
    fn solve<const N: usize>(&self, values: &mut [[f64; N]]) {
        let size = values.len();
        self.exchanges.iter().enumerate().for_each(|(k, &other)| values.swap(k, other));
        for (row, is_upper) in (0..size).map(|row| (row, false)).chain((0..size).rev().map(|row| (row, true)))
        {
            let (entries, mut sum) = (&self.entries[row * size..], values[row]);
            for column in if is_upper { row + 1..size } else { 0..row } {
                add(&mut sum, -entries[column], &values[column]);
            }
            values[row] = [0.0; N];
            add(&mut values[row], if is_upper { 1.0 / entries[row] } else { 1.0 }, &sum);
        }
    }
}
