//! Forward and inverse dynamics of the tree in linear time.

use crate::apart;
use crate::forces::{Loads, bodies, joints};
use crate::kinematics::Frames;
use crate::model::{Link, Model, Path};
use crate::real::Real;
use crate::spatial::{SpatialInertia, Twist, Vec3, Wrench};
use crate::tree::Tree;

/// Scratch for the dynamics. After [`Self::forward`] it holds the frames and the factored mass matrix.
#[derive(Clone, Debug)]
pub struct Dynamics<T = f64> {
    pub frames: Frames<T>,
    pub tree: Tree<T>,
    /// Each link's angular velocity.
    pub spins: Vec<Vec3<T>>,
    /// Each link's angular acceleration, and the acceleration of its origin less gravity, at the joint
    /// accelerations that were given: zero for [`Self::forward`].
    pub accelerations: Vec<Twist<T>>,
    /// After [`Self::forward`], what the joint accelerations add to `accelerations`.
    pub twists: Vec<Twist<T>>,
    /// The applied less the inertial wrench on each link.
    pub wrenches: Vec<Wrench<T>>,
}

impl<T: Real> Dynamics<T> {
    pub fn new(model: &Model) -> Self {
        Self {
            frames: Frames::new(model),
            tree: Tree::new(model),
            spins: model.per_link(Vec3::ZERO),
            accelerations: model.per_link(Twist::ZERO),
            twists: model.per_link(Twist::ZERO),
            wrenches: model.per_link(Wrench::ZERO),
        }
    }

    /// The articulated-body algorithm. `a` holds NaN if the mass matrix is singular.
    pub fn forward(&mut self, model: &Model, q: &[T], v: &[T], loads: &Loads<T>, a: &mut [T]) {
        apart!(T, self.sweep_out::<true>(model, q, v, &[]));
        a.copy_from_slice(loads.torques);
        self.add_loads(model, q, v, loads, a);
        self.tree.factor_and_solve(model, &self.frames, &mut self.wrenches, a, &mut self.twists);
    }

    /// The recursive Newton-Euler algorithm: the `torques` that are needed besides the loads.
    pub fn inverse(&mut self, model: &Model, q: &[T], v: &[T], a: &[T], loads: &Loads<T>, torques: &mut [T]) {
        apart!(T, self.sweep_out::<false>(model, q, v, a));
        torques.copy_from_slice(loads.torques);
        self.add_loads(model, q, v, loads, torques);
        apart!(T, self.sweep_in(model, a, torques));
    }

    /// Passes the links' wrenches to the roots, and turns the applied `torques` into those that are missing.
    #[inline(always)]
    fn sweep_in(&mut self, model: &Model, a: &[T], torques: &mut [T]) {
        for (index, link) in model.links.iter().enumerate().rev() {
            let wrench = self.wrenches[index];
            if link.path == Path::Hinge {
                torques[link.v] += self.frames.axes[link.v].angular.dot(wrench.angular);
            } else {
                for freedom in link.freedoms() {
                    torques[freedom] += self.frames.axes[freedom].dot(wrench);
                }
            }
            self.wrenches[link.parent] += wrench.force_from(self.frames.links[index].offset);
        }
        for ((torque, &a), &armature) in torques.iter_mut().zip(a).zip(&model.armature) {
            *torque = a.times(armature) - *torque;
        }
    }

    /// After [`Self::forward`], the wrench of a link's parent on it, which includes the joint's own torques.
    pub fn reaction(&self, link: usize) -> Wrench<T> {
        self.tree.blocks[link] * self.twists[link] - self.wrenches[link]
    }

    /// Places the links and finds their inertial wrenches, at the accelerations `a`. `FORWARD` takes these
    /// as zero, and fills the tree's blocks.
    #[inline(always)]
    fn sweep_out<const FORWARD: bool>(&mut self, model: &Model, q: &[T], v: &[T], a: &[T]) {
        self.accelerations[model.world()] = Twist::translation(-model.gravity.lift());
        self.wrenches[model.world()] = Wrench::ZERO;
        self.frames.turn_hinges(model, q);
        for (index, link) in model.links.iter().enumerate() {
            if link.path == Path::Hinge {
                self.visit::<FORWARD, true>(index, link, [q, v, a]);
            } else {
                self.visit::<FORWARD, false>(index, link, [q, v, a]);
            }
        }
    }

    /// One link of [`Self::sweep_out`]. A hinge has its own copy, in which the terms that vanish are left out.
    #[inline(always)]
    fn visit<const FORWARD: bool, const HINGE: bool>(
        &mut self,
        index: usize,
        link: &Link,
        [q, v, a]: [&[T]; 3],
    ) {
        let (carrying, carried) = (self.spins[link.parent], self.accelerations[link.parent]);
        let (frame, relative, mut acceleration);
        if HINGE {
            frame = self.frames.place_hinge(index, link);
            relative = frame.rotation.z * v[link.v];
            acceleration = carried.motion_at(frame.offset);
            if !FORWARD {
                acceleration.angular += frame.rotation.z * a[link.v];
            }
        } else {
            let bias = self.frames.place_other(index, link, q, &v[link.v..]);
            let twist = self.frames.joint_twist(link, v);
            (frame, relative) = (self.frames.links[index], twist.angular);
            acceleration = carried.motion_at(frame.offset);
            if link.path != Path::Ball {
                acceleration += bias;
                acceleration.linear += (carrying + carrying + relative).cross(twist.linear);
            }
            if !FORWARD {
                acceleration += self.frames.joint_twist(link, a);
            }
        }
        let spin = carrying + relative;
        acceleration.angular += carrying.cross(relative);
        acceleration.linear += carrying.cross(carrying.cross(frame.offset));
        self.spins[index] = spin;
        self.accelerations[index] = acceleration;

        // The signs are those of the inertial wrench, which opposes the acceleration.
        let inertia = frame.central_inertia(link);
        let force =
            (acceleration.velocity_at(frame.com) + spin.cross(spin.cross(frame.com))) * T::of(-link.mass);
        let torque = (inertia * spin).cross(spin) - inertia * acceleration.angular;
        self.wrenches[index] = Wrench::new(torque, force).force_from(frame.com);
        if FORWARD {
            self.tree.blocks[index] = SpatialInertia::rigid(T::of(link.mass), frame.com, inertia);
        }
    }

    fn add_loads(&mut self, model: &Model, q: &[T], v: &[T], loads: &Loads<T>, torques: &mut [T]) {
        apart!(T, {
            loads.add_wrenches(&self.frames, T::ONE, &mut self.wrenches);
            let Some(setpoints) = loads.passive else { return };
            joints::add_springs(model, &setpoints.rest, q, T::ONE, torques);
            joints::add_dampers(model, v, T::ONE, torques);
            if !(model.tethers.is_empty() && model.springs.is_empty()) {
                self.frames.twists(model, v, &mut self.twists);
                bodies::add_wrenches(
                    model,
                    &setpoints.anchors,
                    &self.frames,
                    &self.twists,
                    T::ONE,
                    &mut self.wrenches,
                );
            }
        })
    }
}
