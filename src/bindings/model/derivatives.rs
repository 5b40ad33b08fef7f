//! The skeleton's methods that differentiate its dynamics.

use pyo3::prelude::*;

use super::PySkeleton;
use super::arguments::Argument;
use super::cases::{Call, Request};
use crate::bindings::output::Output;
use crate::derivatives::{Derivatives, state_space};
use crate::real::all_below;

#[pymethods]
impl PySkeleton {
    /// `da_dq`, `da_dv` and `da_dtau` as one array, `(..., 3, nv, nv)`.
    fn _derivatives<'py>(
        &self,
        q: Argument<'_, 'py>,
        v: Argument<'_, 'py>,
        tau: Option<Argument<'_, 'py>>,
        threads: Option<Argument<'_, 'py>>,
    ) -> PyResult<Output<'py>> {
        let model = &*self.model;
        Derivatives::check(model)?;
        self.require_inertia()?;
        let (shape, request) = ([3, model.nv, model.nv], Request::at(q, threads));
        let quick = Request { v: Some(v), given: tau, ..request }.answer_one(
            self,
            &shape,
            |scratch, case, matrices| {
                scratch.derivatives(model).compute(model, case.q, case.v, case.given, matrices);
                all_below(matrices, f64::INFINITY) && all_below(case.given, f64::INFINITY)
            },
        );
        if let Some(matrices) = quick {
            return Ok(matrices);
        }
        Call::new(self, q, threads)?.moving(v, tau, "tau")?.map(&shape, |scratch, case, matrices| {
            scratch.derivatives(model).compute(model, case.q, case.v, case.given, matrices);
            Ok(())
        })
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
