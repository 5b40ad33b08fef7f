//! The contacts of a step that was taken in pieces.

use super::Touching;

/// Empty and unused after a whole step, whose contacts are those of its memory.
#[derive(Clone, Debug, Default)]
pub struct Report {
    in_pieces: bool,
    contacts: Vec<Touching>,
}

impl Report {
    /// Notes the `contacts` of a piece that took this `share` of its step.
    #[inline]
    pub fn add(&mut self, contacts: &[Touching], is_first: bool, share: f64) {
        if is_first {
            self.in_pieces = share < 1.0;
            self.contacts.clear();
        }
        if !self.in_pieces {
            return;
        }
        let earlier = self.contacts.len();
        for mut contact in contacts.iter().copied() {
            contact.force = contact.force * share;
            match self.contacts[..earlier].iter_mut().find(|old| old.is_near(&contact)) {
                Some(old) => {
                    contact.force += old.force;
                    *old = contact;
                }
                None => self.contacts.push(contact),
            }
        }
    }

    /// With their mean forces over the whole step, given those of its `last` piece.
    pub fn contacts<'a>(&'a self, last: &'a [Touching]) -> &'a [Touching] {
        if self.in_pieces { &self.contacts } else { last }
    }

    /// Like `clone_from`, but sure to keep its allocations.
    pub fn copy_from(&mut self, other: &Self) {
        self.in_pieces = other.in_pieces;
        self.contacts.clone_from(&other.contacts);
    }
}
