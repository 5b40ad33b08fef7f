//! `condyle._core.trial`: tracking markers and sharing moments among muscles, frame by frame.

use pyo3::prelude::*;

use super::array::Array;
use super::broadcast::thread_limit;
use super::long_call;
use super::model::PySkeleton;
use super::model::arguments::Argument;
use super::output::{Output, copy_out};
use crate::closure::{Action, Rows};
use crate::error::{Poll, Result};
use crate::fail;
use crate::kinematics::Frames;
use crate::model::{Coordinate, Model, Site};
use crate::posing::{CoordinateTarget, Target, Targets, Tracker};
use crate::recruitment::Recruitment;
use crate::spatial::{Pose, Vec3};

/// Frames that share warm starts. It is fixed, so that results do not depend on the number of threads.
const RUN: usize = 32;

/// Markers and coordinates with their weights and their measured values.
#[pyclass(frozen, module = "condyle._core.trial")]
struct Measured {
    model: std::sync::Arc<Model>,
    limited: bool,
    sites: Vec<(Site, f64)>,
    coordinates: Vec<(Coordinate, f64)>,
    /// For each frame, three numbers for each site, NaN if it is not seen, then one for each coordinate.
    values: Vec<f64>,
    frames: usize,
}

impl Measured {
    fn targets(&self, frame: usize) -> Targets {
        let width = 3 * self.sites.len() + self.coordinates.len();
        let (points, values) = self.values[frame * width..][..width].split_at(3 * self.sites.len());
        let site = |(&(site, weight), point): (&(Site, f64), &[f64])| {
            let point = Some(Vec3::from_slice(point)).filter(|point| point.is_finite());
            let weights = [0.0, point.map_or(0.0, |_| weight)];
            Target { site, pose: Pose::from_translation(point.unwrap_or(Vec3::ZERO)), weights }
        };
        let coordinate = |(&(coordinate, weight), &value)| CoordinateTarget { coordinate, value, weight };
        Targets {
            sites: self.sites.iter().zip(points.chunks(3)).map(site).collect(),
            coordinates: self.coordinates.iter().zip(values).map(coordinate).collect(),
        }
    }

    fn position(&self, q: Argument, frame: usize) -> PyResult<Vec<f64>> {
        let q = Array::vector(q, "q", self.model.nq)?;
        self.model.check_position(&q, "q")?;
        if frame >= self.frames {
            fail!(Input, "there are {} frames, so none has the number {frame}", self.frames);
        }
        Ok(q)
    }
}

#[pymethods]
impl Measured {
    /// `markers` are `(body, position, weight)` and `coordinates` are `(name, weight)`.
    #[new]
    fn new(
        skeleton: &PySkeleton,
        markers: Vec<(String, [f64; 3], f64)>,
        coordinates: Vec<(String, f64)>,
        values: Argument,
        limited: bool,
    ) -> PyResult<Self> {
        let model = skeleton.model.clone();
        let site = |(body, position, weight): (String, [f64; 3], f64)| {
            Ok((model.site(Some(&body), Pose::from_translation(Vec3::from_slice(&position)))?, weight))
        };
        let sites: Vec<_> = markers.into_iter().map(site).collect::<Result<_>>()?;
        let coordinate = |(name, weight): (String, f64)| Ok((model.coordinate(&name)?, weight));
        let coordinates: Vec<_> = coordinates.into_iter().map(coordinate).collect::<Result<_>>()?;
        let values = Array::read_unchecked(values, "values")?;
        let frames = values.shape.first().copied().unwrap_or(0);
        values.require_shape(&[frames, 3 * sites.len() + coordinates.len()])?;
        Ok(Self { model, limited, sites, coordinates, values: values.data, frames })
    }

    /// Positions `(frames, nq)`, and whether each is solved. One that is not repeats the one before.
    fn track<'py>(&self, start: Argument<'_, 'py>) -> PyResult<(Output<'py>, Vec<bool>)> {
        let mut q = self.position(start, 0)?;
        let work = |poll: Poll<'_>| {
            let (mut tracker, mut all, mut solved) =
                (Tracker::new(&self.model, self.limited), vec![], vec![]);
            for frame in 0..self.frames {
                let done = frame as f64 / self.frames as f64;
                solved.push(tracker.follow(&self.targets(frame), &mut q, &mut |_| poll(done))?);
                all.extend_from_slice(&q);
            }
            Ok((all, solved))
        };
        let (all, solved) = long_call::run_with_bar(start.py(), "tracking markers", work)?;
        Ok((copy_out(start.py(), &[self.frames, self.model.nq], &all)?, solved))
    }

    /// The minimum of one frame that lies downhill from `start`.
    fn refine<'py>(&self, frame: usize, start: Argument<'_, 'py>) -> PyResult<Output<'py>> {
        let (mut q, mut tracker) = (self.position(start, frame)?, Tracker::new(&self.model, self.limited));
        long_call::run_attached(start.py(), |poll| tracker.refine(&self.targets(frame), &mut q, poll))?;
        copy_out(start.py(), &[q.len()], &q)
    }

    /// The entries of `v` that can change at `q` without moving any marker.
    fn unseen(&self, q: Argument) -> PyResult<Vec<usize>> {
        let q = self.position(q, 0)?;
        Ok(Tracker::new(&self.model, self.limited).unseen_freedoms(&self.targets(0), &q))
    }
}

/// The muscles' forces with rigid tendons at these path `lengths` and `rates`, `(frames, muscles)`:
/// `(frames, muscles, 2)`, what full activation adds and what there is without any.
#[pyfunction]
fn rigid_forces<'py>(
    skeleton: &PySkeleton,
    lengths: Argument<'_, 'py>,
    rates: Argument,
) -> PyResult<Output<'py>> {
    let (py, muscles) = (lengths.py(), &skeleton.model.elements.muscles);
    let (lengths, rates) = (Array::read(lengths, "lengths")?, Array::read(rates, "rates")?);
    let shape = [lengths.shape.first().copied().unwrap_or(0), muscles.len()];
    lengths.require_shape(&shape)?;
    rates.require_shape(&shape)?;
    let states = muscles.iter().cycle().zip(lengths.data.iter().zip(&rates.data));
    let forces: Vec<_> =
        states.map(|(muscle, (&length, &rate))| muscle.law.rigid_forces(1.0, length, rate)).collect();
    copy_out(py, &[shape[0], shape[1], 2], forces.as_flattened())
}

/// For each frame, the `x` within `bounds`, `(muscles, 2)`, that makes `|x|² + |moments − x @ columns|²` least.
/// `columns` is `(frames, muscles, rows)` and `moments` is `(frames, rows)`.
#[pyfunction]
fn recruit<'py>(
    columns: Argument<'_, 'py>,
    moments: Argument,
    bounds: Argument,
    threads: Option<Argument>,
) -> PyResult<Output<'py>> {
    let (py, threads) = (columns.py(), thread_limit(threads)?);
    let (columns, moments) =
        (Array::read(columns, "the muscles' moments")?, Array::read(moments, "moments")?);
    let bounds = Array::read_unchecked(bounds, "bounds")?;
    let [frames, muscles, rows] = columns.shape[..] else { fail!(Input, "columns must have three axes") };
    moments.require_shape(&[frames, rows])?;
    bounds.require_shape(&[muscles, 2])?;
    let bounds = bounds.data.as_chunks().0;
    if !bounds.iter().all(|[low, high]| low <= high) {
        fail!(Input, "bounds must be (low, high)");
    }
    let (mut all, size) = (vec![0.0; frames * muscles], muscles * rows);
    long_call::run(py, None, |poll| {
        let runs = all.chunks_mut(RUN * muscles.max(1));
        threads.share(
            runs,
            frames * size,
            poll,
            || (),
            |_, run, piece, tick| {
                let mut solver = Recruitment::new(bounds, rows);
                for (frame, x) in (run * RUN..).zip(piece.chunks_mut(muscles)) {
                    solver.solve(
                        &columns.data[frame * size..][..size],
                        &moments.data[frame * rows..][..rows],
                        x,
                    )?;
                }
                tick(RUN * size)
            },
        )
    })?;
    copy_out(py, &[frames, muscles], &all)
}

/// What a unit force in each row of the loops does at the positions `q`, `(frames, nq)`: its joint torques
/// `(frames, rows, nv)`, and its wrenches `(frames, rows, bodies, 6)`, in world axes at the bodies' origins.
#[pyfunction]
fn loop_forces<'py>(skeleton: &PySkeleton, q: Argument<'_, 'py>) -> PyResult<(Output<'py>, Output<'py>)> {
    let (py, model, q) = (q.py(), &*skeleton.model, Array::read(q, "q")?);
    let count = q.shape.first().copied().unwrap_or(0);
    q.require_shape(&[count, model.nq])?;
    let (mut frames, mut rows) = (Frames::new(model), Rows::new(model));
    let (height, bodies) = (rows.positional().len() - model.couplings.len(), model.bodies.len());
    let mut torques = vec![0.0; count * height * model.nv];
    let mut wrenches = vec![[0.0; 6]; count * height * bodies];
    for frame in 0..count {
        let q = &q.data[frame * model.nq..][..model.nq];
        frames.place(model, q);
        rows.place(model, &frames, q);
        for (index, row) in (frame * height..).zip(&rows.all[..height]) {
            row.add_gradient(model, &frames, &mut torques[index * model.nv..][..model.nv]);
            let Action::Links(ends) = row.action else { continue };
            for (link, wrench) in ends.into_iter().filter(|end| end.0 != model.world()) {
                let body = model.body_of_link[link];
                wrenches[index * bodies + body] =
                    wrench.force_from(-frames.lever(&model.body_sites[body])).to_array();
            }
        }
    }
    Ok((
        copy_out(py, &[count, height, model.nv], &torques)?,
        copy_out(py, &[count, height, bodies, 6], wrenches.as_flattened())?,
    ))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Measured>()?;
    module.add_function(wrap_pyfunction!(rigid_forces, module)?)?;
    module.add_function(wrap_pyfunction!(recruit, module)?)?;
    module.add_function(wrap_pyfunction!(loop_forces, module)?)
}
