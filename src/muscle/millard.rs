//! The curves of Millard and others (2013), which are chains of rounded corners.

use super::Curves;
use super::activation::Switch;
use super::curve::{Curve, Table, Velocity};
use super::curves::SHORTEST;
use crate::error::Result;
use crate::fail;
use crate::linalg::root::rising_root;

/// `[x, y, slope]`.
type Knot = [f64; 3];

impl Curves {
    /// The parameters of each curve are in the order of the arguments of the functions below.
    pub fn millard(
        active: [f64; 5],
        velocity: [f64; 8],
        passive: [f64; 5],
        tendon: [f64; 4],
    ) -> Result<Self> {
        Ok(Self {
            active: active_curve(active).map_err(|error| error.at("the active curve"))?,
            velocity: Velocity::Curve(
                velocity_curve(velocity).map_err(|error| error.at("the velocity curve"))?,
            ),
            passive: passive_curve(passive).map_err(|error| error.at("the passive curve"))?,
            tendon: tendon_curve(tendon).map_err(|error| error.at("the tendon's curve"))?,
            shortest: active[0].max(SHORTEST),
            switch: Switch::Times { width: 0.0 },
        })
    }
}

fn active_curve([shortest, transition, longest, shallow_slope, floor]: [f64; 5]) -> Result<Curve> {
    // Half the width of the plateau.
    let plateau = 0.05;
    let height = 1.0 - shallow_slope * (1.0 - plateau - transition);
    let knots = [
        [shortest, floor, 0.0],
        [0.5 * (shortest + transition), 0.5 * height, 1.25 * height / (transition - shortest)],
        [0.5 * (transition + 1.0 - plateau), 0.5 * (height + 1.0), shallow_slope],
        [1.0, 1.0, 0.0],
        [0.5 * (1.0 + plateau + longest), 0.5, -1.0 / (longest - 1.0 - 2.0 * plateau)],
        [longest, floor, 0.0],
    ];
    chain(&knots, &[1.0; 5])
}

fn velocity_curve(
    [foot_slope, low_slope, middle_slope, high_slope, head_slope, most, shortening, lengthening]: [f64; 8],
) -> Result<Curve> {
    let knots = [
        [-1.0, 0.0, foot_slope],
        [-0.9, 0.05 * (foot_slope + low_slope), low_slope],
        [0.0, 1.0, middle_slope],
        [0.9, most - 0.05 * (head_slope + high_slope), high_slope],
        [1.0, most, head_slope],
    ];
    chain(&knots, &[shortening, shortening, lengthening, lengthening])
}

fn passive_curve([slack_strain, strain, low_slope, slope, curviness]: [f64; 5]) -> Result<Curve> {
    let foot = 0.1 * (strain - slack_strain).min(1.0 / slope);
    let start = 1.0 + slack_strain;
    let knots =
        [[start, 0.0, 0.0], [start + foot, 0.5 * foot * low_slope, low_slope], [1.0 + strain, 1.0, slope]];
    chain(&knots, &[curviness; 2])
}

fn tendon_curve([strain, slope, toe_force, curviness]: [f64; 4]) -> Result<Curve> {
    let on_line = |force: f64| strain - (1.0 - force) / slope;
    let (foot, corner) = (0.1 * on_line(toe_force), on_line(0.5 * toe_force));
    let knots = [
        [0.0; 3],
        [0.5 * (foot + corner), 0.25 * toe_force, 0.5 * toe_force / (corner - foot)],
        [on_line(toe_force), toe_force, slope],
    ];
    chain(&knots, &[curviness; 2])
}

/// The curve through the knots, with the given curviness, from 0 to 1, between each two.
fn chain(knots: &[Knot], curviness: &[f64]) -> Result<Curve> {
    let corners: Vec<Corner> = knots
        .windows(2)
        .zip(curviness)
        .map(|(pair, &c)| Corner::new(pair[0], pair[1], c))
        .collect::<Result<_>>()?;
    let at = |x: f64| corners[knots[1..corners.len()].partition_point(|knot| knot[0] <= x)].at(x);
    Ok(Curve::Table(Table::new([knots[0][0], knots[corners.len()][0]], at)))
}

/// A quintic Bézier curve between two knots. Its inner control points lie in pairs on the knots' tangents.
struct Corner {
    x: [f64; 4],
    y: [f64; 4],
}

impl Corner {
    fn new([x0, y0, slope0]: Knot, [x1, y1, slope1]: Knot, curviness: f64) -> Result<Self> {
        let parallel = (slope0 - slope1).abs() < 1e-8;
        let reach =
            if parallel { 0.5 * (x1 - x0) } else { (y1 - y0 - slope1 * (x1 - x0)) / (slope0 - slope1) };
        let share = 0.1 + 0.8 * curviness;
        let (ahead, behind) = (share * reach, share * (x1 - x0 - reach));
        if !(ahead > 0.0 && behind > 0.0 && (0.0..=1.0).contains(&curviness)) {
            fail!(
                Model,
                "its parameters give no smooth corner from ({x0:.4}, {y0:.4}) with slope {slope0:.4} to \
                 ({x1:.4}, {y1:.4}) with slope {slope1:.4} and curviness {curviness}"
            );
        }
        Ok(Self {
            x: [x0, x0 + ahead, x1 - behind, x1],
            y: [y0, y0 + slope0 * ahead, y1 - slope1 * behind, y1],
        })
    }

    fn at(&self, x: f64) -> [f64; 2] {
        let miss = |u: f64| {
            let [value, slope] = bezier(self.x, u);
            [value - x, slope]
        };
        let u = rising_root(miss, [0.0, 1.0], (x - self.x[0]) / (self.x[3] - self.x[0]), 1e-10);
        let [y, rise] = bezier(self.y, u);
        [y, rise / bezier(self.x, u)[1]]
    }
}

/// Value and slope for the control points `a, b, b, c, c, d`.
fn bezier([a, b, c, d]: [f64; 4], u: f64) -> [f64; 2] {
    let w = 1.0 - u;
    let (uu, ww) = (u * u, w * w);
    [
        ww * w * (a * ww + b * u * (5.0 * w + 10.0 * u)) + uu * u * (d * uu + c * w * (5.0 * u + 10.0 * w)),
        5.0 * ((b - a) * ww * ww + 6.0 * (c - b) * uu * ww + (d - c) * uu * uu),
    ]
}
