//! The rows of a trajectory.

use super::Simulation;
use crate::error::{Error, Result};
use crate::forces::potential_energy;
use crate::kinematics::Frames;

/// Each array has one row after another.
#[derive(Clone, Debug, Default)]
pub struct Recording {
    pub time: Vec<f64>,
    pub q: Vec<f64>,
    pub v: Vec<f64>,
    /// The widest since the row before.
    pub joint_gap: Vec<f64>,
    /// The rows at which a target or an anchor had been moved or a spring left out, each with its potential energy, which then
    /// does not follow from `q` alone.
    pub potentials: Vec<(usize, f64)>,
    /// The contacts of all rows, as [`Simulation::list_contacts`] gives them, and how many each row has, up to
    /// the last that has any.
    pub contacts: Vec<f64>,
    pub contact_counts: Vec<usize>,
    widest_gap: f64,
    first_step: u64,
    last_step: Option<u64>,
    frames: Option<Frames>,
}

impl Recording {
    /// With room for `rows` rows, of which the simulation's present state is the first.
    pub fn new(simulation: &Simulation, rows: usize) -> Result<Self> {
        let (mut recording, model) =
            (Self { first_step: simulation.state().steps, ..Self::default() }, simulation.model());
        let Self { time, q, v, joint_gap, .. } = &mut recording;
        for (array, width) in [(time, 1), (q, model.nq), (v, model.nv), (joint_gap, 1)] {
            array.try_reserve_exact(rows.saturating_mul(width)).map_err(|_| {
                Error::Input(format!(
                    "a trajectory of {rows} rows does not fit in memory; raise record_every"
                ))
            })?;
        }
        recording.add_row(simulation);
        Ok(recording)
    }

    /// Takes note of a step, and gives one in `every` a row.
    pub fn after_step(&mut self, simulation: &Simulation, every: u64) {
        self.widest_gap = self.widest_gap.max(simulation.state().joint_gap);
        if every == 1 || simulation.state().steps.abs_diff(self.first_step).is_multiple_of(every) {
            self.add_row(simulation);
        }
    }

    /// Adds the present state, unless it is the last row already.
    pub fn add_row(&mut self, simulation: &Simulation) {
        let (model, state) = (simulation.model(), simulation.state());
        if self.last_step.replace(state.steps) == Some(state.steps) {
            return;
        }
        let sprung = !(model.sprung.is_empty() && model.tethers.is_empty());
        if model.lacks_springs || (sprung && state.setpoints != model.setpoints) {
            let frames = self.frames.get_or_insert_with(|| Frames::new(model));
            frames.place(model, &state.q);
            self.potentials
                .push((self.time.len(), potential_energy(model, &state.setpoints, frames, &state.q)));
        }
        if !state.contacts().is_empty() {
            simulation.list_contacts(&mut self.contacts);
            self.contact_counts.resize(self.time.len(), 0);
            self.contact_counts.push(state.contacts().len());
        }
        self.time.push(simulation.time());
        self.q.extend_from_slice(&state.q);
        self.v.extend_from_slice(&state.v);
        self.joint_gap.push(std::mem::take(&mut self.widest_gap));
    }
}
