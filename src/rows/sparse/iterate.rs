//! The parts of the iteration that work on the rows alone.

use super::law::{Answer, Disc, Line, length};
use super::problem::{Problem, Tie};
use crate::linalg::lcp::NEGLIGIBLE_SLACK;
use crate::rows::island::{SLOWEST, Task};

const MOST_TRIALS: usize = 12;

/// The larger of two numbers, or NaN if either is.
#[inline(always)]
fn worse(a: f64, b: f64) -> f64 {
    if a > b || a.is_nan() { a } else { b }
}

impl Problem {
    #[inline(always)]
    fn for_each_tie(&mut self, mut visit: impl FnMut(&mut Tie, &mut [Line], &[Disc])) {
        for tie in &mut self.ties {
            let (lines, discs) = (&mut self.lines[tie.lines.clone()], &self.discs[tie.discs.clone()]);
            visit(tie, lines, discs);
        }
    }

    /// Makes each row yield as if it pushed on this many kg, and keeps its linear law's answer. A row without bounds
    /// that yields more by its own compliance is left as it is.
    pub fn set_masses(&mut self, unbounded: f64, bounded: f64) {
        self.for_each_tie(|tie, lines, _| {
            for line in lines {
                let lag = if tie.is_bounded {
                    line.reach / bounded
                } else {
                    (line.reach / unbounded - line.compliance).max(0.0)
                };
                line.base += (lag - std::mem::replace(&mut line.lag, lag)) * line.answer;
                line.stiffness = 1.0 / line.give();
            }
        });
    }

    /// Centres the rows on the first guess, and expects those that it leaves within their bounds to hold. A disc
    /// at its limit is expected to slide if it slips faster than the guess's `miss` could explain.
    pub fn start(&mut self, miss: f64) {
        self.for_each_tie(|_, lines, discs| {
            for line in lines.iter_mut() {
                line.centre = line.impulse;
                line.base = if line.is_inside(line.impulse) {
                    line.impulse * line.give()
                } else {
                    line.push() + NEGLIGIBLE_SLACK
                };
            }
            for disc in discs {
                let (radius, slip) =
                    (disc.friction * lines[0].impulse, length(disc.vector(lines, |line| line.slack)));
                if length(disc.vector(lines, |line| line.impulse)) < 0.99 * radius {
                    continue;
                } else if radius > 0.0 && slip < 3.0 * miss {
                    disc.rows().for_each(|row| lines[row].base *= 1.0 - 1e-9);
                } else {
                    let shift = disc.friction * slip;
                    disc.rows().for_each(|row| lines[row].base = lines[row].push());
                    lines[0].shift += shift;
                    lines[0].base -= shift;
                }
            }
        });
        self.renew_slopes();
    }

    /// The speed against which misses count: what the rows must stop, or what their impulses would give the island.
    pub fn scale(&self, mass: f64) -> f64 {
        let speed = |line: &Line| {
            let unloaded = Line { slack: line.free, impulse: 0.0, ..*line };
            unloaded.miss().max(line.impulse.abs() * line.reach / mass)
        };
        let plain = |tie: &Tie| {
            &self.lines[tie.lines.clone()][..if tie.discs.is_empty() { tie.lines.len() } else { 1 }]
        };
        self.ties.iter().flat_map(plain).map(speed).fold(SLOWEST, f64::max)
    }

    /// The fastest slip of a contact under load.
    pub fn slip(&self) -> f64 {
        let loaded = self.ties.iter().filter(|tie| self.lines[tie.lines.start].impulse > 0.0);
        let slips = loaded.flat_map(|tie| {
            let lines = &self.lines[tie.lines.clone()];
            self.discs[tie.discs.clone()].iter().map(|disc| length(disc.vector(lines, |line| line.slack)))
        });
        slips.fold(0.0, worse)
    }

    /// The miss that counts as none.
    pub fn goal(&self) -> f64 {
        NEGLIGIBLE_SLACK + self.round_off()
    }

    /// That of the slacks.
    pub fn round_off(&self) -> f64 {
        let terms = self.lines.iter().map(|line| line.mobility * line.impulse.abs() + line.free.abs());
        2e-15 * terms.fold(0.0, worse)
    }

    /// The largest distance of a row or disc from its law, as a speed.
    pub fn miss(&self) -> f64 {
        self.ties.iter().map(|tie| self.miss_of(tie)).fold(0.0, worse)
    }

    #[inline(always)]
    pub fn miss_of(&self, tie: &Tie) -> f64 {
        let (lines, discs) = (&self.lines[tie.lines.clone()], &self.discs[tie.discs.clone()]);
        match discs {
            [] => lines.iter().map(Line::miss).fold(0.0, worse),
            _ => discs.iter().map(|disc| disc.miss(lines)).fold(lines[0].miss(), worse),
        }
    }

    /// Whether the rows without bounds miss by no more than this.
    pub fn closes(&self, tolerance: f64) -> bool {
        self.ties.iter().all(|tie| tie.is_bounded || self.miss_of(tie) <= tolerance)
    }

    pub fn advance(&mut self, share: f64) {
        for line in &mut self.lines {
            line.impulse += share * line.step;
            line.slack += share * line.change;
        }
    }

    /// Moves the impulses within their bounds and cones.
    pub fn confine(&mut self) {
        self.for_each_tie(|_, lines, discs| {
            for line in lines.iter_mut() {
                // A step that is meant to reach a bound may stop short of it.
                let is_short = !line.is_inside(line.answer)
                    && (line.answer - line.impulse).abs() * line.mobility < line.slack.abs();
                line.impulse = line.within_bounds(if is_short { line.answer } else { line.impulse });
            }
            for disc in discs {
                let share = (disc.friction * lines[0].impulse
                    / length(disc.vector(lines, |line| line.impulse)))
                .min(1.0);
                disc.rows().for_each(|row| lines[row].impulse *= share);
            }
        });
    }

    /// Hands the impulses to the rows, and takes the slacks from the tree's own response to them.
    pub fn commit(&mut self, task: &mut Task) {
        for (tie, &group) in self.ties.iter().zip(task.part.groups) {
            let own = &mut task.rows.rows[task.rows.groups[group].rows.clone()];
            own.iter_mut()
                .zip(&self.lines[tie.lines.clone()])
                .for_each(|(row, line)| row.impulse = line.impulse);
        }
        task.respond();
        let Task { system, rows, part, response, .. } = task;
        for (tie, group) in self.ties.iter().zip(part.groups(rows)) {
            for (k, line) in self.lines[tie.lines.clone()].iter_mut().enumerate() {
                line.slack = line.free + rows.rate(system.model, group, k, response.twists, response.rates);
            }
        }
    }

    /// Finds the law's answers at the present pushes, but keeps its old slopes unless told to `renew` them. Returns
    /// whether any tie has left the state of its slope, and whether any slides.
    pub fn linearize(&mut self, renew: bool) -> (bool, bool) {
        self.lines.iter_mut().for_each(|line| line.base = line.push());
        self.answer(renew)
    }

    pub fn renew_slopes(&mut self) {
        self.answer(true);
    }

    fn answer(&mut self, renew: bool) -> (bool, bool) {
        let (mut changed, mut slides) = (false, false);
        self.for_each_tie(|tie, lines, discs| {
            if discs.is_empty() {
                for line in lines {
                    line.answer = line.within_bounds(line.base * line.stiffness);
                    let inside = line.is_inside(line.answer);
                    changed |= inside != (line.own[0] > 0.0);
                    if renew {
                        line.own[0] = if inside { line.stiffness.sqrt() } else { 0.0 };
                    }
                }
                return;
            }
            let answer = Answer::new(lines, discs, |line| line.base);
            lines.iter_mut().zip(answer.impulses).for_each(|(line, impulse)| line.answer = impulse);
            changed |= answer.state() != tie.state;
            slides |= answer.slides();
            if renew {
                answer.set_slope(lines, discs);
                tie.state = answer.state();
            }
        });
        (changed, slides)
    }

    /// Whether the law's answers are nearer to the impulses than this share of their way from the centres.
    pub fn is_near_minimum(&self, share: f64) -> bool {
        let add = |[inner, outer]: [f64; 2], line: &Line| {
            let apart = |other: f64| (line.answer - other).powi(2) * line.lag;
            [inner + apart(line.impulse), outer + apart(line.centre)]
        };
        let [inner, outer] = self.lines.iter().fold([0.0; 2], add);
        inner <= share * share * outer
    }

    /// Moves the centres to the answers, and the shifts to the slips. Returns the largest slack that yielding gave.
    pub fn move_centres(&mut self) -> f64 {
        let mut lagging = 0.0;
        self.for_each_tie(|_, lines, discs| {
            let slip = |disc: &Disc| length(disc.vector(lines, |line| line.base - line.answer * line.give()));
            lines[0].shift = discs.iter().map(|disc| disc.friction * slip(disc)).sum();
            for line in lines {
                lagging = worse(lagging, line.lag * (line.answer - line.centre).abs());
                line.centre = line.answer;
            }
        });
        lagging
    }

    /// The share of the step at which the energy is about least.
    pub fn search(&self) -> f64 {
        let add = |[held, inertia, answered]: [f64; 3], line: &Line| {
            [
                held + line.change * line.impulse,
                inertia + line.change * line.step,
                answered + line.change * line.answer,
            ]
        };
        let [held, inertia, answered] = self.lines.iter().fold([0.0; 3], add);
        let (mut share, mut bracket) = (1.0, [0.0, 1.0]);
        for _ in 0..MOST_TRIALS {
            let [work, curvature] = self.along_step(share);
            let slope = held + share * inertia - work;
            if slope.abs() <= 0.1 * (answered - held) || (share == 1.0 && slope <= 0.0) {
                break;
            }
            bracket[usize::from(slope > 0.0)] = share;
            let next = share - slope / (inertia + curvature);
            share =
                if bracket[0] < next && next < bracket[1] { next } else { 0.5 * (bracket[0] + bracket[1]) };
        }
        share
    }

    /// At a `share` of the step: the answers times the changes, and the rate at which that falls.
    fn along_step(&self, share: f64) -> [f64; 2] {
        let (push, mut work, mut curvature) = (|line: &Line| line.base - share * line.change, 0.0, 0.0);
        for tie in &self.ties {
            let (lines, discs) = (&self.lines[tie.lines.clone()], &self.discs[tie.discs.clone()]);
            if discs.is_empty() {
                for line in lines {
                    let answer = line.within_bounds(push(line) * line.stiffness);
                    work += line.change * answer;
                    curvature +=
                        if line.is_inside(answer) { line.stiffness * line.change.powi(2) } else { 0.0 };
                }
            } else {
                let answer = Answer::new(lines, discs, push);
                work += lines
                    .iter()
                    .zip(answer.impulses)
                    .map(|(line, impulse)| line.change * impulse)
                    .sum::<f64>();
                curvature += answer.curvature(lines, discs);
            }
        }
        [work, curvature]
    }
}
