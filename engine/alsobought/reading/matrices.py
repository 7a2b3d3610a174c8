"""A sparse matrix is plain mathematics. One in canonical form is used where it lies; none is ever changed."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from alsobought.contract import Array, Namespace, Sparse, to_host, transferred
from alsobought.errors import InputError, SettingsError
from alsobought.ids import MOST_IDS, Positions
from alsobought.options.declaring import flag
from alsobought.options.reading import Reading
from alsobought.options.running import Running
from alsobought.purchases import Purchases
from alsobought.reading.pairs import ITEM_BITS, ITEM_MASK, pair_keys, summed, to_sparse
from alsobought.reading.sources.files import File
from alsobought.summary import Robot, Summary

SMALLEST_NORMAL = 2.0**-126  # a GPU reads a smaller float32 as 0, so such weights become float64 here


class Checked(NamedTuple):
    matrix: Sparse
    uploaded: Sparse | None  # its copy on the device that checked it
    robot: Robot | None


def is_matrix(source: Any) -> bool:
    return hasattr(source, "tocsr") and hasattr(source, "nnz")


def is_saved_matrix(files: list[File], reading: Reading) -> bool:
    return len(files) == 1 and (reading.format or Path(files[0].path).suffix.lower()[1:]) == "npz"


def load_matrix(file: File) -> Any:
    """A matrix that `scipy.sparse.save_npz` wrote."""
    from scipy.sparse import load_npz

    with file.open("npz") as contents, file.faults():
        matrix = load_npz(contents.stream)
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
        return matrix


def read_matrix(source: Any, reading: Reading, device: Namespace, running: Running) -> Purchases:
    """A customers x items matrix of SciPy's or CuPy's. One that is bound for a `device` is checked there."""
    for name in reading.given().keys() - {"format", "catalogue", "label"}:
        raise SettingsError(f"{flag(name)} has no meaning for a matrix, which is taken as it is.")
    if reading.label and reading.catalogue is None:
        raise SettingsError("A matrix has no column for --label. Give --catalogue FILE with it.")
    if len(source.shape) != 2 or max(source.shape) > MOST_IDS:
        raise InputError(
            f"A matrix must be customers x items, at most {MOST_IDS:,} each, not {source.shape}."
        )
    if source.dtype.kind not in "biuf":
        raise InputError(f"A matrix must hold real numbers, not {source.dtype}.")

    xp = _namespace(source)
    checked = _checked_on(device, source, running.thread_count) if xp is np and device is not np else None
    if checked is None:
        matrix = _as_it_lies(source, xp) or _converted(source, xp) or _summed(source, xp)
        checked = Checked(matrix, None, Robot.among(Positions(matrix.height), matrix))
    matrix, uploaded, robot = checked
    height, width, pairs = matrix.height, matrix.width, len(matrix.indices)
    return Purchases(
        matrix=matrix,
        uploaded=uploaded,
        items=Positions(width),
        customers=Positions(height),
        summary=Summary(
            rows_read=pairs,
            rows_counted=pairs,
            customers=height,
            items=width,
            pairs=pairs,
            robot=robot,
        ),
    )


def _namespace(source: Any) -> Namespace:
    if not any(kind.__module__.startswith("cupyx.") for kind in type(source).__mro__):
        return np
    import cupy

    return cupy


def _checked_on(device: Namespace, source: Any, threads: int) -> Checked | None:
    """Check a matrix of the host's on a device. None where the host has to tidy it, or the device fails."""
    if source.format != "csr" or source.dtype.itemsize > 8:
        return None

    def on_host(own: Array, checked: Array) -> Array:
        """What had to be converted is quicker fetched than converted again."""
        if own.dtype == checked.dtype:
            return np.ascontiguousarray(own[: len(checked)])
        return transferred([checked], device, threads)[0]

    given = source.indptr, source.indices, source.data
    # The host then names any damage to the matrix, and planning any failure of the device.
    with suppress(Exception):
        if not _checks_as_the_host(device, *(array.dtype for array in given)):
            return None
        starts, indices, values = transferred(given, device, threads)
        if (there := _canonical(starts, indices, values, source.shape[1], device)) is not None:
            starts, indices = on_host(source.indptr, there.starts), on_host(source.indices, there.indices)
            values = None if there.values is None else on_host(source.data, there.values)
            robot = Robot.among(Positions(there.height), there)
            return Checked(Sparse(starts, indices, values, there.width), there, robot)
    return None


@cache
def _checks_as_the_host(device: Namespace, *dtypes: np.dtype[Any]) -> bool:
    """Whether the device judges tiny matrices of these types, good and damaged, as the host does."""

    def verdict(xp: Namespace, *lists: list[float]) -> Any:
        starts, indices, values = (xp.asarray(np.array(*each)) for each in zip(lists, dtypes, strict=True))
        try:
            matrix = _canonical(starts, indices, values, 3, xp)
        except InputError as error:
            return str(error)
        arrays = (matrix.starts, matrix.indices, matrix.values) if matrix else ()
        return [to_host(array).tobytes() for array in arrays if array is not None]

    starts, indices, ones = [0.0, 2, 2, 4], [0.0, 2, 1, 2], [1.0] * 4
    weights = [1, 2, 0, np.nan, 2.0**-130] if dtypes[2].kind == "f" else [1, 2, 0]
    trials = [
        ([0.0, 3, 2, 4], indices, ones),
        *((starts, [*indices[:3], last], ones) for last in (1, 3, -1)),
        *((starts, indices, [*ones[:3], last]) for last in weights),
    ]
    return all(verdict(device, *trial) == verdict(np, *trial) for trial in trials)


def _as_it_lies(source: Any, xp: Namespace) -> Sparse | None:
    """The caller's own arrays, if they are canonical. SciPy's cached flags are neither trusted nor set."""
    if source.format != "csr":
        return None
    return _canonical(source.indptr, source.indices, source.data, source.shape[1], xp)


def _canonical(starts: Array, indices: Array, values: Array, width: int, xp: Namespace) -> Sparse | None:
    """The matrix of these compressed rows, unless it has repeats, zeros or entries out of order."""
    starts, entries = starts.astype(np.int64, copy=False), int(starts[-1])
    indices, values = indices[:entries], values[:entries]
    if int(starts[0]) != 0 or len(indices) != entries or bool((starts[1:] < starts[:-1]).any()):
        raise InputError("The matrix is damaged: its row offsets do not fit its entries. Build it again.")
    if len(indices) and int(indices.view(f"u{indices.itemsize}").max()) >= width:
        raise InputError("The matrix is damaged: it has an entry outside its columns. Build it again.")

    rises = xp.ones(len(indices) + 1, bool)
    xp.greater(indices[1:], indices[:-1], out=rises[1:-1])
    rises[starts] = True
    if not bool(rises.all()):
        return None
    if len(values) == 0 or (float(values[0]) == 1 and bool((values == 1).all())):
        values = None
    elif not _usable(values):
        return None
    contiguous = None if values is None else xp.ascontiguousarray(values)
    return Sparse(
        xp.ascontiguousarray(starts), xp.ascontiguousarray(indices, np.int32), contiguous, width, xp
    )


def _usable(values: Array) -> bool:
    """Finite, never 0, and read alike by every back end."""
    if values.dtype.kind == "f" and values.itemsize not in (4, 8):
        return False
    least, most = float(values.min()), float(values.max())
    smallest = max(least, -most) if least > 0 or most < 0 else float(abs(values.astype(np.float64)).min())
    return bool(np.isfinite([least, most]).all()) and smallest >= SMALLEST_NORMAL


def _converted(source: Any, xp: Namespace) -> Sparse | None:
    """SciPy's conversion is quickest, where there are no repeats: it adds those in any order and type."""
    if xp is not np:
        return None
    copy = source.tocsr(copy=True)
    if copy.nnz != source.nnz:
        return None
    copy.has_sorted_indices = False
    copy.sort_indices()
    copy.eliminate_zeros()
    return _as_it_lies(copy, xp)


def _summed(source: Any, xp: Namespace) -> Sparse:
    entries = source.tocoo(copy=True)
    keys, weights = summed(pair_keys(entries.row, entries.col), entries.data, xp)
    if source.dtype.kind == "b":
        weights = xp.sign(weights)
    if len(faulty := keys[~xp.isfinite(weights)]):
        key = int(faulty[0])
        raise InputError(
            f"The matrix holds NaN or infinity at row {key >> ITEM_BITS}, column {key & ITEM_MASK}. "
            "Weights must be finite: mend that entry, or set it to 0."
        )
    stored = weights != 0
    return to_sparse(keys[stored], weights[stored], source.shape, xp)
