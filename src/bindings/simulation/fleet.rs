//! Stepping many simulations in one call, each under its own inputs.

use pyo3::prelude::*;

use super::inputs::{Axes, Inputs};
use super::stepping::{PySimulation, warn};
use crate::batch::{Fleet, Member};
use crate::bindings::batch::widest;
use crate::bindings::broadcast::{Batch, thread_limit};
use crate::bindings::long_call;
use crate::bindings::model::arguments::Argument;
use crate::bindings::output::{Output as Array, output};
use crate::fail;
use crate::model::Model;
use crate::step::Output;

/// Gives `steps` to each simulation that `moves`, under constant `inputs` with the axes `(simulations, 1)`.
///
/// They must be of one skeleton, but for its parameters. Returns a row of `q`, `v`, `z` and the outputs to `record`
/// for each, and the indices and messages of those whose step failed.
#[pyfunction]
pub fn step_all<'py>(
    simulations: Vec<Bound<'py, PySimulation>>,
    moves: Vec<bool>,
    steps: usize,
    inputs: Argument<'_, 'py>,
    record: Vec<String>,
    threads: Option<Argument>,
) -> PyResult<(Array<'py>, Vec<(usize, String)>)> {
    let (py, count, record) = (inputs.py(), simulations.len(), Output::named(&record)?);
    let mut locks =
        simulations.iter().map(|each| each.get().lock_to_move(py)).collect::<PyResult<Vec<_>>>()?;
    let Some(model) = locks.first().map(|first| first.model().clone()) else {
        fail!(Input, "there must be at least one simulation");
    };
    let sizes = |model: &Model| {
        let outputs = Output::total_width(&record, model);
        [model.nq, model.nv, model.resting_state.len(), outputs, model.links.len(), model.commands]
    };
    let inputs = Inputs::of_control(&model, inputs, Axes::Rollouts, Batch::default(), "tau")?;
    inputs.steps(Some(1))?;
    if moves.len() != count
        || inputs.batch.shape() != [count]
        || locks.iter().any(|own| sizes(own.model()) != sizes(&model))
    {
        fail!(Input, "the {count} simulations must be of one skeleton, each with its inputs");
    }
    let (limits, width) = ((thread_limit(threads)?, widest()), sizes(&model)[..4].iter().sum::<usize>());
    let mut failures = vec![None; count];
    let rows = output(py, &[count, width], |rows| {
        let parts = locks.iter_mut().zip(&moves).zip(rows.chunks_mut(width.max(1))).zip(&mut failures);
        let mut members = Vec::with_capacity(count);
        for (index, (((lock, &moves), row), failure)) in parts.enumerate() {
            members.push(Member {
                simulation: lock,
                input: moves.then(|| inputs.input(index)),
                row,
                failure,
            });
        }
        let fleet = Fleet { model: &model, steps, record: &record };
        long_call::run(py, None, |poll| fleet.run(members, limits, poll))
    })?;
    let warnings =
        locks.iter_mut().map(|own| own.take_warnings()).reduce(|first, later| match first.is_empty() {
            true => later,
            false => first,
        });
    drop(locks);
    warn(py, warnings.unwrap_or_default())?;
    Ok((rows, failures.into_iter().enumerate().filter_map(|(index, text)| Some((index, text?))).collect()))
}
