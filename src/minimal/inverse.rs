//! Inverse dynamics by the recursive Newton-Euler algorithm.

use super::newton_euler::{NewtonEuler, for_each_share};
use crate::apart;
use crate::element::Loads;
use crate::model::{Linkage, Model, Mover};
use crate::real::Real;

/// Scratch for inverse dynamics.
#[derive(Clone, Debug)]
pub struct InverseDynamics<T = f64>(NewtonEuler<T>);

impl<T: Real> InverseDynamics<T> {
    pub fn new(model: &Model) -> Self {
        Self(NewtonEuler::new(model))
    }

    /// The `torques` that the accelerations `a` need besides the loads.
    pub fn compute(&mut self, model: &Model, [q, v, a]: [&[T]; 3], loads: &Loads<T>, torques: &mut [T]) {
        apart!(T, {
            self.0.find_wrenches(model, [q, v, a], loads, torques);
            for ((torque, &a), &armature) in torques.iter_mut().zip(a).zip(&model.armature) {
                *torque = a.times(armature) - *torque;
            }
            self.sweep_in(model.linkage(), torques);
        })
    }

    /// Passes the segments' wrenches to the roots, and adds each joint's share to `torques`.
    #[inline(always)]
    fn sweep_in(&mut self, linkage: &Linkage, torques: &mut [T]) {
        let NewtonEuler { angles, poses, columns, wrenches, .. } = &mut self.0;
        for (index, segment) in linkage.segments.iter().enumerate().rev() {
            let wrench = wrenches[index];
            if let Mover::Hinge(hinge) = segment.mover {
                torques[segment.v] += wrench.angular.z;
                if !segment.is_root() {
                    wrenches[segment.parent] += segment.carry(angles.get(hinge), wrench);
                }
            } else {
                for_each_share(
                    segment,
                    columns,
                    wrench,
                    #[inline(always)]
                    |k, share| torques[segment.v + k] += share,
                );
                if !segment.is_root() {
                    wrenches[segment.parent] += poses[index].coadjoint(wrench);
                }
            }
        }
    }
}
