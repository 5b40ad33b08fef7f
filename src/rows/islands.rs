//! Solving rows against the factored tree, an island at a time.

use std::fmt;
use std::ops::Range;

use super::island::{ANCHORED, Outcome, Part, Response, SOLVED, Task};
use super::solvers::Solvers;
use super::{Pace, Rows};
use crate::error::{Result, reserve};
use crate::kinematics::Frames;
use crate::model::{Link, Model};
use crate::spatial::{SpatialInertia, Twist, Wrench};
use crate::tree::Tree;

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
    groups: &'a [usize],
    /// In kg.
    pub mass: f64,
    /// The relative error that was left.
    pub error: f64,
    /// False if its rows contradict each other.
    pub is_met: bool,
}

impl Island<'_> {
    pub fn groups(&self) -> impl Iterator<Item = usize> + Clone {
        self.groups.iter().copied()
    }
}

/// Items sorted by their islands, each of which is known by its first limb.
#[derive(Clone, Default)]
struct Sorted {
    items: Vec<usize>,
    /// Per limb, where its island's items start; then their number.
    starts: Vec<usize>,
}

impl Sorted {
    /// A stable counting sort of pairs of an island and an item.
    fn fill(
        &mut self,
        limbs: usize,
        pairs: impl DoubleEndedIterator<Item = (usize, usize)> + Clone,
    ) -> Result<()> {
        self.starts.clear();
        self.starts.resize(limbs + 1, 0);
        pairs.clone().for_each(|(island, _)| self.starts[island] += 1);
        (0..limbs).for_each(|limb| self.starts[limb + 1] += self.starts[limb]);
        self.items.clear();
        reserve(&mut self.items, self.starts[limbs])?;
        self.items.resize(self.starts[limbs], 0);
        for (island, item) in pairs.rev() {
            self.starts[island] -= 1;
            self.items[self.starts[island]] = item;
        }
        Ok(())
    }

    #[inline(always)]
    fn of(&self, island: usize) -> &[usize] {
        &self.items[self.starts[island]..self.starts[island + 1]]
    }
}

/// Scratch for one model. No answer depends on what came before [`Self::begin`].
#[derive(Clone)]
pub struct Islands {
    limbs: Vec<Limb>,
    limb_of_link: Vec<usize>,
    /// Per limb, its parent in the forest of islands, which comes before it.
    joined_to: Vec<usize>,
    /// Per root of that forest: its island's mass, and what its solve reached.
    masses: Vec<f64>,
    outcomes: Vec<Outcome>,
    /// Per limb, as in [`Task`].
    allowed: Vec<f64>,
    /// Each included group, with one of its limbs.
    placed: Vec<(usize, usize)>,
    groups: Sorted,
    members: Sorted,
    /// The links of the island in hand.
    links: Vec<usize>,
    pub(super) solvers: Solvers,
    /// The response to the rows' impulses, as [`Tree::solve`] leaves it.
    pub wrenches: Vec<Wrench>,
    pub rates: Vec<f64>,
    pub twists: Vec<Twist>,
    /// The groups of the islands last solved that could not be met.
    pub unmet: Vec<usize>,
}

impl fmt::Debug for Islands {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Islands").finish_non_exhaustive()
    }
}

impl Islands {
    pub fn new(model: &Model) -> Self {
        let (mut limbs, mut limb_of_link) = (Vec::new(), model.per_link(ANCHORED));
        for (index, link) in model.links.iter().enumerate() {
            limb_of_link[index] = limb_of_link[link.parent];
            if limb_of_link[index] == ANCHORED && link.nv > 0 {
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
            masses: vec![0.0; limbs.len()],
            outcomes: vec![SOLVED; limbs.len()],
            allowed: vec![0.0; limbs.len()],
            placed: Vec::new(),
            groups: Sorted { items: Vec::new(), starts: vec![0; limbs.len() + 1] },
            members: Sorted::default(),
            links: Vec::new(),
            limbs,
            limb_of_link,
            solvers: Solvers::new(model),
            wrenches: model.per_link(Wrench::ZERO),
            rates: vec![0.0; model.nv],
            twists: model.per_link(Twist::ZERO),
            unmet: Vec::new(),
        }
    }

    /// Starts on a new problem. Until the next, a heap is not solved more closely than it was at first.
    pub fn begin(&mut self) {
        self.allowed.fill(0.0);
        (self.solvers.is_strained, self.solvers.is_frozen) = (false, false);
    }

    /// Says that the problems are those of an implicit stage, which reads the joints' loads off the response.
    pub fn serve_stage(&mut self, is_first_order: bool) {
        (self.solvers.is_first_order, self.solvers.reads_loads) = (is_first_order, true);
    }

    /// Says that the problem keeps coming back, so that repeating an answer matters more than speed.
    pub fn strain(&mut self) {
        self.solvers.is_strained = true;
    }

    /// While they are frozen, islands with friction keep their impulses and only report their error.
    pub fn freeze(&mut self, is_frozen: bool) {
        self.solvers.is_frozen = is_frozen;
    }

    /// Forgets the response.
    pub fn clear(&mut self) {
        self.wrenches.fill(Wrench::ZERO);
        self.rates.fill(0.0);
        self.twists.fill(Twist::ZERO);
        self.outcomes.fill(SOLVED);
    }

    /// The largest relative error left in an island, and a link of that island.
    pub fn worst_error(&self) -> (f64, usize) {
        let errors =
            self.outcomes.iter().zip(&self.limbs).map(|(outcome, limb)| (outcome.error, limb.links.start));
        errors.fold((0.0, 0), |worst, next| if next.0 > worst.0 { next } else { worst })
    }

    pub fn each(&self) -> impl Iterator<Item = Island<'_>> {
        let islands = self.outcomes.iter().enumerate().map(|(root, &Outcome { error, is_met })| Island {
            groups: self.groups.of(root),
            mass: self.masses[root],
            error,
            is_met,
        });
        islands.filter(|island| !island.groups.is_empty())
    }

    /// A number below that of the links, equal for the links of one island of the last solve. A link that cannot
    /// move has none.
    pub fn island_of(&self, link: usize) -> Option<usize> {
        self.joined_to.get(self.limb_of_link[link]).copied()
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
        reserve(&mut self.unmet, self.placed.len())?;
        let mut pace = Pace::new(pause);
        for root in 0..self.limbs.len() {
            if self.groups.of(root).iter().any(|&group| changed(group)) {
                self.solve_island(system, rows, root, &mut pace)?;
            }
        }
        Ok(())
    }

    fn root(&mut self, mut limb: usize) -> usize {
        while self.joined_to[limb] != limb {
            self.joined_to[limb] = self.joined_to[self.joined_to[limb]];
            limb = self.joined_to[limb];
        }
        limb
    }

    fn find_islands(&mut self, rows: &Rows) -> Result<()> {
        self.joined_to.iter_mut().enumerate().for_each(|(limb, parent)| *parent = limb);
        self.masses.iter_mut().zip(&self.limbs).for_each(|(mass, limb)| *mass = limb.mass);
        self.placed.clear();
        reserve(&mut self.placed, rows.groups.len())?;
        for (index, group) in
            rows.groups.iter().enumerate().filter(|(_, group)| group.included && !group.rows.is_empty())
        {
            let mut root = ANCHORED;
            for end in rows.ends(group) {
                let limb = self.limb_of_link[end.link()];
                let other = if limb == ANCHORED { root } else { self.root(limb) };
                if root != ANCHORED && root != other {
                    self.joined_to[root.max(other)] = root.min(other);
                    self.masses[root.min(other)] += self.masses[root.max(other)];
                }
                root = root.min(other);
            }
            self.placed.extend((root != ANCHORED).then_some((root, index)));
        }
        let limbs = self.limbs.len();
        (0..limbs).for_each(|limb| self.joined_to[limb] = self.joined_to[self.joined_to[limb]]);
        self.groups.fill(limbs, self.placed.iter().map(|&(limb, group)| (self.joined_to[limb], group)))?;
        self.members.fill(limbs, self.joined_to.iter().copied().zip(0..limbs))
    }

    fn solve_island(&mut self, system: &System, rows: &mut Rows, root: usize, pace: &mut Pace) -> Result<()> {
        self.links.clear();
        let mut allowed = 0.0;
        for &limb in self.members.of(root) {
            self.links.extend(self.limbs[limb].links.clone());
            self.outcomes[limb] = SOLVED;
            allowed = self.allowed[limb].max(allowed);
        }
        let Self { links, limb_of_link, wrenches, rates, twists, solvers, unmet, .. } = self;
        let (groups, limbs) = (self.groups.of(root), self.members.of(root).len());
        let part = Part { links, groups, limbs, mass: self.masses[root], limb_of_link };
        pace.spend(200 * groups.len() + 50 * links.len())?;
        let mut task = Task {
            system,
            rows,
            part,
            response: Response { wrenches, rates, twists },
            unmet,
            allowed: &mut allowed,
            pace,
        };
        self.outcomes[root] = solvers.solve(&mut task)?;
        self.members.of(root).iter().for_each(|&limb| self.allowed[limb] = allowed);
        Ok(())
    }
}
