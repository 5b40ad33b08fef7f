"""From measured poses to a joint."""

from condyle.fitting._bootstrap import Bands
from condyle.fitting._compare import Comparison, HeldOutError
from condyle.fitting._complex import ComplexFit, fit_complex
from condyle.fitting._distances import Scatter
from condyle.fitting._fit import Fit
from condyle.fitting._fitting import fit_curve, fit_surface
from condyle.fitting._readings import HelicalAxis

__all__ = [
    "Bands",
    "Comparison",
    "ComplexFit",
    "Fit",
    "HeldOutError",
    "HelicalAxis",
    "Scatter",
    "fit_complex",
    "fit_curve",
    "fit_surface",
]
