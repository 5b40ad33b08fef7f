"""Articulated-body dynamics with anatomical joints. Units are SI, and twists are angular first."""

import typing as _typing

from condyle import examples as examples
from condyle._attachments import *
from condyle._body import Body as Body
from condyle._contacts import *
from condyle._core import __version__ as __version__
from condyle._inverse_kinematics import Reach as Reach
from condyle._rolling import Rolling as Rolling
from condyle._rollout import Rollouts as Rollouts
from condyle._saving import load as load
from condyle._simulation import Simulation as Simulation
from condyle._simulation import Snapshot as Snapshot
from condyle._skeleton import Skeleton as Skeleton
from condyle._trajectory import Trajectory as Trajectory
from condyle.errors import *
from condyle.fitting import *
from condyle.formats import *
from condyle.joints import *
from condyle.measurements import *
from condyle.shapes import *

if _typing.TYPE_CHECKING:
    from condyle import control as control
    from condyle import viewer as viewer
else:

    def __getattr__(name: str) -> object:
        """Import the parts that most scripts do not need when they are first used."""
        import importlib

        if name in ("control", "viewer"):
            return importlib.import_module(f"condyle.{name}")
        raise AttributeError(f"module 'condyle' has no attribute {name!r}")
