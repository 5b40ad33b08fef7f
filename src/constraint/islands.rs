//! Solving rows against the factored tree, an island at a time.
//!
//! With the tree's matrix `H = L D Lᵀ`, the rows' Schur complement `G H⁻¹ Gᵀ` is `Z Zᵀ` for `Z = G L⁻ᵀ D^-½`.
//! A row of `Z` is the sweep from the leaves along the paths of its two links alone.

use std::ops::Range;

use super::rows::{Group, Rows};
use crate::kinematics::Frames;
use crate::linalg::lcp::{self, Problem, Solver};
use crate::model::Model;
use crate::spatial::{Twist, Wrench};
use crate::tree::Tree;

const NONE: usize = usize::MAX;
/// Rows that miss their targets by more than this, in m/s or rad/s, contradict each other.
const CONTRADICTION: f64 = 1e-5;

/// The factored tree, and the velocity that it has without the rows.
#[derive(Clone, Copy)]
pub struct System<'a> {
    pub model: &'a Model,
    pub frames: &'a Frames,
    pub tree: &'a Tree,
    pub twists: &'a [Twist],
    pub rates: &'a [f64],
}

/// A subtree that hangs from the world, or from links that are welded to it.
#[derive(Clone)]
struct Limb {
    links: Range<usize>,
    freedoms: usize,
    /// A size for rows that cannot move it.
    least_mobility: f64,
}

#[derive(Clone)]
pub struct Islands {
    limbs: Vec<Limb>,
    limb_of_link: Vec<usize>,
    /// Per link, how many of its limb's freedoms come before its own.
    first_column: Vec<usize>,
    /// Per limb: its parent in the forest of islands, and where its columns start in its island's problem.
    joined_to: Vec<usize>,
    column_offset: Vec<usize>,
    /// The included groups, sorted by their island's root.
    order: Vec<(usize, usize)>,
    /// The limbs of the island in hand.
    members: Vec<usize>,
    problem: Problem,
    solver: Solver,
    entries: Vec<(usize, f64)>,
    root_inverse: Vec<f64>,
    /// Zero between uses.
    unit_wrenches: Vec<Wrench>,
    unit_rates: Vec<f64>,
    /// The response to the rows' impulses, as [`Tree::solve`] leaves it.
    pub wrenches: Vec<Wrench>,
    pub rates: Vec<f64>,
    pub twists: Vec<Twist>,
    /// Per limb, the relative error that its island's solve left.
    errors: Vec<f64>,
    /// The groups of the islands last solved that could not be met.
    pub unmet: Vec<usize>,
}

impl Islands {
    pub fn new(model: &Model) -> Self {
        let (mut limbs, mut limb_of_link, mut first_column) =
            (Vec::new(), model.per_link(NONE), model.per_link(0));
        for (index, link) in model.links.iter().enumerate() {
            limb_of_link[index] = limb_of_link[link.parent];
            if limb_of_link[index] == NONE && link.nv > 0 {
                limb_of_link[index] = limbs.len();
                limbs.push(Limb { links: index..index, freedoms: 0, least_mobility: 0.0 });
            }
            if let Some(limb) = limbs.get_mut(limb_of_link[index]) {
                first_column[index] = limb.freedoms;
                (limb.links.end, limb.freedoms) = (index + 1, limb.freedoms + link.nv);
            }
        }
        for limb in &mut limbs {
            let mass: f64 = model.links[limb.links.clone()].iter().map(|link| link.mass).sum();
            limb.least_mobility = 1e-3 / if mass > 0.0 { mass } else { 1.0 };
        }
        Self {
            joined_to: vec![0; limbs.len()],
            column_offset: vec![NONE; limbs.len()],
            errors: vec![0.0; limbs.len()],
            limbs,
            limb_of_link,
            first_column,
            order: Vec::new(),
            members: Vec::new(),
            problem: Problem::default(),
            solver: Solver::default(),
            entries: Vec::new(),
            root_inverse: vec![0.0; model.nv],
            unit_wrenches: model.per_link(Wrench::ZERO),
            unit_rates: vec![0.0; model.nv],
            wrenches: model.per_link(Wrench::ZERO),
            rates: vec![0.0; model.nv],
            twists: model.per_link(Twist::ZERO),
            unmet: Vec::new(),
        }
    }

    /// Forgets the response.
    pub fn clear(&mut self) {
        self.wrenches.fill(Wrench::ZERO);
        self.rates.fill(0.0);
        self.twists.fill(Twist::ZERO);
        self.errors.fill(0.0);
    }

    /// The largest relative error left in an island, and a link of that island.
    pub fn worst_error(&self) -> (f64, usize) {
        let errors = self.errors.iter().zip(&self.limbs).map(|(&error, limb)| (error, limb.links.start));
        errors.fold((0.0, 0), |worst, next| if next.0 > worst.0 { next } else { worst })
    }

    fn root(&mut self, mut limb: usize) -> usize {
        while self.joined_to[limb] != limb {
            self.joined_to[limb] = self.joined_to[self.joined_to[limb]];
            limb = self.joined_to[limb];
        }
        limb
    }

    /// Solves each island that has a `changed` group, and replaces its part of the response.
    pub fn solve(&mut self, system: &System, rows: &mut Rows, changed: impl Fn(usize) -> bool) {
        self.joined_to.iter_mut().enumerate().for_each(|(limb, parent)| *parent = limb);
        let mut order = std::mem::take(&mut self.order);
        order.clear();
        for (index, group) in rows.groups.iter().enumerate().filter(|(_, group)| group.included) {
            let [a, b] = group.links.map(|link| self.limb_of_link[link]);
            if a != NONE && b != NONE {
                let (a, b) = (self.root(a), self.root(b));
                self.joined_to[a.max(b)] = a.min(b);
            }
            if a.min(b) != NONE {
                order.push((a.min(b), index));
            }
        }
        order.iter_mut().for_each(|(limb, _)| *limb = self.root(*limb));
        order.sort_unstable();
        self.unmet.clear();
        for island in order.chunk_by(|a, b| a.0 == b.0) {
            let groups = island.iter().map(|&(_, group)| group);
            if groups.clone().any(&changed) {
                self.pose_problem(system, rows, groups.clone());
                self.errors[island[0].0] = self.solver.solve(&mut self.problem).error;
                self.respond(system, rows, groups);
            }
        }
        self.order = order;
    }

    fn pose_problem(&mut self, system: &System, rows: &Rows, groups: impl Iterator<Item = usize> + Clone) {
        let System { model, tree, twists, rates, .. } = *system;
        let (mut columns, mut least) = (0, f64::INFINITY);
        self.members.clear();
        for link in groups.clone().flat_map(|group| rows.groups[group].links) {
            let index = self.limb_of_link[link];
            if index != NONE && self.column_offset[index] == NONE {
                let limb = &self.limbs[index];
                self.members.push(index);
                (self.column_offset[index], self.errors[index]) = (columns, 0.0);
                (columns, least) = (columns + limb.freedoms, least.min(limb.least_mobility));
                for freedom in model.links[limb.links.clone()].iter().flat_map(|link| link.freedoms()) {
                    self.root_inverse[freedom] = tree.pivots[freedom].inverse.sqrt();
                }
            }
        }
        self.problem.reset(columns);
        for group in groups.map(|group| &rows.groups[group]) {
            let first = self.problem.rows.len();
            for row in &rows.rows[group.rows.clone()] {
                self.sweep(system, group, &row.sides);
                let ([lower, upper], offset) =
                    (row.bounds, row.value + group.rate(model, row, twists, rates));
                let posed = lcp::Row {
                    offset,
                    compliance: row.compliance,
                    lower,
                    upper,
                    x: row.impulse,
                    scale: least,
                };
                self.problem.push(posed, self.entries.iter().copied());
            }
            self.problem.share_scale(first..self.problem.rows.len());
            self.problem.rows[first..]
                .iter_mut()
                .for_each(|row| row.compliance += group.softness * row.scale);
            if group.friction > 0.0 {
                self.problem.close_cone(group.friction);
            }
        }
    }

    /// Leaves a row of `Z` in `entries`.
    #[inline]
    fn sweep(&mut self, system: &System, group: &Group, sides: &[Wrench; 2]) {
        let System { model, frames, tree, .. } = *system;
        self.entries.clear();
        group.load(model, sides, &mut self.unit_wrenches, &mut self.unit_rates);
        let mut heads = group.links;
        // Children come after parents, so taking the later head first lets the two paths merge.
        while let Some(index) = heads.into_iter().filter(|&head| self.limb_of_link[head] != NONE).max() {
            let link = &model.links[index];
            tree.pass_up(frames, index, link, &mut self.unit_wrenches, &mut self.unit_rates);
            self.unit_wrenches[index] = Wrench::ZERO;
            let first = self.column_offset[self.limb_of_link[index]] + self.first_column[index];
            for (column, freedom) in (first..).zip(link.freedoms()) {
                self.entries.push((
                    column,
                    std::mem::take(&mut self.unit_rates[freedom]) * self.root_inverse[freedom],
                ));
            }
            heads = heads.map(|head| if head == index { link.parent } else { head });
        }
        heads.into_iter().for_each(|head| self.unit_wrenches[head] = Wrench::ZERO);
    }

    /// Takes the impulses from the solved problem, and passes them through the island's limbs.
    fn respond(&mut self, system: &System, rows: &mut Rows, groups: impl Iterator<Item = usize>) {
        let System { model, frames, tree, .. } = *system;
        for &limb in &self.members {
            let links = self.limbs[limb].links.clone();
            self.wrenches[links.clone()].fill(Wrench::ZERO);
            model.links[links].iter().for_each(|link| self.rates[link.freedoms()].fill(0.0));
        }
        let mut answers = self.problem.rows.iter().zip(self.solver.shortfall());
        for index in groups {
            let (group, mut total, mut met) = (&rows.groups[index], [Wrench::ZERO; 2], true);
            for (row, (answer, shortfall)) in rows.rows[group.rows.clone()].iter_mut().zip(&mut answers) {
                row.impulse = answer.x;
                total = [0, 1].map(|side| total[side] + row.sides[side] * answer.x);
                met &= shortfall.abs() < CONTRADICTION;
            }
            group.load(model, &total, &mut self.wrenches, &mut self.rates);
            if !met {
                self.unmet.push(index);
            }
        }
        for &limb in &self.members {
            let links = self.limbs[limb].links.clone();
            tree.solve(model, frames, links, &mut self.wrenches, &mut self.rates, &mut self.twists);
            self.column_offset[limb] = NONE;
        }
    }
}
