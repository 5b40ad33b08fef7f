//! Rows of `Z = G L⁻ᵀ D^-½`, where `L D Lᵀ` is the tree's matrix, so that the Schur complement is `Z Zᵀ`.
//!
//! This is [`crate::tree::Tree::pass_up`] along the paths of a group's two links alone, for four rows at once.

use multiversion::multiversion;

use super::System;
use super::rows::{Group, Row};
use crate::linalg::lcp::{Quad, add_scaled, scaled};
use crate::spatial::{Twist, Vec3};

/// Six components, each with a lane for every row.
type Lanes = [Quad; 6];

const ZERO: Lanes = [[0.0; 4]; 6];
/// Marks a link that cannot move.
pub const ANCHORED: usize = usize::MAX;

/// Fills `entries` for up to four of a group's `rows`. `columns` holds the first column of each link, and
/// `root_inverse` is `D^-½`.
#[multiversion(targets("x86_64+avx2"))]
pub fn sweep(
    system: &System,
    group: &Group,
    rows: &[Row],
    (columns, root_inverse): (&[usize], &[f64]),
    entries: &mut Vec<(usize, Quad)>,
) {
    let System { model, frames, tree, .. } = *system;
    let mut sides = [ZERO; 2];
    for (lane, row) in rows.iter().enumerate() {
        for (side, wrench) in sides.iter_mut().zip(row.sides) {
            side.iter_mut().zip(wrench.to_array()).for_each(|(quad, value)| quad[lane % 4] = value);
        }
    }
    let (mut heads, mut wrenches) = (group.links, if group.in_joints { [ZERO; 2] } else { sides });
    entries.clear();
    loop {
        // Children come after parents, so taking the later head first lets the two paths merge.
        let side = match heads.map(|head| columns[head] != ANCHORED) {
            [false, false] => return,
            [true, true] => usize::from(heads[1] > heads[0]),
            [_, second] => usize::from(second),
        };
        let (index, mut wrench) = (heads[side], wrenches[side]);
        if heads[1 - side] == index {
            wrench = sum(wrench, wrenches[1 - side]);
            heads[1 - side] = model.world();
        }
        let (link, mut torques, mut passed) = (&model.links[index], ZERO, wrench);
        if group.in_joints {
            (0..2).filter(|&k| group.links[k] == index).for_each(|k| torques = sum(torques, sides[k]));
        }
        for (k, freedom) in link.freedoms().enumerate().take(6) {
            let pivot = &tree.pivots[freedom];
            let mut torque = add_scaled(along(frames.axes[freedom], &wrench), 1.0, torques[k]);
            for earlier in 0..k {
                torque = add_scaled(torque, -pivot.lower[earlier], torques[earlier]);
            }
            torques[k] = torque;
            entries.push((columns[index] + k, scaled(root_inverse[freedom], torque)));
            for (quad, gain) in passed.iter_mut().zip(pivot.gain.to_array()) {
                *quad = add_scaled(*quad, -gain, torque);
            }
        }
        (heads[side], wrenches[side]) = (link.parent, force_from(passed, frames.links[index].offset));
    }
}

#[inline(always)]
fn sum(mut a: Lanes, b: Lanes) -> Lanes {
    for k in 0..6 {
        a[k] = add_scaled(a[k], 1.0, b[k]);
    }
    a
}

#[inline(always)]
fn along(axis: Twist, wrench: &Lanes) -> Quad {
    let half = |v: Vec3, at: usize| {
        add_scaled(add_scaled(scaled(v.x, wrench[at]), v.y, wrench[at + 1]), v.z, wrench[at + 2])
    };
    add_scaled(half(axis.angular, 0), 1.0, half(axis.linear, 3))
}

#[inline(always)]
fn force_from([tx, ty, tz, x, y, z]: Lanes, r: Vec3) -> Lanes {
    let moment = |torque: Quad, a: f64, first: Quad, b: f64, second: Quad| {
        add_scaled(add_scaled(torque, a, first), -b, second)
    };
    [moment(tx, r.y, z, r.z, y), moment(ty, r.z, x, r.x, z), moment(tz, r.x, y, r.y, x), x, y, z]
}
