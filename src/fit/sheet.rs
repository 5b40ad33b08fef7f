//! The flat sheet through a set of poses: the plane that best fits their twists from the mean pose.
//!
//! A surface takes its coordinates from the sheet and rises from it like a graph, so it cannot fold over.

use nalgebra::{Matrix6, Vector6};

use super::driver::thinned;
use super::metric::{mean_matrix, mean_pose};
use super::{Coordinates, ENOUGH, Metric, Sample, range};
use crate::spatial::{Pose, Twist};

#[derive(Clone, Copy, Debug)]
pub struct Sheet {
    mean: Pose,
    metric: Metric,
    /// The mean of the weighed twists, and their principal directions with the widest first.
    middle: Twist,
    directions: [Twist; 6],
    pub variances: [f64; 6],
}

impl Sheet {
    pub fn through(samples: &[Sample], metric: Metric) -> Self {
        // The mean is taken at the metric's centre, so that the place of the child's origin does not matter.
        let rotation = mean_pose(samples).rotation;
        let mean = Pose::new(rotation, mean_matrix(samples) * metric.center - rotation * metric.center);
        let total = samples.iter().map(Sample::weight).sum::<f64>().max(f64::MIN_POSITIVE);
        let (mut middle, mut squares) = (Vector6::zeros(), Matrix6::zeros());
        for sample in samples {
            let twist = Vector6::from(metric.weigh((mean.inverse() * sample.pose).log()).to_array());
            middle += twist * (sample.weight() / total);
            squares += twist * (sample.weight() / total) * twist.transpose();
        }
        let eigen = (squares - middle * middle.transpose()).symmetric_eigen();
        let mut order = [0, 1, 2, 3, 4, 5];
        order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
        // The largest entry of each direction is made positive, so that the signs do not hang on rounding.
        let direction = |k: usize| {
            let column = eigen.eigenvectors.column(k);
            Twist::from_slice((column * column[column.iamax()].signum()).as_slice())
        };
        let (middle, variances) =
            (Twist::from_slice(middle.as_slice()), order.map(|k| eigen.eigenvalues[k].max(0.0)));
        Self { mean, metric, middle, directions: order.map(direction), variances }
    }

    /// The same sheet with its first `dof` directions turned, pair by pair, to give the smallest box about the samples.
    /// Poses that spread alike in two directions have no principal ones, and would leave the box's corners to guesswork.
    pub fn snug(mut self, samples: &[Sample], dof: usize) -> Self {
        let trusted: Vec<&Sample> = samples.iter().filter(|sample| sample.weight() > 0.0).collect();
        let few = thinned(&trusted, ENOUGH);
        for (a, b) in (0..dof).flat_map(|b| (0..b).map(move |a| (a, b))) {
            let places: Vec<Coordinates> =
                few.iter().map(|sample| self.coordinates(&sample.pose, dof)).collect();
            let extent = |x: f64, y: f64| {
                let [low, high] = range(places.iter().map(|q| x * q[a] + y * q[b]));
                high - low
            };
            let turns = (-45..45).map(|degrees| f64::from(degrees).to_radians().sin_cos());
            let boxes = turns.map(|(sin, cos)| (extent(cos, sin) * extent(-sin, cos), sin, cos));
            let Some((_, sin, cos)) = boxes.min_by(|x, y| x.0.total_cmp(&y.0)) else { continue };
            let [first, second] = [a, b].map(|axis| self.directions[axis]);
            (self.directions[a], self.directions[b]) =
                (first * cos + second * sin, second * cos - first * sin);
        }
        self
    }

    /// The longest side of the unit domain of `dof` coordinates, in the metric.
    pub fn length(&self, dof: usize) -> f64 {
        range(self.directions[..dof].iter().map(|&side| side.dot(side)))[1].sqrt()
    }

    /// Where a pose lies along the first `dof` directions.
    pub fn coordinates(&self, pose: &Pose, dof: usize) -> Coordinates {
        let twist = self.metric.weigh((self.mean.inverse() * *pose).log()) - self.middle;
        std::array::from_fn(|axis| if axis < dof { self.directions[axis].dot(twist) } else { 0.0 })
    }

    pub fn pose(&self, q: &Coordinates) -> Pose {
        let twist =
            q.iter().zip(self.directions).fold(self.middle, |sum, (&x, direction)| sum + direction * x);
        self.mean * Pose::exp(self.metric.unweigh(twist))
    }

    /// The same sheet with the unit domain stretched over `ranges`. [`Self::coordinates`] does not hold for it.
    pub fn over(mut self, ranges: &[[f64; 2]]) -> Self {
        for (direction, &[low, high]) in self.directions.iter_mut().zip(ranges) {
            self.middle += *direction * low;
            *direction = *direction * (high - low);
        }
        self
    }
}
