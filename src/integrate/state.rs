//! All that a restart needs.

use super::floating::Carry;
use super::implicit::{Arrival, Tension};
use crate::constraint::{Memory, Report, Touching};
use crate::kinematics::Frames;
use crate::model::{Model, Setpoints};

/// A run at a whole step. Stepping from equal states gives equal states, bit for bit.
#[derive(Clone, Debug, Default)]
pub struct State {
    pub q: Vec<f64>,
    pub v: Vec<f64>,
    pub steps: u64,
    pub setpoints: Setpoints,
    /// The widest opening that the last step's solver left in a joint or loop, in metres.
    pub joint_gap: f64,
    /// The warm starts of the rows beside the tree.
    pub(super) constraints: Memory,
    pub(super) report: Report,
    /// The last step ended in pieces of `dt / 2^halvings`.
    pub(super) halvings: u32,
    /// The last step's mean less its starting velocity, per second. It predicts the next step's.
    pub(super) trend: Vec<f64>,
    pub(super) arrival: Arrival,
    pub(super) tensions: Vec<Tension>,
    /// One for each tree.
    pub(super) carry: Vec<Carry>,
}

impl State {
    /// Tethers start at the poses that their bodies have at `q`.
    pub fn new(model: &Model, q: &[f64], v: &[f64]) -> Self {
        let mut q = q.to_vec();
        model.normalize(&mut q);
        let mut setpoints = model.setpoints.clone();
        if !model.tethers.is_empty() {
            setpoints.anchors = Frames::at(model, &q).tether_poses(model);
        }
        Self {
            constraints: Memory::new(model),
            q,
            v: v.to_vec(),
            setpoints,
            trend: vec![0.0; model.nv],
            arrival: Arrival::new(model),
            tensions: model.per_link(Tension::default()),
            carry: vec![Carry::default(); model.trees.len()],
            ..Self::default()
        }
    }

    /// The points that touched in the last step, with their mean forces over it.
    pub fn contacts(&self) -> &[Touching] {
        self.report.contacts(&self.constraints.contacts)
    }

    /// Like `clone_from`, but sure to keep its allocations.
    pub fn copy_from(&mut self, other: &Self) {
        let Self {
            q,
            v,
            steps,
            setpoints,
            joint_gap,
            constraints,
            report,
            halvings,
            trend,
            arrival,
            tensions,
            carry,
        } = other;
        self.q.clone_from(q);
        self.v.clone_from(v);
        self.setpoints.copy_from(setpoints);
        (self.steps, self.joint_gap, self.halvings) = (*steps, *joint_gap, *halvings);
        self.constraints.copy_from(constraints);
        self.report.copy_from(report);
        self.trend.clone_from(trend);
        self.arrival.copy_from(arrival);
        self.tensions.clone_from(tensions);
        self.carry.clone_from(carry);
    }
}
