//! The methods of a plan that `Rollouts.pullback` calls.

use std::sync::Mutex;

use pyo3::prelude::*;

use super::Plan;
use crate::batch::{Checkpoints, Gradients, KEPT_BYTES, Pullback, parameter_count, place_of};
use crate::bindings::broadcast::{Batch, thread_limit};
use crate::bindings::long_call;
use crate::bindings::model::arguments::{Argument, name_of};
use crate::bindings::output::{Output, output};
use crate::error::require_memory;
use crate::fail;
use crate::model::Parameter;

/// The range of the slopes that add up to that of a parameter's entry, and their weight.
type Place = (usize, usize, f64);

#[pymethods]
impl Plan {
    /// Makes the next `run` keep states for `pullback`, as far as memory allows.
    fn keep_states(&self) -> PyResult<()> {
        if !self.settings.method.is_implicit() {
            fail!(Input, "gradients=True needs the method \"sdirk2\" or \"implicit\"");
        }
        let count = self.inputs.batch.count();
        require_memory(count.saturating_mul(size_of::<Mutex<Checkpoints>>()), "so many rollouts")?;
        self.kept.get_or_init(|| {
            (0..count).map(|_| Mutex::new(Checkpoints::new(KEPT_BYTES / count, 0))).collect()
        });
        Ok(())
    }

    /// For each rollout in row order, the slopes by its start, its `tau`, its `u` and its parameters.
    ///
    /// Each of the `costs` has a row for each rollout, which is empty or holds the slopes by all its rows.
    fn pullback<'py>(
        &self,
        py: Python<'py>,
        costs: [Bound<'py, PyAny>; 3],
        ok: Vec<bool>,
        settled: bool,
        threads: Option<Argument>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Vec<Output<'py>>> {
        let (model, steps, count) = (&self.model, self.steps, self.inputs.batch.count());
        let (mut batch, states) = (Batch::default(), model.resting_state.len());
        let mut given = Vec::new();
        for (cost, width) in costs.iter().zip([model.nv, model.nv, states]) {
            let size = if cost.getattr("size")?.is_truthy()? { (steps + 1) * width } else { 0 };
            given.push(batch.include(cost, "a cost's slopes", &[size])?);
        }
        if batch.shape() != [count] || ok.len() != count {
            fail!(Input, "the slopes and ok must have a row for each of the {count} rollouts");
        }
        let threads = thread_limit(threads)?;
        let shapes = [
            &[count, 2 * model.nv + states][..],
            &[count, steps, model.nv],
            &[count, steps, model.commands],
            &[count, parameter_count(model)],
        ];
        let mut arrays = Vec::new();
        for shape in shapes {
            arrays.push(output(py, shape, |_| Ok(()))?);
        }
        let mut writable: Vec<_> = arrays.iter().map(numpy::PyArrayMethods::readwrite).collect();
        let mut slices = writable.iter_mut().map(|array| array.as_slice_mut().unwrap_or_default());
        let gradients = Gradients(std::array::from_fn(|_| slices.next().unwrap_or_default()));
        self.with_rollouts(0, &[], |rollouts| {
            let pullback =
                Pullback { rollouts, costs: [0, 1, 2].map(|k| batch.rows(&given[k])), ok: &ok, settled };
            long_call::run(py, progress.as_ref(), |poll| pullback.run(gradients, threads, poll))
        })?;
        drop(writable);
        Ok(arrays)
    }

    /// The shape of a parameter, and the place of each entry.
    fn places(&self, name: Argument) -> PyResult<(Vec<usize>, Vec<Place>)> {
        let named = self.varied.whole.parameter_named(&name_of(name, "a parameter")?)?;
        if let [Parameter::ContactFriction { body, .. }] = named.entries[..] {
            let link = body.map_or(self.model.world(), |body| self.model.body_sites[body].link);
            if self
                .model
                .elements
                .soft_contacts
                .iter()
                .any(|soft| soft.colliders.iter().any(|own| own.link == link))
            {
                fail!(
                    Input,
                    "there is no gradient by '{}', since it is the friction of a soft contact",
                    named.name
                );
            }
        }
        let place = |(index, &entry): (usize, &Parameter)| {
            let part = match entry {
                Parameter::Stiffness(_) | Parameter::Rest(_) => "joint_springs",
                Parameter::Friction(_) => "friction",
                Parameter::MaxForce(_) | Parameter::OptimalLength(_) | Parameter::SlackLength(_) => "muscles",
                _ => "",
            };
            let range = if self.varied.ignore.iter().any(|name| name == part) {
                0..0
            } else {
                place_of(&self.model, entry)
            };
            (range.start, range.end, named.share(index))
        };
        Ok((named.shape.clone(), named.entries.iter().enumerate().map(place).collect()))
    }
}
