//! The one form of a linear condition on a velocity, and lists of them.

use std::ops::Range;

use crate::model::Model;
use crate::real::Real;
use crate::spatial::{Twist, Wrench};

/// A place on which a row acts, by its link. The world is a link too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// The row's side there is a wrench in world axes, about the link's origin.
    Link(usize),
    /// The side holds torques on the coordinates of the link's joint.
    Joint(usize),
}

impl End {
    #[inline(always)]
    pub fn link(self) -> usize {
        let (Self::Link(link) | Self::Joint(link)) = self;
        link
    }

    /// The end and the side that are `torque` on one entry of `v`.
    #[inline]
    pub fn on_freedom(model: &Model, freedom: usize, torque: f64) -> (Self, Wrench) {
        let (link, mut torques) = (model.link_of_freedom[freedom], [0.0; 6]);
        torques[freedom - model.links[link].v] = torque;
        (Self::Joint(link), Wrench::from_slice(&torques))
    }

    /// The power of `side` when links move with `twists` and joints with `rates`.
    #[inline(always)]
    pub fn rate<T: Real>(self, model: &Model, side: Wrench<T>, twists: &[Twist<T>], rates: &[T]) -> T {
        match self {
            Self::Link(link) => side.dot(twists[link]),
            Self::Joint(link) => {
                let mut sum = T::ZERO;
                for (&rate, torque) in rates[model.links[link].freedoms()].iter().zip(side.to_array()) {
                    sum += rate * torque;
                }
                sum
            }
        }
    }

    /// Adds `side` to the loads on links and joints.
    #[inline(always)]
    pub fn load<T: Real>(
        self,
        model: &Model,
        side: Wrench<T>,
        wrenches: &mut [Wrench<T>],
        torques: &mut [T],
    ) {
        match self {
            Self::Link(link) => wrenches[link] += side,
            Self::Joint(link) => {
                for (sum, torque) in torques[model.links[link].freedoms()].iter_mut().zip(side.to_array()) {
                    *sum += torque;
                }
            }
        }
    }
}

/// The slack `value + G δ + compliance · impulse` for a change `δ` of the velocity, where the impulse acts as `Gᵀ`.
///
/// The slack is zero between the bounds, not negative at the lower one and not positive at the upper one.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub value: f64,
    pub compliance: f64,
    pub bounds: [f64; 2],
    /// A first guess, and then the answer.
    pub impulse: f64,
}

pub const UNBOUNDED: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

impl Row {
    pub fn rigid(value: f64) -> Self {
        Self { value, compliance: 0.0, bounds: UNBOUNDED, impulse: 0.0 }
    }
}

/// What a group of rows stands for, by its index among its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// By the place of its measure among those that a stage remembers.
    Element(usize),
    /// It exerts nothing once a stage has converged.
    Stiffness,
    /// Likewise, for the slopes of the forces along paths.
    Paths,
    Coupling(usize),
    Loop(usize),
    Rolling(usize),
    Contact(usize),
}

/// Rows that act on the same ends.
#[derive(Clone, Debug)]
pub struct Group {
    pub source: Source,
    pub ends: Range<usize>,
    pub rows: Range<usize>,
    first_side: usize,
    /// If positive, the first three rows are a friction cone: the normal, then two tangents.
    pub friction: f64,
    /// If positive, a row for twisting follows, and then two for rolling. They are torques, of at most this many
    /// metres times the normal's impulse.
    pub twisting: f64,
    pub rolling: f64,
    /// Compliance for all the rows, as a share of the largest of their mobilities.
    pub softness: f64,
    /// A group that is not included is passed over, and its impulses are zero.
    pub included: bool,
}

impl Group {
    /// The kinds of friction that it has: their rows among its own, and their coefficients.
    #[inline(always)]
    pub fn discs(&self) -> impl Iterator<Item = (Range<usize>, f64)> {
        let kinds = [(2, self.friction), (1, self.twisting), (2, self.rolling)].into_iter();
        kinds.filter(|kind| kind.1 > 0.0).scan(1, |end, (count, coefficient)| {
            *end += count;
            Some((*end - count..*end, coefficient))
        })
    }
}

#[derive(Clone, Debug, Default)]
pub struct Rows {
    pub groups: Vec<Group>,
    pub rows: Vec<Row>,
    ends: Vec<End>,
    /// `G`: for each row, what a unit impulse puts on each end of its group.
    sides: Vec<Wrench>,
}

impl Rows {
    /// Keeps the first `count` groups.
    pub fn truncate(&mut self, count: usize) {
        if let Some(first) = self.groups.get(count) {
            self.rows.truncate(first.rows.start);
            self.ends.truncate(first.ends.start);
            self.sides.truncate(first.first_side);
            self.groups.truncate(count);
        }
    }

    /// Adds a group. Each row comes with a side for each of the `ends`.
    #[inline(always)]
    pub fn push<S: IntoIterator<Item = Wrench>>(
        &mut self,
        source: Source,
        ends: impl IntoIterator<Item = End>,
        rows: impl IntoIterator<Item = (Row, S)>,
    ) -> &mut Group {
        let (first_end, first_row, first_side) = (self.ends.len(), self.rows.len(), self.sides.len());
        self.ends.extend(ends);
        for (row, sides) in rows {
            self.rows.push(row);
            for side in sides {
                self.sides.push(side);
            }
        }
        let (ends, rows, index) = (first_end..self.ends.len(), first_row..self.rows.len(), self.groups.len());
        self.groups.push(Group {
            source,
            ends,
            rows,
            first_side,
            friction: 0.0,
            twisting: 0.0,
            rolling: 0.0,
            softness: 0.0,
            included: true,
        });
        &mut self.groups[index]
    }

    #[inline(always)]
    pub fn ends(&self, group: &Group) -> &[End] {
        &self.ends[group.ends.clone()]
    }

    /// The sides of a group's `k`th row.
    #[inline(always)]
    pub fn sides(&self, group: &Group, k: usize) -> &[Wrench] {
        &self.sides[group.first_side + k * group.ends.len()..][..group.ends.len()]
    }

    /// `G` of a group's `k`th row, times the velocity at which links have `twists` and joints have `rates`.
    #[inline(always)]
    pub fn rate(&self, model: &Model, group: &Group, k: usize, twists: &[Twist], rates: &[f64]) -> f64 {
        let mut sum = 0.0;
        for (end, side) in self.ends(group).iter().zip(self.sides(group, k)) {
            sum += end.rate(model, *side, twists, rates);
        }
        sum
    }

    /// Whether a group's impulses meet their conditions with no slip, given its `k`th row's `slack` without its
    /// compliance. The slacks may be off by `tolerance`, and friction may exceed its cone by the share `excess`.
    #[inline(always)]
    pub fn is_met(&self, group: &Group, slack: impl Fn(usize) -> f64, tolerance: f64, excess: f64) -> bool {
        let rows = &self.rows[group.rows.clone()];
        let holds = |k: usize| {
            let Row { compliance, impulse, bounds: [lower, upper], .. } = rows[k];
            let slack = slack(k) + compliance * impulse;
            // A force that was at its bound comes back as an impulse that round-off has moved.
            let inside = |bound: f64| (impulse - bound).abs() > 1e-15 * impulse.abs();
            (slack >= -tolerance || !inside(upper)) && (slack <= tolerance || !inside(lower))
        };
        let mut plain = rows.len();
        let sticks = |(own, coefficient): (Range<usize>, f64)| {
            let radius = (1.0 + excess) * coefficient * rows[0].impulse;
            plain = 1;
            rows[own.clone()].iter().map(|row| row.impulse * row.impulse).sum::<f64>() <= radius * radius
                && (radius == 0.0 || own.into_iter().all(holds))
        };
        group.discs().all(sticks) && (0..plain).all(holds)
    }

    /// Adds `scale` times the impulses of a group's rows to the loads on links and joints.
    #[inline(always)]
    pub fn load(
        &self,
        model: &Model,
        group: &Group,
        scale: f64,
        wrenches: &mut [Wrench],
        torques: &mut [f64],
    ) {
        for (index, end) in self.ends(group).iter().enumerate() {
            let mut total = Wrench::ZERO;
            for (k, row) in self.rows[group.rows.clone()].iter().enumerate() {
                total += self.sides[group.first_side + k * group.ends.len() + index] * row.impulse;
            }
            end.load(model, total * scale, wrenches, torques);
        }
    }
}
