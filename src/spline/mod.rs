//! Spline bases and products of exponentials.
