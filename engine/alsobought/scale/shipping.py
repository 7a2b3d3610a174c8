"""Getting a job to workers: its arrays go to shared storage once, and only the rest goes through Dask."""

import io
import pickle
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa


class Shipment(NamedTuple):
    folder: Path
    skeleton: bytes  # a pickle that has the name of a file in the place of each array

    @classmethod
    def of(cls, goods: object, folder: Path) -> "Shipment":
        folder.mkdir()
        names: dict[int, str] = {}

        def stored(thing: object) -> str | None:
            if thing is np:
                return "numpy"
            if isinstance(thing, np.ndarray | pa.Array) and id(thing) not in names:
                names[id(thing)] = _write(thing, folder / str(len(names))).name
            return names.get(id(thing))

        class Packer(pickle.Pickler):
            persistent_id = staticmethod(stored)

        Packer(skeleton := io.BytesIO()).dump(goods)
        return cls(folder, skeleton.getvalue())

    def unpack(self) -> Any:
        """The arrays are mapped, so the workers of one machine share them."""
        fetched = cache(lambda name: np if name == "numpy" else _mapped(self.folder / name))

        class Unpacker(pickle.Unpickler):
            persistent_load = staticmethod(fetched)

        return Unpacker(io.BytesIO(self.skeleton)).load()


def _write(array: Any, stem: Path) -> Path:
    if isinstance(array, pa.Array):
        path, batch = stem.with_suffix(".arrow"), pa.record_batch([array], ["values"])
        with pa.ipc.new_file(str(path), batch.schema) as writer:
            writer.write_batch(batch)
    else:
        path, array = stem.with_suffix(".npy"), np.ascontiguousarray(array)
        with path.open("wb") as file:  # `np.save` would not say that the disk is full
            np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(array))
            file.write(array.data)
    return path


def _mapped(path: Path) -> Any:
    if path.suffix == ".arrow":
        return pa.ipc.open_file(pa.memory_map(str(path))).get_batch(0).column(0)
    # Copy on write, though nothing writes: Numba would compile anew for read-only arrays.
    return np.asarray(np.load(path, mmap_mode="c"))
