//! Springs on a joint's own coordinates.

use super::triad::Triad;
use super::{Element, Gradient, Law, Measure, Quantity, Scene, Sink};
use crate::joint::Chart;
use crate::model::Block;
use crate::real::Real;
use crate::spatial::{Quat, Twist, Vec3};

/// Pulls a block of coordinates to the setpoints' `rest`, with the model's `stiffness`.
#[derive(Clone, Copy, Debug)]
pub struct JointSpring(pub Block);

impl JointSpring {
    /// Calls `exert` with the sink, each entry of `v` and its measure. See [`Triad::rotation`] for `isotropic`.
    #[inline(always)]
    pub fn measure<T: Real, S: Sink<T>>(
        &self,
        isotropic: bool,
        scene: &Scene<T>,
        sink: &mut S,
        exert: impl Fn(&mut S, usize, Measure<T>),
    ) {
        let (Self(block), mut rest) = (self, [T::ZERO; 7]);
        for k in 0..block.chart.nq() {
            rest[k] = sink.read(Quantity::Rest(block.q + k), scene.setpoints.rest[block.q + k]);
        }
        let (q, rates) =
            (&scene.q[block.q..], scene.stage.and_then(|stage| stage.rest_rates.get(block.freedoms())));
        let Some(offset) = block.chart.quaternion_offset() else {
            let (stretch, drift) = (q[0] - rest[0], T::of(rates.map_or(0.0, |rates| -rates[0])));
            return exert(
                sink,
                block.v,
                Measure { drift, ..Measure::new(Gradient::Freedom(block.v, T::ONE), stretch) },
            );
        };
        let moving = rates.map(|rates| match block.chart {
            Chart::Rigid => Twist::from_slice(rates).lift(),
            _ => Twist::rotation(Vec3::from_slice(rates).lift()),
        });
        let slack = Quat::from_slice(&rest[offset..]);
        let turn = slack.conjugate() * Quat::from_slice(&q[offset..]);
        each(Triad::rotation(turn.log(), isotropic, moving), block.v, sink, &exert);
        if block.chart == Chart::Rigid {
            let shift = slack.matrix().transpose_times(Vec3::from_slice(q) - Vec3::from_slice(&rest));
            each(Triad::translation(shift, &turn.matrix(), moving), block.v + 3, sink, &exert);
        }
    }
}

impl Element for JointSpring {
    const PASSIVE: bool = true;
    const ON_BODIES: bool = false;

    #[inline(always)]
    fn act<T: Real>(&self, _: usize, scene: &Scene<T>, sink: &mut impl Sink<T>) {
        let stiffness = &scene.model.stiffness;
        let isotropic = matches!(stiffness[self.0.freedoms()], [x, y, z, ..] if x == y && x == z);
        self.measure(
            isotropic,
            scene,
            sink,
            #[inline(always)]
            |sink, freedom, measure| {
                sink.exert(&measure, Law::spring(stiffness[freedom], measure.value.unwrap_or(T::ZERO)));
            },
        );
    }
}

#[inline(always)]
fn each<T: Real, S>(triad: Triad<T>, first: usize, sink: &mut S, exert: &impl Fn(&mut S, usize, Measure<T>)) {
    for k in 0..3 {
        let measure = Measure::new(Gradient::Triad(first, triad.gradients[k]), triad.values[k]);
        (*exert)(sink, first + k, Measure { drift: triad.drifts[k], ..measure });
    }
}
