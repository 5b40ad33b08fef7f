//! A joint's geometry together with the passive elements on its coordinates.

use std::sync::Arc;

use super::{Chart, Cone, Kind};
use crate::error::Result;
use crate::fail;
use crate::spatial::Quat;
use crate::spline::Function;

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
    /// If not, the limits bound only posing.
    pub stops: bool,
    /// Passive torques, each with the index of its coordinate, which is not in a quaternion.
    pub torques: Vec<(usize, Function)>,
    pub locked: Vec<bool>,
    /// Where the springs are slack, `nq` long.
    pub rest: Vec<f64>,
    /// Where a run starts, `nq` long.
    pub neutral: Vec<f64>,
}

impl Joint {
    /// A joint without passive elements.
    pub fn new(kind: Kind) -> Self {
        Self::sharing(Arc::new(kind))
    }

    /// [`Self::new`] for a geometry that other joints use too.
    pub fn sharing(kind: Arc<Kind>) -> Self {
        let nv = kind.nv();
        let neutral = kind.origin_in_range();
        Self {
            kind,
            stiffness: vec![0.0; nv],
            damping: vec![0.0; nv],
            armature: vec![0.0; nv],
            friction: vec![0.0; nv],
            limits: vec![[f64::NEG_INFINITY, f64::INFINITY]; nv],
            cone: None,
            limit_stiffness: None,
            stops: true,
            torques: Vec::new(),
            locked: vec![false; nv],
            rest: neutral.clone(),
            neutral,
        }
    }

    /// Sets the neutral position to `default`, else to zero or the identity moved into the joint's range,
    /// and in either case moved into its limits.
    pub fn set_neutral(&mut self, default: Option<Vec<f64>>) {
        let mut neutral = default.unwrap_or_else(|| self.kind.origin_in_range());
        for (chart, at_q, at_v) in self.kind.blocks() {
            if chart == Chart::Line {
                neutral[at_q] = neutral[at_q].clamp(self.limits[at_v][0], self.limits[at_v][1]);
            }
        }
        if let Some(cone) = &self.cone {
            neutral = cone.clamp(Quat::from_slice(&neutral)).to_array().to_vec();
        }
        self.neutral = neutral;
    }

    /// Refuses limits that the coordinates cannot have.
    pub fn check_limits(&self) -> Result<()> {
        for (chart, _, at_v) in self.kind.blocks() {
            for k in at_v..at_v + chart.nv() {
                let [low, high] = self.limits[k];
                if low > high || low == f64::INFINITY || high == f64::NEG_INFINITY {
                    fail!(
                        Model,
                        "limits must be (low, high), but those of coordinate {k} are ({low}, {high})"
                    );
                }
                if chart != Chart::Line && (low.is_finite() || high.is_finite()) {
                    fail!(
                        Model,
                        "coordinate {k} belongs to a quaternion and cannot have the limits ({low}, {high}); \
                         a ball takes a Cone, and sliders and hinges in a Series take ranges"
                    );
                }
            }
        }
        if self.cone.is_some() && self.kind.charts() != [Chart::Rotation] {
            fail!(
                Model,
                "a Cone limits only a joint whose coordinates are one Ball's; others take (low, high)"
            );
        }
        Ok(())
    }
}
