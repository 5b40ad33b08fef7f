//! What a fit needs of a spline, and finding the place on one that is nearest to a pose.

use super::metric::{Point, solve_damped, squared_distance};
use super::normal::{Columns, Normal};
use super::twist_map::TwistMap;
use super::{Coordinates, EXACT, MOST_STEPS, Metric, Penalty, Sample};
use crate::error::{Error, Result};
use crate::spatial::{Mat3, Pose, Twist, Vec3};
use crate::spline::Basis;

pub const ORDER: usize = 4;
/// How far past an end of its domain a spline is searched, as a share of the domain.
const OVERHANG: f64 = 0.5;

/// A cubic spline of poses, whose controls each have six unknowns, angular first.
pub trait Shape: Clone {
    /// The most spans along each of `dof` coordinates that a fit chooses by itself.
    fn most_spans(dof: usize) -> usize;

    /// A spline that runs near `guess`, which is asked for the place of each control.
    fn near(bases: Vec<Basis>, guess: impl Fn(&Coordinates) -> Pose) -> Result<Self>;

    fn bases(&self) -> &[Basis];

    /// The pose, and the columns of the joint's Jacobian.
    fn at(&self, q: &Coordinates) -> (Pose, [Twist; 3]);

    fn empty_normal(&self) -> Normal;

    /// Adds the weighed distance from the place `q` to a measured pose.
    fn add_pose(&self, normal: &mut Normal, q: &Coordinates, pose: &Pose, weight: f64, metric: &Metric);

    fn add_sample(&self, normal: &mut Normal, sample: &Sample, metric: &Metric) {
        self.add_pose(normal, &sample.q, &sample.pose, sample.weight(), metric);
        normal.weight += sample.weight();
    }

    /// The weighed residual from the place `q` to a measured pose, and how it falls with each control.
    fn derivatives(&self, q: &Coordinates, pose: &Pose, metric: &Metric) -> (Twist, Vec<(usize, Columns)>);

    /// The penalty, for evenly spaced knots on the unit domain.
    fn roughness(&self, penalty: Penalty, metric: &Metric) -> Normal;

    fn moved(&self, step: &[f64]) -> Result<Self>;

    /// The same spline, whose penalty is measured from its present form. A curve's always is from a fixed screw.
    fn relaxed(self) -> Self {
        self
    }

    /// Whether it can be a joint.
    fn has_full_rank(&self) -> bool;
}

/// The least-squares spline through exact poses at known places, from one that is near them.
pub fn through<S: Shape>(mut shape: S, targets: &[(Coordinates, Pose)], metric: &Metric) -> Result<S> {
    for _ in 0..MOST_STEPS {
        let mut normal = shape.empty_normal();
        targets.iter().for_each(|(q, pose)| shape.add_pose(&mut normal, q, pose, 1.0, metric));
        let step =
            normal.solve().ok_or_else(|| Error::Input("the poses give no smooth spline; pass q".into()))?;
        shape = shape.moved(&step)?;
        if step.iter().all(|x| x.abs() < EXACT.sqrt()) {
            break;
        }
    }
    Ok(shape)
}

/// `r = log(G⁻¹ D)`, and the map `Jl⁻¹(r)` from a body twist of `G` to the fall of `r`.
pub fn residual_with_map(model: &Pose, measured: &Pose) -> (Twist, TwistMap) {
    let residual = (model.inverse() * *measured).log();
    (residual, TwistMap::right_jacobian_inverse(-residual))
}

/// The amounts of up to three weighed twists that best explain another. Those that are zero get none.
pub fn along(freedoms: &[Twist; 3], z: Twist) -> Vec3 {
    let project = |z: Twist| Vec3::from_slice(&freedoms.map(|freedom| freedom.dot(z)));
    let [x, y, third] = freedoms.map(project);
    let gram = Mat3 { x, y, z: third };
    solve_damped(gram, project(z), 1e-12 * gram.trace())
}

/// What is left of `z` after moving [`along`] the freedoms.
pub fn across(freedoms: &[Twist; 3], z: Twist) -> Twist {
    freedoms
        .iter()
        .zip(along(freedoms, z).to_array())
        .fold(z, |rest, (&freedom, amount)| rest - freedom * amount)
}

pub fn spans(basis: &Basis) -> usize {
    basis.breakpoints().len() - 1
}

/// Every index below `sizes`, in row order.
pub fn indices(sizes: impl IntoIterator<Item = usize>) -> Vec<[usize; 3]> {
    let mut all = vec![[0; 3]];
    for (axis, size) in sizes.into_iter().enumerate() {
        let with = |mut index: [usize; 3], k: usize| {
            index[axis] = k;
            index
        };
        all = all.into_iter().flat_map(|index| (0..size).map(move |k| with(index, k))).collect();
    }
    all
}

/// The middles of a grid of cells over the domain, with `cells(basis)` of them along each coordinate.
pub fn grid(bases: &[Basis], cells: impl Fn(&Basis) -> usize) -> Vec<Coordinates> {
    let place = |index: [usize; 3]| {
        let mut q = [0.0; 3];
        for (axis, basis) in bases.iter().enumerate() {
            let [low, high] = basis.domain();
            q[axis] = low + (high - low) * (index[axis] as f64 + 0.5) / cells(basis) as f64;
        }
        q
    };
    indices(bases.iter().map(&cells)).into_iter().map(place).collect()
}

/// The mean length of the spline along each coordinate.
pub fn lengths(shape: &impl Shape, metric: &Metric) -> Vec<f64> {
    let places = grid(shape.bases(), |basis| 2 * spans(basis).max(2));
    let columns: Vec<[Twist; 3]> = places.iter().map(|q| shape.at(q).1).collect();
    let length = |(axis, basis): (usize, &Basis)| {
        let [low, high] = basis.domain();
        columns.iter().map(|at| metric.norm(at[axis])).sum::<f64>() * (high - low) / columns.len() as f64
    };
    shape.bases().iter().enumerate().map(length).collect()
}

/// The longest of [`lengths`].
pub fn length(shape: &impl Shape, metric: &Metric) -> f64 {
    lengths(shape, metric).into_iter().fold(0.0, f64::max)
}

/// Finds the coordinates of poses on a spline, or on its straight continuation.
pub struct Locator<'a, S> {
    shape: &'a S,
    metric: Metric,
    landmarks: Vec<(Point, Coordinates)>,
}

impl<'a, S: Shape> Locator<'a, S> {
    pub fn new(shape: &'a S, metric: Metric) -> Self {
        let cells = |basis: &Basis| match shape.bases().len() {
            1 => (2 * spans(basis)).max(32),
            2 => 12,
            _ => 6,
        };
        let landmarks = grid(shape.bases(), cells).into_iter().map(|q| (metric.embed(&shape.at(&q).0), q));
        Self { shape, metric, landmarks: landmarks.collect() }
    }

    /// The nearest place and the residual there. The search ends when a step would move the pose less than
    /// `tolerance`; it begins at `hint` unless that is further than a landmark.
    pub fn locate(&self, pose: &Pose, hint: Option<Coordinates>, tolerance: f64) -> (Coordinates, Twist) {
        let point = self.metric.embed(pose);
        let distances = self.landmarks.iter().map(|(landmark, q)| (squared_distance(landmark, &point), q));
        let (nearest, landmark) =
            distances.fold((f64::INFINITY, &[0.0; 3]), |a, b| if b.0 < a.0 { b } else { a });
        let hinted = hint.map(|q| (q, self.shape.at(&q)));
        let (mut q, (model, mut columns)) = hinted
            .filter(|(_, (model, _))| squared_distance(&self.metric.embed(model), &point) <= nearest)
            .unwrap_or_else(|| (*landmark, self.shape.at(landmark)));
        let mut residual = (model.inverse() * *pose).log();
        let mut share = 1.0;
        for _ in 0..MOST_STEPS {
            let (step, size) = self.newton_step(residual, &columns);
            let next = self.advanced(q, step * share);
            if size * share < tolerance || next == q {
                break;
            }
            let (model, next_columns) = self.shape.at(&next);
            let next_residual = (model.inverse() * *pose).log();
            if self.metric.squared(next_residual) < self.metric.squared(residual) {
                (q, residual, columns) = (next, next_residual, next_columns);
            } else {
                share *= 0.25;
            }
        }
        (q, residual)
    }

    /// The Gauss-Newton step, and how far it moves the pose.
    fn newton_step(&self, residual: Twist, columns: &[Twist; 3]) -> (Vec3, f64) {
        // `Jl⁻¹(r) S` to second order in `r`, which is exact enough for any pose that is not an outlier.
        let fall = |column: Twist| {
            let once = residual.bracket(column);
            self.metric.weigh(column - once * 0.5 + residual.bracket(once) * (1.0 / 12.0))
        };
        let weighed = self.metric.weigh(residual);
        if self.shape.bases().len() == 1 {
            let column = fall(columns[0]);
            let (pull, stiffness) = (column.dot(weighed), column.dot(column).max(f64::MIN_POSITIVE));
            return (Vec3::X * (pull / stiffness), pull.abs() / stiffness.sqrt());
        }
        let columns = columns.map(fall);
        let step = along(&columns, weighed);
        (step, step.dot(Vec3::from_slice(&columns.map(|column| column.dot(weighed)))).max(0.0).sqrt())
    }

    fn advanced(&self, mut q: Coordinates, step: Vec3) -> Coordinates {
        for (axis, basis) in self.shape.bases().iter().enumerate() {
            let [low, high] = basis.domain();
            let size = high - low;
            let x = q[axis] + step.to_array()[axis].clamp(-0.25 * size, 0.25 * size);
            q[axis] = if basis.is_periodic() {
                low + (x - low).rem_euclid(size)
            } else {
                x.clamp(low - OVERHANG * size, high + OVERHANG * size)
            };
        }
        q
    }
}
