//! A recorded run, behind `Skeleton.simulate`.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::inputs::{Axes, Inputs};
use super::stepping::{PySimulation, counts, take_steps, warn};
use crate::bindings::broadcast::Batch;
use crate::bindings::long_call;
use crate::bindings::model::arguments::Argument;
use crate::bindings::output::copy_out;
use crate::step::{Output, Recording, Simulation, State};

struct Run<'a> {
    simulation: &'a PySimulation,
    recording: Recording,
    steps: u64,
    record_every: u64,
    progress: Option<Py<PyAny>>,
}

impl Run<'_> {
    fn with_arrays(&mut self, py: Python<'_>, control: Option<Argument>) -> PyResult<()> {
        let simulation = &mut *self.simulation.lock(py)?;
        let (model, axes) = (Arc::clone(simulation.model()), Axes::Steps(self.steps as usize));
        let inputs =
            control.map(|control| Inputs::of_control(&model, control, axes, Batch::default(), "control"));
        let inputs = inputs.transpose()?.unwrap_or_default();
        let (Self { recording, record_every, progress, steps, .. }, input) = (self, inputs.input(0));
        let record = |simulation: &mut Simulation| recording.after_step(simulation, *record_every);
        long_call::run(py, progress.as_ref(), |poll| simulation.run(&input, *steps, record, poll))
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
            self.simulation.is_in_controller.store(true, Relaxed);
            let returned = controller.call1(seen);
            self.simulation.is_in_controller.store(false, Relaxed);
            let mut simulation = self.simulation.lock(py)?;
            let inputs =
                Inputs::of_control(simulation.model(), &returned?, Axes::None, Batch::default(), "tau")?;
            take_steps(py, &mut simulation, &inputs, 1)?;
            self.recording.after_step(&mut simulation, self.record_every)?;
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
    record: Vec<String>,
) -> PyResult<(Bound<'py, PyDict>, Option<PyErr>)> {
    let (py, simulation) = (simulation.py(), simulation.get());
    let (recording, before) = {
        let mut simulation = simulation.lock_to_move(py)?;
        (
            Recording::new(
                &mut simulation,
                steps.div_ceil(record_every) as usize + 1,
                &Output::named(&record)?,
            )?,
            counts(&simulation),
        )
    };
    let mut run = Run { simulation, recording, steps, record_every, progress };
    let result = match control {
        Some(controller) if controller.is_callable() => run.with_controller(py, controller),
        _ => run.with_arrays(py, control),
    };
    let Run { simulation, mut recording, .. } = run;
    let mut simulation = simulation.lock(py)?;
    let result = result.and(recording.add_row(&mut simulation).map_err(PyErr::from));
    if result.is_ok() {
        simulation.close_books();
    }
    let (warnings, after) = (simulation.take_warnings(), counts(&simulation));
    drop(simulation);
    warn(py, warnings)?;
    let report = after.iter().zip(before).map(|(after, before)| (after - before) as f64).collect();
    let arrays = PyDict::new(py);
    let Recording {
        time,
        q,
        v,
        z,
        joint_gap,
        work,
        dissipation,
        potential,
        contacts,
        contact_counts,
        outputs,
        ..
    } = recording;
    for (name, values) in [
        ("t", time),
        ("q", q),
        ("v", v),
        ("z", z),
        ("joint_gap", joint_gap),
        ("work", work),
        ("dissipation", dissipation),
        ("report", report),
        ("potential", potential),
        ("outputs", outputs),
        ("contacts", contacts),
        ("contact_counts", contact_counts),
    ] {
        arrays.set_item(name, values.into_pyarray(py))?;
    }
    Ok((arrays, result.err()))
}
