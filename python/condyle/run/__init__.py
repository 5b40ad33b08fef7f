"""Stepping a skeleton, and what a run records."""
