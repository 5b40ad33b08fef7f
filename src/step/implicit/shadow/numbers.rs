//! The model's parameters as variables.

use crate::derivatives::moved::Moved;
use crate::derivatives::tape::{Var, constant, linear, values};
use crate::model::{Link, Model};
use crate::real::Real;
use crate::spatial::{Mat3, Sym3, Vec3};
use crate::step::implicit::inertia::Rod;

/// In its link's frame.
#[derive(Clone, Copy, Debug)]
pub struct Body {
    pub mass: Var,
    pub com: Vec3<Var>,
    pub inertia: Sym3<Var>,
    /// The axis and the moment of its rod, if it is slender.
    pub rod: Option<(Vec3<Var>, Var)>,
}

#[derive(Clone, Debug)]
pub struct Numbers {
    /// If not, all are constants.
    pub is_varied: bool,
    /// By link.
    pub bodies: Vec<Body>,
    /// By entry of `v`. The first two are what is added to the model's own values, which elements read.
    pub more_stiffness: Vec<Var>,
    pub more_friction: Vec<Var>,
    pub damping: Vec<Var>,
    pub armature: Vec<Var>,
    /// By entry of `q`.
    pub rest: Vec<Var>,
    /// The greatest force, the optimal length and the slack length of each muscle.
    pub muscles: Vec<[Var; 3]>,
    /// What is added to the static friction of each shape: those of the world, then those of each body.
    pub more_grip: Vec<Var>,
}

impl Numbers {
    pub fn new(model: &Model) -> Self {
        let body = |(index, link): (usize, &Link)| Body {
            mass: Var::of(link.mass),
            com: link.com.lift(),
            inertia: link.inertia.lift(),
            rod: Rod::<f64>::of((index, link)).map(|rod| (rod.axis.lift(), Var::of(rod.moment))),
        };
        let shapes =
            model.world_shapes.len() + model.bodies.iter().map(|body| body.shapes.len()).sum::<usize>();
        Self {
            is_varied: false,
            bodies: model.links.iter().enumerate().map(body).collect(),
            more_stiffness: vec![Var::ZERO; model.nv],
            more_friction: vec![Var::ZERO; model.nv],
            damping: constant(&model.damping).collect(),
            armature: constant(&model.armature).collect(),
            rest: constant(&model.setpoints.rest).collect(),
            muscles: model.elements.muscles.iter().map(|muscle| muscle.sizes().map(Var::of)).collect(),
            more_grip: vec![Var::ZERO; shapes],
        }
    }

    /// Makes them variables of the tape that is recording.
    pub fn vary(&mut self) {
        let Self {
            bodies, more_stiffness, more_friction, damping, armature, rest, muscles, more_grip, ..
        } = self;
        let lists = [more_stiffness, more_friction, damping, armature, rest, more_grip].into_iter().flatten();
        let of_bodies = bodies.iter_mut().flat_map(|Body { mass, com, inertia: i, .. }| {
            [
                mass, &mut com.x, &mut com.y, &mut com.z, &mut i.xx, &mut i.xy, &mut i.xz, &mut i.yy,
                &mut i.yz, &mut i.zz,
            ]
        });
        lists.chain(of_bodies).chain(muscles.as_flattened_mut()).for_each(|own| *own = Var::new(own.value));
        for body in bodies {
            body.rod = body.rod.map(|(axis, moment)| rod_of(&body.inertia, values(axis), moment.value));
        }
        self.is_varied = true;
    }

    /// The angular momentum of a link that turns at `rate`, in world axes.
    #[inline(never)]
    pub fn spin(&self, link: usize, moved: &Moved, rate: Vec3<Var>) -> Vec3<Var> {
        let (own, rotation, known) = (&self.bodies[link].inertia, moved.rotations[link], values(rate));
        let inertia = plain(own).rotated(&rotation).full();
        let momentum = inertia * known;
        let (by_rate, by_turn) =
            ((inertia, rate), (inertia * Mat3::skew(known) - Mat3::skew(momentum), moved.turns[link]));
        if !self.is_varied {
            return linear(momentum, [by_rate, by_turn]);
        }
        let (Mat3 { x, y, z }, w) = (rotation, rotation.transpose_times(known));
        let by_moments = Mat3 { x: x * w.x, y: y * w.y, z: z * w.z };
        let by_products = Mat3 { x: x * w.y + y * w.x, y: x * w.z + z * w.x, z: y * w.z + z * w.y };
        let (moments, products) = (Vec3::new(own.xx, own.yy, own.zz), Vec3::new(own.xy, own.xz, own.yz));
        linear(momentum, [by_rate, by_turn, (by_moments, moments), (by_products, products)])
    }
}

#[inline(always)]
fn plain(inertia: &Sym3<Var>) -> Sym3 {
    let Sym3 { xx, xy, xz, yy, yz, zz } = *inertia;
    Sym3 { xx: xx.value, xy: xy.value, xz: xz.value, yy: yy.value, yz: yz.value, zz: zz.value }
}

/// How a rod moves with the `inertia`: it lies along the axis of the least moment, and has the middle one less twice
/// that. Where the two larger moments are equal, the middle one has a corner, and gets the mean of their slopes.
fn rod_of(inertia: &Sym3<Var>, axis: Vec3, moment: f64) -> (Vec3<Var>, Var) {
    let (moments, axes) = plain(inertia).eigen();
    let between = |a: Vec3, b: Vec3| a.lift().dot(*inertia * b.lift()).at(0.0);
    let mut middle = between(axes.y, axes.y);
    if moments.z - moments.y <= 1e-9 * moments.z {
        middle = (middle + between(axes.z, axes.z)).times(0.5);
    }
    let tilt = |other: Vec3, own: f64| other.lift() * between(other, axis).times(1.0 / (moments.x - own));
    (
        axis.lift() + tilt(axes.y, moments.y) + tilt(axes.z, moments.z),
        (middle - between(axis, axis).times(2.0)).at(moment),
    )
}
