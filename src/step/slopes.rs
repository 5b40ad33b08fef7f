//! The derivatives of whole steps: all of one step's, or one cost's through many steps.

use std::sync::Arc;

use super::implicit::{Numbers, Shadow, Spot};
use super::{Input, Simulation, Snapshot, State};
use crate::derivatives::moved::{Moved, deviate, deviation};
use crate::derivatives::tape::{Mark, Var};
use crate::error::{Result, reserve};
use crate::fail;
use crate::kinematics::Frames;
use crate::model::Model;
use crate::muscle::VariedHill;
use crate::path::{Trace, Varied};
use crate::real::Real;
use crate::spatial::Twist;

/// Takes steps again, with their shadow.
#[derive(Clone)]
pub struct Slopes {
    simulation: Simulation,
    /// The tape with nothing on it but the parameters.
    base: Mark,
    /// Of the last step, the variables that went in and came out: `[δq; v; z]`, and all that the steps carry.
    start: Vec<Var>,
    end: Vec<Var>,
    carried: [Vec<Var>; 2],
    /// By node, the slopes of a cost. Those by the parameters add up over the steps.
    cost: Vec<[f64; 1]>,
    /// Its slopes by what the step after the last was given to carry.
    later: Vec<f64>,
}

/// Where a step stands among those that are differentiated.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// It starts a run, whose anchors and first setpoints follow from its start.
    First,
    Later,
    /// Its setpoints and its solver's first guesses are held.
    Alone,
}

impl Slopes {
    /// For the steps of a `simulation` of this model and these settings.
    pub fn new(mut simulation: Simulation, with_parameters: bool) -> Result<Self> {
        let model = Arc::clone(simulation.stepped());
        let mut shadow = Box::new(Shadow::new(&model));
        if with_parameters {
            let _recorder = shadow.tape.record();
            shadow.numbers.vary();
        }
        let base = shadow.tape.mark();
        let cost = vec![[0.0]; shadow.tape.nodes()];
        *simulation.shadow()? = Some(shadow);
        let (start, end, carried, later) = Default::default();
        Ok(Self { simulation, base, start, end, carried, cost, later })
    }

    pub fn model(&self) -> &Arc<Model> {
        self.simulation.stepped()
    }

    fn shadow(simulation: &mut Simulation) -> Result<&mut Shadow> {
        match simulation.shadow()? {
            Some(shadow) => Ok(shadow),
            None => fail!(Simulation, "an earlier derivative was cut short"),
        }
    }

    /// Takes step `index` of the `input` from a `snapshot`, and leaves it on the tape.
    fn follow(&mut self, snapshot: &Snapshot, (input, index): (&Input, usize), place: Place) -> Result<()> {
        let Self { simulation, start, end, carried: [taken, left], .. } = self;
        let (model, dt, state) =
            (Arc::clone(simulation.stepped()), simulation.settings().dt, snapshot.state());
        simulation.restore(snapshot);
        let Shadow { tape, numbers, given, now, .. } = Self::shadow(simulation)?;
        tape.rewind(self.base);
        let recorder = tape.record();
        now.hold(state);
        given.take(&model, numbers, (input, index), snapshot.setpoints(), dt);
        taken.clear();
        if place == Place::Later {
            for own in given.anchors.as_flattened_mut().iter_mut().chain(now.carried()) {
                *own = Var::new(own.value);
                taken.push(*own);
            }
        } else {
            vary_start(&model, state, now, start);
        }
        if place == Place::First && !model.elements.tethers.is_empty() {
            given.anchor_at(&model, now, &Frames::at(&model, &state.q));
        }
        given.lead(&model, numbers, (input, index), (place == Place::First).then_some(now), dt);
        drop(recorder);

        Self::shadow(simulation)?.begin(place != Place::Later);
        simulation.step(input, index, &mut || Ok(()))?;
        simulation.take_warnings();

        Self::shadow(simulation)?.check()?;
        let Shadow { tape, given, now, .. } = Self::shadow(simulation)?;
        let _recorder = tape.record();
        end.clear();
        end.resize(model.nv, Var::ZERO);
        model.blocks.iter().for_each(|block| deviation(block.chart, &now.q[block.q..], &mut end[block.v..]));
        end.extend(now.v.iter().chain(&now.z));
        left.clear();
        left.extend(given.anchors.as_flattened().iter().copied().chain(now.carried().map(|own| *own)));
        Ok(())
    }

    /// Writes the slopes of `[δq; v; z]` after the `input`'s first step from a `snapshot`, row by row: into `a` by
    /// the same before it, and into `b` by `[tau; u]`.
    pub fn linearize(&mut self, snapshot: &Snapshot, input: &Input, [a, b]: [&mut [f64]; 2]) -> Result<()> {
        self.follow(snapshot, (input, 0), Place::Alone)?;
        let Self { simulation, start, end, .. } = self;
        let model = Arc::clone(simulation.stepped());
        let Shadow { tape, given, .. } = Self::shadow(simulation)?;
        let width = model.nv + model.commands;
        let by: Vec<Var> = start.iter().chain(given.inputs.iter().flatten()).copied().collect();
        tape.jacobian(&model, [end, &by], &mut |first, column, slopes| {
            let (matrix, width, column) = match column.checked_sub(start.len()) {
                Some(input) => (&mut *b, width, input),
                None => (&mut *a, start.len(), column),
            };
            matrix[first * width + column..]
                .iter_mut()
                .step_by(width)
                .zip(slopes)
                .for_each(|(entry, slope)| *entry = *slope);
        });
        check_finite(a).and(check_finite(b))
    }

    /// Takes a cost's slopes back through step `index` of a run, which starts from the `snapshot`. The steps after it
    /// must have been taken back already, from the last.
    ///
    /// `direct` are the cost's own slopes by the step's `[δq, v, z]`, each of which may be empty. Those by its `tau` and
    /// `u` go to `inputs`.
    pub fn pull_back(
        &mut self,
        snapshot: &Snapshot,
        (input, index): (&Input, usize),
        direct: [&[f64]; 3],
        inputs: [&mut [f64]; 2],
    ) -> Result<()> {
        self.follow(snapshot, (input, index), if index == 0 { Place::First } else { Place::Later })?;
        let Self { simulation, end, carried: [taken, left], cost, later, .. } = self;
        let model = Arc::clone(simulation.stepped());
        let Shadow { tape, given, .. } = Self::shadow(simulation)?;
        cost.truncate(self.base.nodes());
        reserve(cost, tape.nodes())?;
        cost.resize(tape.nodes(), [0.0]);
        let parts = [0, model.nv, 2 * model.nv].into_iter().zip(direct);
        let own = parts.flat_map(|(first, slopes)| end[first..].iter().zip(slopes));
        own.chain(left.iter().zip(&*later)).for_each(|(result, slope)| cost[result.index()][0] += slope);
        tape.pull_back(&model, self.base, cost);
        later.clear();
        later.extend(taken.iter().map(|by| cost[by.index()][0]));
        for (slopes, by) in inputs.into_iter().zip(&given.inputs) {
            slopes.iter_mut().zip(by).for_each(|(slope, by)| *slope = cost[by.index()][0]);
        }
        Ok(())
    }

    /// After the run's first step has been taken back: the slopes by its start `[δq; v; z]`.
    pub fn by_start(&self) -> impl Iterator<Item = f64> {
        self.start.iter().map(|by| self.cost[by.index()][0])
    }

    /// For a run whose `z` started at the muscles' equilibrium: adds what the slopes by that give the other `slopes`
    /// by the start, and the parameters.
    pub fn pull_back_equilibrium(&mut self, first: &Snapshot, slopes: &mut [f64]) -> Result<()> {
        let (model, state, cost) = (Arc::clone(self.simulation.stepped()), first.state(), &mut self.cost);
        if model.elements.muscles.iter().all(|muscle| muscle.law.rigid) {
            return Ok(());
        }
        let Shadow { tape, numbers, now, .. } = Self::shadow(&mut self.simulation)?;
        tape.rewind(self.base);
        let recorder = tape.record();
        vary_start(&model, state, now, &mut self.start);
        let (known, mut moved, mut twists) =
            (Frames::at(&model, &state.q), Moved::new(&model), model.per_link(Twist::ZERO));
        moved.place(&model, &known, &now.q, &|link| model.links[link].com.lift());
        moved.vary_rotations();
        moved.twists(&model, &now.v, &mut twists);
        let (mut trace, mut path, mut fibres) = (Trace::default(), Varied::default(), Vec::new());
        for (muscle, &sizes) in
            model.elements.muscles.iter().zip(&numbers.muscles).filter(|(muscle, _)| !muscle.law.rigid)
        {
            let (route, at) = (&muscle.route, muscle.state + 1);
            trace.vary(route, (&known.links, &state.q), (&moved.frames.links, &now.q), &mut path);
            let rate = path.rate(route, &twists, &now.v);
            let fibre = VariedHill { law: &muscle.law, sizes }.equilibrium(
                state.z[muscle.state],
                [path.length, rate],
                state.z[at],
            );
            fibres.push((fibre, slopes[2 * model.nv + at]));
        }
        drop(recorder);
        cost.truncate(self.base.nodes());
        cost.resize(tape.nodes(), [0.0]);
        fibres.into_iter().for_each(|(fibre, slope)| cost[fibre.index()][0] += slope);
        tape.pull_back(&model, self.base, cost);
        slopes.iter_mut().zip(&self.start).for_each(|(slope, by)| *slope += cost[by.index()][0]);
        Ok(())
    }

    /// Ends the pass. Calls `read` with the parameters, and a function that gives the slope by one of them.
    pub fn by_parameters<R>(mut self, read: impl FnOnce(&Numbers, &dyn Fn(Var) -> f64) -> R) -> Result<R> {
        let model = Arc::clone(self.simulation.stepped());
        let Shadow { tape, numbers, .. } = Self::shadow(&mut self.simulation)?;
        tape.rewind(self.base);
        tape.pull_back(&model, Mark::default(), &mut self.cost);
        Ok(read(numbers, &|by| self.cost[by.index()][0]))
    }
}

/// Makes `start` new variables `[δq; v; z]`, and `now` the `state` as it depends on them.
fn vary_start(model: &Model, state: &State, now: &mut Spot, start: &mut Vec<Var>) {
    start.clear();
    start.extend((0..model.nv).map(|_| Var::new(0.0)));
    for block in &model.blocks {
        deviate(block.chart, &state.q[block.q..], &start[block.v..], &mut now.q[block.q..]);
    }
    for (own, &value) in now.v.iter_mut().chain(&mut now.z).zip(state.v.iter().chain(&state.z)) {
        *own = Var::new(value);
        start.push(*own);
    }
}

pub fn check_finite(slopes: &[f64]) -> Result<()> {
    if !crate::real::all_below(slopes, f64::INFINITY) {
        fail!(
            Simulation,
            "the derivatives are not finite: the motion is too sensitive, or stands at a singular pose"
        );
    }
    Ok(())
}
