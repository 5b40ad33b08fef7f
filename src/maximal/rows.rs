//! Constraint rows for a joint of any kind: the wrenches that do no work on its motion.

use crate::kinematics::Frames;
use crate::model::Model;
use crate::spatial::{Mat3, Twist, Wrench};

/// `6 − axes.len()` orthonormal wrenches that are orthogonal to `axes`. Forces along the world's axes come first
/// where they serve, so that a hinge or a ball starts with the three rows that hold its anchor.
pub fn constraint_wrenches(axes: &[Twist]) -> Vec<Wrench> {
    let remainder =
        |basis: &[Twist], twist: Twist| basis.iter().fold(twist, |rest, unit| rest - *unit * unit.dot(rest));
    let size = |twist: &Twist| twist.dot(*twist).sqrt();
    let mut basis = Vec::with_capacity(6);
    for axis in axes {
        let rest = remainder(&basis, remainder(&basis, *axis));
        if size(&rest) > 1e-12 * size(axis) {
            basis.push(rest * (1.0 / size(&rest)));
        }
    }
    let (moving, units) = (basis.len(), Mat3::IDENTITY.columns());
    let candidates = [units.map(Twist::translation), units.map(Twist::rotation)].concat();
    for _ in axes.len()..6 {
        let rests = candidates.iter().map(|&candidate| remainder(&basis, candidate));
        let best =
            rests.fold(Twist::ZERO, |best, rest| if size(&rest) > size(&best) + 1e-9 { rest } else { best });
        basis.push(best * (1.0 / size(&best)));
    }
    basis.split_off(moving)
}

/// A matrix by its entries that may be non-zero.
#[derive(Clone, Debug, Default)]
pub struct Sparse {
    pub height: usize,
    pub rows: Vec<usize>,
    pub columns: Vec<usize>,
    pub values: Vec<f64>,
}

/// The rows of all joints, in the order of the bodies. Each body has six columns: its angular velocity and the
/// velocity of its centre of mass, in world axes.
pub fn constraint_jacobian(model: &Model, frames: &Frames) -> Sparse {
    let mut matrix = Sparse::default();
    for site in &model.body_sites {
        let (link, frame) = (&model.links[site.link], &frames.links[site.link]);
        for wrench in constraint_wrenches(&frames.axes[link.freedoms()]) {
            let on_parent = -wrench.force_from(frame.offset - frames.links[link.parent].com);
            for (index, wrench) in [(site.link, wrench.force_from(-frame.com)), (link.parent, on_parent)] {
                let Some(body) = model.body_of_link.get(index) else { continue };
                matrix.rows.extend([matrix.height; 6]);
                matrix.columns.extend(6 * body..6 * body + 6);
                matrix.values.extend(wrench.to_array());
            }
            matrix.height += 1;
        }
    }
    matrix
}
