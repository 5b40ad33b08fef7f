//! Six-vectors of motion and force.

use super::Vec3;
use crate::real::Real;

/// An angular velocity and the velocity of a reference point, or their like: accelerations, small moves.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Twist<T = f64> {
    pub angular: Vec3<T>,
    pub linear: Vec3<T>,
}

/// A torque about a reference point and a force, or their like: impulses, momenta.
pub type Wrench<T = f64> = Twist<T>;

linear_space!(Twist { angular, linear });

impl<T: Real> Twist<T> {
    pub const ZERO: Self = Self::new(Vec3::ZERO, Vec3::ZERO);
    pub const UNITS: [Self; 6] = [
        Self::rotation(Vec3::X),
        Self::rotation(Vec3::Y),
        Self::rotation(Vec3::Z),
        Self::translation(Vec3::X),
        Self::translation(Vec3::Y),
        Self::translation(Vec3::Z),
    ];

    #[inline(always)]
    pub const fn new(angular: Vec3<T>, linear: Vec3<T>) -> Self {
        Self { angular, linear }
    }

    #[inline(always)]
    pub const fn rotation(angular: Vec3<T>) -> Self {
        Self::new(angular, Vec3::ZERO)
    }

    #[inline(always)]
    pub const fn translation(linear: Vec3<T>) -> Self {
        Self::new(Vec3::ZERO, linear)
    }

    /// From the first six entries, angular first.
    #[inline(always)]
    pub fn from_slice(values: &[T]) -> Self {
        Self::new(Vec3::from_slice(values), Vec3::from_slice(&values[3..]))
    }

    #[inline(always)]
    pub fn to_array(self) -> [T; 6] {
        let (a, l) = (self.angular, self.linear);
        [a.x, a.y, a.z, l.x, l.y, l.z]
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> T {
        self.angular.dot(other.angular) + self.linear.dot(other.linear)
    }

    /// The Lie bracket `ad(self) other`.
    #[inline(always)]
    pub fn bracket(self, other: Self) -> Self {
        Self::new(
            self.angular.cross(other.angular),
            self.angular.cross(other.linear) + self.linear.cross(other.angular),
        )
    }

    /// `self ×* wrench`: how a wrench changes when it is carried along with this motion.
    #[inline(always)]
    pub fn carry(self, wrench: Self) -> Self {
        let torque = self.angular.cross(wrench.angular) + self.linear.cross(wrench.linear);
        Self::new(torque, self.angular.cross(wrench.linear))
    }

    /// The velocity of the point at `offset` from the reference point.
    #[inline(always)]
    pub fn velocity_at(self, offset: Vec3<T>) -> Vec3<T> {
        self.linear + self.angular.cross(offset)
    }

    /// The same motion, referred to the point at `offset`.
    #[inline(always)]
    pub fn motion_at(self, offset: Vec3<T>) -> Self {
        Self::new(self.angular, self.velocity_at(offset))
    }

    /// This wrench acts at `offset`; the result is the same wrench about the point that `offset` starts from.
    #[inline(always)]
    pub fn force_from(self, offset: Vec3<T>) -> Self {
        Self::new(self.angular + offset.cross(self.linear), self.linear)
    }
}

impl Twist {
    #[inline(always)]
    pub fn lift<T: Real>(self) -> Twist<T> {
        Twist::new(self.angular.lift(), self.linear.lift())
    }

    pub fn is_finite(self) -> bool {
        self.angular.is_finite() && self.linear.is_finite()
    }
}

impl<T: Real> std::ops::Mul<Twist<T>> for super::Mat3<T> {
    type Output = Twist<T>;
    /// Both halves in other axes, about the same point.
    #[inline(always)]
    fn mul(self, twist: Twist<T>) -> Twist<T> {
        Twist::new(self * twist.angular, self * twist.linear)
    }
}
