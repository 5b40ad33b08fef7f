//! Sums over all links. `twists` are those of [`Frames::twists`].

use crate::kinematics::Frames;
use crate::model::Model;
use crate::real::Real;
use crate::spatial::{Twist, Vec3, Wrench};

/// In the world. It is NaN for a skeleton without mass.
#[inline(always)]
pub fn center_of_mass<T: Real>(model: &Model, frames: &Frames<T>) -> Vec3<T> {
    let mut moment = Vec3::ZERO;
    for (link, frame) in model.links.iter().zip(&frames.links) {
        moment += (frame.origin + frame.com) * T::of(link.mass);
    }
    moment * T::of(1.0 / model.mass())
}

/// With that of the armature.
#[inline(always)]
pub fn kinetic_energy<T: Real>(model: &Model, frames: &Frames<T>, twists: &[Twist<T>], v: &[T]) -> T {
    let mut twice = T::ZERO;
    for ((link, frame), &twist) in model.links.iter().zip(&frames.links).zip(twists) {
        twice += twist.motion_at(frame.com).dot(frame.momentum(link, twist));
    }
    for (&rate, &armature) in v.iter().zip(&model.armature) {
        twice += (rate * rate).times(armature);
    }
    twice.times(0.5)
}

/// In world axes, about the world's origin.
pub fn momentum<T: Real>(model: &Model, frames: &Frames<T>, twists: &[Twist<T>]) -> Wrench<T> {
    let mut total = Wrench::ZERO;
    for ((link, frame), &twist) in model.links.iter().zip(&frames.links).zip(twists) {
        total += frame.momentum(link, twist).force_from(frame.origin + frame.com);
    }
    total
}
