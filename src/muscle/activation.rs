//! How a muscle's activation follows its command.

use crate::linalg::root::rising_root;

/// How the rate constant `k` in `da/dt = k (u − a)` depends on the command `u` and the activation `a`.
///
/// Below, `z = 0.5 + 1.5 a`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Switch {
    /// The time constant is `rise · z` or `fall / z`, joined by a quintic over this width of `u − a`.
    Times { width: f64 },
    /// The inverses of those two, blended by `tanh(steepness (u − a))`.
    Rates { steepness: f64 },
    /// `1 / fall`, and on the way up a share `u` of the way from there to `1 / rise`.
    ByCommand,
}

#[derive(Clone, Copy, Debug)]
pub struct Activation {
    /// The time constants in seconds. If both are zero, the activation is the command.
    pub rise: f64,
    pub fall: f64,
    pub switch: Switch,
    /// The least activation, and the range of the command. Only an instant activation passes 1.
    pub least: f64,
    pub range: [f64; 2],
    /// The activation that a run starts with unless it is given.
    pub initial: f64,
}

impl Activation {
    pub fn is_instant(&self) -> bool {
        self.rise == 0.0
    }

    /// The activation that a command leads to in the end.
    #[inline]
    pub fn goal(&self, command: f64) -> f64 {
        self.clipped(command).max(self.least)
    }

    /// What the activation makes for. As in OpenSim, it may lie below the least, at which the activation then stops.
    #[inline]
    fn clipped(&self, command: f64) -> f64 {
        command.max(self.range[0]).min(self.range[1])
    }

    /// The activation as the fibre feels it.
    #[inline]
    pub fn bounded(&self, activation: f64) -> f64 {
        activation.max(self.least).min(self.range[1].max(1.0))
    }

    /// `da/dt`, which is zero for an instant activation.
    pub fn rate(&self, activation: f64, command: f64) -> f64 {
        let goal = self.clipped(command);
        let is_held = self.is_instant() || (goal..=self.least).contains(&activation);
        if is_held { 0.0 } else { self.constant(activation, goal)[0] * (goal - activation) }
    }

    /// Backward Euler: the `a` for which `a = start + time · rate(a, command)`, searched for from the `guess`.
    #[inline]
    pub fn after(&self, time: f64, [start, guess]: [f64; 2], command: f64) -> f64 {
        let goal = self.goal(command);
        if self.is_instant() || start == goal {
            return goal;
        }
        let goal = self.clipped(command);
        let residual = |a: f64| {
            let [constant, slope] = self.constant(a, goal);
            [a - start - time * constant * (goal - a), 1.0 + time * (constant - slope * (goal - a))]
        };
        rising_root(residual, [start.min(goal), start.max(goal)], guess, 1e-7).max(self.least)
    }

    /// `k` and its slope by the activation.
    #[inline]
    pub(super) fn constant(&self, activation: f64, goal: f64) -> [f64; 2] {
        let (gap, z) = (goal - activation, 0.5 + 1.5 * activation.clamp(0.0, 1.0));
        let z_slope = if (0.0..=1.0).contains(&activation) { 1.5 / z } else { 0.0 };
        match self.switch {
            Switch::Times { width } if 2.0 * gap.abs() >= width => {
                let (constant, sign) =
                    if gap > 0.0 { (1.0 / (self.rise * z), -1.0) } else { (z / self.fall, 1.0) };
                [constant, sign * constant * z_slope]
            }
            Switch::Times { width } => {
                let (up, down, x) = (self.rise * z, self.fall / z, gap / width + 0.5);
                let share = x.powi(3) * (10.0 + x * (6.0 * x - 15.0));
                let time = down + (up - down) * share;
                let slope = (up * share - down * (1.0 - share)) * z_slope
                    - (up - down) * 30.0 * (x * (1.0 - x)).powi(2) / width;
                [1.0 / time, -slope / (time * time)]
            }
            Switch::Rates { steepness } => {
                let (up, down) = (1.0 / (self.rise * z), z / self.fall);
                let share = 0.5 + 0.5 * (steepness * gap).tanh();
                let slope = (down * (1.0 - share) - up * share) * z_slope
                    - (up - down) * 2.0 * steepness * share * (1.0 - share);
                [down + (up - down) * share, slope]
            }
            Switch::ByCommand => {
                let share = if gap >= 0.0 { goal } else { 0.0 };
                [share / self.rise + (1.0 - share) / self.fall, 0.0]
            }
        }
    }
}
