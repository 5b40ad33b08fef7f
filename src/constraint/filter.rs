//! Which links may collide.

use crate::model::Model;

#[derive(Clone)]
pub struct Filter {
    /// Per link and for the world, the first link of the rigid piece that it is welded into.
    piece: Vec<usize>,
    /// Per piece, the piece that it is jointed to; itself if there is none but the world.
    neighbour: Vec<usize>,
    /// Pairs of pieces that a loop joins, and pairs of links that the user excluded: each sorted.
    looped: Vec<[usize; 2]>,
    excluded: Vec<[usize; 2]>,
}

fn ordered([a, b]: [usize; 2]) -> [usize; 2] {
    [a.min(b), a.max(b)]
}

fn sorted(pairs: impl Iterator<Item = [usize; 2]>) -> Vec<[usize; 2]> {
    let mut pairs: Vec<_> = pairs.map(ordered).collect();
    pairs.sort_unstable();
    pairs
}

fn has_shape(model: &Model, link: usize) -> bool {
    let shapes = if link == model.world() { &model.world_shapes } else { &model.link_body(link).shapes };
    shapes.iter().any(|shape| shape.collide)
}

impl Filter {
    pub fn new(model: &Model) -> Self {
        let world = model.world();
        let (mut piece, mut solid) = (model.per_link(world), model.per_link(false));
        for (index, link) in model.links.iter().enumerate() {
            piece[index] = if link.nv == 0 { piece[link.parent] } else { index };
            solid[piece[index]] |= link.mass > 0.0 || has_shape(model, index);
        }
        // Links with neither mass nor shape are parts of one compound joint.
        let (mut neighbour, mut freedoms) = (model.per_link(world), model.per_link(0));
        for (index, link) in model.links.iter().enumerate() {
            let parent = link.parent;
            let through = parent != world && piece[parent] != world && !solid[piece[parent]];
            neighbour[index] = if through { neighbour[piece[parent]] } else { parent };
            freedoms[index] = link.nv + if through { freedoms[piece[parent]] } else { 0 };
        }
        for (index, parent) in neighbour.iter_mut().enumerate() {
            // A joint with six freedoms holds nothing together. The world is no neighbour, but a pedestal is.
            *parent = match piece[*parent] {
                _ if freedoms[index] >= 6 || *parent == world => index,
                own if own == world => *parent,
                own => own,
            };
        }
        let loops = model.loops.iter().map(|closure| closure.ends.map(|end| piece[end.link]));
        let looped = sorted(loops.filter(|pieces| !pieces.contains(&world)));
        Self { piece, neighbour, looped, excluded: sorted(model.excluded.iter().copied()) }
    }

    pub fn allows(&self, links: [usize; 2]) -> bool {
        let [a, b] = links.map(|link| self.piece[link]);
        let jointed = |child: usize, parent: usize| {
            let world = self.piece.len() - 1;
            child != world
                && self.neighbour[child]
                    == if self.piece[parent] == world { parent } else { self.piece[parent] }
        };
        a != b
            && !jointed(a, links[1])
            && !jointed(b, links[0])
            && self.looped.binary_search(&ordered([a, b])).is_err()
            && self.excluded.binary_search(&ordered(links)).is_err()
    }
}

/// Whether any two of the model's shapes may collide.
pub fn has_contacts(model: &Model) -> bool {
    let shaped: Vec<usize> = (0..=model.world()).filter(|&link| has_shape(model, link)).collect();
    model.collides && shaped.len() > 1 && {
        let filter = Filter::new(model);
        shaped
            .iter()
            .enumerate()
            .rev()
            .any(|(count, &a)| shaped[..count].iter().any(|&b| filter.allows([a, b])))
    }
}
