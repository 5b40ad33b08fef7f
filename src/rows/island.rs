//! What the solvers see of one island.

use super::{End, Group, Rows, System};
use crate::error::Result;
use crate::linalg::lcp::NEGLIGIBLE_SLACK;
use crate::spatial::{Twist, Wrench};

/// Marks a link that cannot move.
pub const ANCHORED: usize = usize::MAX;
/// Rows that miss their targets by more than this, in m/s or rad/s, contradict each other.
pub const CONTRADICTION: f64 = 1e-5;
/// Rows without bounds are met to this, in m/s, or to round-off, so that a run is smooth in its inputs.
pub const EXACT_SLACK: f64 = 1e-14;
/// In m/s. Slower speeds do not make the tolerances any tighter.
pub const SLOWEST: f64 = 1e-5;
/// A rigid row with less than this share of its group's mobility is one of round-off alone, as are those that leave
/// the plane of a flat linkage. If it also asks for nothing, it gets no impulse: that would be noise, magnified.
const VOID: f64 = 1e-24;

pub fn is_void(mobility: f64, largest: f64, slack: f64) -> bool {
    mobility < VOID * largest && slack.abs() < NEGLIGIBLE_SLACK
}

/// About a millisecond's work, in the units of [`Pace::spend`].
const WORK_PER_PAUSE: usize = 500_000;

/// Links that rows join, and those rows.
pub struct Part<'a> {
    /// Parents first.
    pub links: &'a [usize],
    pub groups: &'a [usize],
    /// How many subtrees of the world it has.
    pub limbs: usize,
    /// In kg.
    pub mass: f64,
    /// For every link of the model.
    pub limb_of_link: &'a [usize],
}

impl Part<'_> {
    #[inline(always)]
    pub fn groups<'r>(&self, rows: &'r Rows) -> impl Iterator<Item = &'r Group> + Clone {
        self.groups.iter().map(|&group| &rows.groups[group])
    }

    #[inline(always)]
    pub fn moves(&self, end: End) -> bool {
        self.limb_of_link[end.link()] != ANCHORED
    }
}

/// What a solver reached.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    /// The relative error that is left.
    pub error: f64,
    /// False if the rows contradict each other.
    pub is_met: bool,
}

pub const SOLVED: Outcome = Outcome { error: 0.0, is_met: true };

/// An island to solve, and the places for the answer.
pub struct Task<'a, 'p> {
    pub system: &'a System<'a>,
    pub rows: &'a mut Rows,
    pub part: Part<'a>,
    pub response: Response<'a>,
    /// Takes the groups that contradict each other.
    pub unmet: &'a mut Vec<usize>,
    /// The miss, in m/s, that an earlier solve of a heap was let off with. A solve may raise it.
    pub allowed: &'a mut f64,
    pub pace: &'a mut Pace<'p>,
}

impl Task<'_, '_> {
    /// Replaces the island's share of the response by that to the impulses that its rows now have.
    pub fn respond(&mut self) {
        let (System { model, frames, tree, .. }, Response { wrenches, rates, twists }) =
            (*self.system, &mut self.response);
        for &link in self.part.links {
            wrenches[link] = Wrench::ZERO;
            model.links[link].freedoms().for_each(|freedom| rates[freedom] = 0.0);
        }
        self.part.groups(self.rows).for_each(|group| self.rows.load(model, group, 1.0, wrenches, rates));
        tree.solve_part(model, frames, self.part.links.iter().copied(), wrenches, rates, twists);
    }
}

/// What the rows' impulses do to the tree, as [`crate::tree::Tree::solve`] leaves it.
pub struct Response<'a> {
    pub wrenches: &'a mut [Wrench],
    pub rates: &'a mut [f64],
    pub twists: &'a mut [Twist],
}

/// Lets the caller stop a long solve.
pub struct Pace<'a> {
    pause: &'a mut dyn FnMut() -> Result<()>,
    work: usize,
}

impl<'a> Pace<'a> {
    pub fn new(pause: &'a mut dyn FnMut() -> Result<()>) -> Self {
        Self { pause, work: 0 }
    }

    /// Counts `work`, in units of about two nanoseconds, and pauses once enough has been done.
    #[inline(always)]
    pub fn spend(&mut self, work: usize) -> Result<()> {
        self.work += work;
        if self.work < WORK_PER_PAUSE {
            return Ok(());
        }
        self.work = 0;
        (self.pause)()
    }
}
