//! The shadow of [`crate::step::implicit::tension`] and of the drag.

use super::stage::Stage;
use super::system::{Phase, Posed};
use super::{Context, Spot};
use crate::derivatives::tape::Var;
use crate::model::Path;
use crate::real::Real;
use crate::spatial::Vec3;
use crate::step::implicit::Tension;

fn per_length(force: Vec3<Var>, lever: Vec3<Var>) -> Var {
    let squared = lever.norm_squared();
    if squared.value > 1e-30 { (force.norm_squared() / squared).sqrt() } else { Var::ZERO }
}

impl Stage {
    /// Reads the tensions off the last solve, if the step has. Their values are `known`.
    pub fn measure_tensions(&mut self, context: Context, known: &[Tension], to: &mut Spot) {
        let pairs = || to.tensions.iter().zip(known);
        if pairs().all(|(own, known)| own.map(|size| size.value) == known.sizes()) {
            return;
        }
        to.tensions.iter_mut().zip(known).for_each(|(own, known)| *own = known.sizes().map(Var::of));
        if !known.iter().any(Tension::is_felt) {
            return;
        }
        let (Self { system, guess, bodies, .. }, per_second) = (self, 1.0 / context.problem.length);
        system.balance(Posed { context, guess, motion: &bodies.motion, phase: Phase::Stage });
        for (index, link) in
            context.model.links.iter().enumerate().filter(|(index, _)| known[*index].is_felt())
        {
            let (frame, reaction) = (&guess.frames.links[index], system.lacking[index]);
            let deflection = bodies.motion[index].linear + system.twists[index].velocity_at(frame.com)
                - bodies.given[index].linear;
            let (force, torque) = match link.path {
                Path::Hinge => (Var::ZERO, reaction.angular.cross(guess.frames.axes[link.v].angular).norm()),
                Path::Ball | Path::Free => (Var::ZERO, Var::ZERO),
                Path::General => (reaction.linear.norm(), reaction.angular.norm()),
            };
            let on_link = per_length(deflection, frame.com) * context.numbers.bodies[index].mass;
            let sizes = [per_length(reaction.linear, frame.offset), on_link, force, torque];
            for (own, size) in to.tensions[index].iter_mut().zip(sizes) {
                *own = size.times(per_second).at(own.value);
            }
        }
    }

    /// Adds the geometric stiffness of the tensions, whose values are `known`, to the matrix.
    pub fn stiffen(&mut self, Context { problem, model, .. }: Context, known: &[Tension], to: &Spot) {
        let (Self { system, guess, .. }, squared) = (self, problem.length * problem.length);
        for (index, link) in model.links.iter().enumerate().filter(|(index, _)| known[*index].is_felt()) {
            let (frame, is_taut) = (&guess.frames.links[index], known[index].is_taut());
            let [on_parent, on_link, force, torque] = to.tensions[index].map(|size| size.times(squared));
            if is_taut {
                system.levers.push((index, frame.com, on_link));
            }
            if is_taut && link.parent != model.world() {
                system.levers.push((link.parent, frame.offset, on_parent));
                if link.path == Path::Hinge {
                    system.diagonal[link.v] += torque;
                }
            }
            for k in 0..if force.value > 0.0 { link.nv } else { 0 } {
                let [axis, bias] = guess.unit_motion(model, link, &to.q, k);
                let bend = bias.linear + axis.angular.cross(axis.linear);
                system.diagonal[link.v + k] += force * bend.norm() + torque * bias.angular.norm();
            }
        }
    }

    pub fn drag(&mut self, Context { problem, model, .. }: Context, strength: f64, to: &Spot) {
        let Self { system, guess, rates, .. } = self;
        for (index, link) in model.links.iter().enumerate() {
            if link.parent == model.world() || link.path == Path::Free {
                continue;
            }
            let [on_parent, _, _, torque] = to.tensions[index];
            let stiffness = on_parent * guess.frames.links[index].offset.norm_squared() + torque;
            let overload =
                stiffness.times(problem.length * problem.length) - Var::of(4.0 * link.least_moment);
            for freedom in link.freedoms() {
                let gain = overload.at_least(Var::ZERO).times(strength)
                    * guess.frames.axes[freedom].angular.norm_squared();
                system.torques[freedom] -= gain * rates[freedom];
                system.diagonal[freedom] += gain;
            }
        }
    }
}
