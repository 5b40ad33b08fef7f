//! Rigid poses: SE(3) with its exponential, logarithm and adjoint.

use std::ops::Mul;

use super::{Mat3, Twist, Vec3, left_jacobian, left_jacobian_inverse};
use crate::real::Real;

/// Maps a point of the child frame to `rotation * point + translation` in the parent frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pose<T = f64> {
    pub rotation: Mat3<T>,
    pub translation: Vec3<T>,
}

impl<T: Real> Pose<T> {
    pub const IDENTITY: Self = Self::new(Mat3::IDENTITY, Vec3::ZERO);

    #[inline(always)]
    pub const fn new(rotation: Mat3<T>, translation: Vec3<T>) -> Self {
        Self { rotation, translation }
    }

    #[inline(always)]
    pub const fn from_translation(translation: Vec3<T>) -> Self {
        Self::new(Mat3::IDENTITY, translation)
    }

    #[inline(always)]
    pub const fn from_rotation(rotation: Mat3<T>) -> Self {
        Self::new(rotation, Vec3::ZERO)
    }

    #[inline(always)]
    pub fn inverse(&self) -> Self {
        Self::new(self.rotation.transpose(), -self.rotation.transpose_times(self.translation))
    }

    #[inline(always)]
    pub fn exp(twist: Twist<T>) -> Self {
        Self::new(Mat3::exp(twist.angular), left_jacobian(twist.angular) * twist.linear)
    }

    #[inline(always)]
    pub fn log(&self) -> Twist<T> {
        let angular = self.rotation.log();
        Twist::new(angular, left_jacobian_inverse(angular) * self.translation)
    }

    /// `Ad(self)`: a twist of the child frame, expressed in the parent frame.
    #[inline(always)]
    pub fn adjoint(&self, twist: Twist<T>) -> Twist<T> {
        (self.rotation * twist).motion_at(-self.translation)
    }

    /// `Ad(self⁻¹)`: a twist of the parent frame, expressed in the child frame.
    #[inline(always)]
    pub fn inverse_adjoint(&self, twist: Twist<T>) -> Twist<T> {
        self.rotation.transpose() * twist.motion_at(self.translation)
    }

    /// A wrench of the child frame, expressed in the parent frame.
    #[inline(always)]
    pub fn coadjoint(&self, wrench: Twist<T>) -> Twist<T> {
        (self.rotation * wrench).force_from(self.translation)
    }

    /// The 4x4 matrix, row by row.
    #[inline(always)]
    pub fn to_rows(&self) -> [T; 16] {
        let (Mat3 { x, y, z }, t, o) = (self.rotation, self.translation, T::ZERO);
        [x.x, y.x, z.x, t.x, x.y, y.y, z.y, t.y, x.z, y.z, z.z, t.z, o, o, o, T::ONE]
    }

    /// From the first three rows of a 4x4 matrix, unchecked.
    #[inline(always)]
    pub fn from_rows(m: &[T]) -> Self {
        let column = |k: usize| Vec3::new(m[k], m[4 + k], m[8 + k]);
        Self::new(Mat3 { x: column(0), y: column(1), z: column(2) }, column(3))
    }
}

impl Pose {
    #[inline(always)]
    pub fn lift<T: Real>(&self) -> Pose<T> {
        Pose::new(self.rotation.lift(), self.translation.lift())
    }

    /// From the 16 entries of a 4x4 matrix, row by row. A rotation within `tolerance` of orthonormal is
    /// repaired; the error says what else is wrong, as the end of a sentence.
    pub fn from_rigid_rows(m: &[f64], tolerance: f64) -> Result<Self, String> {
        if let Some(bad) = m.iter().find(|entry| !entry.is_finite()) {
            return Err(format!("it holds {bad}"));
        }
        if m[12..].iter().zip([0.0, 0.0, 0.0, 1.0]).any(|(entry, wanted)| (entry - wanted).abs() > 1e-9) {
            return Err(format!("its last row is {:?}, not [0, 0, 0, 1]", &m[12..]));
        }
        let pose = Self::from_rows(m);
        let error = pose.rotation.orthonormality_error();
        if error > tolerance || error.is_nan() {
            return Err(format!(
                "its rotation is scaled or sheared: {error:.1e} from orthonormal, where {tolerance:.0e} is allowed"
            ));
        }
        if pose.rotation.determinant() < 0.0 {
            return Err("its rotation is a reflection (determinant -1)".into());
        }
        Ok(Self::new(pose.rotation.orthonormalized(), pose.translation))
    }
}

impl<T: Real> Mul for Pose<T> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self::new(self.rotation * other.rotation, self * other.translation)
    }
}

impl<T: Real> Mul<Vec3<T>> for Pose<T> {
    type Output = Vec3<T>;
    #[inline(always)]
    fn mul(self, point: Vec3<T>) -> Vec3<T> {
        self.rotation * point + self.translation
    }
}
