"""Ready-made models and synthetic data."""

from condyle.examples._skeletons import *
