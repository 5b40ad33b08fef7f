//! The forces at one point of a soft contact: Hertz's, with Hunt and Crossley's damping and a friction that is a
//! function of the slip.

use std::sync::Arc;

use super::{Gradient, Law, Measure, Role, Sink};
use crate::error::Result;
use crate::real::Real;
use crate::rows::End;
use crate::spatial::{Vec3, Wrench};
use crate::spline::{Function, Integral, Interpolation};
use crate::tolerances::{CORRECTION, CORRECTION_SPEED, SOFT_APPROACH, SOFT_CORRECTION, STILL};

/// A smoothed force is below 1e-10 of its size at the surface beyond this many of its depths.
const FADED: f64 = 12.0;

/// Serrancolí's form of the law (2019), which has no corners and so acts a little at a distance.
#[derive(Clone, Debug)]
pub struct Smoothing {
    /// Added to the squares of the depth and of the slip.
    floor: f64,
    /// In 1/m and s/m: how sharply the force fades as the shapes part, and as they do so fast.
    by_depth: f64,
    by_rate: f64,
    /// The energy of a unit coefficient, which has no closed form, and its value where the force has faded.
    energy: Arc<(Integral, f64)>,
}

impl Smoothing {
    /// The energy is tabulated down to this `depth`.
    pub fn new([floor, by_depth, by_rate]: [f64; 3], depth: f64) -> Result<Self> {
        const KNOTS: usize = 300;
        let [first, last] = [-FADED, FADED.max(depth * by_depth)].map(f64::asinh);
        let depths: Vec<f64> = (0..=KNOTS)
            .map(|k| (first + (last - first) * k as f64 / KNOTS as f64).sinh() / by_depth)
            .collect();
        let forces: Vec<f64> = depths.iter().map(|&depth| smooth_hertz(floor, by_depth, depth)[0]).collect();
        let energy = Function::spline(&depths, &forces, Interpolation::Fmm)?.integral();
        let faded = energy.value(depths[0]);
        Ok(Self { floor, by_depth, by_rate, energy: Arc::new((energy, faded)) })
    }
}

/// Rises from 0 to 1 about zero.
#[inline(always)]
fn switch<T: Real>(x: T) -> T {
    let value = T::gather(|lane| 0.5 + 0.5 * x.lane(lane).tanh());
    if T::HAS_SLOPES { x.then(value.lane(0), 2.0 * value.lane(0) * (1.0 - value.lane(0))) } else { value }
}

/// The force for a unit coefficient, and its slope by the depth.
#[inline(always)]
fn smooth_hertz<T: Real>(floor: f64, sharpness: f64, depth: T) -> [T; 2] {
    let (square, on) = (depth * depth + T::of(floor), switch(depth.times(sharpness)));
    let force = square.sqrt() * square.sqrt().sqrt() * on;
    let growth = depth.times(1.5) / square.at_least(T::of(1e-300)) + (T::ONE - on).times(2.0 * sharpness);
    [force, force * growth]
}

#[derive(Clone, Debug)]
pub struct HuntCrossley {
    /// The force at rest is this times the depth to the power 1.5.
    pub coefficient: f64,
    /// Of the ball that stands for the two shapes.
    pub radius: f64,
    /// In s/m.
    pub dissipation: f64,
    /// Coulomb's coefficients, and in s/m one for the slip itself.
    pub sticking: f64,
    pub sliding: f64,
    pub viscous: f64,
    /// The slip in m/s at which the friction has risen to `sticking`.
    pub slip_speed: f64,
    pub smoothing: Option<Smoothing>,
}

/// Where two links press on each other.
#[derive(Clone, Copy)]
pub struct Spot<T> {
    pub links: [usize; 2],
    /// From each link's origin, in world axes.
    pub levers: [Vec3<T>; 2],
    /// Toward the second link.
    pub normal: Vec3<T>,
    /// Negative while they are apart.
    pub depth: T,
}

impl<T: Real> Spot<T> {
    /// A `force` on the second link, and its opposite on the first.
    #[inline(always)]
    fn push(&self, force: Vec3<T>) -> [(End, Wrench<T>); 2] {
        [
            (End::Link(self.links[0]), Wrench::translation(-force).force_from(self.levers[0])),
            (End::Link(self.links[1]), Wrench::translation(force).force_from(self.levers[1])),
        ]
    }

    #[inline(always)]
    fn rate(&self, axis: Vec3<T>, sink: &impl Sink<T>) -> T {
        sink.rate(&Measure::speed(Gradient::Ends(&self.push(axis))))
    }

    #[inline(always)]
    fn exert(&self, axis: Vec3<T>, law: Law<T>, sink: &mut impl Sink<T>) {
        sink.exert(&Measure::speed(Gradient::Ends(&self.push(axis))), law);
    }

    #[inline(always)]
    fn tangents(&self) -> [Vec3<T>; 2] {
        let off_x = self.normal.x.abs().if_below(T::of(0.6), T::ONE, T::ZERO);
        let across = self.normal.cross(Vec3::new(off_x, T::ONE - off_x, T::ZERO));
        let first = across * (T::ONE / across.norm());
        [first, self.normal.cross(first)]
    }
}

impl HuntCrossley {
    /// How far apart shapes may be for the law to be asked, in a stage of this length or else at an instant.
    #[inline(always)]
    pub fn reach(&self, stage: Option<f64>) -> f64 {
        let own = self.smoothing.as_ref().map_or(0.01 * self.radius, |smooth| FADED / smooth.by_depth);
        own.max(SOFT_APPROACH * stage.unwrap_or(0.0))
    }

    /// What makes a stage's usual test of convergence fit this `depth`, as a factor on the measure.
    #[inline(always)]
    fn magnification(&self, depth: f64, length: f64) -> f64 {
        let (usual, least) = (CORRECTION.min(CORRECTION_SPEED * length), SOFT_CORRECTION[1] * self.radius);
        match self.smoothing {
            Some(_) => 1.0,
            None if depth > 0.0 => (usual / (SOFT_CORRECTION[0] * depth + least)).max(1.0),
            None => usual / (least - depth),
        }
    }

    /// The law along the normal, when the shapes part at this `rate`.
    #[inline(always)]
    fn normal<T: Real>(&self, depth: T, rate: T, wants_energy: bool) -> Law<T> {
        let slope = 1.5 * self.dissipation;
        let plain = T::ONE - rate.times(slope);
        let (force, stiffness, energy, factor);
        if let Some(smooth) = &self.smoothing {
            [force, stiffness] = smooth_hertz(smooth.floor, smooth.by_depth, depth);
            let (table, faded) = &*smooth.energy;
            energy = if wants_energy { table.value(depth) - T::of(*faded) } else { T::ZERO };
            factor = if slope > 0.0 { plain * switch(plain.times(smooth.by_rate / slope)) } else { plain };
        } else {
            let depth = depth.at_least(T::ZERO);
            (force, stiffness) = (depth * depth.sqrt(), depth.sqrt().times(1.5));
            (energy, factor) = ((force * depth).times(0.4), plain.at_least(T::ZERO));
        }
        // Where the shapes part too fast for the plain factor, the secant keeps the books right.
        let damping =
            plain.if_below(T::of(0.5), (T::ONE - factor) / rate.at_least(T::of(STILL)), T::of(slope));
        Law {
            stiffness: (stiffness * factor).at_least(T::ZERO).times(self.coefficient),
            damping: (force * damping).times(self.coefficient),
            energy: energy.times(self.coefficient),
            ..Law::constant((force * factor).times(self.coefficient), Role::Passive)
        }
    }

    /// In a `stage`, whose length is given, the dry friction has bounds, so that a solve finds whether it holds.
    #[inline(always)]
    pub fn exert<T: Real>(&self, spot: &Spot<T>, stage: Option<f64>, sink: &mut impl Sink<T>) {
        let mut law = self.normal(spot.depth, spot.rate(spot.normal, sink), sink.wants_only_energy());
        let (load, mut axis) = (law.force, spot.normal);
        if let Some(length) = stage {
            let factor = self.magnification(spot.depth.lane(0), length);
            let per_square = 1.0 / (factor * factor);
            (axis, law.force) = (axis * T::of(factor), load.times(1.0 / factor));
            (law.stiffness, law.damping) = (law.stiffness.times(per_square), law.damping.times(per_square));
            if load.lane(0) > 0.0 {
                law.bounds[0] = 0.0;
            }
        }
        spot.exert(axis, law, sink);
        let is_idle = (0..T::LANES).all(|lane| load.lane(lane) == 0.0);
        if is_idle || sink.wants_only_energy() || (self.sticking == 0.0 && self.viscous == 0.0) {
            return;
        }

        let axes = spot.tangents();
        let rates = [spot.rate(axes[0], sink), spot.rate(axes[1], sink)];
        let square = rates[0] * rates[0] + rates[1] * rates[1];
        let slip = (square + T::of(self.smoothing.as_ref().map_or(0.0, |smooth| smooth.floor))).sqrt();
        let ratio = slip.times(1.0 / self.slip_speed);
        let extra = T::of(2.0 * (self.sticking - self.sliding)) / (T::ONE + ratio * ratio);
        // The dry friction for a unit of the slip.
        let secant = load * (T::of(self.sliding) + extra) / slip.at_least(T::of(self.slip_speed));
        let is_bounded = stage.is_some() && secant.lane(0) > 0.0;
        if self.viscous > 0.0 || !is_bounded {
            let drag = load.times(self.viscous) + if is_bounded { T::ZERO } else { secant };
            for k in 0..2 {
                spot.exert(axes[k], resistance(drag, rates[k]), sink);
            }
        }
        if !is_bounded {
            return;
        }

        let speed = square.sqrt();
        let along = match speed.lane(0) > STILL {
            true => (axes[0] * rates[0] + axes[1] * rates[1]) * (T::ONE / speed),
            false => axes[0],
        };
        let (limit, steep) = match ratio.lane(0) > 1.0 && speed.lane(0) > STILL {
            true => (secant * speed, secant * ratio),
            false => (load.times(self.sticking), secant),
        };
        let (bound, widening) = (limit.lane(0), limit.change().times(1.0 / limit.lane(0)));
        for (axis, drag) in [(along, steep), (spot.normal.cross(along), secant)] {
            let law = resistance(drag, spot.rate(axis, sink));
            spot.exert(axis, Law { bounds: [-bound, bound], widening, ..law }, sink);
        }
    }
}

#[inline(always)]
fn resistance<T: Real>(drag: T, rate: T) -> Law<T> {
    Law { damping: drag.at_least(T::ZERO), ..Law::constant(-(drag * rate), Role::Resistance) }
}
