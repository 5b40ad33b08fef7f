//! What muscles and ligaments share: the measure along a route, for any scalar.
//!
//! Paths branch on their values, so they are followed in `f64`: once for each lane, or once for the values of a scalar
//! that carries slopes. The measure is the negative of the length: the force that raises it is then the tension, and
//! its stiffness is not negative.

use std::any::Any;
use std::cell::Cell;

use super::{Gradient, Law, Measure, Role, Scene, Sink};
use crate::kinematics::{Frame, Frames};
use crate::model::{Model, Route};
use crate::muscle::Tension;
use crate::path::{Trace, Varied};
use crate::real::Real;
use crate::rows::End;
use crate::spatial::{Mat3, Vec3, Wrench};

const MOST_LANES: usize = 8;

struct Scratch<T> {
    traces: [Trace; MOST_LANES],
    varied: Varied<T>,
    ends: Vec<(End, Wrench<T>)>,
    /// One lane of the links' frames and of `q`.
    links: Vec<Frame>,
    q: Vec<f64>,
}

thread_local! {
    /// A [`Scratch`] for the scalar that this thread used last. No result depends on its past.
    static SCRATCH: Cell<Option<Box<dyn Any>>> = const { Cell::new(None) };
}

/// The scalars whose `k`th lanes are `values(k)`. It is not for a scalar that carries slopes, and gives that NaN.
#[inline(always)]
pub fn from_each<T: Real, const N: usize>(mut values: impl FnMut(usize) -> [f64; N]) -> [T; N] {
    if T::HAS_SLOPES {
        return [T::of(f64::NAN); N];
    } else if T::LANES == 1 {
        return values(0).map(T::of);
    }
    let mut all = [[0.0; N]; MOST_LANES];
    (0..T::LANES).for_each(|k| all[k] = values(k));
    std::array::from_fn(|entry| T::gather(|k| all[k][entry]))
}

/// The law of a path that has these `[force, by_length, by_rate, energy]`.
#[inline(always)]
pub fn law<T: Real>([force, by_length, by_rate, energy]: [T; 4], bounds: [f64; 2], role: Role) -> Law<T> {
    let (stiffness, damping) = (by_length.at_least(T::ZERO), by_rate.at_least(T::ZERO));
    Law { force, stiffness, damping, bounds, widening: T::ZERO, energy, role }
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
        sum + sink.rate(&Measure::speed(Gradient::Freedom(freedom, T::of(arm)))).lane(0)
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
fn fresh<T: Real>() -> Box<Scratch<T>> {
    Box::new(Scratch {
        traces: Default::default(),
        varied: Varied::default(),
        ends: Vec::new(),
        links: Vec::new(),
        q: Vec::new(),
    })
}

impl<T: Real> Scratch<T> {
    /// Fills the `ends`, and returns the length.
    #[inline(never)]
    fn follow(&mut self, route: &Route, scene: &Scene<T>) -> T {
        let Self { traces, varied, ends, links, q } = self;
        match ((scene.frames as &dyn Any).downcast_ref::<Frames>(), T::as_plain(scene.q)) {
            (Some(frames), Some(q)) => traces[0].follow(route, &frames.links, q),
            _ => {
                for (k, trace) in traces[..T::LANES].iter_mut().enumerate() {
                    links.clear();
                    links.extend(scene.frames.links.iter().map(|frame| lane_of(frame, k)));
                    q.clear();
                    q.extend(scene.q.iter().map(|entry| entry.lane(k)));
                    trace.follow(route, links, q);
                }
            }
        }
        let side = |entries: [T; 6]| Wrench::from_slice(&entries);
        ends.clear();
        if T::HAS_SLOPES {
            traces[0].vary(route, (links, q), (&scene.frames.links, scene.q), varied);
            ends.extend(
                route.links.iter().zip(&varied.wrenches).map(|(&link, &side)| (End::Link(link), side)),
            );
            ends.extend(route.coordinates.iter().zip(&varied.torques).map(|(at, &torque)| {
                let (end, unit) = End::on_freedom(scene.model, at.v, 1.0);
                (end, unit.lift() * torque)
            }));
            return varied.length;
        }
        for (slot, &link) in route.links.iter().enumerate() {
            ends.push((End::Link(link), side(from_each(|k| traces[k].wrenches[slot].to_array()))));
        }
        for (index, at) in route.coordinates.iter().enumerate() {
            let on = |k: usize| End::on_freedom(scene.model, at.v, traces[k].torques[index]);
            ends.push((on(0).0, side(from_each(|k| on(k).1.to_array()))));
        }
        T::gather(|k| traces[k].length)
    }
}

fn lane_of<T: Real>(frame: &Frame<T>, k: usize) -> Frame {
    let vector = |v: Vec3<T>| Vec3::new(v.x.lane(k), v.y.lane(k), v.z.lane(k));
    let [x, y, z] = frame.rotation.columns().map(vector);
    Frame { rotation: Mat3 { x, y, z }, origin: vector(frame.origin), offset: Vec3::ZERO, com: Vec3::ZERO }
}
