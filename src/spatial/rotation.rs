//! Rotations: quaternions, the exponential and logarithm on SO(3), and their Jacobians.

use std::ops::Mul;

use super::{Mat3, Vec3};
use crate::real::{Real, series};

/// Squared angles below this use a series, where the closed form would divide zero by zero or cancel.
const SMALL_ANGLE_SQUARED: f64 = 1e-3;

/// `c0 + c1 y + c2 y² + c3 y³`.
#[inline(always)]
fn cubic<T: Real>(y: T, c: [f64; 4]) -> T {
    T::of(c[0]) + y * (T::of(c[1]) + y * (T::of(c[2]) + y.times(c[3])))
}

/// `series` for a small squared angle, else `closed(angle)`, which is skipped if no lane needs it.
#[inline(always)]
fn by_angle<T: Real, const N: usize>(squared: T, series: [T; N], closed: impl FnOnce(T) -> [T; N]) -> [T; N] {
    let bound = T::of(SMALL_ANGLE_SQUARED);
    if (0..T::LANES).all(|lane| squared.lane(lane) < SMALL_ANGLE_SQUARED) {
        return series;
    }
    let mut values = closed(squared.at_least(bound).sqrt());
    for k in 0..N {
        values[k] = squared.if_below(bound, series[k], values[k]);
    }
    values
}

/// Stored as `(x, y, z, w)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quat<T = f64> {
    pub vector: Vec3<T>,
    pub w: T,
}

linear_space!(Quat { vector, w });

impl<T: Real> Quat<T> {
    pub const IDENTITY: Self = Self { vector: Vec3::ZERO, w: T::ONE };

    #[inline(always)]
    pub fn from_slice(values: &[T]) -> Self {
        Self { vector: Vec3::from_slice(values), w: values[3] }
    }

    #[inline(always)]
    pub fn to_array(self) -> [T; 4] {
        [self.vector.x, self.vector.y, self.vector.z, self.w]
    }

    #[inline(always)]
    pub fn conjugate(self) -> Self {
        Self { vector: -self.vector, w: self.w }
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> T {
        self.vector.dot(other.vector) + self.w * other.w
    }

    #[inline(always)]
    pub fn normalized(self) -> Self {
        self * (T::ONE / self.dot(self).sqrt())
    }

    /// The rotation by the angle `|phi|` about `phi`.
    #[inline(always)]
    pub fn exp(phi: Vec3<T>) -> Self {
        let y = phi.norm_squared();
        let series = [
            cubic(y, [0.5, -1.0 / 48.0, 1.0 / 3840.0, -1.0 / 645120.0]),
            cubic(y, [1.0, -1.0 / 8.0, 1.0 / 384.0, -1.0 / 46080.0]),
        ];
        let [scale, w] = by_angle(
            y,
            series,
            #[inline(always)]
            |angle| {
                let (sine, cosine) = angle.times(0.5).sine_cosine();
                [sine / angle, cosine]
            },
        );
        Self { vector: phi * scale, w }
    }

    /// The rotation vector, at most π long. The quaternion need not have unit length.
    #[inline(always)]
    pub fn log(self) -> Vec3<T> {
        let w = self.w.abs().at_least(T::of(1e-100));
        let inverse = T::ONE / w;
        // `y` is (2 tan(θ/2))², close to θ².
        let y = (self.vector.norm_squared() * inverse * inverse).times(4.0);
        let series = cubic(y, [1.0, -1.0 / 12.0, 1.0 / 80.0, -1.0 / 448.0]);
        let [scale] = by_angle(
            y,
            [series],
            #[inline(always)]
            |tangent| [tangent.atan2(T::of(2.0)).times(2.0) / tangent],
        );
        self.vector * (scale * inverse * self.w.if_below(T::ZERO, T::of(-2.0), T::of(2.0)))
    }

    /// The rotation matrix. The quaternion need not have unit length.
    #[inline(always)]
    pub fn matrix(self) -> Mat3<T> {
        let v = self.vector;
        let s = v * (T::of(2.0) / self.dot(self));
        let (xx, yy, zz) = (s.x * v.x, s.y * v.y, s.z * v.z);
        let (xy, xz, yz) = (s.x * v.y, s.x * v.z, s.y * v.z);
        let w = s * self.w;
        Mat3 {
            x: Vec3::new(T::ONE - (yy + zz), xy + w.z, xz - w.y),
            y: Vec3::new(xy - w.z, T::ONE - (xx + zz), yz + w.x),
            z: Vec3::new(xz + w.y, yz - w.x, T::ONE - (xx + yy)),
        }
    }

    /// A multiple of the quaternion of `r`: the row of `4 q qᵀ` with the largest diagonal entry.
    #[inline(always)]
    fn along(r: &Mat3<T>) -> Self {
        let (wx, wy, wz) = (r.y.z - r.z.y, r.z.x - r.x.z, r.x.y - r.y.x);
        let (xy, xz, yz) = (r.x.y + r.y.x, r.z.x + r.x.z, r.y.z + r.z.y);
        let trace = r.trace();
        let mut best = [wx, wy, wz, T::ONE + trace];
        if (0..T::LANES).any(|lane| trace.lane(lane) < 1.0) {
            let rest = T::ONE - trace;
            let (xx, yy, zz) = (rest + r.x.x.times(2.0), rest + r.y.y.times(2.0), rest + r.z.z.times(2.0));
            // A lane that alone would skip this keeps its row.
            let mut largest = trace.if_below(T::ONE, best[3], T::of(f64::INFINITY));
            for (k, row) in [[xx, xy, xz, wx], [xy, yy, yz, wy], [xz, yz, zz, wz]].iter().enumerate() {
                for entry in 0..4 {
                    best[entry] = largest.if_below(row[k], row[entry], best[entry]);
                }
                largest = largest.at_least(row[k]);
            }
        }
        Self::from_slice(&best)
    }

    /// The unit quaternion of a rotation matrix, with `w ≥ 0`.
    #[inline(always)]
    pub fn from_matrix(r: &Mat3<T>) -> Self {
        let q = Self::along(r);
        q.normalized() * q.w.if_below(T::ZERO, -T::ONE, T::ONE)
    }
}

impl<T: Real> Mul for Quat<T> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self {
            vector: other.vector * self.w + self.vector * other.w + self.vector.cross(other.vector),
            w: self.w * other.w - self.vector.dot(other.vector),
        }
    }
}

impl<T: Real> Mat3<T> {
    /// The rotation by the angle `|phi|` about `phi`.
    #[inline(always)]
    pub fn exp(phi: Vec3<T>) -> Self {
        Quat::exp(phi).matrix()
    }

    /// The rotation vector of a rotation matrix, at most π long.
    #[inline(always)]
    pub fn log(&self) -> Vec3<T> {
        Quat::along(self).log()
    }
}

impl<T: Real> Mat3<T> {
    /// The rotation vector of `other selfᵀ`. Up to a third of a radian it comes from a series in `tan(θ/2)`.
    #[inline(always)]
    pub fn turn_to(&self, other: &Self) -> Vec3<T> {
        /// Those of `atan(t) / t` in `t²`, which reach round-off below this bound on `t²`.
        const TERMS: [f64; 10] = [
            1.0,
            -1.0 / 3.0,
            0.2,
            -1.0 / 7.0,
            1.0 / 9.0,
            -1.0 / 11.0,
            1.0 / 13.0,
            -1.0 / 15.0,
            1.0 / 17.0,
            -1.0 / 19.0,
        ];
        const BOUND: f64 = 0.03;
        let twice_sine = self.x.cross(other.x) + self.y.cross(other.y) + self.z.cross(other.z);
        let trace = self.x.dot(other.x) + self.y.dot(other.y) + self.z.dot(other.z);
        let tangent = twice_sine * (T::ONE / (T::ONE + trace));
        let mut turn = tangent * series(tangent.norm_squared(), &TERMS).times(2.0);
        let least = (3.0 - BOUND) / (1.0 + BOUND);
        if (0..T::LANES).any(|lane| trace.lane(lane) < least) {
            let (far, least) = ((*other * self.transpose()).log(), T::of(least));
            turn.x = trace.if_below(least, far.x, turn.x);
            turn.y = trace.if_below(least, far.y, turn.y);
            turn.z = trace.if_below(least, far.z, turn.z);
        }
        turn
    }
}

/// `1 + a [phi] + b [phi]²`.
#[inline(always)]
fn quadratic_in_skew<T: Real>(phi: Vec3<T>, a: T, b: T) -> Mat3<T> {
    Mat3::IDENTITY + Mat3::skew(phi * a) - super::Sym3::across(phi * b, phi).full()
}

/// `Jl`, for which `exp(phi + d) ≈ exp(Jl d) exp(phi)`. The right Jacobian is its transpose.
#[inline(always)]
pub fn left_jacobian<T: Real>(phi: Vec3<T>) -> Mat3<T> {
    let y = phi.norm_squared();
    let series = [
        cubic(y, [0.5, -1.0 / 24.0, 1.0 / 720.0, -1.0 / 40320.0]),
        cubic(y, [1.0 / 6.0, -1.0 / 120.0, 1.0 / 5040.0, -1.0 / 362880.0]),
    ];
    let [a, b] = by_angle(
        y,
        series,
        #[inline(always)]
        |angle| {
            let (sine, cosine) = angle.times(0.5).sine_cosine();
            let ratio = sine.times(2.0) / angle;
            [(ratio * ratio).times(0.5), (T::ONE - ratio * cosine) / (angle * angle)]
        },
    );
    quadratic_in_skew(phi, a, b)
}

/// The inverse of [`left_jacobian`], for angles below 2π.
#[inline(always)]
pub fn left_jacobian_inverse<T: Real>(phi: Vec3<T>) -> Mat3<T> {
    let y = phi.norm_squared();
    let series = cubic(y, [1.0 / 12.0, 1.0 / 720.0, 1.0 / 30240.0, 1.0 / 1209600.0]);
    let [b] = by_angle(
        y,
        [series],
        #[inline(always)]
        |angle| {
            let (sine, cosine) = angle.times(0.5).sine_cosine();
            [(T::ONE - angle.times(0.5) * cosine / sine) / (angle * angle)]
        },
    );
    quadratic_in_skew(phi, T::of(-0.5), b)
}
