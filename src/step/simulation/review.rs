//! Looking a step over for what the user should be warned of.

use crate::model::Coordinate;
use crate::step::warnings::Doubt;
use crate::step::{Method, Settings};

use super::Simulation;

impl Simulation {
    /// Checks the books at the end of a run, without changing what later checks will find.
    pub fn close_books(&mut self) {
        let audit = self.audit;
        self.check_books();
        self.audit = audit;
    }

    /// Looks the step over.
    #[inline(always)]
    pub(super) fn review(&mut self) {
        if self.is_driven {
            let energy = self.energy();
            self.now.state.books.supplied += self.audit.unexplained(energy, self.now.state.books);
        } else if self.notes.was_rough || self.audit.is_due(self.steps) {
            self.check_books();
        }
        for index in 0..self.notes.doubts.len() {
            self.warn(self.notes.doubts[index]);
        }
        self.watch_domains();
    }

    fn check_books(&mut self) {
        let energy = self.energy();
        if let Some(doubt) = self.audit.check(
            (&self.model, &self.settings),
            &self.now,
            energy,
            (self.steps, self.notes.parting),
        ) {
            self.warn(doubt);
        }
        if let Some(route) = crate::element::first_buried(&self.model, &self.now.frames, &self.now.state.q) {
            self.warn(Doubt::Buried { route });
        }
    }

    fn warn(&mut self, doubt: Doubt) {
        let remedy = match self.settings {
            Settings { tolerance: Some(_), .. } => "use a smaller tolerance",
            Settings { method: Method::Sdirk2, .. } => "use a smaller dt, or give a tolerance",
            _ => "use a smaller dt, or method=\"sdirk2\" with a tolerance",
        };
        self.warnings.raise(doubt, &self.model, self.time(), remedy);
    }

    fn watch_domains(&mut self) {
        let outside = |(coordinate, [low, high]): &&(Coordinate, [f64; 2])| {
            // A joint may rest on a stop at the very end of its domain.
            let margin = 1e-6 * (high - low);
            !(low - margin..=high + margin).contains(&self.now.state.q[coordinate.q])
        };
        if let Some(&(left, [low, high])) = self.watched.iter().find(outside) {
            self.warnings.say(format!(
                "{} left its domain [{low:.6}, {high:.6}] at t = {:.6} s and now follows the spline's continuation; \
                 give it limits to keep it inside",
                self.model.describe_freedom(left.v),
                self.time()
            ));
            self.watched.retain(|(coordinate, _)| *coordinate != left);
        }
    }
}
