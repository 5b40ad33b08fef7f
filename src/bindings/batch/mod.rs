//! `condyle._core.batch`: rollouts, and the width and the peak rate of the lanes.

mod pullback;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::broadcast::{Batch, Vectors, thread_limit};
use super::long_call;
use super::model::PySkeleton;
use super::model::arguments::{Argument, positions, rates};
use super::model::parameters::Varied;
use super::output::{Output, copy_out, unzeroed_output};
use super::simulation::inputs::{Axes, Inputs};
use super::simulation::stepping::settings;
use crate::batch::{Checkpoints, Paths, Rollouts, Rows, Scratch, Threads, Width, peak};
use crate::fail;
use crate::model::Model;
use crate::real::all_below;
use crate::step::{self, Settings, leave_out};

static MOST_LANES: AtomicUsize = AtomicUsize::new(usize::MAX);

/// The widest lanes that may be used.
pub fn widest() -> Width {
    Width::available()
        .filter(|&width| width as usize <= MOST_LANES.load(Relaxed))
        .last()
        .unwrap_or(Width::One)
}

/// The numbers of lanes that this processor and this build have.
#[pyfunction]
fn lane_counts() -> Vec<usize> {
    Width::available().map(|width| width as usize).collect()
}

/// Use at most `count` lanes from now on, to test or time the narrower ones. No result depends on it.
#[pyfunction]
fn limit_lanes(count: usize) {
    MOST_LANES.store(count, Relaxed);
}

/// The floating-point operations of one call of `forward_dynamics`, without those of loops and couplings.
#[pyfunction]
fn count_forward_operations(skeleton: &PySkeleton) -> u64 {
    peak::forward_operations(&skeleton.model)
}

/// Do this many floating-point operations at the peak rate of the lanes.
#[pyfunction]
fn idle_arithmetic(operations: u32) {
    peak::idle_arithmetic(operations.into(), widest());
}

type Results<'py> = ([Output<'py>; 4], Bound<'py, PyArray1<bool>>, Vec<String>);

/// The checked arguments of `Skeleton.rollout`.
#[pyclass(frozen, module = "condyle._core.batch")]
struct Plan {
    model: Arc<Model>,
    settings: Settings,
    steps: usize,
    /// `q`, `v` and, if it was given, `z`.
    starts: Vec<Vectors<'static>>,
    inputs: Inputs,
    varied: Varied,
    kept: OnceLock<Vec<Mutex<Checkpoints>>>,
}

impl Plan {
    fn with_rollouts<R>(
        &self,
        first_number: usize,
        record: &[step::Output],
        work: impl FnOnce(Rollouts) -> R,
    ) -> R {
        let Self { model, settings, steps, inputs, .. } = self;
        let (starts, input) = (self.starts(), &|index| inputs.input(index));
        let model_of = |index| self.varied.model(&inputs.batch, index);
        let varied = (!self.varied.named.is_empty()).then_some(&model_of as _);
        let kept = self.kept.get().map_or(&[][..], Vec::as_slice);
        work(Rollouts {
            model,
            varied,
            settings: *settings,
            steps: *steps,
            starts,
            input,
            record,
            first_number,
            kept,
        })
    }

    fn starts(&self) -> [Rows<'_>; 3] {
        let resting = Rows::new(&self.model.resting_state, self.model.resting_state.len());
        [0, 1, 2].map(|k| self.starts.get(k).map_or(resting, |start| self.inputs.batch.rows(start)))
    }
}

#[pymethods]
impl Plan {
    #[new]
    fn new(
        skeleton: &PySkeleton,
        starts: [Bound<'_, PyAny>; 3],
        inputs: Argument,
        parameters: Argument,
        steps: Option<usize>,
        options: (f64, Bound<'_, PyAny>, Option<f64>),
        ignore: Vec<String>,
    ) -> PyResult<Self> {
        let (model, settings) = (leave_out(&skeleton.model, &ignore)?, settings(options)?);
        settings.check(&model)?;
        skeleton.require_inertia()?;
        let ([q, v, z], mut batch) = (&starts, Batch::default());
        let mut starts = vec![positions(&mut batch, &model, q, "q")?, rates(&mut batch, &model, v, "v")?];
        if !z.is_none() {
            starts.push(batch.include(z, "z", &[model.resting_state.len()])?);
            if !all_below(starts[2].data(), f64::INFINITY) {
                fail!(Input, "z must be finite");
            }
        }
        let varied = Varied::read(&skeleton.model, &ignore, parameters, &mut batch)?;
        let mut inputs = Inputs::of_control(&model, inputs, Axes::Rollouts, batch, "tau")?;
        if z.is_none() && !varied.named.is_empty() && !model.elements.muscles.is_empty() {
            let (batch, size) = (&inputs.batch, [model.resting_state.len()]);
            let fill = |scratch: &mut Scratch, index, z: &mut [f64]| {
                let (own, state) =
                    (varied.model(batch, index)?, [0, 1].map(|k| batch.item(&starts[k], index)));
                scratch.paths(&own).initial_state(&own, state, z);
                Ok(())
            };
            let z = batch.map(
                q.py(),
                &size,
                (model.visits(), Threads(Some(1))),
                || Scratch::new(&model),
                fill,
            )?;
            starts.push(inputs.batch.include(&z, "z", &size)?);
        }
        Ok(Self {
            steps: inputs.steps(steps)?,
            model,
            settings,
            starts,
            inputs,
            varied,
            kept: OnceLock::new(),
        })
    }

    /// The leading axes that the arguments broadcast to.
    #[getter]
    fn shape(&self) -> Vec<usize> {
        self.inputs.batch.shape().to_vec()
    }

    #[getter]
    fn steps(&self) -> usize {
        self.steps
    }

    /// The widths of `q`, `v` and `z`.
    #[getter]
    fn widths(&self) -> [usize; 3] {
        self.starts().map(|rows| rows.width())
    }

    /// Copies of the starts, the inputs and the parameters of the rollouts from `start` to `stop`, in row order.
    fn chunk<'py>(
        &self,
        py: Python<'py>,
        start: usize,
        stop: usize,
    ) -> PyResult<(Vec<Output<'py>>, Bound<'py, PyDict>, Bound<'py, PyDict>)> {
        let range = start..stop.min(self.inputs.batch.count());
        let copy = |rows: &Rows| {
            let entries: Vec<&[f64]> = range.clone().map(|index| rows.get(index)).collect();
            copy_out(py, &[range.len(), rows.width()], &entries.concat())
        };
        Ok((
            self.starts().iter().map(copy).collect::<PyResult<_>>()?,
            self.inputs.chunk(py, range.clone())?,
            self.varied.chunk(py, &self.inputs.batch, range)?,
        ))
    }

    /// Returns `q`, `v`, `z` and the outputs to `record`, `ok` in row order, and warnings. Messages number the rollouts from `first_number`.
    fn run<'py>(
        &self,
        py: Python<'py>,
        threads: Option<Argument>,
        progress: Option<Py<PyAny>>,
        first_number: usize,
        record: Vec<String>,
    ) -> PyResult<Results<'py>> {
        let (Self { steps, inputs, .. }, limits) = (self, (thread_limit(threads)?, widest()));
        let record = &step::Output::named(&record)?[..];
        let shape =
            [inputs.batch.shape(), &[steps + 1, step::Output::total_width(record, &self.model)]].concat();
        let [q_shape, v_shape, z_shape] =
            self.widths().map(|width| [inputs.batch.shape(), &[steps + 1, width]].concat());
        let (mut later, mut ok, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
        let q = unzeroed_output(py, &q_shape, |q| {
            let v = unzeroed_output(py, &v_shape, |v| {
                let z = unzeroed_output(py, &z_shape, |z| {
                    ok = vec![false; inputs.batch.count()];
                    let outputs = unzeroed_output(py, &shape, |outputs| {
                        let paths = Paths { states: [q, v, z], outputs, ok: &mut ok };
                        warnings = self.with_rollouts(first_number, record, |rollouts| {
                            long_call::run(py, progress.as_ref(), |poll| rollouts.run(paths, limits, poll))
                        })?;
                        Ok(())
                    });
                    outputs.map(|outputs| later.push(outputs))
                });
                z.map(|z| later.push(z))
            });
            v.map(|v| later.push(v))
        })?;
        Ok(([q, later[2].clone(), later[1].clone(), later[0].clone()], PyArray1::from_vec(py, ok), warnings))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Plan>()?;
    module.add_function(wrap_pyfunction!(count_forward_operations, module)?)?;
    module.add_function(wrap_pyfunction!(idle_arithmetic, module)?)?;
    module.add_function(wrap_pyfunction!(lane_counts, module)?)?;
    module.add_function(wrap_pyfunction!(limit_lanes, module)?)
}
