//! Going back to an earlier state of a run.

use crate::contact::Touching;
use crate::error::{Result, require_memory};
use crate::model::Setpoints;
use crate::step::State;
use crate::step::audit::Audit;
use crate::step::outputs::Departure;
use crate::step::pieces::Notes;

use super::{BYTES_PER_PART, Simulation, Stepper};

/// All that a restart needs.
#[derive(Clone, Debug)]
pub struct Snapshot {
    state: State,
    steps: u64,
    setpoints: Setpoints,
    notes: Notes,
    audit: Audit,
    departure: Departure,
}

impl Snapshot {
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// About the memory that it takes.
    pub fn bytes(&self) -> usize {
        let (State { q, v, z, memory, .. }, Setpoints { anchors, commands, .. }) =
            (&self.state, &self.setpoints);
        let lists = [
            size_of_val(&memory.tensions[..]),
            size_of_val(&memory.slots[..]),
            size_of_val(&memory.carry[..]),
            size_of_val(&anchors[..]),
        ];
        let numbers = 4 * (q.len() + v.len() + z.len()) + commands.len() + memory.closures.len();
        let contacts = memory.contacts.len() + self.notes.touched.0.len();
        2 * size_of::<Self>() + 8 * numbers + lists.iter().sum::<usize>() + contacts * size_of::<Touching>()
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn setpoints(&self) -> &Setpoints {
        &self.setpoints
    }
}

impl Simulation {
    pub fn snapshot(&self) -> Result<Snapshot> {
        let Self { model, now, steps, setpoints, notes, audit, .. } = self;
        require_memory((model.nv + self.contacts().len()) * BYTES_PER_PART / 2, "a snapshot")?;
        Ok(Snapshot {
            state: now.state.clone(),
            steps: *steps,
            setpoints: setpoints.clone(),
            notes: notes.clone(),
            audit: *audit,
            departure: self.departure.clone(),
        })
    }

    /// Goes on from a snapshot of the same model.
    pub fn restore(&mut self, snapshot: &Snapshot) {
        self.now.state.copy_from(&snapshot.state);
        self.now.forget();
        self.setpoints.copy_from(&snapshot.setpoints);
        self.notes.clone_from(&snapshot.notes);
        self.departure.clone_from(&snapshot.departure);
        (self.steps, self.audit) = (snapshot.steps, snapshot.audit);
        self.is_driven = self.model.drives(&snapshot.state.v);
        if let Stepper::Conserving(stepper) = &mut self.stepper {
            stepper.forget();
        }
    }
}
