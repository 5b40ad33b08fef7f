//! Setting aside gross outliers before there is any spline to measure them against.

use super::metric::{Point, squared_distance};
use super::{FEWEST, Metric, Sample, quantile};

const NEIGHBOURS: usize = 4;

/// The distances between all pairs of a few hundred poses.
pub struct Distances {
    count: usize,
    entries: Vec<f64>,
}

impl Distances {
    pub fn new(samples: &[Sample], metric: &Metric) -> Self {
        let points: Vec<Point> = samples.iter().map(|sample| metric.embed(&sample.pose)).collect();
        let entries =
            points.iter().flat_map(|a| points.iter().map(|b| squared_distance(a, b).sqrt())).collect();
        Self { count: points.len(), entries }
    }

    pub fn from(&self, index: usize) -> &[f64] {
        &self.entries[index * self.count..][..self.count]
    }
}

/// For each pose, whether it has company, and whether it is also near the majority and joined to it.
///
/// Single wild poses fail the first test. A track that was lost and wandered off fails only the second, as does
/// all the motion of a trial that is mostly rest, so the second is no more than a proposal.
pub fn screen(distances: &Distances, representative: &[bool]) -> [Vec<bool>; 2] {
    let count = distances.count;
    if count < FEWEST {
        return [vec![true; count], vec![true; count]];
    }
    let among_representative = |values: &[f64], fraction: f64| {
        quantile(values.iter().zip(representative).filter(|(_, counts)| **counts).map(|(&x, _)| x), fraction)
    };
    let nearest = |k: usize| {
        let mut others: Vec<(f64, usize)> = distances.from(k).iter().copied().zip(0..).collect();
        others.select_nth_unstable_by(NEIGHBOURS, |a, b| a.0.total_cmp(&b.0));
        others[..=NEIGHBOURS].to_vec()
    };
    let neighbours: Vec<Vec<(f64, usize)>> = (0..count).map(nearest).collect();
    // The radii that hold a pose's nearest neighbours, and half of all poses.
    let room: Vec<f64> = neighbours.iter().map(|near| near[NEIGHBOURS].0).collect();
    let to_half: Vec<f64> = (0..count).map(|k| among_representative(distances.from(k), 0.5)).collect();
    let (usual_room, usual_half) = (quantile(room.iter().copied(), 0.5), among_representative(&to_half, 0.5));
    let extent = quantile(to_half.iter().copied(), 0.8);
    let has_company = |k: usize| {
        let theirs = quantile(neighbours[k].iter().map(|&(_, other)| room[other]), 0.5);
        room[k] <= (3.0 * theirs).max(2.0 * usual_room) && room[k] <= (5.0 * usual_room).max(0.3 * extent)
    };
    let accompanied: Vec<bool> = (0..count).map(has_company).collect();
    let heart = (0..count).min_by(|&a, &b| to_half[a].total_cmp(&to_half[b])).unwrap_or(0);
    // The longest hop on the best way from the heart to each pose.
    let hop =
        |a: usize, b: usize| if a == heart || accompanied[a] { distances.from(a)[b] } else { f64::INFINITY };
    let (hops, _) = spread(count, heart, |so_far, a, b| so_far.max(hop(a, b)));
    let stride = 2.0 * among_representative(&hops, 0.55);
    let central =
        (0..count).map(|k| accompanied[k] && hops[k] <= stride && to_half[k] <= 2.2 * usual_half).collect();
    [accompanied, central]
}

/// Grows a tree from `start`, always by the node of least `cost(cost of a, a, b)`: Prim's method or Dijkstra's.
/// Returns each node's cost and parent.
pub fn spread(count: usize, start: usize, cost: impl Fn(f64, usize, usize) -> f64) -> (Vec<f64>, Vec<usize>) {
    let (mut costs, mut parents) = (vec![f64::INFINITY; count], vec![start; count]);
    costs[start] = 0.0;
    let (mut open, mut next): (Vec<usize>, usize) = ((0..count).collect(), start);
    while !open.is_empty() {
        let node = open.swap_remove(next);
        let mut least = f64::INFINITY;
        next = 0;
        for (position, &other) in open.iter().enumerate() {
            let through = cost(costs[node], node, other);
            if through < costs[other] {
                (costs[other], parents[other]) = (through, node);
            }
            if costs[other] < least {
                (least, next) = (costs[other], position);
            }
        }
    }
    (costs, parents)
}
