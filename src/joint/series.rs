//! Joints one after another with no mass between them, each perhaps inverted.

use std::sync::Arc;

use super::{Chart, Course, Extent, Geometry, Kind, MAX_FREEDOMS, Motion};
use crate::error::Result;
use crate::fail;
use crate::real::Real;
use crate::spatial::{Mat3, Pose, Twist};
use crate::spline::{Product, Screw};

#[derive(Clone, Debug)]
struct Part {
    /// Never a series.
    kind: Arc<Kind>,
    inverted: bool,
    at_q: usize,
    at_v: usize,
    nv: usize,
}

#[derive(Clone, Debug)]
pub struct Series {
    /// From the parent to the child. Inverting reverses this order, but not that of the coordinates.
    parts: Vec<Part>,
    charts: Vec<Chart>,
}

impl Series {
    /// The product of `kinds`, from the parent to the child, with their coordinates in that order.
    pub fn new(kinds: &[Arc<Kind>]) -> Result<Self> {
        let (mut parts, mut charts, mut nq, mut nv) = (Vec::new(), Vec::new(), 0, 0);
        for kind in kinds {
            let shifted = |part: Part| Part { at_q: part.at_q + nq, at_v: part.at_v + nv, ..part };
            parts.extend(Self::parts_of(kind).into_iter().map(shifted));
            charts.extend(kind.charts());
            (nq, nv) = (nq + kind.nq(), nv + kind.nv());
        }
        if nv > MAX_FREEDOMS {
            fail!(Model, "a joint has at most {MAX_FREEDOMS} freedoms, but the parts have {nv}");
        }
        Ok(Self { parts, charts })
    }

    /// The joint whose pose at the same coordinates is the inverse of `kind`'s.
    pub fn inverse_of(kind: &Arc<Kind>) -> Self {
        let flipped = |part: Part| Part { inverted: !part.inverted, ..part };
        Self { parts: Self::parts_of(kind).into_iter().rev().map(flipped).collect(), charts: kind.charts() }
    }

    pub(super) fn first_part(&self) -> Option<Self> {
        let last = self.parts.iter().position(|part| part.nv > 0)?;
        let (Part { at_v, kind, .. }, parts) = (&self.parts[last], self.parts[..=last].to_vec());
        // Constant parts read no coordinates, wherever theirs would start.
        let parts = parts.into_iter().map(|part| Part { at_q: 0, at_v: 0, ..part }).collect();
        (*at_v == 0 && kind.charts().len() < self.charts.len()).then(|| Self { parts, charts: kind.charts() })
    }

    /// Whether it has only hinges, sliders and constant poses, none of them inverted.
    #[inline(always)]
    pub(super) fn is_stack(&self) -> bool {
        let is_plain = |part: &Part| part.nv == 0 || matches!(*part.kind, Kind::Hinge(_) | Kind::Slider(_));
        self.parts.iter().all(|part| !part.inverted && is_plain(part))
    }

    /// From the parent to the child, each part with where its coordinates start in the joint's `q` and `v`.
    pub(super) fn parts(&self) -> impl Iterator<Item = (&Kind, usize, usize)> {
        self.parts.iter().map(|part| (&*part.kind, part.at_q, part.at_v))
    }

    /// [`Kind::place_stack`], which goes from the parent to the child.
    #[inline(always)]
    pub(super) fn place_stack<T: Real>(&self, base: Mat3<T>, q: &[T], axes: &mut [Twist<T>]) -> Pose<T> {
        let mut pose = Pose::from_rotation(base);
        for part in &self.parts {
            match *part.kind {
                Kind::Hinge(axis) => {
                    let (along, (sine, cosine)) = (pose.rotation * axis.lift(), q[part.at_q].sine_cosine());
                    axes[part.at_v] = Twist::new(along, pose.translation.cross(along));
                    pose.rotation = pose.rotation * Screw::rotation(axis.lift(), sine, T::ONE - cosine);
                }
                Kind::Slider(axis) => {
                    let along = pose.rotation * axis.lift();
                    axes[part.at_v] = Twist::translation(along);
                    pose.translation += along * q[part.at_q];
                }
                _ => pose = pose * part.kind.pose::<f64>(&[]).lift(),
            }
        }
        for axis in axes {
            *axis = axis.motion_at(pose.translation);
        }
        pose
    }

    fn parts_of(kind: &Arc<Kind>) -> Vec<Part> {
        match &**kind {
            Kind::Series(series) => series.parts.clone(),
            _ => vec![Part { kind: kind.clone(), inverted: false, at_q: 0, at_v: 0, nv: kind.nv() }],
        }
    }
}

impl Geometry for Series {
    fn charts(&self) -> &[Chart] {
        &self.charts
    }

    #[inline(always)]
    fn motion<T: Real>(&self, q: &[T], v: &[T]) -> Motion<T> {
        let (mut product, mut columns) = (Product::IDENTITY, [Twist::ZERO; MAX_FREEDOMS]);
        for part in self.parts.iter().rev() {
            let own = part.kind.motion_of_part(&q[part.at_q..], &v[part.at_v..]);
            // The twists of an inverted part are in the frame on its parent's side, and point backwards.
            let mut sign = T::ONE;
            if part.inverted {
                product.pose = own.pose.inverse() * product.pose;
                sign = -sign;
            }
            let mut velocity = Twist::ZERO;
            for k in 0..part.nv {
                columns[part.at_v + k] = product.carry(own.columns[k]) * sign;
                velocity += columns[part.at_v + k] * v[part.at_v + k];
            }
            product.add_motion(velocity, product.carry(own.bias) * sign);
            if !part.inverted {
                product.pose = own.pose * product.pose;
            }
        }
        Motion { pose: product.pose, columns, bias: product.bias }
    }

    #[inline(always)]
    fn pose<T: Real>(&self, q: &[T]) -> Pose<T> {
        let mut pose = Pose::IDENTITY;
        for part in self.parts.iter().rev() {
            let own = part.kind.pose(&q[part.at_q..]);
            pose = if part.inverted { own.inverse() } else { own } * pose;
        }
        pose
    }

    fn course(&self) -> Course {
        let of_part =
            |part: &Part| if part.inverted { part.kind.course().inverted() } else { part.kind.course() };
        self.parts.iter().map(of_part).fold(Course::STILL, Course::then)
    }

    fn extent(&self, coordinate: usize) -> Extent {
        let owner = self.parts.iter().find(|part| (part.at_v..part.at_v + part.nv).contains(&coordinate));
        owner.map_or(Extent::UNBOUNDED, |part| part.kind.extents().swap_remove(coordinate - part.at_v))
    }
}
