//! A skeleton in motion: its state, and the method that moves it.

use std::sync::Arc;

use super::conserving::Conserving;
use super::implicit::Implicit;
use super::subdivide::{self, Pause, Step};
use super::system::{Closed, System};
use super::{Explicit, Method, State};
use crate::closure::Closures;
use crate::constraint::Touching;
use crate::error::Result;
use crate::fail;
use crate::forces::Loads;
use crate::model::{Coordinate, Model, Setpoints, Site};
use crate::spatial::{Vec3, Wrench};
use crate::tree::carried_inertia;

#[derive(Clone, Debug)]
enum Stepper {
    Implicit(Box<Implicit>),
    Conserving(Box<Conserving>),
    Explicit(Box<Explicit>),
    /// With loops, couplings or rolling contacts.
    Closed(Box<Explicit<f64, Closed>>),
}

#[derive(Clone, Debug)]
pub struct Simulation {
    model: Arc<Model>,
    method: Method,
    dt: f64,
    stepper: Stepper,
    state: State,
    /// Scratch for undoing a step.
    backup: State,
    /// The spline coordinates that have stayed in their domains so far.
    watched: Vec<(Coordinate, [f64; 2])>,
    warned_of_stop: bool,
    /// Doubts about the run, each raised once. The caller takes them.
    pub warnings: Vec<String>,
}

impl Simulation {
    /// `q` and `v` must have the model's sizes.
    pub fn new(model: Arc<Model>, method: Method, dt: f64, q: &[f64], v: &[f64]) -> Result<Self> {
        if !(dt > 0.0 && dt.is_finite()) {
            fail!(Input, "dt must be a positive number of seconds, got {dt}");
        }
        model.check_position(q, "q")?;
        model.check_rates(v, "v")?;
        method.check(&model)?;
        let inertia = carried_inertia(&model)?;
        let state = State::new(&model, q, v);
        let doubt = Closures::check_start(&model, q, v)?;
        Ok(Self {
            stepper: match method {
                Method::Implicit => Stepper::Implicit(Box::new(Implicit::new(&model, &inertia))),
                Method::Conserving => Stepper::Conserving(Box::new(Conserving::new(&model))),
                _ if model.has_closures() => Stepper::Closed(Box::new(Explicit::new(&model))),
                Method::Euler | Method::Rk4 => Stepper::Explicit(Box::new(Explicit::new(&model))),
            },
            backup: state.clone(),
            watched: model.bounded_domains(),
            warned_of_stop: false,
            warnings: doubt.into_iter().collect(),
            model,
            method,
            dt,
            state,
        })
    }

    pub fn model(&self) -> &Arc<Model> {
        &self.model
    }

    pub fn method(&self) -> Method {
        self.method
    }

    pub fn dt(&self) -> f64 {
        self.dt
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn time(&self) -> f64 {
        self.state.steps as f64 * self.dt
    }

    /// The factorizations that "implicit" has needed so far.
    pub fn solves(&self) -> u64 {
        if let Stepper::Implicit(stepper) = &self.stepper { stepper.solves } else { 0 }
    }

    /// Appends twelve numbers for each contact of the last step: the indices of two bodies in ascending order
    /// with -1 for the world, the point, the normal toward the second, the force on the second, and the gap.
    pub fn list_contacts(&self, numbers: &mut Vec<f64>) {
        for &Touching { links, touch, force, .. } in self.state.contacts() {
            let [a, b] =
                links.map(|link| self.model.body_of_link.get(link).map_or(-1.0, |&body| body as f64));
            let sign = if a < b { 1.0 } else { -1.0 };
            let vectors = [(touch.point + touch.far_point()) * 0.5, touch.normal * sign, force * sign];
            numbers.extend([a.min(b), a.max(b)]);
            numbers.extend(vectors.map(Vec3::to_array).as_flattened());
            numbers.push(touch.gap);
        }
    }

    /// Their sizes must not change.
    pub fn setpoints_mut(&mut self) -> &mut Setpoints {
        &mut self.state.setpoints
    }

    /// Goes on from a state of the same model.
    pub fn restore(&mut self, state: &State) {
        use subdivide::Iterative;
        self.state.copy_from(state);
        match &mut self.stepper {
            Stepper::Implicit(stepper) => stepper.forget(),
            Stepper::Conserving(stepper) => stepper.forget(),
            Stepper::Explicit(_) | Stepper::Closed(_) => {}
        }
    }

    /// Takes one step, or leaves the state as it was. `pause` is called between the solves of a hard step.
    pub fn step(&mut self, torques: &[f64], wrenches: &[(Site, Wrench)], pause: Pause) -> Result<()> {
        let step = Step { model: &self.model, torques, wrenches, dt: self.dt, halvings: 0 };
        let (state, backup) = (&mut self.state, &mut self.backup);
        let result = match &mut self.stepper {
            Stepper::Implicit(stepper) => subdivide::step(stepper.as_mut(), &step, state, backup, pause),
            Stepper::Conserving(stepper) => subdivide::step(stepper.as_mut(), &step, state, backup, pause),
            Stepper::Explicit(stepper) => step_explicitly(stepper, self.method, &step, state, backup),
            Stepper::Closed(stepper) => step_explicitly(stepper, self.method, &step, state, backup),
        };
        result.map_err(|error| error.at(format_args!("the step from t = {:.6} s failed", self.time())))?;
        self.state.steps += 1;
        self.watch_domains();
        self.watch_constraints();
        Ok(())
    }

    fn watch_constraints(&mut self) {
        let Stepper::Implicit(stepper) = &mut self.stepper else { return };
        if let Some(constraints) = &mut stepper.constraints {
            self.warnings.append(&mut constraints.warnings);
        }
        if let Some((link, depth)) = stepper.forced_stop(&self.model).filter(|_| !self.warned_of_stop) {
            self.warned_of_stop = true;
            self.warnings.push(format!(
                "joint '{}' is being forced past a hard limit, by {depth:.1e} so far; look for a huge load, or \
                 for a contact, coupling, loop or lock that contradicts the limit",
                self.model.link_body(link).joint_name
            ));
        }
    }

    fn watch_domains(&mut self) {
        let outside = |(coordinate, [low, high]): &&(Coordinate, [f64; 2])| {
            // A joint may rest on a stop at the very end of its domain.
            let margin = 1e-6 * (high - low);
            !(low - margin..=high + margin).contains(&self.state.q[coordinate.q])
        };
        if let Some((coordinate, [low, high])) = self.watched.iter().find(outside) {
            self.warnings.push(format!(
                "{} left its domain [{low:.6}, {high:.6}] at t = {:.6} s and now follows the spline's continuation; \
                 give it limits to keep it inside",
                self.model.describe_freedom(coordinate.v),
                self.time()
            ));
            let left = *coordinate;
            self.watched.retain(|(coordinate, _)| *coordinate != left);
        }
    }
}

/// Steps a copy in `next`, which takes the state's place only if it has not diverged.
fn step_explicitly(
    stepper: &mut Explicit<f64, impl System<f64>>,
    method: Method,
    step: &Step,
    state: &mut State,
    next: &mut State,
) -> Result<()> {
    let loads = Loads { torques: step.torques, wrenches: step.wrenches, passive: Some(&state.setpoints) };
    next.q.copy_from_slice(&state.q);
    next.v.copy_from_slice(&state.v);
    match method {
        Method::Euler => stepper.euler(step.model, &mut next.q, &mut next.v, &loads, step.dt),
        _ => stepper.rk4(step.model, &mut next.q, &mut next.v, &loads, step.dt),
    }
    if let Some(link) = step.model.diverged(&next.q, &next.v) {
        let joint = &step.model.link_body(link).joint_name;
        fail!(Simulation, "the motion diverged at joint '{joint}'; use a smaller dt, or method=\"implicit\"");
    }
    state.joint_gap = stepper.system().gap(step.model)?;
    std::mem::swap(&mut state.q, &mut next.q);
    std::mem::swap(&mut state.v, &mut next.v);
    Ok(())
}
