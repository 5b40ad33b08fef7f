//! First guesses at the coordinates of poses that come in any order.

use std::f64::consts::TAU;

use nalgebra::{DMatrix, DVector};

use super::screening::{Distances, spread};
use super::sheet::Sheet;
use super::{Coordinates, Metric, Sample};

/// The first three principal components of some points.
fn principal_components(points: Vec<DVector<f64>>) -> Vec<Coordinates> {
    let mut centered = DMatrix::from_columns(&points);
    let mean = centered.column_mean();
    centered.column_iter_mut().for_each(|mut point| point -= &mean);
    let eigen = (&centered * centered.transpose()).symmetric_eigen();
    let mut order: Vec<usize> = (0..mean.len()).collect();
    order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
    // The largest entry of each direction is made positive, so that the signs do not hang on rounding.
    let directions =
        [0, 1, 2].map(|k| eigen.eigenvectors.column(order[k])).map(|v| v * v[v.iamax()].signum());
    centered.column_iter().map(|point| [0, 1, 2].map(|k| directions[k].dot(&point))).collect()
}

/// The places on the flat sheet, or line: right for all that does not curl.
pub fn straight(samples: &[Sample], dof: usize, metric: &Metric) -> Vec<Coordinates> {
    let sheet = Sheet::through(samples, *metric);
    samples.iter().map(|sample| sheet.coordinates(&sample.pose, dof)).collect()
}

/// The angle, in turns, around the middle of a loop that is seen from its broad side.
pub fn around(samples: &[Sample], metric: &Metric) -> Vec<Coordinates> {
    let point = |sample: &Sample| DVector::from_row_slice(&metric.embed(&sample.pose));
    let components = principal_components(samples.iter().map(point).collect());
    let [width, height] = [0, 1].map(|k| components.iter().map(|q| q[k] * q[k]).sum::<f64>().sqrt());
    components
        .iter()
        .map(|q| [((q[1] * width).atan2(q[0] * height) / TAU).rem_euclid(1.0), 0.0, 0.0])
        .collect()
}

/// The place along a path of any form, from 0 to 1, by distances in the graph of near neighbours among `members`.
/// A loop is cut at its widest gap; if `closed`, that gap counts as part of the path.
pub fn winding(distances: &Distances, members: &[usize], closed: bool) -> Vec<Coordinates> {
    let count = members.len();
    let direct = |a: usize, b: usize| distances.from(members[a])[members[b]];
    let (_, parents) = spread(count, 0, |_, a, b| direct(a, b));
    let in_tree =
        |a: usize, b: usize| if parents[a] == b || parents[b] == a { direct(a, b) } else { f64::INFINITY };
    let (rough, _) = between_ends(count, in_tree);
    // The tree zigzags through the noise. Short cuts straighten it, unless they join far parts of the path.
    let radius = 1.5 * (0..count).map(|k| direct(k, parents[k])).fold(0.0, f64::max);
    let near = |a: usize, b: usize| {
        let short_cut = direct(a, b) <= radius && (rough[a] - rough[b]).abs() < 0.3;
        if short_cut { direct(a, b) } else { in_tree(a, b) }
    };
    let (places, (ends, length)) = between_ends(count, near);
    let scale = if closed { length / (length + direct(ends[0], ends[1])) } else { 1.0 };
    places.into_iter().map(|place| [place * scale, 0.0, 0.0]).collect()
}

/// Each node's place from 0 to 1 between the two nodes that are furthest apart; those two, and their distance.
fn between_ends(count: usize, edge: impl Fn(usize, usize) -> f64) -> (Vec<f64>, ([usize; 2], f64)) {
    let from = |start: usize| spread(count, start, |so_far, a, b| so_far + edge(a, b)).0;
    let furthest = |far: &[f64]| (0..count).max_by(|&a, &b| far[a].total_cmp(&far[b])).unwrap_or(0);
    let first = furthest(&from(0));
    let from_first = from(first);
    let last = furthest(&from_first);
    let (from_last, length) = (from(last), from_first[last].max(f64::MIN_POSITIVE));
    (
        (0..count).map(|k| 0.5 + 0.5 * (from_first[k] - from_last[k]) / length).collect(),
        ([first, last], length),
    )
}
