//! Reading a pair of shapes from its Python class, which has checked it.

use pyo3::prelude::*;

use super::attachments::{Item, number};
use crate::fail;
use crate::model::{Model, Pair};
use crate::shape::Softness;

/// `item` holds the pair, and the places of its shapes in [`Model::shapes`].
pub fn add_pair(model: &mut Model, item: &Item) -> PyResult<()> {
    let (given, places): (Item, [usize; 2]) = item.extract()?;
    let [Some((a, ..)), Some((b, ..))] = places.map(|place| model.shapes().nth(place)) else {
        fail!(Model, "there are no shapes at the places {places:?}")
    };
    let mut pair = Pair::plain(places, [a, b]);
    pair.friction = given.getattr("_frictions")?.extract()?;
    pair.twisting = given.getattr("twisting_friction")?.extract()?;
    pair.rolling = given.getattr("rolling_friction")?.extract()?;
    if let Some(both) = given.getattr("_stiffnesses")?.extract::<Option<[f64; 2]>>()? {
        pair.softness = [0, 1].map(|k| {
            let dissipation = pair.softness[k].map_or(0.0, |own| own.dissipation);
            both[k].is_finite().then_some(Softness { stiffness: both[k], dissipation })
        });
    }
    if let Some(dissipation) = given.getattr("dissipation")?.extract()? {
        pair.softness.iter_mut().flatten().for_each(|own| own.dissipation = dissipation);
    }
    pair.viscous = number(&given, "viscous_friction")?;
    pair.slip_speed = given.getattr("slip_speed")?.extract::<Option<f64>>()?.unwrap_or(pair.slip_speed);
    pair.smoothing = given.getattr("smoothing")?.extract()?;
    Ok(model.add_pair(pair)?)
}
