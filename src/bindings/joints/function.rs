//! Functions of one coordinate.

use pyo3::prelude::*;

use crate::bindings::array::Array;
use crate::bindings::output::{Output, output};
use crate::fail;
use crate::spline::{Function, Interpolation};

#[pyclass(frozen, name = "Function", module = "condyle._core.joints")]
pub struct PyFunction {
    pub function: Function,
}

#[pymethods]
impl PyFunction {
    #[staticmethod]
    fn polynomial(coefficients: Vec<f64>) -> Self {
        Self { function: Function::polynomial(coefficients) }
    }

    #[staticmethod]
    fn spline(x: Vec<f64>, y: Vec<f64>, kind: &str) -> PyResult<Self> {
        let interpolation = match kind {
            "natural" => Interpolation::Natural,
            "fmm" => Interpolation::Fmm,
            "linear" => Interpolation::Linear,
            _ => fail!(Model, "kind must be 'natural', 'fmm' or 'linear', got {kind:?}"),
        };
        Ok(Self { function: Function::spline(&x, &y, interpolation)? })
    }

    /// The derivative of the given order, entry by entry.
    fn evaluate<'py>(&self, x: &Bound<'py, PyAny>, order: usize) -> PyResult<Output<'py>> {
        if order > 2 {
            fail!(Input, "order must be 0, 1 or 2, got {order}");
        }
        let points = Array::read(x, "x")?;
        output(x.py(), &points.shape, |values| {
            for (value, &x) in values.iter_mut().zip(&points.data) {
                *value = self.function.jet(x)[order];
            }
            Ok(())
        })
    }
}
