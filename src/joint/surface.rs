//! The spline surface joint.

use super::{Chart, Extent, Geometry, Motion, lines};
use crate::real::Real;
use crate::spline::{Surface, SurfaceMotion};

impl Geometry for Surface {
    fn charts(&self) -> &[Chart] {
        lines(self.bases().len())
    }

    #[inline(always)]
    fn motion<T: Real>(&self, q: &[T], v: &[T]) -> Motion<T> {
        let SurfaceMotion { product, columns } = self.jet(q, v);
        Motion::new(product.pose, columns, product.bias)
    }

    fn extent(&self, coordinate: usize) -> Extent {
        Extent::of_basis(&self.bases()[coordinate])
    }
}
