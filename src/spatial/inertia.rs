//! The mass of a rigid body, and symmetric 6x6 inertias.

use std::ops::Mul;

use super::{Mat3, Pose, Solid, Sym3, Twist, Vec3, Wrench};
use crate::real::Real;

/// Mass, centre of mass, and the inertia about that centre, in one frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MassProperties {
    pub mass: f64,
    pub com: Vec3,
    pub inertia: Sym3,
}

impl MassProperties {
    pub const ZERO: Self = Self { mass: 0.0, com: Vec3::ZERO, inertia: Sym3::ZERO };

    /// The same body, described in the parent frame of `pose`.
    pub fn transformed(&self, pose: &Pose) -> Self {
        Self { mass: self.mass, com: *pose * self.com, inertia: self.inertia.rotated(&pose.rotation) }
    }

    /// Both bodies as one.
    pub fn joined(&self, other: &Self) -> Self {
        let mass = self.mass + other.mass;
        let share = if mass > 0.0 { other.mass / mass } else { 0.0 };
        let apart = other.com - self.com;
        let inertia = self.inertia + other.inertia + Sym3::across(apart * (self.mass * share), apart);
        Self { mass, com: self.com + apart * share, inertia }
    }
}

/// The symmetric matrix `[[angular, mixed], [mixedᵀ, linear]]` that maps a twist to a wrench.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct SpatialInertia<T = f64> {
    pub angular: Sym3<T>,
    pub mixed: Mat3<T>,
    pub linear: Sym3<T>,
}

linear_space!(SpatialInertia { angular, mixed, linear });

impl<T: Real> SpatialInertia<T> {
    pub const ZERO: Self = Self { angular: Sym3::ZERO, mixed: Mat3::ZERO, linear: Sym3::ZERO };

    /// Of a rigid body whose centre of mass is at `com` from the reference point; `inertia` is about that centre.
    #[inline(always)]
    pub fn rigid(mass: T, com: Vec3<T>, inertia: Sym3<T>) -> Self {
        let moment = com * mass;
        Self {
            angular: inertia + Sym3::across(moment, com),
            mixed: Mat3::skew(moment),
            linear: Sym3::isotropic(mass),
        }
    }

    /// `a bᵀ`, for terms of a sum that is symmetric.
    #[inline(always)]
    pub fn outer(a: Wrench<T>, b: Wrench<T>) -> Self {
        Self {
            angular: Sym3::outer(a.angular, b.angular),
            mixed: Mat3::outer(a.angular, b.linear),
            linear: Sym3::outer(a.linear, b.linear),
        }
    }

    /// This inertia is about the point at `offset`; the result is about the point that `offset` starts from.
    #[inline(always)]
    pub fn moved_from(&self, offset: Vec3<T>) -> Self {
        let mixed = self.mixed + cross_columns(offset, self.linear.full());
        let turned = cross_columns(offset, mixed.transpose()).transpose();
        let angular = self.angular + Sym3::upper(cross_columns(offset, self.mixed.transpose()) + turned);
        Self { angular, mixed, linear: self.linear }
    }

    /// [`Self::moved_from`] for an offset along z.
    #[inline(always)]
    pub fn moved_along_z(self, distance: T) -> Self {
        let (Self { mut angular, mixed: old, linear }, mut mixed) = (self, self.mixed);
        let Mat3 { x, y, .. } = linear.full() * distance;
        (mixed.x.x, mixed.y.x, mixed.z.x) = (old.x.x - y.x, old.y.x - y.y, old.z.x - y.z);
        (mixed.x.y, mixed.y.y, mixed.z.y) = (old.x.y + x.x, old.y.y + x.y, old.z.y + x.z);
        angular.xx -= distance * (old.y.x + mixed.y.x);
        angular.yy += distance * (old.x.y + mixed.x.y);
        angular.xy += distance * (mixed.x.x - old.y.y);
        angular.xz -= distance * old.y.z;
        angular.yz += distance * old.x.z;
        Self { angular, mixed, linear }
    }

    #[inline(always)]
    pub fn rotated(&self, rotation: &Mat3<T>) -> Self {
        let mixed = *rotation * self.mixed * rotation.transpose();
        Self { angular: self.angular.rotated(rotation), mixed, linear: self.linear.rotated(rotation) }
    }

    /// With a rigid body's inertia about the same point.
    #[inline(always)]
    pub fn plus(mut self, Solid { mass, moment, inertia }: Solid<T>) -> Self {
        self.angular += inertia;
        let Mat3 { x, y, z } = &mut self.mixed;
        (x.y, y.z, z.x) = (x.y + moment.z, y.z + moment.x, z.x + moment.y);
        (y.x, z.y, x.z) = (y.x - moment.z, z.y - moment.x, x.z - moment.y);
        let Sym3 { xx, yy, zz, .. } = &mut self.linear;
        (*xx, *yy, *zz) = (*xx + mass, *yy + mass, *zz + mass);
        self
    }

    /// The product with the unit twist `index`.
    #[inline(always)]
    pub fn column(&self, index: usize) -> Wrench<T> {
        let (angular, across, linear) = (self.angular.full(), self.mixed.transpose(), self.linear.full());
        match index {
            0 => Wrench::new(angular.x, across.x),
            1 => Wrench::new(angular.y, across.y),
            2 => Wrench::new(angular.z, across.z),
            3 => Wrench::new(self.mixed.x, linear.x),
            4 => Wrench::new(self.mixed.y, linear.y),
            _ => Wrench::new(self.mixed.z, linear.z),
        }
    }

    /// The product with a twist that has no linear part.
    #[inline(always)]
    pub fn times_rotation(&self, angular: Vec3<T>) -> Wrench<T> {
        Wrench::new(self.angular * angular, self.mixed.transpose_times(angular))
    }
}

impl SpatialInertia {
    #[inline(always)]
    pub fn lift<T: Real>(&self) -> SpatialInertia<T> {
        SpatialInertia { angular: self.angular.lift(), mixed: self.mixed.lift(), linear: self.linear.lift() }
    }
}

/// `[a] m`.
#[inline(always)]
fn cross_columns<T: Real>(a: Vec3<T>, m: Mat3<T>) -> Mat3<T> {
    Mat3 { x: a.cross(m.x), y: a.cross(m.y), z: a.cross(m.z) }
}

impl<T: Real> Mul<Twist<T>> for SpatialInertia<T> {
    type Output = Wrench<T>;
    #[inline(always)]
    fn mul(self, twist: Twist<T>) -> Wrench<T> {
        self.times_rotation(twist.angular)
            + Wrench::new(self.mixed * twist.linear, self.linear * twist.linear)
    }
}
