//! The immutable description of a skeleton, laid out for the kernels.

mod attachments;
mod build;
mod coordinates;
mod linkage;
mod pairs;
mod parameters;
#[cfg(test)]
pub mod random;
mod routes;
pub mod sensors;
mod welded;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

pub use attachments::{Coordinate, Coupling, Loop, Rolling, Site};
pub use build::{Body, check_inertia};
pub use coordinates::LARGEST_VALUE;
pub use linkage::{Hinge, Linkage, Mover, Segment};
pub use pairs::Pair;
pub use parameters::{Named, Parameter};
pub use routes::{Obstacle, Point, Route, Shift, Side, Strand, Wrap};
pub use welded::Welds;

use crate::element::{Elements, Stop};
use crate::error::Result;
use crate::fail;
use crate::joint::{Chart, Joint, Kind};
use crate::shape::Shape;
use crate::spatial::{Axis, Pose, Sym3, Vec3};

/// Which code steps a link's joint. The first three are short paths; `General` serves any kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Path {
    /// About the z axis of the link's frame.
    Hinge,
    Ball,
    Free,
    General,
}

/// A body and the joint to its parent, as the kernels read them.
///
/// The link's frame is the child's joint frame, turned for a hinge so that its axis is z.
#[derive(Clone, Debug)]
pub struct Link {
    /// An earlier link, or [`Model::world`].
    pub parent: usize,
    /// Where the joint's coordinates start in `q` and in `v`.
    pub q: usize,
    pub v: usize,
    pub nv: usize,
    pub path: Path,
    pub kind: Arc<Kind>,
    /// The frame that the joint moves from, in the parent link's frame.
    pub placement: Pose,
    /// If each axis of the placement is one of the parent's, which one.
    pub aligned: Option<[Axis; 3]>,
    pub mass: f64,
    /// In the link's frame, like the inertia, which is about this point.
    pub com: Vec3,
    pub inertia: Sym3,
    /// The inertia again, as `least_moment·1 + Σ u uᵀ`, which is cheaper to rotate.
    pub least_moment: f64,
    pub moment_axes: [Vec3; 2],
}

impl Link {
    /// About the centre of mass, in the link's frame.
    fn set_inertia(&mut self, inertia: Sym3) {
        let (moments, axes) = inertia.eigen();
        (self.inertia, self.least_moment) = (inertia, moments.x);
        self.moment_axes = [axes.y * (moments.y - moments.x).sqrt(), axes.z * (moments.z - moments.x).sqrt()];
    }

    /// The joint's entries of `v`.
    #[inline(always)]
    pub fn freedoms(&self) -> Range<usize> {
        self.v..self.v + self.nv
    }
}

/// One chart of one joint, and where it starts in `q` and `v`.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub chart: Chart,
    pub q: usize,
    pub v: usize,
}

impl Block {
    #[inline(always)]
    pub fn freedoms(&self) -> Range<usize> {
        self.v..self.v + self.chart.nv()
    }
}

/// What a controller may move while a skeleton runs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Setpoints {
    /// Where the joint springs are slack, `nq` long.
    pub rest: Vec<f64>,
    /// The world pose that each tether pulls its body to.
    pub anchors: Vec<Pose>,
    /// The commanded speed of each motor.
    pub speeds: Vec<f64>,
    /// `u`, which is empty until a run is given one.
    pub commands: Vec<f64>,
}

impl Setpoints {
    /// Like `clone_from`, but sure to keep its allocations.
    pub fn copy_from(&mut self, other: &Self) {
        self.rest.clone_from(&other.rest);
        self.anchors.clone_from(&other.anchors);
        self.speeds.clone_from(&other.speeds);
        self.commands.clone_from(&other.commands);
    }
}

/// Links come parents first, each subtree in one run. Bodies, `q` and `v` keep the user's order.
///
/// An array with an entry per link has one more at the end, for the world.
#[derive(Clone, Debug, Default)]
pub struct Model {
    pub nq: usize,
    pub nv: usize,
    pub gravity: Vec3,
    pub links: Vec<Link>,
    /// The links of each tree.
    pub trees: Vec<Range<usize>>,
    /// Made from the links when it is first needed. Whatever changes them must empty it.
    linkage: OnceLock<Arc<Linkage>>,
    /// Likewise, but any change to the model must empty it.
    twin: welded::Twin,
    /// Set in such a twin alone. Its links may carry several bodies, of which `body_of_link` has the first.
    pub welds: Option<Box<Welds>>,
    pub bodies: Vec<Arc<Body>>,
    /// Each body's frame, as a site on its link.
    pub body_sites: Vec<Site>,
    pub body_of_link: Vec<usize>,
    body_by_name: HashMap<String, usize>,
    body_by_joint_name: HashMap<String, usize>,
    freedom_by_name: HashMap<String, usize>,

    pub blocks: Vec<Block>,
    /// Where each quaternion starts in `q`.
    pub quaternions: Vec<usize>,
    /// The entries of `q` that belong to links with [`Path::Hinge`], in as few runs as may be.
    pub hinge_angles: Vec<Range<usize>>,
    /// The links, parents first, with neighbouring branches interleaved: a sweep in this order need not wait for
    /// one link to finish before it starts the next.
    pub sweep: Vec<usize>,
    /// Per velocity coordinate, like the four after it.
    pub stiffness: Vec<f64>,
    pub damping: Vec<f64>,
    pub armature: Vec<f64>,
    /// The armature, but infinite on a locked coordinate, which thus keeps its speed.
    pub joint_inertia: Vec<f64>,
    pub link_of_freedom: Vec<usize>,
    pub neutral: Vec<f64>,
    /// The setpoints when nothing has moved them.
    pub setpoints: Setpoints,

    pub elements: Elements,
    /// The limits that do not act in a run.
    pub posing_limits: Vec<Stop>,
    /// The length of `u`.
    pub commands: usize,
    /// The entry of `u` for each part that takes one, in the order in which they are added.
    pub command_entries: Vec<usize>,
    /// The elements' own state `z` when nothing else is known.
    pub resting_state: Vec<f64>,
    pub state_names: Vec<String>,
    pub couplings: Vec<Coupling>,
    pub loops: Vec<Loop>,
    pub rollings: Vec<Rolling>,
    pub probes: Arc<sensors::Probes>,
    /// Shapes that are fixed in the world.
    pub world_shapes: Vec<Arc<Shape>>,
    /// Pairs of links that collide although a joint or a loop ties them.
    pub included: Vec<[usize; 2]>,
    /// Pairs of links that never collide.
    pub excluded: Vec<[usize; 2]>,
    pub pairs: Vec<Pair>,
    /// False once contacts have been left out on purpose.
    pub collides: bool,
    /// True once elements have been left out on purpose, so that the energy is not the whole skeleton's.
    pub lacks_elements: bool,
}

impl Model {
    /// The index that stands for the world among the links.
    #[inline(always)]
    pub fn world(&self) -> usize {
        self.links.len()
    }

    /// The entry of `u` for the part that is being added.
    pub fn add_command(&mut self) -> usize {
        self.commands += 1;
        self.command_entries.get(self.commands - 1).copied().unwrap_or(self.commands - 1)
    }

    /// Adds an entry to `z`, with its value at rest. Returns its index.
    pub fn add_state(&mut self, name: String, resting: f64) -> usize {
        self.state_names.push(name);
        self.resting_state.push(resting);
        self.resting_state.len() - 1
    }

    #[inline(always)]
    pub fn linkage(&self) -> &Linkage {
        self.linkage.get_or_init(|| Arc::new(Linkage::new(self)))
    }

    /// The cost of a sweep over the tree, in visits to a link.
    #[inline]
    pub fn visits(&self) -> usize {
        self.links.len().max(1)
    }

    /// The links and their indices, in the order of [`Self::sweep`].
    #[inline(always)]
    pub fn swept(&self) -> impl DoubleEndedIterator<Item = (usize, &Link)> {
        self.sweep.iter().map(|&index| (index, &self.links[index]))
    }

    /// An array with `value` for each link and for the world.
    pub fn per_link<V: Clone>(&self, value: V) -> Vec<V> {
        vec![value; self.links.len() + 1]
    }

    pub fn mass(&self) -> f64 {
        self.links.iter().map(|link| link.mass).sum()
    }

    pub fn link_body(&self, link: usize) -> &Body {
        &self.bodies[self.body_of_link[link]]
    }

    /// The index of a link's body. For the world it is the one after the last.
    pub fn body_or_world(&self, link: usize) -> usize {
        self.body_of_link.get(link).copied().unwrap_or(self.bodies.len())
    }

    /// Words for a body in a message. The index after the last stands for the world.
    pub fn describe_body(&self, body: usize) -> String {
        self.bodies.get(body).map_or("the world".into(), |body| format!("body '{}'", body.name))
    }

    pub fn link_joint(&self, link: usize) -> &Joint {
        &self.link_body(link).joint
    }

    pub fn body_index(&self, name: &str) -> Result<usize> {
        match self.body_by_name.get(name) {
            Some(&index) => Ok(index),
            None => unknown("body", name, self.bodies.iter().map(|body| body.name.as_str())),
        }
    }

    /// The link whose joint has this name.
    pub fn joint_link(&self, name: &str) -> Result<usize> {
        match self.body_by_joint_name.get(name) {
            Some(&index) => Ok(self.body_sites[index].link),
            None => unknown("joint", name, self.bodies.iter().map(|body| body.joint_name.as_str())),
        }
    }

    /// Words for an entry of `v` in a message, such as "joint 'knee'".
    pub fn describe_freedom(&self, freedom: usize) -> String {
        let link = self.link_of_freedom[freedom];
        let body = self.link_body(link);
        let name = &body.coordinate_names[freedom - self.links[link].v];
        if *name == body.joint_name {
            format!("joint '{name}'")
        } else {
            format!("coordinate '{name}' of joint '{}'", body.joint_name)
        }
    }
}

/// The error for a name that is not among the `known` ones.
pub fn unknown<'a, T>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Result<T> {
    const SHOWN: usize = 12;
    let mut names: Vec<String> = known.take(SHOWN + 1).map(|name| format!("'{name}'")).collect();
    if names.is_empty() {
        fail!(Input, "there is no {what} named '{name}', nor any other");
    }
    if let Some(last) = names.get_mut(SHOWN) {
        *last = "...".into();
    }
    fail!(Input, "there is no {what} named '{name}'; expected one of {}", names.join(", "))
}
