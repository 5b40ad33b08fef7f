//! The native class that `condyle.Simulation` extends.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, TryLockError};
use std::time::Duration;

use pyo3::prelude::*;

use super::inputs::{Axes, Inputs};
use crate::bindings::array::Array;
use crate::bindings::broadcast::{BRIEF_WORK, Batch};
use crate::bindings::long_call;
use crate::bindings::model::PySkeleton;
use crate::bindings::model::arguments::{Argument, name_of, one_vector};
use crate::bindings::output::{Output, copy_out, output};
use crate::error::Poll;
use crate::fail;
use crate::step::{self, Method, Outputs, Report, Settings, Simulation, Snapshot, leave_out};

/// A thread waits for its turn this many times, a millisecond each, before it gives up.
const PATIENCE: u32 = 2000;

#[pyclass(frozen, name = "State", module = "condyle._core.simulation")]
pub struct PyState(Snapshot);

#[pyclass(frozen, subclass, name = "Simulation", module = "condyle._core.simulation")]
pub struct PySimulation {
    simulation: Mutex<Simulation>,
    pub is_in_controller: AtomicBool,
    /// Scratch for `linearize`.
    pub(super) slopes: Mutex<Option<Box<crate::step::Slopes>>>,
}

impl PySimulation {
    /// Waits for another thread's short call. A long one, or a signal handler inside one, gets an error instead.
    pub fn lock(&self, py: Python<'_>) -> PyResult<MutexGuard<'_, Simulation>> {
        for _ in 0..PATIENCE {
            match self.simulation.try_lock() {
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

    /// The lock for a call that changes the state, which a run that is asking its controller would not notice.
    pub fn lock_to_move(&self, py: Python<'_>) -> PyResult<MutexGuard<'_, Simulation>> {
        if self.is_in_controller.load(Relaxed) {
            fail!(
                Simulation,
                "this Simulation is in a run, so its control function may read it but not step or restore it; to \
                 look ahead, step a copy.copy() of it"
            );
        }
        self.lock(py)
    }
}

/// Takes `count` steps, releasing the interpreter and showing progress if the work is worth it.
#[inline]
pub fn take_steps(py: Python<'_>, simulation: &mut Simulation, inputs: &Inputs, count: u64) -> PyResult<()> {
    let (work, input) = ((count as usize).saturating_mul(simulation.model().visits()), inputs.input(0));
    let steps = |poll: Poll| simulation.run(&input, count, |_| Ok(()), poll);
    match work / BRIEF_WORK {
        0 => long_call::run_attached(py, steps),
        1..16 => long_call::run(py, None, steps),
        _ => long_call::run_with_bar(py, "step", steps),
    }
}

/// The report, in the order of its fields in Python.
pub fn counts(simulation: &Simulation) -> [u64; 4] {
    let Report { steps, solves, fall_backs, drag_steps } = simulation.report();
    [steps, solves, fall_backs, drag_steps]
}

/// The arguments `dt`, `method` and `tolerance`.
pub fn settings((dt, method, tolerance): (f64, Bound<'_, PyAny>, Option<f64>)) -> PyResult<Settings> {
    Ok(Settings { method: Method::named(&name_of(&method, "the method")?)?, dt, tolerance })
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
        q: Argument,
        v: Argument,
        z: Option<Argument>,
        options: (f64, Bound<'_, PyAny>, Option<f64>),
        ignore: Vec<String>,
    ) -> PyResult<Self> {
        let (py, model, settings) = (q.py(), leave_out(&skeleton.model, &ignore)?, settings(options)?);
        let (q, v) = (one_vector(q, "q", model.nq)?, one_vector(v, "v", model.nv)?);
        let resting = &model.resting_state;
        let z = z.map_or_else(|| Ok(resting.clone()), |z| Array::vector(z, "z", resting.len()))?;
        let simulation = py.detach(|| Simulation::new(model, settings, [&q, &v, &z]))?;
        Ok(Self {
            simulation: Mutex::new(simulation),
            is_in_controller: AtomicBool::new(false),
            slopes: Mutex::default(),
        })
    }

    /// Take `n` steps.
    ///
    /// These last for this call: the joint torques `tau`, `(nv,)`; `wrenches`, which maps body names to
    /// `[torque; force]` in world axes at the body's origin; and `target_velocity`, `(nv,)`, to which the joints'
    /// dampers pull, or "auto" for the velocity of the `target`.
    ///
    /// These last until changed: `target`, `(nq,)`, the joint springs' rest position; `anchors`, which maps body
    /// names to the world poses of their tethers; the motors' `speeds`; and the commands `u`. The implicit methods
    /// move `target` and `anchors` evenly through the first step.
    ///
    /// A step that fails raises `SimulationError` and leaves the state at the last good step.
    #[pyo3(
        signature = (tau=None, *, target=None, target_velocity=None, speeds=None, u=None, anchors=None, wrenches=None, n=None),
        text_signature = "($self, tau=None, *, target=None, target_velocity=None, speeds=None, u=None, anchors=None, wrenches=None, n=1)"
    )]
    #[expect(clippy::too_many_arguments, reason = "these are the Python keywords")]
    fn step(
        &self,
        py: Python<'_>,
        tau: Option<Argument>,
        target: Option<Argument>,
        target_velocity: Option<Argument>,
        speeds: Option<Argument>,
        u: Option<Argument>,
        anchors: Option<Argument>,
        wrenches: Option<Argument>,
        n: Option<Argument>,
    ) -> PyResult<()> {
        let count = match n.map(|n| (n, n.extract::<u64>())) {
            None => 1,
            Some((_, Ok(count))) => count,
            Some((n, Err(_))) => fail!(Input, "n must be an integer that is not negative, got {}", n.repr()?),
        };
        let mut simulation = self.lock_to_move(py)?;
        let keywords = [tau, target, target_velocity, speeds, u, anchors, wrenches];
        let inputs = Inputs::read(simulation.model(), keywords, Axes::None, Batch::default(), "tau")?;
        let result = take_steps(py, &mut simulation, &inputs, count);
        let warnings = simulation.take_warnings();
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

    /// The state of the skeleton's parts, such as its muscles' activations: a copy that is read-only.
    #[getter]
    fn z<'py>(&self, py: Python<'py>) -> PyResult<Output<'py>> {
        read_only(py, &self.lock(py)?.state().z)
    }

    /// The work that the inputs have done so far, in joules.
    #[getter]
    fn work(&self, py: Python<'_>) -> PyResult<f64> {
        Ok(self.lock(py)?.state().books.supplied)
    }

    /// The energy that dampers, friction and impacts have taken so far, in joules.
    #[getter]
    fn dissipation(&self, py: Python<'_>) -> PyResult<f64> {
        Ok(self.lock(py)?.state().books.lost)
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
        let body = |name: Argument| -> PyResult<usize> { Ok(model.body_index(&name_of(name, "a body")?)?) };
        let (a, b) = (body(body_a)?, body_b.map(body).transpose()?);
        let mut pairs = simulation.contacts().iter().map(|contact| contact.bodies);
        Ok(pairs.any(|pair| b.map_or(pair.contains(&a), |b| pair == [a, b] || pair == [b, a])))
    }

    /// Jump to another position `q`, velocity `v` or state `z`. What is not given stays, as do the time and the
    /// inputs that last until changed.
    ///
    /// The change of energy counts as `work`. Until the next step there are no contacts and no loads to report.
    #[pyo3(signature = (q=None, v=None, z=None))]
    fn set_state(
        &self,
        py: Python<'_>,
        q: Option<Argument>,
        v: Option<Argument>,
        z: Option<Argument>,
    ) -> PyResult<()> {
        let mut simulation = self.lock_to_move(py)?;
        let now = simulation.state();
        let q = q.map_or_else(|| Ok(now.q.clone()), |q| one_vector(q, "q", now.q.len()))?;
        let v = v.map_or_else(|| Ok(now.v.clone()), |v| one_vector(v, "v", now.v.len()))?;
        let z = z.map_or_else(|| Ok(now.z.clone()), |z| Array::vector(z, "z", now.z.len()))?;
        simulation.set_state([&q, &v, &z])?;
        let warnings = simulation.take_warnings();
        drop(simulation);
        warn(py, warnings)
    }

    /// The named outputs of the last step, side by side.
    fn _outputs<'py>(&self, py: Python<'py>, names: Vec<String>) -> PyResult<Output<'py>> {
        let simulation = self.lock(py)?;
        let mut outputs = Outputs::new(simulation.model(), &step::Output::named(&names)?);
        output(py, &[outputs.width(simulation.model())], |row| {
            outputs.write(&simulation, row);
            Ok(())
        })
    }

    /// Twelve numbers for each contact of the last step.
    fn _contacts<'py>(&self, py: Python<'py>) -> PyResult<Output<'py>> {
        let mut numbers = Vec::new();
        self.lock(py)?.list_contacts(&mut numbers)?;
        copy_out(py, &[numbers.len() / 12, 12], &numbers)
    }

    fn _state(&self, py: Python<'_>) -> PyResult<PyState> {
        Ok(PyState(self.lock(py)?.snapshot()?))
    }

    /// The state must be from a simulation of an equal skeleton with the same parts left out.
    fn _restore(&self, py: Python<'_>, state: &PyState) -> PyResult<()> {
        self.lock_to_move(py)?.restore(&state.0);
        Ok(())
    }

    fn _report(&self, py: Python<'_>) -> PyResult<[u64; 4]> {
        Ok(counts(&*self.lock(py)?))
    }
}

fn read_only<'py>(py: Python<'py>, values: &[f64]) -> PyResult<Output<'py>> {
    let array = copy_out(py, &[values.len()], values)?;
    numpy::PyArrayMethods::readwrite(&array).make_nonwriteable();
    Ok(array)
}
