//! The method "implicit": backward Euler on the bodies' positions, with the joints closed at the step's end.
//!
//! The step's equations are solved by Gauss-Newton from a predicted pose. Each iteration assembles the system
//! of Hernández et al. at the current guess of the end, and solves it on the tree. The bodies' mean
//! velocities are then projected on the joints with the same factors. `docs/methods.md` gives the equations.

mod drag;
mod friction;
mod inertia;
mod rows;
mod stops;
mod tension;

pub use inertia::Arrival;
pub use tension::Tension;

use self::drag::Drag;
use self::friction::Friction;
use self::inertia::Inertial;
use self::stops::Stops;
use super::State;
use super::chord::{Chord, Largest, largest_turn, widest_gap};
use super::subdivide::{Attempt, Iterative, Pause, Step};
use crate::constraint::Constraints;
use crate::error::Result;
use crate::forces::{Loads, bodies, joints};
use crate::kinematics::Frames;
use crate::model::Model;
use crate::spatial::{Twist, Wrench};
use crate::tree::Tree;

/// The iteration has converged once a solve turns no body by more than this many radians…
const TURN_TOLERANCE: f64 = 1e-4;
/// …and leaves no joint open by more than this many metres.
const GAP_TOLERANCE: f64 = 1e-8;
/// A correction is scaled down so that it turns no body by more than this.
const LARGEST_CORRECTION: f64 = 0.5;
/// A step in which a body turns further is split.
const LARGEST_TURN: f64 = 1.2;
/// One in which it would turn further than this if it coasted is not even tried.
const LARGEST_COASTING_TURN: f64 = 2.0;
const MOST_SOLVES: usize = 40;
/// After this many solves, friction and the stops that a joint started on may still catch it but no longer
/// let it go. That ends a cycle, and at worst holds a joint for one step too long.
const RELEASING_SOLVES: usize = 12;
/// A step that needs no more solves than this is smooth enough to extrapolate from.
const CALM_SOLVES: usize = 3;

#[derive(Clone, Debug)]
pub struct Implicit {
    /// At the step's start, at the guess of its end that was last solved at, and at the corrected guess.
    start: Frames,
    guess: Frames,
    corrected: Frames,
    start_is_placed: bool,
    chord: Chord,
    inertial: Inertial,
    tensions: Vec<Tension>,
    stops: Stops,
    friction: Friction,
    /// The rows beside the tree, if the model has any.
    pub constraints: Option<Box<Constraints>>,
    tree: Tree,
    /// The right-hand side for the links.
    impulses: Vec<Wrench>,
    /// The right-hand side for the joints, which a solve turns into their correction.
    rates: Vec<f64>,
    spare_rates: Vec<f64>,
    /// The links' correction.
    twists: Vec<Twist>,
    /// The solves so far, not counting projections.
    pub solves: u64,
}

impl Implicit {
    pub fn new(model: &Model, carried_inertia: &[f64]) -> Self {
        Self {
            start: Frames::new(model),
            guess: Frames::new(model),
            corrected: Frames::new(model),
            start_is_placed: false,
            chord: Chord::new(model),
            inertial: Inertial::new(model),
            tensions: model.per_link(Tension::default()),
            stops: Stops::new(model, carried_inertia),
            friction: Friction::new(model),
            constraints: Constraints::new(model).map(Box::new),
            tree: Tree::new(model),
            impulses: model.per_link(Wrench::ZERO),
            rates: vec![0.0; model.nv],
            spare_rates: vec![0.0; model.nv],
            twists: model.per_link(Twist::ZERO),
            solves: 0,
        }
    }

    /// A link whose joint the last step forced past a hard stop, and how far.
    pub fn forced_stop(&self, model: &Model) -> Option<(usize, f64)> {
        self.stops.forced(model)
    }

    /// Fills the tree and its right-hand side at the guess. Returns the largest turn of a body in the step.
    /// Stops and dry friction are in it if they are to `hold`.
    #[inline(always)]
    fn assemble(&mut self, step: &Step, state: &State, hold: bool) -> Largest {
        let Step { model, dt, .. } = *step;
        let (blocks, rows) = (&mut self.tree.blocks, &mut self.tree.joint_rows);
        let turn = self.inertial.assemble(step, &self.start, &self.guess, &mut self.impulses, blocks);
        let loads = Loads { torques: step.torques, wrenches: step.wrenches, passive: None };
        loads.add_wrenches(&self.guess, dt, &mut self.impulses);
        let anchors = &state.setpoints.anchors;
        bodies::add_implicit_tethers(
            model,
            anchors,
            &self.guess,
            &self.inertial.mean,
            dt,
            &mut self.impulses,
            blocks,
        );

        for freedom in 0..model.nv {
            let (rate, damping) = (self.chord.rates[freedom], model.damping[freedom]);
            let pace = state.arrival.paces[model.link_of_freedom[freedom]];
            let rebound = (state.v[freedom] - state.arrival.rates[freedom]) * (dt * pace);
            let lag = model.armature[freedom] * (state.v[freedom] + rebound - rate);
            self.rates[freedom] = lag + dt * (step.torques[freedom] - damping * rate);
            rows[freedom] = [model.joint_inertia[freedom] + dt * damping, 0.0, 0.0];
        }
        joints::add_implicit_springs(model, &state.setpoints.rest, &self.chord.q, dt, &mut self.rates, rows);
        if hold {
            self.stops.assemble(model, dt, &mut self.rates, rows);
            self.friction.assemble(&self.chord.rates, dt, &mut self.rates, rows);
        }
        turn
    }

    /// Factors the tree at the guess anew, without the terms that only serve the iteration. `rates` stay.
    #[inline(never)]
    fn refactor(&mut self, step: &Step, state: &State, hold: bool) {
        std::mem::swap(&mut self.rates, &mut self.spare_rates);
        self.assemble(step, state, hold);
        std::mem::swap(&mut self.rates, &mut self.spare_rates);
        self.tree.factor(step.model, &self.guess);
    }

    /// Ends the step at the corrected guess, with the velocity that the joints allow there and that is
    /// nearest to the bodies' mean velocity, as the step's matrix measures it.
    #[inline(always)]
    fn finish(&mut self, step: &Step, state: &mut State, calm: bool) -> Option<usize> {
        let Step { model, dt, .. } = *step;
        if self.is_stiffened_by_impact() {
            self.refactor(step, state, true);
        }
        let Self { start, guess, corrected, chord, twists, impulses, .. } = self;
        self.inertial.mismatch(step, [guess, corrected], &chord.rates, twists, impulses);
        let anchors = &state.setpoints.anchors;
        bodies::add_tether_mismatch(
            model,
            anchors,
            [start, guess],
            &self.inertial.mean,
            dt,
            twists,
            impulses,
        );
        self.rates.fill(0.0);
        self.tree.solve(model, &self.guess, &mut self.impulses, &mut self.rates, &mut self.twists);
        self.bounce(step, state);
        self.project_on_rows(model);
        for (rate, mean) in self.rates.iter_mut().zip(&self.chord.rates) {
            *rate += mean;
        }
        if let Some(link) = model.diverged(&self.chord.q, &self.rates) {
            return Some(link);
        }
        if calm {
            self.chord.learn_trend(&state.v, dt, &mut state.trend);
        } else {
            state.trend.fill(0.0);
        }
        state.arrival.paces.fill(if calm { 1.0 / dt } else { 0.0 });
        std::mem::swap(&mut state.arrival.links, &mut self.inertial.arrival);
        std::mem::swap(&mut state.arrival.rates, &mut self.chord.rates);
        self.commit_rows(model, state);
        std::mem::swap(&mut state.q, &mut self.chord.q);
        std::mem::swap(&mut state.v, &mut self.rates);
        std::mem::swap(&mut state.tensions, &mut self.tensions);
        std::mem::swap(&mut self.start, &mut self.corrected);
        None
    }
}

impl Iterative for Implicit {
    #[inline(always)]
    fn attempt(&mut self, step: &Step, state: &mut State, pause: Pause) -> Result<Attempt> {
        let Step { model, dt, .. } = *step;
        if !std::mem::replace(&mut self.start_is_placed, true) {
            self.start.place(model, &state.q);
        }
        let coasting = self.inertial.begin(step, state, &self.start, &mut self.twists);
        if coasting.size > LARGEST_COASTING_TURN {
            return Ok(Attempt::Failed { link: coasting.link });
        }
        self.chord.predict(&state.v, &state.trend, dt);
        self.chord.follow(model, &state.q, dt);
        self.guess.place(model, &self.chord.q);
        self.tensions.copy_from_slice(&state.tensions);
        self.stops.begin(model, &state.q, &self.chord, dt);
        if let Some(link) = self.stops.may_be_jumped(model, &self.chord, dt) {
            return Ok(Attempt::Failed { link });
        }
        self.friction.begin(&state.v);
        self.constraints.iter_mut().for_each(|constraints| constraints.begin(&state.constraints));

        let (mut worst, mut smooth, mut drag) = (Largest::default(), true, Drag::default());
        for solves in 1..=MOST_SOLVES {
            let turn = self.assemble(step, state, true);
            tension::stiffen(model, &self.tensions, &self.guess, &self.chord.q, dt, &mut self.tree);
            drag.update(solves, turn.size > LARGEST_TURN, worst.size);
            drag.add(
                step,
                &self.tensions,
                &self.guess,
                &self.chord,
                &mut self.rates,
                &mut self.tree.joint_rows,
            );
            self.tree.factor_and_solve(
                model,
                &self.guess,
                &mut self.impulses,
                &mut self.rates,
                &mut self.twists,
            );
            self.solves += 1;
            if !self.solve_rows(step, state) {
                break;
            }
            worst = largest_turn(model, &self.twists, dt);
            if tension::are_due(state.steps, worst.size) {
                let Self { guess, inertial, tree, impulses, twists, tensions, .. } = self;
                tension::measure(step, guess, inertial, tree, impulses, twists, tensions);
            }
            if worst.size.is_infinite() {
                break;
            }
            let scale = (LARGEST_CORRECTION / worst.size).min(1.0);
            self.chord.correct(model, &self.rates, scale, dt);
            self.chord.follow(model, &state.q, dt);
            self.corrected.place(model, &self.chord.q);

            let may_release = solves <= RELEASING_SOLVES;
            let switched = self.stops.update(model, &self.chord, &self.rates, dt, may_release)
                | self.friction.update(&self.chord.rates, may_release);
            smooth &= !switched;
            if worst.size <= TURN_TOLERANCE && !switched {
                worst = widest_gap(model, &self.guess, &self.corrected, &self.twists, dt);
                let too_far = (turn.size > LARGEST_TURN).then_some(turn.link);
                if let Some(link) = too_far.or(self.stops.may_be_jumped(model, &self.chord, dt)) {
                    return Ok(Attempt::Failed { link });
                }
                if worst.size <= GAP_TOLERANCE
                    && let Some(loop_gap) = self.settle_rows(step)
                {
                    if let Some(link) = self.jammed(step) {
                        return Ok(Attempt::Failed { link });
                    }
                    if let Some(link) = self.finish(step, state, smooth && solves <= CALM_SOLVES) {
                        return Ok(Attempt::Failed { link });
                    }
                    state.joint_gap = worst.size.max(loop_gap);
                    return Ok(Attempt::Done {
                        easy: solves <= MOST_SOLVES / 2 && turn.size < LARGEST_TURN * 0.6,
                    });
                }
            }
            std::mem::swap(&mut self.guess, &mut self.corrected);
            pause()?;
        }
        Ok(Attempt::Failed { link: worst.link })
    }

    fn forget(&mut self) {
        self.start_is_placed = false;
    }

    fn explain(&self, model: &Model) -> Option<String> {
        self.constraints.as_ref()?.explain(model)
    }
}
