"""Go from measured markers and forces to joint moments, muscle forces and contact forces."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

import condyle
from condyle import Analysis, InputError, Skeleton, Tracks, Trajectory
from condyle._checks import import_extra
from condyle.errors import _warn

_EXAMPLES = """examples:
  condyle analyze model.osim walk.trc --loads grf.xml --scale scale.xml --setup ik.xml -o results
  condyle analyze model.osim walk.c3d --loads walk.c3d --static static.c3d --mass 70 --up z
  condyle analyze scaled.osim ik.mot --loads grf.mot --report walk.html       angles that are already known"""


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
        help="track only these seconds of the markers",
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
    add("--mass", type=float, metavar="KG", help="the subject's mass")

    add = parser.add_argument_group("what the markers' file may leave open").add_argument
    add("--units", help="of length: mm, cm, m or in")
    add("--up", metavar="AXIS", help="the laboratory's vertical axis, such as z, if it is not the model's")
    add("--rename", metavar="OLD=NEW,...", help="the model's names for markers that the files call otherwise")
    add("--subject", help="whose markers to take, if there are several subjects'")

    add = parser.add_argument_group("output").add_argument
    add("-o", "--output", metavar="DIR", help="write the model, the motion and all results into this folder")
    add("--report", metavar="HTML", help="write a page with plots and tables")
    add("--view", metavar="FILE", help="write a 3-D view: .html, .gif or .png")
    add("--package-dir", action="append", metavar="DIR", help="a folder that holds the model's meshes")


def run(arguments: argparse.Namespace) -> None:
    if arguments.bodies and not arguments.loads:
        raise InputError("--bodies needs --loads")
    if arguments.report:
        import_extra("matplotlib", "plot")
    reading = {"subject": arguments.subject, "units": arguments.units, "up": arguments.up}
    bodies = arguments.bodies and [name.strip() or None for name in arguments.bodies.split(",")]
    loads = condyle.read_loads(arguments.loads, bodies=bodies) if arguments.loads else None
    motion = _motion(_model(arguments, reading), arguments, reading).filtered(arguments.cutoff)
    up = None if motion.marker_errors else arguments.up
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


def _model(arguments: argparse.Namespace, reading: dict[str, Any]) -> Skeleton:
    is_own = Path(arguments.model).suffix.lower() == ".json"
    options = {"package_dirs": arguments.package_dir} if arguments.package_dir else {}
    model = condyle.load(
        arguments.model, **options, **({} if is_own or arguments.view else {"meshes": False})
    )
    if not isinstance(model, Skeleton):
        raise InputError(f"{arguments.model} holds a {type(model).__name__}, not a model")
    for setup in arguments.scale or [None] * bool(arguments.static):
        static, options = _markers(arguments.static, arguments, reading)
        model = condyle.scale_model(model, static, setup=setup, mass=arguments.mass, **options)
    is_scaled = arguments.scale or arguments.static
    return model if is_scaled or arguments.mass is None else model.scaled({}, mass=arguments.mass)


def _motion(model: Skeleton, arguments: argparse.Namespace, reading: dict[str, Any]) -> Trajectory:
    from condyle.measurements._storage import read_storage

    trial = arguments.trial
    if trial and Path(trial).suffix.lower() in (".mot", ".sto") and not arguments.setup:
        steps = {step for label in read_storage(trial).labels for step in label.split("/")}
        if steps & set(model.coordinate_names):
            if arguments.time:
                raise InputError(f"--time chooses frames of markers, but {trial} holds coordinates")
            return condyle.read_motion(trial, model)
    markers, options = _markers(trial, arguments, reading)
    if markers is None and (arguments.time or arguments.rename):
        raise InputError("with --time or --rename, name the file of markers too")
    if markers is not None and arguments.time:
        markers = markers.during(*arguments.time)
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
    width = max(map(len, skeleton.joint_names + skeleton.coordinate_names))
    lines.append(f"\n{'':{width}}  peak net moment")
    for column in result._columns("moments"):
        lines.append(f"{column.name:{width}}  {np.fmax.reduce(np.abs(column.values)):8.1f} {column.unit}")
    lines.append(f"\n{'':{width}}  peak {'contact' if result.activations.size else 'net'} force")
    peaks = np.fmax.reduce(np.linalg.norm(result.reactions[:, :, 3:], axis=2))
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
