"""A reader for each layout of file, and the choice between them."""

from pathlib import Path

from condyle.measurements._layouts import c3d, motive, npy, opensim, plain, qualisys, trc, vicon
from condyle.measurements._recording import Kind, Recording
from condyle.measurements._tables.text import read_source

_BINARY = {".c3d": c3d.read, ".npy": npy.read}
#: Each knows its files by their header. What none of them knows is a plain table.
_NAMED = (
    (trc.recognises, trc.read),
    (motive.recognises, motive.read),
    (qualisys.recognises, qualisys.read),
    (vicon.recognises, vicon.read),
    (opensim.recognises, opensim.read),
)


def read_recording(file: Path, kind: Kind) -> Recording:
    if (read_binary := _BINARY.get(file.suffix.lower())) is not None:
        return read_binary(file, kind)
    source = read_source(file)
    return next((read for recognises, read in _NAMED if recognises(source)), plain.read)(source, kind)
