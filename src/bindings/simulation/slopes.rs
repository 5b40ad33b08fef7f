//! `Simulation.linearize`.

use std::sync::PoisonError;

use pyo3::prelude::*;

use super::inputs::{Axes, Inputs};
use super::stepping::PySimulation;
use crate::bindings::broadcast::Batch;
use crate::bindings::model::arguments::Argument;
use crate::bindings::output::{Output, output};
use crate::step::Slopes;

#[pymethods]
impl PySimulation {
    /// The matrices `(A, B)` of the step that `step(tau, u=u)` would take now, which is not taken.
    ///
    /// A deviation `x = [difference(q, position); velocity - v; state - z]` and one of the inputs, `w = [tau; u]`,
    /// lead to the deviation `A @ x + B @ w` from where the step ends.
    ///
    /// All that acts in the step counts: contacts, stops, dry friction, loops, couplings and muscles. At an impact
    /// or a change of contact, the derivative is that of the branch which the step takes. The method must be "sdirk2"
    /// or "implicit".
    #[pyo3(signature = (tau=None, *, u=None))]
    fn linearize<'py>(
        &self,
        py: Python<'py>,
        tau: Option<Argument>,
        u: Option<Argument>,
    ) -> PyResult<(Output<'py>, Output<'py>)> {
        let kept = || self.slopes.lock().unwrap_or_else(PoisonError::into_inner);
        let simulation = self.lock(py)?;
        let keywords = [tau, None, None, None, u, None, None];
        let inputs = Inputs::read(simulation.model(), keywords, Axes::None, Batch::default(), "tau")?;
        let (snapshot, earlier) = (simulation.snapshot()?, kept().take());
        let mut slopes = earlier.map_or_else(|| Slopes::new(simulation.clone(), false).map(Box::new), Ok)?;
        drop(simulation);
        let model = slopes.model();
        let (states, width, mut b) =
            (2 * model.nv + model.resting_state.len(), model.nv + model.commands, None);
        let a = output(py, &[states, states], |a| {
            let filled = output(py, &[states, width], |b| {
                let input = inputs.input(0);
                Ok(py.detach(|| slopes.linearize(&snapshot, &input, [a, b]))?)
            });
            filled.map(|filled| b = Some(filled))
        })?;
        *kept() = Some(slopes);
        Ok((a.clone(), b.unwrap_or(a)))
    }
}
