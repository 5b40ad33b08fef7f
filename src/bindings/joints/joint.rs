//! A joint with its passive elements, and its kinematics over batches.

use std::sync::Arc;

use pyo3::prelude::*;

use super::PyFunction;
use super::kind::PyKind;
use crate::bindings::array::{Array, RIGID_TOLERANCE, show_shape};
use crate::bindings::broadcast::{Batch, thread_limit};
use crate::bindings::long_call;
use crate::bindings::output::Output;
use crate::error::Result;
use crate::fail;
use crate::joint::{Cone, Joint, Kind, Position, Projector};
use crate::spatial::{Pose, Vec3};

/// Past this, in radians, the core's sine and cosine lose digits.
const LARGEST_COORDINATE: f64 = 1e8;

#[pyclass(frozen, name = "Joint", module = "condyle._core.joints")]
pub struct PyJoint {
    pub joint: Arc<Joint>,
}

type Given<'a, 'py> = Option<&'a Bound<'py, PyAny>>;

/// One number for each coordinate, or one for all.
fn per_coordinate(value: &Bound<'_, PyAny>, name: &str, nv: usize, allowed: Rule) -> PyResult<Vec<f64>> {
    let array = Array::read(value, name)?;
    array.require(allowed.0, allowed.1)?;
    match array.shape[..] {
        [] if nv == 0 && array.data[0] != 0.0 => {
            fail!(Input, "{name} is {}, but the joint has no coordinates", array.data[0])
        }
        [] => Ok(vec![array.data[0]; nv]),
        [count] if count == nv => Ok(array.data),
        _ => fail!(Input, "{name} must be a number or have shape ({nv},), got {}", show_shape(&array.shape)),
    }
}

/// A test of a number, and the same in words.
type Rule = (fn(f64) -> bool, &'static str);
const NOT_NEGATIVE: Rule = (|x| x >= 0.0, "zero or positive");
const BOOLEAN: Rule = (|x| x == 0.0 || x == 1.0, "True or False");

fn read_limits(value: &Bound<'_, PyAny>, nv: usize) -> PyResult<Vec<[f64; 2]>> {
    let array = Array::read_unchecked(value, "limits")?;
    array.require(|x| !x.is_nan(), "numbers")?;
    match array.shape[..] {
        [2] if nv > 0 => Ok(vec![[array.data[0], array.data[1]]; nv]),
        [count, 2] if count == nv => Ok(array.data.as_chunks().0.to_vec()),
        _ if nv == 0 => fail!(Input, "limits are given, but the joint has no coordinates"),
        _ => fail!(
            Input,
            "limits must be (low, high) or have shape ({nv}, 2), got {}",
            show_shape(&array.shape)
        ),
    }
}

/// One position. A number stands for every coordinate if none of them is in a quaternion.
fn read_position(value: &Bound<'_, PyAny>, name: &str, kind: &Kind) -> PyResult<Vec<f64>> {
    let mut array = Array::read(value, name)?;
    if array.shape.is_empty() && kind.nq() == kind.nv() && kind.nq() > 0 {
        return Ok(vec![array.data[0]; kind.nq()]);
    }
    array.require_shape(&[kind.nq()])?;
    kind.normalize(&mut array.data).map_err(|error| error.at(name))?;
    Ok(array.data)
}

/// One position of a batch, with unit quaternions.
fn checked(kind: &Kind, given: &[f64], name: &str) -> Result<Position> {
    if let Some(bad) = given.iter().find(|x| x.is_nan() || x.abs() > LARGEST_COORDINATE) {
        fail!(Input, "{name} must be finite and at most {LARGEST_COORDINATE:e} in size, got {bad:?}");
    }
    let mut q = Position::default();
    q[..given.len()].copy_from_slice(given);
    if given.len() != kind.nv() {
        kind.normalize(&mut q).map_err(|error| error.at(name))?;
    }
    Ok(q)
}

impl PyJoint {
    /// An array of shape `(..., item)` that `fill` writes for each position, at the cost of so many motions.
    fn map<'py>(
        &self,
        q: &Bound<'py, PyAny>,
        item: &[usize],
        (cost, threads): (usize, Given),
        fill: impl Fn(&Kind, &[f64], &mut [f64]) + Sync,
    ) -> PyResult<Output<'py>> {
        let (py, kind, mut batch) = (q.py(), &*self.joint.kind, Batch::default());
        let q = batch.include(q, "q", &[self.nq()])?;
        batch.map(
            py,
            item,
            (cost, thread_limit(threads)?),
            || (),
            |_, index, entries| {
                fill(kind, &checked(kind, batch.item(&q, index), "q")?, entries);
                Ok(())
            },
        )
    }
}

#[pymethods]
impl PyJoint {
    /// `cone` is the swing, the range of the twist, and the unit axis.
    #[new]
    #[pyo3(signature = (kind, *, stiffness=None, damping=None, rest=None, armature=None, friction=None,
        limits=None, cone=None, limit_stiffness=None, default=None, locked=None, stops=true, torque=Vec::new()))]
    #[allow(clippy::too_many_arguments, reason = "these are Python keywords")]
    fn new(
        kind: &Bound<'_, PyKind>,
        stiffness: Given,
        damping: Given,
        rest: Given,
        armature: Given,
        friction: Given,
        limits: Given,
        cone: Option<(f64, [f64; 2], [f64; 3])>,
        limit_stiffness: Option<f64>,
        default: Given,
        locked: Given,
        stops: bool,
        torque: Vec<(usize, PyRef<'_, PyFunction>)>,
    ) -> PyResult<Self> {
        let (py, kind) = (kind.py(), &kind.get().kind);
        let (mut joint, nv) = (Joint::sharing(kind.clone()), kind.nv());
        for (given, name, field) in [
            (stiffness, "stiffness", &mut joint.stiffness),
            (damping, "damping", &mut joint.damping),
            (armature, "armature", &mut joint.armature),
            (friction, "friction", &mut joint.friction),
        ] {
            if let Some(value) = given {
                *field = per_coordinate(value, name, nv, NOT_NEGATIVE)?;
            }
        }
        if let Some(value) = locked {
            joint.locked = per_coordinate(value, "locked", nv, BOOLEAN)?.iter().map(|&x| x == 1.0).collect();
        }
        if let Some(value) = limits {
            joint.limits = read_limits(value, nv)?;
        }
        joint.cone = cone.map(|(swing, twist, axis)| Cone { swing, twist, axis: Vec3::from_slice(&axis) });
        joint.limit_stiffness = limit_stiffness;
        joint.stops = stops;
        for (index, function) in torque {
            if !kind.blocks().any(|(chart, _, at_v)| at_v == index && chart.nq() == 1) {
                fail!(
                    Model,
                    "torque is a function of a plain angle or length, which coordinate {index} is not"
                );
            }
            joint.torques.push((index, function.function.clone()));
        }
        joint.check_limits()?;
        joint.set_neutral(default.map(|value| read_position(value, "default", kind)).transpose()?);
        joint.rest =
            rest.map_or_else(|| Ok(joint.neutral.clone()), |value| read_position(value, "rest", kind))?;
        long_call::run(py, None, |poll| kind.check_rank(&joint.locked, poll))?;
        Ok(Self { joint: Arc::new(joint) })
    }

    #[getter]
    fn kind(&self) -> PyKind {
        PyKind { kind: self.joint.kind.clone() }
    }

    #[getter]
    fn nq(&self) -> usize {
        self.joint.neutral.len()
    }

    #[getter]
    fn nv(&self) -> usize {
        self.joint.locked.len()
    }

    /// The entries of one of the joint's vectors. Pairs are flattened, and booleans are 0 or 1.
    fn vector(&self, name: &str) -> PyResult<Vec<f64>> {
        let joint = &*self.joint;
        let closed =
            |extent: &crate::joint::Extent| extent.period.is_some() && !extent.breakpoints.is_empty();
        Ok(match name {
            "stiffness" => joint.stiffness.clone(),
            "damping" => joint.damping.clone(),
            "armature" => joint.armature.clone(),
            "friction" => joint.friction.clone(),
            "rest" => joint.rest.clone(),
            "neutral" => joint.neutral.clone(),
            "limits" => joint.limits.concat(),
            "locked" => joint.locked.iter().copied().map(f64::from).collect(),
            "periodic" => joint.kind.extents().iter().map(closed).map(f64::from).collect(),
            "domain" => {
                let extents = joint.kind.extents();
                joint
                    .kind
                    .blocks()
                    .flat_map(|(chart, _, at_v)| extents[at_v].range().repeat(chart.nq()))
                    .collect()
            }
            _ => fail!(Input, "a joint has no vector {name:?}"),
        })
    }

    #[pyo3(signature = (q, threads=None))]
    fn transform<'py>(&self, q: &Bound<'py, PyAny>, threads: Given) -> PyResult<Output<'py>> {
        self.map(q, &[4, 4], (1, threads), |kind, q, entries| {
            entries.copy_from_slice(&kind.pose(q).to_rows())
        })
    }

    #[pyo3(signature = (q, threads=None))]
    fn jacobian<'py>(&self, q: &Bound<'py, PyAny>, threads: Given) -> PyResult<Output<'py>> {
        let nv = self.nv();
        self.map(q, &[6, nv], (1, threads), |kind, q, entries| {
            let columns = kind.at_rest(q).columns.map(|column| column.to_array());
            for (index, entry) in entries.iter_mut().enumerate() {
                *entry = columns[index % nv][index / nv];
            }
        })
    }

    #[pyo3(signature = (q, threads=None))]
    fn hessian<'py>(&self, q: &Bound<'py, PyAny>, threads: Given) -> PyResult<Output<'py>> {
        let nv = self.nv();
        self.map(q, &[6, nv, nv], (nv * nv, threads), |kind, q, entries| {
            let hessian = kind.hessian(q);
            for (index, entry) in entries.iter_mut().enumerate() {
                *entry = hessian[index / nv % nv][index % nv].to_array()[index / (nv * nv)];
            }
        })
    }

    #[pyo3(signature = (pose, q0, length_scale, threads))]
    fn project<'py>(
        &self,
        pose: &Bound<'py, PyAny>,
        q0: Given,
        length_scale: f64,
        threads: Given,
    ) -> PyResult<Output<'py>> {
        let (py, kind, nq, mut batch) = (pose.py(), &*self.joint.kind, self.nq(), Batch::default());
        let poses = batch.include(pose, "pose", &[4, 4])?;
        let starts = q0.map(|q0| batch.include(q0, "q0", &[nq])).transpose()?;
        let (projector, cost) = (Projector::new(kind, length_scale), 64 * self.nv().pow(3));
        batch.map(
            py,
            &[nq],
            (cost, thread_limit(threads)?),
            || (),
            |_, index, q| {
                let target = match Pose::from_rigid_rows(batch.item(&poses, index), RIGID_TOLERANCE) {
                    Ok(pose) if pose.translation.norm() <= LARGEST_COORDINATE => pose,
                    Ok(_) => fail!(Input, "pose must be within {LARGEST_COORDINATE:e} m of the origin"),
                    Err(reason) => fail!(Input, "pose must be a rigid pose, but {reason}"),
                };
                let start = starts
                    .as_ref()
                    .map(|starts| checked(kind, batch.item(starts, index), "q0"))
                    .transpose()?;
                q.copy_from_slice(&projector.project(&target, start.as_ref().map(|start| &start[..])));
                Ok(())
            },
        )
    }
}
