//! The shadow of [`crate::step::implicit::newton`].

use super::bodies::Bodies;
use super::contacts::Touches;
use super::elements::Laws;
use super::system::{Phase, Posed, System};
use super::{Context, Slot, Spot};
use crate::closure::Action;
use crate::derivatives::moved::{Moved, motion_at};
use crate::derivatives::tape::{Recorder, Var};
use crate::element::Gradient;
use crate::joint::Chart;
use crate::model::Model;
use crate::real::Real;
use crate::rows::{End, Rows, Source};
use crate::spatial::{Twist, Vec3, Wrench};
use crate::step::chord::largest_turn;
use crate::step::implicit::Tension;
use crate::step::implicit::equations::Equations;
use crate::step::implicit::newton::Newton;
use crate::tolerances::{LARGEST_CORRECTION, YIELDING};

#[derive(Clone)]
pub struct Stage {
    pub guess: Moved,
    /// `u*`, and `q̃`, `z̃` and the armature's `ṽ`.
    pub rates: Vec<Var>,
    origin: Vec<Var>,
    pub given_state: Vec<Var>,
    given_rates: Vec<Var>,
    pub bodies: Bodies,
    pub laws: Laws,
    pub touches: Touches,
    pub system: System,
    /// The links' twists that `u*` gives: at the guess, or in the projection at the end. Then also about their centres.
    pub allowed: Vec<Twist<Var>>,
    pub central: Vec<Twist<Var>>,
    /// The matrix's diagonal without the geometric stiffness, and how many gains there are besides those with bounds.
    pub slack_diagonal: Vec<Var>,
    pub lasting_gains: usize,
    /// The last solve's `δ` and impulses, while the projection has the system.
    pub staged: Vec<Var>,
    /// The largest turn of a body in that correction.
    turn: Var,
}

#[inline(never)]
pub fn advance(model: &Model, q: &mut [Var], v: &[Var], time: f64) {
    model.advance(q, v, Var::of(time));
}

/// Whether anything besides contacts reads the links' rotations.
fn reads_rotations(Context { problem, model, .. }: Context) -> bool {
    model.elements.on_bodies(false)
        || !model.loops.is_empty()
        || !model.rollings.is_empty()
        || !problem.step.wrenches.is_empty()
}

impl Stage {
    pub fn new(model: &Model) -> Self {
        let (rates, twists) = (vec![Var::ZERO; model.nv], model.per_link(Twist::ZERO));
        Self {
            guess: Moved::new(model),
            origin: Vec::new(),
            given_state: Vec::new(),
            given_rates: rates.clone(),
            rates,
            bodies: Bodies::new(model),
            laws: Laws::default(),
            touches: Touches::default(),
            system: System::new(model),
            central: twists.clone(),
            allowed: twists,
            slack_diagonal: Vec::new(),
            lasting_gains: 0,
            staged: Vec::new(),
            turn: Var::ZERO,
        }
    }

    pub fn begin(&mut self, context: Context, to: &mut Spot) {
        let Context { problem, model, from, via, .. } = context;
        let last = via.unwrap_or(from);
        to.trend.copy_from_slice(&last.trend);
        to.tensions.copy_from_slice(&last.tensions);
        to.slots.clone_from(&last.slots);
        to.slots.resize(to.slots.len().max(problem.memory().slots.len()), Slot::default());
        to.fault.clone_from(&last.fault);
        self.origin.clone_from(&from.q);
        self.given_rates.copy_from_slice(&from.v);
        self.given_state.clone_from(&from.z);
        if let Some(first) = via {
            let reach = problem.lead() / problem.length;
            advance(model, &mut self.origin, &first.v, problem.lead());
            self.given_state.iter_mut().zip(&first.z).for_each(|(z, &later)| *z += (later - *z).times(reach));
            for (freedom, given) in self.given_rates.iter_mut().enumerate() {
                let change = first.v[freedom] - *given;
                *given += change.times(reach);
                self.rates[freedom] =
                    if first.is_forgotten[freedom] { first.v[freedom] } else { *given + change };
            }
        } else {
            for (freedom, rate) in self.rates.iter_mut().enumerate() {
                *rate = from.v[freedom] + from.trend[freedom].times(problem.length);
            }
        }
        self.bodies.begin(context);
        self.laws.paths.begin_stage();
        self.laws.last_rates.clone_from(&problem.memory().z_rates);
        self.touches.begin(via.is_some());
    }

    /// Moves `to.q` to where the rates lead, which the step has found and placed at the frames `known`.
    pub fn follow(
        &mut self,
        context: Context,
        newton: &Newton,
        known: &crate::kinematics::Frames,
        to: &mut Spot,
    ) {
        let Context { problem, model, numbers, .. } = context;
        self.rates.iter_mut().zip(&newton.chord.rates).for_each(|(rate, &known)| *rate = rate.at(known));
        to.q.copy_from_slice(&self.origin);
        advance(model, &mut to.q, &self.rates, problem.length);
        to.q.iter_mut().zip(&newton.chord.q).for_each(|(entry, &known)| *entry = entry.at(known));
        to.moved.place(model, known, &to.q, &|link| numbers.bodies[link].com);
    }

    /// One iteration, whose matrix has these `tensions` and this strength of `drag`.
    pub fn solve(
        &mut self,
        recorder: &mut Recorder,
        context: Context,
        newton: &Newton,
        (tensions, drag): (&[Tension], f64),
        to: &mut Spot,
    ) {
        let (Context { problem, model, numbers, given, .. }, length) = (context, context.problem.length);
        self.follow(context, newton, &newton.guess, to);
        std::mem::swap(&mut self.guess, &mut to.moved);
        if reads_rotations(context) {
            self.guess.vary_rotations();
        }
        let Self { guess, rates, bodies, system, .. } = self;
        system.unload();
        system.ends.clear();
        system.gains.clear();
        system.levers.clear();
        bodies.assemble(context, guess, &newton.inertial.motion, &mut system.momenta);
        for (site, wrench) in problem.step.wrenches {
            system.wrenches[site.link] += (*wrench * length).lift().force_from(guess.frames.lever(site));
        }
        for freedom in 0..model.nv {
            let (armature, damping) = (numbers.armature[freedom], numbers.damping[freedom].times(length));
            let pull = given.pulls.get(freedom).map_or(Var::ZERO, |&pull| pull);
            let lags = [self.given_rates[freedom] - rates[freedom], pull - rates[freedom], Var::of(length)];
            system.torques[freedom] = Var::dot([armature, damping, given.inputs[0][freedom]], lags);
            system.diagonal[freedom] = armature + damping;
        }
        if !model.rollings.is_empty() {
            guess.twists(model, rates, &mut self.allowed);
        }
        let (equations, beside) = (&newton.equations, &newton.beside);
        self.close(model, (beside.closures.as_ref(), &beside.rows, equations), to, Phase::Stage, length);
        self.pose_elements(context, newton, to);
        if drag > 0.0 {
            self.drag(context, drag, to);
        }
        self.slack_diagonal.clone_from(&self.system.diagonal);
        self.stiffen(context, tensions, to);
        self.lasting_gains = self.system.gains.len();
        self.laws.bound(model, length, &mut self.system);
        if let Some(contacts) = &beside.contacts {
            self.pose_contacts(recorder, context, newton, contacts, to);
        }

        let Self { guess, bodies, system, .. } = self;
        let posed = Posed { context, guess, motion: &bodies.motion, phase: Phase::Stage };
        if !system.solve(recorder, posed, &newton.guess, equations) {
            to.fault.get_or_insert_with(|| "it has a force whose slopes are not known".into());
        }
        guess.twists(model, &system.solution, &mut system.twists);
        self.laws.note(model, length, system, &mut to.slots);
        self.correct(model, equations, length);
    }

    /// Adds the rows of the loops, couplings and rolling contacts. Their impulses come first in the solution.
    pub fn close(
        &mut self,
        model: &Model,
        (closures, rows, equations): (Option<&crate::closure::Rows>, &Rows, &Equations),
        to: &Spot,
        phase: Phase,
        length: f64,
    ) {
        let Some(closures) = closures else { return };
        let Self { guess, system, allowed, rates, staged, turn, .. } = self;
        let mut opening = Var::ZERO;
        let frames = if phase == Phase::Stage { &guess.frames } else { &to.moved.frames };
        let mut places = rows.groups.iter().flat_map(|group| (0..group.rows.len()).map(move |k| (group, k)));
        closures.vary(model, frames, &to.q, &mut |row| {
            let Some((group, k)) = places.next() else { return };
            let ends = match row.action {
                Action::Links(ends) => ends.map(|(link, side)| (End::Link(link), side)),
                Action::Freedoms(terms) => terms.map(|(freedom, factor)| {
                    let (link, mut torques) = (model.link_of_freedom[freedom], [Var::ZERO; 6]);
                    torques[freedom - model.links[link].v] = factor;
                    (End::Joint(link), Wrench::from_slice(&torques))
                }),
            };
            let value = match phase == Phase::Projection || matches!(group.source, Source::Rolling(_)) {
                true => super::system::rate(Gradient::Ends(&ends), model, allowed, rates),
                false => row.error.times(1.0 / length),
            };
            // A row that the stage leaves to the others has a compliance at which it exerts nothing.
            let (known, ends) = (&rows.rows[group.rows.start + k], system.keep(model, &ends));
            let terms = [
                if known.compliance > 0.0 { Var::of(known.value) } else { value },
                Var::of(known.compliance),
            ];
            let place = system.hold((model, equations), (rows, group, k), ends, terms);
            if phase == Phase::Projection {
                system.leave_in(staged[place].value);
            }
            opening = if k == 0 { row.error.abs() } else { opening.at_least(row.error.abs()) };
            if k + 1 == group.rows.len() {
                system.soften(
                    k + 1,
                    if phase == Phase::Stage { opening.at_most(Var::ONE) } else { *turn }.times(YIELDING),
                );
            }
        });
    }

    /// As [`crate::step::chord::Chord::correct`].
    fn correct(&mut self, model: &Model, equations: &Equations, length: f64) {
        let (Self { rates, system, turn, .. }, worst) =
            (self, largest_turn(model, &equations.twists, length));
        *turn = system.twists[worst.link].angular.norm().times(length);
        let scale = (worst.size > LARGEST_CORRECTION).then(|| Var::of(LARGEST_CORRECTION) / *turn);
        for block in &model.blocks {
            let (rates, correction) = (&mut rates[block.freedoms()], &system.solution[block.freedoms()]);
            let six = |entries: &[Var]| match block.chart {
                Chart::Rigid => Twist::from_slice(entries),
                _ => Twist::rotation(Vec3::from_slice(entries)),
            };
            let mut change = [correction[0]; 6];
            if block.chart != Chart::Line {
                let (step, own) = (six(rates) * Var::of(length), six(correction));
                change = (own + step.bracket(own * Var::of(0.5) + step.bracket(own) * Var::of(1.0 / 12.0)))
                    .to_array();
            }
            for ((rate, change), inertia) in rates.iter_mut().zip(change).zip(&model.joint_inertia[block.v..])
            {
                if inertia.is_finite() {
                    *rate += scale.map_or(change, |scale| scale * change);
                }
            }
        }
    }

    /// Ends the iteration at the point `known`, after an `impact` or not.
    pub fn finish(
        &mut self,
        context: Context,
        newton: &Newton,
        (known, impact): (&crate::step::state::Point, bool),
        to: &mut Spot,
    ) {
        let (Context { problem, model, from, via, .. }, memory) = (context, &known.state.memory);
        self.measure_tensions(context, &memory.tensions, to);
        let posed = Posed { context, guess: &self.guess, motion: &self.bodies.motion, phase: Phase::Stage };
        self.laws.weigh_stops(posed, &mut self.system);
        self.follow(context, newton, &known.frames, to);
        if !model.loops.is_empty() || !model.rollings.is_empty() {
            to.moved.vary_rotations();
        }
        for (freedom, trend) in to.trend.iter_mut().enumerate() {
            if via.is_none() {
                *trend = (self.rates[freedom] - from.v[freedom]).times(1.0 / problem.length);
            }
            to.is_forgotten[freedom] = memory.trend[freedom] == 0.0 && (trend.value != 0.0 || impact);
            *trend = if to.is_forgotten[freedom] { Var::ZERO } else { trend.at(memory.trend[freedom]) };
        }
        for (index, z) in to.z.iter_mut().enumerate() {
            let (free, known) = (
                self.given_state[index] + self.laws.z_rates[index].times(problem.length),
                known.state.z[index],
            );
            // An entry that was brought back into its range stays there.
            *z = if (free.value - known).abs() <= 1e-9 * (1.0 + known.abs()) {
                free.at(known)
            } else {
                Var::of(known)
            };
        }
        let Self { guess, bodies, system, allowed, central, .. } = self;
        bodies.absorb(guess, &system.twists);
        to.moved.twists(model, &self.rates, allowed);
        for (link, frame) in to.moved.frames.links[..model.world()].iter().enumerate() {
            central[link] = motion_at(allowed[link], frame.com);
        }
        bodies.mismatch(context, [guess, &to.moved], central, &mut system.momenta);
        self.staged.clone_from(&system.solution);
        if impact {
            system.levers.clear();
            system.diagonal.clone_from(&self.slack_diagonal);
        }
    }
}
