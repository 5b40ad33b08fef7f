//! The forces on a skeleton besides gravity and its constraints, and their potential energy.

pub mod bodies;
pub mod joints;

use crate::apart;
use crate::kinematics::Frames;
use crate::model::{Model, Setpoints, Site};
use crate::real::Real;
use crate::spatial::{Twist, Wrench};

/// What acts on a skeleton in one computation.
#[derive(Clone, Copy, Debug)]
pub struct Loads<'a, T = f64> {
    /// One for each entry of `v`.
    pub torques: &'a [T],
    /// In world axes, each acting at the origin of its site.
    pub wrenches: &'a [(Site, Wrench<T>)],
    /// The setpoints of the springs, dampers and tethers. `None` leaves all of these out.
    pub passive: Option<&'a Setpoints>,
}

impl<T: Real> Loads<'_, T> {
    /// Whether any of them is a wrench on a link.
    #[inline(always)]
    pub fn act_on_bodies(&self, model: &Model) -> bool {
        !self.wrenches.is_empty() || self.pull_on_bodies(model)
    }

    #[inline(always)]
    fn pull_on_bodies(&self, model: &Model) -> bool {
        self.passive.is_some() && !(model.tethers.is_empty() && model.springs.is_empty())
    }

    /// Sets `torques` to all that acts on the joints, and adds the rest to the links' `wrenches`.
    ///
    /// `frames` are read only if the loads act on bodies. `twists` is scratch.
    pub fn total(
        &self,
        model: &Model,
        frames: &Frames<T>,
        [q, v]: [&[T]; 2],
        twists: &mut [Twist<T>],
        wrenches: &mut [Wrench<T>],
        torques: &mut [T],
    ) {
        torques.copy_from_slice(self.torques);
        apart!(T, {
            self.add_wrenches(frames, T::ONE, wrenches);
            let Some(setpoints) = self.passive else { return };
            joints::add_springs(model, &setpoints.rest, q, T::ONE, torques);
            joints::add_dampers(model, v, T::ONE, torques);
            if self.pull_on_bodies(model) {
                frames.twists(model, v, twists);
                bodies::add_wrenches(model, &setpoints.anchors, frames, twists, T::ONE, wrenches);
            }
        })
    }

    /// Adds `scale` times the given wrenches to those of the links.
    #[inline(always)]
    pub fn add_wrenches(&self, frames: &Frames<T>, scale: T, links: &mut [Wrench<T>]) {
        for (site, wrench) in self.wrenches {
            links[site.link] += (*wrench * scale).force_from(frames.lever(site));
        }
    }
}

/// The energy of gravity, which is zero at the world's origin, and of all springs, tethers and soft limits.
pub fn potential_energy(model: &Model, setpoints: &Setpoints, frames: &Frames, q: &[f64]) -> f64 {
    let weights = model.links.iter().zip(&frames.links);
    let gravity: f64 =
        weights.map(|(link, frame)| -link.mass * model.gravity.dot(frame.origin + frame.com)).sum();
    gravity + joints::energy(model, &setpoints.rest, q) + bodies::energy(model, &setpoints.anchors, frames)
}
