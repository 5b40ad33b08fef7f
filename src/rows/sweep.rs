//! Rows of `Z = G L⁻ᵀ D^-½`, where `L D Lᵀ` is the tree's matrix, so that the Schur complement is `Z Zᵀ`.
//!
//! This is [`crate::tree::Tree::pass_up`] along the paths of a group's ends alone, for four rows at once.

use std::ops::Range;

use multiversion::multiversion;

use super::island::{ANCHORED, Part};
use super::{End, Group, Rows, System};
use crate::linalg::lcp::{Quad, add_scaled, scaled};
use crate::model::Model;
use crate::spatial::{Twist, Vec3};

/// Six components, each with a lane for every row.
type Lanes = [Quad; 6];

const ZERO: Lanes = [[0.0; 4]; 6];

#[derive(Clone)]
pub struct Sweep {
    /// Per link, its first column in its island's `Z`.
    columns: Vec<usize>,
    /// `D^-½`.
    root_inverse: Vec<f64>,
    entries: Vec<(usize, Quad)>,
    /// The links that the paths have reached, each once, and the wrenches on them.
    heads: Vec<(usize, Lanes)>,
}

impl Sweep {
    pub fn new(model: &Model) -> Self {
        let (columns, root_inverse) = (model.per_link(ANCHORED), vec![0.0; model.nv]);
        Self { columns, root_inverse, entries: Vec::new(), heads: Vec::new() }
    }

    /// Starts on an island, and returns its number of columns.
    pub fn number(&mut self, system: &System, part: &Part) -> usize {
        let mut count = 0;
        for &link in part.links {
            self.columns[link] = count;
            count += system.model.links[link].nv;
            for freedom in system.model.links[link].freedoms() {
                self.root_inverse[freedom] = system.tree.pivots[freedom].inverse.sqrt();
            }
        }
        count
    }

    /// The columns that up to four of a group's rows use, each with a lane for every row.
    #[inline]
    pub fn entries(
        &mut self,
        system: &System,
        rows: &Rows,
        group: &Group,
        block: Range<usize>,
    ) -> &[(usize, Quad)] {
        sweep(self, system, rows, group, block);
        &self.entries
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn sweep(scratch: &mut Sweep, system: &System, rows: &Rows, group: &Group, block: Range<usize>) {
    let (System { model, frames, tree, .. }, Sweep { columns, root_inverse, entries, heads }) =
        (*system, scratch);
    let (ends, mut has_joints) = (rows.ends(group), false);
    let side = |end: usize| {
        let mut lanes = ZERO;
        for (lane, k) in block.clone().enumerate() {
            let values = rows.sides(group, k)[end].to_array();
            lanes.iter_mut().zip(values).for_each(|(quad, value)| quad[lane % 4] = value);
        }
        lanes
    };
    entries.clear();
    heads.clear();
    for (index, end) in ends.iter().enumerate().filter(|(_, end)| columns[end.link()] != ANCHORED) {
        let in_joint = matches!(end, End::Joint(_));
        has_joints |= in_joint;
        let wrench = if in_joint { ZERO } else { side(index) };
        match heads.iter_mut().find(|head| head.0 == end.link()) {
            Some(head) => head.1 = sum(head.1, wrench),
            None => heads.push((end.link(), wrench)),
        }
    }
    // Children come after parents, so taking the latest head first lets the paths merge.
    while let Some(latest) = (0..heads.len()).max_by_key(|&head| heads[head].0) {
        let (index, wrench) = heads[latest];
        let (link, mut torques, mut passed) = (&model.links[index], ZERO, wrench);
        if has_joints {
            for end in (0..ends.len()).filter(|&end| ends[end] == End::Joint(index)) {
                torques = sum(torques, side(end));
            }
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
        if columns[link.parent] != ANCHORED {
            let passed = force_from(passed, frames.links[index].offset);
            let Some(head) = heads.iter_mut().find(|head| head.0 == link.parent) else {
                heads[latest] = (link.parent, passed);
                continue;
            };
            head.1 = sum(head.1, passed);
        }
        heads.swap_remove(latest);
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
