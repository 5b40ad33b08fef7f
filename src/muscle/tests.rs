use std::sync::Arc;

use super::{Activation, Band, Curves, Elasticity, Hill};
use crate::spline::{Function, Interpolation};

fn spline(x: &[f64], y: &[f64]) -> Function {
    Function::spline(x, y, Interpolation::Natural).unwrap()
}

/// Each model, with and without damping and a rigid tendon.
fn muscles() -> Vec<Hill> {
    let millard = Curves::millard(
        [0.4441, 0.73, 1.8123, 0.8616, 0.0],
        [0.0, 0.25, 5.0, 0.15, 0.0, 1.4, 0.6, 0.9],
        [0.0, 0.7, 0.2, 2.0 / 0.7, 0.75],
        [0.049, 1.375 / 0.049, 2.0 / 3.0, 0.5],
    );
    let bell = spline(&[0.4, 0.7, 1.0, 1.4, 1.8], &[0.0, 0.8, 1.0, 0.5, 0.0]);
    let models = [
        millard.unwrap(),
        Curves::thelen([0.04, 0.6, 0.45, 5.0, 0.25, 1.4, 0.95]).unwrap(),
        Curves::de_groote([0.049, 0.6, 1.0, 0.1]),
        Curves::schutte(bell, None, spline(&[0.0, 0.01, 0.03], &[0.0, 0.2, 0.9])),
        Curves::mujoco([0.5, 1.6, 1.2, 1.0, 0.3, 1.3, 0.4]),
    ];
    let mut all = Vec::new();
    for curves in models.map(Arc::new) {
        let switch = curves.switch;
        let activation =
            Activation { rise: 0.01, fall: 0.04, switch, least: 0.0, range: [0.0, 1.0], initial: 0.0 };
        for (damping, rigid) in [(0.0, false), (0.1, false), (0.1, true)] {
            let mut muscle =
                Hill::new(Arc::clone(&curves), activation, [1000.0, 0.1, 0.2]).pennate(0.3, 1.47);
            (muscle.damping, muscle.rigid) = (damping, rigid || curves.shortest < 0.0);
            all.push(muscle);
        }
    }
    all
}

fn slope(function: impl Fn(f64) -> f64, x: f64, step: f64) -> f64 {
    (function(x + step) - function(x - step)) / (2.0 * step)
}

#[test]
fn a_stage_solves_backward_euler_and_knows_its_slopes() {
    for muscle in muscles() {
        for (time, start, command) in [(1e-3, 0.1, 0.9), (5e-3, 0.8, 0.2), (0.1, 0.3, 0.35)] {
            let a = muscle.activation.after(time, [start; 2], command);
            assert!((a - start - time * muscle.activation.rate(a, command)).abs() < 1e-11);
            for (length, rate) in [(0.271, -0.2), (0.303, 0.1), (0.342, 0.3)] {
                let fibre = muscle.equilibrium(start, length - time * rate, 0.0).fibre_length;
                let at = |length, rate| muscle.stage(time, a, [fibre; 2], length, rate);
                // The slopes are those where the search last looked, so it starts from its answer, as in a stage's last solve.
                let pull = muscle.stage(time, a, [fibre, at(length, rate).fibre_length], length, rate);
                let by_length = slope(|x| at(x, rate).tension.force, length, 1e-6);
                let by_rate = slope(|x| at(length, x).tension.force, rate, 1e-6);
                assert!((pull.tension.by_length - by_length).abs() < 1e-3 * (by_length.abs() + 100.0));
                assert!((pull.tension.by_rate - by_rate).abs() < 1e-3 * (by_rate.abs() + 1.0));
                if !muscle.rigid {
                    let moved = time * muscle.pull(a, pull.fibre_length, length, rate).fibre_rate;
                    assert!((pull.fibre_length - fibre - moved).abs() < 1e-8);
                }
            }
        }
    }
}

#[test]
fn every_stage_has_an_answer() {
    for muscle in muscles() {
        for a in [0.0, 1e-9, 1.0] {
            for length in [0.0, 0.15, 0.2, 0.21, 0.3, 0.5, 1e3] {
                for (time, fibre) in [(1e-6, 0.1), (1e-2, -0.1), (1e-2, 0.1), (1.0, 3.0)] {
                    let pull = muscle.stage(time, a, [fibre; 2], length, -3.0);
                    let numbers = [pull.fibre_length, pull.tension.by_length, pull.tension.by_rate];
                    assert!(numbers.iter().all(|x| x.is_finite()) && pull.tension.force >= 0.0);
                    if !muscle.rigid {
                        let held = muscle.pull(a, pull.fibre_length, length, 0.0).tension.force;
                        assert!((held - pull.tension.force).abs() < 1e-2 + 1e-6 * held);
                    }
                }
            }
        }
    }
}

#[test]
fn passive_tension_is_the_slope_of_the_energy() {
    for muscle in muscles() {
        let energy = |length| muscle.energy(muscle.equilibrium(0.0, length, 0.0).fibre_length, length);
        for length in [0.28, 0.31, 0.35, 0.39] {
            let tension = muscle.equilibrium(0.0, length, 0.0).tension.force;
            assert!((slope(energy, length, 1e-6) - tension).abs() < 1e-5 * (tension + 1.0));
        }
    }
    for elasticity in
        [Elasticity::Linear(3e3), Elasticity::OfStrain(spline(&[0.0, 0.1, 0.2], &[0.0, 9.0, 40.0]))]
    {
        let band = Band::new(0.1, elasticity, 5.0);
        for length in [0.05, 0.105, 0.115, 0.2] {
            let tension = band.tension(0.0, length, 0.0).force;
            assert!((slope(|x| band.energy(x), length, 1e-6) - tension).abs() < 1e-6);
        }
    }
}
