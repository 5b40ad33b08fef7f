//! What muscles and ligaments share: the measure along a route, for any scalar.
//!
//! Paths branch on their values, so they are followed in `f64`, once for each of the scalar's samples. The measure is
//! the negative of the length: the force that raises it is then the tension, and its stiffness is not negative.

use std::any::Any;
use std::cell::Cell;

use super::{Law, Role, Scene, Sink};
use crate::kinematics::{Frame, Frames};
use crate::model::Route;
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

/// Follows the route, and exerts along it the `law` of its length and rate.
#[inline(always)]
pub fn exert<T: Real>(
    route: &Route,
    scene: &Scene<T>,
    sink: &mut impl Sink<T>,
    law: impl FnOnce(T, T) -> Law<T>,
) {
    let mut scratch: Box<Scratch<T>> =
        SCRATCH.take().and_then(|kept| kept.downcast().ok()).unwrap_or_else(fresh);
    let length = scratch.follow(route, scene);
    sink.exert_within(route.base, &scratch.ends, -length, |rate| law(length, -rate));
    SCRATCH.set(Some(scratch));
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
