//! From a list of bodies to a [`Model`]: checking names, ordering the tree, laying out coordinates.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::{Block, Coordinate, Link, Model, Path, Site};
use crate::element::{Friction, JointSpring, PassiveTorque, Stop};
use crate::error::{Error, Result};
use crate::fail;
use crate::joint::Joint;
use crate::shape::Shape;
use crate::spatial::{Axis, MassProperties, Mat3, Pose, Sym3, Vec3};

/// A rigid body, placed by `child = parent * in_parent * G(q) * in_child⁻¹`.
#[derive(Clone, Debug)]
pub struct Body {
    pub name: String,
    /// `None` is the world.
    pub parent: Option<String>,
    pub joint: Arc<Joint>,
    pub joint_name: String,
    /// One for each velocity coordinate.
    pub coordinate_names: Vec<String>,
    /// In the body's frame.
    pub mass: MassProperties,
    pub in_parent: Pose,
    pub in_child: Pose,
    pub shapes: Vec<Arc<Shape>>,
}

/// Refuses a negative principal moment. Returns whether some distribution of mass has these moments.
pub fn check_inertia(inertia: &Sym3) -> Result<bool> {
    let (moments, _) = inertia.eigen();
    if moments.x < -1e-12 * moments.z.abs() {
        fail!(Model, "inertia must have no negative principal moment, got moments {:?}", moments.to_array());
    }
    Ok(moments.x + moments.y >= moments.z * (1.0 - 1e-6))
}

impl Model {
    pub fn new(bodies: Vec<impl Into<Arc<Body>>>, gravity: Vec3) -> Result<Self> {
        let bodies: Vec<Arc<Body>> = bodies.into_iter().map(Into::into).collect();
        let mut model = Self {
            gravity,
            body_by_name: index_names("body", bodies.len(), bodies.iter().map(|body| body.name.as_str()))?,
            body_by_joint_name: index_names(
                "joint",
                bodies.len(),
                bodies.iter().map(|body| body.joint_name.as_str()),
            )?,
            bodies,
            collides: true,
            ..Self::default()
        };
        let freedoms = model.bodies.iter().map(|body| body.coordinate_names.len()).sum();
        model.freedom_by_name = index_names("coordinate", freedoms, model.coordinate_names())?;
        let parents = model.find_parents()?;
        model.body_of_link = model.depth_first(&parents)?;
        model.place_body_frames();
        let starts = model.lay_out_coordinates();
        model.build_links(&parents, &starts);
        Ok(model)
    }

    /// Each body's parent among the bodies, with the world last.
    fn find_parents(&self) -> Result<Vec<usize>> {
        let parent_of = |(index, body): (usize, &Arc<Body>)| match &body.parent {
            None => Ok(self.bodies.len()),
            // Most parents come just before their child, and a large table is slow to search.
            Some(name) if index > 0 && self.bodies[index - 1].name == *name => Ok(index - 1),
            Some(name) => self
                .body_index(name)
                .map_err(|error| Error::Model(format!("the parent of body '{}': {error}", body.name))),
        };
        self.bodies.iter().enumerate().map(parent_of).collect()
    }

    fn depth_first(&self, parents: &[usize]) -> Result<Vec<usize>> {
        let world = parents.len();
        let mut children = vec![Vec::new(); world + 1];
        for (body, &parent) in parents.iter().enumerate().rev() {
            children[parent].push(body);
        }
        let mut order = Vec::with_capacity(world);
        let mut reached = vec![false; world];
        let mut pending = std::mem::take(&mut children[world]);
        while let Some(body) = pending.pop() {
            order.push(body);
            reached[body] = true;
            pending.append(&mut children[body]);
        }
        let Some(stray) = reached.iter().position(|&reached| !reached) else { return Ok(order) };
        // As many steps up as there are bodies end on the cycle itself.
        let start = (0..world).fold(stray, |body, _| parents[body]);
        let cycle =
            std::iter::successors(Some(start), |&body| Some(parents[body]).filter(|&next| next != start));
        let names: Vec<String> = cycle.take(12).map(|body| format!("'{}'", self.bodies[body].name)).collect();
        fail!(Model, "parents must lead to the world, but they form a cycle through {}", names.join(", "))
    }

    fn place_body_frames(&mut self) {
        self.body_sites = vec![Site { link: 0, pose: Pose::IDENTITY }; self.bodies.len()];
        for (link, &index) in self.body_of_link.iter().enumerate() {
            let body = &self.bodies[index];
            self.body_sites[index] = Site { link, pose: (body.in_child * joint_from_link(body)).inverse() };
        }
    }

    /// Fills the arrays over coordinates, and returns where each body's start in `q` and `v`.
    fn lay_out_coordinates(&mut self) -> Vec<(usize, usize)> {
        let mut starts = Vec::with_capacity(self.bodies.len());
        for (body, site) in self.bodies.iter().zip(&self.body_sites) {
            let (joint, first) = (&body.joint, self.nv);
            starts.push((self.nq, self.nv));
            if joint.kind.hinge_axis().is_some() {
                match self.hinge_angles.last_mut() {
                    Some(run) if run.end == self.nq => run.end += 1,
                    _ => self.hinge_angles.push(self.nq..self.nq + 1),
                }
            }
            for chart in joint.kind.charts() {
                let block = Block { chart, q: self.nq, v: self.nv };
                self.blocks.push(block);
                self.quaternions.extend(chart.quaternion_offset().map(|offset| block.q + offset));
                if block.freedoms().any(|v| joint.stiffness[v - first] != 0.0) {
                    self.elements.joint_springs.push(JointSpring(block));
                }
                let limits = if joint.stops { &mut self.elements.limits } else { &mut self.posing_limits };
                limits.extend(Stop::on_block(joint, block, self.nv - first));
                for (_, torque) in joint.torques.iter().filter(|(own, _)| first + own == block.v) {
                    let coordinate = Coordinate { q: block.q, v: block.v };
                    self.elements.passive_torques.push(PassiveTorque::new(coordinate, torque));
                }
                self.nq += chart.nq();
                self.nv += chart.nv();
            }
            self.stiffness.extend(&joint.stiffness);
            self.damping.extend(&joint.damping);
            self.armature.extend(&joint.armature);
            let held = |(&armature, &locked)| if locked { f64::INFINITY } else { armature };
            self.joint_inertia.extend(joint.armature.iter().zip(&joint.locked).map(held));
            let brakes = (first..).zip(&joint.friction).filter(|(_, limit)| **limit > 0.0);
            self.elements.friction.extend(brakes.map(|(freedom, &limit)| Friction { freedom, limit }));
            self.link_of_freedom.resize(self.nv, site.link);
            self.neutral.extend(&joint.neutral);
            self.setpoints.rest.extend(&joint.rest);
        }
        starts
    }

    fn build_links(&mut self, parents: &[usize], starts: &[(usize, usize)]) {
        let world = Site { link: self.bodies.len(), pose: Pose::IDENTITY };
        for (link, &index) in self.body_of_link.iter().enumerate() {
            let body = &self.bodies[index];
            let kind = &body.joint.kind;
            let parent = self.body_sites.get(parents[index]).unwrap_or(&world);
            let MassProperties { mass, com, inertia } = body.mass.transformed(&self.body_sites[index].pose);
            let placement = parent.pose * body.in_parent * joint_from_link(body);
            self.links.push(Link {
                parent: parent.link,
                q: starts[index].0,
                v: starts[index].1,
                nv: kind.nv(),
                path: match kind.hinge_axis() {
                    Some(_) => Path::Hinge,
                    None if kind.is_ball() => Path::Ball,
                    None if kind.is_free() => Path::Free,
                    None => Path::General,
                },
                kind: Arc::clone(kind),
                placement,
                aligned: aligned(&placement),
                mass,
                com,
                inertia,
                least_moment: 0.0,
                moment_axes: [Vec3::ZERO; 2],
            });
            self.links[link].set_inertia(inertia);
        }
        self.order_links();
    }

    /// Sets the `trees` and the `sweep`, which follow from the links.
    pub(super) fn order_links(&mut self) {
        (self.trees, self.sweep) = (trees(&self.links), interleaved(&self.links));
    }
}

fn trees(links: &[Link]) -> Vec<Range<usize>> {
    let mut trees: Vec<Range<usize>> = Vec::new();
    for (index, link) in links.iter().enumerate() {
        match trees.last_mut() {
            Some(tree) if link.parent != links.len() => tree.end = index + 1,
            _ => trees.push(index..index + 1),
        }
    }
    trees
}

/// As in [`Link::aligned`].
pub(super) fn aligned(placement: &Pose) -> Option<[Axis; 3]> {
    let same_axis =
        |axis| [Axis::X, Axis::Y, Axis::Z].into_iter().find(|&other| *Mat3::IDENTITY.column(other) == axis);
    let [x, y, z] = placement.rotation.columns().map(same_axis);
    Some([x?, y?, z?])
}

/// The links by depth, within runs that are short enough to stay in the cache.
fn interleaved(links: &[Link]) -> Vec<usize> {
    let mut depths: Vec<usize> = Vec::with_capacity(links.len());
    for link in links {
        depths.push(depths.get(link.parent).map_or(0, |depth| depth + 1));
    }
    let mut order: Vec<usize> = (0..links.len()).collect();
    order.chunks_mut(64).for_each(|run| run.sort_by_key(|&link| depths[link]));
    order
}

fn joint_from_link(body: &Body) -> Pose {
    Pose::from_rotation(body.joint.kind.hinge_axis().map_or(Mat3::IDENTITY, Mat3::with_z_axis))
}

fn index_names<'a>(
    what: &str,
    count: usize,
    names: impl Iterator<Item = &'a str>,
) -> Result<HashMap<String, usize>> {
    let mut indices = HashMap::with_capacity(count);
    for (index, name) in names.enumerate() {
        if indices.insert(name.to_owned(), index).is_some() {
            fail!(Model, "each {what} needs a name of its own, but '{name}' is repeated");
        }
    }
    Ok(indices)
}
