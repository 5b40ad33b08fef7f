//! Vectors, rotations, poses, twists and inertias, generic over the scalar and built of 3x3 blocks.

/// Implements `+`, `-`, their assigning forms, negation and scaling for a struct, field by field.
macro_rules! linear_space {
    ($name:ident { $($field:ident),+ }) => {
        impl<T: Real> std::ops::Add for $name<T> {
            type Output = Self;
            #[inline(always)]
            fn add(self, other: Self) -> Self {
                Self { $($field: self.$field + other.$field),+ }
            }
        }
        impl<T: Real> std::ops::Sub for $name<T> {
            type Output = Self;
            #[inline(always)]
            fn sub(self, other: Self) -> Self {
                Self { $($field: self.$field - other.$field),+ }
            }
        }
        impl<T: Real> std::ops::Neg for $name<T> {
            type Output = Self;
            #[inline(always)]
            fn neg(self) -> Self {
                Self { $($field: -self.$field),+ }
            }
        }
        impl<T: Real> std::ops::Mul<T> for $name<T> {
            type Output = Self;
            #[inline(always)]
            fn mul(self, factor: T) -> Self {
                Self { $($field: self.$field * factor),+ }
            }
        }
        impl<T: Real> std::ops::AddAssign for $name<T> {
            #[inline(always)]
            fn add_assign(&mut self, other: Self) {
                *self = *self + other;
            }
        }
        impl<T: Real> std::ops::SubAssign for $name<T> {
            #[inline(always)]
            fn sub_assign(&mut self, other: Self) {
                *self = *self - other;
            }
        }
    };
}

mod inertia;
mod matrix;
mod pose;
mod rotation;
mod solid;
#[cfg(test)]
mod tests;
mod turn;
mod twist;
mod vector;

pub use inertia::{MassProperties, SpatialInertia};
pub use matrix::{Axis, Mat3, Sym3};
pub use pose::Pose;
pub use rotation::{Quat, left_jacobian, left_jacobian_inverse};
pub use solid::Solid;
pub use turn::{Angle, Turn};
pub use twist::{Twist, Wrench};
pub use vector::Vec3;
