"""Progress bars that stay out of sight for short work."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from condyle.errors import InputError

#: Seconds of work before an automatic bar appears.
PATIENCE = 2.0


class Bar:
    """Called with the fraction done. It appears, and imports tqdm, only after `delay` seconds."""

    def __init__(self, description: str, delay: float = PATIENCE) -> None:
        self._description = description
        self._start = time.time()
        self._delay = delay
        self._bar: Any = None

    def __call__(self, fraction: float) -> None:
        if self._bar is None:
            if time.time() - self._start < self._delay:
                return
            from tqdm import tqdm

            layout = "{l_bar}{bar}| {elapsed}<{remaining}"
            self._bar = tqdm(desc=self._description, total=1.0, bar_format=layout, leave=False, miniters=0)
            self._bar.start_t = self._start
        self._bar.update(min(fraction, 1.0) - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


@contextmanager
def progress_bar(description: str, mode: object = "auto") -> Iterator[Callable[[float], None] | None]:
    """Yield a function that takes the fraction done, or `None` if `mode` is False. True shows it at once."""
    if mode is False:
        yield None
        return
    if mode is not True and not (isinstance(mode, str) and mode == "auto"):
        raise InputError(f'progress must be "auto", True or False, got {mode!r}')
    bar = Bar(description, 0.0 if mode is True else PATIENCE)
    try:
        if mode is True:
            bar(0.0)
        yield bar
    finally:
        bar.close()
