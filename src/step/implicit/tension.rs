//! Geometric stiffness: a taut link resists being turned.
//!
//! Without it the iteration diverges once `dt² · tension · length` passes a link's inertia. The exact term is
//! indefinite, so a bound on it is used. It shapes the iteration's matrix and not the equations being solved.

use super::inertia::Inertial;
use crate::joint::MAX_FREEDOMS;
use crate::kinematics::Frames;
use crate::model::{Model, Path};
use crate::real::Real;
use crate::spatial::{SpatialInertia, Sym3, Twist, Vec3};
use crate::tolerances::WEAK;
use crate::tree::{JointRow, Tree};

/// The sizes of the loads on a link in the last solve.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tension {
    /// The joint's force over its distance from the parent's origin, in N/m.
    on_parent: f64,
    /// The force that accelerates the link over its centre of mass's distance from its origin, in N/m.
    on_link: f64,
    /// The joint's force in N, and the torque that its bearing holds in N m. Zero where they do not matter.
    force: f64,
    torque: f64,
    /// Whether the levers' stiffness is felt beside the inertia that it acts on. That of a curved joint always counts.
    taut: bool,
}

impl Tension {
    /// From one lane of [`measure`].
    #[inline(always)]
    pub fn of([on_parent, on_link, force, torque, taut]: [f64; 5]) -> Self {
        Self { on_parent, on_link, force, torque, taut: taut > 0.0 }
    }

    pub fn sizes(&self) -> [f64; 4] {
        [self.on_parent, self.on_link, self.force, self.torque]
    }

    pub fn is_taut(&self) -> bool {
        self.taut
    }

    pub fn is_felt(&self) -> bool {
        self.taut || self.force > 0.0
    }

    /// The stiffness in N m/rad with which the joint's load resists a turn. `lever` is the parent's, to the joint.
    pub fn turning_stiffness(&self, lever: Vec3) -> f64 {
        self.on_parent * lever.norm_squared() + self.torque
    }
}

/// The fields of a link's [`Tension`] after a solve of a stage of length `dt`, in which its joint's path `bends` or not.
#[inline(always)]
pub fn measure<T: Real>(
    model: &Model,
    index: usize,
    (guess, inertial): (&Frames<T>, &Inertial<T>),
    tree: &Tree<T>,
    [passed, twists]: [&[Twist<T>]; 2],
    (dt, bends): (f64, bool),
) -> [T; 5] {
    let (link, frame) = (&model.links[index], &guess.links[index]);
    let reaction = tree.blocks[index] * twists[index] - passed[index];
    let own = inertial.deflection(index, frame.com, twists[index]) * T::of(link.mass);
    let torque = match link.path {
        Path::Hinge => reaction.angular.cross(frame.rotation.z).norm_squared(),
        Path::Ball | Path::Free => T::ZERO,
        _ => reaction.angular.norm_squared(),
    };
    // All of these are squares: of impulses, and of their levers.
    let (force, own) = (reaction.linear.norm_squared(), own.norm_squared());
    let (offset, com) = (frame.offset.norm_squared(), frame.com.norm_squared());
    let parents = model.links.get(link.parent).map_or(f64::INFINITY, |parent| parent.least_moment);
    let felt = WEAK * link.least_moment.min(parents) / dt;
    // The square of a sum of three is at most three times the sum of their squares.
    let (bound, least) =
        ((force * offset + torque + own * com).times(3.0), if bends { -1.0 } else { felt * felt });
    if (0..T::LANES).all(|lane| bound.lane(lane) <= least) {
        return [T::ZERO; 5];
    }
    let (on_parent, on_link, torque) = (per_length(force, offset), per_length(own, com), torque.sqrt());
    let mut sizes = [on_parent, on_link, if bends { force.sqrt() } else { T::ZERO }, torque, T::ZERO];
    sizes[4] = T::of(felt).if_below(on_parent * offset + torque + on_link * com, T::ONE, T::ZERO);
    for size in &mut sizes {
        *size = T::of(least).if_below(bound, size.times(1.0 / dt), T::ZERO);
    }
    sizes
}

/// A load over its lever, from their squares.
#[inline(always)]
fn per_length<T: Real>(load: T, lever: T) -> T {
    T::of(1e-30).if_below(lever, (load / lever).sqrt(), T::ZERO)
}

/// Adds the levers' geometric stiffness, times the square `dt2` of the stage's length, to the links' blocks.
#[inline(always)]
pub fn stiffen_links<'a, T: Real>(
    model: &Model,
    tensions_of_lane: impl Fn(usize) -> &'a [Tension],
    guess: &Frames<T>,
    dt2: f64,
    blocks: &mut [SpatialInertia<T>],
) {
    for (index, link) in model.links.iter().enumerate() {
        let tension = |lane: usize| &tensions_of_lane(lane)[index];
        if !(0..T::LANES).any(|lane| tension(lane).taut) {
            continue;
        }
        let (frame, taut) = (&guess.links[index], T::gather(|lane| f64::from(tension(lane).taut)));
        resist_turn(
            &mut blocks[index].angular,
            taut,
            frame.com,
            T::gather(|lane| dt2 * tension(lane).on_link),
        );
        if link.parent != model.world() {
            let gain = T::gather(|lane| dt2 * tension(lane).on_parent);
            resist_turn(&mut blocks[link.parent].angular, taut, frame.offset, gain);
        }
    }
}

/// In the lanes in which `taut` is positive, adds the `gain` with which a `lever` resists being turned.
#[inline(always)]
fn resist_turn<T: Real>(block: &mut Sym3<T>, taut: T, lever: Vec3<T>, gain: T) {
    let (Sym3 { xx, xy, xz, yy, yz, zz }, more) = (block, Sym3::across(lever * gain, lever));
    for (entry, more) in
        [(xx, more.xx), (xy, more.xy), (xz, more.xz), (yy, more.yy), (yz, more.yz), (zz, more.zz)]
    {
        *entry = T::ZERO.if_below(taut, *entry + more, *entry);
    }
}

/// Adds the joints' own geometric stiffness at `q`, times `dt2`, to their `rows`.
#[inline(always)]
pub fn stiffen_joints(model: &Model, tensions: &[Tension], q: &[f64], dt2: f64, rows: &mut [JointRow]) {
    for (link, tension) in model.links.iter().zip(tensions).filter(|(_, tension)| tension.is_felt()) {
        if link.path == Path::Hinge && link.parent != model.world() {
            rows[link.v][0] += dt2 * tension.torque;
        }
        for k in 0..if tension.force > 0.0 { link.nv } else { 0 } {
            // How the joint's path bends along this coordinate.
            let mut unit = [0.0; MAX_FREEDOMS];
            unit[k] = 1.0;
            let motion = link.kind.motion(&q[link.q..], &unit);
            let axis = motion.columns[k];
            let bend = motion.bias.linear + axis.angular.cross(axis.linear);
            rows[link.v + k][0] +=
                dt2 * (tension.force * bend.norm() + tension.torque * motion.bias.angular.norm());
        }
    }
}
