//! The joints' mean loads over a step: what the links' changes of momentum leave once all else is accounted for.
//!
//! So no method has to report its stops, friction, motors or locks. The error is of the order of the method's own.

use nalgebra::{DMatrix, DVector};

use super::{Departure, End, sides};
use crate::closure;
use crate::element::{Forces, Scene};
use crate::joint::Chart;
use crate::kinematics::Frames;
use crate::model::Model;
use crate::spatial::{Vec3, Wrench};
use crate::step::{Method, Simulation};

/// How little a coordinate's own balance counts towards the loops' forces if its torque is not known from the state.
const DOUBTFUL: f64 = 1e-6;
/// The share of the largest entry that is added to the diagonal, so that redundant rows share their load.
const REDUNDANT: f64 = 1e-13;
/// A coordinate within this of a hard stop, in metres or radians, may have pressed on it.
const NEAR_STOP: f64 = 1e-3;

/// The share of a step at which a method's forces act, on average.
pub fn lateness(method: Method) -> f64 {
    match method {
        Method::Implicit => 1.0,
        Method::Euler => 0.0,
        _ => 0.5,
    }
}

#[derive(Clone, Debug)]
pub struct Balance {
    /// Of each link's parent on it, in world axes about its origin.
    pub reactions: Vec<Wrench>,
    /// All that acts on the coordinates directly.
    pub torques: Vec<f64>,
    /// What each link needs from its joints.
    needed: Vec<Wrench>,
    /// The torques that follow from the state and the inputs.
    expected: Vec<f64>,
    /// Scratch for the elements at one end: their wrenches, their torques and the rates of `z`.
    wrenches: Vec<Wrench>,
    own: [Vec<f64>; 2],
    closures: Option<closure::Rows>,
}

impl Balance {
    pub fn new(model: &Model) -> Self {
        let (wrenches, torques) = (model.per_link(Wrench::ZERO), vec![0.0; model.nv]);
        Self {
            reactions: wrenches.clone(),
            needed: wrenches.clone(),
            expected: torques.clone(),
            own: [torques.clone(), model.resting_state.clone()],
            closures: (!model.loops.is_empty() || !model.rollings.is_empty())
                .then(|| closure::Rows::new(model)),
            wrenches,
            torques,
        }
    }

    /// Finds the reactions and the torques. `middle` are the frames at the position `q` that the means belong to.
    pub(super) fn strike(
        &mut self,
        simulation: &Simulation,
        ends: &[End; 2],
        (middle, q): (&Frames, &[f64]),
    ) {
        let (model, (departure, settings)) = (&**simulation.model(), simulation.last());
        if !departure.is_known {
            self.reactions.fill(Wrench::ZERO);
            self.torques.fill(0.0);
            return;
        }
        for (index, link) in model.links.iter().enumerate() {
            let [before, after] =
                ends.each_ref().map(|end| end.frames.links[index].momentum(link, end.twists[index]));
            let central =
                (after - before) * (1.0 / settings.dt) - Wrench::translation(model.gravity * link.mass);
            self.needed[index] = central.force_from(middle.links[index].com);
        }
        for (site, wrench) in &departure.wrenches {
            self.needed[site.link] -= wrench.force_from(middle.lever(site));
        }
        // Soft contacts are elements.
        let rigid = simulation.contacts().iter().filter(|contact| !contact.is_soft());
        for (body, point, wrench) in rigid.flat_map(|contact| sides(model, contact)) {
            // A step holds a contact's arm from the centre of mass as it was at the start.
            let link = model.body_sites[body].link;
            let lever = point - centre(simulation, &ends[0].frames, body) + centre(simulation, middle, body)
                - middle.links[link].origin;
            self.needed[link] -= wrench.force_from(lever);
        }
        self.take_elements(simulation, ends);
        self.pass_inwards(simulation, middle);
        if self.take_loops(simulation, (middle, q)) {
            self.pass_inwards(simulation, middle);
        }
    }

    /// Takes the elements' wrenches from what is needed, and sums the expected torques.
    fn take_elements(&mut self, simulation: &Simulation, ends: &[End; 2]) {
        let (model, now, (departure, settings)) =
            (&**simulation.model(), simulation.state(), simulation.last());
        if self.closures.is_none() && !model.elements.on_bodies(false) {
            return;
        }
        let ([q, v, z, given], late) = (departure.parts(model), lateness(settings.method));
        let first =
            if Departure::needs_setpoints(model) { &departure.setpoints } else { simulation.setpoints() };
        let states =
            [([q, v, z], first, 1.0 - late), ([&now.q[..], &now.v, &now.z], simulation.setpoints(), late)];
        self.expected.copy_from_slice(given);
        for (end, ([q, v, z], setpoints, weight)) in
            ends.iter().zip(states).filter(|(_, state)| state.2 > 0.0)
        {
            let [torques, z_rates] = &mut self.own;
            self.wrenches.fill(Wrench::ZERO);
            torques.fill(0.0);
            let mut forces = Forces::new(model, &end.twists, v, &mut self.wrenches, torques);
            forces.z_rates = z_rates;
            forces.add(false, &Scene { model, frames: &end.frames, q, z, setpoints, stage: None });
            self.needed.iter_mut().zip(&self.wrenches).for_each(|(needed, own)| *needed -= *own * weight);
            for (freedom, expected) in self.expected.iter_mut().enumerate() {
                *expected += weight * (torques[freedom] - model.damping[freedom] * v[freedom]);
            }
        }
    }

    fn pass_inwards(&mut self, simulation: &Simulation, middle: &Frames) {
        let (model, now, (departure, settings)) =
            (&**simulation.model(), simulation.state(), simulation.last());
        let before = departure.parts(model)[1];
        self.reactions.copy_from_slice(&self.needed);
        for (index, link) in model.links.iter().enumerate().rev() {
            let reaction = self.reactions[index];
            self.reactions[link.parent] += reaction.force_from(middle.links[index].offset);
            for freedom in link.freedoms() {
                let rotor = model.armature[freedom] * (now.v[freedom] - before[freedom]) / settings.dt;
                self.torques[freedom] = middle.axes[freedom].dot(reaction) + rotor;
            }
        }
    }

    /// Gives loops and rolling contacts the least forces that best explain the torques beyond those expected. Returns
    /// whether there are any.
    fn take_loops(&mut self, simulation: &Simulation, (middle, q): (&Frames, &[f64])) -> bool {
        let (model, Some(closures)) = (&**simulation.model(), &mut self.closures) else { return false };
        closures.place(model, middle, q);
        let (count, weights) = (closures.all.len(), trust(simulation));
        let mut gradients = vec![vec![0.0; model.nv]; count];
        for (row, gradient) in closures.all.iter().zip(&mut gradients) {
            row.add_gradient(model, middle, gradient);
        }
        let weighed = |a: &[f64], b: &[f64]| (0..model.nv).map(|k| weights[k] * a[k] * b[k]).sum::<f64>();
        let excess: Vec<f64> =
            self.torques.iter().zip(&self.expected).map(|(all, known)| all - known).collect();
        let mut normal = DMatrix::from_fn(count, count, |a, b| weighed(&gradients[a], &gradients[b]));
        let floor = REDUNDANT * (0..count).fold(DOUBTFUL, |largest, k| normal[(k, k)].max(largest));
        (0..count).for_each(|k| normal[(k, k)] += floor);
        let mut forces = DVector::from_fn(count, |row, _| weighed(&gradients[row], &excess));
        nalgebra::Cholesky::new_unchecked(normal).solve_mut(&mut forces);
        // What a coupling puts on its coordinates stays among their torques.
        for (row, force) in closures.all.iter().zip(forces.iter()) {
            row.apply(-force, &mut self.needed, &mut self.own[0]);
        }
        true
    }
}

/// For each coordinate, how far its expected torque is all that acts on it.
fn trust(simulation: &Simulation) -> Vec<f64> {
    let (model, q) = (simulation.model(), &simulation.state().q);
    let mut weights: Vec<f64> =
        model.joint_inertia.iter().map(|inertia| if inertia.is_finite() { 1.0 } else { DOUBTFUL }).collect();
    model.elements.friction.iter().for_each(|brake| weights[brake.freedom] = DOUBTFUL);
    model.elements.motors.iter().for_each(|motor| weights[model.links[motor.link].v] = DOUBTFUL);
    for block in model.elements.limits.iter().map(|stop| stop.block) {
        let link = model.link_of_freedom[block.v];
        let [low, high] = model.link_joint(link).limits[block.v - model.links[link].v];
        if block.chart != Chart::Line || !(low + NEAR_STOP..high - NEAR_STOP).contains(&q[block.q]) {
            weights[block.freedoms()].fill(DOUBTFUL);
        }
    }
    weights
}

/// The centre of mass of all that is stepped as one with a `body`.
fn centre(simulation: &Simulation, frames: &Frames, body: usize) -> Vec3 {
    let (stepped, own) = (simulation.stepped(), &simulation.model().body_sites[body]);
    let carried = &stepped.body_sites[body];
    frames.pose(own) * (carried.pose.inverse() * stepped.links[carried.link].com)
}
