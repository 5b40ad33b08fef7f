//! Rotations about coordinate axes, of which any other can be made, and which cost a fraction of one.

use super::{Mat3, SpatialInertia, Sym3, Twist, Vec3};
use crate::real::Real;

/// An angle, by its sine and cosine.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Angle<T = f64> {
    pub sine: T,
    pub cosine: T,
}

impl<T: Real> Angle<T> {
    #[inline(always)]
    pub fn reversed(self) -> Self {
        Self { sine: -self.sine, ..self }
    }

    /// For a block across z whose diagonal has the difference `spread`, and whose other two entries have this `sum`:
    /// what a turn moves from its first diagonal entry to its second, and what it adds to each of the others.
    #[inline(always)]
    fn exchange(self, spread: T, sum: T) -> (T, T) {
        let (squared, product) = (self.sine * self.sine, self.sine * self.cosine);
        (squared * spread + product * sum, product * spread - squared * sum)
    }
}

impl Angle {
    #[inline(always)]
    pub fn lift<T: Real>(self) -> Angle<T> {
        Angle { sine: T::of(self.sine), cosine: T::of(self.cosine) }
    }
}

/// A quantity that can be rotated.
pub trait Turn<T: Real>: Copy {
    /// Rotated about z.
    fn about_z(self, angle: Angle<T>) -> Self;

    /// Rotated so that x becomes y, y becomes z and z becomes x, which takes no arithmetic.
    fn cycled(self) -> Self;

    /// The inverse of [`Self::cycled`].
    #[inline(always)]
    fn cycled_back(self) -> Self {
        self.cycled().cycled()
    }

    #[inline(always)]
    fn about_x(self, angle: Angle<T>) -> Self {
        self.cycled_back().about_z(angle).cycled()
    }
}

impl<T: Real> Turn<T> for Vec3<T> {
    #[inline(always)]
    fn about_z(self, Angle { sine, cosine }: Angle<T>) -> Self {
        let (x, y) = (self.x * cosine - self.y * sine, self.x * sine + self.y * cosine);
        Self::new(x.unpacked(), y.unpacked(), self.z.unpacked())
    }

    #[inline(always)]
    fn cycled(self) -> Self {
        Self::new(self.z, self.x, self.y)
    }
}

impl<T: Real> Turn<T> for Twist<T> {
    #[inline(always)]
    fn about_z(self, angle: Angle<T>) -> Self {
        Self::new(self.angular.about_z(angle), self.linear.about_z(angle))
    }

    #[inline(always)]
    fn cycled(self) -> Self {
        Self::new(self.angular.cycled(), self.linear.cycled())
    }
}

/// Three vectors, each by itself.
impl<T: Real> Turn<T> for [Vec3<T>; 3] {
    #[inline(always)]
    fn about_z(self, angle: Angle<T>) -> Self {
        [self[0].about_z(angle), self[1].about_z(angle), self[2].about_z(angle)]
    }

    #[inline(always)]
    fn cycled(self) -> Self {
        [self[0].cycled(), self[1].cycled(), self[2].cycled()]
    }
}

impl<T: Real> Turn<T> for Sym3<T> {
    #[inline(always)]
    fn about_z(self, angle: Angle<T>) -> Self {
        let (moved, added) = angle.exchange(self.xx - self.yy, self.xy + self.xy);
        let Vec3 { x: xz, y: yz, z: zz } = self.full().z.about_z(angle);
        Self { xx: self.xx - moved, xy: self.xy + added, xz, yy: self.yy + moved, yz, zz }
    }

    #[inline(always)]
    fn cycled(self) -> Self {
        let Self { xx, xy, xz, yy, yz, zz } = self;
        Self { xx: zz, xy: xz, xz: yz, yy: xx, yz: xy, zz: yy }
    }
}

impl<T: Real> Turn<T> for SpatialInertia<T> {
    #[inline(always)]
    fn about_z(self, angle: Angle<T>) -> Self {
        let Mat3 { x, y, z } = self.mixed;
        let (moved, added) = angle.exchange(x.x - y.y, x.y + y.x);
        let last_row = Vec3::new(x.z, y.z, z.z).about_z(angle);
        let mixed = Mat3 {
            x: Vec3::new(x.x - moved, x.y + added, last_row.x),
            y: Vec3::new(y.x + added, y.y + moved, last_row.y),
            z: z.about_z(angle),
        };
        Self { angular: self.angular.about_z(angle), mixed, linear: self.linear.about_z(angle) }
    }

    #[inline(always)]
    fn cycled(self) -> Self {
        let Mat3 { x, y, z } = self.mixed;
        let mixed = Mat3 { x: z.cycled(), y: x.cycled(), z: y.cycled() };
        Self { angular: self.angular.cycled(), mixed, linear: self.linear.cycled() }
    }
}
