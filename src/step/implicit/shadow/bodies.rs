//! The shadow of [`crate::step::implicit::inertia`].

use super::Context;
use crate::derivatives::moved::Moved;
use crate::derivatives::tape::{Sum, Var, linear, values};
use crate::model::Model;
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

/// Adds to a `sum` the part of a `vector` that lies along a link's rod, whose `axis` is in its own frame, times `sign`.
#[inline(never)]
fn with_part_along(
    sum: Vec3<Var>,
    sign: f64,
    (moved, link, axis): (&Moved, usize, Vec3<Var>),
    vector: Vec3<Var>,
) -> Vec3<Var> {
    let axis = moved.in_world(link, axis);
    let amount = axis.dot(vector);
    Sum::start().plus(sum).scaled(sign * amount.value, axis).along(values(axis) * sign, amount.at(0.0)).done()
}

#[inline(never)]
fn rod_momentum(moved: &Moved, link: usize, (axis, moment): (Vec3<Var>, Var), spin: Vec3<Var>) -> Vec3<Var> {
    let across = with_part_along(spin, -1.0, (moved, link, axis), spin);
    Sum::start().times(across, moment).done()
}

/// `a + (b − a) · reach`.
#[inline(always)]
fn beyond(a: Vec3<Var>, b: Vec3<Var>, reach: f64) -> Vec3<Var> {
    Sum::start().scaled(1.0 - reach, a).scaled(reach, b).done()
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
            let mut start =
                Twist::new(from.moved.turns[link], Sum::start().plus(frame.origin).plus(frame.com).done());
            if let Some(via) = via {
                let (reach, later) = (ahead / problem.length, via.momenta[link]);
                given = Wrench::new(
                    beyond(given.angular, later.angular, reach),
                    beyond(given.linear, later.linear, reach),
                );
                rod_given = beyond(rod_given, rod(via), reach);
                let angular = Sum::start().scaled(ahead, via.twists[link].angular).done();
                let shift = Sum::start().scaled(ahead, later.linear).done();
                let lead = Twist::new(angular, shift);
                let turn = values(lead.angular);
                start.angular = linear(
                    Vec3::ZERO,
                    [(left_jacobian(turn), lead.angular), (Mat3::exp(turn), start.angular)],
                );
                start.linear = Sum::start().plus(start.linear).plus(shift).done();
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
            let speed = Sum::start()
                .scaled(per_second, frame.origin)
                .scaled(per_second, frame.com)
                .scaled(-per_second, start.linear);
            self.motion[link] = Twist::new(angular, speed.at(known.linear));
            momenta[link] = self.given[link];
            if let Some((axis, _)) = body.rod {
                momenta[link].angular =
                    with_part_along(momenta[link].angular, -1.0, (guess, link, axis), self.rods[link]);
            }
        }
    }

    /// Adds the links' `changes`, about their origins, to `V*`.
    pub fn absorb(&mut self, guess: &Moved, changes: &[Twist<Var>]) {
        for ((motion, frame), change) in self.motion.iter_mut().zip(&guess.frames.links).zip(changes) {
            motion.angular = Sum::start().plus(motion.angular).plus(change.angular).done();
            motion.linear = Sum::start()
                .plus(motion.linear)
                .plus(change.linear)
                .cross(1.0, change.angular, frame.com)
                .done();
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
                spin = with_part_along(
                    spin,
                    1.0,
                    (end, link, rod.0),
                    rod_momentum(guess, link, rod, self.motion[link].angular),
                );
            }
            momenta[link] = Wrench::new(spin, allowed[link].linear);
        }
    }
}
