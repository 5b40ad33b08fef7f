//! The one Newton iteration: a stage of backward Euler on the bodies' positions, with the joints closed at its end.
//!
//! From a predicted end, each iteration assembles the system of Hernández et al. at the present guess and solves it
//! on the tree. The unknown is the joints' constant velocity `u*` from the stage's starting place `q̃` to its end.

use super::equations::Equations;
use super::inertia::Inertial;
use super::placement::{Placed, Placement};
use super::rows::Beside;
use super::tension;
use crate::apart;
use crate::contact::Iterate;
use crate::element::{Power, Role, Scene, Stage, Stop};
use crate::error::Result;
use crate::joint::Chart;
use crate::kinematics::Frames;
use crate::model::{Model, Setpoints};
use crate::spatial::{Twist, Vec3, Wrench};
use crate::step::chord::Chord;
use crate::step::pieces::{Notes, Parting, Step};
use crate::step::state::{Energy, Memory, Point};
use crate::step::warnings::Doubt;

/// One stage.
#[derive(Clone, Copy)]
pub struct Problem<'a> {
    pub step: &'a Step<'a>,
    /// Where the step starts and, for a second stage, where the first one ended.
    pub from: &'a Point,
    pub via: Option<&'a Point>,
    /// At `from` and at the stage's end.
    pub setpoints: [&'a Setpoints; 2],
    /// As in [`Iterate`].
    pub length: f64,
    pub elapsed: f64,
    pub horizon: f64,
    pub second_order: bool,
}

impl<'a> Problem<'a> {
    /// How far ahead of `from` the stage starts, in seconds.
    #[inline(always)]
    pub fn lead(&self) -> f64 {
        self.elapsed - self.length
    }

    /// What the stage before left.
    pub fn memory(&self) -> &'a Memory {
        &self.via.unwrap_or(self.from).state.memory
    }

    pub fn energies(&self, end: &Point) -> [Energy; 2] {
        [self.from.energy(self.step.model, self.setpoints[0]), end.energy(self.step.model, self.setpoints[1])]
    }

    /// The part of the change between these `energies` that the books do not explain.
    pub fn unexplained(&self, end: &Point, [before, after]: [Energy; 2]) -> f64 {
        let (first, last) = (self.from.state.books, end.state.books);
        (after.total() - before.total()) - (last.supplied - first.supplied) + (last.lost - first.lost)
    }

    #[inline(always)]
    pub(super) fn iterate(&self, guess: &'a Frames, inertial: &'a Inertial) -> Iterate<'a> {
        let Self { step, from, via, length, elapsed, horizon, second_order, .. } = *self;
        let (start, initial, motion, lead) =
            (&from.frames, &from.twists, &inertial.motion, via.map(|_| &inertial.lead[..]));
        Iterate {
            model: step.model,
            length,
            elapsed,
            horizon,
            second_order,
            start,
            initial,
            guess,
            motion,
            lead,
        }
    }
}

/// What happened in a stage that converged.
#[derive(Clone, Copy, Debug, Default)]
pub struct Outcome {
    /// Shapes struck each other, or a joint its stop.
    pub impact: bool,
    /// An overlap, of shapes or at a stop, is being undone.
    pub easing: bool,
    /// In a second stage: a stop, a friction, a motor or a contact is not as it was in the first.
    pub switched: bool,
    pub parting: Option<Parting>,
    pub turns_far: bool,
    /// The link that needed the most drag.
    pub drag: Option<usize>,
    pub doubts: [Option<Doubt>; 3],
}

impl Outcome {
    pub fn is_smooth(&self) -> bool {
        !self.impact && !self.switched && self.drag.is_none()
    }

    /// Notes a stage that stands for this `share` of the step, and that ended at `end`.
    #[inline(always)]
    pub fn note(&self, end: &Point, share: f64, notes: &mut Notes) -> Result<()> {
        notes.was_rough |= !self.is_smooth() || self.turns_far;
        if let Some(parting) = self.parting {
            let before = notes.parting.map_or(0.0, |parting| parting.joules);
            notes.parting = Some(Parting { joules: before + parting.joules, ..parting });
        }
        notes.report.drag_steps += u64::from(self.drag.is_some());
        notes
            .doubts
            .extend(self.doubts.iter().flatten().copied().chain(self.drag.map(|link| Doubt::Drag { link })));
        notes.touched.add(&end.state.memory.contacts, share)
    }
}

#[derive(Clone)]
pub struct Newton {
    /// The inertia that each coordinate carries.
    pub inertia: Vec<f64>,
    /// At the guess of the stage's end that was last solved at.
    pub(super) guess: Frames,
    pub(super) chord: Chord,
    /// `q̃` and `z̃`, and the armature's `ṽ`.
    pub(super) origin: Vec<f64>,
    pub(super) given_state: Vec<f64>,
    given_rates: Vec<f64>,
    pub(super) inertial: Inertial,
    pub(super) placed: Placed,
    pub(super) equations: Equations,
    pub(super) beside: Beside,
    /// The links' twists that `u*` gives at the stage's end and, if the projection may be repeated, the momentum that
    /// they have beyond those.
    pub(super) allowed: Vec<Twist>,
    pub(super) surplus: Vec<Wrench>,
    /// Per link, whether its joint's path bends.
    pub(super) bending: Vec<bool>,
    /// The stops of ball joints.
    cones: Vec<Stop>,
    /// The power at the end of the last first stage.
    pub(super) first_power: Power,
    /// Follows the stages while their derivatives are wanted.
    pub(super) shadow: Option<Box<super::Shadow>>,
}

impl Newton {
    pub fn new(model: &Model, inertia: Vec<f64>) -> Self {
        Self {
            inertia,
            guess: Frames::new(model),
            chord: Chord::new(model),
            origin: model.neutral.clone(),
            given_state: model.resting_state.clone(),
            given_rates: vec![0.0; model.nv],
            inertial: Inertial::new(model),
            placed: Placed { z_rates: vec![0.0; model.resting_state.len()], ..Placed::default() },
            equations: Equations::new(model),
            beside: Beside::new(model),
            allowed: model.per_link(Twist::ZERO),
            surplus: Vec::new(),
            bending: model.links.iter().map(|link| link.kind.bends()).collect(),
            cones: model
                .elements
                .limits
                .iter()
                .filter(|stop| stop.block.chart != Chart::Line)
                .copied()
                .collect(),
            first_power: Power::ZERO,
            shadow: None,
        }
    }

    /// Gives a run's placed `start` the values of its measures.
    #[cold]
    pub fn survey(&mut self, step: &Step, setpoints: &Setpoints, start: &mut Point) {
        let (mut memory, time) = (Memory::default(), step.dt);
        let setpoints = [setpoints; 2];
        let problem = Problem {
            step,
            from: start,
            via: None,
            setpoints,
            length: time,
            elapsed: time,
            horizon: time,
            second_order: false,
        };
        self.inertial.motion.fill(Twist::ZERO);
        self.chord.rates.copy_from_slice(&start.state.v);
        self.chord.q.copy_from_slice(&start.state.q);
        self.given_state.clone_from(&start.state.z);
        self.guess.clone_from(&start.frames);
        self.placed.paths.begin_stage();
        self.place_elements(&problem, &mut memory);
        self.placed.survey(&mut memory.slots);
        start.state.memory.slots = memory.slots;
        start.state.memory.has_weak_rows = self.beside.has_weak_rows(step.model, &self.guess);
    }

    /// Sets the stage's starting values, the chord to the first guess of its end, and the `memory` that it starts with.
    #[inline(always)]
    pub(super) fn predict(&mut self, problem: &Problem, memory: &mut Memory) {
        let (start, last, model) = (&problem.from.state, problem.memory(), problem.step.model);
        memory.trend.copy_from_slice(&last.trend);
        memory.tensions.copy_from_slice(&last.tensions);
        memory.age = last.age + 1;
        memory.slots.clone_from(&last.slots);
        memory.closures.clone_from(&last.closures);
        self.placed.z_rates.copy_from_slice(&last.z_rates);
        self.placed.paths.begin_stage();
        self.origin.copy_from_slice(&start.q);
        self.given_rates.copy_from_slice(&start.v);
        self.given_state.clone_from(&start.z);
        if let Some(via) = problem.via {
            let (first, reach) = (&via.state, problem.lead() / problem.length);
            model.advance(&mut self.origin, &first.v, problem.lead());
            self.given_state.iter_mut().zip(&first.z).for_each(|(z, later)| *z += (later - *z) * reach);
            for (freedom, given) in self.given_rates.iter_mut().enumerate() {
                let change = first.v[freedom] - *given;
                *given += change * reach;
                self.chord.rates[freedom] =
                    if last.trend[freedom] == 0.0 { first.v[freedom] } else { *given + change };
            }
        } else {
            self.chord.predict(&start.v, &last.trend, problem.length);
        }
        self.chord.follow(model, &self.origin, problem.length);

        self.beside.begin(problem.via.is_some(), last.has_weak_rows);
    }

    /// The link of a ball joint that turns so far that it may pass right through its cone's stop.
    #[inline(always)]
    pub(super) fn passed_cone(&self, problem: &Problem) -> Option<usize> {
        let model = problem.step.model;
        let turn = |first: usize| problem.elapsed * Vec3::from_slice(&self.chord.rates[first..]).norm();
        let stop =
            self.cones.iter().find(|stop| stop.may_be_passed(&problem.from.state.q, turn(stop.block.v)))?;
        Some(model.link_of_freedom[stop.block.v])
    }

    /// Adds to the bodies' part of the equations at the guess that of the inputs, the joints and the elements.
    #[inline(always)]
    pub(super) fn assemble(&mut self, problem: &Problem, memory: &mut Memory) {
        let (step, length, model) = (problem.step, problem.length, problem.step.model);
        let Equations { joint_rows, wrenches, torques, .. } = &mut self.equations;
        for (site, wrench) in step.wrenches {
            wrenches[site.link] += (*wrench * length).force_from(self.guess.lever(site));
        }
        let [rates, given, inputs, damping, armature, inertia] = [
            &self.chord.rates,
            &self.given_rates,
            step.torques,
            &model.damping,
            &model.armature,
            &model.joint_inertia,
        ]
        .map(|values| &values[..model.nv]);
        for (at, (torque, row)) in torques[..model.nv].iter_mut().zip(&mut joint_rows[..model.nv]).enumerate()
        {
            *torque =
                armature[at] * (given[at] - rates[at]) + length * (inputs[at] - damping[at] * rates[at]);
            *row = [inertia[at] + length * damping[at], 0.0, 0.0];
        }
        tension::stiffen_joints(model, &memory.tensions, &self.chord.q, length * length, joint_rows);
        self.place_elements(problem, memory);
    }

    fn place_elements(&mut self, problem: &Problem, memory: &mut Memory) {
        let Self { guess, chord, inertia, equations, placed, beside, .. } = self;
        let (Problem { step, from, length, elapsed, .. }, model) = (*problem, problem.step.model);
        beside.close(model, (guess, &chord.q, &chord.rates), length, &memory.closures);
        equations.locals.clear();
        placed.clear();
        let (rest_rates, anchor_twists) = (&step.ramp.rest_rates[..], &step.ramp.anchor_twists[..]);
        let stage = Stage {
            length,
            elapsed,
            start: [&from.state.q, &from.state.v],
            inertia,
            rest_rates,
            anchor_twists,
        };
        let (q, z, setpoints) = (&chord.q[..], &self.given_state[..], problem.setpoints[1]);
        let mut placement = Placement {
            problem,
            guess,
            motion: &self.inertial.motion,
            rates: &chord.rates,
            inertia,
            equations,
            rows: &mut beside.rows,
            placed,
            slots: &mut memory.slots,
            used: 0,
        };
        apart!(
            f64,
            model.elements.act(
                false,
                &Scene { model, frames: guess, q, z, setpoints, stage: Some(&stage) },
                &mut placement
            )
        );
        placement.finish();
    }

    /// Whether the last solve pressed a joint on a stop that it came at, and on one that it is being eased back from.
    #[inline(always)]
    pub(super) fn stop_events(&self) -> [bool; 2] {
        let pressed = self.equations.locals.iter().filter(|local| local.side.is_none());
        pressed.fold([false; 2], |[impact, easing], local| match local.role {
            Role::Stop { allowance, struck } => [impact || struck, easing || allowance > 0.0],
            _ => [impact, easing],
        })
    }
}
