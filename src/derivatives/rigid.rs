//! The derivatives of the inverse dynamics of the bodies alone.
//!
//! Everything here is in world axes about one fixed point for each tree, the origin of its root. Changing a
//! coordinate changes, as the bodies beyond it see it, their twists `v` by `Δv` and their accelerations by
//! `Δa + Δv × v`. Their wrenches then change by `I Δa + B Δv`, with `B x = I (x × v) + x ×* I v + v ×* I x`,
//! and both `I` and `B` add up over a subtree.

use super::dual::{Dual, hold, slope, vary};
use super::factor::MassFactor;
use crate::joint::MAX_FREEDOMS;
use crate::kinematics::Frames;
use crate::model::{Link, Model, Path};
use crate::real::Real;
use crate::spatial::{Mat3, Pose, Sym3, Twist, Vec3, Wrench};

/// `motion ×* wrench`: how a wrench changes when it is carried along.
#[inline(always)]
fn carried(motion: Twist, wrench: Wrench) -> Wrench {
    let torque = motion.angular.cross(wrench.angular) + motion.linear.cross(wrench.linear);
    Wrench::new(torque, motion.angular.cross(wrench.linear))
}

/// Sums over a link and, after the inward sweep, over its subtree.
#[derive(Clone, Copy, Debug)]
struct Subtree {
    mass: f64,
    /// The mass times the centre of mass.
    moment: Vec3,
    inertia: Sym3,
    inertia_rate: Sym3,
    momentum: Wrench,
    /// What it takes to move the bodies as they do, against gravity.
    wrench: Wrench,
}

impl Subtree {
    const ZERO: Self = Self {
        mass: 0.0,
        moment: Vec3::ZERO,
        inertia: Sym3::ZERO,
        inertia_rate: Sym3::ZERO,
        momentum: Wrench::ZERO,
        wrench: Wrench::ZERO,
    };

    /// One body, whose inertia `central` is about its centre of mass `com`.
    #[inline(always)]
    fn body(mass: f64, com: Vec3, central: Sym3, twist: Twist, acceleration: Twist) -> Self {
        let moment = com * mass;
        let mut body = Self { mass, moment, inertia: central + Sym3::across(moment, com), ..Self::ZERO };
        body.momentum = body.times(twist);
        body.wrench = body.times(acceleration) + carried(twist, body.momentum);
        let turned = Mat3::skew(twist.angular) * body.inertia.full();
        body.inertia_rate = Sym3::upper(turned + turned.transpose())
            + Sym3::across(moment, twist.linear)
            + Sym3::across(twist.linear, moment);
        body
    }

    #[inline(always)]
    fn absorb(&mut self, other: &Self) {
        self.mass += other.mass;
        self.moment += other.moment;
        self.inertia += other.inertia;
        self.inertia_rate += other.inertia_rate;
        self.momentum += other.momentum;
        self.wrench += other.wrench;
    }

    /// `I x`.
    #[inline(always)]
    fn times(&self, x: Twist) -> Wrench {
        Wrench::new(
            self.inertia * x.angular + self.moment.cross(x.linear),
            x.linear * self.mass + x.angular.cross(self.moment),
        )
    }

    /// `I Δa + B Δv`. `B` reads only the angular part of `Δv`.
    #[inline(always)]
    fn response(&self, change: &Change) -> Wrench {
        let spin = change.spin;
        let torque = self.inertia_rate * spin + spin.cross(self.momentum.angular);
        self.times(change.acceleration) + Wrench::new(torque, spin.cross(self.momentum.linear) * 2.0)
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
    /// Each link's twist and spatial acceleration.
    motions: Vec<(Twist, Twist)>,
    /// From the tree's reference point to each link's origin.
    origins: Vec<Vec3>,
    subtrees: Vec<Subtree>,
    freedoms: Vec<Freedom>,
    /// For each entry of `v`. Only joints whose axes depend on `q` have any.
    bends: Vec<Bend>,
    q: Vec<Dual>,
}

impl Rigid {
    pub fn new(model: &Model) -> Self {
        let change = Change { spin: Vec3::ZERO, acceleration: Twist::ZERO };
        let curved = model.links.iter().any(|link| link.path == Path::General);
        Self {
            motions: model.per_link((Twist::ZERO, Twist::translation(-model.gravity))),
            origins: model.per_link(Vec3::ZERO),
            subtrees: model.per_link(Subtree::ZERO),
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
    pub fn sweep(&mut self, model: &Model, frames: &Frames, q: &[f64], v: &[f64], a: &[f64]) {
        for (index, link) in model.links.iter().enumerate() {
            let frame = &frames.links[index];
            let origin = if link.parent == model.world() {
                Vec3::ZERO
            } else {
                self.origins[link.parent] + frame.offset
            };
            let (carrying, carrying_acceleration) = self.motions[link.parent];
            let (mut twist, mut acceleration) = (carrying, carrying_acceleration);
            for k in link.freedoms() {
                let axis = frames.axes[k].motion_at(-origin);
                self.freedoms[k].axis = axis;
                twist += axis * v[k];
                acceleration += axis * a[k];
            }
            acceleration += carrying.bracket(twist);
            let curved = link.path == Path::General;
            if curved {
                self.bend(model, link, &Pose::new(frame.rotation, origin), q, v);
            }
            for j in link.freedoms() {
                let axis = self.freedoms[j].axis;
                let mut by_q = (carrying.bracket(axis), carrying_acceleration.bracket(axis));
                let mut by_v = (carrying + twist).bracket(axis);
                if curved {
                    let (bend, mut joint_change) = (&self.bends[j], Twist::ZERO);
                    for k in link.freedoms() {
                        joint_change += bend.columns[k - link.v] * v[k];
                        by_q.1 += bend.columns[k - link.v] * a[k];
                        by_v += self.bends[k].columns[j - link.v] * v[k];
                    }
                    by_q = (by_q.0 + joint_change, by_q.1 + bend.bias + twist.bracket(joint_change));
                    by_v += joint_change;
                    acceleration += joint_change * v[j];
                }
                self.freedoms[j].by_q =
                    Change { spin: by_q.0.angular, acceleration: by_q.1 + carrying.bracket(by_q.0) };
                self.freedoms[j].by_v = Change { spin: axis.angular, acceleration: by_v };
            }
            self.subtrees[index] = Subtree::body(
                link.mass,
                origin + frame.com,
                frame.central_inertia(link),
                twist,
                acceleration,
            );
            (self.origins[index], self.motions[index]) = (origin, (twist, acceleration));
        }
    }

    /// Differentiates a joint's motion along each of its coordinates. `pose` is its link's.
    fn bend(&mut self, model: &Model, link: &Link, pose: &Pose, q: &[f64], v: &[f64]) {
        let mut rates = [Dual::ZERO; MAX_FREEDOMS];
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
        let nv = model.nv;
        for (index, link) in model.links.iter().enumerate().rev() {
            let subtree = self.subtrees[index];
            for k in link.freedoms() {
                let own = &self.freedoms[k];
                let (momentum, sensitivity) = (subtree.times(own.axis), subtree.sensitivity(own.axis));
                let felt = |change: &Change| momentum.dot(change.acceleration) + sensitivity.dot(change.spin);
                let (line, row) = mass.row_mut(k);
                // What the joints nearer the root feel of a change here. The subtree's wrench turns with it.
                let moved = subtree.response(&own.by_q) + carried(own.axis, subtree.wrench);
                let hastened = subtree.response(&own.by_v);
                for (&j, entry) in line.iter().zip(row) {
                    let other = &self.freedoms[j];
                    *entry = momentum.dot(other.axis);
                    if !link.freedoms().contains(&j) {
                        (by_q[k * nv + j], by_v[k * nv + j]) = (-felt(&other.by_q), -felt(&other.by_v));
                        (by_q[j * nv + k], by_v[j * nv + k]) =
                            (-other.axis.dot(moved), -other.axis.dot(hastened));
                    }
                }
                for j in link.freedoms() {
                    (by_q[k * nv + j], by_v[k * nv + j]) =
                        (-felt(&self.freedoms[j].by_q), -felt(&self.freedoms[j].by_v));
                    if link.path == Path::General {
                        by_q[k * nv + j] -= self.bends[j].columns[k - link.v].dot(subtree.wrench);
                    }
                }
            }
            self.subtrees[link.parent].absorb(&subtree);
        }
    }
}
