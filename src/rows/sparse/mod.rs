//! The solver for islands of any size: proximal multipliers, with Newton's method on the bodies.
//!
//! Each row is made to yield about a centre, as if it pushed on a great mass. The impulses then follow from the
//! velocity, which minimises a convex energy, and Newton's matrix is the tree's with a block for each pair of links
//! that a row joins. Whenever that minimum is near, the centres move to the impulses, so the answer is rigid.

mod factor;
mod iterate;
mod law;
mod pattern;
mod problem;

use factor::{Blocks, Six};
use problem::Problem;

use super::island::{CONTRADICTION, EXACT_SLACK, Outcome, SOLVED, Task};
use crate::error::{Result, reserve};
use crate::linalg::lcp::{ACCEPTABLE, TOLERANCE, refill};

/// The masses that rows push on, over the island's: at first for rows with bounds, the same near the answer, and the
/// range of the greatest.
/// More mass needs fewer moves of the centres, but more steps to find which rows act.
const FIRST_MASS: f64 = 10.0;
const CALM_MASS: f64 = 1e5;
const GREATEST_MASS: [f64; 2] = [1e2, 1e8];
/// Round-off in the factors hides a coordinate that is lighter than this share of that mass.
const VISIBLE: f64 = 1e-11;
const MOST_STEPS: usize = 100;
/// After this many steps, an error that is only acceptable will do.
const PATIENT_STEPS: usize = 20;
/// The centres move once the minimum is this much nearer than they are.
const NEAR: f64 = 0.3;
/// The mass grows tenfold when a move leaves this share of the miss, and falls when the search cuts a step to this one.
const SLOW: f64 = 0.3;
const SHORT: f64 = 0.03;
/// Friction can stall at a relative error below this, although the rows have an answer.
const JAM: f64 = 0.1;
/// The largest relative error that a caller can settle for.
const LOOSEST: f64 = 0.1;

#[derive(Clone, Default)]
pub struct Sparse {
    problem: Problem,
    factors: Blocks,
    /// The blocks of the links and of the rows without bounds, which never change.
    smooth: Blocks,
    nodes: Vec<Six>,
    /// The impulses that missed least.
    best: Vec<f64>,
}

impl Sparse {
    /// Solves as closely as is cheap, and at least to a miss that is acceptable or below `loose`, in m/s.
    pub fn solve(&mut self, task: &mut Task, loose: f64) -> Result<Outcome> {
        self.problem.pose(task.system, task.rows, &task.part, task.pace)?;
        let (problem, island) = (&mut self.problem, task.part.mass);
        let greatest =
            (problem.lightest / VISIBLE).clamp(GREATEST_MASS[0] * island, GREATEST_MASS[1] * island);
        if problem.ties.iter().any(|tie| tie.is_bounded) {
            self.solve_bounded(task, loose, [FIRST_MASS * island, greatest])
        } else {
            problem.set_masses(greatest, greatest);
            self.solve_linear(task)
        }
    }

    /// Without bounds, one factorization serves.
    fn solve_linear(&mut self, task: &mut Task) -> Result<Outcome> {
        let scale = self.problem.scale(task.part.mass);
        for line in &mut self.problem.lines {
            line.centre = std::mem::take(&mut line.impulse);
        }
        self.problem.linearize(true);
        self.factors.reset(task.system, &self.problem.pattern)?;
        problem::assemble(&mut self.problem, false, &mut self.factors);
        factor::factor(task.system, &self.problem.pattern, &mut self.factors, task.pace)?;
        let (mut miss, mut is_exact) = (f64::INFINITY, false);
        for _ in 0..MOST_STEPS {
            self.find_step(task)?;
            self.problem.advance(1.0);
            let (last, goal) = (miss, EXACT_SLACK + self.problem.round_off());
            miss = self.problem.miss();
            // The slacks that the steps add up to drift from the true ones by round-off.
            let has_stalled = miss > 0.7 * last || miss.is_nan();
            if miss <= goal || has_stalled {
                self.problem.commit(task);
                miss = self.problem.miss();
                let is_final = std::mem::replace(&mut is_exact, true);
                if miss <= goal || miss.is_nan() || (is_final && (has_stalled || miss <= 100.0 * goal)) {
                    return Ok(self.conclude(task, scale, true));
                }
            }
            self.problem.lines.iter_mut().for_each(|line| line.centre = line.impulse);
            self.problem.linearize(false);
        }
        self.problem.commit(task);
        Ok(self.conclude(task, scale, false))
    }

    fn solve_bounded(&mut self, task: &mut Task, loose: f64, [first, greatest]: [f64; 2]) -> Result<Outcome> {
        let problem = &mut self.problem;
        problem.commit(task);
        let (scale, goal, mut miss) = (problem.scale(task.part.mass), problem.goal(), problem.miss());
        if miss <= goal {
            return Ok(SOLVED);
        }
        let loose = loose.min(LOOSEST * scale);
        // Near the answer, few rows will change their states.
        let mut mass =
            greatest.min(if miss < ACCEPTABLE * scale { CALM_MASS * task.part.mass } else { first });
        problem.set_masses(greatest, mass);
        problem.start(miss);
        self.smooth.reset(task.system, &problem.pattern)?;
        problem::assemble(problem, false, &mut self.smooth);
        self.best.clear();
        reserve(&mut self.best, problem.lines.len())?;
        self.best.extend(problem.lines.iter().map(|line| line.impulse));
        // Loops must close however roughly the contacts are met.
        let has_equations = problem.ties.iter().any(|tie| !tie.is_bounded);
        let (mut is_stale, mut has_moved, mut least, mut lagged, mut stalls) =
            (true, true, miss, f64::INFINITY, 0);
        for step in 0..MOST_STEPS {
            if is_stale {
                self.factors.copy_from(&self.smooth)?;
                problem::assemble(&mut self.problem, true, &mut self.factors);
                factor::factor(task.system, &self.problem.pattern, &mut self.factors, task.pace)?;
            }
            self.find_step(task)?;
            let problem = &mut self.problem;
            // After the centres have moved, the rows are expected to keep their states.
            let share = if has_moved { 1.0 } else { problem.search() };
            problem.advance(share);
            let last = std::mem::replace(&mut miss, problem.miss());
            if miss.is_nan() {
                break;
            } else if miss < least {
                least = miss;
                self.best.iter_mut().zip(&problem.lines).for_each(|(best, line)| *best = line.impulse);
            }
            let (changed, slides) = problem.linearize(false);
            let is_easy = step < PATIENT_STEPS && !changed && (miss < 0.1 * last || !slides);
            // Only sliding excuses an error. What sticks is met exactly, or a tall stack would be set rocking.
            let tolerance = match step < PATIENT_STEPS && loose == 0.0 {
                true => (TOLERANCE * scale).min(ACCEPTABLE * problem.slip()),
                false => ACCEPTABLE / 3.0 * scale,
            };
            // Without friction the centres need no settling, and an exact answer comes soon after a rough one.
            let is_easy = is_easy || (problem.discs.is_empty() && step < MOST_STEPS / 2);
            let enough = if is_easy { goal } else { goal.max(loose).max(tolerance) };
            if miss > least && least <= enough && !is_easy {
                break;
            } else if miss <= enough {
                problem.confine();
                problem.commit(task);
                miss = problem.miss();
                if miss <= 3.0 * enough
                    && (!has_equations || step >= PATIENT_STEPS || problem.closes(10.0 * goal))
                {
                    return Ok(Outcome { error: miss / scale.max(3.0 * enough / ACCEPTABLE), is_met: true });
                }
                problem.linearize(false);
            }
            is_stale = changed || (slides && !has_moved && miss > 0.5 * last);
            has_moved = problem.is_near_minimum(NEAR);
            let before = mass;
            if has_moved {
                let lagging = problem.move_centres();
                if !changed && lagging > SLOW * lagged.max(miss) {
                    stalls += usize::from(mass == greatest && lagging > 0.9 * lagged);
                    mass = greatest.min(10.0 * mass);
                }
                lagged = lagging;
            } else if step == 0 && changed {
                mass = first.min(greatest);
            } else if share < SHORT {
                mass = (0.1 * mass).max(first.min(greatest));
            }
            if stalls > 1 {
                problem.confine();
                problem.commit(task);
                return Ok(self.conclude(task, scale, true));
            }
            if mass != before {
                problem.set_masses(greatest, mass);
                (is_stale, has_moved) = (true, true);
            }
            if is_stale {
                problem.renew_slopes();
            }
        }
        for (line, &best) in self.problem.lines.iter_mut().zip(&self.best) {
            (line.impulse, line.answer) = (best, best);
        }
        self.problem.confine();
        self.problem.commit(task);
        Ok(self.conclude(task, scale.max(loose / ACCEPTABLE), false))
    }

    /// Judges the impulses just committed. Rows that stay missed once the iteration `has_stalled` contradict each other.
    fn conclude(&self, task: &mut Task, scale: f64, has_stalled: bool) -> Outcome {
        let (problem, before) = (&self.problem, task.unmet.len());
        if has_stalled {
            let jam = if problem.discs.is_empty() { 0.0 } else { JAM * scale };
            let (groups, least) = (
                problem.ties.iter().zip(task.part.groups),
                CONTRADICTION.max(100.0 * problem.goal()).max(jam),
            );
            task.unmet
                .extend(groups.filter(|(tie, _)| problem.miss_of(tie) > least).map(|(_, &group)| group));
        }
        let is_met = task.unmet.len() == before;
        Outcome { error: if is_met { problem.miss() / scale } else { 0.0 }, is_met }
    }

    /// Newton's step for the linear law.
    fn find_step(&mut self, task: &mut Task) -> Result<()> {
        let (problem, system) = (&mut self.problem, task.system);
        refill(&mut self.nodes, problem.pattern.node_count(), [0.0; 6]);
        problem::load(problem, &mut self.nodes);
        factor::solve(system, &problem.pattern, &self.factors, &mut self.nodes);
        problem::read(problem, &self.nodes);
        task.pace.spend(30 * problem.lines.len() + 10 * problem.pattern.columns.len())
    }
}
