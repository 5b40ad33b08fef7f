//! Seeded random skeletons for tests.

use std::sync::Arc;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

use super::{Body, Model};
use crate::joint::{Joint, Kind};
use crate::spatial::{MassProperties, Mat3, Pose, Sym3, Twist, Vec3};

pub struct Random(Pcg64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(Pcg64::seed_from_u64(seed))
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        self.0.random_range(low..high)
    }

    pub fn numbers(&mut self, count: usize, size: f64) -> Vec<f64> {
        (0..count).map(|_| self.between(-size, size)).collect()
    }

    pub fn vector(&mut self, size: f64) -> Vec3 {
        Vec3::from_slice(&self.numbers(3, size))
    }

    pub fn twist(&mut self, size: f64) -> Twist {
        Twist::from_slice(&self.numbers(6, size))
    }

    fn pose(&mut self) -> Pose {
        Pose::new(Mat3::exp(self.vector(2.0)), self.vector(0.3))
    }

    fn kind(&mut self) -> Kind {
        let axis = self.vector(1.0).direction().unwrap();
        match self.0.random_range(0..6) {
            0 => Kind::Fixed,
            1 => Kind::Slider(axis),
            2 => Kind::Ball,
            3 => Kind::Free,
            _ => Kind::Hinge(axis),
        }
    }

    /// A forest with mixed joints, whose parents are listed after their children.
    pub fn model(&mut self, count: usize) -> Model {
        let body = |index: usize| {
            let joint = Joint::new(self.kind());
            let parent = self.0.random_range(index + 1..=count.min(index + 3));
            let moments = Vec3::new(0.06, 0.06, 0.06) + self.vector(0.02);
            let mass = MassProperties {
                mass: self.between(0.5, 2.0),
                com: Vec3::ZERO,
                inertia: Sym3::diagonal(moments),
            };
            Body {
                name: index.to_string(),
                parent: (parent < count).then(|| parent.to_string()),
                joint_name: index.to_string(),
                coordinate_names: (0..joint.kind.nv()).map(|k| format!("{index}_{k}")).collect(),
                joint: Arc::new(joint),
                mass: mass.transformed(&self.pose()),
                in_parent: self.pose(),
                in_child: self.pose(),
                shapes: Vec::new(),
            }
        };
        Model::new((0..count).map(body).collect::<Vec<_>>(), Vec3::new(0.0, 0.0, -9.81)).unwrap()
    }
}
