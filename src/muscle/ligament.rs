//! A band that pulls when it is longer than its slack length. One that is two-sided also pushes when it is short.

use super::Tension;
use super::curve::Curve;
use crate::spline::Function;

pub enum Elasticity {
    /// In N/m.
    Linear(f64),
    /// Newtons as a function of the strain.
    OfStrain(Function),
}

#[derive(Clone, Debug)]
pub struct Band {
    /// The lengths between which it is slack, in metres.
    pub(super) slack: [f64; 2],
    /// In N s/m.
    pub(super) damping: f64,
    /// More of it for each newton of the elastic force, in s/m.
    pub dissipation: f64,
    /// Newtons as a function of how far it is from slack, in this `unit`.
    pub(super) curve: Curve,
    pub(super) unit: f64,
}

impl Band {
    pub fn new(slack_length: f64, elasticity: Elasticity, damping: f64) -> Self {
        let slack = [f64::NEG_INFINITY, slack_length];
        match elasticity {
            Elasticity::Linear(stiffness) => Self::two_sided(slack, stiffness, damping),
            Elasticity::OfStrain(function) => Self {
                slack,
                damping,
                dissipation: 0.0,
                curve: Curve::Given { function, start: 0.0 },
                unit: slack_length,
            },
        }
    }

    pub fn two_sided(slack: [f64; 2], stiffness: f64, damping: f64) -> Self {
        Self {
            slack,
            damping,
            dissipation: 0.0,
            curve: Curve::Parabolas(vec![(0.0, [0.0, stiffness, 0.0])]),
            unit: 1.0,
        }
    }

    /// The least and the greatest tension.
    pub fn bounds(&self) -> [f64; 2] {
        let reach = |end: f64| if end.is_finite() { f64::INFINITY } else { 0.0 };
        [-reach(self.slack[0]), reach(self.slack[1])]
    }

    /// The tension at the end of a stage of `time` seconds, or for zero at an instant.
    ///
    /// A band that comes taut within the stage is damped only for the stretch since then. That keeps the tension
    /// continuous, which an implicit step needs to have a solution.
    #[inline]
    pub fn tension(&self, time: f64, length: f64, rate: f64) -> Tension {
        let ((sign, stretch), is_never_slack) = (self.stretch(length), self.slack[0] == self.slack[1]);
        if stretch <= 0.0 && !is_never_slack {
            return Tension::default();
        }
        let [elastic, slope] = self.curve.at(stretch / self.unit);
        let (factor, outward) = (1.0 + self.dissipation * sign * rate, sign * rate);
        let mut tension = Tension {
            force: elastic * factor + self.damping * outward,
            by_length: slope * factor / self.unit,
            by_rate: self.damping + self.dissipation * elastic,
        };
        if !is_never_slack && outward * time > stretch {
            tension.force = elastic * factor + self.damping * stretch / time;
            tension.by_rate = self.dissipation * elastic;
            tension.by_length += self.damping / time;
        }
        if tension.force < 0.0 && !is_never_slack {
            Tension::default()
        } else {
            Tension { force: sign * tension.force, ..tension }
        }
    }

    /// In joules.
    pub fn energy(&self, length: f64) -> f64 {
        self.unit * self.curve.area(self.stretch(length).1 / self.unit)
    }

    /// Whether it is too long (1) or too short (−1), and by how much. That is negative while it is slack.
    #[inline(always)]
    pub(super) fn stretch(&self, length: f64) -> (f64, f64) {
        if length < self.slack[0] { (-1.0, self.slack[0] - length) } else { (1.0, length - self.slack[1]) }
    }
}
