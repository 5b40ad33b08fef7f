use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::Arc;

use super::{Input, Method, Series, Settings, Simulation};
use crate::model::Model;
use crate::model::random::Random;

fn start(model: &Arc<Model>, method: Method, dt: f64, q: &[f64], v: &[f64]) -> Simulation {
    Simulation::new(Arc::clone(model), Settings { method, dt, tolerance: None }, [q, v, &[]]).unwrap()
}

fn push(simulation: &mut Simulation, torques: &[f64], steps: u32) {
    let input = Input { torques: Some(Series { rows: torques, width: torques.len() }), ..Input::default() };
    simulation.run(&input, steps.into(), |_| Ok(()), &mut |_| Ok(())).unwrap();
}

fn run(model: &Arc<Model>, method: Method, q: &[f64], v: &[f64], duration: f64, steps: u32) -> Simulation {
    let mut simulation = start(model, method, duration / f64::from(steps), q, v);
    push(&mut simulation, &vec![0.1; model.nv], steps);
    simulation
}

#[test]
fn each_method_converges_at_its_order() {
    for seed in 0..4 {
        let mut random = Random::new(seed);
        let model = Arc::new(random.model(7));
        let (q, v) = (model.random_position(seed), random.numbers(model.nv, 1.0));
        let exact = run(&model, Method::Rk4, &q, &v, 0.2, 800);
        for (method, order) in [
            (Method::Euler, 1),
            (Method::Implicit, 1),
            (Method::Conserving, 2),
            (Method::Sdirk2, 2),
            (Method::Rk4, 4),
        ] {
            let [coarse, fine] = [50, 100].map(|steps| {
                let mut error = vec![0.0; model.nv];
                model.difference(
                    &exact.state().q,
                    &run(&model, method, &q, &v, 0.2, steps).state().q,
                    &mut error,
                );
                error.iter().map(|entry| entry * entry).sum::<f64>().sqrt()
            });
            let measured = (coarse / fine).log2();
            assert!(
                (measured - f64::from(order)).abs() < 0.3,
                "seed {seed}: {method:?} has order {measured}"
            );
        }
    }
}

#[test]
fn a_calm_scene_pays_for_one_solve_a_step() {
    let mut random = Random::new(7);
    let model = Arc::new(random.model(10));
    let simulation =
        run(&model, Method::Implicit, &model.random_position(7), &random.numbers(model.nv, 1.0), 0.5, 500);
    assert!((500..=502).contains(&simulation.report().solves), "{} solves", simulation.report().solves);
}

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

/// The system's allocator, counting each thread's calls.
struct Counting;

// SAFETY: every call is passed on unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn stepping_does_not_allocate_even_when_steps_are_split() {
    let mut random = Random::new(3);
    let model = Arc::new(random.model(10));
    let (q, v, torques) = (model.random_position(3), random.numbers(model.nv, 2.0), vec![0.0; model.nv]);
    for (method, dt) in Method::ALL.into_iter().zip([0.5, 0.5, 0.5, 1e-3, 1e-3]) {
        let mut simulation = start(&model, method, dt, &q, &v);
        // A first run says what there is to warn of, and messages do allocate.
        let start = simulation.snapshot().unwrap();
        push(&mut simulation, &torques, 13);
        simulation.restore(&start);
        push(&mut simulation, &torques, 3);
        let before = ALLOCATIONS.get();
        push(&mut simulation, &torques, 10);
        assert!(before > 0 && ALLOCATIONS.get() == before, "{method:?} allocated");
    }
}
