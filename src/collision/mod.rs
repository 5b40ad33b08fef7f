//! Shapes and poses in, contact points out. Nothing here depends on earlier calls.

mod broad;
mod cloud;
mod convex;
mod manifold;
mod nearest;
#[cfg(test)]
mod tests;
mod varied;

use parry3d_f64::bounding_volume::Aabb;

use crate::error::{Result, reserve};
use crate::real::Real;
use crate::shape::{Shape, Surface, to_parry};
use crate::spatial::{Mat3, Pose, Twist, Vec3};
use broad::BroadPhase;
use convex::{Convex, Core};
use manifold::Manifold;

/// A point of the first shape's surface, and the normal along which the second lies `gap` away.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Touch<T = f64> {
    pub point: Vec3<T>,
    pub normal: Vec3<T>,
    /// Negative where the shapes overlap.
    pub gap: T,
}

impl Touch {
    /// The point on the second shape.
    pub fn far_point(&self) -> Vec3 {
        self.point + self.normal * self.gap
    }
}

/// A touch in the world's frame between two colliders, by their indices in the scene.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Contact {
    pub colliders: [usize; 2],
    pub touch: Touch,
}

#[derive(Clone, Debug)]
pub struct Collider {
    /// The index after the last body's, or the last link's, stands for the world.
    pub body: usize,
    pub link: usize,
    pub surface: Surface,
    /// Its shape's place among those of the world and then of each body, once contacts have counted them.
    pub number: usize,
    convex: Convex,
    pub in_link: Pose,
}

impl Collider {
    /// `body_in_link` places the frame in which the shape's pose is given.
    pub fn new(shape: &Shape, body: usize, link: usize, body_in_link: &Pose) -> Self {
        let (convex, origin) = Convex::new(&shape.geometry);
        let in_link = *body_in_link * shape.pose * Pose::from_translation(origin);
        Self { body, link, surface: shape.surface, number: 0, convex, in_link }
    }

    fn is_plane(&self) -> bool {
        matches!(self.convex.core, Core::Plane)
    }

    /// Of a pair, the one of lower rank comes first.
    pub fn rank(&self) -> u8 {
        nearest::rank(&self.convex.core)
    }

    /// False if the balls round a pair, whose links have these poses, are more than `margin` apart.
    pub fn may_meet([a, b]: [&Self; 2], link_poses: &[Pose; 2], margin: f64) -> bool {
        let span = link_poses[1] * b.centre() - link_poses[0] * a.centre();
        let apart = if a.is_plane() {
            (link_poses[0].rotation * a.in_link.rotation.z).dot(span)
        } else {
            span.norm()
        };
        // A run that has diverged is reported by its stepper; parry's queries would panic on it.
        apart <= a.size() + b.size() + margin && apart > -1e30
    }

    /// In the link's frame.
    pub fn centre(&self) -> Vec3 {
        self.in_link.translation
    }

    /// The radius of a ball about the centre that holds the shape; zero for a plane.
    pub fn size(&self) -> f64 {
        self.convex.size()
    }

    /// A bound on the speed of the surface along its normal, for a twist in world axes about the link's origin.
    pub fn speed(&self, link_rotation: &Mat3, twist: Twist) -> f64 {
        let centre = twist.velocity_at(*link_rotation * self.centre());
        centre.norm() + twist.angular.norm() * self.convex.reach
    }

    /// A bound on how far the surface goes along its normal in a small move of its centre, unless that is within `limit`.
    #[inline(always)]
    pub fn travel_beyond(&self, moved: Twist, limit: f64) -> Option<f64> {
        let (shift, swing) =
            (moved.linear.norm_squared(), moved.angular.norm_squared() * self.convex.reach.powi(2));
        let may_exceed = 2.0 * (shift + swing) > limit * limit.abs();
        may_exceed.then(|| shift.sqrt() + swing.sqrt()).filter(|&travel| travel > limit)
    }

    #[inline(always)]
    fn bounds(&self, pose: &Pose, margin: f64) -> Aabb {
        let (all, turned) = (Vec3::new(1.0, 1.0, 1.0), self.convex.extent(&pose.rotation));
        let core = Vec3::from_slice(&turned.to_array().map(|half| half.at_most(self.convex.reach)));
        Aabb::from_half_extents(
            to_parry(pose.translation),
            to_parry(core + all * (self.convex.skin + margin)),
        )
    }
}

/// The colliders of a model, in an order that puts planes first and the first of any pair before the second.
#[derive(Clone, Debug, Default)]
pub struct Scene {
    colliders: Vec<Collider>,
    planes: usize,
}

impl Scene {
    pub fn new(mut colliders: Vec<Collider>) -> Self {
        colliders.sort_by_key(|collider| nearest::rank(&collider.convex.core));
        Self { planes: colliders.iter().filter(|collider| collider.is_plane()).count(), colliders }
    }

    pub fn colliders(&self) -> &[Collider] {
        &self.colliders
    }
}

/// Scratch memory for one scene.
#[derive(Clone, Default)]
pub struct Detector {
    poses: Vec<Pose>,
    boxes: Vec<Aabb>,
    broad: BroadPhase,
    manifold: Manifold,
}

impl Detector {
    /// A collider's origin in the world, as of the last `detect`.
    pub fn centre(&self, collider: usize) -> Vec3 {
        self.poses[collider].translation
    }

    /// Lists the points whose gap is within the sum of their two colliders' `margins`, in ascending order of the
    /// pair. `allowed` says whether two bodies may touch, and must say the same in every call.
    pub fn detect(
        &mut self,
        scene: &Scene,
        link_pose: impl Fn(usize) -> Pose,
        margins: &[f64],
        allowed: impl Fn([usize; 2]) -> bool,
        contacts: &mut Vec<Contact>,
    ) -> Result<()> {
        let Self { poses, boxes, broad, manifold } = self;
        let (colliders, planes) = (&scene.colliders, scene.planes);
        contacts.clear();
        poses.clear();
        poses.extend(colliders.iter().map(|c| link_pose(c.link) * c.in_link));
        boxes.clear();
        boxes.extend(
            (planes..colliders.len()).map(|index| colliders[index].bounds(&poses[index], margins[index])),
        );
        // A run that has diverged is reported by its stepper; parry's queries would panic on it.
        if !boxes
            .iter()
            .all(|bounds| bounds.mins.abs().element_sum() + bounds.maxs.abs().element_sum() < 1e30)
        {
            return Ok(());
        }
        let allowed = |a: usize, b: usize| allowed([colliders[a].body, colliders[b].body]);
        let on_planes =
            (0..planes).flat_map(|a| (planes..colliders.len()).map(move |b| [a, b])).filter(|&[a, b]| {
                let height = poses[a].rotation.z.dot(poses[b].translation - poses[a].translation);
                height <= colliders[b].size() + margins[a] + margins[b] && allowed(a, b)
            });
        let room = |index: usize| 0.2 * colliders[planes + index].size() + 8.0 * margins[planes + index];
        let others = broad.pairs(boxes, room, |a, b| allowed(planes + a, planes + b))?;
        for [a, b] in on_planes.chain(others.map(|pair| pair.map(|index| planes + index))) {
            let touches = manifold.find(
                [&colliders[a].convex, &colliders[b].convex],
                [&poses[a], &poses[b]],
                margins[a] + margins[b],
            );
            if !touches.is_empty() {
                reserve(contacts, touches.len())?;
                contacts.extend(touches.iter().map(|&touch| Contact { colliders: [a, b], touch }));
            }
        }
        Ok(())
    }

    /// The points of one pair whose links have these poses, and the second collider's origin in the world.
    pub fn touches(&mut self, pair: [&Collider; 2], link_poses: [Pose; 2], margin: f64) -> (&[Touch], Vec3) {
        let (own, other) = (link_poses[0] * pair[0].in_link, link_poses[1] * pair[1].in_link);
        (self.manifold.find([&pair[0].convex, &pair[1].convex], [&own, &other], margin), other.translation)
    }
}
