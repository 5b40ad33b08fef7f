//! Choosing among the coordinates that give the same pose.

use std::f64::consts::{PI, TAU};

use super::feasible::{CLOSED, Feasible};
use super::inverse::CoordinateTarget;
use crate::joint::Chart;
use crate::model::{Coordinate, Model};

pub(super) struct Turns {
    /// The coordinates after a whole period of which all is as before, with their periods, in order by joint.
    periodic: Vec<(Coordinate, f64)>,
}

impl Turns {
    pub fn new(model: &Model) -> Self {
        let mut periodic = Vec::new();
        for link in &model.links {
            for (v, extent) in link.freedoms().zip(link.kind.extents()) {
                let block = model.block_of_freedom(v);
                let coupled = model.couplings.iter().any(|c| c.leader.v == v || c.follower.v == v);
                if let Some(period) = extent.period.filter(|_| block.chart == Chart::Line && !coupled) {
                    periodic.push((Coordinate { q: block.q, v }, period));
                }
            }
        }
        Self { periodic }
    }

    /// Moves `q` as near `start` as it can go without moving a body, passing a stop or changing a coordinate
    /// that is held or has a target.
    pub fn bring_near(
        &self,
        feasible: &Feasible,
        targets: &[CoordinateTarget],
        start: &[f64],
        q: &mut [f64],
    ) {
        let model = feasible.model;
        let is_free = |c: Coordinate| {
            !feasible.held[c.v] && targets.iter().all(|target| target.coordinate != c || target.weight == 0.0)
        };
        let is_allowed = |q: &[f64]| feasible.stops.iter().all(|stop| stop.excess(q).0 <= CLOSED);
        let nearest = |x: f64, c: Coordinate, period: f64| x - period * ((x - start[c.q]) / period).round();
        for &(c, period) in &self.periodic {
            let found = q[c.q];
            if (found - start[c.q]).abs() > 0.5 * period + CLOSED && is_free(c) {
                q[c.q] = nearest(found, c, period);
                if !is_allowed(q) {
                    q[c.q] = found;
                }
            }
        }
        // Three angles (a, b, c) have a twin, (a + π, π − b, c + π), or (a + π, −b, c + π) if the first and the
        // last axis are the same. Comparing the poses tells whether these three are such angles.
        for three in self.periodic.windows(3) {
            let [a, b, c] = [0, 1, 2].map(|k| three[k].0);
            let link = &model.links[model.link_of_freedom[a.v]];
            let distance = |q: &[f64]| [a, b, c].iter().map(|x| (q[x.q] - start[x.q]).powi(2)).sum::<f64>();
            if !link.freedoms().contains(&c.v) || distance(q) < 1.0 || ![a, b, c].into_iter().all(is_free) {
                continue;
            }
            for middle in [PI, 0.0] {
                let mut twin = q.to_vec();
                for (x, value) in [(a, q[a.q] + PI), (b, middle - q[b.q]), (c, q[c.q] + PI)] {
                    twin[x.q] = nearest(value, x, TAU);
                }
                let gap = link.kind.pose(&q[link.q..]).inverse() * link.kind.pose(&twin[link.q..]);
                let is_same = gap.rotation.log().norm() + gap.translation.norm() < 1e-12;
                if is_same && distance(&twin) < distance(q) && is_allowed(&twin) {
                    q.copy_from_slice(&twin);
                }
            }
        }
    }
}
