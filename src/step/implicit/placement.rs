//! Where each element's force goes in a stage's equations.
//!
//! A law with stiffness `k` and damping `d` is the force `f − (d + a k) δ` for a correction `δ` of its measure's rate.
//! One within a joint goes to that joint's block, and one on a single link to that link's. The rest are rows beside
//! the tree, unless they are so weak beside the inertia that the iteration converges without their slopes.

use super::equations::{Direction, Equations, Local};
use super::newton::Problem;
use super::paths::{Course, Paths};
use crate::element::{Gradient, Law, Measure, Power, Role, Scene, Sink};
use crate::kinematics::Frames;
use crate::model::{Model, Route};
use crate::real::all_below;
use crate::rows::{End, Row, Rows, Source};
use crate::spatial::{SpatialInertia, Twist, Vec3, Wrench};
use crate::step::state::{Point, Slot};
use crate::tolerances::{CLEARANCE, MODEST, STILL, WEAK};

/// Where the gain of a force between bodies went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Row,
    Block,
    Nowhere,
}

/// A force between bodies.
#[derive(Clone, Copy, Debug)]
pub struct Tracked {
    pub slot: usize,
    pub place: Place,
    /// Its group: among the rows beside the tree, or else among those that were applied directly.
    pub group: usize,
    /// At the guess.
    value: f64,
    pub rate: f64,
    force: f64,
    pub gain: f64,
    /// What the last solve made of the force, and its correction of the rate.
    pub solved: f64,
    pub change: f64,
    bounds: [f64; 2],
    role: Role,
    pub damping: f64,
    drift: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Placed {
    pub tracked: Vec<Tracked>,
    /// The gradients of those that are not rows.
    pub direct: Rows,
    pub z_rates: Vec<f64>,
    /// The laws along paths, and the power of those of them that are not tracked.
    pub paths: Paths,
    pub untracked: Power,
    /// The forces within a joint that do not depend on its motion.
    pub steady: Vec<(Direction, f64)>,
    /// Whether a law was passed over.
    pub has_spared: bool,
}

/// The sink that poses the elements at a guess.
pub struct Placement<'a> {
    pub problem: &'a Problem<'a>,
    pub guess: &'a Frames,
    /// `V*` about the centres of mass, and the joints' `u*`.
    pub motion: &'a [Twist],
    pub rates: &'a [f64],
    /// The inertia that each coordinate carries.
    pub inertia: &'a [f64],
    pub equations: &'a mut Equations,
    pub rows: &'a mut Rows,
    pub placed: &'a mut Placed,
    /// What the last solve found, and how many of them have been used.
    pub slots: &'a mut Vec<Slot>,
    pub used: usize,
}

#[inline(always)]
fn direction(gradient: Gradient<'_>) -> Result<Direction, &[(End, Wrench)]> {
    match gradient {
        Gradient::Freedom(first, torque) => {
            Ok(Direction { first, torques: Vec3::X * torque, is_triad: false })
        }
        Gradient::Triad(first, torques) => Ok(Direction { first, torques, is_triad: true }),
        Gradient::Ends(ends) => Err(ends),
    }
}

impl Placement<'_> {
    /// To be called once all elements have acted.
    #[inline(always)]
    pub fn finish(self) {
        let (model, paths) = (self.problem.step.model, &mut self.placed.paths);
        paths.crossing.place(model, self.inertia, &mut self.equations.joint_rows, self.rows);
        paths.end_guess();
    }

    #[inline(always)]
    fn next_slot(&mut self) -> usize {
        if self.used == self.slots.len() {
            self.slots.push(Slot::default());
        }
        self.used += 1;
        self.used - 1
    }

    #[inline(always)]
    fn place_in_joint(&mut self, direction: Direction, drift: f64, law: Law) -> f64 {
        let (length, Law { force, damping, bounds, role, .. }) = (self.problem.length, law);
        let gain = damping + length * law.stiffness;
        if !law.is_bounded() && role == Role::Passive && damping == 0.0 && drift == 0.0 {
            // A plain spring, of which the books need to know nothing.
            direction.load(length * force, &mut self.equations.torques);
            direction.resist(length * gain, &mut self.equations.joint_rows);
            return 0.0;
        }
        if !law.is_bounded() && role == Role::Driven && gain == 0.0 {
            direction.load(length * force, &mut self.equations.torques);
            self.placed.steady.push((direction, force));
            return 0.0;
        }
        let slot = law.is_bounded().then(|| self.next_slot());
        let last = slot.map_or(Slot::default(), |slot| self.slots[slot]);
        // A cone's stop is not stiff enough to pass for rigid, so it starts from the force that it last had.
        let preload = if direction.is_triad && matches!(role, Role::Stop { .. }) { last.force } else { 0.0 };
        let force = force + preload;
        let side = [force < bounds[0], force > bounds[1]].iter().position(|&beyond| beyond && !last.holds);
        let inertia =
            Some(self.inertia[direction.first]).filter(|inertia| inertia.is_finite()).unwrap_or(1.0);
        let negligible = STILL * inertia / length;
        let (solved, staged) = (0.0, preload);
        let local = Local {
            direction,
            force,
            gain,
            bounds,
            side,
            negligible,
            solved,
            staged,
            role,
            damping,
            drift,
            slot,
        };
        self.equations.locals.push(local);
        last.force
    }

    fn track(&mut self, ends: &[(End, Wrench)], measure: &Measure, law: Law) -> f64 {
        let (rate, slot) = (self.rate(measure), self.next_slot());
        let (gain, last) = (law.damping + self.problem.length * law.stiffness, self.slots[slot].force);
        let place = self.place_between(ends, Source::Element(slot), &law, gain, last);
        let group = if place == Place::Row { &*self.rows } else { &self.placed.direct }.groups.len() - 1;
        let (Law { force, damping, bounds, role, .. }, value) = (law, measure.value.unwrap_or(0.0));
        let (solved, change, drift) = (0.0, 0.0, measure.drift);
        let tracked = Tracked {
            slot,
            place,
            group,
            value,
            rate,
            force,
            gain,
            solved,
            change,
            bounds,
            role,
            damping,
            drift,
        };
        self.placed.tracked.push(tracked);
        last
    }

    /// A bound on the speed that a unit impulse gives a measure: that of bodies which no joint holds.
    fn mobility(&self, ends: &[(End, Wrench)]) -> f64 {
        let (model, share) = (
            self.problem.step.model,
            |size: f64, inertia: f64| if size > 0.0 { size / inertia } else { 0.0 },
        );
        let of_end = |&(end, side): &(End, Wrench)| match (end, model.links.get(end.link())) {
            (_, None) => 0.0,
            (End::Link(index), Some(link)) => {
                let torque = side.force_from(-self.guess.links[index].com).angular;
                share(torque.norm_squared(), link.least_moment.max(0.0))
                    + share(side.linear.norm_squared(), link.mass)
            }
            (End::Joint(_), Some(link)) => side
                .to_array()
                .iter()
                .zip(&self.inertia[link.freedoms()])
                .map(|(t, &i)| share(t * t, i))
                .sum(),
        };
        ends.iter().map(of_end).sum()
    }

    /// Places a law with this `gain`, and a `guess` of what its force will be.
    fn place_between(
        &mut self,
        ends: &[(End, Wrench)],
        source: Source,
        law: &Law,
        gain: f64,
        guess: f64,
    ) -> Place {
        let (model, length) = (self.problem.step.model, self.problem.length);
        let (links, sides) = (ends.iter().map(|end| end.0), ends.iter().map(|end| end.1));
        let mut moving = ends.iter().filter(|(end, _)| end.link() != model.world());
        let place = match (moving.next(), moving.next()) {
            (Some(&(End::Link(link), side)), None) if !law.is_bounded() => {
                self.equations.blocks[link] += SpatialInertia::outer(side * (length * gain), side);
                Place::Block
            }
            _ if gain == 0.0 || length * gain * self.mobility(ends) <= WEAK => Place::Nowhere,
            _ => {
                let row = Row {
                    value: -law.force / gain,
                    compliance: 1.0 / (length * gain),
                    bounds: law.bounds.map(|bound| length * bound),
                    impulse: length * guess.clamp(law.bounds[0], law.bounds[1]),
                };
                self.rows.push(source, links, [(row, sides)]);
                return Place::Row;
            }
        };
        let Equations { wrenches, torques, .. } = self.equations;
        Gradient::Ends(ends).load(model, length * law.clamped(), wrenches, torques);
        self.placed.direct.push(source, links, [(Row::rigid(0.0), sides)]);
        place
    }
}

impl Sink<f64> for Placement<'_> {
    #[inline(always)]
    fn rate(&self, measure: &Measure) -> f64 {
        let (Problem { from, via, length, .. }, model) = (*self.problem, self.problem.step.model);
        match (measure.gradient, measure.value, from.state.memory.slots.get(self.used)) {
            (Gradient::Ends(_), Some(value), Some(start)) => {
                let ahead =
                    via.map_or(0.0, |via| self.problem.lead() * via.state.memory.slots[self.used].rate);
                (value - start.value - ahead) / length - measure.drift
            }
            (Gradient::Ends(ends), ..) => ends.iter().fold(0.0, |sum, &(end, side)| {
                sum + match end {
                    End::Link(link) => side.dot(self.motion[link].motion_at(-self.guess.links[link].com)),
                    End::Joint(_) => end.rate(model, side, &[], self.rates),
                }
            }),
            (gradient, ..) => gradient.rate(model, &[], self.rates),
        }
    }

    #[inline(always)]
    fn exert(&mut self, measure: &Measure, law: Law) -> f64 {
        match direction(measure.gradient) {
            Ok(direction) => self.place_in_joint(direction, measure.drift, law),
            Err(ends) => self.track(ends, measure, law),
        }
    }

    #[inline(always)]
    fn exert_along(&mut self, route: &Route, scene: &Scene, law: impl FnOnce(f64, f64, f64) -> Law) {
        let (model, time, paths) = (scene.model, self.problem.length, &mut self.placed.paths);
        let Course { length, shortening, slip } =
            paths.next(model, route, (self.guess, scene.q, self.rates), time);
        let law = law(length, -shortening, slip);
        let gain = time * (law.damping + time * law.stiffness);
        // A band that comes taut has a corner, which a row with bounds finds in one solve.
        if law.role == Role::Passive && paths.strength(gain, self.inertia) > MODEST {
            paths.list_ends(model);
            let ends = std::mem::take(&mut paths.ends);
            self.track(&ends, &Measure::new(Gradient::Ends(&ends), -length), law);
            self.placed.tracked.last_mut().into_iter().for_each(|tracked| tracked.rate = shortening);
            self.placed.paths.ends = ends;
            return;
        }
        paths.crossing.damps |= law.damping > 0.0;
        paths.load(shortening, [time * law.force, gain], &mut self.equations.torques);
        self.placed.untracked.count(law.role, [law.force, law.damping], [shortening, 0.0]);
        let slot = self.next_slot();
        self.slots[slot].force = law.force;
    }

    #[inline(always)]
    fn passes_over(&mut self) -> bool {
        let held = |slots: &[Slot]| slots.get(self.used).is_none_or(|slot| slot.holds);
        let is_spared = !held(self.slots) && !held(&self.problem.memory().slots);
        self.used += usize::from(is_spared);
        self.placed.has_spared |= is_spared;
        is_spared
    }

    #[inline(always)]
    fn last_rate(&self, index: usize) -> f64 {
        self.placed.z_rates[index]
    }

    #[inline(always)]
    fn stiffen(&mut self, gradient: Gradient, stiffness: f64) {
        let length = self.problem.length;
        match direction(gradient) {
            Ok(direction) => direction.resist(length * length * stiffness, &mut self.equations.joint_rows),
            Err(ends) => {
                let law = Law::constant(0.0, Role::Passive);
                self.place_between(ends, Source::Stiffness, &law, length * stiffness, 0.0);
            }
        }
    }

    #[inline(always)]
    fn evolve(&mut self, index: usize, rate: f64) {
        self.placed.z_rates[index] = rate;
    }
}

impl Tracked {
    /// Whether its force lies between its bounds, by more than the round-off of an impulse.
    fn holds(&self) -> bool {
        let margin = 1e-14 * self.solved.abs();
        self.bounds[0] + margin < self.solved && self.solved < self.bounds[1] - margin
    }

    #[inline(always)]
    pub fn is_row(&self) -> bool {
        self.place == Place::Row
    }

    /// Its rate when links have `twists` and joints have `rates`.
    #[inline(always)]
    pub fn rate_at(&self, model: &Model, [rows, direct]: [&Rows; 2], twists: &[Twist], rates: &[f64]) -> f64 {
        let list = if self.is_row() { rows } else { direct };
        list.rate(model, &list.groups[self.group], 0, twists, rates)
    }

    /// The force once the rate has changed by `change` since the guess.
    #[inline(always)]
    pub fn force_after(&self, change: f64) -> f64 {
        (self.force - self.gain * change).clamp(self.bounds[0], self.bounds[1])
    }
}

impl Placed {
    pub fn clear(&mut self) {
        self.tracked.clear();
        self.direct.truncate(0);
        self.paths.crossing.clear();
        self.untracked = Power::ZERO;
        self.steady.clear();
        self.has_spared = false;
    }

    /// Remembers the measures' values, as they were just placed.
    pub fn survey(&self, slots: &mut [Slot]) {
        self.tracked.iter().for_each(|tracked| slots[tracked.slot].value = tracked.value);
    }

    /// Takes in a solve of a stage of `length`. Returns the largest correction of a measure between bodies.
    #[inline(always)]
    pub fn note(
        &mut self,
        model: &Model,
        length: f64,
        equations: &Equations,
        rows: &Rows,
        slots: &mut [Slot],
    ) -> f64 {
        for local in &equations.locals {
            if let Some(slot) = local.slot {
                (slots[slot].force, slots[slot].holds) = (local.solved, local.side.is_none());
            }
        }
        let Equations { twists, rates, .. } = equations;
        for tracked in &mut self.tracked {
            tracked.change = tracked.rate_at(model, [rows, &self.direct], twists, rates);
            tracked.solved = match tracked.is_row() {
                true => rows.rows[rows.groups[tracked.group].rows.start].impulse / length,
                false => tracked.force_after(tracked.change),
            };
            slots[tracked.slot].force = tracked.solved;
        }
        if self.has_spared && !all_below(rates, CLEARANCE / length) {
            return f64::INFINITY;
        }
        let mut largest = self.paths.largest_rate(rates);
        for (list, group) in [rows, &self.direct]
            .into_iter()
            .flat_map(|list| list.groups.iter().map(move |group| (list, group)))
        {
            let weight = match group.source {
                Source::Element(_) if matches!(list.ends(group), [End::Joint(_)]) => continue,
                Source::Element(_) => 1.0,
                // A force is projected along its direction at the guess, so a correction that turns it shows in the
                // velocity at first order.
                Source::Stiffness => 10.0,
                _ => continue,
            };
            largest = largest.max(weight * list.rate(model, group, 0, twists, rates).abs());
        }
        largest * length
    }

    /// The power of the elements at the projected `end`.
    #[inline(always)]
    pub fn power(&self, model: &Model, locals: &[Local], rows: &Rows, end: &Point) -> Power {
        let mut power = self.untracked;
        for (direction, force) in &self.steady {
            power.supplied += force * direction.rate(&end.state.v);
        }
        for local in locals {
            let damping = if local.side.is_none() { local.damping } else { 0.0 };
            power.count(
                local.role,
                [local.solved, damping],
                [local.direction.rate(&end.state.v), local.drift],
            );
        }
        for tracked in &self.tracked {
            let rate = tracked.rate_at(model, [rows, &self.direct], &end.twists, &end.state.v);
            let damping = if tracked.holds() { tracked.damping } else { 0.0 };
            power.count(tracked.role, [tracked.solved, damping], [rate, tracked.drift]);
        }
        power
    }

    /// Leaves in the memory of the projected `end` what the next stage needs. Returns whether any force that changes
    /// abruptly has caught or let go since the memory `before`.
    #[inline(always)]
    pub fn remember(
        &self,
        problem: &Problem,
        (locals, rows): (&[Local], &Rows),
        before: &[Slot],
        end: &mut Point,
    ) -> bool {
        let (mut switched, Point { state, twists, .. }) = (false, end);
        let mut keep = |slot: usize, role: Role, now: Slot| {
            switched |=
                !matches!(role, Role::Passive | Role::Resistance | Role::Driven | Role::Engine { .. })
                    && now.holds != before[slot].holds;
            state.memory.slots[slot] = now;
        };
        for local in locals {
            if let Some(slot) = local.slot {
                keep(
                    slot,
                    local.role,
                    Slot { force: local.solved, holds: local.side.is_none(), ..Slot::default() },
                );
            }
        }
        for tracked in &self.tracked {
            let rate =
                tracked.rate_at(problem.step.model, [rows, &self.direct], twists, &state.v) + tracked.drift;
            let value = tracked.value + problem.length * tracked.change;
            keep(
                tracked.slot,
                tracked.role,
                Slot { value, rate, force: tracked.solved, holds: tracked.holds() },
            );
        }
        switched
    }
}
