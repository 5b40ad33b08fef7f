//! Derivatives in reverse: code that runs on [`Var`] leaves the slopes of each operation on a tape, and one sweep back
//! along the tape gives the gradient of a result by all that went into it.

mod jacobian;
mod solve;
mod sum;
mod var;

pub use solve::{Condition, Conditions};
pub use sum::{Sum, linear, values};
pub use var::{Var, constant};

use std::cell::Cell;

use self::solve::{Inverse, Solve};
use crate::model::Model;

/// The slope of the node `to` by the node `from`.
#[derive(Clone, Copy, Debug)]
struct Edge {
    slope: f64,
    from: u32,
    to: u32,
}

const NO_EDGE: Edge = Edge { slope: 0.0, from: 0, to: 0 };

/// Where this thread writes. Operators have no other way to find their tape.
#[derive(Clone, Copy)]
struct Head {
    /// The edges of the tape that is recording, of which `used` are written. Without one there are none.
    edges: *mut Edge,
    room: usize,
    used: usize,
    /// Node 0 stands for all constants.
    nodes: u32,
}

thread_local! {
    static HEAD: Cell<Head> = const { Cell::new(Head { edges: std::ptr::null_mut(), room: 0, used: 0, nodes: 1 }) };
    /// What [`Head::edges`] points into.
    static STORE: Cell<Vec<Edge>> = const { Cell::new(Vec::new()) };
}

impl Head {
    /// This thread's head. It stays where it is for as long as the thread lives.
    #[inline(always)]
    fn own() -> *mut Self {
        HEAD.with(Cell::as_ptr)
    }

    /// Calls `write` with this thread's head, which has room for `count` more edges.
    #[inline(always)]
    fn with<R>(count: usize, write: impl FnOnce(&mut Self) -> R) -> R {
        // SAFETY: it is this thread's.
        unsafe { Self::with_own(Self::own(), count, write) }
    }

    /// # Safety
    /// `own` must be what [`Self::own`] gave on this thread.
    #[inline(always)]
    unsafe fn with_own<R>(own: *mut Self, count: usize, write: impl FnOnce(&mut Self) -> R) -> R {
        // SAFETY: no reference to the head exists.
        let mut head = unsafe { *own };
        if head.used + count > head.room {
            head = head.grown(count);
        }
        let result = write(&mut head);
        // SAFETY: the same. Only the fields that `write` may change are stored.
        unsafe { ((*own).used, (*own).nodes) = (head.used, head.nodes) };
        result
    }

    #[cold]
    #[inline(never)]
    fn grown(self, count: usize) -> Self {
        let mut store = STORE.take();
        store.resize(2 * (self.used + count), NO_EDGE);
        let head = Self { edges: store.as_mut_ptr(), room: store.len(), ..self };
        STORE.set(store);
        HEAD.set(head);
        head
    }

    /// [`Self::with`] must have made room.
    #[inline(always)]
    fn push(&mut self, edge: Edge) {
        debug_assert!(self.used < self.room);
        // SAFETY: as for `node`.
        unsafe { self.edges.add(self.used).write(edge) };
        self.used += 1;
    }

    /// A node with these slopes by other nodes, or 0 if it depends on none. [`Self::with`] must have made room.
    #[inline(always)]
    fn node<const N: usize>(&mut self, terms: [(u32, f64); N]) -> u32 {
        let (first, to) = (self.used, self.nodes);
        for k in 0..N {
            let (from, slope) = terms[k];
            debug_assert!(self.used < self.room);
            // SAFETY: the room has been checked, and the edges live in `STORE` until the head is replaced.
            unsafe { self.edges.add(self.used).write(Edge { slope, from, to }) };
            self.used += usize::from((from != 0) & (slope != 0.0));
        }
        let is_new = self.used > first;
        self.nodes += u32::from(is_new);
        if is_new { to } else { 0 }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Tape {
    edges: Vec<Edge>,
    used: usize,
    /// The last node.
    last: u32,
    /// The first `solved` are on the tape. The rest keep their allocations.
    solves: Vec<Solve>,
    solved: usize,
}

/// How much of a tape there was at some time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mark {
    used: usize,
    last: u32,
    solved: usize,
}

/// A tape while it records.
pub struct Recorder<'a> {
    tape: &'a mut Tape,
    /// What the thread had before.
    outer: Head,
}

impl Mark {
    /// As [`Tape::nodes`] was then.
    pub fn nodes(self) -> usize {
        self.last as usize + 1
    }
}

impl Tape {
    /// Arithmetic on [`Var`] goes to this tape until the result is dropped, which must be on this thread.
    pub fn record(&mut self) -> Recorder<'_> {
        let (edges, room) = (self.edges.as_mut_ptr(), self.edges.len());
        self.edges = STORE.replace(std::mem::take(&mut self.edges));
        Recorder {
            outer: HEAD.replace(Head { edges, room, used: self.used, nodes: self.last + 1 }),
            tape: self,
        }
    }

    pub fn mark(&self) -> Mark {
        Mark { used: self.used, last: self.last, solved: self.solved }
    }

    /// Forgets all that came after the `mark`.
    pub fn rewind(&mut self, mark: Mark) {
        Mark { used: self.used, last: self.last, solved: self.solved } = mark;
    }

    /// About the memory that it takes.
    pub fn bytes(&self) -> usize {
        2 * self.used * size_of::<Edge>()
            + self.solves[..self.solved].last().map_or(0, |solve| solve.bytes_so_far)
    }

    /// The length of an array with an entry for each node.
    pub fn nodes(&self) -> usize {
        self.mark().nodes()
    }

    /// Takes the slopes of one result, by each node that it reads directly, back to the mark `until`. Each node that is
    /// not a solve's is left with the slope by it through all later nodes.
    pub fn pull_back(&mut self, model: &Model, until: Mark, slopes: &mut [[f64; 1]]) {
        let mut end = self.used;
        for solve in self.solves[until.solved..self.solved].iter_mut().rev() {
            sweep(&self.edges[solve.edges_before..end], slopes);
            let (earlier, outputs) = slopes[..solve.outputs.end].split_at_mut(solve.outputs.start);
            solve.pull_back(model, outputs, &mut Inverse::default());
            solve.inputs.iter().zip(outputs).for_each(|(&input, slope)| earlier[input][0] += slope[0]);
            end = solve.edges_before;
        }
        sweep(&self.edges[until.used..end], slopes);
    }
}

fn sweep(edges: &[Edge], slopes: &mut [[f64; 1]]) {
    for edge in edges.iter().rev() {
        slopes[edge.from as usize][0] += edge.slope * slopes[edge.to as usize][0];
    }
}

impl Drop for Recorder<'_> {
    fn drop(&mut self) {
        let head = HEAD.replace(self.outer);
        self.tape.edges = STORE.replace(std::mem::take(&mut self.tape.edges));
        (self.tape.used, self.tape.last) = (head.used, head.nodes - 1);
    }
}
