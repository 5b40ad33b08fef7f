//! Products of exponentials `Π exp(z_k f_k)`, with their first two derivatives along a path.

use crate::real::Real;
use crate::spatial::{Mat3, Pose, Twist, Vec3};

/// A constant twist, prepared so that its exponential costs one sine and cosine and no division.
#[derive(Clone, Copy, Debug)]
pub struct Screw<T = f64> {
    pub twist: Twist<T>,
    /// The unit axis of rotation, or zero.
    axis: Vec3<T>,
    half_rate: T,
    /// The linear part along the axis.
    along: Vec3<T>,
    /// The linear part across the axis, over the rate of rotation.
    across: Vec3<T>,
}

impl Screw {
    pub fn new(twist: Twist) -> Self {
        let rate = twist.angular.norm();
        if rate < 1e-100 {
            return Self { twist, axis: Vec3::ZERO, half_rate: 0.0, along: twist.linear, across: Vec3::ZERO };
        }
        let axis = twist.angular * (1.0 / rate);
        let across = axis.cross(twist.linear).cross(axis);
        Self {
            twist,
            axis,
            half_rate: 0.5 * rate,
            along: twist.linear - across,
            across: across * (1.0 / rate),
        }
    }

    #[inline(always)]
    pub fn turns(&self) -> bool {
        self.half_rate != 0.0
    }
}

impl<T: Real> Screw<T> {
    /// A screw for each lane.
    #[inline(always)]
    pub fn gather<'a>(screw: impl Fn(usize) -> &'a Screw + Copy) -> Self {
        Self {
            twist: Twist::new(
                gather_vector(|lane| &screw(lane).twist.angular),
                gather_vector(|lane| &screw(lane).twist.linear),
            ),
            axis: gather_vector(|lane| &screw(lane).axis),
            half_rate: T::gather(|lane| screw(lane).half_rate),
            along: gather_vector(|lane| &screw(lane).along),
            across: gather_vector(|lane| &screw(lane).across),
        }
    }

    /// `exp(twist · amount)`.
    #[inline(always)]
    pub fn exp(&self, amount: T) -> Pose<T> {
        // Half angles keep `1 − cos` accurate where `across` is huge because the screw hardly turns.
        let (half_sine, half_cosine) = (self.half_rate * amount).sine_cosine();
        let twice = half_sine + half_sine;
        let (sine, versine) = (twice * half_cosine, twice * half_sine);
        let translation = self.along * amount + self.across * sine + self.axis.cross(self.across) * versine;
        Pose::new(Self::rotation(self.axis, sine, versine), translation)
    }

    /// Rodrigues' formula for a unit axis, from the sine of the angle and one minus its cosine.
    #[inline(always)]
    pub fn rotation(axis: Vec3<T>, sine: T, versine: T) -> Mat3<T> {
        let (s, v) = (axis * sine, axis * versine);
        let (xx, yy, zz) = (v.x * axis.x, v.y * axis.y, v.z * axis.z);
        let (xy, xz, yz) = (v.x * axis.y, v.x * axis.z, v.y * axis.z);
        Mat3 {
            x: Vec3::new(T::ONE - (yy + zz), xy + s.z, xz - s.y),
            y: Vec3::new(xy - s.z, T::ONE - (xx + zz), yz + s.x),
            z: Vec3::new(xz + s.y, yz - s.x, T::ONE - (xx + yy)),
        }
    }
}

#[inline(always)]
fn gather_vector<'a, T: Real>(vector: impl Fn(usize) -> &'a Vec3) -> Vec3<T> {
    Vec3::new(
        T::gather(|lane| vector(lane).x),
        T::gather(|lane| vector(lane).y),
        T::gather(|lane| vector(lane).z),
    )
}

/// A pose for each lane.
#[inline(always)]
pub(super) fn gather_pose<'a, T: Real>(pose: impl Fn(usize) -> &'a Pose + Copy) -> Pose<T> {
    let rotation = Mat3 {
        x: gather_vector(|lane| &pose(lane).rotation.x),
        y: gather_vector(|lane| &pose(lane).rotation.y),
        z: gather_vector(|lane| &pose(lane).rotation.z),
    };
    Pose::new(rotation, gather_vector(|lane| &pose(lane).translation))
}

/// A product of moving poses, built from the last factor to the first.
///
/// This is the Jacobian and Hessian recursion of Lee and Terzopoulos (*Spline Joints for Multibody
/// Dynamics*, eqs. 27-31), contracted with a velocity and run backwards, so that each factor costs one
/// adjoint however many coordinates there are. Twists are in the frame that the whole product leads to.
#[derive(Clone, Copy, Debug)]
pub struct Product<T = f64> {
    pub pose: Pose<T>,
    pub velocity: Twist<T>,
    /// The derivative of `velocity` along the path.
    pub bias: Twist<T>,
}

impl<T: Real> Product<T> {
    pub const IDENTITY: Self = Self { pose: Pose::IDENTITY, velocity: Twist::ZERO, bias: Twist::ZERO };

    /// The single factor `exp(screw · f)`, given `f` and its first two derivatives along the path.
    #[inline(always)]
    pub fn of(screw: &Screw<T>, [value, rate, acceleration]: [T; 3]) -> Self {
        Self { pose: screw.exp(value), velocity: screw.twist * rate, bias: screw.twist * acceleration }
    }

    /// A twist of the next factor to be prepended, in the final frame.
    #[inline(always)]
    pub fn carry(&self, twist: Twist<T>) -> Twist<T> {
        self.pose.inverse_adjoint(twist)
    }

    /// Adds the motion of the next factor, which has been carried to the final frame. The bracket is the
    /// change of that carrying as the later factors move.
    #[inline(always)]
    pub fn add_motion(&mut self, velocity: Twist<T>, bias: Twist<T>) {
        self.bias += bias + velocity.bracket(self.velocity);
        self.velocity += velocity;
    }

    /// Prepends `exp(screw · f)`. The result times `∂f/∂q` is the factor's share of a Jacobian column.
    #[inline(always)]
    pub fn prepend(&mut self, screw: &Screw<T>, [value, rate, acceleration]: [T; 3]) -> Twist<T> {
        let carried = self.carry(screw.twist);
        self.add_motion(carried * rate, carried * acceleration);
        self.pose = screw.exp(value) * self.pose;
        carried
    }

    /// [`Self::prepend`] for a pure translation, which is much cheaper.
    #[inline(always)]
    pub fn prepend_slide(&mut self, direction: Vec3<T>, [value, rate, acceleration]: [T; 3]) -> Twist<T> {
        let carried = Twist::translation(self.pose.rotation.transpose_times(direction));
        self.add_motion(carried * rate, carried * acceleration);
        self.pose.translation += direction * value;
        carried
    }
}
