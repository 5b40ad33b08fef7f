//! The composite-rigid-body algorithm.

use crate::apart;
use crate::kinematics::Frames;
use crate::model::Model;
use crate::real::Real;
use crate::spatial::{Sym3, Twist, Vec3, Wrench};

/// A subtree taken as one rigid body, about the origin of its first link.
#[derive(Clone, Copy, Debug)]
struct Composite<T> {
    mass: T,
    /// The mass times the centre of mass.
    moment: Vec3<T>,
    inertia: Sym3<T>,
}

impl<T: Real> Composite<T> {
    /// Adds `other`, which is about the point at `offset`.
    #[inline(always)]
    fn absorb(&mut self, other: &Self, offset: Vec3<T>) {
        let moment = other.moment + offset * other.mass;
        self.mass += other.mass;
        self.moment += moment;
        // Neither term is symmetric, but their sum is, so its upper triangle is the sum of theirs.
        self.inertia += other.inertia + Sym3::across(moment, offset) + Sym3::across(offset, other.moment);
    }

    #[inline(always)]
    fn momentum(&self, twist: Twist<T>) -> Wrench<T> {
        Wrench::new(
            self.inertia * twist.angular + self.moment.cross(twist.linear),
            twist.linear * self.mass + twist.angular.cross(self.moment),
        )
    }
}

/// Scratch for the mass matrix.
#[derive(Clone, Debug)]
pub struct MassMatrix<T = f64> {
    frames: Frames<T>,
    composites: Vec<Composite<T>>,
}

impl<T: Real> MassMatrix<T> {
    pub fn new(model: &Model) -> Self {
        let nothing = Composite { mass: T::ZERO, moment: Vec3::ZERO, inertia: Sym3::ZERO };
        Self { frames: Frames::new(model), composites: model.per_link(nothing) }
    }

    /// Writes the entries that the tree does not make zero into `matrix`, `nv` by `nv`. Armature is included.
    pub fn compute(&mut self, model: &Model, q: &[T], matrix: &mut [T]) {
        self.frames.place(model, q);
        apart!(T, self.sweep_in(model, matrix));
    }

    #[inline(always)]
    fn sweep_in(&mut self, model: &Model, matrix: &mut [T]) {
        let nv = model.nv;
        let Frames { links: frames, axes, .. } = &self.frames;
        for (index, link) in model.links.iter().enumerate() {
            let (frame, mass) = (&frames[index], T::of(link.mass));
            let moment = frame.com * mass;
            let inertia = frame.central_inertia(link) + Sym3::across(moment, frame.com);
            self.composites[index] = Composite { mass, moment, inertia };
        }
        for (index, link) in model.links.iter().enumerate().rev() {
            let composite = self.composites[index];
            for row in link.freedoms() {
                let mut wrench = composite.momentum(axes[row]);
                let (mut ancestor, mut columns) = (index, link.v..row + 1);
                loop {
                    for column in columns {
                        let entry = axes[column].dot(wrench);
                        matrix[row * nv + column] = entry;
                        matrix[column * nv + row] = entry;
                    }
                    wrench = wrench.force_from(frames[ancestor].offset);
                    ancestor = model.links[ancestor].parent;
                    let Some(next) = model.links.get(ancestor) else { break };
                    columns = next.freedoms();
                }
                matrix[row * nv + row] += T::of(model.armature[row]);
            }
            if link.parent != model.world() {
                self.composites[link.parent].absorb(&composite, frames[index].offset);
            }
        }
    }
}
