"""Articulated-body dynamics with anatomical joints. Units are SI, and twists are angular first."""

import sys as _sys
import typing as _typing

from condyle import examples as examples
from condyle._core import __version__ as __version__
from condyle.errors import *
from condyle.fitting import *
from condyle.formats import *
from condyle.io._saving import load as load
from condyle.joints import *
from condyle.measurements import *
from condyle.model._attachments import *
from condyle.model._body import Body as Body
from condyle.model._drives import *
from condyle.model._inverse_kinematics import Reach as Reach
from condyle.model._keyframes import *
from condyle.model._muscle_curves import *
from condyle.model._muscles import *
from condyle.model._pairs import *
from condyle.model._passive import *
from condyle.model._paths import *
from condyle.model._rolling import Rolling as Rolling
from condyle.model._sensors import *
from condyle.model._skeleton import Energy as Energy
from condyle.model._skeleton import Skeleton as Skeleton
from condyle.run._contacts import *
from condyle.run._report import Report as Report
from condyle.run._rollout import Rollouts as Rollouts
from condyle.run._simulation import Simulation as Simulation
from condyle.run._simulation import Snapshot as Snapshot
from condyle.run._trajectory import Trajectory as Trajectory
from condyle.shapes import *
from condyle.trial import *

# Pickles of release 0.1 look for their classes in these modules.
for _name in (
    "attachments",
    "body",
    "contacts",
    "inverse_kinematics",
    "rolling",
    "rollout",
    "skeleton",
    "trajectory",
):
    _sys.modules[f"condyle._{_name}"] = _sys.modules[__name__]

if _typing.TYPE_CHECKING:
    from condyle import control as control
    from condyle import jax as jax
    from condyle import torch as torch
    from condyle import viewer as viewer
    from condyle.identification import *
else:
    _LATE_PARTS = ("control", "jax", "torch", "viewer")
    _LATE_NAMES = ("Identified", "identify")

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LATE_PARTS, *_LATE_NAMES})

    def __getattr__(name: str) -> object:
        """Import the parts that most scripts do not need when they are first used."""
        import importlib

        if name in _LATE_PARTS:
            return importlib.import_module(f"condyle.{name}")
        if name in _LATE_NAMES:
            return getattr(importlib.import_module("condyle.identification"), name)
        raise AttributeError(f"module 'condyle' has no attribute {name!r}")
