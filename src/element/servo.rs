//! A servo: a force that is affine in its command, in a position and in that position's rate, within bounds.

use super::{Element, Gradient, Law, Measure, Role, Scene, Sink};
use crate::model::{Coordinate, Setpoints, Welds};
use crate::real::Real;
use crate::rows::End;
use crate::spatial::Wrench;

/// What stands between a command and the servo's goal, which is then an entry of `z`.
#[derive(Clone, Copy, Debug)]
pub enum Filter {
    /// Of first order, with this time constant in seconds.
    Lag(f64),
    Integral,
}

#[derive(Clone, Debug)]
pub struct Servo {
    /// Its position is the sum of these coordinates, each times its factor.
    pub terms: Vec<(Coordinate, f64)>,
    /// The same factors, with one end for each joint.
    pub ends: Vec<(End, Wrench)>,
    pub kp: f64,
    pub kd: f64,
    /// The force for a unit of the goal: a constant, and its slopes by the position and by the rate.
    pub gain: [f64; 3],
    pub bias: f64,
    pub bounds: [f64; 2],
    /// Its entry of the commands, and the range to which that is clipped.
    pub command: usize,
    pub range: [f64; 2],
    /// With its entry of `z`, and the range of that.
    pub filter: Option<(Filter, usize)>,
    pub goal_range: [f64; 2],
}

impl Servo {
    /// Their ends lie on the stack.
    pub const MOST_JOINTS: usize = 16;

    /// The goal, at the end of the stage if there is one. Outside a run a filter has no state, and so no goal.
    #[inline(always)]
    fn goal<T: Real>(&self, scene: &Scene<T>, sink: &mut impl Sink<T>) -> Option<T> {
        let command = sink.command(scene.setpoints, self.command, self.range);
        let Some((filter, state)) = self.filter else { return Some(command) };
        let (start, time) = (*scene.z.get(state)?, scene.stage.map_or(0.0, |stage| stage.length));
        let rate = match filter {
            Filter::Lag(constant) => (command - start).times(1.0 / (constant + time)),
            Filter::Integral => command,
        };
        let [low, high] = self.goal_range.map(T::of);
        let goal = (start + rate.times(time)).at_least(low).at_most(high);
        sink.evolve(state, if time > 0.0 { (goal - start).times(1.0 / time) } else { rate });
        Some(goal)
    }

    #[inline(always)]
    fn exert<T: Real>(&self, gradient: Gradient<T>, [position, goal]: [T; 2], sink: &mut impl Sink<T>) {
        let measure = Measure::new(gradient, position);
        let kp = T::of(self.kp) - goal.times(self.gain[1]);
        let kd = T::of(self.kd) - goal.times(self.gain[2]);
        let force = goal.times(self.gain[0]) + T::of(self.bias) - kp * position - kd * sink.rate(&measure);
        let (stiffness, damping) = (kp.at_least(T::ZERO), kd.at_least(T::ZERO));
        let law = Law { stiffness, damping, bounds: self.bounds, ..Law::constant(force, Role::Driven) };
        sink.exert(&measure, law);
    }
}

impl Element for Servo {
    const PASSIVE: bool = false;
    const ON_BODIES: bool = false;

    #[inline(always)]
    fn act<T: Real>(&self, _: usize, scene: &Scene<T>, sink: &mut impl Sink<T>) {
        let Some(goal) = self.goal(scene, sink) else { return };
        let mut position = T::ZERO;
        for &(coordinate, factor) in &self.terms {
            position += scene.q[coordinate.q].times(factor);
        }
        if let [(coordinate, factor)] = self.terms[..] {
            return self.exert(Gradient::Freedom(coordinate.v, T::of(factor)), [position, goal], sink);
        }
        let mut ends = [(End::Joint(0), Wrench::ZERO); Self::MOST_JOINTS];
        for (lifted, &(end, side)) in ends.iter_mut().zip(&self.ends) {
            *lifted = (end, side.lift());
        }
        self.exert(Gradient::Ends(&ends[..self.ends.len()]), [position, goal], sink);
    }

    fn confine(&self, _: &Setpoints, z: &mut [f64]) {
        if let Some((_, state)) = self.filter {
            z[state] = z[state].clamp(self.goal_range[0], self.goal_range[1]);
        }
    }

    fn weld(&mut self, welds: &Welds) -> bool {
        self.ends.iter_mut().for_each(|(end, _)| *end = End::Joint(welds.link(end.link())));
        true
    }
}
