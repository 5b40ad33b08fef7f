//! Following measured markers from frame to frame, through gaps.

use nalgebra::DMatrix;

use super::inverse::{CoordinateTarget, Effort, InverseKinematics, Outcome, Target, Targets};
use super::normal::{normal_matrix, restricted};
use crate::error::{Poll, Result};
use crate::model::Model;

/// A frame has too few markers if, for some motion, those that are seen move by less than this share of what
/// all of them do, in squares. Their noise would then show about thirty times as large.
const LEAST_SHARE: f64 = 1e-3;
/// A motion that moves the markers by less than this share of the largest, in squares, moves none.
const UNSEEN: f64 = 1e-11;
/// The share of the cost to which a minimum is found: one that is kept, and one that is only a start.
const FINE: f64 = 1e-12;
const ROUGH: f64 = 1e-4;

/// A marker that is not seen in a frame is a target with a weight of zero.
pub struct Tracker<'a> {
    whole: InverseKinematics<'a>,
    /// Moves only the joints to the world.
    rigid: InverseKinematics<'a>,
    /// That of the last frame that was solved, and whether that was the frame before.
    last_cost: Option<f64>,
    follows_on: bool,
}

impl<'a> Tracker<'a> {
    /// The limits of a joint that leaves a body free in the world never hold: they say nothing of the body,
    /// and people walk in all directions.
    pub fn new(model: &'a Model, limited: bool) -> Self {
        let link_of = |freedom: usize| &model.links[model.link_of_freedom[freedom]];
        let floats = |freedom: usize| link_of(freedom).parent == model.world() && link_of(freedom).nv == 6;
        let inner: Vec<usize> = (0..model.nv).filter(|&v| link_of(v).parent != model.world()).collect();
        let [whole, rigid] = [&[][..], &inner].map(|hold| {
            let mut solver = InverseKinematics::new(model, hold, limited, 1e-9);
            solver.feasible.stops.retain(|stop| !floats(stop.block.v));
            solver.precision = ROUGH;
            solver
        });
        Self { whole, rigid, last_cost: None, follows_on: false }
    }

    /// Moves `q` from the last frame's position to this one's. Says whether that is a minimum which the markers
    /// determine. If it is not, `q` stays, so that a poor frame does not lead the later ones astray.
    pub fn follow(&mut self, targets: &Targets, q: &mut Vec<f64>, poll: Poll<'_>) -> Result<bool> {
        let mut found = q.clone();
        if self.last_cost.is_none() {
            self.align(targets, &mut found, poll)?;
        }
        // From the frame before, the minimum is so near that the steps need hardly any damping.
        self.whole.caution = if self.follows_on { 1e-7 } else { 1e-3 };
        let mut outcome = self.refine(targets, &mut found, poll)?;
        let is_determined = self.is_determined(targets, &found);
        if is_determined && !self.follows_on && self.last_cost.is_none_or(|last| outcome.cost > 4.0 * last) {
            // The start was far off. Another minimum must be clearly lower to outweigh being farther from it.
            let mut other = found.clone();
            self.whole.precision = ROUGH;
            let rival = self.whole.solve(targets, &mut other, Effort::Anywhere, poll)?;
            if rival.cost < 0.5 * outcome.cost {
                found = other;
                outcome = self.refine(targets, &mut found, poll)?;
            }
        }
        self.follows_on = is_determined && outcome.solved;
        if self.follows_on {
            self.whole.turns.bring_near(&self.whole.feasible, &targets.coordinates, q, &mut found);
            (*q, self.last_cost) = (found, Some(outcome.cost));
        }
        Ok(self.follows_on)
    }

    /// Goes downhill from `q`. What no marker sees stays as it is.
    pub fn refine(&mut self, targets: &Targets, q: &mut Vec<f64>, poll: Poll<'_>) -> Result<Outcome> {
        self.whole.precision = FINE;
        self.whole.solve(targets, q, Effort::Downhill, poll)
    }

    /// Carries the skeleton to the markers as one piece, so that no limb twists round to get there first.
    fn align(&mut self, targets: &Targets, q: &mut Vec<f64>, poll: Poll<'_>) -> Result<()> {
        if self.is_determined(targets, q) && self.rigid.feasible.restore(&mut q.clone()) {
            self.rigid.solve(targets, q, Effort::Anywhere, poll)?;
        }
        Ok(())
    }

    /// How much each motion that keeps the loops and couplings moves the targets at `q`, as a quadratic form.
    /// Weights count only as zero or not, and with `all` the markers that are not seen count too.
    fn information(&mut self, targets: &Targets, q: &[f64], all: bool) -> DMatrix<f64> {
        let site = |t: &Target| Target { weights: [0.0, f64::from(all || t.weights[1] > 0.0)], ..*t };
        let coordinate = |t: &CoordinateTarget| CoordinateTarget { weight: f64::from(t.weight > 0.0), ..*t };
        let sites = targets.sites.iter().map(site).collect();
        let counted = Targets { sites, coordinates: targets.coordinates.iter().map(coordinate).collect() };
        let feasible = &mut self.whole.feasible;
        feasible.place(q);
        feasible.linearize(q, feasible.rows.positional().len(), &[]);
        restricted(normal_matrix(&self.whole.gradients(&counted)), &self.whole.feasible.span)
    }

    fn is_determined(&mut self, targets: &Targets, q: &[f64]) -> bool {
        if targets.sites.iter().all(|target| target.weights[1] > 0.0) {
            return true;
        }
        let (seen, all) = (self.information(targets, q, false), self.information(targets, q, true));
        let floor = DMatrix::from_diagonal_element(all.nrows(), all.nrows(), UNSEEN * (1.0 + all.trace()));
        (seen - all * LEAST_SHARE + floor).cholesky().is_some()
    }

    /// The entries of `v` that can change at `q` without moving any marker, seen or not.
    pub fn unseen_freedoms(&mut self, targets: &Targets, q: &[f64]) -> Vec<usize> {
        let all = self.information(targets, q, true);
        let (size, floor) = (all.nrows(), UNSEEN * (1.0 + all.trace()));
        let Some(factor) = (all + DMatrix::from_diagonal_element(size, size, floor)).cholesky() else {
            return Vec::new();
        };
        // floor · (N + floor)⁻¹ projects on the null space of N, which also holds what the rows forbid.
        let open = restricted(factor.inverse() * floor, &self.whole.feasible.span);
        (0..size).filter(|&v| !self.whole.feasible.held[v] && open[(v, v)] > 0.05).collect()
    }
}
