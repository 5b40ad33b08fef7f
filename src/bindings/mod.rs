//! The private extension module `condyle._core`: the only code that knows Python.

mod array;
mod error;
mod fitting;
mod joints;
mod long_call;
mod shapes;

use pyo3::prelude::*;

type Register = fn(&Bound<'_, PyModule>) -> PyResult<()>;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    let parts: &[(&str, Register)] = &[
        ("arrays", array::register),
        ("fitting", fitting::register),
        ("joints", joints::register),
        ("shapes", shapes::register),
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
