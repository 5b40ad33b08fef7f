//! A Hill-type muscle along a route. Its state is its activation and, with an elastic tendon, its fibre's length.

use super::routed::{from_each, law};
use super::{Element, Quantity, Role, Scene, Sink};
use crate::error::Result;
use crate::fail;
use crate::model::{Route, Setpoints, Welds};
use crate::muscle::{Hill, Pull, VariedHill};
use crate::real::Real;

#[derive(Clone, Debug)]
pub struct Muscle {
    pub name: String,
    pub route: Route,
    pub law: Hill,
    /// Its entry of the commands, and its first entry of `z`.
    pub command: usize,
    pub state: usize,
}

impl Muscle {
    /// How many entries of `z` it has.
    pub fn states(&self) -> usize {
        2 - usize::from(self.law.rigid)
    }

    /// Its greatest force, its optimal length and its slack length.
    pub fn sizes(&self) -> [f64; 3] {
        [self.law.max_force, self.law.optimal_length, self.law.slack_length]
    }

    /// Refuses entries of `z` that no muscle can have. The activation has room for the steps of a numerical derivative.
    pub fn check_state(&self, z: &[f64]) -> Result<()> {
        let (name, z) = (&self.name, &z[self.state..]);
        if z[0] < -1e-3 || z[0] > self.law.activation.bounded(f64::INFINITY) + 1e-3 {
            fail!(Input, "z must hold activations from 0 to 1, got {} for muscle '{name}'", z[0]);
        }
        if !self.law.rigid && z[1] <= 0.0 {
            fail!(
                Input,
                "z must hold fibre lengths greater than 0, got {} for muscle '{name}'; see initial_state",
                z[1]
            );
        }
        Ok(())
    }

    #[inline(always)]
    fn command(&self, setpoints: &Setpoints) -> f64 {
        setpoints.commands.get(self.command).copied().unwrap_or(0.0)
    }

    /// The pull and the activation's rate at the end of a stage of `time`, whose search starts from the `last` rates.
    #[inline(never)]
    fn in_stage(
        &self,
        time: f64,
        command: f64,
        [start, fibre]: [f64; 2],
        last: [f64; 2],
        path: [f64; 2],
    ) -> (Pull, f64) {
        let activation = self.law.activation.after(time, [start, start + time * last[0]], command);
        let pull = self.law.stage(time, activation, [fibre, fibre + time * last[1]], path[0], path[1]);
        (pull, (activation - start) / time)
    }

    #[inline(never)]
    fn at_instant(&self, command: f64, [activation, fibre]: [f64; 2], path: [f64; 2]) -> (Pull, f64) {
        let own = &self.law.activation;
        let activation = if own.is_instant() { own.goal(command) } else { activation };
        (self.law.pull(activation, fibre, path[0], path[1]), own.rate(activation, command))
    }
}

impl Element for Muscle {
    const PASSIVE: bool = false;
    const ON_BODIES: bool = true;
    const IN_LANES: bool = false;

    #[inline(always)]
    fn act<T: Real>(&self, index: usize, scene: &Scene<T>, sink: &mut impl Sink<T>) {
        // Outside a run there is no state, and muscles are left out.
        let Some(z) = scene.z.get(self.state..self.state + self.states()) else { return };
        // A rigid muscle's one entry stands in for the fibre's length too, which its law does not read.
        let (entries, command) = ([0, z.len() - 1], self.command(scene.setpoints));
        let (last, stored) =
            (entries.map(|entry| sink.last_rate(self.state + entry)), sink.wants_only_energy());
        let mut rates = [T::ZERO; 2];
        let varied = scene.stage.filter(|_| T::HAS_SLOPES).map(|stage| {
            let sizes = self.sizes();
            let sizes = [0, 1, 2].map(|entry| sink.read(Quantity::Muscle(index, entry), sizes[entry]));
            (stage.length, sizes, sink.command(scene.setpoints, self.command, self.law.activation.range))
        });
        sink.exert_along(&self.route, scene, |length, rate, slip| {
            if let (true, Some((time, sizes, goal))) = (T::HAS_SLOPES, varied) {
                let state = entries.map(|entry| z[entry]);
                let known = self.in_stage(
                    time,
                    command,
                    state.map(|own| own.lane(0)),
                    last,
                    [length.lane(0), rate.lane(0)],
                );
                let activation =
                    self.law.activation.vary(time, state[0], goal, state[0].lane(0) + time * known.1);
                let varied = VariedHill { law: &self.law, sizes }.stage(
                    time,
                    [activation, state[1]],
                    [length, rate],
                    known.0.fibre_length,
                );
                // The values stay those of the plain law, whose roots are not exact.
                let (tension, fibre_rate) = (known.0.tension, known.0.fibre_rate);
                let values = [tension.force, tension.by_length, tension.by_rate, fibre_rate];
                let [force, by_length, by_rate, fibre_rate] =
                    [0, 1, 2, 3].map(|k| varied[k].then(values[k], 1.0));
                rates = [(activation - state[0]).then(known.1, 1.0 / time), fibre_rate];
                return law([force, by_length, by_rate, T::ZERO], [0.0, f64::INFINITY], Role::Driven);
            }
            let mut power = [0.0; 2];
            let [force, by_length, by_rate, energy, activation_rate, fibre_rate] = from_each(|k| {
                let (state, path) = (entries.map(|entry| z[entry].lane(k)), [length.lane(k), rate.lane(k)]);
                let (pull, activation_rate) = match scene.stage {
                    _ if stored => return [0.0, 0.0, 0.0, self.law.energy(state[1], path[0]), 0.0, 0.0],
                    Some(stage) => self.in_stage(stage.length, command, state, last, path),
                    None => self.at_instant(command, state, path),
                };
                if k == 0 {
                    power = [pull.supplied + pull.elastic * slip, pull.lost];
                }
                let tension = pull.tension;
                [tension.force, tension.by_length, tension.by_rate, 0.0, activation_rate, pull.fibre_rate]
            });
            rates = [activation_rate, fibre_rate];
            let [supplied, lost] = power;
            law([force, by_length, by_rate, energy], [0.0, f64::INFINITY], Role::Engine { supplied, lost })
        });
        for (entry, &rate) in rates[..z.len()].iter().enumerate() {
            sink.evolve(self.state + entry, rate);
        }
    }

    fn confine(&self, setpoints: &Setpoints, z: &mut [f64]) {
        let (own, z) = (&self.law.activation, &mut z[self.state..]);
        z[0] = if own.is_instant() { own.goal(self.command(setpoints)) } else { own.bounded(z[0]) };
        if !self.law.rigid {
            z[1] = z[1].max(self.law.shortest_fibre());
        }
    }

    fn weld(&mut self, welds: &Welds) -> bool {
        welds.carry_route(&mut self.route);
        true
    }
}
