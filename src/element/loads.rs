//! The elements' forces and their energy at one state.

use super::{Law, Measure, Role, Scene, Sink};
use crate::apart;
use crate::kinematics::Frames;
use crate::model::{Model, Setpoints, Site};
use crate::real::Real;
use crate::spatial::{Twist, Wrench};

/// What acts on a skeleton in one computation.
#[derive(Clone, Copy, Debug)]
pub struct Loads<'a, T = f64> {
    /// One for each entry of `v`.
    pub torques: &'a [T],
    /// In world axes, each acting at the origin of its site.
    pub wrenches: &'a [(Site, Wrench<T>)],
    /// The setpoints of the passive elements. `None` leaves them out, and the joints' dampers too.
    pub passive: Option<&'a Setpoints>,
}

impl<T: Real> Loads<'_, T> {
    /// Whether any of them is a wrench on a link.
    #[inline(always)]
    pub fn act_on_bodies(&self, model: &Model) -> bool {
        !self.wrenches.is_empty() || (self.passive.is_some() && model.elements.on_bodies(true))
    }

    /// Sets `torques` to all that acts on the joints, and adds the rest to the links' `wrenches`.
    ///
    /// `frames` are read only if the loads act on bodies. `twists` is scratch.
    pub fn total(
        &self,
        model: &Model,
        frames: &Frames<T>,
        [q, v]: [&[T]; 2],
        twists: &mut [Twist<T>],
        wrenches: &mut [Wrench<T>],
        torques: &mut [T],
    ) {
        torques.copy_from_slice(self.torques);
        apart!(T, {
            for (site, wrench) in self.wrenches {
                wrenches[site.link] += wrench.force_from(frames.lever(site));
            }
            let Some(setpoints) = self.passive else { return };
            for ((torque, &rate), &damping) in torques.iter_mut().zip(v).zip(&model.damping) {
                *torque -= rate.times(damping);
            }
            if model.elements.on_bodies(true) {
                frames.twists(model, v, twists);
            }
            if model.elements.any_passive() {
                let scene = Scene { model, frames, q, z: &[], setpoints, stage: None };
                Forces::new(model, twists, v, wrenches, torques).add(true, &scene);
            }
        })
    }
}

/// In watts, or over a time in joules.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Power<T = f64> {
    /// By the inputs.
    pub supplied: T,
    /// To dampers, friction and impacts.
    pub lost: T,
}

impl<T: Real> Power<T> {
    pub const ZERO: Self = Self { supplied: T::ZERO, lost: T::ZERO };

    #[inline(always)]
    pub fn add(&mut self, other: Self, time: f64) {
        self.supplied += other.supplied.times(time);
        self.lost += other.lost.times(time);
    }

    /// Counts a `force` whose measure has this `rate` and `drift`.
    #[inline(always)]
    pub fn count(&mut self, role: Role, [force, damping]: [T; 2], [rate, drift]: [T; 2]) {
        match role {
            Role::Passive => {
                self.lost += damping * rate * rate;
                self.supplied -= (force + damping * rate) * drift;
            }
            Role::Engine { supplied, lost } => {
                self.add(Self { supplied: T::of(supplied), lost: T::of(lost) }, 1.0)
            }
            Role::Driven | Role::Motor => self.supplied += force * rate,
            Role::Friction | Role::Resistance => self.lost -= force * rate,
            Role::Stop { .. } => {}
        }
    }
}

/// Adds the elements' forces to the loads on links and joints, which move with `twists` and `rates`.
pub struct Forces<'a, T> {
    model: &'a Model,
    twists: &'a [Twist<T>],
    rates: &'a [T],
    wrenches: &'a mut [Wrench<T>],
    torques: &'a mut [T],
    /// Takes the rates of `z`.
    pub z_rates: &'a mut [T],
    power: Power<T>,
}

impl<'a, T: Real> Forces<'a, T> {
    #[inline(always)]
    pub fn new(
        model: &'a Model,
        twists: &'a [Twist<T>],
        rates: &'a [T],
        wrenches: &'a mut [Wrench<T>],
        torques: &'a mut [T],
    ) -> Self {
        Self { model, twists, rates, wrenches, torques, z_rates: &mut [], power: Power::ZERO }
    }

    /// Adds the forces of all elements or, if `passive`, of those that are so. Returns their power.
    pub fn add(mut self, passive: bool, scene: &Scene<T>) -> Power<T> {
        apart!(T, scene.model.elements.act(passive, scene, &mut self));
        self.power
    }
}

impl<T: Real> Sink<T> for Forces<'_, T> {
    #[inline(always)]
    fn rate(&self, measure: &Measure<T>) -> T {
        measure.gradient.rate(self.model, self.twists, self.rates)
    }

    #[inline(always)]
    fn exert(&mut self, measure: &Measure<T>, law: Law<T>) -> f64 {
        let force = law.clamped();
        measure.gradient.load(self.model, force, self.wrenches, self.torques);
        // A law that its bound has cut off does not damp.
        let damping = T::ZERO.if_below((force - law.force).abs(), T::ZERO, law.damping);
        self.power.count(law.role, [force, damping], [self.rate(measure), T::ZERO]);
        0.0
    }

    #[inline(always)]
    fn evolve(&mut self, index: usize, rate: T) {
        self.z_rates[index] = rate;
    }
}

struct Energy<T>(T);

impl<T: Real> Sink<T> for Energy<T> {
    #[inline(always)]
    fn wants_only_energy(&self) -> bool {
        true
    }

    #[inline(always)]
    fn rate(&self, _: &Measure<T>) -> T {
        T::ZERO
    }

    #[inline(always)]
    fn exert(&mut self, _: &Measure<T>, law: Law<T>) -> f64 {
        self.0 += law.energy;
        0.0
    }
}

/// The energy of gravity, which is zero at the world's origin, and of all elements.
#[inline(always)]
pub fn potential_energy<T: Real>(scene: &Scene<T>) -> T {
    let (model, mut energy) = (scene.model, Energy(T::ZERO));
    for (link, frame) in model.links.iter().zip(&scene.frames.links) {
        energy.0 -= (model.gravity * link.mass).lift().dot(frame.origin + frame.com);
    }
    model.elements.act(false, scene, &mut energy);
    energy.0
}
