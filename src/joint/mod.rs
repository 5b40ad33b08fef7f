//! Joints: the motion of a child frame in a parent frame, and the passive elements on its coordinates.

mod chart;

use std::sync::Arc;

pub use chart::Chart;

use crate::real::Real;
use crate::spatial::{Mat3, Pose, Quat, Twist, Vec3};

/// A joint has at most this many velocity coordinates.
pub const MAX_FREEDOMS: usize = 6;

/// A joint at one position and velocity. Twists are in the child's joint frame.
#[derive(Clone, Copy, Debug)]
pub struct Motion<T = f64> {
    /// `G(q)`: the child's joint frame in the parent's.
    pub pose: Pose<T>,
    /// The columns of `S(q)`. Those past `nv` are zero.
    pub columns: [Twist<T>; MAX_FREEDOMS],
    /// `dS/dt · v`.
    pub bias: Twist<T>,
}

/// The geometry of a joint.
#[derive(Clone, Debug)]
pub enum Kind {
    Fixed,
    /// About a unit axis.
    Hinge(Vec3),
    /// Along a unit axis.
    Slider(Vec3),
    Ball,
    Free,
}

impl Kind {
    /// The blocks of the joint's coordinates, in order.
    pub fn charts(&self) -> Vec<Chart> {
        match self {
            Self::Fixed => vec![],
            Self::Hinge(_) | Self::Slider(_) => vec![Chart::Line],
            Self::Ball => vec![Chart::Rotation],
            Self::Free => vec![Chart::Rigid],
        }
    }

    pub fn nq(&self) -> usize {
        self.charts().iter().map(|chart| chart.nq()).sum()
    }

    pub fn nv(&self) -> usize {
        self.charts().iter().map(|chart| chart.nv()).sum()
    }

    /// For each velocity coordinate, the range over which a spline defines it. Others are unbounded.
    pub fn domain(&self) -> Vec<[f64; 2]> {
        vec![[f64::NEG_INFINITY, f64::INFINITY]; self.nv()]
    }

    /// The axis of a plain hinge, for which the kernels have a short path.
    pub fn hinge_axis(&self) -> Option<Vec3> {
        if let Self::Hinge(axis) = self { Some(*axis) } else { None }
    }

    /// Whether this is a plain ball joint, for which the kernels have a short path.
    pub fn is_ball(&self) -> bool {
        matches!(self, Self::Ball)
    }

    /// `q` and `v` start at this joint's coordinates and may be longer.
    pub fn motion<T: Real>(&self, q: &[T], _v: &[T]) -> Motion<T> {
        let mut motion = Motion { pose: Pose::IDENTITY, columns: [Twist::ZERO; 6], bias: Twist::ZERO };
        let axes = Mat3::IDENTITY.columns();
        match self {
            Self::Fixed => {}
            Self::Hinge(axis) => {
                motion.pose.rotation = Mat3::exp(axis.lift() * q[0]);
                motion.columns[0].angular = axis.lift();
            }
            Self::Slider(axis) => {
                motion.pose.translation = axis.lift() * q[0];
                motion.columns[0].linear = axis.lift();
            }
            Self::Ball => {
                motion.pose.rotation = Quat::from_slice(q).matrix();
                motion.columns[..3].copy_from_slice(&axes.map(Twist::rotation));
            }
            Self::Free => {
                motion.pose = Pose::new(Quat::from_slice(&q[3..]).matrix(), Vec3::from_slice(q));
                motion.columns[..3].copy_from_slice(&axes.map(Twist::rotation));
                motion.columns[3..].copy_from_slice(&axes.map(Twist::translation));
            }
        }
        motion
    }
}

/// Limits of a ball joint, in radians. The rotation is a swing of the z axis after a twist about it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cone {
    /// The largest angle between the child's and the parent's `axis`.
    pub swing: f64,
    /// The range of the twist about `axis`.
    pub twist: [f64; 2],
    /// A unit vector in the joint frame.
    pub axis: Vec3,
}

/// A joint with its passive elements. Vectors have one entry per velocity coordinate unless stated.
#[derive(Clone, Debug)]
pub struct Joint {
    pub kind: Arc<Kind>,
    pub stiffness: Vec<f64>,
    pub damping: Vec<f64>,
    pub armature: Vec<f64>,
    /// The torque or force of dry friction.
    pub friction: Vec<f64>,
    /// Infinite where there is none, and always on a block that has a quaternion.
    pub limits: Vec<[f64; 2]>,
    /// Only on a joint whose one block is a [`Chart::Rotation`].
    pub cone: Option<Cone>,
    /// `None` is a hard stop.
    pub limit_stiffness: Option<f64>,
    pub locked: Vec<bool>,
    /// Where the springs are slack, `nq` long.
    pub rest: Vec<f64>,
    /// Where a run starts, `nq` long.
    pub neutral: Vec<f64>,
}

impl Joint {
    /// A joint without passive elements.
    pub fn new(kind: Kind) -> Self {
        let nv = kind.nv();
        let neutral: Vec<f64> = kind.charts().iter().flat_map(|chart| chart.origin()).copied().collect();
        Self {
            kind: Arc::new(kind),
            stiffness: vec![0.0; nv],
            damping: vec![0.0; nv],
            armature: vec![0.0; nv],
            friction: vec![0.0; nv],
            limits: vec![[f64::NEG_INFINITY, f64::INFINITY]; nv],
            cone: None,
            limit_stiffness: None,
            locked: vec![false; nv],
            rest: neutral.clone(),
            neutral,
        }
    }
}
