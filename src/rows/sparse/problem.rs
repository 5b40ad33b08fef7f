//! An island's rows, laid out on the nodes of its pattern.

use std::ops::Range;

use multiversion::multiversion;

use super::factor::{Blocks, Six, dot, plus, times};
use super::law::{Disc, Line, follow_changes};
use super::pattern::{Graph, Pattern};
use crate::error::{Result, reserve};
use crate::rows::island::Part;
use crate::rows::{End, Group, Pace, Rows, System, UNBOUNDED};
use crate::spatial::Wrench;

/// A group of rows.
#[derive(Clone)]
pub struct Tie {
    pub lines: Range<usize>,
    /// Empty unless it is a cone.
    pub discs: Range<usize>,
    pub is_bounded: bool,
    /// Which of its parts were open, stuck or sliding when its slope was last set.
    pub state: u8,
    /// Each once, and ascending.
    nodes: Range<usize>,
    /// For each node in turn, a side for each row.
    first_side: usize,
    /// For each node in turn, its blocks with itself and the later ones.
    first_block: usize,
}

#[derive(Clone, Default)]
pub struct Problem {
    pub ties: Vec<Tie>,
    pub lines: Vec<Line>,
    pub discs: Vec<Disc>,
    pub pattern: Pattern,
    /// In kg: the least that a coordinate of the island meets, with turning counted at `radius`.
    pub lightest: f64,
    /// The square of the size of the island's links.
    radius_squared: f64,
    graph: Graph,
    nodes: Vec<usize>,
    sides: Vec<Six>,
    blocks: Vec<usize>,
    ends: Vec<End>,
    terms: Vec<Six>,
}

impl Problem {
    pub fn pose(&mut self, system: &System, rows: &Rows, part: &Part, pace: &mut Pace) -> Result<()> {
        self.graph.clear();
        self.graph.links.extend(part.links);
        for group in part.groups(rows) {
            self.ends.clear();
            self.ends.extend(rows.ends(group).iter().filter(|end| part.moves(**end)));
            self.graph.join(&self.ends)?;
        }
        self.pattern.fit(system.model, &self.graph, pace)?;
        self.measure(system, part);
        self.ties.clear();
        self.lines.clear();
        self.discs.clear();
        self.nodes.clear();
        self.sides.clear();
        self.blocks.clear();
        part.groups(rows).try_for_each(|group| self.add(system, rows, part, group))
    }

    fn measure(&mut self, system: &System, part: &Part) {
        let System { model, frames, tree, .. } = *system;
        let (mut mass, mut moment) = (0.0, 0.0);
        for &index in part.links {
            let (link, frame) = (&model.links[index], &frames.links[index]);
            let arm = if part.moves(End::Link(link.parent)) { frame.offset.norm_squared() } else { 0.0 };
            mass += link.mass;
            moment += link.inertia.trace() + link.mass * (frame.com.norm_squared() + arm);
        }
        self.radius_squared = if moment > 0.0 && mass > 0.0 { moment / mass } else { 1.0 };
        let freedoms = part.links.iter().flat_map(|&link| model.links[link].freedoms());
        let masses = freedoms.map(|freedom| tree.pivot(freedom) / self.travel(system, freedom));
        self.lightest = masses.fold(f64::INFINITY, f64::min);
    }

    /// The square of the distance that a unit of a coordinate moves its link by.
    #[inline(always)]
    fn travel(&self, system: &System, freedom: usize) -> f64 {
        let axis = system.frames.axes[freedom];
        let travel = axis.linear.norm_squared() + self.radius_squared * axis.angular.norm_squared();
        if travel > 0.0 { travel } else { self.radius_squared }
    }

    /// A side's share of its row's `reach` and `mobility`.
    #[inline(always)]
    fn size(&self, system: &System, part: &Part, end: End, side: Wrench) -> [f64; 2] {
        match end {
            End::Link(link) => {
                let reach = side.linear.norm_squared() + side.angular.norm_squared() / self.radius_squared;
                let block = &system.blocks[link];
                let mass = block.linear.trace() / 3.0;
                [reach, reach / if mass > 0.0 { mass } else { part.mass }]
            }
            End::Joint(link) => {
                let torques = system.model.links[link].freedoms().zip(side.to_array());
                torques.filter(|(_, torque)| *torque != 0.0).fold(
                    [0.0; 2],
                    |[reach, mobility], (freedom, torque)| {
                        let squared = torque * torque;
                        [
                            reach + squared / self.travel(system, freedom),
                            mobility + squared * system.tree.pivots[freedom].inverse,
                        ]
                    },
                )
            }
        }
    }

    fn add(&mut self, system: &System, rows: &Rows, part: &Part, group: &Group) -> Result<()> {
        let (ends, count) = (rows.ends(group), group.rows.len());
        reserve(&mut self.ties, 1)?;
        reserve(&mut self.lines, count)?;
        reserve(&mut self.discs, 3)?;
        reserve(&mut self.nodes, ends.len())?;
        reserve(&mut self.sides, ends.len() * count)?;
        reserve(&mut self.blocks, ends.len() * (ends.len() + 1) / 2)?;
        let (first_line, first_disc, first_node) = (self.lines.len(), self.discs.len(), self.nodes.len());
        let (first_side, first_block) = (self.sides.len(), self.blocks.len());

        for (k, row) in rows.rows[group.rows.clone()].iter().enumerate() {
            let free = row.value + rows.rate(system.model, group, k, system.twists, system.rates);
            let (compliance, bounds, impulse) = (row.compliance, row.bounds, row.impulse);
            self.lines.push(Line { free, slack: free, impulse, compliance, bounds, ..Line::default() });
        }
        for &end in ends.iter().filter(|end| part.moves(**end)) {
            let node = self.pattern.node_of(end);
            if let Err(place) = self.nodes[first_node..].binary_search(&node) {
                self.nodes.insert(first_node + place, node);
            }
        }
        let nodes = first_node..self.nodes.len();
        self.sides.resize(first_side + nodes.len() * count, [0.0; 6]);
        for (index, &end) in ends.iter().enumerate().filter(|(_, end)| part.moves(**end)) {
            let place = self.nodes[first_node..].partition_point(|&node| node < self.pattern.node_of(end));
            for k in 0..count {
                let side = rows.sides(group, k)[index];
                let [reach, mobility] = self.size(system, part, end, side);
                let (sum, line) =
                    (&mut self.sides[first_side + place * count + k], &mut self.lines[first_line + k]);
                *sum = plus(*sum, 1.0, side.to_array());
                line.reach += reach;
                line.mobility += mobility;
            }
        }
        for first in nodes.clone() {
            self.blocks.extend(
                (first..nodes.end).map(|second| self.pattern.block(self.nodes[first], self.nodes[second])),
            );
        }

        let lines = &mut self.lines[first_line..];
        for line in lines.iter_mut() {
            // A row that moves nothing still needs a size.
            line.reach = if line.reach > 0.0 { line.reach } else { 1.0 };
            line.mobility = line.mobility.max(line.reach / part.mass);
        }
        let largest = lines.iter().fold(0.0, |largest, line| line.mobility.max(largest));
        lines.iter_mut().for_each(|line| line.compliance += group.softness * largest);
        for (rows, friction) in group.discs() {
            let (first, last) = (lines[rows.start], lines[rows.end - 1]);
            for line in &mut lines[rows.clone()] {
                (line.reach, line.mobility) =
                    (first.reach.max(last.reach), first.mobility.max(last.mobility));
            }
            self.discs.push(Disc { first: rows.start, is_pair: rows.len() == 2, friction });
        }
        self.ties.push(Tie {
            is_bounded: lines.iter().any(|line| line.bounds != UNBOUNDED),
            lines: first_line..first_line + count,
            discs: first_disc..self.discs.len(),
            state: 0,
            nodes,
            first_side,
            first_block,
        });
        Ok(())
    }
}

/// Adds `GᵀRᵀR G` of the ties that are `bounded`, or of those that are not.
#[multiversion(targets("x86_64+avx2"))]
pub fn assemble(problem: &mut Problem, bounded: bool, blocks: &mut Blocks) {
    let terms = &mut problem.terms;
    for tie in problem.ties.iter().filter(|tie| tie.is_bounded == bounded) {
        let lines = &problem.lines[tie.lines.clone()];
        if lines.iter().all(|line| line.lean == 0.0 && line.own == [0.0; 2]) {
            continue;
        }
        terms.clear();
        for sides in problem.sides[tie.first_side..].chunks_exact(lines.len()).take(tie.nodes.len()) {
            if lines[0].lean != 0.0 {
                terms.push(
                    lines.iter().zip(sides).fold([0.0; 6], |sum, (line, side)| plus(sum, line.lean, *side)),
                );
            }
            for (k, line) in lines.iter().enumerate().filter(|(_, line)| line.own != [0.0; 2]) {
                let term = times(line.own[0], sides[k]);
                terms.push(if line.own[1] == 0.0 { term } else { plus(term, line.own[1], sides[k + 1]) });
            }
        }
        let (count, mut index) = (terms.len() / tie.nodes.len().max(1), tie.first_block);
        for first in 0..tie.nodes.len() {
            for second in first..tie.nodes.len() {
                let (left, right) = (&terms[first * count..][..count], &terms[second * count..][..count]);
                match count {
                    1 => blocks.add_products(problem.blocks[index], &left[..1], &right[..1]),
                    3 => blocks.add_products(problem.blocks[index], &left[..3], &right[..3]),
                    _ => blocks.add_products(problem.blocks[index], left, right),
                }
                index += 1;
            }
        }
    }
}

/// Sets the rows' steps to what the linear law would add to their impulses, and adds `Gᵀ` times that to the `nodes`.
#[multiversion(targets("x86_64+avx2"))]
pub fn load(problem: &mut Problem, nodes: &mut [Six]) {
    for tie in &problem.ties {
        let lines = &mut problem.lines[tie.lines.clone()];
        for line in lines.iter_mut() {
            (line.step, line.change) = (line.answer - line.impulse, line.base - line.push());
        }
        follow_changes(lines);
        for (k, &node) in problem.nodes[tie.nodes.clone()].iter().enumerate() {
            let sides = &problem.sides[tie.first_side + k * lines.len()..][..lines.len()];
            nodes[node] =
                lines.iter().zip(sides).fold(nodes[node], |sum, (line, side)| plus(sum, line.step, *side));
        }
    }
}

/// Sets the rows' changes to `G` times the `nodes`, and makes their steps follow.
#[multiversion(targets("x86_64+avx2"))]
pub fn read(problem: &mut Problem, nodes: &[Six]) {
    for tie in &problem.ties {
        let lines = &mut problem.lines[tie.lines.clone()];
        lines.iter_mut().for_each(|line| line.change = 0.0);
        for (k, &node) in problem.nodes[tie.nodes.clone()].iter().enumerate() {
            let sides = &problem.sides[tie.first_side + k * lines.len()..][..lines.len()];
            lines.iter_mut().zip(sides).for_each(|(line, side)| line.change += dot(*side, nodes[node]));
        }
        follow_changes(lines);
    }
}
