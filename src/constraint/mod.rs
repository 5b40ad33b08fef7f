//! Contacts, motors, springs, couplings and loops under "implicit": bounded rows beside the tree.
//!
//! Each of the stepper's iterations factors the tree and solves it without these rows. They are then solved on
//! the tree's Schur complement, as Ďurikovič and Numata pose them, and the tree's response is added.

mod contacts;
mod easing;
mod filter;
mod impact;
mod islands;
mod messages;
mod report;
mod rows;
mod side;
mod springs;
mod sweep;
mod ties;

use std::fmt;
use std::ops::Range;

pub use contacts::Touching;
pub use filter::{has_contacts, tied_pairs};
pub use impact::Hold;
pub use islands::System;
pub use report::Report;
pub use ties::End;

use self::contacts::Contacts;
use self::impact::Impacts;
use self::islands::{Island, Islands};
use self::rows::{Group, Rows};
use self::ties::{TieMemory, Ties};
use crate::kinematics::Frames;
use crate::linalg::lcp::{ACCEPTABLE, MOST_PIVOTED_ROWS, refill};
use crate::model::Model;
use crate::spatial::{Twist, Wrench};
use crate::tree::Tree;

/// A row that is off by less than this, in m/s or rad/s, needs no solve of its own.
const NEGLIGIBLE: f64 = 1e-9;

/// One iteration's view of a step.
#[derive(Clone, Copy)]
pub struct Iterate<'a> {
    pub model: &'a Model,
    pub dt: f64,
    /// The frames, position and velocity at the step's start, and the motors' commands.
    pub start: &'a Frames,
    pub start_q: &'a [f64],
    pub v: &'a [f64],
    pub speeds: &'a [f64],
    /// The guess of the step's end, and the mean joint velocities and link twists that lead there.
    pub guess: &'a Frames,
    pub q: &'a [f64],
    pub rates: &'a [f64],
    pub mean: &'a [Twist],
}

/// All that the rows carry from one step to the next.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    /// In ascending order of their colliders.
    pub contacts: Vec<Touching>,
    ties: TieMemory,
}

impl Memory {
    pub fn new(model: &Model) -> Self {
        Self { contacts: Vec::new(), ties: TieMemory::new(model) }
    }

    /// Like `clone_from`, but sure to keep its allocations.
    pub fn copy_from(&mut self, other: &Self) {
        self.contacts.clone_from(&other.contacts);
        self.ties.copy_from(&other.ties);
    }
}

/// What a solve adds to the tree's: see [`crate::tree::Tree::solve`].
pub struct Response<'a> {
    pub wrenches: &'a mut [Wrench],
    pub rates: &'a mut [f64],
    pub twists: &'a mut [Twist],
}

/// Scratch for one model. No result depends on its past.
#[derive(Clone)]
pub struct Constraints {
    contacts: Option<Contacts>,
    impacts: Impacts,
    ties: Ties,
    islands: Islands,
    rows: Rows,
    /// The rows of the velocity's projection.
    projected: Rows,
    /// The memory that this step will leave.
    next: Memory,
    /// The candidate behind each of its contacts.
    recorded: Vec<usize>,
    is_new: Vec<bool>,
    struck: Vec<Range<usize>>,
    /// The groups that made the last attempt fail, and two links whose overlap it could not undo.
    unmet: Vec<Group>,
    wedged: Option<[usize; 2]>,
    /// The largest relative error left in the last solve that settled, and a link of its island.
    worst_error: (f64, usize),
    warned_of_wedge: bool,
    warned_of_error: bool,
    /// Each is raised once. The caller takes them.
    pub warnings: Vec<String>,
}

impl fmt::Debug for Constraints {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Constraints").finish_non_exhaustive()
    }
}

impl Constraints {
    /// `None` for a model without such rows, which thus pays nothing.
    pub fn new(model: &Model) -> Option<Self> {
        let contacts = has_contacts(model).then(|| Contacts::new(model));
        (contacts.is_some() || ties::count(model) > 0).then(|| Self {
            contacts,
            impacts: Impacts::new(model),
            ties: Ties::new(model),
            islands: Islands::new(model),
            rows: Rows::default(),
            projected: Rows::default(),
            next: Memory::default(),
            recorded: Vec::new(),
            is_new: Vec::new(),
            struck: Vec::new(),
            unmet: Vec::new(),
            wedged: None,
            worst_error: (0.0, 0),
            warned_of_wedge: false,
            warned_of_error: false,
            warnings: Vec::new(),
        })
    }

    /// Starts an attempt at a step.
    pub fn begin(&mut self, memory: &Memory) {
        self.next.ties.copy_from(&memory.ties);
        self.ties.begin();
        self.contacts.iter_mut().for_each(Contacts::begin);
        self.rows.truncate(0);
        self.unmet.clear();
        self.wedged = None;
    }

    /// Finds the rows' impulses. Returns false if they contradict each other.
    pub fn solve(&mut self, at: &Iterate, system: &System, memory: &Memory) -> bool {
        self.unmet.clear();
        self.rows.truncate(0);
        self.ties.add_rows(at, &self.next.ties, &mut self.rows);
        self.islands.clear();
        self.find_contacts(at, system, memory, true);
        self.islands.solve(system, &mut self.rows, |_| true);
        loop {
            let Self { contacts, islands, rows, wedged, .. } = self;
            let restrained = contacts
                .as_mut()
                .is_some_and(|contacts| easing::restrain(at, islands, contacts, rows, wedged));
            if !restrained && !self.islands.unmet.is_empty() {
                self.unmet.extend(self.islands.unmet.iter().map(|&group| self.rows.groups[group].clone()));
                return false;
            }
            if restrained || self.find_contacts(at, system, memory, false) {
                self.islands.clear();
                self.islands.solve(system, &mut self.rows, |_| true);
            } else if self.include_closing_contacts(system) {
                self.islands.solve(system, &mut self.rows, |group| self.is_new[group]);
            } else {
                break;
            }
        }
        self.next.ties.keep(&self.rows, at.dt);
        if let Some(contacts) = &mut self.contacts {
            for (index, group) in self.rows.groups[ties::count(at.model)..].iter().enumerate() {
                contacts.keep(index, &self.rows.rows[group.rows.clone()], at.dt);
            }
        }
        true
    }

    /// Adds the last solve's or projection's response to the tree's own.
    pub fn add_response(&self, to: Response) {
        to.wrenches.iter_mut().zip(&self.islands.wrenches).for_each(|(sum, part)| *sum += *part);
        to.rates.iter_mut().zip(&self.islands.rates).for_each(|(sum, part)| *sum += *part);
        to.twists.iter_mut().zip(&self.islands.twists).for_each(|(sum, part)| *sum += *part);
    }

    /// Looks for contacts again if a shape moves further than was allowed for, and says whether it did.
    /// The contacts' rows are made anew then, or if they are `missing`.
    fn find_contacts(&mut self, at: &Iterate, system: &System, memory: &Memory, missing: bool) -> bool {
        let Some(contacts) = &mut self.contacts else { return false };
        let widened =
            contacts.widen(at, |link| at.mean[link] + system.twists[link] + self.islands.twists[link]);
        if widened {
            contacts.detect(at, &memory.contacts, system.twists);
        }
        if widened || missing {
            self.rows.truncate(ties::count(at.model));
            contacts.add_rows(at, system.twists, &mut self.rows);
        }
        widened
    }

    fn include_closing_contacts(&mut self, system: &System) -> bool {
        refill(&mut self.is_new, self.rows.groups.len(), false);
        for (group, is_new) in
            self.rows.groups.iter_mut().zip(&mut self.is_new).filter(|(group, _)| !group.included)
        {
            let normal = &self.rows.rows[group.rows.start];
            let rate = |twists: &[Twist]| group.rate(system.model, normal, twists, &[]);
            *is_new = normal.value + rate(system.twists) + rate(&self.islands.twists) < 0.0;
            group.included = *is_new;
        }
        self.is_new.contains(&true)
    }

    /// After [`Self::settle`], whether any shapes struck each other.
    pub fn has_impact(&self) -> bool {
        !self.struck.is_empty()
    }

    /// Judges the `end` to which the last solve, made at `guess`, has `moved` the links and `turned` the joints.
    /// Returns the widest gap of a loop in metres, or `None` if the rows need another iteration.
    pub fn settle(&mut self, end: &End, guess: &Frames, (moved, turned): (&[Twist], &[f64])) -> Option<f64> {
        let Self { rows, next, ties, projected, unmet, .. } = self;
        let gap = ties.settle(end, (guess, moved), rows, projected, unmet);
        if !unmet.is_empty() {
            return None;
        }
        next.contacts.clear();
        self.recorded.clear();
        self.struck.clear();
        self.worst_error = self.islands.worst_error();
        if let Some(contacts) = &self.contacts {
            self.islands.find_islands_of(contacts.struck_links(), &mut self.struck);
            for (index, group) in rows.groups[ties::count(end.model)..].iter().enumerate() {
                let own = &rows.rows[group.rows.clone()];
                let slack = |k: usize| own[k].value + group.rate(end.model, &own[k], moved, &[]);
                if let Some(contact) = contacts.record(index, slack) {
                    next.contacts.push(contact);
                    self.recorded.push(index);
                }
            }
            if self.has_bounce() {
                self.impacts.begin(end.model, &self.rows, (moved, turned), contacts);
            }
        }
        Some(gap)
    }

    /// After [`Self::settle`]: a link of an island that is small enough to pivot, and yet did not converge.
    pub fn jammed(&self) -> Option<usize> {
        let (error, link) = self.worst_error;
        let size =
            |island: &Island| island.groups().map(|group| self.rows.groups[group].rows.len()).sum::<usize>();
        let is_jammed = |island: Island| island.error > ACCEPTABLE && size(&island) <= MOST_PIVOTED_ROWS;
        (error > ACCEPTABLE && self.islands.each().any(is_jammed)).then_some(link)
    }

    /// After [`Self::settle`], whether the step has an impact with restitution.
    pub fn has_bounce(&self) -> bool {
        self.has_impact() && self.contacts.as_ref().is_some_and(Contacts::has_bounce)
    }

    /// Adds restitution to the `change` of the joints' and links' `mean` velocity: see [`Impacts::solve`].
    pub fn bounce(
        &mut self,
        tree: (&Model, &Frames, &Tree),
        holds: impl Iterator<Item = Hold>,
        mean: &[f64],
        change: Response,
        dt: f64,
    ) {
        let Self { contacts: Some(contacts), impacts, next, recorded, .. } = self else { return };
        for (freedom, rate) in impacts.rates.iter_mut().enumerate() {
            *rate = mean[freedom] + change.rates[freedom];
        }
        impacts.solve(tree, holds, contacts, dt);
        impacts.add_change(tree.0, change.rates, change.twists);
        for (contact, &index) in next.contacts.iter_mut().zip(&*recorded) {
            contact.force = contacts.force(index);
        }
    }

    /// After [`Self::settle`]: makes the velocity that the `system` adds to the mean one keep the ties.
    /// Returns whether there is a response to add.
    pub fn project(&mut self, system: &System) -> bool {
        let Rows { groups, rows } = &self.projected;
        let is_off = |group: &Group| {
            let slack = |row| group.rate(system.model, row, system.twists, system.rates) + row.value;
            rows[group.rows.clone()].iter().any(|row| slack(row).abs() > NEGLIGIBLE)
        };
        self.is_new.clear();
        self.is_new.extend(groups.iter().map(is_off));
        self.is_new.contains(&true) && {
            self.islands.clear();
            self.islands.solve(system, &mut self.projected, |group| self.is_new[group]);
            true
        }
    }

    /// Ends a step that has settled. Returns the links of the islands that had an impact.
    pub fn commit(&mut self, model: &Model, memory: &mut Memory) -> impl Iterator<Item = usize> {
        self.warn(model);
        std::mem::swap(memory, &mut self.next);
        self.struck.drain(..).flatten()
    }
}
