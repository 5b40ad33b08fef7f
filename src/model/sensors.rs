//! Markers and sensors: named places on a skeleton, and what is measured there. Neither acts on the motion.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::{Model, Site};
use crate::error::Result;
use crate::fail;
use crate::shape::Shape;
use crate::spatial::{Axis, Mat3, Pose};

#[derive(Clone, Debug, Default)]
pub struct Probes {
    /// Each with its body's axes, and its own axes in those.
    pub markers: HashMap<String, (Site, Mat3)>,
    pub sensors: Vec<Sensor>,
}

#[derive(Clone, Debug)]
pub struct Sensor {
    pub reading: Reading,
    /// No entry is larger in size.
    pub cutoff: f64,
}

#[derive(Clone, Debug)]
pub enum Reading {
    /// Of the first site, as seen from the second.
    Motion(Motion, [Site; 2]),
    /// In the axes of the second site.
    Inertial(Inertial, [Site; 2]),
    /// The normal forces on the site's link, within a zone in the site's frame if there is one.
    Touch(Site, Option<Arc<Shape>>),
    /// Entries of `q`, and of `v`.
    Positions(Range<usize>),
    Velocities(Range<usize>),
    /// Of a link and all that it carries, in world axes.
    Subtree(Total, Range<usize>),
}

#[derive(Clone, Copy, Debug)]
pub enum Motion {
    Position,
    Orientation,
    Axis(Axis),
    LinearVelocity,
    AngularVelocity,
}

/// What is measured against the world, whatever the axes.
#[derive(Clone, Copy, Debug)]
pub enum Inertial {
    LinearVelocity,
    AngularVelocity,
    /// Less gravity.
    LinearAcceleration,
    AngularAcceleration,
    /// Of the link's parent on it, with the torque about the site.
    Force,
    Torque,
}

#[derive(Clone, Copy, Debug)]
pub enum Total {
    Centre,
    Velocity,
    /// About the centre of mass.
    AngularMomentum,
}

impl Reading {
    pub fn width(&self) -> usize {
        match self {
            Self::Motion(Motion::Orientation, _) => 4,
            Self::Touch(..) => 1,
            Self::Positions(entries) | Self::Velocities(entries) => entries.len(),
            _ => 3,
        }
    }

    /// Whether it needs the joints' reactions.
    pub fn is_load(&self) -> bool {
        matches!(self, Self::Inertial(Inertial::Force | Inertial::Torque, _))
    }
}

impl Model {
    /// The frame of the body with this name or else, with its body's axes, that of the marker.
    pub fn body_or_marker(&self, name: &str) -> Result<Site> {
        if let Some(&body) = self.body_by_name.get(name) {
            return Ok(self.body_sites[body]);
        }
        match self.probes.markers.get(name) {
            Some((site, _)) if site.link == self.world() => {
                fail!(Input, "marker '{name}' is fixed in the world; expected one on a body")
            }
            Some(&(site, _)) => Ok(site),
            None => self.site(Some(name), Pose::IDENTITY),
        }
    }

    /// The frame at `pose` in that of a body or else a marker, with the marker's own axes, or in the world.
    pub fn mount(&self, name: Option<&str>, pose: Pose) -> Result<Site> {
        let marker = name.filter(|name| !self.body_by_name.contains_key(*name));
        match marker.and_then(|name| self.probes.markers.get(name)) {
            Some(&(site, axes)) => Ok(Site { pose: site.pose * Pose::from_rotation(axes) * pose, ..site }),
            None => self.site(name, pose),
        }
    }

    /// A link and those that it carries.
    pub fn subtree(&self, link: usize) -> Range<usize> {
        let is_inside = |later: &usize| (link..self.world()).contains(&self.links[*later].parent);
        link..link + 1 + (link + 1..self.world()).take_while(is_inside).count()
    }
}
