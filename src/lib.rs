//! Articulated-body dynamics with anatomical joints.
//!
//! Units are SI. Twists and wrenches are angular first. A module uses only those listed before it.

pub mod error;
pub mod real;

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

pub mod forces;

pub mod maximal;
pub mod minimal;

pub mod closure;
pub mod derivatives;

pub mod constraint;

pub mod integrate;
pub mod posing;

pub mod batch;

pub mod recruitment;

#[cfg(feature = "python")]
mod bindings;
