//! What the user is told when rows cannot be met.

use super::rows::{Group, Source};
use super::{Constraints, ties};
use crate::linalg::lcp::{ACCEPTABLE, MOST_PIVOTED_ROWS};
use crate::model::Model;

impl Constraints {
    pub(super) fn warn(&mut self, model: &Model) {
        if let Some([a, b]) = self.wedged.filter(|_| !self.warned_of_wedge) {
            self.warned_of_wedge = true;
            self.warnings.push(format!(
                "{} and {} overlap, and joints or other contacts keep them from parting; move them apart, or \
                 list the pair in Skeleton(exclude=...)",
                describe_link(model, a),
                describe_link(model, b)
            ));
        }
        let (error, link) = self.worst_error;
        if error > ACCEPTABLE && !std::mem::replace(&mut self.warned_of_error, true) {
            self.warnings.push(format!(
                "the forces on {} and the bodies touching or tied to it did not converge in a step: they \
                 kept a relative error of {error:.0e}, where {ACCEPTABLE:.0e} is allowed. Friction that jams \
                 can cause this, as can an island of over {MOST_PIVOTED_ROWS} rows; a smaller dt helps. This \
                 is said only once",
                describe_link(model, link)
            ));
        }
    }

    /// Why the last attempt failed, if it was for these rows.
    pub fn explain(&self, model: &Model) -> Option<String> {
        let open = self.rows.groups.iter().filter(|group| self.unmet.is_empty() && ties::is_open(group));
        let mut names: Vec<String> =
            self.unmet.iter().chain(open).map(|group| describe(model, group)).collect();
        names.dedup();
        names.truncate(8);
        (!names.is_empty()).then(|| {
            format!(
                "{} cannot be kept; look for constraints that contradict each other, a limit or a locked joint, \
                 or for a huge torque or speed",
                names.join(" and ")
            )
        })
    }
}

fn describe_link(model: &Model, link: usize) -> String {
    if link == model.world() { "the world".into() } else { format!("body '{}'", model.link_body(link).name) }
}

fn describe(model: &Model, group: &Group) -> String {
    let [a, b] = group.links.map(|link| describe_link(model, link));
    match group.source {
        Source::Motor(index) => format!("motors[{index}] (on {a})"),
        Source::Spring(index) => format!("springs[{index}] (from {a} to {b})"),
        Source::Coupling(index) => {
            let follower = model.describe_freedom(model.couplings[index].follower.v);
            format!("couplings[{index}] (of {follower})")
        }
        Source::Loop(index) => format!("loops[{index}] (from {a} to {b})"),
        Source::Rolling(index) => format!("rolling[{index}] (of {a})"),
        Source::Hold => format!("a limit or the friction at the joint of {a}"),
        Source::Contact(_) => format!("the contact of {a} with {b}"),
    }
}
