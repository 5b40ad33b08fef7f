//! A spring between two bodies, as rows that yield.

use super::rows::Row;
use super::{End, Iterate};
use crate::forces::bodies::Stretch;
use crate::model::Spring;
use crate::spatial::{Mat3, Twist, Vec3, Wrench};

/// One row along the spring. Two more across it are its geometric stiffness, and carry nothing once the
/// iteration has converged.
pub fn rows(at: &Iterate, spring: &Spring, tension: f64) -> impl Iterator<Item = Row> {
    let (dt, &Spring { stiffness, damping, length, .. }) = (at.dt, spring);
    let (before, Stretch { levers, distance, direction, .. }) =
        (Stretch::new(spring, at.start), Stretch::new(spring, at.guess));
    let velocity = (direction * distance - before.direction * before.distance) * (1.0 / dt);
    let axes = axes_along(distance, direction);
    let row = move |axis: Vec3, force: f64, gain: f64| yielding_row(levers, axis, force / gain, dt * gain);
    let along = dt * stiffness + damping;
    let across = (dt * (tension / distance).max(if length == 0.0 { stiffness } else { 0.0 })).min(along);
    let force = stiffness * (distance - length) + damping * axes.z.dot(velocity);
    [row(axes.z, force, along), row(axes.x, 0.0, across), row(axes.y, 0.0, across)].into_iter().flatten()
}

/// The rows with which a stiff spring keeps its mean rate of stretch in the projection of the links' `twists`.
pub fn projected_rows(end: &End, spring: &Spring, twists: &[Twist]) -> impl Iterator<Item = Row> {
    let (dt, &Spring { stiffness, damping, length, ends }) = (end.dt, spring);
    let (before, Stretch { levers, span, distance, direction }) =
        (Stretch::new(spring, end.start), Stretch::new(spring, end.frames));
    // Without a slack length it pulls as three springs along fixed axes do.
    let (shift, across) = if length == 0.0 {
        (span - before.span, stiffness)
    } else {
        (direction * (distance - before.distance), 0.0)
    };
    let [a, b] = [0, 1].map(|side| twists[ends[side].link].velocity_at(levers[side]));
    let (excess, axes) = (b - a - shift * (1.0 / dt), axes_along(distance, direction));
    [(axes.z, dt * stiffness + damping), (axes.x, dt * across), (axes.y, dt * across)]
        .into_iter()
        .filter_map(move |(axis, gain)| yielding_row(levers, axis, axis.dot(excess), dt * gain))
}

/// Axes whose z runs along a spring.
fn axes_along(distance: f64, direction: Vec3) -> Mat3 {
    Mat3::with_z_axis(if distance > 1e-100 { direction } else { Vec3::Z })
}

/// A row along `axis` between the ends of a spring, which resists as a `mass` in kg would, if that is not zero.
fn yielding_row(levers: [Vec3; 2], axis: Vec3, value: f64, mass: f64) -> Option<Row> {
    let sides = [Wrench::new(axis.cross(levers[0]), -axis), Wrench::new(levers[1].cross(axis), axis)];
    (mass > 1e-30).then(|| Row { compliance: 1.0 / mass, ..Row::new(sides, value, 0.0) })
}
