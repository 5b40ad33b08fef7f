//! The private extension module `condyle._core`: the only code that knows Python.

mod array;
mod batch;
mod broadcast;
mod error;
mod fitting;
mod joints;
mod long_call;
mod model;
mod output;
mod shapes;
mod simulation;
mod trial;

use pyo3::prelude::*;

type Register = fn(&Bound<'_, PyModule>) -> PyResult<()>;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    let parts: &[(&str, Register)] = &[
        ("arrays", array::register),
        ("batch", batch::register),
        ("fitting", fitting::register),
        ("joints", joints::register),
        ("model", model::register),
        ("shapes", shapes::register),
        ("simulation", simulation::register),
        ("trial", trial::register),
    ];
    let imported = module.py().import("sys")?.getattr("modules")?;
    for (name, register) in parts {
        let path = format!("condyle._core.{name}");
        let part = PyModule::new(module.py(), &path)?;
        register(&part)?;
        module.add(*name, &part)?;
        imported.set_item(path, part)?;
    }
    Ok(())
}
