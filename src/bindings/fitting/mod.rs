//! `condyle._core.fitting`. The Python layer has checked the options, and left out missing and repeated poses.

mod uncertainty;

use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::array::{Array, RIGID_TOLERANCE};
use super::long_call;
use super::output::{Output, copy_out};
use crate::error::{Poll, Result};
use crate::fail;
use crate::fit::{
    self, Baseline, Common, CurveShape, Fitted, Locator, Metric, Options, Penalty, Sample, Shape, Slide,
    SurfaceShape, Unit,
};
use crate::spatial::{Pose, Twist, Vec3};
use crate::spline::Basis;

/// The attributes of `condyle.fitting._problem.Problem`.
#[derive(FromPyObject)]
struct Problem<'py> {
    poses: Bound<'py, PyAny>,
    trials: Vec<usize>,
    frames: Vec<usize>,
    counts: Vec<f64>,
    q: Option<Bound<'py, PyAny>>,
    domain: Option<Vec<[f64; 2]>>,
    dof: usize,
    periodic: bool,
    controls: Option<Vec<usize>>,
    smoothing: Option<f64>,
    penalty: String,
    length_scale: Option<f64>,
    center: [f64; 3],
    robust: bool,
}

fn read_poses(value: &Bound<'_, PyAny>) -> PyResult<Vec<Pose>> {
    let array = Array::read(value, "poses")?;
    let count = array.leading(&[4, 4])?.iter().product();
    Ok((0..count).map(|index| array.pose_at(index, RIGID_TOLERANCE)).collect::<Result<_>>()?)
}

impl Problem<'_> {
    fn samples(&self) -> PyResult<Vec<Sample>> {
        let poses = read_poses(&self.poses)?;
        let (count, dof) = (poses.len(), self.dof);
        let ranges = self.domain.as_ref().map_or(dof, Vec::len);
        if !(1..=3).contains(&dof)
            || ranges != dof
            || [self.trials.len(), self.frames.len(), self.counts.len()] != [count; 3]
        {
            fail!(
                Input,
                "a fit needs 1 to 3 coordinates, a range for each, and a trial, a frame and a count for each pose"
            );
        }
        let sample = |k: usize| Sample {
            trial: self.trials[k],
            frame: self.frames[k],
            count: self.counts[k],
            ..Sample::new(poses[k], [0.0; 3])
        };
        let mut samples: Vec<Sample> = (0..count).map(sample).collect();
        if let Some(q) = &self.q {
            let q = Array::read(q, "q")?;
            q.require_shape(&[count, dof])?;
            samples
                .iter_mut()
                .zip(q.data.chunks(dof))
                .for_each(|(sample, q)| sample.q[..dof].copy_from_slice(q));
        }
        Ok(samples)
    }

    fn options(&self) -> Options {
        let center = Vec3::from_slice(&self.center);
        Options {
            given: self.domain.clone(),
            periodic: self.periodic,
            controls: self.controls.clone(),
            smoothing: self.smoothing,
            metric: self.length_scale.map(|length_scale| Metric { length_scale, center }),
            penalty: if self.penalty == "hessian" { Penalty::Hessian } else { Penalty::Jerk },
            robust: self.robust,
        }
    }
}

/// A spline as the arrays of its Python joint.
trait Exchanged: Shape + Send + Sync {
    fn read(control: &Bound<'_, PyAny>, bases: Vec<Basis>, base: Pose) -> PyResult<Self>;

    fn control_out<'py>(&self, py: Python<'py>) -> PyResult<Output<'py>>;
}

impl Exchanged for CurveShape {
    fn read(control: &Bound<'_, PyAny>, mut bases: Vec<Basis>, _: Pose) -> PyResult<Self> {
        Ok(Self::new(read_poses(control)?, bases.swap_remove(0))?)
    }

    fn control_out<'py>(&self, py: Python<'py>) -> PyResult<Output<'py>> {
        let frames: Vec<f64> = self.curve.frames().iter().flat_map(Pose::to_rows).collect();
        copy_out(py, &[frames.len() / 16, 4, 4], &frames)
    }
}

impl Exchanged for SurfaceShape {
    fn read(control: &Bound<'_, PyAny>, bases: Vec<Basis>, base: Pose) -> PyResult<Self> {
        let control = Array::read(control, "control")?;
        let points = control.data.chunks_exact(6).map(Twist::from_slice);
        Ok(Self::new(points.map(|point| Twist::new(point.linear, point.angular)).collect(), bases, base)?)
    }

    fn control_out<'py>(&self, py: Python<'py>) -> PyResult<Output<'py>> {
        let sizes: Vec<usize> = self.bases().iter().map(Basis::count).chain([6]).collect();
        copy_out(py, &sizes, Self::translations_first(&self.control).as_flattened())
    }
}

fn twists_out<'py>(py: Python<'py>, twists: impl IntoIterator<Item = Twist>) -> PyResult<Output<'py>> {
    let entries: Vec<f64> = twists.into_iter().flat_map(Twist::to_array).collect();
    copy_out(py, &[entries.len() / 6, 6], &entries)
}

/// What curves and surfaces have in common, as the keys of `Solution` in the stub.
fn describe<'py>(py: Python<'py>, fitted: &Fitted<impl Shape>) -> PyResult<Bound<'py, PyDict>> {
    let (samples, bases) = (&fitted.samples, fitted.shape.bases());
    let q: Vec<f64> = samples.iter().flat_map(|sample| &sample.q[..bases.len()]).copied().collect();
    let column = |entry: fn(&Sample) -> f64| {
        copy_out(py, &[samples.len()], &samples.iter().map(entry).collect::<Vec<_>>())
    };
    let result = PyDict::new(py);
    result.set_item("knots", bases.iter().map(|basis| basis.knots().to_vec()).collect::<Vec<_>>())?;
    result.set_item("q", copy_out(py, &[samples.len(), bases.len()], &q)?)?;
    result.set_item("trust", column(|sample| sample.trust)?)?;
    result.set_item("counts", column(Sample::weight)?)?;
    result.set_item("groups", column(|sample| sample.group as f64)?)?;
    result.set_item("blocks", fitted.blocks())?;
    result.set_item("folds", fitted.folds())?;
    let [covers_area, trial_covers_area] = fitted.areas();
    result.set_item("covers_area", covers_area)?;
    result.set_item("trial_covers_area", trial_covers_area)?;
    result.set_item("by_trials", fitted.by_trials)?;
    result.set_item("errors_last", fitted.errors_last)?;
    result.set_item("length_scale", fitted.metric.length_scale)?;
    result.set_item("center", fitted.metric.center.to_array())?;
    result.set_item("smoothing", fitted.smoothing)?;
    result.set_item("less_smoothing", fitted.less_smoothing)?;
    result.set_item("lengths", &fitted.lengths)?;
    Ok(result)
}

/// Fits a curve or a surface.
#[pyfunction]
#[pyo3(signature = (problem, progress=None))]
fn fit_spline<'py>(
    py: Python<'py>,
    problem: Problem<'py>,
    progress: Option<Py<PyAny>>,
) -> PyResult<Bound<'py, PyDict>> {
    let (samples, options, dof) = (problem.samples()?, problem.options(), problem.dof);
    let (result, control, base, unit) = if dof == 1 {
        let (fitted, unit) =
            long_call::run(py, progress.as_ref(), |poll| fit::fit_curve(samples, &options, poll))?;
        (describe(py, &fitted)?, fitted.shape.control_out(py)?, Pose::IDENTITY, unit)
    } else {
        let fitted =
            long_call::run(py, progress.as_ref(), |poll| fit::fit_surface(samples, dof, &options, poll))?;
        (describe(py, &fitted)?, fitted.shape.control_out(py)?, fitted.shape.base, None)
    };
    result.set_item("control", control)?;
    result.set_item("base", copy_out(py, &[4, 4], &base.to_rows())?)?;
    result.set_item("unit", unit.map_or("", unit_name))?;
    Ok(result)
}

fn unit_name(unit: Unit) -> &'static str {
    if unit == Unit::Radians { "rad" } else { "m" }
}

/// One coordinate for each of `frames` frames from all the bones; its extent; the leading bone; and the unit.
#[pyfunction]
#[pyo3(signature = (bones, frames, progress=None))]
fn common_coordinate<'py>(
    py: Python<'py>,
    bones: Vec<Problem<'py>>,
    frames: usize,
    progress: Option<Py<PyAny>>,
) -> PyResult<(Output<'py>, f64, usize, &'static str)> {
    if bones.is_empty() || bones.iter().flat_map(|bone| &bone.frames).any(|&frame| frame >= frames) {
        fail!(Input, "a complex needs at least one bone, and all poses must lie within its {frames} frames");
    }
    let (samples, options) =
        (bones.iter().map(Problem::samples).collect::<PyResult<Vec<_>>>()?, bones[0].options());
    let Common { q, extent, lead, unit } = long_call::run(py, progress.as_ref(), |poll| {
        fit::common_coordinate(&samples, frames, &options, poll)
    })?;
    Ok((copy_out(py, &[frames, 1], &q)?, extent, lead, unit_name(unit)))
}

fn each_residual(poses: &[Pose], poll: Poll<'_>, residual: impl Fn(&Pose) -> Twist) -> Result<Vec<Twist>> {
    poses.iter().map(|pose| poll(1.0).map(|()| residual(pose))).collect()
}

fn nearest_residuals(fitted: &Fitted<impl Shape>, poses: &[Pose], poll: Poll<'_>) -> Result<Vec<Twist>> {
    let locator = Locator::new(&fitted.shape, fitted.metric);
    each_residual(poses, poll, |pose| locator.locate(pose, None, 1e-9).1)
}

/// Fits a "slider", a "hinge", a "ball" or a "spline" of the problem's coordinates, and gives the residuals from it to other poses, `(N, 6)`.
#[pyfunction]
fn held_out<'py>(
    py: Python<'py>,
    problem: Problem<'py>,
    model: &str,
    poses: &Bound<'py, PyAny>,
) -> PyResult<Output<'py>> {
    let (samples, options, dof, poses) =
        (problem.samples()?, problem.options(), problem.dof, read_poses(poses)?);
    let residuals = long_call::run(py, None, |poll| match model {
        "spline" if dof == 1 => nearest_residuals(&fit::fit_curve(samples, &options, poll)?.0, &poses, poll),
        "spline" => nearest_residuals(&fit::fit_surface(samples, dof, &options, poll)?, &poses, poll),
        "slider" => {
            let joint = Slide::fit(&samples, options.metric.unwrap_or_default());
            each_residual(&poses, poll, |pose| joint.residual(pose))
        }
        _ => {
            let joint = Baseline::fit(&samples, model == "hinge", options.metric.unwrap_or_default(), poll)?;
            each_residual(&poses, poll, |pose| joint.residual(pose))
        }
    })?;
    twists_out(py, residuals)
}

/// The joint frames in the parent and in the child, `(2, 4, 4)`, of the best "ball", or "hinge" or "slider" on z.
#[pyfunction]
fn fit_baseline<'py>(py: Python<'py>, problem: Problem<'py>, model: &str) -> PyResult<Output<'py>> {
    let (samples, metric) = (problem.samples()?, problem.options().metric.unwrap_or_default());
    let frames = long_call::run(py, None, |poll| match model {
        "slider" => Ok(Slide::fit(&samples, metric)).map(|joint| [joint.in_parent, joint.in_child]),
        _ => Baseline::fit(&samples, model == "hinge", metric, poll)
            .map(|joint| [joint.in_parent, joint.in_child]),
    })?;
    copy_out(py, &[2, 4, 4], frames.map(|frame| frame.to_rows()).as_flattened())
}

/// Each of `count` trials' frames of the parent and of the child in those of the first, `(count, 2, 4, 4)`.
#[pyfunction]
#[pyo3(signature = (problem, count, progress=None))]
fn trial_offsets<'py>(
    py: Python<'py>,
    problem: Problem<'py>,
    count: usize,
    progress: Option<Py<PyAny>>,
) -> PyResult<Output<'py>> {
    let (samples, options, dof) = (problem.samples()?, problem.options(), problem.dof);
    if problem.trials.iter().any(|&trial| trial >= count) {
        fail!(Input, "every pose must belong to one of the {count} trials");
    }
    let offsets = long_call::run(py, progress.as_ref(), |poll| match dof {
        1 => fit::align_trials::<CurveShape>(&samples, count, dof, &options, poll),
        _ => fit::align_trials::<SurfaceShape>(&samples, count, dof, &options, poll),
    })?;
    copy_out(
        py,
        &[count, 2, 4, 4],
        &offsets.as_flattened().iter().flat_map(Pose::to_rows).collect::<Vec<_>>(),
    )
}

/// `log(inv(start) @ end)` for each pair of poses, `(N, 6)`.
#[pyfunction]
fn twists_between<'py>(start: &Bound<'py, PyAny>, end: &Bound<'py, PyAny>) -> PyResult<Output<'py>> {
    let pairs = read_poses(start)?.into_iter().zip(read_poses(end)?);
    twists_out(start.py(), pairs.map(|(start, end)| (start.inverse() * end).log()))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(fit_spline, module)?)?;
    module.add_function(wrap_pyfunction!(trial_offsets, module)?)?;
    module.add_function(wrap_pyfunction!(held_out, module)?)?;
    module.add_function(wrap_pyfunction!(fit_baseline, module)?)?;
    module.add_function(wrap_pyfunction!(common_coordinate, module)?)?;
    module.add_function(wrap_pyfunction!(uncertainty::refit, module)?)?;
    module.add_function(wrap_pyfunction!(uncertainty::plausible, module)?)?;
    module.add_function(wrap_pyfunction!(twists_between, module)?)
}
