//! The linear model `(A, B)` about a state, for deviations `[δq; δv]`.

use super::dual::{Dual, hold, vary};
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
    let slope = |row: usize, column: usize| derivatives[(column / nv * nv + row) * nv + column % nv];
    let Some(dt) = dt else {
        for row in 0..nv {
            (0..width).for_each(|column| system[(nv + row) * width + column] = slope(row, column));
        }
        return model.blocks.iter().for_each(|block| add_kinematics(block, v, width, system));
    };
    for block in &model.blocks {
        for k in block.freedoms() {
            let [by_q, by_v, by_a] = [0, 1, 2].map(|varied| step_slopes(model, block, [v, a], dt, k, varied));
            for (half, freedom) in
                (0..2).flat_map(|half| block.freedoms().map(move |freedom| (half, freedom)))
            {
                let (row, entry) = (&mut system[(half * nv + freedom) * width..][..width], freedom - block.v);
                row[k] += by_q[half][entry];
                row[nv + k] += by_v[half][entry];
                (0..width).for_each(|column| row[column] += by_a[half][entry] * slope(k, column));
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

/// How a block's position and velocity at the end of a step move with one `freedom` of its position, velocity or
/// acceleration, as `varied` is 0, 1 or 2. On a group that does not depend on where the step starts.
fn step_slopes(
    model: &Model,
    block: &Block,
    [v, a]: [&[f64]; 2],
    dt: f64,
    freedom: usize,
    varied: usize,
) -> [[f64; 6]; 2] {
    let (chart, mut end) = (block.chart, [Dual::ZERO; 7]);
    let [mut rates, mut accelerations, mut deviation] = [[Dual::ZERO; 6]; 3];
    hold(chart.origin(), &mut end);
    hold(&v[block.freedoms()], &mut rates);
    hold(&a[block.freedoms()], &mut accelerations);
    match varied {
        0 => vary(chart, freedom - block.v, &mut end),
        1 => rates[freedom - block.v].slope = 1.0,
        _ => accelerations[freedom - block.v].slope = 1.0,
    }
    chart.step(&mut end, &mut rates, &accelerations, Dual::of(dt), model.is_loose(block));
    chart.difference(&end.map(|entry| Dual::of(entry.value)), &end, &mut deviation);
    [deviation, rates].map(|values| values.map(|entry| entry.slope))
}
