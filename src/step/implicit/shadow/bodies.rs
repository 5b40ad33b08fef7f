//! The shadow of [`crate::step::implicit::inertia`].

use super::Context;
use crate::derivatives::moved::Moved;
use crate::derivatives::tape::{Var, linear, values};
use crate::model::Model;
use crate::real::Real;
use crate::spatial::{Mat3, Twist, Vec3, Wrench, left_jacobian, left_jacobian_inverse};

#[derive(Clone, Debug)]
pub struct Bodies {
    /// `L̃` and `ṽ`, and the rod's share of `L̃`.
    pub given: Vec<Wrench<Var>>,
    rods: Vec<Vec3<Var>>,
    /// The turn of `R̃`, and the place `x̃`.
    starts: Vec<Twist<Var>>,
    pub lead: Vec<Twist<Var>>,
    /// `V*`, about the centres of mass.
    pub motion: Vec<Twist<Var>>,
}

/// The part of a `vector` that lies along a link's rod.
#[inline(always)]
fn along(moved: &Moved, link: usize, axis: Vec3<Var>, vector: Vec3<Var>) -> Vec3<Var> {
    let axis = moved.in_world(link, axis);
    let (unit, known) = (values(axis), values(vector));
    let by_axis = Mat3::IDENTITY * unit.dot(known) + Mat3::outer(unit, known);
    linear(unit * unit.dot(known), [(by_axis, axis), (Mat3::outer(unit, unit), vector)])
}

#[inline(never)]
fn rod_momentum(moved: &Moved, link: usize, (axis, moment): (Vec3<Var>, Var), spin: Vec3<Var>) -> Vec3<Var> {
    (spin - along(moved, link, axis, spin)) * moment
}

/// `a + (b − a) · reach`.
#[inline(never)]
fn beyond(a: Vec3<Var>, b: Vec3<Var>, reach: f64) -> Vec3<Var> {
    let (zero, weights) = (Var::ZERO, [1.0 - reach, reach, 0.0].map(Var::of));
    Vec3::new(
        Var::dot([a.x, b.x, zero], weights),
        Var::dot([a.y, b.y, zero], weights),
        Var::dot([a.z, b.z, zero], weights),
    )
}

impl Bodies {
    pub fn new(model: &Model) -> Self {
        let twists = model.per_link(Twist::ZERO);
        Self {
            given: twists.clone(),
            rods: model.per_link(Vec3::ZERO),
            starts: twists.clone(),
            lead: twists.clone(),
            motion: twists,
        }
    }

    pub fn begin(&mut self, Context { problem, model, numbers, from, via, .. }: Context) {
        let (fall, ahead) = ((model.gravity * problem.length).lift(), problem.lead());
        for (link, body) in numbers.bodies.iter().enumerate() {
            let rod = |spot: &super::Spot| {
                body.rod
                    .map_or(Vec3::ZERO, |rod| rod_momentum(&spot.moved, link, rod, spot.twists[link].angular))
            };
            let (frame, mut given, mut rod_given) =
                (&from.moved.frames.links[link], from.momenta[link], rod(from));
            let mut start = Twist::new(from.moved.turns[link], frame.origin + frame.com);
            if let Some(via) = via {
                let (reach, later) = (ahead / problem.length, via.momenta[link]);
                given = Wrench::new(
                    beyond(given.angular, later.angular, reach),
                    beyond(given.linear, later.linear, reach),
                );
                rod_given = beyond(rod_given, rod(via), reach);
                let lead = Twist::new(via.twists[link].angular, later.linear) * Var::of(ahead);
                let turn = values(lead.angular);
                start.angular = linear(
                    Vec3::ZERO,
                    [(left_jacobian(turn), lead.angular), (Mat3::exp(turn), start.angular)],
                );
                start.linear += lead.linear;
                self.lead[link] = lead;
            }
            given.linear += fall;
            (self.given[link], self.rods[link], self.starts[link]) = (given, rod_given, start);
        }
    }

    /// Finds `V*` at the `guess`, whose values are `known`, and the `momenta` that the links are to have.
    pub fn assemble(
        &mut self,
        context: Context,
        guess: &Moved,
        known: &[Twist],
        momenta: &mut [Wrench<Var>],
    ) {
        let (length, per_second) = (context.problem.length, 1.0 / context.problem.length);
        for (link, body) in context.numbers.bodies.iter().enumerate() {
            let (frame, start, known) = (&guess.frames.links[link], self.starts[link], known[link]);
            let by_end = left_jacobian_inverse(known.angular * length) * per_second;
            let angular =
                linear(known.angular, [(by_end, guess.turns[link]), (-by_end.transpose(), start.angular)]);
            let weights = [per_second, per_second, -per_second].map(Var::of);
            let [origin, com, place] = [frame.origin, frame.com, start.linear].map(Vec3::to_array);
            let speeds = [0, 1, 2]
                .map(|k| Var::dot([origin[k], com[k], place[k]], weights).at(known.linear.to_array()[k]));
            self.motion[link] = Twist::new(angular, Vec3::from_slice(&speeds));
            momenta[link] = self.given[link];
            if let Some((axis, _)) = body.rod {
                momenta[link].angular -= along(guess, link, axis, self.rods[link]);
            }
        }
    }

    /// Adds the links' `changes`, about their origins, to `V*`.
    pub fn absorb(&mut self, guess: &Moved, changes: &[Twist<Var>]) {
        for ((motion, frame), change) in self.motion.iter_mut().zip(&guess.frames.links).zip(changes) {
            *motion += change.motion_at(frame.com);
        }
    }

    /// Sets what the projection takes from the momenta of `V*`: those of the twists `allowed` at the `end`, about the
    /// centres of mass, and the rods' parts along their axes.
    pub fn mismatch(
        &self,
        context: Context,
        [guess, end]: [&Moved; 2],
        allowed: &[Twist<Var>],
        momenta: &mut [Wrench<Var>],
    ) {
        for (link, body) in context.numbers.bodies.iter().enumerate() {
            let mut spin = context.numbers.spin(link, end, allowed[link].angular);
            if let Some(rod) = body.rod {
                spin += along(end, link, rod.0, rod_momentum(guess, link, rod, self.motion[link].angular));
            }
            momenta[link] = Wrench::new(spin, allowed[link].linear);
        }
    }
}
