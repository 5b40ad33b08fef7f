//! Sums of vectors, as one node for each entry. They take far less of a tape than the same arithmetic would.

use super::{Edge, Head, Var};
use crate::spatial::{Mat3, Vec3};

/// No one may read it until it is [`Self::done`].
pub struct Sum {
    value: Vec3,
    /// The node of its first entry.
    first: u32,
    is_constant: bool,
    /// It also keeps the sum on its thread.
    head: *mut Head,
}

#[inline(always)]
pub fn values(vector: Vec3<Var>) -> Vec3 {
    Vec3::new(vector.x.value, vector.y.value, vector.z.value)
}

impl Sum {
    #[inline(always)]
    pub fn start() -> Self {
        let head = Head::own();
        // SAFETY: it is this thread's, and no reference to it exists.
        let first = unsafe {
            (*head).nodes += 3;
            (*head).nodes - 3
        };
        Self { value: Vec3::ZERO, first, is_constant: true, head }
    }

    /// Adds, for each of these entries, the slope by a node.
    #[inline(always)]
    fn link<const N: usize>(mut self, edges: [(u32, f64, Var); N]) -> Self {
        let mut any = 0;
        for k in 0..N {
            any |= edges[k].2.node;
        }
        if any != 0 {
            let first = self.first;
            // SAFETY: the head is this thread's.
            unsafe {
                Head::with_own(
                    self.head,
                    N,
                    #[inline(always)]
                    |head| {
                        for k in 0..N {
                            let (entry, slope, by) = edges[k];
                            head.push(Edge { slope, from: by.node, to: first + entry });
                        }
                    },
                );
            }
            self.is_constant = false;
        }
        self
    }

    #[inline(always)]
    pub fn scaled(mut self, factor: f64, vector: Vec3<Var>) -> Self {
        self.value += values(vector) * factor;
        self.link([(0, factor, vector.x), (1, factor, vector.y), (2, factor, vector.z)])
    }

    #[inline(always)]
    pub fn plus(self, vector: Vec3<Var>) -> Self {
        self.scaled(1.0, vector)
    }

    /// Adds a constant `direction` times an `amount`.
    #[inline(always)]
    pub fn along(mut self, direction: Vec3, amount: Var) -> Self {
        self.value += direction * amount.value;
        self.link([(0, direction.x, amount), (1, direction.y, amount), (2, direction.z, amount)])
    }

    #[inline(always)]
    pub fn times(self, vector: Vec3<Var>, amount: Var) -> Self {
        self.scaled(amount.value, vector).along(values(vector), amount.at(0.0))
    }

    /// Adds how a constant `vector` changes with a `turn`, which is `turn × vector`, but not the value of that.
    #[inline(always)]
    pub fn turned(self, Vec3 { x, y, z }: Vec3, turn: Vec3<Var>) -> Self {
        self.link([
            (0, z, turn.y),
            (0, -y, turn.z),
            (1, x, turn.z),
            (1, -z, turn.x),
            (2, y, turn.x),
            (2, -x, turn.y),
        ])
    }

    /// Adds `factor · a × b`.
    #[inline(always)]
    pub fn cross(mut self, factor: f64, a: Vec3<Var>, b: Vec3<Var>) -> Self {
        self.value += values(a).cross(values(b)) * factor;
        self.turned(values(b) * factor, a).turned(values(a) * -factor, b)
    }

    /// Adds the slopes of a constant `matrix` times a `vector`, but not the value of that.
    #[inline(always)]
    pub fn mapped(self, Mat3 { x, y, z }: Mat3, vector: Vec3<Var>) -> Self {
        let Vec3 { x: a, y: b, z: c } = vector;
        self.link([
            (0, x.x, a),
            (1, x.y, a),
            (2, x.z, a),
            (0, y.x, b),
            (1, y.y, b),
            (2, y.z, b),
            (0, z.x, c),
            (1, z.y, c),
            (2, z.z, c),
        ])
    }

    #[inline(always)]
    pub fn done(self) -> Vec3<Var> {
        let value = self.value;
        self.at(value)
    }

    /// Ends it with another `value`.
    #[inline(always)]
    pub fn at(self, value: Vec3) -> Vec3<Var> {
        let entry =
            |value: f64, k: u32| Var { value, node: if self.is_constant { 0 } else { self.first + k } };
        Vec3::new(entry(value.x, 0), entry(value.y, 1), entry(value.z, 2))
    }
}

/// A vector with this `value`, which changes by the sum of the matrices times the changes of their vectors.
#[inline(always)]
pub fn linear<const N: usize>(value: Vec3, terms: [(Mat3, Vec3<Var>); N]) -> Vec3<Var> {
    let mut sum = Sum::start();
    for k in 0..N {
        sum = sum.mapped(terms[k].0, terms[k].1);
    }
    sum.at(value)
}
