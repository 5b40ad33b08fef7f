//! Ending a stage: from the mean velocities `V*` and `u*` to the velocity that the joints allow at its end.
//!
//! With the stage's matrix `A`, and `J` from joint rates to twists, that is `u = u* + A⁻¹ Jᵀ M (V* − J u*)`. It is the
//! stage once more, with the places held and the true rates in place of the mean ones. So dampers and friction come to
//! act on the true rates, stiff springs keep their mean ones, a pressed stop or contact is left at rest, and an impact
//! bounces. The speed that undid an overlap is gone with the mean.

use super::equations::Equations;
use super::newton::{Newton, Outcome, Problem};
use super::placement::{Place, Tracked};
use super::tension::{self, Tension};
use crate::contact::Events;
use crate::element::{Power, Role};
use crate::error::Result;
use crate::step::pieces::{Parting, Pause};
use crate::step::state::Point;
use crate::step::warnings::Doubt;
use crate::tolerances::{CORRECTION, FORCED, OLDEST_TENSIONS, PREDICTABLE};

/// Tries at a restitution that gains no energy, before there is none.
const MOST_BOUNCES: usize = 4;

impl Newton {
    /// Completes the point `to`, whose frames are placed, after a last correction that turned a body by `turn`.
    #[inline(always)]
    pub(super) fn finish(
        &mut self,
        problem: &Problem,
        (mut outcome, turn): (Outcome, f64),
        to: &mut Point,
        pause: Pause,
    ) -> Result<std::result::Result<Outcome, usize>> {
        let (Problem { length, via, .. }, model, memory) =
            (*problem, problem.step.model, &mut to.state.memory);
        let [struck_stop, easing] = self.stop_events();
        (outcome.impact, outcome.easing) = (struck_stop || self.beside.has_impact(), easing);
        if outcome.impact && via.is_some() {
            return Ok(Ok(outcome));
        }
        outcome.doubts[2] = self.forced_stop(problem);
        // In an impact, a geometric stiffness in the factors would pass for inertia.
        let stale = outcome.impact && memory.tensions.iter().any(Tension::is_felt);
        if stale {
            tension::stiffen(
                model,
                &memory.tensions,
                (&self.guess, &self.chord.q),
                -length * length,
                &mut self.equations,
            );
        }
        // Old tensions slow the iteration, and ones that are far too large would end it early. Those of an impact, or
        // of a step that had to be split, do not last.
        if outcome.impact {
            memory.tensions.fill(Tension::default());
        } else if turn > 0.1 * CORRECTION || problem.step.share < 1.0 || memory.age >= OLDEST_TENSIONS {
            self.measure_tensions(problem, memory);
        }
        if via.is_none() {
            self.chord.learn_trend(&problem.from.state.v, length, &mut memory.trend);
            let is_wild = |trend: &f64| trend.abs() * length * length > PREDICTABLE;
            if struck_stop || memory.trend.iter().any(is_wild) {
                memory.trend.fill(0.0);
            }
        }
        self.inertial.absorb(&self.guess, &self.equations.twists);
        to.frames.twists(model, &self.chord.rates, &mut self.allowed);
        self.hold_places();
        let at = problem.iterate(&self.guess, &self.inertial);
        self.beside.choose_projected(&at, |link| memory.trend[model.links[link].freedoms()].fill(0.0));
        if let Some(contacts) = self.beside.contacts.as_mut().filter(|_| outcome.impact) {
            contacts.turn_impacts(&to.frames, &self.allowed);
        }
        to.state.q.copy_from_slice(&self.chord.q);
        for ((z, given), rate) in to.state.z.iter_mut().zip(&self.given_state).zip(&self.placed.z_rates) {
            *z = given + length * rate;
        }
        to.state.memory.z_rates.copy_from_slice(&self.placed.z_rates);
        model.elements.confine(problem.setpoints[1], &mut to.state.z);

        self.project(problem, (stale, turn, 1.0), to, pause)?;
        if outcome.impact && self.beside.contacts.as_ref().is_some_and(|contacts| contacts.has_bounce()) {
            self.temper_bounce(problem, turn, to, pause)?;
        }
        if let Some(link) = model.diverged(&to.state.q, &to.state.v) {
            return Ok(Err(link));
        }

        let (locals, at) = (&self.equations.locals, problem.iterate(&self.guess, &self.inertial));
        let switched =
            self.placed.remember(problem, (locals, &self.beside.rows), &problem.memory().slots, to);
        self.beside.keep_projected(&at, &self.equations.twists);
        let mut events = Events::default();
        if let Some(contacts) = &mut self.beside.contacts {
            events = contacts.record(model, length / problem.elapsed, &mut to.state.memory.contacts)?;
            to.state.books.lost += length * events.friction;
            self.first_power.lost += if via.is_none() { events.friction } else { 0.0 };
        }
        outcome.switched = via.is_some() && (switched || events.release);
        outcome.easing |= events.easing;
        if outcome.impact || outcome.easing {
            // What an impact takes, and what undoing an overlap gives, is known only by its effect.
            let (mut unexplained, books) =
                (problem.unexplained(to, problem.energies(to)), &mut to.state.books);
            if outcome.impact {
                let lost = (books.lost - unexplained).max(problem.from.state.books.lost);
                unexplained += lost - std::mem::replace(&mut books.lost, lost);
            }
            if outcome.easing && unexplained > 0.0 {
                books.supplied += unexplained;
                outcome.parting = events.within_tree.map(|links| Parting { links, joules: unexplained });
            }
        }
        Ok(Ok(outcome))
    }

    /// A hard stop that the last solve forced well past what it allows.
    #[inline(always)]
    fn forced_stop(&self, problem: &Problem) -> Option<Doubt> {
        self.equations.locals.iter().find_map(|local| {
            let Role::Stop { allowance, .. } = local.role else { return None };
            let excess = -local.solved * problem.length / local.gain;
            let link = problem.step.model.link_of_freedom[local.direction.first];
            (excess > 0.01 * FORCED && excess + allowance > FORCED)
                .then_some(Doubt::ForcedStop { link, depth: excess + allowance })
        })
    }

    /// Turns the forces within joints into those of the projection.
    #[inline(always)]
    fn hold_places(&mut self) {
        let Equations { locals, rates, .. } = &mut self.equations;
        for local in locals {
            local.staged = local.solved;
            local.force = match (local.role, local.side) {
                (Role::Stop { .. }, None) => {
                    local.solved - local.gain * local.direction.rate(&self.chord.rates)
                }
                _ => local.force_after(rates),
            };
        }
    }

    /// Gives `to` its velocity and its books, with this share of the `restitution`.
    fn project(
        &mut self,
        problem: &Problem,
        options: (bool, f64, f64),
        to: &mut Point,
        pause: Pause,
    ) -> Result<()> {
        crate::apart!(f64, self.solve_projection(problem, options, to, pause))
    }

    #[inline(always)]
    fn solve_projection(
        &mut self,
        problem: &Problem,
        (mut stale, turn, restitution): (bool, f64, f64),
        to: &mut Point,
        pause: Pause,
    ) -> Result<()> {
        let Self { guess, chord, inertial, placed, equations, beside, allowed, .. } = self;
        let (at, model, length) = (problem.iterate(guess, inertial), problem.step.model, problem.length);
        // A damper that is not in the matrix learns the true rates only from a first pass. A second stage's mean
        // rates are near enough, and so are all in a method of first order.
        let is_unseen = |tracked: &Tracked| tracked.place == Place::Nowhere && tracked.damping > 0.0;
        let needs_two = problem.second_order && problem.via.is_none() && placed.tracked.iter().any(is_unseen);
        let mut is_second = false;
        loop {
            inertial.mismatch(model, [guess, &to.frames], allowed, &mut equations.wrenches);
            equations.torques.fill(0.0);
            for local in &equations.locals {
                local.direction.load(-length * local.staged, &mut equations.torques);
            }
            for tracked in placed.tracked.iter().filter(|tracked| !tracked.is_row()) {
                let (group, rows) = (&placed.direct.groups[tracked.group], [&beside.rows, &placed.direct]);
                let (twists, rates, staged) = match tracked.place {
                    Place::Nowhere if is_second => (&to.twists, &to.state.v, 0.0),
                    Place::Nowhere => (&*allowed, &chord.rates, 0.0),
                    _ => (&*allowed, &chord.rates, tracked.change),
                };
                let change = tracked.rate_at(model, rows, twists, rates) - tracked.rate;
                let impulse = length * (tracked.force_after(change) - tracked.force_after(staged));
                for (end, side) in placed.direct.ends(group).iter().zip(placed.direct.sides(group, 0)) {
                    end.load(model, *side * impulse, &mut equations.wrenches, &mut equations.torques);
                }
            }
            let has_rows = beside.pose_projection(
                &at,
                (&to.frames, allowed, &chord.rates),
                (placed, turn, restitution),
                equations,
            );
            let mut is_met = true;
            let mut rows =
                |equations: &mut Equations| beside.project(&at, equations, pause).map(|met| is_met = met);
            let settled = equations.solve((model, guess), length, stale, has_rows.then_some(&mut rows))?;
            // Where contacts jam, the impulses that the stage found for them are the better answer.
            stale = !(is_met && settled.is_some()) && beside.drop_projected_contacts();
            if stale {
                continue;
            }
            for ((v, mean), change) in to.state.v.iter_mut().zip(&chord.rates).zip(&equations.rates) {
                *v = mean + change;
            }
            to.move_links(model);
            if !needs_two || std::mem::replace(&mut is_second, true) {
                break;
            }
        }
        let mut impulses = beside.projected_impulses();
        for tracked in &mut placed.tracked {
            tracked.solved = match tracked.is_row() {
                true => impulses.next().unwrap_or(0.0) / length,
                false => {
                    let rate =
                        tracked.rate_at(model, [&beside.rows, &placed.direct], &to.twists, &to.state.v);
                    tracked.force_after(rate - tracked.rate)
                }
            };
        }
        drop(impulses);
        self.keep_books(problem, to);
        Ok(())
    }

    /// Adds to the books the power at the stages' ends, with the weights that the scheme gives their velocities.
    #[inline(always)]
    fn keep_books(&mut self, problem: &Problem, to: &mut Point) {
        let (step, model) = (problem.step, problem.step.model);
        let mut power = self.placed.power(model, &self.equations.locals, &self.beside.rows, to);
        for (site, wrench) in step.wrenches {
            power.supplied += wrench.dot(to.twists[site.link].motion_at(to.frames.lever(site)));
        }
        // The torques work along the path itself, which runs at `u*`.
        let (mut on_path, mut at_end) = (0.0, 0.0);
        for (freedom, &rate) in to.state.v.iter().enumerate() {
            power.lost += model.damping[freedom] * rate * rate;
            on_path += step.torques[freedom] * self.chord.rates[freedom];
            at_end += step.torques[freedom] * rate;
        }
        to.state.books = problem.from.state.books;
        to.state.books.add(Power { supplied: power.supplied + on_path, ..power }, problem.length);
        match problem.via {
            Some(_) => to.state.books.add(self.first_power, problem.lead()),
            None => self.first_power = Power { supplied: power.supplied + at_end, ..power },
        }
    }

    /// With friction or unequal restitutions, Newton's law can do work. Scales the bounce down until it does none.
    #[cold]
    fn temper_bounce(&mut self, problem: &Problem, turn: f64, to: &mut Point, pause: Pause) -> Result<()> {
        let gain = |to: &Point| {
            let energies = problem.energies(to);
            let lost = to.state.books.lost - problem.from.state.books.lost;
            problem.unexplained(to, energies) - lost - 1e-12 * energies[0].kinetic
        };
        let (mut share, mut excess) = (1.0, gain(to));
        if excess <= 0.0 || problem.step.model.drives(&to.state.v) {
            return Ok(());
        }
        self.project(problem, (false, turn, 0.0), to, pause)?;
        let room = -gain(to);
        for _ in 0..if room > 0.0 { MOST_BOUNCES } else { 0 } {
            // The energy that a bounce gives back grows about as the square of the restitution.
            share *= (room / (room + excess)).sqrt() * if share < 1.0 { 0.9 } else { 1.0 - 1e-6 };
            self.project(problem, (false, turn, share), to, pause)?;
            excess = gain(to);
            if excess <= 0.0 {
                return Ok(());
            }
        }
        if room > 0.0 { self.project(problem, (false, turn, 0.0), to, pause) } else { Ok(()) }
    }
}
