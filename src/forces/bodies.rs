//! Forces on whole bodies: tethers, and springs between two points.

use super::joints::Triad;
use crate::kinematics::Frames;
use crate::model::{Model, Spring, Tether};
use crate::real::Real;
use crate::spatial::{Mat3, Pose, SpatialInertia, Sym3, Twist, Vec3, Wrench};

/// A tether at one pose.
struct Pull<T> {
    /// The body's axes in the world.
    rotation: Mat3<T>,
    lever: Vec3<T>,
    turn: Triad<T>,
    shift: Triad<T>,
    /// Angular and linear, in world axes.
    damping: [Sym3; 2],
}

impl<T: Real> Pull<T> {
    #[inline(always)]
    fn new(tether: &Tether, anchor: &Pose, frames: &Frames<T>) -> Self {
        let pose = frames.pose(&tether.site);
        let error = anchor.inverse().lift() * pose;
        Self {
            rotation: pose.rotation,
            lever: frames.lever(&tether.site),
            turn: Triad::rotation(error.rotation.log(), tether.stiffness.angular),
            shift: Triad::translation(error.translation, &error.rotation, tether.stiffness.linear),
            damping: [tether.damping.angular, tether.damping.linear]
                .map(|d| Sym3::diagonal(d).rotated(&anchor.rotation)),
        }
    }

    /// On the link, which moves with `twist`.
    #[inline(always)]
    fn wrench(&self, twist: Twist<T>) -> Wrench<T> {
        let elastic = self.rotation * Wrench::new(self.turn.force(), self.shift.force());
        let viscous = Wrench::new(
            self.damping[0].lift() * twist.angular,
            self.damping[1].lift() * twist.velocity_at(self.lever),
        );
        (elastic - viscous).force_from(self.lever)
    }
}

impl Pull<f64> {
    /// The tether's part of the matrix of a step of `dt`, about its body's origin.
    fn gain(&self, dt: f64) -> SpatialInertia {
        let part = |spring: &Triad<f64>, damping: Sym3| {
            (spring.matrix().rotated(&self.rotation) * dt + damping) * dt
        };
        SpatialInertia {
            angular: part(&self.turn, self.damping[0]),
            mixed: Mat3::ZERO,
            linear: part(&self.shift, self.damping[1]),
        }
    }
}

/// A spring at one pose. Vectors are in world axes.
pub struct Stretch<T = f64> {
    /// From each end's link origin to the end.
    pub levers: [Vec3<T>; 2],
    /// From the first end to the second.
    pub span: Vec3<T>,
    pub distance: T,
    /// The unit vector along the span, or zero where the ends coincide.
    pub direction: Vec3<T>,
}

impl<T: Real> Stretch<T> {
    #[inline(always)]
    pub fn new(spring: &Spring, frames: &Frames<T>) -> Self {
        let [a, b] = &spring.ends;
        let levers = [frames.lever(a), frames.lever(b)];
        let span = frames.links[b.link].origin - frames.links[a.link].origin + (levers[1] - levers[0]);
        let distance = span.norm();
        Self { levers, span, distance, direction: span * (T::ONE / distance.at_least(T::of(1e-150))) }
    }
}

/// Adds `scale` times the wrenches of the tethers and springs on links that move with `twists`.
#[inline(always)]
pub fn add_wrenches<T: Real>(
    model: &Model,
    anchors: &[Pose],
    frames: &Frames<T>,
    twists: &[Twist<T>],
    scale: T,
    wrenches: &mut [Wrench<T>],
) {
    for (tether, anchor) in model.tethers.iter().zip(anchors) {
        let link = tether.site.link;
        wrenches[link] += Pull::new(tether, anchor, frames).wrench(twists[link]) * scale;
    }
    for spring in &model.springs {
        let Stretch { levers, span, direction, .. } = Stretch::new(spring, frames);
        let (a, b) = (spring.ends[0].link, spring.ends[1].link);
        let rate = direction.dot(twists[b].velocity_at(levers[1]) - twists[a].velocity_at(levers[0]));
        // Written on the span, so that a spring without slack length has a derivative where its ends meet.
        let along = rate.times(spring.damping) - T::of(spring.length * spring.stiffness);
        let force = Wrench::translation((span * T::of(spring.stiffness) + direction * along) * scale);
        wrenches[a] += force.force_from(levers[0]);
        wrenches[b] -= force.force_from(levers[1]);
    }
}

/// Adds the tethers' impulses over a step of `dt` that ends at `frames` with the mean `twists`, and their
/// part of the step's matrix.
pub fn add_implicit_tethers(
    model: &Model,
    anchors: &[Pose],
    frames: &Frames,
    twists: &[Twist],
    dt: f64,
    impulses: &mut [Wrench],
    blocks: &mut [SpatialInertia],
) {
    for (tether, anchor) in model.tethers.iter().zip(anchors) {
        let (link, pull) = (tether.site.link, Pull::new(tether, anchor, frames));
        impulses[link] += pull.wrench(twists[link]) * dt;
        blocks[link] += pull.gain(dt).moved_from(pull.lever);
    }
}

/// Adds what the tethers' part of the step's matrix makes of the difference between the `mean` twists from
/// `start` to `end` and the `allowed` ones. A stiff tether then keeps its body's mean velocity in the projection.
pub fn add_tether_mismatch(
    model: &Model,
    anchors: &[Pose],
    [start, end]: [&Frames; 2],
    mean: &[Twist],
    dt: f64,
    allowed: &[Twist],
    momenta: &mut [Wrench],
) {
    for (tether, anchor) in model.tethers.iter().zip(anchors) {
        let (link, pull) = (tether.site.link, Pull::new(tether, anchor, end));
        let swept = Twist::translation((pull.lever - start.lever(&tether.site)) * (1.0 / dt));
        let excess = mean[link] + swept - allowed[link].motion_at(pull.lever);
        momenta[link] += (pull.gain(dt) * excess).force_from(pull.lever);
    }
}

pub fn energy(model: &Model, anchors: &[Pose], frames: &Frames) -> f64 {
    let pulls = model.tethers.iter().zip(anchors).map(|(tether, anchor)| Pull::new(tether, anchor, frames));
    let stretch = |spring: &Spring| Stretch::new(spring, frames).distance - spring.length;
    pulls.map(|pull| pull.turn.energy() + pull.shift.energy()).sum::<f64>()
        + model.springs.iter().map(|spring| 0.5 * spring.stiffness * stretch(spring).powi(2)).sum::<f64>()
}
