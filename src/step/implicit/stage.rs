//! The order of work in a stage, for one run or for several side by side.
//!
//! The work on all links is done by [`Sweeps`], for all lanes at once. What differs from run to run, such as forces,
//! rows and decisions, is done for each [`Lane`] in turn. So a lane computes just what it would alone.

use super::drag::Drag;
use super::equations::{Rounds, Verdict};
use super::newton::{Newton, Outcome, Problem};
use super::projection;
use super::sweeps::Sweeps;
use crate::error::Result;
use crate::step::chord::Largest;
use crate::step::pieces::Pause;
use crate::step::state::Point;

/// What happened in a stage or, if it failed, the link that was furthest from converging.
pub type Ending = std::result::Result<Outcome, usize>;

/// One run's stage, whose end is left in `to`.
pub struct Lane<'a> {
    pub newton: &'a mut Newton,
    pub problem: Problem<'a>,
    pub to: &'a mut Point,
    /// Counts the factorizations.
    pub solves: &'a mut u64,
    pub ending: &'a mut Ending,
    pub progress: Progress,
}

#[derive(Default)]
pub struct Progress {
    pub iterations: usize,
    pub drag: Drag,
    /// A body's turn in the whole step and in the last correction, and the opening that this left in a joint.
    pub turn: Largest,
    pub worst: Largest,
    pub gap: Largest,
    /// Whether that correction was within the tolerance, and whether no other can help.
    pub is_near: bool,
    pub is_hopeless: bool,
    /// Whether it was within the tolerance only because the bodies that it turned are loose.
    pub is_loose: bool,
    /// Whether contacts let the tolerance be coarse.
    pub is_coarse: bool,
    pub outcome: Outcome,
    /// Whether the next solve must factor the tree anew, and whether it has rows beside it.
    pub stale: bool,
    pub has_rows: bool,
    pub rounds: Rounds,
    /// Whether rows or tracked forces read the links' twists.
    pub is_tied: bool,
    /// Whether the lane has changed the links' wrenches, and their blocks, since the sweeps set them.
    pub owns_wrenches: bool,
    pub owns_blocks: bool,
    /// In the projection: the share of Newton's law that holds, whether this is the second of two passes, and whether
    /// its rows were met.
    pub restitution: f64,
    pub is_second_pass: bool,
    pub is_met: bool,
}

/// Some of the lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Who(u8);

impl Who {
    pub const NONE: Self = Self(0);

    pub fn only(lane: usize) -> Self {
        Self(1 << lane)
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    #[inline(always)]
    pub fn has(self, lane: usize) -> bool {
        self.0 >> lane & 1 == 1
    }

    #[inline(always)]
    pub fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline(always)]
    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    #[inline(always)]
    pub fn first(self) -> usize {
        self.0.trailing_zeros() as usize
    }

    /// These `lanes`, with their places.
    #[inline(always)]
    pub fn among<L>(self, lanes: &mut [L]) -> impl Iterator<Item = (usize, &mut L)> {
        lanes.iter_mut().enumerate().filter(move |(index, _)| self.has(*index))
    }

    #[inline(always)]
    pub fn each<L>(self, lanes: &mut [L], mut work: impl FnMut(&mut L)) {
        self.among(lanes).for_each(|(_, lane)| work(lane));
    }

    /// Those for which `work` returns true.
    #[inline(always)]
    pub fn sift<L>(self, lanes: &mut [L], mut work: impl FnMut(&mut L) -> bool) -> Self {
        Self(self.among(lanes).fold(0, |kept, (index, lane)| kept | u8::from(work(lane)) << index))
    }

    pub fn all_that<L>(lanes: &mut [L], holds: impl FnMut(&mut L) -> bool) -> Self {
        Self(u8::MAX).sift(lanes, holds)
    }
}

/// Solves the stage of each lane among `who`. They have the same model and the same times.
pub fn solve(sweeps: &mut dyn Sweeps, lanes: &mut [Lane], who: Who, pause: Pause) -> Result<()> {
    who.each(lanes, Lane::predict);
    sweeps.begin(lanes, who);
    let (mut active, mut converged) = (who.sift(lanes, Lane::may_start), Who::NONE);
    while !active.is_empty() {
        sweeps.assemble(lanes, active);
        active.each(lanes, Lane::pose);
        active = settle(sweeps, lanes, active, |lane, pause| lane.solve_rows(pause), pause)?;
        sweeps.measure_correction(lanes, active);
        active.each(lanes, Lane::show_solve);
        active = active.sift(lanes, Lane::correct);
        sweeps.place_end(lanes, active);
        converged = converged.and(active.sift(lanes, Lane::has_converged));
        active = active.without(converged).sift(lanes, Lane::may_go_on);
        if !active.is_empty() {
            sweeps.measure_tensions(lanes, active);
            sweeps.advance(lanes, active);
            pause()?;
        }
    }
    who.each(lanes, |lane| *lane.ending = Err(lane.progress.worst.link));
    if converged.is_empty() { Ok(()) } else { projection::finish(sweeps, lanes, converged, pause) }
}

/// Solves the lanes' equations with their `rows`, again and again until the bounded forces within joints have settled.
/// Returns the lanes in which they did.
pub fn settle(
    sweeps: &mut dyn Sweeps,
    lanes: &mut [Lane],
    who: Who,
    rows: fn(&mut Lane, Pause) -> Result<()>,
    pause: Pause,
) -> Result<Who> {
    let (mut open, mut settled) = (who, Who::NONE);
    who.each(lanes, |lane| lane.progress.rounds = Rounds::default());
    while !open.is_empty() {
        open.each(lanes, |lane| lane.newton.equations.gather(lane.problem.length, lane.progress.stale));
        sweeps.solve(lanes, open);
        for (index, lane) in open.among(lanes) {
            if lane.progress.has_rows {
                rows(lane, pause)?;
            }
            let verdict = lane.newton.equations.switch(&mut lane.progress.rounds);
            lane.progress.stale = verdict == Verdict::Switched;
            if verdict != Verdict::Switched {
                open = open.without(Who::only(index));
            }
            if verdict == Verdict::Settled {
                settled = settled.and(Who::only(index));
            }
        }
    }
    Ok(settled)
}
