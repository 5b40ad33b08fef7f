//! Reading servos and thrusters from their Python classes, which have checked them.

use pyo3::prelude::*;

use super::attachments::{Item, number, text};
use crate::element::{Filter, Servo, Thruster};
use crate::fail;
use crate::model::Model;
use crate::rows::{End, UNBOUNDED};
use crate::spatial::{Pose, Vec3, Wrench};

fn range(item: &Item, field: &str) -> PyResult<[f64; 2]> {
    Ok(item.getattr(field)?.extract::<Option<[f64; 2]>>()?.unwrap_or(UNBOUNDED))
}

pub fn add_servo(model: &mut Model, servo: &Item) -> PyResult<()> {
    let (mut terms, mut ends) = (Vec::new(), Vec::<(End, Wrench)>::new());
    for (name, factor) in servo.getattr("_terms")?.extract::<Vec<(String, f64)>>()? {
        let coordinate = model.coordinate(&name)?;
        terms.push((coordinate, factor));
        let (end, side) = End::on_freedom(model, coordinate.v, factor);
        match ends.iter_mut().find(|known| known.0 == end) {
            Some(known) => known.1 += side,
            None => ends.push((end, side)),
        }
    }
    if ends.len() > Servo::MOST_JOINTS {
        fail!(Model, "a servo drives at most {} joints, got {}", Servo::MOST_JOINTS, ends.len());
    }
    let (lag, goal_range) = (number(servo, "time_constant")?, range(servo, "goal_range")?);
    let filter = match servo.getattr("integrate")?.extract()? {
        true => Some(Filter::Integral),
        false => (lag > 0.0).then_some(Filter::Lag(lag)),
    };
    let (name, resting) = (text(servo, "name")?, 0f64.clamp(goal_range[0], goal_range[1]));
    let servo = Servo {
        terms,
        ends,
        kp: number(servo, "kp")?,
        kd: number(servo, "kd")?,
        gain: servo.getattr("_gains")?.extract()?,
        bias: number(servo, "bias")?,
        bounds: range(servo, "_bounds")?,
        command: model.add_command(),
        range: range(servo, "range")?,
        filter: filter.map(|filter| (filter, model.add_state(format!("{name}.goal"), resting))),
        goal_range,
    };
    model.elements.servos.push(servo);
    Ok(())
}

pub fn add_thruster(model: &mut Model, thruster: &Item) -> PyResult<()> {
    let vector = |field| PyResult::Ok(Vec3::from_slice(&thruster.getattr(field)?.extract::<[f64; 3]>()?));
    let body = |field| thruster.getattr(field)?.extract::<Option<String>>();
    let (own, other) = (body("body")?, body("against")?);
    let site = |in_world, pose| -> PyResult<_> {
        let in_world: bool = thruster.getattr(in_world)?.extract()?;
        Ok(model.site(own.as_deref().filter(|_| !in_world), pose)?)
    };
    let thruster = Thruster {
        links: [
            model.site(own.as_deref(), Pose::IDENTITY)?.link,
            model.site(other.as_deref(), Pose::IDENTITY)?.link,
        ],
        wrench: Wrench::new(vector("torque")?, vector("force")?),
        axes: site("world_axes", Pose::IDENTITY)?,
        point: site("world_point", Pose::from_translation(vector("point")?))?,
        range: range(thruster, "range")?,
        command: model.add_command(),
    };
    model.elements.thrusters.push(thruster);
    Ok(())
}
