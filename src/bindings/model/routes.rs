//! Reading muscles and ligaments from their Python classes, which have checked them.

use std::sync::Arc;

use pyo3::prelude::*;

use crate::bindings::array::Array;
use crate::bindings::joints::PyFunction;
use crate::element::{Ligament, Muscle};
use crate::error::Error;
use crate::fail;
use crate::model::{Model, Obstacle, Point, Route, Shift, Side, Site, Strand, Wrap};
use crate::muscle::{Activation, Band, Curves, Elasticity, Hill};
use crate::spatial::{Pose, Vec3};
use crate::spline::Function;

type Item<'py> = Bound<'py, PyAny>;

/// The curves of a model of muscle, which the muscles that have them share.
#[pyclass(frozen, name = "Curves", module = "condyle._core.model")]
pub struct PyCurves(Arc<Curves>);

type Given<'py> = PyRef<'py, PyFunction>;

#[pymethods]
impl PyCurves {
    #[staticmethod]
    fn millard(active: [f64; 5], velocity: [f64; 8], passive: [f64; 5], tendon: [f64; 4]) -> PyResult<Self> {
        Ok(Self(Curves::millard(active, velocity, passive, tendon)?.into()))
    }

    #[staticmethod]
    fn thelen(parameters: [f64; 7]) -> PyResult<Self> {
        Ok(Self(Curves::thelen(parameters)?.into()))
    }

    #[staticmethod]
    fn de_groote(parameters: [f64; 4]) -> Self {
        Self(Curves::de_groote(parameters).into())
    }

    #[staticmethod]
    fn mujoco(parameters: [f64; 7]) -> Self {
        Self(Curves::mujoco(parameters).into())
    }

    #[staticmethod]
    fn schutte(active: Given, passive: Option<Given>, tendon: Given) -> Self {
        Self(Curves::schutte(own(active), passive.map(own), own(tendon)).into())
    }

    #[staticmethod]
    fn custom(active: Given, velocity: Given, passive: Given, tendon: Option<Given>) -> Self {
        Self(Curves::custom([active, velocity, passive].map(own), tendon.map(own)).into())
    }
}

fn own(function: Given) -> Function {
    function.function.clone()
}

pub fn add_muscle(model: &mut Model, muscle: &Item) -> PyResult<()> {
    let number = |field| muscle.getattr(field)?.extract::<f64>();
    let pair = |field| muscle.getattr(field)?.extract::<[f64; 2]>();
    let curves = Arc::clone(&muscle.getattr("curves")?.getattr("_native")?.cast::<PyCurves>()?.get().0);
    let [rise, fall] = pair("time_constants")?;
    let activation = Activation {
        rise,
        fall,
        switch: curves.switch,
        least: number("min_activation")?,
        range: pair("range")?,
        initial: number("initial_activation")?,
    };
    let sizes = [number("max_force")?, number("optimal_length")?, number("slack_length")?];
    let mut law =
        Hill::new(curves, activation, sizes).pennate(number("pennation")?, number("max_pennation")?);
    (law.max_speed, law.damping) = (number("max_speed")?, number("damping")?);
    law.rigid = muscle.getattr("rigid_tendon")?.extract()?;
    let (name, route) = named_route(model, muscle, "muscle")?;
    let (command, state) =
        (model.add_command(), model.add_state(format!("{name}.activation"), activation.least));
    if !law.rigid {
        model.add_state(format!("{name}.fiber_length"), law.optimal_length);
    }
    model.elements.muscles.push(Muscle { name, route, law, command, state });
    Ok(())
}

pub fn add_ligament(model: &mut Model, ligament: &Item) -> PyResult<()> {
    let number = |field| ligament.getattr(field)?.extract::<f64>();
    let elasticity = match number("stiffness") {
        Ok(stiffness) => Elasticity::Linear(stiffness),
        Err(_) => Elasticity::OfStrain(function(&ligament.getattr("stiffness")?)?),
    };
    let mut law = match number("slack_length") {
        Ok(slack_length) => Band::new(slack_length, elasticity, number("damping")?),
        Err(_) => Band::two_sided(
            ligament.getattr("slack_length")?.extract()?,
            number("stiffness")?,
            number("damping")?,
        ),
    };
    law.dissipation = number("dissipation")?;
    let (name, route) = named_route(model, ligament, "ligament")?;
    model.elements.ligaments.push(Ligament { name, route, law });
    Ok(())
}

fn named_route(model: &Model, owner: &Item, noun: &str) -> PyResult<(String, Route)> {
    let name: String = owner.getattr("name")?.extract()?;
    let route = route(model, &owner.getattr("_layout")?)
        .map_err(|error| Error::Model(format!("{noun} '{name}': {}", error.value(owner.py()))))?;
    Ok((name, route))
}

/// From the `Layout` of a path.
pub fn route(model: &Model, layout: &Item) -> PyResult<Route> {
    let mut route = Route::default();
    for strand in layout.getattr("strands")?.try_iter()? {
        let (weight, points, wraps): (f64, Vec<Item>, Vec<(Item, usize, usize)>) = strand?.extract()?;
        let points = points.iter().map(|item| point(model, &mut route, item)).collect::<PyResult<_>>()?;
        let wraps = wraps.iter().map(|(item, first, last)| wrap(model, &mut route, item, [*first, *last]));
        let wraps = wraps.collect::<PyResult<_>>()?;
        route.strands.push(Strand { weight, points, wraps, wraps_interact: false });
    }
    for (name, gain) in layout.getattr("terms")?.extract::<Vec<(String, f64)>>()? {
        let index = route.coordinate(model.coordinate(&name)?);
        route.terms.push((index, gain));
    }
    Ok(route.finish(model)?)
}

fn function(item: &Item) -> PyResult<Function> {
    Ok(item.getattr("_native")?.cast::<PyFunction>()?.get().function.clone())
}

fn vector(value: &Item) -> PyResult<Vec3> {
    Ok(Vec3::from_slice(&Array::vector(value, "a vector", 3)?))
}

/// The pose in the field of `holder`, on the body that `item` names.
fn site(model: &Model, item: &Item, holder: &Item, field: &str) -> PyResult<Site> {
    let pose: Pose = Array::read(&holder.getattr(field)?, field)?.pose()?;
    Ok(model.site(item.getattr("body")?.extract::<Option<String>>()?.as_deref(), pose)?)
}

fn point(model: &Model, route: &mut Route, item: &Item) -> PyResult<Point> {
    let Site { link, pose } = site(model, item, item, "position")?;
    let mut shifts = Vec::new();
    for shift in item.getattr("moves")?.try_iter()? {
        let shift = shift?;
        shifts.push(Shift {
            coordinate: route.coordinate(model.coordinate(&shift.get_item(0)?.extract::<String>()?)?),
            direction: pose.rotation * vector(&shift.get_item(1)?)?,
            function: function(&shift.get_item(2)?)?,
            range: if shift.len()? > 3 { shift.get_item(3)?.extract()? } else { [f64::MIN, f64::MAX] },
        });
    }
    let presence = match item.getattr("present")?.extract::<Option<(String, f64, f64)>>()? {
        Some((name, low, high)) => Some((model.coordinate(&name)?.q, [low, high])),
        None => None,
    };
    Ok(Point { link, slot: route.slot(link), position: pose.translation, shifts, presence })
}

fn wrap(model: &Model, route: &mut Route, item: &Item, [first, last]: [usize; 2]) -> PyResult<Wrap> {
    let (kind, sizes): (String, Vec<f64>) = item.getattr("_obstacle")?.extract()?;
    let obstacle = match (kind.as_str(), &sizes[..]) {
        ("sphere", &[radius]) => Obstacle::Sphere { radius },
        ("cylinder", &[radius, length]) => Obstacle::Cylinder { radius, half_length: 0.5 * length },
        ("ellipsoid", &[x, y, z]) => Obstacle::Ellipsoid { radii: Vec3::new(x, y, z) },
        ("torus", &[radius, tube_radius]) => Obstacle::Torus { radius, tube_radius },
        _ => fail!(Model, "a path cannot wrap over a {kind} of sizes {sizes:?}"),
    };
    let side = match item.getattr("side")? {
        side if side.is_none() => Side::Shorter,
        side if side.hasattr("body")? => Side::Towards(site(model, &side, &side, "position")?),
        side => Side::Half(vector(&side)?.direction().unwrap_or_default()),
    };
    route.strict |= item.getattr("strict")?.extract::<bool>()?;
    let site = site(model, item, &item.getattr("shape")?, "pose")?;
    Ok(Wrap { site, slot: route.slot(site.link), obstacle, side, points: first..last + 1 })
}
