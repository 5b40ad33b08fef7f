//! The laws for a scalar that carries slopes. Where they solve an equation, its root is taken from the plain law and
//! gets its slopes by the implicit function theorem.

use super::activation::Switch;
use super::curve::{Curve, Velocity};
use super::{Activation, Band, Hill};
use crate::real::Real;

/// Rounds of a fixed-point iteration on slopes, each of which gains more than a digit.
const ROUNDS: usize = 10;

fn exp<T: Real>(x: T) -> T {
    let value = x.lane(0).exp();
    x.then(value, value)
}

impl Curve {
    /// As [`Self::at`].
    fn vary<T: Real>(&self, x: T) -> [T; 2] {
        let (known, [value, slope]) = (x.lane(0), self.at(x.lane(0)));
        let bend = match *self {
            Self::Table(ref table) => table.bend(known),
            Self::Bells { ref bells, scale } => {
                let x = T::ONE + (x - T::ONE).times(scale);
                let slopes = bells.iter().map(|bell| {
                    let inverse = T::ONE / (T::of(bell.width) + x.times(bell.widening));
                    let distance = (x - T::of(bell.centre)) * inverse;
                    let height = exp((distance * distance).times(-0.5)).times(bell.height * scale);
                    let slope = height * distance * inverse * (distance.times(bell.widening) - T::ONE);
                    distance.abs().if_below(T::of(30.0), slope, T::ZERO)
                });
                return [x.then(value, slope / scale), slopes.fold(T::ZERO, |sum, slope| sum + slope)];
            }
            Self::Exponential { straight, rate, .. } => {
                if known > straight {
                    0.0
                } else {
                    rate * slope
                }
            }
            Self::Parabolas(ref pieces) => {
                pieces.iter().rfind(|piece| known >= piece.0).map_or(0.0, |piece| 2.0 * piece.1[2])
            }
            Self::Given { ref function, .. } => {
                if value > 0.0 {
                    function.jet(known)[2]
                } else {
                    0.0
                }
            }
        };
        [x.then(value, slope), x.then(slope, bend)]
    }
}

impl Velocity {
    /// As [`Self::at`].
    fn vary<T: Real>(&self, speed: T, activation: T) -> [T; 2] {
        match *self {
            Self::Curve(ref curve) => curve.vary(speed),
            Self::Hyperbolas { bend, knee, straight, slows, .. } => {
                let scale = if slows { T::ONE / (T::of(0.25) + activation.times(0.75)) } else { T::ONE };
                let v = speed * scale;
                let (known, [value, slope]) = (v.lane(0), self.at(v.lane(0), 1.0));
                let growth = match known {
                    _ if known < -1.0 || known > straight => 0.0,
                    _ if known < 0.0 => 2.0 / (bend - known),
                    _ => -2.0 / (knee + known),
                };
                [v.then(value, slope), v.then(slope, growth * slope) * scale]
            }
            Self::Logarithmic { rate, shift, .. } => {
                let (x, [value, slope]) = (rate * speed.lane(0) + shift, self.at(speed.lane(0), 1.0));
                [speed.then(value, slope), speed.then(slope, -slope * rate * x / (1.0 + x * x))]
            }
        }
    }
}

impl Activation {
    /// [`Self::after`], whose value is `known`, for a `goal` within the command's range.
    pub fn vary<T: Real>(&self, time: f64, start: T, goal: T, known: f64) -> T {
        if self.is_instant() {
            return goal.at_least(T::of(self.least));
        }
        let (gap, z) = (goal - T::of(known), 0.5 + 1.5 * known.clamp(0.0, 1.0));
        let [constant, slope] = self.constant(known, goal.lane(0));
        // How `k` changes with the goal: as against the activation, but for `z`.
        let by_goal = match self.switch {
            Switch::Times { width } if 2.0 * gap.lane(0).abs() < width => {
                let x = gap.lane(0) / width + 0.5;
                (self.fall / z - self.rise * z) * 30.0 * (x * (1.0 - x) * constant).powi(2) / width
            }
            Switch::Rates { steepness } => {
                (1.0 / (self.rise * z) - z / self.fall) * 0.5 * steepness
                    / (steepness * gap.lane(0)).cosh().powi(2)
            }
            Switch::ByCommand if gap.lane(0) >= 0.0 => 1.0 / self.rise - 1.0 / self.fall,
            _ => 0.0,
        };
        let free = start + (goal.then(constant, by_goal) * gap).times(time);
        if known <= self.least + 1e-14 && free.lane(0) < known {
            return T::of(known);
        }
        T::of(known) + free.change().times(1.0 / (1.0 + time * (constant - slope * gap.lane(0))))
    }
}

/// A muscle whose greatest force, optimal length and slack length are the `sizes`.
pub struct VariedHill<'a, T> {
    pub law: &'a Hill,
    pub sizes: [T; 3],
}

/// `f cos α` with its slopes by `x` and by `v`; and the fibre's length, its cosine and the slope of that.
#[derive(Clone, Copy)]
struct Force<T> {
    along: T,
    by_reach: T,
    by_speed: T,
    length: T,
    cosine: T,
    turning: T,
}

impl<T: Real> VariedHill<'_, T> {
    fn reach(&self, length: T) -> T {
        let width = T::of(self.law.width);
        width.if_below(length, (length * length - width * width).at_least(T::ZERO).sqrt(), T::ZERO)
    }

    fn slack_reach(&self, length: T) -> T {
        (length - self.sizes[2]) / self.sizes[1]
    }

    #[inline(never)]
    fn tendon(&self, length: T, reach: T) -> [T; 2] {
        let ratio = self.sizes[1] / self.sizes[2];
        let [force, slope] = self.law.curves.tendon.vary((self.slack_reach(length) - reach) * ratio);
        [force, slope * ratio]
    }

    /// `speed` gives the fibre's from its length and its cosine.
    #[inline(never)]
    fn force(&self, reach: T, activation: T, speed: &dyn Fn(T, T) -> T) -> Force<T> {
        let (Hill { curves, damping, width, .. }, mut length, mut cosine, mut turning) =
            (self.law, reach, T::ONE, T::ZERO);
        if *width > 0.0 {
            length = (reach * reach + T::of(width * width)).sqrt();
            (cosine, turning) = (reach / length, T::of(width * width) / (length * length * length));
        }
        let (speed, active, passive) =
            (speed(length, cosine), curves.active.vary(length), curves.passive.vary(length));
        let [factor, slope] = curves.velocity.vary(speed, activation);
        let total = activation * active[0] * factor + passive[0] + speed.times(*damping);
        Force {
            along: total * cosine,
            by_reach: (activation * active[1] * factor + passive[1]) * cosine * cosine + total * turning,
            by_speed: (activation * active[0] * slope + T::of(*damping)) * cosine,
            length,
            cosine,
            turning,
        }
    }

    /// [`Hill::stage`], which has found this `fibre_length`: the tension, its slopes by the path's length and rate, and
    /// the fibre's rate.
    #[inline(never)]
    pub fn stage(
        &self,
        time: f64,
        [activation, start]: [T; 2],
        [length, rate]: [T; 2],
        fibre_length: f64,
    ) -> [T; 4] {
        let (law, [max_force, optimal, _]) = (self.law, self.sizes);
        let most = law.activation.bounded(f64::INFINITY);
        let activation = activation.at_least(T::of(law.activation.least)).at_most(T::of(most));
        if law.rigid {
            let (reach, per_speed) = (self.slack_reach(length), T::of(1.0 / law.max_speed) / optimal);
            if reach.lane(0) <= law.least_reach {
                return [T::ZERO; 4];
            }
            let (speed, own) =
                (rate * per_speed, self.force(reach, activation, &|_, cosine| cosine * rate * per_speed));
            let by_reach = own.by_reach + own.by_speed * own.turning * speed;
            let scale = if own.along.lane(0) > 0.0 { max_force } else { T::ZERO };
            return [
                own.along * scale,
                by_reach * scale / optimal,
                own.by_speed * own.cosine * per_speed * scale,
                T::ZERO,
            ];
        }
        let (start, per_stretch) = (start / optimal, 1.0 / (time * law.max_speed));
        let at = |reach: T| {
            let own = self.force(reach, activation, &|length, _| (length - start).times(per_stretch));
            (own, own.by_reach + (own.by_speed * own.cosine).times(per_stretch), self.tendon(length, reach))
        };
        let known = self.reach(T::of(fibre_length / law.optimal_length));
        let (is_stopped, (own, by_reach, tendon)) =
            (known.lane(0) <= law.least_reach * (1.0 + 1e-12), at(known));
        let (excess, slope) = (own.along - tendon[0], by_reach.lane(0) + tendon[1].lane(0));
        let farthest = self.slack_reach(length).at_least(self.reach(start));
        let reach = if is_stopped {
            known
        } else if slope > 0.0 && excess.lane(0).abs() <= 1e-5 * slope {
            known - excess.change().times(1.0 / slope)
        } else if (farthest.lane(0) - known.lane(0)).abs() <= 1e-12 {
            farthest
        } else {
            // Nothing moves the fibre.
            known + self.reach(start).change()
        };
        let (own, by_reach, [force, stiffness]) = at(reach);
        let in_series = by_reach
            / (by_reach + stiffness).at_least(stiffness.times(0.5)).at_least(T::of(f64::MIN_POSITIVE));
        let by_length =
            if is_stopped || stiffness.lane(0) == 0.0 { stiffness } else { stiffness * in_series };
        let fibre_rate = ((own.length - start) * optimal).times(1.0 / time);
        [max_force * force.at_least(T::ZERO), max_force * by_length / optimal, T::ZERO, fibre_rate]
    }

    /// The fibre's length of [`Hill::equilibrium`] for an elastic tendon, whose value is `known`.
    #[inline(never)]
    pub fn equilibrium(&self, activation: f64, [length, rate]: [T; 2], known: f64) -> T {
        let (law, activation) = (self.law, T::of(self.law.activation.bounded(activation)));
        let speed = rate.times(1.0 / law.max_speed) / self.sizes[1];
        let at = |reach: T| {
            let ([tendon, stiffness], mut own) =
                (self.tendon(length, reach), self.force(reach, activation, &|_, _| T::ZERO));
            for _ in 0..if stiffness.lane(0) > 0.0 { 6 } else { 0 } {
                let share = stiffness / (stiffness + own.by_reach).at_least(stiffness.times(0.5));
                own = self.force(reach, activation, &|_, cosine| share * cosine * speed);
            }
            (own.along - tendon, own.by_reach.lane(0) + stiffness.lane(0))
        };
        let (mut reach, slack) = (self.reach(T::of(known / law.optimal_length)), self.slack_reach(length));
        if reach.lane(0) > law.least_reach * (1.0 + 1e-12) {
            if slack.lane(0) - reach.lane(0) <= 1e-9 {
                reach += slack.change();
            } else {
                for _ in 0..ROUNDS {
                    let (excess, slope) = at(reach);
                    reach -= excess.change().times(1.0 / slope);
                }
            }
        }
        self.sizes[1] * (reach * reach + T::of(law.width * law.width)).sqrt()
    }
}

impl Band {
    /// [`Self::tension`]: the force, and its slopes by the length and by the rate.
    #[inline(never)]
    pub fn vary<T: Real>(&self, time: f64, length: T, rate: T) -> [T; 3] {
        let ((sign, stretch), is_never_slack) =
            (self.stretch(length.lane(0)), self.slack[0] == self.slack[1]);
        if stretch <= 0.0 && !is_never_slack {
            return [T::ZERO; 3];
        }
        let (stretch, outward) = (length.then(stretch, sign), rate.times(sign));
        let ([elastic, slope], factor) =
            (self.curve.vary(stretch.times(1.0 / self.unit)), T::ONE + outward.times(self.dissipation));
        let (mut by_length, mut by_rate) =
            ((slope * factor).times(1.0 / self.unit), elastic.times(self.dissipation));
        let mut force = elastic * factor;
        if !is_never_slack && outward.lane(0) * time > stretch.lane(0) {
            force += stretch.times(self.damping / time);
            by_length += T::of(self.damping / time);
        } else {
            force += outward.times(self.damping);
            by_rate += T::of(self.damping);
        }
        if force.lane(0) < 0.0 && !is_never_slack {
            [T::ZERO; 3]
        } else {
            [force.times(sign), by_length, by_rate]
        }
    }
}
