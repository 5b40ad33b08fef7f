//! The rows that every step has: motors, springs between bodies, couplings, loops and rolling.

use super::Iterate;
use super::rows::{Group, Row, Rows, Source};
use crate::forces::bodies::Stretch;
use crate::kinematics::Frames;
use crate::model::{Coupling, Model, Spring};
use crate::spatial::{Mat3, Twist, Vec3, Wrench};

/// A step may leave a loop or coupling open by this much, in metres or radians.
pub const CLOSURE: f64 = 1e-9;
/// The error in a spring's length that a step may leave, in metres.
const STRETCH: f64 = 1e-8;

/// What the ties hand from one solve to the next.
#[derive(Clone, Debug, Default)]
pub struct TieMemory {
    /// Per group, the force of each row.
    forces: Vec<[f64; 6]>,
}

impl TieMemory {
    pub fn new(model: &Model) -> Self {
        Self { forces: vec![[0.0; 6]; count(model)] }
    }

    pub fn copy_from(&mut self, other: &Self) {
        self.forces.clone_from(&other.forces);
    }

    /// Notes the impulses of the ties, whose groups come first.
    pub fn keep(&mut self, rows: &Rows, dt: f64) {
        for (forces, group) in self.forces.iter_mut().zip(&rows.groups) {
            forces
                .iter_mut()
                .zip(&rows.rows[group.rows.clone()])
                .for_each(|(force, row)| *force = row.impulse / dt);
        }
    }
}

/// The number of groups that [`add_rows`] adds.
pub fn count(model: &Model) -> usize {
    model.motors.len() + model.springs.len() + model.couplings.len() + model.loops.len()
}

/// A side that is one unit of torque on an entry of `v`, and its link.
fn on_freedom(model: &Model, freedom: usize) -> (usize, Wrench) {
    let (link, mut torques) = (model.link_of_freedom[freedom], [0.0; 6]);
    torques[freedom - model.links[link].v] = 1.0;
    (link, Wrench::from_slice(&torques))
}

/// Adds the rows that hold at the end of the step, linearized at the guess.
pub fn add_rows(at: &Iterate, memory: &mut TieMemory, rows: &mut Rows) {
    let Iterate { model, dt, .. } = *at;
    for (index, (motor, speed)) in model.motors.iter().zip(at.speeds).enumerate() {
        let (link, side) = on_freedom(model, motor.coordinate.v);
        let row = Row::new([side, Wrench::ZERO], at.rates[motor.coordinate.v] - speed, 0.0);
        let limit = dt * motor.max_torque;
        rows.push(Source::Motor(index), [link, model.world()], [Row { bounds: [-limit, limit], ..row }]);
    }
    for (index, spring) in model.springs.iter().enumerate() {
        let tension = -memory.forces[rows.groups.len()][0];
        rows.push(Source::Spring(index), spring.ends.map(|end| end.link), spring_rows(at, spring, tension));
    }
    for (index, coupling) in model.couplings.iter().enumerate() {
        let (links, sides, residual) = coupling_row(model, coupling, at.q);
        rows.push(Source::Coupling(index), links, [Row::new(sides, residual / dt, 0.0)]);
    }
    for (group, forces) in rows.groups.iter().zip(&memory.forces) {
        rows.rows[group.rows.clone()]
            .iter_mut()
            .zip(forces)
            .for_each(|(row, force)| row.impulse = force * dt);
    }
}

fn coupling_row(model: &Model, coupling: &Coupling, q: &[f64]) -> ([usize; 2], [Wrench; 2], f64) {
    let [value, slope, _] = coupling.function.jet(q[coupling.leader.q]);
    let (follower, leader) = (on_freedom(model, coupling.follower.v), on_freedom(model, coupling.leader.v));
    ([follower.0, leader.0], [follower.1, leader.1 * -slope], q[coupling.follower.q] - value)
}

/// One row along the spring. Two more across it are its geometric stiffness, and carry nothing once the
/// iteration has converged.
fn spring_rows(at: &Iterate, spring: &Spring, tension: f64) -> impl Iterator<Item = Row> {
    let (dt, &Spring { stiffness, damping, length, .. }) = (at.dt, spring);
    let (before, Stretch { levers, distance, direction }) =
        (Stretch::new(spring, at.start), Stretch::new(spring, at.guess));
    let velocity = (direction * distance - before.direction * before.distance) * (1.0 / dt);
    let axes = Mat3::with_z_axis(if distance > 1e-100 { direction } else { Vec3::Z });
    let row = move |axis: Vec3, force: f64, gain: f64| {
        let sides = [Wrench::new(axis.cross(levers[0]), -axis), Wrench::new(levers[1].cross(axis), axis)];
        (gain > 1e-30).then(|| Row { compliance: 1.0 / (dt * gain), ..Row::new(sides, force / gain, 0.0) })
    };
    let along = dt * stiffness + damping;
    let across = (dt * (tension / distance).max(if length == 0.0 { stiffness } else { 0.0 })).min(along);
    let force = stiffness * (distance - length) + damping * axes.z.dot(velocity);
    [row(axes.z, force, along), row(axes.x, 0.0, across), row(axes.y, 0.0, across)].into_iter().flatten()
}

/// The end of a step, as the last solve corrected it.
#[derive(Clone, Copy)]
pub struct End<'a> {
    pub model: &'a Model,
    pub dt: f64,
    pub frames: &'a Frames,
    pub q: &'a [f64],
    /// The step's mean joint velocities.
    pub rates: &'a [f64],
}

/// Checks the ties that were `solved` at `guess` against the step's `end`, to which the links' twists `moved`
/// led. Returns the widest gap of a loop in metres, or else a group that needs another iteration.
///
/// It also fills `rows` for the projection of the velocity, in which the rigid ties hold at the end itself.
/// `twists` is scratch.
pub fn settle(
    end: &End,
    (guess, moved): (&Frames, &[Twist]),
    solved: &Rows,
    memory: &mut TieMemory,
    twists: &mut [Twist],
    rows: &mut Rows,
) -> Result<f64, usize> {
    let End { model, dt, frames, q, rates } = *end;
    let widest: f64 = 0.0;
    rows.truncate(0);
    for (slot, group) in solved.groups[..memory.forces.len()].iter().enumerate() {
        let Group { source, links, .. } = *group;
        let first = solved.rows[group.rows.clone()].first();
        match (source, first) {
            (Source::Motor(_), Some(row)) if row.impulse.abs() < row.bounds[1] => {
                let bounds = row.bounds.map(|bound| bound - row.impulse);
                rows.push(source, links, [Row { bounds, ..Row::new(row.sides, 0.0, 0.0) }]);
            }
            (Source::Spring(index), Some(row)) if model.springs[index].length > 0.0 => {
                let [before, after] =
                    [guess, frames].map(|at| Stretch::new(&model.springs[index], at).distance);
                if (after - before - dt * group.rate(model, row, moved, rates)).abs() > STRETCH {
                    return Err(slot);
                }
            }
            (Source::Coupling(index), _) => {
                let (_, sides, residual) = coupling_row(model, &model.couplings[index], q);
                if residual.abs() > CLOSURE * (1.0 + 1e-3 * q[model.couplings[index].follower.q].abs()) {
                    return Err(slot);
                }
                let row = Row::new(sides, 0.0, 0.0);
                rows.push(source, links, [Row { value: group.rate(model, &row, twists, rates), ..row }]);
            }
            _ => {}
        }
    }
    Ok(widest)
}
