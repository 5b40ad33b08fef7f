//! The scalar that records its arithmetic.

use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub, SubAssign};

use super::Head;
use crate::real::Real;

/// A value, and the node of the recording tape that has its slopes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Var {
    pub value: f64,
    pub(super) node: u32,
}

#[inline(never)]
fn node<const N: usize>(terms: [(u32, f64); N]) -> u32 {
    Head::with(
        N,
        #[inline(always)]
        |head| head.node(terms),
    )
}

#[inline(never)]
fn binary(a: u32, by_a: f64, b: u32, by_b: f64) -> u32 {
    Head::with(
        2,
        #[inline(always)]
        |head| head.node([(a, by_a), (b, by_b)]),
    )
}

#[inline(never)]
fn unary(a: u32, slope: f64) -> u32 {
    Head::with(
        1,
        #[inline(always)]
        |head| head.node([(a, slope)]),
    )
}

impl Var {
    /// A variable that depends on no other.
    #[inline]
    pub fn new(value: f64) -> Self {
        let node = Head::with(0, |head| {
            head.nodes += 1;
            head.nodes - 1
        });
        Self { value, node }
    }

    /// The same slopes at another value: one that differs by round-off, or by a constant.
    #[inline(always)]
    pub fn at(self, value: f64) -> Self {
        Self { value, ..self }
    }

    /// Its entry in an array of slopes. All constants share entry 0.
    #[inline(always)]
    pub fn index(self) -> usize {
        self.node as usize
    }
}

pub fn constant(values: &[f64]) -> impl Iterator<Item = Var> {
    values.iter().map(|&value| Var::of(value))
}

impl Add for Var {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let (a, b) = (self.node, other.node);
        Self {
            value: self.value + other.value,
            node: if a == 0 || b == 0 { a | b } else { binary(a, 1.0, b, 1.0) },
        }
    }
}

impl Sub for Var {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        let (a, b) = (self.node, other.node);
        Self { value: self.value - other.value, node: if b == 0 { a } else { binary(a, 1.0, b, -1.0) } }
    }
}

impl Mul for Var {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self { value: self.value * other.value, node: binary(self.node, other.value, other.node, self.value) }
    }
}

impl Div for Var {
    type Output = Self;
    #[inline(always)]
    fn div(self, other: Self) -> Self {
        let (value, inverse) = (self.value / other.value, 1.0 / other.value);
        Self { value, node: binary(self.node, inverse, other.node, -value * inverse) }
    }
}

impl Neg for Var {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        self.then(-self.value, -1.0)
    }
}

impl AddAssign for Var {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Var {
    #[inline(always)]
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl Real for Var {
    const LANES: usize = 1;
    const HAS_SLOPES: bool = true;
    const ZERO: Self = Self { value: 0.0, node: 0 };
    const ONE: Self = Self { value: 1.0, node: 0 };

    #[inline(always)]
    fn of(value: f64) -> Self {
        Self { value, node: 0 }
    }
    #[inline(always)]
    fn gather(mut value_of_lane: impl FnMut(usize) -> f64) -> Self {
        Self::of(value_of_lane(0))
    }
    #[inline(always)]
    fn lane(self, _: usize) -> f64 {
        self.value
    }
    #[inline(always)]
    fn then(self, value: f64, slope: f64) -> Self {
        Self { value, node: if self.node == 0 { 0 } else { unary(self.node, slope) } }
    }
    #[inline(always)]
    fn times(self, factor: f64) -> Self {
        self.then(self.value * factor, factor)
    }
    #[inline(always)]
    fn change(self) -> Self {
        self.at(0.0)
    }
    #[inline(never)]
    fn dot(a: [Self; 3], b: [Self; 3]) -> Self {
        let terms = [
            (a[0].node, b[0].value),
            (b[0].node, a[0].value),
            (a[1].node, b[1].value),
            (b[1].node, a[1].value),
            (a[2].node, b[2].value),
            (b[2].node, a[2].value),
        ];
        Self {
            value: a[0].value * b[0].value + a[1].value * b[1].value + a[2].value * b[2].value,
            node: Head::with(
                6,
                #[inline(always)]
                |head| head.node(terms),
            ),
        }
    }
    #[inline(always)]
    fn determinant([a, b]: [Self; 2], [c, d]: [Self; 2]) -> Self {
        Self {
            value: a.value * d.value - b.value * c.value,
            node: node([(a.node, d.value), (d.node, a.value), (b.node, -c.value), (c.node, -b.value)]),
        }
    }
    #[inline(always)]
    fn if_below(self, bound: Self, below: Self, otherwise: Self) -> Self {
        if self.value < bound.value { below } else { otherwise }
    }
    /// At zero, where a length has a corner, the slope is taken as zero.
    #[inline]
    fn sqrt(self) -> Self {
        let value = self.value.sqrt();
        self.then(value, if value > 0.0 { 0.5 / value } else { 0.0 })
    }
    #[inline]
    fn abs(self) -> Self {
        if self.value < 0.0 { -self } else { self }
    }
    fn atan2(self, x: Self) -> Self {
        let squared = x.value * x.value + self.value * self.value;
        let inverse = if squared > 0.0 { 1.0 / squared } else { 0.0 };
        Self {
            value: self.value.atan2(x.value),
            node: binary(self.node, x.value * inverse, x.node, -self.value * inverse),
        }
    }
    fn sine_cosine(self) -> (Self, Self) {
        let (sine, cosine) = self.value.sine_cosine();
        (self.then(sine, cosine), self.then(cosine, -sine))
    }
}
