//! `condyle._core.batch`: rollouts, and the width and the peak rate of the lanes.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use numpy::{PyArray1, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::array::{as_floats, show_index, show_shape};
use super::broadcast::{Batch, Vectors, thread_limit};
use super::long_call;
use super::model::PySkeleton;
use super::model::arguments::{Argument, name_of, positions, rates};
use super::output::{Output, copy_out, unzeroed_output};
use crate::batch::{Paths, Rollouts, Width, peak};
use crate::fail;
use crate::integrate::{Method, leave_out};
use crate::model::Model;
use crate::real::all_below;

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

type Results<'py> = (Output<'py>, Output<'py>, Bound<'py, PyArray1<bool>>, Vec<String>);

/// The checked arguments of `Skeleton.rollout`.
#[pyclass(frozen, module = "condyle._core.batch")]
struct Plan {
    model: Arc<Model>,
    method: Method,
    dt: f64,
    steps: usize,
    batch: Batch,
    arrays: [Vectors<'static>; 3],
}

#[pymethods]
impl Plan {
    #[new]
    fn new(
        skeleton: &PySkeleton,
        arrays: [Bound<'_, PyAny>; 3],
        dt: f64,
        method: Argument,
        ignore: Vec<String>,
    ) -> PyResult<Self> {
        let (model, method) =
            (leave_out(&skeleton.model, &ignore)?, Method::named(&name_of(method, "the method")?)?);
        method.check(&model)?;
        skeleton.require_inertia()?;
        let ([q, v, tau], mut batch) = (&arrays, Batch::default());
        let (q, v) = (positions(&mut batch, &model, q, "q")?, rates(&mut batch, &model, v, "v")?);
        let tau = as_floats(tau, "tau")?;
        let shape = tau.shape();
        let steps = match *shape {
            [.., steps, nv] if nv == model.nv => steps,
            _ => fail!(Input, "tau must have shape (..., steps, {}), got {}", model.nv, show_shape(shape)),
        };
        let torques = batch.include(&tau, "tau", &[steps, model.nv])?;
        if !all_below(torques.data(), f64::INFINITY) {
            for (index, row) in torques.data().chunks(model.nv).enumerate() {
                if let Err(error) = model.check_rates(row, "tau") {
                    fail!(Input, "{error}{}", show_index(index, &shape[..shape.len() - 1]));
                }
            }
        }
        Ok(Self { model, method, dt, steps, batch, arrays: [q, v, torques] })
    }

    /// The leading axes that the arguments broadcast to.
    #[getter]
    fn shape(&self) -> Vec<usize> {
        self.batch.shape().to_vec()
    }

    #[getter]
    fn steps(&self) -> usize {
        self.steps
    }

    /// Copies of `q`, `v` and `tau` for the rollouts from `start` to `stop`, in row order.
    fn chunk<'py>(&self, py: Python<'py>, start: usize, stop: usize) -> PyResult<Vec<Output<'py>>> {
        let (range, model) = (start..stop.min(self.batch.count()), &self.model);
        let items: [&[usize]; 3] = [&[model.nq], &[model.nv], &[self.steps, model.nv]];
        let copy = |(vectors, item): (_, &[usize])| {
            let entries: Vec<&[f64]> = range.clone().map(|index| self.batch.item(vectors, index)).collect();
            copy_out(py, &[&[range.len()], item].concat(), &entries.concat())
        };
        self.arrays.iter().zip(items).map(copy).collect()
    }

    /// Returns `q`, `v`, `ok` in row order, and warnings. Messages number the rollouts from `first_number`.
    fn run<'py>(
        &self,
        py: Python<'py>,
        threads: Option<Argument>,
        progress: Option<Py<PyAny>>,
        first_number: usize,
    ) -> PyResult<Results<'py>> {
        let Self { model, method, dt, steps, batch, arrays } = self;
        let (limits, [q, v, torques]) =
            ((thread_limit(threads)?, widest()), arrays.each_ref().map(|array| batch.rows(array)));
        let rollouts =
            Rollouts { model, method: *method, dt: *dt, steps: *steps, q, v, torques, first_number };
        let (mut rates, mut ok, mut warnings) = (None, Vec::new(), Vec::new());
        let shape = |width: usize| [batch.shape(), &[steps + 1, width]].concat();
        let q = unzeroed_output(py, &shape(model.nq), |q| {
            rates = Some(unzeroed_output(py, &shape(model.nv), |v| {
                ok = vec![false; batch.count()];
                let paths = Paths { q, v, ok: &mut ok };
                warnings = long_call::run(py, progress.as_ref(), |poll| rollouts.run(paths, limits, poll))?;
                Ok(())
            })?);
            Ok(())
        })?;
        Ok((q, rates.expect("it is set unless there was an error"), PyArray1::from_vec(py, ok), warnings))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Plan>()?;
    module.add_function(wrap_pyfunction!(count_forward_operations, module)?)?;
    module.add_function(wrap_pyfunction!(idle_arithmetic, module)?)?;
    module.add_function(wrap_pyfunction!(lane_counts, module)?)?;
    module.add_function(wrap_pyfunction!(limit_lanes, module)?)
}
