//! The published models of a muscle. Each is four curves and a form of activation dynamics.
//!
//! Forces are in units of the maximal isometric force, and fibre lengths in units of the optimal one. The callers
//! have checked the signs of the parameters.

use super::activation::Switch;
use super::curve::{Bell, Curve, Velocity};
use crate::error::Result;
use crate::fail;
use crate::spline::Function;

/// A fibre is never shorter than this, whatever its curves.
pub(super) const SHORTEST: f64 = 1e-9;

#[derive(Clone, Debug)]
pub struct Curves {
    /// Of the fibre's length, like `passive`.
    pub(super) active: Curve,
    pub(super) velocity: Velocity,
    pub(super) passive: Curve,
    /// Of the tendon's strain.
    pub(super) tendon: Curve,
    /// The fibre stops shortening here.
    pub(super) shortest: f64,
    pub switch: Switch,
}

impl Curves {
    /// Thelen (2003), with straight ends on the force-velocity curve so that it has an inverse.
    pub fn thelen(
        [tendon_strain, passive_strain, active_width, passive_shape, bend, most, straight]: [f64; 7],
    ) -> Result<Self> {
        if !(straight < 1.0 && straight * most > 1.0) {
            fail!(Model, "straight_from must lie between 1 / eccentric_force and 1, got {straight}");
        }
        // The toe is `exp(3 x) − 1` up to a third of the force, and as long as makes the slope continuous.
        let (toe_force, growth) = (0.33, 3f64.exp_m1());
        let toe = tendon_strain / (1.0 + (1.0 - toe_force) * growth / (3.0 * toe_force * (growth + 1.0)));
        let knee = (most - 1.0) / (2.0 + 2.0 / bend);
        let bell = Bell { height: 1.0, centre: 1.0, width: (0.5 * active_width).sqrt(), widening: 0.0 };
        Ok(Self {
            active: Curve::Bells { bells: vec![bell], scale: 1.0 },
            velocity: Velocity::Hyperbolas {
                bend,
                knee,
                most,
                foot: bend / (1.0 + bend),
                straight: knee * (straight * most - 1.0) / (most - straight * most),
                slows: true,
            },
            passive: Curve::exponential(1.0, passive_shape / passive_strain, 1.0 / passive_shape.exp_m1()),
            tendon: Curve::Exponential {
                start: 0.0,
                straight: toe,
                rate: 3.0 / toe,
                gain: toe_force / growth,
            },
            shortest: SHORTEST,
            switch: Switch::Times { width: 0.0 },
        })
    }

    /// De Groote and others (2016), with the constants that OpenSim uses. An infinite passive strain means no
    /// passive force.
    pub fn de_groote([tendon_strain, passive_strain, width, steepness]: [f64; 4]) -> Self {
        let bells = [
            [0.8150671134243542, 1.055033428970575, 0.162384573599574, 0.063303448465465],
            [0.433004984392647, 0.71677541339776, -0.029947116970696, 0.200356847296188],
            [0.1, 1.0, 0.125f64.sqrt(), 0.0],
        ];
        let (slack, shape) = (0.2, 4.0);
        let rate = shape / passive_strain;
        Self {
            active: Curve::Bells {
                bells: bells
                    .map(|[height, centre, width, widening]| Bell { height, centre, width, widening })
                    .into(),
                scale: 1.0 / width,
            },
            velocity: Velocity::Logarithmic {
                gain: 0.3211346127989808,
                rate: 8.149,
                shift: 0.374,
                level: 0.8825327733249912,
            },
            passive: if rate == 0.0 {
                Curve::ZERO
            } else {
                Curve::exponential(slack, rate, 1.0 / (shape + rate * (1.0 - slack)).exp_m1())
            },
            tendon: Curve::exponential(0.0, 6f64.ln() / tendon_strain, 0.2),
            shortest: SHORTEST,
            switch: Switch::Rates { steepness },
        }
    }

    /// Schutte (1993). Without a function, the passive force is `exp(8 l − 12)`.
    pub fn schutte(active: Function, passive: Option<Function>, tendon: Function) -> Self {
        let bend = 0.15;
        Self {
            active: Curve::Given { function: active, start: 0.0 },
            velocity: Velocity::Hyperbolas {
                bend,
                knee: 0.13 * bend / (1.0 + bend),
                most: 1.4,
                foot: 0.0,
                straight: f64::INFINITY,
                slows: false,
            },
            passive: match passive {
                Some(function) => Curve::Given { function, start: 0.0 },
                // From so far back that the 1 which this form takes away is lost in rounding.
                None => Curve::Exponential { start: -3.0, straight: 5.0, rate: 8.0, gain: (-36f64).exp() },
            },
            tendon: Curve::Given { function: tendon, start: 0.0 },
            shortest: SHORTEST,
            switch: Switch::ByCommand,
        }
    }

    /// Any four functions, with Millard's activation dynamics. Without one for the tendon, it must be rigid.
    pub fn custom([active, velocity, passive]: [Function; 3], tendon: Option<Function>) -> Self {
        Self {
            active: Curve::Given { function: active, start: 0.0 },
            velocity: Velocity::Curve(Curve::Given { function: velocity, start: f64::NEG_INFINITY }),
            passive: Curve::Given { function: passive, start: 0.0 },
            tendon: tendon.map_or(Curve::ZERO, |function| Curve::Given { function, start: 0.0 }),
            shortest: SHORTEST,
            switch: Switch::Times { width: 0.0 },
        }
    }

    /// MuJoCo's parabolas, for a rigid tendon. The passive force is `passive_force / 2` at `passive_width` past
    /// `passive_start`, and straight from there.
    pub fn mujoco(
        [shortest, longest, most, passive_start, passive_width, passive_force, smoothing]: [f64; 7],
    ) -> Self {
        // Half a bell, from `from` at the level `level` to one that is `change` higher at `to`.
        let ramp = |from: f64, to: f64, level: f64, change: f64| {
            let half = (0.5 * (to - from)).max(1e-15);
            let bend = 0.5 * change / (half * half);
            [(from, [level, 0.0, bend]), (from + half, [level + 0.5 * change, change / half, -bend])]
        };
        let active =
            [&ramp(shortest, 1.0, 0.0, 1.0)[..], &ramp(1.0, longest, 1.0, -1.0), &[(longest, [0.0; 3])]];
        let gain = most - 1.0;
        let mut velocity = vec![(-1.0, [0.0, 0.0, 1.0])];
        velocity.extend((gain > 0.0).then(|| (0.0, [1.0, 2.0, -1.0 / gain])));
        velocity.push((gain.max(f64::MIN_POSITIVE), [most, 0.0, 0.0]));
        let slope = passive_force / passive_width;
        Self {
            active: Curve::Parabolas(active.concat()),
            velocity: Velocity::Curve(Curve::Parabolas(velocity)),
            passive: Curve::Parabolas(vec![
                (passive_start, [0.0, 0.0, 0.5 * slope / passive_width]),
                (passive_start + passive_width, [0.5 * passive_force, slope, 0.0]),
            ]),
            tendon: Curve::ZERO,
            shortest: f64::NEG_INFINITY,
            switch: Switch::Times { width: smoothing },
        }
    }
}
