//! The linear model `(A, B)` about a state, for deviations `[δq; δv]`.

use super::dual::{Dual, hold, vary};
use crate::joint::Chart;
use crate::model::{Block, Model};
use crate::real::Real;
use crate::spatial::Twist;

/// Writes `[A B]`, `2nv` by `3nv` and row by row, into `system`, which comes in as zeros.
///
/// `derivatives` and `a` are those of [`super::Derivatives::compute`]. With `dt`, the model is that of one step of
/// the method "euler".
pub fn state_space(
    model: &Model,
    v: &[f64],
    a: &[f64],
    derivatives: &[f64],
    dt: Option<f64>,
    system: &mut [f64],
) {
    let (nv, width) = (model.nv, 3 * model.nv);
    let (positions, velocities) = system.split_at_mut(nv * width);
    for row in 0..nv {
        for column in 0..width {
            velocities[row * width + column] =
                dt.unwrap_or(1.0) * derivatives[(column / nv * nv + row) * nv + column % nv];
        }
    }
    let Some(dt) = dt else {
        return model.blocks.iter().for_each(|block| add_kinematics(block, v, width, positions));
    };
    for row in 0..nv {
        velocities[row * width + nv + row] += 1.0;
    }
    for block in &model.blocks {
        let mut next = [0.0; 6];
        block.freedoms().for_each(|k| next[k - block.v] = v[k] + dt * a[k]);
        for k in block.freedoms() {
            let [by_q, by_v] =
                [true, false].map(|position| step_slopes(block.chart, &next, dt, k - block.v, position));
            for row in block.freedoms() {
                positions[row * width + k] += by_q[row - block.v];
                for column in 0..width {
                    positions[row * width + column] += by_v[row - block.v] * velocities[k * width + column];
                }
            }
        }
    }
}

/// `d(δq)/dt = δv − ad(v) δq`: a deviation is measured in a frame that itself moves.
fn add_kinematics(block: &Block, v: &[f64], width: usize, rows: &mut [f64]) {
    let mut velocity = [0.0; 6];
    velocity[..block.chart.nv()].copy_from_slice(&v[block.freedoms()]);
    for (k, column) in block.freedoms().enumerate() {
        rows[column * width + width / 3 + column] = 1.0;
        let mut unit = [0.0; 6];
        unit[k] = 1.0;
        let drift = Twist::from_slice(&unit).bracket(Twist::from_slice(&velocity));
        for (row, entry) in block.freedoms().zip(drift.to_array()) {
            rows[row * width + column] = entry;
        }
    }
}

/// How the end of a step at `velocity` moves with one coordinate of its start, or else of that velocity.
/// On a group that does not depend on where the step starts.
fn step_slopes(chart: Chart, velocity: &[f64; 6], dt: f64, freedom: usize, position: bool) -> [f64; 6] {
    let (mut end, mut rates, mut deviation) = ([Dual::ZERO; 7], [Dual::ZERO; 6], [Dual::ZERO; 6]);
    hold(chart.origin(), &mut end);
    hold(velocity, &mut rates);
    if position {
        vary(chart, freedom, &mut end);
    } else {
        rates[freedom].slope = 1.0;
    }
    chart.advance(&mut end, &rates, Dual::of(dt));
    chart.difference(&end.map(|entry| Dual::of(entry.value)), &end, &mut deviation);
    deviation.map(|entry| entry.slope)
}
