//! The rows beside the tree: loops, couplings and rolling, then elements between bodies, then contacts.
//!
//! Each solve of the tree leaves them out. They are then solved against its factors, and its response is added.

use super::equations::Equations;
use super::placement::Placed;
use crate::apart;
use crate::closure;
use crate::contact::{Contacts, Iterate, Point, Touching, has_contacts, restrain};
use crate::error::Result;
use crate::kinematics::Frames;
use crate::linalg::lcp::ACCEPTABLE;
use crate::model::Model;
use crate::rows::{Group, Island, Islands, Row, Rows, Source};
use crate::spatial::Twist;
use crate::step::pieces::Pause;
use crate::step::state::Memory;
use crate::step::warnings::describe_link;
use crate::tolerances::{GAP, MOST_HALVED_ROWS, NEARLY_REDUNDANT, YIELDING};

/// Nearly redundant rows are looked for once the closures have failed to close this often in a stage.
const FAILURES: usize = 2;
/// The compliance of such a row, at which it exerts nothing.
const SLACK_ROW: f64 = 1e30;
/// A stage that solves its rows more often than this may be hopping between the answers of a jam.
const EASY_SOLVES: usize = 5;
/// After this many iterations, it stays with the answer that it has.
const HOPPING: usize = 24;

/// Scratch for one model. No result depends on its past.
#[derive(Clone)]
pub struct Beside {
    pub contacts: Option<Contacts>,
    pub closures: Option<closure::Rows>,
    /// The closures' rows that this stage leaves to the others, and how often it has failed to close them all.
    weak: closure::Weak,
    failures: usize,
    /// Whether the run has had such rows.
    had_weak_rows: bool,
    /// How often this stage has posed its rows, and solved them.
    iterations: usize,
    solves: usize,
    /// It is made when the first row comes.
    islands: Option<Box<Islands>>,
    pub rows: Rows,
    /// How many groups are closures, and how many come before the contacts.
    closed: usize,
    tied: usize,
    /// The rows of the projection, and the group of the stage that each of its groups stands for.
    pub projected: Rows,
    origins: Vec<usize>,
    /// Per group, or per island.
    flags: Vec<bool>,
    twists: Vec<Twist>,
    /// What kept the last solve from being an answer, as sources with their first and last links.
    unmet: Vec<(Source, [usize; 2])>,
    /// Two bodies whose overlap this stage could not undo.
    pub wedged: Option<[usize; 2]>,
}

impl Beside {
    pub fn new(model: &Model) -> Self {
        Self {
            contacts: has_contacts(model).then(|| Contacts::new(model)),
            closures: model.has_closures().then(|| closure::Rows::new(model)),
            weak: closure::Weak::default(),
            failures: 0,
            had_weak_rows: false,
            iterations: 0,
            solves: 0,
            islands: None,
            rows: Rows::default(),
            closed: 0,
            tied: 0,
            projected: Rows::default(),
            origins: Vec::new(),
            flags: Vec::new(),
            twists: if model.rollings.is_empty() { Vec::new() } else { model.per_link(Twist::ZERO) },
            unmet: Vec::new(),
            wedged: None,
        }
    }

    /// `had_weak_rows` is whether any stage before had them.
    #[inline(always)]
    pub fn begin(&mut self, is_second: bool, had_weak_rows: bool) {
        self.weak.forget();
        (self.had_weak_rows, self.iterations, self.solves) = (had_weak_rows, 0, 0);
        self.failures = if had_weak_rows { FAILURES } else { 0 };
        self.contacts.iter_mut().for_each(|contacts| contacts.begin(is_second));
        self.islands.iter_mut().for_each(|islands| islands.begin());
        self.unmet.clear();
        self.wedged = None;
    }

    /// After [`Self::close`] at a run's `start`: whether the closures have nearly redundant rows there.
    #[cold]
    pub fn has_weak_rows(&mut self, model: &Model, start: &Frames) -> bool {
        self.weak.forget();
        self.closures.iter().for_each(|closures| self.weak.find(model, start, closures, false));
        self.weak.any()
    }

    /// Starts the rows anew with those of the closures, at a `guess` with the joints' `q` and `u*`. `forces` are their
    /// first guesses.
    #[inline(always)]
    pub fn close(
        &mut self,
        model: &Model,
        (guess, q, rates): (&Frames, &[f64], &[f64]),
        length: f64,
        forces: &[f64],
    ) {
        self.rows.truncate(0);
        self.iterations += 1;
        let Self { closures: Some(closures), rows, twists, weak, failures, .. } = self else { return };
        closures.place(model, guess, q);
        closures.add_to(model, rows);
        if *failures == FAILURES {
            weak.find(model, guess, closures, self.had_weak_rows);
            *failures += 1;
        }
        if !model.rollings.is_empty() {
            guess.twists(model, rates, twists);
        }
        for index in 0..rows.groups.len() {
            let (group, mut opening) = (rows.groups[index].clone(), 0.0f64);
            for (k, row) in group.rows.clone().enumerate() {
                if weak.has(row) {
                    rows.rows[row] = Row { compliance: SLACK_ROW, ..Row::rigid(0.0) };
                    continue;
                }
                let error = rows.rows[row].value;
                let is_rolling = matches!(group.source, Source::Rolling(_));
                rows.rows[row].value =
                    if is_rolling { rows.rate(model, &group, k, twists, rates) } else { error / length };
                rows.rows[row].impulse = forces.get(row).map_or(0.0, |force| force * length);
                opening = opening.max(error.abs());
            }
            rows.groups[index].softness = YIELDING * opening.min(1.0);
        }
        self.closed = rows.groups.len();
    }

    /// To be called once the elements have added their rows. Returns whether there may be any rows to solve.
    #[inline(always)]
    pub fn seal(&mut self) -> bool {
        self.tied = self.rows.groups.len();
        self.tied > 0 || self.contacts.is_some()
    }

    /// Adds the rows' impulses to the tree's solve. `last` are the contacts that the stage before left.
    pub fn solve(
        &mut self,
        at: &Iterate,
        equations: &mut Equations,
        last: &[Touching],
        pause: Pause,
    ) -> Result<()> {
        let Self { contacts, rows, flags, wedged, tied, .. } = self;
        let islands = self.islands.get_or_insert_with(|| Box::new(Islands::new(at.model)));
        islands.serve_stage(!at.second_order);
        let system = &equations.system(at.model, at.guess);
        islands.clear();
        islands.freeze(self.iterations > HOPPING);
        self.solves += 1;
        if self.solves > EASY_SOLVES {
            islands.strain();
        }
        if let Some(contacts) = contacts {
            // Later solves start near the last one's answer, for which the points were found.
            if self.solves == 1 {
                contacts.find(at, [system.twists, &islands.twists], last)?;
            }
            rows.truncate(*tied);
            contacts.add_rows(at, system.twists, rows);
        }
        islands.solve(system, rows, |_| true, pause)?;
        while let Some(contacts) = contacts {
            let restrained = restrain(at, islands, contacts, rows, wedged);
            let is_unmet = !restrained && !islands.unmet.is_empty();
            if is_unmet && !contacts.aim_from_start(at) {
                break;
            }
            let may_stray = self.solves > 1 || islands.each().next().is_some();
            if restrained
                || is_unmet
                || (may_stray && contacts.find(at, [system.twists, &islands.twists], last)?)
            {
                if !restrained {
                    rows.truncate(*tied);
                    contacts.add_rows(at, system.twists, rows);
                }
                islands.clear();
                islands.solve(system, rows, |_| true, pause)?;
                continue;
            }
            // Points that were left out, and that the others' impulses have made close.
            flags.clear();
            flags.extend(rows.groups.iter().map(|group| {
                let rate = |twists| rows.rate(at.model, group, 0, twists, &[]);
                !group.included
                    && rows.rows[group.rows.start].value + rate(system.twists) + rate(&islands.twists) < 0.0
            }));
            if !flags.contains(&true) {
                break;
            }
            rows.groups.iter_mut().zip(&*flags).for_each(|(group, &closes)| group.included |= closes);
            islands.solve(system, rows, |group| flags[group], pause)?;
        }
        equations.add(islands);
        self.unmet.clear();
        self.unmet.extend(islands.unmet.iter().map(|&group| named(rows, &rows.groups[group])));
        if let Some(contacts) = contacts {
            *wedged = wedged.or_else(|| contacts.inseparable());
            apart!(
                f64,
                for (index, group) in rows.groups[*tied..].iter().enumerate() {
                    contacts.keep(index, at, (rows, group), &equations.twists);
                }
            );
        }
        Ok(())
    }

    /// Whether the rows of the last solve contradict each other.
    #[inline(always)]
    pub fn is_unmet(&self) -> bool {
        !self.unmet.is_empty()
    }

    /// Notes the closures' forces, as the first guess of the next solve.
    #[inline(always)]
    pub fn remember(&self, length: f64, memory: &mut Memory) {
        if let Some(last) = self.rows.groups[..self.closed].last() {
            let forces = &mut memory.closures;
            memory.has_weak_rows = self.had_weak_rows || self.weak.any();
            forces.clear();
            forces.extend(self.rows.rows[..last.rows.end].iter().map(|row| row.impulse / length));
        }
    }

    /// The widest gap of a loop at a stage's `end`, in metres, or `None` if a closure needs another iteration.
    #[inline(always)]
    pub fn gap(&mut self, model: &Model, end: &Frames, q: &[f64]) -> Option<f64> {
        let Self { closures: Some(closures), projected, weak, .. } = self else { return Some(0.0) };
        closures.place(model, end, q);
        // Coordinates that have wound up far are coarser than the tolerance.
        let tolerance = 0.1 * GAP + 1e-14 * q.iter().fold(0.0, |largest, q| q.abs().max(largest));
        projected.truncate(0);
        closures.add_to(model, projected);
        let allowed = |row: usize| if weak.has(row) { 2.0 * NEARLY_REDUNDANT } else { tolerance };
        let is_open =
            |group: &&Group| group.rows.clone().any(|row| projected.rows[row].value.abs() > allowed(row));
        self.unmet.extend(projected.groups.iter().filter(is_open).map(|group| named(projected, group)));
        self.failures += usize::from(!self.unmet.is_empty());
        self.unmet.is_empty().then(|| closures.gap())
    }

    /// A link of an island that did not converge in the last solve, its relative error, and whether fewer contacts
    /// in reach are likely to help.
    pub fn unconverged(&self) -> Option<(usize, f64, bool)> {
        let islands = self.islands.as_ref().filter(|_| !self.rows.groups.is_empty())?;
        let (error, link) = Some(islands.worst_error()).filter(|(error, _)| *error > ACCEPTABLE)?;
        let size =
            |island: &Island| island.groups().map(|group| self.rows.groups[group].rows.len()).sum::<usize>();
        Some((
            link,
            error,
            islands.each().any(|island| island.error > ACCEPTABLE && size(&island) <= MOST_HALVED_ROWS),
        ))
    }

    /// Whether shapes are near each other, and none is in an impact that must keep two bodies' angular momentum.
    #[inline(always)]
    pub fn allows_coarse_solve(&self) -> bool {
        let points = self.contacts.as_ref().map_or(&[][..], Contacts::points);
        !points.is_empty() && !points.iter().any(Point::joins_in_impact)
    }

    /// Whether the last solve put an impact on any contact.
    pub fn has_impact(&self) -> bool {
        let points = 0..self.rows.groups.len() - self.tied;
        self.contacts.as_ref().is_some_and(|contacts| points.clone().any(|index| contacts.is_struck(index)))
    }

    /// After the stage's last solve: chooses the contacts that take part in the projection, which are all those of
    /// an island with one that needs it. `forget` is called for each link of an island that had an impact.
    pub fn choose_projected(&mut self, at: &Iterate, mut forget: impl FnMut(usize)) {
        self.origins.clear();
        let Self { contacts: Some(contacts), islands: Some(islands), rows, flags, tied, .. } = self else {
            return;
        };
        let island_of = |group: &Group| rows.ends(group).iter().find_map(|end| islands.island_of(end.link()));
        let points = || rows.groups[*tied..].iter().enumerate().filter(|(_, group)| group.included);
        let mark = |flags: &mut Vec<bool>, is_marked: &dyn Fn(usize) -> bool| {
            flags.clear();
            for island in
                points().filter(|(index, _)| is_marked(*index)).filter_map(|(_, group)| island_of(group))
            {
                flags.resize(at.model.world(), false);
                flags[island] = true;
            }
            !flags.is_empty()
        };
        if mark(flags, &|index| contacts.is_struck(index)) {
            let struck = |link: &usize| islands.island_of(*link).is_some_and(|island| flags[island]);
            (0..at.model.world()).filter(struck).for_each(&mut forget);
        }
        if mark(flags, &|index| contacts.needs_projection(index, at)) {
            let chosen = points().filter(|(_, group)| island_of(group).is_some_and(|island| flags[island]));
            self.origins.extend(chosen.map(|(index, _)| index));
        }
    }

    /// Leaves the contacts out of the projection. Returns whether there were any.
    pub fn drop_projected_contacts(&mut self) -> bool {
        self.origins.drain(..).count() > 0
    }

    /// Poses the rows of the projection, and takes their impulses out of the `equations`, since it finds them anew.
    /// The closures' stay in: those of redundant rows cancel only where the stage found them.
    ///
    /// Links at `end` have `twists` and joints `rates` before it. `turn` is how far `end` is from the guess.
    pub fn pose_projection(
        &mut self,
        at: &Iterate,
        (end, twists, rates): (&Frames, &[Twist], &[f64]),
        (placed, turn, restitution): (&Placed, f64, f64),
        equations: &mut Equations,
    ) -> bool {
        let Self { rows, projected, .. } = self;
        projected.truncate(0);
        if let Some(closures) = &self.closures {
            closures.add_to(at.model, projected);
        }
        for index in 0..self.closed {
            // These rows stand at the end and the tree at the guess, so to the tree they are that far open.
            projected.groups[index].softness = YIELDING * turn;
            for (k, row) in projected.groups[index].rows.clone().enumerate() {
                let value = projected.rate(at.model, &projected.groups[index], k, twists, rates);
                projected.rows[row] = Row { value, ..rows.rows[row] };
            }
        }
        for tracked in placed.tracked.iter().filter(|tracked| tracked.is_row()) {
            let group = &rows.groups[tracked.group];
            let mut row = rows.rows[group.rows.start];
            row.value += rows.rate(at.model, group, 0, twists, rates) - tracked.rate;
            projected.push(
                group.source,
                rows.ends(group).iter().copied(),
                [(row, rows.sides(group, 0).iter().copied())],
            );
        }
        for (contacts, &index) in
            self.contacts.iter().flat_map(|contacts| std::iter::repeat(contacts).zip(&self.origins))
        {
            let solved = &rows.rows[rows.groups[self.tied + index].rows.clone()];
            contacts.add_projected((index, solved), at, (end, twists), restitution, projected);
        }
        for group in &projected.groups[self.closed..] {
            projected.load(at.model, group, -1.0, &mut equations.wrenches, &mut equations.torques);
        }
        !projected.groups.is_empty()
    }

    /// Adds the projection's impulses to the tree's solve. Returns whether they are an answer.
    pub fn project(&mut self, at: &Iterate, equations: &mut Equations, pause: Pause) -> Result<bool> {
        let Some(islands) = &mut self.islands else { return Ok(true) };
        let closed = self.rows.groups[..self.closed].last().map_or(0, |group| group.rows.end);
        self.projected.rows[..closed].iter_mut().for_each(|row| row.impulse = 0.0);
        islands.clear();
        islands.freeze(false);
        islands.solve(&equations.system(at.model, at.guess), &mut self.projected, |_| true, pause)?;
        for (row, staged) in self.projected.rows[..closed].iter_mut().zip(&self.rows.rows) {
            row.impulse += staged.impulse;
        }
        equations.add(islands);
        Ok(islands.unmet.is_empty() && islands.worst_error().0 <= ACCEPTABLE)
    }

    /// The impulses that the projection found for the elements' rows, in their order.
    pub fn projected_impulses(&self) -> impl Iterator<Item = f64> {
        self.projected.groups[self.closed..].iter().map(|group| self.projected.rows[group.rows.start].impulse)
    }

    /// Notes what the projection, with this `change` of the links' twists, found for its contacts.
    pub fn keep_projected(&mut self, at: &Iterate, change: &[Twist]) {
        let Self { contacts: Some(contacts), projected, origins, .. } = self else { return };
        for (group, &index) in projected.groups.iter().rev().zip(origins.iter().rev()) {
            contacts.keep(index, at, (projected, group), change);
        }
    }

    /// Why the last attempt failed, if it was for these rows.
    pub fn explain(&self, model: &Model) -> Option<String> {
        let is_open = |group: &&Group| self.unmet.is_empty() && group.softness > YIELDING * GAP;
        let open = self.rows.groups.iter().filter(is_open).map(|group| named(&self.rows, group));
        let mut names: Vec<String> = self
            .unmet
            .iter()
            .copied()
            .chain(open)
            .map(|row| describe(model, self.contacts.as_ref(), row))
            .collect();
        names.dedup();
        names.truncate(8);
        (!names.is_empty()).then(|| {
            format!(
                "{} cannot be kept; look for constraints that contradict each other, a limit or a locked joint, \
                 or for a huge torque or speed",
                names.join(" and ")
            )
        })
    }
}

fn named(rows: &Rows, group: &Group) -> (Source, [usize; 2]) {
    let ends = rows.ends(group);
    (group.source, [ends[0].link(), ends[ends.len() - 1].link()])
}

fn describe(model: &Model, contacts: Option<&Contacts>, (source, links): (Source, [usize; 2])) -> String {
    let point = match source {
        Source::Contact(index) => contacts.and_then(|contacts| contacts.points().get(index)),
        _ => None,
    };
    let [a, b] = match point {
        Some(point) => point.record.bodies.map(|body| model.describe_body(body)),
        None => links.map(|link| describe_link(model, link)),
    };
    match source {
        Source::Element(_) | Source::Stiffness if a == b => format!("a force on {a}"),
        Source::Element(_) | Source::Stiffness => format!("a force between {a} and {b}"),
        Source::Paths => format!("the muscles and ligaments from {a} to {b}"),
        Source::Coupling(index) => {
            let follower = model.describe_freedom(model.couplings[index].follower.v);
            format!("couplings[{index}] (of {follower})")
        }
        Source::Loop(index) => format!("loops[{index}] (from {a} to {b})"),
        Source::Rolling(index) => format!("rolling[{index}] (of {b})"),
        Source::Contact(_) => format!("the contact of {a} with {b}"),
    }
}
