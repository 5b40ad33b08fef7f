//! The one way in for arrays: checked, real, and in row order.

use numpy::{
    PyArrayDescr, PyArrayDescrMethods, PyArrayDyn, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyFloat, PyInt, PyTuple, PyType};

use super::output::{Output, copy_out};
use crate::error::{Error, Result};
use crate::fail;
use crate::spatial::{Pose, Vec3};

/// How far from orthonormal a rotation given as an argument may be: single precision or five digits pass.
pub const RIGID_TOLERANCE: f64 = 1e-4;

/// A copy of an argument, in row order.
pub struct Array<'n> {
    pub name: &'n str,
    pub shape: Vec<usize>,
    pub data: Vec<f64>,
}

/// A shape as Python prints it.
pub fn show_shape<D: ToString>(shape: &[D]) -> String {
    let sizes: Vec<String> = shape.iter().map(D::to_string).collect();
    format!("({}{})", sizes.join(", "), if sizes.len() == 1 { "," } else { "" })
}

impl<'n> Array<'n> {
    /// Any array-like of finite real numbers.
    pub fn read(value: &Bound<'_, PyAny>, name: &'n str) -> PyResult<Self> {
        let array = Self::read_unchecked(value, name)?;
        array.require(f64::is_finite, "finite")?;
        Ok(array)
    }

    /// Any array-like of real numbers, NaN and infinity included. Masked entries become NaN.
    pub fn read_unchecked(value: &Bound<'_, PyAny>, name: &'n str) -> PyResult<Self> {
        let array = as_floats(value, name)?;
        Ok(Self { name, shape: array.shape().to_vec(), data: array.to_vec()? })
    }

    /// Exactly `length` finite numbers; a bare number counts as one.
    pub fn vector(value: &Bound<'_, PyAny>, name: &'n str, length: usize) -> PyResult<Vec<f64>> {
        let array = Self::read(value, name)?;
        array.require_vector(length)?;
        Ok(array.data)
    }

    pub fn require_vector(&self, length: usize) -> Result<()> {
        if length == 1 && self.shape.is_empty() { Ok(()) } else { self.require_shape(&[length]) }
    }

    pub fn require_shape(&self, shape: &[usize]) -> Result<()> {
        if self.shape != shape {
            fail!(
                Input,
                "{} must have shape {}, got {}",
                self.name,
                show_shape(shape),
                show_shape(&self.shape)
            );
        }
        Ok(())
    }

    /// Fails at the first entry that is not `allowed`, which `description` puts in words.
    pub fn require(&self, allowed: impl Fn(f64) -> bool, description: &str) -> Result<()> {
        if self.data.iter().fold(true, |all, &entry| all & allowed(entry)) {
            return Ok(());
        }
        let flat = self.data.iter().position(|&entry| !allowed(entry)).unwrap_or(0);
        fail!(
            Input,
            "{} must be {description}, got {}{}",
            self.name,
            self.data[flat],
            show_index(flat, &self.shape)
        )
    }

    /// The axes before the trailing shape `item`. A bare number counts as an item of shape `(1,)`.
    pub fn leading(&self, item: &[usize]) -> Result<&[usize]> {
        leading_axes(self.name, &self.shape, item)
    }

    /// One pose: a 4x4 matrix, or a 3-vector for a pure translation.
    pub fn pose(&self) -> Result<Pose> {
        match self.shape[..] {
            [3] => Ok(Pose::from_translation(Vec3::from_slice(&self.data))),
            [4, 4] => self.pose_at(0, RIGID_TOLERANCE),
            _ => fail!(
                Input,
                "{} must be a pose of shape (4, 4) or a translation of shape (3,), got {}",
                self.name,
                show_shape(&self.shape)
            ),
        }
    }

    /// All items of an array whose shape is known to be `(..., 4, 4)`.
    pub fn poses(&self) -> Result<Vec<Pose>> {
        (0..self.data.len() / 16).map(|index| self.pose_at(index, RIGID_TOLERANCE)).collect()
    }

    /// Item `index` of an array whose shape is known to be `(..., 4, 4)`.
    pub fn pose_at(&self, index: usize, tolerance: f64) -> Result<Pose> {
        Pose::from_rigid_rows(&self.data[16 * index..16 * index + 16], tolerance).map_err(|reason| {
            let place = show_index(index, &self.shape[..self.shape.len() - 2]);
            Error::Input(format!("{}{place} must be a rigid pose, but {reason}", self.name))
        })
    }
}

/// The axes of `shape` before the trailing ones, `item`. A bare number counts as an item of shape `(1,)`.
#[inline]
pub fn leading_axes<'s>(name: &str, shape: &'s [usize], item: &[usize]) -> Result<&'s [usize]> {
    if shape.is_empty() && item == [1] {
        return Ok(&[]);
    }
    // `strip_suffix` would call the C library for these few numbers.
    let split = shape.len().checked_sub(item.len()).filter(|&at| shape[at..].iter().eq(item));
    split.map(|at| &shape[..at]).ok_or_else(|| {
        let wanted: Vec<String> =
            std::iter::once("...".into()).chain(item.iter().map(usize::to_string)).collect();
        let hint =
            if item == [1] { format!("; for many values pass {name}[:, None]") } else { String::new() };
        Error::Input(format!(
            "{name} must have shape {}, got {}{hint}",
            show_shape(&wanted),
            show_shape(shape)
        ))
    })
}

/// Any array-like of real numbers as aligned float64 in row order: the array itself, if it is that already.
#[inline]
pub fn as_floats<'py>(value: &Bound<'py, PyAny>, name: &str) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
    match value.cast_exact::<PyArrayDyn<f64>>() {
        Ok(array) if array.is_c_contiguous() && array.is_aligned() => Ok(array.clone()),
        _ => convert(value, name),
    }
}

/// The entries of `value`, if it is a vector of `length` float64 that can be read in place.
#[inline(always)]
pub fn plain_vector<'a>(value: &'a Bound<'_, PyAny>, length: usize) -> Option<&'a [f64]> {
    // Two comparisons of addresses do for the usual array what NumPy's own tests take four calls for.
    static PLAIN: PyOnceLock<(Py<PyType>, Py<PyArrayDescr>)> = PyOnceLock::new();
    let py = value.py();
    let (class, float) = PLAIN
        .get_or_init(py, || (py.get_type::<PyUntypedArray>().unbind(), numpy::dtype::<f64>(py).unbind()));
    if value.get_type_ptr().cast() != class.as_ptr() {
        return None;
    }
    // SAFETY: it is an array, and its entries are read only once their type and layout are known.
    unsafe {
        let array = value.cast_unchecked::<PyArrayDyn<f64>>();
        let fits =
            array.dtype().is(float) && length > 0 && matches!(*array.shape(), [size] if size == length);
        (fits && array.is_c_contiguous() && array.is_aligned())
            .then(|| std::slice::from_raw_parts(array.data(), length))
    }
}

/// " at index [i, j]" for a position in row order, or nothing if there are no axes.
pub fn show_index(mut flat: usize, shape: &[usize]) -> String {
    let mut index = vec![0; shape.len()];
    for (entry, size) in index.iter_mut().zip(shape).rev() {
        *entry = flat % size;
        flat /= size;
    }
    if shape.is_empty() { String::new() } else { format!(" at index {index:?}") }
}

/// A plain float, or a small integer.
fn plain_number(value: &Bound<'_, PyAny>) -> Option<f64> {
    match value.cast_exact::<PyFloat>() {
        Ok(float) => Some(float.value()),
        Err(_) => value.cast_exact::<PyInt>().ok()?.extract::<i32>().ok().map(f64::from),
    }
}

fn convert<'py>(value: &Bound<'py, PyAny>, name: &str) -> PyResult<Output<'py>> {
    let py = value.py();
    // Models are written in numbers and tuples of them, which NumPy is slow to take.
    if let Some(number) = plain_number(value) {
        return copy_out(py, &[], &[number]);
    }
    if let Ok(tuple) = value.cast_exact::<PyTuple>()
        && let Some(numbers) = tuple.iter().map(|item| plain_number(&item)).collect::<Option<Vec<_>>>()
    {
        return copy_out(py, &[numbers.len()], &numbers);
    }
    let numpy = numpy::get_array_module(py)?;
    let refuse =
        |what: String| PyErr::from(Error::Input(format!("{name} must hold real numbers, got {what}")));
    let explain = |error: PyErr| {
        let ours = error.is_instance_of::<PyValueError>(py)
            || error.is_instance_of::<PyTypeError>(py)
            || error.is_instance_of::<PyOverflowError>(py);
        if ours { refuse(format!("something else ({})", error.value(py))) } else { error }
    };
    let mut array = numpy.call_method1("asanyarray", (value,)).map_err(explain)?;
    match array.cast::<PyUntypedArray>()?.dtype().kind() {
        b'b' | b'i' | b'u' | b'f' => {}
        b'c' => return Err(refuse("complex numbers".into())),
        b'O' if array.cast::<PyUntypedArray>()?.ndim() > 0 => {
            // Let numpy find the entries' own type, so that text, None and complex numbers are seen.
            let plain = numpy.call_method1("array", (array.call_method0("tolist")?,)).map_err(explain)?;
            if plain.cast::<PyUntypedArray>()?.dtype().kind() == b'O' {
                return Err(refuse("entries that are not numbers".into()));
            }
            return convert(&plain, name);
        }
        b'O' => return Err(refuse(value.get_type().name()?.to_string())),
        _ => return Err(refuse("text or other entries that are not numbers".into())),
    }
    if !array.is_exact_instance_of::<PyUntypedArray>() && array.hasattr("filled")? {
        array = array.call_method1("astype", ("float64",))?.call_method1("filled", (f64::NAN,))?;
    }
    Ok(array.call_method1("astype", ("float64", "C"))?.cast_into()?)
}

/// `value` as a fresh float64 array. In `shape`, `None` stands for any size.
#[pyfunction]
#[pyo3(signature = (value, name, shape=None, *, nan=false, infinite=false))]
fn as_array<'py>(
    value: &Bound<'py, PyAny>,
    name: &str,
    shape: Option<Vec<Option<usize>>>,
    nan: bool,
    infinite: bool,
) -> PyResult<Output<'py>> {
    let array = Array::read_unchecked(value, name)?;
    if let Some(shape) = shape {
        let fits = |(wanted, got): (&Option<usize>, &usize)| wanted.is_none_or(|size| size == *got);
        if shape.len() != array.shape.len() || !shape.iter().zip(&array.shape).all(fits) {
            let wanted: Vec<String> =
                shape.iter().map(|size| size.map_or("N".into(), |n| n.to_string())).collect();
            fail!(Input, "{name} must have shape {}, got {}", show_shape(&wanted), show_shape(&array.shape));
        }
    }
    let allowed = |x: f64| x.is_finite() || if x.is_nan() { nan } else { infinite };
    array.require(allowed, if infinite { "a number" } else { "finite" })?;
    copy_out(value.py(), &array.shape, &array.data)
}

/// `value` as a fresh, rigid 4x4 pose. A 3-vector is a translation.
#[pyfunction]
fn as_pose<'py>(value: &Bound<'py, PyAny>, name: &str) -> PyResult<Output<'py>> {
    copy_out(value.py(), &[4, 4], &Array::read(value, name)?.pose()?.to_rows())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(as_array, module)?)?;
    module.add_function(wrap_pyfunction!(as_pose, module)?)
}
