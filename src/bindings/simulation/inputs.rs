//! Reading the inputs of `step`, `simulate` and `rollout`, which differ only in the axes that they may have.

use numpy::{PyArrayMethods, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping, PyString};

use crate::bindings::array::{Array, as_floats, show_index, show_shape};
use crate::bindings::broadcast::{Batch, Vectors};
use crate::bindings::error::ControlError;
use crate::bindings::model::arguments::{Argument, body_frame, name_of};
use crate::bindings::output::copy_out;
use crate::error::{Error, Result};
use crate::fail;
use crate::model::{Model, Site, unknown};
use crate::real::all_below;
use crate::spatial::{Pose, Vec3};
use crate::step::{Input, Series};

/// The keywords of `step`, in the order in which [`Inputs::read`] takes them.
pub const KEYWORDS: [&str; 7] = ["tau", "target", "target_velocity", "speeds", "u", "anchors", "wrenches"];

pub type Keywords<'a, 'py> = [Option<Argument<'a, 'py>>; KEYWORDS.len()];

/// The axes that may stand before an input's own.
#[derive(Clone, Copy)]
pub enum Axes {
    None,
    /// One of this many steps.
    Steps(usize),
    /// Any that broadcast over rollouts, and then one of steps.
    Rollouts,
}

/// One input, or that of one body.
struct Track {
    keyword: usize,
    body: Option<Site>,
    /// The name of that body, or of a marker.
    label: String,
    /// Those on that body.
    tethers: Vec<usize>,
    vectors: Vectors<'static>,
    width: usize,
    /// The length of its axis of steps, if it has one.
    steps: Option<usize>,
}

/// Checked, so that applying them cannot fail halfway.
#[derive(Default)]
pub struct Inputs {
    tracks: Vec<Track>,
    follows_target: bool,
    pub batch: Batch,
}

impl Inputs {
    /// `batch` has the leading axes of what was read before. `tau_name` is what messages call the torques.
    #[inline]
    pub fn read(
        model: &Model,
        keywords: Keywords,
        axes: Axes,
        batch: Batch,
        tau_name: &'static str,
    ) -> PyResult<Self> {
        let mut inputs = Self { batch, ..Self::default() };
        for (keyword, value) in keywords.into_iter().enumerate() {
            if let Some(value) = value {
                inputs.add(
                    model,
                    keyword,
                    value,
                    axes,
                    if keyword == 0 { tau_name } else { KEYWORDS[keyword] },
                )?;
            }
        }
        Ok(inputs)
    }

    /// From a dict of `step`'s keywords, or else torques.
    pub fn of_control(
        model: &Model,
        control: Argument,
        axes: Axes,
        batch: Batch,
        name: &'static str,
    ) -> PyResult<Self> {
        let (mut values, mut name) = ([const { None }; KEYWORDS.len()], name);
        if let Ok(dict) = control.cast::<PyDict>() {
            name = KEYWORDS[0];
            for (key, value) in dict {
                let key = name_of(&key, "a keyword of step")?;
                match KEYWORDS.iter().position(|&known| known == key) {
                    Some(index) => values[index] = Some(value),
                    None => return Ok(unknown("control", &key, KEYWORDS.into_iter())?),
                }
            }
        } else if control.is_none() {
            fail!(
                Input,
                "control must return torques or a dict of step's keywords, got None; return {{}} for no torque"
            );
        } else {
            values[0] = Some(control.clone());
        }
        let keywords = values.each_ref().map(|value| value.as_ref().filter(|value| !value.is_none()));
        Self::read(model, keywords, axes, batch, name)
    }

    fn add(
        &mut self,
        model: &Model,
        keyword: usize,
        value: Argument,
        axes: Axes,
        name: &'static str,
    ) -> PyResult<()> {
        let elements = &model.elements;
        let width = match KEYWORDS[keyword] {
            "anchors" | "wrenches" => return self.add_by_body(model, keyword, value, axes),
            "target" => model.nq,
            "speeds" => elements.motors.len(),
            "u" => model.commands,
            _ => model.nv,
        };
        if name == "target_velocity" {
            if model.damping.iter().all(|&damping| damping == 0.0) {
                fail!(
                    Input,
                    "target_velocity is what the joints' dampers pull to, but no joint has a damping"
                );
            }
            if value.is_instance_of::<PyString>() {
                if value.ne("auto")? || !self.tracks.iter().any(|track| KEYWORDS[track.keyword] == "target") {
                    fail!(
                        Input,
                        "target_velocity must be an array, or \"auto\" beside a target, got {}",
                        value.repr()?
                    );
                }
                self.follows_target = true;
                return Ok(());
            }
        }
        self.add_track(keyword, None, value, (name, &[width], axes), |row| match KEYWORDS[keyword] {
            "target" => model.check_position(row, name),
            "tau" | "target_velocity" => model.check_rates(row, name),
            _ => check_finite(row, name),
        })?;
        if name == "target" && elements.joint_springs.is_empty() {
            fail!(Input, "target moves the joint springs' rest position, but no joint has a stiffness");
        }
        Ok(())
    }

    fn add_by_body(&mut self, model: &Model, keyword: usize, value: Argument, axes: Axes) -> PyResult<()> {
        let name = KEYWORDS[keyword];
        let Ok(mapping) = value.cast::<PyMapping>() else {
            fail!(Input, "{name} must be a dict by body name, got {}", value.get_type().name()?)
        };
        for item in mapping.items()? {
            let (body, value): (Bound<'_, PyAny>, Bound<'_, PyAny>) = item.extract()?;
            let (site, array) = (body_frame(model, &body)?, Array::read_unchecked(&value, name)?);
            array
                .require(f64::is_finite, "finite")
                .map_err(|error| error.at(format_args!("body '{body}'")))?;
            let label = name_of(&body, "a body")?;
            let all = model.elements.tethers.iter().enumerate();
            let tethers = Vec::from_iter(all.filter(|own| own.1.site.link == site.link).map(|own| own.0));
            if name == "wrenches" {
                self.add_track(keyword, Some(site), &value, (name, &[6], axes), |_| Ok(()))?;
            } else if model.body_index(&label).is_ok() && !tethers.is_empty() {
                let (shape, poses) = as_poses(&array, axes)?;
                let poses = copy_out(value.py(), &shape, &poses)?;
                self.add_track(keyword, Some(site), &poses, (name, &[4, 4], axes), |_| Ok(()))?;
            } else {
                fail!(Input, "anchors moves tethers, but body '{body}' has none");
            }
            if let Some(track) = self.tracks.last_mut() {
                (track.label, track.tethers) = (label, tethers);
            }
        }
        Ok(())
    }

    fn add_track(
        &mut self,
        keyword: usize,
        body: Option<Site>,
        value: Argument,
        (name, item, axes): (&'static str, &[usize], Axes),
        check: impl Fn(&[f64]) -> Result<()>,
    ) -> PyResult<()> {
        let array = as_floats(value, name)?;
        let (shape, width) = (array.shape(), item.iter().product::<usize>());
        let is_constant = shape == item || (shape.is_empty() && item == [1]);
        let outer = if is_constant { Some(&[][..]) } else { shape.strip_suffix(item) };
        let outer = match (axes, outer) {
            (_, Some(outer @ [])) | (Axes::Rollouts, Some(outer)) => outer,
            (Axes::Steps(steps), Some(outer)) if outer == [steps] => outer,
            (Axes::None, _) => {
                fail!(Input, "{name} must have shape {}, got {}", show_shape(item), show_shape(shape))
            }
            (Axes::Steps(steps), _) => {
                let [one, all, got] = [item, &[&[steps], item].concat(), shape].map(show_shape);
                let kinds = if name == "control" {
                    "be a function, a dict, or torques of shape"
                } else {
                    "have shape"
                };
                fail!(Input, "{name} must {kinds} {one} or {all}, got {got}")
            }
            (Axes::Rollouts, None) => return Err(needs_steps(name, item, shape).into()),
        };
        for (index, row) in array.readonly().as_slice()?.chunks(width.max(1)).enumerate() {
            // A value that no step can be taken with is both a bad input and a failed step.
            check(row)
                .map_err(|error| ControlError::new_err(format!("{error}{}", show_index(index, outer))))?;
        }
        let steps = outer.last().copied();
        let vectors =
            self.batch.include(&array, name, if is_constant { item } else { &shape[outer.len() - 1..] })?;
        self.tracks.push(Track {
            keyword,
            body,
            label: String::new(),
            tethers: Vec::new(),
            vectors,
            width,
            steps,
        });
        Ok(())
    }

    /// The number of steps of rollouts: that `given`, which each input with more than one must have too.
    pub fn steps(&self, given: Option<usize>) -> Result<usize> {
        let timed = || self.tracks.iter().filter_map(|track| Some((KEYWORDS[track.keyword], track.steps?)));
        let longest = timed().map(|(_, steps)| steps).max_by_key(|&steps| steps != 1);
        let Some(steps) = given.or(longest) else {
            let Some(track) = self.tracks.first().filter(|track| track.body.is_none()) else {
                fail!(Input, "no input has an axis of steps, so give their number as steps=");
            };
            return Err(needs_steps(KEYWORDS[track.keyword], &[track.width], &[track.width]));
        };
        match timed().find(|&(_, own)| own != steps && own != 1) {
            Some((name, own)) => fail!(Input, "{name} has {own} steps, but the rollouts have {steps}"),
            None => Ok(steps),
        }
    }

    /// What drives item `index` of the batch.
    #[inline]
    pub fn input(&self, index: usize) -> Input<'_> {
        let mut input = Input { follows_target: self.follows_target, ..Input::default() };
        for track in &self.tracks {
            let series = Series { rows: self.batch.item(&track.vectors, index), width: track.width };
            match (KEYWORDS[track.keyword], track.body) {
                ("tau", _) => input.torques = Some(series),
                ("target", _) => input.target = Some(series),
                ("target_velocity", _) => input.target_velocity = Some(series),
                ("speeds", _) => input.speeds = Some(series),
                ("anchors", _) => input.anchors.extend(track.tethers.iter().map(|&tether| (tether, series))),
                (_, Some(site)) => input.wrenches.push((site, series)),
                _ => input.commands = Some(series),
            }
        }
        input
    }

    /// Copies of the inputs of some items of the batch, as a dict of keywords.
    pub fn chunk<'py>(&self, py: Python<'py>, items: std::ops::Range<usize>) -> PyResult<Bound<'py, PyDict>> {
        let keywords = PyDict::new(py);
        if self.follows_target {
            keywords.set_item("target_velocity", "auto")?;
        }
        for track in &self.tracks {
            let name = KEYWORDS[track.keyword];
            let rows: Vec<&[f64]> =
                items.clone().map(|index| self.batch.item(&track.vectors, index)).collect();
            let item = if name == "anchors" { &[4, 4][..] } else { &[track.width] };
            let array =
                copy_out(py, &[&[items.len(), track.steps.unwrap_or(1)], item].concat(), &rows.concat())?;
            match track.body {
                Some(_) => keywords
                    .call_method1("setdefault", (name, PyDict::new(py)))?
                    .set_item(&track.label, array)?,
                None => keywords.set_item(name, array)?,
            }
        }
        Ok(keywords)
    }
}

fn needs_steps(name: &str, item: &[usize], shape: &[usize]) -> Error {
    let own: Vec<String> = item.iter().map(usize::to_string).collect();
    Error::Input(format!(
        "{name} must have shape (..., steps, {}), got {}; a constant one needs steps=",
        own.join(", "),
        show_shape(shape)
    ))
}

fn check_finite(values: &[f64], name: &str) -> Result<()> {
    if !all_below(values, f64::INFINITY) {
        fail!(Input, "{name} must be finite, got {values:?}");
    }
    Ok(())
}

/// Poses `(..., 4, 4)` or translations `(..., 3)`, as the shape and the entries of repaired poses.
fn as_poses(array: &Array, axes: Axes) -> Result<(Vec<usize>, Vec<f64>)> {
    let (outer, poses): (&[usize], Result<Vec<Pose>>) = match (&array.shape[..], axes) {
        ([outer @ .., 4, 4], Axes::Steps(_) | Axes::Rollouts) => (outer, array.poses()),
        ([outer @ .., 3], Axes::Steps(_) | Axes::Rollouts) => (
            outer,
            Ok(array.data.chunks(3).map(|place| Pose::from_translation(Vec3::from_slice(place))).collect()),
        ),
        _ => (&[], array.pose().map(|pose| vec![pose])),
    };
    Ok(([outer, &[4, 4]].concat(), poses?.iter().flat_map(Pose::to_rows).collect()))
}
