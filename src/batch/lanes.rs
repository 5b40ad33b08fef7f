//! Scalars that hold several items side by side, and the choice among them at run time.
//!
//! The wide types are made of instructions that a processor may lack. They are private to this file, and reach
//! other code only through [`Width::run`], which checks first.

use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub, SubAssign};

pub(super) use crate::real::Lanes;
use crate::real::Real;

/// A computation that can run in lanes of any width.
pub(super) trait Job {
    type Output;
    fn in_lanes<T: Lanes>(self) -> Self::Output;
    fn one_by_one(self) -> Self::Output;
}

/// How many items go through a kernel at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Width {
    One = 1,
    /// NEON, on Arm.
    Two = 2,
    /// AVX2.
    Four = 4,
    /// AVX-512.
    Eight = 8,
}

/// Each width is another copy of the kernels, which a development build does not wait for.
const OPTIMIZED: bool = !cfg!(debug_assertions);
const HAS_PAIRS: bool = cfg!(test) || (OPTIMIZED && cfg!(target_arch = "aarch64"));

impl Width {
    /// Those that this processor and this build have, narrowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        [Self::One, Self::Two, Self::Four, Self::Eight].into_iter().filter(|width| width.is_available())
    }

    /// The narrowest that takes `items` at once, or else the widest.
    pub fn for_items(items: usize) -> Self {
        let enough = Self::available().find(|&width| width as usize >= items);
        enough.or_else(|| Self::available().last()).unwrap_or(Self::One)
    }

    fn is_available(self) -> bool {
        match self {
            Self::One => true,
            Self::Two => HAS_PAIRS,
            #[cfg(target_arch = "x86_64")]
            Self::Four => OPTIMIZED && is_x86_feature_detected!("avx2"),
            #[cfg(target_arch = "x86_64")]
            Self::Eight => {
                OPTIMIZED && is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512dq")
            }
            #[cfg(not(target_arch = "x86_64"))]
            _ => false,
        }
    }

    pub(super) fn run<J: Job>(self, job: J) -> J::Output {
        let is = |width: Self| self == width && width.is_available();
        #[cfg(target_arch = "x86_64")]
        if OPTIMIZED {
            if is(Self::Eight) {
                return job.in_lanes::<x86::Eight>();
            } else if is(Self::Four) {
                return job.in_lanes::<x86::Four>();
            }
        }
        if HAS_PAIRS && is(Self::Two) { job.in_lanes::<Pair>() } else { job.one_by_one() }
    }
}

/// Defines a scalar from the operations of a vector type, which need the target `features`.
macro_rules! lanes {
    (
        $name:ident($vector:ty; $count:literal) $(needs $features:literal)?,
        [$($operator:ident::$method:ident = $operation:expr),+]
        neg = $neg:expr; abs = $abs:expr; sqrt = $sqrt:expr; if_below = $if_below:expr;
        $(copies by $copies:ident;)?
    ) => {
        #[derive(Clone, Copy, Debug)]
        #[repr(transparent)]
        pub(super) struct $name($vector);

        // SAFETY, of all that follows: see the head of this file. The vector is `$count` numbers.
        #[allow(unused_unsafe, clippy::useless_transmute, clippy::redundant_closure_call, reason = "not for every type")]
        const _: () = {
            #[inline(always)]
            const fn from_array(numbers: [f64; $count]) -> $name {
                $name(unsafe { std::mem::transmute::<[f64; $count], $vector>(numbers) })
            }

            $(impl $operator for $name {
                type Output = Self;
                #[inline(always)]
                fn $method(self, other: Self) -> Self {
                    Self(unsafe { $operation(self.0, other.0) })
                }
            })+
            impl Neg for $name {
                type Output = Self;
                #[inline(always)]
                fn neg(self) -> Self {
                    Self(unsafe { $neg(Self::of(-0.0).0, self.0) })
                }
            }
            impl AddAssign for $name {
                #[inline(always)]
                fn add_assign(&mut self, other: Self) {
                    *self = *self + other;
                }
            }
            impl SubAssign for $name {
                #[inline(always)]
                fn sub_assign(&mut self, other: Self) {
                    *self = *self - other;
                }
            }
            unsafe impl Lanes for $name {$(
                #[inline(always)]
                fn insert(packed: &mut [Self], rows: &[&[f64]; MOST_LANES]) {
                    unsafe { $copies::insert::<$count>(packed.align_to_mut().1, rows) }
                }
                #[inline(always)]
                fn extract(packed: &[Self], rows: &mut [&mut [f64]; MOST_LANES]) {
                    unsafe { $copies::extract::<$count>(packed.align_to().1, rows) }
                }
            )?}

            impl Real for $name {
                const LANES: usize = $count;
                const ZERO: Self = from_array([0.0; $count]);
                const ONE: Self = from_array([1.0; $count]);

                #[inline(always)]
                fn of(value: f64) -> Self {
                    from_array([value; $count])
                }
                #[inline(always)]
                fn gather(mut value_of_lane: impl FnMut(usize) -> f64) -> Self {
                    let mut numbers = [0.0; $count];
                    for lane in 0..$count {
                        numbers[lane] = value_of_lane(lane);
                    }
                    from_array(numbers)
                }
                #[inline(always)]
                fn lane(self, index: usize) -> f64 {
                    unsafe { std::mem::transmute::<$vector, [f64; $count]>(self.0)[index] }
                }
                #[inline(always)]
                fn if_below(self, bound: Self, below: Self, otherwise: Self) -> Self {
                    Self(unsafe { $if_below([self.0, bound.0], below.0, otherwise.0) })
                }
                #[inline(always)]
                fn sqrt(self) -> Self {
                    Self(unsafe { $sqrt(self.0) })
                }
                #[inline(always)]
                fn abs(self) -> Self {
                    Self(unsafe { $abs(Self::of(-0.0).0, self.0) })
                }
                #[inline(always)]
                fn atan2(self, x: Self) -> Self {
                    Self::gather(|lane| self.lane(lane).atan2(x.lane(lane)))
                }
                #[inline(always)]
                fn apart<R>(kernel: impl FnOnce() -> R) -> R {
                    $(#[target_feature(enable = $features)])?
                    #[inline(never)]
                    fn call<R>(kernel: impl FnOnce() -> R) -> R {
                        kernel()
                    }
                    unsafe { call(kernel) }
                }
            }
        };
    };
}

/// An operation on each of two pairs of numbers, which the compiler makes one instruction of.
macro_rules! pairwise {
    ($operation:expr) => {
        (|a: [f64; 2], b: [f64; 2]| [$operation(a[0], b[0]), $operation(a[1], b[1])])
    };
}

#[inline(always)]
fn select_pair([value, bound]: [[f64; 2]; 2], below: [f64; 2], otherwise: [f64; 2]) -> [f64; 2] {
    [value[0].if_below(bound[0], below[0], otherwise[0]), value[1].if_below(bound[1], below[1], otherwise[1])]
}

// `neg` and `abs` are given the sign bit first.
lanes! {
    Pair([f64; 2]; 2),
    [Add::add = pairwise!(f64::add), Sub::sub = pairwise!(f64::sub),
    Mul::mul = pairwise!(f64::mul), Div::div = pairwise!(f64::div)]
    neg = pairwise!(|_, x: f64| -x); abs = pairwise!(|_, x: f64| x.abs());
    sqrt = |x: [f64; 2]| [x[0].sqrt(), x[1].sqrt()]; if_below = select_pair;
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::*;
    use crate::batch::transposing;
    use crate::real::MOST_LANES;

    #[inline(always)]
    unsafe fn select_four([value, bound]: [__m256d; 2], below: __m256d, otherwise: __m256d) -> __m256d {
        unsafe { _mm256_blendv_pd(otherwise, below, _mm256_cmp_pd::<_CMP_LT_OQ>(value, bound)) }
    }

    #[inline(always)]
    unsafe fn select_eight([value, bound]: [__m512d; 2], below: __m512d, otherwise: __m512d) -> __m512d {
        unsafe { _mm512_mask_blend_pd(_mm512_cmp_pd_mask::<_CMP_LT_OQ>(value, bound), otherwise, below) }
    }

    lanes! {
        Four(__m256d; 4) needs "avx2",
        [Add::add = _mm256_add_pd, Sub::sub = _mm256_sub_pd, Mul::mul = _mm256_mul_pd, Div::div = _mm256_div_pd]
        neg = _mm256_xor_pd; abs = _mm256_andnot_pd; sqrt = _mm256_sqrt_pd; if_below = select_four;
        copies by transposing;
    }

    lanes! {
        Eight(__m512d; 8) needs "avx512f,avx512dq",
        [Add::add = _mm512_add_pd, Sub::sub = _mm512_sub_pd, Mul::mul = _mm512_mul_pd, Div::div = _mm512_div_pd]
        neg = _mm512_xor_pd; abs = _mm512_andnot_pd; sqrt = _mm512_sqrt_pd; if_below = select_eight;
        copies by transposing;
    }
}
