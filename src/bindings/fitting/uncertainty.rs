//! Variations of a finished fit.

use pyo3::prelude::*;

use super::{Exchanged, Problem, read_poses};
use crate::bindings::array::Array;
use crate::bindings::long_call;
use crate::bindings::output::{Output, copy_out};
use crate::fail;
use crate::fit::{Coordinates, CurveShape, Finished, Posterior, SurfaceShape};
use crate::spatial::Pose;
use crate::spline::Basis;

/// The attributes of `condyle.fitting._problem.Solved`.
#[derive(FromPyObject)]
pub struct Solved<'py> {
    problem: Problem<'py>,
    control: Bound<'py, PyAny>,
    knots: Vec<Vec<f64>>,
    base: Bound<'py, PyAny>,
}

impl Solved<'_> {
    fn finished<S: Exchanged>(&self) -> PyResult<Finished<S>> {
        let (samples, options) = (self.problem.samples()?, self.problem.options());
        if self.knots.len() != self.problem.dof || samples.is_empty() {
            fail!(Input, "a finished fit needs poses, and knots for each coordinate");
        }
        let basis = |knots: &Vec<f64>| {
            Basis::with_count(knots.len().saturating_sub(4), knots.clone(), 4, options.periodic)
        };
        let bases = self.knots.iter().map(basis).collect::<Result<_, _>>()?;
        let base = read_poses(&self.base)?.first().copied().unwrap_or(Pose::IDENTITY);
        Ok(Finished {
            shape: S::read(&self.control, bases, base)?,
            samples,
            metric: options.metric.unwrap_or_default(),
            penalty: options.penalty,
            smoothing: options.smoothing.unwrap_or(0.0),
        })
    }

    fn resampled<S: Exchanged>(
        &self,
        groups: &[usize],
        draws: &[&[f64]],
        places: &[Coordinates],
    ) -> PyResult<Vec<Pose>> {
        let mut fit = self.finished::<S>()?;
        fit.samples.iter_mut().zip(groups).for_each(|(sample, &group)| sample.group = group);
        long_call::run(self.control.py(), None, |poll| fit.resampled(draws, places, poll))
    }
}

/// The poses at `q`, `(draws, places, 4, 4)`, of fits in which each group counts as a row of `draws` says.
#[pyfunction]
pub fn refit<'py>(
    fit: Solved<'py>,
    groups: Vec<usize>,
    draws: &Bound<'py, PyAny>,
    q: &Bound<'py, PyAny>,
) -> PyResult<Output<'py>> {
    let (py, dof) = (q.py(), fit.problem.dof);
    let (draws, q) = (Array::read(draws, "draws")?, Array::read(q, "q")?);
    let size = groups.iter().max().map_or(1, |last| last + 1);
    let shape = [draws.leading(&[size])?, q.leading(&[dof])?, &[4, 4]].concat();
    let draws: Vec<&[f64]> = draws.data.chunks(size).collect();
    let places: Vec<Coordinates> =
        q.data.chunks(dof).map(|q| [0, 1, 2].map(|k| q.get(k).map_or(0.0, |&x| x))).collect();
    let poses = match dof {
        1 => fit.resampled::<CurveShape>(&groups, &draws, &places),
        _ => fit.resampled::<SurfaceShape>(&groups, &draws, &places),
    }?;
    copy_out(py, &shape, &poses.iter().flat_map(Pose::to_rows).collect::<Vec<_>>())
}

/// `count` draws from the joint posterior of some bones' fits: in each, the controls of every bone.
#[pyfunction]
pub fn plausible<'py>(
    py: Python<'py>,
    bones: Vec<Solved<'py>>,
    widening: Vec<f64>,
    count: usize,
    seed: u64,
) -> PyResult<Vec<Vec<Output<'py>>>> {
    if bones.is_empty() || widening.len() != bones.len() {
        fail!(Input, "expected at least one bone, and a widening for each");
    }
    match bones[0].problem.dof {
        1 => draws::<CurveShape>(py, &bones, &widening, count, seed),
        _ => draws::<SurfaceShape>(py, &bones, &widening, count, seed),
    }
}

fn draws<'py, S: Exchanged>(
    py: Python<'py>,
    bones: &[Solved<'py>],
    widening: &[f64],
    count: usize,
    seed: u64,
) -> PyResult<Vec<Vec<Output<'py>>>> {
    let bones: Vec<Finished<S>> = bones.iter().map(Solved::finished).collect::<PyResult<_>>()?;
    let draws: Vec<Vec<S>> = long_call::run(py, None, |poll| {
        let mut posterior = Posterior::new(&bones, widening, seed, poll)?;
        (0..count).map(|index| poll(index as f64 / count as f64).map(|()| posterior.draw())).collect()
    })?;
    draws.iter().map(|shapes| shapes.iter().map(|shape| shape.control_out(py)).collect()).collect()
}
