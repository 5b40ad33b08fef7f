//! The points that may touch in a step: finding them, posing their rows, and what they leave.

use super::filter::Filter;
use super::lever::cannot_part;
use super::paired::Paired;
use super::point::{Geometry, Point, central, slowest_impact};
use super::{Iterate, Touching};
use crate::apart;
use crate::collision::{Collider, Contact, Detector, Scene, Touch};
use crate::error::{Result, require_memory, reserve};
use crate::kinematics::Frames;
use crate::model::Model;
use crate::rows::{Group, Row, Rows};
use crate::spatial::{Pose, Twist, Vec3};
use crate::tolerances::{CLOSED, DEEP, GAP, SLIDING, SLOWEST_IMPACT, STILL};

/// A bound on the bytes that a point's rows and records take in a step.
const BYTES_PER_POINT: usize = 4000;

/// What happened at the contacts in a stage.
#[derive(Clone, Copy, Debug, Default)]
pub struct Events {
    /// An overlap is being undone.
    pub easing: bool,
    /// Two bodies of one tree whose overlap that is.
    pub within_tree: Option<[usize; 2]>,
    /// The power that friction takes, in watts.
    pub friction: f64,
    /// A point that held in the first stage has let go or slipped in the second.
    pub release: bool,
}

#[derive(Clone)]
pub struct Contacts {
    scene: Scene,
    filter: Filter,
    paired: Paired,
    detector: Detector,
    /// Per collider, how far it may move in this step without meeting a shape that was not looked at.
    margins: Vec<f64>,
    /// Per collider, from its link's origin to its centre at the step's start.
    arms: Vec<Vec3>,
    /// Per link, the mass of its tree. That of the world is infinite.
    masses: Vec<f64>,
    found: Vec<Contact>,
    points: Vec<Point>,
    /// Whether the points have been aimed for this stage.
    aimed: bool,
    /// Per link, whether a contact bore on it in the last step.
    supported: Vec<bool>,
    /// How often points have been looked for, and aimed.
    counts: [u64; 2],
}

fn link_pose(frames: &Frames, link: usize) -> Pose {
    Pose::new(frames.links[link].rotation, frames.links[link].origin)
}

impl Contacts {
    pub fn new(model: &Model) -> Self {
        let filter = Filter::new(model);
        let (scene, paired) = Paired::new(model, &filter);
        let mut masses = model.per_link(f64::INFINITY);
        for tree in &model.trees {
            masses[tree.clone()].fill(model.links[tree.clone()].iter().map(|link| link.mass).sum());
        }
        Self {
            masses,
            arms: vec![Vec3::ZERO; scene.colliders().len()],
            margins: vec![0.0; scene.colliders().len()],
            scene,
            filter,
            paired,
            detector: Detector::default(),
            found: Vec::new(),
            points: Vec::new(),
            aimed: false,
            supported: model.per_link(false),
            counts: [0; 2],
        }
    }

    pub fn points(&self) -> &[Point] {
        &self.points
    }

    pub fn shapes(&self, point: usize) -> [&Collider; 2] {
        self.points[point].record.colliders.map(|index| &self.scene.colliders()[index])
    }

    pub fn is_supported(&self, link: usize) -> bool {
        self.supported[link]
    }

    pub fn counts(&self) -> [u64; 2] {
        self.counts
    }

    /// Starts a stage. A second one keeps the points of the first.
    pub fn begin(&mut self, is_second: bool) {
        self.aimed = false;
        if is_second {
            self.points.iter_mut().for_each(|point| {
                (point.earlier, point.earlier_torque) = (point.record.force, point.record.torque)
            });
        } else {
            self.margins.fill(-1.0);
        }
    }

    /// Looks for points again if a shape moves further than was allowed for, and says whether it did.
    ///
    /// `changes` correct the guess: the first is that without any rows. `last` is what the stage before left.
    pub fn find(&mut self, at: &Iterate, changes: [&[Twist]; 2], last: &[Touching]) -> Result<bool> {
        let widened = apart!(f64, self.widen(at, changes));
        if widened {
            self.counts[0] += 1;
            apart!(f64, self.detect(at, last, changes[0]))?;
        }
        if !std::mem::replace(&mut self.aimed, true) || widened {
            self.counts[1] += 1;
            self.aim(at);
        }
        Ok(widened)
    }

    /// Widens the margins that the shapes' travel exceeds, and says whether there were any.
    #[inline(always)]
    fn widen(&mut self, at: &Iterate, [free, held]: [&[Twist]; 2]) -> bool {
        let (time, mut widened) = (if at.lead.is_some() { at.length } else { at.horizon }, false);
        for ((collider, margin), arm) in
            self.scene.colliders().iter().zip(&mut self.margins).zip(&mut self.arms)
        {
            let (link, frame) = (collider.link, &at.start.links[collider.link]);
            if *margin < 0.0 {
                *arm = frame.rotation * collider.centre();
            }
            let mut moved = (at.motion[link].motion_at(-frame.com) + free[link] + held[link]) * time;
            if let Some(lead) = at.lead {
                moved += lead[link].motion_at(-frame.com);
            }
            if let Some(travel) = collider.travel_beyond(moved.motion_at(*arm), *margin) {
                (*margin, widened) = (2.0 * travel + 0.01 * collider.size(), true);
            }
        }
        widened
    }

    #[inline(always)]
    fn detect(&mut self, at: &Iterate, last: &[Touching], free: &[Twist]) -> Result<()> {
        let Self { scene, filter, paired, detector, margins, found, points, supported, .. } = self;
        let Iterate { model, start, .. } = *at;
        detector.detect(
            scene,
            |link| link_pose(start, link),
            margins,
            |bodies| filter.allows(bodies) || paired.joins(bodies),
            found,
        )?;
        points.clear();
        if found.len() > points.capacity() {
            require_memory(found.len() * BYTES_PER_POINT, "so many contacts")?;
            reserve(points, found.len())?;
        }
        if found.is_empty() {
            return Ok(());
        }
        supported.fill(false);
        let loaded = last.iter().filter(|old| old.force != Vec3::ZERO);
        loaded.flat_map(|old| old.links).for_each(|link| supported[link] = true);
        let (mut earlier, gravity) = (last, model.gravity.norm());
        for pair in found.chunk_by(|a, b| a.colliders == b.colliders) {
            let colliders = pair[0].colliders;
            earlier = &earlier[earlier.iter().take_while(|old| old.colliders < colliders).count()..];
            let [a, b] = colliders.map(|index| &scene.colliders()[index]);
            let Some(surface) = paired.surface(scene, filter, colliders) else { continue };
            let (links, first) = ([a.link, b.link], points.len());
            let [ease_a, ease_b] = [a, b].map(|shape| {
                if filter.is_anchored(shape.body) {
                    0.0
                } else {
                    1.0 / model.links[shape.link].mass.max(1e-100)
                }
            });
            points.extend(pair.iter().map(|&Contact { touch, .. }| {
                let (place, zero) = (touch.far_point() - detector.centre(colliders[1]), Vec3::ZERO);
                let record = Touching {
                    bodies: [a.body, b.body],
                    links,
                    touch,
                    mean: zero,
                    force: zero,
                    mean_torque: zero,
                    torque: zero,
                    colliders,
                    place,
                    sliding: false,
                };
                Point::new(at, record, surface, ease_b / (ease_a + ease_b))
            }));
            for old in earlier.iter().take_while(|old| old.colliders == colliders) {
                let places = points[first..].iter().map(|point| point.record.place);
                let own = first + nearest(places, old.place);
                let point = &mut points[own];
                point.record.force += old.force;
                point.record.torque += old.torque;
                point.record.sliding = old.sliding && (point.record.sliding || at.lead.is_some());
                if at.lead.is_some() {
                    point.earlier += old.force;
                    point.earlier_torque += old.torque;
                }
            }
            for point in &mut points[first..] {
                let touch = &point.record.touch;
                if touch.gap < -DEEP * b.size() && cannot_part(model, start, links, touch) {
                    point.let_go();
                }
            }
            let bounces =
                |point: &&mut Point| surface.restitution > 0.0 && point.approach.abs() > slowest_impact(at);
            for point in points[first..].iter_mut().filter(bounces) {
                // A body that rests on something does not fall as it would without the rows.
                let twist = |link: usize| match supported[link] {
                    true => at.initial[link].motion_at(start.links[link].com),
                    false => at.motion[link] + free[link].motion_at(at.guess.links[link].com),
                };
                let later = -point.geometry.relative(links.map(twist)).dot(point.record.touch.normal);
                point.bounce(at, ((later - point.approach) / at.length).clamp(-gravity, gravity));
            }
        }
        Ok(())
    }

    /// Chooses for each pair of shapes where its gaps are linearized.
    fn aim(&mut self, at: &Iterate) {
        let Self { scene, detector, margins, points, .. } = self;
        for pair in points.chunk_by_mut(|a, b| a.record.colliders == b.record.colliders) {
            let colliders = pair[0].record.colliders;
            let shapes = colliders.map(|index| &scene.colliders()[index]);
            let gap = |point: &Point| point.record.touch.gap;
            // Shapes that stay together and move are looked at again where the stage is expected to end.
            let persists = || {
                let moves = |shape: &&Collider| {
                    let frame = &at.start.links[shape.link];
                    shape.speed(&frame.rotation, at.motion[shape.link].motion_at(-frame.com)) * at.horizon
                        > GAP
                };
                shapes.iter().any(moves)
                    && pair.iter().any(|point| gap(point) < slowest_impact(at) * at.horizon)
                    && !pair
                        .iter()
                        .any(|point| point.struck && gap(point) < 2.0 * point.approach * at.horizon)
            };
            if at.second_order && persists() {
                let poses = shapes.map(|shape| link_pose(at.guess, shape.link));
                let (touches, centre) =
                    detector.touches(shapes, poses, margins[colliders[0]] + margins[colliders[1]]);
                if follow(at, pair, touches, centre, DEEP * shapes[1].size()) {
                    continue;
                }
            }
            pair.iter_mut().for_each(|point| point.aim_from_start(at));
        }
    }

    /// Takes back the aim of the points that followed their shapes to the guess, and says whether there were any. In a
    /// jam, what the shapes' curves add to the gaps may have no answer, whereas standing still meets those of the start.
    pub fn aim_from_start(&mut self, at: &Iterate) -> bool {
        let any = self.points.iter().any(|point| point.seen.is_some());
        self.counts[1] += u64::from(any);
        for point in self.points.iter_mut().filter(|point| point.seen.is_some()) {
            point.geometry = Geometry::new(&point.record.touch, at.start, point.record.links, point.share);
            point.aim_from_start(at);
        }
        any
    }

    /// Adds a group for each point. `free` is the correction without any rows.
    pub fn add_rows(&self, at: &Iterate, free: &[Twist], rows: &mut Rows) {
        apart!(f64, self.push_rows(at, free, rows))
    }

    #[inline(always)]
    fn push_rows(&self, at: &Iterate, free: &[Twist], rows: &mut Rows) {
        for (index, point) in self.points.iter().enumerate() {
            let (Touching { links, touch, .. }, [normal, x, y]) = (point.record, point.geometry.axes);
            let velocity = point.geometry.relative([at.motion[links[0]], at.motion[links[1]]]);
            let slack = normal.dot(velocity) - point.least - point.easing * (at.elapsed / at.length);
            let slack = if point.is_let_go { f64::MAX } else { slack };
            let slip = velocity - point.seeming_slip(at);
            let spin = at.motion[links[1]].angular - at.motion[links[0]].angular;
            let freely = point.geometry.relative(central(at.guess, links, free));
            let group =
                point.push(index, at.guess, ([slack, x.dot(slip), y.dot(slip)], spin), at.length, rows);
            // A point that is not expected to close is left out until it does.
            group.included = slack + normal.dot(freely) < 0.0
                || point.is_loaded()
                || (touch.gap <= CLOSED[1] && !point.is_let_go);
        }
    }

    /// Notes the impulses of a point's `group`, and the slacks that the links' `change` leaves in it.
    #[inline(always)]
    pub fn keep(&mut self, index: usize, at: &Iterate, (rows, group): (&Rows, &Group), change: &[Twist]) {
        let (point, own) = (&mut self.points[index], &rows.rows[group.rows.clone()]);
        let parts = own.iter().zip(point.geometry.axes);
        point.record.force =
            parts.fold(Vec3::ZERO, |sum, (row, axis)| sum + axis * (row.impulse / at.length));
        let slack = |k: usize| own[k].value + rows.rate(at.model, group, k, change, &[]);
        (point.slack, point.slip, point.loss, point.record.torque) =
            (slack(0), f64::INFINITY, 0.0, Vec3::ZERO);
        if own.len() > 1 {
            let [x, y] = [slack(1), slack(2)];
            point.slip = (x * x + y * y).sqrt();
            // In a jam, what is left of the normal's slack does as much work as the slips, and cancels theirs.
            point.loss =
                -(point.slack * own[0].impulse + x * own[1].impulse + y * own[2].impulse) / at.length;
        }
        for (k, row) in own.iter().enumerate().skip(3) {
            point.record.torque += rows.sides(group, k)[1].angular * (row.impulse / at.length);
            point.loss -= slack(k) * row.impulse / at.length;
        }
    }

    /// Whether a point's island must keep its contacts in the projection, because the speed that the stage has left at
    /// the point is not the one that it should go on with.
    pub fn needs_projection(&self, index: usize, at: &Iterate) -> bool {
        let point = &self.points[index];
        let accurate = at.second_order && (at.lead.is_none() || point.record.touch.gap > -CLOSED[0]);
        // A load that is well above what the parting takes will soon have taken back its speed.
        let eases = || {
            let [a, b] = point.record.links;
            let impulse = point.record.force.dot(point.geometry.axes[0]) * at.length;
            at.second_order
                || point.easing > slowest_impact(at)
                || impulse < 2.0 * self.masses[a].min(self.masses[b]) * point.easing
        };
        point.is_loaded() && (point.struck || accurate || (point.easing > 0.0 && eases()))
    }

    /// Whether the stage put an impact on a point.
    pub fn is_struck(&self, index: usize) -> bool {
        self.points[index].struck && self.points[index].is_loaded()
    }

    pub fn has_bounce(&self) -> bool {
        self.points.iter().any(|point| point.leaving > 0.0 && point.is_loaded())
    }

    /// Moves the points at which two moving bodies struck each other to the stage's `end`, where the rest of the
    /// impulse acts: along the old normal it would not keep their angular momentum. `twists` are the links' there.
    pub fn turn_impacts(&mut self, end: &Frames, twists: &[Twist]) {
        let Self { scene, detector, margins, points, .. } = self;
        for point in points.iter_mut().filter(|point| point.joins_in_impact()) {
            let Touching { links, colliders, place, .. } = point.record;
            let shapes = colliders.map(|index| &scene.colliders()[index]);
            let poses = links.map(|link| link_pose(end, link));
            let (touches, centre) =
                detector.touches(shapes, poses, margins[colliders[0]] + margins[colliders[1]]);
            let Some(touch) =
                touches.get(nearest(touches.iter().map(|touch| touch.far_point() - centre), place))
            else {
                continue;
            };
            let turned = Geometry::new(touch, end, links, point.share);
            let central = central(end, links, twists);
            let [before, after] = [point.geometry, turned].map(|at| at.relative(central).dot(at.axes[0]));
            if point.leaving > 0.0 {
                // The same energy is given back along the new normal.
                point.leaving = (point.leaving.powi(2) + after * after - before * before).max(0.0).sqrt();
            }
            (point.geometry, point.turned) = (turned, Some(*touch));
        }
    }

    /// Adds a point's rows for the projection, in which links at `end` have `twists`. `solved` are its rows of the
    /// stage, and `restitution` is the share of Newton's law that holds.
    pub fn add_projected(
        &self,
        (index, solved): (usize, &[Row]),
        at: &Iterate,
        (end, twists): (&Frames, &[Twist]),
        restitution: f64,
        rows: &mut Rows,
    ) {
        let point = &self.points[index];
        let central = central(end, point.record.links, twists);
        let mut values = point.geometry.axes.map(|axis| axis.dot(point.geometry.relative(central)));
        let is_closed = point.is_loaded() || point.slack * at.length < -CLOSED[0];
        // An open point may go on closing as fast as its gap allows.
        values[0] += if is_closed { STILL - restitution * point.leaving } else { point.slack };
        let own = point
            .push(index, end, (values, central[1].angular - central[0].angular), at.length, rows)
            .rows
            .clone();
        rows.rows[own].iter_mut().zip(solved).for_each(|(row, solved)| row.impulse = solved.impulse);
    }

    /// Lists what the points leave for the next stage. This one has `weight` in the mean force.
    pub fn record(&mut self, model: &Model, weight: f64, records: &mut Vec<Touching>) -> Result<Events> {
        let mut events = Events::default();
        records.clear();
        reserve(records, self.points.len())?;
        for point in &mut self.points {
            let (loaded, held, sliding) =
                (point.is_loaded(), point.earlier != Vec3::ZERO, point.slip > SLIDING);
            if loaded && point.easing > 0.0 {
                let [a, b] =
                    point.record.links.map(|link| model.trees.partition_point(|tree| tree.end <= link));
                events.easing = true;
                events.within_tree = (a == b).then_some(point.record.bodies).or(events.within_tree);
            }
            events.friction += point.loss;
            events.release |=
                held && (point.slack > SLOWEST_IMPACT || (sliding && loaded && !point.record.sliding));
            point.record.sliding = sliding;
            point.record.mean = point.record.force * weight + point.earlier * (1.0 - weight);
            point.record.mean_torque = point.record.torque * weight + point.earlier_torque * (1.0 - weight);
            let gap = point.record.touch.gap;
            if loaded || held || gap < CLOSED[0] || (gap <= CLOSED[1] && point.slack < SLIDING) {
                records.push(point.record);
            }
        }
        Ok(Events { friction: events.friction.max(0.0), ..events })
    }

    /// Two bodies whose overlap the joints cannot undo.
    pub fn inseparable(&self) -> Option<[usize; 2]> {
        self.points.iter().find(|point| point.is_let_go).map(|point| point.record.bodies)
    }

    /// The speed at which a point's overlap is to be undone.
    pub(super) fn easing(&mut self, index: usize) -> &mut f64 {
        &mut self.points[index].easing
    }

    /// The bodies of a point that overlaps by more than a step's small errors can explain.
    pub(super) fn overlap(&self, index: usize) -> Option<[usize; 2]> {
        let Touching { bodies, touch, colliders, .. } = self.points[index].record;
        (touch.gap < -DEEP * self.scene.colliders()[colliders[1]].size()).then_some(bodies)
    }
}

/// The index of the nearest of some `places`; zero if there are none.
fn nearest(places: impl Iterator<Item = Vec3>, to: Vec3) -> usize {
    let distances = places.map(|place| (place - to).norm_squared()).enumerate();
    distances.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index)
}

/// Aims each point of a pair from its own among the `touches` at the guess, whose second shape is at `centre`.
/// Returns false if they are not the same points, or lie deeper than a good guess would put them.
fn follow(at: &Iterate, pair: &mut [Point], touches: &[Touch], centre: Vec3, deep: f64) -> bool {
    let own =
        |point: &Point| nearest(touches.iter().map(|touch| touch.far_point() - centre), point.record.place);
    let mut taken = 0u32;
    let is_near = |point: &Point| point.record.touch.gap < slowest_impact(at) * at.horizon;
    let matched = !touches.is_empty()
        && pair.iter().filter(|point| is_near(point)).all(|point| {
            let (index, before) = (own(point), taken);
            taken |= 1 << index;
            taken != before && touches[index].gap > point.record.touch.gap.min(0.0) - deep
        });
    for point in pair.iter_mut().filter(|_| matched) {
        if is_near(point) { point.aim_from_guess(at, &touches[own(point)]) } else { point.aim_from_start(at) }
    }
    matched
}
