//! The articulated-body algorithm in the links' own frames.
//!
//! It leaves only the accelerations, and keeps so little for each link that vector lanes stay in the first cache.
//! [`super::Dynamics`] is its twin in world axes, which leaves the frames and the factors too.

use super::newton_euler::NewtonEuler;
use super::rotation::{Rotation, with_hinge_rotation};
use crate::apart;
use crate::element::Loads;
use crate::model::{Link, Model, Path};
use crate::real::Real;
use crate::spatial::{Pose, SpatialInertia, Twist, Wrench};
use crate::tree::inverse_pivot;

#[derive(Clone, Debug)]
pub(super) struct Articulated<T> {
    sweep: NewtonEuler<T>,
    zeros: Vec<T>,
    /// Each link by itself, about its origin.
    inertias: Vec<SpatialInertia>,
    /// What the children pass to the links that have several. An only child's part is handed straight on.
    forks: Vec<SpatialInertia<T>>,
    fork_of_link: Vec<Option<usize>>,
    /// By entry of `v`: what its acceleration loses for each unit of the acceleration that its link is carried with.
    gains: Vec<Wrench<T>>,
}

impl<T: Real> Articulated<T> {
    pub fn new(model: &Model) -> Self {
        let (mut forks, mut fork_of_link) = (Vec::new(), model.per_link(None));
        for (index, link) in model.links.iter().enumerate() {
            if link.parent < index && link.parent + 1 != index && fork_of_link[link.parent].is_none() {
                fork_of_link[link.parent] = Some(forks.len());
                forks.push(SpatialInertia::ZERO);
            }
        }
        let alone = |link: &Link| SpatialInertia::rigid(link.mass, link.com, link.inertia);
        Self {
            sweep: NewtonEuler::new(model),
            zeros: vec![T::ZERO; model.nv],
            inertias: model.links.iter().map(alone).collect(),
            forks,
            fork_of_link,
            gains: vec![Wrench::ZERO; model.nv],
        }
    }

    /// `a` holds NaN if the mass matrix is singular.
    pub fn compute(&mut self, model: &Model, q: &[T], v: &[T], loads: &Loads<T>, a: &mut [T]) {
        self.sweep.find_wrenches(model, [q, v, &self.zeros], loads, a);
        apart!(T, self.sweep_in(model, a));
        apart!(T, self.sweep_out(model, a));
    }

    /// `a` comes in as the joints' torques, and leaves as their accelerations if their parents had no more.
    #[inline(always)]
    fn sweep_in(&mut self, model: &Model, a: &mut [T]) {
        self.forks.fill(SpatialInertia::ZERO);
        let mut passed = SpatialInertia::ZERO;
        for (index, link) in model.links.iter().enumerate().rev() {
            passed += self.inertias[index].lift();
            if let Some(fork) = self.fork_of_link[index] {
                passed += self.forks[fork];
            }
            let mut wrench = self.sweep.wrenches[index];
            if link.path == Path::Hinge {
                let column = passed.column(2);
                let pivot = column.angular.z + T::of(model.joint_inertia[link.v]);
                let (inverse, torque) =
                    (inverse_pivot(pivot, passed.angular.trace()), a[link.v] - wrench.angular.z);
                let gain = column * inverse;
                (self.gains[link.v], a[link.v]) = (gain, torque * inverse);
                if link.parent != model.world() {
                    let (left, wrench) =
                        (passed - SpatialInertia::outer(gain, column), wrench + gain * torque);
                    let offset = link.placement.translation.lift();
                    with_hinge_rotation!(link, self.sweep.turns, rotation => {
                        self.sweep.wrenches[link.parent] += rotation.carry(wrench, offset);
                        passed = rotation.spatial_inertia(left).moved_from(offset);
                    });
                }
            } else {
                let mut inertia = passed;
                apart!(T, self.free_other(model, index, &mut inertia, &mut wrench, a));
                passed = inertia;
            }
            if link.parent + 1 != index {
                if let Some(fork) = self.fork_of_link[link.parent] {
                    self.forks[fork] += passed;
                }
                passed = SpatialInertia::ZERO;
            }
        }
    }

    /// Lets go of a joint's coordinates, the last first, and leaves `inertia` as the parent feels it.
    #[inline(always)]
    fn free_other(
        &mut self,
        model: &Model,
        index: usize,
        inertia: &mut SpatialInertia<T>,
        wrench: &mut Wrench<T>,
        a: &mut [T],
    ) {
        let (link, sizes) = (&model.links[index], [inertia.angular.trace(), inertia.linear.trace()]);
        for (k, freedom) in link.freedoms().enumerate().rev() {
            let (column, along, size);
            if link.path == Path::General {
                let axis = self.sweep.columns[freedom];
                column = *inertia * axis;
                along = [axis.dot(column), axis.dot(*wrench)];
                size = sizes[0] * axis.angular.norm_squared() + sizes[1] * axis.linear.norm_squared();
            } else {
                column = inertia.column(k);
                along = [column.to_array()[k], wrench.to_array()[k]];
                size = sizes[k / 3];
            }
            let inverse = inverse_pivot(along[0] + T::of(model.joint_inertia[freedom]), size);
            let (gain, torque) = (column * inverse, a[freedom] - along[1]);
            (self.gains[freedom], a[freedom]) = (gain, torque * inverse);
            if k == 0 && link.parent == model.world() {
                return;
            }
            *inertia -= SpatialInertia::outer(gain, column);
            *wrench += gain * torque;
        }
        if link.parent != model.world() {
            let Pose { rotation, translation } = self.sweep.poses[index];
            self.sweep.wrenches[link.parent] += rotation.carry(*wrench, translation);
            *inertia = rotation.spatial_inertia(*inertia).moved_from(translation);
        }
    }

    /// Finishes the accelerations. The sweep's wrenches make room for what they add to each link's.
    #[inline(always)]
    fn sweep_out(&mut self, model: &Model, a: &mut [T]) {
        let NewtonEuler { turns, poses, columns, wrenches: added, .. } = &mut self.sweep;
        added[model.world()] = Twist::ZERO;
        for (index, link) in model.swept() {
            let mut own;
            if link.path == Path::Hinge {
                let moved = added[link.parent].motion_at(link.placement.translation.lift());
                own = with_hinge_rotation!(link, turns, rotation => rotation.twist_back(moved));
                a[link.v] -= self.gains[link.v].dot(own);
                own.angular.z += a[link.v];
            } else {
                own =
                    poses[index].rotation.twist_back(added[link.parent].motion_at(poses[index].translation));
                for (k, freedom) in link.freedoms().enumerate() {
                    a[freedom] -= self.gains[freedom].dot(own);
                    own += if link.path == Path::General { columns[freedom] } else { Twist::UNITS[k] }
                        * a[freedom];
                }
            }
            added[index] = own;
        }
    }
}
