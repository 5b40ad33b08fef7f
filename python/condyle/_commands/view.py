"""Show a model, a joint or a trajectory in 3-D."""

import argparse

import condyle


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", help="a skeleton or joint (.json), trajectory (.npz), .urdf, MJCF .xml or .osim"
    )
    parser.add_argument(
        "-o", "--output", help="write a .html, .png or .gif file instead of opening a browser"
    )
    parser.add_argument("--floating", action="store_true", help="give an imported model a free root")
    parser.add_argument(
        "--package-dir", action="append", metavar="DIR", help="a folder that holds an imported model's meshes"
    )


def run(arguments: argparse.Namespace) -> None:
    from pathlib import Path

    from condyle.viewer import View

    keywords = {"floating": arguments.floating, "package_dirs": arguments.package_dir}
    thing = condyle.load(arguments.file, **{name: value for name, value in keywords.items() if value})
    view = View(thing, title=Path(arguments.file).name)
    if arguments.output is None:
        view.open()
    else:
        view.save(arguments.output)
        print(f"Wrote {arguments.output}")
