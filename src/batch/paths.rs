//! All of a skeleton's muscles at one state, and the loads of given tensions.

use crate::element::Muscle;
use crate::kinematics::Frames;
use crate::model::{Model, Site};
use crate::path::{Trace, fold};
use crate::spatial::{Pose, Twist, Wrench};

/// Scratch for what is asked about muscles outside a simulation.
#[derive(Clone, Debug)]
pub struct Paths {
    pub frames: Frames,
    pub trace: Trace,
    twists: Vec<Twist>,
    leaders: Vec<(usize, usize, f64)>,
    on_links: Vec<Wrench>,
    /// After [`Self::load`], the wrenches that were given and those of the paths.
    pub wrenches: Vec<(Site, Wrench)>,
    /// After [`Self::load`], what the paths put on the coordinates directly.
    pub torques: Vec<f64>,
}

impl Paths {
    pub fn new(model: &Model) -> Self {
        Self {
            frames: Frames::new(model),
            trace: Trace::default(),
            twists: model.per_link(Twist::ZERO),
            leaders: Vec::new(),
            on_links: model.per_link(Wrench::ZERO),
            wrenches: Vec::new(),
            torques: vec![0.0; model.nv],
        }
    }

    /// Calls `visit(index, muscle, trace, rate)` for each muscle. An empty `v` is rest.
    pub fn each_muscle(
        &mut self,
        model: &Model,
        [q, v]: [&[f64]; 2],
        mut visit: impl FnMut(usize, &Muscle, &Trace, f64),
    ) {
        self.frames.place(model, q);
        if !v.is_empty() {
            self.frames.twists(model, v, &mut self.twists);
        }
        for (index, muscle) in model.elements.muscles.iter().enumerate() {
            self.trace.follow(&muscle.route, &self.frames.links, q);
            let rate = if v.is_empty() { 0.0 } else { self.trace.rate(&muscle.route, &self.twists, v) };
            visit(index, muscle, &self.trace, rate);
        }
    }

    /// Fills `z` with the state from which a run starts: each muscle's initial activation, and fibres in equilibrium.
    pub fn initial_state(&mut self, model: &Model, [q, v]: [&[f64]; 2], z: &mut [f64]) {
        z.copy_from_slice(&model.resting_state);
        self.each_muscle(model, [q, v], |_, muscle, trace, rate| {
            let activation = muscle.law.activation.bounded(muscle.law.activation.initial);
            let state = [activation, muscle.law.equilibrium(activation, trace.length, rate).fibre_length];
            z[muscle.state..][..muscle.states()].copy_from_slice(&state[..muscle.states()]);
        });
    }

    /// Fills `arms`, which come in as zeros, with a row of `nv` for each muscle. Couplings are followed.
    pub fn moment_arms(
        &mut self,
        model: &Model,
        q: &[f64],
        arms: &mut [f64],
        mut visit: impl FnMut(usize, &Trace),
    ) {
        self.frames.place(model, q);
        model.leaders(q, &mut self.leaders);
        for (index, muscle) in model.elements.muscles.iter().enumerate() {
            let row = &mut arms[index * model.nv..][..model.nv];
            self.trace.follow(&muscle.route, &self.frames.links, q);
            self.trace.moment_arms(model, &muscle.route, &self.frames, |freedom, part| row[freedom] += part);
            fold(&self.leaders, row);
            visit(index, &self.trace);
        }
    }

    /// Finds the loads of the muscles' `tensions`.
    pub fn load(&mut self, model: &Model, q: &[f64], tensions: &[f64], given: &[(Site, Wrench)]) {
        self.frames.place(model, q);
        self.on_links.fill(Wrench::ZERO);
        self.torques.fill(0.0);
        for (muscle, &tension) in model.elements.muscles.iter().zip(tensions) {
            self.trace.follow(&muscle.route, &self.frames.links, q);
            self.trace.apply(&muscle.route, tension, &mut self.on_links, &mut self.torques);
        }
        self.wrenches.clear();
        self.wrenches.extend(given);
        let links = self.on_links[..model.world()].iter().enumerate();
        self.wrenches.extend(links.map(|(link, &wrench)| (Site { link, pose: Pose::IDENTITY }, wrench)));
    }
}
