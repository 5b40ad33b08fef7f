//! The tree of what moves, for the kernels that answer one question about one state.
//!
//! Links that are fixed to each other are one segment, and those that are fixed to the world are none. A series
//! of hinges and sliders has a segment for each, all but the last without mass.
//!
//! A hinge's frame may turn about its axis and slide along it. It is put where the fewest operations lead
//! to the next.

mod build;

use std::ops::Range;
use std::sync::Arc;

use super::Site;
use crate::joint::Kind;
use crate::real::Real;
use crate::spatial::{Angle, Axis, Mat3, Pose, Quat, Solid, Turn, Twist, Vec3, Wrench};

/// How a segment moves in its parent.
#[derive(Clone, Debug)]
#[repr(u8)]
pub enum Mover {
    /// About z. It has this place among [`Linkage::hinges`].
    Hinge(usize),
    /// Along z.
    Slider,
    Ball,
    Free,
    General(Arc<Kind>),
}

/// Where a hinge's axis points in its parent's frame.
#[derive(Clone, Debug, PartialEq)]
#[repr(u8)]
pub enum Tilt {
    X,
    Y,
    Z,
    /// z, turned about x and then perhaps about z.
    Oblique(Angle, Option<Angle>),
}

impl Tilt {
    /// From the axes of a hinge at this `angle` to those of its parent.
    #[inline(always)]
    pub fn to_parent<T: Real, V: Turn<T>>(&self, angle: Angle<T>, value: V) -> V {
        self.lean(value.about_z(angle))
    }

    /// What [`Self::to_parent`] does after the turn about z.
    #[inline(always)]
    pub fn lean<T: Real, V: Turn<T>>(&self, value: V) -> V {
        match self {
            Self::X => value.cycled(),
            Self::Y => value.cycled_back(),
            Self::Z => value,
            Self::Oblique(tilt, spin) => {
                let value = value.about_x(tilt.lift());
                if let Some(spin) = spin { value.about_z(spin.lift()) } else { value }
            }
        }
    }

    /// The inverse of [`Self::to_parent`].
    #[inline(always)]
    pub fn to_child<T: Real, V: Turn<T>>(&self, angle: Angle<T>, value: V) -> V {
        let value = match self {
            Self::X => value.cycled_back(),
            Self::Y => value.cycled(),
            Self::Z => value,
            Self::Oblique(tilt, spin) => {
                let value = if let Some(spin) = spin { value.about_z(spin.reversed().lift()) } else { value };
                value.about_x(tilt.reversed().lift())
            }
        };
        value.about_z(angle.reversed())
    }
}

/// A joint with freedoms, and all that it carries up to the next such joints.
#[derive(Clone, Debug)]
pub struct Segment {
    /// An earlier segment, or [`Linkage::world`].
    pub parent: usize,
    /// Where the joint's coordinates start in `q` and in `v`.
    pub q: usize,
    pub v: usize,
    pub nv: usize,
    pub mover: Mover,
    /// From the parent's origin to the frame that the joint moves from, in the parent's axes.
    pub offset: Vec3,
    /// Which entries of `offset` are not zero. Most hinges have only one or two.
    pub shifts: [bool; 3],
    /// Of a hinge.
    pub tilt: Tilt,
    /// Of any other joint: the axes that it moves from, unless they are the parent's.
    pub rotation: Option<Mat3>,
    /// In the segment's frame, about its origin.
    pub solid: Solid,
    /// A sweep keeps what it passes along in a stack, which stays in the cache. A last child takes its parent's level,
    /// any other the next one, and the world has level zero to itself.
    pub level: usize,
    pub parent_level: usize,
    pub is_leaf: bool,
    /// The part of [`Linkage::freedoms`] that belongs to its subtree, its own first.
    pub span: Range<usize>,
}

impl Segment {
    /// The joint's entries of `v`.
    #[inline(always)]
    pub fn freedoms(&self) -> Range<usize> {
        self.v..self.v + self.nv
    }

    #[inline(always)]
    pub fn is_root(&self) -> bool {
        self.parent_level == 0
    }

    #[inline(always)]
    pub fn is_general(&self) -> bool {
        matches!(self.mover, Mover::General(_))
    }

    /// Calls `shift(axis, distance)` for each entry of the offset that is not zero.
    #[inline(always)]
    pub fn for_each_shift<T: Real>(&self, mut shift: impl FnMut(Axis, T)) {
        if self.shifts[0] {
            shift(Axis::X, T::of(self.offset.x));
        }
        if self.shifts[1] {
            shift(Axis::Y, T::of(self.offset.y));
        }
        if self.shifts[2] {
            shift(Axis::Z, T::of(self.offset.z));
        }
    }

    /// `sum + offset × vector`.
    #[inline(always)]
    pub fn add_moment<T: Real>(&self, mut sum: Vec3<T>, vector: Vec3<T>) -> Vec3<T> {
        self.for_each_shift(
            #[inline(always)]
            |axis, distance: T| {
                let Vec3 { x, y, z } = vector * distance;
                sum = match axis {
                    Axis::X => Vec3::new(sum.x, sum.y - z, sum.z + y),
                    Axis::Y => Vec3::new(sum.x + z, sum.y, sum.z - x),
                    Axis::Z => Vec3::new(sum.x - y, sum.y + x, sum.z),
                };
            },
        );
        sum
    }

    /// A wrench of a hinge at this `angle`, in its parent's frame.
    #[inline(always)]
    pub fn carry<T: Real>(&self, angle: Angle<T>, wrench: Wrench<T>) -> Wrench<T> {
        let Wrench { angular, linear } = self.tilt.to_parent(angle, wrench);
        Wrench::new(self.add_moment(angular, linear), linear)
    }

    /// The pose in its parent of a segment that is not on a hinge, and `dS/dt · rates` in its own frame.
    ///
    /// `rates` start at the joint's own coordinates. A general joint writes its entries of `columns`.
    #[inline(always)]
    pub fn place<T: Real>(&self, q: &[T], rates: &[T], columns: &mut [Twist<T>]) -> (Pose<T>, Twist<T>) {
        let (q, mut bias) = (&q[self.q..], Twist::ZERO);
        let mut pose = match &self.mover {
            Mover::Slider => {
                let axes = self.rotation.unwrap_or(Mat3::IDENTITY).lift();
                return (Pose::new(axes, self.offset.lift() + axes.z * q[0]), bias);
            }
            Mover::Free => Pose::new(Quat::from_slice(&q[3..]).matrix(), Vec3::from_slice(q)),
            Mover::General(kind) => {
                let motion = kind.motion(q, rates);
                for (column, own) in columns[self.freedoms()].iter_mut().zip(&motion.columns) {
                    *column = *own;
                }
                bias = motion.bias;
                motion.pose
            }
            Mover::Ball | Mover::Hinge(_) => Pose::from_rotation(Quat::from_slice(q).matrix()),
        };
        if let Some(axes) = &self.rotation {
            pose = Pose::new(axes.lift() * pose.rotation, axes.lift() * pose.translation);
        }
        (Pose::new(pose.rotation, pose.translation + self.offset.lift()), bias)
    }
}

/// A hinge's angle is its entry of `q` plus its `phase`.
#[derive(Clone, Copy, Debug)]
pub struct Hinge {
    pub q: usize,
    pub phase: f64,
}

/// Segments come parents first, each subtree in one run.
#[derive(Clone, Debug)]
pub struct Linkage {
    pub segments: Vec<Segment>,
    pub hinges: Vec<Hinge>,
    /// The entries of `v`, in the order of the segments.
    pub freedoms: Vec<usize>,
    /// The height of a sweep's stack.
    pub levels: usize,
    /// All that is fixed to the world, about its origin.
    pub grounded: Solid,
    /// For each link and then the world, its segment and its frame in that segment's.
    pub anchors: Vec<(usize, Pose)>,
    /// [`Self::locate`] of each body's frame.
    pub body_origins: Vec<(usize, Vec3)>,
}

impl Linkage {
    /// The index that stands for the world among the segments.
    #[inline(always)]
    pub fn world(&self) -> usize {
        self.segments.len()
    }

    /// An array with `value` for each segment and for the world.
    pub fn per_segment<V: Clone>(&self, value: V) -> Vec<V> {
        vec![value; self.segments.len() + 1]
    }

    /// The segment that a site is on, and its origin in that segment's frame.
    #[inline(always)]
    pub fn locate(&self, site: &Site) -> (usize, Vec3) {
        let (segment, pose) = &self.anchors[site.link];
        (*segment, *pose * site.pose.translation)
    }

    /// For each entry of `v`, the twist that it gives its segment in its own frame, unless its joint is general.
    pub fn columns<T: Real>(&self) -> Vec<Twist<T>> {
        let mut columns = vec![Twist::ZERO; self.freedoms.len()];
        for segment in &self.segments {
            let first = match segment.mover {
                Mover::Hinge(_) => 2,
                Mover::Slider => 5,
                _ => 0,
            };
            columns[segment.freedoms()].copy_from_slice(&Twist::UNITS[first..first + segment.nv]);
        }
        columns
    }
}
