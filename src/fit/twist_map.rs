//! Linear maps of twists: the adjoint, the bracket and the Jacobians of the exponential on SE(3).

use std::ops::{Add, Mul, Sub};

use crate::spatial::{Mat3, Pose, Twist, left_jacobian_inverse};

/// The 6x6 matrix `[[diagonal, 0], [lower, diagonal]]`. Sums and products keep that form.
#[derive(Clone, Copy, Debug)]
pub struct TwistMap {
    diagonal: Mat3,
    lower: Mat3,
}

impl TwistMap {
    pub const ZERO: Self = Self { diagonal: Mat3::ZERO, lower: Mat3::ZERO };
    pub const IDENTITY: Self = Self { diagonal: Mat3::IDENTITY, lower: Mat3::ZERO };

    pub fn adjoint(pose: &Pose) -> Self {
        Self { diagonal: pose.rotation, lower: Mat3::skew(pose.translation) * pose.rotation }
    }

    /// `ad(z)`.
    pub fn bracket(z: Twist) -> Self {
        Self { diagonal: Mat3::skew(z.angular), lower: Mat3::skew(z.linear) }
    }

    /// `Jr`, for which `exp(z + d) ≈ exp(z) exp(Jr d)`. The left Jacobian is `Jr(−z)`.
    ///
    /// On SO(3) it is `1 − a [φ] + b [φ]²`; the lower block is the derivative of that along the linear part.
    pub fn right_jacobian(z: Twist) -> Self {
        let (phi, v, y) = (z.angular, z.linear, z.angular.norm_squared());
        // `da` and `db` are the derivatives by the angle, divided by the angle.
        let [a, b, da, db] = if y < 0.01 {
            let series = |c: [f64; 4]| 1.0 / c[0] - y * (1.0 / c[1] - y * (1.0 / c[2] - y * (1.0 / c[3])));
            [
                series([2.0, 24.0, 720.0, 40320.0]),
                series([6.0, 120.0, 5040.0, 362880.0]),
                -series([12.0, 180.0, 6720.0, 453600.0]),
                -series([60.0, 1260.0, 60480.0, 4989600.0]),
            ]
        } else {
            let (sine, cosine) = y.sqrt().sin_cos();
            let ratio = sine / y.sqrt();
            let (a, b) = ((1.0 - cosine) / y, (1.0 - ratio) / y);
            [a, b, (ratio - 2.0 * a) / y, (a - 3.0 * b) / y]
        };
        let along = phi.dot(v);
        let mixed = v * b + phi * (0.5 * along * db);
        Self {
            diagonal: Mat3::IDENTITY * (1.0 - b * y) - Mat3::skew(phi * a) + Mat3::outer(phi * b, phi),
            lower: Mat3::outer(mixed, phi) + Mat3::outer(phi, mixed)
                - Mat3::IDENTITY * (along * (2.0 * b + y * db))
                - Mat3::skew(v * a + phi * (along * da)),
        }
    }

    /// The inverse of [`Self::right_jacobian`], for angles below 2π.
    pub fn right_jacobian_inverse(z: Twist) -> Self {
        let diagonal = left_jacobian_inverse(-z.angular);
        Self { diagonal, lower: -(diagonal * Self::right_jacobian(z).lower * diagonal) }
    }

    pub fn columns(&self) -> [Twist; 6] {
        let (d, l) = (self.diagonal.columns(), self.lower.columns());
        std::array::from_fn(|k| if k < 3 { Twist::new(d[k], l[k]) } else { Twist::translation(d[k - 3]) })
    }
}

impl Add for TwistMap {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { diagonal: self.diagonal + other.diagonal, lower: self.lower + other.lower }
    }
}

impl Sub for TwistMap {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { diagonal: self.diagonal - other.diagonal, lower: self.lower - other.lower }
    }
}

impl Mul<f64> for TwistMap {
    type Output = Self;
    #[inline(always)]
    fn mul(self, factor: f64) -> Self {
        Self { diagonal: self.diagonal * factor, lower: self.lower * factor }
    }
}

impl Mul for TwistMap {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let lower = self.lower * other.diagonal + self.diagonal * other.lower;
        Self { diagonal: self.diagonal * other.diagonal, lower }
    }
}

impl Mul<Twist> for TwistMap {
    type Output = Twist;
    #[inline(always)]
    fn mul(self, z: Twist) -> Twist {
        Twist::new(self.diagonal * z.angular, self.lower * z.angular + self.diagonal * z.linear)
    }
}
