//! What an element is made of: measures of the motion, and the law of the force along each.

use crate::kinematics::Frames;
use crate::model::{Model, Route, Setpoints};
use crate::real::Real;
use crate::rows::{End, UNBOUNDED};
use crate::spatial::{Twist, Vec3, Wrench};

/// The state at which elements are asked for their forces.
#[derive(Clone, Copy)]
pub struct Scene<'a, T = f64> {
    pub model: &'a Model,
    /// They are placed only for elements that are [`super::Element::ON_BODIES`].
    pub frames: &'a Frames<T>,
    pub q: &'a [T],
    /// The elements' own state. In a stage it is `z̃`, from which the element solves `z = z̃ + length · ż`.
    pub z: &'a [T],
    pub setpoints: &'a Setpoints,
    /// Set while an implicit method solves for the state at the end of a stage.
    pub stage: Option<&'a Stage<'a>>,
}

/// What an element may need to know of an implicit stage.
pub struct Stage<'a> {
    /// In seconds: the stage's length as a step of backward Euler, and the time from `start` to its end.
    pub length: f64,
    pub elapsed: f64,
    /// The position and velocity from which the step set out.
    pub start: [&'a [f64]; 2],
    /// The inertia that each coordinate carries in the neutral pose.
    pub inertia: &'a [f64],
    /// The velocity of the joint springs' rest position, and the anchors' twists in their own frames. Each is empty
    /// while it stands still.
    pub rest_rates: &'a [f64],
    pub anchor_twists: &'a [Twist],
}

/// What a unit force along a measure does. By virtual work, the same numbers give the measure's rate.
#[derive(Clone, Copy, Debug)]
pub enum Gradient<'a, T = f64> {
    /// A torque on one entry of `v`.
    Freedom(usize, T),
    /// Torques on three entries of one joint, from this one on.
    Triad(usize, Vec3<T>),
    /// Loads on any links and joints.
    Ends(&'a [(End, Wrench<T>)]),
}

impl<T: Real> Gradient<'_, T> {
    /// The rate when links have `twists` and joints have `rates`.
    #[inline(always)]
    pub fn rate(self, model: &Model, twists: &[Twist<T>], rates: &[T]) -> T {
        match self {
            Self::Freedom(freedom, torque) => torque * rates[freedom],
            Self::Triad(first, torques) => torques.dot(Vec3::from_slice(&rates[first..])),
            Self::Ends(ends) => {
                let mut rate = T::ZERO;
                for &(end, side) in ends {
                    rate += end.rate(model, side, twists, rates);
                }
                rate
            }
        }
    }

    /// Adds a `force` along the measure to the loads on links and joints.
    #[inline(always)]
    pub fn load(self, model: &Model, force: T, wrenches: &mut [Wrench<T>], torques: &mut [T]) {
        match self {
            Self::Freedom(freedom, torque) => torques[freedom] += torque * force,
            Self::Triad(first, parts) => {
                torques[first] += parts.x * force;
                torques[first + 1] += parts.y * force;
                torques[first + 2] += parts.z * force;
            }
            Self::Ends(ends) => {
                for &(end, side) in ends {
                    end.load(model, side * force, wrenches, torques);
                }
            }
        }
    }
}

/// A length, an angle or a part of a pose error; or a speed that is the rate of none of these.
#[derive(Clone, Copy)]
pub struct Measure<'a, T = f64> {
    pub gradient: Gradient<'a, T>,
    /// With a value, a stage takes the rate of a measure between bodies from the change of that value, which keeps a
    /// stiff law from seeing a turn as a stretch.
    pub value: Option<T>,
    /// The value's rate while the bodies stand still, which a moving setpoint causes.
    pub drift: T,
}

impl<'a, T: Real> Measure<'a, T> {
    #[inline(always)]
    pub fn new(gradient: Gradient<'a, T>, value: T) -> Self {
        Self { gradient, value: Some(value), drift: T::ZERO }
    }

    #[inline(always)]
    pub fn speed(gradient: Gradient<'a, T>) -> Self {
        Self { gradient, value: None, drift: T::ZERO }
    }
}

/// How a force enters the books, and whether it changes abruptly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// A spring and a damper: it dissipates `damping · rate²`.
    Passive,
    /// An input: all that it does is work.
    Driven,
    /// It works and dissipates inside itself, at these watts, and stores the rest.
    Engine { supplied: f64, lost: f64 },
    /// An input that holds a speed as far as its bounds allow.
    Motor,
    /// It holds still as far as its bounds allow, and all that it does is dissipation.
    Friction,
    /// It opposes a motion with no abrupt change, and all that it does is dissipation.
    Resistance,
    /// A hard stop, with how far past it the joint may still be, and whether the joint came at it.
    Stop { allowance: f64, struck: bool },
}

/// The force that raises a measure, to first order about its present value and rate.
#[derive(Clone, Copy)]
pub struct Law<T = f64> {
    /// Before it is clamped to the `bounds`.
    pub force: T,
    /// By how much it falls for a unit of the measure and of its rate. Neither may be negative.
    pub stiffness: T,
    pub damping: T,
    pub bounds: [f64; 2],
    /// Zero, with the slopes of the share by which the bounds widen.
    pub widening: T,
    /// The potential energy.
    pub energy: T,
    pub role: Role,
}

impl<T: Real> Law<T> {
    /// A linear spring that is `stretch` from its rest.
    #[inline(always)]
    pub fn spring(stiffness: f64, stretch: T) -> Self {
        let force = stretch.times(-stiffness);
        let energy = (force * stretch).times(-0.5);
        Self { force, stiffness: T::of(stiffness), energy, ..Self::constant(T::ZERO, Role::Passive) }
    }

    #[inline(always)]
    pub fn damper(damping: f64, rate: T) -> Self {
        Self { damping: T::of(damping), ..Self::constant(rate.times(-damping), Role::Passive) }
    }

    #[inline(always)]
    pub fn constant(force: T, role: Role) -> Self {
        Self {
            force,
            stiffness: T::ZERO,
            damping: T::ZERO,
            bounds: UNBOUNDED,
            widening: T::ZERO,
            energy: T::ZERO,
            role,
        }
    }

    /// The same law with a damper beside it.
    #[inline(always)]
    pub fn damped(self, damping: f64, rate: T) -> Self {
        Self { force: self.force - rate.times(damping), damping: self.damping + T::of(damping), ..self }
    }

    #[inline(always)]
    pub fn is_bounded(&self) -> bool {
        self.bounds != UNBOUNDED
    }

    /// The lower or the upper bound.
    #[inline(always)]
    pub fn bound(&self, side: usize) -> T {
        let bound = self.bounds[side];
        if T::HAS_SLOPES && bound.is_finite() { self.widening.then(bound, bound) } else { T::of(bound) }
    }

    #[inline(always)]
    pub fn clamped(&self) -> T {
        match self.is_bounded() {
            true => self.force.at_least(self.bound(0)).at_most(self.bound(1)),
            false => self.force,
        }
    }
}

/// A number that elements read, and by which a step can be differentiated.
#[derive(Clone, Copy, Debug)]
pub enum Quantity {
    /// An entry of the setpoints' `commands`, of their `rest`, and of [`crate::spatial::Pose::to_rows`] of an anchor.
    Command(usize),
    Rest(usize),
    Anchor(usize, usize),
    /// An entry of an anchor's twist.
    AnchorTwist(usize, usize),
    /// An entry of the position from which the step set out.
    Start(usize),
    /// A muscle's greatest force, optimal length or slack length, in that order.
    Muscle(usize, usize),
}

/// Takes what elements give: to sum forces or energy, or to pose a stage's equations.
///
/// An element must exert the same measures in the same order at every state, since a stage remembers them by place.
pub trait Sink<T: Real> {
    /// A `quantity` whose value is this. Elements take their commands and setpoints through it, or lose the slopes.
    #[inline(always)]
    fn read(&self, _quantity: Quantity, value: f64) -> T {
        T::of(value)
    }

    /// An entry of the commands, or zero until a run is given some, within a `range`.
    #[inline(always)]
    fn command(&self, setpoints: &Setpoints, index: usize, [low, high]: [f64; 2]) -> T {
        let given = setpoints.commands.get(index).copied().unwrap_or(0.0);
        if (low..=high).contains(&given) {
            self.read(Quantity::Command(index), given)
        } else {
            T::of(given.clamp(low, high))
        }
    }

    /// The rate that the bodies give the measure that is exerted next.
    fn rate(&self, measure: &Measure<T>) -> T;

    /// Returns the force that the last solve found for a law with bounds or between bodies; else zero.
    fn exert(&mut self, measure: &Measure<T>, law: Law<T>) -> f64;

    /// Exerts along a route the `law` of its length, its rate and its [slip](crate::path::Trace::slips).
    ///
    /// A stage takes many of these at little cost each.
    #[inline(always)]
    fn exert_along(&mut self, route: &Route, scene: &Scene<T>, law: impl FnOnce(T, T, f64) -> Law<T>)
    where
        Self: Sized,
    {
        super::routed::exert(route, scene, self, law);
    }

    /// Offers to leave out a law with bounds that stays at zero unless a coordinate moves by
    /// [`CLEARANCE`](crate::tolerances::CLEARANCE). Returns whether it has been left out.
    #[inline(always)]
    fn passes_over(&mut self) -> bool {
        false
    }

    /// Whether it reads a law's energy and nothing else. If not, it never reads the energy.
    #[inline(always)]
    fn wants_only_energy(&self) -> bool {
        false
    }

    /// In a stage, the rate that an entry of `z` was last found to have: a first guess.
    #[inline(always)]
    fn last_rate(&self, _index: usize) -> f64 {
        0.0
    }

    /// Adds a stiffness that exerts nothing, and only helps a stage to converge: that of a force which turns.
    #[inline(always)]
    fn stiffen(&mut self, _: Gradient<T>, _stiffness: T) {}

    /// Gives the rate of an entry of `z`.
    #[inline(always)]
    fn evolve(&mut self, _index: usize, _rate: T) {}
}
