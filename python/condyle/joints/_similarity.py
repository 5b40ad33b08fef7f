"""Mirroring and scaling, as they act on each kind of quantity."""

from typing import NamedTuple

import numpy as np

from condyle._types import Array


class Similarity(NamedTuple):
    """The map `x ↦ factor · matrix @ x`, in both of a joint's frames. `matrix` may be a reflection."""

    matrix: Array
    factor: float

    @property
    def reflects(self) -> bool:
        return bool(np.linalg.det(self.matrix) < 0)

    def of_axis(self, axis: Array) -> Array:
        """An axis of rotation, which a mirror also reverses."""
        return self.matrix @ axis * (-1.0 if self.reflects else 1.0)

    def of_offset(self, offset: Array) -> Array:
        return self.factor * (self.matrix @ offset)

    def of_twist(self, twist: Array) -> Array:
        return np.concatenate([self.of_axis(twist[:3]), self.of_offset(twist[3:])])

    def of_poses(self, poses: Array) -> Array:
        mapped = np.array(poses)
        mapped[..., :3, :3] = self.matrix @ poses[..., :3, :3] @ self.matrix.T
        mapped[..., :3, 3] = self.factor * (poses[..., :3, 3] @ self.matrix.T)
        return mapped
