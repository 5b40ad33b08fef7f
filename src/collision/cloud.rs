//! The corners or the normals of a hull, laid out to find the farthest of them four at a time.

use std::ops::Deref;

use crate::apart;
use crate::spatial::Vec3;

#[derive(Clone, Debug)]
pub struct Cloud {
    points: Vec<Vec3>,
    /// Their x, y and z. The last group is filled up with the last point.
    groups: Vec<[[f64; 4]; 3]>,
}

impl FromIterator<Vec3> for Cloud {
    fn from_iter<I: IntoIterator<Item = Vec3>>(points: I) -> Self {
        let points = Vec::from_iter(points);
        let group = |own: &[Vec3]| {
            [0, 1, 2].map(|axis| std::array::from_fn(|lane| own[lane.min(own.len() - 1)].to_array()[axis]))
        };
        Self { groups: points.chunks(4).map(group).collect(), points }
    }
}

impl Deref for Cloud {
    type Target = [Vec3];

    fn deref(&self) -> &[Vec3] {
        &self.points
    }
}

impl Cloud {
    /// The first of the points that lie farthest along `toward`; zero if there are none.
    pub fn farthest(&self, toward: Vec3) -> Vec3 {
        let (heights, places) = apart!(f64, {
            let (mut highest, mut places) = ([f64::NEG_INFINITY; 4], [0; 4]);
            for (index, [x, y, z]) in self.groups.iter().enumerate() {
                for lane in 0..4 {
                    let height = x[lane] * toward.x + y[lane] * toward.y + z[lane] * toward.z;
                    let is_higher = height > highest[lane];
                    places[lane] = if is_higher { index } else { places[lane] };
                    highest[lane] = if is_higher { height } else { highest[lane] };
                }
            }
            (highest, places)
        });
        let highest = heights.into_iter().fold(f64::NEG_INFINITY, f64::max);
        let first = (0..4).filter(|&lane| heights[lane] == highest).map(|lane| 4 * places[lane] + lane).min();
        first.and_then(|index| self.points.get(index)).copied().unwrap_or(Vec3::ZERO)
    }
}
