"""Fuzz the reader of one layout: `python fuzz/fuzz_measurements.py LAYOUT [libFuzzer flags]`.

For example, `vicon -max_total_time=60`. It needs atheris. An input must be read or raise `FileFormatError`;
one that does anything else is saved as crash-*, and is run again by giving its path in place of the flags.
"""

import random
import sys
import tempfile
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "python"))

with atheris.instrument_imports(include=["condyle.measurements"]):
    import condyle.measurements  # noqa: F401

from lab_files import LAYOUTS, mutated, reads_or_is_refused, samples


def mutate(data: bytes, max_size: int, seed: int) -> bytes:
    """Mostly change whole cells and lines."""
    rng = random.Random(seed)
    return bytes(mutated(data, rng) if rng.random() < 0.7 else atheris.Mutate(data, max_size))[:max_size]


def main() -> None:
    layout, *flags = sys.argv[1:] or [""]
    if layout not in LAYOUTS:
        sys.exit(f"{__doc__}\nThe layouts are {', '.join(LAYOUTS)}.")
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder, "corpus")
        corpus.mkdir()
        for name, content in samples(layout).items():
            (corpus / name).write_bytes(content)
        scratch = Path(folder, name)

        def read(data: bytes) -> None:
            scratch.write_bytes(data)
            reads_or_is_refused(scratch)

        inputs = [] if any(not flag.startswith("-") for flag in flags) else [str(corpus)]
        arguments = [sys.argv[0], "-max_len=8000", "-timeout=20", *flags, *inputs]
        atheris.Setup(arguments, read, custom_mutator=mutate)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
