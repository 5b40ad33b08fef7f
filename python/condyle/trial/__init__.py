"""From a measured trial to joint loads: scaling, marker tracking, measured forces and their analysis."""

from condyle.trial._analysis import Analysis
from condyle.trial._analyze import analyze
from condyle.trial._loads import Loads
from condyle.trial._read_loads import read_loads
from condyle.trial._scaling import scale_model
from condyle.trial._tracking import track_markers

__all__ = ["Analysis", "Loads", "analyze", "read_loads", "scale_model", "track_markers"]
