//! The shadow of [`crate::contact`]. Only the points that hold are followed.

use std::ops::Range;

use super::stage::Stage;
use super::system::{Along, Phase, Posed, System};
use super::{Context, Projected, Spot};
use crate::collision::Touch;
use crate::contact::{Contacts, Point};
use crate::derivatives::moved::Moved;
use crate::derivatives::tape::{Recorder, Sum, Var, values};
use crate::model::{Model, Pair};
use crate::real::Real;
use crate::rows::{End, Group, Rows, Source};
use crate::spatial::{Mat3, Twist, Vec3, Wrench};
use crate::step::implicit::equations::Equations;
use crate::step::implicit::newton::Newton;
use crate::tolerances::{CLOSED, EASING_SPEED, HOLDING, SHAPE_EASING_TIME, STILL};

/// As [`crate::contact::Point::geometry`], with the gap.
#[derive(Clone, Copy, Debug)]
struct Geometry {
    axes: [Vec3<Var>; 3],
    arms: [Vec3<Var>; 2],
    gap: Var,
}

/// What a stage has worked out for one point.
#[derive(Clone, Debug, Default)]
struct Followed {
    /// At the step's start.
    first: Option<Geometry>,
    /// Where its rows stand, and the least normal speed of `V*`.
    aimed: Option<(Geometry, Var)>,
    /// The places of its impulses in the stage's solution.
    impulses: Range<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Touches {
    points: Vec<Followed>,
    /// The step's counts of how often it has looked for points and aimed them, when it last did so.
    counts: Option<[u64; 2]>,
    /// The guess and `V*` when they were aimed.
    guess: Option<Moved>,
    motion: Vec<Twist<Var>>,
    /// For a bounce: the links' motion without any rows when the points were found, and that stage's length.
    free: (Vec<Twist<Var>>, f64),
}

impl Geometry {
    #[inline(never)]
    fn new(context: Context, contacts: &Contacts, index: usize, touch: &Touch, moved: &Moved) -> Self {
        let (point, shapes) = (&contacts.points()[index], contacts.shapes(index));
        let links = point.record.links;
        let touch = touch.vary(shapes, links.map(|link| moved.pose(link)));
        let mut share = Var::of(point.share);
        if 0.0 < point.share && point.share < 1.0 {
            let [a, b] = links.map(|link| context.numbers.bodies[link].mass.at_least(Var::of(1e-100)));
            share = a / (a + b);
        }
        let (z, place) = (touch.normal, touch.point + touch.normal * (share * touch.gap));
        let guide = Mat3::guide_across(values(z)).lift();
        let x = guide - z * z.dot(guide);
        let x = x * (Var::ONE / x.norm());
        let arms = links.map(|link| place - moved.frames.links[link].origin - moved.frames.links[link].com);
        Self { axes: [z, x, z.cross(x)], arms, gap: touch.gap }
    }

    #[inline(never)]
    fn relative(&self, [a, b]: [Twist<Var>; 2]) -> Vec3<Var> {
        let second = Sum::start().plus(b.linear).cross(1.0, b.angular, self.arms[1]);
        second.scaled(-1.0, a.linear).cross(-1.0, a.angular, self.arms[0]).done()
    }
}

impl Touches {
    pub fn begin(&mut self, is_second: bool) {
        if !is_second {
            self.counts = None;
        }
    }

    fn first(&mut self, context: Context, contacts: &Contacts, index: usize) -> Geometry {
        let touch = &contacts.points()[index].record.touch;
        *self.points[index]
            .first
            .get_or_insert_with(|| Geometry::new(context, contacts, index, touch, &context.from.moved))
    }

    fn aimed(
        &mut self,
        context: Context,
        contacts: &Contacts,
        index: usize,
        lead: &[Twist<Var>],
    ) -> (Geometry, Var) {
        if let Some(aimed) = self.points[index].aimed {
            return aimed;
        }
        let (first, point, problem) =
            (self.first(context, contacts, index), &contacts.points()[index], context.problem);
        let (links, per_second) = (point.record.links, 1.0 / problem.length);
        let allowed =
            if first.gap.value > CLOSED[1] { Var::ZERO } else { first.gap - Var::of(STILL * problem.length) };
        let (geometry, mut least) = match (&point.seen, &self.guess) {
            (Some(touch), Some(guess)) => {
                let geometry = Geometry::new(context, contacts, index, touch, guess);
                let speed = geometry.axes[0].dot(geometry.relative(links.map(|link| self.motion[link])));
                (geometry, speed + (allowed - geometry.gap).times(per_second))
            }
            _ => {
                let ahead = context
                    .via
                    .map_or(Var::ZERO, |_| first.axes[0].dot(first.relative(links.map(|link| lead[link]))));
                (first, (allowed - first.gap - ahead).times(per_second))
            }
        };
        if 0.0 < point.easing && point.easing < EASING_SPEED {
            let easing = (Var::of(CLOSED[0]) - first.gap).times(1.0 / (SHAPE_EASING_TIME + problem.horizon));
            least += easing.times(problem.elapsed * per_second);
        } else {
            least += Var::of(point.easing * problem.elapsed * per_second);
        }
        *self.points[index].aimed.insert((geometry, least))
    }

    /// As [`Point::bounce`].
    fn leaving(&mut self, context: Context, contacts: &Contacts, index: usize) -> Var {
        let (point, Context { problem, model, from, .. }) = (&contacts.points()[index], context);
        if point.surface.restitution == 0.0 || point.pull.is_none() {
            return Var::ZERO;
        }
        let (first, links, (free, length)) =
            (self.first(context, contacts, index), point.record.links, &self.free);
        let initial = |link: usize| Twist::new(from.twists[link].angular, from.momenta[link].linear);
        let approach = -first.axes[0].dot(first.relative(links.map(initial)));
        if approach.value < 0.0 {
            return approach.times(point.surface.restitution);
        }
        let mut pull = Var::of(point.pull.unwrap_or(0.0));
        if pull.value.abs() < model.gravity.norm() {
            let twists =
                links.map(|link| if contacts.is_supported(link) { initial(link) } else { free[link] });
            pull = (-first.axes[0].dot(first.relative(twists)) - approach).times(1.0 / length).at(pull.value);
        }
        let half = if problem.second_order { Var::ZERO } else { pull.times(0.5 * length) };
        let squared =
            (approach + half) * (approach + half) + (pull * first.gap.at_least(Var::ZERO)).times(2.0);
        (squared.at_least(Var::ZERO).sqrt().times(point.surface.restitution) + half).at_least(Var::ZERO)
    }
}

/// As [`Point::seeming_slip`].
#[inline(never)]
fn seeming_slip(
    context: Context,
    guess: &Moved,
    links: [usize; 2],
    spins: [Vec3<Var>; 2],
    geometry: &Geometry,
) -> Vec3<Var> {
    let (problem, [first, second]) = (context.problem, spins);
    if values(first).dot(values(second)) <= STILL * STILL {
        return Vec3::ZERO;
    }
    let slower = if values(first).norm_squared() < values(second).norm_squared() { first } else { second };
    let spin = slower * (first.dot(second) / (first.norm() * second.norm()));
    let [from, to] = links.map(|link| guess.frames.links[link].origin + guess.frames.links[link].com);
    let before = |time: f64| Mat3::exp(spin * Var::of(-time)) * (to - from);
    let mut chord = (to - from) - before(problem.elapsed);
    if context.via.is_some() {
        chord -= spin.cross(before(problem.lead())) * Var::of(problem.lead());
    }
    chord * Var::of(1.0 / problem.length) + spin.cross(geometry.arms[1] - geometry.arms[0])
}

/// Whether a contact bears a load, or else stays closed beside one of its links' that does: where contacts are
/// redundant, it is chance which of them the solver loads.
fn holds((model, equations): (&Model, &Equations), rows: &Rows, group: &Group) -> bool {
    let (normal, ends) = (&rows.rows[group.rows.start], rows.ends(group));
    let bears_with = |other: &Group| {
        let shares = |end: &End| end.link() != model.world() && ends.contains(end);
        matches!(other.source, Source::Contact(_))
            && rows.rows[other.rows.start].impulse > 0.0
            && rows.ends(other).iter().any(shares)
    };
    group.included
        && (normal.impulse > 0.0
            || (normal.value + rows.rate(model, group, 0, &equations.twists, &[]) < HOLDING
                && rows.groups.iter().any(bears_with)))
}

/// The ends of each of a point's rows, for links at `moved`.
fn sides(
    model: &Model,
    point: &Point,
    geometry: &Geometry,
    moved: &Moved,
    count: usize,
    system: &mut System,
) -> [Range<usize>; 6] {
    let links = point.record.links;
    let levers = [0, 1].map(|side| moved.frames.links[links[side]].com + geometry.arms[side]);
    std::array::from_fn(|k| {
        let first = system.ends.len();
        for side in (0..2).filter(|&side| k < count && links[side] != model.world()) {
            let axis = geometry.axes[axis_of(point, k)];
            let axis = if side == 0 { -axis } else { axis };
            let wrench = if k < 3 {
                Wrench::new(Sum::start().cross(1.0, levers[side], axis).done(), axis)
            } else {
                Wrench::rotation(axis)
            };
            system.ends.push((End::Link(links[side]), wrench));
        }
        first..system.ends.len()
    })
}

/// Which of a point's axes its `k`th row is along or about.
fn axis_of(point: &Point, k: usize) -> usize {
    if k < 3 { k } else { k - 3 + usize::from(point.surface.twisting == 0.0) }
}

/// A point's coefficient of friction, whose value is `known`. It is the lesser of two shapes'.
fn grip(context: Context, contacts: &Contacts, index: usize, known: f64) -> Var {
    let is_sliding = contacts.points()[index].is_sliding();
    let (mut sum, mut count) = (Var::ZERO, 0.0);
    let shapes = contacts.shapes(index);
    let is_own = |pair: &Pair| {
        pair.friction.is_some() && shapes.iter().all(|shape| pair.shapes.contains(&shape.number))
    };
    if !context.numbers.is_varied || context.model.pairs.iter().any(is_own) {
        return Var::of(known);
    }
    for shape in shapes {
        let own = if is_sliding { shape.surface.sliding } else { shape.surface.sticking };
        if own == known && known > 0.0 {
            sum += context.numbers.more_grip[shape.number].times(own / shape.surface.sticking);
            count += 1.0;
        }
    }
    sum.times(1.0 / f64::max(count, 1.0)).at(known)
}

/// What a point's rows are made of.
struct Contact<'a> {
    contacts: &'a Contacts,
    index: usize,
    rows: &'a Rows,
    group: &'a Group,
    ends: [Range<usize>; 6],
    geometry: Geometry,
}

impl Contact<'_> {
    /// Adds the rows, for this `velocity` and `spin` of the second link against the first. Returns their places in the
    /// solution.
    fn hold(
        self,
        context: Context,
        equations: &Equations,
        least: Var,
        [velocity, spin]: [Vec3<Var>; 2],
        system: &mut System,
    ) -> Range<usize> {
        let (Self { contacts, index, rows, group, ends, geometry }, model) = (self, context.model);
        let (point, mut normal) = (&contacts.points()[index], 0);
        for (k, ends) in ends.into_iter().enumerate().take(group.rows.len()) {
            let mut value = geometry.axes[axis_of(point, k)].dot(if k < 3 { velocity } else { spin });
            if k == 0 {
                value -= least;
            }
            normal = system.hold((model, equations), (rows, group, k), ends, [value, Var::ZERO]) - k;
        }
        if group.friction > 0.0 {
            system.slip(
                model,
                normal,
                normal + 1..normal + 3,
                grip(context, contacts, index, group.friction),
                HOLDING,
            );
        }
        for (own, coefficient) in group.discs().skip(1) {
            system.slip(model, normal, normal + own.start..normal + own.end, Var::of(coefficient), HOLDING);
        }
        normal..normal + group.rows.len()
    }
}

fn contact_groups(rows: &Rows) -> impl Iterator<Item = (usize, &Group)> {
    rows.groups.iter().filter_map(|group| {
        if let Source::Contact(index) = group.source { Some((index, group)) } else { None }
    })
}

impl Stage {
    pub fn pose_contacts(
        &mut self,
        recorder: &mut Recorder,
        context: Context,
        newton: &Newton,
        contacts: &Contacts,
        to: &mut Spot,
    ) {
        let (Self { touches, system, guess, bodies, .. }, model) = (self, context.model);
        let (before, counts) = (touches.counts, contacts.counts());
        if before.is_none_or(|[found, _]| found != counts[0]) {
            touches.points.clear();
            touches.points.resize(contacts.points().len(), Followed::default());
            if contacts.points().iter().any(|point| point.pull.is_some() && point.approach > 0.0) {
                let posed = Posed { context, guess, motion: &bodies.motion, phase: Phase::Stage };
                let changes = system.solve_freely(recorder, posed, &newton.guess, &newton.equations);
                let links = changes.iter().zip(&guess.frames.links).zip(&bodies.motion);
                let free = links.map(|((change, frame), motion)| *motion + change.motion_at(frame.com));
                touches.free = (free.collect(), context.problem.length);
            }
        }
        if touches.counts.replace(counts) != Some(counts)
            && contacts.points().iter().any(|point| point.seen.is_some())
        {
            touches.guess.get_or_insert_with(|| guess.clone()).copy_from(guess);
            touches.motion.clone_from(&bodies.motion);
        }
        for point in &mut touches.points {
            (point.aimed, point.impulses) = (point.aimed.filter(|_| before == Some(counts)), 0..0);
        }
        let (rows, equations) = (&newton.beside.rows, &newton.equations);
        for (index, group) in contact_groups(rows).filter(|(_, group)| holds((model, equations), rows, group))
        {
            let (point, (geometry, least)) =
                (&contacts.points()[index], touches.aimed(context, contacts, index, &bodies.lead));
            let eased = ((CLOSED[0] - point.record.touch.gap)
                / (SHAPE_EASING_TIME + context.problem.horizon))
                .clamp(0.0, EASING_SPEED);
            if point.easing > 0.0 && point.easing < eased * (1.0 - 1e-9) {
                to.fault.get_or_insert_with(|| "it slows the parting of shapes that overlap and jam".into());
            }
            let (links, motion) = (point.record.links, point.record.links.map(|link| bodies.motion[link]));
            let (velocity, spins) = (geometry.relative(motion), motion.map(|twist| twist.angular));
            let seeming = seeming_slip(context, guess, links, spins, &geometry);
            let (ends, least) = (
                sides(model, point, &geometry, guess, group.rows.len(), system),
                least - geometry.axes[0].dot(seeming),
            );
            let contact = Contact { contacts, index, rows, group, ends, geometry };
            touches.points[index].impulses =
                contact.hold(context, equations, least, [velocity - seeming, spins[1] - spins[0]], system);
        }
    }

    pub fn project_contacts(
        &mut self,
        context: Context,
        known: Projected,
        contacts: &Contacts,
        to: &mut Spot,
    ) {
        let (Self { touches, system, bodies, central, staged, .. }, model) = (self, context.model);
        let (rows, equations) = (&known.beside.projected, known.equations);
        for (index, group) in contact_groups(rows) {
            let (is_held, impulses) =
                (holds((model, equations), rows, group), touches.points[index].impulses.clone());
            if !is_held && impulses.is_empty() {
                continue;
            }
            let (point, (aimed, least)) =
                (&contacts.points()[index], touches.aimed(context, contacts, index, &bodies.lead));
            let geometry = point
                .turned
                .map_or(aimed, |touch| Geometry::new(context, contacts, index, &touch, &to.moved));
            let ends = sides(model, point, &geometry, &to.moved, group.rows.len(), system);
            for (ends, impulse) in ends.iter().zip(&staged[impulses]) {
                system.load(model, &Along::Ends(ends.clone()), -*impulse);
            }
            if !is_held {
                continue;
            }
            let twists = point.record.links.map(|link| central[link]);
            let velocity = geometry.relative(twists);
            let least = if point.is_loaded() || point.slack * context.problem.length < -CLOSED[0] {
                let mut leaving = touches.leaving(context, contacts, index);
                if point.turned.is_some() && leaving.value > 0.0 {
                    let (before, after) =
                        (aimed.relative(twists).dot(aimed.axes[0]), velocity.dot(geometry.axes[0]));
                    leaving =
                        (leaving * leaving + after * after - before * before).at_least(Var::ZERO).sqrt();
                }
                leaving.times(known.restitution) - Var::of(STILL)
            } else {
                least - aimed.axes[0].dot(aimed.relative(point.record.links.map(|link| bodies.motion[link])))
            };
            let contact = Contact { contacts, index, rows, group, ends, geometry };
            contact.hold(
                context,
                equations,
                least,
                [velocity, twists[1].angular - twists[0].angular],
                system,
            );
        }
        if 0.0 < known.restitution && known.restitution < 1.0 {
            to.fault.get_or_insert_with(|| {
                "it scales down a bounce that would have gained energy; lower the restitution".into()
            });
        }
    }
}
