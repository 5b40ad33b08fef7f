//! The terms that whole-body controllers and the identification of inertias are written in.

mod centroid;
mod coriolis;
mod motion;
mod regressor;

use self::coriolis::Moving;
use self::motion::Movement;
use crate::apart;
use crate::derivatives::Dual;
use crate::kinematics::Places;
use crate::model::{Model, Site};
use crate::real::Real;
use crate::spatial::{Solid, Twist, Vec3};

/// Twists and momenta are in world axes, and matrices are stored row by row.
#[derive(Clone, Copy, Debug)]
pub enum Term<'a> {
    /// Six entries for each body, at its origin.
    Velocities,
    /// The rates of those.
    Accelerations,
    /// Six rows, for the origin of a site.
    JacobianRate(&'a Site),
    /// Three rows.
    ComJacobian,
    /// Six rows: the momentum about the centre of mass.
    Centroidal,
    Coriolis,
    /// A row for each entry of `v`, with ten entries for each body.
    Regressor,
}

/// Scratch for any [`Term`].
#[derive(Debug)]
pub struct WholeBody {
    places: Places,
    /// By segment, like the three after it.
    movements: Vec<Movement>,
    origins: Vec<Vec3>,
    subtrees: Vec<Solid>,
    moving: Vec<Moving>,
    /// By entry of `v`: its axis about some common point, and the rate of that axis.
    axes: Vec<[Twist; 2]>,
    q: Vec<Dual>,
}

impl WholeBody {
    pub fn new(model: &Model) -> Self {
        let linkage = model.linkage();
        Self {
            places: Places::new(linkage),
            movements: linkage.per_segment(Movement::STILL),
            origins: linkage.per_segment(Vec3::ZERO),
            subtrees: linkage.per_segment(Solid::ZERO),
            moving: linkage.per_segment(Moving::ZERO),
            axes: vec![[Twist::ZERO; 2]; model.nv],
            q: vec![Dual::ZERO; model.nq],
        }
    }

    /// Entries that are zero at every state are not written. What the term does not need may be empty.
    pub fn compute(&mut self, model: &Model, term: Term, [q, v, a]: [&[f64]; 3], answer: &mut [f64]) {
        if !matches!(term, Term::JacobianRate(_)) {
            apart!(f64, self.places.place(model.linkage(), q));
        }
        match term {
            Term::Velocities => apart!(f64, self.velocities(model, v, answer)),
            Term::Accelerations => apart!(f64, self.accelerations(model, [q, v, a], answer)),
            Term::JacobianRate(site) => apart!(f64, self.jacobian_rate(model, site, [q, v], answer)),
            Term::ComJacobian => apart!(f64, self.com_jacobian(model.linkage(), answer)),
            Term::Centroidal => apart!(f64, self.centroidal_matrix(model.linkage(), answer)),
            Term::Coriolis => apart!(f64, self.coriolis_matrix(model, [q, v], answer)),
            Term::Regressor => apart!(f64, self.regressor(model, [q, v, a], answer)),
        }
    }
}
