//! The rows for a scalar that carries slopes, about rows that have been placed at its values.
//!
//! A loop's joint follows its two ends to first order, and its rows stay clear of the directions that it allows.

use super::rows::{Action, LoopJoint, Row, Rows, contact_frame, opposed};
use crate::joint::MAX_FREEDOMS;
use crate::kinematics::Frames;
use crate::model::{Loop, Model};
use crate::real::Real;
use crate::spatial::{Pose, Twist, Wrench};

/// A [`LoopJoint`] for such a scalar. Any other scalar has only its position and its pose.
pub(super) struct Followed<T> {
    pub position: [T; 8],
    pub pose: Pose<T>,
    pub columns: [Twist<T>; MAX_FREEDOMS],
    miss: Twist<T>,
}

impl LoopJoint {
    #[inline(never)]
    pub(super) fn follow<T: Real>(&self, closure: &Loop, frames: &Frames<T>) -> Followed<T> {
        let mut position = self.position.map(T::of);
        if !T::HAS_SLOPES {
            return Followed {
                position,
                pose: self.pose.lift(),
                columns: [Twist::ZERO; MAX_FREEDOMS],
                miss: Twist::ZERO,
            };
        }
        let (kind, pose) = (&closure.kind, frames.pose(&closure.ends[1]));
        let relative = frames.pose(&closure.ends[0]).inverse() * pose;
        let step = self.velocity(miss(kind.pose(&self.position).lift(), relative)).map(T::change);
        for (chart, at_q, at_v) in kind.blocks() {
            chart.advance(&mut position[at_q..], &step[at_v..], T::ONE);
        }
        let motion = kind.motion(&position, &[T::ZERO; MAX_FREEDOMS]);
        Followed { position, pose, columns: motion.columns, miss: miss(motion.pose, relative) }
    }

    /// [`Self::velocity`], with the columns' slopes.
    pub(super) fn velocity_at<T: Real>(&self, followed: &Followed<T>, twist: Twist<T>) -> [T; MAX_FREEDOMS] {
        let mut velocity = self.velocity(twist);
        if T::HAS_SLOPES {
            // One round on the normal equations, whose residual is zero but for its slopes.
            let columns = &followed.columns[..self.freedoms];
            let rest = columns.iter().zip(velocity).fold(twist, |rest, (column, rate)| rest - *column * rate);
            for rates in &self.rates[..self.freedoms] {
                let pull = columns
                    .iter()
                    .zip(rates)
                    .fold(T::ZERO, |sum, (column, &rate)| sum + column.dot(rest).times(rate));
                velocity.iter_mut().zip(rates).for_each(|(own, &rate)| *own += pull.change().times(rate));
            }
        }
        velocity
    }

    /// The axes of the rows.
    pub(super) fn forbidden<T: Real>(&self, followed: &Followed<T>) -> impl Iterator<Item = Twist<T>> {
        self.axes[self.freedoms..].iter().map(|axis| {
            let mut varied = axis.lift();
            for (k, column) in followed.columns[..self.freedoms].iter().enumerate().filter(|_| T::HAS_SLOPES)
            {
                let parts = self.axes.iter().zip(&self.rates).take(self.freedoms);
                let dual = parts.fold(Twist::ZERO, |sum, (allowed, rates)| sum + *allowed * rates[k]);
                varied -= dual.lift() * axis.lift().dot(*column).change();
            }
            varied
        })
    }
}

/// The rotation and translation from where a joint puts its child to where that is.
#[inline(never)]
fn miss<T: Real>(put: Pose<T>, relative: Pose<T>) -> Twist<T> {
    let miss = put.inverse() * relative;
    Twist::new(miss.rotation.log(), miss.rotation.transpose_times(miss.translation))
}

impl Rows {
    /// Calls `each` with the rows of [`Self::all`], where the links have these `frames` at `q`.
    pub fn vary<T: Real>(&self, model: &Model, frames: &Frames<T>, q: &[T], each: &mut dyn FnMut(Row<T>)) {
        for (closure, joint) in model.loops.iter().zip(&self.joints) {
            let (followed, links) = (joint.follow(closure, frames), closure.ends.map(|end| end.link));
            for axis in joint.forbidden(&followed) {
                let action = opposed(frames, links, followed.pose.translation, followed.pose.rotation * axis);
                each(Row { action, error: axis.dot(followed.miss) });
            }
        }
        for coupling in &model.couplings {
            let [value, slope, _] = coupling.function.jet(q[coupling.leader.q]);
            let action = Action::Freedoms([(coupling.follower.v, T::ONE), (coupling.leader.v, -slope)]);
            each(Row { action, error: q[coupling.follower.q] - value });
        }
        for rolling in &model.rollings {
            let link = &model.links[rolling.link];
            let contact = contact_frame(model, frames, rolling, rolling.track.pose(&q[link.q..]));
            for direction in &rolling.directions {
                let force = Wrench::translation(contact.rotation * direction.lift());
                let action = opposed(frames, [link.parent, rolling.link], contact.translation, force);
                each(Row { action, error: T::ZERO });
            }
        }
    }
}
