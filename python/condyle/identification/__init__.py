"""Finding a skeleton's parameters from recorded motions."""

from condyle.identification._identify import Identified, identify

__all__ = ["Identified", "identify"]
