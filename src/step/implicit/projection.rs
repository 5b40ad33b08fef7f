//! Ending a stage: from the mean velocities `V*` and `u*` to the velocity that the joints allow at its end.
//!
//! With the stage's matrix `A`, and `J` from joint rates to twists, that is `u = u* + A⁻¹ Jᵀ M (V* − J u*)`. It is the
//! stage once more, with the places held and the true rates in place of the mean ones. So dampers and friction come to
//! act on the true rates, stiff springs keep their mean ones, a pressed stop or contact is left at rest, and an impact
//! bounces. The speed that undid an overlap is gone with the mean.

use super::equations::Equations;
use super::loose;
use super::newton::{Newton, Outcome, Problem};
use super::placement::{Place, Tracked};
use super::stage::{Lane, Who, settle};
use super::sweeps::Sweeps;
use super::tension::{self, Tension};
use crate::apart;
use crate::contact::Events;
use crate::element::{Power, Role};
use crate::error::Result;
use crate::real::all_below;
use crate::step::pieces::{Parting, Pause};
use crate::step::state::Point;
use crate::step::warnings::Doubt;
use crate::tolerances::{CORRECTION, FORCED, OLDEST_TENSIONS, PREDICTABLE};

/// Tries at a restitution that gains no energy, before there is none.
const MOST_BOUNCES: usize = 4;

/// Completes the point `to` of the lanes that have converged, and gives them their endings.
pub fn finish(sweeps: &mut dyn Sweeps, lanes: &mut [Lane], converged: Who, pause: Pause) -> Result<()> {
    let who = converged.sift(lanes, Lane::is_worth_finishing);
    if who.is_empty() {
        return Ok(());
    }
    let relaxed = who.sift(lanes, |lane| lane.progress.stale);
    sweeps.lend_blocks(lanes, relaxed);
    relaxed.each(lanes, Lane::relax);
    let outdated = who.sift(lanes, Lane::needs_tensions);
    if !outdated.is_empty() {
        sweeps.measure_tensions(lanes, outdated);
    }
    sweeps.find_surplus(lanes, who);
    who.each(lanes, Lane::hold_places);
    who.each(lanes, Lane::show_end);
    project(sweeps, lanes, who, 1.0, pause)?;
    for index in 0..lanes.len() {
        let Lane { newton, progress, .. } = &lanes[index];
        let bounces = || newton.beside.contacts.as_ref().is_some_and(|contacts| contacts.has_bounce());
        if who.has(index) && progress.outcome.impact && bounces() {
            temper_bounce(sweeps, lanes, index, pause)?;
        }
    }
    for (_, Lane { newton, problem, to, ending, progress, .. }) in who.among(lanes) {
        **ending = match problem.step.model.diverged(&to.state.q, &to.state.v) {
            Some(link) => Err(link),
            None => Ok(apart!(f64, newton.conclude(problem, progress.outcome, to))?),
        };
    }
    Ok(())
}

/// Gives each `to` its velocity and its books, with this share of the `restitution`.
fn project(
    sweeps: &mut dyn Sweeps,
    lanes: &mut [Lane],
    who: Who,
    restitution: f64,
    pause: Pause,
) -> Result<()> {
    who.each(lanes, |lane| (lane.progress.restitution, lane.progress.is_second_pass) = (restitution, false));
    let mut open = who;
    while !open.is_empty() {
        open.each(lanes, Lane::pose_projection);
        let settled = settle(sweeps, lanes, open, |lane, pause| lane.project_rows(pause), pause)?;
        // Where contacts jam, the impulses that the stage found for them are the better answer.
        let jammed = open.without(settled.sift(lanes, |lane| lane.progress.is_met)).sift(lanes, |lane| {
            lane.progress.stale = lane.newton.beside.drop_projected_contacts();
            lane.progress.stale
        });
        let answered = open.without(jammed);
        answered.each(lanes, |Lane { newton, problem, to, progress, .. }| {
            if progress.is_loose {
                let Equations { twists, rates, .. } = &mut newton.equations;
                loose::realign(problem.step.model, [&newton.guess, &to.frames], twists, rates);
            }
            for ((v, mean), change) in
                to.state.v.iter_mut().zip(&newton.chord.rates).zip(&newton.equations.rates)
            {
                *v = mean + change;
            }
        });
        sweeps.move_links(lanes, answered);
        answered.each(lanes, Lane::show_projection);
        open = jammed.and(answered.sift(lanes, Lane::needs_second_pass));
    }
    who.each(lanes, |Lane { newton, problem, to, .. }| {
        apart!(f64, {
            newton.read_forces(problem, to);
            newton.keep_books(problem, to);
        })
    });
    Ok(())
}

/// With friction or unequal restitutions, Newton's law can do work. Scales one lane's bounce down until it does none.
#[cold]
fn temper_bounce(sweeps: &mut dyn Sweeps, lanes: &mut [Lane], index: usize, pause: Pause) -> Result<()> {
    let gain = |Lane { problem, to, .. }: &Lane| {
        let energies = problem.energies(to);
        let lost = to.state.books.lost - problem.from.state.books.lost;
        problem.unexplained(to, energies) - lost - 1e-12 * energies[0].kinetic
    };
    let (mut share, mut excess) = (1.0, gain(&lanes[index]));
    if excess <= 0.0 || lanes[index].problem.step.model.drives(&lanes[index].to.state.v) {
        return Ok(());
    }
    let mut gain_with =
        |share| project(sweeps, lanes, Who::only(index), share, pause).map(|()| gain(&lanes[index]));
    let room = -gain_with(0.0)?;
    if room > 0.0 {
        for _ in 0..MOST_BOUNCES {
            // The energy that a bounce gives back grows about as the square of the restitution.
            share *= (room / (room + excess)).sqrt() * if share < 1.0 { 0.9 } else { 1.0 - 1e-6 };
            excess = gain_with(share)?;
            if excess <= 0.0 {
                return Ok(());
            }
        }
        gain_with(0.0)?;
    }
    Ok(())
}

impl Lane<'_> {
    /// Notes the stage's events. A second stage with an impact will not be used, and ends here.
    fn is_worth_finishing(&mut self) -> bool {
        let Self { newton, problem, to, progress, .. } = self;
        let ([struck_stop, easing], outcome) = (newton.stop_events(), &mut progress.outcome);
        (outcome.impact, outcome.easing) = (struck_stop || newton.beside.has_impact(), easing);
        progress.owns_wrenches = progress.is_tied;
        if outcome.impact && problem.via.is_some() {
            *self.ending = Ok(*outcome);
            return false;
        }
        outcome.doubts[2] = newton.forced_stop(problem);
        let (memory, length) = (&mut to.state.memory, problem.length);
        // In an impact, a geometric stiffness in the factors would pass for inertia.
        progress.stale = outcome.impact && memory.tensions.iter().any(Tension::is_felt);
        if problem.via.is_none() {
            apart!(f64, {
                newton.chord.learn_trend(&problem.from.state.v, length, &mut memory.trend);
                if struck_stop || !all_below(&memory.trend, PREDICTABLE / (length * length)) {
                    memory.trend.fill(0.0);
                }
            });
        }
        true
    }

    /// Takes the geometric stiffness out of the equations.
    fn relax(&mut self) {
        let (Newton { guess, chord, equations, .. }, tensions) =
            (&mut *self.newton, &self.to.state.memory.tensions);
        let (model, dt2) = (self.problem.step.model, -self.problem.length * self.problem.length);
        tension::stiffen_links(model, |_| tensions, guess, dt2, &mut equations.blocks);
        tension::stiffen_joints(model, tensions, &chord.q, dt2, &mut equations.joint_rows);
    }

    /// Old tensions slow the iteration, and ones that are far too large would end it early. Those of an impact, or of a
    /// step that had to be split, do not last.
    fn needs_tensions(&mut self) -> bool {
        let (memory, progress) = (&mut self.to.state.memory, &self.progress);
        if progress.outcome.impact {
            memory.tensions.fill(Tension::default());
            return false;
        }
        progress.worst.size > 0.1 * CORRECTION
            || self.problem.step.share < 1.0
            || memory.age >= OLDEST_TENSIONS
    }

    /// Gives `to` its place, and readies the forces for the projection.
    fn hold_places(&mut self) {
        let Self { newton, problem, to, progress, .. } = self;
        let (model, memory) = (problem.step.model, &mut to.state.memory);
        newton.hold_locals();
        if progress.is_tied {
            newton.surplus.clone_from(&newton.equations.wrenches);
        }
        let Newton { guess, inertial, beside, allowed, chord, placed, given_state, .. } = &mut **newton;
        let at = problem.iterate(guess, inertial);
        beside.choose_projected(&at, |link| memory.trend[model.links[link].freedoms()].fill(0.0));
        if let Some(contacts) = beside.contacts.as_mut().filter(|_| progress.outcome.impact) {
            contacts.turn_impacts(&to.frames, allowed);
        }
        to.state.q.copy_from_slice(&chord.q);
        for ((z, given), rate) in to.state.z.iter_mut().zip(&*given_state).zip(&placed.z_rates) {
            *z = given + problem.length * rate;
        }
        memory.z_rates.copy_from_slice(&placed.z_rates);
        model.elements.confine(problem.setpoints[1], &mut to.state.z);
    }

    fn pose_projection(&mut self) {
        let Self { newton, problem, to, progress, .. } = self;
        let Newton { guess, chord, inertial, placed, equations, beside, allowed, surplus, .. } =
            &mut **newton;
        let (model, length) = (problem.step.model, problem.length);
        equations.torques.fill(0.0);
        for local in &equations.locals {
            local.direction.load(-length * local.staged, &mut equations.torques);
        }
        progress.is_met = true;
        if !progress.is_tied {
            return;
        }
        apart!(f64, {
            equations.wrenches.copy_from_slice(surplus);
            if progress.is_second_pass {
                placed.paths.crossing.resist(|at| to.state.v[at] - chord.rates[at], &mut equations.torques);
            }
            for tracked in placed.tracked.iter().filter(|tracked| !tracked.is_row()) {
                let (group, rows) = (&placed.direct.groups[tracked.group], [&beside.rows, &placed.direct]);
                let (twists, rates, staged) = match tracked.place {
                    Place::Nowhere if progress.is_second_pass => (&to.twists, &to.state.v, 0.0),
                    Place::Nowhere => (&*allowed, &chord.rates, 0.0),
                    _ => (&*allowed, &chord.rates, tracked.change),
                };
                let change = tracked.rate_at(model, rows, twists, rates) - tracked.rate;
                let impulse = length * (tracked.force_after(change) - tracked.force_after(staged));
                for (end, side) in placed.direct.ends(group).iter().zip(placed.direct.sides(group, 0)) {
                    end.load(model, *side * impulse, &mut equations.wrenches, &mut equations.torques);
                }
            }
        });
        progress.has_rows = beside.pose_projection(
            &problem.iterate(guess, inertial),
            (&to.frames, allowed, &chord.rates),
            (placed, progress.worst.size, progress.restitution),
            equations,
        );
    }

    fn project_rows(&mut self, pause: Pause) -> Result<()> {
        let Newton { guess, inertial, equations, beside, .. } = self.newton;
        self.progress.is_met = beside.project(&self.problem.iterate(guess, inertial), equations, pause)?;
        Ok(())
    }

    /// A damper that is not in the matrix learns the true rates only from a first pass. A second stage's mean rates are
    /// near enough, and so are all in a method of first order.
    fn needs_second_pass(&mut self) -> bool {
        let is_unseen = |tracked: &Tracked| tracked.place == Place::Nowhere && tracked.damping > 0.0;
        self.problem.second_order
            && self.problem.via.is_none()
            && (self.newton.placed.paths.crossing.damps || self.newton.placed.tracked.iter().any(is_unseen))
            && !std::mem::replace(&mut self.progress.is_second_pass, true)
    }
}

impl Newton {
    /// Leaves in the projected `to` what the next stage needs, and completes its books and the `outcome`.
    #[inline(always)]
    fn conclude(&mut self, problem: &Problem, mut outcome: Outcome, to: &mut Point) -> Result<Outcome> {
        let (Problem { length, via, .. }, model) = (*problem, problem.step.model);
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
                outcome.parting = events.within_tree.map(|bodies| Parting { bodies, joules: unexplained });
            }
        }
        Ok(outcome)
    }

    /// A hard stop that the last solve forced well past what it allows.
    #[inline(always)]
    fn forced_stop(&self, problem: &Problem) -> Option<Doubt> {
        self.equations.locals.iter().find_map(|local| {
            let Role::Stop { allowance, .. } = local.role else { return None };
            let excess = (local.staged - local.solved) * problem.length / local.gain;
            let link = problem.step.model.link_of_freedom[local.direction.first];
            (excess > 0.01 * FORCED && excess + allowance > FORCED)
                .then_some(Doubt::ForcedStop { link, depth: excess + allowance })
        })
    }

    /// Turns the forces within joints into those of the projection.
    #[inline(always)]
    fn hold_locals(&mut self) {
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

    /// Notes the forces between bodies that the projection found.
    #[inline(always)]
    fn read_forces(&mut self, problem: &Problem, to: &Point) {
        let (Self { placed, beside, .. }, model) = (self, problem.step.model);
        if placed.tracked.is_empty() {
            return;
        }
        let mut impulses = beside.projected_impulses();
        for tracked in &mut placed.tracked {
            tracked.solved = match tracked.is_row() {
                true => impulses.next().unwrap_or(0.0) / problem.length,
                false => {
                    let rate =
                        tracked.rate_at(model, [&beside.rows, &placed.direct], &to.twists, &to.state.v);
                    tracked.force_after(rate - tracked.rate)
                }
            };
        }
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
}
