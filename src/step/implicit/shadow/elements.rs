//! The shadow of [`crate::step::implicit::placement`]: a sink that puts each law where the step has put it.

use super::paths::Paths;
use super::stage::Stage;
use super::system::{Along, Posed, System, rate};
use super::{Context, Projected, Slot, Spot};
use crate::derivatives::moved::Moved;
use crate::derivatives::tape::Var;
use crate::element::{self, Gradient, JointSpring, Law, Measure, Quantity, Role, Scene, Sink};
use crate::model::{Model, Route};
use crate::real::Real;
use crate::rows::{End, Group, Rows, Source};
use crate::spatial::{Twist, Wrench};
use crate::step::implicit::equations::Equations;
use crate::step::implicit::newton::Newton;
use crate::step::implicit::placement::Place;

/// A force within one joint that has bounds.
#[derive(Clone, Debug)]
struct Bounded {
    along: Along,
    /// Among the equations' `locals`.
    local: usize,
    slot: usize,
    force: Var,
    gain: Var,
    bounds: [Var; 2],
    is_stop: bool,
    /// In the stage: the bound at which it sat, and its force.
    side: Option<usize>,
    staged: Var,
    /// In the projection: the same side, and its force before the correction.
    later: (Option<usize>, Var),
}

/// A force between bodies.
#[derive(Clone, Debug)]
struct Tracked {
    along: Along,
    slot: usize,
    place: Place,
    value: Var,
    rate: Var,
    drift: Var,
    force: Var,
    gain: Var,
    bounds: [Var; 2],
    /// The last correction of its rate, and if it is a row, its impulse in the stage.
    change: Var,
    staged: Var,
    /// A row's impulse in the solve at hand: its place in the solution, or else the bound at which it sits.
    impulse: Result<usize, Var>,
}

#[derive(Clone, Debug, Default)]
pub struct Laws {
    bounded: Vec<Bounded>,
    tracked: Vec<Tracked>,
    pub z_rates: Vec<Var>,
    /// The values that those had before this guess.
    pub last_rates: Vec<f64>,
    pub paths: Paths,
    /// The system's torques and its number of gains, without the pressed stops.
    unstopped: (Vec<Var>, usize),
    /// The setpoints at the stage's end.
    rest: Vec<Var>,
    anchors: Vec<[Var; 16]>,
}

struct Posing<'a> {
    context: Context<'a>,
    /// Without it, the measures' values are all that is taken.
    newton: Option<&'a Newton>,
    guess: &'a Moved,
    motion: &'a [Twist<Var>],
    rates: &'a [Var],
    q: &'a [Var],
    system: &'a mut System,
    laws: &'a mut Laws,
    slots: &'a mut Vec<Slot>,
    /// How many slots have been used, and the step's next local and next group of rows.
    used: usize,
    local: usize,
    group: usize,
    /// The force that [`Sink::exert`] last returned, to which the stiffnesses that follow it are proportional.
    last: Var,
}

impl Bounded {
    /// If it is a stop of a plain coordinate that was pressed in the stage: that coordinate, and the gradient.
    fn pressed(&self) -> Option<(usize, f64)> {
        match (&self.along, self.side) {
            (&Along::Joint(Gradient::Freedom(freedom, torque)), None) if self.is_stop => {
                Some((freedom, torque.value))
            }
            _ => None,
        }
    }
}

impl Tracked {
    fn force_after(&self, change: Var) -> Var {
        (self.force - self.gain * change).at_least(self.bounds[0]).at_most(self.bounds[1])
    }

    /// Adds its row, which is the `group`, with this much more than its value at the guess.
    fn pose_row(
        &mut self,
        (model, equations): (&Model, &Equations),
        (rows, group): (&Rows, &Group),
        length: f64,
        more: Var,
        system: &mut System,
    ) {
        let (row, Along::Ends(ends)) = (&rows.rows[group.rows.start], &self.along) else { return };
        let margin = 1e-14 * row.impulse.abs();
        if row.bounds[0] + margin < row.impulse && row.impulse < row.bounds[1] - margin {
            let terms = [more - self.force / self.gain, Var::of(1.0 / length) / self.gain];
            self.impulse = Ok(system.hold((model, equations), (rows, group, 0), ends.clone(), terms));
        } else {
            let side = usize::from(row.bounds[1] - row.impulse < row.impulse - row.bounds[0]);
            let impulse = self.bounds[side].times(length).at(row.impulse);
            system.load(model, &self.along, impulse);
            self.impulse = Err(impulse);
        }
    }

    fn impulse(&self, system: &System) -> Var {
        self.impulse.map_or_else(|bound| bound, |place| system.solution[place])
    }
}

impl Posing<'_> {
    fn next_slot(&mut self) -> usize {
        if self.used == self.slots.len() {
            self.slots.push(Slot::default());
        }
        self.used += 1;
        self.last = self.slots[self.used - 1].force;
        self.used - 1
    }

    /// Adds to the matrix.
    fn resist(&mut self, gradient: Gradient<Var>, inertia: Var) {
        match gradient {
            Gradient::Freedom(freedom, torque) => self.system.diagonal[freedom] += inertia * torque * torque,
            _ => {
                let along = self.keep(gradient);
                self.system.gains.push((along, inertia));
            }
        }
    }

    fn keep(&mut self, gradient: Gradient<Var>) -> Along {
        match gradient {
            Gradient::Freedom(freedom, torque) => Along::Joint(Gradient::Freedom(freedom, torque)),
            Gradient::Triad(first, torques) => Along::Joint(Gradient::Triad(first, torques)),
            Gradient::Ends(ends) => Along::Ends(self.system.keep(self.context.model, ends)),
        }
    }

    fn place_in_joint(&mut self, gradient: Gradient<Var>, law: Law<Var>) {
        let (Context { model, numbers, .. }, length) = (self.context, self.context.problem.length);
        if !law.is_bounded() {
            let along = self.keep(gradient);
            self.system.load(model, &along, law.force.times(length));
            self.resist(gradient, (law.damping + law.stiffness.times(length)).times(length));
            self.last = Var::ZERO;
            return;
        }
        let (slot, Some(newton)) = (self.next_slot(), self.newton) else { return };
        let locals = &newton.equations.locals;
        let Some(local) = (self.local..locals.len()).find(|&local| locals[local].slot == Some(slot)) else {
            return;
        };
        self.local = local;
        let mut bounds = [law.bound(0), law.bound(1)];
        if let (Role::Friction, Gradient::Freedom(freedom, _)) = (law.role, gradient) {
            bounds = [bounds[0] - numbers.more_friction[freedom], bounds[1] + numbers.more_friction[freedom]];
        }
        let (along, gain) = (self.keep(gradient), law.damping + law.stiffness.times(length));
        let (force, side, is_stop) = (law.force, locals[local].side, matches!(law.role, Role::Stop { .. }));
        let force =
            if is_stop && matches!(gradient, Gradient::Triad(..)) { force + self.last } else { force };
        let (staged, later) = (Var::ZERO, (side, force));
        self.laws.bounded.push(Bounded {
            along,
            local,
            slot,
            force,
            gain,
            bounds,
            is_stop,
            side,
            staged,
            later,
        });
    }

    /// The step's own note of the force between bodies that comes next, if it has tracked that.
    fn known_next(&self) -> Option<&crate::step::implicit::placement::Tracked> {
        self.newton?.placed.tracked.get(self.laws.tracked.len()).filter(|known| known.slot == self.used)
    }

    fn track(&mut self, measure: &Measure<Var>, rate: Var, law: Law<Var>) {
        let (known, value) = (self.known_next().copied(), measure.value.unwrap_or(Var::ZERO));
        let (slot, model, length) = (self.next_slot(), self.context.model, self.context.problem.length);
        let (Some(newton), Some(known)) = (self.newton, known) else {
            let known = self.context.problem.from.state.memory.slots.get(slot);
            return self.slots[slot].value = value.at(known.map_or(value.value, |known| known.value));
        };
        let mut tracked = Tracked {
            along: self.keep(measure.gradient),
            slot,
            place: known.place,
            value,
            rate,
            drift: measure.drift,
            force: law.force,
            gain: law.damping + law.stiffness.times(length),
            bounds: [law.bound(0), law.bound(1)],
            change: Var::ZERO,
            staged: Var::ZERO,
            impulse: Err(Var::ZERO),
        };
        if known.place == Place::Row {
            let rows = &newton.beside.rows;
            tracked.pose_row(
                (model, &newton.equations),
                (rows, &rows.groups[known.group]),
                length,
                Var::ZERO,
                self.system,
            );
            self.group = known.group + 1;
        } else {
            self.system.load(model, &tracked.along, law.clamped().times(length));
        }
        if known.place == Place::Block {
            self.system.gains.push((tracked.along.clone(), tracked.gain.times(length)));
        }
        self.laws.tracked.push(tracked);
    }

    /// The length of a route, and how fast it shortens.
    #[inline(never)]
    fn follow(&mut self, route: &Route) -> [Var; 2] {
        let (Context { problem, model, .. }, guess) =
            (self.context, (&self.guess.frames, self.q, self.rates));
        match self.newton {
            Some(newton) => self.laws.paths.next(model, newton, route, guess, problem.length),
            None => [
                self.laws.paths.length(route, (&problem.from.frames, &problem.from.state.q), guess),
                Var::ZERO,
            ],
        }
    }

    #[inline(never)]
    fn pull(&mut self, [length, shortening]: [Var; 2], law: Law<Var>) {
        let (model, time) = (self.context.model, self.context.problem.length);
        if let (Some(newton), None) = (self.newton, self.known_next()) {
            let gain = (law.damping + law.stiffness.times(time)).times(time);
            self.laws.paths.load(newton, shortening, [law.force.times(time), gain], &mut self.system.torques);
            self.next_slot();
            return;
        }
        let ends = self.newton.map_or_else(Vec::new, |newton| self.laws.paths.ends(model, newton));
        self.track(&Measure::new(Gradient::Ends(&ends), -length), shortening, law);
    }

    /// Lets all elements act, and the springs and the friction that a change of parameters would add.
    #[inline(never)]
    fn pose(&mut self, z: &[Var], inertia: &[f64], setpoints: usize) {
        let Context { problem, model, numbers, given, .. } = self.context;
        let (step, Laws { rest, anchors, .. }) = (problem.step, &mut *self.laws);
        let early = if setpoints == 0 { step.dt } else { problem.horizon - problem.elapsed };
        given.before(model, step.remaining + early, rest, anchors);
        let stage = element::Stage {
            length: problem.length,
            elapsed: problem.elapsed,
            start: [&problem.from.state.q, &problem.from.state.v],
            inertia,
            rest_rates: &step.ramp.rest_rates,
            anchor_twists: &step.ramp.anchor_twists,
        };
        let (frames, q, setpoints) = (&self.guess.frames, self.q, problem.setpoints[setpoints]);
        let scene = Scene { model, frames, q, z, setpoints, stage: Some(&stage) };
        model.elements.act(false, &scene, self);
        if !numbers.is_varied || self.newton.is_none() {
            return;
        }
        for &block in &model.blocks {
            JointSpring(block).measure(false, &scene, self, |sink, freedom, measure| {
                let (stiffness, stretch) =
                    (numbers.more_stiffness[freedom], measure.value.unwrap_or(Var::ZERO));
                let law = Law::constant(stiffness.times(-stretch.value), Role::Passive);
                sink.place_in_joint(measure.gradient, Law { stiffness, ..law });
            });
        }
    }
}

impl Sink<Var> for Posing<'_> {
    #[inline(never)]
    fn rate(&self, measure: &Measure<Var>) -> Var {
        let Context { problem, model, from, via, .. } = self.context;
        match (measure.gradient, measure.value, from.slots.get(self.used)) {
            (Gradient::Ends(_), Some(value), Some(start)) => {
                let ahead = via.map_or(Var::ZERO, |via| via.slots[self.used].rate.times(problem.lead()));
                (value - start.value - ahead).times(1.0 / problem.length) - measure.drift
            }
            (Gradient::Ends(ends), ..) => ends.iter().fold(Var::ZERO, |sum, &(end, side)| {
                sum + match end {
                    End::Link(link) => {
                        side.dot(self.motion[link].motion_at(-self.guess.frames.links[link].com))
                    }
                    End::Joint(_) => end.rate(model, side, &[], self.rates),
                }
            }),
            (gradient, ..) => rate(gradient, model, &[], self.rates),
        }
    }

    #[inline(never)]
    fn exert(&mut self, measure: &Measure<Var>, law: Law<Var>) -> f64 {
        match measure.gradient {
            Gradient::Ends(_) => self.track(measure, self.rate(measure), law),
            gradient => self.place_in_joint(gradient, law),
        }
        self.last.value
    }

    #[inline(always)]
    fn exert_along(&mut self, route: &Route, _: &Scene<Var>, law: impl FnOnce(Var, Var, f64) -> Law<Var>) {
        let [length, shortening] = self.follow(route);
        self.pull([length, shortening], law(length, -shortening, 0.0));
    }

    #[inline(never)]
    fn stiffen(&mut self, gradient: Gradient<Var>, mut stiffness: Var) {
        let (Some(newton), model, length) = (self.newton, self.context.model, self.context.problem.length)
        else {
            return;
        };
        if self.last.value != 0.0 {
            stiffness = stiffness * self.last.times(1.0 / self.last.value);
        }
        let inertia = stiffness.times(length * length);
        let Gradient::Ends(ends) = gradient else { return self.resist(gradient, inertia) };
        let mut moving = ends.iter().filter(|(end, _)| end.link() != model.world());
        if matches!((moving.next(), moving.next()), (Some((End::Link(_), _)), None)) {
            return self.resist(gradient, inertia);
        }
        let rows = &newton.beside.rows;
        let is_own = |group: &&Group| {
            let is_same = |((end, side), (own, varied)): ((&End, &Wrench), &(End, Wrench<Var>))| {
                let mut entries = side.to_array().into_iter().zip(varied.to_array());
                end == own && entries.all(|(known, own)| (known - own.value).abs() <= 1e-6)
            };
            group.source == Source::Stiffness
                && rows.ends(group).iter().zip(rows.sides(group, 0)).zip(ends).all(is_same)
        };
        if let Some(group) = rows.groups.get(self.group).filter(is_own) {
            let ends = self.system.keep(model, ends);
            self.system.hold(
                (model, &newton.equations),
                (rows, group, 0),
                ends,
                [Var::ZERO, Var::ONE / inertia],
            );
            self.group += 1;
        }
    }

    fn passes_over(&mut self) -> bool {
        let Some(newton) = self.newton else { return false };
        let mut later = newton.equations.locals[self.local..].iter().filter_map(|local| local.slot);
        let is_spared = later.find(|&slot| slot >= self.used) != Some(self.used);
        self.used += usize::from(is_spared);
        is_spared
    }

    fn last_rate(&self, index: usize) -> f64 {
        self.laws.last_rates.get(index).copied().unwrap_or(0.0)
    }

    fn evolve(&mut self, index: usize, rate: Var) {
        self.laws.z_rates[index] = rate;
    }

    fn read(&self, quantity: Quantity, value: f64) -> Var {
        let Context { numbers, given, from, .. } = self.context;
        let own = match quantity {
            Quantity::Command(index) => given.inputs[1][index],
            Quantity::Rest(index) => self.laws.rest[index],
            Quantity::Anchor(index, entry) => self.laws.anchors[index][entry],
            Quantity::AnchorTwist(index, entry) => {
                given.anchor_rates.get(index).map_or(Var::ZERO, |back| -back.to_array()[entry])
            }
            Quantity::Start(index) => from.q[index],
            Quantity::Muscle(index, entry) => numbers.muscles[index][entry],
        };
        own.at(value)
    }
}

impl Stage {
    /// The slots of the start, with the values that its frames give the measures.
    pub fn survey(&mut self, context: Context, inertia: &[f64]) -> Vec<Slot> {
        let (from, mut slots) = (context.from, context.from.slots.clone());
        let (Self { system, laws, bodies, .. }, (used, local, group)) = (self, (0, 0, 0));
        laws.clear(from.z.len());
        system.unload();
        system.diagonal.fill(Var::ZERO);
        bodies.motion.fill(Twist::ZERO);
        let (guess, motion, rates, q, last) =
            (&from.moved, &bodies.motion[..], &from.v[..], &from.q[..], Var::ZERO);
        Posing {
            context,
            newton: None,
            guess,
            motion,
            rates,
            q,
            system,
            laws,
            slots: &mut slots,
            used,
            local,
            group,
            last,
        }
        .pose(&from.z, inertia, 0);
        slots
    }

    pub fn pose_elements(&mut self, context: Context, newton: &Newton, to: &mut Spot) {
        let Self { system, laws, bodies, guess, rates, given_state, .. } = self;
        let is_closure = |group: &Group| {
            matches!(group.source, Source::Loop(_) | Source::Coupling(_) | Source::Rolling(_))
        };
        laws.clear(given_state.len());
        laws.paths.begin_guess(context.model, newton, &to.q);
        let mut posing = Posing {
            context,
            newton: Some(newton),
            guess,
            motion: &bodies.motion,
            rates,
            q: &to.q,
            system,
            laws,
            slots: &mut to.slots,
            used: 0,
            local: 0,
            group: newton.beside.rows.groups.partition_point(is_closure),
            last: Var::ZERO,
        };
        posing.pose(given_state, &newton.inertia, 1);
        laws.last_rates.clone_from(&newton.placed.z_rates);
        laws.paths.place(context.model, newton, system);
        let (length, ends) = (context.problem.length, &newton.equations.rates);
        add_first_friction(context, |freedom| -length * sign(rates[freedom].value + ends[freedom]), system);
    }

    pub fn project_elements(&mut self, context: Context, known: Projected, to: &Spot) {
        let (Self { system, laws, allowed, rates, staged, .. }, model) = (self, context.model);
        let (length, Projected { equations, beside, .. }) = (context.problem.length, known);
        for own in &mut laws.bounded {
            let side = equations.locals[own.local].side;
            let loss = match (own.side, side) {
                (None, _) if own.is_stop => own.gain * system.rate(model, &own.along, &[], rates),
                (Some(_), None) => {
                    own.staged - own.force + own.gain * system.rate(model, &own.along, &[], staged)
                }
                _ => Var::ZERO,
            };
            own.later = (side, own.staged - loss);
            match side {
                None => {
                    system.load(model, &own.along, loss.times(-length));
                    system.gains.push((own.along.clone(), own.gain.times(length)));
                }
                Some(bound) if side != own.side => {
                    system.load(model, &own.along, (own.bounds[bound] - own.staged).times(length))
                }
                Some(_) => {}
            }
        }
        if known.is_second {
            laws.paths.resist(known.paths, |freedom| to.v[freedom] - rates[freedom], &mut system.torques);
        }
        let mut groups =
            beside.projected.groups.iter().filter(|group| matches!(group.source, Source::Element(_)));
        for own in &mut laws.tracked {
            let (twists, rates) = match own.place {
                Place::Nowhere if known.is_second => (&to.twists, &to.v),
                _ => (&*allowed, &*rates),
            };
            let change = system.rate(model, &own.along, twists, rates) - own.rate;
            if own.place != Place::Row {
                let staged = own.force_after(if own.place == Place::Block { own.change } else { Var::ZERO });
                system.load(model, &own.along, (own.force_after(change) - staged).times(length));
            } else if let Some(group) = groups.next() {
                system.load(model, &own.along, -own.staged);
                own.pose_row((model, equations), (&beside.projected, group), length, change, system);
            }
        }
        let turn = |freedom: usize| {
            sign(rates[freedom].value) - sign(rates[freedom].value + equations.rates[freedom])
        };
        add_first_friction(context, |freedom| length * turn(freedom), system);
    }
}

fn sign(rate: f64) -> f64 {
    if rate == 0.0 { 0.0 } else { rate.signum() }
}

/// On a coordinate without dry friction, the first trace of it would slip. `impulse` is that of a unit of it.
fn add_first_friction(
    Context { model, numbers, .. }: Context,
    impulse: impl Fn(usize) -> f64,
    system: &mut System,
) {
    if numbers.is_varied {
        let mut present = model.elements.friction.iter().map(|friction| friction.freedom).peekable();
        for freedom in (0..model.nv).filter(|freedom| present.next_if_eq(freedom).is_none()) {
            system.torques[freedom] += numbers.more_friction[freedom].times(impulse(freedom));
        }
    }
}

impl Laws {
    fn clear(&mut self, states: usize) {
        self.bounded.clear();
        self.tracked.clear();
        self.z_rates.clear();
        self.z_rates.resize(states, Var::ZERO);
    }

    /// Adds the forces with bounds to a stage's system, with the pressed stops of plain coordinates last.
    pub fn bound(&mut self, model: &Model, length: f64, system: &mut System) {
        for pressed in [false, true] {
            for own in self.bounded.iter().filter(|own| own.pressed().is_some() == pressed) {
                if let Some(force) =
                    own.side.map_or(Some(own.force), |side| Some(own.bounds[side]).filter(|_| !own.is_stop))
                {
                    system.load(model, &own.along, force.times(length));
                }
                if own.side.is_none() {
                    system.gains.push((own.along.clone(), own.gain.times(length)));
                }
            }
            if !pressed {
                self.unstopped.0.clone_from(&system.torques);
                self.unstopped.1 = system.gains.len();
            }
        }
    }

    /// Finds the force of each pressed stop as that which the rest lacks. Its stiffness times its depth has too few
    /// digits.
    pub fn weigh_stops(&mut self, posed: Posed, system: &mut System) {
        if self.bounded.iter().all(|own| own.pressed().is_none()) {
            return;
        }
        std::mem::swap(&mut system.torques, &mut self.unstopped.0);
        system.gains.truncate(self.unstopped.1);
        system.balance(posed);
        for own in &mut self.bounded {
            if let Some((freedom, torque)) = own.pressed() {
                own.staged = system.residuals[freedom].times(-1.0 / (torque * posed.context.problem.length));
            }
        }
    }

    /// Takes in a stage's solve.
    pub fn note(&mut self, model: &Model, length: f64, system: &System, slots: &mut [Slot]) {
        for own in &mut self.bounded {
            own.staged = match own.side {
                Some(side) => own.bounds[side],
                None => own.force - own.gain * system.rate(model, &own.along, &[], &system.solution),
            };
            slots[own.slot].force = own.staged;
        }
        for own in &mut self.tracked {
            own.change = system.rate(model, &own.along, &system.twists, &system.solution);
            own.staged = own.impulse(system);
            slots[own.slot].force = match own.place {
                Place::Row => own.staged.times(1.0 / length),
                _ => own.force_after(own.change),
            };
        }
    }

    /// Leaves in the projected `end` what the next stage needs.
    pub fn remember(&self, model: &Model, length: f64, system: &System, end: &mut Spot) {
        for own in &self.bounded {
            end.slots[own.slot].force = match own.later {
                (Some(side), _) => own.bounds[side],
                (None, force) => force - own.gain * system.rate(model, &own.along, &[], &system.solution),
            };
        }
        for own in &self.tracked {
            let rate = system.rate(model, &own.along, &end.twists, &end.v);
            let force = match own.place {
                Place::Row => own.impulse(system).times(1.0 / length),
                _ => own.force_after(rate - own.rate),
            };
            end.slots[own.slot] =
                Slot { value: own.value + own.change.times(length), rate: rate + own.drift, force };
        }
    }
}
