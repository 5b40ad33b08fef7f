//! The native side of `Body`.

use std::sync::Arc;

use pyo3::prelude::*;

use super::arguments::Argument;
use crate::bindings::array::{Array, show_shape};
use crate::bindings::joints::PyJoint;
use crate::bindings::output::{Output, copy_out};
use crate::bindings::shapes::PyShape;
use crate::error::require_memory;
use crate::fail;
use crate::model::{Body, check_inertia};
use crate::spatial::{MassProperties, Pose, Sym3, Vec3};

#[pyclass(frozen, name = "Body", module = "condyle._core.model")]
pub struct PyBody {
    pub body: Arc<Body>,
    /// Whether the mass, the centre of mass and the inertia were given, and do not come from the shapes.
    #[pyo3(get)]
    given: [bool; 3],
}

#[pymethods]
impl PyBody {
    /// `names` are the body's, its parent's, its joint's and its coordinates'. `frames` are `in_parent` and
    /// `in_child`, and `given` is `mass`, `com` and `inertia`. What those leave out comes from the shapes.
    #[new]
    fn new(
        names: (String, Option<String>, String, Vec<String>),
        joint: &PyJoint,
        frames: [Option<Bound<'_, PyAny>>; 2],
        shapes: Vec<PyRef<'_, PyShape>>,
        given: [Option<Bound<'_, PyAny>>; 3],
    ) -> PyResult<Self> {
        // Of a million bodies, the one that finds memory nearly gone says so before a small allocation aborts.
        require_memory(1 << 20, "more bodies")?;
        let (name, parent, joint_name, coordinate_names) = names;
        let mass = given[0].as_ref().map(read_mass).transpose()?;
        let com = given[1].as_ref().map(|com| Array::vector(com, "com", 3)).transpose()?;
        let inertia = given[2].as_ref().map(read_inertia).transpose()?;
        let shapes: Vec<_> = shapes.iter().map(|shape| Arc::clone(&shape.shape)).collect();
        let mut solid = MassProperties::ZERO;
        if mass.is_none() || com.is_none() || inertia.is_none() {
            solid = shapes.iter().fold(solid, |sum, shape| sum.joined(&shape.mass_properties()));
        }
        let mass = mass.unwrap_or(solid.mass);
        let scale = if solid.mass > 0.0 { mass / solid.mass } else { 0.0 };
        let mass = MassProperties {
            mass,
            com: com.map_or(solid.com, |com| Vec3::from_slice(&com)),
            inertia: inertia.unwrap_or(solid.inertia * scale),
        };
        let pose = |value: &Option<Bound<'_, PyAny>>, name| -> PyResult<Pose> {
            value.as_ref().map_or(Ok(Pose::IDENTITY), |value| Ok(Array::read(value, name)?.pose()?))
        };
        let (in_parent, in_child) = (pose(&frames[0], "in_parent")?, pose(&frames[1], "in_child")?);
        let joint = Arc::clone(&joint.joint);
        let body =
            Body { name, parent, joint, joint_name, coordinate_names, mass, in_parent, in_child, shapes };
        Ok(Self { body: Arc::new(body), given: given.map(|value| value.is_some()) })
    }

    #[getter]
    fn mass(&self) -> f64 {
        self.body.mass.mass
    }

    #[getter]
    fn com<'py>(&self, py: Python<'py>) -> PyResult<Output<'py>> {
        copy_out(py, &[3], &self.body.mass.com.to_array())
    }

    #[getter]
    fn inertia<'py>(&self, py: Python<'py>) -> PyResult<Output<'py>> {
        copy_out(py, &[3, 3], self.body.mass.inertia.full().columns().map(Vec3::to_array).as_flattened())
    }

    #[getter]
    fn in_parent<'py>(&self, py: Python<'py>) -> PyResult<Output<'py>> {
        copy_out(py, &[4, 4], &self.body.in_parent.to_rows())
    }

    #[getter]
    fn in_child<'py>(&self, py: Python<'py>) -> PyResult<Output<'py>> {
        copy_out(py, &[4, 4], &self.body.in_child.to_rows())
    }

    /// Refuses a negative moment, and tells whether the moments keep the triangle inequality.
    fn check_inertia(&self) -> PyResult<bool> {
        Ok(check_inertia(&self.body.mass.inertia)?)
    }
}

fn read_mass(value: Argument) -> PyResult<f64> {
    let array = Array::read(value, "mass")?;
    array.require_shape(&[])?;
    array.require(|mass| mass >= 0.0, "at least 0")?;
    Ok(array.data[0])
}

fn read_inertia(value: Argument) -> PyResult<Sym3> {
    let Array { shape, data, .. } = Array::read(value, "inertia")?;
    match (&shape[..], &data[..]) {
        ([3], moments) => Ok(Sym3::diagonal(Vec3::from_slice(moments))),
        ([3, 3], &[xx, xy, xz, yx, yy, yz, zx, zy, zz]) => {
            let largest = data.iter().fold(0.0, |largest, entry| entry.abs().max(largest));
            if [xy - yx, xz - zx, yz - zy].iter().any(|difference| difference.abs() > 1e-6 * largest) {
                fail!(Input, "inertia must be symmetric, got {:?}", data.as_chunks::<3>().0);
            }
            Ok(Sym3 { xx, xy: 0.5 * (xy + yx), xz: 0.5 * (xz + zx), yy, yz: 0.5 * (yz + zy), zz })
        }
        _ => fail!(Input, "inertia must be three moments or a 3x3 matrix, got shape {}", show_shape(&shape)),
    }
}
