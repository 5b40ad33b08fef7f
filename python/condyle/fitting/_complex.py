"""Several bones that move together, on one coordinate."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal

import numpy as np

from condyle._checks import as_name
from condyle._core.fitting import common_coordinate, fit_spline
from condyle._progress import progress_bar
from condyle._types import Array, ArrayLike
from condyle.errors import InputError
from condyle.fitting._compare import WORTH_A_FREEDOM, motion
from condyle.fitting._coverage import miss
from condyle.fitting._fit import Fit
from condyle.fitting._fitting import prepared, solve_curve
from condyle.fitting._measured import Measured, read_measured
from condyle.fitting._problem import Settings
from condyle.fitting._samples import sample_joints
from condyle.joints import SplineCurve, SplineSurface
from condyle.measurements._forms import require_sequence

#: A bone may go unseen over this share of the common range without a warning.
_UNSEEN = 0.15


class ComplexFit(Mapping[str, Fit]):
    """The `Fit` of each bone of a `fit_complex`, by name. All have one coordinate.

    Attributes:
        joints: Each bone's joint, by name.
        q: `(N, 1)`, each frame's coordinate; NaN where no bone was seen.
        unit: "rad" or "m", or "" for a given `q`.
        lead: The bone whose turn or travel `q` measures, or None for a given `q`.
    """

    def __init__(self, fits: dict[str, Fit], lead: str | None) -> None:
        self._fits = fits
        self.joints: dict[str, SplineCurve | SplineSurface] = {name: fit.joint for name, fit in fits.items()}
        self.q: Array = np.fmax.reduce([fit.q for fit in fits.values()])
        self.q.setflags(write=False)
        self.unit: str = next(iter(fits.values())).unit
        self.lead: str | None = lead

    def samples(self, n: int, seed: int | None = None) -> list[dict[str, SplineCurve | SplineSurface]]:
        """`n` sets of joints, each by name, that the data cannot tell from `joints`. See `Fit.samples`.

        The joints of a set are drawn together, so errors that the bones share stay shared.
        """
        return [dict(zip(self, draw, strict=True)) for draw in sample_joints(list(self.values()), n, seed)]

    def __getitem__(self, name: str) -> Fit:
        return self._fits[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fits)

    def __len__(self) -> int:
        return len(self._fits)

    def __repr__(self) -> str:
        measures = "travel" if self.unit == "m" else "turn"
        coordinate = "a given coordinate" if self.lead is None else f"the {measures} of {self.lead}"
        return "\n".join(
            [f"Bones fitted on {coordinate}:", *(f"{name}: {fit}" for name, fit in self.items())]
        )


def fit_complex(
    bones: Mapping[str, ArrayLike | Sequence[ArrayLike]],
    q: ArrayLike | Sequence[ArrayLike] | str | Fit | None = None,
    *,
    n_frames: int | None = None,
    smoothing: float | Literal["auto"] = "auto",
    length_scale: float | None = None,
    periodic: bool = False,
    robust: bool = True,
    penalty: Literal["jerk", "hessian"] = "jerk",
    period: float | None = None,
    align_trials: bool = False,
    progress: bool | Literal["auto"] = "auto",
) -> ComplexFit:
    """Fit a `SplineCurve` to each of several bones, all on one coordinate that is found from all of them.

    `bones` maps each name to that bone's poses in its own parent, as `fit_curve` takes them. All must have
    the same frames of time and the same trials, with NaN where a bone is missing. A bone that is missing or
    lost in a frame leaves the others' use of that frame as it is.

    The coordinate is the angle turned by the bone that turns most, or the distance travelled if none turns.
    With a Cardan sequence for `q`, it is the first angle of that bone's fitted curve.
    The other arguments are those of `fit_curve`, and hold for every bone.
    """
    measured = _read_bones(bones)
    settings = Settings.checked(
        1,
        n_frames,
        smoothing=smoothing,
        penalty=penalty,
        length_scale=length_scale,
        robust=robust,
        periodic=periodic,
    )
    if period is not None and (not periodic or q is None or isinstance(q, str)):
        raise InputError("period is that of a given q on a closed path; pass q and periodic=True too")
    sequence, given = (q, None) if isinstance(q, str) else (None, q)
    if sequence is not None:
        require_sequence(sequence, "q")
    for name, bone in measured.items():
        with _about(name):
            measured[name] = prepared(bone, given, settings, align_trials, progress, period)
    lead = None
    if given is None:
        measured, lead = _on_common_coordinate(measured, settings, sequence, progress)
    fits = {}
    for name, bone in measured.items():
        with _about(name):
            fits[name] = solve_curve(bone, settings, progress)
        _check_follows(fits[name])
        if not settings.periodic:
            _check_ends(fits[name])
    return ComplexFit(fits, lead)


def _on_common_coordinate(
    bones: dict[str, Measured], settings: Settings, sequence: str | None, progress: object
) -> tuple[dict[str, Measured], str]:
    """The bones at the coordinate that they give together, and the name of the one that it measures."""
    problems, frames = (
        [settings.problem(bone) for bone in bones.values()],
        len(next(iter(bones.values())).poses),
    )
    with progress_bar("fitting", progress) as report:
        q, extent, index, unit = common_coordinate(problems, frames, report)
    lead, domain, origin = list(bones)[index], [[0.0, extent]], "found from all bones"
    if sequence is not None:
        placed = replace(bones[lead].at(q), domain=domain)
        problem = settings.problem(placed)
        grid = np.linspace(0, extent, 1000)
        angles = Fit(placed, problem, fit_spline(problem)).angles(grid[:, None], sequence)[:, 0]
        if len(set(np.sign(np.diff(angles)))) > 1:
            raise InputError(
                f"the first angle of the sequence {sequence} turns back along the path of {lead}, so it "
                "cannot be the coordinate; begin the sequence with the main axis of motion"
            )
        q, domain, unit = np.interp(q, grid, angles), [[angles.min(), angles.max()]], "rad"
        origin += f", as the first angle of {lead} in the sequence {sequence}"
    return {
        name: replace(bone.at(q), unit=unit, domain=domain, q_origin=origin) for name, bone in bones.items()
    }, lead


def _check_follows(fit: Fit) -> None:
    """The common coordinate must be worth having, as any freedom must, against a bone that is held still."""
    if miss(fit) > (1 - WORTH_A_FREEDOM) * motion(fit):
        fit._warn(f"it does not move with the other bones: it misses its curve by {fit._errors()}")


def _check_ends(fit: Fit) -> None:
    unseen = 1 - np.ptp(fit.q[fit._counted]) / np.ptp(fit.joint.domain)
    if unseen > _UNSEEN:
        fit._warn(
            f"no pose lies on {unseen:.0%} of the range, at its ends, so the joint is extrapolated there"
        )


@contextmanager
def _about(name: str) -> Iterator[None]:
    """Name the bone in an error."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _read_bones(bones: object) -> dict[str, Measured]:
    if not isinstance(bones, Mapping) or not bones:
        got = "none" if isinstance(bones, Mapping) else type(bones).__name__
        raise InputError(f'bones must map names to poses, as {{"tibia": poses, "patella": poses}}, got {got}')
    measured = {}
    for name, poses in bones.items():
        with _about(as_name(name, "a bone's name")):
            measured[name] = read_measured(poses, bone=name)
    sizes = {name: np.bincount(bone.trials).tolist() for name, bone in measured.items()}
    if len(set(map(tuple, sizes.values()))) > 1:
        found = "; ".join(f"{name} has {' + '.join(map(str, size))}" for name, size in sizes.items())
        raise InputError(
            f"all bones need the same frames and trials, with NaN where one is missing, but {found}"
        )
    return measured
