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
use crate::real::{Lanes, MOST_LANES};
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

/// Copies an array of each of some lanes into the `wide` one.
fn put<T: Lanes, W: Numbers<T>>(
    wide: &mut [W],
    lanes: &mut [Lane],
    who: Who,
    array: impl for<'l> Fn(&'l Lane) -> &'l [W::One],
) {
    if !who.is_empty() {
        let mut rows = [&[][..]; MOST_LANES];
        who.among(lanes).for_each(|(index, lane)| rows[index] = unsafe { array(lane).align_to().1 });
        T::insert(flat_mut(wide), &rows);
    }
}

/// The opposite of [`put`].
fn take<T: Lanes, W: Numbers<T>>(
    wide: &[W],
    lanes: &mut [Lane],
    who: Who,
    array: impl for<'l> Fn(&'l mut Lane) -> &'l mut [W::One],
) {
    if !who.is_empty() {
        let mut rows: [&mut [f64]; MOST_LANES] = Default::default();
        who.among(lanes).for_each(|(index, lane)| rows[index] = unsafe { array(lane).align_to_mut().1 });
        T::extract(flat(wide), &mut rows);
    }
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

    fn put(&mut self, lanes: &mut [Lane], who: Who, point: impl for<'l> Fn(&'l Lane) -> &'l Point) {
        put::<T, _>(&mut self.frames, lanes, who, |lane| &point(lane).frames.links);
        put::<T, _>(&mut self.twists, lanes, who, |lane| &point(lane).twists);
        put::<T, _>(&mut self.momenta, lanes, who, |lane| &point(lane).momenta);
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

    fn show_guess(&mut self, lanes: &mut [Lane], who: Who) {
        let who = who.without(self.shown);
        self.shown = self.shown.and(who);
        take::<T, _>(&self.guess.links, lanes, who, |lane| &mut lane.newton.guess.links);
        take::<T, _>(&self.guess.axes, lanes, who, |lane| &mut lane.newton.guess.axes);
        take::<T, _>(&self.inertial.motion, lanes, who, |lane| &mut lane.newton.inertial.motion);
        let second = who.sift(lanes, |lane| lane.problem.via.is_some());
        second.each(lanes, |lane| lane.newton.inertial.lead.resize(self.inertial.lead.len(), Twist::ZERO));
        take::<T, _>(&self.inertial.lead, lanes, second, |lane| &mut lane.newton.inertial.lead);
    }
}

impl<T: Lanes> Sweeps for Abreast<T> {
    fn begin(&mut self, lanes: &mut [Lane], who: Who) {
        let problem = lanes[who.first()].problem;
        self.from.put(lanes, who, |lane| lane.problem.from);
        if problem.via.is_some() {
            self.via.put(lanes, who, |lane| lane.problem.via.unwrap_or(lane.problem.from));
        }
        put::<T, T>(&mut self.q, lanes, who, |lane| &lane.newton.chord.q);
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
            let tensions: [&[Tension]; MOST_LANES] =
                std::array::from_fn(|index| &lanes[index.min(lanes.len() - 1)].to.state.memory.tensions[..]);
            let dt2 = problem.length * problem.length;
            tension::stiffen_links(problem.step.model, |index| tensions[index], guess, dt2, blocks);
            who.among(lanes).for_each(|(index, lane)| lane.open_iteration(turn.lane(index)));
        });
        self.shown = self.shown.without(who);
        let (readers, owners) =
            (who.sift(lanes, |lane| lane.reads_links()), who.sift(lanes, |lane| lane.progress.owns_blocks));
        self.show_guess(lanes, readers);
        take::<T, _>(&self.wrenches, lanes, owners, |lane| &mut lane.newton.equations.wrenches);
        take::<T, _>(&self.blocks, lanes, owners, |lane| &mut lane.newton.equations.blocks);
    }

    fn solve(&mut self, lanes: &mut [Lane], who: Who) {
        let (model, stale) = (lanes[0].problem.step.model, who.sift(lanes, |lane| lane.progress.stale));
        put::<T, T>(&mut self.torques, lanes, who, |lane| &lane.newton.equations.rates);
        put::<T, _>(&mut self.tree.joint_rows, lanes, stale, |lane| &lane.newton.equations.tree.joint_rows);
        let owners = Who::all_that(lanes, |lane| lane.progress.owns_wrenches);
        put::<T, _>(&mut self.wrenches, lanes, owners, |lane| &lane.newton.equations.wrenches);
        let owners = Who::all_that(lanes, |lane| lane.progress.owns_blocks && !stale.is_empty());
        put::<T, _>(&mut self.blocks, lanes, owners, |lane| &lane.newton.equations.blocks);
        let Self { guess, tree, passed, rates, twists, .. } = self;
        passed.copy_from_slice(&self.wrenches);
        rates.copy_from_slice(&self.torques);
        if stale.is_empty() {
            tree.solve(model, guess, passed, rates, twists);
        } else {
            tree.blocks.copy_from_slice(&self.blocks);
            tree.factor_and_solve(model, guess, passed, rates, twists);
        }
        take::<T, T>(&self.rates, lanes, who, |lane| &mut lane.newton.equations.rates);
        let tied = who.sift(lanes, |lane| lane.progress.is_tied);
        if tied.is_empty() {
            return;
        }
        self.show_guess(lanes, tied);
        take::<T, _>(&self.twists, lanes, tied, |lane| &mut lane.newton.equations.twists);
        let with_rows = tied.sift(lanes, |lane| lane.progress.has_rows);
        take::<T, _>(&self.passed, lanes, with_rows, |lane| &mut lane.newton.equations.passed);
        let factored = with_rows.sift(lanes, |lane| lane.progress.stale);
        take::<T, _>(&self.tree.pivots, lanes, factored, |lane| &mut lane.newton.equations.tree.pivots);
        take::<T, _>(&self.blocks, lanes, factored.without(owners), |lane| &mut lane.newton.equations.blocks);
    }

    fn measure_correction(&mut self, lanes: &mut [Lane], who: Who) {
        let with_rows = Who::all_that(lanes, |lane| lane.progress.has_rows);
        put::<T, _>(&mut self.twists, lanes, with_rows, |lane| &lane.newton.equations.twists);
        put::<T, _>(&mut self.passed, lanes, with_rows, |lane| &lane.newton.equations.passed);
        let problem = lanes[0].problem;
        apart!(T, {
            let worst = largest_turns(problem.step.model, &self.twists, problem.length);
            who.among(lanes).for_each(|(index, lane)| lane.progress.worst = worst.lane(index));
        });
    }

    fn place_end(&mut self, lanes: &mut [Lane], who: Who) {
        let (problem, near) = (lanes[0].problem, who.sift(lanes, |lane| lane.progress.is_near));
        put::<T, T>(&mut self.q, lanes, who, |lane| &lane.newton.chord.q);
        self.end.place(problem.step.model, &self.q);
        if near.is_empty() {
            return;
        }
        apart!(T, {
            let gap = widest_gaps(problem.step.model, &self.guess, &self.end, &self.twists, problem.length);
            near.among(lanes).for_each(|(index, lane)| lane.progress.gap = gap.lane(index));
        });
        take::<T, _>(&self.end.links, lanes, near, |lane| &mut lane.to.frames.links);
        take::<T, _>(&self.end.axes, lanes, near, |lane| &mut lane.to.frames.axes);
    }

    fn measure_tensions(&mut self, lanes: &mut [Lane], who: Who) {
        let (Self { guess, inertial, tree, passed, twists, .. }, problem) = (&*self, lanes[0].problem);
        let model = problem.step.model;
        who.each(lanes, |lane| lane.to.state.memory.age = 0);
        apart!(T, {
            for link in 0..model.world() {
                let stage = (problem.length, lanes[0].newton.bending[link]);
                let sizes = tension::measure(model, link, (guess, inertial), tree, [passed, twists], stage);
                for (index, lane) in who.among(lanes) {
                    let mut own = [0.0; 5];
                    T::unpack(&sizes, index, &mut own);
                    lane.to.state.memory.tensions[link] = Tension::of(own);
                }
            }
        });
    }

    fn advance(&mut self, lanes: &mut [Lane], who: Who) {
        let Self { guess, end, .. } = self;
        if who == Who::all_that(lanes, |_| true) {
            return std::mem::swap(guess, end);
        }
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
        self.show_guess(lanes, who);
        let new = who.sift(lanes, |lane| !std::mem::replace(&mut lane.progress.owns_blocks, true));
        take::<T, _>(&self.blocks, lanes, new, |lane| &mut lane.newton.equations.blocks);
    }

    fn find_surplus(&mut self, lanes: &mut [Lane], who: Who) {
        let (Self { guess, end, inertial, twists, velocity, allowed, wrenches, .. }, model) =
            (self, lanes[0].problem.step.model);
        put::<T, T>(velocity, lanes, who, |lane| &lane.newton.chord.rates);
        apart!(T, inertial.find_surplus(model, [guess, end], (twists, velocity), allowed, wrenches));
        let tied = who.sift(lanes, |lane| lane.progress.is_tied);
        take::<T, _>(&inertial.motion, lanes, tied, |lane| &mut lane.newton.inertial.motion);
        take::<T, _>(allowed, lanes, tied, |lane| &mut lane.newton.allowed);
        take::<T, _>(wrenches, lanes, tied, |lane| &mut lane.newton.equations.wrenches);
    }

    fn move_links(&mut self, lanes: &mut [Lane], who: Who) {
        let (Self { end, velocity, allowed, momenta, .. }, model) = (self, lanes[0].problem.step.model);
        put::<T, T>(velocity, lanes, who, |lane| &lane.to.state.v);
        move_links(model, end, velocity, allowed, momenta);
        take::<T, _>(allowed, lanes, who, |lane| &mut lane.to.twists);
        take::<T, _>(momenta, lanes, who, |lane| &mut lane.to.momenta);
        who.each(lanes, |lane| lane.to.mark_placed());
    }
}
