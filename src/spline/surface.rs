//! Surfaces of poses: `G = base · Tx Ty Tz Rx Ry Rz`, each amount a cubic tensor-product B-spline.

use std::f64::consts::TAU;

use super::{Basis, Product, Screw};
use crate::error::Result;
use crate::fail;
use crate::real::Real;
use crate::spatial::{Pose, Twist, Vec3};

const ORDER: usize = 4;

/// A surface of two or three coordinates. Beyond its domain each basis is straight.
#[derive(Clone, Debug)]
pub struct Surface {
    /// In row order, with the first three layers repeated at the end of each periodic axis.
    control: Vec<[f64; 6]>,
    strides: [usize; 3],
    bases: Vec<Basis>,
    base: Pose,
    turns: [Screw; 3],
}

pub struct SurfaceMotion<T> {
    pub product: Product<T>,
    /// The Jacobian. A column past the last coordinate is zero.
    pub columns: [Twist<T>; 3],
}

/// A quantity with its gradient, and with its first two derivatives along the velocity.
#[derive(Clone, Copy)]
struct Jet<T> {
    path: [T; 3],
    gradient: [T; 3],
}

impl<T: Real> Jet<T> {
    const ZERO: Self = Self { path: [T::ZERO; 3], gradient: [T::ZERO; 3] };

    /// Adds a basis function of coordinate `axis` times `inner`, which depends on later coordinates only.
    #[inline(always)]
    fn add_product(&mut self, [value, slope, curvature]: [T; 3], axis: usize, speed: T, inner: &Self) {
        let (rate, [f, df, ddf]) = (slope * speed, inner.path);
        self.path[0] += value * f;
        self.path[1] += value * df + rate * f;
        self.path[2] += value * ddf + (rate + rate) * df + curvature * speed * speed * f;
        self.gradient[axis] += slope * f;
        for later in axis + 1..3 {
            self.gradient[later] += value * inner.gradient[later];
        }
    }
}

impl Surface {
    /// `control` is a grid in row order, of translations along x, y, z and then angles about x, y, z.
    pub fn new(control: Vec<[f64; 6]>, bases: Vec<Basis>, base: Pose) -> Result<Self> {
        if !(2..=3).contains(&bases.len()) || bases.iter().any(|basis| basis.order() != ORDER) {
            fail!(Model, "a surface needs two or three cubic bases");
        }
        let wanted: usize = bases.iter().map(Basis::count).product();
        if control.len() != wanted {
            fail!(Model, "the knots are for {wanted} control points, got {}", control.len());
        }
        let (mut control, mut strides, mut stride) = (control, [0; 3], 1);
        for (axis, basis) in bases.iter().enumerate().rev() {
            strides[axis] = stride;
            if basis.is_periodic() {
                control = closed_up(&control, basis.count(), stride);
            }
            stride *= basis.count() + if basis.is_periodic() { ORDER - 1 } else { 0 };
        }
        let turns = [Vec3::X, Vec3::Y, Vec3::Z].map(|axis| Screw::new(Twist::rotation(axis)));
        Ok(Self { control, strides, bases, base, turns })
    }

    #[inline(always)]
    pub fn bases(&self) -> &[Basis] {
        &self.bases
    }

    /// The six amounts, summed over one axis after another from the last.
    #[inline(always)]
    fn amounts<T: Real>(&self, q: &[T], v: &[T]) -> [Jet<T>; 6] {
        let last = self.bases.len() - 1;
        let mut weights = [[[T::ZERO; 3]; ORDER]; 3];
        let mut corner = [0; 8];
        for (axis, basis) in self.bases.iter().enumerate() {
            let place = basis.locate(q[axis]);
            for k in 0..ORDER {
                weights[axis][k] = basis.function(&place, k, ORDER);
            }
            for lane in 0..T::LANES {
                corner[lane] += basis.first_of_piece(place.piece[lane]) * self.strides[axis];
            }
        }
        // Gradients are kept as if there were three axes; a surface of two has a single layer.
        let mut total = [Jet::ZERO; 6];
        for layer in 0..if last == 2 { ORDER } else { 1 } {
            let mut sheet = [Jet::ZERO; 6];
            for row in 0..ORDER {
                let start = layer * self.strides[0] + row * self.strides[last - 1];
                let mut sums = [[T::ZERO; 6]; 3];
                for k in 0..ORDER {
                    for part in 0..6 {
                        let control = T::gather(|lane| self.control[corner[lane] + start + k][part]);
                        for derivative in 0..3 {
                            sums[derivative][part] += weights[last][k][derivative] * control;
                        }
                    }
                }
                for part in 0..6 {
                    let path = [sums[0][part], sums[1][part] * v[last], sums[2][part] * v[last] * v[last]];
                    let line = Jet { path, gradient: [T::ZERO, T::ZERO, sums[1][part]] };
                    sheet[part].add_product(weights[last - 1][row], 1, v[last - 1], &line);
                }
            }
            for part in 0..6 {
                if last == 2 {
                    total[part].add_product(weights[0][layer], 0, v[0], &sheet[part]);
                } else {
                    let Jet { path, gradient: [_, first, second] } = sheet[part];
                    total[part] = Jet { path, gradient: [first, second, T::ZERO] };
                }
            }
        }
        total
    }

    #[inline(always)]
    pub fn jet<T: Real>(&self, q: &[T], v: &[T]) -> SurfaceMotion<T> {
        let amounts = self.amounts(q, v);
        let (mut product, mut columns) = (Product::IDENTITY, [Twist::ZERO; 3]);
        for part in (0..6).rev() {
            let Jet { path, gradient } = amounts[part];
            let carried = match part {
                0..3 => product.prepend_slide(self.turns[part].twist.angular.lift(), path),
                _ => product.prepend(&Screw::gather(|_| &self.turns[part - 3]), path),
            };
            for axis in 0..3 {
                columns[axis] += carried * gradient[axis];
            }
        }
        product.pose = self.base.lift() * product.pose;
        SurfaceMotion { product, columns }
    }
}

/// `control` with the first three layers along one axis repeated after its last. The axis has `count` layers,
/// `stride` entries apart. Angles that go round by whole turns along it carry on from where they got to.
fn closed_up(control: &[[f64; 6]], count: usize, stride: usize) -> Vec<[f64; 6]> {
    let (first, last) = (control[0], control[(count - 1) * stride]);
    let gain = |part: usize| if part < 3 { 0.0 } else { TAU * ((last[part] - first[part]) / TAU).round() };
    let again = |entry: &[f64; 6]| std::array::from_fn(|part| entry[part] + gain(part));
    let blocks = control.chunks(count * stride);
    blocks
        .flat_map(|block| block.iter().copied().chain(block[..(ORDER - 1) * stride].iter().map(again)))
        .collect()
}
