//! The method "conserving": RATTLE with a Moser-Veselov rotation, on the tree's factorization.
//!
//! Joint impulses act at the step's two ends, where the joints are closed, so they cancel in the total linear
//! and angular momentum. The factors of one step's end serve as the next step's frozen Newton matrix. The
//! impulses of loops and couplings act at the same two instants.

use super::chord::{Chord, Largest, widest_gap};
use super::floating::{Carry, is_free_root, root_shift, tied_trees};
use super::pieces::{Attempt, Iterative, Notes, Pause, Step};
use super::state::{Point, State};
use crate::closure::Held;
use crate::element::{Forces, Power, Scene};
use crate::error::Result;
use crate::kinematics::Frames;
use crate::model::Model;
use crate::spatial::{Mat3, Twist, Vec3, Wrench};
use crate::tree::Tree;

/// Converged once the next correction is expected to move no body by more than this, in radians or metres.
/// Whatever is left goes into the angular momentum, so it has to be round-off.
const TOLERANCE: f64 = 1e-17;
/// Below this, corrections that have stopped shrinking are taken for round-off. In a tree of more than a hundred
/// links it grows with the square of their number, as the round-off in their positions does.
const NOISE: f64 = 1e-11;
const MOST_SOLVES: usize = 60;
/// The Moser-Veselov equation has no solution past a quarter turn in a step.
const LARGEST_TURN: f64 = 1.0;

#[derive(Clone, Debug)]
pub struct Conserving {
    start: Frames,
    guess: Frames,
    corrected: Frames,
    /// Whether `start` is placed, and `tree` holds its mass matrix.
    start_is_factored: bool,
    damped: bool,
    noise: f64,
    chord: Chord,
    tree: Tree,
    /// Each link's momentum after the first half of the applied impulses, about its origin at the start.
    kicked: Vec<Wrench>,
    /// The same for the joints: the armature's momentum and half of their own impulses.
    joint_kicks: Vec<f64>,
    /// Each link's momentum in mid-step, about its centre of mass.
    flying: Vec<Wrench>,
    carry: Vec<Carry>,
    /// Per tree, whether a loop or a coupling may change its momentum.
    tied: Vec<bool>,
    held: Option<Box<Held>>,
    applied: Applied,
    impulses: Vec<Wrench>,
    rates: Vec<f64>,
    twists: Vec<Twist>,
}

impl Conserving {
    pub fn new(model: &Model) -> Self {
        let twists = model.per_link(Twist::ZERO);
        Self {
            start: Frames::new(model),
            guess: Frames::new(model),
            corrected: Frames::new(model),
            start_is_factored: false,
            damped: model.damping.iter().any(|&damping| damping > 0.0),
            noise: NOISE
                * (model.trees.iter().map(|tree| tree.len()).fold(100, usize::max) as f64 / 100.0).powi(2),
            chord: Chord::new(model),
            tree: Tree::new(model),
            kicked: twists.clone(),
            joint_kicks: vec![0.0; model.nv],
            flying: twists.clone(),
            carry: vec![Carry::default(); model.trees.len()],
            tied: tied_trees(model),
            held: model.has_closures().then(|| Box::new(Held::new(model))),
            applied: Applied { wrenches: twists.clone(), torques: vec![0.0; model.nv], books: Power::ZERO },
            impulses: twists.clone(),
            rates: vec![0.0; model.nv],
            twists,
        }
    }

    /// Drops what was kept from the last step, because the state is no longer the one that it left.
    pub fn forget(&mut self) {
        self.start_is_factored = false;
    }

    /// Factors the mass at `start`, with the dampers' part for a step of `dt`.
    fn factor(&mut self, model: &Model, dt: f64) {
        for (freedom, row) in self.tree.joint_rows.iter_mut().enumerate() {
            row[0] = model.joint_inertia[freedom] + 0.5 * dt * model.damping[freedom];
        }
        self.tree.factor_mass(model, &self.start);
    }

    /// The momenta at the start, with the first half of the applied impulses.
    #[inline(always)]
    fn kick(&mut self, step: &Step, state: &State) {
        let model = step.model;
        self.start.twists(model, &state.v, &mut self.twists);
        for (index, link) in model.links.iter().enumerate() {
            let frame = &self.start.links[index];
            self.kicked[index] = frame.momentum(link, self.twists[index]).force_from(frame.com);
        }
        for (freedom, kick) in self.joint_kicks.iter_mut().enumerate() {
            *kick = model.armature[freedom] * state.v[freedom];
        }
        self.applied.books = state.books;
        let moving = (&self.twists[..], &state.v[..]);
        self.applied.add_half(step, (&self.start, &state.q), moving, &mut self.kicked, &mut self.joint_kicks);
        self.carry.copy_from_slice(&state.memory.carry);
        for ((tree, carry), tied) in model.trees.iter().zip(&mut self.carry).zip(&self.tied) {
            if !tied && carry.watch(step, tree, (&self.applied.wrenches, &self.applied.torques)) {
                carry.restore_momentum(tree, &mut self.kicked);
            }
        }
    }

    /// Solves for the change that makes the momenta on the way to the guess differ from the kicked ones by
    /// joint impulses alone. Returns the largest turn in the step, and the largest move in the change.
    #[inline(always)]
    fn solve(&mut self, step: &Step, state: &State) -> (Largest, Largest) {
        let Step { model, dt, .. } = *step;
        let (per_second, mut turn, mut change) = (1.0 / dt, Largest::default(), Largest::default());
        self.twists[model.world()] = Twist::ZERO;
        for (index, link) in model.links.iter().enumerate() {
            let (from, to) = (&self.start.links[index], &self.guess.links[index]);
            let shift = match is_free_root(model, link) {
                true => link.placement.rotation * root_shift(link, &state.q, &self.chord.rates, dt),
                false => to.offset - from.offset,
            };
            self.twists[index].linear = self.twists[link.parent].linear + shift * per_second;
            let velocity = self.twists[index].linear + (to.com - from.com) * per_second;
            let a = cayley_vector(&(from.rotation.transpose() * to.rotation));
            turn.include(4.0 * a.norm_squared(), index);
            let swept = link.inertia * a;
            let spin = (swept + a.cross(swept)) * (2.0 * per_second / (1.0 + a.norm_squared()));
            self.flying[index] = Wrench::new(from.rotation * spin, velocity * link.mass);
            self.impulses[index] = self.kicked[index] - self.flying[index].force_from(from.com);
        }
        for (freedom, impulse) in self.rates.iter_mut().enumerate() {
            let resistance = model.armature[freedom] + 0.5 * dt * model.damping[freedom];
            *impulse = self.joint_kicks[freedom] - resistance * self.chord.rates[freedom];
        }
        self.tree.solve(model, &self.start, &mut self.impulses, &mut self.rates, &mut self.twists);
        if let Some(held) = &mut self.held {
            held.follow(model, &self.guess, &self.chord.q);
            held.close(model, (&self.start, &self.tree), dt, &mut self.twists, &mut self.rates);
        }
        for (index, twist) in self.twists[..model.world()].iter().enumerate() {
            change.include(twist.dot(*twist) * (dt * dt), index);
        }
        (turn.root(), change.root())
    }

    /// Adds the second half of the applied impulses at the corrected guess, and projects on the joints there.
    /// The new velocity is left in `rates`.
    #[inline(always)]
    fn land(&mut self, step: &Step, state: &State) {
        let Step { model, dt, .. } = *step;
        for (index, link) in model.links.iter().enumerate() {
            self.flying[index] += self.start.links[index].momentum(link, self.twists[index]);
        }
        std::mem::swap(&mut self.start, &mut self.corrected);
        let end = &self.start;
        end.twists(model, &self.chord.rates, &mut self.twists);
        for (index, link) in model.links.iter().enumerate() {
            let frame = &end.links[index];
            self.impulses[index] =
                (self.flying[index] - frame.momentum(link, self.twists[index])).force_from(frame.com);
        }
        // The elements' dampers need the velocity at the end, to second order.
        for (freedom, rate) in self.joint_kicks.iter_mut().enumerate() {
            let mean = self.chord.rates[freedom];
            *rate = 2.0 * mean - state.v[freedom];
            self.rates[freedom] = -0.5 * dt * model.damping[freedom] * mean;
            self.applied.books.supplied += dt * step.torques[freedom] * mean;
            self.applied.books.lost += dt * model.damping[freedom] * mean * mean;
        }
        if model.elements.on_bodies(false) || !step.wrenches.is_empty() {
            end.twists(model, &self.joint_kicks, &mut self.twists);
        }
        let moving = (&self.twists[..], &self.joint_kicks[..]);
        self.applied.add_half(step, (end, &self.chord.q), moving, &mut self.impulses, &mut self.rates);
        self.factor(model, 0.0);
        self.tree.solve(model, &self.start, &mut self.impulses, &mut self.rates, &mut self.twists);
        for (rate, mean) in self.rates.iter_mut().zip(&self.chord.rates) {
            *rate += mean;
        }
        if let Some(held) = &mut self.held {
            held.follow(model, &self.start, &self.chord.q);
            held.project(model, (&self.start, &self.tree), &mut self.twists, &mut self.rates);
        }
    }

    /// Moves the state to the end of the step.
    fn commit(&mut self, step: &Step, state: &mut State) {
        let Step { model, dt, .. } = *step;
        for (tree, carry) in model.trees.iter().zip(&mut self.carry) {
            let root = &model.links[tree.start];
            if is_free_root(model, root) {
                carry.watch(step, tree, (&self.applied.wrenches, &self.applied.torques));
                carry.move_root(root, &state.q, &self.chord.rates, dt, &mut self.chord.q);
            }
        }
        state.memory.carry.copy_from_slice(&self.carry);
        self.chord.learn_trend(&state.v, dt, &mut state.memory.trend);
        state.books = self.applied.books;
        std::mem::swap(&mut state.q, &mut self.chord.q);
        std::mem::swap(&mut state.v, &mut self.rates);
        if model.trees.iter().any(|tree| is_free_root(model, &model.links[tree.start])) {
            // Only the origins have changed, on which the factors do not depend.
            self.start.place(model, &state.q);
        }
    }
}

impl Iterative for Conserving {
    #[inline(always)]
    fn attempt(&mut self, step: &Step, now: &mut Point, notes: &mut Notes, pause: Pause) -> Result<Attempt> {
        let (Step { model, dt, .. }, state) = (*step, &mut now.state);
        if !self.start_is_factored {
            self.start.place(model, &state.q);
        }
        if !std::mem::replace(&mut self.start_is_factored, false) || self.damped {
            self.factor(model, dt);
        }
        self.held.iter_mut().for_each(|held| held.begin(model, &self.start, &state.q));
        self.kick(step, state);
        self.chord.predict(&state.v, &state.memory.trend, dt);
        self.chord.follow(model, &state.q, dt);
        self.guess.place(model, &self.chord.q);

        let mut last = Largest { size: f64::INFINITY, link: 0 };
        for solves in 1..=MOST_SOLVES {
            let (turn, change) = self.solve(step, state);
            notes.report.solves += 1;
            let shrinks = change.size / last.size;
            if turn.size > LARGEST_TURN || change.size > LARGEST_TURN {
                return Ok(Attempt::Failed {
                    link: if turn.size > LARGEST_TURN { turn.link } else { change.link },
                });
            }
            for (rate, change) in self.chord.rates.iter_mut().zip(&self.rates) {
                *rate += change;
            }
            self.chord.follow(model, &state.q, dt);
            self.corrected.place(model, &self.chord.q);
            let expected = if solves == 1 { change.size } else { change.size * shrinks };
            if expected <= TOLERANCE || (shrinks >= 0.9 && change.size <= self.noise) {
                let gap = widest_gap(model, &self.guess, &self.corrected, &self.twists, dt);
                self.land(step, state);
                if let Some(link) = model.diverged(&self.chord.q, &self.rates) {
                    return Ok(Attempt::Failed { link });
                }
                let Some(loop_gap) = self.held.as_ref().map_or(Some(0.0), |held| held.gap()) else { break };
                self.commit(step, state);
                (state.joint_gap, self.start_is_factored) = (gap.size.max(loop_gap), true);
                now.forget();
                return Ok(Attempt::Done { error: 0.0 });
            }
            std::mem::swap(&mut self.guess, &mut self.corrected);
            last = change;
            pause()?;
        }
        Ok(Attempt::Failed { link: last.link })
    }

    fn explain(&self, model: &Model) -> Option<String> {
        self.held.as_ref()?.explain(model)
    }
}

/// The applied forces at the ends of a step.
#[derive(Clone, Debug)]
struct Applied {
    /// The elements' forces.
    wrenches: Vec<Wrench>,
    torques: Vec<f64>,
    books: Power,
}

impl Applied {
    /// Adds half a step of all forces but the joints' dampers, at one end of the step.
    fn add_half(
        &mut self,
        step: &Step,
        (frames, q): (&Frames, &[f64]),
        (twists, v): (&[Twist], &[f64]),
        impulses: &mut [Wrench],
        joint_impulses: &mut [f64],
    ) {
        let (model, half) = (step.model, 0.5 * step.dt);
        for ((impulse, link), frame) in impulses.iter_mut().zip(&model.links).zip(&frames.links) {
            *impulse += Wrench::translation(model.gravity * (half * link.mass)).force_from(frame.com);
        }
        for (site, wrench) in step.wrenches {
            let impulse = (*wrench * half).force_from(frames.lever(site));
            impulses[site.link] += impulse;
            self.books.supplied += impulse.dot(twists[site.link]);
        }
        joint_impulses.iter_mut().zip(step.torques).for_each(|(impulse, torque)| *impulse += half * torque);
        if model.elements.count() == 0 {
            return;
        }
        self.wrenches.fill(Wrench::ZERO);
        self.torques.fill(0.0);
        let forces = Forces::new(model, twists, v, &mut self.wrenches, &mut self.torques);
        let scene = Scene { model, frames, q, z: &[], setpoints: step.setpoints, stage: None };
        self.books.add(forces.add(false, &scene), half);
        impulses.iter_mut().zip(&self.wrenches).for_each(|(impulse, wrench)| *impulse += *wrench * half);
        joint_impulses.iter_mut().zip(&self.torques).for_each(|(impulse, torque)| *impulse += half * torque);
    }
}

/// The axis of a rotation times the tangent of half its angle.
fn cayley_vector(r: &Mat3) -> Vec3 {
    Vec3::new(r.y.z - r.z.y, r.z.x - r.x.z, r.x.y - r.y.x) * (1.0 / (1.0 + r.trace()))
}
