use parry3d_f64::math::{Pose as ParryPose, Rotation};
use parry3d_f64::shape::{Capsule, SharedShape};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

use super::*;
use crate::shape::{Geometry, Mesh};
use crate::spatial::{Mat3, Quat};

const SURFACE: Surface =
    Surface { sticking: 1.0, sliding: 1.0, restitution: 0.0, twisting: 0.0, rolling: 0.0 };

fn random_vector(rng: &mut Pcg64, size: f64) -> Vec3 {
    Vec3::from_slice(&[(); 3].map(|()| rng.random_range(-size..size)))
}

fn hull(corners: Vec<Vec3>) -> Geometry {
    Geometry::Mesh(Mesh::new(corners, Vec::new()).unwrap().into())
}

fn prism(sides: usize, radius: f64, half_length: f64) -> Geometry {
    let corner = |k: usize| Mat3::exp(Vec3::Z * (std::f64::consts::TAU * k as f64 / sides as f64)).x * radius;
    hull((0..sides).flat_map(|k| [-half_length, half_length].map(|z| corner(k) + Vec3::Z * z)).collect())
}

/// A shape, and the same as one of parry's.
fn random_shape(rng: &mut Pcg64, kind: usize) -> (Geometry, SharedShape) {
    let [radius, half_length, depth] = [(); 3].map(|()| rng.random_range(0.03..0.1));
    match kind {
        0 => (Geometry::Sphere { radius }, SharedShape::ball(radius)),
        1 => {
            (Geometry::Capsule { radius, half_length }, SharedShape::new(Capsule::new_z(half_length, radius)))
        }
        2 => {
            let upright = ParryPose::from_rotation(Rotation::from_rotation_x(std::f64::consts::FRAC_PI_2));
            let twin = SharedShape::compound(vec![(upright, SharedShape::cylinder(half_length, radius))]);
            (Geometry::Cylinder { radius, half_length }, twin)
        }
        3 => (
            Geometry::Box { half_size: Vec3::new(radius, half_length, depth) },
            SharedShape::cuboid(radius, half_length, depth),
        ),
        _ => {
            let corners: Vec<Vec3> = (0..20).map(|_| random_vector(rng, radius)).collect();
            let twin = SharedShape::convex_hull(&corners.iter().copied().map(to_parry).collect::<Vec<_>>());
            (hull(corners), twin.unwrap())
        }
    }
}

fn scene_of(geometries: impl IntoIterator<Item = Geometry>) -> Scene {
    let collider = |(link, geometry)| {
        let shape = Shape {
            geometry,
            pose: Pose::IDENTITY,
            density: 1.0,
            surface: SURFACE,
            collide: true,
            softness: None,
        };
        Collider::new(&shape, link, link, &Pose::IDENTITY)
    };
    Scene::new(geometries.into_iter().enumerate().map(collider).collect())
}

fn detect(detector: &mut Detector, scene: &Scene, poses: &[Pose], margin: f64) -> Vec<Contact> {
    let mut contacts = Vec::new();
    detector.detect(scene, |link| poses[link], &vec![margin; poses.len()], |_| true, &mut contacts).unwrap();
    contacts
}

fn parry_pose(pose: &Pose) -> ParryPose {
    let rotation = Rotation::from_array(Quat::from_matrix(&pose.rotation).to_array());
    ParryPose::from_parts(to_parry(pose.translation), rotation)
}

#[test]
fn touches_lie_on_both_shapes_and_hold_the_least_gap() {
    let mut rng = Pcg64::seed_from_u64(1);
    for trial in 0..5000 {
        let ((a, twin_a), (b, twin_b)) =
            (random_shape(&mut rng, trial % 5), random_shape(&mut rng, trial / 5 % 5));
        let mut poses = [0.0, 1.0].map(|x| Pose::new(Mat3::exp(random_vector(&mut rng, 3.0)), Vec3::X * x));
        let query = |poses: &[Pose; 2]| {
            let [first, second] = poses.each_ref().map(parry_pose);
            parry3d_f64::query::contact(&first, &*twin_a, &second, &*twin_b, 2.0).unwrap().unwrap()
        };
        let (apart, gap) = (query(&poses), [1e-4, 0.0, -1e-4][trial % 3]);
        poses[1].translation -= crate::shape::from_parry(apart.normal1) * (apart.dist - gap);
        // Corners that are pushed together overlap by less than the push.
        let gap = if gap < 0.0 { query(&poses).dist } else { gap };
        let scene = scene_of([a, b]);
        let contacts = detect(&mut Detector::default(), &scene, &poses, 1e-3);
        let least = contacts.iter().fold(f64::INFINITY, |least, contact| contact.touch.gap.min(least));
        assert!((least - gap).abs() < 5e-5, "trial {trial}: gap {least}, not {gap}");
        for Contact { colliders, touch } in contacts {
            for (collider, point) in colliders.into_iter().zip([touch.point, touch.far_point()]) {
                let link = scene.colliders[collider].link;
                let off = [&twin_a, &twin_b][link].distance_to_point(
                    &parry_pose(&poses[link]),
                    to_parry(point),
                    true,
                );
                assert!(off < 1e-3, "trial {trial}: a point is {off} from its shape");
            }
        }
    }
}

#[test]
fn flat_faces_are_held_all_round() {
    let flat = |kind: usize, radius: f64| match kind {
        0 => Geometry::Box { half_size: Vec3::new(radius, radius, 0.05) },
        1 => Geometry::Cylinder { radius, half_length: 0.05 },
        2 => prism(32, radius, 0.05),
        _ => Geometry::Plane,
    };
    let mut rng = Pcg64::seed_from_u64(2);
    for trial in 0..480 {
        let (below, above) = (trial % 4, trial / 4 % 3);
        let world = Pose::new(Mat3::exp(random_vector(&mut rng, 2.0)), random_vector(&mut rng, 1.0));
        let turn = Mat3::exp(Vec3::Z * if trial < 48 { 0.0 } else { rng.random_range(0.0..6.0) });
        let poses = [world, world * Pose::new(turn, Vec3::Z * if below == 3 { 0.05 } else { 0.1 })];
        let scene = scene_of([flat(below, [0.1, 0.5][trial / 12 % 2]), flat(above, 0.1)]);
        let contacts = detect(&mut Detector::default(), &scene, &poses, 1e-3);
        for Contact { touch, .. } in &contacts {
            assert!(
                touch.gap.abs() < 1e-12 && touch.normal.cross(world.rotation.z).norm() < 1e-12,
                "trial {trial}"
            );
        }
        for k in 0..12 {
            let outward = world.rotation * Mat3::exp(Vec3::Z * (0.52 * k as f64)).x;
            assert!(
                contacts.iter().any(|c| (c.touch.point - world.translation).dot(outward) > 0.07),
                "trial {trial}"
            );
        }
    }
}

#[test]
fn rods_side_by_side_touch_at_both_ends() {
    let rod = |kind: usize| match kind {
        0 => Geometry::Capsule { radius: 0.05, half_length: 0.2 },
        1 => Geometry::Cylinder { radius: 0.05, half_length: 0.2 },
        2 => Geometry::Box { half_size: Vec3::new(0.05, 0.05, 0.2) },
        _ => prism(4, 0.05, 0.2),
    };
    for (a, b) in (0..4).flat_map(|a| [(a, 0), (a, 1)]) {
        let poses = [Pose::IDENTITY, Pose::from_translation(Vec3::new(0.1, 0.0, 0.1))];
        let contacts = detect(&mut Detector::default(), &scene_of([rod(a), rod(b)]), &poses, 1e-3);
        for end in [-0.1, 0.2] {
            let at_end = |c: &Contact| (c.touch.point - Vec3::new(0.05, 0.0, end)).norm() < 1e-4;
            assert!(
                contacts.iter().any(|c| at_end(c) && c.touch.gap.abs() < 1e-6),
                "{a} and {b}: {contacts:?}"
            );
        }
    }
}

#[test]
fn the_broad_phase_finds_every_pair_whatever_it_remembers() {
    let mut rng = Pcg64::seed_from_u64(3);
    let scene = scene_of((0..200).map(|_| Geometry::Sphere { radius: 0.1 }));
    let mut poses: Vec<Pose> =
        (0..200).map(|_| Pose::from_translation(random_vector(&mut rng, 0.8))).collect();
    let mut detector = Detector::default();
    for _ in 0..30 {
        poses.iter_mut().for_each(|pose| pose.translation += random_vector(&mut rng, 0.005));
        let near = |&[a, b]: &[usize; 2]| (poses[a].translation - poses[b].translation).norm() <= 0.2;
        let expected: Vec<_> =
            (0..200).flat_map(|a| (a + 1..200).map(move |b| [a, b])).filter(near).collect();
        let found: Vec<_> = detect(&mut detector, &scene, &poses, 0.0).iter().map(|c| c.colliders).collect();
        assert_eq!(found, expected);
    }
}
