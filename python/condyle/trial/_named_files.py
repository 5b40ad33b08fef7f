"""Finding the file that a setup names, which was often written on another computer."""

import os
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from condyle.errors import _warn

#: A study's setups lie at most this many folders below the one that also holds its data.
_DEPTH = 3


def named_file(name: str, folder: Path) -> Path | None:
    """The file at the path as written, or else at the longest ending of it that leads to one."""
    written = PureWindowsPath(name)
    if os.path.isfile(path := folder / written.as_posix()):
        return path
    found = filter(None, (_in_any_case(*place) for place in _places(written, folder)))
    paths = list(dict.fromkeys(path.resolve() for path in found))
    if len(paths) > 1:
        _warn(f"there is no file {name[:300]!r}, so {paths[0]} is read; it could also mean {paths[1]}")
    return paths[0] if paths else None


def _places(written: PureWindowsPath, folder: Path) -> Iterator[tuple[Path, tuple[str, ...]]]:
    steps = written.parts[bool(written.anchor) :]
    for start in range(max(len(steps) - 16, 0), len(steps)):
        yield folder, steps[start:]
        # Higher up, a bare name could be another person's file.
        if len(steps) - start > 1 and ".." not in steps[start:]:
            yield from ((above, steps[start:]) for above in folder.resolve().parents[:_DEPTH])


def _in_any_case(path: Path, steps: tuple[str, ...]) -> Path | None:
    for step in steps:
        if not os.path.exists(path / step):
            try:
                (step,) = (entry for entry in os.listdir(path) if entry.casefold() == step.casefold())
            except (OSError, ValueError):
                return None
        path /= step
    return path if os.path.isfile(path) else None
