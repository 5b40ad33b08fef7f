//! A joint with its passive elements, and its kinematics over batches.

use std::sync::Arc;

use pyo3::prelude::*;

use super::kind::PyKind;
use crate::bindings::array::{Array, Output, RIGID_TOLERANCE, output, show_index, show_shape};
use crate::bindings::long_call;
use crate::error::{Poll, Result};
use crate::fail;
use crate::joint::{Cone, Joint, Kind, Projector};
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

/// Positions of shape `(..., nq)` with unit quaternions, and their leading axes.
fn read_positions(value: &Bound<'_, PyAny>, name: &str, kind: &Kind) -> PyResult<(Vec<f64>, Vec<usize>)> {
    let mut array = Array::read(value, name)?;
    array.require(|x| x.abs() <= LARGEST_COORDINATE, "at most 1e8 in size")?;
    let leading = array.leading(&[kind.nq()])?.to_vec();
    if kind.nq() != kind.nv() {
        for (index, q) in array.data.chunks_mut(kind.nq()).enumerate() {
            kind.normalize(q)
                .map_err(|error| error.at(format_args!("{name}{}", show_index(index, &leading))))?;
        }
    }
    Ok((array.data, leading))
}

/// An array of shape `leading + item`, whose items `fill` computes. Every `stride` items it polls.
fn fill_batch<'py>(
    py: Python<'py>,
    [leading, item]: [&[usize]; 2],
    stride: usize,
    fill: impl Fn(usize, &mut [f64]) + Sync,
) -> PyResult<Output<'py>> {
    let size: usize = item.iter().product();
    output(py, &[leading, item].concat(), |entries| {
        let count = entries.len() / size.max(1);
        let mut work = |poll: Poll<'_>| -> Result<()> {
            for (index, entry) in entries.chunks_mut(size.max(1)).enumerate() {
                if index % stride == 0 {
                    poll(index as f64 / count as f64)?;
                }
                fill(index, entry);
            }
            Ok(())
        };
        if count <= stride { Ok(work(&mut |_| Ok(()))?) } else { long_call::run(py, None, work) }
    })
}

/// For each item of the shape `full`, the item of `own` that broadcasts to it.
fn broadcast_index(own: &[usize], full: &[usize], mut index: usize) -> usize {
    let (mut source, mut stride) = (0, 1);
    for (&size, &full_size) in own.iter().rev().zip(full.iter().rev()) {
        source += stride * (index % full_size % size);
        (index, stride) = (index / full_size, stride * size);
    }
    source
}

fn broadcast_shape(poses: &[usize], starts: &[usize]) -> Result<Vec<usize>> {
    let (long, short) = if poses.len() >= starts.len() { (poses, starts) } else { (starts, poses) };
    let mut full = long.to_vec();
    for (size, &other) in full.iter_mut().rev().zip(short.iter().rev()) {
        if *size == 1 {
            *size = other;
        } else if other != 1 && other != *size {
            let (poses, starts) = (show_shape(poses), show_shape(starts));
            fail!(Input, "the leading axes of pose, {poses}, and of q0, {starts}, must broadcast together");
        }
    }
    Ok(full)
}

impl PyJoint {
    fn map<'py>(
        &self,
        q: &Bound<'py, PyAny>,
        item: &[usize],
        fill: impl Fn(&Kind, &[f64], &mut [f64]) + Sync,
    ) -> PyResult<Output<'py>> {
        let (kind, nq) = (&*self.joint.kind, self.joint.neutral.len());
        let (positions, leading) = read_positions(q, "q", kind)?;
        fill_batch(q.py(), [&leading, item], 512, |index, entry| fill(kind, &positions[index * nq..], entry))
    }
}

#[pymethods]
impl PyJoint {
    /// `cone` is the swing, the range of the twist, and the unit axis.
    #[new]
    #[pyo3(signature = (kind, *, stiffness=None, damping=None, rest=None, armature=None, friction=None,
        limits=None, cone=None, limit_stiffness=None, default=None, locked=None))]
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

    fn transform<'py>(&self, q: &Bound<'py, PyAny>) -> PyResult<Output<'py>> {
        self.map(q, &[4, 4], |kind, q, entries| entries.copy_from_slice(&kind.pose(q).to_rows()))
    }

    fn jacobian<'py>(&self, q: &Bound<'py, PyAny>) -> PyResult<Output<'py>> {
        let nv = self.nv();
        self.map(q, &[6, nv], |kind, q, entries| {
            let columns = kind.at_rest(q).columns.map(|column| column.to_array());
            for (index, entry) in entries.iter_mut().enumerate() {
                *entry = columns[index % nv][index / nv];
            }
        })
    }

    fn hessian<'py>(&self, q: &Bound<'py, PyAny>) -> PyResult<Output<'py>> {
        let nv = self.nv();
        self.map(q, &[6, nv, nv], |kind, q, entries| {
            let hessian = kind.hessian(q);
            for (index, entry) in entries.iter_mut().enumerate() {
                *entry = hessian[index / nv % nv][index % nv].to_array()[index / (nv * nv)];
            }
        })
    }

    #[pyo3(signature = (pose, q0, length_scale))]
    fn project<'py>(&self, pose: &Bound<'py, PyAny>, q0: Given, length_scale: f64) -> PyResult<Output<'py>> {
        let (kind, nq, given) = (&*self.joint.kind, self.nq(), Array::read(pose, "pose")?);
        let (poses, of_poses): (Vec<Pose>, &[usize]) = if given.shape == [3] {
            (vec![given.pose()?], &[])
        } else {
            let leading = given.leading(&[4, 4])?;
            let poses = (0..given.data.len() / 16).map(|index| given.pose_at(index, RIGID_TOLERANCE));
            (poses.collect::<Result<_>>()?, leading)
        };
        let starts = q0.map(|q0| read_positions(q0, "q0", kind)).transpose()?;
        let full = broadcast_shape(of_poses, starts.as_ref().map_or(&[], |starts| &starts.1))?;
        let projector = Projector::new(kind, length_scale);
        fill_batch(pose.py(), [&full, &[nq]], 2, |index, q| {
            let start =
                starts.as_ref().map(|(all, own)| &all[broadcast_index(own, &full, index) * nq..][..nq]);
            q.copy_from_slice(&projector.project(&poses[broadcast_index(of_poses, &full, index)], start));
        })
    }
}
