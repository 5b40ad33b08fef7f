//! One scalar equation for each thing that a loop, a coupling or a rolling contact forbids.

use std::sync::Arc;

use crate::joint::{Kind, MAX_FREEDOMS, Position, Projector};
use crate::kinematics::{Frames, point_jacobian};
use crate::model::{Loop, Model, Rolling};
use crate::real::Real;
use crate::rows::{self, End, Source};
use crate::spatial::{Pose, Twist, Vec3, Wrench};

/// Where a row's unit impulse acts. By virtual work, the same numbers measure its rate.
#[derive(Clone, Copy, Debug)]
pub enum Action<T = f64> {
    /// Wrenches in world axes, each about its link's origin. A link may be the world.
    Links([(usize, Wrench<T>); 2]),
    /// Torques on entries of `v`.
    Freedoms([(usize, T); 2]),
}

#[derive(Clone, Copy, Debug)]
pub struct Row<T = f64> {
    pub action: Action<T>,
    /// How far the row is from holding, in metres or radians. Rolling has no such memory.
    pub error: T,
}

impl Row {
    /// The rate of the error, given the links' twists and `v`.
    #[inline]
    pub fn rate(&self, twists: &[Twist], v: &[f64]) -> f64 {
        match self.action {
            Action::Links(ends) => ends.iter().map(|(link, wrench)| wrench.dot(twists[*link])).sum(),
            Action::Freedoms(terms) => terms.iter().map(|(freedom, factor)| factor * v[*freedom]).sum(),
        }
    }

    #[inline]
    pub fn apply(&self, impulse: f64, wrenches: &mut [Wrench], torques: &mut [f64]) {
        match self.action {
            Action::Links(ends) => ends.iter().for_each(|&(link, wrench)| wrenches[link] += wrench * impulse),
            Action::Freedoms(terms) => {
                terms.iter().for_each(|&(freedom, factor)| torques[freedom] += factor * impulse)
            }
        }
    }

    /// Adds the row's gradient to `entries`, `nv` long. Returns the size that the entries would have if
    /// nothing cancelled, which tells a row of rounding errors from a small one.
    pub fn add_gradient(&self, model: &Model, frames: &Frames, entries: &mut [f64]) -> f64 {
        let ends = match self.action {
            Action::Links(ends) => ends,
            Action::Freedoms(_) => {
                self.apply(1.0, &mut [], entries);
                return 1.0;
            }
        };
        let mut size: f64 = 0.0;
        for (link, wrench) in ends {
            let (torque, force) = (wrench.angular.norm(), wrench.linear.norm());
            point_jacobian(model, frames, link, Vec3::ZERO, |freedom, twist| {
                entries[freedom] += wrench.dot(twist);
                size = size.max(torque * twist.angular.norm() + force * twist.linear.norm());
            });
        }
        size
    }
}

/// A loop's joint at the coordinates that best explain where its two ends are.
#[derive(Clone, Debug)]
pub(super) struct LoopJoint {
    projector: Arc<Projector<Arc<Kind>>>,
    pub(super) position: Position,
    /// The child's joint frame in the world.
    pub(super) pose: Pose,
    gap: f64,
    /// Orthonormal twists of the child's joint frame: first those that the joint allows, then the rest.
    pub(super) axes: [Twist; 6],
    /// The joint's velocity for a unit twist along each allowed axis.
    pub(super) rates: [[f64; MAX_FREEDOMS]; 6],
    pub(super) freedoms: usize,
}

#[derive(Clone, Debug)]
pub struct Rows {
    /// The rows of each loop, then of each coupling, then of each rolling contact. They may be redundant.
    pub all: Vec<Row>,
    pub(super) joints: Vec<LoopJoint>,
    /// How many rows constrain positions: all but those of rolling.
    positional: usize,
}

impl Rows {
    pub fn new(model: &Model) -> Self {
        let joint = |closure: &Loop| LoopJoint {
            projector: Arc::new(Projector::new(Arc::clone(&closure.kind), 1.0)),
            position: Position::default().map(|_| f64::NAN),
            pose: Pose::IDENTITY,
            gap: 0.0,
            axes: [Twist::ZERO; 6],
            rates: [[0.0; MAX_FREEDOMS]; 6],
            freedoms: closure.kind.nv(),
        };
        let joints: Vec<LoopJoint> = model.loops.iter().map(joint).collect();
        let positional = joints.iter().map(|joint| 6 - joint.freedoms).sum::<usize>() + model.couplings.len();
        let rolling: usize = model.rollings.iter().map(|rolling| rolling.directions.len()).sum();
        let idle = Row { action: Action::Links([(model.world(), Wrench::ZERO); 2]), error: 0.0 };
        Self { all: vec![idle; positional + rolling], joints, positional }
    }

    /// The rows that constrain positions, which come first.
    pub fn positional(&self) -> &[Row] {
        &self.all[..self.positional]
    }

    /// Builds the rows at `q`, where the links have the given frames.
    pub fn place(&mut self, model: &Model, frames: &Frames, q: &[f64]) {
        self.all.clear();
        for (closure, joint) in model.loops.iter().zip(&mut self.joints) {
            let miss = joint.place(closure, frames);
            let links = closure.ends.map(|end| end.link);
            for axis in &joint.axes[joint.freedoms..] {
                let action = opposed(frames, links, joint.pose.translation, joint.pose.rotation * *axis);
                self.all.push(Row { action, error: axis.dot(miss) });
            }
        }
        for coupling in &model.couplings {
            let [value, slope, _] = coupling.function.jet(q[coupling.leader.q]);
            let action = Action::Freedoms([(coupling.follower.v, 1.0), (coupling.leader.v, -slope)]);
            self.all.push(Row { action, error: q[coupling.follower.q] - value });
        }
        for rolling in &model.rollings {
            let link = &model.links[rolling.link];
            let contact = contact_frame(model, frames, rolling, rolling.track.pose(&q[link.q..]));
            for &direction in &rolling.directions {
                let force = Wrench::translation(contact.rotation * direction);
                let action = opposed(frames, [link.parent, rolling.link], contact.translation, force);
                self.all.push(Row { action, error: 0.0 });
            }
        }
    }

    /// After [`Self::place`], adds a group of rigid rows for each loop, coupling and rolling contact, in that order,
    /// with their errors as values. A coupling acts on two joints, and the others on two links.
    pub fn add_to(&self, model: &Model, rows: &mut rows::Rows) {
        let loops = (0..model.loops.len()).map(Source::Loop);
        let couplings = (0..model.couplings.len()).map(Source::Coupling);
        let rollings = (0..model.rollings.len()).map(Source::Rolling);
        let ends = |row: &Row| match row.action {
            Action::Links(ends) => ends.map(|(link, side)| (End::Link(link), side)),
            Action::Freedoms(terms) => terms.map(|(freedom, factor)| End::on_freedom(model, freedom, factor)),
        };
        let mut rest = &self.all[..];
        for (source, size) in loops.chain(couplings).chain(rollings).zip(self.group_sizes(model)) {
            let own;
            (own, rest) = rest.split_at(size);
            rows.push(
                source,
                own.first().map_or([End::Link(model.world()); 2], |row| ends(row).map(|end| end.0)),
                own.iter().map(|row| (rows::Row::rigid(row.error), ends(row).map(|end| end.1))),
            );
        }
    }

    /// For each row, the part of its error's second derivative that [`Row::rate`] of the links' angular
    /// accelerations, their origins' accelerations and the joints' accelerations leaves out.
    ///
    /// A scalar that carries slopes must have the values at which the rows were placed.
    pub fn biases<T: Real>(
        &self,
        model: &Model,
        frames: &Frames<T>,
        twists: &[Twist<T>],
        [q, v]: [&[T]; 2],
        biases: &mut Vec<T>,
    ) {
        biases.clear();
        for (closure, joint) in model.loops.iter().zip(&self.joints) {
            let (links, followed) = (closure.ends.map(|end| end.link), joint.follow(closure, frames));
            let (relative, centripetal) = relative_motion(frames, twists, links, followed.pose.translation);
            let ([carrying, spin], back) =
                (links.map(|link| twists[link].angular), followed.pose.rotation.transpose());
            let seen_from_child = Twist::new(
                relative.angular.cross(spin),
                centripetal + relative.linear.cross(carrying + spin),
            );
            let own =
                closure.kind.motion(&followed.position, &joint.velocity_at(&followed, back * relative)).bias;
            let bias = back * seen_from_child - own;
            biases.extend(joint.forbidden(&followed).map(|axis| axis.dot(bias)));
        }
        for coupling in &model.couplings {
            biases.push(
                -coupling.function.jet(q[coupling.leader.q])[2]
                    * (v[coupling.leader.v] * v[coupling.leader.v]),
            );
        }
        for rolling in &model.rollings {
            let link = &model.links[rolling.link];
            let track = rolling.track.motion(&q[link.q..], &v[link.v..]);
            let contact = contact_frame(model, frames, rolling, track.pose);
            let shares = track.columns.iter().zip(&v[link.freedoms()]);
            let travel =
                contact.rotation * shares.fold(Twist::ZERO, |sum, (column, rate)| sum + *column * *rate);
            let (slip, centripetal) =
                relative_motion(frames, twists, [link.parent, rolling.link], contact.translation);
            // The contact moves over both bodies, and its directions turn with it.
            let turning = twists[rolling.link].angular + twists[link.parent].angular + travel.angular;
            let bias = centripetal + slip.angular.cross(travel.linear) + slip.linear.cross(turning);
            biases.extend(
                rolling.directions.iter().map(|&direction| (contact.rotation * direction.lift()).dot(bias)),
            );
        }
    }

    /// The errors of the loops and couplings, along the rows of a nearby placement. A loop's own rows may differ from
    /// those by a turn that is not small.
    pub fn errors_along(&self, other: &Self, errors: &mut Vec<f64>) {
        errors.clear();
        for (own, other) in self.joints.iter().zip(&other.joints) {
            let parts = own.axes[own.freedoms..].iter().zip(&self.all[errors.len()..]);
            let miss = parts.fold(Twist::ZERO, |sum, (axis, row)| sum + *axis * row.error);
            errors.extend(other.axes[other.freedoms..].iter().map(|axis| axis.dot(miss)));
        }
        errors.extend(self.positional()[errors.len()..].iter().map(|row| row.error));
    }

    /// The widest opening of any loop, in metres.
    pub fn gap(&self) -> f64 {
        self.joints.iter().fold(0.0, |widest, joint| joint.gap.max(widest))
    }

    /// The row with the largest error, and the size of that. NaN counts as the largest.
    pub fn worst(&self) -> (usize, f64) {
        let sizes = self.all.iter().map(|row| row.error.abs()).enumerate();
        sizes.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((0, 0.0))
    }

    /// Words for what a row belongs to, in a message.
    pub fn describe(&self, model: &Model, row: usize) -> String {
        let body = |link: usize| match link == model.world() {
            true => "the world".into(),
            false => format!("'{}'", model.link_body(link).name),
        };
        let loops = model.loops.iter().map(|closure| {
            let [a, b] = closure.ends.map(|end| body(end.link));
            format!("the loop between {a} and {b}")
        });
        let couplings = model.couplings.iter().map(|coupling| {
            let [follower, leader] =
                [coupling.follower, coupling.leader].map(|c| model.describe_freedom(c.v));
            format!("the coupling of {follower} to {leader}")
        });
        let rollings = model.rollings.iter().map(|rolling| format!("the rolling of {}", body(rolling.link)));
        let groups = loops.chain(couplings).chain(rollings).zip(self.group_sizes(model));
        groups.flat_map(|(words, count)| vec![words; count]).nth(row).unwrap_or_default()
    }

    /// The number of rows of each loop, coupling and rolling contact.
    pub fn group_sizes(&self, model: &Model) -> impl Iterator<Item = usize> {
        let loops = self.joints.iter().map(|joint| 6 - joint.freedoms);
        let rollings = model.rollings.iter().map(|rolling| rolling.directions.len());
        loops.chain(model.couplings.iter().map(|_| 1)).chain(rollings)
    }
}

impl LoopJoint {
    /// Returns the rotation and translation from where the joint puts the child to where it is.
    fn place(&mut self, closure: &Loop, frames: &Frames) -> Twist {
        self.pose = frames.pose(&closure.ends[1]);
        let relative = frames.pose(&closure.ends[0]).inverse() * self.pose;
        self.projector.follow(&relative, &mut self.position);
        let motion = closure.kind.at_rest(&self.position);

        // Gram-Schmidt on the Jacobian's columns, filled up with the unit twists that stick out most.
        for k in 0..6 {
            let rest_of = |twist: Twist, mut rates: [f64; MAX_FREEDOMS]| {
                let mut rest = twist;
                for (axis, known) in self.axes[..k].iter().zip(&self.rates) {
                    let overlap = axis.dot(rest);
                    rest -= *axis * overlap;
                    rates.iter_mut().zip(known).for_each(|(rate, known)| *rate -= overlap * known);
                }
                (rest, rates, rest.dot(rest).sqrt())
            };
            let unit = |index: usize| -> [f64; 6] { std::array::from_fn(|other| f64::from(other == index)) };
            let mut found = rest_of(motion.columns[k], unit(k));
            if found.2 <= 1e-9 * motion.columns[k].dot(motion.columns[k]).sqrt() {
                let covered = |index: usize| {
                    self.axes[..k].iter().map(|axis| axis.to_array()[index].powi(2)).sum::<f64>()
                };
                let index = (0..6).min_by(|&a, &b| covered(a).total_cmp(&covered(b))).unwrap_or(0);
                found = rest_of(Twist::from_slice(&unit(index)), [0.0; MAX_FREEDOMS]);
            }
            let (rest, rates, length) = found;
            (self.axes[k], self.rates[k]) = (rest * (1.0 / length), rates.map(|rate| rate / length));
        }
        let miss = motion.pose.inverse() * relative;
        self.gap = miss.translation.norm();
        Twist::new(miss.rotation.log(), miss.rotation.transpose_times(miss.translation))
    }

    /// The joint's velocity that comes nearest to a twist of the child's joint frame.
    pub(super) fn velocity<T: Real>(&self, twist: Twist<T>) -> [T; MAX_FREEDOMS] {
        let allowed = || self.axes.iter().zip(&self.rates).take(self.freedoms);
        std::array::from_fn(|k| {
            allowed().fold(T::ZERO, |sum, (axis, rates)| sum + axis.lift().dot(twist).times(rates[k]))
        })
    }
}

/// `wrench` on the second link at a point of the world, and its opposite on the first.
pub(super) fn opposed<T: Real>(
    frames: &Frames<T>,
    [first, second]: [usize; 2],
    point: Vec3<T>,
    wrench: Wrench<T>,
) -> Action<T> {
    let on = |link: usize| wrench.force_from(point - frames.links[link].origin);
    Action::Links([(first, -on(first)), (second, on(second))])
}

/// The second link's less the first's twist at a point of the world, and the same for the centripetal
/// acceleration of that point about the link's origin.
fn relative_motion<T: Real>(
    frames: &Frames<T>,
    twists: &[Twist<T>],
    links: [usize; 2],
    point: Vec3<T>,
) -> (Twist<T>, Vec3<T>) {
    let [first, second] = links.map(|link| {
        let (lever, spin) = (point - frames.links[link].origin, twists[link].angular);
        (twists[link].motion_at(lever), spin.cross(spin.cross(lever)))
    });
    (second.0 - first.0, second.1 - first.1)
}

/// The frame of a rolling contact in the world, given the pose of its track.
pub(super) fn contact_frame<T: Real>(
    model: &Model,
    frames: &Frames<T>,
    rolling: &Rolling,
    on_track: Pose<T>,
) -> Pose<T> {
    let link = &model.links[rolling.link];
    let parent = &frames.links[link.parent];
    Pose::new(parent.rotation, parent.origin) * link.placement.lift() * on_track
}
