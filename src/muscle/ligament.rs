//! A band that pulls when it is longer than its slack length, and never pushes.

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
    /// In metres.
    pub slack_length: f64,
    /// In N s/m.
    pub damping: f64,
    /// Newtons as a function of the strain.
    curve: Curve,
}

impl Band {
    pub fn new(slack_length: f64, elasticity: Elasticity, damping: f64) -> Self {
        let curve = match elasticity {
            Elasticity::Linear(stiffness) => {
                Curve::Parabolas(vec![(0.0, [0.0, stiffness * slack_length, 0.0])])
            }
            Elasticity::OfStrain(function) => Curve::Given { function, start: 0.0 },
        };
        Self { slack_length, damping, curve }
    }

    /// The tension at the end of a stage of `time` seconds, or for zero at an instant.
    ///
    /// A band that comes taut within the stage is damped only for the stretch since then. That keeps the tension
    /// continuous, which an implicit step needs to have a solution.
    #[inline]
    pub fn tension(&self, time: f64, length: f64, rate: f64) -> Tension {
        let stretch = length - self.slack_length;
        if stretch <= 0.0 {
            return Tension::default();
        }
        let [elastic, slope] = self.curve.at(stretch / self.slack_length);
        let (by_length, by_rate) = (slope / self.slack_length, self.damping);
        let tension = if rate * time > stretch {
            Tension {
                force: elastic + by_rate * stretch / time,
                by_length: by_length + by_rate / time,
                by_rate: 0.0,
            }
        } else {
            Tension { force: elastic + by_rate * rate, by_length, by_rate }
        };
        if tension.force < 0.0 { Tension::default() } else { tension }
    }

    /// In joules.
    pub fn energy(&self, length: f64) -> f64 {
        self.slack_length * self.curve.area(length / self.slack_length - 1.0)
    }
}
