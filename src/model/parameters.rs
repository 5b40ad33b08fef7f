//! The numbers of a model that can be changed without building it again, and their names.

use std::sync::Arc;

use super::{Coordinate, Model, check_inertia, unknown};
use crate::element::{Friction, JointSpring};
use crate::error::Result;
use crate::fail;
use crate::joint::{Chart, Joint};
use crate::shape::Shape;
use crate::spatial::{Sym3, Vec3};

/// One number. Setting it changes no other: a body keeps its inertia when its mass changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// Of a body, by its index among the bodies, like the two after it.
    Mass(usize),
    /// Along an axis of the body's frame.
    Com(usize, usize),
    /// A row and a column of the inertia about the centre of mass, in the body's frame, and their mirror image.
    Inertia(usize, [usize; 2]),
    /// Of an entry of `v`, like the three after it.
    Stiffness(usize),
    Damping(usize),
    Friction(usize),
    Armature(usize),
    Rest(Coordinate),
    /// The static friction of one shape or of all, on a body or on the world. Sliding friction keeps its ratio to it.
    ContactFriction {
        body: Option<usize>,
        shape: Option<usize>,
    },
    /// Of a muscle, like the two after it.
    MaxForce(usize),
    OptimalLength(usize),
    SlackLength(usize),
}

/// What a name stands for: an array of parameters, in row order.
#[derive(Clone, Debug)]
pub struct Named {
    pub name: String,
    pub shape: Vec<usize>,
    pub entries: Vec<Parameter>,
}

impl Named {
    /// What turns the slope by an entry's parameter into the slope by the entry: a matrix has its products twice.
    pub fn share(&self, entry: usize) -> f64 {
        match self.entries[entry] {
            Parameter::Inertia(_, [row, column]) if row != column && self.shape.len() == 2 => 0.5,
            _ => 1.0,
        }
    }
}

/// What comes before the last dot of a name.
#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Body,
    /// A joint, or else one coordinate.
    Joint,
    /// A body, or "world".
    Surface,
    Muscle,
}

/// The parameters of a field, from its owner's index, and their shape.
type Entries = fn(usize) -> (&'static [usize], Vec<Parameter>);

fn one(parameter: Parameter) -> (&'static [usize], Vec<Parameter>) {
    (&[], vec![parameter])
}

/// What may come after the last dot. The fields of joints are asked once for each freedom.
const FIELDS: &[(&str, Owner, Entries)] = &[
    ("mass", Owner::Body, |body| one(Parameter::Mass(body))),
    ("com", Owner::Body, |body| (&[3], (0..3).map(|axis| Parameter::Com(body, axis)).collect())),
    ("inertia", Owner::Body, |body| {
        (&[3, 3], (0..9).map(|k| Parameter::Inertia(body, [k / 3, k % 3])).collect())
    }),
    ("stiffness", Owner::Joint, |v| one(Parameter::Stiffness(v))),
    ("damping", Owner::Joint, |v| one(Parameter::Damping(v))),
    ("friction", Owner::Joint, |v| one(Parameter::Friction(v))),
    ("armature", Owner::Joint, |v| one(Parameter::Armature(v))),
    ("rest", Owner::Joint, |v| one(Parameter::Rest(Coordinate { q: 0, v }))),
    ("contact_friction", Owner::Surface, |_| one(Parameter::ContactFriction { body: None, shape: None })),
    ("max_force", Owner::Muscle, |muscle| one(Parameter::MaxForce(muscle))),
    ("optimal_length", Owner::Muscle, |muscle| one(Parameter::OptimalLength(muscle))),
    ("slack_length", Owner::Muscle, |muscle| one(Parameter::SlackLength(muscle))),
    ("com_x", Owner::Body, |body| one(Parameter::Com(body, 0))),
    ("com_y", Owner::Body, |body| one(Parameter::Com(body, 1))),
    ("com_z", Owner::Body, |body| one(Parameter::Com(body, 2))),
    ("inertia_xx", Owner::Body, |body| one(Parameter::Inertia(body, [0, 0]))),
    ("inertia_yy", Owner::Body, |body| one(Parameter::Inertia(body, [1, 1]))),
    ("inertia_zz", Owner::Body, |body| one(Parameter::Inertia(body, [2, 2]))),
    ("inertia_xy", Owner::Body, |body| one(Parameter::Inertia(body, [0, 1]))),
    ("inertia_xz", Owner::Body, |body| one(Parameter::Inertia(body, [0, 2]))),
    ("inertia_yz", Owner::Body, |body| one(Parameter::Inertia(body, [1, 2]))),
];

impl Model {
    /// The parameters of a name such as "thigh.mass", "knee.damping" or "foot.shapes[1].friction".
    pub fn parameter_named(&self, name: &str) -> Result<Named> {
        let Some((owner, field)) = name.rsplit_once('.') else {
            fail!(Input, "a parameter's name is an owner and a field, such as 'thigh.mass', got '{name}'");
        };
        let (shape, entries) =
            self.entries_of(owner, field).map_err(|error| error.at(format_args!("parameter '{name}'")))?;
        Ok(Named { name: name.into(), shape, entries })
    }

    fn entries_of(&self, owner: &str, field: &str) -> Result<(Vec<usize>, Vec<Parameter>)> {
        let indexed = owner.strip_suffix(']').and_then(|rest| rest.rsplit_once(".shapes["));
        if let (Some((holder, index)), "friction") = (indexed, field) {
            let body = self.holder_named(holder)?;
            let count = self.shapes_of(body).len();
            let shape = index.parse().ok().filter(|&shape| shape < count);
            if shape.is_none() {
                fail!(Input, "'{holder}' has {count} shapes, so none has the index {index}");
            }
            return Ok((Vec::new(), vec![Parameter::ContactFriction { body, shape }]));
        }
        let Some(&(_, kind, entries)) = FIELDS.iter().find(|(known, ..)| *known == field) else {
            return unknown("field", field, FIELDS.iter().map(|(known, ..)| *known));
        };
        let (shape, entries) = match kind {
            Owner::Body => entries(self.body_index(owner)?),
            Owner::Muscle => match self.elements.muscles.iter().position(|muscle| muscle.name == owner) {
                Some(muscle) => entries(muscle),
                None => {
                    return unknown(
                        "muscle",
                        owner,
                        self.elements.muscles.iter().map(|muscle| &*muscle.name),
                    );
                }
            },
            Owner::Surface => {
                let body = self.holder_named(owner)?;
                if self.shapes_of(body).is_empty() {
                    fail!(Input, "'{owner}' has no shapes");
                }
                one(Parameter::ContactFriction { body, shape: None })
            }
            Owner::Joint => {
                let freedoms = match self.joint_link(owner) {
                    Ok(link) => self.links[link].freedoms(),
                    Err(error) => self.freedom(owner).map(|v| v..v + 1).map_err(|_| error)?,
                };
                if freedoms.is_empty() {
                    fail!(Input, "joint '{owner}' has no coordinates");
                }
                let shape = if freedoms.len() == 1 { Vec::new() } else { vec![freedoms.len()] };
                let placed = freedoms.flat_map(|v| entries(v).1).map(|entry| self.placed_in_q(entry));
                return Ok((shape, placed.collect::<Result<_>>()?));
            }
        };
        Ok((shape.to_vec(), entries))
    }

    /// Gives a rest position its entry of `q`.
    fn placed_in_q(&self, parameter: Parameter) -> Result<Parameter> {
        let Parameter::Rest(Coordinate { v, .. }) = parameter else { return Ok(parameter) };
        let block = self.block_of_freedom(v);
        if block.chart != Chart::Line {
            fail!(Input, "{} has a quaternion; expected a plain angle or length", self.describe_freedom(v));
        }
        Ok(Parameter::Rest(Coordinate { q: block.q, v }))
    }

    fn holder_named(&self, name: &str) -> Result<Option<usize>> {
        self.body_index(name).map(Some).or_else(|error| if name == "world" { Ok(None) } else { Err(error) })
    }

    /// Of a body, or of the world.
    pub fn shapes_of(&self, body: Option<usize>) -> &[Arc<Shape>] {
        body.map_or(&self.world_shapes, |body| &self.bodies[body].shapes)
    }

    /// The value. For all the shapes of a body it is that of the first that collides.
    pub fn parameter(&self, parameter: Parameter) -> f64 {
        match parameter {
            Parameter::Mass(body) => self.bodies[body].mass.mass,
            Parameter::Com(body, axis) => self.bodies[body].mass.com.to_array()[axis],
            Parameter::Inertia(body, at) => *entry(&mut { self.bodies[body].mass.inertia }, at),
            Parameter::Stiffness(v) => self.stiffness[v],
            Parameter::Damping(v) => self.damping[v],
            Parameter::Armature(v) => self.armature[v],
            Parameter::Friction(v) => {
                let link = self.link_of_freedom[v];
                self.link_joint(link).friction[v - self.links[link].v]
            }
            Parameter::Rest(coordinate) => self.setpoints.rest[coordinate.q],
            Parameter::ContactFriction { body, shape } => {
                let shapes = self.shapes_of(body);
                let first = || shapes.iter().position(|shape| shape.collide).unwrap_or(0);
                shapes[shape.unwrap_or_else(first)].surface.sticking
            }
            Parameter::MaxForce(muscle) => self.elements.muscles[muscle].law.max_force,
            Parameter::OptimalLength(muscle) => self.elements.muscles[muscle].law.optimal_length,
            Parameter::SlackLength(muscle) => self.elements.muscles[muscle].law.slack_length,
        }
    }

    /// The values of a name, unless it stands for shapes that differ.
    pub fn parameter_values(&self, named: &Named) -> Result<Vec<f64>> {
        let values: Vec<f64> = named.entries.iter().map(|&entry| self.parameter(entry)).collect();
        if let [Parameter::ContactFriction { body, shape: None }] = named.entries[..]
            && self.shapes_of(body).iter().any(|shape| shape.collide && shape.surface.sticking != values[0])
        {
            let holder = body.map_or("world", |body| &self.bodies[body].name);
            fail!(
                Input,
                "parameter '{}' has no one value, since the shapes differ; name one, as in \
                 '{holder}.shapes[0].friction'",
                named.name
            );
        }
        Ok(values)
    }

    /// Sets a name's values, or refuses those that no model can have.
    pub fn set_named(&mut self, named: &Named, values: &[f64]) -> Result<()> {
        let name = &named.name;
        for (&entry, &value) in named.entries.iter().zip(values) {
            let (allowed, words) = match entry {
                Parameter::Com(..) | Parameter::Inertia(..) | Parameter::Rest(_) => (true, ""),
                // The slack length of a rigid tendon may be a mere offset, as MuJoCo's is.
                Parameter::SlackLength(muscle) if self.elements.muscles[muscle].law.rigid => (true, ""),
                Parameter::MaxForce(_) | Parameter::OptimalLength(_) | Parameter::SlackLength(_) => {
                    (value > 0.0, " and positive")
                }
                _ => (value >= 0.0, " and not negative"),
            };
            if !(allowed && value.is_finite()) {
                fail!(Input, "parameter '{name}' must be finite{words}, got {value}");
            }
        }
        if let [xx, xy, xz, yx, yy, yz, zx, zy, zz] = *values
            && named.shape.len() == 2
            && (xy - yx).abs() + (xz - zx).abs() + (yz - zy).abs() > 1e-6 * (xx + yy + zz).abs()
        {
            fail!(Input, "parameter '{name}' must be symmetric, got {values:?}");
        }
        named.entries.iter().zip(values).for_each(|(&entry, &value)| self.set_parameter(entry, value));
        Ok(())
    }

    /// Refuses a negative moment among the inertias that were set. Returns a body whose moments no solid can have.
    pub fn check_inertias<'a>(&self, set: impl Iterator<Item = &'a Named>) -> Result<Option<usize>> {
        let mut odd = None;
        for named in set {
            if let Parameter::Inertia(body, _) = named.entries[0] {
                match check_inertia(&self.bodies[body].mass.inertia) {
                    Ok(true) => {}
                    Ok(false) => odd = Some(body),
                    Err(error) => fail!(Input, "parameter '{}': {error}", named.name),
                }
            }
        }
        Ok(odd)
    }

    /// Makes the model as it would have been built with this value, which is not checked.
    ///
    /// A stiffness or friction that leaves zero adds its element, and one that reaches zero removes it.
    pub fn set_parameter(&mut self, parameter: Parameter, value: f64) {
        let was_zero = self.parameter(parameter) == 0.0;
        self.twin = Default::default();
        if matches!(parameter, Parameter::Mass(_) | Parameter::Com(..) | Parameter::Inertia(..)) {
            self.linkage.take();
        }
        match parameter {
            Parameter::Mass(body) => {
                Arc::make_mut(&mut self.bodies[body]).mass.mass = value;
                self.links[self.body_sites[body].link].mass = value;
            }
            Parameter::Com(body, axis) => {
                let (site, com) =
                    (self.body_sites[body], &mut Arc::make_mut(&mut self.bodies[body]).mass.com);
                let mut entries = com.to_array();
                entries[axis] = value;
                *com = Vec3::from_slice(&entries);
                self.links[site.link].com = site.pose * *com;
            }
            Parameter::Inertia(body, at) => {
                let (site, inertia) =
                    (self.body_sites[body], &mut Arc::make_mut(&mut self.bodies[body]).mass.inertia);
                *entry(inertia, at) = value;
                self.links[site.link].set_inertia(inertia.rotated(&site.pose.rotation));
            }
            Parameter::Stiffness(v) => {
                let (joint, own) = self.joint_to_change(v);
                joint.stiffness[own] = value;
                self.stiffness[v] = value;
                let block = self.block_of_freedom(v);
                let springs = &mut self.elements.joint_springs;
                let is_slack = self.stiffness[block.freedoms()].iter().all(|&stiffness| stiffness == 0.0);
                match springs.binary_search_by_key(&block.v, |spring| spring.0.v) {
                    Ok(at) if is_slack => drop(springs.remove(at)),
                    Err(at) if was_zero && !is_slack => springs.insert(at, JointSpring(block)),
                    _ => {}
                }
            }
            Parameter::Damping(v) => {
                let (joint, own) = self.joint_to_change(v);
                joint.damping[own] = value;
                self.damping[v] = value;
            }
            Parameter::Friction(v) => {
                let (joint, own) = self.joint_to_change(v);
                joint.friction[own] = value;
                let brakes = &mut self.elements.friction;
                match brakes.binary_search_by_key(&v, |brake| brake.freedom) {
                    Ok(at) if value > 0.0 => brakes[at].limit = value,
                    Ok(at) => drop(brakes.remove(at)),
                    Err(at) if was_zero && value > 0.0 => {
                        brakes.insert(at, Friction { freedom: v, limit: value })
                    }
                    Err(_) => {}
                }
            }
            Parameter::Armature(v) => {
                let (joint, own) = self.joint_to_change(v);
                joint.armature[own] = value;
                self.joint_inertia[v] = if joint.locked[own] { f64::INFINITY } else { value };
                self.armature[v] = value;
            }
            Parameter::Rest(Coordinate { q, v }) => {
                let first = self.links[self.link_of_freedom[v]].q;
                self.joint_to_change(v).0.rest[q - first] = value;
                self.setpoints.rest[q] = value;
            }
            Parameter::ContactFriction { body, shape } => {
                let shapes = body
                    .map_or(&mut self.world_shapes, |body| &mut Arc::make_mut(&mut self.bodies[body]).shapes);
                let chosen = shape.map_or(0..shapes.len(), |shape| shape..shape + 1);
                for shape in shapes[chosen].iter_mut().filter(|shape| shape.surface.sticking != value) {
                    let surface = &mut Arc::make_mut(shape).surface;
                    let ratio = if surface.sticking > 0.0 { surface.sliding / surface.sticking } else { 1.0 };
                    (surface.sticking, surface.sliding) = (value, value * ratio);
                }
                self.renew_soft_friction();
            }
            Parameter::MaxForce(muscle) => self.elements.muscles[muscle].law.max_force = value,
            Parameter::OptimalLength(muscle) => {
                let muscle = &mut self.elements.muscles[muscle];
                muscle.law.optimal_length = value;
                if !muscle.law.rigid {
                    self.resting_state[muscle.state + 1] = value;
                }
            }
            Parameter::SlackLength(muscle) => self.elements.muscles[muscle].law.slack_length = value,
        }
    }

    /// The joint of a freedom, no longer shared with any other model, and the freedom's place in it.
    fn joint_to_change(&mut self, freedom: usize) -> (&mut Joint, usize) {
        let link = self.link_of_freedom[freedom];
        let body = Arc::make_mut(&mut self.bodies[self.body_of_link[link]]);
        (Arc::make_mut(&mut body.joint), freedom - self.links[link].v)
    }
}

fn entry(inertia: &mut Sym3, [row, column]: [usize; 2]) -> &mut f64 {
    match (row.min(column), row.max(column)) {
        (0, 0) => &mut inertia.xx,
        (0, 1) => &mut inertia.xy,
        (0, _) => &mut inertia.xz,
        (1, 1) => &mut inertia.yy,
        (1, _) => &mut inertia.yz,
        _ => &mut inertia.zz,
    }
}
