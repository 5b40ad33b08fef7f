//! Rows that the others nearly imply, as when a model's mirror halves differ in their sixth digit.
//!
//! Holding such a row takes forces a million times the loads. Left alone, it opens by micrometres.

use super::correction::MOST_PICKING;
use super::{Rows, Span};
use crate::kinematics::Frames;
use crate::model::Model;
use crate::tolerances::NEARLY_REDUNDANT;

#[derive(Clone, Debug, Default)]
pub struct Weak {
    span: Span,
    locked: Vec<bool>,
    /// Empty unless some are weak.
    is_weak: Vec<bool>,
}

impl Weak {
    pub fn forget(&mut self) {
        self.is_weak.clear();
    }

    /// Finds them among rows that are placed at `frames`, unless there are too many to tell. Rows that are redundant
    /// where they hold, and independent only by being open, count if weak ones are `expected`.
    #[cold]
    pub fn find(&mut self, model: &Model, frames: &Frames, rows: &Rows, expected: bool) {
        self.forget();
        if model.loops.is_empty() || rows.all.len().pow(2).saturating_mul(model.nv) > MOST_PICKING {
            return;
        }
        self.locked.clear();
        self.locked.extend(model.joint_inertia.iter().map(|inertia| inertia.is_infinite()));
        self.span.clear(model.nv);
        for row in &rows.all {
            self.span.add(if expected { 0.0 } else { row.error }, &self.locked, |entries| {
                row.add_gradient(model, frames, entries)
            });
        }
        self.span.factor_above(NEARLY_REDUNDANT);
        let strong = self.span.rank();
        self.span.admit_independent_rows();
        if self.span.rank() > strong {
            self.is_weak.resize(rows.all.len(), true);
            self.span.chosen()[..strong].iter().for_each(|&row| self.is_weak[row] = false);
        }
    }

    pub fn any(&self) -> bool {
        !self.is_weak.is_empty()
    }

    #[inline(always)]
    pub fn has(&self, row: usize) -> bool {
        self.is_weak.get(row) == Some(&true)
    }
}
