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
use crate::kinematics::Frames;
use crate::model::{Link, Model};
use crate::spatial::{Mat3, SpatialInertia, Sym3, Twist, Vec3, Wrench};
use crate::step::chord::Largest;
use crate::step::state::Point;

#[derive(Clone, Copy, Debug)]
struct Rod {
    link: usize,
    /// In the link's frame, and the rod's moment across it.
    axis: Vec3,
    moment: f64,
    /// Its share of `L̃`.
    given: Vec3,
}

impl Rod {
    /// The rest keeps twice the least moment across the axis, so that a stout body has no rod.
    fn of((link, body): (usize, &Link)) -> Option<Self> {
        let [middle, largest] = body.moment_axes;
        let moment = middle.norm_squared() - body.least_moment;
        let axis = middle.cross(largest).direction().filter(|_| moment > 0.0)?;
        Some(Self { link, axis, moment, given: Vec3::ZERO })
    }

    #[inline(always)]
    fn momentum(&self, frames: &Frames, spin: Vec3) -> Vec3 {
        (spin - self.along(frames, spin)) * self.moment
    }

    /// The part of a vector that lies along the axis.
    #[inline(always)]
    fn along(&self, frames: &Frames, vector: Vec3) -> Vec3 {
        let axis = frames.links[self.link].rotation * self.axis;
        axis * axis.dot(vector)
    }
}

#[derive(Clone, Debug)]
pub struct Inertial {
    rods: Vec<Rod>,
    /// `L̃`, and `ṽ` with the stage's fall.
    given: Vec<Wrench>,
    /// In a second stage: `R̃`, and the turn and the shift that lead from the step's start to `R̃` and `x̃`.
    rotations: Vec<Mat3>,
    pub lead: Vec<Twist>,
    /// `V*` at the guess, about the centres of mass.
    pub motion: Vec<Twist>,
    /// At the guess: each link's inertia about its centre of mass, and its origin's shift since the step's start.
    central: Vec<Sym3>,
    shifts: Vec<Vec3>,
}

impl Inertial {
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
    pub fn begin(&mut self, problem: &Problem) -> Largest {
        let (Problem { from, via, length, horizon, .. }, model) = (*problem, problem.step.model);
        let (fall, mut fastest) = (Wrench::translation(model.gravity * length), Largest::default());
        for (index, (given, momentum)) in self.given.iter_mut().zip(&from.momenta).enumerate() {
            *given = *momentum + fall;
            fastest.include(from.twists[index].angular.norm_squared() * (horizon * horizon), index);
        }
        let spin_of = |rod: &Rod, point: &Point| rod.momentum(&point.frames, point.twists[rod.link].angular);
        self.rods.iter_mut().for_each(|rod| rod.given = spin_of(rod, from));
        if let Some(via) = via {
            let (ahead, reach) = (problem.lead(), problem.lead() / length);
            self.lead.resize(model.world() + 1, Twist::ZERO);
            self.rotations.resize(model.world(), Mat3::IDENTITY);
            for index in 0..model.world() {
                self.given[index] += (via.momenta[index] - from.momenta[index]) * reach;
                self.lead[index] = Twist::new(via.twists[index].angular, via.momenta[index].linear) * ahead;
                self.rotations[index] =
                    Mat3::exp(self.lead[index].angular) * from.frames.links[index].rotation;
            }
            self.rods.iter_mut().for_each(|rod| rod.given += (spin_of(rod, via) - rod.given) * reach);
        }
        fastest.root()
    }

    /// Sets each link's block, and the impulse that it lacks to reach the guess. Returns the largest turn that a body
    /// would make in the whole step at the stage's rate.
    #[inline(always)]
    pub fn assemble(
        &mut self,
        problem: &Problem,
        guess: &Frames,
        impulses: &mut [Wrench],
        blocks: &mut [SpatialInertia],
    ) -> Largest {
        let (model, start, is_second) = (problem.step.model, &problem.from.frames, problem.via.is_some());
        let (per_second, mut largest) = (1.0 / problem.length, Largest::default());
        // A short loop of its own lets the processor overlap the links.
        for (index, motion) in self.motion[..model.world()].iter_mut().enumerate() {
            let from = if is_second { &self.rotations[index] } else { &start.links[index].rotation };
            motion.angular = from.turn_to(&guess.links[index].rotation) * per_second;
            largest.include(motion.angular.norm_squared() * (problem.horizon * problem.horizon), index);
        }
        for (index, link) in model.links.iter().enumerate() {
            let (from, to, given) = (&start.links[index], &guess.links[index], self.given[index]);
            // Summing the offsets' changes keeps the digits that the origins of a long chain have lost.
            self.shifts[index] = self.shifts[link.parent] + (to.offset - from.offset);
            let mut shift = self.shifts[index] + (to.com - from.com);
            if is_second {
                shift -= self.lead[index].linear;
            }
            let motion = Twist::new(to.rotation * self.motion[index].angular, shift * per_second);
            let central = to.central_inertia(link);
            let lacking = Wrench::new(
                given.angular - central * motion.angular,
                (given.linear - motion.linear) * link.mass,
            );
            impulses[index] = lacking.force_from(to.com);
            blocks[index] = SpatialInertia::rigid(link.mass, to.com, central);
            (self.motion[index], self.central[index]) = (motion, central);
        }
        for rod in &self.rods {
            impulses[rod.link].angular -= rod.along(guess, rod.given);
        }
        impulses[model.world()] = Wrench::ZERO;
        largest.root()
    }

    /// The change of a link's velocity, at its centre of mass `com`, that all but gravity make once `change` is added.
    #[inline(always)]
    pub fn deflection(&self, link: usize, com: Vec3, change: Twist) -> Vec3 {
        self.motion[link].linear + change.velocity_at(com) - self.given[link].linear
    }

    /// Adds the last correction to `V*`.
    #[inline(always)]
    pub fn absorb(&mut self, guess: &Frames, changes: &[Twist]) {
        for ((motion, frame), change) in self.motion.iter_mut().zip(&guess.links).zip(changes) {
            *motion += change.motion_at(frame.com);
        }
    }

    /// Sets `momenta` to what each link has, by `V*`, beyond the `twists` that its joints allow at `end`.
    #[inline(always)]
    pub fn mismatch(
        &self,
        model: &Model,
        [guess, end]: [&Frames; 2],
        twists: &[Twist],
        momenta: &mut [Wrench],
    ) {
        for (index, link) in model.links.iter().enumerate() {
            let (motion, allowed) = (self.motion[index], end.links[index].momentum(link, twists[index]));
            let own = Wrench::new(self.central[index] * motion.angular, motion.linear * link.mass);
            momenta[index] = (own - allowed).force_from(guess.links[index].com);
        }
        for rod in &self.rods {
            momenta[rod.link].angular -= rod.along(end, rod.momentum(guess, self.motion[rod.link].angular));
        }
        momenta[model.world()] = Wrench::ZERO;
    }
}
