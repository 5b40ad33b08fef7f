"""The errors and the warning that condyle raises."""

import sys
import warnings
from pathlib import Path
from typing import Any

__all__ = ["CondyleError", "CondyleWarning", "FileFormatError", "InputError", "ModelError", "SimulationError"]


class CondyleError(Exception):
    """The base of every error that condyle raises."""


class ModelError(CondyleError, ValueError):
    """A joint, body or skeleton that cannot be built, or cannot do what is asked of it."""


class FileFormatError(CondyleError, ValueError):
    """A file that cannot be read. The message names the file and, where there is one, the line."""


class InputError(CondyleError, ValueError):
    """An argument with the wrong shape, type or value."""


class SimulationError(CondyleError):
    """A step that failed. The state is left at the last good step.

    When `simulate` raises it, `trajectory` is the `Trajectory` up to that step; otherwise it is `None`.
    """

    trajectory: Any = None


class ControlError(SimulationError, InputError):
    """A torque or target that is not finite: a bad argument, and a step that could not be taken."""


class OutOfMemoryError(SimulationError, MemoryError):
    """Memory ran out while a skeleton was built or stepped. The state is left at the last good step."""


class CondyleWarning(UserWarning):
    """Doubtful input that can still be used."""


def _warn(message: str) -> None:
    """Raise a `CondyleWarning` that points at the first caller outside the package."""
    package = str(Path(__file__).parent)
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, CondyleWarning, stacklevel=level)
