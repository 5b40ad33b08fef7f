"""Controllers that `Skeleton.simulate` accepts as its `control`, and Gymnasium environments."""

from typing import TYPE_CHECKING

from condyle.control._equilibrium import equilibrium
from condyle.control._feedback import PD, ComputedTorque, GravityCompensation, OperationalSpace
from condyle.control._ilqr import ILQR
from condyle.control._lqr import LQR
from condyle.control._mpc import SamplingMPC

if TYPE_CHECKING:
    from condyle.control._environment import SkeletonEnv as SkeletonEnv
    from condyle.control._vector_environment import SkeletonVectorEnv as SkeletonVectorEnv

# The environments are left out so that a star import does not need Gymnasium.
__all__ = [
    "ILQR",
    "LQR",
    "PD",
    "ComputedTorque",
    "GravityCompensation",
    "OperationalSpace",
    "SamplingMPC",
    "equilibrium",
]

_LATE = {"SkeletonEnv": "_environment", "SkeletonVectorEnv": "_vector_environment"}


def __dir__() -> list[str]:
    return sorted({*globals(), *_LATE})


def __getattr__(name: str) -> object:
    if name in _LATE:
        from importlib import import_module

        from condyle._checks import import_extra

        import_extra("gymnasium", "gym")
        return getattr(import_module(f"condyle.control.{_LATE[name]}"), name)
    raise AttributeError(f"module 'condyle.control' has no attribute {name!r}")
