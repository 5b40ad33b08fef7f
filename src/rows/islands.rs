//! Solving rows against the factored tree, an island at a time.

use std::ops::Range;

use super::sweep::{ANCHORED, Sweep, sweep};
use super::{Group, Rows};
use crate::error::{Result, reserve};
use crate::kinematics::Frames;
use crate::linalg::lcp::{self, ACCEPTABLE, NEGLIGIBLE_SLACK, Problem, Solver};
use crate::model::{Link, Model};
use crate::spatial::{SpatialInertia, Twist, Wrench};
use crate::tree::Tree;

const NONE: usize = usize::MAX;
/// Rows that miss their targets by more than this, in m/s or rad/s, contradict each other.
const CONTRADICTION: f64 = 1e-5;
/// An island whose rows the guess misses by less than this may need no new impulses.
const STEADY: f64 = 1e-7;
/// How many groups are solved between pauses.
const GROUPS_PER_PAUSE: usize = 64;

/// The factored tree, and the velocity that it has without the rows.
#[derive(Clone, Copy)]
pub struct System<'a> {
    pub model: &'a Model,
    pub frames: &'a Frames,
    pub tree: &'a Tree,
    /// The links' own blocks, as they were before the tree was factored.
    pub blocks: &'a [SpatialInertia],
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
    sweep: Sweep,
    root_inverse: Vec<f64>,
    /// The response to the rows' impulses, as [`Tree::solve`] leaves it.
    pub wrenches: Vec<Wrench>,
    pub rates: Vec<f64>,
    pub twists: Vec<Twist>,
    /// Per limb, the relative error that its island's solve left.
    errors: Vec<f64>,
    /// The groups of the islands last solved that could not be met, in ascending order.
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
            joined_to: (0..limbs.len()).collect(),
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
            sweep: Sweep::default(),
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
            is_met: !order.iter().any(|(_, group)| self.unmet.binary_search(group).is_ok()),
        })
    }

    /// A number below that of the links, equal for the links of one island of the last solve. A link that cannot
    /// move has none.
    pub fn island_of(&self, link: usize) -> Option<usize> {
        self.joined_to.get(self.limb_of_link[link]).copied()
    }

    fn root(&mut self, mut limb: usize) -> usize {
        while self.joined_to[limb] != limb {
            self.joined_to[limb] = self.joined_to[self.joined_to[limb]];
            limb = self.joined_to[limb];
        }
        limb
    }

    /// Solves each island that has a `changed` group, and replaces its part of the response. A long solve calls
    /// `pause` now and then, and an error from that stops it.
    pub fn solve(
        &mut self,
        system: &System,
        rows: &mut Rows,
        changed: impl Fn(usize) -> bool,
        pause: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        self.find_islands(rows)?;
        self.unmet.clear();
        reserve(&mut self.unmet, self.order.len())?;
        let (order, mut work) = (std::mem::take(&mut self.order), 0);
        let outcome = order.chunk_by(|a, b| a.0 == b.0).try_for_each(|island| {
            let groups = island.iter().map(|&(_, group)| group);
            if groups.clone().any(&changed) {
                work += island.len();
                if work >= GROUPS_PER_PAUSE {
                    work = 0;
                    pause()?;
                }
                self.find_members(rows, groups.clone());
                if !self.still_holds(system, rows, groups.clone()) {
                    self.pose_problem(system, rows, groups.clone())?;
                    self.errors[island[0].0] = self.solver.solve(&mut self.problem).error;
                    self.take_answer(rows, groups.clone());
                    self.respond(system, rows, groups);
                }
            }
            Ok(())
        });
        self.order = order;
        self.unmet.sort_unstable();
        outcome
    }

    fn find_islands(&mut self, rows: &Rows) -> Result<()> {
        self.joined_to.iter_mut().enumerate().for_each(|(limb, parent)| *parent = limb);
        self.masses.iter_mut().zip(&self.limbs).for_each(|(mass, limb)| *mass = limb.mass);
        self.order.clear();
        reserve(&mut self.order, rows.groups.len())?;
        for (index, group) in rows.groups.iter().enumerate().filter(|(_, group)| group.included) {
            let mut root = NONE;
            for end in rows.ends(group) {
                let limb = self.limb_of_link[end.link()];
                let other = if limb == NONE { root } else { self.root(limb) };
                if root != NONE && root != other {
                    self.joined_to[root.max(other)] = root.min(other);
                    self.masses[root.min(other)] += self.masses[root.max(other)];
                }
                root = root.min(other);
            }
            if root != NONE {
                self.order.push((root, index));
            }
        }
        // A limb's parent comes before it, so one pass leads each to its root.
        for limb in 0..self.limbs.len() {
            self.joined_to[limb] = self.joined_to[self.joined_to[limb]];
        }
        self.order.iter_mut().for_each(|(limb, _)| *limb = self.joined_to[*limb]);
        self.order.sort_unstable();
        Ok(())
    }

    fn find_members(&mut self, rows: &Rows, groups: impl Iterator<Item = usize>) {
        self.members.drain(..).for_each(|limb| self.is_member[limb] = false);
        for group in groups {
            for limb in rows.ends(&rows.groups[group]).iter().map(|end| self.limb_of_link[end.link()]) {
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
        let mut each = groups.clone().map(|index| &rows.groups[index]);
        let value = |group: &Group, k: usize| rows.rows[group.rows.start + k].value;
        each.clone().all(|group| rows.is_met(group, |k| value(group, k), STEADY, ACCEPTABLE)) && {
            self.respond(system, rows, groups);
            each.all(|group| {
                let rate = |k, twists, rates| rows.rate(system.model, group, k, twists, rates);
                let slack = |k| {
                    value(group, k)
                        + rate(k, system.twists, system.rates)
                        + rate(k, &self.twists, &self.rates)
                };
                rows.is_met(group, slack, NEGLIGIBLE_SLACK, ACCEPTABLE)
            })
        }
    }

    fn pose_problem(
        &mut self,
        system: &System,
        rows: &Rows,
        groups: impl Iterator<Item = usize>,
    ) -> Result<()> {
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
            for start in (0..group.rows.len()).step_by(4) {
                let block = start..group.rows.len().min(start + 4);
                sweep(
                    system,
                    (rows, group, block.clone()),
                    (&self.columns, &self.root_inverse),
                    &mut self.sweep,
                );
                let posed = block.map(|k| {
                    let row = &rows.rows[group.rows.start + k];
                    let ([lower, upper], offset) =
                        (row.bounds, row.value + rows.rate(model, group, k, twists, rates));
                    lcp::Row { offset, compliance: row.compliance, lower, upper, x: row.impulse, scale }
                });
                self.problem.reserve_block(self.sweep.entries.len())?;
                self.problem.push(posed, &self.sweep.entries);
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
        Ok(())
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
            rows.load(model, group, 1.0, &mut self.wrenches, &mut self.rates);
        }
        for &limb in &self.members {
            let links = self.limbs[limb].links.clone();
            tree.solve_part(model, frames, links, &mut self.wrenches, &mut self.rates, &mut self.twists);
        }
    }
}
