use super::{Mat3, Vec3};

#[test]
fn the_turn_between_two_rotations_is_exact_at_every_size() {
    let from = Mat3::exp(Vec3::new(0.3, -1.1, 0.7));
    for axis in [Vec3::X, Vec3::Z, Vec3::new(0.6, -0.48, 0.64)] {
        for angle in [0.0, 1e-9, 1e-3, 0.342, 0.344, 1.0, 3.12, 3.135] {
            let turn = from.turn_to(&(Mat3::exp(axis * angle) * from));
            assert!((turn - axis * angle).norm() < 2e-15, "{angle} about {axis:?} gave {turn:?}");
        }
    }
}
