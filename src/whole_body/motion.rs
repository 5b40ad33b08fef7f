//! The velocities and accelerations of bodies, and the rate of a Jacobian.

use super::WholeBody;
use crate::apart;
use crate::derivatives::{Dual, slope};
use crate::joint::MAX_FREEDOMS;
use crate::kinematics::set_column;
use crate::model::{Model, Mover, Segment, Site};
use crate::real::Real;
use crate::spatial::{Twist, Vec3};

/// How a segment moves at its origin, in world axes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Movement {
    pub twist: Twist,
    /// The rate of `twist`.
    pub acceleration: Twist,
}

impl Movement {
    pub const STILL: Self = Self { twist: Twist::ZERO, acceleration: Twist::ZERO };

    /// The angular acceleration, and the acceleration of the point at `lever`.
    #[inline(always)]
    pub fn acceleration_at(&self, lever: Vec3) -> Twist {
        let spin = self.twist.angular;
        self.acceleration.motion_at(lever) + Twist::translation(spin.cross(spin.cross(lever)))
    }
}

impl WholeBody {
    #[inline(always)]
    pub(super) fn velocities(&mut self, model: &Model, v: &[f64], answer: &mut [f64]) {
        let (linkage, places) = (model.linkage(), &self.places);
        for (index, segment) in linkage.segments.iter().enumerate() {
            let carried = self.movements[segment.parent].twist.motion_at(places.segments[index].offset);
            self.movements[index].twist = carried + places.joint_twist(segment, v);
        }
        for (&(segment, point), row) in linkage.body_origins.iter().zip(answer.chunks_exact_mut(6)) {
            let lever = places.segments[segment].rotation * point;
            row.copy_from_slice(&self.movements[segment].twist.motion_at(lever).to_array());
        }
    }

    #[inline(always)]
    pub(super) fn accelerations(&mut self, model: &Model, state: [&[f64]; 3], answer: &mut [f64]) {
        self.accelerate(model, state);
        for (&(segment, point), row) in model.linkage().body_origins.iter().zip(answer.chunks_exact_mut(6)) {
            let lever = self.places.segments[segment].rotation * point;
            row.copy_from_slice(&self.movements[segment].acceleration_at(lever).to_array());
        }
    }

    /// Finds the movements of the segments, which are placed.
    pub(super) fn accelerate(&mut self, model: &Model, [q, v, a]: [&[f64]; 3]) {
        apart!(f64, {
            for (index, segment) in model.linkage().segments.iter().enumerate() {
                let (parent, place) = (&self.movements[segment.parent], &self.places.segments[index]);
                let (relative, carrying) = (self.places.joint_twist(segment, v), parent.twist.angular);
                let mut acceleration =
                    parent.acceleration_at(place.offset) + self.places.joint_twist(segment, a);
                acceleration.angular += carrying.cross(relative.angular);
                if !matches!(segment.mover, Mover::Hinge(_)) {
                    acceleration.linear += (carrying + carrying + relative.angular).cross(relative.linear);
                }
                if let Mover::General(kind) = &segment.mover {
                    acceleration += place.rotation * kind.motion(&q[segment.q..], &v[segment.v..]).bias;
                }
                let twist = parent.twist.motion_at(place.offset) + relative;
                self.movements[index] = Movement { twist, acceleration };
            }
        })
    }

    #[inline(always)]
    pub(super) fn jacobian_rate(
        &mut self,
        model: &Model,
        site: &Site,
        [q, v]: [&[f64]; 2],
        answer: &mut [f64],
    ) {
        let linkage = model.linkage();
        let (tip, point) = linkage.locate(site);
        self.places.place_branch(linkage, q, tip);
        let (mut lever, mut velocity) = (self.places.segments[tip].rotation * point, Vec3::ZERO);
        for depth in 0..self.places.branch.len() {
            let index = self.places.branch[depth];
            self.refer_axes(model, index, [q, v], lever);
            for freedom in linkage.segments[index].freedoms() {
                velocity += self.axes[freedom][0].linear * v[freedom];
            }
            lever += self.places.segments[index].offset;
        }
        let mut twist = Twist::ZERO;
        for &index in self.places.branch.iter().rev() {
            let freedoms = linkage.segments[index].freedoms();
            for freedom in freedoms.clone() {
                twist += self.axes[freedom][0] * v[freedom];
            }
            for freedom in freedoms {
                // The axis is carried along by its segment, and the point moves away from where it is now.
                let [axis, bend] = self.axes[freedom];
                let rate = twist.bracket(axis) + bend + Twist::translation(axis.angular.cross(velocity));
                set_column(answer, model.nv, freedom, rate.to_array());
            }
        }
    }

    /// Sets a placed segment's axes about the point at `lever` from its origin, with their rates as it sees them.
    #[inline(always)]
    pub(super) fn refer_axes(&mut self, model: &Model, index: usize, state: [&[f64]; 2], lever: Vec3) {
        let segment = &model.linkage().segments[index];
        for freedom in segment.freedoms() {
            self.axes[freedom] = [self.places.axes[freedom].motion_at(lever), Twist::ZERO];
        }
        if segment.is_general() {
            for (freedom, rate) in segment.freedoms().zip(self.column_rates(model, segment, state)) {
                self.axes[freedom][1] = (self.places.segments[index].rotation * rate).motion_at(lever);
            }
        }
    }

    /// `dS/dt` of a general joint, in its own frame.
    fn column_rates(
        &mut self,
        model: &Model,
        segment: &Segment,
        [q, v]: [&[f64]; 2],
    ) -> [Twist; MAX_FREEDOMS] {
        let blocks = &model.blocks[model.blocks.partition_point(|block| block.v < segment.v)..];
        for block in blocks.iter().take_while(|block| block.v < segment.v + segment.nv) {
            let mut rates = [0.0; 7];
            block.chart.rate(&q[block.q..], &v[block.v..], &mut rates);
            for (entry, slope) in (block.q..block.q + block.chart.nq()).zip(rates) {
                self.q[entry] = Dual { value: q[entry], slope };
            }
        }
        let kind = &model.links[model.link_of_freedom[segment.v]].kind;
        kind.motion(&self.q[segment.q..], &[Dual::ZERO; MAX_FREEDOMS]).columns.map(slope)
    }
}
