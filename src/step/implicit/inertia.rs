//! The bodies' part of a stage: their inertia and their weight.
//!
//! A stage of length `a` is given for each body a place `x̃, R̃` and momenta `L̃, m ṽ`, in world axes. At its end
//!
//! ```text
//! V* = [log(R R̃ᵀ); x − x̃] / a        R I Rᵀ ω* − L̃ = a τ        m (ẋ* − ṽ) = a f
//! ```
//!
//! with the forces of that end. There is no gyroscopic term, since `L` is taken in fixed axes.
//!
//! A slender body needs one thing more. Its axis turns a little out of the plane of `L̃`, and that sliver of `L̃`
//! would spin it about its length. So its inertia is split into that of a thin rod and a round rest, and the rod's
//! momentum loses its part along the axis. The exact motion has no such part.

use super::newton::Problem;
use crate::kinematics::{Frame, Frames};
use crate::model::{Link, Model};
use crate::real::Real;
use crate::spatial::{Mat3, SpatialInertia, Sym3, Twist, Vec3, Wrench};
use crate::step::chord::Peak;
use crate::step::state::Moving;

#[derive(Clone, Copy, Debug)]
pub struct Rod<T> {
    link: usize,
    /// In the link's frame, and the rod's moment across it.
    pub axis: Vec3,
    pub moment: f64,
    /// Its share of `L̃`, and its axis at the guess.
    given: Vec3<T>,
    guessed: Vec3<T>,
}

impl<T: Real> Rod<T> {
    /// The rest keeps twice the least moment across the axis, so that a stout body has no rod.
    pub fn of((link, body): (usize, &Link)) -> Option<Self> {
        let [middle, largest] = body.moment_axes;
        let moment = middle.norm_squared() - body.least_moment;
        let axis = middle.cross(largest).direction().filter(|_| moment > 0.0)?;
        Some(Self { link, axis, moment, given: Vec3::ZERO, guessed: Vec3::ZERO })
    }

    #[inline(always)]
    fn axis_in(&self, frames: &[Frame<T>]) -> Vec3<T> {
        frames[self.link].rotation * self.axis.lift()
    }

    #[inline(always)]
    fn momentum(&self, axis: Vec3<T>, twists: &[Twist<T>]) -> Vec3<T> {
        let spin = twists[self.link].angular;
        (spin - along(axis, spin)) * T::of(self.moment)
    }
}

/// The part of a vector that lies along a unit axis.
#[inline(always)]
fn along<T: Real>(axis: Vec3<T>, vector: Vec3<T>) -> Vec3<T> {
    axis * axis.dot(vector)
}

#[derive(Clone, Debug)]
pub struct Inertial<T = f64> {
    rods: Vec<Rod<T>>,
    /// `L̃`, and `ṽ` with the stage's fall.
    given: Vec<Wrench<T>>,
    /// In a second stage: `R̃`, and the turn and the shift that lead from the step's start to `R̃` and `x̃`.
    rotations: Vec<Mat3<T>>,
    pub lead: Vec<Twist<T>>,
    /// `V*` at the guess, about the centres of mass.
    pub motion: Vec<Twist<T>>,
    /// At the guess: each link's inertia about its centre of mass, and its origin's shift since the step's start.
    central: Vec<Sym3<T>>,
    shifts: Vec<Vec3<T>>,
}

impl<T: Real> Inertial<T> {
    pub fn new(model: &Model) -> Self {
        let twists = model.per_link(Twist::ZERO);
        Self {
            rods: model.links.iter().enumerate().filter_map(Rod::of).collect(),
            given: twists.clone(),
            rotations: Vec::new(),
            lead: Vec::new(),
            motion: twists,
            central: model.per_link(Sym3::ZERO),
            shifts: model.per_link(Vec3::ZERO),
        }
    }

    /// Returns the largest turn that a body would make in the whole step if it coasted.
    #[inline(always)]
    pub fn begin(&mut self, problem: &Problem, from: Moving<T>, via: Option<Moving<T>>) -> Peak<T> {
        let (Problem { length, horizon, .. }, model) = (*problem, problem.step.model);
        let (fall, mut fastest) = ((model.gravity * length).lift(), Peak::NONE);
        for (index, ((given, momentum), twist)) in
            self.given.iter_mut().zip(from.momenta).zip(from.twists).enumerate()
        {
            *given = Wrench::new(momentum.angular, momentum.linear + fall);
            fastest.include(twist.angular.norm_squared().times(horizon * horizon), index);
        }
        for rod in &mut self.rods {
            rod.given = rod.momentum(rod.axis_in(from.frames), from.twists);
        }
        if let Some(via) = via {
            let (ahead, reach) = (T::of(problem.lead()), T::of(problem.lead() / length));
            self.lead.resize(model.world() + 1, Twist::ZERO);
            self.rotations.resize(model.world(), Mat3::IDENTITY);
            for index in 0..model.world() {
                self.given[index] += (via.momenta[index] - from.momenta[index]) * reach;
                self.lead[index] = Twist::new(via.twists[index].angular, via.momenta[index].linear) * ahead;
                self.rotations[index] = Mat3::exp(self.lead[index].angular) * from.frames[index].rotation;
            }
            for rod in &mut self.rods {
                rod.given += (rod.momentum(rod.axis_in(via.frames), via.twists) - rod.given) * reach;
            }
        }
        fastest
    }

    /// Sets each link's block, and the impulse that it lacks to reach the guess. Returns the largest turn that a body
    /// would make in the whole step at the stage's rate.
    #[inline(always)]
    pub fn assemble(
        &mut self,
        problem: &Problem,
        [start, guess]: [&[Frame<T>]; 2],
        impulses: &mut [Wrench<T>],
        blocks: &mut [SpatialInertia<T>],
    ) -> Peak<T> {
        let (model, is_second) = (problem.step.model, problem.via.is_some());
        let (per_second, mut largest) = (T::of(1.0 / problem.length), Peak::NONE);
        // A short loop of its own lets the processor overlap the links.
        for (index, motion) in self.motion[..model.world()].iter_mut().enumerate() {
            let from = if is_second { &self.rotations[index] } else { &start[index].rotation };
            motion.angular = from.turn_to(&guess[index].rotation) * per_second;
            largest.include(motion.angular.norm_squared().times(problem.horizon * problem.horizon), index);
        }
        for (index, link) in model.links.iter().enumerate() {
            let (from, to, given, mass) = (&start[index], &guess[index], self.given[index], T::of(link.mass));
            // Summing the offsets' changes keeps the digits that the origins of a long chain have lost.
            let origin = self.shifts[link.parent] + (to.offset - from.offset);
            let mut shift = origin + (to.com - from.com);
            if is_second {
                shift -= self.lead[index].linear;
            }
            let (spin, velocity, central) =
                (self.motion[index].angular, shift * per_second, to.central_inertia(link));
            impulses[index] = Wrench::new(given.angular - central * spin, (given.linear - velocity) * mass)
                .force_from(to.com);
            blocks[index] = SpatialInertia::rigid(mass, to.com, central);
            (self.shifts[index], self.motion[index].linear, self.central[index]) =
                (origin, velocity, central);
        }
        for rod in &mut self.rods {
            rod.guessed = rod.axis_in(guess);
            impulses[rod.link].angular -= along(rod.guessed, rod.given);
        }
        impulses[model.world()] = Wrench::ZERO;
        largest
    }

    /// The change of a link's velocity, at its centre of mass `com`, that all but gravity make once `change` is added.
    #[inline(always)]
    pub fn deflection(&self, link: usize, com: Vec3<T>, change: Twist<T>) -> Vec3<T> {
        self.motion[link].linear + change.velocity_at(com) - self.given[link].linear
    }

    /// Adds the last correction, the links' `changes`, to `V*`. Sets the twists that the joints' `rates` have `allowed`
    /// at the `end`, and the `surplus` of momentum that each link has beyond them.
    #[inline(always)]
    pub fn find_surplus(
        &mut self,
        model: &Model,
        [guess, end]: [&Frames<T>; 2],
        (changes, rates): (&[Twist<T>], &[T]),
        allowed: &mut [Twist<T>],
        surplus: &mut [Wrench<T>],
    ) {
        for (index, link) in model.swept() {
            let (com, frame) = (guess.links[index].com, &end.links[index]);
            let motion = self.motion[index] + changes[index].motion_at(com);
            let twist = allowed[link.parent].motion_at(frame.offset) + end.joint_twist(link, rates);
            let own = Wrench::new(self.central[index] * motion.angular, motion.linear * T::of(link.mass));
            surplus[index] = (own - frame.momentum(link, twist)).force_from(com);
            (self.motion[index], allowed[index]) = (motion, twist);
        }
        for rod in &self.rods {
            surplus[rod.link].angular -=
                along(rod.axis_in(&end.links), rod.momentum(rod.guessed, &self.motion));
        }
        surplus[model.world()] = Wrench::ZERO;
    }
}
