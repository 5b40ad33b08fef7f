//! The impulses that a group's rows answer a slack with, once they are made to yield.
//!
//! A row that yields has the slack `s + lag · (p − centre)` at the impulse `p`. So `p` is the point of the allowed set
//! that is nearest to `push / give`, where `push = lag · centre − s` and `give = lag + compliance`.
//!
//! On a cone that alone would make a sliding contact lift off at `μ` times its slip. Adding as much to the normal's
//! slack, as a `shift`, gives Coulomb's law.

use std::ops::Range;

use super::factor::Six;

/// One row. Slacks leave out the compliance.
#[derive(Clone, Copy, Default)]
pub struct Line {
    /// The slack without any impulses, and with the present ones.
    pub free: f64,
    pub slack: f64,
    pub impulse: f64,
    pub compliance: f64,
    pub bounds: [f64; 2],
    /// The mobility that it would have on bodies of 1 kg, and an estimate of its own.
    pub reach: f64,
    pub mobility: f64,
    pub centre: f64,
    pub lag: f64,
    /// One over `give`.
    pub stiffness: f64,
    /// What sliding adds to the slack of a normal.
    pub shift: f64,
    /// The push at which the law was made linear, and its answer there.
    pub base: f64,
    pub answer: f64,
    /// The law's slope is `RᵀR`. This is the row's entry in the first row of a cone's `R`.
    pub lean: f64,
    /// Its own row of `R`: the entries for itself and for the next row.
    pub own: [f64; 2],
    /// Newton's step in the impulse and in the slack.
    pub step: f64,
    pub change: f64,
}

impl Line {
    #[inline(always)]
    pub fn push(&self) -> f64 {
        self.lag * self.centre - self.slack - self.shift
    }

    #[inline(always)]
    pub fn within_bounds(&self, impulse: f64) -> f64 {
        impulse.max(self.bounds[0]).min(self.bounds[1])
    }

    #[inline(always)]
    pub fn is_inside(&self, impulse: f64) -> bool {
        self.bounds[0] < impulse && impulse < self.bounds[1]
    }

    #[inline(always)]
    pub fn give(&self) -> f64 {
        self.lag + self.compliance
    }

    /// How far it is from its condition, as a speed.
    #[inline(always)]
    pub fn miss(&self) -> f64 {
        let wanted = -(self.slack + self.compliance * self.impulse) / (self.mobility + self.compliance);
        let [lower, upper] = self.bounds.map(|bound| bound - self.impulse);
        let allowed = if wanted < lower {
            lower
        } else if wanted > upper {
            upper
        } else {
            wanted
        };
        self.mobility * allowed.abs()
    }
}

/// One or two rows of a cone, whose impulse is no longer than `friction` times the normal's.
#[derive(Clone, Copy, Default)]
pub struct Disc {
    /// Among the cone's rows.
    pub first: usize,
    pub is_pair: bool,
    pub friction: f64,
}

impl Disc {
    #[inline(always)]
    pub fn rows(&self) -> Range<usize> {
        self.first..self.first + 1 + usize::from(self.is_pair)
    }

    #[inline(always)]
    pub fn vector(&self, lines: &[Line], part: impl Fn(&Line) -> f64) -> [f64; 2] {
        [part(&lines[self.first]), if self.is_pair { part(&lines[self.first + 1]) } else { 0.0 }]
    }

    /// How far it is from Coulomb's law, as a speed.
    #[inline(always)]
    pub fn miss(&self, lines: &[Line]) -> f64 {
        let Line { mobility, compliance, .. } = lines[self.first];
        let (mass, radius) = (1.0 / (mobility + compliance), self.friction * lines[0].impulse.max(0.0));
        let impulse = self.vector(lines, |line| line.impulse);
        let trial = self.vector(lines, |line| line.impulse - mass * (line.slack + compliance * line.impulse));
        let share = (radius / length(trial)).min(1.0);
        mobility * length([impulse[0] - share * trial[0], impulse[1] - share * trial[1]])
    }
}

#[inline(always)]
pub fn length([a, b]: [f64; 2]) -> f64 {
    (a * a + b * b).sqrt()
}

/// A cone's answer to some pushes.
pub struct Answer {
    pub impulses: Six,
    /// The slope of the normal's impulse; zero if it is open.
    weight: f64,
    /// Per disc: the unit vector along its push, and the share of that push that it resists.
    along: [[f64; 2]; 3],
    shares: [f64; 3],
}

impl Answer {
    /// The normal comes first among the `lines`.
    #[inline(always)]
    pub fn new(lines: &[Line], discs: &[Disc], push: impl Fn(&Line) -> f64) -> Self {
        let mut answer = Self { impulses: [0.0; 6], weight: 0.0, along: [[0.0; 2]; 3], shares: [0.0; 3] };
        let (mut wanted, pressure) = ([0.0; 3], push(&lines[0]));
        for (k, disc) in discs.iter().enumerate() {
            answer.along[k] = disc.vector(lines, &push);
            wanted[k] = length(answer.along[k]);
        }
        // The normal is the root of a concave function in linear pieces, which Newton's method finds from the left.
        let mut normal: f64 = 0.0;
        for _ in 0..discs.len() + 1 {
            let (mut sum, mut give) = (pressure, lines[0].give());
            for (k, disc) in discs.iter().enumerate() {
                let own = lines[disc.first].give();
                if wanted[k] > own * disc.friction * normal {
                    sum += disc.friction * wanted[k];
                    give += disc.friction * disc.friction * own;
                }
            }
            if sum <= 0.0 {
                break;
            }
            answer.weight = 1.0 / give;
            normal = sum * answer.weight;
        }
        answer.impulses[0] = normal;
        for (k, disc) in discs.iter().enumerate() {
            let (radius, stiffness) = (disc.friction * normal, lines[disc.first].stiffness);
            if radius > 0.0 {
                let pushes = answer.along[k];
                answer.shares[k] = 1.0;
                if stiffness * wanted[k] > radius {
                    let inverse = 1.0 / wanted[k];
                    answer.along[k] = pushes.map(|push| push * inverse);
                    answer.shares[k] = radius * inverse * lines[disc.first].give();
                }
                for (row, push) in disc.rows().zip(pushes) {
                    answer.impulses[row] = answer.shares[k] * stiffness * push;
                }
            }
        }
        answer
    }

    /// A number that differs between answers in which other parts are open, stick or slide.
    #[inline(always)]
    pub fn state(&self) -> u8 {
        let digit = |share: f64| u8::from(share > 0.0) + u8::from(share >= 1.0);
        self.shares.iter().fold(u8::from(self.weight > 0.0), |state, &share| 3 * state + digit(share))
    }

    #[inline(always)]
    pub fn slides(&self) -> bool {
        self.shares.iter().any(|&share| share > 0.0 && share < 1.0)
    }

    /// The slope along the `change` of the slacks, times that change.
    #[inline(always)]
    pub fn curvature(&self, lines: &[Line], discs: &[Disc]) -> f64 {
        let (mut leaning, mut sum) = (lines[0].change, 0.0);
        for (k, disc) in discs.iter().enumerate().filter(|&(k, _)| self.shares[k] > 0.0) {
            let (change, along) = (disc.vector(lines, |line| line.change), self.along[k]);
            let radial = if self.shares[k] < 1.0 { along[0] * change[0] + along[1] * change[1] } else { 0.0 };
            leaning += disc.friction * radial;
            sum += self.shares[k]
                * lines[disc.first].stiffness
                * (change[0].powi(2) + change[1].powi(2) - radial * radial);
        }
        sum + self.weight * leaning * leaning
    }

    /// Sets the rows' `lean` and `own`.
    #[inline(always)]
    pub fn set_slope(&self, lines: &mut [Line], discs: &[Disc]) {
        let root = self.weight.sqrt();
        (lines[0].lean, lines[0].own) = (root, [0.0; 2]);
        for (k, disc) in discs.iter().enumerate() {
            let (share, [x, y]) = (self.shares[k], self.along[k]);
            let (mut lean, mut own) = ([0.0; 2], [[0.0; 2]; 2]);
            let size = (share * lines[disc.first].stiffness).sqrt();
            if share >= 1.0 {
                own = [[size, 0.0]; 2];
            } else if share > 0.0 {
                lean = [x, y].map(|entry| root * disc.friction * entry);
                own[0] = [-size * y, size * x * f64::from(disc.is_pair)];
            }
            for (j, row) in disc.rows().enumerate() {
                (lines[row].lean, lines[row].own) = (lean[j], own[j]);
            }
        }
    }
}

/// Takes a group's slope times its rows' changes from their steps.
#[inline(always)]
pub fn follow_changes(lines: &mut [Line]) {
    let leaning: f64 = lines.iter().map(|line| line.lean * line.change).sum();
    let mut carried = 0.0;
    for k in 0..lines.len() {
        let [own, next] = lines[k].own;
        let term = own * lines[k].change + lines.get(k + 1).map_or(0.0, |line| next * line.change);
        lines[k].step -= lines[k].lean * leaning + own * term + carried;
        carried = next * term;
    }
}
