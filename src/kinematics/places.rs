//! The segments of a linkage in world axes: all of them, or one branch alone.

use super::Angles;
use crate::joint::MAX_FREEDOMS;
use crate::model::{Hinge, Linkage, Mover, Segment};
use crate::real::Real;
use crate::spatial::{Angle, Mat3, Twist, Vec3};

/// A segment's place. Vectors are in world axes.
#[derive(Clone, Copy, Debug)]
pub struct Place<T = f64> {
    pub rotation: Mat3<T>,
    /// From the parent's origin to this one.
    pub offset: Vec3<T>,
}

#[derive(Clone, Debug)]
pub struct Places<T = f64> {
    /// One for each segment, then the world's.
    pub segments: Vec<Place<T>>,
    /// For each entry of `v`, the twist that it gives its segment relative to the parent, about its own origin.
    pub axes: Vec<Twist<T>>,
    /// The segments of the last branch that was placed, from its tip to its root.
    pub branch: Vec<usize>,
    branch_hinges: Vec<Hinge>,
    angles: Angles<T>,
    columns: Vec<Twist<T>>,
}

impl<T: Real> Places<T> {
    pub fn new(linkage: &Linkage) -> Self {
        Self {
            segments: linkage.per_segment(Place { rotation: Mat3::IDENTITY, offset: Vec3::ZERO }),
            axes: vec![Twist::ZERO; linkage.freedoms.len()],
            branch: Vec::new(),
            branch_hinges: Vec::new(),
            angles: Angles::new(linkage),
            columns: linkage.columns(),
        }
    }

    #[inline(always)]
    pub fn place(&mut self, linkage: &Linkage, q: &[T]) {
        self.angles.update(&linkage.hinges, q);
        for (index, segment) in linkage.segments.iter().enumerate() {
            match segment.mover {
                Mover::Hinge(hinge) => self.place_hinge(index, segment, self.angles.get(hinge)),
                _ => self.place_other(index, segment, q),
            }
        }
    }

    /// Places only the segments from the world to `tip`.
    #[inline(always)]
    pub fn place_branch(&mut self, linkage: &Linkage, q: &[T], tip: usize) {
        if self.branch.first() != Some(&tip) {
            self.choose_branch(linkage, tip);
        }
        self.angles.update(&self.branch_hinges, q);
        let mut hinges = self.branch_hinges.len();
        for depth in (0..self.branch.len()).rev() {
            let index = self.branch[depth];
            let segment = &linkage.segments[index];
            if let Mover::Hinge(_) = segment.mover {
                hinges -= 1;
                self.place_hinge(index, segment, self.angles.get(hinges));
            } else {
                self.place_other(index, segment, q);
            }
        }
    }

    fn choose_branch(&mut self, linkage: &Linkage, mut index: usize) {
        self.branch.clear();
        self.branch_hinges.clear();
        while let Some(segment) = linkage.segments.get(index) {
            self.branch.push(index);
            if let Mover::Hinge(hinge) = segment.mover {
                self.branch_hinges.push(linkage.hinges[hinge]);
            }
            index = segment.parent;
        }
    }

    /// Writes the columns that are not zero of the Jacobian, six rows of `nv`, of a point in a segment's frame.
    #[inline(always)]
    pub fn jacobian(&mut self, linkage: &Linkage, q: &[T], (tip, point): (usize, Vec3), matrix: &mut [T]) {
        self.place_branch(linkage, q, tip);
        let mut lever = self.segments[tip].rotation * point.lift();
        for &index in &self.branch {
            for freedom in linkage.segments[index].freedoms() {
                set_column(matrix, self.axes.len(), freedom, self.axes[freedom].motion_at(lever).to_array());
            }
            lever += self.segments[index].offset;
        }
    }

    /// The twist of a segment relative to its parent. `v` is the whole vector.
    #[inline(always)]
    pub fn joint_twist(&self, segment: &Segment, v: &[T]) -> Twist<T> {
        if let Mover::Hinge(_) = segment.mover {
            return Twist::rotation(self.axes[segment.v].angular * v[segment.v]);
        }
        let mut twist = Twist::ZERO;
        for freedom in segment.freedoms() {
            twist += self.axes[freedom] * v[freedom];
        }
        twist
    }

    #[inline(always)]
    fn place_hinge(&mut self, index: usize, segment: &Segment, angle: Angle<T>) {
        let above = self.segments[segment.parent].rotation;
        // The rows of a rotation are the world's axes in the segment's.
        let [x, y, z] = segment.tilt.to_child(angle, above.transpose().columns());
        let rotation = Mat3 { x, y, z }.transpose();
        // The linear part stays zero.
        self.axes[segment.v].angular = rotation.z;
        self.segments[index] = Place { rotation, offset: above * segment.offset.lift() };
    }

    #[inline(always)]
    fn place_other(&mut self, index: usize, segment: &Segment, q: &[T]) {
        let (pose, _) = segment.place(q, &[T::ZERO; MAX_FREEDOMS], &mut self.columns);
        let mut place = Place { rotation: pose.rotation, offset: pose.translation };
        if !segment.is_root() {
            let above = self.segments[segment.parent].rotation;
            place = Place { rotation: above * place.rotation, offset: above * place.offset };
        }
        self.segments[index] = place;
        let (axes, own) = (&mut self.axes[segment.freedoms()], place.rotation.columns());
        match segment.mover {
            Mover::Slider => axes[0].linear = own[2],
            Mover::General(_) => {
                for (axis, column) in axes.iter_mut().zip(&self.columns[segment.v..]) {
                    *axis = place.rotation * *column;
                }
            }
            _ => {
                for k in 0..3 {
                    axes[k].angular = own[k];
                    if let Some(axis) = axes.get_mut(3 + k) {
                        axis.linear = own[k];
                    }
                }
            }
        }
    }
}

/// Sets a column of a matrix that is stored in rows of `width`.
#[inline(always)]
pub fn set_column<T: Real, const N: usize>(matrix: &mut [T], width: usize, column: usize, entries: [T; N]) {
    for row in 0..N {
        matrix[row * width + column] = entries[row];
    }
}
