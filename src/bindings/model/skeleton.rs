//! The native class that `condyle.Skeleton` extends: building it, and its sizes and names.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use pyo3::prelude::*;

use super::arguments::{Argument, name_of};
use super::attachments::attach;
use super::body::PyBody;
use crate::batch::Scratch;
use crate::bindings::array::Array;
use crate::contact::tied_pairs;
use crate::error::{Result, require_memory};
use crate::model::Model;
use crate::spatial::Vec3;
use crate::tree::carried_inertia;

/// A bound on the bytes that a model takes for each freedom, and twice that for each body.
const BYTES_PER_PART: usize = 800;

/// The scratch that a skeleton keeps between calls, or else scratch of the caller's own.
pub(super) enum Lease<'a> {
    Kept(MutexGuard<'a, Scratch>),
    Own(Box<Scratch>),
}

impl Lease<'_> {
    #[inline]
    pub fn get(&mut self) -> &mut Scratch {
        match self {
            Self::Kept(scratch) => scratch,
            Self::Own(scratch) => scratch,
        }
    }
}

#[pyclass(frozen, subclass, name = "Skeleton", module = "condyle._core.model")]
pub struct PySkeleton {
    pub model: Arc<Model>,
    scratch: Mutex<Scratch>,
    /// One for each entry of `v`.
    pub(super) zeros: Vec<f64>,
    carries_inertia: OnceLock<Result<()>>,
}

impl PySkeleton {
    #[inline]
    pub(super) fn scratch(&self) -> Lease<'_> {
        self.scratch.try_lock().map_or_else(|_| Lease::Own(Box::new(Scratch::new(&self.model))), Lease::Kept)
    }

    /// Refuses a skeleton in which a moving joint carries no inertia.
    pub fn require_inertia(&self) -> Result<()> {
        self.carries_inertia.get_or_init(|| carried_inertia(&self.model).map(drop)).clone()
    }
}

/// What a skeleton is made from: built from its parts, or another's with changed parameters.
#[pyclass(frozen, name = "Model", module = "condyle._core.model")]
pub struct PyModel(pub Arc<Model>);

#[pymethods]
impl PyModel {
    #[new]
    fn new(bodies: Vec<PyRef<'_, PyBody>>, gravity: Argument, attachments: Argument) -> PyResult<Self> {
        let gravity = Vec3::from_slice(&Array::vector(gravity, "gravity", 3)?);
        let parts: usize = bodies.iter().map(|body| 2 + body.body.coordinate_names.len()).sum();
        require_memory(parts * BYTES_PER_PART, "this skeleton")?;
        let bodies: Vec<_> = bodies.iter().map(|body| Arc::clone(&body.body)).collect();
        let mut model = attachments.py().detach(|| Model::new(bodies, gravity))?;
        attach(&mut model, attachments)?;
        Ok(Self(Arc::new(model)))
    }
}

#[pymethods]
impl PySkeleton {
    #[new]
    fn new(model: &PyModel) -> Self {
        Self {
            scratch: Mutex::new(Scratch::new(&model.0)),
            zeros: vec![0.0; model.0.nv],
            model: Arc::clone(&model.0),
            carries_inertia: OnceLock::new(),
        }
    }

    /// The length of a position vector `q`.
    #[getter]
    fn nq(&self) -> usize {
        self.model.nq
    }

    /// The length of a velocity vector `v`: the number of freedoms.
    #[getter]
    fn nv(&self) -> usize {
        self.model.nv
    }

    /// The total mass in kg.
    #[getter]
    fn mass(&self) -> f64 {
        self.model.mass()
    }

    /// The bodies' names, in the order in which they were listed.
    #[getter]
    fn body_names(&self) -> Vec<&str> {
        self.model.bodies.iter().map(|body| body.name.as_str()).collect()
    }

    /// The name of each body's joint.
    #[getter]
    fn joint_names(&self) -> Vec<&str> {
        self.model.bodies.iter().map(|body| body.joint_name.as_str()).collect()
    }

    /// A name for each entry of `v`.
    #[getter]
    fn coordinate_names(&self) -> Vec<&str> {
        self.model.coordinate_names().collect()
    }

    fn _body_index(&self, name: Argument) -> PyResult<usize> {
        Ok(self.model.body_index(&name_of(name, "a body")?)?)
    }

    /// The start and the length in `q`, then in `v`, of the joint or else the coordinate with this name.
    fn _extent(&self, name: Argument) -> PyResult<[usize; 4]> {
        let name = name_of(name, "a joint")?;
        match self.model.joint_link(&name).map(|link| &self.model.links[link]) {
            Ok(link) => Ok([link.q, link.kind.nq(), link.v, link.nv]),
            Err(error) => {
                Ok(self.model.coordinate(&name).map(|found| [found.q, 1, found.v, 1]).map_err(|_| error)?)
            }
        }
    }

    /// The pairs of bodies with shapes that a joint or a loop keeps from colliding, unless they are included.
    fn _tied_pairs(&self) -> Vec<(&str, &str)> {
        let name = |link: usize| self.model.link_body(link).name.as_str();
        tied_pairs(&self.model).into_iter().map(|[a, b]| (name(a), name(b))).collect()
    }

    /// For each block of coordinates, its start in `q` and its start and length in `v`.
    fn _blocks(&self) -> Vec<[usize; 3]> {
        self.model.blocks.iter().map(|block| [block.q, block.v, block.chart.nv()]).collect()
    }
}
