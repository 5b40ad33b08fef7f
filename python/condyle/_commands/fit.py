"""Fit a joint to measured poses or markers."""

import argparse
import os
import warnings
from pathlib import Path

import numpy as np

import condyle
from condyle import CondyleWarning, Fit, InputError, Tracks
from condyle._checks import as_count, as_number, import_extra
from condyle._files import VIEW_ENDINGS
from condyle._types import Array
from condyle.fitting._distances import in_words
from condyle.measurements._forms import require_sequence
from condyle.measurements._read_poses import OnlyMarkersError

_JOINT_ENDINGS = (".json", ".osim", *VIEW_ENDINGS)
_EXAMPLES = """examples:
  condyle fit walk.sto run.sto --parent femur --child tibia -o knee.json   two trials, all bones in each
  condyle fit --parent tib.tra --child tal.tra --units mm                  a file for each bone
  condyle fit arm.trc --parent ij,c7,t8 --child ts,ac,ai                   markers
  condyle fit relative.npy --report fit.html                               poses already in the parent"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog, parser.formatter_class = _EXAMPLES, argparse.RawDescriptionHelpFormatter
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help="a file for each trial, or for each bone of each trial")
    bone = "its name, its markers joined by commas, or its own file (once for each trial)"
    add(
        "--parent",
        action="append",
        help=f"the parent bone: {bone}; leave it out if the poses are already relative",
    )
    add("--child", action="append", help="the child bone, in the same way")
    add("-o", "--output", metavar="JSON", help="save the joint")
    add("--report", metavar="HTML", help="write a page with plots and tables")

    add = parser.add_argument_group("what a file may leave open").add_argument
    add("--units", help="of length: mm, cm, m or in")
    add("--quaternion", choices=("xyzw", "wxyz"), help="the order of a quaternion's columns")
    add("--sequence", help="of three angles: ZXY turns with the body, zxy is about fixed axes; or rotvec")
    add("--degrees", action="store_const", const=True, help="angles are in degrees")
    add("--radians", action="store_const", const=False, dest="degrees", help="angles are in radians")
    add("--layout", choices=("row", "column"), help="how matrices are written")

    add = parser.add_argument_group("the fit").add_argument
    add(
        "--dof",
        type=int,
        choices=(1, 2, 3),
        default=1,
        help="coordinates: 1 for a curve (default), more for a surface",
    )
    add("--coordinate", metavar="AXES", help="q is the first angle of this sequence, such as ZXY")
    add("--align-trials", action="store_true", help="the markers or frames were placed anew in each trial")
    add("--periodic", action="store_true", help="the path is a closed loop")
    add("--frames", type=int, help="the number of control frames (default: from cross-validation)")
    add("--smoothing", type=float, help="the weight of the penalty, 0 to 1 (default: from cross-validation)")
    add(
        "--length-scale",
        type=float,
        metavar="METRES",
        help="what weighs as one radian (default: from the residuals)",
    )
    add("--penalty", choices=("jerk", "hessian"), default="jerk", help="what counts as rough (default: jerk)")
    add("--keep-outliers", action="store_true", help="give every pose the same weight")
    add("--cardan", metavar="AXES", help="the sequence of the report's angles, such as ZXY")
    add("--knee", choices=("right", "left"), help="give the report Grood and Suntay's names and signs")


def run(arguments: argparse.Namespace) -> None:
    _check(arguments)
    files = _Files(arguments)
    children = files.bone("--child", arguments.child)
    if arguments.parent is None:
        trials = children
    else:
        parents = files.bone("--parent", arguments.parent)
        if len(parents) != len(children):
            raise InputError(
                f"each trial needs both bones, got {len(parents)} of the "
                f"parent and {len(children)} of the child"
            )
        trials = [
            (label, condyle.relative_poses(base, poses))
            for (_, base), (label, poses) in zip(parents, children, strict=True)
        ]
    files.require_all_used()

    fit = _fit([poses for _, poses in trials], arguments)
    labels = [label for label, _ in trials]
    _describe(fit, labels)
    if arguments.output is not None:
        fit.joint.save(arguments.output)
        print(f"Wrote {arguments.output}")
    if arguments.report is not None:
        names = [Path(bone[0]).name for bone in (arguments.child, arguments.parent) if bone]
        fit.report(
            arguments.report,
            title=" in ".join(names) or labels[0],
            sequence=arguments.cardan,
            trial_names=labels,
            clinical=arguments.knee and f"{arguments.knee} knee",
        )
        print(f"Wrote {arguments.report}")


def _check(arguments: argparse.Namespace) -> None:
    """Refuse before the work what could only fail after it."""
    if not arguments.files and not arguments.child:
        raise InputError("name a file of poses or markers; see condyle fit --help")
    if arguments.periodic and arguments.dof > 1:
        raise InputError("--periodic is for a curve, not for --dof 2 or 3")
    if arguments.cardan is not None and arguments.report is None:
        raise InputError("--cardan sets the angles of a report; pass --report too")
    if arguments.knee is not None and (arguments.report is None or arguments.cardan not in (None, "ZXY")):
        raise InputError("--knee names a report's angles, as ZXY; pass --report, and no --cardan")
    if arguments.coordinate is not None:
        require_sequence(arguments.coordinate, "--coordinate")
        if arguments.dof > 1:
            raise InputError("--coordinate is for a curve, not for --dof 2 or 3")
    if arguments.parent is not None and arguments.parent == arguments.child:
        raise InputError(f"--parent and --child must differ, but both are {arguments.child[0]!r}")
    if arguments.cardan is not None:
        require_sequence(arguments.cardan, "--cardan")
    if arguments.frames is not None:
        as_count(arguments.frames, "--frames", least=4)
    if arguments.smoothing is not None and not 0 <= arguments.smoothing <= 1:
        raise InputError(f"--smoothing must be from 0 to 1, got {arguments.smoothing:g}")
    if arguments.length_scale is not None:
        as_number(arguments.length_scale, "--length-scale", above=0)
    _check_outputs(arguments)


def _check_outputs(arguments: argparse.Namespace) -> None:
    names = arguments.files + (arguments.parent or []) + (arguments.child or [])
    taken = {Path(name).resolve(): "the input" for name in names}
    for option, name in ("--output", arguments.output), ("--report", arguments.report):
        if name is None:
            continue
        path = Path(name).resolve()
        if path in taken:
            raise InputError(f"{option} would overwrite {taken[path]} {name}")
        taken[path] = "the joint"
        if path.is_dir():
            raise InputError(f"{option} must name a file, but {name!r} is a folder")
        if not path.parent.is_dir():
            raise InputError(f"{option}: there is no folder {Path(name).parent}")
        if not os.access(path.parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise InputError(f"{option}: {name} is write-protected, or its folder is")
    if arguments.output is not None:
        ending = Path(arguments.output).suffix.lower()
        if ending not in _JOINT_ENDINGS:
            raise InputError(
                f"--output must end in one of {', '.join(_JOINT_ENDINGS)}, got {arguments.output!r}"
            )
        if ending in (".png", ".gif"):
            import_extra("PIL", "plot")
    if arguments.report is not None:
        import_extra("matplotlib", "plot")


class _Files:
    """The files of the command line, and the bones in them."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments = arguments
        self._listed: list[str] = arguments.files
        self._read: dict[tuple[str, bool], Tracks] = {}
        self._used: set[str] = set()

    def bone(self, option: str, names: list[str] | None) -> list[tuple[str, Array]]:
        """For each trial, its file's name and the bone's poses."""
        if names is None:
            return [self._only_body(path) for path in self._listed]
        trials = []
        for name in names:
            if Path(name).is_file() or not self._listed:
                trials.append(self._only_body(name))
            elif name.count(",") >= 2:
                trials += self._cluster([marker.strip() for marker in name.split(",")])
            else:
                trials += self._named(option, name)
        return trials

    def require_all_used(self) -> None:
        for path in self._listed:
            if path not in self._used:
                raise InputError(f"{path} holds neither the parent nor the child")

    def _tracks(self, path: str, *, markers: bool = False) -> Tracks:
        given = {
            name: getattr(self._arguments, name) for name in ("quaternion", "sequence", "degrees", "layout")
        }
        if (path, markers) in self._read:
            return self._read[path, markers]
        if markers:
            for name in (name for name, value in given.items() if value is not None):
                raise InputError(f"--{name} is for files of poses, not of markers")
            tracks = condyle.read_markers(path, units=self._arguments.units)
        else:
            with warnings.catch_warnings():
                # Lost frames are reported later, for the bones that are used.
                warnings.filterwarnings("ignore", ".*repeats an identical pose", CondyleWarning)
                try:
                    tracks = condyle.read_poses(path, units=self._arguments.units, **given)
                except OnlyMarkersError:
                    known = ", ".join(self._tracks(path, markers=True))
                    raise InputError(
                        f"{path} holds markers; name three or more for each bone, "
                        f"as --child A,B,C, from: {known}"
                    ) from None
        self._read[path, markers] = tracks
        return tracks

    def _only_body(self, path: str) -> tuple[str, Array]:
        tracks = self._tracks(path)
        if len(tracks) > 1:
            raise InputError(
                f"{path} holds several bodies; choose with --parent and --child from: {', '.join(tracks)}"
            )
        self._used.add(path)
        return Path(path).name, next(iter(tracks.values()))

    def _named(self, option: str, name: str) -> list[tuple[str, Array]]:
        """The bone in each file that has it. Failing that, in files named for it, like run1_tib.tra."""
        tracks = {path: self._tracks(path) for path in self._listed}
        found = {path: bodies[name] for path, bodies in tracks.items() if name in bodies}
        endings = tuple(joiner + name.lower() for joiner in "_-. ")
        found = found or {
            path: next(iter(bodies.values()))
            for path, bodies in tracks.items()
            if len(bodies) == 1 and next(iter(bodies)).lower().endswith(endings)
        }
        lacking = [path for path, bodies in tracks.items() if len(bodies) > 1 and path not in found]
        if lacking or not found:
            known = ", ".join(dict.fromkeys(body for path in lacking or tracks for body in tracks[path]))
            raise InputError(
                f"{option}: there is no body {name!r} in {', '.join(lacking or tracks)}; there are: {known}"
            )
        self._used.update(found)
        return [(Path(path).name, poses) for path, poses in found.items()]

    def _cluster(self, names: list[str]) -> list[tuple[str, Array]]:
        """All trials are solved as one, so that the bone has the same frame in each."""
        tracks = [self._tracks(path, markers=True) for path in self._listed]
        points = [np.stack([markers[name] for name in names], axis=1) for markers in tracks]
        poses = np.split(
            condyle.poses_from_markers(np.concatenate(points)), np.cumsum([len(p) for p in points])[:-1]
        )
        self._used.update(self._listed)
        return [(Path(path).name, trial) for path, trial in zip(self._listed, poses, strict=True)]


def _fit(trials: list[Array], arguments: argparse.Namespace) -> Fit:
    options = {
        "n_frames": arguments.frames,
        "smoothing": "auto" if arguments.smoothing is None else arguments.smoothing,
        "length_scale": arguments.length_scale,
        "robust": not arguments.keep_outliers,
        "penalty": arguments.penalty,
        "align_trials": arguments.align_trials,
    }
    if arguments.dof == 1:
        return condyle.fit_curve(trials, arguments.coordinate, periodic=arguments.periodic, **options)
    return condyle.fit_surface(trials, dof=arguments.dof, **options)


def _describe(fit: Fit, labels: list[str]) -> None:
    extent = float(np.ptp(fit.joint.domain))
    span = {"rad": f" over {np.degrees(extent):.1f} degrees", "m": f" over {1e3 * extent:.1f} mm"}.get(
        fit.unit, ""
    )
    kind = "curve" if fit.joint.nq == 1 else "surface"
    print(f"Fitted a spline {kind}{span} to {np.count_nonzero(fit._counted)} of {len(fit.q)} poses.")
    for trial, label in enumerate(labels):
        if flagged := np.count_nonzero(fit.outliers[fit.trials == trial]):
            print(f"Outliers: {flagged} of {np.count_nonzero(fit.trials == trial)} poses in {label}")
    print(f"Error: {fit._errors()}")
    if len(labels) > 1:
        print(f"Of that, within trials: {in_words(fit.within_trials)}")
        print(f"And between them: {in_words(fit.between_trials)}")
    try:
        print(f"\n{fit.compare()}")
    except InputError as error:
        print(f"\nNo comparison with other joints: {error}")
