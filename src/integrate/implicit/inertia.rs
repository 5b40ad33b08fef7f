//! The bodies' part of an implicit step: their inertia and their weight.

use crate::integrate::State;
use crate::integrate::chord::Largest;
use crate::integrate::subdivide::Step;
use crate::kinematics::Frames;
use crate::model::Model;
use crate::spatial::{SpatialInertia, Twist, Vec3, Wrench};

/// The motion with which a step arrived at its end, before that was projected on the joints.
#[derive(Clone, Debug, Default)]
pub struct Arrival {
    /// Each link's angular momentum, in its own axes, and the velocity of its centre of mass, in the world's.
    pub links: Vec<Twist>,
    pub rates: Vec<f64>,
    /// Per link, one over the step's length, or zero if the next step is not to rebound from it.
    pub paces: Vec<f64>,
}

impl Arrival {
    pub fn new(model: &Model) -> Self {
        Self { links: model.per_link(Twist::ZERO), rates: vec![0.0; model.nv], paces: model.per_link(0.0) }
    }

    /// Like `clone_from`, but sure to keep its allocations.
    pub fn copy_from(&mut self, other: &Self) {
        self.links.clone_from(&other.links);
        self.rates.clone_from(&other.rates);
        self.paces.clone_from(&other.paces);
    }
}

#[derive(Clone, Debug)]
pub struct Inertial {
    /// How each link would move through the step if no joint held it: its angular momentum, in its own
    /// axes, and the mean velocity of its centre of mass, in the world's.
    coasting: Vec<Twist>,
    /// Each link's mean twist on the way to the guess: its rotation vector and its origin's shift, per second.
    pub mean: Vec<Twist>,
    /// The mean less the coasting velocity of each centre of mass.
    pub deflection: Vec<Vec3>,
    /// Each link's rotation vector on the way to the guess, in its own axes.
    turns: Vec<Vec3>,
    /// Half a step of `ω × I ω`, in each link's own axes.
    gyroscopic: Vec<Vec3>,
    /// The next [`Arrival::links`].
    pub arrival: Vec<Twist>,
}

impl Inertial {
    pub fn new(model: &Model) -> Self {
        let (twists, vectors) = (model.per_link(Twist::ZERO), model.per_link(Vec3::ZERO));
        Self {
            coasting: twists.clone(),
            arrival: twists.clone(),
            mean: twists,
            deflection: vectors.clone(),
            turns: vectors.clone(),
            gyroscopic: vectors,
        }
    }

    /// Returns the largest turn of a coasting body. `twists` is scratch.
    ///
    /// The last projection bent each velocity from the chord before this point onto the tangent. The rebound
    /// bends it as much again, onto the chord after it. Without that, going round a curve would cost speed.
    #[inline(always)]
    pub fn begin(&mut self, step: &Step, state: &State, start: &Frames, twists: &mut [Twist]) -> Largest {
        let Step { model, dt, .. } = *step;
        start.twists(model, &state.v, twists);
        let (fall, mut fastest) = (model.gravity * dt, Largest::default());
        for (index, (link, frame)) in model.links.iter().zip(&start.links).enumerate() {
            let spin = frame.rotation.transpose_times(twists[index].angular);
            let own = Twist::new(link.inertia * spin, twists[index].velocity_at(frame.com));
            self.coasting[index] =
                own + (own - state.arrival.links[index]) * (dt * state.arrival.paces[index]);
            self.coasting[index].linear += fall;
            fastest.include(spin.norm_squared() * (dt * dt), index);
        }
        fastest.root()
    }

    /// Sets each link's block, and the impulse that it lacks to reach the guess. Returns the largest turn.
    #[inline(always)]
    pub fn assemble(
        &mut self,
        step: &Step,
        start: &Frames,
        guess: &Frames,
        impulses: &mut [Wrench],
        blocks: &mut [SpatialInertia],
    ) -> Largest {
        let Step { model, dt, .. } = *step;
        let (per_second, mut largest) = (1.0 / dt, Largest::default());
        // A short loop of its own lets the processor overlap the links.
        for (index, turn) in self.turns[..model.world()].iter_mut().enumerate() {
            *turn = start.links[index].rotation.turn_to(&guess.links[index].rotation);
            largest.include(turn.norm_squared(), index);
        }
        for (index, link) in model.links.iter().enumerate() {
            let (from, to, coasting) = (&start.links[index], &guess.links[index], self.coasting[index]);
            let turn = self.turns[index];
            let spin = turn * per_second;
            let velocity = self.mean[link.parent].linear + (to.offset - from.offset) * per_second;
            let deflection = velocity + (to.com - from.com) * per_second - coasting.linear;
            // Half of the gyroscopic impulse acts here and half in the projection. A free body then keeps
            // its energy and its angular momentum exactly.
            let momentum = link.inertia * spin;
            let gyroscopic = turn.cross(momentum) * 0.5;
            let torque = coasting.angular - momentum - gyroscopic;
            self.gyroscopic[index] = gyroscopic;
            impulses[index] = Wrench::new(to.rotation * torque, deflection * -link.mass).force_from(to.com);
            blocks[index] = to.spatial_inertia(link);
            self.mean[index] = Twist::new(to.rotation * spin, velocity);
            self.deflection[index] = deflection;
        }
        impulses[model.world()] = Wrench::ZERO;
        largest.root()
    }

    /// Sets `momenta` to what each link has beyond the motion that `rates` give it at `end`.
    ///
    /// `twists` come in as the last correction, which is added to `mean`, and leave as that motion.
    #[inline(always)]
    pub fn mismatch(
        &mut self,
        step: &Step,
        [guess, end]: [&Frames; 2],
        rates: &[f64],
        twists: &mut [Twist],
        momenta: &mut [Wrench],
    ) {
        let Step { model, dt, .. } = *step;
        for (index, link) in model.links.iter().enumerate() {
            let (frame, last) = (&guess.links[index], &end.links[index]);
            let velocity =
                self.coasting[index].linear + self.deflection[index] + twists[index].velocity_at(frame.com);
            self.mean[index] += twists[index];
            let allowed = twists[link.parent].motion_at(last.offset) + end.joint_twist(link, rates);
            twists[index] = allowed;
            // Spins are compared in the link's own axes, and the gyroscopic impulse is made up to what the
            // corrected spin asks for. The last correction then leaves no trace in the energy, to first order.
            let spin = frame.rotation.transpose_times(self.mean[index].angular);
            let momentum = link.inertia * spin;
            let momentum = momentum - spin.cross(momentum) * dt + self.gyroscopic[index];
            self.arrival[index] = Twist::new(momentum, velocity);
            let angular = momentum - link.inertia * last.rotation.transpose_times(allowed.angular);
            let linear = (velocity - allowed.velocity_at(last.com)) * link.mass;
            momenta[index] = Wrench::new(frame.rotation * angular, linear).force_from(frame.com);
        }
    }
}
