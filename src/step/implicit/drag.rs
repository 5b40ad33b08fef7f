//! The last resort of a step that is too violent to converge: a damper on its overloaded joints.
//!
//! When a heavy mass snaps light links taut, they whirl ever faster, and halving the step only feeds that.
//! Backward Euler already damps a link's swing by `dt · tension · length`. The drag puts as much on the joint's
//! own rates, so that it catches the whirl too. It acts between the two bodies and keeps their momentum.

use super::Tension;
use super::equations::Equations;
use crate::kinematics::Frames;
use crate::model::{Model, Path};
use crate::step::chord::Chord;
use crate::tolerances::{CORRECTION, PATIENCE};

#[derive(Clone, Copy, Debug, Default)]
pub struct Drag {
    pub strength: f64,
}

impl Drag {
    /// Before the given solve of a stage, counted from 1. `correction` is the largest turn in the solve before.
    #[inline(always)]
    pub fn update(&mut self, solve: usize, turns_too_far: bool, correction: f64) {
        // With two digits to go, an iteration is left to finish.
        let is_lost = turns_too_far || correction > 100.0 * CORRECTION;
        if is_lost && (solve.is_multiple_of(PATIENCE) || (self.strength == 0.0 && solve > 1 && turns_too_far))
        {
            self.strength = (4.0 * self.strength).max(1.0);
        }
    }

    #[inline(always)]
    pub fn acts(self) -> bool {
        self.strength > 0.0
    }

    /// Adds the dampers' impulses and their part of the matrix, for a stage of `dt`. Returns the link with the most.
    #[inline(always)]
    pub fn add(
        self,
        model: &Model,
        dt: f64,
        tensions: &[Tension],
        (guess, chord): (&Frames, &Chord),
        equations: &mut Equations,
    ) -> Option<usize> {
        if !self.acts() {
            return None;
        }
        let mut most = (0.0, None);
        for (index, link) in model.links.iter().enumerate() {
            if link.parent == model.world() || link.path == Path::Free {
                continue;
            }
            // Only a load whose oscillation is too fast for the stage, at two radians or more, is damped.
            let overload = dt * dt * tensions[index].turning_stiffness(guess.links[index].offset)
                - 4.0 * link.least_moment;
            for freedom in link.freedoms() {
                let gain = self.strength * overload.max(0.0) * guess.axes[freedom].angular.norm_squared();
                equations.torques[freedom] -= gain * chord.rates[freedom];
                equations.joint_rows[freedom][0] += gain;
                most = if gain > most.0 { (gain, Some(index)) } else { most };
            }
        }
        most.1
    }
}
