//! A path through the hole of a torus.
//!
//! The tube is taken as straight where the path touches it. Near there, each such cylinder leaves the path more room than the ring
//! does, so the right one gives the longest path. There the length is stationary in the cylinder's angle, and the
//! gradient is again that of the straight pieces.

use super::circle::Circle;
use super::wrap::{Arc, Passage, climbing, cylinder};
use crate::linalg::root::root_near;
use crate::model::Side;
use crate::spatial::{Mat3, Pose, Vec3};

pub fn passage(radius: f64, tube_radius: f64, from: Vec3, to: Vec3, side: Side) -> Passage {
    // The cylinder at an angle round the ring, with x towards the middle of the hole.
    let tube = |angle: f64| {
        let (sine, cosine) = angle.sin_cos();
        let inward = Vec3::new(-cosine, -sine, 0.0);
        let pose = Pose::new(Mat3 { x: inward, y: Vec3::Z, z: inward.cross(Vec3::Z) }, inward * -radius);
        (pose, [from, to].map(|end| pose.inverse() * end))
    };
    let in_torus =
        |pose: Pose, arc: Arc| Arc { landing: pose * arc.landing, leaving: pose * arc.leaving, ..arc };
    let Some(start) = nearest_angle(radius, from, to, side) else { return Passage::Clear };
    let (_, [a, b]) = tube(start);
    cylinder(tube_radius, f64::INFINITY, a, b, Side::Half(Vec3::X)).and_then(|first| {
        let sense = a.cross(first.landing).z.signum();
        let over = |angle: f64| {
            let (pose, [a, b]) = tube(angle);
            let circle = Circle::new(tube_radius, a, b)
                .filter(|circle| circle.is_cut() || circle.own_sense() != sense)?;
            Some(in_torus(pose, climbing(circle.turn(sense), a, b)?))
        };
        // The torque of the path about the ring's axis, which is the negative slope of its length.
        let torque = |arc: Arc| {
            let pull = |at: Vec3, end: Vec3| at.cross((end - at).direction().unwrap_or_default()).z;
            pull(arc.landing, from) + pull(arc.leaving, to)
        };
        let angle = root_near(
            |angle| over(angle).map_or((angle - start) * radius, torque),
            start,
            radius,
            0.1,
            1e-10,
        );
        // A path that leaves nearly along the tube runs into the cylinder's far parts before it is stationary. Its
        // angle is then held on a grid, where it has no slope either.
        over(angle)
            .filter(|&arc| torque(arc).abs() < 1e-7 * radius)
            .or_else(|| over((32.0 * start).round() / 32.0))
    })
}

/// The angle at which the ring is nearest the straight piece, on the given half of it.
fn nearest_angle(radius: f64, from: Vec3, to: Vec3, side: Side) -> Option<f64> {
    const SAMPLES: u32 = 24;
    let span = to - from;
    let ring = |angle: f64| Vec3::new(angle.cos(), angle.sin(), 0.0) * radius;
    let gap = |at: Vec3| {
        at - from
            - span * ((at - from).dot(span) / span.norm_squared().max(f64::MIN_POSITIVE)).clamp(0.0, 1.0)
    };
    let allowed = |at: Vec3| !matches!(side, Side::Half(direction) if at.dot(direction) < 0.0);
    let step = std::f64::consts::TAU / f64::from(SAMPLES);
    let samples = (0..SAMPLES).map(|k| f64::from(k) * step).map(|angle| (angle, ring(angle)));
    let distances = samples.filter(|&(_, at)| allowed(at)).map(|(angle, at)| (angle, gap(at).norm_squared()));
    let (start, _) = distances.min_by(|a, b| a.1.total_cmp(&b.1))?;
    let slope = |angle: f64| ring(angle).cross(gap(ring(angle))).z;
    Some(root_near(slope, start, radius * radius, step, 1e-9)).filter(|&angle| allowed(ring(angle)))
}
