"""What the readers return."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from condyle._checks import as_name
from condyle._types import Array
from condyle.errors import InputError
from condyle.run._times import rows_during


class UnknownNameError(InputError, KeyError):
    """A name that the file does not hold."""

    __str__ = InputError.__str__


def _folded(name: object) -> str:
    # macOS writes an accent as a character of its own.
    return unicodedata.normalize("NFC", str(name)).lower()


class Tracks(Mapping[str, Array]):
    """Measurements by name, in the order of the file: `(N, 4, 4)` poses or `(N, 3)` points, in metres.

    A frame that is missing is NaN. `time` is the file's time in seconds, `(N,)`, or failing that its frame
    numbers, or failing that 0, 1, 2, …. `left_out` lists what else the file holds, which was not read.
    """

    def __init__(
        self, tracks: Mapping[str, Array], time: Array | None = None, *, left_out: Iterable[str] = ()
    ) -> None:
        self.left_out = tuple(left_out)
        self._tracks = dict(tracks)
        count = max(map(len, self._tracks.values()), default=0)
        self.time: Array = np.arange(count, dtype=np.float64) if time is None else np.array(time)

    def __getitem__(self, name: str) -> Array:
        """The track of that name. Letter case and a prefix like `Subject:` matter only to tell two apart."""
        return self._tracks[self._key(name)]

    def _key(self, name: str) -> str:
        if name in self._tracks:
            return name
        alike = [known for known in self._tracks if _folded(known) == _folded(name)]
        alike = alike or [known for known in self._tracks if _folded(known).endswith(_folded(f":{name}"))]
        if len(alike) != 1:
            raise UnknownNameError(f"there is no track {name!r}; there are {', '.join(map(repr, self))}")
        return alike[0]

    def renamed(self, names: Mapping[str, str]) -> "Tracks":
        """The same tracks with some names changed, as in `{"RKNE": "R.Knee.Lat"}`, to suit a model's."""
        if not isinstance(names, Mapping):
            raise InputError(f"names must map old names to new ones, got {type(names).__name__}")
        changes = {self._key(old): as_name(new, f"names[{old!r}]") for old, new in names.items()}
        tracks: dict[str, Array] = {}
        for old, track in self._tracks.items():
            if (new := changes.get(old, old)) in tracks:
                raise InputError(f"two tracks would be named {new!r}; rename the other one too")
            tracks[new] = track
        return Tracks(tracks, self.time, left_out=self.left_out)

    def during(self, start: float, end: float) -> "Tracks":
        """The frames whose `time` is from `start` to `end`, both included; if equal, the nearest."""
        rows = rows_during(self.time, start, end)
        tracks = {name: np.asarray(track)[rows] for name, track in self.items()}
        return Tracks(tracks, self.time[rows], left_out=self.left_out)

    def __iter__(self) -> Iterator[str]:
        return iter(self._tracks)

    def __len__(self) -> int:
        return len(self._tracks)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Tracks):
            return NotImplemented
        pairs = zip((self.time, *self.values()), (other.time, *other.values()), strict=False)
        return list(self) == list(other) and all(np.array_equal(a, b, equal_nan=True) for a, b in pairs)

    def __repr__(self) -> str:
        return f"<Tracks of {len(self.time)} frames: {', '.join(self)}>"
