//! The skeleton's methods that search for a position.

use pyo3::prelude::*;

use super::PySkeleton;
use super::arguments::{Argument, name_of, positions, rates};
use crate::bindings::array::{Array, RIGID_TOLERANCE};
use crate::bindings::broadcast::{BRIEF_WORK, Batch, thread_limit};
use crate::bindings::long_call;
use crate::bindings::output::{Output, copy_out};
use crate::error::{Poll, Result};
use crate::fail;
use crate::model::Model;
use crate::posing::{self, Effort, InverseKinematics, Target, Targets};
use crate::spatial::{Pose, Vec3};

/// The entries of `v` of the joints or coordinates that `hold` names.
fn held_freedoms(model: &Model, hold: Option<Argument>) -> PyResult<Vec<usize>> {
    let Some(hold) = hold else { return Ok(Vec::new()) };
    let names: Vec<String> = match hold.try_iter() {
        Ok(items) if hold.extract::<String>().is_err() => {
            items.map(|item| name_of(&item?, "each joint to hold")).collect::<PyResult<_>>()?
        }
        _ => vec![name_of(hold, "a joint to hold")?],
    };
    let mut freedoms = Vec::new();
    for name in names {
        match (model.joint_link(&name), model.coordinate_names().position(|known| known == name)) {
            (Ok(link), _) => freedoms.extend(model.links[link].freedoms()),
            (_, Some(freedom)) => freedoms.push(freedom),
            (Err(error), None) => return Err(error.at("hold").into()),
        }
    }
    Ok(freedoms)
}

/// One target in every frame: its name, its body, the point on that, and its values and weights by frame.
type GivenTarget<'py> = (String, String, [f64; 3], Bound<'py, PyAny>, Bound<'py, PyAny>);

fn read_target(model: &Model, (name, body, point, values, weights): GivenTarget) -> PyResult<Vec<Target>> {
    let site = model.site(Some(&body), Pose::from_translation(Vec3::from_slice(&point)))?;
    let (values, weights) = (Array::read(&values, &name)?, Array::read(&weights, "weights")?);
    let in_frame = |(frame, &weights): (usize, &[f64; 2])| {
        let pose = match values.shape[1..] {
            [3] => Pose::from_translation(Vec3::from_slice(&values.data[3 * frame..])),
            _ => values.pose_at(frame, RIGID_TOLERANCE)?,
        };
        Ok(Target { site, pose, weights })
    };
    Ok(weights.data.as_chunks().0.iter().enumerate().map(in_frame).collect::<Result<_>>()?)
}

#[pymethods]
impl PySkeleton {
    /// The joints' neutral positions, `(nq,)`, assembled: followers suit their leaders, and loops are closed.
    fn neutral<'py>(&self, py: Python<'py>) -> PyResult<Output<'py>> {
        let model = &*self.model;
        if !model.has_closures() {
            return copy_out(py, &[model.nq], &model.neutral);
        }
        copy_out(py, &[model.nq], &long_call::run(py, None, |poll| posing::neutral(model, poll))?)
    }

    /// The position `(..., nq)` nearest `q` that closes every loop and coupling.
    ///
    /// Nearness is the length of `difference`. The search is local, so a linkage keeps to the branch that
    /// `q` is nearest. `hold` names joints or coordinates that must not move; locked ones never do. Limits
    /// play no part. If nothing closes the loops, a `ModelError` names those that stay open.
    #[pyo3(signature = (q, *, hold=None, threads=None))]
    fn assemble<'py>(
        &self,
        q: Argument<'_, 'py>,
        hold: Option<Argument>,
        threads: Option<Argument>,
    ) -> PyResult<Output<'py>> {
        let (py, model, mut batch) = (q.py(), &*self.model, Batch::default());
        let (q, hold) = (positions(&mut batch, model, q, "q")?, held_freedoms(model, hold)?);
        let (threads, work) = (thread_limit(threads)?, batch.count() * BRIEF_WORK);
        batch.output(py, &[model.nq], |entries| {
            batch.run(py, BRIEF_WORK, |poll| {
                threads.share(
                    entries.chunks_mut(model.nq.max(1)),
                    work,
                    poll,
                    || (),
                    |_, index, item, tick| {
                        let closed = posing::assemble(model, batch.item(&q, index), &hold, &mut |_| tick(0));
                        item.copy_from_slice(&closed.map_err(|error| batch.blame(index, error))?);
                        tick(BRIEF_WORK)
                    },
                )
            })
        })
    }

    /// The velocity `(..., nv)` nearest `v` that keeps every loop, coupling and rolling contact at `q`.
    ///
    /// `hold` names joints or coordinates whose velocity must stay as given; locked ones always do.
    #[pyo3(signature = (q, v, *, hold=None, threads=None))]
    fn assemble_velocity<'py>(
        &self,
        q: Argument<'_, 'py>,
        v: Argument,
        hold: Option<Argument>,
        threads: Option<Argument>,
    ) -> PyResult<Output<'py>> {
        let (py, model, mut batch) = (q.py(), &*self.model, Batch::default());
        let (q, v) = (positions(&mut batch, model, q, "q")?, rates(&mut batch, model, v, "v")?);
        let hold = held_freedoms(model, hold)?;
        batch.map(
            py,
            &[model.nv],
            (BRIEF_WORK, thread_limit(threads)?),
            || (),
            |_, index, item| {
                item.copy_from_slice(&posing::assemble_velocity(
                    model,
                    batch.item(&q, index),
                    batch.item(&v, index),
                    &hold,
                )?);
                Ok(())
            },
        )
    }

    /// Positions `(frames, nq)`, errors `(frames,)` and whether each is a minimum.
    /// Each row of `starts` begins an equal run of frames.
    /// `options` are whether the starts were given, whether limits hold, and the tolerance.
    fn _inverse_kinematics<'py>(
        &self,
        targets: Vec<GivenTarget<'py>>,
        starts: Argument<'_, 'py>,
        hold: Option<Argument>,
        options: (bool, bool, f64),
    ) -> PyResult<(Output<'py>, Output<'py>, Vec<bool>)> {
        let (py, model, (given, limited, tolerance)) = (starts.py(), &*self.model, options);
        let targets: Vec<Vec<Target>> =
            targets.into_iter().map(|target| read_target(model, target)).collect::<PyResult<_>>()?;
        let (mut batch, hold) = (Batch::default(), held_freedoms(model, hold)?);
        let starts = positions(&mut batch, model, starts, "q0")?;
        let Some(frames) = targets.first().map(Vec::len) else {
            fail!(Input, "targets must name at least one body or marker, got none");
        };
        let run = frames / batch.count().max(1);

        let work = |poll: Poll<'_>| {
            let mut solver = InverseKinematics::new(model, &hold, limited, tolerance);
            let (mut q, mut all, mut errors, mut solved) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
            for frame in 0..frames {
                let mut effort = if given { Effort::Nearby } else { Effort::Anywhere };
                if frame % run == 0 {
                    q = batch.item(&starts, frame / run).to_vec();
                } else {
                    // A motion that has been met so far may be stuck; one that has not is merely noisy.
                    effort = if errors[frame - 1] <= tolerance { Effort::Nearby } else { Effort::Downhill };
                }
                let sites = targets.iter().map(|by_frame| by_frame[frame]).collect();
                let now = Targets { sites, coordinates: Vec::new() };
                let outcome =
                    solver.solve(&now, &mut q, effort, &mut |_| poll(frame as f64 / frames as f64))?;
                errors.push(outcome.error);
                solved.push(outcome.solved);
                all.extend_from_slice(&q);
            }
            Ok((all, errors, solved))
        };
        let (all, errors, solved) = long_call::run_with_bar(py, "inverse kinematics", work)?;
        Ok((copy_out(py, &[frames, model.nq], &all)?, copy_out(py, &[frames], &errors)?, solved))
    }
}
