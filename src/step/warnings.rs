//! Doubts about a run, each raised once.

use std::mem::{Discriminant, discriminant};

use crate::linalg::lcp::ACCEPTABLE;
use crate::model::Model;

/// What a run can see for itself.
#[derive(Clone, Copy, Debug)]
pub enum Doubt {
    /// Joules that no force explains, and their share of the energy in play.
    Gain { joules: f64, share: f64 },
    /// A link, its turn in a step, and the share of the energy in play that the method has taken.
    Turning { link: usize, turn: f64, share: f64 },
    /// The link whose joint needed the most drag.
    Drag { link: usize },
    /// A link whose joint is forced this far past a hard stop.
    ForcedStop { link: usize, depth: f64 },
    /// Two bodies of one tree whose overlap has taken much work to undo.
    Parting { bodies: [usize; 2], joules: f64 },
    /// Two bodies whose overlap cannot be undone.
    Wedged([usize; 2]),
    /// A link of an island that kept this relative error.
    Unconverged { link: usize, error: f64 },
    /// One of the model's routes that has a point inside its wrap.
    Buried { route: usize },
}

pub fn describe_link(model: &Model, link: usize) -> String {
    let body = model.describe_body(model.body_or_world(link));
    let carried = model.body_sites.iter().filter(|site| site.link == link).count();
    if carried > 1 { format!("{body} with what is fixed to it") } else { body }
}

impl Doubt {
    /// Whether it says only that the step is too long, which an error of the step would say better.
    fn is_of_accuracy(self) -> bool {
        matches!(self, Self::Gain { .. } | Self::Turning { .. } | Self::Drag { .. })
    }

    fn describe(self, model: &Model, time: f64, remedy: &str) -> String {
        let (body, joint) = (|link| describe_link(model, link), |link| &model.link_body(link).joint_name);
        match self {
            Self::Gain { joules, share } => format!(
                "by t = {time:.6} s the run has gained {joules:.3e} J of energy that no force explains, {:.1} % of the \
                 energy in play; {remedy}",
                100.0 * share
            ),
            Self::Turning { link, turn, share } => format!(
                "{} turns too far in a step, by {turn:.2} rad, and by t = {time:.6} s the method has taken {:.0} % of \
                 the energy in play; {remedy}",
                body(link),
                100.0 * share
            ),
            Self::Drag { link } => format!(
                "the step to t = {time:.6} s was too violent to converge without an artificial drag on joint '{}', \
                 which takes energy; {remedy}",
                joint(link)
            ),
            Self::ForcedStop { link, depth } => format!(
                "joint '{}' is being forced past a hard limit, by {depth:.1e} so far; look for a huge load, or for a \
                 contact, coupling, loop or lock that contradicts the limit",
                joint(link)
            ),
            Self::Parting { bodies: [a, b], joules } => format!(
                "{} and {} overlap, and parting them has given the run {joules:.3e} J; start them apart, or list the \
                 pair in Skeleton(exclude=...)",
                model.describe_body(a),
                model.describe_body(b)
            ),
            Self::Wedged([a, b]) => format!(
                "{} and {} overlap, and joints or other contacts keep them from parting; move them apart, or list the \
                 pair in Skeleton(exclude=...)",
                model.describe_body(a),
                model.describe_body(b)
            ),
            Self::Buried { route } => format!(
                "{}: at t = {time:.6} s a point of the path lies inside its wrap, so the path goes straight through that",
                model.describe_route(route)
            ),
            Self::Unconverged { link, error } => format!(
                "the forces on {} and the bodies touching or tied to it did not converge in a step: they kept a \
                 relative error of {error:.0e}, where {ACCEPTABLE:.0e} is allowed. Friction that jams can cause this; \
                 a smaller dt helps. This is said only once",
                body(link)
            ),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Warnings {
    raised: Vec<Discriminant<Doubt>>,
    /// Those not yet taken, each with whether it is of accuracy alone.
    waiting: Vec<(String, bool)>,
}

impl Warnings {
    pub fn say(&mut self, text: String) {
        self.waiting.push((text, false));
    }

    /// `remedy` says how to make the run more accurate.
    pub fn raise(&mut self, doubt: Doubt, model: &Model, time: f64, remedy: &str) {
        if !self.raised.contains(&discriminant(&doubt)) {
            self.raised.push(discriminant(&doubt));
            self.waiting.push((doubt.describe(model, time, remedy), doubt.is_of_accuracy()));
        }
    }

    pub fn drop_those_of_accuracy(&mut self) {
        self.waiting.retain(|(_, is_of_accuracy)| !is_of_accuracy);
    }

    pub fn take(&mut self) -> Vec<String> {
        self.waiting.drain(..).map(|(text, _)| text).collect()
    }
}
