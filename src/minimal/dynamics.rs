//! Forward dynamics in world axes, for those who go on to use its frames and factors.

use crate::apart;
use crate::element::Loads;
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
    /// Each link's angular acceleration, and the acceleration of its origin less gravity, at zero joint
    /// accelerations.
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
        apart!(T, self.sweep_out(model, q, v));
        loads.total(model, &self.frames, [q, v], &mut self.twists, &mut self.wrenches, a);
        self.tree.factor_and_solve(model, &self.frames, &mut self.wrenches, a, &mut self.twists);
    }

    /// Finds the reactions of the tree when it has the accelerations `a`. `torques` is scratch.
    pub fn react_to(&mut self, model: &Model, [q, v, a]: [&[T]; 3], loads: &Loads<T>, torques: &mut [T]) {
        apart!(T, self.sweep_out(model, q, v));
        loads.total(model, &self.frames, [q, v], &mut self.twists, &mut self.wrenches, torques);
        self.frames.twists(model, a, &mut self.twists);
        for (index, link) in model.links.iter().enumerate().rev() {
            let passed = self.reaction(index).force_from(self.frames.links[index].offset);
            self.wrenches[link.parent] -= passed;
        }
    }

    /// After [`Self::forward`] or [`Self::react_to`], the wrench of a link's parent on it, which includes the joint's own torques.
    pub fn reaction(&self, link: usize) -> Wrench<T> {
        self.tree.blocks[link] * self.twists[link] - self.wrenches[link]
    }

    /// Places the links and finds their inertial wrenches at zero joint accelerations, and the tree's blocks.
    #[inline(always)]
    fn sweep_out(&mut self, model: &Model, q: &[T], v: &[T]) {
        self.accelerations[model.world()] = Twist::translation(-model.gravity.lift());
        self.wrenches[model.world()] = Wrench::ZERO;
        self.frames.turn_hinges(model, q);
        for (index, link) in model.links.iter().enumerate() {
            if link.path == Path::Hinge {
                self.visit::<true>(index, link, q, v);
            } else {
                self.visit::<false>(index, link, q, v);
            }
        }
    }

    /// One link of [`Self::sweep_out`]. A hinge has its own copy, in which the terms that vanish are left out.
    #[inline(always)]
    fn visit<const HINGE: bool>(&mut self, index: usize, link: &Link, q: &[T], v: &[T]) {
        let (carrying, carried) = (self.spins[link.parent], self.accelerations[link.parent]);
        let (frame, relative, mut acceleration);
        if HINGE {
            frame = self.frames.place_hinge(index, link);
            relative = frame.rotation.z * v[link.v];
            acceleration = carried.motion_at(frame.offset);
        } else {
            let bias = self.frames.place_other(index, link, q, &v[link.v..]);
            let twist = self.frames.joint_twist(link, v);
            (frame, relative) = (self.frames.links[index], twist.angular);
            acceleration = carried.motion_at(frame.offset);
            if link.path != Path::Ball {
                acceleration += bias;
                acceleration.linear += (carrying + carrying + relative).cross(twist.linear);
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

        self.tree.blocks[index] = SpatialInertia::rigid(T::of(link.mass), frame.com, inertia);
    }
}
