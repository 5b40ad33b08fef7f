"""Measured motion: files of poses and markers, and the poses of one bone in another."""

from condyle.measurements._markers import poses_from_markers
from condyle.measurements._poses import relative_poses
from condyle.measurements._read_markers import read_markers
from condyle.measurements._read_poses import read_poses
from condyle.measurements._tracks import Tracks

__all__ = ["Tracks", "poses_from_markers", "read_markers", "read_poses", "relative_poses"]
