//! Three-vectors.

use crate::real::Real;

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Vec3<T = f64> {
    pub x: T,
    pub y: T,
    pub z: T,
}

linear_space!(Vec3 { x, y, z });

impl<T: Real> Vec3<T> {
    pub const ZERO: Self = Self::new(T::ZERO, T::ZERO, T::ZERO);
    pub const X: Self = Self::new(T::ONE, T::ZERO, T::ZERO);
    pub const Y: Self = Self::new(T::ZERO, T::ONE, T::ZERO);
    pub const Z: Self = Self::new(T::ZERO, T::ZERO, T::ONE);

    #[inline(always)]
    pub const fn new(x: T, y: T, z: T) -> Self {
        Self { x, y, z }
    }

    /// From the first three entries.
    #[inline(always)]
    pub fn from_slice(values: &[T]) -> Self {
        Self::new(values[0], values[1], values[2])
    }

    #[inline(always)]
    pub fn to_array(self) -> [T; 3] {
        [self.x, self.y, self.z]
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> T {
        T::dot(self.to_array(), other.to_array())
    }

    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        Self::new(
            T::determinant([self.y, self.z], [other.y, other.z]),
            T::determinant([self.z, self.x], [other.z, other.x]),
            T::determinant([self.x, self.y], [other.x, other.y]),
        )
    }

    /// The product entry by entry.
    #[inline(always)]
    pub fn scaled_by(self, other: Self) -> Self {
        Self::new(self.x * other.x, self.y * other.y, self.z * other.z)
    }

    /// Entry by entry.
    #[inline(always)]
    pub fn abs(self) -> Self {
        Self::new(self.x.abs(), self.y.abs(), self.z.abs())
    }

    #[inline(always)]
    pub fn norm_squared(self) -> T {
        self.dot(self)
    }

    #[inline(always)]
    pub fn norm(self) -> T {
        self.dot(self).sqrt()
    }
}

impl Vec3 {
    /// The same constant in every lane.
    #[inline(always)]
    pub fn lift<T: Real>(self) -> Vec3<T> {
        Vec3::new(T::of(self.x), T::of(self.y), T::of(self.z))
    }

    pub fn is_finite(self) -> bool {
        self.x.is_finite() && self.y.is_finite() && self.z.is_finite()
    }

    /// The unit vector along this one, or `None` if it is zero or not finite.
    pub fn direction(self) -> Option<Self> {
        let largest = self.x.abs().max(self.y.abs()).max(self.z.abs());
        let scaled = Self::new(self.x / largest, self.y / largest, self.z / largest);
        scaled.is_finite().then(|| scaled * (1.0 / scaled.norm()))
    }
}

impl Default for Vec3 {
    fn default() -> Self {
        Self::ZERO
    }
}
