//! The shadow of [`crate::step::implicit::paths`] and of their crossing.

use super::system::System;
use crate::derivatives::tape::Var;
use crate::kinematics::Frames;
use crate::model::{Model, Route};
use crate::path::{Trace, Varied};
use crate::real::Real;
use crate::rows::{End, Source};
use crate::spatial::Wrench;
use crate::step::implicit::crossing::worst;
use crate::step::implicit::newton::Newton;
use crate::tolerances::STILL;

#[derive(Clone, Copy, Debug, Default)]
struct Path {
    length: Var,
    shortening: Var,
    last: [Var; 2],
}

/// Its lists are those of the step's own, entry for entry.
#[derive(Clone, Debug, Default)]
pub struct Paths {
    paths: Vec<Path>,
    arms: Vec<Var>,
    folded: Vec<Var>,
    /// Per entry of `v`, the slope by its leader.
    slopes: Vec<Var>,
    /// Each limb's part of the matrix.
    limbs: Vec<Vec<Var>>,
    trace: Trace,
    varied: Varied<Var>,
    /// The path in hand, counted from 1, and how many guesses of this stage came before this one.
    index: usize,
    guesses: usize,
}

/// A guess's frames, its `q` and its `u*`.
pub type Guess<'a> = (&'a Frames<Var>, &'a [Var], &'a [Var]);

/// Adds torques on entries of `v` to `ends`, with one end for each joint.
fn list_ends(model: &Model, torques: impl Iterator<Item = (usize, Var)>) -> Vec<(End, Wrench<Var>)> {
    let mut ends: Vec<(End, [Var; 6])> = Vec::new();
    for (freedom, torque) in torques {
        let link = model.link_of_freedom[freedom];
        let place = ends.iter().position(|end| end.0 == End::Joint(link)).unwrap_or(ends.len());
        ends.resize(ends.len().max(place + 1), (End::Joint(link), [Var::ZERO; 6]));
        ends[place].1[freedom - model.links[link].v] += torque;
    }
    ends.into_iter().map(|(end, torques)| (end, Wrench::from_slice(&torques))).collect()
}

impl Paths {
    pub fn begin_stage(&mut self) {
        self.guesses = 0;
    }

    pub fn begin_guess(&mut self, model: &Model, newton: &Newton, q: &[Var]) {
        let known = &newton.placed.paths;
        self.index = 0;
        self.paths.resize(known.paths.len(), Path::default());
        self.arms.resize(known.arms.len(), Var::ZERO);
        self.folded.resize(known.folded.len(), Var::ZERO);
        self.limbs.resize(known.crossing.limbs.len(), Vec::new());
        for (own, known) in self.limbs.iter_mut().zip(&known.crossing.limbs) {
            own.clear();
            own.resize(known.matrix.len(), Var::ZERO);
        }
        if self.guesses == 0 && !known.paths.is_empty() {
            let mut listed = Vec::new();
            model.leaders(q, &mut listed);
            self.slopes = vec![Var::ONE; model.nv];
            listed.into_iter().for_each(|(follower, _, slope)| self.slopes[follower] = slope);
        }
    }

    /// A route's length alone, where the links' frames and `q` are `known`.
    pub fn length(&mut self, route: &Route, known: (&Frames, &[f64]), (frames, q, _): Guess) -> Var {
        self.trace.vary(route, (&known.0.links, known.1), (&frames.links, q), &mut self.varied);
        self.varied.length
    }

    /// Takes the next path in hand, in a stage of `time`. Returns its length, and how fast it shortens.
    #[inline(never)]
    pub fn next(
        &mut self,
        model: &Model,
        newton: &Newton,
        route: &Route,
        guess: Guess,
        time: f64,
    ) -> [Var; 2] {
        let (all, (frames, _, rates)) = (&newton.placed.paths, guess);
        let (known, number) = (&all.paths[self.index], self.index);
        self.index += 1;
        let arms = &all.arms[known.arms.clone()];
        let is_followed =
            self.guesses == 0 || arms.iter().all(|arm| arm.rate == newton.chord.rates[arm.freedom]);
        if is_followed {
            self.paths[number].length = self.length(route, (&newton.guess, &newton.chord.q), guess);
            let (Varied { wrenches, torques, .. }, mut own) =
                (&mut self.varied, self.arms[known.arms.clone()].iter_mut());
            wrenches.resize(known.slots, Wrench::ZERO);
            for hop in &all.hops[known.hops.clone()] {
                let pull = wrenches[hop.slot];
                model.links[hop.link]
                    .freedoms()
                    .zip(own.by_ref())
                    .for_each(|(at, arm)| *arm = frames.axes[at].dot(pull));
                if model.links[hop.link].parent != route.base {
                    wrenches[hop.parent] += pull.force_from(frames.links[hop.link].offset);
                }
            }
            own.zip(torques).for_each(|(arm, torque)| *arm = *torque);
            let folded = &mut self.folded[known.folded.clone()];
            folded.fill(Var::ZERO);
            for (arm, &size) in arms.iter().zip(&self.arms[known.arms.clone()]) {
                folded[arm.place] += size * self.slopes[arm.freedom];
            }
        }
        let parts = arms.iter().zip(&self.arms[known.arms.clone()]);
        let (shortening, path) = (
            parts.fold(Var::ZERO, |sum, (arm, &size)| sum + size * rates[arm.freedom]),
            &mut self.paths[number],
        );
        if is_followed {
            path.shortening = shortening;
            return [path.length, shortening];
        }
        [path.length - (shortening - path.shortening).times(time), shortening]
    }

    /// The moment arms of the path in hand, by their entries of `v`.
    fn arms(&self, newton: &Newton) -> impl Iterator<Item = (usize, Var)> {
        let (all, range) = (&newton.placed.paths, newton.placed.paths.paths[self.index - 1].arms.clone());
        all.arms[range.clone()].iter().map(|arm| arm.freedom).zip(self.arms[range].iter().copied())
    }

    pub fn ends(&self, model: &Model, newton: &Newton) -> Vec<(End, Wrench<Var>)> {
        list_ends(model, self.arms(newton))
    }

    /// Adds the `impulse` of the path in hand to the `torques`, and its `gain` to its limb.
    #[inline(never)]
    pub fn load(
        &mut self,
        newton: &Newton,
        shortening: Var,
        [impulse, mut gain]: [Var; 2],
        torques: &mut [Var],
    ) {
        self.arms(newton).for_each(|(freedom, arm)| torques[freedom] += arm * impulse);
        let [before, then] = std::mem::replace(&mut self.paths[self.index - 1].last, [shortening, impulse]);
        if self.guesses > 1 && (shortening.value - before.value).abs() > STILL {
            gain = gain.at_least((then - impulse) / (shortening - before));
        }
        let (all, range) = (&newton.placed.paths, newton.placed.paths.paths[self.index - 1].folded.clone());
        let places = all.folded[range.clone()].iter().filter_map(|entry| all.crossing.places[entry.0]);
        let arms = places.zip(&self.folded[range]);
        for (count, ((limb, row), &arm)) in arms.clone().enumerate() {
            let (scaled, size) = (gain * arm, all.crossing.limbs[limb].freedoms.len());
            for ((_, column), &other) in arms.clone().take(count + 1) {
                self.limbs[limb][row * size + column] += scaled * other;
            }
        }
    }

    /// Puts the limbs' matrices into the `system`, once all paths have acted.
    #[inline(never)]
    pub fn place(&mut self, model: &Model, newton: &Newton, system: &mut System) {
        let (rows, mut scales, mut known) = (&newton.beside.rows, Vec::new(), Vec::new());
        let mut groups = rows.groups.iter().filter(|group| group.source == Source::Paths);
        for (matrix, limb) in self.limbs.iter_mut().zip(&newton.placed.paths.crossing.limbs) {
            let size = limb.freedoms.len();
            for row in 0..size {
                (0..row).for_each(|column| matrix[column * size + row] = matrix[row * size + column]);
            }
            loop {
                known.clear();
                known.extend(matrix.iter().map(|entry| entry.value));
                let Some(pivot) = worst(&known, &limb.freedoms, &newton.inertia, &mut scales) else { break };
                let Some(group) = groups.next() else { break };
                let (own, gain) = (matrix[pivot * size..][..size].to_vec(), matrix[pivot * (size + 1)]);
                let shares: Vec<Var> = own.iter().map(|&entry| entry / gain).collect();
                for (row, column) in (0..size).flat_map(|row| (0..=row).map(move |column| (row, column))) {
                    let left =
                        Var::determinant([matrix[row * size + column], own[row]], [shares[column], Var::ONE]);
                    let is_gone = row == pivot || column == pivot || (row == column && left.value < 0.0);
                    matrix[row * size + column] = if is_gone { Var::ZERO } else { left };
                    matrix[column * size + row] = matrix[row * size + column];
                }
                let ends = system.keep(model, &list_ends(model, limb.freedoms.iter().copied().zip(shares)));
                system.hold((model, &newton.equations), (rows, group, 0), ends, [Var::ZERO, Var::ONE / gain]);
            }
            for (place, &freedom) in limb.freedoms.iter().enumerate() {
                system.diagonal[freedom] += matrix[place * (size + 1)];
            }
        }
        self.guesses += 1;
    }

    /// Adds to the `torques` what was left out of the matrix, for a `change` of each coordinate's rate.
    pub fn resist(
        &self,
        known: &crate::step::implicit::paths::Paths,
        change: impl Fn(usize) -> Var,
        torques: &mut [Var],
    ) {
        for (matrix, limb) in self.limbs.iter().zip(&known.crossing.limbs) {
            let changes: Vec<Var> = limb.freedoms.iter().map(|&freedom| change(freedom)).collect();
            for (place, (&freedom, row)) in limb.freedoms.iter().zip(matrix.chunks(changes.len())).enumerate()
            {
                for other in (0..changes.len()).filter(|&other| other != place) {
                    torques[freedom] -= row[other] * changes[other];
                }
            }
        }
    }
}
