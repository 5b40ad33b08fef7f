//! The skeleton's methods that need no mass.

use pyo3::prelude::*;

use super::PySkeleton;
use super::arguments::{Argument, body_frame, positions, rates};
use super::cases::Request;
use crate::batch::Query;
use crate::bindings::array::{Array, plain_vector};
use crate::bindings::broadcast::{Batch, thread_limit};
use crate::bindings::output::{Output, copy_out};
use crate::model::{Model, Site};
use crate::spatial::Vec3;

#[pymethods]
impl PySkeleton {
    fn _random_q<'py>(&self, py: Python<'py>, seed: u64) -> PyResult<Output<'py>> {
        copy_out(py, &[self.model.nq], &self.model.random_position(seed))
    }

    /// The position `(..., nq)` that is reached from `q` by moving at the velocity `dv`, `(..., nv)`, for unit time.
    #[pyo3(signature = (q, dv, *, threads=None))]
    fn integrate<'py>(
        &self,
        q: Argument<'_, 'py>,
        dv: Argument,
        threads: Option<Argument>,
    ) -> PyResult<Output<'py>> {
        let (py, model, mut batch) = (q.py(), &*self.model, Batch::default());
        let (q, dv) = (positions(&mut batch, model, q, "q")?, rates(&mut batch, model, dv, "dv")?);
        batch.map(
            py,
            &[model.nq],
            (model.visits(), thread_limit(threads)?),
            || (),
            |_, index, item| {
                item.copy_from_slice(batch.item(&q, index));
                model.advance(item, batch.item(&dv, index), 1.0);
                model.check_position(item, "the position that dv leads to")
            },
        )
    }

    /// The `dv`, `(..., nv)`, for which `integrate(q0, dv)` is `q1`. Quaternions take the shorter way.
    #[pyo3(signature = (q0, q1, *, threads=None))]
    fn difference<'py>(
        &self,
        q0: Argument<'_, 'py>,
        q1: Argument,
        threads: Option<Argument>,
    ) -> PyResult<Output<'py>> {
        let (py, model, mut batch) = (q0.py(), &*self.model, Batch::default());
        let (from, to) = (positions(&mut batch, model, q0, "q0")?, positions(&mut batch, model, q1, "q1")?);
        batch.map(
            py,
            &[model.nv],
            (model.visits(), thread_limit(threads)?),
            || (),
            |_, index, item| {
                model.difference(batch.item(&from, index), batch.item(&to, index), item);
                Ok(())
            },
        )
    }

    /// The pose of each body in the world, `(..., bodies, 4, 4)`, in metres.
    #[pyo3(signature = (q, *, threads=None))]
    fn body_poses<'py>(
        &self,
        q: Argument<'_, 'py>,
        threads: Option<Argument<'_, 'py>>,
    ) -> PyResult<Output<'py>> {
        Request::at(q, threads).answer(self, Query::BodyPoses, &[self.model.bodies.len(), 4, 4])
    }

    /// The matrix `(..., 6, nv)` that maps `v` to the angular velocity of the named body and the velocity of a
    /// point on it, both in world axes. `point` is in the body's frame, in metres, and by default its origin.
    #[pyo3(signature = (q, body, point=None, *, threads=None))]
    fn jacobian<'py>(
        &self,
        q: Argument<'_, 'py>,
        body: Argument,
        point: Option<Argument>,
        threads: Option<Argument<'_, 'py>>,
    ) -> PyResult<Output<'py>> {
        let site = point_site(&self.model, body, point)?;
        Request::at(q, threads).answer(self, Query::Jacobian(&site), &[6, self.model.nv])
    }
}

/// The site that the arguments `body` and `point` stand for.
#[inline]
pub(super) fn point_site(model: &Model, body: Argument, point: Option<Argument>) -> PyResult<Site> {
    let mut site = body_frame(model, body)?;
    if let Some(point) = point {
        site.pose.translation = match plain_vector(point, 3).map(Vec3::from_slice) {
            Some(point) if point.is_finite() => site.pose * point,
            _ => site.pose * Vec3::from_slice(&Array::vector(point, "point", 3)?),
        };
    }
    Ok(site)
}
