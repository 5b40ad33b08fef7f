//! The solver for small islands: exact pivoting on the tree's Schur complement, as Ďurikovič and Numata pose it.

use super::island::{CONTRADICTION, EXACT_SLACK, Outcome, Part, SOLVED, Task, is_void};
use super::sweep::Sweep;
use super::{Rows, System};
use crate::error::Result;
use crate::linalg::lcp::{self, ACCEPTABLE, Modes, NEGLIGIBLE_SLACK, Problem, Solver};
use crate::tolerances::STILL;

/// A regularization at which a solve still gains six digits a pass on rows that are well apart.
const GENEROUS: f64 = 1e-6;

#[derive(Clone, Default)]
pub struct Dense {
    problem: Problem,
    modes: Modes,
    solver: Solver,
}

impl Dense {
    pub fn solve(&mut self, task: &mut Task, sweep: &mut Sweep, negligible: f64) -> Result<Outcome> {
        self.pose(task.system, task.rows, &task.part, sweep)?;
        Ok(self.pivot(task, negligible))
    }

    /// The same, but pivots only if Newton's method finds no answer from the first guess.
    pub fn solve_from_guess(&mut self, task: &mut Task, sweep: &mut Sweep) -> Result<Outcome> {
        self.pose(task.system, task.rows, &task.part, sweep)?;
        if !self.modes.solve(&mut self.problem, NEGLIGIBLE_SLACK) {
            return Ok(self.pivot(task, NEGLIGIBLE_SLACK));
        }
        let (Rows { groups, rows, .. }, mut answers) = (&mut *task.rows, self.problem.rows.iter());
        for &group in task.part.groups {
            let own = rows[groups[group].rows.clone()].iter_mut();
            own.zip(&mut answers).for_each(|(row, answer)| row.impulse = answer.x);
        }
        Ok(SOLVED)
    }

    /// For rows without bounds. Redundant ones press on each other with their round-off over their regularization, and
    /// that noise would reach the motion through the joints' loads. So they get much more of it, unless that shows.
    pub fn solve_equations(&mut self, task: &mut Task, sweep: &mut Sweep) -> Result<Outcome> {
        self.pose(task.system, task.rows, &task.part, sweep)?;
        let error = self.solver.solve_yielding(&mut self.problem, EXACT_SLACK, GENEROUS).error;
        if self.solver.shortfall().iter().all(|slack| slack.abs() < STILL) {
            return Ok(self.conclude(task, error));
        }
        Ok(self.pivot(task, EXACT_SLACK))
    }

    fn pivot(&mut self, task: &mut Task, negligible: f64) -> Outcome {
        let error = self.solver.solve(&mut self.problem, negligible).error;
        self.conclude(task, error)
    }

    fn conclude(&mut self, Task { rows, part, unmet, .. }: &mut Task, error: f64) -> Outcome {
        let before = unmet.len();
        let mut answers = self.problem.rows.iter().zip(self.solver.shortfall());
        for &group in part.groups {
            let mut is_met = true;
            for (row, (answer, shortfall)) in
                rows.rows[rows.groups[group].rows.clone()].iter_mut().zip(&mut answers)
            {
                row.impulse = answer.x;
                is_met &= shortfall.abs() < CONTRADICTION;
            }
            unmet.extend((!is_met && error <= ACCEPTABLE).then_some(group));
        }
        Outcome { error, is_met: unmet.len() == before }
    }

    fn pose(&mut self, system: &System, rows: &Rows, part: &Part, sweep: &mut Sweep) -> Result<()> {
        let System { model, twists, rates, .. } = *system;
        // A size for the rows that cannot move the island.
        let scale = 1e-3 / part.mass;
        self.problem.reset(sweep.number(system, part));
        for group in part.groups(rows) {
            let first = self.problem.rows.len();
            for start in (0..group.rows.len()).step_by(4) {
                let block = start..group.rows.len().min(start + 4);
                let entries = sweep.entries(system, rows, group, block.clone());
                let posed = block.map(|k| {
                    let row = &rows.rows[group.rows.start + k];
                    let ([lower, upper], offset) =
                        (row.bounds, row.value + rows.rate(model, group, k, twists, rates));
                    lcp::Row { offset, compliance: row.compliance, lower, upper, x: row.impulse, scale }
                });
                self.problem.reserve_block(entries.len())?;
                self.problem.push(posed, entries);
            }
            if group.friction > 0.0 {
                self.problem.close_cone(group.friction);
            } else if group.rows.len() > 1 {
                self.problem.share_scale(first..self.problem.rows.len());
                for index in first..self.problem.rows.len() {
                    let (mobility, row) = (self.problem.diagonal(index), &mut self.problem.rows[index]);
                    if is_void(mobility, row.scale, row.offset) {
                        row.offset = 0.0;
                    }
                }
            }
            self.problem.rows[first..]
                .iter_mut()
                .for_each(|row| row.compliance += group.softness * row.scale);
        }
        Ok(())
    }
}
