//! Poses in, a joint out.
