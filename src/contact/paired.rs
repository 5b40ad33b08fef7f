//! The rigid pairs of shapes that a model lists, among the colliders of a scene.

use super::filter::{Filter, ordered};
use crate::collision::{Collider, Scene};
use crate::model::Model;
use crate::shape::Surface;

#[derive(Clone)]
pub struct Paired {
    /// By their colliders, and again by their bodies: each sorted.
    pairs: Vec<([usize; 2], Surface)>,
    bodies: Vec<[usize; 2]>,
    /// Per collider, whether it also touches shapes with which it is not listed.
    is_free: Vec<bool>,
}

impl Paired {
    /// Also returns the scene of all shapes that can have a rigid contact.
    pub fn new(model: &Model, filter: &Filter) -> (Scene, Self) {
        let rigid = || model.pairs.iter().filter(|pair| pair.is_rigid());
        let mut listed: Vec<usize> = rigid().flat_map(|pair| pair.shapes).collect();
        listed.sort_unstable();
        let mut all: Vec<(Collider, usize, bool)> = Vec::new();
        for (place, (shape, body, site)) in model.shapes().enumerate() {
            let is_free = shape.collide && shape.softness.is_none();
            if is_free || listed.binary_search(&place).is_ok() {
                let mut collider = Collider::new(shape, body, site.link, &site.pose);
                collider.number = place;
                all.push((collider, place, is_free));
            }
        }
        // The scene keeps this order.
        all.sort_by_key(|(collider, ..)| collider.rank());
        let (mut pairs, mut bodies) = (Vec::new(), Vec::new());
        for pair in rigid() {
            let both = pair.shapes.map(|place| all.iter().position(|own| own.1 == place).unwrap_or(0));
            let ends = ordered(both.map(|index| all[index].0.body));
            if !filter.is_one_piece(ends) {
                pairs.push((ordered(both), pair.surface(both.map(|index| &all[index].0.surface))));
                bodies.push(ends);
            }
        }
        pairs.sort_by_key(|pair| pair.0);
        bodies.sort_unstable();
        let is_free = all.iter().map(|own| own.2).collect();
        (Scene::new(all.into_iter().map(|own| own.0).collect()), Self { pairs, bodies, is_free })
    }

    /// Whether any listed pair lies on these bodies.
    pub fn joins(&self, bodies: [usize; 2]) -> bool {
        self.bodies.binary_search(&ordered(bodies)).is_ok()
    }

    /// The law between two colliders that were found near each other, unless they do not touch.
    pub fn surface(&self, scene: &Scene, filter: &Filter, colliders: [usize; 2]) -> Option<Surface> {
        if let Ok(index) = self.pairs.binary_search_by_key(&ordered(colliders), |pair| pair.0) {
            return Some(self.pairs[index].1);
        }
        let ([a, b], is_free) =
            (colliders.map(|k| &scene.colliders()[k]), colliders.map(|k| self.is_free[k]));
        let touches =
            is_free == [true; 2] && (!self.joins([a.body, b.body]) || filter.allows([a.body, b.body]));
        touches.then(|| a.surface.against(&b.surface))
    }
}
