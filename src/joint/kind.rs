//! The closed set of joint geometries, and what follows from any of them.

use super::basic::{Ball, Fixed, Free, Hinge, Slider};
use super::{Chart, Course, Custom, Elliptic, Extent, Geometry, MAX_FREEDOMS, Motion, Series};
use crate::apart;
use crate::error::Result;
use crate::fail;
use crate::real::Real;
use crate::spatial::{Mat3, Pose, Twist, Vec3};
use crate::spline::{Curve, Surface};

/// Defines [`Kind`] and `with_geometry!`, which evaluates an expression on the geometry of any kind.
macro_rules! kinds {
    ($($(#[$doc:meta])* $variant:ident $(($field:ident: $data:ty))? => $geometry:expr,)+) => {
        /// The geometry of a joint.
        #[derive(Clone, Debug)]
        #[allow(clippy::large_enum_variant, reason = "kinds are shared behind a pointer already")]
        pub enum Kind {
            $($(#[$doc])* $variant $(($data))?,)+
        }

        macro_rules! with_geometry {
            ($kind:expr, $name:ident => $body:expr) => {
                match $kind {
                    $(Kind::$variant $(($field))? => {
                        let $name = $geometry;
                        $body
                    })+
                }
            };
        }
    };
}

kinds! {
    Fixed => &Fixed,
    /// About a unit axis.
    Hinge(axis: Vec3) => Hinge(*axis),
    /// Along a unit axis.
    Slider(axis: Vec3) => Slider(*axis),
    Ball => &Ball,
    Free => &Free,
    Curve(curve: Curve) => curve,
    Surface(surface: Surface) => surface,
    Custom(custom: Custom) => custom,
    Elliptic(elliptic: Elliptic) => elliptic,
    /// Other kinds one after another, each perhaps inverted.
    Series(series: Series) => series,
}

impl Kind {
    /// The blocks of the joint's coordinates, in order.
    pub fn charts(&self) -> Vec<Chart> {
        with_geometry!(self, geometry => geometry.charts().to_vec())
    }

    /// Each block, with where it starts in `q` and in `v`.
    pub fn blocks(&self) -> impl Iterator<Item = (Chart, usize, usize)> + use<> {
        self.charts().into_iter().scan((0, 0), |next, chart| {
            let (at_q, at_v) = *next;
            *next = (at_q + chart.nq(), at_v + chart.nv());
            Some((chart, at_q, at_v))
        })
    }

    pub fn nq(&self) -> usize {
        with_geometry!(self, geometry => geometry.charts().iter().map(|chart| chart.nq()).sum())
    }

    pub fn nv(&self) -> usize {
        with_geometry!(self, geometry => geometry.charts().iter().map(|chart| chart.nv()).sum())
    }

    /// One for each velocity coordinate.
    pub fn extents(&self) -> Vec<Extent> {
        (0..self.nv()).map(|k| with_geometry!(self, geometry => geometry.extent(k))).collect()
    }

    /// For each velocity coordinate, the range of its spline: one period if that is closed. Others are
    /// unbounded.
    pub fn domain(&self) -> Vec<[f64; 2]> {
        self.extents().iter().map(Extent::range).collect()
    }

    /// For each velocity coordinate, the range outside which the joint is extrapolated.
    pub fn valid_range(&self) -> Vec<[f64; 2]> {
        self.extents().iter().map(Extent::valid_range).collect()
    }

    /// The axis of a plain hinge, for which the kernels have a short path.
    pub fn hinge_axis(&self) -> Option<Vec3> {
        if let Self::Hinge(axis) = self { Some(*axis) } else { None }
    }

    /// Whether this is a plain ball joint, for which the kernels have a short path.
    pub fn is_ball(&self) -> bool {
        matches!(self, Self::Ball)
    }

    /// Whether this is a plain free joint, for which the kernels have a short path.
    pub fn is_free(&self) -> bool {
        matches!(self, Self::Free)
    }

    /// `q` and `v` start at this joint's coordinates and may be longer.
    ///
    /// Everything beneath this call is inlined into it, and it is not inlined into its callers.
    pub fn motion<T: Real>(&self, q: &[T], v: &[T]) -> Motion<T> {
        apart!(T, with_geometry!(self, geometry => geometry.motion(q, v)))
    }

    /// A short path for a series of hinges and sliders that moves from a frame with the rotation `base`: sets the
    /// world `axes` of its coordinates, and gives the child's rotation and its origin's shift.
    #[inline(always)]
    pub fn place_stack<T: Real>(&self, base: Mat3<T>, q: &[T], axes: &mut [Twist<T>]) -> Option<Pose<T>> {
        match self {
            Self::Series(series) if series.is_stack() => Some(series.place_stack(base, q, axes)),
            _ => None,
        }
    }

    /// The hinges, sliders and constant poses that the joint consists of, if it does. They go from the parent to the
    /// child, each with where its coordinate is in the joint's `q` and `v`.
    pub fn plain_parts(&self) -> Option<Vec<(&Self, usize, usize)>> {
        match self {
            Self::Series(series) if series.is_stack() => Some(series.parts().collect()),
            Self::Hinge(_) | Self::Slider(_) => Some(vec![(self, 0, 0)]),
            _ => (self.nv() == 0).then(|| vec![(self, 0, 0)]),
        }
    }

    /// Whether it is a series of hinges and sliders, whose coordinates go from the parent to the child.
    pub fn is_stack(&self) -> bool {
        matches!(self, Self::Series(series) if series.is_stack())
    }

    /// Whether some coordinate moves the child's origin along a curve, or turns the child unevenly.
    pub fn bends(&self) -> bool {
        self.course().bends
    }

    pub(super) fn course(&self) -> Course {
        with_geometry!(self, geometry => geometry.course())
    }

    /// The pose of [`Self::motion`], for less.
    pub fn pose<T: Real>(&self, q: &[T]) -> Pose<T> {
        apart!(T, with_geometry!(self, geometry => geometry.pose(q)))
    }

    /// [`Self::motion`] within a series. Inlining the larger kinds a second time would double the time to compile.
    #[inline(always)]
    pub(super) fn motion_of_part<T: Real>(&self, q: &[T], v: &[T]) -> Motion<T> {
        match *self {
            Self::Hinge(axis) => Hinge(axis).motion(q, v),
            Self::Slider(axis) => Slider(axis).motion(q, v),
            _ => self.motion(q, v),
        }
    }

    pub(super) fn nearest(&self, pose: &Pose, q: &mut [f64]) -> bool {
        with_geometry!(self, geometry => geometry.nearest(pose, q))
    }

    /// The part of a series that is next to the parent, with any constant poses before it, if its
    /// coordinates come first and others follow.
    pub fn first_part(&self) -> Option<std::sync::Arc<Self>> {
        if let Self::Series(series) = self { Some(Self::Series(series.first_part()?).into()) } else { None }
    }

    /// The pose and Jacobian.
    pub fn at_rest(&self, q: &[f64]) -> Motion {
        self.motion(q, &[0.0; MAX_FREEDOMS])
    }

    /// Entry `[i][j]` is the derivative of column `i` of the Jacobian along velocity coordinate `j`.
    ///
    /// The bias is the quadratic form of the symmetric part, and the rest is a Lie bracket:
    /// `∂_j S_i − ∂_i S_j = ad(S_i) S_j − S [e_i, e_j]`, the last term being zero between plain coordinates.
    pub fn hessian(&self, q: &[f64]) -> [[Twist; MAX_FREEDOMS]; MAX_FREEDOMS] {
        let unit = |i: usize| -> [f64; MAX_FREEDOMS] { std::array::from_fn(|k| f64::from(k == i)) };
        let mut hessian = [[Twist::ZERO; MAX_FREEDOMS]; MAX_FREEDOMS];
        for (chart, _, start) in self.blocks() {
            for i in start..start + chart.nv() {
                hessian[i][i] = self.motion(q, &unit(i)).bias;
                for j in 0..i {
                    let mut both = unit(i);
                    both[j] = 1.0;
                    let Motion { columns, bias, .. } = self.motion(q, &both);
                    let sum = bias - hessian[i][i] - hessian[j][j];
                    let mut difference = columns[i].bracket(columns[j]);
                    if j >= start {
                        let [a, b] = [i, j].map(|k| Twist::from_slice(&unit(k - start)));
                        for (column, amount) in columns[start..].iter().zip(a.bracket(b).to_array()) {
                            difference -= *column * amount;
                        }
                    }
                    (hessian[i][j], hessian[j][i]) = ((sum + difference) * 0.5, (sum - difference) * 0.5);
                }
            }
        }
        hessian
    }

    /// Zero or the identity, moved into the range of each coordinate.
    pub fn origin_in_range(&self) -> Vec<f64> {
        let extents = self.extents();
        let mut q = Vec::new();
        for (chart, at_q, at_v) in self.blocks() {
            q.extend(chart.origin());
            let [low, high] = extents[at_v].range();
            q[at_q] = f64::clamp(q[at_q], low, high);
        }
        q
    }

    /// Scales the quaternions in `q` to unit length, leaving those that have it untouched.
    pub fn normalize(&self, q: &mut [f64]) -> Result<()> {
        for (chart, at_q, _) in self.blocks() {
            let Some(offset) = chart.quaternion_offset() else { continue };
            let quaternion = &mut q[at_q + offset..][..4];
            let length = quaternion.iter().fold(0.0, |length, entry| entry.hypot(length));
            if length == 0.0 {
                fail!(Input, "the quaternion (x, y, z, w) must not be zero; no rotation is (0, 0, 0, 1)");
            }
            if (length - 1.0).abs() > 1e-15 {
                quaternion.iter_mut().for_each(|entry| *entry /= length);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn the_bias_of_a_ball_on_an_inverted_curve_is_the_rate_of_its_twist() {
        let frame =
            |k: f64| Pose::exp(Twist::from_slice(&[0.1 * k.sin(), 0.05 * k, 0.4 * k, 0.2 * k, k.cos(), 0.0]));
        let curve = Curve::natural((0..7).map(f64::from).map(frame).collect(), 4, false, 1.0).unwrap();
        let inverted = Kind::Series(Series::inverse_of(&Arc::new(Kind::Curve(curve))));
        let kind = Kind::Series(Series::new(&[Arc::new(inverted), Arc::new(Kind::Ball)]).unwrap());
        let (q, v, step) = ([1.3, 0.5, -0.5, 0.5, 0.5], [0.7, -1.0, 0.4, 2.0], 1e-6);
        let [before, now, after] = [-step, 0.0, step].map(|time| {
            let mut q = q;
            kind.blocks().for_each(|(chart, at_q, at_v)| chart.advance(&mut q[at_q..], &v[at_v..], time));
            kind.motion(&q, &v)
        });
        let twist = |motion: Motion| (0..4).fold(Twist::ZERO, |sum, k| sum + motion.columns[k] * v[k]);
        let travelled = (before.pose.inverse() * after.pose).log();
        for (difference, exact) in [(travelled, twist(now)), (twist(after) - twist(before), now.bias)] {
            let error = difference * (0.5 / step) - exact;
            assert!(error.dot(error) < 1e-15 && exact.dot(exact) > 0.1, "{error:?}");
        }
    }
}
