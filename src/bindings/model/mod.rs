//! `condyle._core.model`: bodies and skeletons.

pub mod arguments;
mod attachments;
mod body;
pub mod cases;
mod derivatives;
mod drives;
mod dynamics;
mod kinematics;
mod muscles;
mod pairs;
pub mod parameters;
mod posing;
mod routes;
mod sensors;
mod skeleton;
mod whole_body;

use pyo3::prelude::*;
pub use skeleton::PySkeleton;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<body::PyBody>()?;
    module.add_class::<routes::PyCurves>()?;
    module.add_class::<skeleton::PyModel>()?;
    module.add_class::<PySkeleton>()
}
