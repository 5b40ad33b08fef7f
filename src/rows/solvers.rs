//! Which solver takes an island, and which takes over when it fails.

use super::dense::Dense;
use super::direct::{self, Direct};
use super::island::{EXACT_SLACK, Outcome, SOLVED, Task};
use super::relax::Relaxation;
use super::sparse::Sparse;
use super::sweep::Sweep;
use super::{Group, UNBOUNDED};
use crate::error::Result;
use crate::linalg::lcp::{ACCEPTABLE, NEGLIGIBLE_SLACK, TOLERANCE};
use crate::model::Model;

/// An island whose rows the guess misses by less than this may need no new impulses.
const STEADY: f64 = 1e-7;
/// What pivoting leaves of a resting contact's slack, in m/s.
const PIVOTED_SLACK: f64 = 3e-11;
/// Pivoting is the faster up to this many rows, and a few more for each link up to the second number.
const PIVOTED_ROWS: [usize; 2] = [24, 72];
/// Beyond this many, its sparse factor beats the dense eliminations of a try from the guess.
const MOST_GUESSED_ROWS: usize = 40;
/// It is the surer judge of a jam, and still affordable with this many.
const MOST_PIVOTED_ROWS: usize = 150;
/// Sweeps pay while the path from a group's ends to the world has no more links than this, on average.
const SWEPT_DEPTH: usize = 30;
/// Sweeps are too slow to reach a miss below this, in m/s.
const CALM: f64 = 1e-6;
/// Sweeps hand over to Newton's method after this many, or once they have cut the miss to this share.
const MOST_SWEEPS: usize = 40;
const SWEPT_SHARE: f64 = 3e-2;
const JAM_SWEEPS: [usize; 4] = [50, 150, 450, 1350];
/// An island of this many separate bodies or trees is a heap. While it is disturbed, a solve only cuts the miss of
/// its first guess to a share, and leaves the rest to the steps that follow.
const HEAP: usize = 6;
const HEAP_SHARE: f64 = 0.1;
/// That share grows from nothing over this range of the cycles that its contacts form. With few, as in a stack, the
/// factors are cheap, and an error would set it rocking.
const HEAP_CYCLES: [f64; 2] = [1.0, 9.0];

#[derive(Clone)]
pub struct Solvers {
    sweep: Sweep,
    direct: Direct,
    dense: Dense,
    relaxation: Relaxation,
    sparse: Sparse,
    /// Per link, how many lead from the world to it.
    depths: Vec<usize>,
    /// Whether the caller's own iteration is slow to converge. A jam has many answers, and it then needs the same one
    /// each time.
    pub is_strained: bool,
    /// Whether even that has not helped. Contacts then keep their impulses, and the error is reported.
    pub is_frozen: bool,
    /// Whether the method is of first order. It then keeps any guess whose slacks are negligible.
    pub is_first_order: bool,
    /// Whether the caller reads the joints' loads off the response, and not only the velocity.
    pub reads_loads: bool,
    /// Lets a test say whether to pivot.
    #[cfg(test)]
    pub pivots: Option<bool>,
}

/// What the choice rests on.
#[derive(Default)]
struct Census {
    rows: usize,
    depth: usize,
    /// Of links that rows join.
    pairs: usize,
    has_bounds: bool,
    has_cones: bool,
    /// Twisting or rolling friction, which pivoting does not know.
    has_spin: bool,
    /// Rigid rows without bounds, which must be met closely.
    has_equations: bool,
}

impl Census {
    fn may_pivot(&self) -> bool {
        self.rows <= MOST_PIVOTED_ROWS && !self.has_spin
    }
}

impl Solvers {
    pub fn new(model: &Model) -> Self {
        let mut depths = model.per_link(0);
        model.links.iter().enumerate().for_each(|(index, link)| depths[index] = depths[link.parent] + 1);
        Self {
            sweep: Sweep::new(model),
            direct: Direct::default(),
            dense: Dense::default(),
            relaxation: Relaxation::default(),
            sparse: Sparse::default(),
            depths,
            is_strained: false,
            is_first_order: false,
            is_frozen: false,
            reads_loads: false,
            #[cfg(test)]
            pivots: None,
        }
    }

    /// Sets the island's impulses and its share of the response.
    pub fn solve(&mut self, task: &mut Task) -> Result<Outcome> {
        let census = self.count(task);
        let pivots = self.suits_pivoting(task, &census);
        // A guess is kept only if it is as good as a solve. Without bounds, a solve is exact and costs little more.
        let kept_slack = if pivots && !self.is_first_order { PIVOTED_SLACK } else { NEGLIGIBLE_SLACK };
        if census.has_bounds && still_holds(task, kept_slack) {
            return Ok(SOLVED);
        }
        if self.is_frozen && census.has_cones && !census.has_equations {
            self.relaxation.pose(task.system, task.rows, &task.part, &mut self.sweep)?;
            self.relaxation.sweep(task.rows, task.pace)?;
            task.respond();
            return Ok(Outcome { error: self.relaxation.error(), is_met: true });
        }
        if pivots {
            let is_few = !census.has_bounds && census.rows <= direct::MOST_ROWS;
            if is_few && self.direct.solve(task, &mut self.sweep, census.rows) {
                task.respond();
                return Ok(SOLVED);
            }
            let outcome = match census.has_bounds {
                true if census.rows <= MOST_GUESSED_ROWS && !self.is_strained => {
                    self.dense.solve_from_guess(task, &mut self.sweep)?
                }
                true => self.dense.solve(task, &mut self.sweep, NEGLIGIBLE_SLACK)?,
                false if self.reads_loads => self.dense.solve_equations(task, &mut self.sweep)?,
                false => self.dense.solve(task, &mut self.sweep, EXACT_SLACK)?,
            };
            if outcome.error <= ACCEPTABLE || outcome.error.is_nan() {
                task.respond();
                return Ok(outcome);
            }
        }
        if !census.has_cones || census.depth > SWEPT_DEPTH * task.part.groups.len() {
            return self.sparse.solve(task, 0.0);
        }
        if self.is_swept_closely(task, &census)? {
            task.respond();
            return Ok(SOLVED);
        }
        if pivots && self.is_strained {
            return self.leave_jam(task, &census);
        } else if pivots {
            // Pivoting loses its way among cones on the verge of sliding. From where the sweeps are, it rarely does.
            let outcome = self.dense.solve(task, &mut self.sweep, NEGLIGIBLE_SLACK)?;
            if outcome.error <= ACCEPTABLE {
                task.respond();
                return Ok(outcome);
            }
        }
        let (before, mut outcome) = (task.unmet.len(), self.sparse.solve(task, *task.allowed)?);
        if !outcome.is_met && census.may_pivot() {
            task.unmet.truncate(before);
            forget_guess(task);
            outcome = self.dense.solve(task, &mut self.sweep, NEGLIGIBLE_SLACK)?;
            task.respond();
        }
        if outcome.error > ACCEPTABLE { self.leave_jam(task, &census) } else { Ok(outcome) }
    }

    /// Improves the impulses by sweeps. Returns whether they will do, as they may in a heap.
    fn is_swept_closely(&mut self, task: &mut Task, census: &Census) -> Result<bool> {
        self.relaxation.pose(task.system, task.rows, &task.part, &mut self.sweep)?;
        if self.relaxation.is_wedged(task.part.mass) {
            forget_guess(task);
            self.relaxation.pose(task.system, task.rows, &task.part, &mut self.sweep)?;
        }
        let first = self.relaxation.sweep(task.rows, task.pace)?;
        if self.is_strained && !census.has_equations && self.relaxation.error() <= TOLERANCE {
            return Ok(true);
        }
        let disturbance = first.miss.max(first.slip).min(3.0 * self.relaxation.approach());
        if task.part.limbs < HEAP || census.has_equations {
            *task.allowed = 0.0;
        } else if *task.allowed > CALM && first.miss <= 2.0 * *task.allowed {
            // An earlier solve's answer stays as it is, or its noise would keep the step's own iteration going.
            return Ok(true);
        } else {
            let (cycles, [few, many]) = (census.pairs as f64 - task.part.limbs as f64, HEAP_CYCLES);
            let size = ((cycles - few) / (many - few)).clamp(0.0, 1.0);
            *task.allowed = task.allowed.max(HEAP_SHARE * size * disturbance);
        }
        let enough = task.allowed.max(SWEPT_SHARE * disturbance);
        if enough <= CALM {
            return Ok(false);
        }
        let goal = if *task.allowed > CALM { *task.allowed } else { enough };
        Ok(self.relaxation.sweep_until(first.miss, goal, MOST_SWEEPS, task)? && goal <= *task.allowed)
    }

    /// Where friction jams, Newton's method can cycle. Sweeps then take turns with it.
    #[cold]
    fn leave_jam(&mut self, task: &mut Task, census: &Census) -> Result<Outcome> {
        let mut error = f64::INFINITY;
        for (round, sweeps) in JAM_SWEEPS.into_iter().enumerate() {
            if round > 0 {
                let outcome = match census.may_pivot() {
                    true => self.dense.solve(task, &mut self.sweep, NEGLIGIBLE_SLACK)?,
                    false => self.sparse.solve(task, *task.allowed)?,
                };
                if outcome.error <= ACCEPTABLE {
                    task.respond();
                    return Ok(outcome);
                }
            } else {
                self.relaxation.pose(task.system, task.rows, &task.part, &mut self.sweep)?;
            }
            // They go on from where they were, so that a failed try does not set them back.
            self.relaxation.sweep_until(f64::INFINITY, 0.0, sweeps, task)?;
            error = self.relaxation.error();
            if error <= ACCEPTABLE {
                break;
            }
        }
        task.respond();
        Ok(Outcome { error, is_met: true })
    }

    fn count(&self, task: &Task) -> Census {
        let (mut census, mut last) = (Census::default(), &[][..]);
        for group in task.part.groups(task.rows) {
            let first = &task.rows.rows[group.rows.start];
            census.pairs += usize::from(std::mem::replace(&mut last, task.rows.ends(group)) != last);
            census.rows += group.rows.len();
            census.depth += task.rows.ends(group).iter().map(|end| self.depths[end.link()]).sum::<usize>();
            census.has_bounds |= task.rows.rows[group.rows.clone()].iter().any(|row| row.bounds != UNBOUNDED);
            census.has_cones |= group.friction > 0.0;
            census.has_spin |= group.twisting > 0.0 || group.rolling > 0.0;
            census.has_equations |= first.bounds == UNBOUNDED && first.compliance == 0.0;
        }
        census
    }

    fn suits_pivoting(&self, task: &Task, census: &Census) -> bool {
        #[cfg(test)]
        if let Some(pivots) = self.pivots {
            return pivots;
        }
        let per_link = if task.part.limbs >= HEAP { 1 } else { 4 };
        let most = (PIVOTED_ROWS[0] + per_link * task.part.links.len()).min(PIVOTED_ROWS[1]);
        !census.has_spin && census.rows <= if self.is_strained { MOST_PIVOTED_ROWS } else { most }
    }
}

fn forget_guess(task: &mut Task) {
    for &group in task.part.groups {
        let own = &mut task.rows.rows[task.rows.groups[group].rows.clone()];
        own.iter_mut().for_each(|row| row.impulse = row.bounds[0].max(0.0).min(row.bounds[1]));
    }
}

/// Whether the first guess of the impulses is already an answer, as it is for an island at rest. That takes one solve
/// of the tree to tell, and leaves the response.
fn still_holds(task: &mut Task, tolerance: f64) -> bool {
    let value = |task: &Task, group: &Group, k: usize| task.rows.rows[group.rows.start + k].value;
    let is_steady = |group| task.rows.is_met(group, |k| value(task, group, k), STEADY, ACCEPTABLE);
    task.part.groups(task.rows).all(is_steady) && {
        task.respond();
        let Task { system, rows, part, response, .. } = &*task;
        part.groups(rows).all(|group| {
            let rate = |k, twists, rates| rows.rate(system.model, group, k, twists, rates);
            let slack = |k| {
                value(task, group, k)
                    + rate(k, system.twists, system.rates)
                    + rate(k, response.twists, response.rates)
            };
            rows.is_met(group, slack, tolerance, ACCEPTABLE)
        })
    }
}
