//! Setting aside gross outliers before there is any spline to measure them against.

use super::metric::{Point, squared_distance};
use super::{Metric, Sample, quantile};

/// Fewer poses than this say too little about each other.
const FEWEST: usize = 12;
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

/// For each pose, whether it has company, and whether it is also near the majority.
///
/// Single wild poses fail the first test. A track that was lost and wandered off fails only the second, as does
/// all the motion of a trial that is mostly rest, so the second is no more than a proposal.
pub fn screen(distances: &Distances) -> [Vec<bool>; 2] {
    let count = distances.count;
    if count < FEWEST {
        return [vec![true; count], vec![true; count]];
    }
    let (mut neighbours, mut to_half) = (vec![], vec![]);
    let mut others: Vec<(f64, usize)> = vec![];
    for k in 0..count {
        others.clear();
        others.extend(distances.from(k).iter().copied().zip(0..));
        let (nearer, middle, _) = others.select_nth_unstable_by(count / 2, |a, b| a.0.total_cmp(&b.0));
        to_half.push(middle.0);
        nearer.select_nth_unstable_by(NEIGHBOURS, |a, b| a.0.total_cmp(&b.0));
        neighbours.push(nearer[..=NEIGHBOURS].to_vec());
    }
    let room: Vec<f64> = neighbours.iter().map(|near| near[NEIGHBOURS].0).collect();
    let (usual_room, usual_half) =
        (quantile(room.iter().copied(), 0.5), quantile(to_half.iter().copied(), 0.5));
    let extent = quantile(to_half.iter().copied(), 0.8);
    let has_company = |k: usize| {
        let theirs = quantile(neighbours[k].iter().map(|&(_, other)| room[other]), 0.5);
        room[k] <= (3.0 * theirs).max(2.0 * usual_room) && room[k] <= (5.0 * usual_room).max(0.3 * extent)
    };
    let accompanied: Vec<bool> = (0..count).map(has_company).collect();
    let central = (0..count).map(|k| accompanied[k] && to_half[k] <= 2.2 * usual_half).collect();
    [accompanied, central]
}
