//! A Hill-type muscle: a pennate fibre of constant width, in series with a tendon.
//!
//! In units of the optimal length, a fibre of length `l` and width `w` reaches `x = √(l² − w²)` along the tendon,
//! and `cos α = x / l`. In units of the maximal force it pulls with
//!
//! ```text
//! f = a · active(l) · velocity(v) + passive(l) + damping · v
//! ```
//!
//! at the speed `v`, in units of its greatest. An elastic tendon holds `f cos α = tendon(strain)`. Solving that for `v`
//! divides by the activation; solving it for `x`, with `v = (l − l₀) / h` of an implicit stage, does not. The two sides
//! differ in sign between the shortest fibre and the one that leaves the tendon slack, so a root is always bracketed.

use std::sync::Arc;

use super::{Activation, Curves, Tension};
use crate::linalg::root::rising_root;

/// The last Newton step on `x`, in a stage and for an equilibrium. It is applied to first order, which leaves an
/// error of about its square.
const TOLERANCE: [f64; 2] = [1e-6, 1e-8];
/// In a short stage it must also change the speed by less than this.
const SPEED_TOLERANCE: f64 = 3e-3;

/// A fibre that nothing resists moves this many times its greatest speed, in [`Hill::pull`].
const RUNAWAY: f64 = 10.0;

#[derive(Clone, Debug)]
pub struct Hill {
    pub curves: Arc<Curves>,
    pub activation: Activation,
    /// In newtons.
    pub max_force: f64,
    /// Of the fibre and of the tendon, in metres.
    pub optimal_length: f64,
    pub slack_length: f64,
    /// In optimal lengths a second.
    pub max_speed: f64,
    pub damping: f64,
    pub rigid: bool,
    pub(super) width: f64,
    /// The least `x`.
    pub(super) least_reach: f64,
}

/// A muscle's state and tension.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pull {
    /// In metres.
    pub fibre_length: f64,
    pub tension: Tension,
    /// The slope of the stored energy by the path's length, in newtons.
    pub elastic: f64,
    /// In m/s. It is given only where the fibre's length is a state.
    pub fibre_rate: f64,
    /// In watts: the work of the active force, and what damping takes.
    pub supplied: f64,
    pub lost: f64,
}

/// The fibre at one reach `x`.
#[derive(Clone, Copy)]
struct Fibre {
    length: f64,
    cosine: f64,
    /// The slope of the cosine by `x`.
    turning: f64,
    active: [f64; 2],
    passive: [f64; 2],
}

/// `f cos α`, with its slopes by `x` and by `v`, and the active part of `f`.
#[derive(Clone, Copy, Default)]
struct Force {
    along: f64,
    by_reach: f64,
    by_speed: f64,
    active: f64,
    /// In a stage, how that changes with `x` by way of `v`.
    active_by_reach: f64,
}

impl Hill {
    /// An unpennate muscle with an elastic tendon and no damping.
    pub fn new(
        curves: Arc<Curves>,
        activation: Activation,
        [max_force, optimal_length, slack_length]: [f64; 3],
    ) -> Self {
        Self {
            least_reach: curves.shortest,
            curves,
            activation,
            max_force,
            optimal_length,
            slack_length,
            max_speed: 10.0,
            damping: 0.0,
            rigid: false,
            width: 0.0,
        }
    }

    /// With this pennation at the optimal length, in radians. The fibre stops shortening at the `steepest`.
    pub fn pennate(mut self, pennation: f64, steepest: f64) -> Self {
        self.width = pennation.sin();
        if self.width > 0.0 {
            self.least_reach = self.reach(self.curves.shortest.max(self.width / steepest.sin())).max(1e-6);
        }
        self
    }

    /// Whether the path is too short for even the shortest fibre to take up the tendon's slack.
    pub fn is_too_short(&self, length: f64) -> bool {
        self.slack_reach(length) < self.least_reach
    }

    /// The force along the tendon as if that were rigid, in newtons: what each unit of activation gives, and the rest.
    ///
    /// The first depends on the activation only in Thelen's model, whose fibres are slower when less active.
    pub fn rigid_forces(&self, activation: f64, length: f64, rate: f64) -> [f64; 2] {
        if self.is_too_short(length) {
            return [0.0; 2];
        }
        let fibre = self.fibre(self.slack_reach(length));
        let (speed, scale) = (fibre.cosine * rate * self.per_speed(), self.max_force * fibre.cosine);
        let active = fibre.active[0] * self.curves.velocity.at(speed, activation)[0];
        [scale * active.max(0.0), scale * (fibre.passive[0] + self.damping * speed)]
    }

    /// The end of a backward-Euler stage of `time` seconds, in which the fibre starts with the length `start`.
    ///
    /// `activation`, `length` and `rate` are those at the end; [`Activation::after`] gives the first. The search begins
    /// at the fibre length `guess`. The slopes include the fibre's response, and may be negative.
    #[inline]
    pub fn stage(
        &self,
        time: f64,
        activation: f64,
        [start, guess]: [f64; 2],
        length: f64,
        rate: f64,
    ) -> Pull {
        let activation = self.activation.bounded(activation);
        if self.rigid {
            return self.rigid_pull(activation, length, rate);
        }
        let per_length = 1.0 / self.optimal_length;
        let (start, per_stretch) = (start * per_length, 1.0 / (time * self.max_speed));
        let farthest = self.slack_reach(length).max(self.reach(start));
        let tolerance = TOLERANCE[0].min(SPEED_TOLERANCE * time * self.max_speed);
        let (pull, active) =
            self.balance([length, tolerance], farthest, self.reach(guess * per_length), |fibre, _| {
                let mut force = self.force(fibre, activation, (fibre.length - start) * per_stretch);
                force.by_reach += force.by_speed * fibre.cosine * per_stretch;
                force.active_by_reach = (force.by_speed - self.damping * fibre.cosine) * per_stretch;
                force
            });
        self.moving(pull, active, (pull.fibre_length * per_length - start) * per_stretch)
    }

    /// The muscle when fibre and tendon balance, and share the path's `rate` so that they go on doing so.
    pub fn equilibrium(&self, activation: f64, length: f64, rate: f64) -> Pull {
        let activation = self.activation.bounded(activation);
        if self.rigid {
            return self.rigid_pull(activation, length, rate);
        }
        let shared = |fibre: &Fibre, tendon: f64| {
            let mut force = self.force(fibre, activation, 0.0);
            if rate != 0.0 && tendon > 0.0 {
                // The shares go by the stiffnesses, of which the fibre's depends a little on its speed.
                for _ in 0..6 {
                    let share = tendon / (tendon + force.by_reach).max(0.5 * tendon);
                    force = self.force(fibre, activation, share * fibre.cosine * rate * self.per_speed());
                }
            }
            force
        };
        let slack = self.slack_reach(length);
        let idle = slack > self.least_reach && shared(&self.fibre(slack), 0.0).along <= 0.0;
        let strain = if idle { 0.0 } else { 0.01 };
        self.balance(
            [length, TOLERANCE[1]],
            slack,
            slack - strain * self.slack_length / self.optimal_length,
            shared,
        )
        .0
    }

    /// The muscle at a given state, for explicit methods.
    pub fn pull(&self, activation: f64, fibre_length: f64, length: f64, rate: f64) -> Pull {
        let activation = self.activation.bounded(activation);
        if self.rigid {
            return self.rigid_pull(activation, length, rate);
        }
        let reach = self.reach(fibre_length / self.optimal_length).max(self.least_reach);
        let ([force, slope], fibre) = (self.tendon(length, reach), self.fibre(reach));
        let speed = self.fibre_speed(&fibre, activation, force, reach);
        let tension = self.tension(force, slope, 0.0);
        let pull = Pull { fibre_length, tension, elastic: tension.force, ..Pull::default() };
        self.moving(pull, self.force(&fibre, activation, speed).active, speed)
    }

    /// In metres.
    #[inline]
    pub fn shortest_fibre(&self) -> f64 {
        self.optimal_length * (self.least_reach * self.least_reach + self.width * self.width).sqrt()
    }

    /// The joules in the fibre and the tendon. A rigid tendon sets the fibre's length itself.
    pub fn energy(&self, fibre_length: f64, length: f64) -> f64 {
        let reach = if self.rigid {
            self.slack_reach(length)
        } else {
            self.reach(fibre_length / self.optimal_length)
        };
        let reach = reach.max(self.least_reach);
        let fibre = self.optimal_length * self.curves.passive.area(self.fibre(reach).length);
        let tendon = if self.rigid { 0.0 } else { self.curves.tendon.area(self.strain(length, reach)) };
        self.max_force * (fibre + self.slack_length * tendon)
    }

    fn fibre_speed(&self, fibre: &Fibre, activation: f64, tendon: f64, reach: f64) -> f64 {
        let excess = |speed: f64| {
            let force = self.force(fibre, activation, speed);
            [force.along - tendon, force.by_speed]
        };
        let least = if reach > self.least_reach { -RUNAWAY } else { 0.0 };
        rising_root(excess, [least, RUNAWAY], 0.0, 1e-9)
    }

    /// Finds the reach at which `force(fibre, the tendon's stiffness)` is the tendon's. Also gives the active force.
    #[inline(always)]
    fn balance(
        &self,
        [length, tolerance]: [f64; 2],
        farthest: f64,
        guess: f64,
        force: impl Fn(&Fibre, f64) -> Force,
    ) -> (Pull, f64) {
        let (mut tried, mut tendon, mut own) = (0.0, [0.0; 2], Force::default());
        let excess = |reach: f64| {
            (tried, tendon) = (reach, self.tendon(length, reach));
            own = force(&self.fibre(reach), tendon[1]);
            [own.along - tendon[0], own.by_reach + tendon[1]]
        };
        let reach = rising_root(excess, [self.least_reach, farthest.max(self.least_reach)], guess, tolerance);
        let [force, stiffness] = tendon;
        let stopped = reach == self.least_reach;
        let in_series = own.by_reach / (own.by_reach + stiffness).max(0.5 * stiffness).max(f64::MIN_POSITIVE);
        let pull = Pull {
            fibre_length: self.optimal_length * (reach * reach + self.width * self.width).sqrt(),
            tension: self.tension(
                force - stiffness * (reach - tried),
                if stopped || stiffness == 0.0 { stiffness } else { stiffness * in_series },
                0.0,
            ),
            ..Pull::default()
        };
        (Pull { elastic: pull.tension.force, ..pull }, own.active + own.active_by_reach * (reach - tried))
    }

    #[inline(always)]
    fn rigid_pull(&self, activation: f64, length: f64, rate: f64) -> Pull {
        let reach = self.slack_reach(length);
        let fibre = self.fibre(reach.max(self.least_reach));
        let (fibre_length, speed) = (self.optimal_length * fibre.length, rate * self.per_speed());
        let force = self.force(&fibre, activation, fibre.cosine * speed);
        if reach <= self.least_reach {
            return Pull { fibre_length, ..Pull::default() };
        }
        let elastic = self.max_force * fibre.passive[0] * fibre.cosine;
        if force.along <= 0.0 {
            // The fibre gives up its energy, and pulls on nothing.
            return Pull { fibre_length, elastic, lost: -elastic * rate, ..Pull::default() };
        }
        let by_reach = force.by_reach + force.by_speed * fibre.turning * speed;
        let tension = self.tension(force.along, by_reach, force.by_speed * fibre.cosine);
        self.moving(
            Pull { fibre_length, tension, elastic, ..Pull::default() },
            force.active,
            fibre.cosine * speed,
        )
    }

    /// Adds the rate and the power of a fibre that has this `active` force and `speed`.
    #[inline(always)]
    fn moving(&self, pull: Pull, active: f64, speed: f64) -> Pull {
        let fibre_rate = speed * self.max_speed * self.optimal_length;
        let power = self.max_force * fibre_rate;
        Pull { fibre_rate, supplied: -power * active, lost: power * self.damping * speed, ..pull }
    }

    /// From the muscle's own units.
    #[inline(always)]
    fn tension(&self, force: f64, by_reach: f64, by_speed: f64) -> Tension {
        Tension {
            force: self.max_force * force.max(0.0),
            by_length: self.max_force * by_reach / self.optimal_length,
            by_rate: self.max_force * by_speed * self.per_speed(),
        }
    }

    #[inline(always)]
    fn per_speed(&self) -> f64 {
        1.0 / (self.max_speed * self.optimal_length)
    }

    #[inline(always)]
    fn reach(&self, length: f64) -> f64 {
        if length > self.width { (length * length - self.width * self.width).sqrt() } else { 0.0 }
    }

    /// The reach that leaves the tendon just slack.
    #[inline(always)]
    fn slack_reach(&self, length: f64) -> f64 {
        (length - self.slack_length) / self.optimal_length
    }

    #[inline(always)]
    fn strain(&self, length: f64, reach: f64) -> f64 {
        (self.slack_reach(length) - reach) * (self.optimal_length / self.slack_length)
    }

    /// The tendon's force, and how fast that falls with the reach.
    #[inline(always)]
    fn tendon(&self, length: f64, reach: f64) -> [f64; 2] {
        let [force, slope] = self.curves.tendon.at(self.strain(length, reach));
        [force, slope * (self.optimal_length / self.slack_length)]
    }

    #[inline(always)]
    fn fibre(&self, reach: f64) -> Fibre {
        let (mut length, mut cosine, mut turning) = (reach, 1.0, 0.0);
        if self.width > 0.0 {
            length = (reach * reach + self.width * self.width).sqrt();
            let inverse = 1.0 / length;
            (cosine, turning) = (reach * inverse, (self.width * inverse).powi(2) * inverse);
        }
        Fibre {
            length,
            cosine,
            turning,
            active: self.curves.active.at(length),
            passive: self.curves.passive.at(length),
        }
    }

    #[inline(always)]
    fn force(&self, fibre: &Fibre, activation: f64, speed: f64) -> Force {
        let [factor, slope] = self.curves.velocity.at(speed, activation);
        let active = activation * fibre.active[0] * factor;
        let total = active + fibre.passive[0] + self.damping * speed;
        let by_length = activation * fibre.active[1] * factor + fibre.passive[1];
        Force {
            along: total * fibre.cosine,
            by_reach: by_length * fibre.cosine * fibre.cosine + total * fibre.turning,
            by_speed: (activation * fibre.active[0] * slope + self.damping) * fibre.cosine,
            active,
            active_by_reach: 0.0,
        }
    }
}
