//! Fits to resampled data, for the bootstrap.

use super::driver::fit;
use super::shape::Shape;
use super::smoothing::undetermined;
use super::{Coordinates, Options, Progress, Sample};
use crate::error::{Poll, Result};
use crate::spatial::Pose;

/// For each draw, which says how often each group counts, the poses of the fitted spline at `places`.
///
/// The samples bring their coordinates. Each replicate is one Gauss-Newton step from the fit to all of them,
/// which is exact to first order in their difference and does not visit the samples again.
pub fn resample<S: Shape>(
    samples: Vec<Sample>,
    options: &Options,
    groups: &[usize],
    draws: &[&[f64]],
    places: &[Coordinates],
    poll: Poll<'_>,
) -> Result<Vec<Pose>> {
    let mut progress = Progress { poll, done: 0.0 };
    let fitter = fit::<S>(samples, options.given.as_ref().map_or(1, Vec::len), options, &mut progress)?;
    let count = groups.iter().max().map_or(1, |last| last + 1);
    let by_group =
        fitter.normals(count, |index, _| groups.get(index).copied().unwrap_or(0), &mut progress)?;
    let problem = fitter.linearize(&mut progress)?;
    let mut poses = Vec::with_capacity(draws.len() * places.len());
    for draw in draws {
        progress.poll()?;
        let mut data = fitter.shape.empty_normal();
        by_group.iter().zip(*draw).for_each(|(normal, &times)| data.add_scaled(normal, times));
        let step = problem.solve(data, fitter.smoothing.unwrap_or(0.0)).ok_or_else(undetermined)?;
        let replicate = fitter.shape.moved(&step)?;
        poses.extend(places.iter().map(|&q| replicate.at(&options.on_unit_domain(q)).0));
    }
    Ok(poses)
}
