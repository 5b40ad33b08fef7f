//! Limits as one-sided springs inside the tree's factorization, found by an active set.

use crate::constraint::Hold;
use crate::integrate::chord::Chord;
use crate::joint::Chart;
use crate::model::{Model, Stop};
use crate::spatial::{Sym3, Vec3};
use crate::tree::{JointRow, add_joint_block};

/// The stiffness of a hard stop, in N m/rad or N/m: a million times that load presses it in by 1e-6.
const HARD: f64 = 1e12;
/// A cone's stop mixes three coordinates, so its part of the matrix may be at most this many times their inertia.
const CONE_CONDITION: f64 = 1e11;
/// A joint that starts further than this past a hard stop is eased back rather than thrown…
const OUTSIDE: f64 = 1e-6;
/// …with this time constant, in seconds.
const EASING_TIME: f64 = 0.05;
/// A joint that starts nearer than this to a stop was resting on it.
const ON_STOP: f64 = 1e-8;
/// A hard stop is being forced if a joint is this far past it, and a hundredth of that is not being eased back.
const FORCED: f64 = 1e-3;
/// An excess below this is round-off, and catches no joint.
const SLACK: f64 = 1e-13;

#[derive(Clone, Copy, Debug, Default)]
struct Contact {
    /// The least inertia among the stop's coordinates.
    inertia: f64,
    stiffness: f64,
    /// The excess at the step's start, and how much of it may remain at the end.
    initial: f64,
    allowance: f64,
    /// The size of the gradient at the step's start, but at least one.
    steepness: f64,
    /// Beyond the allowance, at the guess.
    excess: f64,
    gradient: Vec3,
    pressed: bool,
    /// In the last solve.
    force: f64,
}

impl Contact {
    #[inline(always)]
    fn measure(&mut self, stop: &Stop, chord: &Chord, dt: f64) {
        if stop.block.chart != Chart::Line && !self.pressed {
            // A cone's angles are dear to work out, and most are out of this step's reach.
            let turn = dt * Vec3::from_slice(&chord.rates[stop.block.v..]).norm();
            let most = self.initial - self.allowance + 2.0 * self.steepness * turn;
            if most < -OUTSIDE && self.steepness * turn < 0.2 {
                self.excess = most;
                return;
            }
        }
        let (excess, gradient) = stop.excess(&chord.q);
        self.gradient = gradient;
        self.excess = match stop.block.chart {
            // A sum of small numbers, where `q` itself would round the penetration away.
            Chart::Line => self.initial - self.allowance + gradient.x * dt * chord.rates[stop.block.v],
            _ => excess - self.allowance,
        };
    }
}

#[derive(Clone, Debug)]
pub struct Stops {
    contacts: Vec<Contact>,
}

impl Stops {
    pub fn new(model: &Model, carried_inertia: &[f64]) -> Self {
        let least = |stop: &Stop| {
            carried_inertia[stop.block.freedoms()].iter().copied().fold(f64::INFINITY, f64::min)
        };
        Self {
            contacts: model
                .stops
                .iter()
                .map(|stop| Contact { inertia: least(stop), ..Contact::default() })
                .collect(),
        }
    }

    /// Starts a step from `q` with the stops that the predicted `chord` reaches.
    #[inline(always)]
    pub fn begin(&mut self, model: &Model, q: &[f64], chord: &Chord, dt: f64) {
        for (contact, stop) in self.contacts.iter_mut().zip(&model.stops) {
            contact.stiffness = stop.stiffness.unwrap_or(match stop.block.chart {
                Chart::Line => HARD,
                _ => HARD.min(CONE_CONDITION * contact.inertia / (dt * dt)),
            });
            let (initial, gradient) = stop.excess(q);
            (contact.initial, contact.steepness) = (initial, gradient.norm().max(1.0));
            contact.pressed = false;
            let eased = stop.stiffness.is_none() && contact.initial > OUTSIDE;
            contact.allowance = if eased { contact.initial * EASING_TIME / (EASING_TIME + dt) } else { 0.0 };
            contact.measure(stop, chord, dt);
            // A joint that slides along a curved stop is predicted a little off it.
            contact.pressed = contact.excess > if initial > -ON_STOP { -OUTSIDE } else { -SLACK };
            contact.force = 0.0;
        }
    }

    /// The link of a ball joint that turns so far along `chord` that it may pass right through its cone's stop.
    #[inline(always)]
    pub fn may_be_jumped(&self, model: &Model, chord: &Chord, dt: f64) -> Option<usize> {
        let mut cones =
            self.contacts.iter().zip(&model.stops).filter(|(_, stop)| stop.block.chart != Chart::Line);
        let (_, stop) = cones.find(|(contact, stop)| {
            let turn = dt * Vec3::from_slice(&chord.rates[stop.block.v..]).norm();
            contact.initial <= OUTSIDE
                && contact.initial + turn * contact.gradient.norm().clamp(1.0, 10.0) > stop.depth().max(1e-3)
        })?;
        Some(model.link_of_freedom[stop.block.v])
    }

    /// The stops that are pressed.
    pub fn holds(&self, model: &Model, dt: f64) -> impl Iterator<Item = Hold> {
        self.contacts.iter().zip(&model.stops).filter(|(contact, _)| contact.pressed).map(
            move |(contact, stop)| Hold {
                freedoms: stop.block.freedoms(),
                direction: -contact.gradient,
                bounds: [-dt * contact.force, f64::INFINITY],
                compliance: 1.0 / (dt * dt * contact.stiffness),
            },
        )
    }

    /// A link whose joint the last solve forced past a hard stop, and how far.
    pub fn forced(&self, model: &Model) -> Option<(usize, f64)> {
        self.contacts.iter().zip(&model.stops).find_map(|(contact, stop)| {
            let depth = contact.excess + contact.allowance;
            (stop.stiffness.is_none() && contact.excess > 0.01 * FORCED && depth > FORCED)
                .then(|| (model.link_of_freedom[stop.block.v], depth))
        })
    }

    #[inline(always)]
    pub fn assemble(&self, model: &Model, dt: f64, impulses: &mut [f64], rows: &mut [JointRow]) {
        for (contact, stop) in self.contacts.iter().zip(&model.stops).filter(|(contact, _)| contact.pressed) {
            let (gain, first) = (dt * dt * contact.stiffness, stop.block.v);
            for (freedom, part) in stop.block.freedoms().zip(contact.gradient.to_array()) {
                impulses[freedom] -= dt * contact.stiffness * contact.excess * part;
            }
            if stop.block.chart == Chart::Line {
                rows[first][0] += gain;
            } else {
                let bending = stop.curvature(contact.gradient) * (dt * dt * contact.force);
                add_joint_block(
                    &mut rows[first..],
                    Sym3::outer(contact.gradient * gain, contact.gradient) + bending,
                );
            }
        }
    }

    /// Lets go of the stops that the solve's `correction` made pull, and presses those that the corrected
    /// `chord` passes. Returns whether any changed.
    #[inline(always)]
    pub fn update(
        &mut self,
        model: &Model,
        chord: &Chord,
        correction: &[f64],
        dt: f64,
        may_release: bool,
    ) -> bool {
        let mut switched = false;
        for (contact, stop) in self.contacts.iter_mut().zip(&model.stops) {
            let along =
                stop.block.freedoms().zip(contact.gradient.to_array()).map(|(v, part)| part * correction[v]);
            let solved = contact.excess + dt * along.sum::<f64>();
            contact.measure(stop, chord, dt);
            contact.force = if contact.pressed { contact.stiffness * solved.max(0.0) } else { 0.0 };
            // Holding a joint on a stop that it did not start on would pull it there, and do work.
            let held = !may_release && contact.initial > -OUTSIDE;
            // A pull that would move the joint by round-off alone is not worth another solve.
            let pulls = solved * contact.stiffness * dt * dt < -SLACK * contact.inertia;
            let pressed = if contact.pressed { !pulls || held } else { contact.excess > SLACK };
            switched |= pressed != contact.pressed;
            contact.pressed = pressed;
        }
        switched
    }
}
