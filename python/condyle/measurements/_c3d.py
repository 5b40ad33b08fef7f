"""The C3D format: its parameters, points, analog channels and segment poses.

ezc3d is not used for these, since it stops at frame 65,535 and ends the process on a cut or damaged file.
"""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from condyle._files import decode
from condyle._types import Array, PathLike
from condyle.errors import FileFormatError, _warn
from condyle.measurements._tables.text import checked_path

_BLOCK = 512
_INTEL, _DEC, _MIPS = 84, 85, 86
#: Frame and block numbers have 16 bits.
_WRAP = 2**16
#: A pose is 16 floats, column by column, and a reliability that is negative if it was not found.
_POSE_FLOATS = 17


def open_c3d(path: PathLike) -> "C3d":
    file = checked_path(path)
    return C3d(file, file.read_bytes())


class C3d:
    """The contents of a file, in its own units. A series that is cut short comes with a warning."""

    def __init__(self, path: Path, raw: bytes) -> None:
        self.path, self._raw = path, memoryview(raw)
        if len(raw) < 2 * _BLOCK or raw[1] != 0x50 or not 2 <= raw[0] <= len(raw) // _BLOCK:
            raise FileFormatError(f"{path}: expected a C3D file, but it does not start like one")
        top = (raw[0] - 1) * _BLOCK
        self._processor = raw[top + 3] if raw[top + 3] in (_DEC, _MIPS) else _INTEL
        header = (self._integers(self._raw[:20]).astype(int) % _WRAP).tolist()
        _, self.point_count, self._analogs, first, last, _, _, _, block, _ = header
        self._start = (block - 1) * _BLOCK
        if not top < self._start <= len(raw):
            raise self._error("it ends before its first frame")
        self._parameters = self._read_parameters(top + 4)
        scale, rate = self._floats(self._raw[12:24])[[0, 2]].tolist()
        self._scale = self.number("POINT", "SCALE") or scale
        #: Frames a second.
        self.rate = self.number("POINT", "RATE") or rate or 1.0
        if not 1e-9 < self.rate < 1e12 or not abs(self._scale) < 1e12:
            raise self._error(f"its frame rate is {self.rate:g} and its scale {self._scale:g}")
        if int(self.number("POINT", "USED", self.point_count)) % _WRAP != self.point_count:
            raise self._error("its header and its parameters differ on the number of points")
        # A negative scale marks data in floats.
        self._word = 4 if self._scale < 0 else 2
        self._frame_size = (4 * self.point_count + self._analogs) * self._word
        self.segment_count = int(self.number("ROTATION", "USED")) % _WRAP
        #: The first frame's number, counted from 0, and how many there should be.
        self.first_frame, self._count = self._frame_range(first, last)

    @property
    def is_whole(self) -> bool:
        """Whether it holds all the frames of points and analog samples that it announces."""
        return bool(len(self._raw) - self._start >= self._count * self._frame_size)

    def numbers(self, group: str, name: str) -> Array:
        """A parameter in its own shape, or an empty array if there is no such one of numbers."""
        size, shape, data = self._parameters.get((group, name), (-1, (), b""))
        if size < 0:
            return np.empty(0)
        values = (
            self._floats(data) if size == 4 else self._integers(data) if size == 2 else np.array(list(data))
        )
        return values.astype(float).reshape(shape or -1, order="F")

    def number(self, group: str, name: str, default: float = 0) -> float:
        """A parameter's first number."""
        return next((float(each) for each in self.numbers(group, name).flat[:1] if abs(each) < 1e12), default)

    def texts(self, group: str, name: str) -> list[str]:
        """A parameter's strings. After each 255 they go on in NAME2, NAME3, …."""
        found: list[bytes] = []
        for suffix in "", *map(str, range(2, 258)):
            size, shape, data = self._parameters.get((group, name + suffix), (0, (), b""))
            if size >= 0:
                break
            length = shape[0] if shape else 1
            found += [bytes(data[k : k + length]) for k in range(0, len(data), length or 1)]
        joined = b"\n".join(text.replace(b"\n", b" ").strip(b"\0 \t\r") for text in found)
        return decode(joined, wide=False)[0].split("\n") if found else []

    def time(self, samples: int, per_frame: float = 1) -> Array:
        """The times of a series that has `per_frame` samples in each frame."""
        return (self.first_frame * per_frame + np.arange(samples)) / (self.rate * per_frame)

    def points(self) -> Array:
        """`(frames, points, 3)`, NaN where a point was not seen."""
        words = self._words(slice(0, 4 * self.point_count))
        words = words.reshape(len(words), self.point_count, 4)
        points = words[..., :3] * (1.0 if self._scale < 0 else self._scale)
        # A negative residual is the format's mark for that.
        points[(words[..., 3] < 0) | ~np.isfinite(points).all(axis=2)] = np.nan
        return points

    def analogs(self) -> tuple[Array, Array]:
        """The times, and `(samples, channels)` with the offsets and scales applied."""
        channels = int(self.number("ANALOG", "USED")) % _WRAP
        if not channels or not self._analogs:
            return np.empty(0), np.empty((0, 0))
        offset, scale = (self._continued("ANALOG", name)[:channels] for name in ("OFFSET", "SCALE"))
        if self._analogs % channels or min(len(offset), len(scale)) < channels:
            raise self._error(f"its {channels} analog channels lack samples, offsets or scales")
        words = self._words(slice(4 * self.point_count, None)).reshape(-1, channels)
        if self.texts("ANALOG", "FORMAT")[:1] == ["UNSIGNED"]:
            offset, words = offset % _WRAP, words if self._scale < 0 else words % _WRAP
        values = (words - offset) * scale * self.number("ANALOG", "GEN_SCALE", 1)
        return self.time(len(values), self._analogs // channels), values

    def poses(self) -> tuple[Array, Array]:
        """The times, and `(samples, segments, 4, 4)`, NaN where a segment was not found."""
        start, size = self._poses_start(), 4 * _POSE_FLOATS * self.segment_count
        announced = round(self._count * self._poses_per_frame)
        count = self._present((len(self._raw) - start) // size, announced)
        floats = self._floats(self._raw[start : start + count * size]).reshape(
            count, self.segment_count, _POSE_FLOATS
        )
        floats[(floats[..., 16] < 0) | ~np.isfinite(floats[..., :16]).all(axis=2)] = np.nan
        poses = floats[..., :16].reshape(count, self.segment_count, 4, 4).swapaxes(2, 3)
        return self.time(count, self._poses_per_frame), poses

    def _error(self, reason: str) -> FileFormatError:
        return FileFormatError(f"{self.path}: not a readable C3D file, since {reason}")

    def _integers(self, data: Any) -> NDArray[np.int16]:
        return np.frombuffer(data, ">i2" if self._processor == _MIPS else "<i2")

    def _floats(self, data: Any) -> Array:
        if self._processor == _DEC:
            # DEC's floats have their two words swapped, and are read as four times their value.
            data = np.frombuffer(data, "<u2").reshape(-1, 2)[:, ::-1].tobytes()
        with np.errstate(invalid="ignore"):
            values = np.frombuffer(data, ">f4" if self._processor == _MIPS else "<f4").astype(float)
        return values / 4 if self._processor == _DEC else values

    def _continued(self, group: str, name: str) -> Array:
        return np.concatenate([self.numbers(group, f"{name}{k}").ravel() for k in ("", *range(2, 258))])

    def _records(self, at: int) -> Iterator[tuple[int, str, memoryview]]:
        """Each record's group, which is negative for the group's own, its name, and what follows."""
        section = self._raw[: self._start]
        while at + 2 <= len(section) and section[at]:
            length, group = np.frombuffer(section[at : at + 2], np.int8).tolist()
            link = at + 2 + abs(length)
            if link + 2 > len(section):
                return
            yield group, str(section[at + 2 : link], "latin-1").strip().upper(), section[link + 2 :]
            if not (step := int(self._integers(section[link : link + 2])[0]) % _WRAP):
                return
            at = link + step

    def _read_parameters(self, at: int) -> dict[tuple[str, str], tuple[int, tuple[int, ...], Any]]:
        """By group and name: the bytes in an element, which is -1 for text, the shape, and the data."""
        records = list(self._records(at))
        groups = {-group: name for group, name, _ in records if group < 0}
        parameters = {}
        for group, name, rest in records:
            if group in groups and len(rest) >= 2:
                size, shape = -1 if rest[0] == 255 else rest[0], tuple(rest[2 : 2 + rest[1]])
                stop = 2 + rest[1] + abs(size) * math.prod(shape)
                if size not in (-1, 1, 2, 4) or len(shape) > 7 or stop > len(rest):
                    raise self._error(f"its parameter {groups[group]}:{name} is damaged")
                parameters[groups[group], name] = size, shape, rest[2 + rest[1] : stop]
        return parameters

    def _frame_range(self, first: int, last: int) -> tuple[int, int]:
        """Programs tell of more frames than the header can count in one of three ways, or not at all."""
        count, is_full = (last - first + 1) % _WRAP, last == _WRAP - 1
        fields = [self.numbers("TRIAL", f"ACTUAL_{end}_FIELD").ravel() for end in ("START", "END")]
        if all(len(words) == 2 and (abs(words) < _WRAP).all() for words in fields):
            start, end = (int(low % _WRAP + _WRAP * (high % _WRAP)) for low, high in fields)
            # A program that crops a trial may leave these as they were.
            if end >= max(start, _WRAP - 1) and (is_full or end % _WRAP == last):
                return max(start - 1, 0), end - start + 1
        first, frames = (
            max(first - 1, 0),
            max(self.number("POINT", name) for name in ("LONG_FRAMES", "FRAMES")),
        )
        if frames >= _WRAP and (is_full or frames % _WRAP == count % _WRAP):
            return first, int(frames)
        start, size, stop = self._start, self._frame_size, len(self._raw)
        if self.segment_count and size:
            stop = self._poses_start(count)
        elif self.segment_count:
            start, size = (
                self._poses_start(count),
                round(4 * _POSE_FLOATS * self.segment_count * self._poses_per_frame),
            )
        room = (stop - start) // size if size else count
        if not is_full:
            return first, count + max(room - count, 0) // _WRAP * _WRAP
        # The frames end where the zeros that fill the last block begin.
        tail = bytes(self._raw[max(stop - _BLOCK, start) : stop])
        used = stop - start - len(tail) + len(tail.rstrip(b"\0"))
        return first, max(count, min(room, -(-used // max(size, 1))))

    @property
    def _poses_per_frame(self) -> float:
        ratio = self.number("ROTATION", "RATIO") or self.number("ROTATION", "RATE") / self.rate
        return ratio if 1e-3 < ratio < 1e3 else 1.0

    def _poses_start(self, count: int | None = None) -> int:
        """The offset of the poses, which follow the frames. Its block number may have wrapped."""
        start = (int(self.number("ROTATION", "DATA_START")) - 1) % _WRAP * _BLOCK
        behind = self._start + self._frame_size * (self._count if count is None else count) - start
        return start + max(-(-behind // (_WRAP * _BLOCK)), 0) * _WRAP * _BLOCK

    def _present(self, room: int, announced: int) -> int:
        if room <= 0 < announced:
            raise self._error("it ends before its first frame")
        if room < announced:
            _warn(f"{self.path} seems cut short: it holds {room} of the {announced} frames announced")
        return max(min(room, announced), 0)

    def _words(self, part: slice) -> Array:
        """`(frames, words)`: a part of each frame, as it is stored."""
        count = self._present((len(self._raw) - self._start) // self._frame_size, self._count)
        frames = np.frombuffer(
            self._raw, f"V{self._word}", count * self._frame_size // self._word, self._start
        )
        chosen = frames.reshape(count, self._frame_size // self._word)[:, part]
        data = chosen.tobytes()
        return (self._floats(data) if self._scale < 0 else self._integers(data).astype(float)).reshape(
            chosen.shape
        )
