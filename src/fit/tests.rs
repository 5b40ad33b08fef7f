//! The exact Jacobians against finite differences, and whole fits against known answers.

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

use super::fitter::unit_bases;
use super::normal::Normal;
use super::twist_map::TwistMap;
use super::*;
use crate::error::Error;
use crate::spatial::Vec3;

const METRIC: Metric = Metric { length_scale: 0.3, center: Vec3::new(0.1, -0.2, 0.05) };

fn twist(random: &mut Pcg64, size: f64) -> Twist {
    Twist::from_slice(&[0; 6].map(|_| random.random_range(-size..size)))
}

fn path(q: &Coordinates) -> Pose {
    let (u, v) = (std::f64::consts::TAU * q[0], q[1]);
    Pose::exp(Twist::from_slice(&[
        0.9 * u.sin(),
        0.5 * v,
        0.8 * u.cos(),
        0.2 * u.cos() * v,
        0.3 * u.sin(),
        v * v,
    ]))
}

/// The linear term of the normal equations is the slope of their cost, along random moves of the controls.
fn assert_exact_slope<S: Shape>(shape: &S, unknowns: usize, build: impl Fn(&S) -> Normal) {
    let mut random = Pcg64::seed_from_u64(2);
    let normal = build(shape);
    for _ in 0..5 {
        let step: Vec<f64> = (0..unknowns).map(|_| random.random_range(-1e-6..1e-6)).collect();
        let back: Vec<f64> = step.iter().map(|x| -x).collect();
        let predicted = normal.cost_after(&step) - normal.cost_after(&back);
        let actual = build(&shape.moved(&step).unwrap()).cost - build(&shape.moved(&back).unwrap()).cost;
        assert!((predicted - actual).abs() < 1e-6 * actual.abs(), "{predicted} against {actual}");
    }
}

fn assert_exact_slopes<S: Shape>(spans: &[usize], periodic: bool) {
    let shape = S::near(unit_bases(spans.iter().copied(), periodic).unwrap(), path).unwrap();
    let unknowns = 6 * shape.bases().iter().map(|basis| basis.count()).product::<usize>();
    assert_exact_slope(&shape, unknowns, |shape| {
        let (mut normal, mut random) = (shape.empty_normal(), Pcg64::seed_from_u64(3));
        for _ in 0..20 {
            let q = [random.random(), random.random(), 0.0];
            shape.add_pose(&mut normal, &q, &(path(&q) * Pose::exp(twist(&mut random, 0.4))), 0.7, &METRIC);
        }
        normal
    });
    for penalty in [Penalty::Jerk, Penalty::Hessian] {
        assert_exact_slope(&shape, unknowns, |shape| shape.roughness(penalty, &METRIC));
    }
}

#[test]
fn jacobians_are_exact() {
    assert_exact_slopes::<CurveShape>(&[5], false);
    assert_exact_slopes::<CurveShape>(&[4], true);
    assert_exact_slopes::<CurveShape>(&[11], true);
    assert_exact_slopes::<SurfaceShape>(&[3, 2], false);
}

#[test]
fn the_right_jacobian_is_the_derivative_of_the_exponential() {
    let mut random = Pcg64::seed_from_u64(4);
    for size in [0.0001, 0.05, 0.08, 1.5] {
        let (z, change) = (twist(&mut random, size) + Twist::translation(Vec3::X), twist(&mut random, 1.0));
        let numeric = (Pose::exp(z - change * 1e-5).inverse() * Pose::exp(z + change * 1e-5)).log() * 0.5e5;
        assert!(METRIC.norm(TwistMap::right_jacobian(z) * change - numeric) < 1e-8);
        assert!(METRIC.norm(TwistMap::right_jacobian_inverse(z) * numeric - change) < 1e-8);
    }
}

#[test]
fn the_hessian_penalty_sums_the_joint_hessian_over_the_knots() {
    let shape = CurveShape::near(unit_bases([6], false).unwrap(), path).unwrap();
    let sum: f64 =
        (0..=6).map(|k| METRIC.squared(shape.curve.jet(f64::from(k) / 6.0 * (1.0 - 1e-14)).bias)).sum();
    assert!((shape.roughness(Penalty::Hessian, &METRIC).cost / (sum / 6.0) - 1.0).abs() < 1e-10);
}

fn hinge_samples() -> Vec<Sample> {
    let [parent, child] = [5, 6].map(|seed| Pose::exp(twist(&mut Pcg64::seed_from_u64(seed), 0.1)));
    let pose = |k: u32| parent * Pose::exp(Twist::rotation(Vec3::Z * (f64::from(k * 7 % 41) / 20.0))) * child;
    (0..41).map(|k| Sample::new(pose(k), [0.0; 3])).collect()
}

#[test]
fn a_curve_and_both_baselines_reproduce_a_hinge() {
    let samples = hinge_samples();
    let (fitted, unit) = fit_curve(samples.clone(), &Options::default(), &mut |_| Ok(())).unwrap();
    assert_eq!(unit, Some(Unit::Radians));
    assert!((fitted.shape.curve.basis().domain()[1] - 2.0).abs() < 1e-8);
    assert!(fitted.samples.iter().all(|sample| METRIC.norm(sample.residual) < 1e-8));
    for is_hinge in [true, false] {
        let joint = Baseline::fit(&samples, is_hinge, METRIC, &mut |_| Ok(())).unwrap();
        assert!(samples.iter().all(|sample| METRIC.norm(joint.residual(&sample.pose)) < 1e-8));
    }
}

#[test]
fn a_fit_stops_at_whichever_poll_asks_it_to() {
    for allowed in [0, 7, 100] {
        let mut polls = 0;
        let mut poll = |_| {
            polls += 1;
            if polls == allowed + 1 { Err(Error::Interrupted) } else { Ok(()) }
        };
        assert_eq!(
            fit_curve(hinge_samples(), &Options::default(), &mut poll).err(),
            Some(Error::Interrupted)
        );
    }
}
