//! Shapes and their inertia.
