//! The outward sweep of the Newton-Euler equations, in the segments' own frames, where their inertias are constants.

use crate::apart;
use crate::element::Loads;
use crate::kinematics::{Angles, Frames};
use crate::model::{Linkage, Model, Mover, Segment};
use crate::real::Real;
use crate::spatial::{Mat3, Pose, Solid, Sym3, Twist, Vec3, Wrench};

/// How a segment moves, in its own axes.
#[derive(Clone, Copy, Debug)]
struct Movement<T> {
    spin: Vec3<T>,
    spin_rate: Vec3<T>,
    /// Of the origin, less gravity.
    acceleration: Vec3<T>,
    /// What the acceleration of a point gains with its distance from the origin.
    gradient: Mat3<T>,
}

impl<T: Real> Movement<T> {
    /// The movement, and the wrench that a solid needs to move so.
    #[inline(always)]
    fn of(solid: &Solid, [spin, spin_rate, acceleration]: [Vec3<T>; 3]) -> (Self, Wrench<T>) {
        let (Sym3 { xx, xy, xz, yy, yz, zz }, Vec3 { x, y, z }) = (Sym3::outer(spin, spin), spin_rate);
        let gradient = Mat3 {
            x: Vec3::new(-(yy + zz), xy + z, xz - y),
            y: Vec3::new(xy - z, -(xx + zz), yz + x),
            z: Vec3::new(xz + y, yz - x, -(xx + yy)),
        };
        // Euler's equations, in the terms that the gradient has at hand.
        let (g, i) = (&gradient, &solid.inertia);
        let torque = Vec3::new(
            (x.times(i.xx) + yz.times(i.zz - i.yy))
                + (g.x.y.times(i.xz) - g.x.z.times(i.xy))
                + (yy - zz).times(i.yz),
            (y.times(i.yy) + xz.times(i.xx - i.zz))
                + (g.y.z.times(i.xy) - g.y.x.times(i.yz))
                + (zz - xx).times(i.xz),
            (z.times(i.zz) + xy.times(i.yy - i.xx))
                + (g.z.x.times(i.yz) - g.z.y.times(i.xz))
                + (xx - yy).times(i.xy),
        );
        let moment = solid.moment.lift();
        let force = acceleration * T::of(solid.mass) + gradient * moment;
        (
            Self { spin, spin_rate, acceleration, gradient },
            Wrench::new(torque + moment.cross(acceleration), force),
        )
    }

    /// The spin, its rate, and the acceleration of the point at `offset`.
    #[inline(always)]
    fn at(&self, offset: Vec3<T>) -> [Vec3<T>; 3] {
        [self.spin, self.spin_rate, self.acceleration + self.gradient * offset]
    }
}

/// Scratch for the loads on bodies, which are found in world axes.
#[derive(Clone, Debug)]
struct OnBodies<T> {
    frames: Frames<T>,
    twists: Vec<Twist<T>>,
    wrenches: Vec<Wrench<T>>,
}

/// What forward and inverse dynamics both start from.
#[derive(Clone, Debug)]
pub(super) struct NewtonEuler<T = f64> {
    pub angles: Angles<T>,
    /// Each segment's pose in its parent, unless it is on a hinge.
    pub poses: Vec<Pose<T>>,
    /// The columns of the joints' Jacobians, by entry of `v`.
    pub columns: Vec<Twist<T>>,
    /// By level.
    movements: Vec<Movement<T>>,
    /// What each segment needs from its joints.
    pub wrenches: Vec<Wrench<T>>,
    on_bodies: OnBodies<T>,
}

impl<T: Real> NewtonEuler<T> {
    pub fn new(model: &Model) -> Self {
        let linkage = model.linkage();
        let (world, _) = Movement::of(&Solid::ZERO, [Vec3::ZERO, Vec3::ZERO, (-model.gravity).lift()]);
        let twists = model.per_link(Twist::ZERO);
        Self {
            angles: Angles::new(linkage),
            poses: linkage.per_segment(Pose::IDENTITY),
            columns: linkage.columns(),
            movements: vec![world; linkage.levels],
            wrenches: linkage.per_segment(Wrench::ZERO),
            on_bodies: OnBodies { frames: Frames::new(model), wrenches: twists.clone(), twists },
        }
    }

    /// Finds the segments' wrenches at the accelerations `a`, and sets `torques` to the loads on the joints.
    #[inline(always)]
    pub fn find_wrenches(
        &mut self,
        model: &Model,
        [q, v, a]: [&[T]; 3],
        loads: &Loads<T>,
        torques: &mut [T],
    ) {
        self.sweep_out(model.linkage(), q, v, a);
        // Most robots have no loads but these, and a call would cost a small one more than they do.
        if loads.wrenches.is_empty() && loads.passive.is_some() && !model.elements.any_passive() {
            let given = loads.torques.iter().zip(v).zip(&model.damping);
            for (torque, ((&given, &rate), &damping)) in torques.iter_mut().zip(given) {
                *torque = given - rate.times(damping);
            }
        } else {
            self.apply(model, [q, v], loads, torques);
        }
    }

    #[inline(never)]
    fn apply(&mut self, model: &Model, [q, v]: [&[T]; 2], loads: &Loads<T>, torques: &mut [T]) {
        let (OnBodies { frames, twists, wrenches }, any) = (&mut self.on_bodies, loads.act_on_bodies(model));
        if any {
            frames.place(model, q);
            wrenches.fill(Wrench::ZERO);
        }
        loads.total(model, frames, [q, v], twists, wrenches, torques);
        if any {
            apart!(T, {
                for (link, (segment, anchor)) in model.linkage().anchors.iter().enumerate() {
                    let own = frames.links[link].rotation.transpose() * wrenches[link];
                    self.wrenches[*segment] -= anchor.lift().coadjoint(own);
                }
            })
        }
    }

    #[inline(always)]
    fn sweep_out(&mut self, linkage: &Linkage, q: &[T], v: &[T], a: &[T]) {
        self.angles.update(&linkage.hinges, q);
        for (index, segment) in linkage.segments.iter().enumerate() {
            let moving = if let Mover::Hinge(hinge) = segment.mover {
                let parent = &self.movements[segment.parent_level];
                let mut carried = [parent.spin, parent.spin_rate, parent.acceleration];
                segment.for_each_shift(
                    #[inline(always)]
                    |axis, distance| carried[2] += *parent.gradient.column(axis) * distance,
                );
                let [mut spin, mut spin_rate, acceleration] =
                    segment.tilt.to_child(self.angles.get(hinge), carried);
                let rate = v[segment.v];
                spin_rate = Vec3::new(
                    spin_rate.x + spin.y * rate,
                    spin_rate.y - spin.x * rate,
                    spin_rate.z + a[segment.v],
                );
                spin.z += rate;
                [spin, spin_rate, acceleration]
            } else {
                self.move_other(index, segment, q, [&v[segment.v..], &a[segment.v..]])
            };
            (self.movements[segment.level], self.wrenches[index]) = Movement::of(&segment.solid, moving);
        }
    }

    /// `v` and `a` start at the segment's own coordinates.
    #[inline(always)]
    fn move_other(&mut self, index: usize, segment: &Segment, q: &[T], [v, a]: [&[T]; 2]) -> [Vec3<T>; 3] {
        let (pose, bias) = segment.place(q, v, &mut self.columns);
        self.poses[index] = pose;
        let velocity = joint_twist(segment, &self.columns, v);
        let gained = joint_twist(segment, &self.columns, a) + bias;
        let [spin, spin_rate, acceleration] = self.movements[segment.parent_level].at(pose.translation);
        let acceleration = pose.rotation.transpose_times(acceleration) + gained.linear;
        if segment.is_root() {
            return [
                velocity.angular,
                gained.angular,
                acceleration + velocity.angular.cross(velocity.linear),
            ];
        }
        let carrying = pose.rotation.transpose_times(spin);
        let spin = carrying + velocity.angular;
        [
            spin,
            pose.rotation.transpose_times(spin_rate) + gained.angular + carrying.cross(velocity.angular),
            acceleration + (carrying + spin).cross(velocity.linear),
        ]
    }
}

/// `S · rates` for a joint that is not a hinge. `rates` start at its own coordinates.
#[inline(always)]
fn joint_twist<T: Real>(segment: &Segment, columns: &[Twist<T>], rates: &[T]) -> Twist<T> {
    match segment.mover {
        Mover::Slider => Twist::translation(Vec3::new(T::ZERO, T::ZERO, rates[0])),
        Mover::Ball => Twist::rotation(Vec3::from_slice(rates)),
        Mover::Free => Twist::from_slice(rates),
        _ => {
            let mut twist = Twist::ZERO;
            for (column, &rate) in columns[segment.freedoms()].iter().zip(rates) {
                twist += *column * rate;
            }
            twist
        }
    }
}

/// Calls `entry(k, share)` with each entry of `Sᵀ wrench`, for a joint that is not a hinge.
#[inline(always)]
pub(super) fn for_each_share<T: Real>(
    segment: &Segment,
    columns: &[Twist<T>],
    wrench: Wrench<T>,
    mut entry: impl FnMut(usize, T),
) {
    match segment.mover {
        Mover::Slider => entry(0, wrench.linear.z),
        Mover::Ball => {
            for k in 0..3 {
                entry(k, wrench.to_array()[k]);
            }
        }
        Mover::Free => {
            for k in 0..6 {
                entry(k, wrench.to_array()[k]);
            }
        }
        _ => {
            for (k, column) in columns[segment.freedoms()].iter().enumerate() {
                entry(k, column.dot(wrench));
            }
        }
    }
}
