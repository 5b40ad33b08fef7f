//! The pose of every link, and the axes of every joint.

use super::HingeTurns;
use crate::apart;
use crate::joint::Kind;
use crate::model::{Link, Model, Path, Site};
use crate::real::Real;
use crate::spatial::{Mat3, Pose, Quat, SpatialInertia, Sym3, Twist, Vec3, Wrench};

/// A link's place. Vectors are in world axes.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Frame<T = f64> {
    pub rotation: Mat3<T>,
    pub origin: Vec3<T>,
    /// From the parent's origin to this one.
    pub offset: Vec3<T>,
    /// From the origin to the centre of mass.
    pub com: Vec3<T>,
}

impl<T: Real> Frame<T> {
    /// The link's inertia about its centre of mass, in world axes.
    #[inline(always)]
    pub fn central_inertia(&self, link: &Link) -> Sym3<T> {
        let u = self.rotation * link.moment_axes[0].lift();
        let w = self.rotation * link.moment_axes[1].lift();
        let (sum, least) = (Sym3::outer(u, u) + Sym3::outer(w, w), T::of(link.least_moment));
        Sym3 { xx: sum.xx + least, yy: sum.yy + least, zz: sum.zz + least, ..sum }
    }

    /// The momentum of the link when it moves with `twist`, about its centre of mass.
    #[inline(always)]
    pub fn momentum(&self, link: &Link, twist: Twist<T>) -> Wrench<T> {
        let spin = self.rotation * (link.inertia.lift() * self.rotation.transpose_times(twist.angular));
        Wrench::new(spin, twist.velocity_at(self.com) * T::of(link.mass))
    }

    /// The link's inertia about its origin, in world axes.
    #[inline(always)]
    pub fn spatial_inertia(&self, link: &Link) -> SpatialInertia<T> {
        SpatialInertia::rigid(T::of(link.mass), self.com, self.central_inertia(link))
    }
}

#[derive(Clone, Debug)]
pub struct Frames<T = f64> {
    /// One for each link, then the world's.
    pub links: Vec<Frame<T>>,
    /// For each entry of `v`, the twist that it gives its link relative to the parent.
    pub axes: Vec<Twist<T>>,
    turns: HingeTurns<T>,
}

impl<T: Real> Frames<T> {
    pub fn new(model: &Model) -> Self {
        let world =
            Frame { rotation: Mat3::IDENTITY, origin: Vec3::ZERO, offset: Vec3::ZERO, com: Vec3::ZERO };
        Self {
            links: model.per_link(world),
            axes: vec![Twist::ZERO; model.nv],
            turns: HingeTurns::new(model),
        }
    }

    /// The frames at `q`.
    pub fn at(model: &Model, q: &[T]) -> Self {
        let mut frames = Self::new(model);
        frames.place(model, q);
        frames
    }

    pub fn place(&mut self, model: &Model, q: &[T]) {
        apart!(T, {
            self.turn_hinges(model, q);
            for (index, link) in model.swept() {
                if link.path != Path::General || !self.place_stack(index, link, q) {
                    self.place_turned(index, link, q, &[T::ZERO; 6]);
                }
            }
        })
    }

    /// Places a link if its joint is a series of hinges and sliders, and says whether it is.
    #[inline(always)]
    fn place_stack(&mut self, index: usize, link: &Link, q: &[T]) -> bool {
        let (base, origin) = self.placement(link);
        let Some(Pose { rotation, translation }) =
            link.kind.place_stack(base.rotation, &q[link.q..], &mut self.axes[link.freedoms()])
        else {
            return false;
        };
        let offset = base.translation + translation;
        self.links[index] =
            Frame { rotation, origin: origin + offset, offset, com: rotation * link.com.lift() };
        true
    }

    /// Finds the sine and cosine of every hinge's angle.
    #[inline(always)]
    pub fn turn_hinges(&mut self, model: &Model, q: &[T]) {
        self.turns.update(model, q);
    }

    /// Places one link, after its parent. `rates` start at the joint's own velocity coordinates.
    ///
    /// Returns `dS/dt · rates` in world axes.
    #[inline(always)]
    pub fn place_link(&mut self, index: usize, link: &Link, q: &[T], rates: &[T]) -> Twist<T> {
        if link.path == Path::Hinge {
            self.turns.update_one(link, q);
        }
        self.place_turned(index, link, q, rates)
    }

    /// [`Self::place_link`] after [`Self::turn_hinges`].
    #[inline(always)]
    pub fn place_turned(&mut self, index: usize, link: &Link, q: &[T], rates: &[T]) -> Twist<T> {
        if link.path == Path::Hinge {
            self.place_hinge(index, link);
            return Twist::ZERO;
        }
        self.place_other(index, link, q, rates)
    }

    /// [`Self::place_turned`] for a link with [`Path::Hinge`].
    #[inline(always)]
    pub fn place_hinge(&mut self, index: usize, link: &Link) -> Frame<T> {
        let (Pose { rotation: base, translation: offset }, origin) = self.placement(link);
        let (sine, cosine) = self.turns.of(link);
        // The linear part stays zero.
        self.axes[link.v].angular = base.z;
        let rotation = base.turned(sine, cosine);
        let frame = Frame { rotation, origin: origin + offset, offset, com: rotation * link.com.lift() };
        self.links[index] = frame;
        frame
    }

    /// [`Self::place_link`] for a link of any other path.
    #[inline(always)]
    pub fn place_other(&mut self, index: usize, link: &Link, q: &[T], rates: &[T]) -> Twist<T> {
        let (Pose { rotation: base, translation: mut offset }, origin) = self.placement(link);
        let (axes, mut bias) = (&mut self.axes[link.freedoms()], Twist::ZERO);
        let rotation;
        if let Kind::Fixed = *link.kind {
            rotation = base;
        } else if link.path == Path::General {
            let motion = link.kind.motion(&q[link.q..], rates);
            rotation = base * motion.pose.rotation;
            offset += base * motion.pose.translation;
            for (axis, column) in axes.iter_mut().zip(&motion.columns) {
                *axis = rotation * *column;
            }
            bias = rotation * motion.bias;
        } else {
            let free = link.path == Path::Free;
            rotation = base * Quat::from_slice(&q[link.q + if free { 3 } else { 0 }..]).matrix();
            let columns = rotation.columns();
            for k in 0..3 {
                axes[k] = Twist::rotation(columns[k]);
            }
            if free {
                offset += base * Vec3::from_slice(&q[link.q..]);
                for k in 0..3 {
                    axes[3 + k] = Twist::translation(columns[k]);
                }
            }
        }
        self.links[index] =
            Frame { rotation, origin: origin + offset, offset, com: rotation * link.com.lift() };
        bias
    }

    /// The frame that a link's joint moves from, in world axes and from the parent's origin; and that origin.
    #[inline(always)]
    fn placement(&self, link: &Link) -> (Pose<T>, Vec3<T>) {
        let Frame { rotation, origin, .. } = &self.links[link.parent];
        let base = match link.aligned {
            Some([x, y, z]) => {
                Mat3 { x: *rotation.column(x), y: *rotation.column(y), z: *rotation.column(z) }
            }
            None => *rotation * link.placement.rotation.lift(),
        };
        (Pose::new(base, *rotation * link.placement.translation.lift()), *origin)
    }

    /// The twist of a link relative to its parent. `v` is the whole vector.
    #[inline(always)]
    pub fn joint_twist(&self, link: &Link, v: &[T]) -> Twist<T> {
        if link.path == Path::Hinge {
            return Twist::rotation(self.axes[link.v].angular * v[link.v]);
        }
        let mut twist = Twist::ZERO;
        for freedom in link.freedoms() {
            twist += self.axes[freedom] * v[freedom];
        }
        twist
    }

    /// The twist of every link at the velocity `v`.
    #[inline(always)]
    pub fn twists(&self, model: &Model, v: &[T], twists: &mut [Twist<T>]) {
        twists[model.world()] = Twist::ZERO;
        for (index, link) in model.swept() {
            twists[index] =
                twists[link.parent].motion_at(self.links[index].offset) + self.joint_twist(link, v);
        }
    }

    /// The pose of a site in the world.
    #[inline(always)]
    pub fn pose(&self, site: &Site) -> Pose<T> {
        let frame = &self.links[site.link];
        Pose::new(frame.rotation, frame.origin) * site.pose.lift()
    }

    /// The pose of each tethered body in the world.
    pub fn tether_poses(&self, model: &Model) -> Vec<Pose<T>> {
        model.elements.tethers.iter().map(|tether| self.pose(&tether.site)).collect()
    }

    /// From the origin of a site's link to the site, in world axes.
    #[inline(always)]
    pub fn lever(&self, site: &Site) -> Vec3<T> {
        self.links[site.link].rotation * site.pose.translation.lift()
    }
}
