//! The links' frames as variables of a tape, about frames that are known.
//!
//! A rotation varies by a small turn in world axes, which takes far fewer slopes than its nine entries would.

use super::tape::{Var, linear};
use crate::joint::Chart;
use crate::kinematics::{Frame, Frames};
use crate::model::{Model, Path};
use crate::real::Real;
use crate::spatial::{Mat3, Pose, Quat, Twist, Vec3};

#[derive(Clone, Debug)]
pub struct Moved {
    /// Their rotations are constants, unless [`Self::vary_rotations`] has been called.
    pub frames: Frames<Var>,
    /// For each link, its turn from the known frame, whose value is zero; and that frame's rotation.
    pub turns: Vec<Vec3<Var>>,
    pub rotations: Vec<Mat3>,
    /// The same for each coordinate: how far it is from the known one.
    steps: Vec<Var>,
}

/// A `vector` that turns with a link.
#[inline(always)]
pub fn carried(vector: Vec3, turn: Vec3<Var>) -> Vec3<Var> {
    linear(vector, [(Mat3::skew(-vector), turn)])
}

/// How far the coordinates `q` of one chart are from their own values, as by [`Chart::difference`].
pub fn deviation(chart: Chart, q: &[Var], steps: &mut [Var]) {
    let Some(offset) = chart.quaternion_offset() else { return steps[0] = q[0].at(0.0) };
    let own = Quat::from_slice(&q[offset..]);
    let known = Quat::from_slice(&own.to_array().map(|entry| entry.value));
    let scale = 2.0 / known.dot(known);
    let by_vector = (Mat3::IDENTITY * known.w - Mat3::skew(known.vector)) * scale;
    let by_scalar = Mat3 { x: known.vector * -scale, ..Mat3::ZERO };
    let turn = linear(Vec3::ZERO, [(by_vector, own.vector), (by_scalar, Vec3 { x: own.w, ..Vec3::ZERO })]);
    steps[..3].copy_from_slice(&turn.to_array());
    if chart == Chart::Rigid {
        let shift = linear(Vec3::ZERO, [(known.matrix().transpose(), Vec3::from_slice(q))]);
        steps[3..6].copy_from_slice(&shift.to_array());
    }
}

/// Sets `q` to the coordinates `known` of one chart, moved by `steps` whose values are zero.
pub fn deviate(chart: Chart, known: &[f64], steps: &[Var], q: &mut [Var]) {
    q.iter_mut().zip(&known[..chart.nq()]).for_each(|(entry, &known)| *entry = Var::of(known));
    let mut rates = [Var::ZERO; 7];
    chart.rate(q, steps, &mut rates);
    q.iter_mut().zip(&rates[..chart.nq()]).for_each(|(entry, rate)| *entry = rate.at(entry.value));
}

impl Moved {
    pub fn new(model: &Model) -> Self {
        Self {
            frames: Frames::new(model),
            turns: model.per_link(Vec3::ZERO),
            rotations: model.per_link(Mat3::IDENTITY),
            steps: vec![Var::ZERO; model.nv],
        }
    }

    /// `known` are the frames at the values of `q`, and `com` gives a link's centre of mass in its own frame.
    pub fn place(&mut self, model: &Model, known: &Frames, q: &[Var], com: impl Fn(usize) -> Vec3<Var>) {
        let Self { frames, turns, rotations, steps } = self;
        for block in &model.blocks {
            deviation(block.chart, &q[block.q..], &mut steps[block.v..]);
        }
        for (index, link) in model.links.iter().enumerate() {
            let (frame, span) = (&known.links[index], link.freedoms());
            let (mut turn, mut offset) = (turns[link.parent], carried(frame.offset, turns[link.parent]));
            for (axes, steps) in known.axes[span.clone()].chunks(3).zip(steps[span.clone()].chunks(3)) {
                let [x, y, z] = [0, 1, 2].map(|k| axes.get(k).copied().unwrap_or(Twist::ZERO));
                let steps = Vec3::from_slice(&[0, 1, 2].map(|k| steps.get(k).copied().unwrap_or(Var::ZERO)));
                turn += linear(Vec3::ZERO, [(Mat3 { x: x.angular, y: y.angular, z: z.angular }, steps)]);
                if matches!(link.path, Path::Free | Path::General) {
                    offset += linear(Vec3::ZERO, [(Mat3 { x: x.linear, y: y.linear, z: z.linear }, steps)]);
                }
            }
            let fixed = |vector: Vec3, own: Vec3<Var>| {
                linear(vector, [(Mat3::skew(-vector), turn), (frame.rotation, own)])
            };
            let axes = frames.axes[span.clone()].iter_mut().zip(&known.axes[span]);
            match link.path {
                Path::General => {
                    let columns = link.kind.motion(&q[link.q..], &[Var::ZERO; 6]).columns;
                    for ((axis, known), own) in axes.zip(columns) {
                        *axis =
                            Twist::new(fixed(known.angular, own.angular), fixed(known.linear, own.linear));
                    }
                }
                Path::Free => axes.for_each(|(axis, known)| {
                    *axis = Twist::new(carried(known.angular, turn), carried(known.linear, turn));
                }),
                _ => axes.for_each(|(axis, known)| axis.angular = carried(known.angular, turn)),
            }
            let (origin, com) = (frames.links[link.parent].origin + offset, fixed(frame.com, com(index)));
            frames.links[index] = Frame { rotation: frame.rotation.lift(), origin, offset, com };
            (turns[index], rotations[index]) = (turn, frame.rotation);
        }
    }

    /// Takes the places of `other`.
    pub fn copy_from(&mut self, other: &Self) {
        self.frames.links.copy_from_slice(&other.frames.links);
        self.turns.copy_from_slice(&other.turns);
        self.rotations.copy_from_slice(&other.rotations);
    }

    /// For code that reads the rotations of the `frames`.
    pub fn vary_rotations(&mut self) {
        for link in 0..self.turns.len() {
            self.frames.links[link].rotation = self.pose(link).rotation;
        }
    }

    pub fn pose(&self, link: usize) -> Pose<Var> {
        let [x, y, z] = self.rotations[link].columns().map(|column| carried(column, self.turns[link]));
        Pose::new(Mat3 { x, y, z }, self.frames.links[link].origin)
    }

    /// A vector in world axes that is `own` in a link's frame.
    #[inline(always)]
    pub fn in_world(&self, link: usize, own: Vec3<Var>) -> Vec3<Var> {
        let vector = self.rotations[link] * super::tape::values(own);
        linear(vector, [(Mat3::skew(-vector), self.turns[link]), (self.rotations[link], own)])
    }
}
