//! The methods, and the parts of a model that each can honour.

use std::sync::Arc;

use crate::contact::has_contacts;
use crate::element::{Elements, Part};
use crate::error::Result;
use crate::fail;
use crate::model::{Model, unknown};
use crate::tolerances::FINEST_TOLERANCE;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Sdirk2,
    Implicit,
    Conserving,
    Euler,
    Rk4,
}

impl Method {
    pub const ALL: [Self; 5] = [Self::Sdirk2, Self::Implicit, Self::Conserving, Self::Euler, Self::Rk4];

    pub fn name(self) -> &'static str {
        match self {
            Self::Sdirk2 => "sdirk2",
            Self::Implicit => "implicit",
            Self::Conserving => "conserving",
            Self::Euler => "euler",
            Self::Rk4 => "rk4",
        }
    }

    pub fn named(name: &str) -> Result<Self> {
        match Self::ALL.into_iter().find(|method| method.name() == name) {
            Some(method) => Ok(method),
            None => unknown("method", name, Self::ALL.into_iter().map(Self::name)),
        }
    }

    pub fn is_implicit(self) -> bool {
        matches!(self, Self::Sdirk2 | Self::Implicit)
    }

    /// Refuses a model with a part that this method would have to ignore.
    fn check(self, model: &Model) -> Result<()> {
        if self.is_implicit() {
            return Ok(());
        }
        let closures = CLOSURES.iter().filter(|part| self == Self::Conserving && part.name == "rolling");
        let all = Elements::PARTS.iter().chain([&CONTACTS]).chain(closures);
        let missed: Vec<&Part> = all.filter(|part| (part.is_rigid)(model)).collect();
        if !missed.is_empty() {
            let descriptions: Vec<&str> = missed.iter().map(|part| part.description).collect();
            let names: Vec<String> = missed.iter().map(|part| format!("\"{}\",", part.name)).collect();
            fail!(
                Model,
                "method \"{}\" cannot honour this skeleton's {}; use method=\"sdirk2\" or method=\"implicit\", or \
                 leave them out with ignore=({})",
                self.name(),
                descriptions.join(" or "),
                names.join(" ")
            );
        }
        if self == Self::Conserving && !model.resting_state.is_empty() {
            fail!(
                Model,
                "method \"conserving\" cannot step the state z of this skeleton's parts; use another method"
            );
        }
        Ok(())
    }
}

/// How a run is stepped.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub method: Method,
    pub dt: f64,
    /// In metres. With it, "sdirk2" chooses its own steps inside each `dt`.
    pub tolerance: Option<f64>,
}

impl Settings {
    pub fn check(&self, model: &Model) -> Result<()> {
        let Self { method, dt, tolerance } = *self;
        if !(dt > 0.0 && dt.is_finite()) {
            fail!(Input, "dt must be a positive number of seconds, got {dt}");
        }
        match tolerance {
            Some(_) if method != Method::Sdirk2 => {
                fail!(
                    Input,
                    "only method \"sdirk2\" can meet a tolerance, but the method is \"{}\"",
                    method.name()
                )
            }
            Some(tolerance) if tolerance < FINEST_TOLERANCE => fail!(
                Input,
                "a tolerance of {tolerance:e} m cannot be met in double precision; expected at least {FINEST_TOLERANCE:e}"
            ),
            _ => method.check(model),
        }
    }
}

const CONTACTS: Part = Part {
    name: "contacts",
    description: "contacts",
    is_rigid: has_contacts,
    remove: |model| {
        model.collides = false;
        model.elements.soft_contacts.clear();
    },
};

const CLOSURES: [Part; 3] = [
    Part {
        name: "loops",
        description: "loops",
        is_rigid: |model| !model.loops.is_empty(),
        remove: |model| model.loops.clear(),
    },
    Part {
        name: "couplings",
        description: "couplings",
        is_rigid: |model| !model.couplings.is_empty(),
        remove: |model| model.couplings.clear(),
    },
    Part {
        name: "rolling",
        description: "rolling contacts",
        is_rigid: |model| !model.rollings.is_empty(),
        remove: |model| model.rollings.clear(),
    },
];

/// The model without the named parts.
pub fn leave_out(model: &Arc<Model>, names: &[String]) -> Result<Arc<Model>> {
    let (mut reduced, parts) =
        (Arc::clone(model), || Elements::PARTS.iter().chain([&CONTACTS]).chain(&CLOSURES));
    for name in names {
        let Some(part) = parts().find(|part| part.name == name) else {
            return unknown("part to ignore", name, parts().map(|part| part.name));
        };
        let own = Arc::make_mut(&mut reduced);
        (part.remove)(own);
        own.lacks_elements = own.elements.count() < model.elements.count();
    }
    Ok(reduced)
}
