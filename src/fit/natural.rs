//! Giving a fitted curve its natural coordinate: the angle turned along it, or the distance if it hardly turns.

use super::shape::{Locator, ORDER, Shape, length, spans, through};
use super::{CLEAR_OF_NOISE, CurveShape, EXACT, Metric, SLIGHT, Sample, range};
use crate::error::Result;
use crate::spatial::Twist;
use crate::spline::Basis;

const STEPS_PER_SPAN: usize = 16;
/// Where a curve stops turning, its coordinate goes on at this share of its usual rate, or it would stall.
const LEAST_RATE: f64 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Radians,
    Metres,
}

/// The integral of some speed along a curve, from one place to another.
pub struct Odometer {
    start: f64,
    step: f64,
    readings: Vec<f64>,
}

impl Odometer {
    pub fn new(shape: &impl Shape, [start, end]: [f64; 2], speed: impl Fn(Twist) -> f64) -> Self {
        let steps = STEPS_PER_SPAN * spans(&shape.bases()[0]).max(4);
        let step = (end - start) / steps as f64;
        let speed_at = |k: f64| speed(shape.at(&[start + k * step, 0.0, 0.0]).1[0]);
        let mut readings = vec![0.0];
        for k in 0..steps {
            readings.push(readings[k] + step.abs() * speed_at(k as f64 + 0.5));
        }
        Self { start, step, readings }
    }

    pub fn total(&self) -> f64 {
        self.readings[self.readings.len() - 1]
    }

    /// The reading at a place. This and its inverse go straight on beyond the ends.
    pub fn reading(&self, place: f64) -> f64 {
        let steps = (place - self.start) / self.step;
        let k = (steps as usize).min(self.readings.len() - 2);
        self.readings[k] + (steps - k as f64) * (self.readings[k + 1] - self.readings[k])
    }

    /// The same place of a loop on the unit domain, within the turn that was measured.
    pub fn on_first_lap(&self, place: f64) -> f64 {
        let way = self.step.signum();
        self.start + way * ((place - self.start) * way).rem_euclid(1.0)
    }

    fn place(&self, reading: f64) -> f64 {
        let k = self.readings.partition_point(|&r| r <= reading).clamp(1, self.readings.len() - 1) - 1;
        let within = (reading - self.readings[k]) / (self.readings[k + 1] - self.readings[k]);
        self.start + self.step * (k as f64 + within)
    }
}

fn unit_of(shape: &CurveShape, samples: &[Sample], metric: &Metric) -> Unit {
    let travel = Odometer::new(shape, [0.0, 1.0], |s| s.velocity_at(metric.center).norm()).total();
    // The widest angle between its poses, since a wobble would add up along the curve.
    let stops: Vec<_> = (0..=32).map(|k| shape.curve.jet(f64::from(k) / 32.0).pose.rotation).collect();
    let angle = range(stops.iter().flat_map(|a| stops.iter().map(|&b| (a.transpose() * b).log().norm())))[1];
    // A small turn counts only about an axis that is near; a moderate one, about any within two metres.
    let radius = if angle < 5f64.to_radians() { (5.0 * metric.length_scale).min(0.3) } else { 2.0 };
    let is_slight = angle < 30f64.to_radians() && travel > radius * angle;
    // A curve also turns a little with the errors of rotation.
    let [turned, moved] = metric.misses(samples);
    let is_noise = angle < CLEAR_OF_NOISE * turned && travel * turned > CLEAR_OF_NOISE * angle * moved;
    if is_slight || is_noise { Unit::Metres } else { Unit::Radians }
}

/// Where the coordinate begins and ends. It begins at the end, or on a loop at the place, nearest the identity.
fn course(shape: &CurveShape, [low, high]: [f64; 2], unit: Unit, metric: &Metric) -> [f64; 2] {
    let remoteness = |place: f64| {
        let pose = shape.curve.jet(place).pose;
        let (angle, distance) = (pose.rotation.log().norm(), pose.translation.norm());
        // The part that does not give the unit only breaks ties.
        if unit == Unit::Radians { angle + 1e-2 * distance } else { distance + 1e-4 * angle }
    };
    if !shape.curve.basis().is_periodic() {
        return if remoteness(low) <= remoteness(high) { [low, high] } else { [high, low] };
    }
    let places = (0..2048).map(|k| f64::from(k) / 2048.0);
    let start = places
        .map(|place| (remoteness(place), place))
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .map_or(0.0, |p| p.1);
    // It runs so that the largest part of the motion at its start is positive.
    let Twist { angular, linear } = metric.weigh(shape.curve.jet(start).velocity);
    let parts = if unit == Unit::Radians { angular } else { linear }.to_array();
    [start, start + parts.into_iter().max_by(|a, b| a.abs().total_cmp(&b.abs())).map_or(1.0, f64::signum)]
}

/// The natural coordinate of a curve over the `span` of its places, or once round a loop, and its unit.
pub fn natural_odometer(
    shape: &CurveShape,
    samples: &[Sample],
    span: [f64; 2],
    metric: &Metric,
) -> (Odometer, Unit) {
    let unit = unit_of(shape, samples, metric);
    let course = course(shape, span, unit, metric);
    let rate =
        |s: Twist| if unit == Unit::Radians { s.angular.norm() } else { s.velocity_at(metric.center).norm() };
    let length = Odometer::new(shape, course, |s| metric.norm(s)).total();
    let least = LEAST_RATE * Odometer::new(shape, course, rate).total() / length;
    (Odometer::new(shape, course, |s| rate(s).max(least * metric.norm(s))), unit)
}

/// The same path in its natural coordinate, into which the samples' coordinates are converted. It has more
/// frames where that is allowed and needed.
pub fn reparameterize(
    shape: &CurveShape,
    samples: &mut [Sample],
    metric: &Metric,
    may_refine: bool,
) -> Result<(CurveShape, Unit)> {
    let span = range(samples.iter().filter(|sample| !sample.is_outlier()).map(|sample| sample.q[0]));
    let (odometer, unit) = natural_odometer(shape, samples, span, metric);
    let tolerance = SLIGHT * metric.rms(samples) + EXACT * length(shape, metric);
    let (mut count, periodic) = (spans(shape.curve.basis()), shape.curve.basis().is_periodic());
    let mut natural = resampled(shape, &odometer, count, metric)?;
    for _ in 0..if may_refine { 2 } else { 0 } {
        let locator = Locator::new(&natural, *metric);
        let miss = |k: usize| {
            let reading = odometer.total() * k as f64 / (3 * count) as f64;
            let pose = shape.curve.jet(odometer.place(reading)).pose;
            metric.norm(locator.locate(&pose, Some([reading, 0.0, 0.0]), 0.1 * tolerance).1)
        };
        if (0..=3 * count).all(|k| miss(k) <= tolerance) {
            break;
        }
        count *= 2;
        natural = resampled(shape, &odometer, count, metric)?;
    }
    for sample in samples {
        sample.q[0] =
            odometer.reading(if periodic { odometer.on_first_lap(sample.q[0]) } else { sample.q[0] });
    }
    Ok((natural, unit))
}

/// The least-squares copy of a curve over the odometer's readings, with knots evenly spread along the original.
fn resampled(shape: &CurveShape, odometer: &Odometer, spans: usize, metric: &Metric) -> Result<CurveShape> {
    let extent = odometer.step * (odometer.readings.len() - 1) as f64;
    let place = |k: f64| odometer.start + extent * k / spans as f64;
    let knot =
        |k: isize| if k == spans as isize { odometer.total() } else { odometer.reading(place(k as f64)) };
    let periodic = shape.curve.basis().is_periodic();
    let outer = if periodic { 0 } else { ORDER as isize - 1 };
    let knots: Vec<f64> = (-outer..=spans as isize + outer).map(knot).collect();
    let basis = if periodic { Basis::closed(&knots, ORDER) } else { Basis::new(knots, ORDER) }?;
    let copy = CurveShape::near(vec![basis], |q| shape.curve.jet(odometer.place(q[0])).pose)?;
    let places = (0..=4 * spans).map(|k| place(k as f64 / 4.0));
    let targets: Vec<_> =
        places.map(|u| ([odometer.reading(u), 0.0, 0.0], shape.curve.jet(u).pose)).collect();
    through(copy, &targets, metric)
}
