//! The native side of `Body`.

use std::sync::Arc;

use pyo3::prelude::*;

use crate::bindings::array::Array;
use crate::bindings::joints::PyJoint;
use crate::bindings::output::{Output, copy_out};
use crate::bindings::shapes::PyShape;
use crate::error::require_memory;
use crate::model::{Body, check_inertia};
use crate::spatial::{MassProperties, Mat3, Pose, Sym3, Vec3};

/// A body whose arguments Python has checked for shape.
#[pyclass(frozen, name = "Body", module = "condyle._core.model")]
pub struct PyBody {
    pub body: Body,
}

#[pymethods]
impl PyBody {
    /// `names` are the body's, its parent's, its joint's and its coordinates'. What `mass`, `com` and `inertia`
    /// leave out comes from the shapes.
    #[new]
    fn new(
        names: (String, Option<String>, String, Vec<String>),
        joint: &PyJoint,
        frames: [Bound<'_, PyAny>; 2],
        shapes: Vec<PyRef<'_, PyShape>>,
        mass: Option<f64>,
        com: Option<[f64; 3]>,
        inertia: Option<[[f64; 3]; 3]>,
    ) -> PyResult<Self> {
        // Of a million bodies, the one that finds memory nearly gone says so before a small allocation aborts.
        require_memory(1 << 20, "more bodies")?;
        let (name, parent, joint_name, coordinate_names) = names;
        let shapes: Vec<_> = shapes.iter().map(|shape| Arc::clone(&shape.shape)).collect();
        let mut solid = MassProperties::ZERO;
        if mass.is_none() || com.is_none() || inertia.is_none() {
            solid = shapes.iter().fold(solid, |sum, shape| sum.joined(&shape.mass_properties()));
        }
        let mass = mass.unwrap_or(solid.mass);
        let scale = if solid.mass > 0.0 { mass / solid.mass } else { 0.0 };
        let matrix = |[x, y, z]: [[f64; 3]; 3]| Mat3 {
            x: Vec3::from_slice(&x),
            y: Vec3::from_slice(&y),
            z: Vec3::from_slice(&z),
        };
        let mass = MassProperties {
            mass,
            com: com.map_or(solid.com, |com| Vec3::from_slice(&com)),
            inertia: inertia
                .map(matrix)
                .map_or(solid.inertia * scale, |m| Sym3::upper((m + m.transpose()) * 0.5)),
        };
        let pose = |value, name| -> PyResult<Pose> { Ok(Array::read(value, name)?.pose()?) };
        let (in_parent, in_child) = (pose(&frames[0], "in_parent")?, pose(&frames[1], "in_child")?);
        let joint = Arc::clone(&joint.joint);
        Ok(Self {
            body: Body {
                name,
                parent,
                joint,
                joint_name,
                coordinate_names,
                mass,
                in_parent,
                in_child,
                shapes,
            },
        })
    }

    /// The mass, the centre of mass and the inertia about it.
    fn mass_properties<'py>(&self, py: Python<'py>) -> PyResult<(f64, Output<'py>, Output<'py>)> {
        let MassProperties { mass, com, inertia } = self.body.mass;
        let entries = inertia.full().columns().map(Vec3::to_array);
        Ok((mass, copy_out(py, &[3], &com.to_array())?, copy_out(py, &[3, 3], entries.as_flattened())?))
    }

    /// Refuses a negative moment, and tells whether the moments keep the triangle inequality.
    fn check_inertia(&self) -> PyResult<bool> {
        Ok(check_inertia(&self.body.mass.inertia)?)
    }
}
