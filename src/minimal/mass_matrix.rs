//! The composite-rigid-body algorithm, in the segments' own frames: there a hinge's entries need no product.

use super::newton_euler::for_each_share;
use crate::apart;
use crate::joint::MAX_FREEDOMS;
use crate::kinematics::Angles;
use crate::model::{Linkage, Model, Mover, Segment};
use crate::real::Real;
use crate::spatial::{Angle, Solid, Twist, Vec3, Wrench};

/// Scratch for the mass matrix.
#[derive(Clone, Debug)]
pub struct MassMatrix<T = f64> {
    angles: Angles<T>,
    columns: Vec<Twist<T>>,
    /// By level: a segment's children and all beyond them, taken as one rigid body.
    beyond: Vec<Solid<T>>,
    /// For each of [`Linkage::freedoms`], the momentum that a unit rate of it gives its subtree, in the frame of the
    /// segment that the sweep has carried it to.
    momenta: Vec<Wrench<T>>,
}

impl<T: Real> MassMatrix<T> {
    pub fn new(model: &Model) -> Self {
        let linkage = model.linkage();
        Self {
            angles: Angles::new(linkage),
            columns: linkage.columns(),
            beyond: vec![Solid::ZERO; linkage.levels],
            momenta: vec![Wrench::ZERO; model.nv],
        }
    }

    /// Writes the entries that the tree does not make zero into `matrix`, `nv` by `nv`. Armature is included.
    pub fn compute(&mut self, model: &Model, q: &[T], matrix: &mut [T]) {
        let linkage = model.linkage();
        apart!(T, {
            self.angles.update(&linkage.hinges, q);
            for segment in linkage.segments.iter().rev() {
                match segment.mover {
                    Mover::Hinge(hinge) => self.visit_hinge(linkage, segment, self.angles.get(hinge), matrix),
                    _ => apart!(T, self.visit_other(linkage, segment, q, matrix)),
                }
            }
            for (freedom, &armature) in model.armature.iter().enumerate() {
                matrix[freedom * (model.nv + 1)] += T::of(armature);
            }
        })
    }

    #[inline(always)]
    fn visit_hinge(&mut self, linkage: &Linkage, segment: &Segment, angle: Angle<T>, matrix: &mut [T]) {
        let (subtree, nv) = (self.subtree(segment), linkage.freedoms.len());
        let (tilt, offset, is_root) = (segment.tilt.clone(), segment.offset.lift(), segment.is_root());
        let momenta = &mut self.momenta[segment.span.clone()];
        momenta[0] =
            Wrench::new(subtree.inertia.full().z, Vec3::new(-subtree.moment.y, subtree.moment.x, T::ZERO));
        for (&other, momentum) in linkage.freedoms[segment.span.clone()].iter().zip(momenta) {
            matrix[segment.v * nv + other] = momentum.angular.z;
            matrix[other * nv + segment.v] = momentum.angular.z;
            if !is_root {
                *momentum = tilt.to_parent(angle, *momentum).force_from(offset);
            }
        }
        if !is_root {
            self.pass(segment, tilt.to_parent(angle, subtree).moved_from(offset));
        }
    }

    #[inline(always)]
    fn visit_other(&mut self, linkage: &Linkage, segment: &Segment, q: &[T], matrix: &mut [T]) {
        let (subtree, nv) = (self.subtree(segment), linkage.freedoms.len());
        let mut pose = None;
        if segment.is_general() || !segment.is_root() {
            pose = Some(segment.place(q, &[T::ZERO; MAX_FREEDOMS], &mut self.columns).0);
        }
        let momenta = &mut self.momenta[segment.span.clone()];
        for (momentum, column) in momenta.iter_mut().zip(&self.columns[segment.freedoms()]) {
            *momentum = subtree.momentum(*column);
        }
        for (&other, momentum) in linkage.freedoms[segment.span.clone()].iter().zip(&*momenta) {
            for_each_share(
                segment,
                &self.columns,
                *momentum,
                #[inline(always)]
                |k, share| {
                    matrix[other * nv + segment.v + k] = share;
                    matrix[(segment.v + k) * nv + other] = share;
                },
            );
        }
        if let (Some(pose), false) = (pose, segment.is_root()) {
            for momentum in momenta {
                *momentum = pose.coadjoint(*momentum);
            }
            self.pass(segment, subtree.rotated(&pose.rotation).moved_from(pose.translation));
        }
    }

    #[inline(always)]
    fn subtree(&self, segment: &Segment) -> Solid<T> {
        if segment.is_leaf { segment.solid.lift() } else { segment.solid.lift() + self.beyond[segment.level] }
    }

    #[inline(always)]
    fn pass(&mut self, segment: &Segment, subtree: Solid<T>) {
        let sum = &mut self.beyond[segment.parent_level];
        *sum = if segment.level == segment.parent_level { subtree } else { *sum + subtree };
    }
}
