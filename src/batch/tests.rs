use std::sync::Arc;

use super::{Cases, Paths, Query, Rollouts, Rows, Threads, Width};
use crate::error::Error;
use crate::fail;
use crate::model::Model;
use crate::model::random::Random;
use crate::step::{Input, Method, Series, Settings};

const COUNT: usize = 11;

fn states(random: &mut Random, model: &Model) -> (Vec<f64>, Vec<f64>) {
    let q = (0..COUNT).flat_map(|seed| model.random_position(seed as u64)).collect();
    (q, random.numbers(COUNT * model.nv, 2.0))
}

fn require_equal_in_every_width(compute: impl Fn(Width) -> Vec<f64>) {
    let bits = |width| compute(width).into_iter().map(f64::to_bits).collect::<Vec<_>>();
    let scalar = bits(Width::One);
    for width in Width::available().skip(1) {
        assert!(bits(width) == scalar, "{width:?} differs");
    }
}

#[test]
fn queries_in_lanes_equal_scalar_ones() {
    let mut random = Random::new(1);
    let model = random.model(12);
    let ((q, v), nv, site) = (states(&mut random, &model), model.nv, model.body_sites[0]);
    let (given, wrench) = (random.numbers(nv, 5.0), random.numbers(6 * COUNT, 5.0));
    let cases = Cases {
        q: Rows::new(&q, model.nq),
        v: Rows::new(&v, nv),
        given: Rows::new(&given, nv),
        wrenches: &[(site, Rows::new(&wrench, 6))],
    };
    for (query, size) in [
        (Query::BodyPoses, 16 * 12),
        (Query::CenterOfMass, 3),
        (Query::Jacobian(&site), 6 * nv),
        (Query::MassMatrix, nv * nv),
        (Query::Forward { passive: true }, nv),
        (Query::Inverse { passive: true }, nv),
    ] {
        require_equal_in_every_width(|width| {
            let mut answers = vec![0.0; COUNT * size];
            query
                .answer_all(&model, &cases, (&mut answers, size), (Threads(Some(1)), width), &mut |_| Ok(()))
                .unwrap();
            answers
        });
    }
}

#[test]
fn rollouts_in_lanes_equal_scalar_ones_though_one_diverges() {
    let (mut random, steps) = (Random::new(2), 20);
    let model = Arc::new(random.model(8));
    let (q, v) = states(&mut random, &model);
    let mut torques = random.numbers(COUNT * steps * model.nv, 1.0);
    torques[(3 * steps + 5) * model.nv] = 1e200;
    for method in [Method::Euler, Method::Rk4, Method::Implicit, Method::Sdirk2] {
        let (q, v) = (Rows::new(&q, model.nq), Rows::new(&v, model.nv));
        let torques = Rows::new(&torques, steps * model.nv);
        let rollouts = Rollouts {
            varied: None,
            model: &model,
            settings: Settings { method, dt: 0.005, tolerance: None },
            steps,
            starts: [q, v, Rows::new(&[], 0)],
            input: &|index| Input {
                torques: Some(Series { rows: torques.get(index), width: model.nv }),
                ..Input::default()
            },
            record: &[],
            first_number: 0,
            kept: &[],
        };
        require_equal_in_every_width(|width| {
            let ([mut q, mut v], mut ok) =
                ([model.nq, model.nv].map(|size| vec![0.0; COUNT * (steps + 1) * size]), [false; COUNT]);
            let paths = Paths { states: [&mut q, &mut v, &mut []], outputs: &mut [], ok: &mut ok };
            rollouts.run(paths, (Threads(Some(1)), width), &mut |_| Ok(())).unwrap();
            assert_eq!(ok, std::array::from_fn(|index| index != 3));
            [q, v].concat()
        });
    }
}

#[test]
fn the_first_failure_is_reported_whichever_thread_meets_it() {
    let fill = |_: &mut (), index: usize, _: &mut [f64]| match index {
        40 => {
            std::thread::sleep(std::time::Duration::from_millis(20));
            fail!(Input, "early")
        }
        41.. => fail!(Input, "late"),
        _ => Ok(()),
    };
    let result = Threads(Some(4)).fill(&mut [0.0; 100], [1, 1 << 20], &mut |_| Ok(()), || (), fill);
    assert_eq!(result, Err(Error::Input("early".into())));
}
