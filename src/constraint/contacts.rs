//! Contact rows: no penetration at the step's end, and Coulomb's friction.
//!
//! Points and normals are found once, at the step's start. A pair that is still apart may close its gap and no
//! more, so a step with an impact ends on the surface.

use super::Iterate;
use super::filter::Filter;
use super::rows::{Row, Rows, Source};
use super::side::Side;
use crate::collision::{Collider, Contact, Detector, Scene, Touch};
use crate::kinematics::Frames;
use crate::model::Model;
use crate::shape::Surface;
use crate::spatial::{Mat3, Pose, Twist, Vec3, Wrench};

/// Gaps in this range, in metres, count as closed. The points of a face then ask for one and the same motion.
const CLOSED: [f64; 2] = [-1e-6, 1e-9];
/// A deeper overlap is undone with this time constant in seconds, and no faster than this in m/s.
const EASING_TIME: f64 = 0.02;
pub const EASING_SPEED: f64 = 0.1;
/// Round-off below this speed in m/s must not load a contact whose normal no joint can move along.
const NOISE: f64 = 1e-11;
/// Above this slip in m/s, the sliding coefficient holds.
const SLIDING: f64 = 1e-5;
/// Slower impacts, in m/s, do not bounce; nor do those that two steps of gravity could cause.
const SLOWEST_BOUNCE: f64 = 1e-3;

/// Two shapes that touched in the last step.
#[derive(Clone, Copy, Debug)]
pub struct Touching {
    pub links: [usize; 2],
    /// In the world, at the step's start. The normal points from the first link to the second.
    pub touch: Touch,
    /// On the second link, in world axes.
    pub force: Vec3,
    colliders: [usize; 2],
    /// From the second collider's centre to the point; the nearest in the next step is the same contact.
    arm: Vec3,
    sliding: bool,
}

impl Touching {
    /// Whether the two are at much the same place on the same pair of shapes.
    pub(super) fn is_near(&self, other: &Self) -> bool {
        self.colliders == other.colliders && (self.arm - other.arm).norm() < 0.2 * self.arm.norm()
    }
}

/// A point that may touch in this step.
#[derive(Clone)]
struct Candidate {
    /// What the step will leave, if it does.
    record: Touching,
    surface: Surface,
    /// The normal and two tangents.
    axes: [Vec3; 3],
    /// The least mean speed of separation that the gap allows, and what undoing an overlap adds to it.
    least: f64,
    easing: f64,
    /// Where Newton's law holds.
    bounce: Option<Speeds>,
    /// Whether its shapes come together fast enough for a load on it to be an impact.
    struck: bool,
}

/// Along a candidate's normal, in m/s.
#[derive(Clone, Copy)]
pub struct Speeds {
    /// The least separation after an impact at the step's end.
    pub leaving: f64,
    /// What its fall to the surface adds to the approach that the step would give it without any rows.
    pub falling: f64,
}

#[derive(Clone)]
pub struct Contacts {
    scene: Scene,
    filter: Filter,
    detector: Detector,
    /// Per collider, how far it may move in this step without meeting a shape that was not looked at.
    margins: Vec<f64>,
    found: Vec<Contact>,
    candidates: Vec<Candidate>,
    /// The links' twists at the step's start.
    initial: Vec<Twist>,
    /// Per link, whether a contact bore on it in the last step.
    supported: Vec<bool>,
}

fn link_pose(frames: &Frames, link: usize) -> Pose {
    Pose::new(frames.links[link].rotation, frames.links[link].origin)
}

impl Contacts {
    pub fn new(model: &Model) -> Self {
        let in_world = model.world_shapes.iter().map(|shape| (shape, model.world(), Pose::IDENTITY));
        let bodies = model.bodies.iter().zip(&model.body_sites);
        let on_bodies =
            bodies.flat_map(|(body, site)| body.shapes.iter().map(|shape| (shape, site.link, site.pose)));
        let colliding = in_world.chain(on_bodies).filter(|(shape, ..)| shape.collide);
        let scene =
            Scene::new(colliding.map(|(shape, link, pose)| Collider::new(shape, link, &pose)).collect());
        Self {
            margins: vec![0.0; scene.colliders().len()],
            scene,
            filter: Filter::new(model),
            detector: Detector::default(),
            found: Vec::new(),
            candidates: Vec::new(),
            initial: model.per_link(Twist::ZERO),
            supported: model.per_link(false),
        }
    }

    pub fn begin(&mut self) {
        self.margins.fill(-1.0);
    }

    /// Widens the margins that the links' mean `twist` would overrun. Returns whether there were any.
    pub fn widen(&mut self, at: &Iterate, twist: impl Fn(usize) -> Twist) -> bool {
        let mut any = false;
        for (collider, margin) in self.scene.colliders().iter().zip(&mut self.margins) {
            let travel =
                at.dt * collider.speed(&at.start.links[collider.link].rotation, twist(collider.link));
            if travel > *margin {
                (*margin, any) = (2.0 * travel + 0.01 * collider.size(), true);
            }
        }
        any
    }

    /// Finds the candidates. `last` is what the last step left, and `free` the correction without any rows.
    pub fn detect(&mut self, at: &Iterate, last: &[Touching], free: &[Twist]) {
        let Self { scene, filter, detector, margins, found, candidates, initial, supported } = self;
        let Iterate { model, dt, start, .. } = *at;
        detector.detect(scene, |link| link_pose(start, link), margins, |links| filter.allows(links), found);
        candidates.clear();
        if !found.is_empty() {
            start.twists(model, at.v, initial);
            supported.fill(false);
            let loaded = last.iter().filter(|old| old.force != Vec3::ZERO);
            loaded.flat_map(|old| old.links).for_each(|link| supported[link] = true);
        }
        let (mut earlier, gravity) = (last, model.gravity.norm());
        let slowest = SLOWEST_BOUNCE + 2.0 * gravity * dt;
        for pair in found.chunk_by(|a, b| a.colliders == b.colliders) {
            let colliders = pair[0].colliders;
            earlier = &earlier[earlier.iter().take_while(|old| old.colliders < colliders).count()..];
            let own = &earlier[..earlier.iter().take_while(|old| old.colliders == colliders).count()];
            let [a, b] = colliders.map(|index| &scene.colliders()[index]);
            let (links, surface, first) = ([a.link, b.link], a.surface.against(&b.surface), candidates.len());
            let relative = |touch: &Touch, twist: &dyn Fn(usize) -> Twist| {
                let velocity =
                    |link: usize, point: Vec3| twist(link).velocity_at(point - start.links[link].origin);
                velocity(b.link, touch.far_point()) - velocity(a.link, touch.point)
            };
            for &Contact { touch, .. } in pair {
                let velocity = relative(&touch, &|link| initial[link]);
                let sliding = velocity.cross(touch.normal).norm_squared() > SLIDING * SLIDING;
                let struck = velocity.dot(touch.normal) < -slowest;
                let arm = touch.far_point() - detector.centre(colliders[1]);
                let record = Touching { links, touch, force: Vec3::ZERO, colliders, arm, sliding };
                let least = if touch.gap > CLOSED[1] { -touch.gap / dt } else { -NOISE };
                let easing = ((CLOSED[0] - touch.gap) / (EASING_TIME + dt)).clamp(0.0, EASING_SPEED);
                let Mat3 { x, y, z } = Mat3::with_z_axis(touch.normal);
                candidates.push(Candidate {
                    record,
                    surface,
                    axes: [z, x, y],
                    least,
                    easing,
                    bounce: None,
                    struck,
                });
            }
            for old in own {
                let apart = |new: &&mut Candidate| (new.record.arm - old.arm).norm_squared();
                if let Some(new) = candidates[first..].iter_mut().min_by(|a, b| apart(a).total_cmp(&apart(b)))
                {
                    new.record.force += old.force;
                    new.record.sliding &= old.sliding;
                }
            }
            for candidate in candidates[first..].iter_mut().filter(|_| surface.restitution > 0.0) {
                let touch = candidate.record.touch;
                let approach = -relative(&touch, &|link| initial[link]).dot(touch.normal);
                let pull = |twist: &dyn Fn(usize) -> Twist| {
                    ((-relative(&touch, twist).dot(touch.normal) - approach) / dt).clamp(-gravity, gravity)
                };
                // A body that rests on something does not fall as it would without the rows.
                let unhindered = |link: usize| at.mean[link] + free[link];
                let actual = |link: usize| if supported[link] { initial[link] } else { unhindered(link) };
                candidate.bounce = (approach.abs() > slowest)
                    .then(|| candidate.bounce(approach, [pull(&actual), pull(&unhindered)], dt));
            }
        }
    }

    /// Adds a group for each candidate. `free` is the correction without any rows.
    pub fn add_rows(&self, at: &Iterate, free: &[Twist], rows: &mut Rows) {
        for (index, candidate) in self.candidates.iter().enumerate() {
            let Touching { links, touch, force, colliders, sliding, .. } = candidate.record;
            let [a, b] = [(0, touch.point), (1, touch.far_point())].map(|(k, point)| {
                Side::new(at, links[k], self.scene.colliders()[colliders[k]].centre(), point)
            });
            let velocity = b.velocity() - a.velocity();
            let row = |axis: Vec3, velocity: Vec3| {
                let sides = [Wrench::new(axis.cross(a.lever), -axis), Wrench::new(b.lever.cross(axis), axis)];
                Row::new(sides, axis.dot(velocity), axis.dot(force) * at.dt)
            };
            let mut normal = row(touch.normal, velocity);
            (normal.value, normal.bounds[0]) = (normal.value - candidate.least - candidate.easing, 0.0);
            normal.impulse = normal.impulse.max(0.0);
            let closes =
                normal.value + normal.sides[0].dot(free[links[0]]) + normal.sides[1].dot(free[links[1]])
                    < 0.0;
            let friction = if sliding { candidate.surface.sliding } else { candidate.surface.sticking };
            let slip = b.slip_on(&a, at.dt);
            let tangents = candidate.axes[1..].iter().filter(|_| friction > 0.0).map(|&axis| row(axis, slip));
            let group = rows.push(Source::Contact(index), links, [normal].into_iter().chain(tangents));
            group.friction = friction;
            group.included = closes || force != Vec3::ZERO || touch.gap <= CLOSED[1];
        }
    }

    /// The speed at which a candidate's overlap is to be undone.
    pub fn easing(&self, index: usize) -> f64 {
        self.candidates[index].easing
    }

    /// Scales that speed by `share`, and returns what this takes from it.
    pub fn slow_easing(&mut self, index: usize, share: f64) -> f64 {
        let easing = &mut self.candidates[index].easing;
        std::mem::replace(easing, *easing * share) - *easing
    }

    /// Whether the last solve put an impact with restitution on a candidate.
    pub fn bounces(&self, index: usize) -> bool {
        let candidate = &self.candidates[index];
        candidate.struck && candidate.bounce.is_some() && candidate.record.force != Vec3::ZERO
    }

    pub fn has_bounce(&self) -> bool {
        (0..self.candidates.len()).any(|index| self.bounces(index))
    }

    pub fn speeds(&self, index: usize) -> Speeds {
        let Candidate { least, easing, bounce, .. } = self.candidates[index];
        bounce.unwrap_or(Speeds { leaving: least + easing, falling: 0.0 })
    }

    /// The force on a candidate's second link, as last noted.
    pub fn force(&self, index: usize) -> Vec3 {
        self.candidates[index].record.force
    }

    /// The links on which the last solve put an impact.
    pub fn struck_links(&self) -> impl Iterator<Item = usize> {
        let struck = self
            .candidates
            .iter()
            .filter(|candidate| candidate.struck && candidate.record.force != Vec3::ZERO);
        struck.flat_map(|candidate| candidate.record.links)
    }

    /// Whether a candidate overlaps by more than a step's small errors can explain.
    pub fn overlaps(&self, index: usize) -> bool {
        let Touching { touch, colliders, .. } = self.candidates[index].record;
        touch.gap < -0.02 * self.scene.colliders()[colliders[1]].size()
    }

    /// Notes the impulses of a candidate's rows, as the first guess of the next solve.
    pub fn keep(&mut self, index: usize, rows: &[Row], dt: f64) {
        let Candidate { record, axes, .. } = &mut self.candidates[index];
        record.force =
            rows.iter().zip(axes).fold(Vec3::ZERO, |sum, (row, axis)| sum + *axis * (row.impulse / dt));
    }

    /// What a candidate leaves for the next step, given the `slack` of each of its rows; nothing if it is apart.
    pub fn record(&self, index: usize, slack: impl Fn(usize) -> f64) -> Option<Touching> {
        let Candidate { record, surface, least, easing, .. } = self.candidates[index];
        let loaded = record.force != Vec3::ZERO;
        let stays = || {
            record.touch.gap < CLOSED[0]
                || (record.touch.gap <= CLOSED[1] && slack(0) + least + easing < SLIDING)
        };
        (loaded || stays()).then(|| {
            let has_cone = if record.sliding { surface.sliding } else { surface.sticking } > 0.0;
            let sliding =
                surface.sliding < surface.sticking && (!has_cone || slack(1).hypot(slack(2)) > SLIDING);
            Touching { sliding, ..record }
        })
    }
}

impl Candidate {
    /// Newton's law, given the speed of `approach` at the step's start and the acceleration that can `pull` the two
    /// together, both as it is and without any rows. A point that was leaving may come back as fast, or it would be
    /// pushed on and gain energy.
    ///
    /// Velocities are means over a step, so they are half a step's acceleration away from the speed at the surface.
    fn bounce(&self, approach: f64, [pull, free_pull]: [f64; 2], dt: f64) -> Speeds {
        if approach < 0.0 {
            return Speeds { leaving: self.surface.restitution * approach, falling: 0.0 };
        }
        let half = 0.5 * pull * dt;
        let arrival =
            ((approach + half).powi(2) + 2.0 * pull * self.record.touch.gap.max(0.0)).max(0.0).sqrt();
        let leaving = (self.surface.restitution * arrival + half).max(self.easing);
        Speeds { leaving, falling: arrival + half - approach - free_pull * dt }
    }
}
