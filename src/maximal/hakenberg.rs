//! Hakenberg's dense system for a skeleton of hinges and ball joints: his equations (5) and (6).

use crate::element::Loads;
use crate::error::Result;
use crate::fail;
use crate::kinematics::Frames;
use crate::model::{Model, Path};
use crate::spatial::{Mat3, Sym3, Twist, Vec3, Wrench};

/// One body's side of one joint.
#[derive(Clone)]
struct Side {
    /// The joint's first row.
    row: usize,
    /// What each of the joint's six unknowns applies to the body, about its centre of mass.
    wrenches: [Wrench; 6],
    /// The second derivatives of the anchor and the axis that the body's spin alone gives, with the side's sign.
    bias: [f64; 6],
}

impl Side {
    fn new(row: usize, sign: f64, lever: Vec3, axis: Vec3, spin: Vec3) -> Self {
        let units = (Mat3::IDENTITY * sign).columns();
        let wrenches = std::array::from_fn(|k| match k {
            0..3 => Wrench::translation(units[k]).force_from(lever),
            _ => Wrench::rotation(axis.cross(units[k - 3])),
        });
        let whirl = |vector| spin.cross(spin.cross(vector)) * sign;
        Self { row, wrenches, bias: Twist::new(whirl(lever), whirl(axis)).to_array() }
    }
}

/// Adds to `matrix`, row by row, and `right` the system for the unknowns `(c, d)` of each hinge and ball, in the
/// order of the bodies. The parent feels the force `c` at the joint and the torque `axis × d`, in world axes.
///
/// `right` has six entries for each joint that is not a free root.
pub fn constraint_system(
    model: &Model,
    q: &[f64],
    v: &[f64],
    torques: &[f64],
    matrix: &mut [f64],
    right: &mut [f64],
) -> Result<()> {
    if !(model.loops.is_empty() && model.couplings.is_empty())
        || model.joint_inertia.iter().any(|&extra| extra != 0.0)
    {
        fail!(
            Model,
            "Hakenberg's system has no place for this skeleton's loops, couplings, armature or locked coordinates"
        );
    }
    let frames = Frames::at(model, q);
    let mut twists = model.per_link(Twist::ZERO);
    frames.twists(model, v, &mut twists);
    let applied = applied_wrenches(model, &frames, &twists, q, v, torques);

    let mut sides = model.per_link(Vec::new());
    let mut row = 0;
    for (body, site) in model.bodies.iter().zip(&model.body_sites) {
        let (link, frame) = (&model.links[site.link], &frames.links[site.link]);
        let axis = match link.path {
            Path::Hinge => frame.rotation.z,
            Path::Ball => Vec3::ZERO,
            Path::Free if link.parent == model.world() => continue,
            _ => fail!(
                Model,
                "Hakenberg's system takes hinges, balls and free roots, but joint '{}' is none",
                body.joint_name
            ),
        };
        let lever = frame.offset - frames.links[link.parent].com;
        sides[link.parent].push(Side::new(row, 1.0, lever, axis, twists[link.parent].angular));
        sides[site.link].push(Side::new(row, -1.0, -frame.com, axis, twists[site.link].angular));
        row += 6;
    }

    for (index, link) in model.links.iter().enumerate() {
        let (frame, spin) = (&frames.links[index], twists[index].angular);
        let inertia = frame.central_inertia(link);
        let (moments, axes) = inertia.eigen();
        if link.mass <= 0.0 || moments.x <= 1e-14 * moments.z {
            let name = &model.link_body(index).name;
            fail!(
                Model,
                "Hakenberg's system inverts each body's mass and inertia, but body '{name}' lacks one"
            );
        }
        let mobility =
            Sym3::diagonal(Vec3::new(1.0 / moments.x, 1.0 / moments.y, 1.0 / moments.z)).rotated(&axes);
        let respond =
            |wrench: Wrench| Twist::new(mobility * wrench.angular, wrench.linear * (1.0 / link.mass));
        let gyroscopic = Wrench::rotation(spin.cross(inertia * spin));
        let unjointed =
            respond(applied[index].force_from(-frame.com) - gyroscopic) + Twist::translation(model.gravity);
        for side in &sides[index] {
            for (i, wrench) in side.wrenches.iter().enumerate() {
                right[side.row + i] += side.bias[i] + wrench.dot(unjointed);
                let response = respond(*wrench);
                for other in &sides[index] {
                    for (j, wrench) in other.wrenches.iter().enumerate() {
                        matrix[(side.row + i) * row + other.row + j] -= wrench.dot(response);
                    }
                }
            }
        }
    }
    Ok(())
}

/// The torques, springs, dampers and tethers as wrenches on the links.
fn applied_wrenches(
    model: &Model,
    frames: &Frames,
    twists: &[Twist],
    q: &[f64],
    v: &[f64],
    torques: &[f64],
) -> Vec<Wrench> {
    let loads = Loads { torques, wrenches: &[], passive: Some(&model.setpoints) };
    let (mut wrenches, mut torques) = (model.per_link(Wrench::ZERO), torques.to_vec());
    loads.total(model, frames, [q, v], &mut twists.to_vec(), &mut wrenches, &mut torques);
    for (index, link) in model.links.iter().enumerate() {
        // These joints have orthonormal axes, so torques map to a wrench as rates do to a twist.
        let wrench = frames.joint_twist(link, &torques);
        wrenches[index] += wrench;
        wrenches[link.parent] -= wrench.force_from(frames.links[index].offset);
    }
    wrenches
}
