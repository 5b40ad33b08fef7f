//! Restitution, as a change of velocity at the end of the step in which shapes meet.
//!
//! The step's own impulses bring the shapes to each other's surface. Its loaded rows are then solved once more, with
//! Newton's law for their targets, so that all of an impact starts from one velocity. Friction and unequal
//! restitutions can make that law do work; the change is then scaled down until it does none.

use std::ops::Range;

use super::contacts::Contacts;
use super::islands::{Island, Islands, System};
use super::rows::{Rows, Source};
use crate::model::Model;
use crate::spatial::Twist;

#[derive(Clone)]
pub struct Impacts {
    /// Their response is the change of velocity, on the `changed` links.
    islands: Islands,
    changed: Vec<Range<usize>>,
    rows: Rows,
    bounces: Vec<bool>,
}

/// The step's own solve.
#[derive(Clone, Copy)]
pub struct Solved<'a> {
    pub system: &'a System<'a>,
    pub rows: &'a Rows,
    pub islands: &'a Islands,
}

impl Impacts {
    pub fn new(model: &Model) -> Self {
        Self { islands: Islands::new(model), changed: Vec::new(), rows: Rows::default(), bounces: Vec::new() }
    }

    /// Finds the change of velocity, and notes the whole impulses in `contacts`.
    pub fn solve(&mut self, step: Solved, contacts: &mut Contacts, dt: f64) {
        self.changed.clear();
        self.bounces.clear();
        self.bounces.extend(
            step.rows
                .groups
                .iter()
                .map(|group| matches!(group.source, Source::Contact(contact) if contacts.bounces(contact))),
        );
        if !self.bounces.contains(&true) {
            return;
        }
        let Self { islands, changed, rows, bounces } = self;
        rows.groups.clone_from(&step.rows.groups);
        rows.rows.clone_from(&step.rows.rows);
        for group in &mut rows.groups {
            if let Source::Contact(contact) = group.source {
                let normal = &mut rows.rows[group.rows.start];
                normal.value += contacts.speeds(contact).least - contacts.speeds(contact).leaving;
                group.included = normal.impulse > 0.0;
            }
        }
        islands.clear();
        islands.solve(step.system, rows, |group| bounces[group]);

        let is_struck = |island: &Island| island.groups().any(|group| bounces[group]);
        for island in islands.each().filter(is_struck) {
            let share =
                if island.is_met { workless_share(step, &island, islands, rows, contacts) } else { 0.0 };
            for group in island.groups().map(|group| &rows.groups[group]) {
                for index in group.rows.clone() {
                    let before = step.rows.rows[index].impulse;
                    rows.rows[index].impulse = before + share * (rows.rows[index].impulse - before);
                }
                if let Source::Contact(contact) = group.source {
                    contacts.keep(contact, &rows.rows[group.rows.clone()], dt);
                }
            }
        }
        rows.rows.iter_mut().zip(&step.rows.rows).for_each(|(row, own)| row.impulse -= own.impulse);
        islands.respond_to(step.system, rows, |group| bounces[group], changed);
    }

    /// Adds the change to the joints' `rates` and the links' `twists`.
    pub fn add_change(&self, model: &Model, rates: &mut [f64], twists: &mut [Twist]) {
        for link in self.changed.iter().cloned().flatten() {
            twists[link] += self.islands.twists[link];
            model.links[link].freedoms().for_each(|freedom| rates[freedom] += self.islands.rates[freedom]);
        }
    }
}

/// How much of the way from the `step`'s impulses to those of the `impact` an island can go before its contacts
/// do positive work, or more than they did in the step.
fn workless_share(step: Solved, island: &Island, impact: &Islands, rows: &Rows, contacts: &Contacts) -> f64 {
    // Twice the work is `a s² + b s + c` for a share `s`.
    let (mut a, mut b, mut c) = (0.0, 0.0, 0.0);
    for group in island.groups().map(|group| &rows.groups[group]) {
        let Source::Contact(contact) = group.source else { continue };
        let speeds = contacts.speeds(contact);
        for index in group.rows.clone() {
            let (row, is_normal) = (&step.rows.rows[index], index == group.rows.start);
            let rate = |twists: &[Twist]| group.rate(step.system.model, row, twists, &[]);
            let free = row.value + rate(step.system.twists) + if is_normal { speeds.least } else { 0.0 };
            let incoming = speeds.arriving.filter(|_| is_normal).map_or(free, |speed| -speed);
            let sum = incoming + free + rate(&step.islands.twists);
            let faster = rate(&impact.twists) - rate(&step.islands.twists);
            let harder = rows.rows[index].impulse - row.impulse;
            a += harder * faster;
            b += harder * sum + row.impulse * faster;
            c += row.impulse * sum;
        }
    }
    let c = c.min(0.0);
    if a + b + c <= 0.0 {
        1.0
    } else if a > 0.0 {
        ((b * b - 4.0 * a * c).sqrt() - b) / (2.0 * a)
    } else {
        0.0
    }
}
