//! A product of constant twists, each scaled by a function of one coordinate.

use std::f64::consts::TAU;

use super::{Chart, Course, Extent, Geometry, MAX_FREEDOMS, Motion, lines};
use crate::error::Result;
use crate::fail;
use crate::real::Real;
use crate::spatial::{Pose, Twist, Vec3};
use crate::spline::{Function, Product, Screw};

#[derive(Clone, Debug)]
pub enum Factor {
    Constant(Pose),
    /// `exp(twist · function(q[coordinate]))`.
    Moving {
        twist: Twist,
        function: Function,
        coordinate: usize,
    },
}

#[derive(Clone, Debug)]
struct Term {
    screw: Screw,
    function: Function,
    coordinate: usize,
}

#[derive(Clone, Debug)]
pub struct Custom {
    /// All constant factors, moved to the front; `None` for the identity.
    base: Option<Pose>,
    /// The last factor comes first.
    terms: Vec<Term>,
    freedoms: usize,
}

impl Custom {
    /// The product of `factors`, from the parent to the child.
    pub fn new(factors: Vec<Factor>) -> Result<Self> {
        let (mut base, mut terms, mut freedoms) = (Pose::IDENTITY, Vec::new(), 0);
        for (index, factor) in factors.into_iter().enumerate().rev() {
            match factor {
                Factor::Constant(pose) => base = pose * base,
                Factor::Moving { coordinate: MAX_FREEDOMS.., .. } => {
                    fail!(
                        Model,
                        "factor {index}: a joint has at most {MAX_FREEDOMS} coordinates, numbered from 0"
                    );
                }
                Factor::Moving { twist, function, coordinate } => {
                    if let Some([amount, 0.0]) = function.as_line() {
                        base = Pose::exp(twist * amount) * base;
                        continue;
                    }
                    if twist == Twist::ZERO {
                        fail!(Model, "factor {index}: the twist must not be zero");
                    }
                    // exp(z f) C = C exp(Ad(C⁻¹) z f).
                    terms.push(Term { screw: Screw::new(base.inverse_adjoint(twist)), function, coordinate });
                    freedoms = freedoms.max(coordinate + 1);
                }
            }
        }
        if let Some(unused) = (0..freedoms).find(|&k| terms.iter().all(|term| term.coordinate != k)) {
            fail!(Model, "no factor moves with coordinate {unused}, so the Jacobian has a zero column");
        }
        Ok(Self { base: (base != Pose::IDENTITY).then_some(base), terms, freedoms })
    }
}

impl Term {
    /// The step of the coordinate after which this factor repeats, if it is a steady, pure rotation.
    fn period(&self) -> Option<f64> {
        let ([_, slope], twist) = (self.function.as_line()?, self.screw.twist);
        let rate = twist.angular.norm();
        let advances = twist.angular.dot(twist.linear).abs() > 1e-14 * rate * twist.linear.norm();
        (self.screw.turns() && !advances).then(|| TAU / (rate * slope.abs()))
    }
}

impl Geometry for Custom {
    fn charts(&self) -> &[Chart] {
        lines(self.freedoms)
    }

    #[inline(always)]
    fn motion<T: Real>(&self, q: &[T], v: &[T]) -> Motion<T> {
        let (mut product, mut columns) = (Product::IDENTITY, [Twist::ZERO; MAX_FREEDOMS]);
        for Term { screw, function, coordinate } in &self.terms {
            let ([value, slope, curvature], speed) = (function.jet(q[*coordinate]), v[*coordinate]);
            let path = [value, slope * speed, curvature * speed * speed];
            let carried = if screw.turns() {
                product.prepend(&Screw::gather(|_| screw), path)
            } else {
                product.prepend_slide(screw.twist.linear.lift(), path)
            };
            columns[*coordinate] += carried * slope;
        }
        if let Some(base) = &self.base {
            product.pose = base.lift() * product.pose;
        }
        Motion { pose: product.pose, columns, bias: product.bias }
    }

    fn course(&self) -> Course {
        let of_term = |Term { screw, function, .. }: &Term| match screw.twist {
            _ if function.as_line().is_none() || self.terms.len() > self.freedoms => Course::BENDS,
            Twist { angular, .. } if angular == Vec3::ZERO => Course::SHIFTS,
            Twist { linear, .. } if linear == Vec3::ZERO => Course::TURNS,
            _ => Course::BENDS,
        };
        let shifts = self.base.is_some_and(|base| base.translation != Vec3::ZERO);
        self.terms
            .iter()
            .rev()
            .map(of_term)
            .fold(if shifts { Course::SHIFTS } else { Course::STILL }, Course::then)
    }

    /// The range runs from the first to the last point of any spline of the coordinate.
    fn extent(&self, coordinate: usize) -> Extent {
        let terms = || self.terms.iter().filter(|term| term.coordinate == coordinate);
        let mut breakpoints: Vec<f64> =
            terms().flat_map(|term| term.function.breakpoints()).copied().collect();
        breakpoints.sort_by(f64::total_cmp);
        breakpoints.dedup();
        let period = terms().map(Term::period).reduce(|a, b| a.filter(|_| a == b)).flatten();
        Extent { breakpoints, period }
    }
}
