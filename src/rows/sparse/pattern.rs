//! The order in which an island's links are eliminated, and the blocks that this fills in.
//!
//! A link goes after its children. Of those that may go, the one with the fewest neighbours is next.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use crate::error::{Result, reserve};
use crate::fail;
use crate::model::Model;
use crate::rows::{End, Pace};

pub const NONE: usize = usize::MAX;
/// These take 2.3 GB.
const MOST_BLOCKS: usize = 8_000_000;

/// What a pattern depends on.
#[derive(Clone, Default, PartialEq)]
pub struct Graph {
    /// Parents first.
    pub links: Vec<usize>,
    /// Sets of ends that rows join, one after another, and where each stops.
    ends: Vec<End>,
    stops: Vec<usize>,
}

impl Graph {
    pub fn clear(&mut self) {
        self.links.clear();
        self.ends.clear();
        self.stops.clear();
    }

    pub fn join(&mut self, ends: &[End]) -> Result<()> {
        let last = self.stops.len().checked_sub(2).map_or(0, |before| self.stops[before]);
        if self.ends[last..] != *ends {
            reserve(&mut self.ends, ends.len())?;
            reserve(&mut self.stops, 1)?;
            self.ends.extend_from_slice(ends);
            self.stops.push(self.ends.len());
        }
        Ok(())
    }
}

/// The elimination of one link.
#[derive(Clone, Copy)]
pub struct Step {
    pub link: usize,
    /// The node of its twist. If rows act on its joint, the next node holds the joint's rates.
    pub node: usize,
    pub has_rates: bool,
    /// The node of its parent's twist, or `NONE` if the parent cannot move.
    pub parent: usize,
}

/// A node is six unknowns. They are numbered in the order of their elimination.
#[derive(Clone, Default)]
pub struct Pattern {
    pub steps: Vec<Step>,
    /// For each node, where its blocks start; then their number.
    starts: Vec<usize>,
    /// The other node of each block. A node's blocks are its own and then those with later nodes, ascending.
    pub columns: Vec<usize>,
    graph: Graph,
    /// Per link of the island: its node, and its place in the graph.
    nodes: Vec<usize>,
    places: Vec<usize>,
    vertices: Vec<Vertex>,
    ready: BinaryHeap<(Reverse<usize>, usize)>,
    merged: Vec<usize>,
}

#[derive(Clone, Default)]
struct Vertex {
    /// Ascending places. They stay as they are once it is eliminated.
    neighbours: Vec<usize>,
    children: usize,
    has_rates: bool,
}

impl Pattern {
    pub fn node_count(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline(always)]
    pub fn node_of(&self, end: End) -> usize {
        self.nodes[end.link()] + usize::from(matches!(end, End::Joint(_)))
    }

    #[inline(always)]
    pub fn blocks_of(&self, node: usize) -> Range<usize> {
        self.starts[node]..self.starts[node + 1]
    }

    /// The block between a node and one that is no earlier.
    #[inline(always)]
    pub fn block(&self, first: usize, second: usize) -> usize {
        self.starts[first] + self.columns[self.blocks_of(first)].partition_point(|&node| node < second)
    }

    /// Finds the pattern of `graph`, unless it is the last one's.
    pub fn fit(&mut self, model: &Model, graph: &Graph, pace: &mut Pace) -> Result<()> {
        if self.graph != *graph {
            self.graph.clear();
            self.connect(model, graph)?;
            self.eliminate(model, graph, pace)?;
            self.lay_out(model, graph)?;
            reserve(&mut self.graph.ends, graph.ends.len())?;
            reserve(&mut self.graph.stops, graph.stops.len())?;
            self.graph.links.extend(&graph.links);
            self.graph.ends.extend(&graph.ends);
            self.graph.stops.extend(&graph.stops);
        }
        Ok(())
    }

    /// The place of a link's parent, if that is in the island.
    fn parent(&self, model: &Model, graph: &Graph, place: usize) -> Option<usize> {
        let parent = model.links[graph.links[place]].parent;
        Some(self.places[parent]).filter(|&place| graph.links.get(place) == Some(&parent))
    }

    fn connect(&mut self, model: &Model, graph: &Graph) -> Result<()> {
        self.nodes.resize(model.world() + 1, NONE);
        self.places.resize(model.world() + 1, NONE);
        self.vertices.resize(self.vertices.len().max(graph.links.len()), Vertex::default());
        for (place, &link) in graph.links.iter().enumerate() {
            (self.nodes[link], self.places[link]) = (NONE, place);
            let vertex = &mut self.vertices[place];
            vertex.neighbours.clear();
            (vertex.children, vertex.has_rates) = (0, false);
            if let Some(parent) = self.parent(model, graph, place) {
                self.vertices[place].neighbours.push(parent);
                self.vertices[parent].neighbours.push(place);
                self.vertices[parent].children += 1;
            }
        }
        let mut start = 0;
        for &stop in &graph.stops {
            let ends = &graph.ends[std::mem::replace(&mut start, stop)..stop];
            for end in ends {
                let vertex = &mut self.vertices[self.places[end.link()]];
                vertex.has_rates |= matches!(end, End::Joint(_));
                reserve(&mut vertex.neighbours, ends.len())?;
                let others = ends.iter().filter(|other| other.link() != end.link());
                vertex.neighbours.extend(others.map(|other| self.places[other.link()]));
            }
        }
        for vertex in &mut self.vertices[..graph.links.len()] {
            vertex.neighbours.sort_unstable();
            vertex.neighbours.dedup();
        }
        Ok(())
    }

    /// Fills `steps` but for their parents, and joins the neighbours of each link as it goes.
    fn eliminate(&mut self, model: &Model, graph: &Graph, pace: &mut Pace) -> Result<()> {
        let leaves =
            self.vertices[..graph.links.len()].iter().enumerate().filter(|(_, vertex)| vertex.children == 0);
        self.ready.clear();
        self.ready.extend(leaves.map(|(place, vertex)| (Reverse(vertex.neighbours.len()), place)));
        self.steps.clear();
        let (mut node, mut blocks) = (0, 0);
        while let Some((Reverse(degree), place)) = self.ready.pop() {
            let (link, has_rates) = (graph.links[place], self.vertices[place].has_rates);
            if self.nodes[link] != NONE || degree != self.vertices[place].neighbours.len() {
                continue;
            }
            self.nodes[link] = node;
            self.steps.push(Step { link, node, has_rates, parent: NONE });
            node += 1 + usize::from(has_rates);
            blocks += degree;
            check_size(blocks + degree * degree / 2)?;
            pace.spend(degree * degree)?;
            let parent = self.parent(model, graph, place);
            parent.into_iter().for_each(|parent| self.vertices[parent].children -= 1);
            let clique = std::mem::take(&mut self.vertices[place].neighbours);
            reserve(&mut self.merged, graph.links.len())?;
            for &other in &clique {
                let Vertex { neighbours, children, .. } = &mut self.vertices[other];
                let before = neighbours.len();
                unite(neighbours, &clique, [place, other], &mut self.merged);
                neighbours.clear();
                reserve(neighbours, self.merged.len())?;
                neighbours.append(&mut self.merged);
                if *children == 0 && (neighbours.len() != before || parent == Some(other)) {
                    self.ready.push((Reverse(neighbours.len()), other));
                }
            }
            self.vertices[place].neighbours = clique;
        }
        Ok(())
    }

    fn lay_out(&mut self, model: &Model, graph: &Graph) -> Result<()> {
        self.starts.clear();
        self.columns.clear();
        for index in 0..self.steps.len() {
            let Step { link, node, has_rates, .. } = self.steps[index];
            let (place, start) = (self.places[link], self.columns.len());
            self.steps[index].parent =
                self.parent(model, graph, place).map_or(NONE, |parent| self.nodes[graph.links[parent]]);
            reserve(&mut self.columns, 4 * self.vertices[place].neighbours.len() + 3)?;
            self.starts.push(start);
            for &other in [place].iter().chain(&self.vertices[place].neighbours) {
                let first = self.nodes[graph.links[other]];
                self.columns.extend(first..first + 1 + usize::from(self.vertices[other].has_rates));
            }
            self.columns[start..].sort_unstable();
            debug_assert_eq!(self.columns[start], node);
            if has_rates {
                self.starts.push(self.columns.len());
                self.columns.extend_from_within(start + 1..);
            }
            check_size(self.columns.len())?;
        }
        self.starts.push(self.columns.len());
        Ok(())
    }
}

fn check_size(blocks: usize) -> Result<()> {
    if blocks > MOST_BLOCKS {
        fail!(
            Simulation,
            "contacts, loops, couplings or springs tie too many bodies to each other: solving them together \
             would take more than 2 GB"
        );
    }
    Ok(())
}

/// Adds the union of two ascending lists to `union`, less the two entries `without`.
fn unite(a: &[usize], b: &[usize], without: [usize; 2], union: &mut Vec<usize>) {
    let (mut i, mut j) = (0, 0);
    while i < a.len() || j < b.len() {
        let (left, right) = (a.get(i).copied().unwrap_or(NONE), b.get(j).copied().unwrap_or(NONE));
        let next = left.min(right);
        (i, j) = (i + usize::from(left == next), j + usize::from(right == next));
        if next != without[0] && next != without[1] {
            union.push(next);
        }
    }
}
