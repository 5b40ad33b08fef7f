//! A step's inputs and setpoints as variables.

use super::{Numbers, Spot};
use crate::derivatives::moved::Moved;
use crate::derivatives::tape::{Var, constant};
use crate::kinematics::Frames;
use crate::model::{Model, Setpoints};
use crate::real::Real;
use crate::spatial::{Pose, SpatialInertia, Twist};
use crate::step::Input;
use crate::tree::Tree;

#[derive(Clone, Debug, Default)]
pub struct Given {
    /// `tau` and `u`.
    pub inputs: [Vec<Var>; 2],
    /// The velocity to which the joints' dampers pull, if any.
    pub(super) pulls: Vec<Var>,
    /// At the step's end. The entries of each anchor are those of [`Pose::to_rows`].
    rest: Vec<Var>,
    pub anchors: Vec<[Var; 16]>,
    /// In a run's first step: the way from there back to where they start, per second.
    rest_rates: Vec<Var>,
    pub(super) anchor_rates: Vec<Twist<Var>>,
}

impl Given {
    /// Takes step `index` of the `input`, which lasts `dt`, from the setpoints `before`. `tau` and `u` become new
    /// variables, and the rest constants.
    pub fn take(
        &mut self,
        model: &Model,
        numbers: &Numbers,
        (input, index): (&Input, usize),
        before: &Setpoints,
        dt: f64,
    ) {
        let rows = [
            input.torques.map_or(&[][..], |own| own.at(index)),
            input.commands.map_or(&before.commands, |own| own.at(index)),
        ];
        for ((own, row), size) in self.inputs.iter_mut().zip(rows).zip([model.nv, model.commands]) {
            own.clear();
            own.extend((0..size).map(|k| Var::new(row.get(k).copied().unwrap_or(0.0))));
        }
        self.rest.clear();
        self.pulls.clear();
        match input.target {
            Some(target) => self.rest.extend(constant(target.at(index))),
            None => {
                self.rest.extend(numbers.rest.iter().zip(&before.rest).map(|(own, &value)| own.at(value)))
            }
        }
        self.pulls.extend(constant(input.target_velocity.map_or(&[], |own| own.at(index))));
        if input.follows_target {
            self.follow(model, &constant(&before.rest).collect::<Vec<Var>>(), dt);
        }
        self.anchors.clear();
        self.anchors.extend(before.anchors.iter().map(|anchor| anchor.lift().to_rows()));
        self.rest_rates.clear();
        self.anchor_rates.clear();
    }

    /// Makes the dampers pull to the velocity that leads `from` a position to the target.
    fn follow(&mut self, model: &Model, from: &[Var], dt: f64) {
        self.pulls = difference(model, from, &self.rest);
        self.pulls.iter_mut().for_each(|pull| *pull = pull.times(1.0 / dt));
    }

    /// Ties the anchors to the poses that their bodies have at the `start`, as a new run does.
    pub fn anchor_at(&mut self, model: &Model, start: &Spot, known: &Frames) {
        if self.anchors.is_empty() {
            return;
        }
        let mut moved = Moved::new(model);
        moved.place(model, known, &start.q, &|link| model.links[link].com.lift());
        for (anchor, tether) in self.anchors.iter_mut().zip(&model.elements.tethers) {
            *anchor = (moved.pose(tether.site.link) * tether.site.pose.lift()).to_rows();
        }
    }

    /// Lets go of the anchors that the `input` moves. In a run's first step, which has a `start`, they and the target
    /// set out as [`crate::step::ramp::first_setpoints`] has them.
    pub fn lead(
        &mut self,
        model: &Model,
        numbers: &Numbers,
        (input, index): (&Input, usize),
        start: Option<&Spot>,
        dt: f64,
    ) {
        let left = |stiffness: Var, inertia: Var| match inertia.value.is_finite() {
            true => {
                stiffness.times(dt)
                    / (stiffness.times(dt * dt) + inertia).at_least(Var::of(f64::MIN_POSITIVE))
            }
            false => Var::ZERO,
        };
        if let (Some(start), Some(_)) = (start, input.target) {
            if !self.rest.iter().map(|entry| &entry.value).eq(&model.setpoints.rest) {
                self.rest_rates = difference(model, &self.rest, &start.q);
                for (freedom, inertia) in carried_inertia(model, numbers).into_iter().enumerate() {
                    let stiffness = Var::of(model.stiffness[freedom]) + numbers.more_stiffness[freedom];
                    self.rest_rates[freedom] = self.rest_rates[freedom] * left(stiffness, inertia);
                }
            }
            if input.follows_target {
                self.follow(model, &start.q, dt);
            }
        }
        for (number, tether) in model.elements.tethers.iter().enumerate() {
            let Some((_, series)) = input.anchors.iter().find(|own| own.0 == number) else {
                continue;
            };
            let to = Pose::from_rows(series.at(index)).lift();
            if start.is_some() {
                let (body, way) = (
                    &numbers.bodies[tether.site.link],
                    (to.inverse() * Pose::from_rows(&self.anchors[number])).log(),
                );
                let turning = left(Var::of(tether.stiffness.angular.norm()), body.inertia.trace());
                self.anchor_rates.resize(self.anchors.len(), Twist::ZERO);
                self.anchor_rates[number] =
                    way * turning.at_least(left(Var::of(tether.stiffness.linear.norm()), body.mass));
            }
            self.anchors[number] = to.to_rows();
        }
    }

    /// The rest position and the anchors `time` seconds before the step's end. Only their slopes count.
    pub(super) fn before(&self, model: &Model, time: f64, rest: &mut Vec<Var>, anchors: &mut Vec<[Var; 16]>) {
        rest.clone_from(&self.rest);
        anchors.clone_from(&self.anchors);
        if !self.rest_rates.is_empty() {
            super::stage::advance(model, rest, &self.rest_rates, time);
        }
        for (anchor, rate) in anchors.iter_mut().zip(&self.anchor_rates) {
            *anchor = (Pose::from_rows(anchor) * Pose::exp(*rate * Var::of(time))).to_rows();
        }
    }
}

#[inline(never)]
fn difference(model: &Model, from: &[Var], to: &[Var]) -> Vec<Var> {
    let mut way = vec![Var::ZERO; model.nv];
    for block in &model.blocks {
        block.chart.difference(&from[block.q..], &to[block.q..], &mut way[block.v..]);
    }
    way
}

/// [`crate::tree::carried_inertia`], as it depends on the masses.
fn carried_inertia(model: &Model, numbers: &Numbers) -> Vec<Var> {
    let at = |q: &[f64]| -> Vec<Var> {
        let (mut moved, mut tree) = (Moved::new(model), Tree::<Var>::new(model));
        let held: Vec<Var> = constant(q).collect();
        moved.place(model, &Frames::at(model, q), &held, &|link| numbers.bodies[link].com);
        for ((block, frame), body) in tree.blocks.iter_mut().zip(&moved.frames.links).zip(&numbers.bodies) {
            *block = SpatialInertia::rigid(body.mass, frame.com, body.inertia.rotated(&frame.rotation));
        }
        for (row, armature) in tree.joint_rows.iter_mut().zip(&numbers.armature) {
            row[0] = if row[0].value.is_finite() { *armature } else { row[0] };
        }
        tree.factor(model, &moved.frames);
        (0..model.nv).map(|freedom| tree.pivot(freedom)).collect()
    };
    Some(at(&model.neutral))
        .filter(|pivots| pivots.iter().all(|pivot| pivot.value > 0.0))
        .unwrap_or_else(|| at(&model.random_position(0)))
}
