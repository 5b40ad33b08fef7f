//! The parts of a stage that pass over all links, and how one run does them.

use std::mem::swap;

use super::equations::Equations;
use super::newton::Newton;
use super::stage::{Lane, Who};
use super::tension::{self, Tension};
use crate::apart;
use crate::step::chord::{largest_turn, widest_gap};
use crate::step::state::Point;

/// Each method reads its inputs from the lanes among `who`, and leaves there what they read of its results.
pub trait Sweeps {
    /// Sets the bodies' starting values and their `turn` if they coasted, and places the guess at the chord's end.
    fn begin(&mut self, lanes: &mut [Lane], who: Who);

    /// Sets the links' blocks and wrenches at the guess, and calls [`Lane::open_iteration`].
    fn assemble(&mut self, lanes: &mut [Lane], who: Who);

    /// Solves the tree for what [`Equations::gather`] has left.
    fn solve(&mut self, lanes: &mut [Lane], who: Who);

    /// Sets the `worst` turn of the solve, with its rows.
    fn measure_correction(&mut self, lanes: &mut [Lane], who: Who);

    /// Places the links at the chord's end. For a lane that `is_near`, sets the frames of `to` and the `gap`.
    fn place_end(&mut self, lanes: &mut [Lane], who: Who);

    /// Reads the tensions off the solve, into the memory of `to`.
    fn measure_tensions(&mut self, lanes: &mut [Lane], who: Who);

    /// Makes the end the next guess.
    fn advance(&mut self, lanes: &mut [Lane], who: Who);

    /// Lets the lanes change their links' blocks.
    fn lend_blocks(&mut self, lanes: &mut [Lane], who: Who);

    /// Sets the links' wrenches to the momentum that they have beyond what their joints allow at the end.
    fn find_surplus(&mut self, lanes: &mut [Lane], who: Who);

    /// Completes `to` for its velocity.
    fn move_links(&mut self, lanes: &mut [Lane], who: Who);
}

/// Works in each lane's own arrays.
pub struct Alone;

impl Sweeps for Alone {
    fn begin(&mut self, lanes: &mut [Lane], who: Who) {
        for (_, Lane { newton, problem, progress, .. }) in who.among(lanes) {
            let (from, via) = (problem.from.moving(), problem.via.map(Point::moving));
            progress.turn = apart!(f64, newton.inertial.begin(problem, from, via)).lane(0);
            newton.guess.place(problem.step.model, &newton.chord.q);
        }
    }

    fn assemble(&mut self, lanes: &mut [Lane], who: Who) {
        for (_, lane) in who.among(lanes) {
            let (Newton { guess, inertial, equations, .. }, problem) = (&mut *lane.newton, &lane.problem);
            let (Equations { wrenches, blocks, .. }, tensions) = (equations, &lane.to.state.memory.tensions);
            let turn = apart!(f64, {
                let turn =
                    inertial.assemble(problem, [&problem.from.frames.links, &guess.links], wrenches, blocks);
                let dt2 = problem.length * problem.length;
                tension::stiffen_links(problem.step.model, |_| tensions, guess, dt2, blocks);
                turn
            });
            lane.open_iteration(turn.lane(0));
        }
    }

    fn solve(&mut self, lanes: &mut [Lane], who: Who) {
        for (_, Lane { newton, problem, progress, .. }) in who.among(lanes) {
            let (Newton { guess, equations, .. }, model) = (&mut **newton, problem.step.model);
            let Equations { blocks, wrenches, locals, tree, twists, rates, passed, .. } = equations;
            // If one pass will do, it may use up what was assembled.
            let is_last = locals.is_empty() && !progress.has_rows;
            if is_last {
                swap(passed, wrenches)
            } else {
                passed.copy_from_slice(wrenches)
            }
            if progress.stale {
                if is_last {
                    swap(&mut tree.blocks, blocks)
                } else {
                    tree.blocks.copy_from_slice(blocks)
                }
                tree.factor_and_solve(model, guess, passed, rates, twists);
            } else {
                tree.solve(model, guess, passed, rates, twists);
            }
        }
    }

    fn measure_correction(&mut self, lanes: &mut [Lane], who: Who) {
        for (_, Lane { newton, problem, progress, .. }) in who.among(lanes) {
            progress.worst =
                apart!(f64, largest_turn(problem.step.model, &newton.equations.twists, problem.length));
        }
    }

    fn place_end(&mut self, lanes: &mut [Lane], who: Who) {
        for (_, Lane { newton, problem, to, progress, .. }) in who.among(lanes) {
            let (model, twists) = (problem.step.model, &newton.equations.twists);
            to.frames.place(model, &newton.chord.q);
            if progress.is_near {
                progress.gap =
                    apart!(f64, widest_gap(model, &newton.guess, &to.frames, twists, problem.length));
            }
        }
    }

    fn measure_tensions(&mut self, lanes: &mut [Lane], who: Who) {
        for (_, Lane { newton, problem, to, .. }) in who.among(lanes) {
            let (Newton { guess, inertial, equations, bending, .. }, model) = (&**newton, problem.step.model);
            let (Equations { tree, passed, twists, .. }, memory) = (equations, &mut to.state.memory);
            memory.age = 0;
            apart!(f64, {
                for (index, tension) in memory.tensions[..model.world()].iter_mut().enumerate() {
                    let stage = (problem.length, bending[index]);
                    *tension = Tension::of(tension::measure(
                        model,
                        index,
                        (guess, inertial),
                        tree,
                        [passed, twists],
                        stage,
                    ));
                }
            });
        }
    }

    fn advance(&mut self, lanes: &mut [Lane], who: Who) {
        who.each(lanes, |lane| swap(&mut lane.newton.guess, &mut lane.to.frames));
    }

    fn lend_blocks(&mut self, _: &mut [Lane], _: Who) {}

    fn find_surplus(&mut self, lanes: &mut [Lane], who: Who) {
        for (_, Lane { newton, problem, to, .. }) in who.among(lanes) {
            let Newton {
                guess, chord, inertial, equations: Equations { twists, wrenches, .. }, allowed, ..
            } = &mut **newton;
            let (model, frames) = (problem.step.model, [&*guess, &to.frames]);
            apart!(f64, inertial.find_surplus(model, frames, (twists, &chord.rates), allowed, wrenches));
        }
    }

    fn move_links(&mut self, lanes: &mut [Lane], who: Who) {
        who.each(lanes, |lane| lane.to.move_links(lane.problem.step.model));
    }
}
