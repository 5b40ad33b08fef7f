use super::Dynamics;
use super::articulated::Articulated;
use crate::element::Loads;
use crate::model::random::Random;

#[test]
fn the_kernels_in_local_and_in_world_axes_agree() {
    for seed in 0..40 {
        let mut random = Random::new(seed);
        let model = random.model(12);
        let (nv, q) = (model.nv, model.random_position(seed));
        let (v, torques) = (random.numbers(nv, 2.0), random.numbers(nv, 2.0));
        let wrenches = [(model.body_sites[3], random.twist(5.0))];
        let loads = Loads { torques: &torques, wrenches: &wrenches, passive: None };
        let (mut local, mut world) = (vec![0.0; nv], vec![0.0; nv]);
        Dynamics::new(&model).forward(&model, &q, &v, &loads, &mut world);
        let mut kernel = Articulated::new(&model);
        // The second call meets what the first left.
        for _ in 0..2 {
            kernel.compute(&model, &q, &v, &loads, &mut local);
            assert!(local.iter().zip(&world).all(|(a, b)| (a - b).abs() < 1e-10), "seed {seed}");
        }
    }
}
