"""Results as Markdown tables and as a plot."""

import contextlib
import os
import platform
import re
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

import condyle as cd
import numpy as np
from condyle._core import batch

from benchmarks.harness import Result

START, END = "<!-- results -->", "<!-- end of results -->"
_INSTRUCTIONS = {1: "no vector lanes", 2: "NEON", 4: "AVX2", 8: "AVX-512"}


def machine() -> str:
    """A sentence on the processor and the versions."""
    processor = platform.processor() or platform.machine()
    with contextlib.suppress(OSError):
        if found := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            processor = found[1]
    versions = [f"condyle {cd.__version__}", f"Python {platform.python_version()}"]
    for name, package in {
        "NumPy": "numpy",
        "Pinocchio": "pin",
        "MuJoCo": "mujoco",
        "OpenSim": "opensim",
    }.items():
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions.append(f"{name} {metadata.version(package)}")
    hardware = f"{processor}, {os.cpu_count()} cores, {_INSTRUCTIONS[max(batch.lane_counts())]}"
    return f"Measured on {hardware}, {platform.system()}; {', '.join(versions)}."


def _figure(value: float) -> str:
    """Three significant digits, without an exponent."""
    return np.format_float_positional(value, precision=3, fractional=False, trim="-")


def _time(seconds: float) -> str:
    units = [("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)]
    unit, size = next((pair for pair in units if seconds >= pair[1]), ("ns", 1e-9))
    return f"{_figure(seconds / size)} {unit}"


def _row(result: Result) -> list[str]:
    low, high = np.percentile(result.ratios, [10, 90])
    aim = "" if result.at_least is None else f"{result.at_least:g}{'' if result.met else ', **missed**'}"
    ratio = _figure(result.ratio) + (", slower" if result.ratio < 1 else "")
    times = [_time(result.ours_seconds), result.peer, _time(result.peer_seconds)]
    work = f"**{result.work}**" if result.worst else result.work
    return [work, *times, ratio, f"{_figure(low)} to {_figure(high)}", aim]


def section(area: str, results: Sequence[Result]) -> str:
    """A heading, a table and its notes. The spread is the ratios' 10th to 90th percentile."""
    rows = [["Work", "condyle", "Against", "Its time", "Times as fast", "Spread", "Aim"]]
    rows += [["---", "---:", "---", "---:", "---:", "---:", "---:"], *map(_row, results)]
    parts = [
        f"### {area.replace('_', ' ').capitalize()}",
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
    ]
    parts.append("\n".join(f"- {result.work}: {result.note}" for result in results if result.note))
    if any(result.links for result in results):
        parts.append("![Time per link against the number of links](images/scaling.png)")
    if any(result.errors for result in results):
        parts.append("![The error of a double pendulum against the time that it took](images/accuracy.png)")
    return "\n\n".join(filter(None, parts))


def _between_markers(page: Path) -> tuple[str, str, str]:
    """The page up to and with the first marker, what lies between the two, and the rest."""
    before, found, rest = page.read_text(encoding="utf-8").partition(START)
    old, closed, after = rest.partition(END)
    if not (found and closed):
        raise ValueError(f"{page} must hold {START} and then {END}")
    return before + START, old, END + after


def write(page: Path, header: str, new: str) -> None:
    """Put one section between the page's markers, in place of the one with its heading. The others stay."""
    before, old, after = _between_markers(page)
    sections = {text.splitlines()[0]: text.strip() for text in [*re.split(r"(?m)^(?=### )", old)[1:], new]}
    page.write_text("\n\n".join([before, header, *sections.values(), after]), encoding="utf-8")


def write_headlines(page: Path, results: Sequence[Result]) -> None:
    """Put the headline results into the table between the page's markers, each in place of its old row."""
    before, old, after = _between_markers(page)
    lines = [
        "| Work | Against | Times as fast | Worst model |",
        "|---|---|---:|---:|",
        *old.strip().splitlines()[2:],
    ]
    for result in (result for result in results if result.headline):
        worst = f"{_figure(result.worst.ratio)} ({result.worst.model})" if result.worst else ""
        lines.append(f"| {result.work} | {result.peer} | {_figure(result.ratio)} | {worst} |")
    rows = {line.split("|")[1]: line for line in lines}
    page.write_text("\n\n".join([before, "\n".join(rows.values()), after]), encoding="utf-8")


def draw_scaling(results: Sequence[Result], path: Path) -> None:
    """A panel for each kind of work on chains, whose name is that of its rows up to the colon."""
    from matplotlib.figure import Figure

    panels: dict[str, dict[str, dict[int, float]]] = {}
    for result in results:
        if result.links:
            lines = panels.setdefault(result.work.partition(":")[0], {"condyle": {}})
            lines["condyle"][result.links] = result.ours_seconds
            if not result.peer.startswith("condyle"):
                lines.setdefault(result.peer, {})[result.links] = result.peer_seconds
    figure = Figure(figsize=(3.6 * len(panels), 3.4), layout="constrained")
    all_axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (title, lines) in zip(all_axes, panels.items(), strict=True):
        for name, times in lines.items():
            axes.loglog(
                list(times),
                [1e6 * seconds / links for links, seconds in times.items()],
                "o-",
                label=name.replace("`", ""),
            )
        axes.set_title(title, fontsize="medium")
        axes.set_xlabel("links")
        axes.grid(alpha=0.3)
        axes.legend(frameon=False)
    all_axes[0].set_ylabel("µs per link")
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=110)


def draw_errors(results: Sequence[Result], path: Path) -> None:
    """A line of error against time for each integrator."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for name, points in {
        name: points for result in results for name, points in (result.errors or {}).items()
    }.items():
        axes.loglog(
            *np.transpose(points), "o-" if name.startswith("condyle") else "s--", label=name.replace("`", "")
        )
    axes.set(xlabel="time taken (s)", ylabel="error of the tip after 2 s (m)")
    axes.grid(alpha=0.3)
    axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1), fontsize="small")
    figure.savefig(path, dpi=110)
