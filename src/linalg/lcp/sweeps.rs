//! Projected Gauss-Seidel sweeps on the sparse rows, for problems that are too large to pivot, and to lead
//! Newton's method out of a cycle.

use super::{Outcome, Problem, TOLERANCE, length, refill, within_disc, yardstick};

/// `image` is left as `Zᵀ x`.
pub fn solve(problem: &mut Problem, image: &mut Vec<f64>, most_sweeps: usize) -> Outcome {
    refill(image, problem.columns, 0.0);
    for row in 0..problem.rows.len() {
        let x = std::mem::take(&mut problem.rows[row].x);
        assign(problem, image, row, x);
    }
    let mut outcome = Outcome { error: f64::INFINITY, iterations: 0 };
    while outcome.error > TOLERANCE && outcome.iterations < most_sweeps {
        outcome = Outcome { error: sweep(problem, image), iterations: outcome.iterations + 1 };
    }
    outcome
}

fn slack_of(problem: &Problem, image: &[f64], index: usize) -> f64 {
    let row = &problem.rows[index];
    let coupled: f64 = problem.entries(index).map(|(column, value)| value * image[column]).sum();
    coupled + row.compliance * row.x + row.offset
}

/// Sets a row's `x` and returns its change.
fn assign(problem: &mut Problem, image: &mut [f64], row: usize, x: f64) -> f64 {
    let change = x - std::mem::replace(&mut problem.rows[row].x, x);
    if change != 0.0 {
        problem.entries(row).for_each(|(column, value)| image[column] += value * change);
    }
    change
}

/// Returns the largest relative change.
fn sweep(problem: &mut Problem, image: &mut [f64]) -> f64 {
    let largest = problem.rows.iter().map(|row| row.x * row.x * row.scale).fold(0.0, f64::max).sqrt();
    let relaxed = |problem: &Problem, image: &[f64], index: usize| {
        let row = &problem.rows[index];
        row.x - slack_of(problem, image, index) / (row.scale + row.compliance)
    };
    let (mut index, mut cones, mut worst) = (0, 0, 0.0f64);
    while index < problem.rows.len() {
        let row = problem.rows[index];
        let x = relaxed(problem, image, index).max(row.lower).min(row.upper);
        let mut change = assign(problem, image, index, x).abs();
        if let Some(cone) = problem.cones.get(cones).filter(|cone| cone.normal == index) {
            let pair = within_disc([1, 2].map(|k| relaxed(problem, image, index + k)), cone.friction * x);
            change += length([0, 1].map(|k| assign(problem, image, index + 1 + k, pair[k])));
            (index, cones) = (index + 2, cones + 1);
        }
        worst = worst.max(change / yardstick(x, row.scale, largest));
        index += 1;
    }
    worst
}
