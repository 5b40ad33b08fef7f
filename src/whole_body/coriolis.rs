//! The Coriolis matrix `C` whose entries are sums of Christoffel symbols, so that `dM/dt = C + Cᵀ`.
//!
//! About one fixed point for each tree, `C = Σ Jᵀ (I dJ/dt + B J)` over the bodies, with `2 B x = (dI/dt) x + x ×* I v`.
//! Both `I` and `B` add up over a subtree.

use super::WholeBody;
use crate::model::Model;
use crate::spatial::{Solid, Twist, Vec3, Wrench};

/// What `B` is made of.
#[derive(Clone, Copy, Debug)]
pub(super) struct Moving {
    inertia_rate: Solid,
    momentum: Wrench,
}

impl Moving {
    pub const ZERO: Self = Self { inertia_rate: Solid::ZERO, momentum: Wrench::ZERO };

    /// `B x` and `Bᵀ x`.
    #[inline(always)]
    fn times(&self, x: Twist) -> [Wrench; 2] {
        let (symmetric, skew) = (self.inertia_rate.momentum(x), x.carry(self.momentum));
        [(symmetric + skew) * 0.5, (symmetric - skew) * 0.5]
    }
}

impl WholeBody {
    #[inline(always)]
    pub(super) fn coriolis_matrix(&mut self, model: &Model, [q, v]: [&[f64]; 2], answer: &mut [f64]) {
        let (linkage, nv) = (model.linkage(), model.nv);
        for (index, segment) in linkage.segments.iter().enumerate() {
            let place = self.places.segments[index];
            let origin =
                if segment.is_root() { Vec3::ZERO } else { self.origins[segment.parent] + place.offset };
            self.refer_axes(model, index, [q, v], -origin);
            let mut twist = self.movements[segment.parent].twist;
            for freedom in segment.freedoms() {
                twist += self.axes[freedom][0] * v[freedom];
            }
            for [axis, rate] in &mut self.axes[segment.freedoms()] {
                *rate += twist.bracket(*axis);
            }
            let solid = segment.solid.rotated(&place.rotation).moved_from(origin);
            self.moving[index] = Moving { inertia_rate: solid.rate(twist), momentum: solid.momentum(twist) };
            (self.origins[index], self.movements[index].twist, self.subtrees[index]) = (origin, twist, solid);
        }
        for (index, segment) in linkage.segments.iter().enumerate().rev() {
            let (subtree, moving) = (self.subtrees[index], self.moving[index]);
            for k in segment.freedoms() {
                let [axis, rate] = self.axes[k];
                let (momentum, [forth, back]) = (subtree.momentum(axis), moving.times(axis));
                let wrench = subtree.momentum(rate) + forth;
                for j in segment.freedoms() {
                    answer[j * nv + k] = self.axes[j][0].dot(wrench);
                }
                let mut above = segment.parent;
                while let Some(nearer) = linkage.segments.get(above) {
                    for j in nearer.freedoms() {
                        // `Bᵀ x` has no force.
                        let [axis, rate] = self.axes[j];
                        answer[k * nv + j] = momentum.dot(rate) + back.angular.dot(axis.angular);
                        answer[j * nv + k] = axis.dot(wrench);
                    }
                    above = nearer.parent;
                }
            }
            if !segment.is_root() {
                self.subtrees[segment.parent] += subtree;
                self.moving[segment.parent].inertia_rate += moving.inertia_rate;
                self.moving[segment.parent].momentum += moving.momentum;
            }
        }
    }
}
