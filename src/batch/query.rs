//! The kinematics and dynamics of one state or of many.

use super::lanes::{Job, Lanes};
use super::paths::Paths;
use super::threads::WORK_PER_TICK;
use super::{Rows, Threads, Width};
use crate::apart;
use crate::closure::Closures;
use crate::derivatives::Derivatives;
use crate::element::Loads;
use crate::error::{Poll, Result};
use crate::kinematics::{Frames, Places};
use crate::minimal::{self, Dynamics, ForwardDynamics, InverseDynamics, MassMatrix};
use crate::model::{Model, Site};
use crate::real::Real;
use crate::spatial::Wrench;
use crate::whole_body::{Term, WholeBody};

/// Larger answers are not found in lanes, whose copies of them would fall out of the cache.
const LARGEST_ANSWER_IN_LANES: usize = 1 << 14;
/// Larger answers take at most four lanes: copying them out is most of their cost, and eight make that slower.
const LARGEST_ANSWER_IN_WIDEST: usize = 256;

/// What to compute. `passive` says whether springs, dampers and tethers act.
#[derive(Clone, Copy, Debug)]
pub enum Query<'a> {
    /// A 4x4 matrix for each body.
    BodyPoses,
    CenterOfMass,
    /// Six rows for the origin of a site.
    Jacobian(&'a Site),
    MassMatrix,
    Forward {
        passive: bool,
    },
    Inverse {
        passive: bool,
    },
    WholeBody(Term<'a>),
}

/// One state and its loads. What a query does not need may be empty.
#[derive(Clone, Copy, Debug)]
pub struct Case<'a, T = f64> {
    pub q: &'a [T],
    pub v: &'a [T],
    /// The torques, or for inverse dynamics the accelerations.
    pub given: &'a [T],
    pub wrenches: &'a [(Site, Wrench<T>)],
}

impl<'a, T> Case<'a, T> {
    /// With `given` as the torques.
    #[inline(always)]
    pub fn loads(&self, model: &'a Model, passive: bool) -> Loads<'a, T> {
        Loads { torques: self.given, wrenches: self.wrenches, passive: passive.then_some(&model.setpoints) }
    }
}

/// A [`Case`] for each item of a batch.
#[derive(Clone, Copy, Debug)]
pub struct Cases<'a> {
    pub q: Rows<'a>,
    pub v: Rows<'a>,
    pub given: Rows<'a>,
    pub wrenches: &'a [(Site, Rows<'a>)],
}

impl Cases<'_> {
    #[inline]
    pub fn with<R>(&self, index: usize, work: impl FnOnce(Case) -> R) -> R {
        let mut wrenches = Vec::new();
        for (site, rows) in self.wrenches {
            wrenches.push((*site, Wrench::from_slice(rows.get(index))));
        }
        work(Case {
            q: self.q.get(index),
            v: self.v.get(index),
            given: self.given.get(index),
            wrenches: &wrenches,
        })
    }
}

/// For any query on one model. Each part is made when it is first needed.
#[derive(Debug)]
pub struct Scratch<T = f64> {
    frames: Option<Frames<T>>,
    places: Option<Places<T>>,
    mass_matrix: Option<MassMatrix<T>>,
    forward: Option<ForwardDynamics<T>>,
    inverse: Option<InverseDynamics<T>>,
    dynamics: Option<Dynamics>,
    closures: Option<Closures>,
    derivatives: Option<Box<Derivatives>>,
    paths: Option<Box<Paths>>,
    whole_body: Option<Box<WholeBody>>,
    zeros: Vec<T>,
}

impl<T: Real> Scratch<T> {
    pub fn new(model: &Model) -> Self {
        Self {
            frames: None,
            places: None,
            mass_matrix: None,
            forward: None,
            inverse: None,
            dynamics: None,
            closures: None,
            derivatives: None,
            paths: None,
            whole_body: None,
            zeros: vec![T::ZERO; model.nv],
        }
    }

    pub fn derivatives(&mut self, model: &Model) -> &mut Derivatives {
        self.derivatives.get_or_insert_with(|| Box::new(Derivatives::new(model)))
    }

    pub fn dynamics(&mut self, model: &Model) -> &mut Dynamics {
        self.dynamics.get_or_insert_with(|| Dynamics::new(model))
    }

    pub fn paths(&mut self, model: &Model) -> &mut Paths {
        self.paths.get_or_insert_with(|| Box::new(Paths::new(model)))
    }

    /// Calls `work` with the case to which the paths' wrenches are added, and with their torques on the coordinates.
    ///
    /// `tensions` are the muscles', or empty. If `given` holds torques, those of the paths are added to it too.
    pub fn with_paths<R>(
        &mut self,
        model: &Model,
        case: Case,
        (tensions, given_torques): (&[f64], bool),
        work: impl FnOnce(&mut Self, Case, &[f64]) -> R,
    ) -> R {
        if tensions.is_empty() {
            return work(self, case, &[]);
        }
        let mut paths = self.paths.take().unwrap_or_else(|| Box::new(Paths::new(model)));
        paths.load(model, case.q, tensions, case.wrenches);
        let mut loaded = Case { wrenches: &paths.wrenches, ..case };
        if given_torques {
            paths.torques.iter_mut().zip(case.given).for_each(|(sum, given)| *sum += given);
            loaded.given = &paths.torques;
        }
        let result = work(self, loaded, &paths.torques);
        self.paths = Some(paths);
        result
    }

    /// Finds the accelerations `a` with the closures, and returns the dynamics, which hold the reactions.
    pub fn closed_dynamics(&mut self, model: &Model, case: Case, passive: bool, a: &mut [f64]) -> &Dynamics {
        let dynamics = self.dynamics.get_or_insert_with(|| Dynamics::new(model));
        dynamics.forward(model, case.q, case.v, &case.loads(model, passive), a);
        if model.has_closures() {
            let closures = self.closures.get_or_insert_with(|| Closures::new(model));
            closures.correct(model, dynamics, case.q, case.v, a);
        }
        dynamics
    }
}

impl Query<'_> {
    /// Entries that are zero at every state are not written.
    #[inline]
    pub fn answer(self, model: &Model, scratch: &mut Scratch, case: Case, answer: &mut [f64]) {
        match self {
            Self::Forward { passive } if model.has_closures() => {
                scratch.closed_dynamics(model, case, passive, answer);
            }
            Self::WholeBody(term) => {
                let whole_body = scratch.whole_body.get_or_insert_with(|| Box::new(WholeBody::new(model)));
                whole_body.compute(model, term, [case.q, case.v, case.given], answer);
            }
            _ => self.answer_for_tree(model, scratch, case, answer),
        }
    }

    /// Whether [`Self::answer_for_tree`] gives the answer.
    fn fits_lanes(self, model: &Model) -> bool {
        match self {
            Self::Forward { .. } => !model.has_closures(),
            Self::WholeBody(_) => false,
            _ => true,
        }
    }

    fn answer_for_tree<T: Real>(
        self,
        model: &Model,
        scratch: &mut Scratch<T>,
        case: Case<T>,
        answer: &mut [T],
    ) {
        match self {
            Self::Forward { passive } => {
                let forward = scratch.forward.get_or_insert_with(|| ForwardDynamics::new(model));
                forward.compute(model, case.q, case.v, &case.loads(model, passive), answer)
            }
            Self::Inverse { passive } => {
                let inverse = scratch.inverse.get_or_insert_with(|| InverseDynamics::new(model));
                let loads = Loads { torques: &scratch.zeros, ..case.loads(model, passive) };
                inverse.compute(model, [case.q, case.v, case.given], &loads, answer);
            }
            Self::MassMatrix => scratch
                .mass_matrix
                .get_or_insert_with(|| MassMatrix::new(model))
                .compute(model, case.q, answer),
            Self::Jacobian(site) => {
                let linkage = model.linkage();
                let places = scratch.places.get_or_insert_with(|| Places::new(linkage));
                apart!(T, places.jacobian(linkage, case.q, linkage.locate(site), answer));
            }
            _ => {
                let frames = scratch.frames.get_or_insert_with(|| Frames::new(model));
                frames.place(model, case.q);
                apart!(T, self.read_off(model, frames, answer));
            }
        }
    }

    #[inline(always)]
    fn read_off<T: Real>(self, model: &Model, frames: &Frames<T>, answer: &mut [T]) {
        match self {
            Self::BodyPoses => {
                for (site, pose) in model.body_sites.iter().zip(answer.chunks_exact_mut(16)) {
                    pose.copy_from_slice(&frames.pose(site).to_rows());
                }
            }
            _ => answer.copy_from_slice(&minimal::center_of_mass(model, frames).to_array()),
        }
    }

    /// Fills `answers`, which come in as zeros, with `size` entries for each case.
    pub fn answer_all(
        self,
        model: &Model,
        cases: &Cases,
        (answers, size): (&mut [f64], usize),
        (threads, widest): (Threads, Width),
        poll: Poll,
    ) -> Result<()> {
        let fits_lanes = size <= LARGEST_ANSWER_IN_LANES && self.fits_lanes(model);
        let most = if !fits_lanes {
            1
        } else if size > LARGEST_ANSWER_IN_WIDEST {
            4
        } else {
            usize::MAX
        };
        let items = (answers.len() / size).min(most);
        let all = All { query: self, model, cases, answers, size, threads, poll };
        Width::for_items(items).min(widest).run(all)
    }
}

struct All<'a, 'p> {
    query: Query<'a>,
    model: &'a Model,
    cases: &'a Cases<'a>,
    answers: &'a mut [f64],
    size: usize,
    threads: Threads,
    poll: Poll<'p>,
}

impl Job for All<'_, '_> {
    type Output = Result<()>;

    fn one_by_one(self) -> Result<()> {
        let Self { query, model, cases, answers, size, threads, poll } = self;
        let answer = |scratch: &mut Scratch, index, answer: &mut [f64]| {
            cases.with(index, |case| query.answer(model, scratch, case, answer));
            Ok(())
        };
        threads.fill(answers, [size, model.visits()], poll, || Scratch::new(model), answer)
    }

    fn in_lanes<T: Lanes>(self) -> Result<()> {
        let Self { query, model, cases, answers, size, threads, poll } = self;
        let (count, run) =
            (answers.len() / size, WORK_PER_TICK.div_ceil(model.visits()).next_multiple_of(T::LANES));
        let (pieces, inputs) = (answers.chunks_mut(run * size), [cases.q, cases.v, cases.given]);
        let scratch = || {
            let wrenches: Vec<_> = cases.wrenches.iter().map(|(site, _)| (*site, Wrench::ZERO)).collect();
            (
                Scratch::<T>::new(model),
                inputs.map(|rows| vec![T::ZERO; rows.width()]),
                wrenches,
                vec![T::ZERO; size],
            )
        };
        threads.share(
            pieces,
            count.saturating_mul(model.visits()),
            poll,
            scratch,
            |own, number, piece, tick| {
                let (scratch, packed, wrenches, answer) = own;
                for (first, items) in
                    (number * run..).step_by(T::LANES).zip(piece.chunks_mut(T::LANES * size))
                {
                    // Spare lanes repeat the last item.
                    let index = |lane: usize| (first + lane).min(count - 1);
                    for (packed, rows) in packed.iter_mut().zip(&inputs) {
                        T::pack(packed, |lane| rows.get(index(lane)));
                    }
                    for ((_, wrench), (_, rows)) in wrenches.iter_mut().zip(cases.wrenches) {
                        let mut entries = [T::ZERO; 6];
                        T::pack(&mut entries, |lane| rows.get(index(lane)));
                        *wrench = Wrench::from_slice(&entries);
                    }
                    let [q, v, given] = &*packed;
                    query.answer_for_tree(model, scratch, Case { q, v, given, wrenches }, answer);
                    for (lane, item) in items.chunks_mut(size).enumerate() {
                        T::unpack(answer, lane, item);
                    }
                }
                tick(run * model.visits())
            },
        )
    }
}
