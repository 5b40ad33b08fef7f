//! Forward and inverse dynamics of the tree in linear time.

use crate::apart;
use crate::forces::{Loads, bodies, joints};
use crate::kinematics::Frames;
use crate::model::{Model, Path};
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
            for freedom in link.freedoms() {
                let supplied = torques[freedom] + self.frames.axes[freedom].dot(wrench);
                torques[freedom] = a[freedom].times(model.armature[freedom]) - supplied;
            }
            self.wrenches[link.parent] += wrench.force_from(self.frames.links[index].offset);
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
            let bias = self.frames.place_turned(index, link, q, &v[link.v..]);
            let frame = &self.frames.links[index];
            let (carrying, relative) = (self.spins[link.parent], self.frames.joint_twist(link, v));
            let spin = carrying + relative.angular;

            let mut acceleration = self.accelerations[link.parent].motion_at(frame.offset);
            acceleration.angular += carrying.cross(relative.angular);
            acceleration.linear += carrying.cross(carrying.cross(frame.offset));
            if !matches!(link.path, Path::Hinge | Path::Ball) {
                acceleration += bias;
                acceleration.linear += (carrying + spin).cross(relative.linear);
            }
            if !FORWARD {
                acceleration += self.frames.joint_twist(link, a);
            }

            let (mass, inertia) = (T::of(link.mass), frame.central_inertia(link));
            let force = (acceleration.velocity_at(frame.com) + spin.cross(spin.cross(frame.com))) * mass;
            let torque = inertia * acceleration.angular + spin.cross(inertia * spin);
            self.wrenches[index] = -Wrench::new(torque, force).force_from(frame.com);
            self.spins[index] = spin;
            self.accelerations[index] = acceleration;
            if FORWARD {
                self.tree.blocks[index] = SpatialInertia::rigid(mass, frame.com, inertia);
            }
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
