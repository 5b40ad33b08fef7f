use super::Derivatives;
use super::dual::{Dual, hold, vary};
use crate::element::Loads;
use crate::minimal::Dynamics;
use crate::model::random::Random;
use crate::real::Real;

#[test]
fn derivatives_equal_dual_numbers_through_the_forward_dynamics() {
    for seed in 0..10 {
        let mut random = Random::new(seed);
        let (model, mut matrices) = (random.model(9), Vec::new());
        let (nv, q) = (model.nv, model.random_position(seed));
        let (v, torques) = (random.numbers(nv, 2.0), random.numbers(nv, 2.0));
        matrices.resize(3 * nv * nv, 0.0);
        Derivatives::new(&model).compute(&model, &q, &v, &torques, &mut matrices);

        let mut dynamics = Dynamics::<Dual>::new(&model);
        for (which, column) in (0..3).flat_map(|which| (0..nv).map(move |column| (which, column))) {
            let mut inputs = [&q, &v, &torques].map(|values| {
                let mut duals = vec![Dual::ZERO; values.len()];
                hold(values, &mut duals);
                duals
            });
            let block = model.block_of_freedom(column);
            match which {
                0 => vary(block.chart, column - block.v, &mut inputs[0][block.q..]),
                _ => inputs[which][column].slope = 1.0,
            }
            let (mut a, loads) =
                (vec![Dual::ZERO; nv], Loads { torques: &inputs[2], wrenches: &[], passive: None });
            dynamics.forward(&model, &inputs[0], &inputs[1], &loads, &mut a);
            for row in 0..nv {
                let error = matrices[(which * nv + row) * nv + column] - a[row].slope;
                assert!(
                    error.abs() < 1e-9,
                    "seed {seed}, matrix {which}, entry ({row}, {column}): off by {error}"
                );
            }
        }
    }
}
