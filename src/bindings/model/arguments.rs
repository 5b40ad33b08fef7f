//! Reading the arguments that many of a skeleton's methods share.

use pyo3::prelude::*;
use pyo3::types::{PyMapping, PyString};

use crate::bindings::array::Array;
use crate::bindings::broadcast::{Batch, Vectors};
use crate::fail;
use crate::model::{Model, Site};
use crate::real::all_below;

pub type Argument<'a, 'py> = &'a Bound<'py, PyAny>;

/// Positions of shape `(..., nq)`.
pub fn positions<'n>(
    batch: &mut Batch,
    model: &Model,
    value: Argument,
    name: &'n str,
) -> PyResult<Vectors<'n>> {
    let vectors = batch.include(value, name, &[model.nq])?;
    vectors.check_each(|q, name| model.check_position(q, name))?;
    Ok(vectors)
}

/// Velocities, accelerations or torques of shape `(..., nv)`.
pub fn rates<'n>(batch: &mut Batch, model: &Model, value: Argument, name: &'n str) -> PyResult<Vectors<'n>> {
    let vectors = batch.include(value, name, &[model.nv])?;
    if !all_below(vectors.data(), f64::INFINITY) {
        vectors.check_each(|values, name| model.check_rates(values, name))?;
    }
    Ok(vectors)
}

/// Exactly `length` numbers, not yet checked for their values.
pub fn one_vector(value: Argument, name: &str, length: usize) -> PyResult<Vec<f64>> {
    let array = Array::read_unchecked(value, name)?;
    array.require_vector(length)?;
    Ok(array.data)
}

pub fn name_of(value: Argument, what: &str) -> PyResult<String> {
    match value.cast::<PyString>() {
        Ok(text) => Ok(text.to_string_lossy().into_owned()),
        Err(_) => fail!(Input, "{what} must be given by its name, got {}", value.repr()?),
    }
}

/// The frame of the body that `value` names, or else that of the marker, with its body's axes.
pub fn body_frame(model: &Model, value: Argument) -> PyResult<Site> {
    Ok(match value.cast::<PyString>() {
        Ok(text) => model.body_or_marker(&text.to_string_lossy()),
        Err(_) => model.body_or_marker(&name_of(value, "a body")?),
    }?)
}

/// A mapping from body names to finite arrays, which take the mapping's `name`.
pub fn by_body<'n>(
    model: &Model,
    mapping: Option<Argument>,
    name: &'n str,
) -> PyResult<Vec<(Site, Array<'n>)>> {
    let Some(mapping) = mapping else { return Ok(Vec::new()) };
    let Ok(mapping) = mapping.cast::<PyMapping>() else {
        fail!(Input, "{name} must be a dict by body name, got {}", mapping.get_type().name()?)
    };
    let read = |item: Bound<'_, PyAny>| {
        let (body, value): (Bound<'_, PyAny>, Bound<'_, PyAny>) = item.extract()?;
        let (site, array) = (body_frame(model, &body)?, Array::read_unchecked(&value, name)?);
        array.require(f64::is_finite, "finite").map_err(|error| error.at(format_args!("body '{body}'")))?;
        Ok((site, array))
    };
    mapping.items()?.into_iter().map(read).collect()
}
