//! The sweeps of several runs at once, one in each vector lane.
//!
//! Every sweep computes all lanes. One that takes no part has kept its inputs, so it only finds its last results again.
//! A lane is given the arrays over links only if its own forces or rows read them.

use super::inertia::Inertial;
use super::stage::{Lane, Who};
use super::sweeps::Sweeps;
use super::tension::{self, Tension};
use crate::apart;
use crate::kinematics::{Frame, Frames};
use crate::model::Model;
use crate::real::Lanes;
use crate::spatial::{SpatialInertia, Twist, Wrench};
use crate::step::chord::{largest_turns, widest_gaps};
use crate::step::state::{Moving, Point, move_links};
use crate::tree::{JointRow, Pivot, Tree};

/// # Safety
/// The type is laid out as an array of `T`, and `One` as an array of as many `f64`.
unsafe trait Numbers<T>: Copy {
    type One: Copy;
}

// SAFETY: each is an array, or is `repr(C)` and made of such.
unsafe impl<T: Lanes> Numbers<T> for T {
    type One = f64;
}
macro_rules! numbers {
    ($($name:ident),+) => {$(unsafe impl<T: Lanes> Numbers<T> for $name<T> {
        type One = $name<f64>;
    })+};
}
numbers!(Twist, Frame, SpatialInertia, Pivot, JointRow);

fn flat<T: Lanes, W: Numbers<T>>(wide: &[W]) -> &[T] {
    // SAFETY, here and below: by the layouts.
    unsafe { wide.align_to().1 }
}

fn flat_mut<T: Lanes, W: Numbers<T>>(wide: &mut [W]) -> &mut [T] {
    unsafe { wide.align_to_mut().1 }
}

/// Copies `one` into a lane.
fn put<T: Lanes, W: Numbers<T>>(wide: &mut [W], lane: usize, one: &[W::One]) {
    T::insert(flat_mut(wide), lane, unsafe { one.align_to().1 });
}

/// Copies a lane into `one`.
fn take<T: Lanes, W: Numbers<T>>(wide: &[W], lane: usize, one: &mut [W::One]) {
    T::unpack(flat(wide), lane, unsafe { one.align_to_mut().1 });
}

fn take_frames<T: Lanes>(wide: &Frames<T>, lane: usize, one: &mut Frames) {
    take::<T, _>(&wide.links, lane, &mut one.links);
    take::<T, _>(&wide.axes, lane, &mut one.axes);
}

/// What the sweeps read of a [`Point`].
struct Links<T> {
    frames: Vec<Frame<T>>,
    twists: Vec<Twist<T>>,
    momenta: Vec<Wrench<T>>,
}

impl<T: Lanes> Links<T> {
    fn new(model: &Model) -> Self {
        let twists = model.per_link(Twist::ZERO);
        Self { frames: Frames::new(model).links, momenta: twists.clone(), twists }
    }

    fn put(&mut self, lane: usize, point: &Point) {
        put::<T, _>(&mut self.frames, lane, &point.frames.links);
        put::<T, _>(&mut self.twists, lane, &point.twists);
        put::<T, _>(&mut self.momenta, lane, &point.momenta);
    }

    fn moving(&self) -> Moving<'_, T> {
        Moving { frames: &self.frames, twists: &self.twists, momenta: &self.momenta }
    }
}

/// Scratch: nothing is kept from one stage to the next. The fields are those of [`super::newton::Newton`].
pub struct Abreast<T> {
    from: Links<T>,
    via: Links<T>,
    q: Vec<T>,
    guess: Frames<T>,
    end: Frames<T>,
    inertial: Inertial<T>,
    blocks: Vec<SpatialInertia<T>>,
    wrenches: Vec<Wrench<T>>,
    torques: Vec<T>,
    tree: Tree<T>,
    twists: Vec<Twist<T>>,
    rates: Vec<T>,
    passed: Vec<Wrench<T>>,
    /// For the velocity at the end: the joints' rates, and the links' twists and momenta.
    velocity: Vec<T>,
    allowed: Vec<Twist<T>>,
    momenta: Vec<Wrench<T>>,
    /// The lanes that have been given the present guess.
    shown: Who,
}

impl<T: Lanes> Abreast<T> {
    pub fn new(model: &Model) -> Self {
        let (tree, twists, rates) = (Tree::new(model), model.per_link(Twist::ZERO), vec![T::ZERO; model.nv]);
        let mut q = vec![T::ZERO; model.nq];
        T::pack(&mut q, |_| &model.neutral);
        Self {
            from: Links::new(model),
            via: Links::new(model),
            q,
            guess: Frames::new(model),
            end: Frames::new(model),
            inertial: Inertial::new(model),
            blocks: tree.blocks.clone(),
            wrenches: twists.clone(),
            torques: rates.clone(),
            passed: twists.clone(),
            velocity: rates.clone(),
            allowed: twists.clone(),
            momenta: twists.clone(),
            shown: Who::NONE,
            tree,
            twists,
            rates,
        }
    }

    fn show_guess(&mut self, index: usize, lane: &mut Lane) {
        if !self.shown.has(index) {
            self.shown = self.shown.and(Who::only(index));
            let inertial = &mut lane.newton.inertial;
            take::<T, _>(&self.inertial.motion, index, &mut inertial.motion);
            if lane.problem.via.is_some() {
                inertial.lead.resize(self.inertial.lead.len(), Twist::ZERO);
                take::<T, _>(&self.inertial.lead, index, &mut inertial.lead);
            }
            take_frames(&self.guess, index, &mut lane.newton.guess);
        }
    }
}

impl<T: Lanes> Sweeps for Abreast<T> {
    fn begin(&mut self, lanes: &mut [Lane], who: Who) {
        let problem = lanes[who.first()].problem;
        for (index, Lane { newton, problem, .. }) in who.among(lanes) {
            self.from.put(index, problem.from);
            problem.via.into_iter().for_each(|via| self.via.put(index, via));
            T::insert(&mut self.q, index, &newton.chord.q);
        }
        let (from, via) = (self.from.moving(), problem.via.map(|_| self.via.moving()));
        apart!(T, {
            let turn = self.inertial.begin(&problem, from, via);
            who.among(lanes).for_each(|(index, lane)| lane.progress.turn = turn.lane(index));
        });
        self.guess.place(problem.step.model, &self.q);
    }

    fn assemble(&mut self, lanes: &mut [Lane], who: Who) {
        let (problem, Self { from, guess, inertial, wrenches, blocks, .. }) =
            (lanes[who.first()].problem, &mut *self);
        apart!(T, {
            let turn = inertial.assemble(&problem, [&from.frames, &guess.links], wrenches, blocks);
            let tensions: [&[Tension]; 8] =
                std::array::from_fn(|index| &lanes[index.min(lanes.len() - 1)].to.state.memory.tensions[..]);
            let dt2 = problem.length * problem.length;
            tension::stiffen_links(problem.step.model, |index| tensions[index], guess, dt2, blocks);
            who.among(lanes).for_each(|(index, lane)| lane.open_iteration(turn.lane(index)));
        });
        self.shown = self.shown.without(who);
        for (index, lane) in who.among(lanes) {
            if lane.reads_links() {
                self.show_guess(index, lane);
            }
            if lane.progress.owns_blocks {
                take::<T, _>(&self.wrenches, index, &mut lane.newton.equations.wrenches);
                take::<T, _>(&self.blocks, index, &mut lane.newton.equations.blocks);
            }
        }
    }

    fn solve(&mut self, lanes: &mut [Lane], who: Who) {
        let (model, stale) = (lanes[0].problem.step.model, who.sift(lanes, |lane| lane.progress.stale));
        for (index, Lane { newton, progress, .. }) in lanes.iter().enumerate() {
            if who.has(index) {
                T::insert(&mut self.torques, index, &newton.equations.rates);
            }
            if stale.has(index) {
                put::<T, _>(&mut self.tree.joint_rows, index, &newton.equations.tree.joint_rows);
            }
            if progress.owns_wrenches {
                put::<T, _>(&mut self.wrenches, index, &newton.equations.wrenches);
            }
            if progress.owns_blocks && !stale.is_empty() {
                put::<T, _>(&mut self.blocks, index, &newton.equations.blocks);
            }
        }
        let Self { guess, tree, passed, rates, twists, .. } = self;
        passed.copy_from_slice(&self.wrenches);
        rates.copy_from_slice(&self.torques);
        if stale.is_empty() {
            tree.solve(model, guess, passed, rates, twists);
        } else {
            tree.blocks.copy_from_slice(&self.blocks);
            tree.factor_and_solve(model, guess, passed, rates, twists);
        }
        for (index, lane) in who.among(lanes) {
            T::unpack(&self.rates, index, &mut lane.newton.equations.rates);
            if lane.progress.is_tied {
                self.show_guess(index, lane);
                take::<T, _>(&self.twists, index, &mut lane.newton.equations.twists);
            }
            let (equations, progress) = (&mut lane.newton.equations, &lane.progress);
            if progress.has_rows {
                take::<T, _>(&self.passed, index, &mut equations.passed);
            }
            if progress.has_rows && progress.stale {
                take::<T, _>(&self.tree.pivots, index, &mut equations.tree.pivots);
                take::<T, _>(&self.blocks, index, &mut equations.blocks);
            }
        }
    }

    fn measure_correction(&mut self, lanes: &mut [Lane], who: Who) {
        for (index, lane) in lanes.iter().enumerate().filter(|(_, lane)| lane.progress.has_rows) {
            put::<T, _>(&mut self.twists, index, &lane.newton.equations.twists);
            put::<T, _>(&mut self.passed, index, &lane.newton.equations.passed);
        }
        let problem = lanes[0].problem;
        apart!(T, {
            let worst = largest_turns(problem.step.model, &self.twists, problem.length);
            who.among(lanes).for_each(|(index, lane)| lane.progress.worst = worst.lane(index));
        });
    }

    fn place_end(&mut self, lanes: &mut [Lane], who: Who) {
        let (problem, near) = (lanes[0].problem, who.sift(lanes, |lane| lane.progress.is_near));
        for (index, lane) in who.among(lanes) {
            T::insert(&mut self.q, index, &lane.newton.chord.q);
        }
        self.end.place(problem.step.model, &self.q);
        if near.is_empty() {
            return;
        }
        apart!(T, {
            let gap = widest_gaps(problem.step.model, &self.guess, &self.end, &self.twists, problem.length);
            near.among(lanes).for_each(|(index, lane)| lane.progress.gap = gap.lane(index));
        });
        near.among(lanes).for_each(|(index, lane)| take_frames(&self.end, index, &mut lane.to.frames));
    }

    fn measure_tensions(&mut self, lanes: &mut [Lane], who: Who) {
        let (Self { guess, inertial, tree, passed, twists, .. }, problem) = (&*self, lanes[0].problem);
        let model = problem.step.model;
        who.each(lanes, |lane| lane.to.state.memory.age = 0);
        apart!(T, {
            for link in 0..model.world() {
                let squares = tension::squared_loads(model, link, (guess, inertial), tree, [passed, twists]);
                for (index, Lane { newton, to, .. }) in who.among(lanes) {
                    let mut own = [0.0; 5];
                    T::unpack(&squares, index, &mut own);
                    to.state.memory.tensions[link] =
                        Tension::of(model, link, own, problem.length, newton.bending[link]);
                }
            }
        });
    }

    fn advance(&mut self, _: &mut [Lane], who: Who) {
        let Self { guess, end, .. } = self;
        let arrays =
            [(flat_mut(&mut guess.links), flat(&end.links)), (flat_mut(&mut guess.axes), flat(&end.axes))];
        apart!(T, {
            let moves = T::gather(|index| f64::from(who.has(index)));
            for (old, new) in arrays {
                for (old, &new) in old.iter_mut().zip(new) {
                    *old = T::ZERO.if_below(moves, new, *old);
                }
            }
        });
    }

    fn lend_blocks(&mut self, lanes: &mut [Lane], who: Who) {
        for (index, lane) in who.among(lanes) {
            self.show_guess(index, lane);
            if !std::mem::replace(&mut lane.progress.owns_blocks, true) {
                take::<T, _>(&self.blocks, index, &mut lane.newton.equations.blocks);
            }
        }
    }

    fn find_surplus(&mut self, lanes: &mut [Lane], who: Who) {
        let (Self { guess, end, inertial, twists, velocity, allowed, wrenches, .. }, model) =
            (self, lanes[0].problem.step.model);
        who.among(lanes).for_each(|(index, lane)| T::insert(velocity, index, &lane.newton.chord.rates));
        apart!(T, inertial.find_surplus(model, [guess, end], (twists, velocity), allowed, wrenches));
        for (index, lane) in who.among(lanes).filter(|(_, lane)| lane.progress.is_tied) {
            take::<T, _>(&inertial.motion, index, &mut lane.newton.inertial.motion);
            take::<T, _>(allowed, index, &mut lane.newton.allowed);
            take::<T, _>(wrenches, index, &mut lane.newton.equations.wrenches);
        }
    }

    fn move_links(&mut self, lanes: &mut [Lane], who: Who) {
        let (Self { end, velocity, allowed, momenta, .. }, model) = (self, lanes[0].problem.step.model);
        who.among(lanes).for_each(|(index, lane)| T::insert(velocity, index, &lane.to.state.v));
        move_links(model, end, velocity, allowed, momenta);
        for (index, Lane { to, .. }) in who.among(lanes) {
            take::<T, _>(allowed, index, &mut to.twists);
            take::<T, _>(momenta, index, &mut to.momenta);
            to.mark_placed();
        }
    }
}
