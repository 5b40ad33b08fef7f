//! The core's errors as the exception classes of `condyle.errors`.

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::{PyErr, import_exception};

use crate::error::Error;

import_exception!(condyle.errors, ModelError);
import_exception!(condyle.errors, InputError);
import_exception!(condyle.errors, SimulationError);
import_exception!(condyle.errors, ControlError);
import_exception!(condyle.errors, OutOfMemoryError);

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Model(text) => ModelError::new_err(text),
            Error::Input(text) => InputError::new_err(text),
            Error::Simulation(text) => SimulationError::new_err(text),
            Error::Memory(text) => OutOfMemoryError::new_err(text),
            Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        }
    }
}
