//! `condyle._core.shapes`. The Python classes check the plain numbers.

use std::sync::Arc;

use pyo3::prelude::*;

use super::array::Array;
use super::output::{Output, copy_out};
use crate::fail;
use crate::shape::{Geometry, Mesh, Shape, Softness, Surface};
use crate::spatial::Vec3;

#[pyclass(frozen, name = "NativeShape", module = "condyle._core.shapes")]
pub struct PyShape {
    pub shape: Arc<Shape>,
}

#[pymethods]
impl PyShape {
    /// `numbers` holds the sizes of a `kind` of shape, or the vertices of a mesh.
    #[new]
    #[pyo3(signature = (kind, numbers, faces, *, pose, density, surface, collide, softness))]
    #[allow(clippy::too_many_arguments, reason = "these are Python keywords")]
    fn new(
        kind: &str,
        numbers: &Bound<'_, PyAny>,
        faces: &Bound<'_, PyAny>,
        pose: &Bound<'_, PyAny>,
        density: f64,
        surface: [f64; 5],
        collide: bool,
        softness: Option<(f64, f64)>,
    ) -> PyResult<Self> {
        let geometry = match (kind, &Array::read(numbers, "sizes")?.data[..]) {
            ("Sphere", &[radius]) => Geometry::Sphere { radius },
            ("Capsule", &[radius, length]) => Geometry::Capsule { radius, half_length: length / 2.0 },
            ("Cylinder", &[radius, length]) => Geometry::Cylinder { radius, half_length: length / 2.0 },
            ("Box", &[x, y, z]) => Geometry::Box { half_size: Vec3::new(x, y, z) * 0.5 },
            ("Plane", []) => Geometry::Plane,
            ("Mesh", vertices) => Geometry::Mesh(Arc::new(read_mesh(vertices, faces, collide)?)),
            (_, sizes) => fail!(Model, "there is no shape {kind:?} with {} sizes", sizes.len()),
        };
        let [sticking, sliding, restitution, twisting, rolling] = surface;
        let surface = Surface { sticking, sliding, restitution, twisting, rolling };
        let pose = Array::read(pose, "pose")?.pose()?;
        let softness = softness.map(|(stiffness, dissipation)| Softness { stiffness, dissipation });
        Ok(Self { shape: Arc::new(Shape { geometry, pose, density, surface, collide, softness }) })
    }

    /// Mass, centre of mass and the inertia about it, in the body's frame.
    fn mass_properties<'py>(&self, py: Python<'py>) -> PyResult<(f64, Output<'py>, Output<'py>)> {
        let solid = py.detach(|| self.shape.mass_properties());
        let inertia = solid.inertia.full().columns().map(Vec3::to_array);
        Ok((
            solid.mass,
            copy_out(py, &[3], &solid.com.to_array())?,
            copy_out(py, &[3, 3], inertia.as_flattened())?,
        ))
    }

    /// The triangles of a mesh's convex hull; none for another shape.
    fn hull(&self) -> Vec<[u32; 3]> {
        match &self.shape.geometry {
            Geometry::Mesh(mesh) => mesh.hull().unwrap_or_default().to_vec(),
            _ => Vec::new(),
        }
    }
}

fn read_mesh(vertices: &[f64], faces: &Bound<'_, PyAny>, collide: bool) -> PyResult<Mesh> {
    let indices = Array::read(faces, "faces")?;
    indices.require(|x| x == f64::from(x as u32), "whole numbers from 0")?;
    let triangles: Vec<_> =
        indices.data.as_chunks::<3>().0.iter().map(|face| face.map(|x| x as u32)).collect();
    let needs_hull = collide || triangles.is_empty();
    let mesh = Mesh::new(vertices.chunks_exact(3).map(Vec3::from_slice).collect(), triangles)?;
    if needs_hull && faces.py().detach(|| mesh.hull().is_none()) {
        fail!(
            Model,
            "the vertices must span a volume to have a convex hull; a flat mesh needs faces and collide=False"
        );
    }
    Ok(mesh)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyShape>()
}
