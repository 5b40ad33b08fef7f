//! `condyle._core.joints`.

mod function;
mod joint;
mod kind;

use pyo3::prelude::*;

pub use function::PyFunction;
pub use joint::PyJoint;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(kind::rigid_poses, module)?)?;
    module.add_class::<PyFunction>()?;
    module.add_class::<kind::PyKind>()?;
    module.add_class::<PyJoint>()
}
