//! A strand as a line through a fixed number of points, for drawing.

use super::Trace;
use super::strand::{Role, placed};
use crate::kinematics::Frame;
use crate::model::{Route, Strand, Wrap};
use crate::spatial::Vec3;

/// The straight pieces that stand for an arc. A power of two.
const PIECES: usize = 8;

/// How many points [`Trace::draw`] gives.
pub fn drawn_points(strand: &Strand) -> usize {
    strand.points.len() + (PIECES + 1) * strand.wraps.len()
}

impl Trace {
    /// Calls `add` with each point of the line, in the world.
    ///
    /// Points that are absent and wraps that are not touched repeat a neighbour, as near to their place in the
    /// list as may be, so that the line changes little from one position to the next.
    pub fn draw(
        &mut self,
        route: &Route,
        strand: &Strand,
        frames: &[Frame],
        q: &[f64],
        mut add: impl FnMut(Vec3),
    ) {
        self.lay(route, strand, frames, q);
        let (nodes, mut next_point) = (&self.nodes, 0);
        let mut repeats = |through: usize| {
            let points = std::mem::replace(&mut next_point, through + 1)..through + 1;
            let idle = |&(index, wrap): &(usize, &Wrap)| {
                points.contains(&wrap.points.start)
                    && nodes.iter().all(|node| node.role != Role::Leaving(index))
            };
            points.len() + (PIECES + 1) * strand.wraps.iter().enumerate().filter(idle).count()
        };
        for (index, node) in nodes.iter().enumerate() {
            match node.role {
                Role::Point(point) => {
                    let through = if index + 1 == nodes.len() { strand.points.len() - 1 } else { point };
                    (0..repeats(through)).for_each(|_| add(node.at));
                }
                Role::Landing(wrap, length) => {
                    let wrap = &strand.wraps[wrap];
                    let pose = placed(frames, &wrap.site);
                    let onto = |at: Vec3| pose * wrap.obstacle.onto(pose.inverse() * at);
                    let [from, landing, leaving, to] = [0, 1, 2, 3].map(|k| nodes[index + k - 1].at);
                    let unit = |vector: Vec3| vector.direction().unwrap_or_default();
                    // The middle lies outwards from the chord's, by about the height of an arc of this length.
                    let height = 0.4 * (length * length - (leaving - landing).norm_squared()).max(0.0).sqrt();
                    let outward = unit(unit(landing - from) + unit(leaving - to));
                    let mut arc = [landing; PIECES + 1];
                    arc[PIECES] = leaving;
                    for half in (0..PIECES.ilog2()).rev().map(|level| 1 << level) {
                        let lift = if 2 * half == PIECES { outward * height } else { Vec3::ZERO };
                        for k in (half..PIECES).step_by(2 * half) {
                            arc[k] = onto((arc[k - half] + arc[k + half]) * 0.5 + lift);
                        }
                    }
                    arc.into_iter().for_each(&mut add);
                }
                Role::Leaving(_) => {}
            }
        }
    }
}
