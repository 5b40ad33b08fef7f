//! The rows of a trajectory.

use super::{Output, Outputs, Simulation};
use crate::contact::Touching;
use crate::error::{Error, Result, out_of_memory};
use crate::spatial::Vec3;

/// The numbers that stand for one contact.
const CONTACT_WIDTH: usize = 12;

/// Each array has one row after another.
#[derive(Clone, Debug, Default)]
pub struct Recording {
    pub time: Vec<f64>,
    pub q: Vec<f64>,
    pub v: Vec<f64>,
    pub z: Vec<f64>,
    /// The widest since the row before.
    pub joint_gap: Vec<f64>,
    /// Joules since the first row.
    pub work: Vec<f64>,
    pub dissipation: Vec<f64>,
    /// The potential energy where it does not follow from `q` alone, because a setpoint had been moved or an element
    /// left out; else NaN.
    pub potential: Vec<f64>,
    /// The contacts of all rows, as [`Simulation::list_contacts`] gives them, and how many each row has.
    pub contacts: Vec<f64>,
    pub contact_counts: Vec<f64>,
    /// The outputs that were asked for, side by side.
    pub outputs: Vec<f64>,
    solver: Option<Box<Outputs>>,
    widest_gap: f64,
    first_step: u64,
    first_books: [f64; 2],
    last_step: Option<u64>,
}

impl Recording {
    /// With room for `rows` rows, of which the simulation's present state is the first.
    pub fn new(simulation: &mut Simulation, rows: usize, record: &[Output]) -> Result<Self> {
        let state = simulation.state();
        let first_books = [state.books.supplied, state.books.lost];
        let mut recording = Self { first_step: simulation.steps(), first_books, ..Self::default() };
        recording.solver = (!record.is_empty()).then(|| Box::new(Outputs::new(simulation.model(), record)));
        let width = Output::total_width(record, simulation.model());
        let Self { outputs, time, q, v, z, joint_gap, work, dissipation, potential, contact_counts, .. } =
            &mut recording;
        let scalars = [time, joint_gap, work, dissipation, potential, contact_counts].map(|array| (array, 1));
        for (array, width) in [(q, state.q.len()), (v, state.v.len()), (z, state.z.len()), (outputs, width)]
            .into_iter()
            .chain(scalars)
        {
            array.try_reserve_exact(rows.saturating_mul(width)).map_err(|_| {
                Error::Input(format!(
                    "a trajectory of {rows} rows does not fit in memory; raise record_every"
                ))
            })?;
        }
        recording.add_row(simulation)?;
        Ok(recording)
    }

    /// Takes note of a step, and gives one in `every` a row.
    pub fn after_step(&mut self, simulation: &mut Simulation, every: u64) -> Result<()> {
        self.widest_gap = self.widest_gap.max(simulation.state().joint_gap);
        if every == 1 || simulation.steps().abs_diff(self.first_step).is_multiple_of(every) {
            self.add_row(simulation)?;
        }
        Ok(())
    }

    /// Adds the present state, unless it is the last row already.
    pub fn add_row(&mut self, simulation: &mut Simulation) -> Result<()> {
        if self.last_step == Some(simulation.steps()) {
            return Ok(());
        }
        simulation.list_contacts(&mut self.contacts)?;
        self.contact_counts.push(simulation.contacts().len() as f64);
        let (model, setpoints) = (simulation.model(), simulation.setpoints());
        let is_moved = model.lacks_elements
            || !model.resting_state.is_empty()
            || setpoints.rest != model.setpoints.rest
            || setpoints.anchors != model.setpoints.anchors;
        self.potential.push(if is_moved { simulation.energy().potential } else { f64::NAN });
        if let Some(solver) = &mut self.solver {
            let first = self.outputs.len();
            self.outputs.resize(first + solver.width(simulation.model()), 0.0);
            solver.write(simulation, &mut self.outputs[first..]);
        }
        let state = simulation.state();
        self.time.push(simulation.time());
        self.q.extend_from_slice(&state.q);
        self.v.extend_from_slice(&state.v);
        self.z.extend_from_slice(&state.z);
        self.work.push(state.books.supplied - self.first_books[0]);
        self.dissipation.push(state.books.lost - self.first_books[1]);
        self.joint_gap.push(std::mem::take(&mut self.widest_gap));
        self.last_step = Some(simulation.steps());
        Ok(())
    }
}

impl Simulation {
    /// Appends twelve numbers for each contact of the last step: the indices of two bodies in ascending order
    /// with -1 for the world, the point, the normal toward the second, the force on the second, and the gap.
    pub fn list_contacts(&self, numbers: &mut Vec<f64>) -> Result<()> {
        numbers.try_reserve(CONTACT_WIDTH * self.contacts().len()).map_err(|_| {
            out_of_memory(size_of_val(&numbers[..]), "the recorded contacts; raise record_every")
        })?;
        for &Touching { bodies, touch, mean, .. } in self.contacts() {
            let [a, b] = bodies.map(|body| if body < self.model().bodies.len() { body as f64 } else { -1.0 });
            let sign = if a < b { 1.0 } else { -1.0 };
            let vectors = [(touch.point + touch.far_point()) * 0.5, touch.normal * sign, mean * sign];
            numbers.extend([a.min(b), a.max(b)]);
            numbers.extend(vectors.map(Vec3::to_array).as_flattened());
            numbers.push(touch.gap);
        }
        Ok(())
    }
}
