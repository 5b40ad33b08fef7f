//! How near the kernels come to the processor's peak: their count of operations, and that peak.

use std::cell::Cell;
use std::hint::black_box;
use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub, SubAssign};

use super::Width;
use super::lanes::{Job, Lanes};
use crate::apart;
use crate::element::Loads;
use crate::minimal::ForwardDynamics;
use crate::model::Model;
use crate::real::Real;

thread_local!(static OPERATIONS: Cell<u64> = const { Cell::new(0) });

/// A number that counts the additions, multiplications, divisions and roots that are done with it.
#[derive(Clone, Copy, Debug)]
struct Counted(f64);

#[inline(never)]
fn counted(result: f64) -> Counted {
    OPERATIONS.set(OPERATIONS.get() + 1);
    Counted(result)
}

macro_rules! count_operators {
    ($($operator:ident::$method:ident $(and $assigning:ident::$assign:ident)?),+) => {$(
        impl $operator for Counted {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                counted(self.0.$method(other.0))
            }
        }
        $(impl $assigning for Counted {
            fn $assign(&mut self, other: Self) {
                *self = self.$method(other);
            }
        })?
    )+};
}

count_operators!(Add::add and AddAssign::add_assign, Sub::sub and SubAssign::sub_assign, Mul::mul, Div::div);

impl Neg for Counted {
    type Output = Self;
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

impl Real for Counted {
    const LANES: usize = 1;
    const ZERO: Self = Self(0.0);
    const ONE: Self = Self(1.0);

    fn of(value: f64) -> Self {
        Self(value)
    }
    fn gather(value_of_lane: impl FnMut(usize) -> f64) -> Self {
        Self(f64::gather(value_of_lane))
    }
    fn lane(self, _: usize) -> f64 {
        self.0
    }
    fn if_below(self, bound: Self, below: Self, otherwise: Self) -> Self {
        Self(self.0.if_below(bound.0, below.0, otherwise.0))
    }
    fn sqrt(self) -> Self {
        counted(self.0.sqrt())
    }
    fn abs(self) -> Self {
        Self(self.0.abs())
    }
    fn atan2(self, x: Self) -> Self {
        counted(self.0.atan2(x.0))
    }
}

/// The operations in the source of one call of the tree's forward dynamics, some of which the compiler drops.
pub fn forward_operations(model: &Model) -> u64 {
    let q: Vec<Counted> = model.neutral.iter().copied().map(Counted).collect();
    let (zeros, mut dynamics) = (vec![Counted::ZERO; model.nv], ForwardDynamics::new(model));
    let loads = Loads { torques: &zeros, wrenches: &[], passive: Some(&model.setpoints) };
    OPERATIONS.set(0);
    dynamics.compute(model, &q, &zeros, &loads, &mut zeros.clone());
    OPERATIONS.get()
}

/// Does about this many additions and multiplications as fast as they go: independent, and in registers.
pub fn idle_arithmetic(operations: u64, width: Width) {
    width.run(Idle(operations));
}

struct Idle(u64);

impl Idle {
    fn run<T: Real>(self) {
        // With the constant, twice this many values fit the sixteen registers of AVX2.
        const CHAINS: usize = 7;
        apart!(T, {
            let (one, mut sums, mut products) = black_box((T::ONE, [T::ZERO; CHAINS], [T::ONE; CHAINS]));
            for _ in 0..self.0 / (2 * CHAINS * T::LANES) as u64 {
                for k in 0..CHAINS {
                    sums[k] += one;
                    products[k] = products[k] * one;
                }
            }
            black_box((sums, products));
        })
    }
}

impl Job for Idle {
    type Output = ();

    fn in_lanes<T: Lanes>(self) {
        self.run::<T>();
    }

    fn one_by_one(self) {
        self.run::<f64>();
    }
}
