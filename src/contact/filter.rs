//! Which bodies may collide. The index after the last body's stands for the world.

use crate::model::{Model, Pair};

#[derive(Clone, Debug)]
pub struct Filter {
    /// Per body and for the world, its link in the model that has one for each. All other links here are of that model.
    link_of: Vec<usize>,
    /// Per link and for the world, the first link of the rigid piece that it is welded into.
    piece: Vec<usize>,
    /// Per piece, the piece that it is jointed to; itself if there is none but the world.
    neighbour: Vec<usize>,
    /// Pairs of pieces that a loop joins, and pairs of links that the user included and excluded: each sorted.
    looped: Vec<[usize; 2]>,
    included: Vec<[usize; 2]>,
    excluded: Vec<[usize; 2]>,
}

pub(super) fn ordered([a, b]: [usize; 2]) -> [usize; 2] {
    [a.min(b), a.max(b)]
}

fn sorted(pairs: impl Iterator<Item = [usize; 2]>) -> Vec<[usize; 2]> {
    let mut pairs: Vec<_> = pairs.map(ordered).collect();
    pairs.sort_unstable();
    pairs
}

fn has_shape(model: &Model, link: usize) -> bool {
    model.link_body(link).shapes.iter().any(|shape| shape.collide)
}

impl Filter {
    pub fn new(model: &Model) -> Self {
        if let Some(welds) = &model.welds {
            return welds.filter.clone();
        }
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
        let [included, excluded] =
            [&model.included, &model.excluded].map(|pairs| sorted(pairs.iter().copied()));
        let link_of = model.body_sites.iter().map(|site| site.link).chain([world]).collect();
        Self { link_of, piece, neighbour, looped, included, excluded }
    }

    /// A link's piece, except that each link which is welded to the world stands for itself.
    fn holder(&self, link: usize) -> usize {
        if self.piece[link] == self.piece.len() - 1 { link } else { self.piece[link] }
    }

    /// Whether a joint or a loop ties two links of different pieces.
    fn ties(&self, links: [usize; 2]) -> bool {
        let [a, b] = links.map(|link| self.piece[link]);
        let world = self.piece.len() - 1;
        let jointed =
            |child: usize, parent: usize| child != world && self.neighbour[child] == self.holder(parent);
        jointed(a, links[1]) || jointed(b, links[0]) || self.looped.binary_search(&ordered([a, b])).is_ok()
    }

    /// Whether a body is the world, or welded to it.
    pub fn is_anchored(&self, body: usize) -> bool {
        self.piece[self.link_of[body]] == self.piece.len() - 1
    }

    pub fn is_one_piece(&self, [a, b]: [usize; 2]) -> bool {
        self.piece[self.link_of[a]] == self.piece[self.link_of[b]]
    }

    pub fn allows(&self, bodies: [usize; 2]) -> bool {
        let links = bodies.map(|body| self.link_of[body]);
        let among = |pairs: &[[usize; 2]]| pairs.binary_search(&ordered(links)).is_ok();
        !self.is_one_piece(bodies) && (!self.ties(links) || among(&self.included)) && !among(&self.excluded)
    }
}

/// The pairs of links with shapes that a joint or a loop keeps apart, unless they are included.
pub fn tied_pairs(model: &Model) -> Vec<[usize; 2]> {
    let filter = Filter::new(model);
    let mut members = model.per_link(Vec::new());
    for link in (0..model.world()).filter(|&link| has_shape(model, link)) {
        members[filter.holder(link)].push(link);
    }
    let moving = (0..model.world()).filter(|&link| filter.piece[link] == link);
    let holders = moving.map(|piece| [piece, filter.neighbour[piece]]).chain(filter.looped.iter().copied());
    let mut holders = sorted(holders.filter(|[a, b]| a != b));
    holders.dedup();
    let members = &members;
    let between =
        |[a, b]: [usize; 2]| members[a].iter().flat_map(move |&a| members[b].iter().map(move |&b| [a, b]));
    holders.into_iter().flat_map(between).collect()
}

/// Whether any two of the model's rigid shapes may collide.
pub fn has_contacts(model: &Model) -> bool {
    if model.collides && model.pairs.iter().any(Pair::is_rigid) {
        return true;
    }
    let rigid = model.shapes().filter(|(shape, ..)| shape.collide && shape.softness.is_none());
    let mut shaped: Vec<usize> = rigid.map(|(_, body, _)| body).collect();
    shaped.dedup();
    model.collides && shaped.len() > 1 && {
        let filter = Filter::new(model);
        shaped
            .iter()
            .enumerate()
            .rev()
            .any(|(count, &a)| shaped[..count].iter().any(|&b| filter.allows([a, b])))
    }
}
