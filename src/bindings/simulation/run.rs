//! The loop behind `Skeleton.simulate`.

use std::sync::Arc;

use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::controls::Controls;
use super::stepping::{PySimulation, poll_stride, step_with, warn};
use crate::bindings::array::{Array, copy_out, show_index, show_shape};
use crate::bindings::long_call;
use crate::bindings::model::arguments::Argument;
use crate::fail;
use crate::integrate::{Recording, Simulation};

struct Run<'a> {
    simulation: &'a mut Simulation,
    recording: Recording,
    steps: u64,
    record_every: u64,
    progress: Option<Py<PyAny>>,
}

impl Run<'_> {
    /// With torques of shape `(nv,)` or `(steps, nv)`, or none.
    fn with_torques(&mut self, py: Python<'_>, control: Option<Argument>) -> PyResult<()> {
        let (model, steps) = (Arc::clone(self.simulation.model()), self.steps);
        let (mut torques, mut stride) = (vec![0.0; model.nv], 0);
        if let Some(control) = control {
            let array = Array::read_unchecked(control, "control")?;
            let schedule = [steps as usize, model.nv];
            if array.shape == schedule {
                stride = model.nv;
            } else if array.require_vector(model.nv).is_err() {
                let [one, all, got] = [&schedule[1..], &schedule, &array.shape].map(show_shape);
                fail!(Input, "control must be a function, or torques of shape {one} or {all}, got {got}");
            }
            for (step, row) in array.data.chunks(model.nv.max(1)).enumerate() {
                if let Err(error) = model.check_rates(row, "control") {
                    fail!(Input, "{error}{}", show_index(step, &array.shape[..usize::from(stride > 0)]));
                }
            }
            torques = array.data;
        }
        let Self { simulation, recording, record_every, progress, .. } = self;
        let poll_stride = poll_stride(simulation);
        long_call::run(py, progress.as_ref(), |poll| {
            for done in 0..steps {
                let mut pause = || poll(done as f64 / steps as f64);
                simulation.step(&torques[done as usize * stride..][..model.nv], &[], &mut pause)?;
                recording.after_step(simulation, *record_every);
                if done & poll_stride == poll_stride {
                    pause()?;
                }
            }
            Ok(())
        })
    }

    fn with_controller(&mut self, py: Python<'_>, controller: Argument) -> PyResult<()> {
        let mut reported = std::time::Instant::now();
        for done in 0..self.steps {
            let (model, state) = (self.simulation.model(), self.simulation.state());
            let (q, v) = (copy_out(py, &[model.nq], &state.q)?, copy_out(py, &[model.nv], &state.v)?);
            let returned = controller.call1((self.simulation.time(), q, v))?;
            let controls = Controls::returned(model, &state.setpoints, &returned)?;
            step_with(py, self.simulation, controls, 1)?;
            self.recording.after_step(self.simulation, self.record_every);
            if reported.elapsed() > long_call::POLL_INTERVAL {
                reported = std::time::Instant::now();
                py.check_signals()?;
                self.progress
                    .as_ref()
                    .map(|report| report.call1(py, (done as f64 / self.steps as f64,)))
                    .transpose()?;
            }
        }
        Ok(())
    }
}

/// Takes `steps` steps. Returns the flat arrays of the recording, and the exception that cut it short, if any.
#[pyfunction]
pub fn run<'py>(
    simulation: &Bound<'py, PySimulation>,
    steps: u64,
    record_every: u64,
    control: Option<Argument>,
    progress: Option<Py<PyAny>>,
) -> PyResult<(Bound<'py, PyDict>, Option<PyErr>)> {
    let py = simulation.py();
    let simulation = &mut *simulation.get().lock(py)?;
    let recording = Recording::new(simulation, steps.div_ceil(record_every) as usize + 1)?;
    let mut run = Run { simulation, recording, steps, record_every, progress };
    let result = match control {
        Some(controller) if controller.is_callable() => run.with_controller(py, controller),
        _ => run.with_torques(py, control),
    };
    let Run { simulation, mut recording, .. } = run;
    recording.add_row(simulation);
    warn(py, std::mem::take(&mut simulation.warnings))?;
    let (rows, potentials): (Vec<usize>, Vec<f64>) = recording.potentials.into_iter().unzip();
    let arrays = PyDict::new(py);
    arrays.set_item("potential_rows", rows.into_pyarray(py))?;
    let Recording { time, q, v, joint_gap, .. } = recording;
    for (name, values) in
        [("t", time), ("q", q), ("v", v), ("joint_gap", joint_gap), ("potentials", potentials)]
    {
        arrays.set_item(name, values.into_pyarray(py))?;
    }
    Ok((arrays, result.err()))
}
