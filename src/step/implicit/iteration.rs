//! The steps of the Newton iteration that are a run's own, in the order in which [`super::stage::solve`] takes them.

use super::loose;
use super::newton::Newton;
use super::stage::Lane;
use crate::apart;
use crate::error::Result;
use crate::step::chord::Largest;
use crate::step::pieces::{Pause, Step};
use crate::step::warnings::Doubt;
use crate::tolerances::{
    COARSE_CORRECTION, COARSE_GAP, CORRECTION, CORRECTION_SPEED, FAR_TURN, GAP, HALVINGS_FOR_FRICTION,
    LARGEST_CORRECTION, LARGEST_TURN, MOST_SOLVES, PATIENCE,
};

impl Lane<'_> {
    pub(super) fn predict(&mut self) {
        apart!(f64, self.newton.predict(&self.problem, &mut self.to.state.memory));
    }

    pub(super) fn may_start(&mut self) -> bool {
        // Links that whirl are slowed within the step, so only a much faster one is hopeless.
        self.allows_turn(2.0 * LARGEST_TURN)
    }

    /// Whether no body turns by more than the `largest` angle, nor any joint through its cone. If one does, it is the
    /// worst.
    #[inline(always)]
    fn allows_turn(&mut self, largest: f64) -> bool {
        let turn = self.progress.turn;
        let link =
            (turn.size > largest).then_some(turn.link).or_else(|| self.newton.passed_cone(&self.problem));
        link.inspect(|&link| self.progress.worst.link = link).is_none()
    }

    /// Takes in the largest `turn` of a body in the step, at the guess.
    pub(super) fn open_iteration(&mut self, turn: Largest) {
        let (progress, step) = (&mut self.progress, self.problem.step);
        (progress.iterations, progress.turn, progress.stale) = (progress.iterations + 1, turn, true);
        if self.problem.via.is_none() {
            progress.drag.update(progress.iterations, turn.size > LARGEST_TURN, progress.worst.size);
        }
        progress.owns_blocks = !step.wrenches.is_empty() || step.model.elements.on_bodies(false);
        progress.owns_wrenches = progress.owns_blocks;
    }

    /// Whether [`Self::pose`] will read the links' frames or their motion.
    pub(super) fn reads_links(&self) -> bool {
        self.progress.owns_blocks || self.progress.drag.acts() || self.problem.step.model.has_closures()
    }

    pub(super) fn pose(&mut self) {
        let Self { newton, problem, to, progress, .. } = self;
        apart!(f64, newton.assemble(problem, &mut to.state.memory));
        let (Newton { guess, chord, equations, beside, placed, .. }, model) =
            (&mut **newton, problem.step.model);
        progress.outcome.drag =
            progress.drag.add(model, problem.length, &to.state.memory.tensions, (guess, chord), equations);
        progress.has_rows = beside.seal();
        progress.is_tied =
            progress.has_rows || !placed.direct.groups.is_empty() || placed.paths.crossing.damps;
    }

    pub(super) fn solve_rows(&mut self, pause: Pause) -> Result<()> {
        let Newton { guess, inertial, equations, beside, .. } = self.newton;
        beside.solve(
            &self.problem.iterate(guess, inertial),
            equations,
            &self.problem.memory().contacts,
            pause,
        )
    }

    /// Moves the chord by the solve, unless that is no answer.
    pub(super) fn correct(&mut self) -> bool {
        let Self { newton, problem, to, progress, .. } = self;
        let (Newton { equations, beside, chord, placed, origin, inertial, shadow, .. }, memory) =
            (&mut **newton, &mut to.state.memory);
        let (model, length, worst) = (problem.step.model, problem.length, progress.worst.size);
        *self.solves += progress.rounds.count as u64;
        if worst.is_infinite() || beside.is_unmet() {
            return false;
        }
        apart!(f64, {
            let stretch = placed.note(model, length, equations, &beside.rows, &mut memory.slots);
            beside.remember(length, memory);
            chord.correct(model, &equations.rates, (LARGEST_CORRECTION / worst).min(1.0), length);
            chord.follow(model, origin, length);
            let tolerance = CORRECTION.min(CORRECTION_SPEED * length);
            let turning = if problem.second_order { tolerance } else { CORRECTION };
            let left = || loose::turn_left(model, &equations.twists, &inertial.motion, length);
            let is_rough = !problem.second_order
                && beside.contacts.is_some()
                && loose::are_many(model)
                && shadow.is_none();
            progress.is_coarse =
                !problem.second_order && !model.has_closures() && beside.allows_coarse_solve();
            let coarse = (COARSE_CORRECTION[0] * progress.turn.size).min(COARSE_CORRECTION[1]);
            progress.is_loose = worst > turning && is_rough && left() <= turning;
            progress.is_near = stretch <= tolerance
                && (worst <= turning || progress.is_loose || (progress.is_coarse && worst <= coarse));
        });
        true
    }

    pub(super) fn has_converged(&mut self) -> bool {
        if !self.progress.is_near {
            return false;
        }
        self.progress.is_hopeless = !self.allows_turn(LARGEST_TURN);
        let Self { newton, problem, to, progress, .. } = self;
        let (Newton { beside, chord, .. }, gap) = (&mut **newton, progress.gap);
        if progress.is_hopeless {
            return false;
        }
        let widest = if progress.is_coarse { COARSE_GAP } else { GAP };
        let closed =
            if gap.size <= widest { beside.gap(problem.step.model, &to.frames, &chord.q) } else { None };
        let Some(loop_gap) = closed else {
            progress.worst.link = gap.link;
            return false;
        };
        let unconverged = beside.unconverged();
        if let Some((link, _, true)) = unconverged.filter(|_| may_halve_for_friction(problem.step)) {
            (progress.worst.link, progress.is_hopeless) = (link, true);
            return false;
        }
        progress.outcome.turns_far = progress.turn.size > FAR_TURN;
        progress.outcome.doubts[0] = unconverged.map(|(link, error, _)| Doubt::Unconverged { link, error });
        progress.outcome.doubts[1] = beside.wedged.map(Doubt::Wedged);
        to.state.joint_gap = gap.size.max(loop_gap);
        true
    }

    pub(super) fn may_go_on(&mut self) -> bool {
        // A second stage that is slow to converge is not smooth, and the fall-back will serve better.
        let most = if self.problem.via.is_some() { 2 * PATIENCE } else { MOST_SOLVES };
        !self.progress.is_hopeless && self.progress.iterations < most
    }
}

fn may_halve_for_friction(step: &Step) -> bool {
    step.share > 0.5f64.powi(HALVINGS_FOR_FRICTION as i32)
}
