//! What the last step solved for, worked out from its two ends when it is asked for.
//!
//! Accelerations and loads are means over the step, so an impact shows as its impulse over `dt`. They hold for every
//! method, and a step only has to remember where it set out from.

mod balance;
mod sensors;

use self::balance::Balance;
use super::Simulation;
use super::state::{Report, State};
use crate::contact::Touching;
use crate::error::Result;
use crate::kinematics::Frames;
use crate::model::{Model, Setpoints, Site, unknown};
use crate::path::Trace;
use crate::spatial::{Twist, Vec3, Wrench};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    Acceleration,
    Reactions,
    ContactWrenches,
    JointTorques,
    MuscleForces,
    Sensors,
}

impl Output {
    const NAMES: [(&str, Self); 6] = [
        ("a", Self::Acceleration),
        ("reactions", Self::Reactions),
        ("contact_wrenches", Self::ContactWrenches),
        ("joint_torques", Self::JointTorques),
        ("muscle_forces", Self::MuscleForces),
        ("sensors", Self::Sensors),
    ];

    pub fn named(names: &[String]) -> Result<Vec<Self>> {
        let one = |name: &String| match Self::NAMES.iter().find(|known| known.0 == name) {
            Some(known) => Ok(known.1),
            None => unknown("output to record", name, Self::NAMES.iter().map(|known| known.0)),
        };
        names.iter().map(one).collect()
    }

    pub fn width(self, model: &Model) -> usize {
        match self {
            Self::Acceleration | Self::JointTorques => model.nv,
            Self::Reactions | Self::ContactWrenches => 6 * model.bodies.len(),
            Self::MuscleForces => model.elements.muscles.len(),
            Self::Sensors => model.probes.sensors.iter().map(|sensor| sensor.reading.width()).sum(),
        }
    }

    /// Of a row that holds them one after another.
    pub fn total_width(outputs: &[Self], model: &Model) -> usize {
        outputs.iter().map(|output| output.width(model)).sum()
    }
}

/// Where a step set out from, and under which loads.
#[derive(Clone, Debug, Default)]
pub(super) struct Departure {
    /// False before a run's first step, and after its state has been set.
    pub is_known: bool,
    /// `q`, `v`, `z` and the torques.
    vectors: Vec<f64>,
    wrenches: Vec<(Site, Wrench)>,
    /// Kept only if [`Self::needs_setpoints`].
    pub setpoints: Setpoints,
    /// What the run had counted when its state was last set.
    pub counted: Report,
}

impl Departure {
    #[inline(always)]
    pub fn keep(&mut self, state: &State, torques: &[f64], wrenches: &[(Site, Wrench)]) {
        self.is_known = true;
        self.vectors.clear();
        for part in [&state.q[..], &state.v, &state.z, torques] {
            self.vectors.extend_from_slice(part);
        }
        self.wrenches.clear();
        self.wrenches.extend_from_slice(wrenches);
    }

    /// Whether a load between bodies depends on the setpoints that move within a step.
    #[inline(always)]
    pub fn needs_setpoints(model: &Model) -> bool {
        !(model.elements.tethers.is_empty() && model.loops.is_empty() && model.rollings.is_empty())
    }

    fn parts(&self, model: &Model) -> [&[f64]; 4] {
        let mut rest = &self.vectors[..];
        [model.nq, model.nv, model.resting_state.len(), model.nv]
            .map(|length| rest.split_off(..length).unwrap_or_default())
    }
}

/// The links at one end of a step.
#[derive(Clone, Debug)]
struct End {
    frames: Frames,
    twists: Vec<Twist>,
}

/// Scratch for the outputs of any simulation of one skeleton.
#[derive(Clone, Debug)]
pub struct Outputs {
    wanted: Vec<Output>,
    /// Before the first step both are the present state.
    ends: [End; 2],
    /// The frames at the instant that the step's means belong to, with their position and the way there.
    middle: Frames,
    q: Vec<f64>,
    way: Vec<f64>,
    balance: Option<Balance>,
    trace: Trace,
}

impl Outputs {
    pub fn new(model: &Model, wanted: &[Output]) -> Self {
        let end = End { frames: Frames::new(model), twists: model.per_link(Twist::ZERO) };
        let needs_loads = |output: &Output| match output {
            Output::Reactions | Output::JointTorques => true,
            Output::Sensors => model.probes.sensors.iter().any(|sensor| sensor.reading.is_load()),
            _ => false,
        };
        Self {
            wanted: wanted.to_vec(),
            middle: end.frames.clone(),
            ends: [end.clone(), end],
            q: model.neutral.clone(),
            way: vec![0.0; model.nv],
            balance: wanted.iter().any(needs_loads).then(|| Balance::new(model)),
            trace: Trace::default(),
        }
    }

    pub fn width(&self, model: &Model) -> usize {
        Output::total_width(&self.wanted, model)
    }

    /// Fills a row of [`Self::width`] numbers.
    pub fn write(&mut self, simulation: &Simulation, mut row: &mut [f64]) {
        let (model, now, (departure, settings)) =
            (&**simulation.model(), simulation.state(), simulation.last());
        let [q, v, ..] =
            if departure.is_known { departure.parts(model) } else { [&now.q[..], &now.v, &[], &[]] };
        if self.wanted != [Output::Acceleration] {
            self.place(model, [[q, v], [&now.q, &now.v]], balance::lateness(settings.method));
        }
        if let Some(balance) = &mut self.balance {
            balance.strike(simulation, &self.ends, (&self.middle, &self.q));
        }
        for index in 0..self.wanted.len() {
            let own = row.split_off_mut(..self.wanted[index].width(model)).unwrap_or_default();
            own.fill(0.0);
            match (self.wanted[index], &self.balance) {
                (Output::Acceleration, _) => {
                    for ((a, before), after) in own.iter_mut().zip(v).zip(&now.v) {
                        *a = (after - before) / settings.dt;
                    }
                }
                (Output::Reactions, Some(balance)) => {
                    let bodies = model.bodies.iter().zip(&model.body_sites);
                    for ((body, site), item) in bodies.zip(own.chunks_exact_mut(6)) {
                        let axes = self.middle.pose(site).rotation * body.in_child.rotation;
                        item.copy_from_slice(&(axes.transpose() * balance.reactions[site.link]).to_array());
                    }
                }
                (Output::JointTorques, Some(balance)) => own.copy_from_slice(&balance.torques),
                (Output::ContactWrenches, _) => self.sum_contacts(simulation, own),
                (Output::MuscleForces, _) => self.pull(model, now, own),
                (Output::Sensors, _) => self.sense(simulation, own),
                (Output::Reactions | Output::JointTorques, None) => {}
            }
        }
    }

    /// Places the ends at these `q` and `v`, and the middle this share of the way between them.
    fn place(&mut self, model: &Model, states: [[&[f64]; 2]; 2], lateness: f64) {
        for (end, [q, v]) in self.ends.iter_mut().zip(states) {
            end.frames.place(model, q);
            end.frames.twists(model, v, &mut end.twists);
        }
        model.difference(states[0][0], states[1][0], &mut self.way);
        self.q.copy_from_slice(states[0][0]);
        model.advance(&mut self.q, &self.way, lateness);
        self.middle.place(model, &self.q);
    }

    fn sum_contacts(&self, simulation: &Simulation, wrenches: &mut [f64]) {
        let model = simulation.model();
        for contact in simulation.contacts() {
            for (body, point, wrench) in sides(model, contact) {
                let lever = point - self.frames_of(contact).pose(&model.body_sites[body]).translation;
                let parts = wrench.force_from(lever).to_array();
                wrenches[6 * body..].iter_mut().zip(parts).for_each(|(sum, part)| *sum += part);
            }
        }
    }

    /// Those at which a contact's point was found.
    fn frames_of(&self, contact: &Touching) -> &Frames {
        &self.ends[usize::from(contact.is_soft())].frames
    }

    /// The tendons' forces at the step's end.
    fn pull(&mut self, model: &Model, now: &State, forces: &mut [f64]) {
        let End { frames, twists } = &self.ends[1];
        for (muscle, force) in model.elements.muscles.iter().zip(forces) {
            self.trace.follow(&muscle.route, &frames.links, &now.q);
            let (z, rate) = (&now.z[muscle.state..], self.trace.rate(&muscle.route, twists, &now.v));
            let pull = muscle.law.pull(z[0], z[muscle.states() - 1], self.trace.length, rate);
            *force = pull.tension.force.max(0.0);
        }
    }
}

/// For each side of a contact but the world's: its body, the point, and the wrench on it there.
fn sides(model: &Model, contact: &Touching) -> impl Iterator<Item = (usize, Vec3, Wrench)> {
    let point = (contact.touch.point + contact.touch.far_point()) * 0.5;
    let wrench = Wrench::new(contact.mean_torque, contact.mean);
    let both = [(contact.bodies[0], point, -wrench), (contact.bodies[1], point, wrench)];
    both.into_iter().filter(|side| side.0 < model.bodies.len())
}
