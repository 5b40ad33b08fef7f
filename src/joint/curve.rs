//! The spline curve joint.

use super::{Chart, Extent, Geometry, Motion, lines};
use crate::real::Real;
use crate::spline::Curve;

impl Geometry for Curve {
    fn charts(&self) -> &[Chart] {
        lines(1)
    }

    #[inline(always)]
    fn motion<T: Real>(&self, q: &[T], v: &[T]) -> Motion<T> {
        let jet = self.jet(q[0]);
        Motion::new(jet.pose, [jet.velocity], jet.bias * (v[0] * v[0]))
    }

    fn extent(&self, _: usize) -> Extent {
        Extent::of_basis(self.basis())
    }
}
