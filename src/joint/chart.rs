//! The spaces that joint coordinates live in, and steps on them.

use crate::real::Real;
use crate::spatial::{Pose, Quat, Twist, Vec3, left_jacobian};

/// One block of a joint's coordinates. Each method takes slices that start at the block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chart {
    /// One number, whose velocity is its rate.
    Line,
    /// A quaternion, with the angular velocity in the rotated frame.
    Rotation,
    /// A position and a quaternion, with the twist in the moved frame.
    Rigid,
}

impl Chart {
    pub const fn nq(self) -> usize {
        match self {
            Self::Line => 1,
            Self::Rotation => 4,
            Self::Rigid => 7,
        }
    }

    pub const fn nv(self) -> usize {
        match self {
            Self::Line => 1,
            Self::Rotation => 3,
            Self::Rigid => 6,
        }
    }

    /// Zero, or the identity.
    pub fn origin(self) -> &'static [f64] {
        match self {
            Self::Line => &[0.0],
            Self::Rotation => &[0.0, 0.0, 0.0, 1.0],
            Self::Rigid => &[0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0],
        }
    }

    /// Where the quaternion starts within the block.
    pub const fn quaternion_offset(self) -> Option<usize> {
        match self {
            Self::Line => None,
            Self::Rotation => Some(0),
            Self::Rigid => Some(3),
        }
    }

    /// Moves `q` at the constant velocity `v` for `time`. Quaternions come out with unit length.
    #[inline(always)]
    pub fn advance<T: Real>(self, q: &mut [T], v: &[T], time: T) {
        let turn = match self.quaternion_offset() {
            Some(offset) => offset,
            None => return q[0] += v[0] * time,
        };
        let (rotation, phi) = (Quat::from_slice(&q[turn..]), Vec3::from_slice(v) * time);
        if self == Self::Rigid {
            let shift = rotation.matrix() * (left_jacobian(phi) * Vec3::from_slice(&v[3..]));
            let position = Vec3::from_slice(q) + shift * time;
            q[..3].copy_from_slice(&position.to_array());
        }
        q[turn..turn + 4].copy_from_slice(&(rotation * Quat::exp(phi)).normalized().to_array());
    }

    /// A step of semi-implicit Euler at the acceleration `a`: the new velocity moves the position.
    ///
    /// With `straight`, a rigid block's linear velocity is stepped in fixed axes. In the turning frame its
    /// acceleration holds `−ω × v`, and stepping that would lengthen `v`.
    #[inline(always)]
    pub fn step<T: Real>(self, q: &mut [T], v: &mut [T], a: &[T], time: T, straight: bool) {
        if self != Self::Rigid || !straight {
            for k in 0..self.nv() {
                v[k] += a[k] * time;
            }
            return self.advance(q, v, time);
        }
        let (before, rotation) = (Twist::from_slice(v), Quat::from_slice(&q[3..]));
        let mut after = before + Twist::from_slice(a) * time;
        after.linear += before.angular.cross(before.linear) * time;
        let (position, turn) =
            (Vec3::from_slice(q) + rotation.matrix() * after.linear * time, Quat::exp(after.angular * time));
        after.linear = turn.matrix().transpose_times(after.linear);
        q[..3].copy_from_slice(&position.to_array());
        q[3..7].copy_from_slice(&(rotation * turn).normalized().to_array());
        v[..6].copy_from_slice(&after.to_array());
    }

    /// The velocity that [`Self::advance`] needs to go from `from` to `to` in unit time.
    #[inline(always)]
    pub fn difference<T: Real>(self, from: &[T], to: &[T], v: &mut [T]) {
        match self {
            Self::Line => v[0] = to[0] - from[0],
            Self::Rotation => {
                let turn = Quat::from_slice(from).conjugate() * Quat::from_slice(to);
                v[..3].copy_from_slice(&turn.log().to_array());
            }
            Self::Rigid => {
                let start = Quat::from_slice(&from[3..]);
                let turn = start.conjugate() * Quat::from_slice(&to[3..]);
                let shift = start.matrix().transpose_times(Vec3::from_slice(to) - Vec3::from_slice(from));
                v[..6].copy_from_slice(&Pose::new(turn.matrix(), shift).log().to_array());
            }
        }
    }

    /// The time derivative of the entries of `q` at the velocity `v`.
    #[inline(always)]
    pub fn rate<T: Real>(self, q: &[T], v: &[T], rate: &mut [T]) {
        let turn = match self.quaternion_offset() {
            Some(offset) => offset,
            None => return rate[0] = v[0],
        };
        let rotation = Quat::from_slice(&q[turn..]);
        if self == Self::Rigid {
            rate[..3].copy_from_slice(&(rotation.matrix() * Twist::from_slice(v).linear).to_array());
        }
        let spin = Quat { vector: Vec3::from_slice(v) * T::of(0.5), w: T::ZERO };
        rate[turn..turn + 4].copy_from_slice(&(rotation * spin).to_array());
    }
}
