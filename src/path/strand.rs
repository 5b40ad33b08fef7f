//! Laying a strand through its points and round its wraps, and measuring it.

use super::Trace;
use super::wrap::{Arc, Passage};
use crate::kinematics::Frame;
use crate::model::{Point, Route, Shift, Side, Site, Strand, Wrap};
use crate::spatial::{Pose, Vec3, Wrench};

/// Wraps that act on each other have settled when none moves by more than this many metres.
const SETTLED: f64 = 1e-11;
/// After this many rounds over the wraps, one that has let go stays out. That ends any cycle among them.
const OPEN_ROUNDS: usize = 8;
const MOST_ROUNDS: usize = 200;

/// Where a strand bends or stops bending.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    /// In the world.
    pub at: Vec3,
    pub slot: usize,
    pub role: Role,
}

/// Each holds an index among the strand's points or wraps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Point(usize),
    /// With the length from here to the next node, over the surface.
    Landing(usize, f64),
    Leaving(usize),
}

/// The pose of a site in the world.
#[inline(always)]
pub fn placed(frames: &[Frame], site: &Site) -> Pose {
    Pose::new(frames[site.link].rotation, frames[site.link].origin) * site.pose
}

impl Shift {
    /// Its coordinate, and that held within the range. Past it the point stays but keeps its lever, as in OpenSim.
    #[inline(always)]
    fn at(&self, route: &Route, q: &[f64]) -> [f64; 2] {
        let free = q[route.coordinates[self.coordinate].q];
        [free, free.max(self.range[0]).min(self.range[1])]
    }
}

impl Point {
    #[inline(always)]
    fn is_present(&self, q: &[f64]) -> bool {
        self.presence.is_none_or(|(index, [low, high])| low <= q[index] && q[index] <= high)
    }

    #[inline(always)]
    fn place(&self, route: &Route, frames: &[Frame], q: &[f64]) -> Vec3 {
        let mut position = self.position;
        for shift in &self.shifts {
            position += shift.direction * shift.function.value(shift.at(route, q)[1]);
        }
        let frame = &frames[self.link];
        frame.origin + frame.rotation * position
    }
}

impl Trace {
    /// Finds the strand's nodes.
    #[inline(always)]
    pub(super) fn lay(&mut self, route: &Route, strand: &Strand, frames: &[Frame], q: &[f64]) {
        self.nodes.clear();
        for (index, point) in strand.points.iter().enumerate() {
            if point.is_present(q) {
                let at = point.place(route, frames, q);
                self.nodes.push(Node { at, slot: point.slot, role: Role::Point(index) });
            }
        }
        if strand.wraps_interact {
            self.settle(strand, frames);
        } else {
            for (index, wrap) in strand.wraps.iter().enumerate() {
                self.buried |= self.pass(index, wrap, frames) == Err(true);
            }
        }
    }

    /// Adds the length of the nodes' pieces, and their pulls.
    #[inline(always)]
    pub(super) fn measure(&mut self, route: &Route, strand: &Strand, frames: &[Frame], q: &[f64]) {
        let (mut length, mut behind) = (0.0, Vec3::ZERO);
        for (index, node) in self.nodes.iter().enumerate() {
            let mut ahead = Vec3::ZERO;
            if let Role::Landing(_, arc) = node.role {
                length += arc;
            } else if let Some(next) = self.nodes.get(index + 1) {
                let span = next.at - node.at;
                let distance = span.norm();
                length += distance;
                if distance > 1e-14 {
                    ahead = span * (strand.weight / distance);
                }
            }
            let (force, frame) = (ahead - behind, &frames[route.links[node.slot]]);
            self.wrenches[node.slot] += Wrench::translation(force).force_from(node.at - frame.origin);
            if let Role::Point(point) = node.role {
                for shift in &strand.points[point].shifts {
                    let [free, held] = shift.at(route, q);
                    let arm = force.dot(frame.rotation * shift.direction) * shift.function.jet(free)[1];
                    self.torques[shift.coordinate] += arm;
                    if held != free {
                        self.slips.push((route.coordinates[shift.coordinate].v, arm));
                    }
                }
            }
            behind = ahead;
        }
        self.length += strand.weight * length;
    }

    /// Lays the strand over each wrap in turn, with the others held, until none moves.
    fn settle(&mut self, strand: &Strand, frames: &[Frame]) {
        let (count, mut unmoved, mut buried) = (strand.wraps.len(), 0, 0);
        for turn in 0..MOST_ROUNDS * count {
            let index = turn % count;
            let held = self.nodes.iter().position(|node| node.role == Role::Leaving(index));
            let before = held.map(|at| [self.nodes[at - 1].at, self.nodes[at].at]);
            if let Some(at) = held {
                self.nodes.drain(at - 1..=at);
            }
            let tried = held.is_some() || turn < OPEN_ROUNDS * count;
            let after = if tried { self.pass(index, &strand.wraps[index], frames) } else { Err(false) };
            let moved = match (before, after) {
                (Some([a, b]), Ok([c, d])) => {
                    (a - c).norm_squared() + (b - d).norm_squared() > SETTLED * SETTLED
                }
                _ => before.is_some() || after.is_ok(),
            };
            if moved {
                (unmoved, buried) = (0, 0);
            }
            unmoved += 1;
            buried += usize::from(after == Err(true));
            if unmoved == count {
                break;
            }
        }
        self.buried |= buried > 0;
    }

    /// Puts a wrap's two nodes into the first piece that cuts it, or else the one that it lengthens least.
    ///
    /// Returns their places, or else whether one of the strand's points is inside the obstacle.
    #[inline]
    fn pass(&mut self, index: usize, wrap: &Wrap, frames: &[Frame]) -> Result<[Vec3; 2], bool> {
        let within = |node: &Node| matches!(node.role, Role::Point(point) if wrap.points.contains(&point));
        let (Some(first), Some(last)) =
            (self.nodes.iter().position(within), self.nodes.iter().rposition(within))
        else {
            return Err(false);
        };
        let pose = placed(frames, &wrap.site);
        let local = |at: Vec3| pose.rotation.transpose_times(at - pose.translation);
        let side = match wrap.side {
            Side::Shorter => Side::Shorter,
            Side::Half(direction) => Side::Half(direction),
            Side::Towards(site) => Side::Towards(local(placed(frames, &site).translation)),
        };
        let (mut best, mut buried): (Option<(usize, Arc, f64)>, bool) = (None, false);
        let mut to = local(self.nodes[first].at);
        for piece in first..last {
            let from = std::mem::replace(&mut to, local(self.nodes[piece + 1].at));
            if matches!(self.nodes[piece].role, Role::Landing(..)) {
                continue;
            }
            match wrap.obstacle.passage(from, to, side) {
                Passage::Clear if wrap.obstacle.is_threaded(from, to) => return Err(false),
                Passage::Clear => {}
                Passage::Inside => {
                    let ends = [(piece, from), (piece + 1, to)];
                    buried |=
                        ends.iter().any(|&(end, at)| within(&self.nodes[end]) && wrap.obstacle.contains(at));
                }
                Passage::Cut(arc) => {
                    best = Some((piece, arc, 0.0));
                    break;
                }
                Passage::Drawn(arc) => {
                    let detour = arc.total(from, to) - (to - from).norm();
                    if best.is_none_or(|(_, _, least)| detour < least) {
                        best = Some((piece, arc, detour));
                    }
                }
            }
        }
        let (piece, arc, _) = best.ok_or(buried)?;
        let places = [pose * arc.landing, pose * arc.leaving];
        self.nodes.insert(
            piece + 1,
            Node { at: places[0], slot: wrap.slot, role: Role::Landing(index, arc.length) },
        );
        self.nodes.insert(piece + 2, Node { at: places[1], slot: wrap.slot, role: Role::Leaving(index) });
        Ok(places)
    }
}
