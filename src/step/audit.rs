//! Checking a run against its books, and telling the user when it is far from the truth.

use super::pieces::Parting;
use super::state::{Energy, Point};
use super::warnings::Doubt;
use super::{Method, Settings};
use crate::element::Power;
use crate::model::Model;
use crate::tolerances::{AUDIT_INTERVAL, CLOSED, FAR_TURN, GAIN, LOSS, SLOWEST_IMPACT};

/// The energy that cannot be told from none: that of lifting everything by the width of a closed gap, of moving it
/// too slowly for an impact, and round-off.
pub fn noise(model: &Model, energy: Energy) -> f64 {
    let per_mass = model.gravity.norm() * -CLOSED[0] + SLOWEST_IMPACT * SLOWEST_IMPACT;
    model.mass() * per_mass + 1e-12 * (energy.kinetic + energy.potential.abs())
}

/// What has appeared between two energies beyond what the `books` explain, as a share of the energy in play that a
/// method which is not implicit may gain. Above one, a run would be warned.
pub fn unexplained_share([first, last]: [[f64; 2]; 2], books: Power) -> f64 {
    let gain = (last[0] + last[1]) - (first[0] + first[1]) - books.supplied + books.lost;
    gain / (GAIN[1] * first[0].max(last[0]).max(books.supplied.abs()).max(books.lost) + f64::MIN_POSITIVE)
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Audit {
    /// The energy at the start, and the largest kinetic energy seen.
    initial: f64,
    peak: f64,
    /// An estimate of what the method has taken from bodies that turn far in a step, and the step that it runs to.
    turning_loss: f64,
    checked_at: u64,
    /// Under "euler", the kinetic energy of a step that seemed to have gained, which the next step must confirm.
    suspect: Option<f64>,
}

impl Audit {
    pub fn new(energy: Energy) -> Self {
        Self { initial: energy.total(), peak: energy.kinetic, ..Self::default() }
    }

    #[inline(always)]
    pub fn is_due(&self, steps: u64) -> bool {
        steps.is_multiple_of(AUDIT_INTERVAL) || self.suspect.is_some()
    }

    /// The energy that the `books` do not explain.
    pub fn unexplained(&self, energy: Energy, books: Power) -> f64 {
        energy.total() - self.initial - books.supplied + books.lost
    }

    /// Checks the placed point `now`, which has this `energy` after so many `steps`.
    pub fn check(
        &mut self,
        (model, settings): (&Model, &Settings),
        now: &Point,
        energy: Energy,
        (steps, parting): (u64, Option<Parting>),
    ) -> Option<Doubt> {
        let (Settings { method, dt, tolerance }, books) = (*settings, now.state.books);
        self.peak = self.peak.max(energy.kinetic);
        let in_play = self.peak.max(books.supplied.abs()).max(books.lost);
        let (unexplained, noise) = (self.unexplained(energy, books), noise(model, energy));
        let since = steps - std::mem::replace(&mut self.checked_at, steps);

        // The energy of "euler" ripples by half of what one step turns from potential into kinetic energy.
        let suspect = self.suspect.take();
        let ripple = suspect.map_or(0.0, |kinetic| (energy.kinetic - kinetic).abs());
        // A coarse step also misjudges the dissipation, and the work, so the finer bound is for the energy itself.
        let allowed = GAIN[0] * in_play + GAIN[1] * books.supplied.abs() + noise;
        let outright = method.is_implicit() && unexplained - books.lost > allowed;
        if outright || unexplained - ripple > GAIN[1] * in_play + noise {
            if method == Method::Euler && suspect.is_none() {
                self.suspect = Some(energy.kinetic);
                return None;
            }
            return Some(Doubt::Gain { joules: unexplained, share: unexplained / in_play });
        }

        if let Some(Parting { bodies, joules }) =
            parting.filter(|parting| parting.joules > GAIN[0] * in_play + noise)
        {
            return Some(Doubt::Parting { bodies, joules });
        }
        if !method.is_implicit() || tolerance.is_some() {
            return None;
        }
        let (mut worst, mut loss) = ((0.0, 0, 0.0), 0.0);
        for (link, twist) in now.twists[..model.world()].iter().enumerate() {
            let squared = twist.angular.norm_squared() * dt * dt;
            if squared > FAR_TURN * FAR_TURN {
                // The share of its energy that a mass loses in a step of going round.
                let share = if method == Method::Sdirk2 { squared * squared / 120.0 } else { squared };
                // A steady spin about an axis of inertia goes round nothing.
                let momentum = now.momenta[link].angular;
                let steady = momentum.dot(twist.angular).powi(3)
                    / (momentum.norm_squared() * twist.angular.norm_squared());
                let own = share.min(1.0) * (now.kinetic(model, link) - 0.5 * steady.max(0.0));
                loss += own;
                worst = if own > worst.0 { (own, link, squared.sqrt()) } else { worst };
            }
        }
        self.turning_loss += loss * since as f64;
        // A balanced wheel loses nothing however far it turns, so the loss must show in the books too.
        (loss > 0.0 && self.turning_loss.min(-unexplained) > LOSS * in_play + noise)
            .then_some(Doubt::Turning { link: worst.1, turn: worst.2, share: -unexplained / in_play })
    }
}
