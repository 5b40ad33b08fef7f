//! The length of a route at one position, and its gradient.
//!
//! A taut string is a shortest path, so to first order its length does not change as it slides over a wrap. The
//! gradient is therefore that of its straight pieces alone, with their ends fixed on the links. Nothing is kept
//! from one call to the next.

mod circle;
mod drawing;
mod ellipsoid;
mod strand;
mod torus;
mod varied;
mod wrap;

pub use drawing::drawn_points;
use strand::Node;
pub use varied::Varied;

use crate::kinematics::{Frame, Frames};
use crate::model::{Model, Route};
use crate::spatial::{Twist, Wrench};

/// A route at one position. It keeps its allocations from one route to the next.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// In metres.
    pub length: f64,
    /// What a tension of 1 N puts on each of the route's `links`, in world axes and about the link's origin.
    pub wrenches: Vec<Wrench>,
    /// The same for each of its `coordinates`.
    pub torques: Vec<f64>,
    /// The parts of those, by entry of `v`, that come from points which have stopped and keep their levers. The length
    /// does not follow them, so it grows faster than its moment arms say: by their rate, the *slip*.
    pub slips: Vec<(usize, f64)>,
    /// Whether a wrap was passed over because a point lies inside it.
    pub buried: bool,
    nodes: Vec<Node>,
}

impl Trace {
    /// Follows the route, where `frames` are the links' at `q`.
    #[inline]
    pub fn follow(&mut self, route: &Route, frames: &[Frame], q: &[f64]) {
        (self.length, self.buried) = (0.0, false);
        self.slips.clear();
        self.wrenches.clear();
        self.wrenches.resize(route.links.len(), Wrench::ZERO);
        self.torques.clear();
        self.torques.resize(route.coordinates.len(), 0.0);
        for strand in &route.strands {
            self.lay(route, strand, frames, q);
            self.measure(route, strand, frames, q);
        }
        for &(index, gain) in &route.terms {
            self.length += gain * q[route.coordinates[index].q];
            self.torques[index] -= gain;
        }
    }

    /// The rate of the length at the velocity `v`, at which the links have the `twists`.
    #[inline]
    pub fn rate(&self, route: &Route, twists: &[Twist], v: &[f64]) -> f64 {
        let links = self.wrenches.iter().zip(&route.links).map(|(wrench, &link)| wrench.dot(twists[link]));
        let own = self.torques.iter().zip(&route.coordinates).map(|(torque, at)| torque * v[at.v]);
        -links.chain(own).sum::<f64>()
    }

    /// Adds what a tension does to the links' `wrenches` and the coordinates' `torques`.
    #[inline]
    pub fn apply(&self, route: &Route, tension: f64, wrenches: &mut [Wrench], torques: &mut [f64]) {
        for (wrench, &link) in self.wrenches.iter().zip(&route.links) {
            wrenches[link] += *wrench * tension;
        }
        for (torque, at) in self.torques.iter().zip(&route.coordinates) {
            torques[at.v] += torque * tension;
        }
    }

    /// Calls `add(freedom, part)` with the parts of each moment arm: the torque of a unit tension on the tree.
    #[inline]
    pub fn moment_arms(
        &self,
        model: &Model,
        route: &Route,
        frames: &Frames,
        mut add: impl FnMut(usize, f64),
    ) {
        for (&(mut wrench), &(mut link)) in self.wrenches.iter().zip(&route.links) {
            while link != route.base {
                for freedom in model.links[link].freedoms() {
                    add(freedom, frames.axes[freedom].dot(wrench));
                }
                wrench = wrench.force_from(frames.links[link].offset);
                link = model.links[link].parent;
            }
        }
        for (&torque, at) in self.torques.iter().zip(&route.coordinates) {
            add(at.v, torque);
        }
    }
}

/// Moves each follower's entry of `torques` to its leader, by the list of [`Model::leaders`].
#[inline]
pub fn fold(leaders: &[(usize, usize, f64)], torques: &mut [f64]) {
    for &(follower, leader, slope) in leaders {
        torques[leader] += slope * std::mem::take(&mut torques[follower]);
    }
}
