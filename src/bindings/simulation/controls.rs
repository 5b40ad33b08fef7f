//! The inputs of a step.

use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::bindings::array::Array;
use crate::bindings::error::ControlError;
use crate::bindings::model::arguments::{Argument, by_body, name_of, one_vector};
use crate::error::Error;
use crate::fail;
use crate::model::{Model, Setpoints, Site, unknown};
use crate::spatial::Wrench;

/// The keywords of `step`, in the order in which [`Controls::read`] takes them.
const KEYWORDS: [&str; 5] = ["tau", "target", "speeds", "anchors", "wrenches"];

/// Checked, so that applying them cannot fail halfway.
#[derive(Default)]
pub struct Controls {
    pub torques: Vec<f64>,
    pub wrenches: Vec<(Site, Wrench)>,
    /// If any of them moves.
    pub setpoints: Option<Setpoints>,
}

/// A value that no step can be taken with: both a bad input and a failed step.
fn refused(error: Error) -> PyErr {
    ControlError::new_err(error.to_string())
}

impl Controls {
    pub fn read(model: &Model, present: &Setpoints, keywords: [Option<Argument>; 5]) -> PyResult<Self> {
        let [tau, target, speeds, anchors, wrenches] = keywords;
        let torques = tau.map_or(Ok(vec![0.0; model.nv]), |tau| one_vector(tau, "tau", model.nv))?;
        model.check_rates(&torques, "tau").map_err(refused)?;
        let mut controls = Self { torques, ..Self::default() };
        for (site, wrench) in by_body(model, wrenches, "wrenches")? {
            wrench.require_shape(&[6])?;
            controls.wrenches.push((site, Wrench::from_slice(&wrench.data)));
        }
        if target.or(speeds).or(anchors).is_none() {
            return Ok(controls);
        }
        let setpoints = controls.setpoints.insert(present.clone());
        if let Some(target) = target {
            setpoints.rest = one_vector(target, "target", model.nq)?;
            model.check_position(&setpoints.rest, "target").map_err(refused)?;
            if model.sprung.is_empty() {
                fail!(Input, "target moves the joint springs' rest position, but no joint has a stiffness");
            }
        }
        if let Some(speeds) = speeds {
            setpoints.speeds = Array::vector(speeds, "speeds", model.motors.len())?;
        }
        for (site, anchor) in by_body(model, anchors, "anchors")? {
            if model.tethers.iter().all(|tether| tether.site.link != site.link) {
                fail!(
                    Input,
                    "anchors moves tethers, but body '{}' has none",
                    model.link_body(site.link).name
                );
            }
            for (tether, pose) in model.tethers.iter().zip(&mut setpoints.anchors) {
                if tether.site.link == site.link {
                    *pose = anchor.pose()?;
                }
            }
        }
        Ok(controls)
    }

    /// From what a controller returned: torques, or a dict of `step`'s keywords.
    pub fn returned(model: &Model, present: &Setpoints, value: Argument) -> PyResult<Self> {
        let mut keywords = [const { None }; KEYWORDS.len()];
        if let Ok(dict) = value.cast::<PyDict>() {
            for (key, value) in dict {
                let key = name_of(&key, "a keyword of step")?;
                match KEYWORDS.iter().position(|&known| known == key) {
                    Some(index) => keywords[index] = Some(value),
                    None => return Ok(unknown("control", &key, KEYWORDS.into_iter())?),
                }
            }
        } else if value.is_none() {
            fail!(
                Input,
                "control must return torques or a dict of step's keywords, got None; return {{}} for no torque"
            );
        } else {
            keywords[0] = Some(value.clone());
        }
        Self::read(
            model,
            present,
            keywords.each_ref().map(|value| value.as_ref().filter(|value| !value.is_none())),
        )
    }
}
