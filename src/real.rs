//! The scalar that kernels are generic over: `f64`, or several rollouts side by side.
//!
//! Kernels select rather than branch on values and never fuse a multiply with an add, so that each lane
//! equals the `f64` result bit for bit.

use std::fmt::Debug;
use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub, SubAssign};

pub trait Real:
    Copy
    + Debug
    + Send
    + Sync
    + 'static
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + AddAssign
    + SubAssign
{
    const LANES: usize;
    /// Whether it carries derivatives.
    const HAS_SLOPES: bool = false;
    const ZERO: Self;
    const ONE: Self;

    /// The same constant in every lane.
    fn of(value: f64) -> Self;
    /// A constant for each lane, such as the coefficients of the spline span that the lane is in.
    fn gather(value_of_lane: impl FnMut(usize) -> f64) -> Self;
    fn lane(self, index: usize) -> f64;
    /// `if self < bound { below } else { otherwise }`, lane by lane.
    fn if_below(self, bound: Self, below: Self, otherwise: Self) -> Self;
    fn sqrt(self) -> Self;
    fn abs(self) -> Self;
    fn atan2(self, x: Self) -> Self;

    /// The same values, if this scalar is `f64`.
    #[inline(always)]
    fn as_plain(_: &[Self]) -> Option<&[f64]> {
        None
    }

    /// Calls `kernel` out of line, compiled for the instructions that this scalar needs. See [`apart!`].
    #[inline(never)]
    fn apart<R>(kernel: impl FnOnce() -> R) -> R {
        kernel()
    }

    /// The same value, as the end of a computation that the compiler is to keep in single numbers.
    ///
    /// It likes to pack neighbouring entries into vectors, and around a turn that costs more in shuffling than it saves.
    #[inline(always)]
    fn unpacked(self) -> Self {
        self
    }

    /// A function of this scalar that has this `value` and `slope` here. It is not for lanes.
    #[inline(always)]
    fn then(self, value: f64, _slope: f64) -> Self {
        Self::of(value)
    }

    /// Zero, with the slopes that this scalar carries.
    #[inline(always)]
    fn change(self) -> Self {
        self - Self::gather(|lane| self.lane(lane))
    }

    /// These two are one operation each on a tape.
    #[inline(always)]
    fn dot(a: [Self; 3], b: [Self; 3]) -> Self {
        a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
    }

    #[inline(always)]
    fn determinant([a, b]: [Self; 2], [c, d]: [Self; 2]) -> Self {
        a * d - b * c
    }

    #[inline(always)]
    fn times(self, factor: f64) -> Self {
        self * Self::of(factor)
    }

    #[inline(always)]
    fn at_least(self, bound: Self) -> Self {
        self.if_below(bound, bound, self)
    }

    #[inline(always)]
    fn at_most(self, bound: Self) -> Self {
        bound.if_below(self, bound, self)
    }

    /// Sine and cosine by arithmetic alone, with an absolute error of about 2e-16 below 1e8 rad.
    #[inline(always)]
    fn sine_cosine(self) -> (Self, Self) {
        let half_turns = nearest_integer(self.times(std::f64::consts::FRAC_1_PI));
        let x = self - half_turns.times(PI_HEAD) - half_turns.times(PI_MIDDLE) - half_turns.times(PI_TAIL);
        let parity = half_turns - nearest_integer(half_turns.times(0.5)).times(2.0);
        let sign = Self::ONE - (parity * parity).times(2.0);
        let x2 = x * x;
        ((x + x * x2 * series(x2, &SINE_TERMS)) * sign, (Self::ONE + x2 * series(x2, &COSINE_TERMS)) * sign)
    }
}

/// A scalar that holds several numbers side by side.
///
/// # Safety
/// The type is laid out as `[f64; LANES]`.
pub unsafe trait Lanes: Real {
    /// Copies `rows(lane)` into each lane of `packed`.
    #[inline]
    fn pack<'a>(packed: &mut [Self], rows: impl Fn(usize) -> &'a [f64]) {
        // SAFETY: by the layout.
        let numbers: &mut [f64] = unsafe { packed.align_to_mut().1 };
        // Two lanes at a time halve the stores.
        for lane in (0..Self::LANES).step_by(2) {
            let pairs = rows(lane).iter().zip(rows(lane + 1));
            for (lanes, (&first, &second)) in numbers.chunks_exact_mut(Self::LANES).zip(pairs) {
                lanes[lane..lane + 2].copy_from_slice(&[first, second]);
            }
        }
    }

    /// Copies each of the `rows` into its lane of `packed`. A lane whose row is shorter stays as it is.
    #[inline]
    fn insert(packed: &mut [Self], rows: &[&[f64]; MOST_LANES]) {
        // SAFETY: by the layout.
        insert_singly(unsafe { packed.align_to_mut().1 }, &rows[..Self::LANES]);
    }

    /// The opposite of [`Self::insert`].
    #[inline]
    fn extract(packed: &[Self], rows: &mut [&mut [f64]; MOST_LANES]) {
        // SAFETY: by the layout.
        extract_singly(unsafe { packed.align_to().1 }, &mut rows[..Self::LANES]);
    }

    /// Copies one lane of `packed` into `row`.
    #[inline]
    fn unpack(packed: &[Self], lane: usize, row: &mut [f64]) {
        assert!(lane < Self::LANES);
        // SAFETY: by the layout.
        let numbers: &[f64] = unsafe { packed.align_to().1 };
        for (entry, lanes) in row.iter_mut().zip(numbers.chunks_exact(Self::LANES)) {
            *entry = lanes[lane];
        }
    }
}

pub const MOST_LANES: usize = 8;

/// [`Lanes::insert`] a number at a time, with a lane for each of the `rows`.
pub fn insert_singly(packed: &mut [f64], rows: &[&[f64]]) {
    let length = packed.len() / rows.len();
    for (lane, row) in rows.iter().enumerate().filter(|(_, row)| row.len() >= length) {
        packed.chunks_exact_mut(rows.len()).zip(*row).for_each(|(lanes, entry)| lanes[lane] = *entry);
    }
}

pub fn extract_singly(packed: &[f64], rows: &mut [&mut [f64]]) {
    let (count, length) = (rows.len(), packed.len() / rows.len());
    for (lane, row) in rows.iter_mut().enumerate().filter(|(_, row)| row.len() >= length) {
        row.iter_mut().zip(packed.chunks_exact(count)).for_each(|(entry, lanes)| *entry = lanes[lane]);
    }
}

/// Evaluates a large expression on the scalar `T` as a function of its own, which is compiled once for each scalar.
///
/// All arithmetic beneath it must be `#[inline(always)]` or apart in turn: other functions lack the instructions
/// of wide lanes, and would make a call of every operation.
#[macro_export]
macro_rules! apart {
    ($scalar:ty, $kernel:expr) => {
        <$scalar as $crate::real::Real>::apart(
            #[inline(always)]
            || $kernel,
        )
    };
}

/// Whether every value is smaller in size than `bound`, which NaN is not.
#[inline]
pub fn all_below(values: &[f64], bound: f64) -> bool {
    // The fold has no early exit, so it is vectorised.
    apart!(
        f64,
        values.iter().fold(0, |outliers, value| outliers
            | u64::from(value.abs().to_bits() as i64 >= bound.to_bits() as i64))
            == 0
    )
}

/// π in three parts. The first two have 26 bits, so their products with a count of half turns are exact.
const PI_HEAD: f64 = f64::from_bits(std::f64::consts::PI.to_bits() & !((1 << 27) - 1));
const PI_MIDDLE: f64 = std::f64::consts::PI - PI_HEAD;
const PI_TAIL: f64 = 1.2246467991473532e-16;

const SINE_TERMS: [f64; 10] = taylor_terms(3);
const COSINE_TERMS: [f64; 10] = taylor_terms(2);

/// `−1/n!, 1/(n+2)!, −1/(n+4)!, …` from `n = first`, which is 2 or 3.
const fn taylor_terms(first: usize) -> [f64; 10] {
    let mut terms = [0.0; 10];
    let mut signed_factorial = -((first * (first - 1)) as f64);
    let mut k = 0;
    while k < 10 {
        terms[k] = 1.0 / signed_factorial;
        let n = first + 2 * k;
        signed_factorial *= -(((n + 1) * (n + 2)) as f64);
        k += 1;
    }
    terms
}

/// `Σ c[k] y^k`, grouped to keep the dependency chain short.
#[inline(always)]
pub fn series<T: Real>(y: T, c: &[f64; 10]) -> T {
    let y2 = y * y;
    let y4 = y2 * y2;
    let low = T::of(c[0]) + y.times(c[1]) + y2 * (T::of(c[2]) + y.times(c[3]));
    let middle = T::of(c[4]) + y.times(c[5]) + y2 * (T::of(c[6]) + y.times(c[7]));
    low + y4 * (middle + y4 * (T::of(c[8]) + y.times(c[9])))
}

#[inline(always)]
fn nearest_integer<T: Real>(x: T) -> T {
    // Adding 1.5·2^52 pushes the fraction out of the mantissa.
    let shift = T::of(6755399441055744.0);
    (x + shift) - shift
}

impl Real for f64 {
    const LANES: usize = 1;
    const ZERO: Self = 0.0;
    const ONE: Self = 1.0;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }
    #[inline(always)]
    fn gather(mut value_of_lane: impl FnMut(usize) -> f64) -> Self {
        value_of_lane(0)
    }
    #[inline(always)]
    fn lane(self, _: usize) -> f64 {
        self
    }
    #[inline(always)]
    fn as_plain(values: &[Self]) -> Option<&[f64]> {
        Some(values)
    }
    #[inline(always)]
    fn if_below(self, bound: Self, below: Self, otherwise: Self) -> Self {
        if self < bound { below } else { otherwise }
    }
    #[inline(always)]
    fn sqrt(self) -> Self {
        f64::sqrt(self)
    }
    #[inline(always)]
    fn abs(self) -> Self {
        f64::abs(self)
    }
    #[inline(always)]
    fn atan2(self, x: Self) -> Self {
        f64::atan2(self, x)
    }
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn unpacked(mut self) -> Self {
        // SAFETY: there is no instruction.
        unsafe {
            std::arch::asm!("/* {} */", inout(xmm_reg) self, options(pure, nomem, nostack, preserves_flags))
        };
        self
    }
    /// AVX2 saves scalar code its register copies, and widens the loops that the compiler vectorises.
    #[cfg(all(target_arch = "x86_64", not(debug_assertions)))]
    #[inline(always)]
    fn apart<R>(kernel: impl FnOnce() -> R) -> R {
        #[inline(never)]
        fn plain<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        #[inline(never)]
        #[target_feature(enable = "avx2")]
        fn with_avx2<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        // SAFETY: the processor has the instructions.
        if is_x86_feature_detected!("avx2") { unsafe { with_avx2(kernel) } } else { plain(kernel) }
    }
}

#[cfg(test)]
mod tests {
    use super::Real;

    #[test]
    fn sine_and_cosine_match_the_standard_library() {
        for scale in [1e-9, 1e-3, 0.37, 41.0, 3e3] {
            for k in -5000..5000 {
                let x = f64::from(k) * scale;
                let (sine, cosine) = x.sine_cosine();
                assert!((sine - x.sin()).abs() < 5e-16 && (cosine - x.cos()).abs() < 5e-16, "at {x}");
            }
        }
    }
}
