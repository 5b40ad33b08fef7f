//! The gradients of a cost of rollouts, by taking their steps back from the last.

use std::ops::Range;
use std::sync::PoisonError;

use super::checkpoints::{Checkpoints, RERUN_BYTES};
use super::threads::Tick;
use super::{Rollouts, Rows, Threads};
use crate::error::{Poll, Result};
use crate::model::{Link, Model, Parameter, Site};
use crate::spatial::{MassProperties, Sym3, Vec3};
use crate::step::{Input, Simulation, Slopes, Snapshot, check_finite};

/// A step's shadow costs about this many steps.
const STEPS_PER_STEP: usize = 4;
/// The slopes by a body: its mass, its centre, and its inertia by rows.
const PER_BODY: usize = 13;

/// Where the slopes by a `parameter` stand among those that a rollout gets. The slope by it is their sum.
pub fn place_of(model: &Model, parameter: Parameter) -> Range<usize> {
    let joints = PER_BODY * model.bodies.len();
    let (muscles, shapes) = (joints + 5 * model.nv, joints + 5 * model.nv + 3 * model.elements.muscles.len());
    let at = match parameter {
        Parameter::Mass(body) => PER_BODY * body,
        Parameter::Com(body, axis) => PER_BODY * body + 1 + axis,
        Parameter::Inertia(body, [row, column]) => PER_BODY * body + 4 + 3 * row + column,
        Parameter::Stiffness(v) => joints + 5 * v,
        Parameter::Damping(v) => joints + 5 * v + 1,
        Parameter::Friction(v) => joints + 5 * v + 2,
        Parameter::Armature(v) => joints + 5 * v + 3,
        Parameter::Rest(coordinate) => joints + 5 * coordinate.v + 4,
        Parameter::MaxForce(muscle) => muscles + 3 * muscle,
        Parameter::OptimalLength(muscle) => muscles + 3 * muscle + 1,
        Parameter::SlackLength(muscle) => muscles + 3 * muscle + 2,
        Parameter::ContactFriction { body, shape } => {
            let earlier = body.into_iter().flat_map(|body| (0..body).map(Some).chain([None]));
            let first = shapes + earlier.map(|holder| model.shapes_of(holder).len()).sum::<usize>();
            return shape.map_or(first..first + model.shapes_of(body).len(), |shape| {
                first + shape..first + shape + 1
            });
        }
    };
    at..at + 1
}

/// How many slopes by parameters a rollout gets.
pub fn parameter_count(model: &Model) -> usize {
    place_of(model, Parameter::ContactFriction { body: model.bodies.len().checked_sub(1), shape: None }).end
}

/// For each rollout, the slopes by its start `[δq; v; z]`, by each step's `tau` and `u`, and by the parameters.
pub struct Gradients<'a>(pub [&'a mut [f64]; 4]);

/// What an adjoint pass reads besides the rollouts.
#[derive(Clone, Copy)]
pub struct Pullback<'a, 'r> {
    pub rollouts: Rollouts<'r>,
    /// The cost's slopes by all rows of `q`, `v` and `z`. Each may have no entries.
    pub costs: [Rows<'a>; 3],
    pub ok: &'a [bool],
    /// Whether `z` started at the muscles' equilibrium, and so depends on the rest of the start and on the parameters.
    pub settled: bool,
}

/// One rollout on its way back.
struct Pass<'a> {
    slopes: Slopes,
    /// For running stretches again.
    simulation: Simulation,
    input: Input<'a>,
    costs: [(&'a [f64], usize); 3],
    inputs: [(&'a mut [f64], usize); 2],
    cost: usize,
}

impl Pass<'_> {
    /// Takes back the steps from the first of the `states` to step `end`.
    fn back(&mut self, states: &[Snapshot], mut end: usize, tick: Tick) -> Result<()> {
        for state in states.iter().rev() {
            let first = state.steps() as usize;
            if first + 1 == end {
                let direct = self
                    .costs
                    .map(|(rows, width)| rows.get(end * width..(end + 1) * width).unwrap_or_default());
                let inputs =
                    self.inputs.each_mut().map(|(rows, width)| &mut rows[first * *width..end * *width]);
                let result = self.slopes.pull_back(state, (&self.input, first), direct, inputs);
                result.map_err(|error| error.at(format_args!("step {first}")))?;
                tick(self.cost)?;
            } else if first < end {
                let mut stretch = Checkpoints::new(RERUN_BYTES, 8);
                self.simulation.restore(state);
                for index in first..end {
                    stretch.offer(&self.simulation, (index - first) as u64)?;
                    if index + 1 < end {
                        self.simulation.step(&self.input, index, &mut || tick(0))?;
                        tick(0)?;
                    }
                }
                self.back(&stretch.states, end, tick)?;
            }
            end = end.min(first);
        }
        Ok(())
    }
}

impl Pullback<'_, '_> {
    /// The gradients of a rollout that failed are NaN.
    pub fn run(&self, Gradients(mut all): Gradients, threads: Threads, poll: Poll) -> Result<()> {
        let (count, steps) = (self.ok.len(), self.rollouts.steps);
        let sizes = all.each_ref().map(|slopes| slopes.len() / count.max(1));
        let parts: Vec<_> = (0..count)
            .map(|_| [0, 1, 2, 3].map(|k| all[k].split_off_mut(..sizes[k]).unwrap_or_default()))
            .collect();
        let work = (count * steps).saturating_mul(STEPS_PER_STEP * self.rollouts.cost());
        threads.share(
            parts.into_iter(),
            work,
            poll,
            || (),
            |_, index, mut own, tick| {
                if !self.ok[index] {
                    own.iter_mut().for_each(|slopes| slopes.fill(f64::NAN));
                    return Ok(());
                }
                self.run_one(index, own, tick).map_err(|error| error.at(format_args!("rollout {index}")))
            },
        )
    }

    fn run_one(
        &self,
        index: usize,
        [start, torques, commands, parameters]: [&mut [f64]; 4],
        tick: Tick,
    ) -> Result<()> {
        let simulation = self.rollouts.start(index)?;
        let (model, first) = (std::sync::Arc::clone(simulation.stepped()), [simulation.snapshot()?]);
        let widths = [model.nv, model.nv, model.resting_state.len()];
        let costs = [0, 1, 2].map(|k| (self.costs[k].get(index), widths[k]));
        let mut pass = Pass {
            slopes: Slopes::new(simulation.clone(), true)?,
            simulation,
            input: (self.rollouts.input)(index),
            costs,
            inputs: [(&mut *torques, model.nv), (&mut *commands, model.commands)],
            cost: STEPS_PER_STEP * self.rollouts.cost(),
        };
        let kept =
            self.rollouts.kept.get(index).map(|kept| kept.lock().unwrap_or_else(PoisonError::into_inner));
        let states = kept.as_ref().map(|kept| &kept.states[..]).filter(|states| !states.is_empty());
        pass.back(states.unwrap_or(&first), self.rollouts.steps, tick)?;

        let mut slopes = pass.slopes;
        start.iter_mut().zip(slopes.by_start()).for_each(|(own, slope)| *own = slope);
        for ((rows, width), first) in costs.into_iter().zip([0, model.nv, 2 * model.nv]) {
            start[first..].iter_mut().zip(rows.iter().take(width)).for_each(|(own, slope)| *own += slope);
        }
        if self.settled {
            slopes.pull_back_equilibrium(&first[0], start)?;
        }
        slopes.by_parameters(|numbers, slope| {
            let mut all = Vec::with_capacity(parameters.len());
            for (body, site) in model.bodies.iter().zip(&model.body_sites) {
                let own = &numbers.bodies[site.link];
                let Sym3 { xx, xy, xz, yy, yz, zz } = own.inertia;
                let ([xx, yy, zz], [xy, xz, yz]) =
                    ([xx, yy, zz].map(slope), [xy, xz, yz].map(|product| 0.5 * slope(product)));
                let (com, inertia) =
                    (Vec3::from_slice(&own.com.to_array().map(slope)), Sym3 { xx, xy, xz, yy, yz, zz });
                let by_link = MassProperties { mass: slope(own.mass), com, inertia };
                all.extend(by_body(body.mass, site, &model.links[site.link], by_link));
            }
            for v in 0..model.nv {
                let own =
                    [&numbers.more_stiffness, &numbers.damping, &numbers.more_friction, &numbers.armature];
                all.extend(own.map(|list| slope(list[v])));
                all.push(slope(numbers.rest[model.block_of_freedom(v).q]));
            }
            all.extend(
                numbers.muscles.as_flattened().iter().chain(&numbers.more_grip).map(|&own| slope(own)),
            );
            parameters.copy_from_slice(&all);
        })?;
        [start, torques, commands, parameters].into_iter().try_for_each(|slopes| check_finite(slopes))
    }
}

/// The slopes by a `body`'s numbers, from those by the numbers of the `link` that carries it at a `site`.
fn by_body(body: MassProperties, site: &Site, link: &Link, by_link: MassProperties) -> [f64; PER_BODY] {
    let MassProperties { mut mass, mut com, inertia } = by_link;
    // A link without mass carries no other body.
    if link.mass > 0.0 {
        let apart = site.pose * body.com - link.com;
        let by_parallel_axes = apart * inertia.trace() - inertia * apart;
        mass += apart.dot(com * (1.0 / link.mass) + by_parallel_axes);
        com = (com * (1.0 / link.mass) + by_parallel_axes * 2.0) * body.mass;
    }
    let back = site.pose.rotation.transpose();
    let (Vec3 { x, y, z }, Sym3 { xx, xy, xz, yy, yz, zz }) = (back * com, inertia.rotated(&back));
    [mass, x, y, z, xx, 2.0 * xy, 2.0 * xz, 2.0 * xy, yy, 2.0 * yz, 2.0 * xz, 2.0 * yz, zz]
}
