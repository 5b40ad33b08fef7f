//! General and symmetric 3x3 matrices.

use std::ops::Mul;

use super::Vec3;
use crate::real::Real;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    X,
    Y,
    Z,
}

/// A matrix by its columns.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Mat3<T = f64> {
    pub x: Vec3<T>,
    pub y: Vec3<T>,
    pub z: Vec3<T>,
}

linear_space!(Mat3 { x, y, z });

impl<T: Real> Mat3<T> {
    pub const ZERO: Self = Self { x: Vec3::ZERO, y: Vec3::ZERO, z: Vec3::ZERO };
    pub const IDENTITY: Self = Self { x: Vec3::X, y: Vec3::Y, z: Vec3::Z };

    /// `[a]`, the matrix of `a × ·`.
    #[inline(always)]
    pub fn skew(a: Vec3<T>) -> Self {
        let o = T::ZERO;
        Self { x: Vec3::new(o, a.z, -a.y), y: Vec3::new(-a.z, o, a.x), z: Vec3::new(a.y, -a.x, o) }
    }

    /// `a bᵀ`.
    #[inline(always)]
    pub fn outer(a: Vec3<T>, b: Vec3<T>) -> Self {
        Self { x: a * b.x, y: a * b.y, z: a * b.z }
    }

    #[inline(always)]
    pub fn transpose(&self) -> Self {
        Self {
            x: Vec3::new(self.x.x, self.y.x, self.z.x),
            y: Vec3::new(self.x.y, self.y.y, self.z.y),
            z: Vec3::new(self.x.z, self.y.z, self.z.z),
        }
    }

    /// `self` times the rotation about z with this sine and cosine.
    #[inline(always)]
    pub fn turned(&self, sine: T, cosine: T) -> Self {
        Self { x: self.x * cosine + self.y * sine, y: self.y * cosine - self.x * sine, z: self.z }
    }

    /// `selfᵀ v`.
    #[inline(always)]
    pub fn transpose_times(&self, v: Vec3<T>) -> Vec3<T> {
        Vec3::new(self.x.dot(v), self.y.dot(v), self.z.dot(v))
    }

    #[inline(always)]
    pub fn column(&self, axis: Axis) -> &Vec3<T> {
        match axis {
            Axis::X => &self.x,
            Axis::Y => &self.y,
            Axis::Z => &self.z,
        }
    }

    #[inline(always)]
    pub fn columns(&self) -> [Vec3<T>; 3] {
        [self.x, self.y, self.z]
    }

    #[inline(always)]
    pub fn trace(&self) -> T {
        self.x.x + self.y.y + self.z.z
    }

    #[inline(always)]
    pub fn determinant(&self) -> T {
        self.x.dot(self.y.cross(self.z))
    }
}

impl Mat3 {
    #[inline(always)]
    pub fn lift<T: Real>(&self) -> Mat3<T> {
        Mat3 { x: self.x.lift(), y: self.y.lift(), z: self.z.lift() }
    }

    /// The coordinate axis from which [`Self::with_z_axis`] takes its first column.
    pub fn guide_across(z: Vec3) -> Vec3 {
        match (z.x.abs() < 0.7, z.y.abs() < 0.7) {
            (true, true) => Vec3::X,
            (true, false) => Vec3::Z,
            (false, _) => Vec3::Y,
        }
    }

    /// A rotation whose third column is the unit vector `z`. For a coordinate axis, it cycles the axes.
    #[inline]
    pub fn with_z_axis(z: Vec3) -> Self {
        let guide = Self::guide_across(z);
        let x = guide - z * z.dot(guide);
        let x = x * (1.0 / x.norm());
        Self { x, y: z.cross(x), z }
    }

    /// The largest entry of `selfᵀ self − 1` in size, or NaN.
    pub fn orthonormality_error(&self) -> f64 {
        let error = self.transpose() * *self - Self::IDENTITY;
        let sizes = error.columns().into_iter().flat_map(Vec3::to_array).map(f64::abs);
        sizes.max_by(f64::total_cmp).unwrap_or(0.0)
    }

    /// The nearest rotation to a matrix that is within a few percent of one.
    pub fn orthonormalized(mut self) -> Self {
        // Newton-Schulz iteration for the polar factor. A rotation to round-off is left as it is.
        for _ in 0..8 {
            if self.orthonormality_error() < 2e-15 {
                break;
            }
            self = self * (Self::IDENTITY * 1.5 - self.transpose() * self * 0.5);
        }
        self
    }
}

impl<T: Real> Mul<Vec3<T>> for Mat3<T> {
    type Output = Vec3<T>;
    #[inline(always)]
    fn mul(self, v: Vec3<T>) -> Vec3<T> {
        self.transpose().transpose_times(v)
    }
}

impl<T: Real> Mul for Mat3<T> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self { x: self * other.x, y: self * other.y, z: self * other.z }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Sym3<T = f64> {
    pub xx: T,
    pub xy: T,
    pub xz: T,
    pub yy: T,
    pub yz: T,
    pub zz: T,
}

linear_space!(Sym3 { xx, xy, xz, yy, yz, zz });

impl<T: Real> Sym3<T> {
    pub const ZERO: Self = Self::diagonal(Vec3::ZERO);

    #[inline(always)]
    pub const fn diagonal(d: Vec3<T>) -> Self {
        Self { xx: d.x, xy: T::ZERO, xz: T::ZERO, yy: d.y, yz: T::ZERO, zz: d.z }
    }

    #[inline(always)]
    pub const fn isotropic(value: T) -> Self {
        Self::diagonal(Vec3::new(value, value, value))
    }

    /// The upper triangle of `m`.
    #[inline(always)]
    pub fn upper(m: Mat3<T>) -> Self {
        Self { xx: m.x.x, xy: m.y.x, xz: m.z.x, yy: m.y.y, yz: m.z.y, zz: m.z.z }
    }

    /// `a bᵀ` for parallel vectors.
    #[inline(always)]
    pub fn outer(a: Vec3<T>, b: Vec3<T>) -> Self {
        Self::upper(Mat3::outer(a, b))
    }

    /// `(a·b) 1 − a bᵀ` for parallel vectors: the inertia of a mass `m` at `r` if `a = m r` and `b = r`.
    #[inline(always)]
    pub fn across(a: Vec3<T>, b: Vec3<T>) -> Self {
        let o = Self::outer(a, b);
        Self { xx: o.yy + o.zz, xy: -o.xy, xz: -o.xz, yy: o.xx + o.zz, yz: -o.yz, zz: o.xx + o.yy }
    }

    #[inline(always)]
    pub fn full(&self) -> Mat3<T> {
        Mat3 {
            x: Vec3::new(self.xx, self.xy, self.xz),
            y: Vec3::new(self.xy, self.yy, self.yz),
            z: Vec3::new(self.xz, self.yz, self.zz),
        }
    }

    /// `r self rᵀ`.
    #[inline(always)]
    pub fn rotated(&self, r: &Mat3<T>) -> Self {
        Self::upper(*r * self.full() * r.transpose())
    }

    #[inline(always)]
    pub fn trace(&self) -> T {
        self.xx + self.yy + self.zz
    }
}

impl Sym3 {
    #[inline(always)]
    pub fn lift<T: Real>(&self) -> Sym3<T> {
        Sym3::upper(self.full().lift())
    }

    /// Eigenvalues in ascending order, and a rotation whose columns are their eigenvectors.
    pub fn eigen(&self) -> (Vec3, Mat3) {
        let entries = self.full().columns().map(Vec3::to_array);
        let eigen = nalgebra::Matrix3::from(entries).symmetric_eigen();
        let mut order = [0, 1, 2];
        order.sort_by(|&a, &b| eigen.eigenvalues[a].total_cmp(&eigen.eigenvalues[b]));
        let [x, y, _] = order.map(|k| Vec3::from_slice(eigen.eigenvectors.column(k).as_slice()));
        (Vec3::from_slice(&order.map(|k| eigen.eigenvalues[k])), Mat3 { x, y, z: x.cross(y) })
    }
}

impl<T: Real> Mul<Vec3<T>> for Sym3<T> {
    type Output = Vec3<T>;
    #[inline(always)]
    fn mul(self, v: Vec3<T>) -> Vec3<T> {
        self.full() * v
    }
}
