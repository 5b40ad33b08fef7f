//! The deflection of a frame from its rest frame, as two sets of three measures along the rest frame's axes.

use crate::real::Real;
use crate::spatial::{Mat3, Twist, Vec3, left_jacobian_inverse};

pub struct Triad<T> {
    pub values: [T; 3],
    /// The gradient of each, in the deflected frame.
    pub gradients: [Vec3<T>; 3],
    pub drifts: [T; 3],
}

impl<T: Real> Triad<T> {
    /// For the rotation vector `turn`, while the rest frame moves with the twist `rest`.
    ///
    /// Springs that are `isotropic` pull along the rotation vector. If only their force matters, and not the rate of
    /// each measure, they need no Jacobian.
    #[inline(always)]
    pub fn rotation(turn: Vec3<T>, isotropic: bool, rest: Option<Twist<T>>) -> Self {
        let map = if isotropic { Mat3::IDENTITY } else { left_jacobian_inverse(turn) };
        let drifts = if let Some(rest) = rest { -(map * rest.angular) } else { Vec3::ZERO };
        Self { values: turn.to_array(), gradients: map.columns(), drifts: drifts.to_array() }
    }

    /// For the angles about the moving x, y and z axes that make up a `rotation`.
    #[inline(always)]
    pub fn cardan(rotation: &Mat3<T>) -> Self {
        let Mat3 { x, y, z } = *rotation;
        // The cosine of the middle angle, and from it the sine and the cosine of the last.
        let level = (x.x * x.x + y.x * y.x).sqrt().at_least(T::of(1e-12));
        let (sine, cosine) = (-y.x / level, x.x / level);
        let first = Vec3::new(cosine / level, -sine / level, T::ZERO);
        Self {
            values: [(-z.y).atan2(z.z), z.x.atan2(level), (-y.x).atan2(x.x)],
            gradients: [first, Vec3::new(sine, cosine, T::ZERO), Vec3::Z - first * z.x],
            drifts: [T::ZERO; 3],
        }
    }

    /// For a frame that is shifted by `shift` and turned by `rotation`.
    #[inline(always)]
    pub fn translation(shift: Vec3<T>, rotation: &Mat3<T>, rest: Option<Twist<T>>) -> Self {
        let drifts = if let Some(rest) = rest { -rest.velocity_at(shift) } else { Vec3::ZERO };
        Self {
            values: shift.to_array(),
            gradients: rotation.transpose().columns(),
            drifts: drifts.to_array(),
        }
    }
}
