//! A constructor for each kind of joint geometry.

use std::sync::Arc;

use pyo3::prelude::*;

use super::PyFunction;
use crate::bindings::array::{Array, RIGID_TOLERANCE, show_shape};
use crate::bindings::output::{Output, copy_out};
use crate::error::{Error, Result};
use crate::fail;
use crate::joint::{Custom, Elliptic, Factor, Kind, Series};
use crate::spatial::{Pose, Twist, Vec3};
use crate::spline::{Basis, Curve, Surface};

#[pyclass(frozen, name = "Kind", module = "condyle._core.joints")]
pub struct PyKind {
    pub kind: Arc<Kind>,
}

impl From<Kind> for PyKind {
    fn from(kind: Kind) -> Self {
        Self { kind: Arc::new(kind) }
    }
}

/// An array of shape `(N, 4, 4)`.
fn read_poses(value: &Bound<'_, PyAny>, name: &str) -> PyResult<Vec<Pose>> {
    let array = Array::read(value, name)?;
    let [count, 4, 4] = array.shape[..] else {
        fail!(Input, "{name} must have shape (N, 4, 4), got {}", show_shape(&array.shape));
    };
    Ok((0..count).map(|index| array.pose_at(index, RIGID_TOLERANCE)).collect::<Result<_>>()?)
}

fn write_poses<'py>(py: Python<'py>, poses: &[Pose]) -> PyResult<Output<'py>> {
    copy_out(py, &[poses.len(), 4, 4], &poses.iter().flat_map(Pose::to_rows).collect::<Vec<_>>())
}

/// `value` as fresh poses of shape `(N, 4, 4)`, with rounding in their rotations repaired.
#[pyfunction]
pub fn rigid_poses<'py>(value: &Bound<'py, PyAny>, name: &str) -> PyResult<Output<'py>> {
    write_poses(value.py(), &read_poses(value, name)?)
}

#[derive(FromPyObject)]
enum GivenFactor<'py> {
    Moving([f64; 6], Bound<'py, PyFunction>, usize),
    Constant(Bound<'py, PyAny>),
}

#[pymethods]
impl PyKind {
    #[getter]
    fn nv(&self) -> usize {
        self.kind.nv()
    }

    /// A unit vector along `value`. One that has unit length already is left as it is.
    #[staticmethod]
    fn direction<'py>(value: &Bound<'py, PyAny>, name: &str) -> PyResult<Output<'py>> {
        let given = Vec3::from_slice(&Array::vector(value, name, 3)?);
        let unit = if (given.norm() - 1.0).abs() < 1e-15 { Some(given) } else { given.direction() };
        let unit = unit.ok_or_else(|| Error::Input(format!("{name} must not be zero, got (0, 0, 0)")))?;
        copy_out(value.py(), &[3], &unit.to_array())
    }

    #[staticmethod]
    fn fixed() -> Self {
        Kind::Fixed.into()
    }

    #[staticmethod]
    fn hinge(unit_axis: [f64; 3]) -> Self {
        Kind::Hinge(Vec3::from_slice(&unit_axis)).into()
    }

    #[staticmethod]
    fn slider(unit_axis: [f64; 3]) -> Self {
        Kind::Slider(Vec3::from_slice(&unit_axis)).into()
    }

    #[staticmethod]
    fn ball() -> Self {
        Kind::Ball.into()
    }

    #[staticmethod]
    fn free() -> Self {
        Kind::Free.into()
    }

    #[staticmethod]
    fn elliptic(a: f64, b: f64) -> Self {
        Kind::Elliptic(Elliptic { a, b }).into()
    }

    /// The kind, its frames as repaired, and its knots.
    #[staticmethod]
    fn curve<'py>(
        frames: &Bound<'py, PyAny>,
        knots: Option<Vec<f64>>,
        order: usize,
        periodic: bool,
        length_scale: f64,
    ) -> PyResult<(Self, Output<'py>, Vec<f64>)> {
        let (py, frames) = (frames.py(), read_poses(frames, "frames")?);
        let curve = py.detach(|| match knots {
            Some(knots) => Basis::with_count(frames.len(), knots, order, periodic)
                .and_then(|basis| Curve::new(frames, basis)),
            None => Curve::natural(frames, order, periodic, length_scale),
        })?;
        let (frames, knots) = (write_poses(py, curve.frames())?, curve.basis().knots().to_vec());
        Ok((Kind::Curve(curve).into(), frames, knots))
    }

    /// The kind and its knots. `axes` holds each axis's knots, if given, and whether it is periodic.
    #[staticmethod]
    fn surface(
        control: &Bound<'_, PyAny>,
        axes: Vec<(Option<Vec<f64>>, bool)>,
        base: &Bound<'_, PyAny>,
    ) -> PyResult<(Self, Vec<Vec<f64>>)> {
        let control = Array::read(control, "control")?;
        let basis = |(axis, ((knots, periodic), &count))| {
            match knots {
                Some(knots) => Basis::with_count(count, knots, 4, periodic),
                None => Basis::uniform(count, 4, [0.0, 1.0], periodic),
            }
            .map_err(|error| error.at(format_args!("along axis {axis}")))
        };
        let bases: Vec<Basis> =
            axes.into_iter().zip(&control.shape).enumerate().map(basis).collect::<Result<_>>()?;
        let knots = bases.iter().map(|basis| basis.knots().to_vec()).collect();
        let surface =
            Surface::new(control.data.as_chunks().0.to_vec(), bases, Array::read(base, "base")?.pose()?)?;
        Ok((Kind::Surface(surface).into(), knots))
    }

    #[staticmethod]
    fn custom(factors: Vec<GivenFactor<'_>>) -> PyResult<Self> {
        let read = |factor| {
            Ok(match factor {
                GivenFactor::Moving(twist, function, coordinate) => Factor::Moving {
                    twist: Twist::from_slice(&twist),
                    function: function.get().function.clone(),
                    coordinate,
                },
                GivenFactor::Constant(pose) => Factor::Constant(Array::read(&pose, "factor")?.pose()?),
            })
        };
        Ok(Kind::Custom(Custom::new(factors.into_iter().map(read).collect::<PyResult<_>>()?)?).into())
    }

    #[staticmethod]
    fn series(parts: Vec<Bound<'_, Self>>) -> PyResult<Self> {
        let kinds: Vec<Arc<Kind>> = parts.iter().map(|part| part.get().kind.clone()).collect();
        Ok(Kind::Series(Series::new(&kinds)?).into())
    }

    fn inverted(&self) -> Self {
        Kind::Series(Series::inverse_of(&self.kind)).into()
    }
}
