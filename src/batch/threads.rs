//! Sharing pieces of work between threads.
//!
//! The threads last for one call. That costs some tens of microseconds, and leaves nothing for `fork` to break.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use crate::error::{Error, Poll, Result};

/// A thread is worth starting for this many link visits, which take 0.1 ms in lanes.
const WORK_PER_THREAD: usize = 8192;

/// Work of about this many link visits passes between two ticks.
pub(super) const WORK_PER_TICK: usize = 1024;

/// Reports the link visits since its last call, and fails if the work is to stop.
pub type Tick<'a> = &'a mut dyn FnMut(usize) -> Result<()>;

/// The most threads that a computation may use. `None` is one for each core that the process may run on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Threads(pub Option<usize>);

impl Threads {
    /// How many threads to use for `work` link visits.
    pub(super) fn for_work(self, work: usize) -> usize {
        match work / WORK_PER_THREAD {
            0 | 1 => 1,
            worthwhile => self.0.unwrap_or_else(cores).clamp(1, worthwhile),
        }
    }

    /// Calls `fill(scratch, index, item)` for each item of `width` entries, which costs `cost` link visits.
    /// The error is that of the first item that fails.
    pub fn fill<S>(
        self,
        entries: &mut [f64],
        [width, cost]: [usize; 2],
        poll: Poll,
        scratch: impl Fn() -> S + Sync,
        fill: impl Fn(&mut S, usize, &mut [f64]) -> Result<()> + Sync,
    ) -> Result<()> {
        let (work, run) = ((entries.len() / width).saturating_mul(cost), WORK_PER_TICK.div_ceil(cost));
        self.share(entries.chunks_mut(run * width), work, poll, scratch, |scratch, number, piece, tick| {
            for (offset, item) in piece.chunks_mut(width).enumerate() {
                fill(scratch, number * run + offset, item)?;
            }
            tick(run * cost)
        })
    }

    /// Calls `perform(scratch, number, piece, tick)` for each piece; together they take `work` link visits.
    /// The error is that of the first piece that fails. `poll` is called on this thread alone.
    pub fn share<P, S>(
        self,
        pieces: impl ExactSizeIterator<Item = P> + Send,
        work: usize,
        poll: Poll,
        scratch: impl Fn() -> S + Sync,
        perform: impl Fn(&mut S, usize, P, Tick) -> Result<()> + Sync,
    ) -> Result<()> {
        let count = self.for_work(work).min(pieces.len());
        // The pieces that are left, or else the first failure so far. Earlier pieces have all been begun by then.
        let queue = Mutex::new(Ok::<_, (usize, Error)>(pieces.enumerate()));
        let locked = || queue.lock().unwrap_or_else(PoisonError::into_inner);
        let next = || locked().as_mut().ok()?.next();
        together(count, work, poll, &|tick| {
            let mut own = None;
            while let Some((number, piece)) = next() {
                if let Err(error) = perform(own.get_or_insert_with(&scratch), number, piece, tick) {
                    let mut queue = locked();
                    if !matches!(*queue, Err((first, _)) if first < number) {
                        *queue = Err((number, error));
                    }
                }
            }
        })?;
        locked().as_ref().map(drop).map_err(|(_, error)| error.clone())
    }
}

fn cores() -> usize {
    // Asking reads several files, so the answer is kept.
    static CORES: AtomicUsize = AtomicUsize::new(0);
    if CORES.load(Relaxed) == 0 {
        CORES.store(thread::available_parallelism().map_or(1, usize::from), Relaxed);
    }
    CORES.load(Relaxed)
}

/// Runs `worker` on this thread and on up to `count - 1` others. Once `poll` has failed, so do all ticks.
fn together(count: usize, work: usize, poll: Poll, worker: &(dyn Fn(Tick) + Sync)) -> Result<()> {
    let (done, stopped, mut outcome) = (AtomicUsize::new(0), AtomicBool::new(false), Ok(()));
    let tick = |visits: usize| {
        done.fetch_add(visits, Relaxed);
        if stopped.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    };
    let mut polling_tick = |visits: usize| {
        tick(visits)?;
        outcome = poll(done.load(Relaxed) as f64 / work.max(1) as f64);
        stopped.store(outcome.is_err(), Relaxed);
        tick(0)
    };
    thread::scope(|scope| {
        // Nothing is sent: the channel closes when the last helper ends.
        let (alive, helpers) = channel::<()>();
        for _ in 1..count {
            let alive = alive.clone();
            let help = move || {
                let _alive = alive;
                worker(&mut { tick });
            };
            // If the system has no more threads to give, those that run do all the work.
            if thread::Builder::new().name("condyle".into()).spawn_scoped(scope, help).is_err() {
                break;
            }
        }
        drop(alive);
        worker(&mut polling_tick);
        while helpers.recv_timeout(Duration::from_millis(10)) == Err(RecvTimeoutError::Timeout)
            && polling_tick(0).is_ok()
        {}
    });
    outcome
}
