//! The skeleton's methods that need no mass.

use pyo3::prelude::*;

use super::PySkeleton;
use super::arguments::{Argument, body_frame, positions, rates};
use crate::bindings::array::{Array, Output, copy_out};
use crate::bindings::broadcast::Batch;
use crate::kinematics::{Frames, point_jacobian};
use crate::minimal::Dynamics;
use crate::spatial::{Pose, Vec3};

impl PySkeleton {
    /// An array of shape `(..., item_shape)` that `fill` writes from the frames at each of the positions `q`.
    pub(super) fn map_frames<'py>(
        &self,
        q: Argument<'_, 'py>,
        item_shape: &[usize],
        fill: impl Fn(&Frames, &mut [f64]) + Sync,
    ) -> PyResult<Output<'py>> {
        let (py, model, mut batch) = (q.py(), &*self.model, Batch::default());
        let q = positions(&mut batch, model, q, "q")?;
        self.dynamics.with(
            || Dynamics::new(model),
            |scratch| {
                batch.map(py, item_shape, model.links.len(), |index, item| {
                    scratch.frames.place(model, batch.item(&q, index));
                    fill(&scratch.frames, item);
                    Ok(())
                })
            },
        )
    }
}

#[pymethods]
impl PySkeleton {
    fn _random_q<'py>(&self, py: Python<'py>, seed: u64) -> PyResult<Output<'py>> {
        copy_out(py, &[self.model.nq], &self.model.random_position(seed))
    }

    /// The position `(..., nq)` that is reached from `q` by moving at the velocity `dv`, `(..., nv)`, for unit time.
    fn integrate<'py>(&self, q: Argument<'_, 'py>, dv: Argument) -> PyResult<Output<'py>> {
        let (py, model, mut batch) = (q.py(), &*self.model, Batch::default());
        let (q, dv) = (positions(&mut batch, model, q, "q")?, rates(&mut batch, model, dv, "dv")?);
        batch.map(py, &[model.nq], model.links.len(), |index, item| {
            item.copy_from_slice(batch.item(&q, index));
            model.advance(item, batch.item(&dv, index), 1.0);
            model.check_position(item, "the position that dv leads to")
        })
    }

    /// The `dv`, `(..., nv)`, for which `integrate(q0, dv)` is `q1`. Quaternions take the shorter way.
    fn difference<'py>(&self, q0: Argument<'_, 'py>, q1: Argument) -> PyResult<Output<'py>> {
        let (py, model, mut batch) = (q0.py(), &*self.model, Batch::default());
        let (from, to) = (positions(&mut batch, model, q0, "q0")?, positions(&mut batch, model, q1, "q1")?);
        batch.map(py, &[model.nv], model.links.len(), |index, item| {
            model.difference(batch.item(&from, index), batch.item(&to, index), item);
            Ok(())
        })
    }

    /// The pose of each body in the world, `(..., bodies, 4, 4)`, in metres.
    fn body_poses<'py>(&self, q: Argument<'_, 'py>) -> PyResult<Output<'py>> {
        let sites = &self.model.body_sites;
        self.map_frames(q, &[sites.len(), 4, 4], |frames, poses| {
            for (site, pose) in sites.iter().zip(poses.chunks_exact_mut(16)) {
                pose.copy_from_slice(&frames.pose(site).to_rows());
            }
        })
    }

    /// The matrix `(..., 6, nv)` that maps `v` to the angular velocity of the named body and the velocity of a
    /// point on it, both in world axes. `point` is in the body's frame, in metres, and by default its origin.
    #[pyo3(signature = (q, body, point=None))]
    fn jacobian<'py>(
        &self,
        q: Argument<'_, 'py>,
        body: Argument,
        point: Option<Argument>,
    ) -> PyResult<Output<'py>> {
        let (model, mut site) = (&*self.model, body_frame(&self.model, body)?);
        if let Some(point) = point {
            site.pose =
                site.pose * Pose::from_translation(Vec3::from_slice(&Array::vector(point, "point", 3)?));
        }
        self.map_frames(q, &[6, model.nv], |frames, matrix| {
            point_jacobian(model, frames, site.link, frames.lever(&site), |freedom, twist| {
                for (row, entry) in twist.to_array().into_iter().enumerate() {
                    matrix[row * model.nv + freedom] = entry;
                }
            });
        })
    }
}
