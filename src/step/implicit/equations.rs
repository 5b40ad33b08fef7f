//! A stage's linearized equations on the tree, with the bounded forces that lie within one joint.
//!
//! Such a force either holds, and is then a spring and a damper in its joint's block, or sits at a bound. Switching all
//! that are wrong at once usually finds which ones hold in a round or two. When that stops helping, the forces move
//! only as far as their bounds allow, as in Lawson and Hanson's method, which is sure to end.

use crate::element::Role;

use crate::kinematics::Frames;
use crate::model::Model;
use crate::rows::{Islands, System};
use crate::spatial::{SpatialInertia, Sym3, Twist, Vec3, Wrench};
use crate::tolerances::STILL;
use crate::tree::{JointRow, Tree, add_joint_block};

/// Rounds in which all wrong forces may be switched although their number did not fall.
const CREDIT: usize = 3;
/// The rounds, besides two for each force, after which a shorter step is the better hope.
const MOST_ROUNDS: usize = 20;

/// Torques on one coordinate, or on three of one joint.
#[derive(Clone, Copy, Debug)]
pub struct Direction {
    pub first: usize,
    pub torques: Vec3,
    pub is_triad: bool,
}

impl Direction {
    #[inline(always)]
    pub fn rate(&self, rates: &[f64]) -> f64 {
        let rates = &rates[self.first..];
        if self.is_triad { self.torques.dot(Vec3::from_slice(rates)) } else { self.torques.x * rates[0] }
    }

    #[inline(always)]
    pub fn load(&self, impulse: f64, torques: &mut [f64]) {
        torques[self.first] += self.torques.x * impulse;
        if self.is_triad {
            torques[self.first + 1] += self.torques.y * impulse;
            torques[self.first + 2] += self.torques.z * impulse;
        }
    }

    /// Adds an `inertia` along it to the joints' blocks.
    #[inline(always)]
    pub fn resist(&self, inertia: f64, rows: &mut [JointRow]) {
        if self.is_triad {
            add_joint_block(&mut rows[self.first..], Sym3::outer(self.torques * inertia, self.torques));
        } else {
            rows[self.first][0] += inertia * self.torques.x * self.torques.x;
        }
    }
}

/// A force within one joint: `force − gain · δ`, within its bounds, where `δ` is the correction of its rate.
#[derive(Clone, Copy, Debug)]
pub struct Local {
    pub direction: Direction,
    pub force: f64,
    pub gain: f64,
    pub bounds: [f64; 2],
    /// The bound at which it sits, unless it holds.
    pub side: Option<usize>,
    /// The force that changes its rate by a negligible speed in the stage.
    pub negligible: f64,
    /// What the last solve found, and the part of the force that was given: in the projection, all of the stage's.
    pub solved: f64,
    pub staged: f64,
    /// For the books, and its place in the memory if it has bounds.
    pub role: Role,
    pub damping: f64,
    pub drift: f64,
    pub slot: Option<usize>,
}

impl Local {
    /// The force, if it held, after a correction of the `rates`.
    #[inline(always)]
    pub fn force_after(&self, rates: &[f64]) -> f64 {
        self.force - self.gain * self.direction.rate(rates)
    }

    /// The side that agrees with a correction of the `rates`. It stays as it is within round-off.
    #[inline(always)]
    fn right_side(&self, rates: &[f64]) -> Option<usize> {
        let force = self.force_after(rates);
        let beyond = [self.bounds[0] - force, force - self.bounds[1]];
        match self.side {
            None => beyond.iter().position(|&beyond| beyond > self.negligible),
            Some(side) => Some(side).filter(|_| beyond[side] >= -STILL * self.gain),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Equations {
    /// As they were assembled, without the `locals`.
    pub blocks: Vec<SpatialInertia>,
    pub joint_rows: Vec<JointRow>,
    pub wrenches: Vec<Wrench>,
    pub torques: Vec<f64>,
    pub locals: Vec<Local>,
    pub tree: Tree,
    /// As [`Tree::solve`] leaves them: the correction of the links and the joints, and what they pass up.
    pub twists: Vec<Twist>,
    pub rates: Vec<f64>,
    pub passed: Vec<Wrench>,
}

/// How the search for the forces that hold has gone.
#[derive(Clone, Copy, Debug)]
pub struct Rounds {
    pub count: usize,
    fewest: usize,
    credit: usize,
}

impl Default for Rounds {
    fn default() -> Self {
        Self { count: 0, fewest: usize::MAX, credit: CREDIT }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Settled,
    Switched,
    GivenUp,
}

impl Equations {
    pub fn new(model: &Model) -> Self {
        let (tree, twists, rates) = (Tree::new(model), model.per_link(Twist::ZERO), vec![0.0; model.nv]);
        Self {
            blocks: tree.blocks.clone(),
            joint_rows: tree.joint_rows.clone(),
            wrenches: twists.clone(),
            torques: rates.clone(),
            locals: Vec::new(),
            passed: twists.clone(),
            tree,
            twists,
            rates,
        }
    }

    /// Fills the joints' part of the tree's right-hand side and, if they are `stale`, their blocks.
    #[inline(always)]
    pub fn gather(&mut self, length: f64, stale: bool) {
        self.rates.copy_from_slice(&self.torques);
        if stale {
            self.tree.joint_rows.copy_from_slice(&self.joint_rows);
        }
        for local in &self.locals {
            local
                .direction
                .load(length * local.side.map_or(local.force, |side| local.bounds[side]), &mut self.rates);
            if stale && local.side.is_none() {
                local.direction.resist(length * local.gain, &mut self.tree.joint_rows);
            }
        }
    }

    /// Takes in a solve, and switches the forces that do not agree with it.
    #[inline(always)]
    pub fn switch(&mut self, rounds: &mut Rounds) -> Verdict {
        let (Self { locals, rates, .. }, Rounds { count, fewest, credit }) = (self, rounds);
        *count += 1;
        let mut wrong = 0;
        for local in &*locals {
            wrong += usize::from(local.right_side(rates) != local.side);
        }
        let found = |local: &Local| local.side.map_or(local.force_after(rates), |side| local.bounds[side]);
        if wrong == 0 {
            for local in locals {
                local.solved = found(local).clamp(local.bounds[0], local.bounds[1]);
            }
            return Verdict::Settled;
        }
        *credit = if wrong < *fewest && *credit > 0 { CREDIT } else { credit.saturating_sub(1) };
        *fewest = wrong.min(*fewest);
        let reach = |local: &Local| {
            local
                .right_side(rates)
                .filter(|_| local.side.is_none())
                .map(|side| (local.bounds[side] - local.solved) / (local.force_after(rates) - local.solved))
        };
        let share = if *credit > 0 { None } else { locals.iter().filter_map(reach).min_by(f64::total_cmp) };
        for local in &mut *locals {
            let force = found(local);
            if share.is_none_or(|share| reach(local).is_some_and(|own| own <= share)) {
                local.side = local.right_side(rates);
            }
            let moved = share.map_or(force, |share| local.solved + share * (force - local.solved));
            local.solved = moved.clamp(local.bounds[0], local.bounds[1]);
        }
        if *count < MOST_ROUNDS + 2 * locals.len() { Verdict::Switched } else { Verdict::GivenUp }
    }

    pub fn system<'a>(&'a self, model: &'a Model, frames: &'a Frames) -> System<'a> {
        System {
            model,
            frames,
            tree: &self.tree,
            blocks: &self.blocks,
            twists: &self.twists,
            rates: &self.rates,
        }
    }

    /// Adds the response to the rows' impulses to the tree's own.
    pub fn add(&mut self, islands: &Islands) {
        crate::apart!(f64, {
            self.passed.iter_mut().zip(&islands.wrenches).for_each(|(sum, part)| *sum += *part);
            self.rates.iter_mut().zip(&islands.rates).for_each(|(sum, part)| *sum += *part);
            self.twists.iter_mut().zip(&islands.twists).for_each(|(sum, part)| *sum += *part);
        })
    }
}
