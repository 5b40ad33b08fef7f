//! The forces on a skeleton besides gravity, the joints' dampers, contacts and closures.
//!
//! An element gives measures of the motion, and a law for each. Every method, the derivatives and the energy take it
//! from the registry below, by static dispatch.

mod actuator;
mod bushing;
mod friction;
mod hunt_crossley;
mod joint_spring;
mod law;
mod ligament;
mod limit_force;
mod loads;
mod motor;
mod muscle;
mod passive_torque;
mod routed;
mod servo;
mod soft_contact;
mod spring;
mod stop;
mod tether;
mod thruster;
mod triad;

pub use actuator::Actuator;
pub use bushing::Bushing;
pub use friction::Friction;
pub use hunt_crossley::{HuntCrossley, Smoothing};
pub use joint_spring::JointSpring;
pub use law::{Gradient, Law, Measure, Quantity, Role, Scene, Sink, Stage};
pub use ligament::Ligament;
pub use limit_force::LimitForce;
pub use loads::{Forces, Loads, Power, potential_energy};
pub use motor::Motor;
pub use muscle::Muscle;
pub use passive_torque::PassiveTorque;
pub use routed::first_buried;
pub use servo::{Filter, Servo};
pub use soft_contact::SoftContact;
pub use spring::Spring;
pub use stop::Stop;
pub use tether::Tether;
pub use thruster::Thruster;

use crate::model::{Model, Setpoints, Welds};
use crate::real::Real;

pub trait Element {
    /// Whether it counts in `forward_dynamics` and `inverse_dynamics`, and not only in a run.
    const PASSIVE: bool;
    /// Whether it reads the links' frames.
    const ON_BODIES: bool;
    /// Whether rollouts may share it in vector lanes.
    const IN_LANES: bool = true;

    /// Gives its measures and laws to the `sink`. `index` is its place among its kind.
    fn act<T: Real>(&self, index: usize, scene: &Scene<T>, sink: &mut impl Sink<T>);

    /// Whether only an implicit method can honour it.
    fn is_rigid(&self) -> bool {
        false
    }

    /// Brings its entries of `z` back into their range after a step.
    fn confine(&self, _: &Setpoints, _z: &mut [f64]) {}

    /// Moves all the links and sites that it names onto the welded model. If it cannot, no body is welded.
    fn weld(&mut self, _: &Welds) -> bool {
        !Self::ON_BODIES
    }
}

/// A kind of part that a run can leave out.
pub struct Part {
    /// As `ignore` takes it.
    pub name: &'static str,
    /// For a message about those that a method cannot honour.
    pub description: &'static str,
    /// Whether the model has one that only an implicit method can honour.
    pub is_rigid: fn(&Model) -> bool,
    pub remove: fn(&mut Model),
}

macro_rules! elements {
    ($($name:ident: $kind:ty => $description:literal,)+) => {
        /// A model's elements, by kind.
        #[derive(Clone, Debug, Default)]
        pub struct Elements {
            $(pub $name: Vec<$kind>,)+
        }

        impl Elements {
            pub const PARTS: &[Part] = &[$(Part {
                name: stringify!($name),
                description: $description,
                is_rigid: |model| model.elements.$name.iter().any(Element::is_rigid),
                remove: |model| model.elements.$name.clear(),
            },)+];

            /// Lets all elements act or, if `passive`, only those that are so.
            #[inline(always)]
            pub fn act<T: Real>(&self, passive: bool, scene: &Scene<T>, sink: &mut impl Sink<T>) {
                $(if <$kind>::PASSIVE || !passive {
                    for (index, element) in self.$name.iter().enumerate() {
                        element.act(index, scene, sink);
                    }
                })+
            }

            /// Whether any of those that [`Self::act`] would ask reads the links' frames.
            #[inline(always)]
            pub fn on_bodies(&self, passive: bool) -> bool {
                $((<$kind>::ON_BODIES && (<$kind>::PASSIVE || !passive) && !self.$name.is_empty()))||+
            }

            pub fn any_passive(&self) -> bool {
                $((<$kind>::PASSIVE && !self.$name.is_empty()))||+
            }

            pub fn fit_lanes(&self) -> bool {
                $((<$kind>::IN_LANES || self.$name.is_empty()))&&+
            }

            pub fn weld(&mut self, welds: &Welds) -> bool {
                $(self.$name.iter_mut().all(|element| element.weld(welds)))&&+
            }

            pub fn count(&self) -> usize {
                0 $(+ self.$name.len())+
            }

            pub fn confine(&self, setpoints: &Setpoints, z: &mut [f64]) {
                $(self.$name.iter().for_each(|element| element.confine(setpoints, z));)+
            }
        }
    };
}

elements! {
    joint_springs: JointSpring => "joint springs",
    passive_torques: PassiveTorque => "passive torques",
    limit_forces: LimitForce => "limit forces",
    limits: Stop => "hard joint limits",
    friction: Friction => "joints with dry friction",
    springs: Spring => "springs between bodies",
    tethers: Tether => "tethers",
    bushings: Bushing => "bushings",
    motors: Motor => "motors",
    actuators: Actuator => "actuators",
    servos: Servo => "servos",
    thrusters: Thruster => "thrusters",
    muscles: Muscle => "muscles",
    ligaments: Ligament => "ligaments",
    // These must stay last, since the number of their measures changes.
    soft_contacts: SoftContact => "soft contacts",
}
