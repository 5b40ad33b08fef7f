//! The derivatives of the inverse dynamics of the bodies alone.
//!
//! Everything here is in world axes about one fixed point for each tree, the origin of its root. Changing a
//! coordinate changes, as the bodies beyond it see it, their twists `v` by `Δv` and their accelerations by
//! `Δa + Δv × v`. Their wrenches then change by `I Δa + B Δv`, with `B x = I (x × v) + x ×* I v + v ×* I x`,
//! and both `I` and `B` add up over a subtree.

use super::dual::{Dual, hold, slope, vary};
use super::factor::MassFactor;
use crate::joint::MAX_FREEDOMS;
use crate::kinematics::Places;
use crate::model::{Model, Mover, Segment};
use crate::real::Real;
use crate::spatial::{Pose, Solid, Sym3, Twist, Vec3, Wrench};

/// Sums over a segment and, after the inward sweep, over its subtree.
#[derive(Clone, Copy, Debug)]
struct Subtree {
    solid: Solid,
    inertia_rate: Sym3,
    momentum: Wrench,
    /// What it takes to move the bodies as they do, against gravity.
    wrench: Wrench,
}

impl Subtree {
    const ZERO: Self =
        Self { solid: Solid::ZERO, inertia_rate: Sym3::ZERO, momentum: Wrench::ZERO, wrench: Wrench::ZERO };

    #[inline(always)]
    fn body(solid: Solid, twist: Twist, acceleration: Twist) -> Self {
        let momentum = solid.momentum(twist);
        let wrench = solid.momentum(acceleration) + twist.carry(momentum);
        Self { solid, inertia_rate: solid.rate(twist).inertia, momentum, wrench }
    }

    #[inline(always)]
    fn absorb(&mut self, other: &Self) {
        self.solid += other.solid;
        self.inertia_rate += other.inertia_rate;
        self.momentum += other.momentum;
        self.wrench += other.wrench;
    }

    /// `I Δa + B Δv`. `B` reads only the angular part of `Δv`.
    #[inline(always)]
    fn response(&self, change: &Change) -> Wrench {
        let spin = change.spin;
        let torque = self.inertia_rate * spin + spin.cross(self.momentum.angular);
        self.solid.momentum(change.acceleration) + Wrench::new(torque, spin.cross(self.momentum.linear) * 2.0)
    }

    /// The angular part of `Bᵀ x`.
    #[inline(always)]
    fn sensitivity(&self, x: Twist) -> Vec3 {
        self.inertia_rate * x.angular
            + self.momentum.angular.cross(x.angular)
            + self.momentum.linear.cross(x.linear) * 2.0
    }
}

/// The angular part of `Δv`, and `Δa`.
#[derive(Clone, Copy, Debug)]
struct Change {
    spin: Vec3,
    acceleration: Twist,
}

#[derive(Clone, Copy, Debug)]
struct Freedom {
    axis: Twist,
    by_q: Change,
    by_v: Change,
}

/// What a change of one coordinate does to its own joint.
#[derive(Clone, Copy, Debug)]
struct Bend {
    /// The derivative of each column of `S`.
    columns: [Twist; MAX_FREEDOMS],
    /// The derivative of `dS/dt · v`.
    bias: Twist,
}

#[derive(Debug)]
pub struct Rigid {
    places: Places,
    /// By level: a segment's twist and spatial acceleration, and the way from the tree's reference point to its origin.
    motions: Vec<(Twist, Twist, Vec3)>,
    subtrees: Vec<Subtree>,
    /// In the order of the segments.
    freedoms: Vec<Freedom>,
    /// For each entry of `v`. Only joints whose axes depend on `q` have any.
    bends: Vec<Bend>,
    q: Vec<Dual>,
}

impl Rigid {
    pub fn new(model: &Model) -> Self {
        let (linkage, change) = (model.linkage(), Change { spin: Vec3::ZERO, acceleration: Twist::ZERO });
        let curved = linkage.segments.iter().any(Segment::is_general);
        Self {
            places: Places::new(linkage),
            motions: vec![(Twist::ZERO, Twist::translation(-model.gravity), Vec3::ZERO); linkage.levels],
            subtrees: linkage.per_segment(Subtree::ZERO),
            freedoms: vec![Freedom { axis: Twist::ZERO, by_q: change, by_v: change }; model.nv],
            bends: vec![
                Bend { columns: [Twist::ZERO; MAX_FREEDOMS], bias: Twist::ZERO };
                if curved { model.nv } else { 0 }
            ],
            q: vec![Dual::ZERO; model.nq],
        }
    }

    /// The outward sweep, at the accelerations `a`.
    #[inline(always)]
    pub fn sweep(&mut self, model: &Model, q: &[f64], v: &[f64], a: &[f64]) {
        self.places.place(model.linkage(), q);
        for (index, segment) in model.linkage().segments.iter().enumerate() {
            let (place, first) = (self.places.segments[index], segment.span.start);
            let (carrying, carrying_acceleration, above) = self.motions[segment.parent_level];
            let origin = if segment.is_root() { Vec3::ZERO } else { above + place.offset };
            let (mut twist, mut acceleration) = (carrying, carrying_acceleration);
            if let Mover::Hinge(_) = segment.mover {
                // Its axis is the same to its parent and to itself, so one bracket serves three times.
                let axis = Twist::new(place.rotation.z, origin.cross(place.rotation.z));
                let turning = carrying.bracket(axis);
                twist += axis * v[segment.v];
                acceleration += axis * a[segment.v] + turning * v[segment.v];
                let gained = carrying_acceleration.bracket(axis) + carrying.bracket(turning);
                self.freedoms[first] = Freedom {
                    axis,
                    by_q: Change { spin: turning.angular, acceleration: gained },
                    by_v: Change { spin: axis.angular, acceleration: turning + turning },
                };
            } else {
                let pose = Pose::new(place.rotation, origin);
                (twist, acceleration) = self.visit_other(model, segment, &pose, [q, v, a]);
            }
            let solid = segment.solid.rotated(&place.rotation).moved_from(origin);
            self.subtrees[index] = Subtree::body(solid, twist, acceleration);
            self.motions[segment.level] = (twist, acceleration, origin);
        }
    }

    /// Sets the freedoms of a segment that is not on a hinge, and returns its twist and acceleration.
    #[inline(always)]
    fn visit_other(
        &mut self,
        model: &Model,
        segment: &Segment,
        pose: &Pose,
        [q, v, a]: [&[f64]; 3],
    ) -> (Twist, Twist) {
        let (carrying, carrying_acceleration, _) = self.motions[segment.parent_level];
        let (mut twist, mut acceleration) = (carrying, carrying_acceleration);
        if segment.is_general() {
            self.bend(model, segment, pose, q, v);
        }
        let freedoms = &mut self.freedoms[segment.span.start..][..segment.nv];
        for (k, own) in segment.freedoms().zip(&mut *freedoms) {
            own.axis = self.places.axes[k].motion_at(-pose.translation);
            twist += own.axis * v[k];
            acceleration += own.axis * a[k];
        }
        acceleration += carrying.bracket(twist);
        for (j, own) in segment.freedoms().zip(freedoms) {
            let mut by_q = (carrying.bracket(own.axis), carrying_acceleration.bracket(own.axis));
            let mut by_v = (carrying + twist).bracket(own.axis);
            if segment.is_general() {
                let (bend, mut joint_change) = (&self.bends[j], Twist::ZERO);
                for k in segment.freedoms() {
                    joint_change += bend.columns[k - segment.v] * v[k];
                    by_q.1 += bend.columns[k - segment.v] * a[k];
                    by_v += self.bends[k].columns[j - segment.v] * v[k];
                }
                by_q = (by_q.0 + joint_change, by_q.1 + bend.bias + twist.bracket(joint_change));
                by_v += joint_change;
                acceleration += joint_change * v[j];
            }
            own.by_q = Change { spin: by_q.0.angular, acceleration: by_q.1 + carrying.bracket(by_q.0) };
            own.by_v = Change { spin: own.axis.angular, acceleration: by_v };
        }
        (twist, acceleration)
    }

    /// Differentiates a joint's motion along each of its coordinates. `pose` is its segment's.
    fn bend(&mut self, model: &Model, segment: &Segment, pose: &Pose, q: &[f64], v: &[f64]) {
        let (link, mut rates) = (&model.links[model.link_of_freedom[segment.v]], [Dual::ZERO; MAX_FREEDOMS]);
        hold(&v[link.freedoms()], &mut rates);
        for j in link.freedoms() {
            let (block, last) = (model.block_of_freedom(j), model.block_of_freedom(link.v + link.nv - 1));
            hold(&q[link.q..last.q + last.chart.nq()], &mut self.q[link.q..]);
            vary(block.chart, j - block.v, &mut self.q[block.q..]);
            let motion = link.kind.motion(&self.q[link.q..], &rates);
            let in_world = |twist| pose.adjoint(slope(twist));
            self.bends[j] = Bend { columns: motion.columns.map(in_world), bias: in_world(motion.bias) };
        }
    }

    /// The inward sweep. Sets the mass matrix, and the entries of `−∂τ/∂q` and `−∂τ/∂v` that may be non-zero.
    #[inline(always)]
    pub fn fill(&mut self, model: &Model, mass: &mut MassFactor, by_q: &mut [f64], by_v: &mut [f64]) {
        let (linkage, nv) = (model.linkage(), model.nv);
        for (index, segment) in linkage.segments.iter().enumerate().rev() {
            let (subtree, first) = (self.subtrees[index], segment.span.start);
            let joint = &self.freedoms[first..first + segment.nv];
            for (k, own) in segment.freedoms().zip(joint) {
                let (momentum, sensitivity) =
                    (subtree.solid.momentum(own.axis), subtree.sensitivity(own.axis));
                let felt = |change: &Change| momentum.dot(change.acceleration) + sensitivity.dot(change.spin);
                let (line, row) = mass.row_mut(first + k - segment.v);
                let (above, within) = row.split_at_mut(line.len() - 1 - (k - segment.v));
                for (entry, other) in within.iter_mut().zip(joint) {
                    *entry = momentum.dot(other.axis);
                }
                for (j, other) in segment.freedoms().zip(joint) {
                    (by_q[k * nv + j], by_v[k * nv + j]) = (-felt(&other.by_q), -felt(&other.by_v));
                    if segment.is_general() {
                        by_q[k * nv + j] -= self.bends[j].columns[k - segment.v].dot(subtree.wrench);
                    }
                }
                if segment.is_root() {
                    continue;
                }
                // What the joints nearer the root feel of a change here. The subtree's wrench turns with it.
                let moved = subtree.response(&own.by_q) + own.axis.carry(subtree.wrench);
                let hastened = subtree.response(&own.by_v);
                for (&nearer, entry) in line.iter().zip(above) {
                    let (other, j) = (&self.freedoms[nearer], linkage.freedoms[nearer]);
                    *entry = momentum.dot(other.axis);
                    (by_q[k * nv + j], by_v[k * nv + j]) = (-felt(&other.by_q), -felt(&other.by_v));
                    (by_q[j * nv + k], by_v[j * nv + k]) =
                        (-other.axis.dot(moved), -other.axis.dot(hastened));
                }
            }
            if !segment.is_root() {
                self.subtrees[segment.parent].absorb(&subtree);
            }
        }
    }
}
