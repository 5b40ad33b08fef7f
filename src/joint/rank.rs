//! Finding where a joint's Jacobian loses rank, since no acceleration is defined there.

use nalgebra::{DMatrix, DVector};

use super::extent::{grid_neighbours, grid_point};
use super::{Kind, MAX_FREEDOMS};
use crate::error::{Poll, Result};
use crate::fail;
use crate::spatial::Twist;

/// The smallest singular value that counts as full rank, with columns scaled to a typical length of one.
const LEAST_SINGULAR_VALUE: f64 = 1e-6;

impl Kind {
    /// Refuses a spline that is singular anywhere in its domain, and any other joint that is singular
    /// everywhere: a gimbal that locks in one position is a fair model. Locked coordinates do not count.
    pub fn check_rank(&self, locked: &[bool], poll: Poll<'_>) -> Result<()> {
        let moving: Vec<usize> = (0..locked.len()).filter(|&k| !locked[k]).collect();
        match self {
            _ if moving.is_empty() => Ok(()),
            Self::Curve(_) | Self::Surface(_) => Search::run(self, moving, poll),
            Self::Custom(_) | Self::Series(_) => self.check_typical_rank(&moving),
            _ => Ok(()),
        }
    }

    fn check_typical_rank(&self, moving: &[usize]) -> Result<()> {
        let extents = self.extents();
        for attempt in 0..32 {
            let scattered = |k: usize| {
                let [low, high] =
                    extents[k].range().map(|end| if end.is_finite() { end } else { end.signum() });
                low + (high - low) * (0.618_033_988_749_895 * ((attempt * 7 + k + 1) as f64).powi(2)).fract()
            };
            let v: Vec<f64> = (0..extents.len()).map(scattered).collect();
            let mut q: Vec<f64> = self.charts().iter().flat_map(|chart| chart.origin()).copied().collect();
            self.blocks().for_each(|(chart, at_q, at_v)| chart.advance(&mut q[at_q..], &v[at_v..], 1.0));
            let columns = self.at_rest(&q).columns;
            if volume(moving.iter().map(|&k| columns[k] * (1.0 / columns[k].dot(columns[k]).sqrt()))) > 1e-12
            {
                return Ok(());
            }
        }
        fail!(
            Model,
            "the Jacobian loses rank everywhere: some coordinates give the same motion, or none. Remove or \
             lock one, or put a body with mass between them"
        )
    }
}

/// The volume that some twists span, by Gram-Schmidt.
fn volume(columns: impl Iterator<Item = Twist>) -> f64 {
    let (mut units, mut volume) = ([Twist::ZERO; MAX_FREEDOMS], 1.0);
    for (k, column) in columns.enumerate() {
        let rest = units[..k].iter().fold(column, |rest, unit| rest - *unit * unit.dot(rest));
        let length = rest.dot(rest).sqrt();
        if length == 0.0 || length.is_nan() {
            return 0.0;
        }
        (units[k], volume) = (rest * (1.0 / length), volume * length);
    }
    volume
}

/// Samples every span of a spline, then follows each dip of the Jacobian to its bottom.
struct Search<'a> {
    kind: &'a Kind,
    moving: Vec<usize>,
    /// One over the typical length of each column.
    scales: [f64; MAX_FREEDOMS],
    ranges: Vec<[f64; 2]>,
}

impl<'a> Search<'a> {
    fn run(kind: &'a Kind, moving: Vec<usize>, poll: Poll<'_>) -> Result<()> {
        let extents = kind.extents();
        let parts = [8, 4, 2][extents.len() - 1];
        let axes: Vec<Vec<f64>> = extents.iter().map(|extent| extent.samples(parts)).collect();
        let count: usize = axes.iter().map(Vec::len).product();
        let columns_at = |index: usize| kind.at_rest(&grid_point(&axes, index)).columns;

        let some: Vec<_> = (0..count).step_by((count / 200) | 1).map(columns_at).collect();
        let scales = std::array::from_fn(|k| {
            let mean =
                some.iter().map(|columns| columns[k].dot(columns[k]).sqrt()).sum::<f64>() / some.len() as f64;
            // A column that is mere rounding over the whole range must not be scaled up to look healthy.
            let width = extents.get(k).map_or(1.0, |extent| extent.range()[1] - extent.range()[0]);
            1.0 / mean.max(1e-7 / width)
        });
        let search =
            Self { kind, moving, scales, ranges: extents.iter().map(|extent| extent.range()).collect() };

        let mut volumes = Vec::with_capacity(count);
        for index in 0..count {
            if index % 4096 == 4095 {
                poll(index as f64 / count as f64)?;
            }
            let columns = columns_at(index);
            volumes.push(volume(search.moving.iter().map(|&k| columns[k] * scales[k])));
        }
        for (index, &volume) in volumes.iter().enumerate() {
            // Beside a zero, some neighbour in the same span is at least twice as far from it.
            let dips = grid_neighbours(&axes, index).any(|other| 0.7 * volumes[other] > volume);
            if dips || volume < LEAST_SINGULAR_VALUE {
                poll(1.0)?;
                search.refuse_if_singular_near(grid_point(&axes, index))?;
            }
        }
        Ok(())
    }

    /// Gauss-Newton on `S(q) n = 0`, over `q` within the domain and the unit vector `n`.
    fn refuse_if_singular_near(&self, mut q: Vec<f64>) -> Result<()> {
        let matrix = |columns: &[Twist]| {
            DMatrix::from_iterator(6, columns.len(), columns.iter().flat_map(|column| column.to_array()))
        };
        let (mut least, mut stalls) = (f64::INFINITY, 0);
        while stalls < 3 {
            let (columns, hessian) = (self.kind.at_rest(&q).columns, self.kind.hessian(&q));
            let scaled: Vec<Twist> = self.moving.iter().map(|&k| columns[k] * self.scales[k]).collect();
            if !scaled.iter().all(|column| column.dot(*column).is_finite()) {
                fail!(Model, "the Jacobian is too large to compute with at q = {q:.6?}");
            }
            let jacobian = matrix(&scaled);
            let eigen = jacobian.tr_mul(&jacobian).symmetric_eigen();
            let null: DVector<f64> = eigen.eigenvectors.column(eigen.eigenvalues.imin()).into();
            let residual = &jacobian * &null;
            if residual.norm() < LEAST_SINGULAR_VALUE {
                return self.refuse(&q);
            }
            (least, stalls) =
                if residual.norm() < 0.9 * least { (residual.norm(), 0) } else { (least, stalls + 1) };
            let weighted = |j: usize| {
                let terms = self.moving.iter().zip(&null).map(|(&i, n)| hessian[i][j] * (n * self.scales[i]));
                terms.fold(Twist::ZERO, |sum, term| sum + term) * self.width(j)
            };
            let mut system = matrix(&(0..q.len()).map(weighted).chain(scaled).collect::<Vec<_>>());
            system.columns_mut(q.len(), null.len()).ger(-1.0, &residual, &null, 1.0);
            let mut normal = system.tr_mul(&system);
            normal += DMatrix::identity(normal.nrows(), normal.nrows()) * (1e-13 * normal.trace());
            let Some(factor) = normal.cholesky() else { break };
            let step = factor.solve(&system.tr_mul(&residual));
            for (j, [low, high]) in self.ranges.iter().enumerate() {
                q[j] = (q[j] - step[j] * self.width(j)).clamp(*low, *high);
            }
        }
        Ok(())
    }

    fn width(&self, coordinate: usize) -> f64 {
        self.ranges[coordinate][1] - self.ranges[coordinate][0]
    }

    fn refuse(&self, q: &[f64]) -> Result<()> {
        if let Kind::Curve(curve) = self.kind {
            let (basis, q) = (curve.basis(), q[0]);
            let first = basis.weights(q).first;
            let last = (first + basis.order() - 1) % basis.count();
            fail!(
                Model,
                "the Jacobian vanishes at q = {q:.6}, among control frames {first} to {last}: the curve stops \
                 or doubles back there"
            );
        }
        let place: Vec<String> = q.iter().map(|entry| format!("{entry:.6}")).collect();
        fail!(
            Model,
            "the Jacobian loses rank at q = ({}): the surface folds, pinches or stands still there",
            place.join(", ")
        )
    }
}
