"""NumPy arrays of poses, in metres."""

import tokenize
from pathlib import Path

import numpy as np

from condyle.errors import FileFormatError
from condyle.measurements._layouts import unlabelled
from condyle.measurements._recording import Body, Kind, Recording
from condyle.measurements._tables.table import Table


def read(file: Path, kind: Kind) -> Recording:
    if kind == "markers":
        raise FileFormatError(f"{file}: an array has no names of markers; read it with numpy.load")
    try:
        # Mapping the file makes a header that promises more than there is an error, not an allocation.
        array = np.lib.format.open_memmap(file, mode="r")
    except (ValueError, OverflowError, SyntaxError, TypeError, tokenize.TokenError) as error:
        raise FileFormatError(f"{file}: expected a NumPy array of numbers ({error})") from None
    matrices = array.ndim in (3, 4) and array.shape[-2:] in ((4, 4), (3, 4))
    if array.dtype.kind not in "fiu" or not array.size or not (matrices or array.ndim == 2):
        raise FileFormatError(
            f"{file}: expected real numbers of shape (N, 4, 4), (N, bodies, 4, 4) or (N, columns), "
            f"got {array.dtype} of shape {array.shape}"
        )
    with np.errstate(invalid="ignore"):
        values = np.array(array, dtype=np.float64).reshape(len(array), -1)
    if np.isinf(values).any():
        raise FileFormatError(f"{file}, row {np.argwhere(np.isinf(values))[0, 0]}: expected finite numbers")
    table = Table.of(file, np.where(np.isnan(values), np.nan, values))
    recording = Recording() if matrices else unlabelled.read(table)
    recording.usual_unit = "m"
    if matrices:
        for k, columns in enumerate(np.arange(table.width).reshape(-1, 4 * array.shape[-2]).tolist()):
            name = "" if array.ndim == 3 else f"{file.stem}_{k + 1}"
            recording.bodies.append(Body(name, table, "matrix", tuple(columns), (), None, layout="row"))
    return recording
