//! The sensors' readings: positions and velocities at the step's end, and the rest as means over it.

use std::ops::Range;

use super::{End, Outputs};
use crate::model::sensors::{Inertial, Motion, Reading, Total};
use crate::model::{Model, Site};
use crate::shape::{Geometry, Shape};
use crate::spatial::{Quat, Twist, Vec3};
use crate::step::Simulation;

/// A line that comes this near a zone, in metres, meets it.
const GRAZING: f64 = 1e-7;
const MOST_STRIDES: usize = 200;

impl End {
    /// In world axes, at the site's origin.
    fn twist(&self, site: &Site) -> Twist {
        self.twists[site.link].motion_at(self.frames.lever(site))
    }

    fn total(&self, model: &Model, total: Total, links: Range<usize>) -> Vec3 {
        let (mut mass, mut moment, mut momentum) = (0.0, Vec3::ZERO, Twist::ZERO);
        let origin = self.frames.links[links.start].origin;
        for index in links {
            let (link, frame) = (&model.links[index], &self.frames.links[index]);
            let centre = frame.origin + frame.com - origin;
            (mass, moment) = (mass + link.mass, moment + centre * link.mass);
            momentum += frame.momentum(link, self.twists[index]).force_from(centre);
        }
        let per_mass = if mass > 0.0 { 1.0 / mass } else { 0.0 };
        match total {
            Total::Centre => origin + moment * per_mass,
            Total::Velocity => momentum.linear * per_mass,
            Total::AngularMomentum => momentum.force_from(moment * -per_mass).angular,
        }
    }
}

impl Outputs {
    pub(super) fn sense(&self, simulation: &Simulation, mut row: &mut [f64]) {
        let (model, now, end) = (&**simulation.model(), simulation.state(), &self.ends[1]);
        for sensor in &model.probes.sensors {
            let own = row.split_off_mut(..sensor.reading.width()).unwrap_or_default();
            match &sensor.reading {
                Reading::Motion(motion, sites) => relative(end, *motion, sites, own),
                Reading::Inertial(kind, sites) => {
                    own.copy_from_slice(&self.inertial(simulation, *kind, sites).to_array())
                }
                Reading::Touch(site, zone) => own[0] = self.touch(simulation, site, zone.as_deref()),
                Reading::Positions(entries) => own.copy_from_slice(&now.q[entries.clone()]),
                Reading::Velocities(entries) => own.copy_from_slice(&now.v[entries.clone()]),
                Reading::Subtree(total, links) => {
                    own.copy_from_slice(&end.total(model, *total, links.clone()).to_array())
                }
            }
            own.iter_mut().for_each(|value| *value = value.clamp(-sensor.cutoff, sensor.cutoff));
        }
    }

    fn inertial(&self, simulation: &Simulation, kind: Inertial, [site, axes]: &[Site; 2]) -> Vec3 {
        let [before, after] = self.ends.each_ref().map(|end| end.twist(site));
        let change = (after - before) * (1.0 / simulation.last().1.dt);
        let load = || self.balance.as_ref().map_or(Twist::ZERO, |balance| balance.reactions[site.link]);
        let (vector, frames) = match kind {
            Inertial::LinearVelocity => (after.linear, &self.ends[1].frames),
            Inertial::AngularVelocity => (after.angular, &self.ends[1].frames),
            Inertial::LinearAcceleration => (change.linear - simulation.model().gravity, &self.middle),
            Inertial::AngularAcceleration => (change.angular, &self.middle),
            Inertial::Force => (load().linear, &self.middle),
            Inertial::Torque => (load().force_from(-self.middle.lever(site)).angular, &self.middle),
        };
        frames.pose(axes).rotation.transpose_times(vector)
    }

    /// A contact counts if it lies in the zone, or if its normal, drawn outwards from the link, passes through that.
    fn touch(&self, simulation: &Simulation, site: &Site, zone: Option<&Shape>) -> f64 {
        let (model, mut sum) = (simulation.model(), 0.0);
        let body = model.body_or_world(site.link);
        for contact in simulation.contacts().iter().filter(|contact| contact.bodies.contains(&body)) {
            let (touch, sign) = (contact.touch, if contact.bodies[0] == body { 1.0 } else { -1.0 });
            let is_met = |zone: &Shape| {
                let (back, point) = (
                    (self.frames_of(contact).pose(site) * zone.pose).inverse(),
                    (touch.point + touch.far_point()) * 0.5,
                );
                meets(&zone.geometry, back * point, back.rotation * (touch.normal * sign))
            };
            if zone.is_none_or(is_met) {
                sum += contact.mean.dot(touch.normal).max(0.0);
            }
        }
        sum
    }
}

fn relative(end: &End, motion: Motion, sites: &[Site; 2], reading: &mut [f64]) {
    let ([own, base], [twist, carrying]) =
        (sites.each_ref().map(|site| end.frames.pose(site)), sites.each_ref().map(|site| end.twist(site)));
    let (pose, lever) = (base.inverse() * own, own.translation - base.translation);
    let twist = base.rotation.transpose() * (twist - carrying.motion_at(lever));
    let vector = match motion {
        Motion::Orientation => return reading.copy_from_slice(&Quat::from_matrix(&pose.rotation).to_array()),
        Motion::Position => pose.translation,
        Motion::Axis(axis) => *pose.rotation.column(axis),
        Motion::LinearVelocity => twist.linear,
        Motion::AngularVelocity => twist.angular,
    };
    reading.copy_from_slice(&vector.to_array());
}

/// Whether a ray meets a convex solid. Each stride is as long as the distance allows, until that stops falling.
fn meets(solid: &Geometry, mut point: Vec3, direction: Vec3) -> bool {
    let mut last = f64::INFINITY;
    for _ in 0..MOST_STRIDES {
        let (across, beyond) =
            (point.x.hypot(point.y), |value: f64, half: f64| (value.abs() - half).max(0.0));
        let distance = match *solid {
            Geometry::Sphere { radius } => point.norm() - radius,
            Geometry::Capsule { radius, half_length } => across.hypot(beyond(point.z, half_length)) - radius,
            Geometry::Cylinder { radius, half_length } => {
                beyond(across, radius).hypot(beyond(point.z, half_length))
            }
            Geometry::Box { half_size: half } => {
                Vec3::new(beyond(point.x, half.x), beyond(point.y, half.y), beyond(point.z, half.z)).norm()
            }
            _ => return false,
        };
        if distance <= GRAZING || distance >= last {
            return distance <= GRAZING;
        }
        (point, last) = (point + direction * distance, distance);
    }
    false
}
