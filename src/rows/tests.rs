use super::{End, Group, Islands, Row, Rows, Source, System, UNBOUNDED};
use crate::error::Error;
use crate::kinematics::Frames;
use crate::model::Model;
use crate::model::random::Random;
use crate::spatial::{SpatialInertia, Twist, Wrench};
use crate::tree::Tree;

/// A factored random forest that moves at random.
struct Scene {
    model: Model,
    frames: Frames,
    tree: Tree,
    blocks: Vec<SpatialInertia>,
    twists: Vec<Twist>,
    rates: Vec<f64>,
}

impl Scene {
    fn new(random: &mut Random, count: usize) -> Self {
        let model = random.model(count);
        let (frames, mut tree) = (Frames::at(&model, &model.random_position(1)), Tree::new(&model));
        let mut blocks = model.per_link(SpatialInertia::ZERO);
        for (index, link) in model.links.iter().enumerate() {
            blocks[index] = frames.links[index].spatial_inertia(link);
        }
        tree.factor_mass(&model, &frames);
        let (rates, mut twists) = (random.numbers(model.nv, 1.0), model.per_link(Twist::ZERO));
        frames.twists(&model, &rates, &mut twists);
        Self { model, frames, tree, blocks, twists, rates }
    }

    fn system(&self) -> System<'_> {
        let Self { model, frames, tree, blocks, twists, rates } = self;
        System { model, frames, tree, blocks, twists, rates }
    }

    /// Adds a group of copies of `row` with random sides, on ends of any kind that may repeat.
    fn push(&self, random: &mut Random, rows: &mut Rows, [ends, count]: [usize; 2], row: Row) {
        let mut end = || {
            let link = random.between(0.0, self.model.world() as f64 + 1.0) as usize;
            if link < self.model.world() && random.between(0.0, 1.0) < 0.3 {
                End::Joint(link)
            } else {
                End::Link(link)
            }
        };
        let ends: Vec<End> = (0..ends).map(|_| end()).collect();
        let sides = |_| (row, ends.iter().map(|_| random.twist(1.0)).collect::<Vec<_>>());
        rows.push(Source::Loop(0), ends.iter().copied(), (0..count).map(sides));
    }

    /// Checks the response against a solve of the whole tree. Returns whether each row meets its condition.
    #[must_use]
    fn is_met(&self, islands: &Islands, rows: &Rows, tolerance: f64) -> bool {
        let model = &self.model;
        let (mut wrenches, mut rates) = (model.per_link(Wrench::ZERO), vec![0.0; model.nv]);
        let mut twists = model.per_link(Twist::ZERO);
        rows.groups.iter().for_each(|group| rows.load(model, group, 1.0, &mut wrenches, &mut rates));
        self.tree.solve(model, &self.frames, &mut wrenches, &mut rates, &mut twists);
        assert!(rates.iter().zip(&islands.rates).all(|(a, b)| (a - b).abs() < tolerance));
        let moves =
            |group: &&Group| rows.ends(group).iter().any(|end| islands.island_of(end.link()).is_some());
        rows.groups.iter().filter(moves).all(|group| {
            let slack = |k: usize| {
                let rate = |twists, rates| rows.rate(model, group, k, twists, rates);
                rows.rows[group.rows.start + k].value
                    + rate(&self.twists, &self.rates)
                    + rate(&twists, &rates)
            };
            rows.is_met(group, slack, tolerance, 1e-3)
        })
    }
}

#[test]
fn rows_on_any_ends_are_met() {
    for seed in 0..40 {
        let mut random = Random::new(seed);
        let (scene, mut rows) = (Scene::new(&mut random, 20), Rows::default());
        for ends in 1..9 {
            let bounds = [if ends % 2 == 0 { 0.0 } else { f64::NEG_INFINITY }, f64::INFINITY];
            scene.push(
                &mut random,
                &mut rows,
                [ends, 1 + ends % 6],
                Row { compliance: 0.01, bounds, ..Row::rigid(0.1) },
            );
        }
        let mut islands = Islands::new(&scene.model);
        islands.solve(&scene.system(), &mut rows, |_| true, &mut || Ok(())).unwrap();
        assert!(scene.is_met(&islands, &rows, 1e-7), "seed {seed}");
        for group in &rows.groups {
            let mut ids = rows.ends(group).iter().filter_map(|end| islands.island_of(end.link()));
            let first = ids.next();
            assert!(ids.all(|id| Some(id) == first));
        }
    }
}

/// The rates that pivoting or the sparse solver gives, if they meet the rows.
fn rates_by(pivots: bool, scene: &Scene, rows: &Rows, tolerance: f64) -> Option<Vec<f64>> {
    let (mut islands, mut rows) = (Islands::new(&scene.model), rows.clone());
    islands.solvers.pivots = Some(pivots);
    islands.solve(&scene.system(), &mut rows, |_| true, &mut || Ok(())).unwrap();
    assert!(islands.unmet.is_empty() && islands.worst_error().0 <= 1e-3);
    scene.is_met(&islands, &rows, tolerance).then_some(islands.rates)
}

/// The largest difference in a rate between the sparse solver, which must meet the rows, and pivoting, if that does.
fn disagreement(scene: &Scene, rows: &Rows, tolerance: f64) -> Option<f64> {
    let sparse = rates_by(false, scene, rows, tolerance).expect("the sparse solver missed a row");
    let exact = rates_by(true, scene, rows, tolerance)?;
    Some(exact.iter().zip(sparse).fold(0.0, |largest, (a, b)| (a - b).abs().max(largest)))
}

#[test]
fn the_sparse_solver_meets_redundant_equations_as_pivoting_does() {
    let mut compared = 0;
    for seed in 0..60 {
        let mut random = Random::new(seed);
        let (scene, mut rows) = (Scene::new(&mut random, 25), Rows::default());
        for index in 0..3 * seed as usize % 40 {
            // Standing still meets every rigid row.
            let compliance = if index % 4 == 0 { 10f64.powf(random.between(-9.0, 3.0)) } else { 0.0 };
            scene.push(
                &mut random,
                &mut rows,
                [1 + index % 4, 1 + index % 5],
                Row { compliance, ..Row::rigid(0.0) },
            );
        }
        // Pivoting's regularization hides a direction in which rows are all but redundant. It is then no judge.
        if let Some(apart) = disagreement(&scene, &rows, 1e-7) {
            assert!(apart < 1e-5, "seed {seed}: {apart}");
            compared += 1;
        }
    }
    assert!(compared >= 57, "{compared} of 60");
}

#[test]
fn the_sparse_solver_meets_bounds_as_pivoting_does() {
    for seed in 0..60 {
        let mut random = Random::new(seed);
        let (scene, mut rows) = (Scene::new(&mut random, 25), Rows::default());
        for index in 0..30 {
            let bounds = [UNBOUNDED, [0.0, f64::INFINITY], [-0.3, 0.2]][index % 3];
            let value = if index % 3 == 0 { 0.0 } else { random.between(0.0, 0.5) };
            scene.push(
                &mut random,
                &mut rows,
                [1 + index % 4, 1 + index % 2],
                Row { bounds, ..Row::rigid(value) },
            );
        }
        let apart = disagreement(&scene, &rows, 1e-7).expect("pivoting missed a row");
        assert!(apart < 1e-5, "seed {seed}: {apart}");
    }
}

#[test]
fn both_solvers_name_the_rows_that_contradict_each_other() {
    let mut random = Random::new(3);
    let (scene, mut rows) = (Scene::new(&mut random, 25), Rows::default());
    let freedom = |k: usize| End::on_freedom(&scene.model, k, 1.0);
    for (k, value) in [(0, 1.0), (1, 1.0), (0, 2.0)] {
        rows.push(Source::Coupling(k), [freedom(k).0], [(Row::rigid(value), [freedom(k).1])]);
    }
    for (pivots, lower) in [(true, f64::NEG_INFINITY), (false, f64::NEG_INFINITY), (true, 0.0), (false, 0.0)]
    {
        let (mut islands, mut rows) = (Islands::new(&scene.model), rows.clone());
        (islands.solvers.pivots, rows.rows[0].bounds[0]) = (Some(pivots), lower);
        islands.solve(&scene.system(), &mut rows, |_| true, &mut || Ok(())).unwrap();
        assert_eq!(islands.unmet, [0, 2]);
    }
}

#[test]
fn a_long_solve_can_be_stopped() {
    let mut random = Random::new(0);
    let (scene, mut rows) = (Scene::new(&mut random, 60), Rows::default());
    (0..2000).for_each(|_| {
        scene.push(&mut random, &mut rows, [2, 3], Row { compliance: 0.01, ..Row::rigid(0.1) })
    });
    let stopped = Islands::new(&scene.model)
        .solve(&scene.system(), &mut rows, |_| true, &mut || Err(Error::Interrupted));
    assert_eq!(stopped, Err(Error::Interrupted));
}
