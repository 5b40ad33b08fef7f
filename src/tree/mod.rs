//! The linear-time factorization of a tree, in null-space form.
//!
//! Each link has a symmetric block `A` and a wrench `b`; each joint has a symmetric block `K` and torques `t`.
//! The solution minimises `Σ ½ VᵀA V − bᵀV + ½ uᵀK u − tᵀu` over the joint rates `u`, with the links' twists
//! `V = X V_parent + S u`. With inertias for `A`, this is the articulated-body algorithm. With springs and
//! dampers added, it is the system of Hernández et al., whose body-to-body blocks reduce to `K`;
//! [`crate::maximal::multiplier`] solves that system as they wrote it.

mod axes;
mod carried;

pub use carried::carried_inertia;

use self::axes::{ANY, FREE, TURNS, along, each, parts};
use crate::apart;
use crate::kinematics::Frames;
use crate::model::{Link, Model, Path};
use crate::real::Real;
use crate::spatial::{SpatialInertia, Sym3, Twist, Wrench};

/// One over a pivot, or NaN if it is round-off beside the `size` of the inertia that it is taken from.
#[inline(always)]
pub fn inverse_pivot<T: Real>(pivot: T, size: T) -> T {
    size.times(1e-15).if_below(pivot, T::ONE / pivot, T::of(f64::NAN))
}

/// One coordinate's share of its joint's factor `SᵀA S + K = L D Lᵀ`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Pivot<T> {
    /// This coordinate's column of `A S L⁻ᵀ D⁻¹`.
    pub gain: Wrench<T>,
    /// Its entry of `D⁻¹`.
    pub inverse: T,
    /// Its row of `L`, left of the diagonal.
    pub lower: [T; 5],
}

/// A row of a joint's block `K`: the diagonal entry, then the two to its left.
pub type JointRow<T = f64> = [T; 3];

/// Adds a symmetric matrix to the three rows that start `rows`.
#[inline(always)]
pub fn add_joint_block(rows: &mut [JointRow], block: Sym3) {
    rows[0][0] += block.xx;
    rows[1][0] += block.yy;
    rows[1][1] += block.xy;
    rows[2][0] += block.zz;
    rows[2][1] += block.yz;
    rows[2][2] += block.xz;
}

#[derive(Clone, Debug)]
pub struct Tree<T = f64> {
    /// `A` for each link. Factoring adds what the link's descendants pass to it.
    pub blocks: Vec<SpatialInertia<T>>,
    /// `K`, by entry of `v`. An infinite diagonal entry holds its coordinate at zero. It starts as
    /// [`Model::joint_inertia`], and factoring leaves it as it is.
    pub joint_rows: Vec<JointRow<T>>,
    pub pivots: Vec<Pivot<T>>,
}

impl<T: Real> Tree<T> {
    pub fn new(model: &Model) -> Self {
        Self {
            blocks: model.per_link(SpatialInertia::ZERO),
            joint_rows: model
                .joint_inertia
                .iter()
                .map(|&inertia| [T::of(inertia), T::ZERO, T::ZERO])
                .collect(),
            pivots: vec![Pivot { gain: Wrench::ZERO, inverse: T::ZERO, lower: [T::ZERO; 5] }; model.nv],
        }
    }

    /// Factors the mass matrix, plus whatever `joint_rows` holds.
    pub fn factor_mass(&mut self, model: &Model, frames: &Frames<T>) {
        apart!(T, {
            for (index, link) in model.links.iter().enumerate() {
                self.blocks[index] = frames.links[index].spatial_inertia(link);
            }
        });
        self.factor(model, frames);
    }

    /// Factors `blocks` and `joint_rows`.
    pub fn factor(&mut self, model: &Model, frames: &Frames<T>) {
        apart!(T, {
            for (index, link) in model.swept().rev() {
                self.eliminate(model, frames, index, link);
            }
        })
    }

    /// Factors `blocks` and `joint_rows`, and solves like [`Self::solve`] in the same sweep.
    pub fn factor_and_solve(
        &mut self,
        model: &Model,
        frames: &Frames<T>,
        wrenches: &mut [Wrench<T>],
        rates: &mut [T],
        twists: &mut [Twist<T>],
    ) {
        apart!(T, {
            for (index, link) in model.swept().rev() {
                self.eliminate(model, frames, index, link);
                self.pass_up(frames, index, link, wrenches, rates);
            }
            self.pass_down(model, frames, model.sweep.iter().copied(), rates, twists);
        })
    }

    /// `rates` come in as the torques `t` and leave as `u`.
    ///
    /// `wrenches` come in as `b` and leave with what the descendants pass up added, so that the wrench of
    /// a parent on its child is `blocks[child] * twists[child] - wrenches[child]`.
    pub fn solve(
        &self,
        model: &Model,
        frames: &Frames<T>,
        wrenches: &mut [Wrench<T>],
        rates: &mut [T],
        twists: &mut [Twist<T>],
    ) {
        self.solve_part(model, frames, model.sweep.iter().copied(), wrenches, rates, twists);
    }

    /// [`Self::solve`] on `links` alone, which are whole trees with their parents first.
    pub fn solve_part(
        &self,
        model: &Model,
        frames: &Frames<T>,
        links: impl DoubleEndedIterator<Item = usize> + Clone,
        wrenches: &mut [Wrench<T>],
        rates: &mut [T],
        twists: &mut [Twist<T>],
    ) {
        apart!(T, {
            for index in links.clone().rev() {
                self.pass_up(frames, index, &model.links[index], wrenches, rates);
            }
            self.pass_down(model, frames, links, rates, twists);
        })
    }

    /// The inertia that a coordinate meets while the later ones of its joint are held: NaN if there is none.
    pub fn pivot(&self, freedom: usize) -> T {
        T::ONE / self.pivots[freedom].inverse
    }

    /// Factors a link's joint, and adds to the parent's block what the joint does not let go.
    #[inline(always)]
    fn eliminate(&mut self, model: &Model, frames: &Frames<T>, index: usize, link: &Link) {
        match link.path {
            Path::Hinge => self.factor_joint::<TURNS>(model, frames, index, link, 1),
            Path::Ball => self.factor_joint::<TURNS>(model, frames, index, link, 3),
            Path::Free => self.factor_joint::<FREE>(model, frames, index, link, 6),
            Path::General => self.factor_joint::<ANY>(model, frames, index, link, link.nv),
        }
    }

    /// Passes up `A − A S (SᵀA S + K)⁻¹ SᵀA`.
    #[inline(always)]
    fn factor_joint<const AXES: u8>(
        &mut self,
        model: &Model,
        frames: &Frames<T>,
        index: usize,
        link: &Link,
        count: usize,
    ) {
        let (block, first) = (&self.blocks[index], link.v);
        let (axes, rows) = (&frames.axes[first..first + count], &self.joint_rows[first..first + count]);
        let pivots = &mut self.pivots[first..first + count];
        let mut forces = [Wrench::ZERO; 6];
        each::<AXES>(
            count,
            #[inline(always)]
            |i| {
                let mut force = match parts::<AXES>(i) {
                    [true, true] => *block * axes[i],
                    [true, false] => block.times_rotation(axes[i].angular),
                    [false, _] => Wrench::new(block.mixed * axes[i].linear, block.linear * axes[i].linear),
                };
                // Row `i` of `SᵀA S + K`, which turns into that of `L D`.
                let mut row = [T::ZERO; 6];
                for j in 0..i + 1 {
                    row[j] = along(parts::<AXES>(j), axes[j], force);
                    if i - j < 3 {
                        row[j] += rows[i][i - j];
                    }
                }
                for j in 0..i {
                    for k in 0..j {
                        let overlap = row[k] * pivots[j].lower[k];
                        row[j] -= overlap;
                    }
                    pivots[i].lower[j] = row[j] * pivots[j].inverse;
                    let explained = row[j] * pivots[i].lower[j];
                    row[i] -= explained;
                    force -= pivots[j].gain * row[j];
                }
                let size = match parts::<AXES>(i) {
                    [true, true] => {
                        block.angular.trace() * axes[i].angular.norm_squared()
                            + block.linear.trace() * axes[i].linear.norm_squared()
                    }
                    [true, false] => block.angular.trace(),
                    [false, _] => block.linear.trace(),
                };
                pivots[i].inverse = inverse_pivot(row[i], size);
                pivots[i].gain = force * pivots[i].inverse;
                forces[i] = force;
            },
        );
        if link.parent == model.world() {
            return;
        }
        // Shifting first lets most of the work go on while the divisions are under way.
        let offset = frames.links[index].offset;
        let mut sum = self.blocks[link.parent] + block.moved_from(offset);
        for i in 0..count {
            let force = forces[i].force_from(offset);
            sum -= SpatialInertia::outer(force * pivots[i].inverse, force);
        }
        self.blocks[link.parent] = sum;
    }

    /// One link's part of the sweep from the leaves: its `rates` become `L⁻¹(t + Sᵀb)`, and its parent
    /// takes the rest of its wrench.
    #[inline(always)]
    pub fn pass_up(
        &self,
        frames: &Frames<T>,
        index: usize,
        link: &Link,
        wrenches: &mut [Wrench<T>],
        rates: &mut [T],
    ) {
        let passed = match link.path {
            Path::Hinge => self.reduce::<TURNS>(frames, link.v, 1, wrenches[index], rates),
            Path::Ball => self.reduce::<TURNS>(frames, link.v, 3, wrenches[index], rates),
            Path::Free => self.reduce::<FREE>(frames, link.v, 6, wrenches[index], rates),
            Path::General => self.reduce::<ANY>(frames, link.v, link.nv, wrenches[index], rates),
        };
        wrenches[link.parent] += passed.force_from(frames.links[index].offset);
    }

    /// Leaves `L⁻¹(t + Sᵀb)` in `rates`, and returns the part of `b` that the joint does not let go.
    #[inline(always)]
    fn reduce<const AXES: u8>(
        &self,
        frames: &Frames<T>,
        first: usize,
        count: usize,
        wrench: Wrench<T>,
        rates: &mut [T],
    ) -> Wrench<T> {
        let span = first..first + count;
        let (axes, pivots, rates) =
            (&frames.axes[span.clone()], &self.pivots[span.clone()], &mut rates[span]);
        let mut passed = wrench;
        each::<AXES>(
            count,
            #[inline(always)]
            |i| {
                let mut torque = rates[i] + along(parts::<AXES>(i), axes[i], wrench);
                for j in 0..i {
                    torque -= pivots[i].lower[j] * rates[j];
                }
                rates[i] = torque;
                passed -= pivots[i].gain * torque;
            },
        );
        passed
    }

    /// The sweep from the roots, which finishes what [`Self::pass_up`] began.
    #[inline(always)]
    fn pass_down(
        &self,
        model: &Model,
        frames: &Frames<T>,
        links: impl Iterator<Item = usize>,
        rates: &mut [T],
        twists: &mut [Twist<T>],
    ) {
        twists[model.world()] = Twist::ZERO;
        for index in links {
            let link = &model.links[index];
            let carried = twists[link.parent].motion_at(frames.links[index].offset);
            twists[index] = match link.path {
                Path::Hinge => self.expand::<TURNS>(frames, link.v, 1, carried, rates),
                Path::Ball => self.expand::<TURNS>(frames, link.v, 3, carried, rates),
                Path::Free => self.expand::<FREE>(frames, link.v, 6, carried, rates),
                Path::General => self.expand::<ANY>(frames, link.v, link.nv, carried, rates),
            };
        }
    }

    /// Finishes a joint's rates, given the twist that the parent carries the link with, and returns its twist.
    #[inline(always)]
    fn expand<const AXES: u8>(
        &self,
        frames: &Frames<T>,
        first: usize,
        count: usize,
        carried: Twist<T>,
        rates: &mut [T],
    ) -> Twist<T> {
        let span = first..first + count;
        let (axes, pivots, rates) =
            (&frames.axes[span.clone()], &self.pivots[span.clone()], &mut rates[span]);
        let mut twist = carried;
        each::<AXES>(
            count,
            #[inline(always)]
            |later| {
                let i = count - 1 - later;
                let mut rate = rates[i] * pivots[i].inverse - pivots[i].gain.dot(carried);
                for j in i + 1..count {
                    rate -= pivots[j].lower[i] * rates[j];
                }
                rates[i] = rate;
                let [turns, slides] = parts::<AXES>(i);
                if turns {
                    twist.angular += axes[i].angular * rate;
                }
                if slides {
                    twist.linear += axes[i].linear * rate;
                }
            },
        );
        twist
    }
}
