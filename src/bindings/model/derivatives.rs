//! The skeleton's methods that differentiate its dynamics.

use pyo3::prelude::*;

use super::PySkeleton;
use super::arguments::Argument;
use super::cases::Call;
use crate::bindings::output::Output;
use crate::derivatives::{Derivatives, state_space};

#[pymethods]
impl PySkeleton {
    /// `da_dq`, `da_dv` and `da_dtau` as one array, `(..., 3, nv, nv)`.
    fn _derivatives<'py>(
        &self,
        q: Argument<'_, 'py>,
        v: Argument,
        tau: Option<Argument>,
        threads: Option<Argument>,
    ) -> PyResult<Output<'py>> {
        let model = &*self.model;
        Derivatives::check(model)?;
        self.require_inertia()?;
        Call::new(self, q, threads)?.moving(v, tau, "tau")?.map(
            &[3, model.nv, model.nv],
            |scratch, case, matrices| {
                scratch.derivatives(model).compute(model, case.q, case.v, case.given, matrices);
                Ok(())
            },
        )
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
        Derivatives::check(model)?;
        self.require_inertia()?;
        Call::new(self, q, threads)?.moving(v, tau, "tau")?.map(&[2 * nv, 3 * nv], |scratch, case, system| {
            let (derivatives, mut matrices) = (scratch.derivatives(model), vec![0.0; 3 * nv * nv]);
            derivatives.compute(model, case.q, case.v, case.given, &mut matrices);
            state_space(model, case.v, &derivatives.accelerations, &matrices, dt, system);
            Ok(())
        })
    }
}
