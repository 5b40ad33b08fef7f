//! The one error type. Each message names the thing, what was expected and what came.

use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    /// A joint, body or skeleton that cannot be built, or cannot do what is asked.
    Model(String),
    /// An argument of a computation.
    Input(String),
    /// A step that failed.
    Simulation(String),
    /// Memory ran out. Nothing was changed.
    Memory(String),
    /// The caller's poll asked a long computation to stop.
    Interrupted,
}

pub type Result<T> = std::result::Result<T, Error>;

/// Called every few milliseconds by long computations, with the fraction done. An error stops them.
pub type Poll<'a> = &'a mut dyn FnMut(f64) -> Result<()>;

impl Error {
    /// The same error with `place` in front of its message.
    pub fn at(self, place: impl fmt::Display) -> Self {
        match self {
            Self::Model(text) => Self::Model(format!("{place}: {text}")),
            Self::Input(text) => Self::Input(format!("{place}: {text}")),
            Self::Simulation(text) => Self::Simulation(format!("{place}: {text}")),
            Self::Memory(text) => Self::Memory(format!("{place}: {text}")),
            Self::Interrupted => Self::Interrupted,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Model(text) | Self::Input(text) | Self::Simulation(text) | Self::Memory(text) => {
                f.write_str(text)
            }
            Self::Interrupted => f.write_str("interrupted"),
        }
    }
}

impl std::error::Error for Error {}

/// Makes room for `more` entries, or fails where a plain `push` would abort the process.
#[inline]
pub fn reserve<T>(vector: &mut Vec<T>, more: usize) -> Result<()> {
    let bytes = vector.len().saturating_add(more).saturating_mul(size_of::<T>());
    vector.try_reserve(more).map_err(|_| out_of_memory(bytes, "the constraints"))
}

/// Fails unless `bytes` could be had now, ahead of work whose many allocations would abort the process instead.
pub fn require_memory(bytes: usize, purpose: &str) -> Result<()> {
    let mut trial = Vec::<u8>::new();
    let outcome = trial.try_reserve_exact(bytes);
    // Otherwise the compiler drops the allocation.
    std::hint::black_box(&trial);
    outcome.map_err(|_| out_of_memory(bytes, purpose))
}

#[cold]
pub fn out_of_memory(bytes: usize, purpose: &str) -> Error {
    Error::Memory(format!(
        "there is not enough memory: {} MB more are needed for {purpose}",
        bytes.div_ceil(1 << 20)
    ))
}

/// Returns early with a formatted error of the given variant: `fail!(Model, "...")`.
#[macro_export]
macro_rules! fail {
    ($variant:ident, $($message:tt)*) => {
        return Err($crate::error::Error::$variant(format!($($message)*)).into())
    };
}
