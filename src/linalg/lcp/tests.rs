//! Random problems, judged by the conditions that define an answer.

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

use super::*;
use crate::spatial::{Mat3, Vec3};

const FREE: Row =
    Row { offset: 0.0, compliance: 0.0, lower: f64::NEG_INFINITY, upper: f64::INFINITY, x: 0.0, scale: 1e-6 };

fn signed(rng: &mut Pcg64) -> f64 {
    rng.random_range(-1.0..1.0)
}

fn product(entries: impl IntoIterator<Item = (usize, f64)>, vector: &[f64]) -> f64 {
    entries.into_iter().map(|(column, value)| value * vector[column]).sum()
}

fn push(problem: &mut Problem, row: Row, entries: &[(usize, f64)]) {
    let lanes: Vec<_> = entries.iter().map(|&(column, value)| (column, [value, 0.0, 0.0, 0.0])).collect();
    problem.push([row], &lanes);
}

/// `Zᵀ x` and the slack, worked out afresh.
fn evaluate(problem: &Problem) -> (Vec<f64>, Vec<f64>) {
    let mut image = vec![0.0; problem.columns];
    for (index, row) in problem.rows.iter().enumerate() {
        problem.entries(index).for_each(|(column, value)| image[column] += value * row.x);
    }
    let rows = problem.rows.iter().enumerate();
    let slack =
        rows.map(|(i, row)| product(problem.entries(i), &image) + row.compliance * row.x + row.offset);
    (image.clone(), slack.collect())
}

fn assert_answered(problem: &Problem, tolerance: f64, cone_tolerance: f64) {
    let (_, slack) = evaluate(problem);
    let in_pair = |index: usize| problem.cones.iter().any(|c| index == c.normal + 1 || index == c.normal + 2);
    for (index, row) in problem.rows.iter().enumerate().filter(|&(index, _)| !in_pair(index)) {
        assert!(row.lower <= row.x && row.x <= row.upper);
        assert!(row.x == row.upper || slack[index] > -tolerance, "{row:?} has slack {}", slack[index]);
        assert!(row.x == row.lower || slack[index] < tolerance, "{row:?} has slack {}", slack[index]);
    }
    let size = cone_tolerance * problem.rows.iter().fold(1.0, |size, row| row.x.abs().max(size));
    for &Cone { normal, friction } in &problem.cones {
        let [load, a, b] = [0, 1, 2].map(|k| problem.rows[normal + k].x);
        let (radius, slip) = (friction * load, [slack[normal + 1], slack[normal + 2]]);
        assert!(length([a, b]) <= radius + size);
        // Friction takes all the power that the cone allows.
        assert!(a * slip[0] + b * slip[1] + radius * length(slip) <= size * (length(slip) + radius));
    }
}

/// Rows of every kind, often more than their rank, some of them repeated or zero.
fn random_box_problem(rng: &mut Pcg64, size: usize, columns: usize, reach: usize) -> Problem {
    let mut problem = Problem::default();
    problem.reset(columns);
    let motion: Vec<f64> = (0..columns).map(|_| signed(rng)).collect();
    let mut entries = Vec::new();
    for index in 0..size {
        match rng.random_range(0..10) {
            0 => entries.clear(),
            1 => {}
            _ => {
                let start = index * columns.saturating_sub(reach) / size;
                entries = (start..columns.min(start + reach)).map(|column| (column, signed(rng))).collect();
            }
        }
        // Stopping the motion meets every unbounded row, so an answer exists.
        let row = Row { offset: product(entries.clone(), &motion), ..FREE };
        let row = match rng.random_range(0..6) {
            0 => row,
            1 => Row { offset: signed(rng), compliance: rng.random_range(0.01..1.0), ..row },
            2 => Row { offset: signed(rng), lower: -rng.random::<f64>(), upper: rng.random(), ..row },
            3 => Row { lower: 0.3, upper: 0.3, ..row },
            _ => Row { offset: row.offset + signed(rng).max(0.0), lower: 0.0, ..row },
        };
        push(&mut problem, row, &entries);
    }
    problem
}

/// Bodies of unit mass and inertia, each with up to four coplanar contacts on the ground or an earlier body.
fn random_contact_problem(rng: &mut Pcg64, bodies: usize) -> Problem {
    let mut problem = Problem::default();
    problem.reset(6 * bodies);
    let motion: Vec<f64> = (0..6 * bodies).map(|_| signed(rng)).collect();
    for body in 0..bodies {
        let other = body.checked_sub(rng.random_range(1..3));
        let frame = Mat3::with_z_axis(Vec3::new(signed(rng), signed(rng), 1.0).direction().unwrap());
        let friction = rng.random_range(0.1..1.2);
        for _ in 0..rng.random_range(1..=4) {
            let point = frame * Vec3::new(signed(rng), signed(rng), -1.0);
            for (k, axis) in [frame.z, frame.x, frame.y].into_iter().enumerate() {
                let side = |body: usize, lever: Vec3, axis: Vec3| {
                    (6 * body..).zip([lever.cross(axis).to_array(), axis.to_array()].concat())
                };
                let mut entries: Vec<_> = side(body, point, axis).collect();
                entries.extend(other.into_iter().flat_map(|other| side(other, point + frame.z * 2.0, -axis)));
                let lower = if k == 0 { 0.0 } else { FREE.lower };
                push(
                    &mut problem,
                    Row { offset: product(entries.clone(), &motion), lower, ..FREE },
                    &entries,
                );
            }
            problem.close_cone(friction);
        }
    }
    problem
}

#[test]
fn box_problems_are_met_from_any_start() {
    let (mut rng, mut solver) = (Pcg64::seed_from_u64(1), Solver::default());
    for _ in 0..1500 {
        let (size, columns, reach) =
            (rng.random_range(0..50), rng.random_range(1..40), rng.random_range(1..40));
        let mut problem = random_box_problem(&mut rng, size, columns, reach);
        assert_eq!(solver.solve(&mut problem, NEGLIGIBLE_SLACK).error, 0.0);
        assert_answered(&problem, 1e-7, 0.0);
        let (image, _) = evaluate(&problem);
        problem.rows.iter_mut().for_each(|row| row.x = signed(&mut rng));
        solver.solve(&mut problem, NEGLIGIBLE_SLACK);
        assert!(evaluate(&problem).0.iter().zip(image).all(|(a, b)| (a - b).abs() < 1e-6));
    }
}

#[test]
fn cones_are_met_and_a_warm_start_takes_one_pass() {
    let (mut rng, mut solver) = (Pcg64::seed_from_u64(2), Solver::default());
    let (mut cold, mut warm, mut hard) = (0, 0, 0);
    for trial in 0..3000 {
        let mut problem = random_contact_problem(&mut rng, 1 + trial % 6);
        let outcome = solver.solve(&mut problem, NEGLIGIBLE_SLACK);
        cold += outcome.iterations;
        // The few that pivoting gives up on say so, and go to the islands' other solver.
        if outcome.error > TOLERANCE {
            hard += 1;
            continue;
        }
        assert_answered(&problem, 1e-7, 3.0 * TOLERANCE);
        warm += solver.solve(&mut problem, NEGLIGIBLE_SLACK).iterations;
    }
    assert!(cold < 5 * 3000 && warm < 3100 && hard < 300, "{cold} passes cold, {warm} warm, {hard} hard");
}

#[test]
fn newton_finds_most_answers_from_those_of_a_near_problem_and_no_wrong_one() {
    let (mut rng, mut solver, mut modes) = (Pcg64::seed_from_u64(3), Solver::default(), Modes::default());
    let (mut found, mut tried) = ([0; 2], [0; 2]);
    for trial in 0..3000 {
        let (kind, size) = (trial % 2, 1 + trial / 2 % 40);
        let mut problem = match kind {
            0 => random_box_problem(&mut rng, size, 50, 12),
            _ => random_contact_problem(&mut rng, 1 + size % 4),
        };
        solver.solve(&mut problem, NEGLIGIBLE_SLACK);
        problem.rows.iter_mut().for_each(|row| row.offset *= 1.001);
        let mut twin = problem.clone();
        tried[kind] += 1;
        if !modes.solve(&mut problem, NEGLIGIBLE_SLACK) {
            assert!(problem.rows.iter().zip(&twin.rows).all(|(row, given)| row.x == given.x));
            continue;
        }
        found[kind] += 1;
        assert_answered(&problem, 1e-8, 1e-8);
        // With friction there may be several answers.
        if kind == 0 {
            solver.solve(&mut twin, NEGLIGIBLE_SLACK);
            assert!(evaluate(&problem).0.iter().zip(evaluate(&twin).0).all(|(a, b)| (a - b).abs() < 1e-6));
        }
    }
    assert!(2 * found[0] > tried[0] && 2 * found[1] > tried[1], "{found:?} of {tried:?}");
}

#[test]
fn contradictions_show_in_the_shortfall() {
    let (mut problem, mut solver) = (Problem::default(), Solver::default());
    problem.reset(2);
    for (column, offset) in [(0, 1.0), (1, 5.0), (0, 3.0)] {
        push(&mut problem, Row { offset, ..FREE }, &[(column, 1.0)]);
    }
    solver.solve(&mut problem, NEGLIGIBLE_SLACK);
    for (shortfall, expected) in solver.shortfall().iter().zip([1.0, 0.0, -1.0]) {
        assert!((shortfall - expected).abs() < 1e-4);
    }
}
