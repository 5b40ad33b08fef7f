//! Whole vectors of coordinates: checking them, stepping them and drawing them at random.

use std::f64::consts::PI;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

use super::{Block, Coordinate, Model, Path};
use crate::error::Result;
use crate::fail;
use crate::joint::Chart;
use crate::real::{Real, all_below};
use crate::spatial::{Mat3, Quat, Vec3};

/// Past this size a coordinate has no digits left for a fraction of a turn, and a run counts as diverged.
pub const LARGEST_VALUE: f64 = 1e15;

impl Model {
    pub fn block_of_freedom(&self, freedom: usize) -> Block {
        self.blocks[self.blocks.partition_point(|block| block.v <= freedom) - 1]
    }

    fn block_of_position(&self, index: usize) -> Block {
        self.blocks[self.blocks.partition_point(|block| block.q <= index) - 1]
    }

    /// Words for an entry of `q` in a message.
    pub fn describe_position(&self, index: usize) -> String {
        let block = self.block_of_position(index);
        match block.chart {
            Chart::Line => self.describe_freedom(block.v),
            _ => format!("joint '{}'", self.link_body(self.link_of_freedom[block.v]).joint_name),
        }
    }

    /// Refuses entries of a position vector that are not usable numbers, and zero quaternions.
    pub fn check_position(&self, q: &[f64], name: &str) -> Result<()> {
        if let Some(index) = first_unusable(q) {
            let place = self.describe_position(index);
            fail!(Input, "{name} must be finite and below {LARGEST_VALUE:e}, got {:?} for {place}", q[index]);
        }
        for &start in &self.quaternions {
            let quaternion = Quat::from_slice(&q[start..]);
            if quaternion.dot(quaternion) < 1e-24 {
                let place = self.describe_position(start);
                fail!(
                    Input,
                    "{name} has a zero quaternion for {place}; expected (x, y, z, w), such as (0, 0, 0, 1)"
                );
            }
        }
        Ok(())
    }

    /// Refuses entries of a vector over the velocity coordinates that are not finite.
    pub fn check_rates(&self, values: &[f64], name: &str) -> Result<()> {
        if all_below(values, f64::INFINITY) {
            return Ok(());
        }
        let index = values.iter().position(|value| !value.is_finite()).unwrap_or(0);
        fail!(Input, "{name} must be finite, got {} for {}", values[index], self.describe_freedom(index))
    }

    /// The link of the first joint at which a state has diverged.
    #[inline(always)]
    pub fn diverged(&self, q: &[f64], v: &[f64]) -> Option<usize> {
        let freedom = first_unusable(v).or_else(|| Some(self.block_of_position(first_unusable(q)?).v))?;
        Some(self.link_of_freedom[freedom])
    }

    /// Whether a locked coordinate moves at `v`, and so drives the rest.
    pub fn drives(&self, v: &[f64]) -> bool {
        self.joint_inertia.iter().zip(v).any(|(inertia, &rate)| inertia.is_infinite() && rate != 0.0)
    }

    /// The coordinates that a spline defines over a range only, with those ranges.
    pub fn bounded_domains(&self) -> Vec<(Coordinate, [f64; 2])> {
        let curved = self.links.iter().filter(|link| link.path == Path::General);
        let domains = curved.flat_map(|link| link.freedoms().zip(link.kind.valid_range()));
        let bounded = domains.filter(|(_, [low, high])| low.is_finite() && high.is_finite());
        bounded.map(|(v, domain)| (Coordinate { q: self.block_of_freedom(v).q, v }, domain)).collect()
    }

    /// Scales each quaternion to unit length.
    #[inline(always)]
    pub fn normalize<T: Real>(&self, q: &mut [T]) {
        for &start in &self.quaternions {
            let unit = Quat::from_slice(&q[start..]).normalized();
            q[start..start + 4].copy_from_slice(&unit.to_array());
        }
    }

    /// Moves `q` at the constant velocity `v` for `time`.
    #[inline(always)]
    pub fn advance<T: Real>(&self, q: &mut [T], v: &[T], time: T) {
        for block in &self.blocks {
            block.chart.advance(&mut q[block.q..], &v[block.v..], time);
        }
    }

    /// Whether no coordinate of a block is locked.
    #[inline(always)]
    pub fn is_loose(&self, block: &Block) -> bool {
        self.joint_inertia[block.freedoms()].iter().all(|inertia| inertia.is_finite())
    }

    /// The velocity that [`Self::advance`] needs to go from `from` to `to` in unit time.
    pub fn difference(&self, from: &[f64], to: &[f64], v: &mut [f64]) {
        for block in &self.blocks {
            block.chart.difference(&from[block.q..], &to[block.q..], &mut v[block.v..]);
        }
    }

    /// A position within the limits and the splines' domains. Locked coordinates stay neutral.
    ///
    /// An unbounded coordinate is within π of neutral, and a free joint's position within a metre.
    pub fn random_position(&self, seed: u64) -> Vec<f64> {
        let mut random = Pcg64::seed_from_u64(seed);
        let mut q = self.neutral.clone();
        for block in &self.blocks {
            let link = self.link_of_freedom[block.v];
            let (joint, first) = (self.link_joint(link), block.v - self.links[link].v);
            let (q, locked) = (&mut q[block.q..], &joint.locked[first..first + block.chart.nv()]);
            let mut within = |[low, high]: [f64; 2]| low + (high - low) * random.random::<f64>();
            if locked.contains(&true) {
                let step: Vec<f64> =
                    locked.iter().map(|&held| if held { 0.0 } else { within([-1.0, 1.0]) }).collect();
                if joint.cone.is_none() {
                    block.chart.advance(q, &step, 1.0);
                }
            } else if let Some(turn) = block.chart.quaternion_offset() {
                q[..turn].iter_mut().for_each(|entry| *entry += within([-1.0, 1.0]));
                let (axis, swing, twist) = joint
                    .cone
                    .map_or((Vec3::Z, PI, [-PI, PI]), |cone| (cone.axis, cone.swing.min(PI), cone.twist));
                // A swing that is uniform over its cap and a uniform twist make a uniform rotation.
                let across = Mat3::with_z_axis(axis).x;
                let swing_axis = Quat::exp(axis * within([-PI, PI])).matrix() * across;
                let swing = Quat::exp(swing_axis * within([swing.cos(), 1.0]).acos());
                let twist = Quat::exp(axis * within([twist[0].max(-PI), twist[1].min(PI)]));
                q[turn..turn + 4].copy_from_slice(&(swing * twist).to_array());
            } else {
                let (limits, domain) = (joint.limits[first], joint.kind.domain()[first]);
                let both = [limits[0].max(domain[0]), limits[1].min(domain[1])];
                let [low, high] = if both[0] <= both[1] { both } else { limits };
                let or_near = |bound: f64, near: f64| if bound.is_finite() { bound } else { near };
                q[0] = within([or_near(low, q[0] - PI), or_near(high, q[0] + PI)]);
            }
        }
        q
    }
}

#[inline]
fn first_unusable(values: &[f64]) -> Option<usize> {
    if all_below(values, LARGEST_VALUE) {
        return None;
    }
    values.iter().position(|value| value.is_nan() || value.abs() >= LARGEST_VALUE)
}
