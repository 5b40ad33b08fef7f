//! The articulated-body algorithm in the segments' own frames.
//!
//! It leaves only the accelerations, and keeps so little for each segment that vector lanes stay in the first cache.
//! [`super::Dynamics`] is its twin in world axes, which leaves the frames and the factors too.

use super::newton_euler::NewtonEuler;
use crate::apart;
use crate::element::Loads;
use crate::model::{Model, Mover, Segment};
use crate::real::Real;
use crate::spatial::{Angle, Axis, SpatialInertia, Turn, Twist, Wrench};
use crate::tree::inverse_pivot;

#[derive(Clone, Debug)]
pub(super) struct Articulated<T> {
    sweep: NewtonEuler<T>,
    zeros: Vec<T>,
    /// By level: what the children pass to their parent.
    passed: Vec<SpatialInertia<T>>,
    /// By level: what the joints' accelerations add to a segment's.
    added: Vec<Twist<T>>,
    /// By entry of `v`: what its acceleration loses for each unit of the acceleration that its segment is carried with.
    gains: Vec<Wrench<T>>,
}

impl<T: Real> Articulated<T> {
    pub fn new(model: &Model) -> Self {
        Self {
            sweep: NewtonEuler::new(model),
            zeros: vec![T::ZERO; model.nv],
            passed: vec![SpatialInertia::ZERO; model.linkage().levels],
            added: vec![Twist::ZERO; model.linkage().levels],
            gains: vec![Wrench::ZERO; model.nv],
        }
    }

    /// `a` holds NaN if the mass matrix is singular.
    pub fn compute(&mut self, model: &Model, q: &[T], v: &[T], loads: &Loads<T>, a: &mut [T]) {
        apart!(T, {
            self.sweep.find_wrenches(model, [q, v, &self.zeros], loads, a);
            self.sweep_in(model, a);
            self.sweep_out(model, a);
        });
    }

    /// `a` comes in as the joints' torques, and leaves as their accelerations if their parents had no more.
    #[inline(always)]
    fn sweep_in(&mut self, model: &Model, a: &mut [T]) {
        for (index, segment) in model.linkage().segments.iter().enumerate().rev() {
            if segment.is_leaf {
                self.passed[segment.level] = SpatialInertia::ZERO;
            }
            let Mover::Hinge(hinge) = segment.mover else {
                if segment.is_root() && matches!(segment.mover, Mover::Free) {
                    apart!(T, self.solve_free_root(model, index, segment, a));
                } else {
                    apart!(T, self.free_other(model, index, segment, a));
                }
                continue;
            };
            let (inertia, wrench) = (self.inertia(segment), self.sweep.wrenches[index]);
            let (column, held) = (inertia.column(2), model.joint_inertia[segment.v]);
            let pivot = column.angular.z + T::of(held);
            let inverse = inverse_pivot(pivot, inertia.angular.trace());
            let (gain, torque) = (column * inverse, a[segment.v] - wrench.angular.z);
            (self.gains[segment.v], a[segment.v]) = (gain, torque * inverse);
            if segment.is_root() {
                continue;
            }
            let angle = self.sweep.angles.get(hinge);
            self.sweep.wrenches[segment.parent] += segment.carry(angle, wrench + gain * torque);
            let mut left = segment.tilt.lean(turned_remainder(inertia, gain, angle, held));
            segment.for_each_shift(
                #[inline(always)]
                |axis, distance| {
                    left = match axis {
                        Axis::X => left.cycled_back().moved_along_z(distance).cycled(),
                        Axis::Y => left.cycled().moved_along_z(distance).cycled_back(),
                        Axis::Z => left.moved_along_z(distance),
                    }
                },
            );
            self.pass(segment, left);
        }
    }

    /// Of a segment, with what its children have passed to it.
    #[inline(always)]
    fn inertia(&self, segment: &Segment) -> SpatialInertia<T> {
        self.passed[segment.level].plus(segment.solid.lift())
    }

    #[inline(always)]
    fn pass(&mut self, segment: &Segment, inertia: SpatialInertia<T>) {
        let sum = &mut self.passed[segment.parent_level];
        *sum = if segment.level == segment.parent_level { inertia } else { *sum + inertia };
    }

    /// Solves the six equations of a free root, by elimination from the last.
    #[inline(always)]
    fn solve_free_root(&mut self, model: &Model, index: usize, segment: &Segment, a: &mut [T]) {
        let (inertia, a) = (self.inertia(segment), &mut a[segment.v..][..6]);
        let (sizes, held) =
            ([inertia.angular.trace(), inertia.linear.trace()], &model.joint_inertia[segment.v..][..6]);
        let mut right = (Twist::from_slice(a) - self.sweep.wrenches[index]).to_array();
        let mut rows = [right; 6];
        macro_rules! for_each {
            ($k:ident in [$($value:literal),+] $body:block) => {$({
                let $k: usize = $value;
                $body
            })+};
        }
        for_each!(k in [0, 1, 2, 3, 4, 5] { rows[k] = inertia.column(k).to_array() });
        for_each!(k in [5, 4, 3, 2, 1, 0] {
            let (row, inverse) = (rows[k], inverse_pivot(rows[k][k] + T::of(held[k]), sizes[k / 3]));
            for_each!(i in [0, 1, 2, 3, 4] {
                if i < k {
                    let ratio = row[i] * inverse;
                    rows[i] = (Twist::from_slice(&rows[i]) - Twist::from_slice(&row) * ratio).to_array();
                    (right[i], rows[k][i]) = (right[i] - ratio * right[k], ratio);
                }
            });
            right[k] = right[k] * inverse;
        });
        for_each!(k in [1, 2, 3, 4, 5] {
            for i in 0..k {
                let known = rows[k][i] * right[i];
                right[k] -= known;
            }
        });
        a.copy_from_slice(&right);
    }

    /// Lets go of a joint's coordinates, the last first, and passes on what the parent then feels.
    #[inline(always)]
    fn free_other(&mut self, model: &Model, index: usize, segment: &Segment, a: &mut [T]) {
        let (mut inertia, mut wrench) = (self.inertia(segment), self.sweep.wrenches[index]);
        let sizes = [inertia.angular.trace(), inertia.linear.trace()];
        for (k, freedom) in segment.freedoms().enumerate().rev() {
            let (column, along, size);
            if segment.is_general() {
                let axis = self.sweep.columns[freedom];
                column = inertia * axis;
                along = [axis.dot(column), axis.dot(wrench)];
                size = sizes[0] * axis.angular.norm_squared() + sizes[1] * axis.linear.norm_squared();
            } else {
                let unit = if let Mover::Slider = segment.mover { 5 } else { k };
                column = inertia.column(unit);
                along = [column.to_array()[unit], wrench.to_array()[unit]];
                size = sizes[unit / 3];
            }
            let inverse = inverse_pivot(along[0] + T::of(model.joint_inertia[freedom]), size);
            let (gain, torque) = (column * inverse, a[freedom] - along[1]);
            (self.gains[freedom], a[freedom]) = (gain, torque * inverse);
            if k == 0 && segment.is_root() {
                return;
            }
            inertia -= SpatialInertia::outer(gain, column);
            wrench += gain * torque;
        }
        let pose = self.sweep.poses[index];
        self.sweep.wrenches[segment.parent] += pose.coadjoint(wrench);
        self.pass(segment, inertia.rotated(&pose.rotation).moved_from(pose.translation));
    }

    /// Finishes the accelerations.
    #[inline(always)]
    fn sweep_out(&mut self, model: &Model, a: &mut [T]) {
        let NewtonEuler { angles, poses, columns, .. } = &self.sweep;
        for (index, segment) in model.linkage().segments.iter().enumerate() {
            let carried = self.added[segment.parent_level];
            let mut own;
            match segment.mover {
                Mover::Hinge(hinge) => {
                    let linear = segment.add_moment(carried.linear, -carried.angular);
                    own = segment.tilt.to_child(angles.get(hinge), Twist::new(carried.angular, linear));
                    a[segment.v] -= self.gains[segment.v].dot(own);
                    own.angular.z += a[segment.v];
                }
                Mover::Free if segment.is_root() => own = Twist::from_slice(&a[segment.v..]),
                _ => {
                    own = poses[index].inverse_adjoint(carried);
                    for freedom in segment.freedoms() {
                        a[freedom] -= self.gains[freedom].dot(own);
                        own += columns[freedom] * a[freedom];
                    }
                }
            }
            self.added[segment.level] = own;
        }
    }
}

/// What a hinge does not let go of an inertia, turned by its angle. `held` is the joint's own inertia.
#[inline(always)]
fn turned_remainder<T: Real>(
    inertia: SpatialInertia<T>,
    gain: Wrench<T>,
    angle: Angle<T>,
    held: f64,
) -> SpatialInertia<T> {
    let mut left = (inertia - SpatialInertia::outer(gain, inertia.column(2))).about_z(angle);
    // The row of the hinge's own axis is in proportion to the joint's inertia, which is usually none.
    let mut row = Wrench::ZERO;
    if held != 0.0 {
        row = (inertia.column(2) - gain * inertia.angular.zz).about_z(angle);
    }
    let SpatialInertia { angular, mixed, .. } = &mut left;
    [angular.xz, angular.yz, angular.zz, mixed.x.z, mixed.y.z, mixed.z.z] = row.to_array();
    left
}
