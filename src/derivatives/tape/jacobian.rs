//! The slopes of many results, by sweeps that take them abreast.
//!
//! A node holds a row of slopes only from when the sweep first reaches it until its own edges are done. The few rows
//! that are in use at a time stay in the cache, and what the results do not depend on costs next to nothing.

use super::solve::{Inverse, add};
use super::{Edge, Tape, Var};
use crate::model::Model;

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Row<const N: usize>([f64; N]);

struct Rows<const N: usize> {
    rows: Vec<Row<N>>,
    /// By node, its row if it has one; and the rows that are free.
    places: Vec<u32>,
    free: Vec<u32>,
}

/// Adds to a `row` that `is_old`, and else sets it.
#[inline(always)]
fn gather<const N: usize>(row: &mut [f64; N], is_old: bool, factor: f64, slopes: &[f64; N]) {
    if is_old {
        return add(row, factor, slopes);
    }
    for k in 0..N {
        row[k] = factor * slopes[k];
    }
}

impl<const N: usize> Rows<N> {
    /// A node's row, which is new and holds anything unless the second result is true.
    #[inline(always)]
    fn place_of(&mut self, node: usize) -> (usize, bool) {
        let is_old = self.places[node] != NONE;
        if !is_old {
            self.places[node] = self.free.pop().unwrap_or_else(|| {
                self.rows.push(Row([0.0; N]));
                self.rows.len() as u32 - 1
            });
        }
        (self.places[node] as usize, is_old)
    }

    #[inline(always)]
    fn add(&mut self, node: usize, slopes: &[f64; N]) {
        let (place, is_old) = self.place_of(node);
        gather(&mut self.rows[place].0, is_old, 1.0, slopes);
    }

    #[inline(always)]
    fn get(&self, node: usize) -> [f64; N] {
        match self.rows.get(self.places[node] as usize) {
            Some(row) => row.0,
            None => [0.0; N],
        }
    }

    /// `firsts` gives each node's first edge, and `start` is the number of the first of these `edges`.
    #[inline(always)]
    fn sweep(&mut self, edges: &[Edge], start: usize, firsts: &[usize]) {
        for (index, edge) in edges.iter().enumerate().rev() {
            let place = self.places[edge.to as usize];
            if place == NONE {
                continue;
            }
            if edge.slope != 0.0 && edge.from != 0 {
                let (own, is_old) = self.place_of(edge.from as usize);
                if let Ok([own, later]) = self.rows.get_disjoint_mut([own, place as usize]) {
                    gather(&mut own.0, is_old, edge.slope, &later.0);
                }
            }
            if firsts[edge.to as usize] == start + index {
                self.free.push(place);
            }
        }
    }
}

impl Tape {
    /// Calls `write(row, column, slopes)` with the slopes of some `results`, from that row on, by one of the new
    /// variables `by`, until it has had them all.
    pub fn jacobian(
        &mut self,
        model: &Model,
        [results, by]: [&[Var]; 2],
        write: &mut dyn FnMut(usize, usize, &[f64]),
    ) {
        let mut firsts = vec![0; self.nodes()];
        for (index, edge) in self.edges[..self.used].iter().enumerate().rev() {
            firsts[edge.to as usize] = index;
        }
        match results.len() {
            0..=16 => self.dispatch::<16>(model, [results, by], &firsts, write),
            _ => self.dispatch::<48>(model, [results, by], &firsts, write),
        }
    }

    fn dispatch<const N: usize>(
        &mut self,
        model: &Model,
        variables: [&[Var]; 2],
        firsts: &[usize],
        write: &mut dyn FnMut(usize, usize, &[f64]),
    ) {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx512f") {
            #[target_feature(enable = "avx512f")]
            fn wide(work: impl FnOnce()) {
                work();
            }
            // SAFETY: the processor has the instructions.
            return unsafe {
                wide(
                    #[inline(always)]
                    || self.abreast::<N>(model, variables, firsts, write),
                )
            };
        }
        crate::apart!(f64, self.abreast::<N>(model, variables, firsts, write))
    }

    #[inline(always)]
    fn abreast<const N: usize>(
        &mut self,
        model: &Model,
        [results, by]: [&[Var]; 2],
        firsts: &[usize],
        write: &mut dyn FnMut(usize, usize, &[f64]),
    ) {
        let mut rows =
            Rows::<N> { rows: Vec::with_capacity(self.nodes() / 8), places: Vec::new(), free: Vec::new() };
        let (mut outputs, mut inverse) = (Vec::new(), Inverse::default());
        for (number, results) in results.chunks(N).enumerate() {
            rows.rows.clear();
            rows.free.clear();
            rows.places.clear();
            rows.places.resize(self.nodes(), NONE);
            for (k, result) in results.iter().enumerate() {
                rows.add(result.index(), &std::array::from_fn(|other| f64::from(other == k)));
            }
            let mut end = self.used;
            for solved in (0..=self.solved).rev() {
                let start = solved.checked_sub(1).map_or(0, |last| self.solves[last].edges_before);
                rows.sweep(&self.edges[start..end], start, firsts);
                let Some(solve) = self.solves[..solved].last_mut() else { break };
                outputs.clear();
                outputs.extend(solve.outputs.clone().map(|node| rows.get(node)));
                solve.pull_back(model, &mut outputs, &mut inverse);
                for (&input, slopes) in solve.inputs.iter().zip(&outputs) {
                    rows.add(input, slopes);
                }
                end = start;
            }
            for (column, by) in by.iter().enumerate() {
                write(number * N, column, &rows.get(by.index())[..results.len()]);
            }
        }
    }
}
