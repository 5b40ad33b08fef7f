"""Time condyle beside its peers: `python -m benchmarks [area ...]`."""

import argparse
import contextlib
import importlib
import os
import pkgutil
import sys
import traceback
from pathlib import Path

# One thread on each side. These are read when NumPy and the peers are first imported.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

from benchmarks import cases, harness, models, report

DOCS = Path(__file__).parent.parent / "docs"
#: Pinocchio's memory grows with the cube of a chain's length. Past this it gets an error.
MOST_BYTES = 8 * 2**30


def _cap_memory() -> None:
    # Not every system has this limit, or lets it be lowered.
    with contextlib.suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, resource.getrlimit(resource.RLIMIT_DATA)[1]))


def _arguments(areas: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="area", help=f"any of {', '.join(areas)}; by default all")
    parser.add_argument(
        "--write", action="store_true", help="put the results into docs/performance.md and the README"
    )
    parser.add_argument("--only", nargs="+", default=[], metavar="model", help="time these models alone")
    parser.add_argument(
        "--repeats", type=int, default=harness.settings["repeats"], help="timings of each side"
    )
    parser.add_argument(
        "--seconds", type=float, default=harness.settings["seconds"], help="length of a timing"
    )
    arguments = parser.parse_args()
    if unknown := [area for area in arguments.areas if area not in areas]:
        parser.error(f"there is no area {unknown[0]!r}; expected any of {', '.join(areas)}")
    if arguments.repeats < 1 or not arguments.seconds > 0:
        parser.error("--repeats and --seconds must be positive")
    if arguments.only and arguments.write:
        parser.error("--write records the usual models, so it does not go with --only")
    known = [*models.ROBOTS, *models.MORE_ROBOTS, *models.GYMNASIUM, *models.DRIVEN]
    if unknown := [name for name in arguments.only if name not in known]:
        parser.error(f"there is no model {unknown[0]!r}; expected any of {', '.join(dict.fromkeys(known))}")
    return arguments


def main() -> int:
    """Returns 1 if an area could not be run. A missed aim is a result, and is printed as one."""
    known = [
        module.name for module in pkgutil.iter_modules(cases.__path__) if not module.name.startswith("_")
    ]
    arguments = _arguments(known)
    harness.settings.update(repeats=arguments.repeats, seconds=arguments.seconds)
    harness.only[:] = arguments.only
    _cap_memory()
    machine = report.machine()
    print(machine, end="\n\n", flush=True)
    missed, broken = [], []
    for area in arguments.areas or known:
        try:
            results = list(importlib.import_module(f"benchmarks.cases.{area}").run())
        except Exception:
            traceback.print_exc()
            broken.append(area)
            continue
        section = report.section(area, results)
        print(section, end="\n\n", flush=True)
        missed += [result for result in results if not result.met]
        if arguments.write:
            report.write(DOCS / "performance.md", machine, section)
            report.write_headlines(DOCS.parent / "README.md", results)
            if any(result.links for result in results):
                report.draw_scaling(results, DOCS / "images" / "scaling.png")
            if any(result.errors for result in results):
                report.draw_errors(results, DOCS / "images" / "accuracy.png")
    for result in missed:
        print(f"Missed: {result.work}, against {result.peer}: {result.ratio:.3g}, not {result.at_least:g}")
    if broken:
        print(f"Could not run: {', '.join(broken)}", file=sys.stderr)
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
