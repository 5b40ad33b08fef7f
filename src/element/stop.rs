//! Joint limits, each side as a function of `q` that must not be positive.

use std::f64::consts::PI;

use super::{Element, Gradient, Law, Measure, Quantity, Role, Scene, Sink, Stage};
use crate::joint::{Chart, Joint};
use crate::model::Block;
use crate::real::Real;
use crate::spatial::{Mat3, Quat, Vec3};
use crate::tolerances::{CLEARANCE, CLOSED, CONE_OVER_INERTIA, HARD, HARD_OVER_INERTIA, STOP_EASING_TIME};

#[derive(Clone, Copy, Debug)]
enum Angle {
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
    angle: Angle,
    /// For a twist, from the middle of its range.
    bound: f64,
    /// +1 for an upper bound, -1 for a lower one.
    side: f64,
    /// For [`Self::is_clear`]: the cosine of a swing, the tangent of half a twist, or a coordinate times the side.
    clear: f64,
    /// `None` is a hard stop.
    pub stiffness: Option<f64>,
}

impl Stop {
    /// The stops on one block of `joint`, whose first coordinate is the joint's `freedom`th.
    pub fn on_block(joint: &Joint, block: Block, freedom: usize) -> impl Iterator<Item = Self> {
        let mut ranges = vec![(Angle::Coordinate, joint.limits[freedom])];
        if let Some(cone) = joint.cone {
            ranges.push((Angle::Swing(cone.axis), [f64::NEG_INFINITY, cone.swing]));
            let [low, high] = cone.twist;
            if (high - low).is_finite() {
                let middle = (0.25 * (low + high)).sin_cos();
                ranges.push((Angle::Twist(cone.axis, middle), [0.5 * (low - high), 0.5 * (high - low)]));
            }
        }
        let stiffness = joint.limit_stiffness;
        let sides = ranges.into_iter().flat_map(move |(angle, [low, high])| {
            [(low, -1.0), (high, 1.0)].map(|(bound, side): (f64, f64)| {
                let within = side * bound - CLEARANCE;
                let clear = match angle {
                    Angle::Coordinate => within,
                    Angle::Swing(_) => within.max(0.0).cos(),
                    Angle::Twist(..) => (0.5 * within).tan(),
                };
                Self { block, angle, bound, side, clear, stiffness }
            })
        });
        sides.filter(|stop| match stop.angle {
            Angle::Coordinate => stop.bound.is_finite(),
            _ => stop.bound.abs() < PI,
        })
    }

    /// How far `q` is past the stop, and the gradient of that in the block's first velocity coordinates.
    #[inline(always)]
    pub fn excess<T: Real>(&self, q: &[T]) -> (T, Vec3<T>) {
        let q = &q[self.block.q..];
        let (value, gradient) = match self.angle {
            Angle::Coordinate => (q[0], Vec3::X),
            Angle::Swing(axis) => {
                let (own, parents) = (axis.lift(), Quat::from_slice(q).matrix().transpose_times(axis.lift()));
                let normal = parents.cross(own);
                let sine = normal.norm();
                (sine.atan2(parents.dot(own)), normal * (T::ONE / sine.at_least(T::of(1e-12))))
            }
            Angle::Twist(axis, (sine, cosine)) => {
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

    /// Whether `q` is further from the stop than [`CLEARANCE`].
    #[inline(always)]
    fn is_clear<T: Real>(&self, q: &[T]) -> bool {
        let at = |index: usize| q[self.block.q + index].lane(0);
        let (Angle::Swing(axis) | Angle::Twist(axis, _)) = self.angle else {
            return self.side * at(0) < self.clear;
        };
        let (vector, w) = (Vec3::new(at(0), at(1), at(2)), at(3));
        let along = vector.dot(axis);
        let Angle::Twist(_, (sine, cosine)) = self.angle else {
            return 2.0 * (w * w + along * along) - 1.0 > self.clear;
        };
        let (along, w) = (along * cosine - w * sine, w * cosine + along * sine);
        self.side * along * w < self.clear * w * w
    }

    /// Whether a joint that starts inside a cone at `q` and turns by the angle `turn` may pass right through the
    /// stop, to where its angle wraps round and it would be pushed the wrong way.
    #[inline(always)]
    pub fn may_be_passed(&self, q: &[f64], turn: f64) -> bool {
        // Near a half turn of swing the twist changes without bound, and no step would be short enough.
        const STEEPEST: f64 = 10.0;
        let depth = (PI - self.bound.abs()).max(1e-3);
        self.block.chart != Chart::Line && STEEPEST * turn > depth && {
            let (excess, gradient) = self.excess(q);
            excess <= -CLOSED[0] && excess + turn * gradient.norm().clamp(1.0, STEEPEST) > depth
        }
    }

    /// How far past the stop a joint that is being eased back may be, as that depends on the step's start.
    #[inline(never)]
    fn allowance<T: Real>(&self, stage: &Stage, sink: &impl Sink<T>) -> T {
        let entries = (self.block.q..).take(self.block.chart.nq());
        let start: Vec<T> =
            entries.map(|entry| sink.read(Quantity::Start(entry), stage.start[0][entry])).collect();
        let (initial, _) = Self { block: Block { q: 0, ..self.block }, ..*self }.excess(&start);
        initial.times(STOP_EASING_TIME / (STOP_EASING_TIME + stage.elapsed))
    }

    /// The law of a hard stop, which is `excess` past its bound at the end of a stage.
    #[inline(always)]
    fn hard<T: Real>(&self, stage: &Stage, excess: T) -> Law<T> {
        let least = stage.inertia[self.block.freedoms()].iter().fold(f64::INFINITY, |a, &b| a.min(b));
        let inertial = if least.is_finite() { least / (stage.length * stage.length) } else { 1.0 };
        let mut stiffness = HARD.max(HARD_OVER_INERTIA * inertial);
        if self.block.chart != Chart::Line {
            stiffness = stiffness.min(CONE_OVER_INERTIA * inertial);
        }
        let [q, v] = stage.start;
        let (initial, gradient) = self.excess(q);
        let eased = initial > -CLOSED[0];
        let allowance =
            if eased { initial * STOP_EASING_TIME / (STOP_EASING_TIME + stage.elapsed) } else { 0.0 };
        let approach: f64 =
            gradient.to_array().iter().zip(&v[self.block.freedoms()]).map(|(a, b)| a * b).sum();
        let struck = initial < CLOSED[0] || approach * stage.elapsed > -CLOSED[0];
        Law { role: Role::Stop { allowance, struck }, ..Law::spring(stiffness, excess - T::of(allowance)) }
    }
}

impl Element for Stop {
    const PASSIVE: bool = false;
    const ON_BODIES: bool = false;

    #[inline(always)]
    fn act<T: Real>(&self, _: usize, scene: &Scene<T>, sink: &mut impl Sink<T>) {
        let is_left_out = match scene.stage {
            Some(_) => self.is_clear(scene.q) && sink.passes_over(),
            None => self.stiffness.is_none(),
        };
        if is_left_out {
            return;
        }
        let ((excess, gradient), first) = (self.excess(scene.q), self.block.v);
        let mut law = match (self.stiffness, scene.stage) {
            (None, Some(stage)) => self.hard(stage, excess),
            (stiffness, _) => Law::spring(stiffness.unwrap_or(HARD), excess),
        };
        (law.bounds[1], law.energy) = (0.0, excess.if_below(T::ZERO, T::ZERO, law.energy));
        if let (true, Role::Stop { allowance: 1e-300.., .. }, Some(stage)) =
            (T::HAS_SLOPES, law.role, scene.stage)
        {
            law.force += law.stiffness * self.allowance(stage, sink).change();
        }
        if self.block.chart == Chart::Line {
            sink.exert(&Measure::new(Gradient::Freedom(first, gradient.x), excess), law);
            return;
        }
        let load = -sink.exert(&Measure::new(Gradient::Triad(first, gradient), excess), law);
        if load > 0.0 {
            // A bound on the Hessian of the excess: a narrow cone's rim is tightly curved.
            for axis in Mat3::IDENTITY.columns() {
                sink.stiffen(Gradient::Triad(first, axis), T::of(0.5 * load));
            }
            if let Angle::Swing(axis) = self.angle {
                let curvature = 1.0 / self.bound.tan().abs().max(1e-3);
                sink.stiffen(Gradient::Triad(first, axis.lift().cross(gradient)), T::of(curvature * load));
            }
        }
    }

    fn is_rigid(&self) -> bool {
        self.stiffness.is_none()
    }
}
