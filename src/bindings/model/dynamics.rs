//! The skeleton's methods that need its mass.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use super::PySkeleton;
use super::arguments::{Argument, one_vector, positions, rates};
use super::cases::{Call, Request, not_finite};
use crate::batch::{Case, Query};
use crate::bindings::array::Array;
use crate::bindings::broadcast::{Batch, thread_limit};
use crate::bindings::output::{Output, copy_out, output};
use crate::element::{Scene, potential_energy};
use crate::fail;
use crate::kinematics::Frames;
use crate::maximal;
use crate::minimal::{self, Dynamics};
use crate::model::Path;
use crate::real::all_below;
use crate::spatial::{Twist, Wrench};

type Indices<'py> = Bound<'py, PyArray1<usize>>;

impl PySkeleton {
    pub(super) fn require_mass(&self) -> PyResult<()> {
        if self.model.links.iter().all(|link| link.mass == 0.0) {
            fail!(Model, "a skeleton without mass has no centre of mass");
        }
        Ok(())
    }

    /// An array of shape `(..., N)` of sums over the links' frames and twists, at the states `[q, v]`.
    fn totals<'py, const N: usize>(
        &self,
        [q, v]: [Argument<'_, 'py>; 2],
        threads: Option<Argument>,
        sums: impl Fn(&Frames, &[Twist], Case) -> [f64; N] + Sync,
    ) -> PyResult<Output<'py>> {
        let model = &*self.model;
        Call::new(self, q, threads)?.moving(v, None, "")?.map(&[N], |scratch, case, item| {
            let Dynamics { frames, twists, .. } = scratch.dynamics(model);
            frames.place(model, case.q);
            frames.twists(model, case.v, twists);
            item.copy_from_slice(&sums(frames, twists, case));
            Ok(())
        })
    }
}

#[pymethods]
impl PySkeleton {
    /// The centre of mass in the world, `(..., 3)`, in metres.
    #[pyo3(signature = (q, *, threads=None))]
    fn center_of_mass<'py>(
        &self,
        q: Argument<'_, 'py>,
        threads: Option<Argument<'_, 'py>>,
    ) -> PyResult<Output<'py>> {
        self.require_mass()?;
        Request::at(q, threads).answer(self, Query::CenterOfMass, &[3])
    }

    /// The joint-space inertia `(..., nv, nv)`, armature included.
    #[pyo3(signature = (q, *, threads=None))]
    fn mass_matrix<'py>(
        &self,
        q: Argument<'_, 'py>,
        threads: Option<Argument<'_, 'py>>,
    ) -> PyResult<Output<'py>> {
        Request::at(q, threads).answer(self, Query::MassMatrix, &[self.model.nv; 2])
    }

    /// The accelerations `(..., nv)` under gravity and the joint torques `tau`, `(..., nv)`, in linear time.
    ///
    /// `wrenches` maps body names to `[torque; force]` in world axes, acting at the body's origin. `passive=False`
    /// leaves out springs, dampers, tethers and ligaments. Muscles pull only with the given `muscle_forces`,
    /// `(..., muscles)` in newtons. Loops and couplings hold. Limits, dry friction, contacts and motors act only in
    /// a simulation.
    #[pyo3(signature = (q, v, tau=None, *, wrenches=None, passive=true, muscle_forces=None, threads=None))]
    #[allow(clippy::too_many_arguments)]
    fn forward_dynamics<'py>(
        &self,
        q: Argument<'_, 'py>,
        v: Argument<'_, 'py>,
        tau: Option<Argument<'_, 'py>>,
        wrenches: Option<Argument<'_, 'py>>,
        passive: bool,
        muscle_forces: Option<Argument<'_, 'py>>,
        threads: Option<Argument<'_, 'py>>,
    ) -> PyResult<Output<'py>> {
        self.require_inertia()?;
        let request = Request { q, v: Some(v), given: tau, wrenches, muscle_forces, threads };
        request.answer(self, Query::Forward { passive }, &[self.model.nv])
    }

    /// The joint torques `(..., nv)` that give the tree the accelerations `a`, `(..., nv)`.
    ///
    /// `wrenches`, `passive` and `muscle_forces` are as in `forward_dynamics`. Loops and couplings carry none of
    /// the load.
    #[pyo3(signature = (q, v, a, *, wrenches=None, passive=true, muscle_forces=None, threads=None))]
    #[allow(clippy::too_many_arguments)]
    fn inverse_dynamics<'py>(
        &self,
        q: Argument<'_, 'py>,
        v: Argument<'_, 'py>,
        a: Argument<'_, 'py>,
        wrenches: Option<Argument<'_, 'py>>,
        passive: bool,
        muscle_forces: Option<Argument<'_, 'py>>,
        threads: Option<Argument<'_, 'py>>,
    ) -> PyResult<Output<'py>> {
        let request = Request { q, v: Some(v), given: Some(a), wrenches, muscle_forces, threads };
        request.answer(self, Query::Inverse { passive }, &[self.model.nv])
    }

    /// The wrench `[torque; force]` of each body's parent on it, `(..., bodies, 6)`, in linear time.
    ///
    /// It is in the child's joint frame, and includes the joint's own torques. The motion is that of
    /// `forward_dynamics` with the same arguments, or else the accelerations `a`, for which loops carry none of the
    /// load. With `muscle_forces`, it is what is left for the joint's surfaces to bear.
    #[pyo3(signature = (q, v, tau=None, *, a=None, wrenches=None, muscle_forces=None, threads=None))]
    #[allow(clippy::too_many_arguments)]
    fn joint_reactions<'py>(
        &self,
        q: Argument<'_, 'py>,
        v: Argument,
        tau: Option<Argument>,
        a: Option<Argument>,
        wrenches: Option<Argument>,
        muscle_forces: Option<Argument>,
        threads: Option<Argument>,
    ) -> PyResult<Output<'py>> {
        let (model, mut call, forward) = (&*self.model, Call::new(self, q, threads)?, a.is_none());
        if forward {
            self.require_inertia()?;
            call.moving(v, tau, "tau")?;
        } else if tau.is_none() {
            call.moving(v, a, "a")?;
        } else {
            fail!(Input, "give tau or a, not both: the accelerations already fix the joints' torques");
        }
        call.loaded(wrenches)?.tensed(muscle_forces)?;
        call.map_by_muscle(&[model.bodies.len(), 6], |scratch, case, tensions, reactions| {
            scratch.with_paths(model, case, (tensions, forward), |scratch, case, _| {
                // The accelerations or torques, which are not wanted, fit where the reactions will go.
                let spare = &mut reactions[..model.nv];
                let dynamics = if forward {
                    scratch.closed_dynamics(model, case, true, spare)
                } else {
                    let dynamics = scratch.dynamics(model);
                    dynamics.react_to(model, [case.q, case.v, case.given], &case.loads(model, true), spare);
                    dynamics
                };
                for ((body, site), item) in
                    model.bodies.iter().zip(&model.body_sites).zip(reactions.chunks_exact_mut(6))
                {
                    let axes = dynamics.frames.pose(site).rotation * body.in_child.rotation;
                    item.copy_from_slice(&(axes.transpose() * dynamics.reaction(site.link)).to_array());
                }
            });
            Ok(())
        })
    }

    /// `inv(mass_matrix(q)) @ rhs` for vectors `rhs` of shape `(..., nv)`.
    #[pyo3(signature = (q, rhs, threads))]
    fn _solve_mass<'py>(
        &self,
        q: Argument<'_, 'py>,
        rhs: Argument,
        threads: Option<Argument>,
    ) -> PyResult<Output<'py>> {
        self.require_inertia()?;
        let (py, model, mut batch) = (q.py(), &*self.model, Batch::default());
        let (q, rhs) = (positions(&mut batch, model, q, "q")?, rates(&mut batch, model, rhs, "rhs")?);
        let scratch = || {
            let mut dynamics = Dynamics::new(model);
            for (row, &armature) in dynamics.tree.joint_rows.iter_mut().zip(&model.armature) {
                row[0] = armature;
            }
            (dynamics, None)
        };
        let effort = (model.visits(), thread_limit(threads)?);
        batch.map(py, &[model.nv], effort, scratch, |(dynamics, factored_at), index, solution| {
            let Dynamics { frames, tree, wrenches, twists, .. } = dynamics;
            let q = batch.item(&q, index);
            if factored_at.replace(q.as_ptr()) != Some(q.as_ptr()) {
                frames.place(model, q);
                tree.factor_mass(model, frames);
            }
            wrenches.fill(Wrench::ZERO);
            solution.copy_from_slice(batch.item(&rhs, index));
            tree.solve(model, frames, wrenches, solution, twists);
            if all_below(solution, f64::INFINITY) { Ok(()) } else { Err(not_finite(model, q)) }
        })
    }

    /// The kinetic and the potential energy, `(..., 2)`.
    #[pyo3(signature = (q, v, threads=None))]
    fn _energy<'py>(
        &self,
        q: Argument<'_, 'py>,
        v: Argument<'_, 'py>,
        threads: Option<Argument>,
    ) -> PyResult<Output<'py>> {
        let model = &*self.model;
        self.totals([q, v], threads, |frames, twists, case| {
            let (q, z) = (case.q, &[][..]);
            let potential =
                potential_energy(&Scene { model, frames, q, z, setpoints: &model.setpoints, stage: None });
            [minimal::kinetic_energy(model, frames, twists, case.v), potential]
        })
    }

    /// The total momentum `[angular; linear]`, `(..., 6)`, in world axes and about the world's origin.
    #[pyo3(signature = (q, v, *, threads=None))]
    fn momentum<'py>(
        &self,
        q: Argument<'_, 'py>,
        v: Argument<'_, 'py>,
        threads: Option<Argument>,
    ) -> PyResult<Output<'py>> {
        self.totals([q, v], threads, |frames, twists, _| {
            minimal::momentum(&self.model, frames, twists).to_array()
        })
    }

    /// The height of the constraint Jacobian, and the rows, columns and values of its entries.
    fn _constraint_entries<'py>(
        &self,
        q: Argument<'_, 'py>,
    ) -> PyResult<(usize, Indices<'py>, Indices<'py>, Bound<'py, PyArray1<f64>>)> {
        let (py, q) = (q.py(), one_vector(q, "q", self.model.nq)?);
        self.model.check_position(&q, "q")?;
        let matrix = py.detach(|| maximal::constraint_jacobian(&self.model, &Frames::at(&self.model, &q)));
        Ok((
            matrix.height,
            matrix.rows.into_pyarray(py),
            matrix.columns.into_pyarray(py),
            matrix.values.into_pyarray(py),
        ))
    }

    /// Hakenberg's dense system `(A, b)` at one state, as a reference: `A` is `(6n, 6n)` for `n` hinges and balls.
    ///
    /// The unknowns are `(c, d)` for each joint, in the order of the bodies; a free root has none. The parent feels
    /// the force `c` at the joint and the torque `cross(axis, d)`, in world axes, and the child their opposites.
    /// `A` has rank `5 * hinges + 3 * balls`, so solve it by least squares.
    #[pyo3(signature = (q, v, tau=None))]
    fn constraint_system<'py>(
        &self,
        q: Argument<'_, 'py>,
        v: Argument,
        tau: Option<Argument>,
    ) -> PyResult<(Output<'py>, Output<'py>)> {
        let (py, model) = (q.py(), &*self.model);
        let (q, v) = (one_vector(q, "q", model.nq)?, Array::vector(v, "v", model.nv)?);
        model.check_position(&q, "q")?;
        let tau = tau.map_or(Ok(vec![0.0; model.nv]), |tau| Array::vector(tau, "tau", model.nv))?;
        let size = 6 * model.links.iter().filter(|link| link.path != Path::Free).count();
        let mut right = vec![0.0; size];
        let matrix = output(py, &[size, size], |entries| {
            Ok(py.detach(|| maximal::constraint_system(model, &q, &v, &tau, entries, &mut right))?)
        })?;
        Ok((matrix, copy_out(py, &[size], &right)?))
    }
}
