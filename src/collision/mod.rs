//! Shapes and poses in, contact points out.
