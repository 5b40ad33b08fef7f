//! Restitution, as a change of velocity at the end of the step in which shapes meet.
//!
//! The step's own impulses bring the shapes to each other's surface. Its loaded rows are then solved once more, with
//! Newton's law for their targets, so that all of an impact starts from one velocity. Friction and unequal
//! restitutions can make that law do work; the change is then scaled down until it does none.

use std::ops::Range;

use super::contacts::Contacts;
use super::islands::{Islands, System};
use super::rows::{Group, Row, Rows, Source};
use crate::kinematics::Frames;
use crate::model::Model;
use crate::spatial::{Twist, Vec3, Wrench};
use crate::tree::Tree;

/// A stop or a dry friction that held a joint through the step, and that an impact may overcome.
pub struct Hold {
    /// Up to three entries of `v`, and the torques of a unit impulse on them.
    pub freedoms: Range<usize>,
    pub direction: Vec3,
    /// How much less and more it can give than it did in the step.
    pub bounds: [f64; 2],
    pub compliance: f64,
}

#[derive(Clone)]
pub struct Impacts {
    /// Their response is the change of velocity, on the `changed` links.
    islands: Islands,
    changed: Vec<Range<usize>>,
    /// The step's rows, and then the holds.
    rows: Rows,
    /// Per group.
    bounces: Vec<bool>,
    /// Per row, its impulse in the step, and the speed along it that all of those impulses gave.
    in_step: Vec<[f64; 2]>,
    /// The links' twists at the step's end, and the joints' rates.
    twists: Vec<Twist>,
    pub rates: Vec<f64>,
}

impl Impacts {
    pub fn new(model: &Model) -> Self {
        Self {
            islands: Islands::new(model),
            changed: Vec::new(),
            rows: Rows::default(),
            bounces: Vec::new(),
            in_step: Vec::new(),
            twists: model.per_link(Twist::ZERO),
            rates: vec![0.0; model.nv],
        }
    }

    /// Takes the step's `solved` rows, whose last correction `moved` the links and joints.
    pub fn begin(&mut self, model: &Model, solved: &Rows, moved: (&[Twist], &[f64]), contacts: &Contacts) {
        let Self { rows, bounces, .. } = self;
        rows.groups.clone_from(&solved.groups);
        rows.rows.clone_from(&solved.rows);
        bounces.clear();
        for group in &mut rows.groups {
            let own = &mut rows.rows[group.rows.clone()];
            if let Source::Contact(contact) = group.source {
                own.iter_mut().for_each(|row| row.value = 0.0);
                own[0].value = -contacts.speeds(contact).leaving;
                group.included = own[0].impulse > 0.0;
            } else {
                own.iter_mut().for_each(|row| row.value += group.rate(model, row, moved.0, moved.1));
            }
            bounces.push(matches!(group.source, Source::Contact(contact) if contacts.bounces(contact)));
        }
    }

    /// Finds the change of the velocity in `self.rates`, and notes the whole impulses in `contacts`.
    ///
    /// The `tree` has only true inertia and springs, without the `holds`.
    pub fn solve(
        &mut self,
        (model, frames, tree): (&Model, &Frames, &Tree),
        holds: impl Iterator<Item = Hold>,
        contacts: &mut Contacts,
        dt: f64,
    ) {
        holds.for_each(|hold| self.add_hold(model, hold));
        let Self { islands, changed, rows, bounces, in_step, twists, rates } = self;
        frames.twists(model, rates, twists);
        let system = &System { model, frames, tree, twists, rates };
        islands.clear();
        islands.solve(system, rows, |_| false);
        islands.respond_to(system, rows, |group| bounces[group], changed);
        in_step.clear();
        for group in &rows.groups {
            for row in &mut rows.rows[group.rows.clone()] {
                let gained = group.rate(model, row, &islands.twists, &islands.rates);
                in_step.push([row.impulse, gained]);
                row.value -= gained;
                // All but the contacts are to stay as they are at this velocity.
                if !matches!(group.source, Source::Contact(_)) {
                    row.value -= group.rate(model, row, twists, rates);
                }
            }
        }
        islands.solve(system, rows, |group| bounces[group]);

        for island in islands.each().filter(|island| island.groups().any(|group| bounces[group])) {
            let groups = island.groups().map(|group| &rows.groups[group]);
            let work = groups.clone().filter_map(|group| {
                Work::of(
                    system,
                    group,
                    &rows.rows[group.rows.clone()],
                    &in_step[group.rows.clone()],
                    islands,
                    contacts,
                )
            });
            let share =
                if island.is_met { work.fold(Work::default(), Work::plus).workless_share() } else { 0.0 };
            for group in groups {
                let own = &mut rows.rows[group.rows.clone()];
                for (row, [before, _]) in own.iter_mut().zip(&in_step[group.rows.clone()]) {
                    row.impulse = before + share * (row.impulse - before);
                }
                if let Source::Contact(contact) = group.source {
                    contacts.keep(contact, own, dt);
                }
            }
        }
        rows.rows.iter_mut().zip(in_step).for_each(|(row, [before, _])| row.impulse -= *before);
        changed.clear();
        islands.respond_to(system, rows, |group| bounces[group], changed);
    }

    fn add_hold(&mut self, model: &Model, Hold { freedoms, direction, bounds, compliance }: Hold) {
        let (link, mut torques) = (model.link_of_freedom[freedoms.start], [0.0; 6]);
        for (freedom, torque) in freedoms.zip(direction.to_array()) {
            torques[freedom - model.links[link].v] = torque;
        }
        let row = Row::new([Wrench::from_slice(&torques), Wrench::ZERO], 0.0, 0.0);
        self.rows.push(Source::Hold, [link, model.world()], [Row { bounds, compliance, ..row }]);
        self.bounces.push(false);
    }

    /// Adds the change to the joints' `rates` and the links' `twists`.
    pub fn add_change(&self, model: &Model, rates: &mut [f64], twists: &mut [Twist]) {
        for link in self.changed.iter().cloned().flatten() {
            twists[link] += self.islands.twists[link];
            model.links[link].freedoms().for_each(|freedom| rates[freedom] += self.islands.rates[freedom]);
        }
    }
}

/// Twice the work of contacts, as `a s² + b s + c` for a share `s` of the way from the step's impulses to the impact's.
#[derive(Clone, Copy, Default)]
struct Work([f64; 3]);

impl Work {
    /// Of one group with these `rows`, if it is a contact.
    fn of(
        system: &System,
        group: &Group,
        rows: &[Row],
        in_step: &[[f64; 2]],
        impact: &Islands,
        contacts: &Contacts,
    ) -> Option<Self> {
        let Source::Contact(contact) = group.source else { return None };
        let (speeds, mut work) = (contacts.speeds(contact), Self::default());
        for (k, (row, &[impulse, gained])) in rows.iter().zip(in_step).enumerate() {
            let rate = |twists: &[Twist]| group.rate(system.model, row, twists, &[]);
            let free = row.value + rate(system.twists) + if k == 0 { speeds.leaving } else { 0.0 };
            let incoming = if k == 0 { free - speeds.falling } else { free };
            let (sum, faster, harder) =
                (incoming + free + gained, rate(&impact.twists) - gained, row.impulse - impulse);
            work = work.plus(Self([harder * faster, harder * sum + impulse * faster, impulse * sum]));
        }
        Some(work)
    }

    fn plus(self, other: Self) -> Self {
        Self([0, 1, 2].map(|k| self.0[k] + other.0[k]))
    }

    /// The largest share at which it is not positive, or no more so than in the step.
    fn workless_share(self) -> f64 {
        let [a, b, c] = [self.0[0], self.0[1], self.0[2].min(0.0)];
        if a + b + c <= 0.0 {
            1.0
        } else if a > 0.0 {
            ((b * b - 4.0 * a * c).sqrt() - b) / (2.0 * a)
        } else {
            0.0
        }
    }
}
