//! Running a computation over the leading axes of its arguments.

use numpy::{PyArrayDyn, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::array::{as_floats, leading_axes, show_index, show_shape};
use super::long_call;
use super::output::{Output, output};
use crate::batch::{Rows, Threads};
use crate::error::{Error, Poll, Result};
use crate::fail;

/// Work of about this many link visits, some tens of microseconds, is worth releasing the interpreter for.
pub const BRIEF_WORK: usize = 512;

/// Work of fewer link visits is over long before a progress bar would appear.
const WORK_FOR_A_BAR: usize = 1 << 17;

/// The common leading shape of some arrays, each of which ends in one axis of vectors.
#[derive(Default)]
pub struct Batch {
    shape: Vec<usize>,
}

/// An argument of shape `(..., width)`. It is read in place, as NumPy's own functions would read it.
pub struct Vectors<'n> {
    name: &'n str,
    leading: Vec<usize>,
    width: usize,
    /// Lives as long as `_owner`.
    data: &'static [f64],
    _owner: Py<PyArrayDyn<f64>>,
}

impl Vectors<'_> {
    #[inline]
    pub fn data(&self) -> &[f64] {
        self.data
    }

    /// Runs `check` on each vector, and adds its index to an error.
    pub fn check_each(&self, check: impl Fn(&[f64], &str) -> Result<()>) -> Result<()> {
        for (index, vector) in self.data.chunks(self.width.max(1)).enumerate() {
            if let Err(error) = check(vector, self.name) {
                fail!(Input, "{error}{}", show_index(index, &self.leading));
            }
        }
        Ok(())
    }
}

/// The argument `threads`.
#[inline]
pub fn thread_limit(threads: Option<&Bound<'_, PyAny>>) -> PyResult<Threads> {
    match threads.map(|value| (value, value.extract::<usize>())) {
        None => Ok(Threads(None)),
        Some((_, Ok(count @ 1..))) => Ok(Threads(Some(count))),
        Some((value, _)) => {
            fail!(Input, "threads must be a positive integer, or None for all cores, got {}", value.repr()?)
        }
    }
}

impl Batch {
    /// Takes in an argument of shape `(..., *item)`, not yet checked for its values.
    #[inline]
    pub fn include<'n>(
        &mut self,
        value: &Bound<'_, PyAny>,
        name: &'n str,
        item: &[usize],
    ) -> PyResult<Vectors<'n>> {
        let array = as_floats(value, name)?;
        let leading = leading_axes(name, array.shape(), item)?;
        if !leading.is_empty() {
            self.widen(name, leading)?;
        }
        let data = match array.len() {
            0 => &[],
            // SAFETY: the entries are aligned and in one run, and NumPy keeps them there while we hold the array.
            length => unsafe { std::slice::from_raw_parts(array.data().cast_const(), length) },
        };
        Ok(Vectors {
            name,
            leading: leading.to_vec(),
            width: item.iter().product(),
            data,
            _owner: array.unbind(),
        })
    }

    fn widen(&mut self, name: &str, leading: &[usize]) -> Result<()> {
        let before = self.shape.clone();
        self.shape.splice(0..0, std::iter::repeat_n(1, leading.len().saturating_sub(before.len())));
        for (common, &size) in self.shape.iter_mut().rev().zip(leading.iter().rev()) {
            if *common == 1 {
                *common = size;
            } else if size != 1 && size != *common {
                let (own, others) = (show_shape(leading), show_shape(&before));
                fail!(
                    Input,
                    "the leading axes of {name} must broadcast with those before it, {others}, got {own}"
                );
            }
        }
        Ok(())
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of items.
    #[inline]
    pub fn count(&self) -> usize {
        self.shape.iter().fold(1, |count, &size| count.saturating_mul(size))
    }

    /// The vectors that an argument gives to the items, once all arguments are included.
    #[inline]
    pub fn rows<'a>(&'a self, vectors: &'a Vectors) -> Rows<'a> {
        Rows::broadcast(vectors.data, vectors.width, &vectors.leading, &self.shape)
    }

    /// The vector that an argument gives to item `index`.
    pub fn item<'a>(&'a self, vectors: &'a Vectors, index: usize) -> &'a [f64] {
        self.rows(vectors).get(index)
    }

    /// The same error, saying which item it is about.
    pub fn blame(&self, index: usize, error: Error) -> Error {
        if self.shape.is_empty() {
            return error;
        }
        error.at(format_args!("for the item{}", show_index(index, &self.shape)))
    }

    /// A fresh array of shape `(..., item_shape)`. `fill` gets its entries, zeroed.
    #[inline]
    pub fn output<'py>(
        &self,
        py: Python<'py>,
        item_shape: &[usize],
        fill: impl FnOnce(&mut [f64]) -> PyResult<()>,
    ) -> PyResult<Output<'py>> {
        let joined;
        let shape = if self.shape.is_empty() {
            item_shape
        } else {
            joined = [&self.shape, item_shape].concat();
            &joined
        };
        output(py, shape, fill)
    }

    /// Runs `work`, of `cost` link visits an item, without the interpreter and with a progress bar if that pays.
    #[inline]
    pub fn run(
        &self,
        py: Python<'_>,
        cost: usize,
        mut work: impl FnMut(Poll) -> Result<()> + Send,
    ) -> PyResult<()> {
        match self.count().saturating_mul(cost) {
            0..BRIEF_WORK => Ok(work(&mut |_| Ok(()))?),
            visits => run_detached(py, visits, &mut work),
        }
    }

    /// An array of shape `(..., item_shape)` whose items `fill(scratch, index, zeros)` writes, each for `cost`
    /// link visits. Each thread makes its own `scratch`.
    pub fn map<'py, S>(
        &self,
        py: Python<'py>,
        item_shape: &[usize],
        (cost, threads): (usize, Threads),
        scratch: impl Fn() -> S + Sync,
        fill: impl Fn(&mut S, usize, &mut [f64]) -> Result<()> + Sync,
    ) -> PyResult<Output<'py>> {
        let size = item_shape.iter().product::<usize>().max(1);
        let fill = |own: &mut S, index, item: &mut [f64]| {
            fill(own, index, item).map_err(|error| self.blame(index, error))
        };
        self.output(py, item_shape, |entries| {
            self.run(py, cost, |poll| match self.count() {
                1 if !entries.is_empty() => fill(&mut scratch(), 0, entries),
                _ => threads.fill(entries, [size, cost.max(1)], poll, &scratch, fill),
            })
        })
    }
}

fn run_detached(
    py: Python<'_>,
    visits: usize,
    work: &mut (dyn FnMut(Poll) -> Result<()> + Send),
) -> PyResult<()> {
    if visits < WORK_FOR_A_BAR {
        long_call::run(py, None, work)
    } else {
        long_call::run_with_bar(py, "batch", work)
    }
}
