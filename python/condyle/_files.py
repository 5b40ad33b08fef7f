"""Reading text, and writing files so that a failure never leaves half of one."""

import math
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from condyle._types import PathLike

#: The endings of the files that hold a view, not the thing itself.
VIEW_ENDINGS = (".html", ".gif", ".png")
#: The encodings that the manual names. Latin-1 takes any bytes, so there is always a match.
_NARROW = ["utf_8", "cp1252", "latin_1"]
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]


def decode(raw: bytes, *, wide: bool = True) -> tuple[str, str]:
    """The text of a file without its byte-order mark, and the encoding in which to write it back.

    `wide` is whether it may be UTF-16 or UTF-32, as a label in a binary file may not.
    """
    from charset_normalizer import from_bytes

    # Numbers and markup are not prose, so no text is too untidy. Editors leave stale declarations behind.
    matches = from_bytes(
        raw, cp_isolation=_NARROW + _WIDE * wide, threshold=math.inf, preemptive_behaviour=False
    )
    # The library ranks by tidiness, which can put "âˆ’" above a minus sign. No text is UTF-8 by chance.
    match = next((m for m in matches if m.encoding == "utf_8" and "\0" not in str(m)[:200]), matches[0])
    return str(match), "utf_8_sig" if match.bom and match.encoding == "utf_8" else match.encoding


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is complete."""
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:64]}.{os.urandom(6).hex()}.tmp")
    if target.is_file():
        # Renaming needs only the folder's permission, so ask for the file's own.
        os.close(os.open(path, os.O_WRONLY))
    try:
        with open(draft, "xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    except OSError as error:
        if error.filename == str(draft):
            error.filename, error.filename2 = os.fspath(path), None
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text atomically."""
    with replacing(path) as file:
        file.write(text.encode())
