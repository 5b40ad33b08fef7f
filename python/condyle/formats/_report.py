"""Telling the user what did not carry over between a file and a model."""

from dataclasses import dataclass

from condyle.errors import _warn

#: A stand-in that is closer than this to its joint, in metres and in radians, draws no warning.
CLOSE = (1e-5, 1.7e-4)


@dataclass(frozen=True)
class ExportReport:
    """What `.save` returns for a format that cannot hold every model exactly.

    Attributes:
        deviations: For each joint that was approximated, by name, the farthest that the file's stand-in
            strays from it over its range, as `(metres, radians)` of the child's joint frame.
        left_out: What the file lacks or states differently, one line for each kind of thing.
    """

    deviations: dict[str, tuple[float, float]]
    left_out: tuple[str, ...]

    def __str__(self) -> str:
        lines = [_deviation(name, *gap) for name, gap in self.deviations.items() if any(gap)]
        return "\n".join([*lines, *self.left_out]) or "exact"


def _deviation(joint: str, metres: float, radians: float) -> str:
    return f"the stand-in for {joint} strays by up to {metres * 1e3:.3g} mm and {radians * 57.29578:.3g}°"


class Notes:
    """Names of things, grouped by what is the matter with them."""

    def __init__(self) -> None:
        self._groups: dict[str, dict[str, None]] = {}

    def add(self, kind: str, name: str = "") -> None:
        self._groups.setdefault(kind, {})[name] = None

    def lines(self, most: int | None = None) -> list[str]:
        """One line for each kind, with at most `most` names."""
        lines = []
        for kind, group in self._groups.items():
            names = [name for name in group if name]
            rest = f" and {len(names) - most} more" if most is not None and len(names) > most else ""
            lines.append(f"{kind}: {', '.join(names[:most])}{rest}" if names else kind)
        return lines


def warn_once(file: object, sections: dict[str, list[str]]) -> None:
    """One warning that lists, under their headings, the sections that have any lines."""
    parts = ["\n  - ".join([f"{heading}:", *lines]) for heading, lines in sections.items() if lines]
    if parts:
        _warn(f"{file}: " + "\n".join(parts))


def export_report(path: object, deviations: dict[str, tuple[float, float]], notes: Notes) -> ExportReport:
    """The report on a file that has been written, with a warning if it differs noticeably from the model."""
    far = [
        _deviation(name, *gap) for name, gap in deviations.items() if gap[0] > CLOSE[0] or gap[1] > CLOSE[1]
    ]
    warn_once(path, {"not exact": far + notes.lines(12)})
    return ExportReport(deviations, tuple(notes.lines()))
