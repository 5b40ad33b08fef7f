//! A skeleton at one instant, and what the solvers remember of the way there.

use std::cell::Cell;

use super::floating::Carry;
use super::implicit::Tension;
use crate::contact::Touching;
use crate::element::{Power, Scene, potential_energy};
use crate::kinematics::{Frame, Frames};
use crate::model::{Model, Setpoints};
use crate::real::Real;
use crate::spatial::{Twist, Wrench};

/// How hard a run has been.
#[derive(Clone, Copy, Debug, Default)]
pub struct Report {
    /// Each piece of a step that was split counts as one.
    pub steps: u64,
    /// Of the tree, without the projections; or for an explicit method, evaluations of the dynamics.
    pub solves: u64,
    /// The steps that "sdirk2" finished by backward Euler, and those that needed the drag.
    pub fall_backs: u64,
    pub drag_steps: u64,
}

impl std::ops::Add for Report {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            steps: self.steps + other.steps,
            solves: self.solves + other.solves,
            fall_backs: self.fall_backs + other.fall_backs,
            drag_steps: self.drag_steps + other.drag_steps,
        }
    }
}

/// What a stage remembers of a measure between bodies, or of a law with bounds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Slot {
    pub value: f64,
    pub rate: f64,
    pub force: f64,
    /// Whether the force lay between its bounds.
    pub holds: bool,
}

/// First guesses for the next step, and its measures' starting values.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    /// The last stage's mean less its starting velocity, per second.
    pub trend: Vec<f64>,
    pub tensions: Vec<Tension>,
    /// The stages since they were read.
    pub age: u32,
    pub slots: Vec<Slot>,
    pub z_rates: Vec<f64>,
    /// The force of each row of the loops, couplings and rolling contacts.
    pub closures: Vec<f64>,
    /// Whether the run has met rows among those that the others nearly imply.
    pub has_weak_rows: bool,
    /// In ascending order of their colliders.
    pub contacts: Vec<Touching>,
    /// One for each tree.
    pub carry: Vec<Carry>,
}

/// Stepping from equal states gives equal states, bit for bit.
#[derive(Clone, Debug, Default)]
pub struct State {
    pub q: Vec<f64>,
    pub v: Vec<f64>,
    /// The elements' own state.
    pub z: Vec<f64>,
    /// In joules, since the run began.
    pub books: Power,
    /// The widest opening that the last step's solver left in a joint or loop, in metres.
    pub joint_gap: f64,
    pub(super) memory: Memory,
}

impl State {
    pub(super) fn new(model: &Model, q: &[f64], v: &[f64], z: &[f64]) -> Self {
        let memory = Memory {
            trend: vec![0.0; model.nv],
            z_rates: vec![0.0; z.len()],
            tensions: model.per_link(Tension::default()),
            carry: vec![Carry::default(); model.trees.len()],
            ..Memory::default()
        };
        let mut state = Self { q: q.to_vec(), v: v.to_vec(), z: z.to_vec(), memory, ..Self::default() };
        model.normalize(&mut state.q);
        state
    }

    /// Like `clone_from`, but sure to keep its allocations.
    pub(super) fn copy_from(&mut self, other: &Self) {
        let Memory { trend, tensions, age, slots, z_rates, closures, has_weak_rows, contacts, carry } =
            &other.memory;
        self.q.clone_from(&other.q);
        self.v.clone_from(&other.v);
        self.z.clone_from(&other.z);
        (self.books, self.joint_gap) = (other.books, other.joint_gap);
        self.memory.trend.clone_from(trend);
        self.memory.tensions.clone_from(tensions);
        self.memory.age = *age;
        self.memory.slots.clone_from(slots);
        self.memory.z_rates.clone_from(z_rates);
        self.memory.closures.clone_from(closures);
        self.memory.has_weak_rows = *has_weak_rows;
        self.memory.contacts.clone_from(contacts);
        self.memory.carry.clone_from(carry);
    }
}

/// In joules.
#[derive(Clone, Copy, Debug, Default)]
pub struct Energy {
    pub kinetic: f64,
    pub potential: f64,
}

impl Energy {
    pub fn total(self) -> f64 {
        self.kinetic + self.potential
    }
}

/// A state with what follows from it, each part worked out when it is first needed.
#[derive(Clone, Debug)]
pub struct Point {
    pub state: State,
    pub frames: Frames,
    /// Each link's twist about its origin.
    pub twists: Vec<Twist>,
    /// Its angular momentum about its centre of mass, and the velocity of that centre, in world axes.
    pub momenta: Vec<Wrench>,
    is_placed: bool,
    potential: Cell<Option<f64>>,
}

/// The links of a placed [`Point`].
#[derive(Clone, Copy)]
pub struct Moving<'a, T = f64> {
    pub frames: &'a [Frame<T>],
    pub twists: &'a [Twist<T>],
    pub momenta: &'a [Wrench<T>],
}

/// Sets the `twists` and `momenta` of a [`Point`].
pub fn move_links<T: Real>(
    model: &Model,
    frames: &Frames<T>,
    v: &[T],
    twists: &mut [Twist<T>],
    momenta: &mut [Wrench<T>],
) {
    crate::apart!(T, {
        for (index, link) in model.swept() {
            let frame = &frames.links[index];
            let twist = twists[link.parent].motion_at(frame.offset) + frames.joint_twist(link, v);
            let spin = frame.rotation * (link.inertia.lift() * frame.rotation.transpose_times(twist.angular));
            (twists[index], momenta[index]) = (twist, Wrench::new(spin, twist.velocity_at(frame.com)));
        }
    });
}

impl Point {
    pub fn new(model: &Model, state: State) -> Self {
        let twists = model.per_link(Twist::ZERO);
        Self {
            state,
            frames: Frames::new(model),
            momenta: twists.clone(),
            twists,
            is_placed: false,
            potential: Cell::new(None),
        }
    }

    /// To be called when the state has changed.
    pub fn forget(&mut self) {
        (self.is_placed, self.potential) = (false, Cell::new(None));
    }

    /// To be called when the setpoints have jumped.
    pub fn forget_energy(&mut self) {
        self.potential.set(None);
    }

    #[inline(always)]
    pub fn place(&mut self, model: &Model) {
        if !self.is_placed {
            self.frames.place(model, &self.state.q);
            self.move_links(model);
        }
    }

    /// Finishes a point whose frames are placed already.
    pub fn move_links(&mut self, model: &Model) {
        move_links(model, &self.frames, &self.state.v, &mut self.twists, &mut self.momenta);
        self.mark_placed();
    }

    /// To be called when all that follows from a new state has been set.
    pub fn mark_placed(&mut self) {
        (self.is_placed, self.potential) = (true, Cell::new(None));
    }

    #[inline(always)]
    pub fn moving(&self) -> Moving<'_> {
        Moving { frames: &self.frames.links, twists: &self.twists, momenta: &self.momenta }
    }

    pub fn scene<'a>(&'a self, model: &'a Model, setpoints: &'a Setpoints) -> Scene<'a> {
        Scene { model, frames: &self.frames, q: &self.state.q, z: &self.state.z, setpoints, stage: None }
    }

    /// The point must be placed, and the `setpoints` those of its own time.
    pub fn energy(&self, model: &Model, setpoints: &Setpoints) -> Energy {
        let potential = self
            .potential
            .get()
            .unwrap_or_else(|| crate::apart!(f64, potential_energy(&self.scene(model, setpoints))));
        self.potential.set(Some(potential));
        let links = (0..model.links.len()).map(|link| self.kinetic(model, link));
        let armature =
            self.state.v.iter().zip(&model.armature).map(|(rate, armature)| armature * rate * rate);
        Energy { kinetic: links.sum::<f64>() + 0.5 * armature.sum::<f64>(), potential }
    }

    #[inline(always)]
    pub fn kinetic(&self, model: &Model, link: usize) -> f64 {
        let Wrench { angular, linear } = self.momenta[link];
        0.5 * (angular.dot(self.twists[link].angular) + model.links[link].mass * linear.norm_squared())
    }

    /// The size of the change of velocity to `other`, as the mass measures it: `√(ΔVᵀ M ΔV)`.
    pub fn change_to(&self, model: &Model, other: &Self) -> f64 {
        let mut sum = 0.0;
        for (index, link) in model.links.iter().enumerate() {
            let turned = other.twists[index].angular - self.twists[index].angular;
            let spin = other.frames.links[index].rotation.transpose_times(turned);
            let moved = other.momenta[index].linear - self.momenta[index].linear;
            sum += spin.dot(link.inertia * spin) + link.mass * moved.norm_squared();
        }
        for ((before, after), armature) in self.state.v.iter().zip(&other.state.v).zip(&model.armature) {
            sum += armature * (after - before).powi(2);
        }
        sum.sqrt()
    }
}
