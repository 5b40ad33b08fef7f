//! The joints whose Jacobian is constant.

use super::{Chart, Course, Extent, Geometry, Motion, lines};
use crate::real::Real;
use crate::spatial::{Pose, Quat, Twist, Vec3};
use crate::spline::Screw;

pub struct Fixed;
pub struct Hinge(pub Vec3);
pub struct Slider(pub Vec3);
pub struct Ball;
pub struct Free;

impl Geometry for Fixed {
    fn course(&self) -> Course {
        Course::STILL
    }

    fn charts(&self) -> &[Chart] {
        &[]
    }

    #[inline(always)]
    fn motion<T: Real>(&self, _: &[T], _: &[T]) -> Motion<T> {
        Motion::new(Pose::IDENTITY, [], Twist::ZERO)
    }

    fn nearest(&self, _: &Pose, _: &mut [f64]) -> bool {
        true
    }
}

impl Geometry for Hinge {
    fn course(&self) -> Course {
        Course::TURNS
    }

    fn charts(&self) -> &[Chart] {
        lines(1)
    }

    #[inline(always)]
    fn motion<T: Real>(&self, q: &[T], _: &[T]) -> Motion<T> {
        let (axis, (sine, cosine)) = (self.0.lift(), q[0].sine_cosine());
        let pose = Pose::from_rotation(Screw::rotation(axis, sine, T::ONE - cosine));
        Motion::new(pose, [Twist::rotation(axis)], Twist::ZERO)
    }

    fn extent(&self, _: usize) -> Extent {
        Extent::ANGLE
    }

    fn nearest(&self, pose: &Pose, q: &mut [f64]) -> bool {
        let turn = Quat::from_matrix(&pose.rotation);
        q[0] = 2.0 * turn.vector.dot(self.0).atan2(turn.w);
        true
    }
}

impl Geometry for Slider {
    fn course(&self) -> Course {
        Course::SHIFTS
    }

    fn charts(&self) -> &[Chart] {
        lines(1)
    }

    #[inline(always)]
    fn motion<T: Real>(&self, q: &[T], _: &[T]) -> Motion<T> {
        let axis = self.0.lift();
        Motion::new(Pose::from_translation(axis * q[0]), [Twist::translation(axis)], Twist::ZERO)
    }

    fn nearest(&self, pose: &Pose, q: &mut [f64]) -> bool {
        q[0] = pose.translation.dot(self.0);
        true
    }
}

impl Geometry for Ball {
    fn course(&self) -> Course {
        Course::TURNS
    }

    fn charts(&self) -> &[Chart] {
        &[Chart::Rotation]
    }

    #[inline(always)]
    fn motion<T: Real>(&self, q: &[T], _: &[T]) -> Motion<T> {
        let columns = [Twist::rotation(Vec3::X), Twist::rotation(Vec3::Y), Twist::rotation(Vec3::Z)];
        Motion::new(Pose::from_rotation(Quat::from_slice(q).matrix()), columns, Twist::ZERO)
    }

    fn nearest(&self, pose: &Pose, q: &mut [f64]) -> bool {
        q[..4].copy_from_slice(&Quat::from_matrix(&pose.rotation).to_array());
        true
    }
}

impl Geometry for Free {
    fn course(&self) -> Course {
        Course::SHIFTS.then(Course::TURNS)
    }

    fn charts(&self) -> &[Chart] {
        &[Chart::Rigid]
    }

    #[inline(always)]
    fn motion<T: Real>(&self, q: &[T], v: &[T]) -> Motion<T> {
        let mut motion = Ball.motion(&q[3..], v);
        motion.pose.translation = Vec3::from_slice(q);
        for k in 0..3 {
            motion.columns[3 + k] = Twist::translation(motion.columns[k].angular);
        }
        motion
    }

    fn nearest(&self, pose: &Pose, q: &mut [f64]) -> bool {
        q[..3].copy_from_slice(&pose.translation.to_array());
        Ball.nearest(pose, &mut q[3..])
    }
}
