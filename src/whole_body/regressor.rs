//! The joint torques as a linear function of the bodies' inertias.
//!
//! A body's ten numbers are its mass, its mass times its centre of mass, and the entries xx, xy, yy, xz, yz and zz of
//! its inertia about its origin, all in its own frame.

use super::WholeBody;
use crate::model::Model;
use crate::spatial::{Mat3, Twist, Vec3};

/// For each of a body's numbers, the wrench at its origin that a unit of it needs, by world axis.
struct Demands {
    torques: [[f64; 10]; 3],
    /// Only the first four numbers need a force.
    forces: [[f64; 4]; 3],
}

impl Demands {
    /// `acceleration` is less gravity.
    #[inline(always)]
    fn new(rotation: Mat3, spin: Vec3, acceleration: Twist) -> Self {
        let mut demands = Self { torques: [[0.0; 10]; 3], forces: [[0.0; 4]; 3] };
        let axes = rotation.columns();
        let turning = [spin.cross(axes[0]), spin.cross(axes[1]), spin.cross(axes[2])];
        let own_spin = rotation.transpose_times(spin).to_array();
        let own_rate = rotation.transpose_times(acceleration.angular).to_array();
        set(&mut demands.forces, 0, acceleration.linear);
        for i in 0..3 {
            set(&mut demands.forces, 1 + i, acceleration.angular.cross(axes[i]) + spin.cross(turning[i]));
            set(&mut demands.torques, 1 + i, axes[i].cross(acceleration.linear));
            for j in 0..i + 1 {
                let mut torque = axes[i] * own_rate[j] + turning[i] * own_spin[j];
                if j != i {
                    torque += axes[j] * own_rate[i] + turning[j] * own_spin[i];
                }
                set(&mut demands.torques, 4 + i * (i + 1) / 2 + j, torque);
            }
        }
        demands
    }

    /// The torques about an axis that is referred to the body's origin.
    #[inline(always)]
    fn along(&self, Twist { angular, linear }: Twist) -> [f64; 10] {
        let (mut entries, Self { torques, forces }) = ([0.0; 10], self);
        for k in 0..10 {
            entries[k] = angular.dot(Vec3::new(torques[0][k], torques[1][k], torques[2][k]));
        }
        for k in 0..4 {
            entries[k] += linear.dot(Vec3::new(forces[0][k], forces[1][k], forces[2][k]));
        }
        entries
    }
}

#[inline(always)]
fn set<const N: usize>(rows: &mut [[f64; N]; 3], column: usize, Vec3 { x, y, z }: Vec3) {
    (rows[0][column], rows[1][column], rows[2][column]) = (x, y, z);
}

impl WholeBody {
    #[inline(always)]
    pub(super) fn regressor(&mut self, model: &Model, state: [&[f64]; 3], answer: &mut [f64]) {
        let (linkage, width) = (model.linkage(), 10 * model.bodies.len());
        self.accelerate(model, state);
        for (body, (site, &(mut index, point))) in
            model.body_sites.iter().zip(&linkage.body_origins).enumerate()
        {
            let (axes, movement) = (self.places.segments[index].rotation, &self.movements[index]);
            let mut lever = axes * point;
            let demands = Demands::new(
                axes * (linkage.anchors[site.link].1.rotation * site.pose.rotation),
                movement.twist.angular,
                movement.acceleration_at(lever) - Twist::translation(model.gravity),
            );
            while let Some(segment) = linkage.segments.get(index) {
                for freedom in segment.freedoms() {
                    let torques = demands.along(self.places.axes[freedom].motion_at(lever));
                    answer[freedom * width + 10 * body..][..10].copy_from_slice(&torques);
                }
                lever += self.places.segments[index].offset;
                index = segment.parent;
            }
        }
    }
}
