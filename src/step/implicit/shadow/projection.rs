//! The shadow of [`crate::step::implicit::projection`].

use super::stage::Stage;
use super::system::{Phase, Posed};
use super::{Context, Projected, Spot};
use crate::derivatives::tape::Recorder;

impl Stage {
    /// One solve of the projection. It may be followed by others, which take its place.
    pub fn project(&mut self, recorder: &mut Recorder, context: Context, known: Projected, to: &mut Spot) {
        let (Context { model, numbers, .. }, length) = (context, context.problem.length);
        let Projected { equations, beside, .. } = known;
        self.system.unload();
        self.system.gains.truncate(self.lasting_gains);
        self.close(
            model,
            (beside.closures.as_ref(), &beside.projected, equations),
            to,
            Phase::Projection,
            length,
        );
        self.project_elements(context, known, to);
        if let Some(contacts) = &beside.contacts {
            self.project_contacts(context, known, contacts, to);
        }
        let Self { guess, bodies, system, laws, .. } = self;
        let posed = Posed { context, guess, motion: &bodies.motion, phase: Phase::Projection };
        if !system.solve(recorder, posed, known.guess, equations) {
            to.fault.get_or_insert_with(|| "it has a force whose slopes are not known".into());
        }
        for (freedom, v) in to.v.iter_mut().enumerate() {
            *v = self.rates[freedom] + system.solution[freedom];
        }
        to.move_links(model, numbers);
        laws.remember(model, length, system, to);
    }
}
