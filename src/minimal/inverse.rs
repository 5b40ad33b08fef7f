//! Inverse dynamics by the recursive Newton-Euler algorithm.

use super::newton_euler::NewtonEuler;
use super::rotation::{Rotation, with_hinge_rotation};
use crate::apart;
use crate::element::Loads;
use crate::model::{Model, Path};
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
        self.0.find_wrenches(model, [q, v, a], loads, torques);
        apart!(T, {
            for ((torque, &a), &armature) in torques.iter_mut().zip(a).zip(&model.armature) {
                *torque = a.times(armature) - *torque;
            }
            self.sweep_in(model, torques);
        })
    }

    /// Passes the links' wrenches to the roots, and adds each joint's share to `torques`.
    #[inline(always)]
    fn sweep_in(&mut self, model: &Model, torques: &mut [T]) {
        let NewtonEuler { turns, poses, columns, wrenches, .. } = &mut self.0;
        for index in (0..model.links.len()).rev() {
            let (link, wrench) = (&model.links[index], wrenches[index]);
            let passed = if link.path == Path::Hinge {
                torques[link.v] += wrench.angular.z;
                let offset = link.placement.translation.lift();
                with_hinge_rotation!(link, turns, rotation => rotation.carry(wrench, offset))
            } else {
                for (freedom, entry) in link.freedoms().zip(wrench.to_array()) {
                    torques[freedom] +=
                        if link.path == Path::General { columns[freedom].dot(wrench) } else { entry };
                }
                poses[index].rotation.carry(wrench, poses[index].translation)
            };
            if link.parent != model.world() {
                wrenches[link.parent] += passed;
            }
        }
    }
}
