//! Joints: the motion of a child frame in a parent frame, and the passive elements on its coordinates.
//!
//! A kind of joint is a type that implements [`Geometry`], and an entry in [`Kind`].

mod basic;
mod chart;
mod cone;
mod course;
mod curve;
mod custom;
mod elliptic;
mod extent;
mod kind;
mod passive;
mod project;
mod rank;
mod series;
mod surface;

pub use chart::Chart;
pub use cone::Cone;
pub use custom::{Custom, Factor};
pub use elliptic::Elliptic;
pub use extent::Extent;
pub use kind::Kind;
pub use passive::Joint;
pub use project::{Position, Projector};
pub use series::Series;

use self::course::Course;
use crate::real::Real;
use crate::spatial::{Pose, Twist};

/// A joint has at most this many velocity coordinates.
pub const MAX_FREEDOMS: usize = 6;

/// A joint at one position and velocity. Twists are in the child's joint frame.
#[derive(Clone, Copy, Debug)]
pub struct Motion<T = f64> {
    /// `G(q)`: the child's joint frame in the parent's.
    pub pose: Pose<T>,
    /// The columns of `S(q)`. Those past `nv` are zero.
    pub columns: [Twist<T>; MAX_FREEDOMS],
    /// `dS/dt · v`.
    pub bias: Twist<T>,
}

impl<T: Real> Motion<T> {
    #[inline(always)]
    fn new<const N: usize>(pose: Pose<T>, given: [Twist<T>; N], bias: Twist<T>) -> Self {
        let mut columns = [Twist::ZERO; MAX_FREEDOMS];
        columns[..N].copy_from_slice(&given);
        Self { pose, columns, bias }
    }
}

/// What a kind of joint supplies. Results depend on `q` and `v` through the scalar's arithmetic alone, so
/// that dual numbers differentiate them; nothing allocates, and all of it is inlined into [`Kind`].
trait Geometry {
    fn charts(&self) -> &[Chart];

    fn motion<T: Real>(&self, q: &[T], v: &[T]) -> Motion<T>;

    /// The compiler drops the unused derivatives.
    #[inline(always)]
    fn pose<T: Real>(&self, q: &[T]) -> Pose<T> {
        self.motion(q, &[T::ZERO; MAX_FREEDOMS]).pose
    }

    /// Writes the coordinates whose pose is nearest, if that has a closed form, and says whether it has.
    fn nearest(&self, _pose: &Pose, _q: &mut [f64]) -> bool {
        false
    }

    fn course(&self) -> Course {
        Course::BENDS
    }

    /// For a velocity coordinate.
    fn extent(&self, _coordinate: usize) -> Extent {
        Extent::UNBOUNDED
    }
}

/// The charts of `count` plain coordinates.
fn lines(count: usize) -> &'static [Chart] {
    &[Chart::Line; MAX_FREEDOMS][..count]
}
