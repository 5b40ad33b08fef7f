//! Keeping the parting of overlapping bodies gentle.
//!
//! Where friction jams them, or a stop or a wedge stands in the way, parting at the usual speed takes impulses
//! without bound. It is slowed until it does no more work than it would on free bodies.

use super::{Contacts, Iterate};
use crate::linalg::lcp::ACCEPTABLE;
use crate::rows::{Islands, Rows, Source};
use crate::tolerances::{EASING_SPEED, FORCED};

/// Slows the parting in each island that was solved with too much work, or could not be solved. Returns whether
/// there were any. `wedged` is set to two bodies that stay deep in each other, unless it already holds some.
pub fn restrain(
    at: &Iterate,
    islands: &Islands,
    contacts: &mut Contacts,
    Rows { groups, rows, .. }: &mut Rows,
    wedged: &mut Option<[usize; 2]>,
) -> bool {
    // A second stage makes up for the whole step's parting in its own length.
    let haste = at.elapsed / at.length;
    let work_per_mass = 2.0 * EASING_SPEED * (EASING_SPEED * haste + at.model.gravity.norm() * at.length);
    let mut any = false;
    for island in islands.each() {
        let normals = island.groups().filter_map(|index| match groups[index].source {
            Source::Contact(contact) => Some((contact, groups[index].rows.start)),
            _ => None,
        });
        if normals.clone().all(|(contact, _)| *contacts.easing(contact) == 0.0) {
            continue;
        }
        let work: f64 =
            normals.clone().map(|(contact, row)| rows[row].impulse * *contacts.easing(contact)).sum();
        let (allowed, solved) = (island.mass * work_per_mass, island.is_met && island.error <= ACCEPTABLE);
        if solved && work <= allowed {
            continue;
        }
        let share = if solved { 0.5 * allowed / work } else { 0.0 };
        let is_stuck = !island.is_met || allowed < FORCED * work;
        for (contact, row) in normals {
            let speed = *contacts.easing(contact);
            if is_stuck && rows[row].impulse * speed > allowed {
                *wedged = wedged.or(contacts.overlap(contact));
            }
            *contacts.easing(contact) = speed * share;
            rows[row].value += speed * (1.0 - share) * haste;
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
