//! What drives a run: the same for one step, for a recorded run and for a rollout.

use crate::model::{Setpoints, Site};
use crate::spatial::{Pose, Wrench};

/// A vector that is constant, or has a row for each step.
#[derive(Clone, Copy, Debug)]
pub struct Series<'a> {
    pub rows: &'a [f64],
    pub width: usize,
}

impl<'a> Series<'a> {
    #[inline(always)]
    pub fn at(&self, step: usize) -> &'a [f64] {
        if self.is_constant() { self.rows } else { &self.rows[step * self.width..][..self.width] }
    }

    #[inline(always)]
    fn is_constant(&self) -> bool {
        self.rows.len() == self.width
    }
}

/// All of it has been checked. What is left out is zero if it is a force, and else stays as it was.
#[derive(Clone, Debug, Default)]
pub struct Input<'a> {
    pub torques: Option<Series<'a>>,
    /// In world axes, each at the origin of its site.
    pub wrenches: Vec<(Site, Series<'a>)>,
    /// The joint springs' rest position at the end of each step.
    pub target: Option<Series<'a>>,
    /// The velocity to which the joints' dampers pull. With `follows_target` it is the target's own.
    pub target_velocity: Option<Series<'a>>,
    pub follows_target: bool,
    /// By tether, the pose of its anchor at the end of each step, as 16 numbers.
    pub anchors: Vec<(usize, Series<'a>)>,
    pub speeds: Option<Series<'a>>,
    pub commands: Option<Series<'a>>,
}

impl Input<'_> {
    /// Whether it sets any setpoint that its step before did not set alike.
    #[inline(always)]
    pub(super) fn moves_setpoints(&self, step: usize) -> bool {
        let anchors = self.anchors.iter().map(|(_, series)| series);
        let mut all = [&self.target, &self.speeds, &self.commands].into_iter().flatten().chain(anchors);
        all.any(|series| step == 0 || !series.is_constant())
    }

    /// Whether it has nothing but torques.
    pub fn is_plain(&self) -> bool {
        !self.moves_setpoints(0) && self.wrenches.is_empty() && self.target_velocity.is_none()
    }

    pub(super) fn set(&self, step: usize, setpoints: &mut Setpoints) {
        let Setpoints { rest, anchors, speeds, commands } = setpoints;
        for (values, series) in [(rest, self.target), (speeds, self.speeds), (commands, self.commands)] {
            if let Some(series) = series {
                values.clear();
                values.extend_from_slice(series.at(step));
            }
        }
        for (tether, series) in &self.anchors {
            anchors[*tether] = Pose::from_rows(series.at(step));
        }
    }

    pub(super) fn list_wrenches(&self, step: usize, wrenches: &mut Vec<(Site, Wrench)>) {
        wrenches.clear();
        wrenches
            .extend(self.wrenches.iter().map(|(site, series)| (*site, Wrench::from_slice(series.at(step)))));
    }
}
