//! The native class that `condyle.Simulation` extends.

use std::sync::{Mutex, MutexGuard, TryLockError};
use std::time::Duration;

use pyo3::prelude::*;

use super::controls::Controls;
use crate::bindings::broadcast::BRIEF_WORK;
use crate::bindings::long_call;
use crate::bindings::model::PySkeleton;
use crate::bindings::model::arguments::{Argument, name_of, one_vector};
use crate::bindings::output::{Output, copy_out};
use crate::error::{Poll, Result};
use crate::fail;
use crate::integrate::{Method, Simulation, State, leave_out};

/// A thread waits for its turn this many times, a millisecond each, before it gives up.
const PATIENCE: u32 = 2000;

#[pyclass(frozen, name = "State", module = "condyle._core.simulation")]
pub struct PyState(State);

#[pyclass(frozen, subclass, name = "Simulation", module = "condyle._core.simulation")]
pub struct PySimulation(Mutex<Simulation>);

impl PySimulation {
    /// Waits for another thread's short call. A long one, or a signal handler inside one, gets an error instead.
    pub fn lock(&self, py: Python<'_>) -> PyResult<MutexGuard<'_, Simulation>> {
        for _ in 0..PATIENCE {
            match self.0.try_lock() {
                Ok(guard) => return Ok(guard),
                Err(TryLockError::Poisoned(poisoned)) => return Ok(poisoned.into_inner()),
                Err(TryLockError::WouldBlock) => py.detach(|| std::thread::sleep(Duration::from_millis(1))),
            }
            py.check_signals()?;
        }
        fail!(
            Simulation,
            "this Simulation is busy with another call; give each thread a Simulation of its own"
        )
    }
}

/// Takes `count` steps with the same controls. If not even the first succeeds, the setpoints stay as they were.
fn take_steps(simulation: &mut Simulation, controls: &mut Controls, count: u64, poll: Poll) -> Result<()> {
    let swap_setpoints = |simulation: &mut Simulation, controls: &mut Controls| {
        controls.setpoints.as_mut().map(|setpoints| std::mem::swap(setpoints, simulation.setpoints_mut()))
    };
    swap_setpoints(simulation, controls);
    let stride = poll_stride(simulation);
    for done in 0..count {
        let mut pause = || poll(done as f64 / count as f64);
        if let Err(error) = simulation.step(&controls.torques, &controls.wrenches, &mut pause) {
            if done == 0 {
                swap_setpoints(simulation, controls);
            }
            return Err(error);
        }
        if done & stride == stride && done + 1 < count {
            pause()?;
        }
    }
    Ok(())
}

/// A mask of low bits: polling after the steps whose count has all of them set costs little, yet is frequent.
pub fn poll_stride(simulation: &Simulation) -> u64 {
    (32 / simulation.model().links.len().max(1)).next_power_of_two() as u64 - 1
}

/// Like [`take_steps`], releasing the interpreter and showing progress if the work is worth it.
pub fn step_with(
    py: Python<'_>,
    simulation: &mut Simulation,
    mut controls: Controls,
    count: u64,
) -> PyResult<()> {
    let work = (count as usize).saturating_mul(simulation.model().links.len().max(1));
    let steps = |poll: Poll| take_steps(simulation, &mut controls, count, poll);
    match work / BRIEF_WORK {
        0 => long_call::run_attached(py, steps),
        1..16 => long_call::run(py, None, steps),
        _ => long_call::run_with_bar(py, "step", steps),
    }
}

/// Raises the warnings that a simulation has gathered.
pub fn warn(py: Python<'_>, warnings: Vec<String>) -> PyResult<()> {
    warnings
        .into_iter()
        .try_for_each(|text| py.import("condyle.errors")?.call_method1("_warn", (text,)).map(drop))
}

#[pymethods]
impl PySimulation {
    #[new]
    fn new(
        skeleton: &PySkeleton,
        dt: f64,
        q: Argument,
        v: Argument,
        method: Argument,
        ignore: Vec<String>,
    ) -> PyResult<Self> {
        let (py, model) = (q.py(), leave_out(&skeleton.model, &ignore)?);
        let method = Method::named(&name_of(method, "the method")?)?;
        let (q, v) = (one_vector(q, "q", model.nq)?, one_vector(v, "v", model.nv)?);
        Ok(Self(Mutex::new(py.detach(|| Simulation::new(model, method, dt, &q, &v))?)))
    }

    /// Take `n` steps.
    ///
    /// `tau`, `(nv,)`, are joint torques, and `wrenches` maps body names to `[torque; force]` in world axes at the
    /// body's origin; both last for this call. `target`, `(nq,)`, moves the joint springs' rest position, `speeds`
    /// commands the motors, and `anchors` maps body names to the world poses of their tethers; these persist.
    ///
    /// A step that fails raises `SimulationError` and leaves the state at the last good step.
    #[pyo3(signature = (tau=None, *, target=None, speeds=None, anchors=None, wrenches=None, n=None), text_signature = "($self, tau=None, *, target=None, speeds=None, anchors=None, wrenches=None, n=1)")]
    #[expect(clippy::too_many_arguments, reason = "these are the Python keywords")]
    fn step(
        &self,
        py: Python<'_>,
        tau: Option<Argument>,
        target: Option<Argument>,
        speeds: Option<Argument>,
        anchors: Option<Argument>,
        wrenches: Option<Argument>,
        n: Option<Argument>,
    ) -> PyResult<()> {
        let count = match n.map(|n| (n, n.extract::<u64>())) {
            None => 1,
            Some((_, Ok(count))) => count,
            Some((n, Err(_))) => fail!(Input, "n must be an integer that is not negative, got {}", n.repr()?),
        };
        let mut simulation = self.lock(py)?;
        let controls = Controls::read(
            simulation.model(),
            &simulation.state().setpoints,
            [tau, target, speeds, anchors, wrenches],
        )?;
        let result = step_with(py, &mut simulation, controls, count);
        let warnings = std::mem::take(&mut simulation.warnings);
        drop(simulation);
        result.and(warn(py, warnings))
    }

    /// The time in seconds: the number of steps taken times `dt`.
    #[getter]
    fn time(&self, py: Python<'_>) -> PyResult<f64> {
        Ok(self.lock(py)?.time())
    }

    /// The position, `(nq,)`: a copy that is read-only, since writing to it would change nothing.
    #[getter]
    fn q<'py>(&self, py: Python<'py>) -> PyResult<Output<'py>> {
        read_only(py, &self.lock(py)?.state().q)
    }

    /// The velocity, `(nv,)`: a copy that is read-only, since writing to it would change nothing.
    #[getter]
    fn v<'py>(&self, py: Python<'py>) -> PyResult<Output<'py>> {
        read_only(py, &self.lock(py)?.state().v)
    }

    /// The widest opening that the last step's solver left in any joint or loop, in metres.
    #[getter]
    fn joint_gap(&self, py: Python<'_>) -> PyResult<f64> {
        Ok(self.lock(py)?.state().joint_gap)
    }

    /// Whether `body_a` touched `body_b` in the last step or, without `body_b`, anything at all.
    #[pyo3(signature = (body_a, body_b=None))]
    fn touching(&self, py: Python<'_>, body_a: Argument, body_b: Option<Argument>) -> PyResult<bool> {
        let simulation = self.lock(py)?;
        let model = simulation.model();
        let link = |name: Argument| -> PyResult<usize> {
            Ok(model.body_sites[model.body_index(&name_of(name, "a body")?)?].link)
        };
        let (a, b) = (link(body_a)?, body_b.map(link).transpose()?);
        let mut pairs = simulation.state().contacts().iter().map(|contact| contact.links);
        Ok(pairs.any(|links| b.map_or(links.contains(&a), |b| links == [a, b] || links == [b, a])))
    }

    /// Twelve numbers for each contact of the last step.
    fn _contacts<'py>(&self, py: Python<'py>) -> PyResult<Output<'py>> {
        let mut numbers = Vec::new();
        self.lock(py)?.list_contacts(&mut numbers);
        copy_out(py, &[numbers.len() / 12, 12], &numbers)
    }

    fn _state(&self, py: Python<'_>) -> PyResult<PyState> {
        Ok(PyState(self.lock(py)?.state().clone()))
    }

    /// The state must be from a simulation of an equal skeleton with the same parts left out.
    fn _restore(&self, py: Python<'_>, state: &PyState) -> PyResult<()> {
        self.lock(py)?.restore(&state.0);
        Ok(())
    }

    /// The factorizations that "implicit" has needed so far.
    fn _solves(&self, py: Python<'_>) -> PyResult<u64> {
        Ok(self.lock(py)?.solves())
    }
}

fn read_only<'py>(py: Python<'py>, values: &[f64]) -> PyResult<Output<'py>> {
    let array = copy_out(py, &[values.len()], values)?;
    numpy::PyArrayMethods::readwrite(&array).make_nonwriteable();
    Ok(array)
}
