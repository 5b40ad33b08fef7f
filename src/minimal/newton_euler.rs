//! The outward sweep of the Newton-Euler equations, in the links' own frames, where their inertias are constants.

use super::rotation::{Rotation, with_hinge_rotation};
use crate::apart;
use crate::element::Loads;
use crate::kinematics::{Frames, HingeTurns};
use crate::model::{Link, Model, Path};
use crate::real::Real;
use crate::spatial::{Pose, Quat, Twist, Vec3, Wrench};

/// How a link moves, in its own axes.
#[derive(Clone, Copy, Debug)]
struct Movement<T> {
    spin: Vec3<T>,
    /// The angular acceleration, and the acceleration of the origin less gravity.
    acceleration: Twist<T>,
}

impl<T: Real> Movement<T> {
    /// The acceleration of the point at `offset`, less gravity.
    #[inline(always)]
    fn at(&self, offset: Vec3<T>) -> Vec3<T> {
        self.acceleration.velocity_at(offset) + self.spin.cross(self.spin.cross(offset))
    }

    /// The movement of a child that is held still at `offset`.
    #[inline(always)]
    fn carried(&self, rotation: impl Rotation<T>, offset: Vec3<T>) -> Self {
        let acceleration =
            Twist::new(rotation.back(self.acceleration.angular), rotation.back(self.at(offset)));
        Self { spin: rotation.back(self.spin), acceleration }
    }

    /// The wrench that a link needs to move so.
    #[inline(always)]
    fn wrench(&self, link: &Link) -> Wrench<T> {
        let (com, inertia) = (link.com.lift(), link.inertia.lift());
        let torque = inertia * self.acceleration.angular + self.spin.cross(inertia * self.spin);
        Wrench::new(torque, self.at(com) * T::of(link.mass)).force_from(com)
    }
}

/// What forward and inverse dynamics both start from.
#[derive(Clone, Debug)]
pub(super) struct NewtonEuler<T = f64> {
    pub turns: HingeTurns<T>,
    /// Each link's pose in its parent, unless it is on a hinge.
    pub poses: Vec<Pose<T>>,
    /// The columns of the Jacobians of the joints with [`Path::General`], by entry of `v`.
    pub columns: Vec<Twist<T>>,
    movements: Vec<Movement<T>>,
    /// What each link needs from its joints.
    pub wrenches: Vec<Wrench<T>>,
    /// Loads on bodies are found in world axes, from these frames and twists.
    frames: Frames<T>,
    twists: Vec<Twist<T>>,
    applied: Vec<Wrench<T>>,
}

impl<T: Real> NewtonEuler<T> {
    pub fn new(model: &Model) -> Self {
        let world = Movement { spin: Vec3::ZERO, acceleration: Twist::translation((-model.gravity).lift()) };
        Self {
            turns: HingeTurns::new(model),
            poses: model.per_link(Pose::IDENTITY),
            columns: vec![Twist::ZERO; model.nv],
            movements: model.per_link(world),
            wrenches: model.per_link(Wrench::ZERO),
            frames: Frames::new(model),
            twists: model.per_link(Twist::ZERO),
            applied: model.per_link(Wrench::ZERO),
        }
    }

    /// Finds the links' wrenches at the accelerations `a`, and sets `torques` to the loads on the joints.
    pub fn find_wrenches(
        &mut self,
        model: &Model,
        [q, v, a]: [&[T]; 3],
        loads: &Loads<T>,
        torques: &mut [T],
    ) {
        apart!(T, self.sweep_out(model, q, v, a));
        let on_bodies = loads.act_on_bodies(model);
        if on_bodies {
            self.frames.place(model, q);
            self.applied.fill(Wrench::ZERO);
        }
        loads.total(model, &self.frames, [q, v], &mut self.twists, &mut self.applied, torques);
        if on_bodies {
            apart!(T, {
                for index in 0..model.links.len() {
                    self.wrenches[index] -=
                        self.frames.links[index].rotation.transpose() * self.applied[index];
                }
            })
        }
    }

    #[inline(always)]
    fn sweep_out(&mut self, model: &Model, q: &[T], v: &[T], a: &[T]) {
        self.turns.update(model, q);
        // The wrenches have a loop of their own, so that the chain of movements does not wait for them.
        for (index, link) in model.links.iter().enumerate() {
            if link.path == Path::Hinge {
                let (parent, offset) = (&self.movements[link.parent], link.placement.translation.lift());
                let mut own =
                    with_hinge_rotation!(link, self.turns, rotation => parent.carried(rotation, offset));
                own.acceleration.angular +=
                    Vec3::new(own.spin.y * v[link.v], -own.spin.x * v[link.v], a[link.v]);
                own.spin.z += v[link.v];
                self.movements[index] = own;
            } else {
                self.move_other(index, link, [&q[link.q..], &v[link.v..], &a[link.v..]]);
            }
        }
        for ((wrench, movement), link) in self.wrenches.iter_mut().zip(&self.movements).zip(&model.links) {
            *wrench = movement.wrench(link);
        }
    }

    /// `q`, `v` and `a` start at the link's own coordinates.
    #[inline(always)]
    fn move_other(&mut self, index: usize, link: &Link, [q, v, a]: [&[T]; 3]) {
        let (pose, velocity, acceleration) = match link.path {
            Path::Ball => (
                Pose::from_rotation(Quat::from_slice(q).matrix()),
                Twist::rotation(Vec3::from_slice(v)),
                Twist::rotation(Vec3::from_slice(a)),
            ),
            Path::Free => (
                Pose::new(Quat::from_slice(&q[3..]).matrix(), Vec3::from_slice(q)),
                Twist::from_slice(v),
                Twist::from_slice(a),
            ),
            _ => {
                let motion = link.kind.motion(q, v);
                let (mut velocity, mut acceleration) = (Twist::ZERO, motion.bias);
                for (k, column) in self.columns[link.freedoms()].iter_mut().enumerate() {
                    *column = motion.columns[k];
                    velocity += *column * v[k];
                    acceleration += *column * a[k];
                }
                (motion.pose, velocity, acceleration)
            }
        };
        let pose = link.placement.lift() * pose;
        let carried = self.movements[link.parent].carried(pose.rotation, pose.translation);
        let spin = carried.spin + velocity.angular;
        let turning =
            Twist::new(carried.spin.cross(velocity.angular), (carried.spin + spin).cross(velocity.linear));
        self.movements[index] =
            Movement { spin, acceleration: carried.acceleration + acceleration + turning };
        self.poses[index] = pose;
    }
}
