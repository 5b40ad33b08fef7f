//! Which shapes press softly on which, and the pairs of shapes that have a law of their own.

use std::sync::Arc;

use super::{Model, Site};
use crate::collision::Collider;
use crate::contact::Filter;
use crate::element::{HuntCrossley, Smoothing, SoftContact};
use crate::error::{Result, reserve};
use crate::fail;
use crate::shape::{Geometry, Shape, Softness, Surface};
use crate::spatial::{Pose, Vec3};
use crate::tolerances::SOFT_SLIP;

/// Two shapes that touch whatever else is said of them.
#[derive(Clone, Debug)]
pub struct Pair {
    /// By their places in [`Model::shapes`].
    pub shapes: [usize; 2],
    /// Static and sliding. Like the two after it, it takes the place of what the shapes give.
    pub friction: Option<[f64; 2]>,
    pub twisting: Option<f64>,
    pub rolling: Option<f64>,
    /// A shape without any is rigid, and so is a pair of two such.
    pub softness: [Option<Softness>; 2],
    pub viscous: f64,
    pub slip_speed: f64,
    pub smoothing: Option<[f64; 3]>,
}

impl Pair {
    /// With the law that the two shapes have by themselves.
    pub fn plain(shapes: [usize; 2], [a, b]: [&Shape; 2]) -> Self {
        let softness = [a.softness, b.softness];
        Self {
            shapes,
            friction: None,
            twisting: None,
            rolling: None,
            softness,
            viscous: 0.0,
            slip_speed: SOFT_SLIP,
            smoothing: None,
        }
    }

    pub fn surface(&self, [a, b]: [&Surface; 2]) -> Surface {
        let mut surface = a.against(b);
        [surface.sticking, surface.sliding] = self.friction.unwrap_or([surface.sticking, surface.sliding]);
        surface.twisting = self.twisting.unwrap_or(surface.twisting);
        surface.rolling = self.rolling.unwrap_or(surface.rolling);
        surface
    }

    pub fn is_rigid(&self) -> bool {
        self.softness.iter().all(Option::is_none)
    }

    /// The two surfaces act as springs in a row, so each takes a share of the overlap.
    fn soft_contact(&self, shapes: [&Shape; 2], mut colliders: [Arc<Collider>; 2]) -> Result<SoftContact> {
        let radius = 1.0 / shapes.iter().map(|shape| curvature(&shape.geometry)).sum::<f64>();
        let yielding = self.softness.map(|own| own.map_or(0.0, |own| own.stiffness.powf(-2.0 / 3.0)));
        let (total, rates) =
            (yielding[0] + yielding[1], self.softness.map(|own| own.map_or(0.0, |own| own.dissipation)));
        let mut share = yielding[0] / total;
        let Surface { sticking, sliding, .. } = self.surface(shapes.map(|shape| &shape.surface));
        let law = HuntCrossley {
            radius,
            coefficient: 4.0 / 3.0 * radius.sqrt() * total.powf(-1.5),
            dissipation: share * rates[0] + (1.0 - share) * rates[1],
            sticking,
            sliding,
            viscous: self.viscous,
            slip_speed: self.slip_speed,
            smoothing: self.smoothing.map(|numbers| Smoothing::new(numbers, 100.0 * radius)).transpose()?,
        };
        if colliders[0].rank() > colliders[1].rank() {
            colliders.swap(0, 1);
            share = 1.0 - share;
        }
        Ok(SoftContact { colliders, law, share, rubbing: self.friction.is_none().then_some(self.shapes) })
    }
}

/// That of the ball which stands for the shape at each point of a soft contact.
fn curvature(geometry: &Geometry) -> f64 {
    let thinnest = |half: Vec3| 1.0 / half.x.min(half.y).min(half.z);
    match *geometry {
        Geometry::Sphere { radius }
        | Geometry::Capsule { radius, .. }
        | Geometry::Cylinder { radius, .. } => 1.0 / radius,
        Geometry::Box { half_size } => thinnest(half_size),
        Geometry::Plane => 0.0,
        Geometry::Mesh(ref mesh) => {
            let farthest =
                |axis: Vec3| mesh.vertices().iter().fold(f64::MIN, |most, v| v.dot(axis).max(most));
            let halves = [Vec3::X, Vec3::Y, Vec3::Z].map(|axis| 0.5 * (farthest(axis) + farthest(-axis)));
            thinnest(Vec3::from_slice(&halves))
        }
    }
}

impl Model {
    /// The world's shapes and then each body's, with that body and the frame in which they are placed.
    pub fn shapes(&self) -> impl Iterator<Item = (&Shape, usize, Site)> {
        let world = Site { link: self.world(), pose: Pose::IDENTITY };
        let bodies = self.bodies.iter().zip(&self.body_sites).enumerate();
        let on_bodies = bodies
            .flat_map(|(index, (body, &site))| body.shapes.iter().map(move |shape| (&**shape, index, site)));
        self.world_shapes.iter().map(move |shape| (&**shape, self.bodies.len(), world)).chain(on_bodies)
    }

    pub fn add_pair(&mut self, mut pair: Pair) -> Result<()> {
        if pair.shapes[0] > pair.shapes[1] {
            pair.shapes.reverse();
            pair.softness.reverse();
        }
        if pair.is_rigid() && self.pairs.iter().any(|known| known.shapes == pair.shapes) {
            fail!(Model, "these two shapes are a pair already");
        }
        self.pairs.push(pair);
        Ok(())
    }

    /// Gives the soft contacts the friction that their shapes have now.
    pub(super) fn renew_soft_friction(&mut self) {
        if self.elements.soft_contacts.is_empty() {
            return;
        }
        let surfaces: Vec<Surface> = self.shapes().map(|(shape, ..)| shape.surface).collect();
        for contact in &mut self.elements.soft_contacts {
            if let Some([a, b]) = contact.rubbing {
                let surface = surfaces[a].against(&surfaces[b]);
                (contact.law.sticking, contact.law.sliding) = (surface.sticking, surface.sliding);
            }
        }
    }

    /// Makes an element of each soft pair, and of any two other shapes that may collide if one is soft.
    pub fn add_soft_contacts(&mut self) -> Result<()> {
        let shapes: Vec<_> = self.shapes().collect();
        let is_soft = |shape: &Shape| shape.collide && shape.softness.is_some();
        let mut pairs: Vec<Pair> = self.pairs.iter().filter(|pair| !pair.is_rigid()).cloned().collect();
        if shapes.iter().any(|(shape, ..)| is_soft(shape)) {
            let filter = Filter::new(self);
            for (a, &(soft, body, _)) in shapes.iter().enumerate().filter(|(_, (shape, ..))| is_soft(shape)) {
                reserve(&mut pairs, shapes.len())?;
                for (b, &(other, holder, _)) in shapes.iter().enumerate() {
                    let is_counted = (is_soft(other) && b <= a)
                        || self.pairs.iter().any(|pair| pair.shapes == [a.min(b), a.max(b)]);
                    let is_flat = is_plane(soft) && is_plane(other);
                    if other.collide && !is_counted && !is_flat && filter.allows([body, holder]) {
                        pairs.push(Pair::plain([a, b], [soft, other]));
                    }
                }
            }
        }
        let (mut colliders, mut contacts) = (vec![None; shapes.len()], Vec::new());
        reserve(&mut contacts, pairs.len())?;
        for pair in &pairs {
            let both = pair.shapes.map(|index| {
                let (shape, body, site) = shapes[index];
                let made = || Arc::new(Collider::new(shape, body, site.link, &site.pose));
                Arc::clone(colliders[index].get_or_insert_with(made))
            });
            contacts.push(pair.soft_contact(pair.shapes.map(|index| shapes[index].0), both)?);
        }
        self.elements.soft_contacts = contacts;
        Ok(())
    }
}

fn is_plane(shape: &Shape) -> bool {
    matches!(shape.geometry, Geometry::Plane)
}
