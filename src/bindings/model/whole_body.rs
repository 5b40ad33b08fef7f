//! The skeleton's terms for whole-body control and for identifying inertias.

use pyo3::prelude::*;

use super::PySkeleton;
use super::arguments::Argument;
use super::cases::Request;
use super::kinematics::point_site;
use crate::batch::Query;
use crate::bindings::output::Output;
use crate::whole_body::Term;

#[pymethods]
impl PySkeleton {
    /// Each body's angular velocity and the velocity of its origin, `(..., bodies, 6)`, in world axes.
    #[pyo3(signature = (q, v, *, threads=None))]
    fn body_velocities<'py>(
        &self,
        q: Argument<'_, 'py>,
        v: Argument<'_, 'py>,
        threads: Option<Argument<'_, 'py>>,
    ) -> PyResult<Output<'py>> {
        let request = Request { v: Some(v), ..Request::at(q, threads) };
        request.answer(self, Query::WholeBody(Term::Velocities), &[self.model.bodies.len(), 6])
    }

    /// The rates of `body_velocities` under the accelerations `a`, `(..., bodies, 6)`. Gravity is not added.
    #[pyo3(signature = (q, v, a, *, threads=None))]
    fn body_accelerations<'py>(
        &self,
        q: Argument<'_, 'py>,
        v: Argument<'_, 'py>,
        a: Argument<'_, 'py>,
        threads: Option<Argument<'_, 'py>>,
    ) -> PyResult<Output<'py>> {
        let request = Request { v: Some(v), given: Some(a), ..Request::at(q, threads) };
        request.answer(self, Query::WholeBody(Term::Accelerations), &[self.model.bodies.len(), 6])
    }

    /// The rate of `jacobian(q, body, point)` at the velocity `v`, `(..., 6, nv)`.
    ///
    /// The point's acceleration is in the last three entries of `jacobian @ a + jacobian_rate @ v`.
    #[pyo3(signature = (q, v, body, point=None, *, threads=None))]
    fn jacobian_rate<'py>(
        &self,
        q: Argument<'_, 'py>,
        v: Argument<'_, 'py>,
        body: Argument,
        point: Option<Argument>,
        threads: Option<Argument<'_, 'py>>,
    ) -> PyResult<Output<'py>> {
        let (site, request) = (point_site(&self.model, body, point)?, Request::at(q, threads));
        let query = Query::WholeBody(Term::JacobianRate(&site));
        Request { v: Some(v), ..request }.answer(self, query, &[6, self.model.nv])
    }

    /// The matrix `(..., 3, nv)` that maps `v` to the velocity of `center_of_mass`.
    #[pyo3(signature = (q, *, threads=None))]
    fn com_jacobian<'py>(
        &self,
        q: Argument<'_, 'py>,
        threads: Option<Argument<'_, 'py>>,
    ) -> PyResult<Output<'py>> {
        self.require_mass()?;
        Request::at(q, threads).answer(self, Query::WholeBody(Term::ComJacobian), &[3, self.model.nv])
    }

    /// The matrix `(..., 6, nv)` that maps `v` to the momentum `[angular; linear]` about the centre of mass, in
    /// world axes.
    #[pyo3(signature = (q, *, threads=None))]
    fn centroidal_matrix<'py>(
        &self,
        q: Argument<'_, 'py>,
        threads: Option<Argument<'_, 'py>>,
    ) -> PyResult<Output<'py>> {
        self.require_mass()?;
        Request::at(q, threads).answer(self, Query::WholeBody(Term::Centroidal), &[6, self.model.nv])
    }

    /// The matrix `C`, `(..., nv, nv)`, for which `C @ v` are the Coriolis and centrifugal torques, and `C + C.T` is
    /// the rate of the mass matrix.
    #[pyo3(signature = (q, v, *, threads=None))]
    fn coriolis_matrix<'py>(
        &self,
        q: Argument<'_, 'py>,
        v: Argument<'_, 'py>,
        threads: Option<Argument<'_, 'py>>,
    ) -> PyResult<Output<'py>> {
        let request = Request { v: Some(v), ..Request::at(q, threads) };
        request.answer(self, Query::WholeBody(Term::Coriolis), &[self.model.nv; 2])
    }

    /// The matrix `(..., nv, 10 * bodies)` that maps the bodies' inertias to the torques of
    /// `inverse_dynamics(q, v, a, passive=False)`, less those of the armature.
    ///
    /// Each body has `m`, `m * com`, and the entries xx, xy, yy, xz, yz and zz of its inertia about its own origin,
    /// all in its own frame.
    #[pyo3(signature = (q, v, a, *, threads=None))]
    fn regressor<'py>(
        &self,
        q: Argument<'_, 'py>,
        v: Argument<'_, 'py>,
        a: Argument<'_, 'py>,
        threads: Option<Argument<'_, 'py>>,
    ) -> PyResult<Output<'py>> {
        let request = Request { v: Some(v), given: Some(a), ..Request::at(q, threads) };
        request.answer(
            self,
            Query::WholeBody(Term::Regressor),
            &[self.model.nv, 10 * self.model.bodies.len()],
        )
    }
}
