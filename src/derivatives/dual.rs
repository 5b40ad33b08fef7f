//! Dual numbers: a value with its exact derivative along one direction.

use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub, SubAssign};

use crate::joint::Chart;
use crate::real::Real;
use crate::spatial::Twist;

#[derive(Clone, Copy, Debug)]
pub struct Dual {
    pub value: f64,
    pub slope: f64,
}

/// Sets `duals` to the constants `values`.
pub fn hold(values: &[f64], duals: &mut [Dual]) {
    for (dual, &value) in duals.iter_mut().zip(values) {
        *dual = Dual::of(value);
    }
}

/// Makes the block that starts `q` move at unit speed along its `freedom`th velocity coordinate.
pub fn vary(chart: Chart, freedom: usize, q: &mut [Dual]) {
    let (mut unit, mut rate) = ([Dual::ZERO; 6], [Dual::ZERO; 7]);
    unit[freedom] = Dual::ONE;
    chart.rate(q, &unit, &mut rate);
    for (entry, rate) in q.iter_mut().zip(&rate[..chart.nq()]) {
        entry.slope = rate.value;
    }
}

pub fn slope(twist: Twist<Dual>) -> Twist {
    Twist::from_slice(&twist.to_array().map(|entry| entry.slope))
}

impl Add for Dual {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { value: self.value + other.value, slope: self.slope + other.slope }
    }
}

impl Sub for Dual {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self { value: self.value - other.value, slope: self.slope - other.slope }
    }
}

impl Mul for Dual {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        Self { value: self.value * other.value, slope: self.slope * other.value + self.value * other.slope }
    }
}

impl Div for Dual {
    type Output = Self;
    fn div(self, other: Self) -> Self {
        let value = self.value / other.value;
        Self { value, slope: (self.slope - value * other.slope) / other.value }
    }
}

impl Neg for Dual {
    type Output = Self;
    fn neg(self) -> Self {
        Self { value: -self.value, slope: -self.slope }
    }
}

impl AddAssign for Dual {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Dual {
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl Real for Dual {
    const LANES: usize = 1;
    const HAS_SLOPES: bool = true;
    const ZERO: Self = Self { value: 0.0, slope: 0.0 };
    const ONE: Self = Self { value: 1.0, slope: 0.0 };

    fn of(value: f64) -> Self {
        Self { value, slope: 0.0 }
    }
    fn gather(mut value_of_lane: impl FnMut(usize) -> f64) -> Self {
        Self::of(value_of_lane(0))
    }
    fn lane(self, _: usize) -> f64 {
        self.value
    }
    fn then(self, value: f64, slope: f64) -> Self {
        Self { value, slope: slope * self.slope }
    }
    fn if_below(self, bound: Self, below: Self, otherwise: Self) -> Self {
        if self.value < bound.value { below } else { otherwise }
    }
    /// At zero, where a length has a corner, the slope is taken as zero.
    fn sqrt(self) -> Self {
        let value = self.value.sqrt();
        Self { value, slope: if value == 0.0 { 0.0 } else { 0.5 * self.slope / value } }
    }
    fn abs(self) -> Self {
        if self.value < 0.0 { -self } else { self }
    }
    fn atan2(self, x: Self) -> Self {
        let slope =
            (x.value * self.slope - self.value * x.slope) / (x.value * x.value + self.value * self.value);
        Self { value: self.value.atan2(x.value), slope }
    }
    fn sine_cosine(self) -> (Self, Self) {
        let (sine, cosine) = self.value.sine_cosine();
        (Self { value: sine, slope: cosine * self.slope }, Self { value: cosine, slope: -sine * self.slope })
    }
}
