//! Reading markers and sensors from their Python classes, which have checked them.

use std::sync::Arc;

use pyo3::prelude::*;

use crate::bindings::array::Array;
use crate::bindings::shapes::PyShape;
use crate::fail;
use crate::model::Model;
use crate::model::sensors::{Inertial, Motion, Reading, Sensor, Total};
use crate::spatial::{Axis, Mat3, Pose};

type Item<'py> = Bound<'py, PyAny>;

fn name(item: &Item, field: &str) -> PyResult<Option<String>> {
    item.getattr(field)?.extract()
}

fn pose(item: &Item, field: &str) -> PyResult<Pose> {
    Ok(Array::read(&item.getattr(field)?, field)?.pose()?)
}

pub fn add_marker(model: &mut Model, marker: &Item) -> PyResult<()> {
    // Python reports a body that does not exist.
    let Ok(site) = model.site(name(marker, "body")?.as_deref(), pose(marker, "position")?) else {
        return Ok(());
    };
    let axes =
        if marker.getattr("rotation")?.is_none() { Mat3::IDENTITY } else { pose(marker, "pose")?.rotation };
    Arc::make_mut(&mut model.probes).markers.insert(marker.getattr("name")?.extract()?, (site, axes));
    Ok(())
}

pub fn add_sensor(model: &mut Model, sensor: &Item) -> PyResult<()> {
    let reading = reading(model, sensor)?;
    let cutoff = sensor.getattr("cutoff")?.extract::<Option<f64>>()?.unwrap_or(f64::INFINITY);
    Arc::make_mut(&mut model.probes).sensors.push(Sensor { reading, cutoff });
    Ok(())
}

fn reading(model: &Model, sensor: &Item) -> PyResult<Reading> {
    let (kind, on): (String, _) = (sensor.getattr("kind")?.extract()?, name(sensor, "on")?);
    if kind.starts_with("joint_") {
        let on = on.unwrap_or_default();
        let (q, v) = match model.joint_link(&on).map(|link| &model.links[link]) {
            Ok(link) => (link.q..link.q + link.kind.nq(), link.freedoms()),
            Err(error) => {
                model.coordinate(&on).map(|at| (at.q..at.q + 1, at.v..at.v + 1)).map_err(|_| error)?
            }
        };
        return Ok(if kind == "joint_position" { Reading::Positions(q) } else { Reading::Velocities(v) });
    }
    let site = model.mount(on.as_deref(), pose(sensor, "pose")?)?;
    let base = model.mount(name(sensor, "relative_to")?.as_deref(), pose(sensor, "relative_pose")?)?;
    let links = if site.link == model.world() { 0..model.world() } else { model.subtree(site.link) };
    let (own, seen) = ([site, site], [site, base]);
    Ok(match kind.as_str() {
        "position" => Reading::Motion(Motion::Position, seen),
        "orientation" => Reading::Motion(Motion::Orientation, seen),
        "x_axis" => Reading::Motion(Motion::Axis(Axis::X), seen),
        "y_axis" => Reading::Motion(Motion::Axis(Axis::Y), seen),
        "z_axis" => Reading::Motion(Motion::Axis(Axis::Z), seen),
        "linear_velocity" => Reading::Motion(Motion::LinearVelocity, seen),
        "angular_velocity" => Reading::Motion(Motion::AngularVelocity, seen),
        "linear_acceleration" => Reading::Inertial(Inertial::LinearAcceleration, seen),
        "angular_acceleration" => Reading::Inertial(Inertial::AngularAcceleration, seen),
        "velocimeter" => Reading::Inertial(Inertial::LinearVelocity, own),
        "gyro" => Reading::Inertial(Inertial::AngularVelocity, own),
        "accelerometer" => Reading::Inertial(Inertial::LinearAcceleration, own),
        "force" | "torque" if site.link == model.world() => {
            fail!(Model, "a {kind} sensor measures the load on a joint, so it must be on a body")
        }
        "force" => Reading::Inertial(Inertial::Force, own),
        "torque" => Reading::Inertial(Inertial::Torque, own),
        "touch" => match sensor.getattr("zone")? {
            zone if zone.is_none() => Reading::Touch(site, None),
            zone => Reading::Touch(
                site,
                Some(Arc::clone(&zone.getattr("_native")?.cast::<PyShape>()?.get().shape)),
            ),
        },
        "center_of_mass" => Reading::Subtree(Total::Centre, links),
        "com_velocity" => Reading::Subtree(Total::Velocity, links),
        "angular_momentum" => Reading::Subtree(Total::AngularMomentum, links),
        _ => fail!(Model, "there is no kind of sensor named '{kind}'"),
    })
}
