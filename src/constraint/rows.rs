//! Rows as the stepper's iterate gives them, before they meet the tree.

use std::ops::Range;

use crate::model::Model;
use crate::spatial::{Twist, Wrench};

/// What a group of rows stands for, by its index among its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Motor(usize),
    Spring(usize),
    Coupling(usize),
    Loop(usize),
    Rolling(usize),
    Contact(usize),
    /// A stop or a dry friction, in an impact.
    Hold,
}

/// The slack `value + G δ + compliance · impulse`, for a correction `δ` of the step's mean velocities.
#[derive(Clone, Copy)]
pub struct Row {
    /// `G`: what a unit impulse puts on each of the group's two links.
    pub sides: [Wrench; 2],
    pub value: f64,
    pub compliance: f64,
    pub bounds: [f64; 2],
    /// A first guess, and then the answer.
    pub impulse: f64,
}

impl Row {
    /// A rigid row without bounds.
    pub fn new(sides: [Wrench; 2], value: f64, impulse: f64) -> Self {
        Self { sides, value, compliance: 0.0, bounds: [f64::NEG_INFINITY, f64::INFINITY], impulse }
    }
}

/// Rows between the same two links.
#[derive(Clone)]
pub struct Group {
    pub source: Source,
    pub links: [usize; 2],
    /// Whether a side holds torques on the coordinates of its link's joint, in place of a wrench.
    pub in_joints: bool,
    pub rows: Range<usize>,
    /// If positive, the three rows are a friction cone.
    pub friction: f64,
    /// Compliance for all the rows, as a share of the largest of their mobilities.
    pub softness: f64,
    /// A contact that is not expected to close is left out until it does.
    pub included: bool,
}

#[derive(Clone, Default)]
pub struct Rows {
    pub groups: Vec<Group>,
    pub rows: Vec<Row>,
}

impl Rows {
    /// Keeps the first `count` groups.
    pub fn truncate(&mut self, count: usize) {
        self.groups.truncate(count);
        self.rows.truncate(self.groups.last().map_or(0, |group| group.rows.end));
    }

    #[inline]
    pub fn push(
        &mut self,
        source: Source,
        links: [usize; 2],
        rows: impl IntoIterator<Item = Row>,
    ) -> &mut Group {
        let (start, index) = (self.rows.len(), self.groups.len());
        self.rows.extend(rows);
        let in_joints =
            matches!(source, Source::Motor(_) | Source::Coupling(_) | Source::Rolling(_) | Source::Hold);
        let rows = start..self.rows.len();
        self.groups.push(Group {
            source,
            links,
            in_joints,
            rows,
            friction: 0.0,
            softness: 0.0,
            included: true,
        });
        &mut self.groups[index]
    }
}

impl Group {
    /// `G` times the velocity at which links have `twists` and joints have `rates`.
    #[inline(always)]
    pub fn rate(&self, model: &Model, row: &Row, twists: &[Twist], rates: &[f64]) -> f64 {
        if !self.in_joints {
            return row.sides[0].dot(twists[self.links[0]]) + row.sides[1].dot(twists[self.links[1]]);
        }
        let mut sum = 0.0;
        self.for_each_torque(model, &row.sides, |freedom, torque| sum += torque * rates[freedom]);
        sum
    }

    /// Adds `sides` to the loads on links and joints.
    #[inline(always)]
    pub fn load(&self, model: &Model, sides: &[Wrench; 2], wrenches: &mut [Wrench], torques: &mut [f64]) {
        if self.in_joints {
            self.for_each_torque(model, sides, |freedom, torque| torques[freedom] += torque);
        } else {
            wrenches[self.links[0]] += sides[0];
            wrenches[self.links[1]] += sides[1];
        }
    }

    #[inline(always)]
    fn for_each_torque(&self, model: &Model, sides: &[Wrench; 2], mut visit: impl FnMut(usize, f64)) {
        for side in 0..2 {
            if let Some(link) = model.links.get(self.links[side]) {
                let torques = sides[side].to_array();
                (0..link.nv).for_each(|k| visit(link.v + k, torques[k]));
            }
        }
    }

    /// Whether the impulses of its `rows` meet their conditions with no slip, given each row's `slack` without its
    /// compliance. The slacks may be off by `tolerance`, and friction may exceed its cone by the share `excess`.
    #[inline(always)]
    pub fn is_met(&self, rows: &[Row], slack: impl Fn(&Row) -> f64, tolerance: f64, excess: f64) -> bool {
        let holds = |row: &Row| {
            // A force that was at its bound comes back as an impulse that round-off has moved.
            let (slack, [lower, upper]) = (slack(row) + row.compliance * row.impulse, row.bounds);
            let inside = |bound: f64| (row.impulse - bound).abs() > 1e-15 * row.impulse.abs();
            (slack >= -tolerance || !inside(upper)) && (slack <= tolerance || !inside(lower))
        };
        match rows {
            [normal, a, b] if self.friction > 0.0 => {
                let radius = (1.0 + excess) * self.friction * normal.impulse;
                holds(normal)
                    && a.impulse.powi(2) + b.impulse.powi(2) <= radius * radius
                    && (radius == 0.0 || holds(a) && holds(b))
            }
            _ => rows.iter().all(holds),
        }
    }
}
