//! A spline curve as a function of its control frames, each varied as `C ← C exp(u)`.

use super::normal::{Columns, Normal};
use super::shape::{ORDER, Shape, residual_with_map, spans};
use super::twist_map::TwistMap;
use super::{Coordinates, Metric, Penalty};
use crate::error::Result;
use crate::joint::Kind;
use crate::spatial::{Pose, Twist};
use crate::spline::{Basis, Curve};

#[derive(Clone, Debug)]
pub struct CurveShape {
    pub curve: Curve,
    /// For each twist between two frames, `Jl⁻¹` and `Jr⁻¹`: `δz = Jr⁻¹ u_to − Jl⁻¹ u_from`.
    inverse_jacobians: Vec<[TwistMap; 2]>,
}

impl CurveShape {
    pub fn new(frames: Vec<Pose>, basis: Basis) -> Result<Self> {
        let curve = Curve::new(frames, basis)?;
        let inverses = |&z: &Twist| [-z, z].map(TwistMap::right_jacobian_inverse);
        Ok(Self { inverse_jacobians: curve.twists().iter().map(inverses).collect(), curve })
    }

    /// Where a frame's unknowns stand. A closed curve is folded in two, which keeps its matrix banded.
    fn slot(&self, frame: usize) -> usize {
        let count = self.curve.frames().len();
        if !self.curve.basis().is_periodic() {
            return frame;
        }
        let frame = frame % count;
        if 2 * frame < count { 2 * frame } else { 2 * (count - frame) - 1 }
    }

    fn twist(&self, index: usize) -> Twist {
        self.curve.twists()[index % self.curve.twists().len()]
    }

    /// From derivatives by the `N − 1` twists after frame `first`, and by that frame alone, to those by `N` frames.
    #[inline(always)]
    fn by_frames<const N: usize>(
        &self,
        first: usize,
        by_first: TwistMap,
        by_twists: &[TwistMap],
        metric: &Metric,
    ) -> [(usize, Columns); N] {
        let mut maps = [TwistMap::ZERO; N];
        maps[0] = by_first;
        for k in 0..N - 1 {
            let [left, right] = self.inverse_jacobians[(first + k) % self.inverse_jacobians.len()];
            maps[k] = maps[k] - by_twists[k] * left;
            maps[k + 1] = by_twists[k] * right;
        }
        std::array::from_fn(|k| (self.slot(first + k), maps[k].columns().map(|column| metric.weigh(column))))
    }

    /// As [`Shape::derivatives`], without allocating.
    #[inline(always)]
    fn linearized(
        &self,
        q: &Coordinates,
        pose: &Pose,
        metric: &Metric,
    ) -> (Twist, [(usize, Columns); ORDER]) {
        let weights = self.curve.basis().weights(q[0]).cumulative();
        let first = weights.first;
        let amounts: [f64; ORDER - 1] = std::array::from_fn(|k| weights.values[k + 1][0]);
        let twists: [Twist; ORDER - 1] = std::array::from_fn(|k| self.twist(first + k) * amounts[k]);
        let factors = twists.map(Pose::exp);
        let frames = self.curve.frames();
        let model = factors.iter().fold(frames[first % frames.len()], |product, &factor| product * factor);
        // Going left, `carry` takes a twist from behind each factor to the residual.
        let (residual, mut carry) = residual_with_map(&model, pose);
        let mut by_twists = [TwistMap::ZERO; ORDER - 1];
        for k in (0..ORDER - 1).rev() {
            by_twists[k] = carry * TwistMap::right_jacobian(twists[k]) * amounts[k];
            carry = carry * TwistMap::adjoint(&factors[k].inverse());
        }
        (metric.weigh(residual), self.by_frames(first, carry, &by_twists, metric))
    }

    /// Adds `weight` times the squared size of `value`, a function of the `N − 1` twists after frame `first`.
    fn add_term<const N: usize>(
        &self,
        normal: &mut Normal,
        first: usize,
        (value, by_twists): (Twist, &[TwistMap]),
        weight: f64,
        metric: &Metric,
    ) {
        normal.add(
            &self.by_frames::<N>(first, TwistMap::ZERO, by_twists, metric),
            -metric.weigh(value),
            weight,
        );
    }
}

/// `h² dS/dq` at the knot where the twists `a` and `b` meet, on knots `h` apart, and its derivatives by them.
fn hessian_at_knot(a: Twist, b: Twist) -> (Twist, [TwistMap; 2]) {
    let carry = TwistMap::adjoint(&Pose::exp(b * (-1.0 / 6.0)));
    let carried = carry * a;
    let by_carried = TwistMap::ZERO - TwistMap::IDENTITY - TwistMap::bracket(b * 0.25);
    let carried_by_b = TwistMap::bracket(carried * (1.0 / 6.0)) * TwistMap::right_jacobian(b * (1.0 / 6.0));
    let by_b = TwistMap::IDENTITY + TwistMap::bracket(carried * 0.25) + by_carried * carried_by_b;
    (b - carried + carried.bracket(b) * 0.25, [by_carried * carry, by_b])
}

impl Shape for CurveShape {
    fn most_spans(_dof: usize) -> usize {
        128
    }

    fn near(mut bases: Vec<Basis>, guess: impl Fn(&Coordinates) -> Pose) -> Result<Self> {
        let basis = bases.swap_remove(0);
        Self::new((0..basis.count()).map(|k| guess(&[basis.center(k), 0.0, 0.0])).collect(), basis)
    }

    fn bases(&self) -> &[Basis] {
        std::slice::from_ref(self.curve.basis())
    }

    #[inline]
    fn at(&self, q: &Coordinates) -> (Pose, [Twist; 3]) {
        let jet = self.curve.jet(q[0]);
        (jet.pose, [jet.velocity, Twist::ZERO, Twist::ZERO])
    }

    fn empty_normal(&self) -> Normal {
        let folds = if self.curve.basis().is_periodic() { 2 } else { 1 };
        Normal::zeros(self.curve.frames().len(), folds * (ORDER - 1))
    }

    fn add_pose(&self, normal: &mut Normal, q: &Coordinates, pose: &Pose, weight: f64, metric: &Metric) {
        let (residual, parts) = self.linearized(q, pose, metric);
        normal.add(&parts, residual, weight);
    }

    fn derivatives(&self, q: &Coordinates, pose: &Pose, metric: &Metric) -> (Twist, Vec<(usize, Columns)>) {
        let (residual, parts) = self.linearized(q, pose, metric);
        (residual, parts.to_vec())
    }

    fn has_full_rank(&self) -> bool {
        Kind::Curve(self.curve.clone()).check_rank(&[false], &mut |_| Ok(())).is_ok()
    }

    fn roughness(&self, penalty: Penalty, metric: &Metric) -> Normal {
        let (basis, one) = (self.curve.basis(), TwistMap::IDENTITY);
        let (spans, per_length) = (spans(basis), spans(basis) as f64);
        let mut normal = self.empty_normal();
        for k in 0..spans + usize::from(!basis.is_periodic()) {
            let (a, b) = (self.twist(k), self.twist(k + 1));
            let (value, by_twists) = match penalty {
                Penalty::Hessian => hessian_at_knot(a, b),
                Penalty::Jerk => (b - a, [one * -1.0, one]),
            };
            self.add_term::<3>(&mut normal, k, (value, &by_twists), per_length.powi(3), metric);
            if penalty == Penalty::Jerk && k < spans {
                let term = (a - b * 2.0 + self.twist(k + 2), &[one, one * -2.0, one][..]);
                self.add_term::<4>(&mut normal, k, term, per_length.powi(5), metric);
            }
        }
        normal
    }

    fn moved(&self, step: &[f64]) -> Result<Self> {
        let moved = |(k, &frame): (usize, &Pose)| {
            let Pose { rotation, translation } =
                frame * Pose::exp(Twist::from_slice(&step[6 * self.slot(k)..]));
            Pose::new(rotation.orthonormalized(), translation)
        };
        Self::new(self.curve.frames().iter().enumerate().map(moved).collect(), self.curve.basis().clone())
    }
}
