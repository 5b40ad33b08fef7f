//! The rows that every step has: motors, springs between bodies, couplings, loops and rolling.

use std::ops::Range;

use super::rows::{Group, Row, Rows, Source};
use super::{Iterate, springs};
use crate::closure::{self, Action};
use crate::forces::bodies::Stretch;
use crate::kinematics::Frames;
use crate::model::Model;
use crate::spatial::{Twist, Wrench};

/// A step may leave a loop or coupling open by this much, in metres or radians.
const CLOSURE: f64 = 1e-9;
/// While a loop is open, its redundant rows are not quite redundant and would lock it. So they yield by this share
/// of their mobility for each metre or radian of the opening.
const YIELDING: f64 = 1e-2;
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

/// The number of groups that [`Ties::add_rows`] adds.
pub fn count(model: &Model) -> usize {
    model.motors.len()
        + model.springs.len()
        + model.couplings.len()
        + model.loops.len()
        + model.rollings.len()
}

/// Whether a group is a loop or coupling that did not hold at the guess.
pub fn is_open(group: &Group) -> bool {
    group.softness > YIELDING * CLOSURE
}

/// A side that is one unit of torque on an entry of `v`, and its link.
fn on_freedom(model: &Model, freedom: usize) -> (usize, Wrench) {
    let (link, mut torques) = (model.link_of_freedom[freedom], [0.0; 6]);
    torques[freedom - model.links[link].v] = 1.0;
    (link, Wrench::from_slice(&torques))
}

/// A row of a loop or coupling as its links and sides.
fn sides_of(model: &Model, action: Action) -> ([usize; 2], [Wrench; 2]) {
    let ends = match action {
        Action::Links(ends) => ends,
        Action::Freedoms(terms) => terms.map(|(freedom, factor)| {
            let (link, side) = on_freedom(model, freedom);
            (link, side * factor)
        }),
    };
    (ends.map(|end| end.0), ends.map(|end| end.1))
}

/// A row of a rolling contact as torques on the coordinates of its joint.
fn rolling_side(model: &Model, frames: &Frames, row: &closure::Row) -> Wrench {
    let (([_, link], [_, wrench]), mut torques) = (sides_of(model, row.action), [0.0; 6]);
    let axes = &frames.axes[model.links[link].freedoms()];
    torques.iter_mut().zip(axes).for_each(|(torque, axis)| *torque = axis.dot(wrench));
    Wrench::from_slice(&torques)
}

/// The end of a step, as the last solve corrected it.
#[derive(Clone, Copy)]
pub struct End<'a> {
    pub model: &'a Model,
    pub dt: f64,
    /// The frames at the step's start, and at its end.
    pub start: &'a Frames,
    pub frames: &'a Frames,
    pub q: &'a [f64],
    /// The step's mean joint velocities.
    pub rates: &'a [f64],
}

#[derive(Clone)]
pub struct Ties {
    closures: closure::Rows,
    /// Each loop, coupling and rolling contact, with its rows among the closures'.
    spans: Vec<(Source, Range<usize>)>,
    /// The rolling contacts' rows at the step's start, by their place among the closures'; empty until needed.
    rolling_at_start: Vec<Wrench>,
    twists: Vec<Twist>,
}

impl Ties {
    pub fn new(model: &Model) -> Self {
        let (closures, mut end) = (closure::Rows::new(model), 0);
        let sources =
            (0..model.loops.len()).map(Source::Loop).chain((0..model.couplings.len()).map(Source::Coupling));
        let ranges = closures.group_sizes(model).map(|size| {
            end += size;
            end - size..end
        });
        let spans = sources.chain((0..model.rollings.len()).map(Source::Rolling)).zip(ranges).collect();
        Self { closures, spans, rolling_at_start: Vec::new(), twists: model.per_link(Twist::ZERO) }
    }

    pub fn begin(&mut self) {
        self.rolling_at_start.clear();
    }

    /// Adds the rows that hold at the end of the step, linearized at the guess.
    pub fn add_rows(&mut self, at: &Iterate, memory: &TieMemory, rows: &mut Rows) {
        let Iterate { model, dt, .. } = *at;
        for (index, (motor, speed)) in model.motors.iter().zip(at.speeds).enumerate() {
            let (link, side) = on_freedom(model, motor.coordinate.v);
            let row = Row::new([side, Wrench::ZERO], at.rates[motor.coordinate.v] - speed, 0.0);
            let limit = dt * motor.max_torque;
            rows.push(Source::Motor(index), [link, model.world()], [Row { bounds: [-limit, limit], ..row }]);
        }
        for (index, spring) in model.springs.iter().enumerate() {
            let tension = -memory.forces[rows.groups.len()][0];
            rows.push(
                Source::Spring(index),
                spring.ends.map(|end| end.link),
                springs::rows(at, spring, tension),
            );
        }
        if !self.spans.is_empty() {
            self.add_closures(at, rows);
        }
        for (group, forces) in rows.groups.iter().zip(&memory.forces) {
            rows.rows[group.rows.clone()]
                .iter_mut()
                .zip(forces)
                .for_each(|(row, force)| row.impulse = force * dt);
        }
    }

    fn add_closures(&mut self, at: &Iterate, rows: &mut Rows) {
        let (Self { closures, spans, rolling_at_start, .. }, Iterate { model, dt, .. }) = (self, *at);
        if !model.rollings.is_empty() && rolling_at_start.is_empty() {
            closures.place(model, at.start, at.start_q);
            rolling_at_start.resize(closures.positional().len(), Wrench::ZERO);
            rolling_at_start.extend(
                closures.all[closures.positional().len()..]
                    .iter()
                    .map(|row| rolling_side(model, at.start, row)),
            );
        }
        closures.place(model, at.guess, at.q);
        for (source, span) in spans.iter() {
            let own = &closures.all[span.clone()];
            if let Source::Rolling(index) = *source {
                // The mean of the rows at both ends holds for the mean velocity, to second order.
                let sides = own.iter().zip(&rolling_at_start[span.clone()]);
                let sides = sides.map(|(row, start)| (rolling_side(model, at.guess, row) + *start) * 0.5);
                push_rolling(model, index, sides, at.rates, rows);
            } else {
                let opening = own.iter().fold(0.0, |widest, row| row.error.abs().max(widest));
                push_closure(model, *source, own, |row| row.error / dt, rows).softness =
                    YIELDING * opening.min(1.0);
            }
        }
    }

    /// Checks the ties that were `solved` at `guess` against the step's `end`, to which the links' twists `moved`
    /// led. Returns the widest gap of a loop in metres, and lists those that need another iteration in `unmet`.
    ///
    /// It also fills `rows` for the projection of the velocity, in which the rigid ties hold at the end itself.
    pub fn settle(
        &mut self,
        end: &End,
        (guess, moved): (&Frames, &[Twist]),
        solved: &Rows,
        rows: &mut Rows,
        unmet: &mut Vec<Group>,
    ) -> f64 {
        let (Self { closures, spans, twists, .. }, End { model, dt, frames, q, rates, .. }) = (self, *end);
        let (others, closing) = solved.groups.split_at(model.motors.len() + model.springs.len());
        rows.truncate(0);
        if !(spans.is_empty() && model.springs.is_empty()) {
            frames.twists(model, rates, twists);
        }
        for group in others {
            match (group.source, solved.rows[group.rows.clone()].first()) {
                (Source::Motor(_), Some(row)) if row.impulse.abs() < row.bounds[1] => {
                    let bounds = row.bounds.map(|bound| bound - row.impulse);
                    rows.push(group.source, group.links, [Row { bounds, ..Row::new(row.sides, 0.0, 0.0) }]);
                }
                (Source::Spring(index), Some(row)) => {
                    let spring = &model.springs[index];
                    let [before, after] = [guess, frames].map(|at| Stretch::new(spring, at).distance);
                    let error = after - before - dt * group.rate(model, row, moved, rates);
                    if spring.length > 0.0 && error.abs() > STRETCH {
                        unmet.push(group.clone());
                    }
                    rows.push(group.source, group.links, springs::projected_rows(end, spring, twists));
                }
                _ => {}
            }
        }
        if spans.is_empty() {
            return 0.0;
        }
        closures.place(model, frames, q);
        // Coordinates that have wound up far are coarser than the tolerance.
        let tolerance = CLOSURE + 1e-14 * q.iter().fold(0.0, |largest, q| q.abs().max(largest));
        let turn = dt * moved.iter().fold(0.0, |most, twist| twist.angular.norm_squared().max(most)).sqrt();
        for ((source, span), group) in spans.iter().zip(closing) {
            let own = &closures.all[span.clone()];
            if let Source::Rolling(index) = *source {
                push_rolling(
                    model,
                    index,
                    own.iter().map(|row| rolling_side(model, frames, row)),
                    rates,
                    rows,
                );
            } else if own.iter().all(|row| row.error.abs() <= tolerance) {
                // These rows stand at the end and the tree at the guess, so to the tree they are that far open.
                let group = push_closure(model, *source, own, |row| row.rate(twists, rates), rows);
                group.softness = YIELDING * turn;
            } else {
                unmet.push(group.clone());
            }
        }
        closures.gap()
    }
}

fn push_closure<'r>(
    model: &Model,
    source: Source,
    own: &[closure::Row],
    value: impl Fn(&closure::Row) -> f64,
    rows: &'r mut Rows,
) -> &'r mut Group {
    let links = own.first().map_or([model.world(); 2], |row| sides_of(model, row.action).0);
    rows.push(source, links, own.iter().map(|row| Row::new(sides_of(model, row.action).1, value(row), 0.0)))
}

fn push_rolling(
    model: &Model,
    index: usize,
    sides: impl Iterator<Item = Wrench>,
    rates: &[f64],
    rows: &mut Rows,
) {
    let link = model.rollings[index].link;
    let slip = |side: Wrench| {
        side.to_array().iter().zip(&rates[model.links[link].freedoms()]).map(|(a, b)| a * b).sum()
    };
    rows.push(
        Source::Rolling(index),
        [link, model.world()],
        sides.map(|side| Row::new([side, Wrench::ZERO], slip(side), 0.0)),
    );
}
