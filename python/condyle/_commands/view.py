"""Show a model, a joint or a trajectory in 3-D, or play a motion file on a model."""

import argparse
from pathlib import Path
from typing import Any

import condyle

_MOTION_ENDINGS = (".mot", ".sto")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", help="a skeleton or joint (.json), trajectory (.npz), .urdf, MJCF .xml or .osim"
    )
    parser.add_argument("motion", nargs="?", help="a .mot or .sto of coordinates to play on the model")
    parser.add_argument(
        "-o", "--output", help="write a .html, .png or .gif file instead of opening a browser"
    )
    parser.add_argument(
        "--overlay",
        metavar="FILE",
        help="a second model, joint, trajectory or motion file, drawn in orange over the first",
    )
    parser.add_argument(
        "--angles", choices=("degrees", "radians"), help="the unit in a motion file, in place of its header's"
    )
    parser.add_argument("--floating", action="store_true", help="give an imported model a free root")
    parser.add_argument(
        "--package-dir", action="append", metavar="DIR", help="a folder that holds an imported model's meshes"
    )


def run(arguments: argparse.Namespace) -> None:
    from condyle.viewer import View

    model, motion, second = arguments.file, arguments.motion, arguments.overlay
    if _is_motion(model):
        raise condyle.InputError(f"a motion file needs its model first: condyle view MODEL {model}")
    if arguments.angles and not (motion or _is_motion(second)):
        raise condyle.InputError("--angles applies only to a motion file")
    loaded = _load(model, arguments)
    thing = _played(motion, loaded, arguments) if motion else loaded
    title = " with ".join(Path(name).name for name in (model, motion) if name)
    if second is None:
        view = View(thing, title=title)
    else:
        overlay = _played(second, loaded, arguments) if _is_motion(second) else _load(second, arguments)
        if motion and isinstance(overlay, condyle.Skeleton):
            overlay = _played(motion, overlay, arguments)
        first = Path(motion if motion and _is_motion(second) else model).name
        view = View(thing, title=title, overlay=overlay, labels=(first, Path(second).name))
    if arguments.output is None:
        view.open()
    else:
        view.save(arguments.output)
        print(f"Wrote {arguments.output}")


def _is_motion(path: str | None) -> bool:
    return path is not None and Path(path).suffix.lower() in _MOTION_ENDINGS


def _load(path: str, arguments: argparse.Namespace) -> Any:
    keywords = {"floating": arguments.floating, "package_dirs": arguments.package_dir}
    # A model that was saved exactly may lie over an imported one, whose options it does not take.
    is_exact = Path(path).suffix.lower() in (".json", ".npz") and arguments.overlay is not None
    return condyle.load(path, **{name: value for name, value in keywords.items() if value and not is_exact})


def _played(path: str, model: Any, arguments: argparse.Namespace) -> condyle.Trajectory:
    skeleton = model.skeleton if isinstance(model, condyle.Trajectory) else model
    if not isinstance(skeleton, condyle.Skeleton):
        raise condyle.InputError(f"a motion plays on a whole model, but {arguments.file} holds a joint")
    degrees = arguments.angles == "degrees" if arguments.angles else None
    return condyle.read_motion(path, skeleton, degrees=degrees)
