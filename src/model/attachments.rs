//! What ties bodies and coordinates together besides the joints of the tree.

use std::sync::Arc;

use super::{Model, unknown};
use crate::element::Motor;
use crate::error::Result;
use crate::fail;
use crate::joint::{Chart, Kind};
use crate::spatial::{Pose, Vec3};
use crate::spline::Function;

/// A frame that is fixed on a link, or in the world.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub link: usize,
    /// In the link's frame.
    pub pose: Pose,
}

/// A coordinate that is a plain number, by its index in `q` and in `v`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Coordinate {
    pub q: usize,
    pub v: usize,
}

/// `follower = function(leader)`.
#[derive(Clone, Debug)]
pub struct Coupling {
    pub follower: Coordinate,
    pub leader: Coordinate,
    pub function: Function,
}

/// A joint outside the tree, from the parent frame `ends[0]` to the child frame `ends[1]`.
#[derive(Clone, Debug)]
pub struct Loop {
    pub ends: [Site; 2],
    pub kind: Arc<Kind>,
}

/// A link that does not slip on its parent at the frame that the first part of its joint leads to.
#[derive(Clone, Debug)]
pub struct Rolling {
    pub link: usize,
    /// That first part, whose coordinates are the joint's first.
    pub track: Arc<Kind>,
    /// Orthonormal directions in which the track slides, in its own moving frame.
    pub directions: Vec<Vec3>,
}

impl Model {
    /// The frame at `pose` in the named body's frame, or in the world for `None`.
    pub fn site(&self, body: Option<&str>, pose: Pose) -> Result<Site> {
        let Some(name) = body else { return Ok(Site { link: self.world(), pose }) };
        let frame = self.body_sites[self.body_index(name)?];
        Ok(Site { link: frame.link, pose: frame.pose * pose })
    }

    pub fn coordinate_names(&self) -> impl Iterator<Item = &str> {
        self.bodies.iter().flat_map(|body| &body.coordinate_names).map(String::as_str)
    }

    /// The entry of `v` that has this name.
    pub fn freedom(&self, name: &str) -> Result<usize> {
        match self.freedom_by_name.get(name) {
            Some(&freedom) => Ok(freedom),
            None => unknown("coordinate", name, self.coordinate_names()),
        }
    }

    pub fn coordinate(&self, name: &str) -> Result<Coordinate> {
        let v = self.freedom(name)?;
        let block = self.block_of_freedom(v);
        if block.chart != Chart::Line {
            fail!(
                Input,
                "coordinate '{name}' belongs to a ball or free joint; expected a plain angle or length"
            );
        }
        Ok(Coordinate { q: block.q, v })
    }

    /// Whether any loop, coupling or rolling contact constrains the tree's coordinates.
    pub fn has_closures(&self) -> bool {
        !(self.loops.is_empty() && self.couplings.is_empty() && self.rollings.is_empty())
    }

    /// Makes the child of the named joint roll on its parent.
    pub fn add_rolling(&mut self, name: &str) -> Result<()> {
        let link = self.joint_link(name)?;
        let joint = self.link_joint(link);
        let Some(track) = joint.kind.first_part() else {
            fail!(Model, "joint '{name}' must be a Series that starts with its track, for the child to roll");
        };
        if joint.locked[..track.nv()].contains(&true) {
            fail!(
                Model,
                "the track of joint '{name}' has a locked coordinate; expected one that does not deform"
            );
        }
        let mut directions: Vec<Vec3> = Vec::new();
        for column in track.at_rest(&joint.neutral).columns {
            let rest = directions.iter().fold(column.linear, |rest, &known| rest - known * known.dot(rest));
            directions.extend(rest.direction().filter(|_| rest.norm() > 1e-9 * column.dot(column).sqrt()));
        }
        if !(1..=2).contains(&directions.len()) {
            let count = directions.len();
            fail!(Model, "the first part of joint '{name}' must slide in one or two directions, got {count}");
        }
        self.rollings.push(Rolling { link, track, directions });
        Ok(())
    }

    /// Adds a motor, commanded to stand still, to the named joint.
    pub fn add_motor(&mut self, joint: &str, max_torque: f64) -> Result<()> {
        let index = self.joint_link(joint)?;
        let link = &self.links[index];
        if link.nv != 1 {
            fail!(Model, "a motor needs a joint with one coordinate, but '{joint}' has {}", link.nv);
        }
        if self.joint_inertia[link.v].is_infinite() {
            fail!(Model, "a motor cannot drive joint '{joint}', which is locked");
        }
        self.elements.motors.push(Motor { link: index, max_torque });
        self.setpoints.speeds.push(0.0);
        Ok(())
    }
}
