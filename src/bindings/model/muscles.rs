//! The skeleton's methods about its muscles.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;

use super::PySkeleton;
use super::arguments::Argument;
use super::cases::Call;
use crate::bindings::output::Output;
use crate::element::Muscle;
use crate::kinematics::Frames;
use crate::model::Model;
use crate::muscle::Pull;
use crate::path::{Trace, drawn_points};

/// What is doubtful about a muscle at some position.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Doubt {
    Buried,
    TooShort,
}

/// The doubts that the cases of one call raise, each with the index of its muscle.
#[derive(Default)]
struct Doubts(Mutex<BTreeSet<(Doubt, usize)>>);

impl Doubts {
    #[inline]
    fn note(&self, doubt: Doubt, muscle: usize, holds: bool) {
        if holds {
            self.0.lock().unwrap_or_else(PoisonError::into_inner).insert((doubt, muscle));
        }
    }

    fn equilibrium(&self, index: usize, muscle: &Muscle, trace: &Trace, rate: f64, activation: f64) -> Pull {
        self.note(Doubt::Buried, index, trace.buried && muscle.route.strict);
        self.note(Doubt::TooShort, index, !muscle.law.rigid && muscle.law.is_too_short(trace.length));
        muscle.law.equilibrium(activation, trace.length, rate)
    }

    /// Gives a warning for each kind, and passes the answer on.
    fn warn<'py>(self, model: &Model, answer: Output<'py>) -> PyResult<Output<'py>> {
        let doubts = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        let texts = [
            (
                Doubt::Buried,
                "a point of the path lies inside its wrap, so the path goes straight through that",
            ),
            (
                Doubt::TooShort,
                "the path is shorter than the slack tendon and the shortest fibre together, so the fibre has no \
                 equilibrium; it is left at its shortest, without force",
            ),
        ];
        for (kind, text) in texts {
            let named = doubts
                .iter()
                .filter(|doubt| doubt.0 == kind)
                .map(|doubt| &model.elements.muscles[doubt.1].name);
            let names: Vec<String> = named.map(|name| format!("'{name}'")).collect();
            if !names.is_empty() {
                let message =
                    format!("muscle{} {}: {text}", if names.len() > 1 { "s" } else { "" }, names.join(", "));
                answer.py().import("condyle.errors")?.call_method1("_warn", (message,))?;
            }
        }
        Ok(answer)
    }
}

#[pymethods]
impl PySkeleton {
    /// The muscles' names, in the order in which they were listed.
    #[getter]
    fn muscle_names(&self) -> Vec<&str> {
        self.model.elements.muscles.iter().map(|muscle| muscle.name.as_str()).collect()
    }

    /// A name for each entry of the state `z`: for each muscle `name.activation` and, if its tendon is elastic,
    /// `name.fiber_length`.
    #[getter]
    fn state_names(&self) -> Vec<String> {
        self.model.state_names.clone()
    }

    /// The length of each muscle's path, `(..., muscles)`, in metres.
    #[pyo3(signature = (q, *, threads=None))]
    fn muscle_lengths<'py>(&self, q: Argument<'_, 'py>, threads: Option<Argument>) -> PyResult<Output<'py>> {
        let (model, doubts) = (&*self.model, Doubts::default());
        let lengths =
            Call::new(self, q, threads)?.map(&[model.elements.muscles.len()], |scratch, case, lengths| {
                scratch.paths(model).each_muscle(model, [case.q, &[]], |index, _, trace, _| {
                    doubts.note(
                        Doubt::Buried,
                        index,
                        trace.buried && model.elements.muscles[index].route.strict,
                    );
                    lengths[index] = trace.length;
                });
                Ok(())
            })?;
        doubts.warn(model, lengths)
    }

    /// The negative slopes of `muscle_lengths`, `(..., muscles, nv)`: tensions `f` give the torques `f @ moment_arms(q)`.
    ///
    /// A coupling is followed: its share stands in its leader's column, and the follower's is zero.
    #[pyo3(signature = (q, *, threads=None))]
    fn moment_arms<'py>(&self, q: Argument<'_, 'py>, threads: Option<Argument>) -> PyResult<Output<'py>> {
        let (model, doubts) = (&*self.model, Doubts::default());
        let arms = Call::new(self, q, threads)?.map(
            &[model.elements.muscles.len(), model.nv],
            |scratch, case, arms| {
                let note = |index, trace: &Trace| {
                    doubts.note(
                        Doubt::Buried,
                        index,
                        trace.buried && model.elements.muscles[index].route.strict,
                    )
                };
                scratch.paths(model).moment_arms(model, case.q, arms, note);
                Ok(())
            },
        )?;
        doubts.warn(model, arms)
    }

    /// The tendon forces `(..., muscles)` in newtons, with the fibres in equilibrium.
    ///
    /// `activation` is `(..., muscles)` or one number, from 0 to 1. A fibre and its elastic tendon share the path's
    /// rate so that they stay in equilibrium.
    #[pyo3(signature = (q, v, activation, *, threads=None))]
    fn muscle_forces<'py>(
        &self,
        q: Argument<'_, 'py>,
        v: Argument,
        activation: Argument,
        threads: Option<Argument>,
    ) -> PyResult<Output<'py>> {
        let (model, doubts, mut call) = (&*self.model, Doubts::default(), Call::new(self, q, threads)?);
        call.moving(v, None, "")?.by_muscle(Some(activation), "activation", [0.0, 1.0])?;
        let forces =
            call.map_by_muscle(&[model.elements.muscles.len()], |scratch, case, activations, forces| {
                scratch.paths(model).each_muscle(model, [case.q, case.v], |index, muscle, trace, rate| {
                    forces[index] =
                        doubts.equilibrium(index, muscle, trace, rate, activations[index]).tension.force;
                });
                Ok(())
            })?;
        doubts.warn(model, forces)
    }

    /// The state `z` that `state_names` names, `(..., states)`, with the fibres in equilibrium as in `muscle_forces`.
    ///
    /// By default the skeleton is at rest, and each muscle has its `initial_activation`.
    #[pyo3(signature = (q, v=None, activation=None, *, threads=None))]
    fn initial_state<'py>(
        &self,
        q: Argument<'_, 'py>,
        v: Option<Argument>,
        activation: Option<Argument>,
        threads: Option<Argument>,
    ) -> PyResult<Output<'py>> {
        let (model, doubts, mut call) = (&*self.model, Doubts::default(), Call::new(self, q, threads)?);
        if let Some(v) = v {
            call.moving(v, None, "")?;
        }
        call.by_muscle(activation, "activation", [0.0, 1.0])?;
        let size = model.resting_state.len();
        let state = call.map_by_muscle(&[size], |scratch, case, activations, z| {
            z.copy_from_slice(&model.resting_state);
            scratch.paths(model).each_muscle(model, [case.q, case.v], |index, muscle, trace, rate| {
                let own = &muscle.law.activation;
                let activation = own.bounded(*activations.get(index).unwrap_or(&own.initial));
                let state =
                    [activation, doubts.equilibrium(index, muscle, trace, rate, activation).fibre_length];
                z[muscle.state..][..muscle.states()].copy_from_slice(&state[..muscle.states()]);
            });
            Ok(())
        })?;
        doubts.warn(model, state)
    }

    /// The names of the muscles and ligaments that have a point inside a wrap at the joints' neutral positions.
    fn _buried_paths(&self) -> Vec<&str> {
        let (model, mut trace) = (&*self.model, Trace::default());
        let frames = Frames::at(model, &model.neutral);
        let names = self
            .muscle_names()
            .into_iter()
            .chain(model.elements.ligaments.iter().map(|each| each.name.as_str()));
        let buried = names.zip(model.routes()).filter(|(_, route)| {
            trace.follow(route, &frames.links, &model.neutral);
            trace.buried
        });
        buried.map(|(name, _)| name).collect()
    }

    /// For each line of `_path_points`: its index among the muscles and then the ligaments, and where its points
    /// start and stop. A path has a line for each of its branches.
    fn _path_lines(&self) -> Vec<[usize; 3]> {
        let mut lines: Vec<[usize; 3]> = Vec::new();
        for (index, route) in self.model.routes().enumerate() {
            for strand in &route.strands {
                let start = lines.last().map_or(0, |line| line[2]);
                lines.push([index, start, start + drawn_points(strand)]);
            }
        }
        lines
    }

    /// The points of all paths in the world, `(..., points, 3)`. Their number is the same at every `q`: what a path
    /// does not touch repeats a neighbour.
    #[pyo3(signature = (q, *, threads=None))]
    fn _path_points<'py>(&self, q: Argument<'_, 'py>, threads: Option<Argument>) -> PyResult<Output<'py>> {
        let (model, count) = (&*self.model, self._path_lines().last().map_or(0, |line| line[2]));
        Call::new(self, q, threads)?.map(&[count, 3], |scratch, case, points| {
            let (paths, mut points) = (scratch.paths(model), points.chunks_exact_mut(3));
            paths.frames.place(model, case.q);
            for route in model.routes() {
                for strand in &route.strands {
                    paths.trace.draw(route, strand, &paths.frames.links, case.q, |at| {
                        points.next().into_iter().for_each(|point| point.copy_from_slice(&at.to_array()));
                    });
                }
            }
            Ok(())
        })
    }
}
