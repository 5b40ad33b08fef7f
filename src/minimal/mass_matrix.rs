//! The composite-rigid-body algorithm, in the links' own frames: there a hinge's entries need no product.

use std::ops::Range;

use super::rotation::{Rotation, with_hinge_rotation};
use crate::apart;
use crate::joint::MAX_FREEDOMS;
use crate::kinematics::HingeTurns;
use crate::model::{Link, Model, Path};
use crate::real::Real;
use crate::spatial::{Pose, Quat, Sym3, Twist, Vec3, Wrench};

/// A subtree taken as one rigid body, in the frame of its first link.
#[derive(Clone, Copy, Debug)]
struct Composite<T> {
    /// The mass times the centre of mass.
    moment: Vec3<T>,
    inertia: Sym3<T>,
}

impl<T: Real> Composite<T> {
    #[inline(always)]
    fn momentum(&self, mass: T, twist: Twist<T>) -> Wrench<T> {
        Wrench::new(
            self.inertia * twist.angular + self.moment.cross(twist.linear),
            twist.linear * mass + twist.angular.cross(self.moment),
        )
    }
}

/// What is known of a link's subtree beforehand.
#[derive(Clone, Debug)]
struct Subtree {
    mass: f64,
    /// Its coordinates, counted in the order of the links.
    slots: Range<usize>,
}

/// Scratch for the mass matrix.
#[derive(Clone, Debug)]
pub struct MassMatrix<T = f64> {
    turns: HingeTurns<T>,
    subtrees: Vec<Subtree>,
    /// Each link by itself.
    alone: Vec<Composite<T>>,
    composites: Vec<Composite<T>>,
    /// By slot: the coordinate, and the momentum that a unit rate of it gives its subtree, in the frame of the
    /// link that the sweep has carried it to.
    freedoms: Vec<usize>,
    momenta: Vec<Wrench<T>>,
}

impl<T: Real> MassMatrix<T> {
    pub fn new(model: &Model) -> Self {
        let (mut freedoms, mut subtrees, mut alone) = (Vec::new(), Vec::new(), Vec::new());
        for link in &model.links {
            subtrees.push(Subtree { mass: link.mass, slots: freedoms.len()..freedoms.len() + link.nv });
            freedoms.extend(link.freedoms());
            let moment = link.com * link.mass;
            let inertia = link.inertia + Sym3::across(moment, link.com);
            alone.push(Composite { moment: moment.lift(), inertia: inertia.lift() });
        }
        for (index, link) in model.links.iter().enumerate().rev() {
            let Subtree { mass, slots } = subtrees[index].clone();
            if let Some(parent) = subtrees.get_mut(link.parent) {
                parent.mass += mass;
                parent.slots.end = parent.slots.end.max(slots.end);
            }
        }
        let (turns, momenta) = (HingeTurns::new(model), vec![Wrench::ZERO; model.nv]);
        Self { turns, subtrees, composites: alone.clone(), alone, freedoms, momenta }
    }

    /// Writes the entries that the tree does not make zero into `matrix`, `nv` by `nv`. Armature is included.
    pub fn compute(&mut self, model: &Model, q: &[T], matrix: &mut [T]) {
        self.composites.copy_from_slice(&self.alone);
        apart!(T, {
            self.turns.update(model, q);
            for index in (0..model.links.len()).rev() {
                match &model.links[index] {
                    link if link.path == Path::Hinge => {
                        with_hinge_rotation!(link, self.turns, rotation => self.visit_hinge(index, link, rotation, matrix))
                    }
                    link => apart!(T, self.visit_other(index, link, &q[link.q..], matrix)),
                }
            }
            for (freedom, &armature) in model.armature.iter().enumerate() {
                matrix[freedom * (model.nv + 1)] += T::of(armature);
            }
        })
    }

    #[inline(always)]
    fn visit_hinge(&mut self, index: usize, link: &Link, rotation: impl Rotation<T>, matrix: &mut [T]) {
        let (Composite { moment, inertia }, slots) =
            (self.composites[index], self.subtrees[index].slots.clone());
        let (nv, offset) = (self.freedoms.len(), link.placement.translation.lift());
        self.join_parent(index, link, rotation, offset);
        let own = Wrench::new(inertia.full().z, Vec3::new(-moment.y, moment.x, T::ZERO));
        matrix[link.v * (nv + 1)] = own.angular.z;
        self.momenta[slots.start] = rotation.carry(own, offset);
        let beyond = slots.start + 1..slots.end;
        for (&other, momentum) in self.freedoms[beyond.clone()].iter().zip(&mut self.momenta[beyond]) {
            matrix[link.v * nv + other] = momentum.angular.z;
            matrix[other * nv + link.v] = momentum.angular.z;
            *momentum = rotation.carry(*momentum, offset);
        }
    }

    /// `q` starts at the link's own coordinates.
    #[inline(always)]
    fn visit_other(&mut self, index: usize, link: &Link, q: &[T], matrix: &mut [T]) {
        let (composite, Subtree { mass, slots }) = (self.composites[index], self.subtrees[index].clone());
        let (nv, momenta) = (self.freedoms.len(), &mut self.momenta[slots.clone()]);
        let general = (link.path == Path::General).then(|| link.kind.motion(q, &[T::ZERO; MAX_FREEDOMS]));
        let (pose, columns) = match &general {
            Some(motion) => (motion.pose, &motion.columns),
            None if link.path == Path::Ball => {
                (Pose::from_rotation(Quat::from_slice(q).matrix()), &Twist::UNITS)
            }
            None => (Pose::new(Quat::from_slice(&q[3..]).matrix(), Vec3::from_slice(q)), &Twist::UNITS),
        };
        for (momentum, &column) in momenta.iter_mut().zip(&columns[..link.nv]) {
            *momentum = composite.momentum(T::of(mass), column);
        }
        for (&other, momentum) in self.freedoms[slots.clone()].iter().zip(momenta) {
            let mut entries = momentum.to_array();
            if general.is_some() {
                for (entry, column) in entries.iter_mut().zip(&columns[..link.nv]) {
                    *entry = column.dot(*momentum);
                }
            }
            let (row, own) = (other * nv + link.v, link.nv);
            for k in (0..MAX_FREEDOMS).filter(|&k| k < own) {
                matrix[row + k] = entries[k];
                matrix[(link.v + k) * nv + other] = entries[k];
            }
        }
        if link.parent < self.subtrees.len() {
            let Pose { rotation, translation } = link.placement.lift() * pose;
            self.join_parent(index, link, rotation, translation);
            for momentum in &mut self.momenta[slots] {
                *momentum = rotation.carry(*momentum, translation);
            }
        }
    }

    /// Adds a subtree to that of its parent, in whose frame the link is at `offset`.
    #[inline(always)]
    fn join_parent(&mut self, index: usize, link: &Link, rotation: impl Rotation<T>, offset: Vec3<T>) {
        let (Composite { moment, inertia }, subtree) = (self.composites[index], &self.subtrees[index]);
        let Some(parent) = self.composites.get_mut(link.parent) else { return };
        let turned = rotation.vector(moment);
        let moved = turned + offset * T::of(subtree.mass);
        parent.moment += moved;
        // Neither of the last terms is symmetric, but their sum is, so its upper triangle is the sum of theirs.
        parent.inertia +=
            rotation.inertia(inertia) + (Sym3::across(moved, offset) + Sym3::across(offset, turned));
    }
}
