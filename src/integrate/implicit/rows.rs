//! Where the rows beside the tree enter a step. Without such rows, each of these does nothing.

use super::Implicit;
use crate::constraint::{End, Iterate, Response, System};
use crate::integrate::State;
use crate::integrate::subdivide::Step;
use crate::model::Model;

/// A step whose friction does not converge is halved at most this often. Then it is let pass, with a warning.
const HALVINGS_FOR_FRICTION: u32 = 3;

impl Implicit {
    /// Adds the rows' impulses to the solve just made. Returns false if they contradict each other.
    #[inline(always)]
    pub(super) fn solve_rows(&mut self, step: &Step, state: &State) -> bool {
        let Self {
            constraints: Some(constraints), start, guess, chord, tree, impulses, rates, twists, ..
        } = self
        else {
            return true;
        };
        let Step { model, dt, .. } = *step;
        let at = Iterate {
            model,
            dt,
            start,
            start_q: &state.q,
            v: &state.v,
            speeds: &state.setpoints.speeds,
            guess,
            q: &chord.q,
            rates: &chord.rates,
            mean: &self.inertial.mean,
        };
        let met =
            constraints.solve(&at, &System { model, frames: guess, tree, twists, rates }, &state.constraints);
        constraints.add_response(Response { wrenches: impulses, rates, twists });
        met
    }

    /// Whether an impact calls for new factors: a geometric stiffness in them would pass for inertia.
    #[inline(always)]
    pub(super) fn is_stiffened_by_impact(&self) -> bool {
        self.constraints.as_ref().is_some_and(|constraints| constraints.has_impact())
            && self.tensions.iter().any(|tension| tension.taut)
    }

    /// The widest gap of a loop at the corrected guess, or `None` if the rows need another iteration.
    #[inline(always)]
    pub(super) fn settle_rows(&mut self, step: &Step) -> Option<f64> {
        let Self { constraints: Some(constraints), start, guess, corrected, chord, twists, rates, .. } = self
        else {
            return Some(0.0);
        };
        let end = End {
            model: step.model,
            dt: step.dt,
            start,
            frames: corrected,
            q: &chord.q,
            rates: &chord.rates,
        };
        constraints.settle(&end, guess, (twists, rates))
    }

    /// A link whose friction did not converge, if a shorter step, with fewer contacts in reach, is worth a try.
    #[inline(always)]
    pub(super) fn jammed(&self, step: &Step) -> Option<usize> {
        self.constraints.as_ref().filter(|_| step.halvings < HALVINGS_FOR_FRICTION)?.jammed()
    }

    /// Adds restitution to the projection just solved.
    #[inline(always)]
    pub(super) fn bounce(&mut self, step: &Step, state: &State) {
        if !self.constraints.as_ref().is_some_and(|constraints| constraints.has_bounce()) {
            return;
        }
        self.refactor(step, state, false);
        let Self { constraints: Some(constraints), guess, chord, tree, impulses, rates, twists, .. } = self
        else {
            return;
        };
        let Step { model, dt, .. } = *step;
        let holds = self.stops.holds(model, dt).chain(self.friction.holds(&chord.rates, dt));
        let change = Response { wrenches: impulses, rates, twists };
        constraints.bounce((model, guess, tree), holds, &chord.rates, change, dt);
    }

    /// Makes the projection keep the motors, springs, couplings and loops too.
    #[inline(always)]
    pub(super) fn project_on_rows(&mut self, model: &Model) {
        let Self { constraints: Some(constraints), guess, tree, impulses, rates, twists, .. } = self else {
            return;
        };
        if constraints.project(&System { model, frames: guess, tree, twists, rates }) {
            constraints.add_response(Response { wrenches: impulses, rates, twists });
        }
    }

    /// Keeps the rows' memory, and keeps the next step from extrapolating an impact.
    #[inline(always)]
    pub(super) fn commit_rows(&mut self, model: &Model, state: &mut State) {
        let Some(constraints) = &mut self.constraints else { return };
        for link in constraints.commit(model, &mut state.constraints) {
            state.trend[model.links[link].freedoms()].fill(0.0);
            state.arrival.paces[link] = 0.0;
        }
    }
}
