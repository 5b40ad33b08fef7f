//! A route for a scalar that carries slopes.
//!
//! Its length needs no more than its straight pieces, with their ends fixed on the links. Their directions also change
//! as the string slides over its wraps. It stays tangent to a wrap, so that where it lands and leaves it can only move
//! sideways, and Jacobi's equation along the arc ties the two together.

use nalgebra::DMatrix;

use super::Trace;
use super::ellipsoid::inverse;
use super::strand::{Node, Role};
use crate::kinematics::Frame;
use crate::model::{Obstacle, Route, Strand};
use crate::real::Real;
use crate::spatial::{Mat3, Twist, Vec3, Wrench};

/// As the fields of a [`Trace`].
#[derive(Clone, Debug)]
pub struct Varied<T> {
    pub length: T,
    pub wrenches: Vec<Wrench<T>>,
    pub torques: Vec<T>,
    /// The places of a strand's nodes.
    places: Vec<Vec3<T>>,
}

impl<T: Real> Default for Varied<T> {
    fn default() -> Self {
        Self { length: T::ZERO, wrenches: Vec::new(), torques: Vec::new(), places: Vec::new() }
    }
}

/// One way in which a wrap's two nodes can slide, and one equation that the string keeps. Vectors are in world axes.
#[derive(Clone, Copy, Debug, Default)]
struct Slide {
    /// The node at which the string lands, and the first of the wrap's slides.
    landing: usize,
    first: usize,
    /// How a unit of it moves the two nodes.
    moves: [Vec3; 2],
    /// The equation's slopes by the directions of the pieces before and after the wrap, as its link sees them, and by
    /// the wrap's slides.
    by_pieces: [Vec3; 2],
    by_slides: [f64; 3],
}

/// How a sideways shift and its slope change along an arc of an ellipsoid, as a matrix by rows.
fn ellipsoid_transfer(radii: Vec3, landing: Vec3, heading: Vec3, length: f64) -> [[f64; 2]; 2] {
    let d = inverse(radii).scaled_by(inverse(radii));
    let tightest = radii.x.min(radii.y).min(radii.z).powi(2) / radii.x.max(radii.y).max(radii.z);
    let steps = (length / (0.04 * tightest)).ceil().clamp(1.0, 4000.0);
    // The place and the heading, and in x and y the shift and its slope for each of two starts.
    let rates = |[at, heading, shifts, slopes]: [Vec3; 4]| {
        let (normal, per_square) = (at.scaled_by(d), 1.0 / at.scaled_by(d).norm_squared());
        let curvature = d.x * d.y * d.z * per_square * per_square;
        [heading, normal * (-heading.dot(heading.scaled_by(d)) * per_square), slopes, shifts * -curvature]
    };
    let ahead = |from: [Vec3; 4], rates: [Vec3; 4], way: f64| [0, 1, 2, 3].map(|k| from[k] + rates[k] * way);
    let (mut state, step) = ([landing, heading, Vec3::X, Vec3::Y], length / steps);
    for _ in 0..steps as usize {
        let (from, mut last) = (state, [Vec3::ZERO; 4]);
        for (reach, weight) in [(0.0, 1.0), (0.5, 2.0), (0.5, 2.0), (1.0, 1.0)] {
            last = rates(ahead(from, last, reach * step));
            state = ahead(state, last, weight * step / 6.0);
        }
    }
    [[state[2].x, state[2].y], [state[3].x, state[3].y]]
}

/// The slides of a string that arrives and departs along `pieces` and touches an `obstacle` at `ends`, over an arc of
/// this `length`. All is in the obstacle's frame.
fn slides_over(obstacle: Obstacle, ends: [Vec3; 2], pieces: [Vec3; 2], length: f64) -> Vec<Slide> {
    let (bend, unit) = (pieces[1] - pieces[0], |vector: Vec3| vector.direction().unwrap_or(Vec3::X));
    let outward = |at: Vec3| {
        unit(match obstacle {
            Obstacle::Cylinder { .. } => Vec3 { z: 0.0, ..at },
            Obstacle::Ellipsoid { radii } => at.scaled_by(inverse(radii)).scaled_by(inverse(radii)),
            _ => at,
        })
    };
    if let (Obstacle::Sphere { radius } | Obstacle::Cylinder { radius, .. }, true) =
        (obstacle, length == 0.0 && bend.norm() > 1e-9)
    {
        // It is held inside, and meets the surface like a ray in a mirror.
        let (normal, is_round) = (outward(ends[0]), matches!(obstacle, Obstacle::Sphere { .. }));
        let tangents = if is_round {
            [Mat3::with_z_axis(normal).x, Mat3::with_z_axis(normal).y]
        } else {
            [Vec3::Z.cross(normal), Vec3::Z]
        };
        let slide = |k: usize| {
            let mut by_slides = [0.0; 3];
            by_slides[k] = if is_round || k == 0 { -normal.dot(bend) / radius } else { 0.0 };
            Slide {
                moves: [tangents[k]; 2],
                by_pieces: [-tangents[k], tangents[k]],
                by_slides,
                ..Slide::default()
            }
        };
        return vec![slide(0), slide(1)];
    }
    let sideways = [0, 1].map(|k| match obstacle {
        Obstacle::Torus { .. } => {
            // The tube's axis is level, and the string climbs along it as steeply at both ends.
            let axis = Vec3::Z.cross(bend).direction().unwrap_or_else(|| unit(Vec3::Z.cross(ends[0])));
            unit(axis - pieces[k] * pieces[k].dot(axis))
        }
        _ => unit(outward(ends[k]).cross(pieces[k])),
    });
    let transfer = match obstacle {
        Obstacle::Sphere { radius } => {
            let (sine, cosine) = (length / radius).sin_cos();
            [[cosine, radius * sine], [-sine / radius, cosine]]
        }
        Obstacle::Ellipsoid { radii } => ellipsoid_transfer(radii, ends[0], pieces[0], length),
        _ => [[1.0, length], [0.0, 1.0]],
    };
    let slide = |moves, by_pieces, [first, second]: [f64; 2]| Slide {
        moves,
        by_pieces,
        by_slides: [first, second, 0.0],
        ..Slide::default()
    };
    let mut slides = vec![
        slide([sideways[0], Vec3::ZERO], [sideways[0] * transfer[0][1], Vec3::ZERO], [transfer[0][0], -1.0]),
        slide([Vec3::ZERO, sideways[1]], [sideways[0] * transfer[1][1], -sideways[1]], [transfer[1][0], 0.0]),
    ];
    let torque = |moves: [Vec3; 2]| moves[1].cross(pieces[1]).z - moves[0].cross(pieces[0]).z;
    if matches!(obstacle, Obstacle::Torus { radius, .. } if torque(ends).abs() < 1e-7 * radius) {
        // The tube goes round the ring so that the string keeps no torque about its axis.
        let (moves, turned) = (ends.map(|end| Vec3::Z.cross(end)), pieces.map(|piece| Vec3::Z.cross(piece)));
        for slide in &mut slides {
            slide.by_slides[2] = -(slide.by_pieces[0].dot(turned[0]) + slide.by_pieces[1].dot(turned[1]));
        }
        let by_slides = [slides[0].moves, slides[1].moves, moves].map(torque);
        slides.push(Slide { moves, by_pieces: [-moves[0], moves[1]], by_slides, ..Slide::default() });
    }
    slides
}

/// The direction and the length of the piece that starts at a node.
fn piece(nodes: &[Node], index: usize) -> (Vec3, f64) {
    let span = nodes[index + 1].at - nodes[index].at;
    (span.direction().unwrap_or(Vec3::X), span.norm().max(1e-14))
}

/// All slides of a strand, and the inverse of their equations' matrix.
fn find_slides(strand: &Strand, nodes: &[Node], frames: &[Frame]) -> (Vec<Slide>, DMatrix<f64>) {
    let mut slides = Vec::new();
    for (landing, node) in nodes.iter().enumerate() {
        let Role::Landing(wrap, length) = node.role else { continue };
        let (pose, first) = (super::strand::placed(frames, &strand.wraps[wrap].site), slides.len());
        let ends = [landing, landing + 1].map(|index| pose.inverse() * nodes[index].at);
        let pieces =
            [landing - 1, landing + 1].map(|index| pose.rotation.transpose_times(piece(nodes, index).0));
        slides.extend(slides_over(strand.wraps[wrap].obstacle, ends, pieces, length).into_iter().map(
            |own| {
                let [moves, by_pieces] =
                    [own.moves, own.by_pieces].map(|pair| pair.map(|vector| pose.rotation * vector));
                Slide { landing, first, moves, by_pieces, ..own }
            },
        ));
    }
    let matrix = DMatrix::from_fn(slides.len(), slides.len(), |row, column| {
        let (equation, slide): (&Slide, &Slide) = (&slides[row], &slides[column]);
        let moved = |node: usize| {
            node.checked_sub(slide.landing).and_then(|k| slide.moves.get(k).copied()).unwrap_or_default()
        };
        let own = if equation.first == slide.first { equation.by_slides[column - slide.first] } else { 0.0 };
        [equation.landing - 1, equation.landing + 1].into_iter().zip(equation.by_pieces).fold(
            own,
            |sum, (index, weight)| {
                let ((direction, length), shift) = (piece(nodes, index), moved(index + 1) - moved(index));
                sum + weight.dot(shift - direction * direction.dot(shift)) / length
            },
        )
    });
    let size = slides.len();
    (slides, matrix.try_inverse().unwrap_or_else(|| DMatrix::zeros(size, size)))
}

impl Trace {
    /// Follows a route for a scalar that carries slopes. `known` are the values of its frames and of its `q`.
    #[inline(never)]
    pub fn vary<T: Real>(
        &mut self,
        route: &Route,
        known: (&[Frame], &[f64]),
        (frames, q): (&[Frame<T>], &[T]),
        varied: &mut Varied<T>,
    ) {
        varied.length = T::ZERO;
        varied.wrenches.clear();
        varied.wrenches.resize(route.links.len(), Wrench::ZERO);
        varied.torques.clear();
        varied.torques.resize(route.coordinates.len(), T::ZERO);
        for strand in &route.strands {
            self.lay(route, strand, known.0, known.1);
            varied.place(route, strand, &self.nodes, (known.0, frames, q));
            varied.slide(route, strand, &self.nodes, (known.0, frames));
            varied.pull(route, strand, &self.nodes, (frames, q));
        }
        for &(index, gain) in &route.terms {
            varied.length += q[route.coordinates[index].q].times(gain);
            varied.torques[index] -= T::of(gain);
        }
    }
}

impl<T: Real> Varied<T> {
    /// As [`Trace::rate`].
    pub fn rate(&self, route: &Route, twists: &[Twist<T>], v: &[T]) -> T {
        let links = self.wrenches.iter().zip(&route.links).map(|(wrench, &link)| wrench.dot(twists[link]));
        let own = self.torques.iter().zip(&route.coordinates).map(|(&torque, at)| torque * v[at.v]);
        links.chain(own).fold(T::ZERO, |sum, part| sum - part)
    }

    /// Fixes the nodes on their links, and adds the length.
    fn place(
        &mut self,
        route: &Route,
        strand: &Strand,
        nodes: &[Node],
        (known, frames, q): (&[Frame], &[Frame<T>], &[T]),
    ) {
        self.places.clear();
        for (index, node) in nodes.iter().enumerate() {
            let link = route.links[node.slot];
            let own = match node.role {
                Role::Point(point) => strand.points[point].shifts.iter().fold(
                    strand.points[point].position.lift(),
                    |own, shift| {
                        let free = q[route.coordinates[shift.coordinate].q];
                        let held = free.at_least(T::of(shift.range[0])).at_most(T::of(shift.range[1]));
                        own + shift.direction.lift() * shift.function.value(held)
                    },
                ),
                _ => known[link].rotation.transpose_times(node.at - known[link].origin).lift(),
            };
            self.places.push(frames[link].origin + frames[link].rotation * own);
            self.length += match index.checked_sub(1).map(|before| (before, nodes[before].role)) {
                Some((_, Role::Landing(_, arc))) => T::of(strand.weight * arc),
                Some((before, _)) => (piece(nodes, before).0 * strand.weight)
                    .lift()
                    .dot(self.places[index] - self.places[before]),
                None => T::ZERO,
            };
        }
    }

    fn direction(&self, index: usize) -> Vec3<T> {
        let span = self.places[index + 1] - self.places[index];
        let distance = span.norm();
        if distance.lane(0) > 1e-14 { span * (T::ONE / distance) } else { Vec3::ZERO }
    }

    fn slide(
        &mut self,
        route: &Route,
        strand: &Strand,
        nodes: &[Node],
        (known, frames): (&[Frame], &[Frame<T>]),
    ) {
        if nodes.iter().all(|node| matches!(node.role, Role::Point(_))) {
            return;
        }
        let (slides, inverse) = find_slides(strand, nodes, known);
        let mut misses = Vec::with_capacity(slides.len());
        for own in slides.chunk_by(|a, b| a.first == b.first) {
            let (landing, link) = (own[0].landing, route.links[nodes[own[0].landing].slot]);
            let seen = [landing - 1, landing + 1]
                .map(|index| frames[link].rotation.transpose_times(self.direction(index)));
            misses.extend(own.iter().map(|slide| {
                let [before, after] =
                    slide.by_pieces.map(|weight| known[link].rotation.transpose_times(weight).lift());
                (before.dot(seen[0]) + after.dot(seen[1])).change()
            }));
        }
        for (row, slide) in slides.iter().enumerate() {
            let amount =
                misses.iter().enumerate().fold(T::ZERO, |sum, (k, miss)| sum - miss.times(inverse[(row, k)]));
            for (place, way) in
                self.places[slide.landing..].iter_mut().zip(slide.moves).filter(|(_, way)| *way != Vec3::ZERO)
            {
                *place += way.lift() * amount;
            }
        }
    }

    /// As [`Trace::measure`], without the length.
    fn pull(&mut self, route: &Route, strand: &Strand, nodes: &[Node], (frames, q): (&[Frame<T>], &[T])) {
        let mut behind = Vec3::ZERO;
        for (index, node) in nodes.iter().enumerate() {
            let is_straight = index + 1 < nodes.len() && !matches!(node.role, Role::Landing(..));
            let ahead = if is_straight { self.direction(index) * T::of(strand.weight) } else { Vec3::ZERO };
            let (force, frame) = (ahead - behind, &frames[route.links[node.slot]]);
            self.wrenches[node.slot] +=
                Wrench::translation(force).force_from(self.places[index] - frame.origin);
            if let Role::Point(point) = node.role {
                for shift in &strand.points[point].shifts {
                    let slope = shift.function.jet(q[route.coordinates[shift.coordinate].q])[1];
                    self.torques[shift.coordinate] +=
                        force.dot(frame.rotation * shift.direction.lift()) * slope;
                }
            }
            behind = ahead;
        }
    }
}
