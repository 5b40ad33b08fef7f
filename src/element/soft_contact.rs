//! Two shapes that press into each other.
//!
//! Its points come and go, so unlike other elements it exerts a changing number of measures. That is sound because it
//! acts last and its measures are speeds: all that a stage remembers of them is a first guess of their force.

use std::cell::RefCell;
use std::sync::Arc;

use super::hunt_crossley::{HuntCrossley, Spot};
use super::routed::from_each;
use super::{Element, Gradient, Law, Measure, Scene, Sink};
use crate::collision::{Collider, Detector, Touch};
use crate::kinematics::Frames;
use crate::model::{Model, Site, Welds};
use crate::real::{MOST_LANES, Real};
use crate::rows::End;
use crate::spatial::{Mat3, Pose, Twist, Vec3};

/// The most points of a pair.
const POINTS: usize = 8;
/// Stands in where one lane has fewer points than another.
const APART: Touch = Touch { point: Vec3::ZERO, normal: Vec3::Z, gap: 1e3 };

thread_local! {
    /// No result depends on its past.
    static DETECTOR: RefCell<Detector> = RefCell::default();
}

#[derive(Clone, Debug)]
pub struct SoftContact {
    /// In the order of their ranks.
    pub colliders: [Arc<Collider>; 2],
    pub law: HuntCrossley,
    /// The first shape's share of the overlap, at which depth in it the force acts.
    pub share: f64,
    /// The places of the shapes from which it takes its friction, unless it has its own.
    pub rubbing: Option<[usize; 2]>,
}

impl SoftContact {
    /// Fills `found` with the points of lane `k` that are within `reach`, and returns their number.
    #[inline(never)]
    fn find<T: Real>(
        &self,
        frames: &Frames<T>,
        (k, reach): (usize, f64),
        found: &mut [Touch; POINTS],
    ) -> usize {
        let pair = [&*self.colliders[0], &*self.colliders[1]];
        let poses = pair.map(|collider| {
            let frame = &frames.links[collider.link];
            let sampled = |v: Vec3<T>| Vec3::new(v.x.lane(k), v.y.lane(k), v.z.lane(k));
            let [x, y, z] = frame.rotation.columns().map(sampled);
            Pose::new(Mat3 { x, y, z }, sampled(frame.origin))
        });
        if !Collider::may_meet(pair, &poses, reach) {
            return 0;
        }
        DETECTOR.with_borrow_mut(|detector| {
            let touches = detector.touches(pair, poses, reach).0;
            found.iter_mut().zip(touches).map(|(slot, touch)| *slot = *touch).count()
        })
    }

    #[inline(always)]
    fn each_spot<T: Real>(&self, frames: &Frames<T>, reach: f64, mut visit: impl FnMut(&Spot<T>)) {
        let (mut first, links) = ([APART; POINTS], [self.colliders[0].link, self.colliders[1].link]);
        let mut count = self.find(frames, (0, reach), &mut first);
        if count == 0 && T::LANES == 1 {
            return;
        }
        let mut others = [[APART; POINTS]; MOST_LANES - 1];
        for k in 1..T::LANES {
            count = count.max(self.find(frames, (k, reach), &mut others[k - 1]));
        }
        for index in 0..count {
            let Touch { point, normal, gap } = if T::HAS_SLOPES {
                let poses =
                    links.map(|link| Pose::new(frames.links[link].rotation, frames.links[link].origin));
                first[index].vary([&self.colliders[0], &self.colliders[1]], poses)
            } else {
                let [x, y, z, nx, ny, nz, gap] = from_each(|k| {
                    let Touch { point, normal, gap } =
                        if k == 0 { first[index] } else { others[k - 1][index] };
                    [point.x, point.y, point.z, normal.x, normal.y, normal.z, gap]
                });
                Touch { point: Vec3::new(x, y, z), normal: Vec3::new(nx, ny, nz), gap }
            };
            let point = point + normal * gap.times(self.share);
            let levers = [point - frames.links[links[0]].origin, point - frames.links[links[1]].origin];
            visit(&Spot { links, levers, normal, depth: -gap });
        }
    }

    /// Calls `visit(touch, force on the second shape)` for each point at which the shapes overlap.
    pub fn each_touch(
        &self,
        model: &Model,
        (frames, twists): (&Frames, &[Twist]),
        mut visit: impl FnMut(Touch, Vec3),
    ) {
        self.each_spot(frames, 0.0, |spot| {
            let (mut gauge, Spot { links, normal, depth, .. }) =
                (Gauge { model, twists, force: Vec3::ZERO }, *spot);
            if depth > 0.0 {
                self.law.exert(spot, None, &mut gauge);
                let point = frames.links[links[0]].origin + spot.levers[0] + normal * (depth * self.share);
                visit(Touch { point, normal, gap: -depth }, gauge.force);
            }
        });
    }
}

impl Element for SoftContact {
    const PASSIVE: bool = true;
    const ON_BODIES: bool = true;
    const IN_LANES: bool = false;

    #[inline(always)]
    fn act<T: Real>(&self, _: usize, scene: &Scene<T>, sink: &mut impl Sink<T>) {
        let stage = scene.stage.map(|stage| stage.length);
        self.each_spot(
            scene.frames,
            self.law.reach(stage),
            #[inline(always)]
            |spot| self.law.exert(spot, stage, sink),
        );
    }

    fn weld(&mut self, welds: &Welds) -> bool {
        for collider in &mut self.colliders {
            let Collider { link, in_link, .. } = Arc::make_mut(collider);
            let mut site = Site { link: *link, pose: *in_link };
            welds.carry(&mut site);
            (*link, *in_link) = (site.link, site.pose);
        }
        self.colliders[0].link != self.colliders[1].link
    }
}

/// Sums the forces on the second link of a spot.
struct Gauge<'a> {
    model: &'a Model,
    twists: &'a [Twist],
    force: Vec3,
}

impl Sink<f64> for Gauge<'_> {
    fn rate(&self, measure: &Measure) -> f64 {
        measure.gradient.rate(self.model, self.twists, &[])
    }

    fn exert(&mut self, measure: &Measure, law: Law) -> f64 {
        if let Gradient::Ends(&[_, (End::Link(_), side)]) = measure.gradient {
            self.force += side.linear * law.clamped();
        }
        0.0
    }
}
