//! Geometric stiffness: a taut link resists being turned.
//!
//! Without it the iteration diverges once `dt² · tension · length` passes a link's inertia. The exact term is
//! indefinite, so a bound on it is used. It shapes the iteration's matrix and not the equations being solved.

use super::equations::Equations;
use super::inertia::Inertial;
use crate::joint::MAX_FREEDOMS;
use crate::kinematics::Frames;
use crate::model::{Model, Path};
use crate::spatial::{Sym3, Vec3};
use crate::tolerances::WEAK;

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
    /// Whether the levers' stiffness is felt beside the inertia that it acts on. That of a curved joint always counts.
    taut: bool,
}

impl Tension {
    pub fn is_felt(&self) -> bool {
        self.taut || self.force > 0.0
    }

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

/// Reads the tensions off a solve of a stage of length `dt`.
#[inline(always)]
pub fn measure(
    model: &Model,
    dt: f64,
    guess: &Frames,
    inertial: &Inertial,
    Equations { tree, passed, twists, .. }: &Equations,
    tensions: &mut [Tension],
) {
    let per_second = 1.0 / dt;
    for (index, link) in model.links.iter().enumerate() {
        let (frame, twist) = (&guess.links[index], twists[index]);
        let reaction = tree.blocks[index] * twist - passed[index];
        let own = inertial.deflection(index, frame.com, twist) * link.mass;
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
        tension.taut = dt * dt * stiffness > WEAK * inertia;
        tensions[index] = tension;
    }
}

/// Adds the geometric stiffness, times the square `dt2` of the stage's length, to the blocks.
#[inline(always)]
pub fn stiffen(
    model: &Model,
    tensions: &[Tension],
    (guess, q): (&Frames, &[f64]),
    dt2: f64,
    equations: &mut Equations,
) {
    let (blocks, rows) = (&mut equations.blocks, &mut equations.joint_rows);
    for (index, link) in model.links.iter().enumerate() {
        let (frame, tension) = (&guess.links[index], &tensions[index]);
        if tension.taut {
            blocks[index].angular += Sym3::across(frame.com * (dt2 * tension.on_link), frame.com);
            if link.parent != model.world() {
                blocks[link.parent].angular +=
                    Sym3::across(frame.offset * (dt2 * tension.on_parent), frame.offset);
            }
        }
        match link.path {
            Path::Hinge if tension.taut && link.parent != model.world() => {
                rows[link.v][0] += dt2 * tension.torque
            }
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
