//! The shortest path over an ellipsoid `x·Dx = 1`.
//!
//! The lines from the first end that touch the surface form a cone. Each goes on as a geodesic until the second end
//! comes over its horizon, and then misses that end to one side. The path is the line of the cone that misses by nothing.
//!
//! A geodesic obeys `x″ = −J Dx / |Dx|⁴`, where `J = |Dx|² (x′·Dx′)` is constant along it (Joachimsthal). It is
//! followed by Taylor series, to rounding, so that the length is smooth.

use std::f64::consts::TAU;

use super::wrap::{Arc, Passage, plane_through};
use crate::linalg::root::{rising_root, root_near};
use crate::model::Side;
use crate::spatial::Vec3;

const TERMS: usize = 16;
/// The size of a series' last terms, in units of the smallest radius.
const LAST_TERM: f64 = 1e-11;
/// Enough to go right round an ellipsoid that is a hundred times as long as it is thick.
const MOST_STEPS: usize = 2000;

pub fn inverse(radii: Vec3) -> Vec3 {
    Vec3::new(1.0 / radii.x, 1.0 / radii.y, 1.0 / radii.z)
}

pub fn passage(radii: Vec3, from: Vec3, to: Vec3, side: Side) -> Passage {
    // Shrunk by the radii, the ellipsoid is the unit sphere.
    let shrink = inverse(radii);
    let (a, b) = (from.scaled_by(shrink), to.scaled_by(shrink));
    if a.norm_squared() < 1.0 || b.norm_squared() < 1.0 {
        return Passage::Inside;
    }
    let share = -a.dot(b - a) / (b - a).norm_squared();
    if !(share > 0.0 && share < 1.0 && (a + (b - a) * share).norm_squared() < 1.0) {
        return Passage::Clear;
    }
    let half = if let Side::Half(direction) = side { direction } else { Vec3::ZERO };
    let Some(axes) = plane_through(a, b, half.scaled_by(shrink)) else { return Passage::Inside };
    let height = 1.0 / a.norm();
    let spread = (1.0 - height * height).max(1e-24).sqrt();
    let lever = (axes.y * b.dot(axes.y)).scaled_by(radii).norm();
    let search = |start: f64| {
        let mut arc = Arc { landing: from, leaving: to, length: 0.0 };
        let miss = |angle: f64| {
            let (sine, cosine) = angle.sin_cos();
            let outward = axes.y * cosine + axes.z * sine;
            let landing = (axes.x * height + outward * spread).scaled_by(radii);
            let heading = (outward * height - axes.x * spread).scaled_by(radii);
            let sideways;
            (arc, sideways) = shoot(radii, landing, heading * (1.0 / heading.norm()), to);
            -sideways
        };
        root_near(miss, start, lever, 0.3, 1e-10);
        arc
    };
    // Just off zero, where by symmetry a path could balance on a ridge.
    let short = search(1e-3f64.copysign(half.dot(axes.z)));
    let lean = |arc: &Arc| (arc.landing + arc.leaving).scaled_by(shrink).scaled_by(shrink).dot(half);
    if lean(&short) >= 0.0 {
        return Passage::Cut(short);
    }
    // From the given half, the search slides back unless that has a way on which a taut string stays.
    let held = search(half.dot(axes.z).atan2(half.dot(axes.y)));
    Passage::Cut(if lean(&held) > 0.0 { held } else { short })
}

/// Follows a geodesic until `target` is on its horizon, or starts to sink again without having risen. Returns the
/// arc, and how far to the left of it the target then lies.
fn shoot(radii: Vec3, landing: Vec3, mut heading: Vec3, target: Vec3) -> (Arc, f64) {
    let d = inverse(radii).scaled_by(inverse(radii));
    let (smallest, largest) = (radii.x.min(radii.y).min(radii.z), radii.x.max(radii.y).max(radii.z));
    let constant = landing.scaled_by(d).norm_squared() * heading.dot(heading.scaled_by(d));
    // The target is over the horizon of `x` where `x · beacon > 1`.
    let beacon = target.scaled_by(d);
    let (mut at, mut length) = (landing, 0.0);
    for _ in 0..MOST_STEPS {
        if at.dot(beacon) >= 1.0 || length > TAU * largest {
            break;
        }
        let terms = series(d, constant, at, heading);
        let reach = |power: usize| (LAST_TERM * smallest / terms[power].norm()).powf(1.0 / power as f64);
        let mut step = reach(TERMS - 1).min(reach(TERMS - 2)).min(largest);
        let heights = terms.map(|term| term.dot(beacon));
        let height = |s: f64| {
            heights.iter().rev().fold([0.0; 3], |[a, b, c], term| [a * s + term, b * s + a, c * s + 2.0 * b])
        };
        let peaks = heights[1] > 0.0 && height(step)[1] <= 0.0;
        if peaks {
            step = rising_root(|s| [-height(s)[1], -height(s)[2]], [0.0, step], 0.5 * step, 1e-9 * smallest);
        }
        let rises = height(step)[0] >= 1.0;
        if rises {
            step = rising_root(|s| [height(s)[0] - 1.0, height(s)[1]], [0.0, step], 0.0, 1e-9 * smallest);
        }
        (at, heading) = terms
            .iter()
            .rev()
            .fold((Vec3::ZERO, Vec3::ZERO), |(a, b), &term| (a * step + term, b * step + a));
        length += step;
        if peaks || rises {
            break;
        }
    }
    let normal = at.scaled_by(d);
    (Arc { landing, leaving: at, length }, normal.cross(heading).dot(target - at) / normal.norm())
}

/// The geodesic's coefficients in powers of the distance along it.
fn series(d: Vec3, constant: f64, at: Vec3, heading: Vec3) -> [Vec3; TERMS] {
    // `g = Dx`, `s = |g|²` and `w = s⁻²`, the last by `s w′ = −2 s′ w`.
    let (mut x, mut g) = ([Vec3::ZERO; TERMS], [Vec3::ZERO; TERMS]);
    let (mut s, mut w) = ([0.0; TERMS], [0.0; TERMS]);
    (x[0], x[1]) = (at, heading);
    for k in 0..TERMS - 2 {
        g[k] = x[k].scaled_by(d);
        s[k] = (0..=k).map(|j| g[j].dot(g[k - j])).sum();
        let carried: f64 = (0..k).map(|j| (2 * k - j) as f64 * s[k - j] * w[j]).sum();
        w[k] = if k == 0 { s[0].powi(-2) } else { -carried / (k as f64 * s[0]) };
        let bend = (0..=k).fold(Vec3::ZERO, |sum, j| sum + g[k - j] * w[j]);
        x[k + 2] = bend * (-constant / ((k + 1) * (k + 2)) as f64);
    }
    x
}
