//! The linear equations of one solve, and their residuals.

use std::ops::Range;

use super::Context;
use crate::derivatives::moved::Moved;
use crate::derivatives::tape::{Condition, Conditions, Recorder, Sum, Var, constant, values};
use crate::element::Gradient;
use crate::kinematics::{Frames, point_jacobian};
use crate::model::Model;
use crate::real::Real;
use crate::rows::{End, Group, Rows};
use crate::spatial::{Twist, Vec3, Wrench};
use crate::step::implicit::equations::Equations;
use crate::tolerances::UNEXPLAINED;

/// The gradient of a measure. That of one between bodies is a range of the system's `ends`.
#[derive(Clone, Debug)]
pub enum Along {
    Joint(Gradient<'static, Var>),
    Ends(Range<usize>),
}

/// A row that holds, or whose impulse is tied to another's.
#[derive(Clone, Debug)]
struct Line {
    ends: Range<usize>,
    value: Var,
    compliance: Var,
    /// The slack that the solve left, without the compliance's.
    known: f64,
}

#[derive(Clone, Debug)]
pub struct System {
    pub ends: Vec<(End, Wrench<Var>)>,
    /// The right-hand side. That of the bodies' inertia is apart: a link lacks the difference between its `momenta`,
    /// whose linear parts are velocities, and those of the motion that the solve is given.
    pub momenta: Vec<Wrench<Var>>,
    pub wrenches: Vec<Wrench<Var>>,
    pub torques: Vec<Var>,
    /// The matrix besides the bodies' inertia: on each coordinate; along measures; and across levers of links.
    pub diagonal: Vec<Var>,
    pub gains: Vec<(Along, Var)>,
    pub levers: Vec<(usize, Vec3<Var>, Var)>,
    lines: Vec<Line>,
    conditions: Conditions,
    /// `δ`, then the impulse of each line.
    pub solution: Vec<Var>,
    /// What [`Self::balance`] leaves, with the twists that it was given.
    pub twists: Vec<Twist<Var>>,
    pub lacking: Vec<Wrench<Var>>,
    pub residuals: Vec<Var>,
}

/// Whether the bodies' part is that of a stage, `momenta − M (V* + δ)`, or of a projection, `M (V* − δ) − momenta`.
#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Stage,
    Projection,
}

/// What the residuals of a solve depend on besides the system.
#[derive(Clone, Copy)]
pub struct Posed<'a> {
    pub context: Context<'a>,
    pub guess: &'a Moved,
    pub motion: &'a [Twist<Var>],
    pub phase: Phase,
}

impl Along {
    pub fn gradient<'a>(&self, ends: &'a [(End, Wrench<Var>)]) -> Gradient<'a, Var> {
        match self {
            Self::Joint(gradient) => *gradient,
            Self::Ends(range) => Gradient::Ends(&ends[range.clone()]),
        }
    }
}

#[inline(never)]
pub fn rate(gradient: Gradient<Var>, model: &Model, twists: &[Twist<Var>], rates: &[Var]) -> Var {
    gradient.rate(model, twists, rates)
}

#[inline(never)]
fn load(
    gradient: Gradient<Var>,
    model: &Model,
    force: Var,
    wrenches: &mut [Wrench<Var>],
    torques: &mut [Var],
) {
    let Gradient::Ends(ends) = gradient else { return gradient.load(model, force, wrenches, torques) };
    for &(end, side) in ends {
        match end {
            End::Link(link) => {
                let Wrench { angular, linear } = wrenches[link];
                let add = |sum: Vec3<Var>, part: Vec3<Var>| Sum::start().plus(sum).times(part, force).done();
                wrenches[link] = Wrench::new(add(angular, side.angular), add(linear, side.linear));
            }
            End::Joint(link) => {
                let own = torques[model.links[link].freedoms()].iter_mut();
                own.zip(side.to_array()).for_each(|(sum, torque)| *sum += torque * force);
            }
        }
    }
}

impl System {
    pub fn new(model: &Model) -> Self {
        let (twists, rates) = (model.per_link(Twist::ZERO), vec![Var::ZERO; model.nv]);
        Self {
            ends: Vec::new(),
            momenta: twists.clone(),
            wrenches: twists.clone(),
            torques: rates.clone(),
            diagonal: rates.clone(),
            gains: Vec::new(),
            levers: Vec::new(),
            lines: Vec::new(),
            conditions: Conditions::default(),
            solution: Vec::new(),
            lacking: twists.clone(),
            twists,
            residuals: rates,
        }
    }

    /// Empties the right-hand side and the rows.
    pub fn unload(&mut self) {
        self.wrenches.fill(Wrench::ZERO);
        self.torques.fill(Var::ZERO);
        self.lines.clear();
        self.conditions.rows.clear();
    }

    /// Keeps some `ends`, but for those on the world.
    pub fn keep(&mut self, model: &Model, ends: &[(End, Wrench<Var>)]) -> Range<usize> {
        let first = self.ends.len();
        self.ends.extend(ends.iter().filter(|(end, _)| end.link() != model.world()));
        first..self.ends.len()
    }

    pub fn load(&mut self, model: &Model, along: &Along, impulse: Var) {
        load(along.gradient(&self.ends), model, impulse, &mut self.wrenches, &mut self.torques);
    }

    pub fn rate(&self, model: &Model, along: &Along, twists: &[Twist<Var>], rates: &[Var]) -> Var {
        rate(along.gradient(&self.ends), model, twists, rates)
    }

    /// Adds the shadow of a group's `k`th row, whose slack is zero. Returns its place in the solution.
    pub fn hold(
        &mut self,
        (model, equations): (&Model, &Equations),
        (rows, group, k): (&Rows, &Group, usize),
        ends: Range<usize>,
        [value, compliance]: [Var; 2],
    ) -> usize {
        let (row, own) = (&rows.rows[group.rows.start + k], self.lines.len());
        let known = row.value + rows.rate(model, group, k, &equations.twists, &equations.rates);
        self.lines.push(Line { ends, value, compliance, known });
        self.conditions.rows.push(Condition {
            slack: Var::ZERO,
            compliance: compliance.value,
            softness: Var::of(group.softness),
            impulse: row.impulse,
            group: own - k,
            slacks: [(own, 1.0), (own, 0.0)],
            impulses: [(own, 0.0); 3],
            rest: Var::ZERO,
        });
        model.nv + own
    }

    /// The last row's impulse counts this much from the stage, which the solve did not find anew.
    pub fn leave_in(&mut self, staged: f64) {
        self.conditions.rows.last_mut().into_iter().for_each(|row| row.impulse -= staged);
    }

    /// Gives the softness of the last `count` rows these slopes.
    pub fn soften(&mut self, count: usize, softness: Var) {
        self.conditions
            .rows
            .iter_mut()
            .rev()
            .take(count)
            .for_each(|row| row.softness = softness.at(row.softness.value));
    }

    /// Lets the rows of one kind of friction slip, if they do. They and the `normal` are given by their places in the
    /// solution. Their impulses are then the `coefficient` times the normal's, against the slip.
    pub fn slip(&mut self, model: &Model, normal: usize, rows: Range<usize>, coefficient: Var, least: f64) {
        let (normal, first, last) = (normal - model.nv, rows.start - model.nv, rows.end - 1 - model.nv);
        let (x, y) = (self.lines[first].known, if last > first { self.lines[last].known } else { 0.0 });
        let (speed, own) = (x.hypot(y), &mut self.conditions.rows);
        let radius = coefficient.value * own[normal].impulse;
        let pull = own[first].impulse.hypot(if last > first { own[last].impulse } else { 0.0 });
        if speed <= least || pull < radius * (1.0 - 1e-3) {
            return;
        }
        let (x, y) = (x / speed, y / speed);
        own[first].slacks = [(first, 0.0); 2];
        own[first].impulses = [(first, x), (last, y), (normal, coefficient.value)];
        own[first].rest = coefficient.times(own[normal].impulse);
        if last > first {
            own[last].slacks = [(first, -y * radius / speed), (last, x * radius / speed)];
            own[last].impulses = [(first, -y), (last, x), (normal, 0.0)];
        }
    }

    /// Leaves in `lacking` and `residuals` what the links and the joints lack if the `solution` is made. The links'
    /// `twists` must be those of its rates.
    pub fn balance(&mut self, Posed { context, guess, motion, phase }: Posed) {
        let Self { ends, twists, lacking, residuals, solution, .. } = self;
        let model = context.model;
        for (link, body) in context.numbers.bodies.iter().enumerate() {
            let (com, given) = (guess.frames.links[link].com, self.momenta[link]);
            let (sign, change, more) =
                (if phase == Phase::Stage { 1.0 } else { -1.0 }, twists[link], self.wrenches[link]);
            let spin = Sum::start().plus(motion[link].angular).scaled(sign, change.angular).done();
            let lag = Sum::start()
                .scaled(sign, given.linear)
                .scaled(-sign, motion[link].linear)
                .scaled(-1.0, change.linear);
            let lag = lag.cross(-1.0, change.angular, com).done();
            let force = Sum::start().times(lag, body.mass).done();
            let own = context.numbers.spin(link, guess, spin);
            let torque = Sum::start()
                .plus(more.angular)
                .scaled(sign, given.angular)
                .scaled(-sign, own)
                .cross(1.0, com, force);
            lacking[link] = Wrench::new(torque.done(), force + more.linear);
        }
        for (freedom, residual) in residuals.iter_mut().enumerate() {
            *residual = Var::determinant(
                [self.torques[freedom], self.diagonal[freedom]],
                [solution[freedom], Var::ONE],
            );
        }
        for &(link, lever, gain) in &self.levers {
            let swing = Sum::start().cross(1.0, twists[link].angular, lever).done();
            let pull = Sum::start().times(swing, gain).done();
            lacking[link].angular = Sum::start().plus(lacking[link].angular).cross(-1.0, lever, pull).done();
        }
        for (along, gain) in &self.gains {
            let gradient = along.gradient(ends);
            load(gradient, model, -(*gain * rate(gradient, model, twists, solution)), lacking, residuals);
        }
        for (line, &impulse) in self.lines.iter().zip(&solution[model.nv..]) {
            load(Gradient::Ends(&ends[line.ends.clone()]), model, impulse, lacking, residuals);
        }
        lacking[model.world()] = Wrench::ZERO;
        guess.add_torques(model, lacking, residuals);
    }

    /// Makes the `solution` that of the `equations`, which were solved at the frames `known`, as variables. Returns
    /// whether it meets the system. The `twists` are left with its values alone.
    pub fn solve(
        &mut self,
        recorder: &mut Recorder,
        posed: Posed,
        known: &Frames,
        equations: &Equations,
    ) -> bool {
        let model = posed.context.model;
        self.solution.clear();
        self.solution.extend(constant(&equations.rates));
        self.solution.extend(self.conditions.rows.iter().map(|row| Var::of(row.impulse)));
        posed.guess.twists(model, &self.solution, &mut self.twists);
        self.balance(posed);

        let (Conditions { rows, gradients }, mut miss) = (&mut self.conditions, 0.0f64);
        gradients.clear();
        gradients.resize(rows.len() * model.nv, 0.0);
        for (number, (line, row)) in self.lines.iter().zip(rows).enumerate() {
            let (ends, gradient) = (&self.ends[line.ends.clone()], &mut gradients[number * model.nv..]);
            let slack = line.value + rate(Gradient::Ends(ends), model, &self.twists, &self.solution);
            miss = miss.max((slack.value - line.known).abs() / (1.0 + line.known.abs()));
            row.slack = slack + line.compliance.times(row.impulse);
            for &(end, side) in ends {
                let side = Wrench::new(values(side.angular), values(side.linear));
                match end {
                    End::Link(link) => point_jacobian(model, known, link, Vec3::ZERO, |freedom, twist| {
                        gradient[freedom] += side.dot(twist)
                    }),
                    End::Joint(_) => end.load(model, side, &mut [], gradient),
                }
            }
        }
        let factors = (model, known, &equations.tree);
        let left = recorder.solve(
            factors,
            (&self.residuals, &equations.rates),
            &self.conditions,
            &mut self.solution,
        );
        let size = equations.rates.iter().fold(1.0, |largest, rate| rate.abs().max(largest));
        left.max(miss) <= UNEXPLAINED * size
    }

    /// Solves for the links' twists without the rows, whose values the `equations` no longer have.
    pub fn solve_freely(
        &self,
        recorder: &mut Recorder,
        posed: Posed,
        known: &Frames,
        equations: &Equations,
    ) -> Vec<Twist<Var>> {
        let (mut own, mut free, model) = (self.clone(), equations.clone(), posed.context.model);
        own.lines.clear();
        own.conditions.rows.clear();
        own.solution = vec![Var::ZERO; model.nv];
        own.twists.fill(Twist::ZERO);
        own.balance(posed);
        free.rates = own.residuals.iter().map(|residual| residual.value).collect();
        free.passed.fill(Wrench::ZERO);
        free.tree.solve(model, known, &mut free.passed, &mut free.rates, &mut free.twists);
        own.solve(recorder, posed, known, &free);
        posed.guess.twists(model, &own.solution, &mut own.twists);
        own.twists
    }
}
