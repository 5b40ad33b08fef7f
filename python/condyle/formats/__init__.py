"""Models in other programs' formats: OpenSim, URDF and MJCF. `load` and `.save` lead here."""

from condyle.formats._dispatch import parse_model
from condyle.formats._motion import read_motion
from condyle.formats._replace import replace_joint, replace_joints
from condyle.formats._report import ExportReport

__all__ = ["ExportReport", "parse_model", "read_motion", "replace_joint", "replace_joints"]
