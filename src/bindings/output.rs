//! Arrays on their way out to Python.

use numpy::{PyArray1, PyArray2, PyArray3, PyArrayDyn, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::prelude::*;

pub type Output<'py> = Bound<'py, PyArrayDyn<f64>>;

/// A fresh C-ordered array. `fill` gets its entries, zeroed.
#[inline]
pub fn output<'py>(
    py: Python<'py>,
    shape: &[usize],
    fill: impl FnOnce(&mut [f64]) -> PyResult<()>,
) -> PyResult<Output<'py>> {
    let (array, length) = zeros(py, shape)?;
    filled(array, length, fill)
}

/// Three of [`output`], with the same shape.
#[inline]
pub fn outputs<'py>(
    py: Python<'py>,
    shape: &[usize],
    fill: impl FnOnce([&mut [f64]; 3]),
) -> PyResult<[Output<'py>; 3]> {
    let ((second, length), (third, _)) = (zeros(py, shape)?, zeros(py, shape)?);
    let first = output(py, shape, |a| {
        filled(second.clone(), length, |b| {
            filled(third.clone(), length, |c| {
                fill([a, b, c]);
                Ok(())
            })
            .map(drop)
        })
        .map(drop)
    })?;
    Ok([first, second, third])
}

/// Like [`output`] for a `fill` that writes every entry. Zeroing them first would keep other threads waiting.
pub fn unzeroed_output<'py>(
    py: Python<'py>,
    shape: &[usize],
    fill: impl FnOnce(&mut [f64]) -> PyResult<()>,
) -> PyResult<Output<'py>> {
    let array: Output = numpy::get_array_module(py)?.call_method1("empty", (shape.to_vec(),))?.cast_into()?;
    let length = array.len();
    filled(array, length, fill)
}

#[inline]
fn filled<'py>(
    array: Output<'py>,
    length: usize,
    fill: impl FnOnce(&mut [f64]) -> PyResult<()>,
) -> PyResult<Output<'py>> {
    // SAFETY: the array was made just now, and nothing else refers to it.
    fill(if length == 0 {
        &mut []
    } else {
        unsafe { std::slice::from_raw_parts_mut(array.data(), length) }
    })?;
    Ok(array)
}

/// An array of zeros, and their number.
fn zeros<'py>(py: Python<'py>, shape: &[usize]) -> PyResult<(Output<'py>, usize)> {
    // NumPy's own zeroing releases the interpreter, which costs more than a small array does.
    // SAFETY: every entry is written here.
    unsafe {
        let (array, length) = match *shape {
            [length @ ..0x10000] => (PyArray1::<f64>::new(py, length, false).into_any(), length),
            [rows @ ..0x100, columns @ ..0x100] | [rows @ ..0x40, columns @ ..0x400] => {
                (PyArray2::<f64>::new(py, [rows, columns], false).into_any(), rows * columns)
            }
            [layers @ ..8, rows @ ..0x80, columns @ ..0x80] => {
                (PyArray3::<f64>::new(py, [layers, rows, columns], false).into_any(), layers * rows * columns)
            }
            _ => return zeros_of_any_shape(py, shape).map(|array| (array.clone(), array.len())),
        };
        let array: Output<'py> = array.cast_into_unchecked();
        array.data().write_bytes(0, length);
        Ok((array, length))
    }
}

fn zeros_of_any_shape<'py>(py: Python<'py>, shape: &[usize]) -> PyResult<Output<'py>> {
    if shape.len() <= 8 && shape.iter().fold(1usize, |n, &size| n.saturating_mul(size.max(1))) < 1 << 20 {
        return Ok(PyArrayDyn::zeros(py, shape, false));
    }
    // Through Python, a size that cannot be had is a MemoryError rather than a panic.
    Ok(numpy::get_array_module(py)?.call_method1("zeros", (shape.to_vec(),))?.cast_into()?)
}

/// A fresh C-ordered array with the given entries.
pub fn copy_out<'py>(py: Python<'py>, shape: &[usize], data: &[f64]) -> PyResult<Output<'py>> {
    output(py, shape, |entries| {
        entries.copy_from_slice(data);
        Ok(())
    })
}
