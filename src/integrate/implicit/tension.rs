//! Geometric stiffness: a taut link resists being turned.
//!
//! Without it the iteration diverges once `dt² · tension · length` passes a link's inertia. The exact term is
//! indefinite, so a bound on it is used. It shapes the iteration's matrix and not the equations being solved.

use super::inertia::Inertial;
use crate::integrate::subdivide::Step;
use crate::joint::MAX_FREEDOMS;
use crate::kinematics::Frames;
use crate::model::{Model, Path};
use crate::spatial::{Sym3, Twist, Vec3, Wrench};
use crate::tree::Tree;

/// A stiffness whose part of the matrix is below this share of the inertia is left out.
const SLACK: f64 = 0.01;

/// The sizes of the loads on a link in the last solve.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tension {
    /// The joint's force over its distance from the parent's origin, in N/m.
    on_parent: f64,
    /// The force that accelerates the link over its centre of mass's distance from its origin, in N/m.
    on_link: f64,
    /// The joint's force in N, and the torque that its bearing holds in N m. Zero where they do not matter.
    force: f64,
    torque: f64,
    /// Whether any of these is felt beside the inertia that it acts on.
    pub taut: bool,
}

impl Tension {
    /// The stiffness in N m/rad with which the joint's load resists a turn. `lever` is the parent's, to the joint.
    pub fn turning_stiffness(&self, lever: Vec3) -> f64 {
        self.on_parent * lever.norm_squared() + self.torque
    }
}

/// `|force| / |lever|`, or zero without a lever.
#[inline(always)]
fn per_length(force: Vec3, lever: Vec3) -> f64 {
    let squared = lever.norm_squared();
    if squared > 1e-30 { (force.norm_squared() / squared).sqrt() } else { 0.0 }
}

/// Whether the tensions are worth reading after a solve that turned a body by `correction` radians.
///
/// Stale ones cannot make a step wrong. At worst they make the corrections grow, and are then read again.
#[inline(always)]
pub fn are_due(steps: u64, correction: f64) -> bool {
    correction > 1e-5 || steps.is_multiple_of(8)
}

/// Reads the tensions off a solve.
#[inline(always)]
pub fn measure(
    step: &Step,
    guess: &Frames,
    inertial: &Inertial,
    tree: &Tree,
    impulses: &[Wrench],
    twists: &[Twist],
    tensions: &mut [Tension],
) {
    let Step { model, dt, .. } = *step;
    let per_second = 1.0 / dt;
    for (index, link) in model.links.iter().enumerate() {
        let (frame, twist) = (&guess.links[index], twists[index]);
        let reaction = tree.blocks[index] * twist - impulses[index];
        let own = (inertial.deflection[index] + twist.velocity_at(frame.com)) * link.mass;
        let (force, torque) = match link.path {
            Path::Hinge => (0.0, reaction.angular.cross(frame.rotation.z).norm()),
            Path::Ball | Path::Free => (0.0, 0.0),
            Path::General => (reaction.linear.norm(), reaction.angular.norm()),
        };
        let mut tension = Tension {
            on_parent: per_length(reaction.linear, frame.offset) * per_second,
            on_link: per_length(own, frame.com) * per_second,
            force: force * per_second,
            torque: torque * per_second,
            taut: false,
        };
        let stiffness = tension.turning_stiffness(frame.offset) + tension.on_link * frame.com.norm_squared();
        let inertia = model
            .links
            .get(link.parent)
            .map_or(link.least_moment, |parent| parent.least_moment.min(link.least_moment));
        tension.taut = link.path == Path::General || dt * dt * stiffness > SLACK * inertia;
        tensions[index] = tension;
    }
}

/// Adds the geometric stiffness of a step of `dt` to the tree's blocks.
#[inline(always)]
pub fn stiffen(model: &Model, tensions: &[Tension], guess: &Frames, q: &[f64], dt: f64, tree: &mut Tree) {
    let (blocks, rows, dt2) = (&mut tree.blocks, &mut tree.joint_rows, dt * dt);
    for (index, link) in model.links.iter().enumerate() {
        let (frame, tension) = (&guess.links[index], &tensions[index]);
        if !tension.taut {
            continue;
        }
        blocks[index].angular += Sym3::across(frame.com * (dt2 * tension.on_link), frame.com);
        if link.parent != model.world() {
            blocks[link.parent].angular +=
                Sym3::across(frame.offset * (dt2 * tension.on_parent), frame.offset);
        }
        match link.path {
            Path::Hinge if link.parent != model.world() => rows[link.v][0] += dt2 * tension.torque,
            Path::General => {
                for k in 0..link.nv {
                    // How the joint's path bends along this coordinate.
                    let mut unit = [0.0; MAX_FREEDOMS];
                    unit[k] = 1.0;
                    let motion = link.kind.motion(&q[link.q..], &unit);
                    let axis = motion.columns[k];
                    let bend = motion.bias.linear + axis.angular.cross(axis.linear);
                    rows[link.v + k][0] +=
                        dt2 * (tension.force * bend.norm() + tension.torque * motion.bias.angular.norm());
                }
            }
            _ => {}
        }
    }
}
