"""Controllers that `Skeleton.simulate` accepts as its `control`, and a Gymnasium environment."""

from typing import TYPE_CHECKING

from condyle.control._feedback import PD, ComputedTorque, GravityCompensation, OperationalSpace
from condyle.control._lqr import LQR
from condyle.control._mpc import SamplingMPC

if TYPE_CHECKING:
    from condyle.control._environment import SkeletonEnv as SkeletonEnv

# `SkeletonEnv` is left out so that a star import does not need Gymnasium.
__all__ = ["LQR", "PD", "ComputedTorque", "GravityCompensation", "OperationalSpace", "SamplingMPC"]


def __dir__() -> list[str]:
    return sorted({*globals(), "SkeletonEnv"})


def __getattr__(name: str) -> object:
    if name == "SkeletonEnv":
        from condyle._checks import import_extra

        import_extra("gymnasium", "gym")
        from condyle.control._environment import SkeletonEnv

        return SkeletonEnv
    raise AttributeError(f"module 'condyle.control' has no attribute {name!r}")
