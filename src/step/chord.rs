//! The unknown of an iterative step: the constant joint velocity that leads from its start to its end.

use crate::joint::Chart;
use crate::kinematics::Frames;
use crate::model::{Model, Path};
use crate::real::Real;
use crate::spatial::{Twist, Vec3};

/// The largest of some sizes, and its link. NaN counts as the largest.
#[derive(Clone, Copy, Debug, Default)]
pub struct Largest {
    pub size: f64,
    pub link: usize,
}

impl Largest {
    #[inline(always)]
    pub fn include(&mut self, size: f64, link: usize) {
        if size > self.size {
            *self = Self { size, link };
        } else if size.is_nan() && self.size < f64::INFINITY {
            *self = Self { size: f64::INFINITY, link };
        }
    }

    pub fn root(self) -> Self {
        Self { size: self.size.sqrt(), ..self }
    }
}

#[derive(Clone, Debug)]
pub struct Chord {
    /// The step's mean velocity.
    pub rates: Vec<f64>,
    /// Where it ends.
    pub q: Vec<f64>,
}

impl Chord {
    pub fn new(model: &Model) -> Self {
        Self { rates: vec![0.0; model.nv], q: model.neutral.clone() }
    }

    /// Sets the rates to those that the velocity `v` and its `trend` suggest for a step of `dt`.
    #[inline(always)]
    pub fn predict(&mut self, v: &[f64], trend: &[f64], dt: f64) {
        for ((rate, v), trend) in self.rates.iter_mut().zip(v).zip(trend) {
            *rate = v + dt * trend;
        }
    }

    /// The inverse of [`Self::predict`].
    #[inline(always)]
    pub fn learn_trend(&self, v: &[f64], dt: f64, trend: &mut [f64]) {
        let per_second = 1.0 / dt;
        for ((rate, v), trend) in self.rates.iter().zip(v).zip(trend) {
            *trend = (rate - v) * per_second;
        }
    }

    /// Sets `q` to the end of the step from `start`.
    #[inline(always)]
    pub fn follow(&mut self, model: &Model, start: &[f64], dt: f64) {
        self.q.copy_from_slice(start);
        model.advance(&mut self.q, &self.rates, dt);
    }

    /// Changes the rates so that the end moves by `scale · dt · correction` in its own frames.
    #[inline(always)]
    pub fn correct(&mut self, model: &Model, correction: &[f64], scale: f64, dt: f64) {
        for block in &model.blocks {
            let (rates, correction) = (&mut self.rates[block.freedoms()], &correction[block.freedoms()]);
            // The series of the inverse right Jacobian, exact to the third power of the step's angle.
            let change = match block.chart {
                Chart::Line => {
                    rates[0] += scale * correction[0];
                    continue;
                }
                Chart::Rotation => {
                    let (step, change) = (Vec3::from_slice(rates) * dt, Vec3::from_slice(correction));
                    Twist::rotation(change + step.cross(change * 0.5 + step.cross(change) * (1.0 / 12.0)))
                }
                Chart::Rigid => {
                    let (step, change) = (Twist::from_slice(rates) * dt, Twist::from_slice(correction));
                    change + step.bracket(change * 0.5 + step.bracket(change) * (1.0 / 12.0))
                }
            };
            for ((rate, change), inertia) in
                rates.iter_mut().zip(change.to_array()).zip(&model.joint_inertia[block.v..])
            {
                if inertia.is_finite() {
                    *rate += scale * change;
                }
            }
        }
    }
}

/// [`Largest`] for each lane, gathered from the squares of the sizes.
#[derive(Clone, Copy)]
pub struct Peak<T> {
    square: T,
    link: T,
}

impl<T: Real> Peak<T> {
    pub const NONE: Self = Self { square: T::ZERO, link: T::ZERO };

    #[inline(always)]
    pub fn include(&mut self, square: T, link: usize) {
        let square = square.if_below(T::of(f64::INFINITY), square, T::of(f64::INFINITY));
        self.link = self.square.if_below(square, T::of(f64::from(link as u32)), self.link);
        self.square = self.square.at_least(square);
    }

    #[inline(always)]
    pub fn lane(&self, index: usize) -> Largest {
        Largest { size: self.square.lane(index).sqrt(), link: self.link.lane(index) as usize }
    }
}

/// The largest angle by which the links' `twists` turn a body in `time`: infinite if a twist is not finite.
#[inline(always)]
pub fn largest_turns<T: Real>(model: &Model, twists: &[Twist<T>], time: f64) -> Peak<T> {
    let mut largest = Peak::NONE;
    for (index, twist) in twists[..model.world()].iter().enumerate() {
        let unless_finite = (twist.linear.x + twist.linear.y + twist.linear.z).times(0.0);
        largest.include(twist.angular.norm_squared().times(time * time) + unless_finite, index);
    }
    largest
}

#[inline(always)]
pub fn largest_turn(model: &Model, twists: &[Twist], time: f64) -> Largest {
    largest_turns(model, twists, time).lane(0)
}

/// The widest opening of a joint, in metres.
///
/// A solve at `before` moves each body by `time` times its twist in `moves`, which closes the joints to first
/// order. The opening is how far that leaves a child from where its joint, now at `after`, holds it.
/// Nothing holds the child of a free joint.
#[inline(always)]
pub fn widest_gaps<T: Real>(
    model: &Model,
    before: &Frames<T>,
    after: &Frames<T>,
    moves: &[Twist<T>],
    time: f64,
) -> Peak<T> {
    let mut widest = Peak::NONE;
    for (index, link) in model.links.iter().enumerate() {
        if link.path != Path::Free {
            let moved = (moves[index].linear - moves[link.parent].linear) * T::of(time);
            widest.include(
                (after.links[index].offset - before.links[index].offset - moved).norm_squared(),
                index,
            );
        }
    }
    widest
}

#[inline(always)]
pub fn widest_gap(model: &Model, before: &Frames, after: &Frames, moves: &[Twist], time: f64) -> Largest {
    widest_gaps(model, before, after, moves, time).lane(0)
}
