//! Springs, dampers and soft limits on the joints' coordinates.

use crate::joint::Chart;
use crate::model::{Block, Model};
use crate::real::Real;
use crate::spatial::{Mat3, Quat, Sym3, Vec3, left_jacobian_inverse};
use crate::tree::{JointRow, add_joint_block};

/// A spring on three coordinates, with the energy `½ Σ stiffness · deflection²` along its rest frame's axes.
pub struct Triad<T> {
    pub deflection: Vec3<T>,
    pub stiffness: Vec3,
    /// Maps the spring's force to the three coordinates: the transposed derivative of the deflection.
    /// `None` where the spring is isotropic and the identity serves.
    map: Option<Mat3<T>>,
}

impl<T: Real> Triad<T> {
    /// For a frame that is turned by `deflection` from its rest frame. Torques are in the turned frame.
    #[inline(always)]
    pub fn rotation(deflection: Vec3<T>, stiffness: Vec3) -> Self {
        let isotropic = stiffness.x == stiffness.y && stiffness.x == stiffness.z;
        Self {
            deflection,
            stiffness,
            map: if isotropic { None } else { Some(left_jacobian_inverse(deflection)) },
        }
    }

    /// For a frame that is shifted by `deflection` and turned by `rotation`. Forces are in the turned frame.
    #[inline(always)]
    pub fn translation(deflection: Vec3<T>, rotation: &Mat3<T>, stiffness: Vec3) -> Self {
        Self { deflection, stiffness, map: Some(rotation.transpose()) }
    }

    #[inline(always)]
    pub fn force(&self) -> Vec3<T> {
        let force = -self.deflection.scaled_by(self.stiffness.lift());
        if let Some(map) = self.map { map * force } else { force }
    }
}

impl Triad<f64> {
    pub fn energy(&self) -> f64 {
        0.5 * self.deflection.dot(self.deflection.scaled_by(self.stiffness))
    }

    /// The Gauss-Newton part of the energy's Hessian, which unlike the whole is never indefinite.
    #[inline(always)]
    pub fn matrix(&self) -> Sym3 {
        let diagonal = Sym3::diagonal(self.stiffness);
        self.map.map_or(diagonal, |map| diagonal.rotated(&map))
    }
}

/// Calls `visit(first freedom, spring)` for the rotation of a block that has one, and for its translation.
#[inline(always)]
fn triads<T: Real>(
    model: &Model,
    block: &Block,
    rest: &[f64],
    q: &[T],
    mut visit: impl FnMut(usize, Triad<T>),
) {
    let Some(offset) = block.chart.quaternion_offset() else { return };
    let (q, rest, stiffness) = (&q[block.q..], &rest[block.q..], &model.stiffness[block.v..]);
    let slack = Quat { vector: Vec3::from_slice(&rest[offset..]).lift(), w: T::of(rest[offset + 3]) };
    let turn = slack.conjugate() * Quat::from_slice(&q[offset..]);
    visit(block.v, Triad::rotation(turn.log(), Vec3::from_slice(stiffness)));
    if block.chart == Chart::Rigid {
        let shift = slack.matrix().transpose_times(Vec3::from_slice(q) - Vec3::from_slice(rest).lift());
        visit(block.v + 3, Triad::translation(shift, &turn.matrix(), Vec3::from_slice(&stiffness[3..])));
    }
}

#[inline(always)]
fn add_three<T: Real>(torques: &mut [T], force: Vec3<T>) {
    torques[0] += force.x;
    torques[1] += force.y;
    torques[2] += force.z;
}

/// Adds `scale` times the springs' torques.
#[inline(always)]
pub fn add_springs<T: Real>(model: &Model, rest: &[f64], q: &[T], scale: T, torques: &mut [T]) {
    for block in &model.sprung {
        if block.chart == Chart::Line {
            torques[block.v] -= (q[block.q] - T::of(rest[block.q])).times(model.stiffness[block.v]) * scale;
        }
        triads(
            model,
            block,
            rest,
            q,
            #[inline(always)]
            |first, spring| add_three(&mut torques[first..], spring.force() * scale),
        );
    }
}

/// Adds the springs' impulses over a step of `dt` that ends at `q`, and their part of the step's matrix.
#[inline(always)]
pub fn add_implicit_springs(
    model: &Model,
    rest: &[f64],
    q: &[f64],
    dt: f64,
    impulses: &mut [f64],
    rows: &mut [JointRow],
) {
    for block in &model.sprung {
        if block.chart == Chart::Line {
            let stiffness = dt * model.stiffness[block.v];
            impulses[block.v] -= stiffness * (q[block.q] - rest[block.q]);
            rows[block.v][0] += dt * stiffness;
        }
        triads(
            model,
            block,
            rest,
            q,
            #[inline(always)]
            |first, spring| {
                add_three(&mut impulses[first..], spring.force() * dt);
                add_joint_block(&mut rows[first..], spring.matrix() * (dt * dt));
            },
        );
    }
}

/// Adds `scale` times the dampers' torques.
#[inline(always)]
pub fn add_dampers<T: Real>(model: &Model, v: &[T], scale: T, torques: &mut [T]) {
    for ((torque, &rate), &damping) in torques.iter_mut().zip(v).zip(&model.damping) {
        *torque -= rate.times(damping) * scale;
    }
}

/// Adds `scale` times the torques of the limits that are springs.
#[inline(always)]
pub fn add_soft_limits<T: Real>(model: &Model, q: &[T], scale: T, torques: &mut [T]) {
    for stop in &model.stops {
        let Some(stiffness) = stop.stiffness else { continue };
        let (excess, gradient) = stop.excess(q);
        let force = gradient * (excess.at_least(T::ZERO).times(-stiffness) * scale);
        for (freedom, part) in stop.block.freedoms().zip(force.to_array()) {
            torques[freedom] += part;
        }
    }
}

/// The energy in the springs and the soft limits.
pub fn energy(model: &Model, rest: &[f64], q: &[f64]) -> f64 {
    let mut energy = 0.0;
    for block in &model.sprung {
        if block.chart == Chart::Line {
            energy += 0.5 * model.stiffness[block.v] * (q[block.q] - rest[block.q]).powi(2);
        }
        triads(model, block, rest, q, |_, spring| energy += spring.energy());
    }
    let limits =
        model.stops.iter().filter_map(|stop| Some(0.5 * stop.stiffness? * stop.excess(q).0.max(0.0).powi(2)));
    energy + limits.sum::<f64>()
}
