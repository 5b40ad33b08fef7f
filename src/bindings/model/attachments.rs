//! Reading springs, tethers, couplings, loops and motors from their Python classes, which have checked them.

use std::sync::Arc;

use pyo3::prelude::*;

use crate::bindings::array::Array;
use crate::bindings::joints::{PyFunction, PyJoint};
use crate::bindings::shapes::PyShape;
use crate::element::{Actuator, Bushing, LimitForce, Spring, Tether};
use crate::fail;
use crate::kinematics::Frames;
use crate::model::{Coupling, Loop, Model, Site};
use crate::rows::UNBOUNDED;
use crate::spatial::{Pose, Twist};

pub(super) type Item<'py> = Bound<'py, PyAny>;
type Reader = fn(&mut Model, &Item) -> PyResult<()>;

/// Adds the items that `lists` holds under the names of `Skeleton`'s arguments.
pub fn attach(model: &mut Model, lists: &Item) -> PyResult<()> {
    let readers: &[(&str, Reader)] = &[
        ("springs", add_spring),
        ("tethers", add_tether),
        ("bushings", add_bushing),
        ("limit_forces", add_limit_force),
        ("couplings", add_coupling),
        ("loops", add_loop),
        ("rolling", |model, rolling| Ok(model.add_rolling(&text(rolling, "joint")?)?)),
        ("motors", |model, motor| Ok(model.add_motor(&text(motor, "joint")?, number(motor, "max_torque")?)?)),
        ("actuators", add_actuator),
        ("servos", super::drives::add_servo),
        ("thrusters", super::drives::add_thruster),
        ("muscles", super::routes::add_muscle),
        ("ligaments", super::routes::add_ligament),
        ("markers", super::sensors::add_marker),
        ("sensors", super::sensors::add_sensor),
        ("world", add_world_shape),
        ("contact_pairs", super::pairs::add_pair),
        ("exclude", |model, pair| pair_of_links(model, pair).map(|links| model.excluded.push(links))),
        ("include", |model, pair| pair_of_links(model, pair).map(|links| model.included.push(links))),
    ];
    model.command_entries = lists.get_item("command_entries")?.extract()?;
    for (name, read) in readers {
        for (index, item) in lists.get_item(name)?.try_iter()?.enumerate() {
            if let Err(error) = read(model, &item?) {
                fail!(Model, "{name}[{index}]: {}", error.value(lists.py()));
            }
        }
    }
    model.add_soft_contacts()?;
    if !model.elements.tethers.is_empty() {
        model.setpoints.anchors = Frames::at(model, &model.neutral).tether_poses(model);
    }
    Ok(())
}

pub(super) fn text(item: &Item, field: &str) -> PyResult<String> {
    item.getattr(field)?.extract()
}

pub(super) fn number(item: &Item, field: &str) -> PyResult<f64> {
    item.getattr(field)?.extract()
}

/// The sites that `body_a` and `body_b` name, with the poses in the given fields.
fn ends(model: &Model, item: &Item, fields: [&str; 2]) -> PyResult<[Site; 2]> {
    let site = |body: &str, field: &str| -> PyResult<Site> {
        let pose = Array::read(&item.getattr(field)?, field)?.pose()?;
        Ok(model.site(item.getattr(body)?.extract::<Option<String>>()?.as_deref(), pose)?)
    };
    Ok([site("body_a", fields[0])?, site("body_b", fields[1])?])
}

fn add_spring(model: &mut Model, spring: &Item) -> PyResult<()> {
    model.elements.springs.push(Spring {
        ends: ends(model, spring, ["point_a", "point_b"])?,
        stiffness: number(spring, "stiffness")?,
        damping: number(spring, "damping")?,
        length: number(spring, "length")?,
    });
    Ok(())
}

fn six_gains(item: &Item, field: &str) -> PyResult<Twist> {
    Ok(Twist::from_slice(&Array::vector(&item.getattr(field)?, field, 6)?))
}

fn add_bushing(model: &mut Model, bushing: &Item) -> PyResult<()> {
    model.elements.bushings.push(Bushing {
        ends: ends(model, bushing, ["in_a", "in_b"])?,
        stiffness: six_gains(bushing, "stiffness")?,
        damping: six_gains(bushing, "damping")?,
        cardan: bushing.getattr("cardan")?.extract()?,
    });
    Ok(())
}

fn add_limit_force(model: &mut Model, force: &Item) -> PyResult<()> {
    model.elements.limit_forces.push(LimitForce {
        coordinate: model.coordinate(&text(force, "coordinate")?)?,
        limits: force.getattr("limits")?.extract()?,
        stiffness: force.getattr("stiffness")?.extract()?,
        damping: number(force, "damping")?,
        transition: number(force, "transition")?,
    });
    Ok(())
}

fn add_tether(model: &mut Model, tether: &Item) -> PyResult<()> {
    let gains = |field| six_gains(tether, field);
    let site = model.site(Some(&text(tether, "body")?), Pose::IDENTITY)?;
    model.elements.tethers.push(Tether { site, stiffness: gains("stiffness")?, damping: gains("damping")? });
    Ok(())
}

fn add_actuator(model: &mut Model, actuator: &Item) -> PyResult<()> {
    let range = actuator.getattr("range")?.extract::<Option<[f64; 2]>>()?.unwrap_or(UNBOUNDED);
    let freedom = model.freedom(&text(actuator, "coordinate")?)?;
    let command = model.add_command();
    model.elements.actuators.push(Actuator { freedom, gear: number(actuator, "gear")?, command, range });
    Ok(())
}

fn add_coupling(model: &mut Model, coupling: &Item) -> PyResult<()> {
    let native = coupling.getattr("function")?.getattr("_native")?;
    model.couplings.push(Coupling {
        follower: model.coordinate(&text(coupling, "follower")?)?,
        leader: model.coordinate(&text(coupling, "leader")?)?,
        function: native.cast::<PyFunction>()?.get().function.clone(),
    });
    Ok(())
}

fn add_loop(model: &mut Model, closure: &Item) -> PyResult<()> {
    let native = closure.getattr("joint")?.getattr("_native")?;
    let kind = Arc::clone(&native.cast::<PyJoint>()?.get().joint.kind);
    model.loops.push(Loop { ends: ends(model, closure, ["in_a", "in_b"])?, kind });
    Ok(())
}

fn add_world_shape(model: &mut Model, shape: &Item) -> PyResult<()> {
    model.world_shapes.push(Arc::clone(&shape.getattr("_native")?.cast::<PyShape>()?.get().shape));
    Ok(())
}

fn pair_of_links(model: &Model, pair: &Item) -> PyResult<[usize; 2]> {
    let [a, b] =
        pair.extract::<[Option<String>; 2]>()?.map(|name| model.site(name.as_deref(), Pose::IDENTITY));
    Ok([a?.link, b?.link])
}
