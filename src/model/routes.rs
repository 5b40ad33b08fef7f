//! The routes that the paths of muscles and ligaments take over the links.

use std::ops::Range;

use super::{Coordinate, Model, Site};
use crate::error::Result;
use crate::fail;
use crate::real::Real;
use crate::spatial::Vec3;
use crate::spline::Function;

/// A length: the weighted sum of those of some strands and of some coordinates.
#[derive(Clone, Debug, Default)]
pub struct Route {
    pub strands: Vec<Strand>,
    /// Each with its gain, and the index of its coordinate in `coordinates`.
    pub terms: Vec<(usize, f64)>,
    /// The links that the route pulls on. Its points and wraps name them by their index here, their slot.
    pub links: Vec<usize>,
    /// The coordinates that it pulls on directly, by terms and by points that move.
    pub coordinates: Vec<Coordinate>,
    /// The outermost link that carries all of `links`. No joint from there inwards changes the length.
    pub base: usize,
    /// Whether a point inside one of its wraps deserves a warning.
    pub strict: bool,
}

/// A taut string through points and round wraps.
#[derive(Clone, Debug, Default)]
pub struct Strand {
    pub weight: f64,
    pub points: Vec<Point>,
    pub wraps: Vec<Wrap>,
    /// Whether any two wraps may act between the same two points, and so on each other.
    pub wraps_interact: bool,
}

#[derive(Clone, Debug)]
pub struct Point {
    pub link: usize,
    pub slot: usize,
    /// In the link's frame.
    pub position: Vec3,
    pub shifts: Vec<Shift>,
    /// The point is left out when this entry of `q` is outside the range.
    pub presence: Option<(usize, [f64; 2])>,
}

/// Moves a point by `direction · function(q)`, with `q` held within `range`.
#[derive(Clone, Debug)]
pub struct Shift {
    /// An index in the route's `coordinates`.
    pub coordinate: usize,
    /// In the link's frame.
    pub direction: Vec3,
    pub function: Function,
    pub range: [f64; 2],
}

#[derive(Clone, Debug)]
pub struct Wrap {
    /// The obstacle's frame.
    pub site: Site,
    pub slot: usize,
    pub obstacle: Obstacle,
    pub side: Side<Site>,
    /// It acts once, between two of these points of its strand.
    pub points: Range<usize>,
}

/// About the origin of its frame.
#[derive(Clone, Copy, Debug)]
pub enum Obstacle {
    Sphere {
        radius: f64,
    },
    /// Along z. The length may be infinite.
    Cylinder {
        radius: f64,
        half_length: f64,
    },
    Ellipsoid {
        radii: Vec3,
    },
    /// About z. A path goes through its hole.
    Torus {
        radius: f64,
        tube_radius: f64,
    },
}

/// Which way round an obstacle a path goes.
#[derive(Clone, Copy, Debug)]
pub enum Side<P = Vec3> {
    Shorter,
    /// Over the half in this direction, a unit vector in the obstacle's frame.
    Half(Vec3),
    /// Towards a point. If that is inside the obstacle, the path must pass through.
    Towards(P),
}

impl Route {
    /// The slot of a link, which is added if it is new.
    pub fn slot(&mut self, link: usize) -> usize {
        index_of(&mut self.links, link)
    }

    /// The index of a coordinate, which is added if it is new.
    pub fn coordinate(&mut self, coordinate: Coordinate) -> usize {
        index_of(&mut self.coordinates, coordinate)
    }

    /// Checks the route, and works out what follows from its parts.
    pub fn finish(mut self, model: &Model) -> Result<Self> {
        for strand in &mut self.strands {
            if strand.points.iter().filter(|point| point.presence.is_none()).count() < 2 {
                fail!(Model, "its path needs at least two points that are always present");
            }
            let wraps = &strand.wraps;
            let overlap = |a: &Range<usize>, b: &Range<usize>| a.start.max(b.start) + 1 < a.end.min(b.end);
            strand.wraps_interact = (1..wraps.len())
                .any(|k| wraps[..k].iter().any(|earlier| overlap(&earlier.points, &wraps[k].points)));
        }
        // Parents come first, so the later of two links is never the other's ancestor.
        let common = |mut a: usize, mut b: usize| {
            while a != b && a.max(b) != model.world() {
                (a, b) = (a.min(b), model.links[a.max(b)].parent);
            }
            a.max(b)
        };
        self.base = self.links.iter().copied().reduce(common).unwrap_or(model.world());
        Ok(self)
    }
}

fn index_of<T: PartialEq>(known: &mut Vec<T>, item: T) -> usize {
    known.iter().position(|other| *other == item).unwrap_or_else(|| {
        known.push(item);
        known.len() - 1
    })
}

impl Model {
    /// The routes of the muscles, and then of the ligaments.
    pub fn routes(&self) -> impl Iterator<Item = &Route> {
        let muscles = self.elements.muscles.iter().map(|muscle| &muscle.route);
        muscles.chain(self.elements.ligaments.iter().map(|ligament| &ligament.route))
    }

    /// By its index among the [`Self::routes`].
    pub fn describe_route(&self, index: usize) -> String {
        let (muscles, ligaments) = (&self.elements.muscles, &self.elements.ligaments);
        match muscles.get(index) {
            Some(muscle) => format!("muscle '{}'", muscle.name),
            None => format!("ligament '{}'", ligaments[index - muscles.len()].name),
        }
    }

    /// For each coupling: the follower's entry of `v`, that of the coordinate that leads it in the end, and the
    /// slope of the one by the other at `q`.
    pub fn leaders<T: Real>(&self, q: &[T], leaders: &mut Vec<(usize, usize, T)>) {
        leaders.clear();
        let leading = |follower| self.couplings.iter().find(|coupling| coupling.follower == follower);
        for coupling in &self.couplings {
            let (mut leader, mut slope) = (coupling.follower, T::ONE);
            // A chain that is longer than this is a cycle.
            for _ in &self.couplings {
                let Some(next) = leading(leader) else { break };
                (leader, slope) = (next.leader, slope * next.function.jet(q[next.leader.q])[1]);
            }
            if leading(leader).is_none() {
                leaders.push((coupling.follower.v, leader.v, slope));
            }
        }
    }
}
