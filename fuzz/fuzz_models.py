"""Fuzz one reader: `python fuzz/fuzz_models.py urdf|mjcf|osim|motion [libFuzzer flags]`.

For example, `-max_total_time=60`. It needs atheris. An input must load or raise `FileFormatError`; one that
does anything else is saved as crash-*, and is run again by giving its path in place of the flags.
"""

import contextlib
import random
import sys
import tempfile
import warnings
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "python"))

with atheris.instrument_imports(include=["condyle"]):
    import condyle as cd
    import condyle.formats._mjcf.read
    import condyle.formats._osim.read
    import condyle.formats._urdf

from model_mutations import loads_or_is_refused, mutated, samples

MOTION = (
    b"walk\ninDegrees=yes\nendheader\ntime\tshoulder\t/jointset/elbow/elbow/value\n0\t1\t2\n0.1\t3\t4\n"
    b"0.2\t5\t6\n"
)


def mutate(data: bytes, max_size: int, seed: int) -> bytes:
    """Mostly change whole values and elements, since few changes of bytes get past the XML parser."""
    rng = random.Random(seed)
    return bytes(mutated(data, rng) if rng.random() < 0.8 else atheris.Mutate(data, max_size))[:max_size]


def main() -> None:
    kind, *flags = sys.argv[1:] or [""]
    if kind not in ("urdf", "mjcf", "osim", "motion"):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as name:
        corpus, scratch = Path(name, "corpus"), Path(name, "input.mot")
        corpus.mkdir()
        for index, text in enumerate([MOTION] if kind == "motion" else samples(kind)):
            (corpus / str(index)).write_bytes(text)
        arm = cd.parse_model(samples("urdf")[0])

        def read_motion(data: bytes) -> None:
            scratch.write_bytes(data)
            with warnings.catch_warnings(action="error"), contextlib.suppress(cd.FileFormatError):
                warnings.simplefilter("ignore", cd.CondyleWarning)
                cd.read_motion(scratch, arm)

        def read_model(data: bytes) -> None:
            loads_or_is_refused(data)

        inputs = [] if any(not flag.startswith("-") for flag in flags) else [str(corpus)]
        arguments = [sys.argv[0], "-max_len=20000", "-timeout=20", *flags, *inputs]
        atheris.Setup(arguments, read_motion if kind == "motion" else read_model, custom_mutator=mutate)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
