//! Laws along paths, of which a model may have hundreds. Rows for them all would cost many times the tree.
//!
//! So they act on the joints, through their moment arms: the links feel no pull, and the loads that a solve passes up
//! the tree leave them out. A path is followed at a stage's first guess, and again only once its joints have moved far.

use std::ops::Range;

use super::crossing::Crossing;
use crate::kinematics::Frames;
use crate::model::{Model, Route};
use crate::path::Trace;
use crate::rows::End;
use crate::spatial::Wrench;
use crate::tolerances::{PATH_PIECE, PATH_TURN, STILL};

/// A link between a route's ends, and where its pull and its parent's are summed.
#[derive(Clone, Copy, Debug)]
pub struct Hop {
    pub link: usize,
    pub slot: usize,
    pub parent: usize,
}

/// A moment arm, and the rate of its coordinate when it was found.
#[derive(Clone, Copy, Debug)]
pub struct Arm {
    pub freedom: usize,
    /// Its leader's place among the path's folded arms.
    pub place: usize,
    size: f64,
    pub rate: f64,
}

/// The range of an entry of `q` in which a conditional point is present, and whether it was so.
#[derive(Clone, Copy, Debug)]
struct Gate {
    at: usize,
    range: [f64; 2],
    was_open: bool,
}

impl Gate {
    #[inline(always)]
    fn is_open(&self, q: &[f64]) -> bool {
        self.range[0] <= q[self.at] && q[self.at] <= self.range[1]
    }
}

#[derive(Clone, Debug, Default)]
pub struct Path {
    pub hops: Range<usize>,
    pub slots: usize,
    pub arms: Range<usize>,
    pub folded: Range<usize>,
    gates: Range<usize>,
    /// Where it was followed: its length, and how fast it shortened.
    length: f64,
    shortening: f64,
    /// Whether a point of it had stopped, so that its arms are not the slopes of its length.
    slips: bool,
    /// At the last guess: how fast it shortened, and its impulse.
    last: [f64; 2],
}

/// A path at a guess.
#[derive(Clone, Copy, Debug)]
pub struct Course {
    pub length: f64,
    pub shortening: f64,
    /// As in [`Trace::slips`].
    pub slip: f64,
}

/// Scratch for one model, whose elements bring their paths in the same order each time.
#[derive(Clone, Debug, Default)]
pub struct Paths {
    pub paths: Vec<Path>,
    pub hops: Vec<Hop>,
    pub arms: Vec<Arm>,
    gates: Vec<Gate>,
    /// Each path's arms by coordinate, with a follower's in its leader's entry.
    pub folded: Vec<(usize, f64)>,
    /// Per entry of `v`: the coordinate that leads it in the end, which may be itself, and the slope by that.
    leaders: Vec<(usize, f64)>,
    listed: Vec<(usize, usize, f64)>,
    /// Per entry of `v`: about how far a unit of it turns a piece of a path.
    turning: Vec<f64>,
    trace: Trace,
    /// The path in hand, and how many guesses of this stage came before this one.
    index: usize,
    guesses: usize,
    pub crossing: Crossing,
    pub ends: Vec<(End, Wrench)>,
}

impl Paths {
    #[inline(always)]
    pub fn begin_stage(&mut self) {
        (self.index, self.guesses) = (0, 0);
    }

    #[inline(always)]
    pub fn end_guess(&mut self) {
        (self.index, self.guesses) = (0, self.guesses + 1);
    }

    /// Takes the next path in hand, at a guess of a stage of `time` that has these frames, `q` and `u*`.
    #[inline(always)]
    pub fn next(
        &mut self,
        model: &Model,
        route: &Route,
        guess: (&Frames, &[f64], &[f64]),
        time: f64,
    ) -> Course {
        self.index += 1;
        if self.guesses > 0 {
            let (path, mut shortening, mut turn) = (&self.paths[self.index - 1], 0.0, 0.0);
            for arm in &self.arms[path.arms.clone()] {
                let rate = guess.2[arm.freedom];
                shortening += arm.size * rate;
                turn += (rate - arm.rate).abs() * self.turning[arm.freedom];
            }
            let jumps =
                self.gates[path.gates.clone()].iter().any(|gate| gate.is_open(guess.1) != gate.was_open);
            if turn * time < PATH_TURN && !path.slips && !jumps {
                let length = path.length - time * (shortening - path.shortening);
                return Course { length, shortening, slip: 0.0 };
            }
        } else if self.index == 1 {
            self.survey(model, guess.0, guess.1);
        }
        self.follow(model, route, guess)
    }

    /// How far the `gain` of the path in hand, as an impulse for each unit of its rate, outweighs the joints' `inertia`.
    pub fn strength(&self, gain: f64, inertia: &[f64]) -> f64 {
        let folded = &self.folded[self.paths[self.index - 1].folded.clone()];
        gain * folded.iter().map(|&(freedom, arm)| arm * arm / inertia[freedom]).sum::<f64>()
    }

    /// Fills `ends` with the moment arms of the path in hand.
    pub fn list_ends(&mut self, model: &Model) {
        let arms = &self.arms[self.paths[self.index - 1].arms.clone()];
        super::crossing::list_ends(model, arms.iter().map(|arm| (arm.freedom, arm.size)), &mut self.ends);
    }

    /// Adds the `impulse` of the path in hand to the `torques`, and its `gain` to the crossing.
    #[inline(always)]
    pub fn load(&mut self, shortening: f64, [impulse, mut gain]: [f64; 2], torques: &mut [f64]) {
        let path = &mut self.paths[self.index - 1];
        for arm in &self.arms[path.arms.clone()] {
            torques[arm.freedom] += arm.size * impulse;
        }
        // A force that saturates both ways, as with a fibre's speed, can throw Newton's method from side to side.
        let [before, then] = std::mem::replace(&mut path.last, [shortening, impulse]);
        if self.guesses > 1 && (shortening - before).abs() > STILL {
            gain = gain.max((then - impulse) / (shortening - before));
        }
        self.crossing.add(gain, &self.folded[path.folded.clone()]);
    }

    #[inline(never)]
    fn follow(
        &mut self,
        model: &Model,
        route: &Route,
        (frames, q, rates): (&Frames, &[f64], &[f64]),
    ) -> Course {
        if self.index > self.paths.len() {
            self.plan(model, route);
        }
        let Self { trace, leaders, .. } = self;
        let path = &mut self.paths[self.index - 1];
        trace.follow(route, &frames.links, q);
        self.gates[path.gates.clone()].iter_mut().for_each(|gate| gate.was_open = gate.is_open(q));
        trace.wrenches.resize(path.slots, Wrench::ZERO);
        let (folded, mut shortening) = (&mut self.folded[path.folded.clone()], 0.0);
        folded.iter_mut().for_each(|entry| entry.1 = 0.0);
        let mut arms = self.arms[path.arms.clone()].iter_mut();
        let mut set = |arm: &mut Arm, size: f64| {
            (arm.size, arm.rate) = (size, rates[arm.freedom]);
            shortening += size * arm.rate;
            folded[arm.place].1 += size * leaders[arm.freedom].1;
        };
        for hop in &self.hops[path.hops.clone()] {
            let pull = trace.wrenches[hop.slot];
            for arm in arms.by_ref().take(model.links[hop.link].nv) {
                set(arm, frames.axes[arm.freedom].dot(pull));
            }
            trace.wrenches[hop.parent] += pull.force_from(frames.links[hop.link].offset);
        }
        arms.zip(&trace.torques).for_each(|(arm, &torque)| set(arm, torque));
        (path.length, path.shortening, path.slips) = (trace.length, shortening, !trace.slips.is_empty());
        let slip = trace.slips.iter().fold(0.0, |sum, &(freedom, arm)| sum + arm * rates[freedom]);
        Course { length: trace.length, shortening, slip }
    }

    fn survey(&mut self, model: &Model, frames: &Frames, q: &[f64]) {
        self.leaders.clear();
        self.leaders.extend((0..model.nv).map(|freedom| (freedom, 1.0)));
        model.leaders(q, &mut self.listed);
        for &(follower, leader, slope) in &self.listed {
            self.leaders[follower] = (leader, slope);
        }
        self.turning.clear();
        let turning = |axis: &Wrench| {
            (axis.angular.norm_squared() + axis.linear.norm_squared() / PATH_PIECE.powi(2)).sqrt()
        };
        self.turning.extend(frames.axes.iter().map(turning));
    }

    /// Lists the joints that a new route crosses.
    #[cold]
    fn plan(&mut self, model: &Model, route: &Route) {
        let starts = (self.hops.len(), self.arms.len(), self.folded.len(), self.gates.len());
        let presences =
            route.strands.iter().flat_map(|strand| &strand.points).filter_map(|point| point.presence);
        self.gates.extend(presences.map(|(at, range)| Gate { at, range, was_open: false }));
        let (mut links, mut slot) = (route.links.clone(), 0);
        while let Some(&link) = links.get(slot) {
            if link != route.base {
                let parent = model.links[link].parent;
                let known = links.iter().position(|&other| other == parent);
                self.hops.push(Hop { link, slot, parent: known.unwrap_or(links.len()) });
                links.extend(known.is_none().then_some(parent));
            }
            slot += 1;
        }
        self.hops[starts.0..].sort_by_key(|hop| std::cmp::Reverse(hop.link));
        let crossed = self.hops[starts.0..].iter().flat_map(|hop| model.links[hop.link].freedoms());
        let freedoms: Vec<usize> = crossed.chain(route.coordinates.iter().map(|at| at.v)).collect();
        let mut leading: Vec<usize> = freedoms.iter().map(|&freedom| self.leaders[freedom].0).collect();
        leading.sort_unstable();
        leading.dedup();
        self.arms.extend(freedoms.iter().map(|&freedom| {
            let place = leading.partition_point(|&leader| leader < self.leaders[freedom].0);
            Arm { freedom, place, size: 0.0, rate: 0.0 }
        }));
        self.folded.extend(leading.iter().map(|&leader| (leader, 0.0)));
        self.crossing.join(model.nv, &leading);
        self.paths.push(Path {
            hops: starts.0..self.hops.len(),
            slots: links.len(),
            arms: starts.1..self.arms.len(),
            folded: starts.2..self.folded.len(),
            gates: starts.3..self.gates.len(),
            ..Path::default()
        });
    }

    /// About the most that a correction of the joints' `rates` changes the rate of a path.
    #[inline(always)]
    pub fn largest_rate(&self, rates: &[f64]) -> f64 {
        let turns = self.crossing.freedoms().map(|freedom| (self.turning[freedom] * rates[freedom]).abs());
        PATH_PIECE * turns.fold(0.0, f64::max)
    }
}
