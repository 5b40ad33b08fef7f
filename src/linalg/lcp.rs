//! The box-constrained linear complementarity problem.
