"""Articulated-body dynamics with anatomical joints. Units are SI, and twists are angular first."""

from condyle._core import __version__ as __version__
from condyle.errors import *
from condyle.fitting import *
from condyle.formats import *
from condyle.joints import *
from condyle.measurements import *
from condyle.shapes import *
