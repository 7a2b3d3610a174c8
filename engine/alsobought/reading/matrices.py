"""A sparse matrix is plain mathematics. One in canonical form is used where it lies; none is ever changed."""

from pathlib import Path
from typing import Any

import numpy as np

from alsobought.contract import Array, Namespace, Sparse, transferred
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
    both = _checked_on(device, source, running.thread_count) if xp is np and device is not np else None
    matrix, uploaded = both or (
        _as_it_lies(source, xp) or _converted(source, xp) or _summed(source, xp),
        None,
    )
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
            robot=Robot.among(Positions(height), uploaded or matrix),
        ),
    )


def _namespace(source: Any) -> Namespace:
    if not any(kind.__module__.startswith("cupyx.") for kind in type(source).__mro__):
        return np
    import cupy

    return cupy


def _checked_on(device: Namespace, source: Any, threads: int) -> tuple[Sparse, Sparse] | None:
    """A canonical matrix of the host's, and the copy of it that the device checked.

    None where the host has to tidy it, or the device fails. Planning then meets that failure, and names it.
    """
    if source.format != "csr" or source.dtype.itemsize > 8:
        return None

    def on_host(own: Array, checked: Array) -> Array:
        """What had to be converted is quicker fetched than converted again."""
        if own.dtype == checked.dtype:
            return np.ascontiguousarray(own[: len(checked)])
        return transferred([checked], device, threads)[0]

    try:
        starts, indices, values = transferred([source.indptr, source.indices, source.data], device, threads)
        if (there := _canonical(starts, indices, values, source.shape[1], device)) is None:
            return None
        starts, indices = on_host(source.indptr, there.starts), on_host(source.indices, there.indices)
    except (MemoryError, RuntimeError):
        return None
    values = None if there.values is None else on_host(source.data, there.values)
    return Sparse(starts, indices, values, there.width), there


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
