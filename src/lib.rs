//! Articulated-body dynamics with anatomical joints.
//!
//! Units are SI. Twists and wrenches are angular first. A module uses only those listed before it, except that
//! a model holds its elements.

pub mod error;
pub mod real;
pub mod tolerances;

pub mod spatial;

pub mod linalg;

pub mod shape;
pub mod spline;

pub mod joint;
pub mod muscle;

pub mod collision;
pub mod fit;
pub mod model;

pub mod kinematics;

pub mod path;

pub mod tree;

pub mod rows;

pub mod element;

pub mod maximal;
pub mod minimal;

pub mod closure;
pub mod derivatives;

pub mod whole_body;

pub mod contact;

pub mod posing;
pub mod step;

pub mod batch;

pub mod recruitment;

#[cfg(feature = "python")]
mod bindings;
