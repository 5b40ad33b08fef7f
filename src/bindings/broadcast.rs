//! Running a computation over the leading axes of its arguments.

use pyo3::prelude::*;

use super::array::{Array, Output, output, show_index, show_shape};
use super::long_call;
use crate::error::Result;
use crate::fail;

/// Work of about this many link visits, some tens of microseconds, is worth releasing the interpreter for.
pub const BRIEF_WORK: usize = 512;

/// The common leading shape of some arrays, each of which ends in one axis of vectors.
#[derive(Default)]
pub struct Batch {
    shape: Vec<usize>,
}

/// An argument whose last axis is `width` long.
pub struct Vectors<'n> {
    pub array: Array<'n>,
    width: usize,
}

impl Vectors<'_> {
    fn leading(&self) -> &[usize] {
        &self.array.shape[..self.array.shape.len().saturating_sub(1)]
    }

    /// Runs `check` on each vector, and adds its index to an error.
    pub fn check_each(&self, check: impl Fn(&[f64], &str) -> Result<()>) -> Result<()> {
        for (index, vector) in self.array.data.chunks(self.width.max(1)).enumerate() {
            if let Err(error) = check(vector, self.array.name) {
                fail!(Input, "{error}{}", show_index(index, self.leading()));
            }
        }
        Ok(())
    }
}

impl Batch {
    /// Takes in an argument of shape `(..., width)`.
    pub fn include<'n>(&mut self, array: Array<'n>, width: usize) -> Result<Vectors<'n>> {
        let leading = array.leading(&[width])?;
        let before = self.shape.clone();
        self.shape.splice(0..0, std::iter::repeat_n(1, leading.len().saturating_sub(before.len())));
        for (common, &size) in self.shape.iter_mut().rev().zip(leading.iter().rev()) {
            if *common == 1 {
                *common = size;
            } else if size != 1 && size != *common {
                let (name, own, others) = (array.name, show_shape(leading), show_shape(&before));
                fail!(
                    Input,
                    "the leading axes of {name} must broadcast with those before it, {others}, got {own}"
                );
            }
        }
        Ok(Vectors { array, width })
    }

    /// The vector that an argument gives to item `index` of the batch.
    pub fn item<'a>(&self, vectors: &'a Vectors, mut index: usize) -> &'a [f64] {
        let (mut own, mut stride) = (0, 1);
        for (&size, &common) in vectors.leading().iter().rev().zip(self.shape.iter().rev()) {
            own += index % common % size * stride;
            index /= common;
            stride *= size;
        }
        &vectors.array.data[own * vectors.width..(own + 1) * vectors.width]
    }

    /// An array of shape `(..., item_shape)` whose items `fill(index, zeros)` writes, each for `cost` link visits.
    pub fn map<'py>(
        &self,
        py: Python<'py>,
        item_shape: &[usize],
        cost: usize,
        mut fill: impl FnMut(usize, &mut [f64]) -> Result<()> + Send,
    ) -> PyResult<Output<'py>> {
        output(py, &[&self.shape, item_shape].concat(), |entries| {
            let width = item_shape.iter().product::<usize>().max(1);
            let count = entries.len() / width;
            let mut items = entries.chunks_mut(width).enumerate();
            let mut compute = |(index, item)| match fill(index, item) {
                Err(error) if !self.shape.is_empty() => {
                    Err(error.at(format_args!("for the item{}", show_index(index, &self.shape))))
                }
                result => result,
            };
            if count.saturating_mul(cost) < BRIEF_WORK {
                return Ok(items.try_for_each(compute)?);
            }
            long_call::run(py, None, |poll| {
                items.try_for_each(|item| {
                    if item.0 % (1 + BRIEF_WORK / cost.max(1)) == 0 {
                        poll(item.0 as f64 / count as f64)?;
                    }
                    compute(item)
                })
            })
        })
    }
}
