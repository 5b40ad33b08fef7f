//! A band along a route.

use super::routed::{from_each, law};
use super::{Element, Role, Scene, Sink};
use crate::model::{Route, Welds};
use crate::muscle::Band;
use crate::real::Real;

#[derive(Clone, Debug)]
pub struct Ligament {
    pub name: String,
    pub route: Route,
    pub law: Band,
}

impl Element for Ligament {
    const PASSIVE: bool = true;
    const ON_BODIES: bool = true;
    const IN_LANES: bool = false;

    #[inline(always)]
    fn act<T: Real>(&self, _: usize, scene: &Scene<T>, sink: &mut impl Sink<T>) {
        let (time, stored) = (scene.stage.map_or(0.0, |stage| stage.length), sink.wants_only_energy());
        sink.exert_along(&self.route, scene, |length, rate, slip| {
            if T::HAS_SLOPES && !stored {
                let [force, by_length, by_rate] = self.law.vary(time, length, rate);
                return law([force, by_length, by_rate, T::ZERO], self.law.bounds(), Role::Passive);
            }
            let parts: [T; 4] = from_each(|k| {
                let (length, rate) = (length.lane(k), rate.lane(k));
                self.law.tension(time, length, rate).with_energy(if stored {
                    self.law.energy(length)
                } else {
                    0.0
                })
            });
            let role = if slip == 0.0 {
                Role::Passive
            } else {
                let (force, rate) = (parts[0].lane(0), rate.lane(0));
                let elastic = self.law.tension(0.0, length.lane(0), 0.0).force;
                Role::Engine { supplied: elastic * slip, lost: (force - elastic) * rate }
            };
            law(parts, self.law.bounds(), role)
        });
    }

    fn weld(&mut self, welds: &Welds) -> bool {
        welds.carry_route(&mut self.route);
        true
    }
}
