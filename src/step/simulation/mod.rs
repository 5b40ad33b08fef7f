//! A skeleton in motion: its state, and the method that moves it.

mod advance;
mod loads;
mod review;
mod snapshot;

pub use snapshot::Snapshot;

use std::sync::Arc;

use super::audit::Audit;
use super::conserving::Conserving;
use super::implicit::{Implicit, Shadow};
use super::outputs::Departure;
use super::pieces::Notes;
use super::ramp::Ramp;
use super::state::{Energy, Point};
use super::system::Closed;
use super::warnings::Warnings;
use super::{Explicit, Method, Report, Settings, State};
use crate::closure::Closures;
use crate::contact::Touching;
use crate::error::{Result, require_memory};
use crate::fail;
use crate::model::{Coordinate, Model, Setpoints, Site};
use crate::spatial::Wrench;
use crate::tree::carried_inertia;

/// A bound on the bytes that a run takes for each link and each freedom.
const BYTES_PER_PART: usize = 1000;

#[derive(Clone)]
enum Stepper {
    Implicit(Box<Implicit>),
    Conserving(Box<Conserving>),
    Explicit(Box<Explicit>),
    /// With loops, couplings or rolling contacts.
    Closed(Box<Explicit<f64, Closed>>),
}

#[derive(Clone)]
pub struct Simulation {
    /// The model as it was given, and as it is stepped.
    whole: Arc<Model>,
    model: Arc<Model>,
    settings: Settings,
    stepper: Stepper,
    now: Point,
    steps: u64,
    setpoints: Setpoints,
    notes: Notes,
    audit: Audit,
    departure: Departure,
    /// Whether a locked coordinate moves. What drives it is an input whose work is known only by its effect.
    is_driven: bool,
    /// The spline coordinates that have stayed in their domains so far.
    watched: Vec<(Coordinate, [f64; 2])>,
    warnings: Warnings,
    /// Scratch: the step's loads, and what it takes to undo it.
    torques: Vec<f64>,
    wrenches: Vec<(Site, Wrench)>,
    ramp: Ramp,
    earlier_setpoints: Setpoints,
    next_notes: Notes,
    next_departure: Departure,
    backup: State,
}

impl Simulation {
    /// `q`, `v` and `z` must have the model's sizes. Tethers start at the poses that their bodies have at `q`.
    pub fn new(model: Arc<Model>, settings: Settings, [q, v, z]: [&[f64]; 3]) -> Result<Self> {
        settings.check(&model)?;
        model.check_position(q, "q")?;
        model.check_rates(v, "v")?;
        model.elements.muscles.iter().try_for_each(|muscle| muscle.check_state(z))?;
        require_memory((2 * model.links.len() + model.nv) * BYTES_PER_PART, "a run of this skeleton")?;
        let (mut warnings, whole) = (Warnings::default(), model);
        let model = Arc::clone(if settings.method.is_implicit() { whole.welded() } else { &whole });
        let inertia = carried_inertia(&model)?;
        Closures::check_start(&whole, q, v)?.into_iter().for_each(|text| warnings.say(text));
        let mut now = Point::new(&model, State::new(&model, q, v, z));
        now.place(&model);
        let setpoints = Setpoints { anchors: now.frames.tether_poses(&model), ..model.setpoints.clone() };
        Ok(Self {
            stepper: match settings.method {
                method if method.is_implicit() => {
                    Stepper::Implicit(Box::new(Implicit::new(&model, method, inertia, &now)))
                }
                Method::Conserving => Stepper::Conserving(Box::new(Conserving::new(&model))),
                _ if model.has_closures() => Stepper::Closed(Box::new(Explicit::new(&model))),
                _ => Stepper::Explicit(Box::new(Explicit::new(&model))),
            },
            audit: Audit::new(now.energy(&model, &setpoints)),
            is_driven: model.drives(v),
            watched: model.bounded_domains(),
            torques: vec![0.0; model.nv],
            wrenches: Vec::new(),
            ramp: Ramp::default(),
            earlier_setpoints: setpoints.clone(),
            notes: Notes::default(),
            next_notes: Notes::default(),
            departure: Departure::default(),
            next_departure: Departure::default(),
            backup: now.state.clone(),
            steps: 0,
            whole,
            model,
            settings,
            now,
            setpoints,
            warnings,
        })
    }

    #[expect(clippy::misnamed_getters, reason = "callers mean the model that they gave")]
    pub fn model(&self) -> &Arc<Model> {
        &self.whole
    }

    /// The same with the links that the method steps.
    pub fn stepped(&self) -> &Arc<Model> {
        &self.model
    }

    pub fn settings(&self) -> Settings {
        self.settings
    }

    /// The place for what follows the steps to differentiate them.
    pub(super) fn shadow(&mut self) -> Result<&mut Option<Box<Shadow>>> {
        match &mut self.stepper {
            Stepper::Implicit(stepper) => Ok(stepper.shadow()),
            _ => fail!(Input, "the derivatives of steps need the method \"sdirk2\" or \"implicit\""),
        }
    }

    pub fn state(&self) -> &State {
        &self.now.state
    }

    pub fn setpoints(&self) -> &Setpoints {
        &self.setpoints
    }

    /// The whole steps taken.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    pub fn time(&self) -> f64 {
        self.steps as f64 * self.settings.dt
    }

    pub fn report(&self) -> Report {
        self.notes.report + self.departure.counted
    }

    /// Where the last step set out from, and how it was taken.
    pub(super) fn last(&self) -> (&Departure, &Settings) {
        (&self.departure, &self.settings)
    }

    /// Jumps to a state of the model's sizes. The time and the setpoints stay, and the energy that it takes is work.
    pub fn set_state(&mut self, [q, v, z]: [&[f64]; 3]) -> Result<()> {
        let model = Arc::clone(&self.model);
        model.check_position(q, "q")?;
        model.check_rates(v, "v")?;
        Closures::check_start(&self.whole, q, v)?.into_iter().for_each(|text| self.warnings.say(text));
        let (before, books, counted) = (self.energy(), self.now.state.books, self.report());
        self.now.state = State::new(&model, q, v, z);
        self.now.forget();
        self.now.place(&model);
        if self.steps == 0 {
            self.setpoints.anchors = self.now.frames.tether_poses(&model);
        }
        let after = self.energy();
        if self.steps == 0 {
            self.audit = Audit::new(after);
        } else {
            self.now.state.books = books;
            self.now.state.books.supplied += after.total() - before.total();
        }
        // With no steps counted, the methods start afresh.
        (self.notes, self.is_driven) = (Notes::default(), model.drives(v));
        (self.departure.is_known, self.departure.counted) = (false, counted);
        if let Stepper::Conserving(stepper) = &mut self.stepper {
            stepper.forget();
        }
        Ok(())
    }

    /// The points that touched in the last step, with their mean forces over it.
    pub fn contacts(&self) -> &[Touching] {
        &self.notes.touched.0
    }

    pub fn energy(&mut self) -> Energy {
        self.now.place(&self.model);
        self.now.energy(&self.model, &self.setpoints)
    }

    pub fn take_warnings(&mut self) -> Vec<String> {
        self.warnings.take()
    }
}
