//! `condyle._core.simulation`: stepping and recording.

mod fleet;
pub mod inputs;
mod run;
mod slopes;
pub mod stepping;

use pyo3::prelude::*;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<stepping::PySimulation>()?;
    module.add_class::<stepping::PyState>()?;
    module.add_function(wrap_pyfunction!(fleet::step_all, module)?)?;
    module.add_function(wrap_pyfunction!(run::run, module)?)
}
