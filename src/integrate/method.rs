//! The methods, and the parts of a model that each can honour.

use std::sync::Arc;

use crate::constraint::has_contacts;
use crate::error::Result;
use crate::fail;
use crate::model::{Model, unknown};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Implicit,
    Conserving,
    Euler,
    Rk4,
}

impl Method {
    pub const ALL: [Self; 4] = [Self::Implicit, Self::Conserving, Self::Euler, Self::Rk4];

    pub fn name(self) -> &'static str {
        match self {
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

    /// Refuses a model with a part that this method would have to ignore.
    pub fn check(self, model: &Model) -> Result<()> {
        let missed = || PARTS.iter().filter(|part| !part.methods.contains(&self) && (part.is_in)(model));
        if missed().next().is_none() {
            return Ok(());
        }
        let descriptions: Vec<&str> = missed().map(|part| part.description).collect();
        let names: Vec<String> = missed().map(|part| format!("\"{}\",", part.name)).collect();
        fail!(
            Model,
            "method \"{}\" cannot honour this skeleton's {}; use method=\"implicit\", or leave them out with ignore=({})",
            self.name(),
            descriptions.join(" or "),
            names.join(" ")
        )
    }
}

/// A part of a model that a run can leave out.
struct Part {
    name: &'static str,
    description: &'static str,
    /// The methods that honour it.
    methods: &'static [Method],
    is_in: fn(&Model) -> bool,
    remove: fn(&mut Model),
}

const PARTS: &[Part] = &[
    Part {
        name: "limits",
        description: "hard joint limits",
        methods: &[Method::Implicit],
        is_in: |model| model.stops.iter().any(|stop| stop.stiffness.is_none()),
        remove: |model| model.stops.clear(),
    },
    Part {
        name: "friction",
        description: "joints with dry friction",
        methods: &[Method::Implicit],
        is_in: |model| model.friction.iter().any(|&friction| friction > 0.0),
        remove: |model| model.friction.fill(0.0),
    },
    Part {
        name: "contacts",
        description: "contacts",
        methods: &[Method::Implicit],
        is_in: has_contacts,
        remove: |model| model.collides = false,
    },
    Part {
        name: "motors",
        description: "motors",
        methods: &[Method::Implicit],
        is_in: |model| !model.motors.is_empty(),
        remove: |model| {
            model.motors.clear();
            model.setpoints.speeds.clear();
        },
    },
    Part {
        name: "loops",
        description: "loops",
        methods: &[Method::Implicit, Method::Euler, Method::Rk4],
        is_in: |model| !model.loops.is_empty(),
        remove: |model| model.loops.clear(),
    },
    Part {
        name: "couplings",
        description: "couplings",
        methods: &[Method::Implicit, Method::Euler, Method::Rk4],
        is_in: |model| !model.couplings.is_empty(),
        remove: |model| model.couplings.clear(),
    },
    Part {
        name: "rolling",
        description: "rolling contacts",
        methods: &[Method::Implicit, Method::Euler, Method::Rk4],
        is_in: |model| !model.rollings.is_empty(),
        remove: |model| model.rollings.clear(),
    },
    Part {
        name: "springs",
        description: "springs between bodies",
        methods: &Method::ALL,
        is_in: |model| !model.springs.is_empty(),
        remove: |model| model.springs.clear(),
    },
];

/// The model without the named parts.
pub fn leave_out(model: &Arc<Model>, names: &[String]) -> Result<Arc<Model>> {
    let mut reduced = Arc::clone(model);
    for name in names {
        match PARTS.iter().find(|part| part.name == name) {
            Some(part) => (part.remove)(Arc::make_mut(&mut reduced)),
            None => return unknown("part to ignore", name, PARTS.iter().map(|part| part.name)),
        }
    }
    let springs = |model: &Model| {
        model.springs.len() + model.stops.iter().filter(|stop| stop.stiffness.is_some()).count()
    };
    if springs(&reduced) < springs(model) {
        Arc::make_mut(&mut reduced).lacks_springs = true;
    }
    Ok(reduced)
}
