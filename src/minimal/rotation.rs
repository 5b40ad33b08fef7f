//! Passing quantities between the frames of a link and its parent, with short forms for aligned hinges.

use crate::real::Real;
use crate::spatial::{Mat3, SpatialInertia, Sym3, Twist, Vec3, Wrench};

/// The rotation from a link's axes to its parent's.
pub(super) trait Rotation<T: Real>: Copy {
    fn vector(self, vector: Vec3<T>) -> Vec3<T>;
    /// The inverse of [`Self::vector`].
    fn back(self, vector: Vec3<T>) -> Vec3<T>;
    fn inertia(self, inertia: Sym3<T>) -> Sym3<T>;

    #[inline(always)]
    fn spatial_inertia(
        self,
        SpatialInertia { angular, mixed, linear }: SpatialInertia<T>,
    ) -> SpatialInertia<T> {
        let half =
            Mat3 { x: self.vector(mixed.x), y: self.vector(mixed.y), z: self.vector(mixed.z) }.transpose();
        let mixed =
            Mat3 { x: self.vector(half.x), y: self.vector(half.y), z: self.vector(half.z) }.transpose();
        SpatialInertia { angular: self.inertia(angular), mixed, linear: self.inertia(linear) }
    }

    #[inline(always)]
    fn twist_back(self, twist: Twist<T>) -> Twist<T> {
        Twist::new(self.back(twist.angular), self.back(twist.linear))
    }

    /// A wrench of the link, in the frame of the parent, in which the link is at `offset`.
    #[inline(always)]
    fn carry(self, wrench: Wrench<T>, offset: Vec3<T>) -> Wrench<T> {
        Wrench::new(self.vector(wrench.angular), self.vector(wrench.linear)).force_from(offset)
    }
}

impl<T: Real> Rotation<T> for Mat3<T> {
    #[inline(always)]
    fn vector(self, vector: Vec3<T>) -> Vec3<T> {
        self * vector
    }

    #[inline(always)]
    fn back(self, vector: Vec3<T>) -> Vec3<T> {
        self.transpose_times(vector)
    }

    #[inline(always)]
    fn inertia(self, inertia: Sym3<T>) -> Sym3<T> {
        inertia.rotated(&self)
    }
}

/// A turn about z, by its sine and cosine, after which x becomes y, y becomes z and z becomes x, `CYCLES` times.
#[derive(Clone, Copy)]
pub(super) struct Cycled<T, const CYCLES: usize>(pub T, pub T);

impl<T: Real, const CYCLES: usize> Rotation<T> for Cycled<T, CYCLES> {
    #[inline(always)]
    fn vector(self, Vec3 { x, y, z }: Vec3<T>) -> Vec3<T> {
        let Self(sine, cosine) = self;
        let turned = [x * cosine - y * sine, x * sine + y * cosine, z];
        Vec3::new(turned[(3 - CYCLES) % 3], turned[(4 - CYCLES) % 3], turned[(5 - CYCLES) % 3])
    }

    #[inline(always)]
    fn back(self, vector: Vec3<T>) -> Vec3<T> {
        let (Self(sine, cosine), entries) = (self, vector.to_array());
        let (x, y, z) = (entries[CYCLES], entries[(CYCLES + 1) % 3], entries[(CYCLES + 2) % 3]);
        Vec3::new(x * cosine + y * sine, y * cosine - x * sine, z)
    }

    #[inline(always)]
    fn inertia(self, inertia: Sym3<T>) -> Sym3<T> {
        let (Self(sine, cosine), Sym3 { xx, xy, xz, yy, yz, zz }) = (self, inertia);
        // Angles double in the block across z.
        let (twice_sine, spread) = (sine + sine, xx - yy);
        let (versine, double_sine) = (twice_sine * sine, twice_sine * cosine);
        let exchange = sine * sine * spread + double_sine * xy;
        let xy = xy - versine * xy + sine * cosine * spread;
        let (xz, yz) = (xz * cosine - yz * sine, xz * sine + yz * cosine);
        let (xx, yy) = (xx - exchange, yy + exchange);
        match CYCLES {
            0 => Sym3 { xx, xy, xz, yy, yz, zz },
            1 => Sym3 { xx: zz, xy: xz, xz: yz, yy: xx, yz: xy, zz: yy },
            _ => Sym3 { xx: yy, xy: yz, xz: xy, yy: zz, yz: xz, zz: xx },
        }
    }
}

/// Evaluates an expression on the cheapest [`Rotation`] of a link on a hinge, given the hinges' turns.
macro_rules! with_hinge_rotation {
    ($link:expr, $turns:expr, $rotation:ident => $body:expr) => {{
        use $crate::minimal::rotation::Cycled;
        use $crate::spatial::Axis;
        let (sine, cosine) = $turns.of($link);
        match $link.aligned {
            Some([Axis::X, ..]) => {
                let $rotation = Cycled::<_, 0>(sine, cosine);
                $body
            }
            Some([Axis::Y, ..]) => {
                let $rotation = Cycled::<_, 1>(sine, cosine);
                $body
            }
            Some([Axis::Z, ..]) => {
                let $rotation = Cycled::<_, 2>(sine, cosine);
                $body
            }
            None => {
                let $rotation = $link.placement.rotation.lift().turned(sine, cosine);
                $body
            }
        }
    }};
}
pub(super) use with_hinge_rotation;
