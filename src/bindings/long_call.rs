//! Running long computations without the interpreter lock, yet answering Ctrl-C.

use std::time::{Duration, Instant};

use pyo3::prelude::*;

use crate::error::{Error, Poll, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(40);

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
