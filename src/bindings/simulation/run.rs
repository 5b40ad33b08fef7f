//! The loop behind `Skeleton.simulate`.

use std::sync::Arc;

use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::controls::Controls;
use super::stepping::{PySimulation, poll_stride, step_with, warn};
use crate::bindings::array::{Array, show_index, show_shape};
use crate::bindings::long_call;
use crate::bindings::model::arguments::Argument;
use crate::bindings::output::copy_out;
use crate::fail;
use crate::integrate::{Recording, State};

struct Run<'a> {
    simulation: &'a PySimulation,
    recording: Recording,
    steps: u64,
    record_every: u64,
    progress: Option<Py<PyAny>>,
}

impl Run<'_> {
    /// With torques of shape `(nv,)` or `(steps, nv)`, or none.
    fn with_torques(&mut self, py: Python<'_>, control: Option<Argument>) -> PyResult<()> {
        let simulation = &mut *self.simulation.lock(py)?;
        let (model, steps) = (Arc::clone(simulation.model()), self.steps);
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
        let Self { recording, record_every, progress, .. } = self;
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
            // The controller runs without the lock, so that it can read the simulation's sensors.
            let seen = {
                let simulation = self.simulation.lock(py)?;
                let State { q, v, .. } = simulation.state();
                (simulation.time(), copy_out(py, &[q.len()], q)?, copy_out(py, &[v.len()], v)?)
            };
            let returned = controller.call1(seen)?;
            let mut simulation = self.simulation.lock(py)?;
            let controls = Controls::returned(simulation.model(), &simulation.state().setpoints, &returned)?;
            step_with(py, &mut simulation, controls, 1)?;
            self.recording.after_step(&simulation, self.record_every);
            drop(simulation);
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
    let simulation = simulation.get();
    let recording = Recording::new(&*simulation.lock(py)?, steps.div_ceil(record_every) as usize + 1)?;
    let mut run = Run { simulation, recording, steps, record_every, progress };
    let result = match control {
        Some(controller) if controller.is_callable() => run.with_controller(py, controller),
        _ => run.with_torques(py, control),
    };
    let Run { simulation, mut recording, .. } = run;
    let mut simulation = simulation.lock(py)?;
    recording.add_row(&simulation);
    let warnings = std::mem::take(&mut simulation.warnings);
    drop(simulation);
    warn(py, warnings)?;
    let (rows, potentials): (Vec<usize>, Vec<f64>) = recording.potentials.into_iter().unzip();
    let arrays = PyDict::new(py);
    arrays.set_item("potential_rows", rows.into_pyarray(py))?;
    arrays.set_item("contact_counts", recording.contact_counts.into_pyarray(py))?;
    let Recording { time, q, v, joint_gap, contacts, .. } = recording;
    for (name, values) in [
        ("t", time),
        ("q", q),
        ("v", v),
        ("joint_gap", joint_gap),
        ("potentials", potentials),
        ("contacts", contacts),
    ] {
        arrays.set_item(name, values.into_pyarray(py))?;
    }
    Ok((arrays, result.err()))
}
