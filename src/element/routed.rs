//! What muscles and ligaments share: the measure along a route, for any scalar.
//!
//! Paths branch on their values, so they are followed in `f64`, once for each of the scalar's samples. The measure is
//! the negative of the length: the force that raises it is then the tension, and its stiffness is not negative.

use std::any::Any;
use std::cell::Cell;

use super::{Gradient, Law, Measure, Role, Scene, Sink};
use crate::kinematics::{Frame, Frames};
use crate::model::{Model, Route};
use crate::muscle::Tension;
use crate::path::Trace;
use crate::real::Real;
use crate::rows::End;
use crate::spatial::{Mat3, Vec3, Wrench};

/// The most samples that a scalar has.
const SAMPLES: usize = 8;

struct Scratch<T> {
    traces: [Trace; SAMPLES],
    ends: Vec<(End, Wrench<T>)>,
    /// One sample of the links' frames and of `q`.
    links: Vec<Frame>,
    q: Vec<f64>,
}

thread_local! {
    /// A [`Scratch`] for the scalar that this thread used last. No result depends on its past.
    static SCRATCH: Cell<Option<Box<dyn Any>>> = const { Cell::new(None) };
}

/// The scalars whose `k`th samples are `values(k)`.
#[inline(always)]
pub fn from_each<T: Real, const N: usize>(mut values: impl FnMut(usize) -> [f64; N]) -> [T; N] {
    if T::SAMPLES == 1 {
        return values(0).map(T::of);
    }
    let mut all = [[0.0; N]; SAMPLES];
    (0..T::SAMPLES).for_each(|k| all[k] = values(k));
    std::array::from_fn(|entry| T::from_samples(|k| all[k][entry]))
}

/// The law of a path that has these `[force, by_length, by_rate, energy]`.
#[inline(always)]
pub fn law<T: Real>([force, by_length, by_rate, energy]: [T; 4], bounds: [f64; 2], role: Role) -> Law<T> {
    let (stiffness, damping) = (by_length.at_least(T::ZERO), by_rate.at_least(T::ZERO));
    Law { force, stiffness, damping, bounds, energy, role }
}

impl Tension {
    #[inline(always)]
    pub(super) fn with_energy(self, energy: f64) -> [f64; 4] {
        [self.force, self.by_length, self.by_rate, energy]
    }
}

/// Follows the route, and exerts along it the `law` of its length, its rate and its slip.
#[inline(always)]
pub fn exert<T: Real>(
    route: &Route,
    scene: &Scene<T>,
    sink: &mut impl Sink<T>,
    law: impl FnOnce(T, T, f64) -> Law<T>,
) {
    let mut scratch = take_scratch::<T>();
    let length = scratch.follow(route, scene);
    let measure = Measure::new(Gradient::Ends(&scratch.ends), -length);
    let slip = scratch.traces[0].slips.iter().fold(0.0, |sum, &(freedom, arm)| {
        sum + sink.rate(&Measure::speed(Gradient::Freedom(freedom, T::of(arm)))).sample(0)
    });
    sink.exert(&measure, law(length, -sink.rate(&measure), slip));
    SCRATCH.set(Some(scratch));
}

/// The first of the model's routes that has a point inside a wrap, and that minds.
pub fn first_buried(model: &Model, frames: &Frames, q: &[f64]) -> Option<usize> {
    model.routes().position(|route| {
        route.strict && route.strands.iter().any(|strand| !strand.wraps.is_empty()) && {
            let mut scratch = take_scratch::<f64>();
            scratch.traces[0].follow(route, &frames.links, q);
            let buried = scratch.traces[0].buried;
            SCRATCH.set(Some(scratch));
            buried
        }
    })
}

#[inline(always)]
fn take_scratch<T: Real>() -> Box<Scratch<T>> {
    SCRATCH.take().and_then(|kept| kept.downcast().ok()).unwrap_or_else(fresh)
}

#[cold]
fn fresh<T>() -> Box<Scratch<T>> {
    Box::new(Scratch { traces: Default::default(), ends: Vec::new(), links: Vec::new(), q: Vec::new() })
}

impl<T: Real> Scratch<T> {
    /// Fills the `ends`, and returns the length.
    #[inline(never)]
    fn follow(&mut self, route: &Route, scene: &Scene<T>) -> T {
        let Self { traces, ends, links, q } = self;
        match ((scene.frames as &dyn Any).downcast_ref::<Frames>(), T::as_plain(scene.q)) {
            (Some(frames), Some(q)) => traces[0].follow(route, &frames.links, q),
            _ => {
                for (k, trace) in traces[..T::SAMPLES].iter_mut().enumerate() {
                    links.clear();
                    links.extend(scene.frames.links.iter().map(|frame| sample(frame, k)));
                    q.clear();
                    q.extend(scene.q.iter().map(|entry| entry.sample(k)));
                    trace.follow(route, links, q);
                }
            }
        }
        let side = |entries: [T; 6]| Wrench::from_slice(&entries);
        ends.clear();
        for (slot, &link) in route.links.iter().enumerate() {
            ends.push((End::Link(link), side(from_each(|k| traces[k].wrenches[slot].to_array()))));
        }
        for (index, at) in route.coordinates.iter().enumerate() {
            let on = |k: usize| End::on_freedom(scene.model, at.v, traces[k].torques[index]);
            ends.push((on(0).0, side(from_each(|k| on(k).1.to_array()))));
        }
        T::from_samples(|k| traces[k].length)
    }
}

fn sample<T: Real>(frame: &Frame<T>, k: usize) -> Frame {
    let vector = |v: Vec3<T>| Vec3::new(v.x.sample(k), v.y.sample(k), v.z.sample(k));
    let [x, y, z] = frame.rotation.columns().map(vector);
    Frame { rotation: Mat3 { x, y, z }, origin: vector(frame.origin), offset: Vec3::ZERO, com: Vec3::ZERO }
}
