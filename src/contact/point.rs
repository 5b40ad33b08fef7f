//! One point that may touch in a step, and its rows.

use super::{Iterate, Touching};
use crate::collision::Touch;
use crate::kinematics::Frames;
use crate::rows::{End, Group, Row, Rows, Source};
use crate::shape::Surface;
use crate::spatial::{Mat3, Twist, Vec3, Wrench};
use crate::tolerances::{CLOSED, EASING_SPEED, SHAPE_EASING_TIME, SLIDING, SLOWEST_IMPACT, STILL};

/// Where a contact's force acts. Vectors are in world axes.
#[derive(Clone, Copy)]
pub struct Geometry {
    /// The normal and two tangents.
    pub axes: [Vec3; 3],
    /// From each link's centre of mass to one common point, so that the force keeps the angular momentum.
    arms: [Vec3; 2],
}

impl Geometry {
    /// `share` places the point between the first shape's surface and the second's.
    #[inline(always)]
    pub fn new(touch: &Touch, frames: &Frames, links: [usize; 2], share: f64) -> Self {
        let (Mat3 { x, y, z }, point) =
            (Mat3::with_z_axis(touch.normal), touch.point + touch.normal * (share * touch.gap));
        let (a, b) = (&frames.links[links[0]], &frames.links[links[1]]);
        Self { axes: [z, x, y], arms: [point - a.origin - a.com, point - b.origin - b.com] }
    }

    /// The second side's velocity less the first's, for twists about the centres of mass.
    #[inline(always)]
    pub fn relative(&self, [a, b]: [Twist; 2]) -> Vec3 {
        b.velocity_at(self.arms[1]) - a.velocity_at(self.arms[0])
    }
}

#[derive(Clone)]
pub struct Point {
    /// What the stage will leave, if it does.
    pub record: Touching,
    pub surface: Surface,
    pub geometry: Geometry,
    /// See [`Geometry::new`]. The point lies nearer to the lighter body, whose lever matters more.
    pub share: f64,
    /// The least normal speed of `V*` that the gap allows, and the speed at which an overlap is being undone.
    pub least: f64,
    pub easing: f64,
    /// The normal speed at which the shapes come together at the step's start, and whether a load is then an impact.
    pub approach: f64,
    pub struck: bool,
    /// Whether its shapes overlap for good, and so exert nothing on each other.
    pub is_let_go: bool,
    /// The least normal speed after an impact.
    pub leaving: f64,
    /// For the derivatives: the `pull` of a bounce, and any touches at the guess and at the end that it was moved to.
    pub pull: Option<f64>,
    pub seen: Option<Touch>,
    pub turned: Option<Touch>,
    /// The force and the torque of the first stage, while the second is solved.
    pub earlier: Vec3,
    pub earlier_torque: Vec3,
    /// By how much the last solve exceeded the least normal speed, and its speed of slip.
    pub slack: f64,
    pub slip: f64,
    /// The power that its friction took, in watts.
    pub loss: f64,
}

/// The `twists` of two links about their centres of mass.
#[inline(always)]
pub fn central(frames: &Frames, [a, b]: [usize; 2], twists: &[Twist]) -> [Twist; 2] {
    [twists[a].motion_at(frames.links[a].com), twists[b].motion_at(frames.links[b].com)]
}

/// The approach above which a load is an impact.
#[inline(always)]
pub fn slowest_impact(at: &Iterate) -> f64 {
    SLOWEST_IMPACT + 2.0 * at.model.gravity.norm() * at.horizon
}

impl Point {
    #[inline(always)]
    pub fn new(at: &Iterate, mut record: Touching, surface: Surface, share: f64) -> Self {
        let Touching { links, touch, .. } = record;
        let geometry = Geometry::new(&touch, at.start, links, share);
        let velocity = geometry.relative(central(at.start, links, at.initial));
        let approach = -velocity.dot(touch.normal);
        record.sliding = (velocity + touch.normal * approach).norm() > SLIDING;
        Self {
            record,
            surface,
            geometry,
            share,
            least: 0.0,
            easing: ((CLOSED[0] - touch.gap) / (SHAPE_EASING_TIME + at.horizon)).clamp(0.0, EASING_SPEED),
            approach,
            struck: approach > slowest_impact(at),
            is_let_go: false,
            leaving: 0.0,
            pull: None,
            seen: None,
            turned: None,
            earlier: Vec3::ZERO,
            earlier_torque: Vec3::ZERO,
            slack: f64::INFINITY,
            slip: 0.0,
            loss: 0.0,
        }
    }

    pub fn is_sliding(&self) -> bool {
        self.record.sliding
    }

    pub fn let_go(&mut self) {
        (self.record.force, self.record.torque) = (Vec3::ZERO, Vec3::ZERO);
        (self.is_let_go, self.easing) = (true, 0.0);
    }

    pub fn is_loaded(&self) -> bool {
        self.record.force != Vec3::ZERO
    }

    /// Whether two moving bodies have struck each other here.
    pub fn joins_in_impact(&self) -> bool {
        self.struck && self.is_loaded() && 0.0 < self.share && self.share < 1.0
    }

    /// The gap that a stage must leave: none, or for shapes that started closed or overlapping, what they had.
    fn allowed_gap(&self, at: &Iterate) -> f64 {
        if self.record.touch.gap > CLOSED[1] { 0.0 } else { self.record.touch.gap - STILL * at.length }
    }

    /// Takes the gap as linear in the motion from the step's start, so that an impact ends on the surface.
    pub fn aim_from_start(&mut self, at: &Iterate) {
        let Touching { links, touch, .. } = self.record;
        let mut gap = touch.gap;
        self.seen = None;
        if let Some(lead) = at.lead {
            self.geometry = Geometry::new(&touch, at.start, links, self.share);
            gap += touch.normal.dot(self.geometry.relative(links.map(|link| lead[link])));
        }
        self.least = (self.allowed_gap(at) - gap) / at.length;
    }

    /// Takes the gap as linear in the motion from the guess, where the shapes have this `touch`.
    pub fn aim_from_guess(&mut self, at: &Iterate, touch: &Touch) {
        let links = self.record.links;
        (self.geometry, self.seen) = (Geometry::new(touch, at.guess, links, self.share), Some(*touch));
        let speed = touch.normal.dot(self.geometry.relative(links.map(|link| at.motion[link])));
        self.least = speed + (self.allowed_gap(at) - touch.gap) / at.length;
    }

    /// Sets the speed with which Newton's law lets the point leave. `pull` is the acceleration that draws the shapes
    /// together on their way. A point that was leaving may come back as fast, or it would be pushed on and gain energy.
    pub fn bounce(&mut self, at: &Iterate, pull: f64) {
        self.pull = Some(pull);
        // A mean over a step is half a step's acceleration away from the speed at its end.
        let half = if at.second_order { 0.0 } else { 0.5 * pull * at.length };
        let squared = (self.approach + half).powi(2) + 2.0 * pull * self.record.touch.gap.max(0.0);
        self.leaving = match self.approach < 0.0 {
            true => self.surface.restitution * self.approach,
            false => (self.surface.restitution * squared.max(0.0).sqrt() + half).max(0.0),
        };
    }

    /// The axes of the rows for twisting and rolling, which follow those of the cone.
    #[inline(always)]
    fn spin_axes(&self) -> &[Vec3] {
        let Surface { twisting, rolling, .. } = self.surface;
        &self.geometry.axes[usize::from(twisting == 0.0)..if rolling > 0.0 { 3 } else { 1 }]
    }

    /// Adds the rows, for links at `frames`, with these `values` along the normal and the tangents. The links turn
    /// against each other at `spin`. The last impulses of a stage of `length` are the first guess.
    #[inline(always)]
    pub fn push<'r>(
        &self,
        index: usize,
        frames: &Frames,
        (values, spin): ([f64; 3], Vec3),
        length: f64,
        rows: &'r mut Rows,
    ) -> &'r mut Group {
        let (Geometry { axes, arms }, Touching { links, force, torque, .. }) = (self.geometry, self.record);
        let (a, b) = (frames.links[links[0]].com + arms[0], frames.links[links[1]].com + arms[1]);
        let friction = if self.record.sliding { self.surface.sliding } else { self.surface.sticking };
        let pushing = |k: usize| {
            let bounds = [if k == 0 { 0.0 } else { f64::NEG_INFINITY }, f64::INFINITY];
            let sides = [Wrench::new(axes[k].cross(a), -axes[k]), Wrench::new(b.cross(axes[k]), axes[k])];
            let impulse = (axes[k].dot(force) * length).max(bounds[0]);
            (Row { value: values[k], compliance: 0.0, bounds, impulse }, sides)
        };
        let turning = |&axis: &Vec3| {
            let row = Row { impulse: axis.dot(torque) * length, ..Row::rigid(axis.dot(spin)) };
            (row, [-axis, axis].map(Wrench::rotation))
        };
        let (source, ends) = (Source::Contact(index), links.map(End::Link));
        if friction == 0.0 || self.spin_axes().is_empty() {
            let group = rows.push(source, ends, (0..if friction > 0.0 { 3 } else { 1 }).map(pushing));
            group.friction = friction;
            return group;
        }
        let group = rows.push(source, ends, (0..3).map(pushing).chain(self.spin_axes().iter().map(turning)));
        (group.friction, group.twisting, group.rolling) =
            (friction, self.surface.twisting, self.surface.rolling);
        group
    }

    /// The part of the slip of `V*` that two links would seem to have if they only turned as one, since a chord is no
    /// tangent. Without taking it off, a box would creep on a turntable.
    #[inline(always)]
    pub fn seeming_slip(&self, at: &Iterate) -> Vec3 {
        let [a, b] = self.record.links;
        let (first, second) = (at.motion[a].angular, at.motion[b].angular);
        let alignment = first.dot(second);
        if alignment <= STILL * STILL {
            return Vec3::ZERO;
        }
        // The spin that they share is the slower one's, less as their axes part.
        let slower = if first.norm_squared() < second.norm_squared() { first } else { second };
        let spin = slower * (alignment / (first.norm() * second.norm()));
        let [from, to] = [a, b].map(|link| at.guess.links[link].origin + at.guess.links[link].com);
        let before = |time: f64| Mat3::exp(spin * -time) * (to - from);
        let mut chord = (to - from) - before(at.elapsed);
        if at.lead.is_some() {
            let ahead = at.elapsed - at.length;
            chord -= spin.cross(before(ahead)) * ahead;
        }
        chord * (1.0 / at.length) + spin.cross(self.geometry.arms[1] - self.geometry.arms[0])
    }
}
