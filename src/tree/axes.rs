//! What a joint's path says of its axes, which saves a sweep their zeros and its loops.

use crate::real::Real;
use crate::spatial::{Twist, Wrench};

/// The values of `AXES`: nothing is known; they only turn; three only turn, and then three only slide.
pub const ANY: u8 = 0;
pub const TURNS: u8 = 1;
pub const FREE: u8 = 2;

/// Whether an axis may have an angular part, and a linear one.
#[inline(always)]
pub fn parts<const AXES: u8>(axis: usize) -> [bool; 2] {
    let slides = AXES == FREE && axis >= 3;
    [!slides, slides || AXES == ANY]
}

/// A loop over `0..count` that is unrolled for a ball and a free joint, whose rows are too long for the compiler to
/// do so.
#[inline(always)]
pub fn each<const AXES: u8>(count: usize, mut body: impl FnMut(usize)) {
    if AXES == ANY || count == 1 {
        for i in 0..count {
            body(i);
        }
        return;
    }
    body(0);
    body(1);
    body(2);
    if AXES == FREE {
        body(3);
        body(4);
        body(5);
    }
}

/// The torque of a `wrench` on an `axis` that has these [`parts`].
#[inline(always)]
pub fn along<T: Real>(parts: [bool; 2], axis: Twist<T>, wrench: Wrench<T>) -> T {
    match parts {
        [true, true] => axis.dot(wrench),
        [true, false] => axis.angular.dot(wrench.angular),
        [false, _] => axis.linear.dot(wrench.linear),
    }
}
