//! The skeleton's methods that differentiate its dynamics.

use pyo3::prelude::*;

use super::PySkeleton;
use super::arguments::Argument;
use super::cases::{Call, Request};
use crate::batch::Case;
use crate::bindings::output::{Output, outputs};
use crate::derivatives::{Derivatives, state_space};
use crate::fail;
use crate::real::all_below;

type Matrices<'py> = (Bound<'py, PyAny>, Bound<'py, PyAny>, Bound<'py, PyAny>);

impl PySkeleton {
    /// The derivatives at one plain state, unless they are not finite.
    fn derivatives_at<'py>(&self, py: Python<'py>, case: Case) -> PyResult<Option<Matrices<'py>>> {
        let (model, mut is_finite) = (&*self.model, all_below(case.given, f64::INFINITY));
        Derivatives::check(model, case.q, case.v)?;
        let [a, b, c] = outputs(py, &[model.nv; 2], |[by_q, by_v, by_torque]| {
            let (mut scratch, state) = (self.scratch(), [case.q, case.v, case.given]);
            scratch.get().derivatives(model).compute_each(model, state, [by_q, by_v, by_torque]);
            is_finite &= [by_q, by_v, by_torque].iter().all(|matrix| all_below(matrix, f64::INFINITY));
        })?;
        Ok(is_finite.then(|| (a.into_any(), b.into_any(), c.into_any())))
    }
}

#[pymethods]
impl PySkeleton {
    /// The exact derivatives `(da_dq, da_dv, da_dtau)` of `forward_dynamics`, each `(..., nv, nv)`.
    ///
    /// `q` is varied as by `integrate`. Springs, dampers, tethers, loops, couplings and rolling are included.
    /// `q` must close the loops.
    #[pyo3(signature = (q, v, tau=None, *, threads=None))]
    fn dynamics_derivatives<'py>(
        &self,
        q: Argument<'_, 'py>,
        v: Argument<'_, 'py>,
        tau: Option<Argument<'_, 'py>>,
        threads: Option<Argument<'_, 'py>>,
    ) -> PyResult<Matrices<'py>> {
        let model = &*self.model;
        self.require_inertia()?;
        let request = Request { v: Some(v), given: tau, ..Request::at(q, threads) };
        if let Some(case) = request.plain_case(self)
            && let Some(matrices) = self.derivatives_at(q.py(), case)?
        {
            return Ok(matrices);
        }
        let shape = [3, model.nv, model.nv];
        let stacked =
            Call::new(self, q, threads)?.moving(v, tau, "tau")?.map(&shape, |scratch, case, matrices| {
                Derivatives::check(model, case.q, case.v)?;
                scratch.derivatives(model).compute(model, case.q, case.v, case.given, matrices);
                Ok(())
            })?;
        let part = |index: usize| stacked.call_method1("take", (index, -3));
        Ok((part(0)?, part(1)?, part(2)?))
    }

    /// `[A B]` as one array, `(..., 2 nv, 3 nv)`.
    fn _state_space<'py>(
        &self,
        q: Argument<'_, 'py>,
        v: Argument,
        tau: Option<Argument>,
        dt: Option<f64>,
        threads: Option<Argument>,
    ) -> PyResult<Output<'py>> {
        let (model, nv) = (&*self.model, self.model.nv);
        if dt.is_some() && model.has_closures() {
            fail!(
                Model,
                "linearize with dt is for trees, but this skeleton has loops, couplings or rolling; use \
                 Simulation.linearize, or leave dt out"
            );
        }
        self.require_inertia()?;
        Call::new(self, q, threads)?.moving(v, tau, "tau")?.map(&[2 * nv, 3 * nv], |scratch, case, system| {
            Derivatives::check(model, case.q, case.v)?;
            let (derivatives, mut matrices) = (scratch.derivatives(model), vec![0.0; 3 * nv * nv]);
            derivatives.compute(model, case.q, case.v, case.given, &mut matrices);
            state_space(model, case.v, &derivatives.accelerations, &matrices, dt, system);
            Ok(())
        })
    }
}
