//! Loose bodies, for which one solve is nearly exact, so that a knock to one need not make all others solve again.

use std::ops::Range;

use crate::kinematics::Frames;
use crate::model::{Model, Path};
use crate::spatial::Twist;
use crate::tolerances::{LOOSE_SIZE, MANY_BODIES, STOUT};

/// Whether they are worth judging apart. The projection of closures needs a small last correction.
pub fn are_many(model: &Model) -> bool {
    model.trees.len() >= MANY_BODIES && !model.has_closures()
}

fn is_loose(model: &Model, tree: &Range<usize>) -> bool {
    let root = &model.links[tree.start];
    tree.len() == 1
        && root.path == Path::Free
        && root.inertia.trace() <= STOUT * root.least_moment
        && model.joint_inertia[root.freedoms()].iter().all(|&inertia| inertia == 0.0)
}

/// Sets the loose bodies' `rates` to those that move their centres at the `end` as their `twists` do at the `guess`.
pub fn realign(model: &Model, [guess, end]: [&Frames; 2], twists: &[Twist], rates: &mut [f64]) {
    for link in model.trees.iter().filter(|tree| is_loose(model, tree)).map(|tree| tree.start) {
        let twist = twists[link].motion_at(guess.links[link].com - end.links[link].com);
        // A free joint's axes are orthonormal.
        model.links[link].freedoms().for_each(|freedom| rates[freedom] = end.axes[freedom].dot(twist));
    }
}

/// The largest turn that another solve would give a body, after the `corrections` to the `motion` of a stage of
/// `length`. For a stout body without joints it is of second order; for any other it is taken as the correction's.
pub fn turn_left(model: &Model, corrections: &[Twist], motion: &[Twist], length: f64) -> f64 {
    let mut largest = 0.0f64;
    for tree in &model.trees {
        let turn = |link: usize| corrections[link].angular.norm() * length;
        if is_loose(model, tree) {
            let (correction, spin) = (corrections[tree.start], motion[tree.start].angular);
            let speed = spin.norm() + correction.angular.norm() + correction.linear.norm() / LOOSE_SIZE;
            largest = largest.max(turn(tree.start) * (speed * length).min(1.0));
        } else {
            largest = tree.clone().map(turn).fold(largest, f64::max);
        }
    }
    largest
}
