//! The links' frames as variables of a tape, about frames that are known.
//!
//! A rotation varies by a small turn in world axes, which takes far fewer slopes than its nine entries would.

use super::dual::{Dual, slope, vary};
use super::tape::{Sum, Var, linear, values};
use crate::joint::{Chart, MAX_FREEDOMS, Motion};
use crate::kinematics::{Frame, Frames};
use crate::model::{Link, Model, Path};
use crate::real::Real;
use crate::spatial::{Mat3, Pose, Quat, Twist, Vec3, Wrench};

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
    Sum::start().turned(vector, turn).at(vector)
}

/// The twist of a link about its origin, referred to the point at `lever`.
#[inline(always)]
pub fn motion_at(twist: Twist<Var>, lever: Vec3<Var>) -> Twist<Var> {
    Twist::new(twist.angular, Sum::start().plus(twist.linear).cross(1.0, twist.angular, lever).done())
}

#[inline(always)]
fn is_nothing(vector: Vec3<Var>) -> bool {
    vector.x.index() | vector.y.index() | vector.z.index() == 0 && values(vector) == Vec3::ZERO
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

/// The columns and the bias of a link's joint at these `rates`, as they change with the joint's `steps` from `q`.
///
/// A pass with dual numbers for each coordinate takes far fewer slopes than a spline's arithmetic would on the tape.
fn joint_motion(
    model: &Model,
    link: &Link,
    (q, steps): (&[Var], &[Var]),
    rates: [f64; MAX_FREEDOMS],
) -> ([Twist<Var>; MAX_FREEDOMS], Twist<Var>) {
    let mut motions = Vec::with_capacity(link.nv);
    for freedom in link.freedoms() {
        let (block, mut own) = (model.block_of_freedom(freedom), [Dual::ZERO; 2 * MAX_FREEDOMS]);
        own.iter_mut().zip(&q[link.q..]).for_each(|(own, entry)| *own = Dual::of(entry.value));
        vary(block.chart, freedom - block.v, &mut own[block.q - link.q..]);
        motions.push(link.kind.motion(&own, &rates.map(Dual::of)));
    }
    let taped = |of: &dyn Fn(&Motion<Dual>) -> Twist<Dual>| {
        let part = |half: fn(Twist) -> Vec3| {
            let slopes = motions.iter().map(|motion| half(slope(of(motion)))).zip(steps);
            let value = Twist::from_slice(&of(&motions[0]).to_array().map(|entry| entry.value));
            slopes.fold(Sum::start(), |sum, (way, &step)| sum.along(way, step)).at(half(value))
        };
        Twist::new(part(|twist| twist.angular), part(|twist| twist.linear))
    };
    let column = |k: usize| if k < link.nv { taped(&|motion| motion.columns[k]) } else { Twist::ZERO };
    let is_moving = rates != [0.0; MAX_FREEDOMS];
    (std::array::from_fn(column), if is_moving { taped(&|motion| motion.bias) } else { Twist::ZERO })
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
    pub fn place(&mut self, model: &Model, known: &Frames, q: &[Var], com: &dyn Fn(usize) -> Vec3<Var>) {
        let Self { frames, turns, rotations, steps } = self;
        for block in &model.blocks {
            deviation(block.chart, &q[block.q..], &mut steps[block.v..]);
        }
        for (index, link) in model.links.iter().enumerate() {
            let (frame, span) = (&known.links[index], link.freedoms());
            let (axes, steps, carrying) =
                (&known.axes[span.clone()], &steps[span.clone()], turns[link.parent]);
            let (mut turn, mut offset) =
                (Sum::start().plus(carrying), Sum::start().turned(frame.offset, carrying));
            for (axis, &step) in axes.iter().zip(steps) {
                if axis.angular != Vec3::ZERO {
                    turn = turn.along(axis.angular, step);
                }
                if axis.linear != Vec3::ZERO {
                    offset = offset.along(axis.linear, step);
                }
            }
            let (turn, offset) = (turn.at(Vec3::ZERO), offset.at(frame.offset));
            let fixed = |vector: Vec3, own: Vec3<Var>| {
                Sum::start().turned(vector, turn).mapped(frame.rotation, own).at(vector)
            };
            let is_stack = link.path == Path::General && link.kind.is_stack();
            if link.path == Path::General && !is_stack && link.nv > 0 {
                let (columns, _) = joint_motion(model, link, (q, steps), [0.0; MAX_FREEDOMS]);
                for ((axis, known), own) in frames.axes[span].iter_mut().zip(axes).zip(columns) {
                    *axis = Twist::new(fixed(known.angular, own.angular), fixed(known.linear, own.linear));
                }
            } else {
                for (k, (axis, &known)) in frames.axes[span].iter_mut().zip(axes).enumerate() {
                    // An axis turns with the link, but the later joints of a stack do not carry it.
                    let later = axes.iter().zip(steps).skip(if is_stack { k + 1 } else { link.nv });
                    let part = |of: fn(Twist) -> Vec3| {
                        if of(known) == Vec3::ZERO
                            && later.clone().all(|(&other, _)| of(known.bracket(other)) == Vec3::ZERO)
                        {
                            return Vec3::ZERO;
                        }
                        let mut sum = Sum::start().turned(of(known), turn);
                        for (&other, &step) in later.clone() {
                            let way = of(known.bracket(other));
                            sum = if way == Vec3::ZERO { sum } else { sum.along(way, step) };
                        }
                        sum.at(of(known))
                    };
                    *axis = Twist::new(part(|twist| twist.angular), part(|twist| twist.linear));
                }
            }
            let origin = Sum::start().plus(frames.links[link.parent].origin).plus(offset).at(frame.origin);
            let com = fixed(frame.com, com(index));
            frames.links[index] = Frame { rotation: frame.rotation.lift(), origin, offset, com };
            (turns[index], rotations[index]) = (turn, frame.rotation);
        }
    }

    /// The axis of a link's `k`th coordinate, and the bias at a unit rate of it, in the link's frame. `q` is as in
    /// [`Self::place`].
    pub fn unit_motion(&self, model: &Model, link: &Link, q: &[Var], k: usize) -> [Twist<Var>; 2] {
        let rates = std::array::from_fn(|other| f64::from(other == k));
        let (columns, bias) = joint_motion(model, link, (q, &self.steps[link.freedoms()]), rates);
        [columns[k], bias]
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
        let vector = self.rotations[link] * values(own);
        Sum::start().turned(vector, self.turns[link]).mapped(self.rotations[link], own).at(vector)
    }

    /// As [`Frames::twists`].
    #[inline(never)]
    pub fn twists(&self, model: &Model, v: &[Var], twists: &mut [Twist<Var>]) {
        twists[model.world()] = Twist::ZERO;
        for (index, link) in model.links.iter().enumerate() {
            let (parent, offset) = (twists[link.parent], self.frames.links[index].offset);
            let (mut angular, mut linear) = (
                Sum::start().plus(parent.angular),
                Sum::start().plus(parent.linear).cross(1.0, parent.angular, offset),
            );
            for (axis, &rate) in self.frames.axes[link.freedoms()].iter().zip(&v[link.freedoms()]) {
                if !is_nothing(axis.angular) {
                    angular = angular.times(axis.angular, rate);
                }
                if !is_nothing(axis.linear) {
                    linear = linear.times(axis.linear, rate);
                }
            }
            twists[index] = Twist::new(angular.done(), linear.done());
        }
    }

    /// As [`crate::kinematics::add_torques`].
    #[inline(never)]
    pub fn add_torques(&self, model: &Model, wrenches: &mut [Wrench<Var>], torques: &mut [Var]) {
        for (index, link) in model.links.iter().enumerate().rev() {
            let Wrench { angular, linear } = wrenches[index];
            for (axis, torque) in self.frames.axes[link.freedoms()].iter().zip(&mut torques[link.freedoms()])
            {
                for (own, load) in [(axis.angular, angular), (axis.linear, linear)] {
                    if !is_nothing(own) {
                        *torque += own.dot(load);
                    }
                }
            }
            if link.parent != model.world() {
                let (sum, offset) = (&mut wrenches[link.parent], self.frames.links[index].offset);
                sum.angular = Sum::start().plus(sum.angular).plus(angular).cross(1.0, offset, linear).done();
                sum.linear = Sum::start().plus(sum.linear).plus(linear).done();
            }
        }
    }
}
