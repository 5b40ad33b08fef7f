//! The skeleton's methods that need its mass.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use super::PySkeleton;
use super::arguments::{Argument, by_body, one_vector, positions, rates};
use crate::bindings::array::{Array, Output, copy_out, output};
use crate::bindings::broadcast::Batch;
use crate::error::Result;
use crate::fail;
use crate::forces::{Loads, potential_energy};
use crate::kinematics::Frames;
use crate::maximal;
use crate::minimal::{self, Dynamics, MassMatrix};
use crate::model::{Model, Path};
use crate::spatial::Wrench;

/// One item of a call that takes a state and loads.
struct Case<'a> {
    q: &'a [f64],
    v: &'a [f64],
    /// The third vector of the call, `tau` or `a`, which is zero if it was left out.
    given: &'a [f64],
    /// With zero torques.
    loads: Loads<'a>,
}

/// The arguments of such a call.
struct Call<'a, 'py> {
    q: Argument<'a, 'py>,
    v: Argument<'a, 'py>,
    given: Option<(Argument<'a, 'py>, &'a str)>,
    wrenches: Option<Argument<'a, 'py>>,
    passive: bool,
}

impl<'a, 'py> Call<'a, 'py> {
    fn new(q: Argument<'a, 'py>, v: Argument<'a, 'py>, tau: Option<Argument<'a, 'py>>) -> Self {
        Self { q, v, given: tau.map(|tau| (tau, "tau")), wrenches: None, passive: true }
    }

    /// An array of shape `(..., item_shape)` that `fill` writes for each case.
    fn map(
        self,
        skeleton: &PySkeleton,
        item_shape: &[usize],
        fill: impl Fn(&mut Dynamics, Case, &mut [f64]) -> Result<()> + Sync,
    ) -> PyResult<Output<'py>> {
        let (py, model, mut batch) = (self.q.py(), &*skeleton.model, Batch::default());
        let (q, v) = (positions(&mut batch, model, self.q, "q")?, rates(&mut batch, model, self.v, "v")?);
        let given = self.given.map(|(value, name)| rates(&mut batch, model, value, name)).transpose()?;
        let (mut wrenches, mut applied) = (Vec::new(), Vec::new());
        for (site, array) in by_body(model, self.wrenches, "wrenches")? {
            wrenches.push(batch.include(array, 6)?);
            applied.push((site, Wrench::ZERO));
        }
        let (zeros, passive) = (vec![0.0; model.nv], self.passive.then_some(&model.setpoints));
        skeleton.dynamics.with(
            || Dynamics::new(model),
            |scratch| {
                batch.map(py, item_shape, model.links.len(), |index, item| {
                    for ((_, wrench), vectors) in applied.iter_mut().zip(&wrenches) {
                        *wrench = Wrench::from_slice(batch.item(vectors, index));
                    }
                    let loads = Loads { torques: &zeros, wrenches: &applied, passive };
                    let given = given.as_ref().map_or(&zeros[..], |given| batch.item(given, index));
                    fill(
                        scratch,
                        Case { q: batch.item(&q, index), v: batch.item(&v, index), given, loads },
                        item,
                    )?;
                    require_finite(model, scratch, item)
                })
            },
        )
    }
}

/// Explains a result that is not finite although the arguments were.
fn require_finite(model: &Model, scratch: &mut Dynamics, result: &[f64]) -> Result<()> {
    if result.iter().fold(true, |all, entry| all & entry.is_finite()) {
        return Ok(());
    }
    scratch.tree.factor_mass(model, &scratch.frames);
    let mut outermost_first = model.links.iter().rev().flat_map(|link| link.freedoms());
    match outermost_first.find(|&freedom| scratch.tree.pivot(freedom).is_nan()) {
        Some(freedom) => fail!(
            Input,
            "the mass matrix is singular at this q: {} moves no inertia",
            model.describe_freedom(freedom)
        ),
        None => fail!(
            Input,
            "the result overflows; expected velocities and forces of a size that a skeleton can have"
        ),
    }
}

type Indices<'py> = Bound<'py, PyArray1<usize>>;

#[pymethods]
impl PySkeleton {
    /// The centre of mass in the world, `(..., 3)`, in metres.
    fn center_of_mass<'py>(&self, q: Argument<'_, 'py>) -> PyResult<Output<'py>> {
        if self.model.mass() == 0.0 {
            fail!(Model, "a skeleton without mass has no centre of mass");
        }
        self.map_frames(q, &[3], |frames, item| {
            item.copy_from_slice(&minimal::center_of_mass(&self.model, frames).to_array())
        })
    }

    /// The joint-space inertia `(..., nv, nv)`, armature included.
    fn mass_matrix<'py>(&self, q: Argument<'_, 'py>) -> PyResult<Output<'py>> {
        let (py, model, mut batch) = (q.py(), &*self.model, Batch::default());
        let q = positions(&mut batch, model, q, "q")?;
        self.mass_matrix.with(
            || MassMatrix::new(model),
            |scratch| {
                batch.map(py, &[model.nv, model.nv], model.links.len(), |index, matrix| {
                    scratch.compute(model, batch.item(&q, index), matrix);
                    Ok(())
                })
            },
        )
    }

    /// The accelerations `(..., nv)` under gravity and the joint torques `tau`, `(..., nv)`, in linear time.
    ///
    /// `wrenches` maps body names to `[torque; force]` in world axes, acting at the body's origin. `passive=False`
    /// leaves out springs, dampers and tethers. Loops and couplings hold. Limits, dry friction, contacts and motors
    /// act only in a simulation.
    #[pyo3(signature = (q, v, tau=None, *, wrenches=None, passive=true))]
    fn forward_dynamics<'py>(
        &self,
        q: Argument<'_, 'py>,
        v: Argument<'_, 'py>,
        tau: Option<Argument<'_, 'py>>,
        wrenches: Option<Argument<'_, 'py>>,
        passive: bool,
    ) -> PyResult<Output<'py>> {
        self.require_inertia()?;
        Call { wrenches, passive, ..Call::new(q, v, tau) }.map(self, &[self.model.nv], |scratch, case, a| {
            self.accelerate(scratch, case.q, case.v, &Loads { torques: case.given, ..case.loads }, a);
            Ok(())
        })
    }

    /// The joint torques `(..., nv)` that give the tree the accelerations `a`, `(..., nv)`.
    ///
    /// `wrenches` and `passive` are as in `forward_dynamics`. Loops and couplings carry none of the load.
    #[pyo3(signature = (q, v, a, *, wrenches=None, passive=true))]
    fn inverse_dynamics<'py>(
        &self,
        q: Argument<'_, 'py>,
        v: Argument<'_, 'py>,
        a: Argument<'_, 'py>,
        wrenches: Option<Argument<'_, 'py>>,
        passive: bool,
    ) -> PyResult<Output<'py>> {
        Call { q, v, given: Some((a, "a")), wrenches, passive }.map(
            self,
            &[self.model.nv],
            |scratch, case, tau| {
                scratch.inverse(&self.model, case.q, case.v, case.given, &case.loads, tau);
                Ok(())
            },
        )
    }

    /// The wrench `[torque; force]` of each body's parent on it, `(..., bodies, 6)`, in linear time.
    ///
    /// It is in the child's joint frame, for the motion of `forward_dynamics`, and includes the joint's own torques.
    #[pyo3(signature = (q, v, tau=None))]
    fn joint_reactions<'py>(
        &self,
        q: Argument<'_, 'py>,
        v: Argument<'_, 'py>,
        tau: Option<Argument<'_, 'py>>,
    ) -> PyResult<Output<'py>> {
        self.require_inertia()?;
        let model = &*self.model;
        Call::new(q, v, tau).map(self, &[model.bodies.len(), 6], |scratch, case, reactions| {
            self.accelerate(
                scratch,
                case.q,
                case.v,
                &Loads { torques: case.given, ..case.loads },
                &mut vec![0.0; model.nv],
            );
            for ((body, site), item) in
                model.bodies.iter().zip(&model.body_sites).zip(reactions.chunks_exact_mut(6))
            {
                let axes = scratch.frames.pose(site).rotation * body.in_child.rotation;
                item.copy_from_slice(&(axes.transpose() * scratch.reaction(site.link)).to_array());
            }
            Ok(())
        })
    }

    /// `inv(mass_matrix(q)) @ rhs` for vectors `rhs` of shape `(..., nv)`, in linear time.
    ///
    /// Locked coordinates count as free here, as they do in the mass matrix.
    fn solve_mass<'py>(&self, q: Argument<'_, 'py>, rhs: Argument) -> PyResult<Output<'py>> {
        self.require_inertia()?;
        let (py, model, mut batch) = (q.py(), &*self.model, Batch::default());
        let (q, rhs) = (positions(&mut batch, model, q, "q")?, rates(&mut batch, model, rhs, "rhs")?);
        let (mut scratch, mut factored_at) = (Dynamics::new(model), None);
        for (row, &armature) in scratch.tree.joint_rows.iter_mut().zip(&model.armature) {
            row[0] = armature;
        }
        batch.map(py, &[model.nv], model.links.len(), |index, solution| {
            let Dynamics { frames, tree, wrenches, twists, .. } = &mut scratch;
            let q = batch.item(&q, index);
            if factored_at.replace(q) != Some(q) {
                frames.place(model, q);
                tree.factor_mass(model, frames);
            }
            wrenches.fill(Wrench::ZERO);
            solution.copy_from_slice(batch.item(&rhs, index));
            tree.solve(model, frames, 0..model.links.len(), wrenches, solution, twists);
            require_finite(model, &mut scratch, solution)
        })
    }

    /// The kinetic and the potential energy, `(..., 2)`.
    fn _energy<'py>(&self, q: Argument<'_, 'py>, v: Argument<'_, 'py>) -> PyResult<Output<'py>> {
        let model = &*self.model;
        Call::new(q, v, None).map(self, &[2], |scratch, case, energy| {
            scratch.frames.place(model, case.q);
            scratch.frames.twists(model, case.v, &mut scratch.twists);
            energy[0] = minimal::kinetic_energy(model, &scratch.frames, &scratch.twists, case.v);
            energy[1] = potential_energy(model, &model.setpoints, &scratch.frames, case.q);
            Ok(())
        })
    }

    /// The total momentum `[angular; linear]`, `(..., 6)`, in world axes and about the world's origin.
    fn momentum<'py>(&self, q: Argument<'_, 'py>, v: Argument<'_, 'py>) -> PyResult<Output<'py>> {
        let model = &*self.model;
        Call::new(q, v, None).map(self, &[6], |scratch, case, momentum| {
            scratch.frames.place(model, case.q);
            scratch.frames.twists(model, case.v, &mut scratch.twists);
            momentum.copy_from_slice(&minimal::momentum(model, &scratch.frames, &scratch.twists).to_array());
            Ok(())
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
