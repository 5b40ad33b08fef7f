//! Keeping the parting of overlapping bodies gentle.
//!
//! Where friction jams them, or a stop or a wedge stands in the way, parting at the usual speed takes impulses
//! without bound. It is slowed until it does no more work than it would on free bodies.

use super::Iterate;
use super::contacts::{Contacts, EASING_SPEED};
use super::islands::Islands;
use super::rows::{Rows, Source};
use crate::linalg::lcp::ACCEPTABLE;

/// An overlap whose parting is slowed to less than this share is stuck.
const STUCK: f64 = 1e-3;

/// Slows the parting in each island that was solved with too much work, or could not be solved. Returns whether
/// there were any. `wedged` is set to two links that stay deep in each other, unless it already holds some.
pub fn restrain(
    at: &Iterate,
    islands: &Islands,
    contacts: &mut Contacts,
    Rows { groups, rows }: &mut Rows,
    wedged: &mut Option<[usize; 2]>,
) -> bool {
    let work_per_mass = 2.0 * EASING_SPEED * (EASING_SPEED + at.model.gravity.norm() * at.dt);
    let mut any = false;
    for island in islands.each() {
        let touching = island.groups().filter_map(|index| match groups[index].source {
            Source::Contact(contact) => Some((contact, &groups[index])),
            _ => None,
        });
        if touching.clone().all(|(contact, _)| contacts.easing(contact) == 0.0) {
            continue;
        }
        let work: f64 = touching
            .clone()
            .map(|(contact, group)| rows[group.rows.start].impulse * contacts.easing(contact))
            .sum();
        let (allowed, solved) = (island.mass * work_per_mass, island.is_met && island.error <= ACCEPTABLE);
        if solved && work <= allowed {
            continue;
        }
        let share = if solved { 0.5 * allowed / work } else { 0.0 };
        let is_stuck = !island.is_met || allowed < STUCK * work;
        for (contact, group) in touching {
            let normal = &mut rows[group.rows.start];
            if is_stuck && normal.impulse * contacts.easing(contact) > allowed && contacts.overlaps(contact) {
                wedged.get_or_insert(group.links);
            }
            normal.value += contacts.slow_easing(contact, share);
        }
        if is_stuck {
            island
                .groups()
                .flat_map(|index| groups[index].rows.clone())
                .for_each(|row| rows[row].impulse = 0.0);
        }
        any = true;
    }
    any
}
