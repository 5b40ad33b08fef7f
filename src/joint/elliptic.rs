//! A frame that slides round an ellipse in the xy plane, with its x axis along the tangent.

use super::{Chart, Extent, Geometry, Motion, lines};
use crate::real::Real;
use crate::spatial::{Pose, Twist, Vec3};
use crate::spline::Screw;

/// The origin is at `(a sin q, −b cos q, 0)`. Both semi-axes are positive.
#[derive(Clone, Copy, Debug)]
pub struct Elliptic {
    pub a: f64,
    pub b: f64,
}

impl Geometry for Elliptic {
    fn charts(&self) -> &[Chart] {
        lines(1)
    }

    #[inline(always)]
    fn motion<T: Real>(&self, q: &[T], v: &[T]) -> Motion<T> {
        let (Self { a, b }, (sine, cosine)) = (*self, q[0].sine_cosine());
        let tangent = Vec3::new(cosine.times(a), sine.times(b), T::ZERO);
        let speed = tangent.norm();
        let inverse = T::ONE / speed;
        let rotation = Screw::rotation(Vec3::Z, tangent.y * inverse, T::ONE - tangent.x * inverse);
        let pose = Pose::new(rotation, Vec3::new(sine.times(a), cosine.times(-b), T::ZERO));

        let turning = (inverse * inverse).times(a * b);
        let speed_slope = (sine * cosine * inverse).times(b * b - a * a);
        let turning_slope = (turning * speed_slope * inverse).times(-2.0);
        let column = Twist::new(Vec3::Z * turning, Vec3::X * speed);
        let slope = Twist::new(Vec3::Z * turning_slope, Vec3::X * speed_slope);
        Motion::new(pose, [column], slope * (v[0] * v[0]))
    }

    fn extent(&self, _: usize) -> Extent {
        Extent::ANGLE
    }
}
