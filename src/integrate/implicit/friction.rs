//! Dry friction inside the tree's factorization: each coordinate either slips or is held by a stiff damper.

use crate::constraint::Hold;
use crate::model::Model;
use crate::spatial::Vec3;
use crate::tree::JointRow;

/// The speed at which a held coordinate's damper reaches the friction's limit, in rad/s or m/s.
const CREEP: f64 = 1e-10;
/// A coordinate that starts slower than this is first tried as held.
const AT_REST: f64 = 1e-7;

#[derive(Clone, Copy, Debug)]
struct Brake {
    freedom: usize,
    limit: f64,
    /// The sign of the slip, or zero while held.
    slip: f64,
}

#[derive(Clone, Debug)]
pub struct Friction {
    brakes: Vec<Brake>,
}

impl Friction {
    pub fn new(model: &Model) -> Self {
        let limits = model.friction.iter().enumerate().filter(|(_, limit)| **limit > 0.0);
        Self { brakes: limits.map(|(freedom, &limit)| Brake { freedom, limit, slip: 0.0 }).collect() }
    }

    #[inline(always)]
    pub fn begin(&mut self, v: &[f64]) {
        for brake in &mut self.brakes {
            brake.slip = if v[brake.freedom].abs() < AT_REST { 0.0 } else { v[brake.freedom].signum() };
        }
    }

    #[inline(always)]
    pub fn assemble(&self, rates: &[f64], dt: f64, impulses: &mut [f64], rows: &mut [JointRow]) {
        for brake in &self.brakes {
            let gain = if brake.slip == 0.0 { dt * brake.limit / CREEP } else { 0.0 };
            impulses[brake.freedom] -= dt * brake.limit * brake.slip + gain * rates[brake.freedom];
            rows[brake.freedom][0] += gain;
        }
    }

    /// The brakes that held through a step with these mean `rates`.
    pub fn holds(&self, rates: &[f64], dt: f64) -> impl Iterator<Item = Hold> {
        self.brakes.iter().filter(|brake| brake.slip == 0.0).map(move |brake| {
            let used = (rates[brake.freedom] / CREEP).clamp(-1.0, 1.0);
            let bounds = [used - 1.0, used + 1.0].map(|share| share * dt * brake.limit);
            Hold { freedoms: brake.freedom..brake.freedom + 1, direction: Vec3::X, bounds, compliance: 0.0 }
        })
    }

    /// Holds the coordinates that turned back, and lets those slip that pull too hard. Returns whether any changed.
    #[inline(always)]
    pub fn update(&mut self, rates: &[f64], may_release: bool) -> bool {
        let mut switched = false;
        for brake in &mut self.brakes {
            let rate = rates[brake.freedom];
            let slip = match brake.slip {
                0.0 if may_release && rate.abs() > CREEP => rate.signum(),
                slip if slip * rate < 0.0 => 0.0,
                slip => slip,
            };
            switched |= slip != brake.slip;
            brake.slip = slip;
        }
        switched
    }
}
