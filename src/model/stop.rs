//! Joint limits, each side as a function of `q` that must not be positive.

use std::f64::consts::PI;

use super::Block;
use crate::joint::Joint;
use crate::real::Real;
use crate::spatial::{Quat, Sym3, Vec3};

#[derive(Clone, Copy, Debug)]
enum Measure {
    Coordinate,
    /// The angle between the child's and the parent's copy of an axis.
    Swing(Vec3),
    /// The turn about the axis that is left once the shortest swing is taken out. It is taken within half a
    /// turn of the middle of its range, whose half angle has this sine and cosine.
    Twist(Vec3, (f64, f64)),
}

/// One side of a limit.
#[derive(Clone, Copy, Debug)]
pub struct Stop {
    pub block: Block,
    measure: Measure,
    /// For a twist, from the middle of its range.
    bound: f64,
    /// +1 for an upper bound, -1 for a lower one.
    side: f64,
    /// `None` is a hard stop.
    pub stiffness: Option<f64>,
}

impl Stop {
    /// The stops on one block of `joint`, whose first coordinate is the joint's `freedom`th.
    pub(super) fn on_block(joint: &Joint, block: Block, freedom: usize) -> impl Iterator<Item = Self> {
        let mut ranges = vec![(Measure::Coordinate, joint.limits[freedom])];
        if let Some(cone) = joint.cone {
            ranges.push((Measure::Swing(cone.axis), [f64::NEG_INFINITY, cone.swing]));
            let [low, high] = cone.twist;
            if (high - low).is_finite() {
                let middle = (0.25 * (low + high)).sin_cos();
                ranges.push((Measure::Twist(cone.axis, middle), [0.5 * (low - high), 0.5 * (high - low)]));
            }
        }
        let stiffness = joint.limit_stiffness;
        let sides = ranges.into_iter().flat_map(move |(measure, [low, high])| {
            [(low, -1.0), (high, 1.0)].map(|(bound, side)| Self { block, measure, bound, side, stiffness })
        });
        sides.filter(|stop| match stop.measure {
            Measure::Coordinate => stop.bound.is_finite(),
            _ => stop.bound.abs() < PI,
        })
    }

    /// How far `q` is past the stop, and the gradient of that in the block's first velocity coordinates.
    #[inline(always)]
    pub fn excess<T: Real>(&self, q: &[T]) -> (T, Vec3<T>) {
        let q = &q[self.block.q..];
        let (value, gradient) = match self.measure {
            Measure::Coordinate => (q[0], Vec3::X),
            Measure::Swing(axis) => {
                let (own, parents) = (axis.lift(), Quat::from_slice(q).matrix().transpose_times(axis.lift()));
                let normal = parents.cross(own);
                let sine = normal.norm();
                (sine.atan2(parents.dot(own)), normal * (T::ONE / sine.at_least(T::of(1e-12))))
            }
            Measure::Twist(axis, (sine, cosine)) => {
                let rotation = Quat::from_slice(q);
                let (own, parents) = (axis.lift(), rotation.matrix().transpose_times(axis.lift()));
                let along = rotation.vector.dot(own);
                let (along, w) = (
                    along.times(cosine) - rotation.w.times(sine),
                    rotation.w.times(cosine) + along.times(sine),
                );
                let half = w.if_below(T::ZERO, -along, along).atan2(w.abs());
                let scale = T::ONE / (T::ONE + parents.dot(own)).at_least(T::of(1e-6));
                (half.times(2.0), (own + parents) * scale)
            }
        };
        ((value - T::of(self.bound)).times(self.side), gradient * T::of(self.side))
    }

    /// A bound on the Hessian of the excess on the stop, where it has this `gradient`.
    pub fn curvature(&self, gradient: Vec3) -> Sym3 {
        match self.measure {
            Measure::Coordinate => Sym3::ZERO,
            Measure::Swing(axis) => {
                let rim = axis.cross(gradient);
                Sym3::outer(rim * (1.0 / self.bound.tan().abs().max(1e-3)), rim) + Sym3::isotropic(0.5)
            }
            Measure::Twist(..) => Sym3::isotropic(0.5),
        }
    }

    /// The excess at which the measure wraps round, so that the stop would push the wrong way.
    pub fn depth(&self) -> f64 {
        if matches!(self.measure, Measure::Coordinate) { f64::INFINITY } else { PI - self.bound.abs() }
    }
}
