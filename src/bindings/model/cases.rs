//! Running a skeleton's computation on each of the states and loads that a call gives.

use numpy::{PyArrayMethods, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::PySkeleton;
use super::arguments::{Argument, by_body, positions, rates};
use crate::batch::{Case, Cases, Query, Rows, Scratch, Threads};
use crate::bindings::array::{as_floats, plain_vector};
use crate::bindings::batch::widest;
use crate::bindings::broadcast::{BRIEF_WORK, Batch, Vectors, thread_limit};
use crate::bindings::output::{Output, copy_out, output};
use crate::error::{Error, Result};
use crate::fail;
use crate::kinematics::Frames;
use crate::model::{LARGEST_VALUE, Model, Site};
use crate::real::all_below;
use crate::tree::Tree;

/// The arguments of a query, as they came.
#[derive(Clone, Copy)]
pub struct Request<'a, 'py> {
    pub q: Argument<'a, 'py>,
    pub v: Option<Argument<'a, 'py>>,
    /// The torques, or for inverse dynamics the accelerations.
    pub given: Option<Argument<'a, 'py>>,
    pub wrenches: Option<Argument<'a, 'py>>,
    pub muscle_forces: Option<Argument<'a, 'py>>,
    pub threads: Option<Argument<'a, 'py>>,
}

impl<'a, 'py> Request<'a, 'py> {
    #[inline]
    pub fn at(q: Argument<'a, 'py>, threads: Option<Argument<'a, 'py>>) -> Self {
        Self { q, v: None, given: None, wrenches: None, muscle_forces: None, threads }
    }

    /// The answers, of shape `(..., item_shape)`.
    #[inline]
    pub fn answer(
        &self,
        skeleton: &'a PySkeleton,
        query: Query,
        item_shape: &[usize],
    ) -> PyResult<Output<'py>> {
        let (model, forward) = (&*skeleton.model, matches!(query, Query::Forward { .. }));
        let pulled = self.muscle_forces.is_some();
        if !(pulled || forward && model.has_closures())
            && let Some(case) = self.plain_case(skeleton)
        {
            let mut is_sound = true;
            let answer = output(self.q.py(), item_shape, |answer| {
                query.answer(model, skeleton.scratch().get(), case, answer);
                is_sound = match query {
                    // Every entry of `v` and `given` reaches the answer through sums and products.
                    Query::Forward { .. } | Query::Inverse { .. } => all_below(answer, f64::INFINITY),
                    // Some of these answers are large, and arguments of this size cannot make them overflow.
                    _ => {
                        self.v.is_none()
                            || all_below(case.v, LARGEST_VALUE) && all_below(case.given, LARGEST_VALUE)
                    }
                };
                Ok(())
            });
            if is_sound {
                return answer;
            }
        }
        let mut call = Call::new(skeleton, self.q, self.threads)?;
        if let Some(v) = self.v {
            let name = if matches!(query, Query::Forward { .. }) { "tau" } else { "a" };
            call.moving(v, self.given, name)?.loaded(self.wrenches)?;
        }
        if !pulled {
            return call.answer(query, item_shape);
        }
        call.tensed(self.muscle_forces)?.map_by_muscle(item_shape, |scratch, case, tensions, answer| {
            scratch.with_paths(model, case, (tensions, forward), |scratch, case, torques| {
                query.answer(model, scratch, case, answer);
                if !forward {
                    answer.iter_mut().zip(torques).for_each(|(needed, given)| *needed -= given);
                }
            });
            Ok(())
        })
    }

    /// One state of a small skeleton, if it came in plain vectors. Only `q` is checked.
    ///
    /// This is a short path, which leaves all else, and every error, to [`Call`].
    #[inline(always)]
    pub fn plain_case(&self, skeleton: &'a PySkeleton) -> Option<Case<'a>> {
        let model = &*skeleton.model;
        if self.wrenches.is_some() || model.visits() >= BRIEF_WORK {
            return None;
        }
        thread_limit(self.threads).ok()?;
        let vector = |value: Option<Argument<'a, 'py>>| {
            value.map_or(Some(&skeleton.zeros[..]), |value| plain_vector(value, model.nv))
        };
        let case = Case {
            q: plain_vector(self.q, model.nq)?,
            v: vector(self.v)?,
            given: vector(self.given)?,
            wrenches: &[],
        };
        model.check_position(case.q, "q").ok().map(|_| case)
    }
}

/// The checked arguments of a call.
pub struct Call<'a, 'py> {
    py: Python<'py>,
    skeleton: &'a PySkeleton,
    threads: Threads,
    batch: Batch,
    q: Vectors<'static>,
    v: Option<Vectors<'static>>,
    given: Option<Vectors<'static>>,
    wrenches: Vec<(Site, Vectors<'static>)>,
    /// A number for each muscle.
    by_muscle: Option<Vectors<'static>>,
}

impl<'a, 'py> Call<'a, 'py> {
    #[inline]
    pub fn new(skeleton: &'a PySkeleton, q: Argument<'_, 'py>, threads: Option<Argument>) -> PyResult<Self> {
        let (py, threads, mut batch) = (q.py(), thread_limit(threads)?, Batch::default());
        let q = positions(&mut batch, &skeleton.model, q, "q")?;
        Ok(Self {
            py,
            skeleton,
            threads,
            batch,
            q,
            v: None,
            given: None,
            wrenches: Vec::new(),
            by_muscle: None,
        })
    }

    /// Adds the velocities, and the named torques or accelerations, which are zero if they are left out.
    #[inline]
    pub fn moving(
        &mut self,
        v: Argument,
        given: Option<Argument>,
        name: &'static str,
    ) -> PyResult<&mut Self> {
        let model = &self.skeleton.model;
        self.v = Some(rates(&mut self.batch, model, v, "v")?);
        if let Some(given) = given {
            self.given = Some(rates(&mut self.batch, model, given, name)?);
        }
        Ok(self)
    }

    #[inline]
    pub fn loaded(&mut self, wrenches: Option<Argument>) -> PyResult<&mut Self> {
        if let Some(mapping) = wrenches {
            for (site, array) in by_body(&self.skeleton.model, Some(mapping), "wrenches")? {
                let array = copy_out(self.py, &array.shape, &array.data)?;
                self.wrenches.push((site, self.batch.include(&array, "wrenches", &[6])?));
            }
        }
        Ok(self)
    }

    /// Adds an argument with a number within `bounds` for each muscle, or one number for all.
    pub fn by_muscle(
        &mut self,
        value: Option<Argument>,
        name: &'static str,
        bounds: [f64; 2],
    ) -> PyResult<&mut Self> {
        let (Some(value), muscles) = (value, &self.skeleton.model.elements.muscles) else { return Ok(self) };
        let mut array = as_floats(value, name)?;
        if array.ndim() == 0 {
            array = copy_out(value.py(), &[muscles.len()], &vec![array.to_vec()?[0]; muscles.len()])?;
        }
        let vectors = self.batch.include(&array, name, &[muscles.len()])?;
        vectors.check_each(|values, name| {
            let [low, high] = bounds;
            let Some(index) = values.iter().position(|value| !(low..=high).contains(value)) else {
                return Ok(());
            };
            let expected = if high == f64::MAX { "finite".into() } else { format!("from {low} to {high}") };
            fail!(
                Input,
                "{name} must be {expected}, got {} for muscle '{}'",
                values[index],
                muscles[index].name
            )
        })?;
        self.by_muscle = Some(vectors);
        Ok(self)
    }

    /// Adds the argument `muscle_forces`.
    pub fn tensed(&mut self, forces: Option<Argument>) -> PyResult<&mut Self> {
        self.by_muscle(forces, "muscle_forces", [f64::MIN, f64::MAX])
    }

    #[inline]
    fn with_cases<R>(&self, work: impl FnOnce(&Cases) -> R) -> R {
        let zeros = if self.v.is_some() { &self.skeleton.zeros[..] } else { &[] };
        let [v, given] = [&self.v, &self.given].map(|vectors| {
            vectors.as_ref().map_or(Rows::new(zeros, zeros.len()), |vectors| self.batch.rows(vectors))
        });
        let mut wrenches = Vec::new();
        for (site, vectors) in &self.wrenches {
            wrenches.push((*site, self.batch.rows(vectors)));
        }
        work(&Cases { q: self.batch.rows(&self.q), v, given, wrenches: &wrenches })
    }

    /// The answers to a query, of shape `(..., item_shape)`.
    fn answer(&self, query: Query, item_shape: &[usize]) -> PyResult<Output<'py>> {
        let (model, size) = (&*self.skeleton.model, item_shape.iter().product::<usize>());
        let (batch, threads, skeleton) = (&self.batch, self.threads, self.skeleton);
        batch.output(self.py, item_shape, |answers| {
            if answers.is_empty() {
                return Ok(());
            }
            let moving = self.v.is_some();
            let brief = batch.count().saturating_mul(model.visits()) < BRIEF_WORK;
            self.with_cases(|cases| {
                batch.run(self.py, cost(model, size), |poll| {
                    if brief || answers.len() == size {
                        let mut scratch = skeleton.scratch();
                        for index in 0..batch.count() {
                            let answer = &mut answers[index * size..][..size];
                            cases.with(index, |case| query.answer(model, scratch.get(), case, answer));
                        }
                    } else {
                        query.answer_all(model, cases, (answers, size), (threads, widest()), poll)?;
                    }
                    if moving && !all_below(answers, f64::INFINITY) {
                        let index = answers.iter().position(|entry| !entry.is_finite()).unwrap_or(0) / size;
                        return Err(batch.blame(index, not_finite(model, cases.q.get(index))));
                    }
                    Ok(())
                })
            })
        })
    }

    /// An array of shape `(..., item_shape)` that `fill` writes for each case, with finite entries.
    pub fn map(
        &self,
        item_shape: &[usize],
        fill: impl Fn(&mut Scratch, Case, &mut [f64]) -> Result<()> + Sync,
    ) -> PyResult<Output<'py>> {
        self.map_by_muscle(item_shape, |scratch, case, _, item| fill(scratch, case, item))
    }

    /// Like [`Self::map`], and `fill` also gets the numbers of [`Self::by_muscle`], or none.
    pub fn map_by_muscle(
        &self,
        item_shape: &[usize],
        fill: impl Fn(&mut Scratch, Case, &[f64], &mut [f64]) -> Result<()> + Sync,
    ) -> PyResult<Output<'py>> {
        let (skeleton, model) = (self.skeleton, &*self.skeleton.model);
        let by_muscle = self.by_muscle.as_ref().map_or(Rows::new(&[], 0), |vectors| self.batch.rows(vectors));
        self.with_cases(|cases| {
            self.batch.map(
                self.py,
                item_shape,
                (cost(model, item_shape.iter().product()), self.threads),
                || skeleton.scratch(),
                |own, index, item| {
                    cases.with(index, |case| fill(own.get(), case, by_muscle.get(index), item))?;
                    if all_below(item, f64::INFINITY) {
                        Ok(())
                    } else {
                        Err(not_finite(model, cases.q.get(index)))
                    }
                },
            )
        })
    }
}

/// The link visits that an answer of `size` entries is worth.
fn cost(model: &Model, size: usize) -> usize {
    (model.visits() + model.elements.muscles.len()).max(size / 16)
}

/// Explains a result that is not finite although the arguments were.
#[cold]
pub fn not_finite(model: &Model, q: &[f64]) -> Error {
    let mut tree = Tree::new(model);
    tree.factor_mass(model, &Frames::at(model, q));
    let mut outermost_first = model.links.iter().rev().flat_map(|link| link.freedoms());
    Error::Input(match outermost_first.find(|&freedom| tree.pivot(freedom).is_nan()) {
        Some(freedom) => {
            format!(
                "the mass matrix is singular at this q: {} moves no inertia",
                model.describe_freedom(freedom)
            )
        }
        None => {
            "the result overflows; expected velocities and forces of a size that a skeleton can have".into()
        }
    })
}
