//! Contacts as a step leaves them: for the next one to start from, and for the user.

use crate::collision::{Collider, Touch};
use crate::error::{Result, reserve};
use crate::spatial::Vec3;

/// Two shapes that touched.
#[derive(Clone, Copy, Debug)]
pub struct Touching {
    /// As in [`Collider`]. The links are those of the model that is stepped.
    pub bodies: [usize; 2],
    pub(crate) links: [usize; 2],
    /// In the world, at the step's start. The normal points from the first link to the second.
    pub touch: Touch,
    /// On the second link, in world axes: the mean over the step, and that of its last stage.
    pub mean: Vec3,
    pub(super) force: Vec3,
    /// The same for the torque of twisting and rolling friction.
    pub mean_torque: Vec3,
    pub(super) torque: Vec3,
    pub(super) colliders: [usize; 2],
    /// From the second collider's centre to the point; the nearest in the next step is the same contact.
    pub(super) place: Vec3,
    pub(super) sliding: bool,
}

impl Touching {
    /// Whether it is from [`Self::soft`], and so belongs to an element and to the step's end.
    pub fn is_soft(&self) -> bool {
        self.colliders[0] == usize::MAX
    }

    /// A point of a soft contact, which is only for the user.
    pub fn soft(shapes: [&Collider; 2], touch: Touch, force: Vec3) -> Self {
        Self {
            mean_torque: Vec3::ZERO,
            torque: Vec3::ZERO,
            bodies: shapes.map(|shape| shape.body),
            links: shapes.map(|shape| shape.link),
            touch,
            mean: force,
            force,
            colliders: [usize::MAX; 2],
            place: Vec3::ZERO,
            sliding: false,
        }
    }
}

/// The contacts of a whole step, which may have been taken in pieces, in ascending order of their colliders.
#[derive(Clone, Debug, Default)]
pub struct Touched(pub Vec<Touching>);

impl Touched {
    /// Takes in the `contacts` of a piece that was this `share` of the step.
    #[inline]
    pub fn add(&mut self, contacts: &[Touching], share: f64) -> Result<()> {
        let earlier = self.0.len();
        reserve(&mut self.0, contacts.len())?;
        for contact in contacts {
            let (mean, mean_torque) = (contact.mean * share, contact.mean_torque * share);
            let first = self.0[..earlier].partition_point(|old| old.colliders < contact.colliders);
            let mut own =
                self.0[first..earlier].iter_mut().take_while(|old| old.colliders == contact.colliders);
            match own.find(|old| (old.place - contact.place).norm() < 0.2 * old.place.norm()) {
                Some(old) => {
                    *old = Touching {
                        mean: old.mean + mean,
                        mean_torque: old.mean_torque + mean_torque,
                        ..*contact
                    }
                }
                None => self.0.push(Touching { mean, mean_torque, ..*contact }),
            }
        }
        if 0 < earlier && earlier < self.0.len() {
            self.0.sort_unstable_by_key(|contact| contact.colliders);
        }
        Ok(())
    }
}
