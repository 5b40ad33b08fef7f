//! From a run's input to the loads and setpoints of one step.

use crate::model::Setpoints;
use crate::step::Input;
use crate::step::ramp::first_setpoints;
use crate::step::state::Point;

use super::{Simulation, Stepper};

impl Simulation {
    /// Sets the step's torques and wrenches and, if the input `moves` them, its setpoints.
    #[inline(always)]
    pub(super) fn gather_loads(&mut self, input: &Input, index: usize, moves: bool) {
        match input.torques {
            Some(torques) => self.torques.copy_from_slice(torques.at(index)),
            None => self.torques.fill(0.0),
        }
        input.list_wrenches(index, &mut self.wrenches);
        if moves {
            self.move_setpoints(input, index);
        }
        // A damper that pulls to a velocity is the plain one and a constant torque.
        let rates = input.target_velocity.map_or(&[][..], |series| series.at(index));
        for ((torque, damping), rate) in self.torques.iter_mut().zip(&self.model.damping).zip(rates) {
            *torque += damping * rate;
        }
    }

    fn move_setpoints(&mut self, input: &Input, index: usize) {
        let Self { model, settings, now, setpoints, earlier_setpoints: before, ramp, .. } = self;
        input.set(index, setpoints);
        if input.follows_target {
            let from = if self.steps == 0 { &now.state.q } else { &before.rest };
            model.difference(from, &setpoints.rest, &mut self.backup.v);
            for ((torque, damping), way) in self.torques.iter_mut().zip(&model.damping).zip(&self.backup.v) {
                *torque += damping * way / settings.dt;
            }
        }
        if before.rest == setpoints.rest && before.anchors == setpoints.anchors {
            return;
        }
        let jump_to = |now: &mut Point, after: &Setpoints| {
            now.place(model);
            let energy = now.energy(model, before).potential;
            now.forget_energy();
            now.state.books.supplied += now.energy(model, after).potential - energy;
        };
        match &self.stepper {
            Stepper::Implicit(stepper) if self.steps == 0 => {
                let mut first = before.clone();
                first_setpoints(model, (&now.state.q, stepper.inertia()), setpoints, settings.dt, &mut first);
                jump_to(now, &first);
                ramp.lead(model, [&first, setpoints], settings.dt);
            }
            Stepper::Implicit(_) => ramp.lead(model, [before, setpoints], settings.dt),
            _ => jump_to(now, setpoints),
        }
    }
}
