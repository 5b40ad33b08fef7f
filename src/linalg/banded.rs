//! Banded symmetric systems.
