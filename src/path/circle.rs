//! A string past a circle about the origin, in the plane `z = 0`. Spheres, cylinders and tori come down to this.
//!
//! A sense is 1 for a string that passes anticlockwise, and −1 for one that passes clockwise.

use std::f64::consts::TAU;

use super::wrap::{Arc, Passage};
use crate::linalg::root::rising_root;
use crate::spatial::Vec3;

/// An arc, and the lengths of the straight pieces at its ends.
#[derive(Clone, Copy, Debug)]
pub struct Turn {
    pub arc: Arc,
    pub before: f64,
    pub after: f64,
}

pub struct Circle {
    radius: f64,
    from: Vec3,
    to: Vec3,
    /// How far from `from` to `to` the line is nearest the centre.
    nearest: f64,
    /// Whether the straight piece cuts the circle.
    cut: bool,
}

/// Turned a quarter anticlockwise.
#[inline(always)]
fn left(a: Vec3) -> Vec3 {
    Vec3::new(-a.y, a.x, 0.0)
}

#[inline(always)]
fn flat(a: Vec3) -> Vec3 {
    Vec3 { z: 0.0, ..a }
}

impl Circle {
    /// `None` if an end is inside.
    #[inline(always)]
    pub fn new(radius: f64, from: Vec3, to: Vec3) -> Option<Self> {
        let (from, to, squared) = (flat(from), flat(to), radius * radius);
        if from.norm_squared() < squared || to.norm_squared() < squared {
            return None;
        }
        let span = to - from;
        let nearest = -from.dot(span) / span.norm_squared().max(f64::MIN_POSITIVE);
        let cut = nearest > 0.0 && nearest < 1.0 && (from + span * nearest).norm_squared() < squared;
        Some(Self { radius, from, to, nearest, cut })
    }

    #[inline(always)]
    pub fn shorter(&self) -> Passage<Turn> {
        if self.cut { Passage::Cut(self.turn(self.own_sense())) } else { Passage::Clear }
    }

    /// If the piece cuts the circle, the way round that bends it towards `direction`.
    pub fn bulging(&self, direction: Vec3) -> Passage<Turn> {
        self.shorter().and_then(|short| {
            let bulge = short.arc.landing - self.from + (short.arc.leaving - self.to);
            Some(if bulge.dot(direction) < 0.0 { self.turn(-self.own_sense()) } else { short })
        })
    }

    /// Over the half in `direction`, in the cases in which OpenSim's cylinders wrap.
    #[inline]
    pub fn over_half(&self, direction: Vec3) -> Passage<Turn> {
        let on = |point: Vec3| point.dot(direction) >= 0.0;
        let ends_on = usize::from(on(self.from)) + usize::from(on(self.to));
        if !self.cut && (ends_on == 2 || ends_on == 1 && on(self.from + (self.to - self.from) * self.nearest))
        {
            return Passage::Clear;
        }
        // The landing that is on that half decides, or else the leaving.
        let ([landing, leaving], [other_landing, other_leaving]) = (self.touches(1.0), self.touches(-1.0));
        let anticlockwise = if on(landing) != on(other_landing) {
            on(landing)
        } else if on(other_leaving) {
            false
        } else {
            on(landing) || on(leaving) || landing.dot(leaving) < other_landing.dot(other_leaving)
        };
        let turn = self.turn(if anticlockwise { 1.0 } else { -1.0 });
        if self.cut && ends_on > 0 { Passage::Cut(turn) } else { Passage::Drawn(turn) }
    }

    /// On the side of `point`, or through the circle if that is within the radius, as with MuJoCo's side sites.
    #[inline]
    pub fn towards(&self, point: Vec3) -> Passage<Turn> {
        if point.norm_squared() < self.radius * self.radius {
            return if self.cut { Passage::Clear } else { Passage::Drawn(self.held_inside()) };
        }
        // The string winds as the two lines by way of the point would. The straight piece winds the other way if the
        // centre lies between it and the point.
        let sense = self.own_sense();
        let opposed = sense * left(self.from).dot(point) < 0.0 && sense * left(point).dot(self.to) < 0.0;
        match (self.cut, opposed) {
            (false, false) => Passage::Clear,
            (false, true) => Passage::Drawn(self.turn(-sense)),
            (true, _) => Passage::Cut(self.turn(if opposed { -sense } else { sense })),
        }
    }

    /// The sense in which the straight piece passes the centre.
    #[inline(always)]
    pub fn own_sense(&self) -> f64 {
        if left(self.from).dot(self.to) >= 0.0 { 1.0 } else { -1.0 }
    }

    pub fn is_cut(&self) -> bool {
        self.cut
    }

    #[inline(always)]
    fn tangent_lengths(&self) -> [f64; 2] {
        [self.from, self.to].map(|end| (end.norm_squared() - self.radius * self.radius).sqrt())
    }

    /// Where the string lands and leaves.
    #[inline(always)]
    fn touches(&self, sense: f64) -> [Vec3; 2] {
        let [before, after] = self.tangent_lengths();
        let touch = |end: Vec3, turn: f64| {
            (end * self.radius + left(end) * turn) * (self.radius / end.norm_squared())
        };
        [touch(self.from, sense * before), touch(self.to, -sense * after)]
    }

    #[inline(always)]
    pub fn turn(&self, sense: f64) -> Turn {
        let ([landing, leaving], [before, after]) = (self.touches(sense), self.tangent_lengths());
        let mut angle = (sense * left(landing).dot(leaving)).atan2(landing.dot(leaving));
        // Where the string only grazes, rounding must not make a whole turn of it.
        if angle < 0.0 {
            angle = if self.cut && sense == self.own_sense() { 0.0 } else { angle + TAU };
        }
        Turn { arc: Arc { landing, leaving, length: self.radius * angle }, before, after }
    }

    /// The shortest string that touches the circle. It meets it like a ray in a mirror.
    fn held_inside(&self) -> Turn {
        let ends = [self.from, self.to].map(|end| end * (1.0 / end.norm()));
        // The point lies between the ends' directions. The length's slope round the circle rises through zero there.
        let (sense, chord) = (self.own_sense(), ends[1] - ends[0]);
        let place = |share: f64| {
            let inner = ends[0] + chord * share;
            let inverse = 1.0 / inner.norm().max(f64::MIN_POSITIVE);
            (inner * inverse, left(ends[0]).dot(ends[1]).abs() * inverse * inverse)
        };
        let slope = |share: f64| {
            let ((outward, angle_rate), mut sum) = (place(share), [0.0; 2]);
            for end in [self.from, self.to] {
                let (ahead, out) = (sense * left(outward).dot(end), outward.dot(end));
                let inverse = 1.0 / (end - outward * self.radius).norm().max(1e-150);
                sum[0] -= ahead * inverse;
                sum[1] += (out - self.radius * (ahead * inverse).powi(2)) * inverse * angle_rate;
            }
            sum
        };
        let heights = [self.from, self.to].map(|end| 1.0 - self.radius / end.norm());
        let start = heights[0] / (heights[0] + heights[1]).max(f64::MIN_POSITIVE);
        let at = place(rising_root(slope, [0.0, 1.0], start, 1e-7)).0 * self.radius;
        Turn {
            arc: Arc { landing: at, leaving: at, length: 0.0 },
            before: (at - self.from).norm(),
            after: (self.to - at).norm(),
        }
    }
}
