//! Running long computations without the interpreter lock, yet answering Ctrl-C.

use std::time::{Duration, Instant};

use pyo3::prelude::*;

use crate::error::{Error, Poll, Result};

pub const POLL_INTERVAL: Duration = Duration::from_millis(40);

/// Like [`run`], with a progress bar that appears if the work takes more than about two seconds.
pub fn run_with_bar<R: Send>(
    py: Python<'_>,
    description: &str,
    work: impl FnOnce(Poll<'_>) -> Result<R> + Send,
) -> PyResult<R> {
    let bar = py.import("condyle._progress")?.call_method1("Bar", (description,))?;
    let result = run(py, Some(bar.as_unbound()), work);
    bar.call_method0("close")?;
    result
}

/// Runs `work` with the lock released. Its poll checks for signals and calls `progress(fraction)`, at most
/// once in [`POLL_INTERVAL`]; it must be called on this thread.
pub fn run<R: Send>(
    py: Python<'_>,
    progress: Option<&Py<PyAny>>,
    work: impl FnOnce(Poll<'_>) -> Result<R> + Send,
) -> PyResult<R> {
    let mut raised = None;
    let result = py.detach(|| {
        let mut last = Instant::now();
        work(&mut |fraction| {
            if last.elapsed() < POLL_INTERVAL {
                return Ok(());
            }
            last = Instant::now();
            Python::attach(|py| {
                py.check_signals()?;
                progress.map_or(Ok(()), |report| report.call1(py, (fraction,)).map(drop))
            })
            .map_err(|error| {
                raised = Some(error);
                Error::Interrupted
            })
        })
    });
    match raised {
        Some(error) => Err(error),
        None => Ok(result?),
    }
}

/// For work that is almost always brief: the lock is kept, but Ctrl-C is still answered.
pub fn run_attached<R>(py: Python<'_>, work: impl FnOnce(Poll<'_>) -> Result<R>) -> PyResult<R> {
    let mut raised = None;
    let result = work(&mut |_| {
        py.check_signals().map_err(|error| {
            raised = Some(error);
            Error::Interrupted
        })
    });
    raised.map_or_else(|| Ok(result?), Err)
}
