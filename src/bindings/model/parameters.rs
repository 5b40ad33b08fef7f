//! Reading and changing a skeleton's parameters by name, for one copy or for each of many rollouts.

use std::ops::Range;
use std::sync::Arc;

use numpy::PyUntypedArrayMethods;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyMapping};

use super::arguments::{Argument, name_of};
use super::skeleton::{PyModel, PySkeleton};
use crate::bindings::array::{Array, as_floats, show_shape};
use crate::bindings::broadcast::{Batch, Vectors};
use crate::bindings::output::copy_out;
use crate::bindings::simulation::stepping::warn;
use crate::error::Result;
use crate::fail;
use crate::model::{Model, Named};
use crate::step::leave_out;

/// The items of a mapping from the names of parameters.
fn named_items<'py>(model: &Model, values: &Bound<'py, PyAny>) -> PyResult<Vec<(Named, Bound<'py, PyAny>)>> {
    let Ok(mapping) = values.cast::<PyMapping>() else {
        fail!(
            Input,
            "parameters must be a dict by name, such as 'thigh.mass', got {}",
            values.get_type().name()?
        )
    };
    let read = |item: Bound<'py, PyAny>| {
        let (name, value): (Bound<'py, PyAny>, Bound<'py, PyAny>) = item.extract()?;
        Ok((model.parameter_named(&name_of(&name, "a parameter")?)?, value))
    };
    mapping.items()?.into_iter().map(read).collect()
}

/// One value of the name's shape. A number serves for all entries of a vector, and three moments for an inertia.
fn one_value(named: &Named, value: Argument) -> PyResult<Vec<f64>> {
    if let (Ok(number), []) = (value.cast::<PyFloat>(), &named.shape[..]) {
        return Ok(vec![number.value()]);
    }
    let name = format!("parameter '{}'", named.name);
    let array = Array::read_unchecked(value, &name)?;
    match (&named.shape[..], &array.shape[..], &array.data[..]) {
        ([] | [_], [], &[number]) | ([], [1], &[number]) => Ok(vec![number; named.entries.len()]),
        ([3, 3], [3], &[x, y, z]) => Ok(vec![x, 0.0, 0.0, 0.0, y, 0.0, 0.0, 0.0, z]),
        _ => Ok(array.require_shape(&named.shape).map(|()| array.data.clone())?),
    }
}

/// The parameters that differ among the items of a batch.
pub struct Varied {
    /// With all its parts, since a parameter may add one that is then left out.
    pub whole: Arc<Model>,
    pub ignore: Vec<String>,
    pub named: Vec<Named>,
    values: Vec<Vectors<'static>>,
}

impl Varied {
    /// Each value has the shape of its name, after leading axes that join the `batch`.
    pub fn read(whole: &Arc<Model>, ignore: &[String], given: Argument, batch: &mut Batch) -> PyResult<Self> {
        let (mut all, mut values) = (Vec::new(), Vec::new());
        for (named, value) in named_items(whole, given)? {
            let name = format!("parameter '{}'", named.name);
            let mut array = as_floats(&value, &name)?;
            if !array.shape().ends_with(&named.shape) {
                let Ok(value) = one_value(&named, &value) else {
                    let [own, got] = [&named.shape, array.shape()].map(show_shape);
                    fail!(Input, "{name} must have the shape {own} after any axes of rollouts, got {got}");
                };
                array = copy_out(given.py(), &named.shape, &value)?;
            }
            match batch.include(&array, "its values", &named.shape) {
                Ok(vectors) => values.push(vectors),
                Err(error) => fail!(Input, "{name}: {}", error.value(given.py())),
            }
            all.push(named);
        }
        Ok(Self { whole: Arc::clone(whole), ignore: ignore.to_vec(), named: all, values })
    }

    /// The model of item `index`.
    pub fn model(&self, batch: &Batch, index: usize) -> Result<Arc<Model>> {
        let mut model = Model::clone(&self.whole);
        for (named, values) in self.named.iter().zip(&self.values) {
            model.set_named(named, batch.item(values, index))?;
        }
        model.check_inertias(self.named.iter())?;
        leave_out(&Arc::new(model), &self.ignore)
    }

    /// Copies of the values of some items, by name.
    pub fn chunk<'py>(
        &self,
        py: Python<'py>,
        batch: &Batch,
        items: Range<usize>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let dict = PyDict::new(py);
        for (named, values) in self.named.iter().zip(&self.values) {
            let rows: Vec<&[f64]> = items.clone().map(|index| batch.item(values, index)).collect();
            dict.set_item(
                &named.name,
                copy_out(py, &[&[items.len()], &named.shape[..]].concat(), &rows.concat())?,
            )?;
        }
        Ok(dict)
    }
}

#[pymethods]
impl PySkeleton {
    /// The value of a parameter, by a name of `with_parameters`: a number, or else an array.
    fn parameter<'py>(&self, name: Argument<'_, 'py>) -> PyResult<Bound<'py, PyAny>> {
        let named = self.model.parameter_named(&name_of(name, "a parameter")?)?;
        let values = self.model.parameter_values(&named)?;
        Ok(match named.shape[..] {
            [] => PyFloat::new(name.py(), values[0]).into_any(),
            _ => copy_out(name.py(), &named.shape, &values)?.into_any(),
        })
    }

    fn _with_parameters(&self, values: Argument) -> PyResult<PyModel> {
        let (items, mut model) = (named_items(&self.model, values)?, Model::clone(&self.model));
        for (named, value) in &items {
            model.set_named(named, &one_value(named, value)?)?;
        }
        if let Some(body) = model.check_inertias(items.iter().map(|(named, _)| named))? {
            let name = &model.bodies[body].name;
            let text = format!(
                "body '{name}' has an inertia that no solid can have: one moment exceeds the other two together"
            );
            warn(values.py(), vec![text])?;
        }
        Ok(PyModel(Arc::new(model)))
    }

    /// The stiffness, damping, friction, armature and rest of a body's joint.
    fn _joint_numbers(&self, body: usize) -> Option<[Vec<f64>; 5]> {
        let joint = &self.model.bodies.get(body)?.joint;
        Some(
            [&joint.stiffness, &joint.damping, &joint.friction, &joint.armature, &joint.rest].map(Vec::clone),
        )
    }

    /// The static and the sliding friction of each shape of a body, or of the world.
    fn _shape_frictions(&self, body: Option<usize>) -> Vec<(f64, f64)> {
        let shapes = self.model.shapes_of(body.filter(|&body| body < self.model.bodies.len()));
        shapes.iter().map(|shape| (shape.surface.sticking, shape.surface.sliding)).collect()
    }
}
