//! The states from which an adjoint pass takes a run's steps again, within a bound on their memory.

use crate::error::Result;
use crate::step::{Simulation, Snapshot};

/// The most that all the rollouts of one call keep, and that a thread adds for each level at which it runs a stretch
/// again. A level makes the stretches shorter by as many times as it holds states, so one or two are enough.
pub const KEPT_BYTES: usize = 256 << 20;
pub const RERUN_BYTES: usize = 32 << 20;

/// The states before every `stride`th step of a stretch. When they outgrow their room, every other one goes.
#[derive(Debug)]
pub struct Checkpoints {
    pub states: Vec<Snapshot>,
    stride: u64,
    bytes: usize,
    room: usize,
    /// So many may be kept in any room.
    fewest: usize,
}

impl Checkpoints {
    pub fn new(room: usize, fewest: usize) -> Self {
        Self { states: Vec::new(), stride: 1, bytes: 0, room, fewest }
    }

    /// To be called with each state of the stretch in turn. `done` steps of it have led there.
    pub fn offer(&mut self, simulation: &Simulation, done: u64) -> Result<()> {
        if done == 0 {
            *self = Self::new(self.room, self.fewest);
        } else if self.states.is_empty() || !done.is_multiple_of(self.stride) {
            return Ok(());
        }
        let state = simulation.snapshot()?;
        self.bytes += state.bytes();
        self.states.push(state);
        while self.bytes > self.room && self.states.len() > self.fewest {
            let mut is_kept = self.states.len() == 1;
            self.states.retain(|_| {
                is_kept = !is_kept;
                is_kept
            });
            (self.bytes, self.stride) = (self.states.iter().map(Snapshot::bytes).sum(), 2 * self.stride);
        }
        Ok(())
    }
}
