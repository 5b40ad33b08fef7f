//! Solving rows against the factored tree, an island at a time.

use std::ops::Range;

use super::rows::{Group, Row, Rows};
use super::sweep::{ANCHORED, sweep};
use crate::kinematics::Frames;
use crate::linalg::lcp::{self, ACCEPTABLE, NEGLIGIBLE_SLACK, Problem, Quad, Solver};
use crate::model::{Link, Model};
use crate::spatial::{Twist, Wrench};
use crate::tree::Tree;

const NONE: usize = usize::MAX;
/// Rows that miss their targets by more than this, in m/s or rad/s, contradict each other.
const CONTRADICTION: f64 = 1e-5;
/// An island whose rows the guess misses by less than this may need no new impulses.
const STEADY: f64 = 1e-7;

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
    /// In kg, with its armatures taken at a metre; one if it has none.
    mass: f64,
}

/// An island as it was last solved.
pub struct Island<'a> {
    order: &'a [(usize, usize)],
    /// In kg.
    pub mass: f64,
    /// The relative error that was left.
    pub error: f64,
    /// False if its rows contradict each other.
    pub is_met: bool,
}

impl Island<'_> {
    pub fn groups(&self) -> impl Iterator<Item = usize> + Clone {
        self.order.iter().map(|&(_, group)| group)
    }
}

#[derive(Clone)]
pub struct Islands {
    limbs: Vec<Limb>,
    limb_of_link: Vec<usize>,
    /// Per link, its first column in its island's problem.
    columns: Vec<usize>,
    /// Per limb: its parent in the forest of islands, and whether it is among the `members`.
    joined_to: Vec<usize>,
    is_member: Vec<bool>,
    /// Per root of that forest, its island's mass.
    masses: Vec<f64>,
    /// The included groups, sorted by their island's root.
    order: Vec<(usize, usize)>,
    /// The limbs of the island in hand.
    members: Vec<usize>,
    problem: Problem,
    solver: Solver,
    entries: Vec<(usize, Quad)>,
    root_inverse: Vec<f64>,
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
        let (mut limbs, mut limb_of_link) = (Vec::new(), model.per_link(NONE));
        for (index, link) in model.links.iter().enumerate() {
            limb_of_link[index] = limb_of_link[link.parent];
            if limb_of_link[index] == NONE && link.nv > 0 {
                limb_of_link[index] = limbs.len();
                limbs.push(Limb { links: index..index, mass: 0.0 });
            }
            if let Some(limb) = limbs.get_mut(limb_of_link[index]) {
                limb.links.end = index + 1;
            }
        }
        for limb in &mut limbs {
            let inertia = |link: &Link| link.mass + model.armature[link.freedoms()].iter().sum::<f64>();
            let mass: f64 = model.links[limb.links.clone()].iter().map(inertia).sum();
            limb.mass = if mass > 0.0 { mass } else { 1.0 };
        }
        Self {
            joined_to: vec![0; limbs.len()],
            is_member: vec![false; limbs.len()],
            errors: vec![0.0; limbs.len()],
            masses: vec![0.0; limbs.len()],
            limbs,
            limb_of_link,
            columns: model.per_link(ANCHORED),
            order: Vec::new(),
            members: Vec::new(),
            problem: Problem::default(),
            solver: Solver::default(),
            entries: Vec::new(),
            root_inverse: vec![0.0; model.nv],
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

    pub fn each(&self) -> impl Iterator<Item = Island<'_>> {
        self.order.chunk_by(|a, b| a.0 == b.0).map(|order| Island {
            order,
            mass: self.masses[order[0].0],
            error: self.errors[order[0].0],
            is_met: !order.iter().any(|(_, group)| self.unmet.contains(group)),
        })
    }

    /// Adds all the links of the last solve's islands that hold any of the given `links`.
    pub fn find_islands_of(&mut self, links: impl Iterator<Item = usize>, found: &mut Vec<Range<usize>>) {
        self.members.drain(..).for_each(|limb| self.is_member[limb] = false);
        for link in links {
            if self.limb_of_link[link] != NONE {
                let root = self.root(self.limb_of_link[link]);
                self.is_member[root] = true;
                self.members.push(root);
            }
        }
        for limb in 0..if self.members.is_empty() { 0 } else { self.limbs.len() } {
            let root = self.root(limb);
            found.extend(self.is_member[root].then(|| self.limbs[limb].links.clone()));
        }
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
        self.masses.iter_mut().zip(&self.limbs).for_each(|(mass, limb)| *mass = limb.mass);
        let mut order = std::mem::take(&mut self.order);
        order.clear();
        for (index, group) in rows.groups.iter().enumerate().filter(|(_, group)| group.included) {
            let [a, b] = group.links.map(|link| self.limb_of_link[link]);
            if a != NONE && b != NONE {
                let (a, b) = (self.root(a), self.root(b));
                self.joined_to[a.max(b)] = a.min(b);
                self.masses[a.min(b)] += if a == b { 0.0 } else { self.masses[a.max(b)] };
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
                self.find_members(rows, groups.clone());
                if !self.still_holds(system, rows, groups.clone()) {
                    self.pose_problem(system, rows, groups.clone());
                    self.errors[island[0].0] = self.solver.solve(&mut self.problem).error;
                    self.take_answer(rows, groups.clone());
                    self.respond(system, rows, groups);
                }
            }
        }
        self.order = order;
    }

    /// Replaces the response of each island that has a `changed` group by that to the impulses that `rows` now
    /// have, and adds its links to `found`.
    pub fn respond_to(
        &mut self,
        system: &System,
        rows: &Rows,
        changed: impl Fn(usize) -> bool,
        found: &mut Vec<Range<usize>>,
    ) {
        let order = std::mem::take(&mut self.order);
        for island in order.chunk_by(|a, b| a.0 == b.0) {
            let groups = island.iter().map(|&(_, group)| group);
            if groups.clone().any(&changed) {
                self.find_members(rows, groups.clone());
                self.respond(system, rows, groups);
                found.extend(self.members.iter().map(|&limb| self.limbs[limb].links.clone()));
            }
        }
        self.order = order;
    }

    fn find_members(&mut self, rows: &Rows, groups: impl Iterator<Item = usize>) {
        self.members.drain(..).for_each(|limb| self.is_member[limb] = false);
        for group in groups {
            for limb in rows.groups[group].links.map(|link| self.limb_of_link[link]) {
                if limb != NONE && !std::mem::replace(&mut self.is_member[limb], true) {
                    self.members.push(limb);
                    self.errors[limb] = 0.0;
                }
            }
        }
    }

    /// Whether the first guess of the impulses is already an answer, as it is for an island at rest. That takes
    /// one solve of the tree to tell, and leaves the response.
    fn still_holds(
        &mut self,
        system: &System,
        rows: &Rows,
        groups: impl Iterator<Item = usize> + Clone,
    ) -> bool {
        let mut each =
            groups.clone().map(|index| (&rows.groups[index], &rows.rows[rows.groups[index].rows.clone()]));
        let steady = |(group, own): (&Group, &[Row])| group.is_met(own, |row| row.value, STEADY, ACCEPTABLE);
        each.clone().all(steady) && {
            self.respond(system, rows, groups);
            each.all(|(group, own)| {
                let rate = |row: &Row, twists, rates| group.rate(system.model, row, twists, rates);
                let slack = |row: &Row| {
                    row.value + rate(row, system.twists, system.rates) + rate(row, &self.twists, &self.rates)
                };
                group.is_met(own, slack, NEGLIGIBLE_SLACK, ACCEPTABLE)
            })
        }
    }

    fn pose_problem(&mut self, system: &System, rows: &Rows, groups: impl Iterator<Item = usize>) {
        let System { model, tree, twists, rates, .. } = *system;
        let (mut columns, mut scale) = (0, f64::INFINITY);
        for limb in self.members.iter().map(|&limb| &self.limbs[limb]) {
            // A size for the rows that cannot move it.
            scale = scale.min(1e-3 / limb.mass);
            for index in limb.links.clone() {
                self.columns[index] = columns;
                columns += model.links[index].nv;
                for freedom in model.links[index].freedoms() {
                    self.root_inverse[freedom] = tree.pivots[freedom].inverse.sqrt();
                }
            }
        }
        self.problem.reset(columns);
        for group in groups.map(|group| &rows.groups[group]) {
            let first = self.problem.rows.len();
            for block in rows.rows[group.rows.clone()].chunks(4) {
                sweep(system, group, block, (&self.columns, &self.root_inverse), &mut self.entries);
                let posed = block.iter().map(|row| {
                    let ([lower, upper], offset) =
                        (row.bounds, row.value + group.rate(model, row, twists, rates));
                    lcp::Row { offset, compliance: row.compliance, lower, upper, x: row.impulse, scale }
                });
                self.problem.push(posed, &self.entries);
            }
            if group.friction > 0.0 {
                self.problem.close_cone(group.friction);
            } else if group.rows.len() > 1 {
                self.problem.share_scale(first..self.problem.rows.len());
            }
            self.problem.rows[first..]
                .iter_mut()
                .for_each(|row| row.compliance += group.softness * row.scale);
        }
    }

    fn take_answer(&mut self, rows: &mut Rows, groups: impl Iterator<Item = usize>) {
        let mut answers = self.problem.rows.iter().zip(self.solver.shortfall());
        for index in groups {
            let mut met = true;
            for (row, (answer, shortfall)) in
                rows.rows[rows.groups[index].rows.clone()].iter_mut().zip(&mut answers)
            {
                row.impulse = answer.x;
                met &= shortfall.abs() < CONTRADICTION;
            }
            if !met {
                self.unmet.push(index);
            }
        }
    }

    /// Passes the rows' impulses through the island's limbs.
    fn respond(&mut self, system: &System, rows: &Rows, groups: impl Iterator<Item = usize>) {
        let System { model, frames, tree, .. } = *system;
        for &limb in &self.members {
            for index in self.limbs[limb].links.clone() {
                self.wrenches[index] = Wrench::ZERO;
                self.rates[model.links[index].freedoms()].fill(0.0);
            }
        }
        for group in groups.map(|group| &rows.groups[group]) {
            let add = |[a, b]: [Wrench; 2], row: &Row| {
                [a + row.sides[0] * row.impulse, b + row.sides[1] * row.impulse]
            };
            let total = rows.rows[group.rows.clone()].iter().fold([Wrench::ZERO; 2], add);
            group.load(model, &total, &mut self.wrenches, &mut self.rates);
        }
        for &limb in &self.members {
            let links = self.limbs[limb].links.clone();
            tree.solve_part(model, frames, links, &mut self.wrenches, &mut self.rates, &mut self.twists);
        }
    }
}
