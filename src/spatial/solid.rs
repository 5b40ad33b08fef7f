//! The ten numbers in which a rigid body's dynamics are linear.

use super::{Angle, MassProperties, Mat3, Sym3, Turn, Twist, Vec3, Wrench};
use crate::real::Real;

/// A rigid body as seen from a reference point. Those of several bodies add up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Solid<T = f64> {
    pub mass: T,
    /// The mass times the centre of mass.
    pub moment: Vec3<T>,
    /// About the reference point.
    pub inertia: Sym3<T>,
}

linear_space!(Solid { mass, moment, inertia });

impl<T: Real> Solid<T> {
    pub const ZERO: Self = Self { mass: T::ZERO, moment: Vec3::ZERO, inertia: Sym3::ZERO };

    /// Its momentum when it moves with `twist`.
    #[inline(always)]
    pub fn momentum(&self, twist: Twist<T>) -> Wrench<T> {
        Wrench::new(
            self.inertia * twist.angular + self.moment.cross(twist.linear),
            twist.linear * self.mass + twist.angular.cross(self.moment),
        )
    }

    /// How it changes as it moves with `twist`, while the reference point stays.
    #[inline(always)]
    pub fn rate(&self, twist: Twist<T>) -> Self {
        let (spin, inertia) = (twist.angular, self.inertia.full());
        let turned = Mat3 { x: spin.cross(inertia.x), y: spin.cross(inertia.y), z: spin.cross(inertia.z) };
        let shifted = Sym3::across(self.moment, twist.linear) + Sym3::across(twist.linear, self.moment);
        let inertia = Sym3::upper(turned + turned.transpose()) + shifted;
        Self { mass: T::ZERO, moment: self.momentum(twist).linear, inertia }
    }

    #[inline(always)]
    pub fn rotated(&self, rotation: &Mat3<T>) -> Self {
        Self { mass: self.mass, moment: *rotation * self.moment, inertia: self.inertia.rotated(rotation) }
    }

    /// This is about the point at `offset`; the result is about the point that `offset` starts from.
    #[inline(always)]
    pub fn moved_from(&self, offset: Vec3<T>) -> Self {
        let moment = self.moment + offset * self.mass;
        // The change is `−[moment][offset] − [offset][self.moment]`, whose diagonal has a common factor.
        let along = (moment + self.moment).scaled_by(offset);
        let (after, before) = (Sym3::outer(moment, offset), Sym3::outer(offset, self.moment));
        let Sym3 { xx, xy, xz, yy, yz, zz } = self.inertia;
        let inertia = Sym3 {
            xx: xx + (along.y + along.z),
            xy: xy - (after.xy + before.xy),
            xz: xz - (after.xz + before.xz),
            yy: yy + (along.x + along.z),
            yz: yz - (after.yz + before.yz),
            zz: zz + (along.x + along.y),
        };
        Self { mass: self.mass, moment, inertia }
    }
}

impl Solid {
    #[inline(always)]
    pub fn lift<T: Real>(&self) -> Solid<T> {
        Solid { mass: T::of(self.mass), moment: self.moment.lift(), inertia: self.inertia.lift() }
    }
}

impl From<MassProperties> for Solid {
    fn from(MassProperties { mass, com, inertia }: MassProperties) -> Self {
        Self { mass, moment: com * mass, inertia: inertia + Sym3::across(com * mass, com) }
    }
}

impl<T: Real> Turn<T> for Solid<T> {
    #[inline(always)]
    fn about_z(self, angle: Angle<T>) -> Self {
        Self { mass: self.mass, moment: self.moment.about_z(angle), inertia: self.inertia.about_z(angle) }
    }

    #[inline(always)]
    fn cycled(self) -> Self {
        Self { mass: self.mass, moment: self.moment.cycled(), inertia: self.inertia.cycled() }
    }
}
