"""Go from measured markers and forces to joint moments, muscle forces and contact forces."""

import argparse
from pathlib import Path
from typing import Any, get_args

import numpy as np

import condyle
from condyle import Analysis, InputError, Joint, Skeleton, Tracks, Trajectory
from condyle._checks import as_number, import_extra
from condyle.errors import _warn
from condyle.formats._replace import Alignment

_EXAMPLES = """examples:
  condyle analyze model.osim walk.trc --loads grf.xml --scale scale.xml --setup ik.xml -o results
  condyle analyze model.osim walk.c3d --loads walk.c3d --static static.c3d --mass 70 --up z
  condyle analyze scaled.osim ik.mot --loads grf.mot --report walk.html       angles that are already known
  condyle analyze scaled.osim walk.trc --loads grf.xml --replace knee_r=knee.json   with a fitted knee"""

#: Options that mean nothing without another.
_NEEDS = {
    "bodies": "loads",
    "loads_units": "loads",
    "loads_up": "loads",
    "static_time": "static",
    "align": "replace",
}

#: The shell's words for the advice that messages give in Python's.
ADVICE = {
    r'read it with units="(\w+)"': r"pass --loads-units \1",
    "their own vertical axis as up=": "their own vertical axis as --loads-up",
    r'\b(units|up|align)="(\w+)"': r"--\1 \2",
    r'\bup="(-\w)"': r"--up=\1",
    r"\bsubject=": "--subject",
    r"markers\.renamed\(\{old: new\}\)": "--rename OLD=NEW,...",
    r"stands still, with markers\.during\(start, end\)": "stands still, with --static-time START END",
    "give the ground's as loads": "give the ground's with --loads",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog, parser.formatter_class = _EXAMPLES, argparse.RawDescriptionHelpFormatter
    add = parser.add_argument
    add("model", help="an .osim, or any other model that has markers")
    add(
        "trial", nargs="?", help="markers, or coordinates in a .mot or .sto (default: the markers of --setup)"
    )
    add("--loads", metavar="FILE", help="measured forces: an ExternalLoads .xml, a .mot, a .sto or a .c3d")
    add("--bodies", help="the body of each load, joined by commas (default: the one that stands on it)")
    add("--setup", metavar="XML", help="an OpenSim inverse kinematics setup")
    add(
        "--time",
        nargs=2,
        type=float,
        metavar=("START", "END"),
        help="analyse only these seconds",
    )
    add("--cutoff", type=float, default=6.0, metavar="HZ", help="of the filter on the motion (default: 6)")
    add("--no-muscles", action="store_true", help="find only net moments and net reactions")
    add("--passive", action="store_true", help="count the muscles' passive forces")

    add = parser.add_argument_group("scaling").add_argument
    add(
        "--scale",
        action="append",
        metavar="XML",
        help="an OpenSim scale setup or marker set; repeat it for several passes",
    )
    add("--static", metavar="FILE", help="the markers of a static trial")
    add(
        "--static-time",
        nargs=2,
        type=float,
        metavar=("START", "END"),
        help="scale on only these seconds of --static; give one time twice for one frame of a motion",
    )
    add("--mass", type=float, metavar="KG", help="the subject's mass")

    add = parser.add_argument_group("fitted joints, which go in after scaling").add_argument
    add(
        "--replace",
        action="append",
        metavar="JOINT=FILE",
        help="put a joint that condyle fit saved in place of the model's; repeat it for several",
    )
    add(
        "--align",
        choices=get_args(Alignment),
        help="how the measured frames sit on the bodies (default: origins; axes for marker clusters)",
    )

    add = parser.add_argument_group("what the files may leave open").add_argument
    add("--units", help="of the markers: mm, cm, m or in")
    add("--loads-units", metavar="UNITS", help="of length in the loads' points and torques")
    add("--up", metavar="AXIS", help="the laboratory's vertical axis, such as z, if it is not the model's")
    add("--loads-up", metavar="AXIS", help="the loads' vertical axis, if it is not the markers'")
    add("--rename", metavar="OLD=NEW,...", help="the model's names for markers that the files call otherwise")
    add("--subject", help="whose markers to take, if there are several subjects'")

    add = parser.add_argument_group("output").add_argument
    add("-o", "--output", metavar="DIR", help="write the model, the motion and all results into this folder")
    add("--report", metavar="HTML", help="write a page with plots and tables")
    add("--view", metavar="FILE", help="write a 3-D view: .html, .gif or .png")
    add("--package-dir", action="append", metavar="DIR", help="a folder that holds the model's meshes")


def run(arguments: argparse.Namespace) -> None:
    for option, needed in _NEEDS.items():
        if getattr(arguments, option) and not getattr(arguments, needed):
            raise InputError(f"--{option.replace('_', '-')} needs --{needed}")
    as_number(arguments.cutoff, "--cutoff", above=0)
    if arguments.report:
        import_extra("matplotlib", "plot")
    reading = {"subject": arguments.subject, "units": arguments.units, "up": arguments.up}
    bodies = arguments.bodies and [name.strip() or None for name in arguments.bodies.split(",")]
    loads = (
        condyle.read_loads(arguments.loads, bodies=bodies, units=arguments.loads_units)
        if arguments.loads
        else None
    )
    joints = dict(map(_named_joint, arguments.replace or ()))
    model = _model(arguments, reading)
    for name, joint in joints.items():
        model = condyle.replace_joint(model, name, joint, align=arguments.align or "origins")
    motion = _motion(model, arguments, reading).filtered(arguments.cutoff)
    if arguments.time:
        motion = motion.during(*arguments.time)
    up = arguments.loads_up or (None if motion.marker_errors else arguments.up)
    result = condyle.analyze(
        motion, loads, muscles=not arguments.no_muscles, passive=arguments.passive, up=up
    )
    print(_summary(result))
    if arguments.output:
        _write_all(result, Path(arguments.output), Path(arguments.model))
    if arguments.report:
        result.report(arguments.report, title=Path(arguments.trial or arguments.setup).name)
    if arguments.view:
        condyle.viewer.save(result, arguments.view)
    for written in filter(None, (arguments.output, arguments.report, arguments.view)):
        print(f"Wrote {written}")


def _named_joint(pair: str) -> tuple[str, Joint]:
    name, _, path = pair.partition("=")
    if not name or not path:
        raise InputError(f"--replace takes a pair like knee_r=knee.json, got {pair!r}")
    if not isinstance(joint := condyle.load(path), Joint):
        raise InputError(f"--replace: {path} holds a {type(joint).__name__}, not a joint")
    return name, joint


def _model(arguments: argparse.Namespace, reading: dict[str, Any]) -> Skeleton:
    is_own = Path(arguments.model).suffix.lower() == ".json"
    options = {"package_dirs": arguments.package_dir} if arguments.package_dir else {}
    is_seen = arguments.view or arguments.output
    model = condyle.load(arguments.model, **options, **({} if is_own or is_seen else {"meshes": False}))
    if not isinstance(model, Skeleton):
        raise InputError(f"{arguments.model} holds a {type(model).__name__}, not a model")
    for setup in arguments.scale or [None] * bool(arguments.static):
        static, options = _markers(arguments.static, arguments, reading)
        if static is not None and arguments.static_time:
            static = static.during(*arguments.static_time)
        model = condyle.scale_model(model, static, setup=setup, mass=arguments.mass, **options)
    is_scaled = arguments.scale or arguments.static
    return model if is_scaled or arguments.mass is None else model.scaled({}, mass=arguments.mass)


def _motion(model: Skeleton, arguments: argparse.Namespace, reading: dict[str, Any]) -> Trajectory:
    from condyle.measurements._storage import read_storage

    trial = arguments.trial
    if trial and Path(trial).suffix.lower() in (".mot", ".sto") and not arguments.setup:
        steps = {step for label in read_storage(trial).labels for step in label.split("/")}
        if steps & set(model.coordinate_names):
            return condyle.read_motion(trial, model)
    markers, options = _markers(trial, arguments, reading)
    if markers is None and arguments.rename:
        raise InputError("with --rename, name the file of markers too")
    if markers is not None and arguments.time:
        # The filter needs the frames around those that are wanted.
        (start, end), margin = arguments.time, 3 / arguments.cutoff
        wanted = markers.during(start, end).time
        markers = markers.during(wanted[0] - margin, wanted[-1] + margin)
    return condyle.track_markers(model, markers, setup=arguments.setup, **options)


def _markers(
    path: str | None, arguments: argparse.Namespace, reading: dict[str, Any]
) -> tuple[Tracks | None, dict[str, Any]]:
    """The markers of a file under the model's names, and the keywords that are still to be applied."""
    if path is None:
        return None, reading
    tracks = condyle.read_markers(path, units=arguments.units)
    pairs = [pair.split("=") for pair in arguments.rename.split(",")] if arguments.rename else []
    if any(len(pair) != 2 for pair in pairs):
        raise InputError(f"--rename takes pairs like RKNE=R.Knee,LKNE=L.Knee, got {arguments.rename!r}")
    names = {old.strip(): new.strip() for old, new in pairs}
    # A static trial often has markers that are taken off for the others.
    if absent := [old for old in names if old not in tracks]:
        _warn(f"--rename: {path} has no {', '.join(absent)}")
    known = {old: new for old, new in names.items() if old not in absent}
    return tracks.renamed(known), reading | {"units": None}


def _summary(result: Analysis) -> str:
    skeleton, t = result.skeleton, result.t
    lines = [f"{len(t)} frames from {t[0]:g} to {t[-1]:g} s, {skeleton.mass:.4g} kg"]
    if errors := result.motion.marker_errors:
        worst = max(errors, key=lambda name: np.nanmax(errors[name]))
        rms = 1e3 * np.sqrt(np.nanmean(np.square(list(errors.values()))))
        lines.append(f"markers: {rms:.1f} mm RMS, at most {1e3 * np.nanmax(errors[worst]):.1f} mm at {worst}")
    lines += filter(None, [result._about_peaks()])
    width = max(map(len, skeleton.joint_names + skeleton.coordinate_names))
    lines.append(f"\n{'':{width}}  peak net moment")
    for column in result._columns("moments"):
        lines.append(f"{column.name:{width}}  {result._peak(column.values)[0]:8.1f} {column.unit}")
    lines.append(f"\n{'':{width}}  peak {'contact' if result.activations.size else 'net'} force")
    peaks = [result._peak(sizes)[0] for sizes in np.linalg.norm(result.reactions[:, :, 3:], axis=2).T]
    lines += [
        f"{name:{width}}  {peak:8.0f} N" for name, peak in zip(skeleton.joint_names, peaks, strict=True)
    ]
    return "\n".join(lines)


def _write_all(result: Analysis, folder: Path, source: Path) -> None:
    from condyle.trial._analysis import QUANTITIES

    model = folder / f"{source.stem}_analyzed.osim"
    folder.mkdir(parents=True, exist_ok=True)
    result.save(folder / "analysis.npz")
    result.motion.save(folder / "motion.mot")
    for what in QUANTITIES:
        if getattr(result, what).size:
            result.save(folder / f"{what}.sto", what=what)
    if result.loads.names:
        result.loads.save(folder / "loads.xml")
    if source.suffix.lower() == ".osim":
        result.skeleton.save(model, into=source)
