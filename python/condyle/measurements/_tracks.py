"""What the readers return."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from condyle._types import Array
from condyle.errors import InputError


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
        if name in self._tracks:
            return self._tracks[name]
        alike = [known for known in self._tracks if _folded(known) == _folded(name)]
        alike = alike or [known for known in self._tracks if _folded(known).endswith(_folded(f":{name}"))]
        if len(alike) != 1:
            raise UnknownNameError(f"there is no track {name!r}; there are {', '.join(map(repr, self))}")
        return self._tracks[alike[0]]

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
