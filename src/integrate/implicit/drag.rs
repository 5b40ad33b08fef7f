//! The last resort of a step that is too violent to converge: a damper on its overloaded joints.
//!
//! When a heavy mass snaps light links taut, they whirl ever faster, and halving the step only feeds that.
//! Backward Euler already damps a link's swing by `dt · tension · length`. The drag puts as much on the joint's
//! own rates, so that it catches the whirl too. It acts between the two bodies and keeps their momentum.

use super::Tension;
use crate::integrate::chord::Chord;
use crate::integrate::subdivide::Step;
use crate::kinematics::Frames;
use crate::model::Path;
use crate::tree::JointRow;

/// A step has this many solves without drag, unless a body turns too far in it.
const PLAIN_SOLVES: usize = 8;
/// Once in this many solves, the drag is quadrupled if the corrections are still above [`RESTLESS`] radians.
const PATIENCE: usize = 6;
const RESTLESS: f64 = 1e-2;

#[derive(Clone, Copy, Debug, Default)]
pub struct Drag {
    strength: f64,
}

impl Drag {
    /// Before the given solve of a step, counted from 1. `correction` is the largest turn in the solve before.
    #[inline(always)]
    pub fn update(&mut self, solve: usize, turns_too_far: bool, correction: f64) {
        if self.strength == 0.0 && (solve > PLAIN_SOLVES || (solve > 1 && turns_too_far)) {
            self.strength = 1.0;
        } else if solve.is_multiple_of(PATIENCE) && (turns_too_far || correction > RESTLESS) {
            self.strength *= 4.0;
        }
    }

    /// Adds the dampers' impulses and their part of the step's matrix.
    #[inline(always)]
    pub fn add(
        self,
        step: &Step,
        tensions: &[Tension],
        guess: &Frames,
        chord: &Chord,
        impulses: &mut [f64],
        rows: &mut [JointRow],
    ) {
        if self.strength == 0.0 {
            return;
        }
        let Step { model, dt, .. } = *step;
        for ((link, frame), tension) in model.links.iter().zip(&guess.links).zip(tensions) {
            if link.parent == model.world() || link.path == Path::Free {
                continue;
            }
            // Only a load whose oscillation is too fast for the step, at two radians or more, is damped.
            let overload = dt * dt * tension.turning_stiffness(frame.offset) - 4.0 * link.least_moment;
            for freedom in link.freedoms() {
                let gain = self.strength * overload.max(0.0) * guess.axes[freedom].angular.norm_squared();
                impulses[freedom] -= gain * chord.rates[freedom];
                rows[freedom][0] += gain;
            }
        }
    }
}
