//! Springs on a joint's own coordinates.

use super::triad::Triad;
use super::{Element, Gradient, Law, Measure, Scene, Sink};
use crate::joint::Chart;
use crate::model::Block;
use crate::real::Real;
use crate::spatial::{Quat, Twist, Vec3};

/// Pulls a block of coordinates to the setpoints' `rest`, with the model's `stiffness`.
#[derive(Clone, Copy, Debug)]
pub struct JointSpring(pub Block);

impl Element for JointSpring {
    const PASSIVE: bool = true;
    const ON_BODIES: bool = false;

    #[inline(always)]
    fn act<T: Real>(&self, _: usize, scene: &Scene<T>, sink: &mut impl Sink<T>) {
        let Self(block) = self;
        let (q, rest) = (&scene.q[block.q..], &scene.setpoints.rest[block.q..]);
        let stiffness = &scene.model.stiffness[block.v..];
        let rates = scene.stage.and_then(|stage| stage.rest_rates.get(block.freedoms()));
        let Some(offset) = block.chart.quaternion_offset() else {
            let (stretch, drift) = (q[0] - T::of(rest[0]), T::of(rates.map_or(0.0, |rates| -rates[0])));
            let measure = Measure { drift, ..Measure::new(Gradient::Freedom(block.v, T::ONE), stretch) };
            sink.exert(&measure, Law::spring(stiffness[0], stretch));
            return;
        };
        let moving = rates.map(|rates| match block.chart {
            Chart::Rigid => Twist::from_slice(rates),
            _ => Twist::rotation(Vec3::from_slice(rates)),
        });
        let slack = Quat { vector: Vec3::from_slice(&rest[offset..]).lift(), w: T::of(rest[offset + 3]) };
        let turn = slack.conjugate() * Quat::from_slice(&q[offset..]);
        let isotropic = stiffness[0] == stiffness[1] && stiffness[0] == stiffness[2];
        exert(Triad::rotation(turn.log(), isotropic, moving), block.v, stiffness, sink);
        if block.chart == Chart::Rigid {
            let shift = slack.matrix().transpose_times(Vec3::from_slice(q) - Vec3::from_slice(rest).lift());
            exert(Triad::translation(shift, &turn.matrix(), moving), block.v + 3, &stiffness[3..], sink);
        }
    }
}

#[inline(always)]
fn exert<T: Real>(triad: Triad<T>, first: usize, stiffness: &[f64], sink: &mut impl Sink<T>) {
    for k in 0..3 {
        let measure = Measure::new(Gradient::Triad(first, triad.gradients[k]), triad.values[k]);
        sink.exert(
            &Measure { drift: triad.drifts[k], ..measure },
            Law::spring(stiffness[k], triad.values[k]),
        );
    }
}
