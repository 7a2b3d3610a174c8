"""A kernel's one argument: a struct, laid out as its source declares it, and filled by name with checks."""

import operator
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from alsobought.contract import Array

C_TYPES: dict[str, type[np.generic]] = {
    "bool": np.bool_,
    "unsigned char": np.uint8,
    "int": np.int32,
    "long long": np.int64,
    "unsigned long long": np.uint64,
    "float": np.float32,
    "double": np.float64,
}


class Field(NamedTuple):
    dtype: np.dtype[Any]
    pointer: bool
    constant: bool
    path: str  # from the outermost struct, such as `listing.lists.k`


class Arguments:
    """The struct that a kernel takes. The fields of the structs inside it are given like its own."""

    def __init__(self, source: str, kernel: str) -> None:
        [self.struct] = re.findall(rf" {kernel}\(const (\w+) job\)", source)
        self._source = re.sub(r"//.*", "", source)
        self.fields: dict[str, Field] = {}
        nested = self._declared(self.struct, "")
        names, formats, offsets = zip(*_flattened(nested, 0), strict=True)
        self.layout = np.dtype(
            {"names": names, "formats": formats, "offsets": offsets, "itemsize": nested.itemsize}
        )

    def pack(self, values: dict[str, Any]) -> Array:
        """Make the struct from a value for every field. None is a null pointer."""
        if odd := values.keys() ^ self.fields.keys():
            raise TypeError(f"Missing or unknown fields of {self.struct}: {', '.join(sorted(odd))}")
        return np.array([tuple(self._bits(name, values[name]) for name in self.fields)], self.layout)

    def _declared(self, struct: str, path: str) -> np.dtype[Any]:
        """Note a struct's fields, and return its layout."""
        [body] = re.findall(rf"struct {struct} {{(.*?)}};", self._source, re.DOTALL)
        members = []
        for const, c_type, star, name in re.findall(r"\s*(const )?([\w ]+)(\*?) (\w+);", body):
            if c_type in C_TYPES:
                self.fields[name] = Field(np.dtype(C_TYPES[c_type]), bool(star), bool(const), path + name)
                members.append((name, np.dtype(np.uint64 if star else C_TYPES[c_type])))
            else:
                members.append((name, self._declared(c_type, f"{path}{name}.")))
        return np.dtype(members, align=True)

    def _bits(self, name: str, value: Any) -> int:
        field = self.fields[name]
        if not field.pointer:
            return operator.index(value)  # NumPy refuses a Python int that its field cannot hold
        if value is None:
            return 0
        if isinstance(value, np.ndarray) or value.dtype != field.dtype or not value.flags.c_contiguous:
            raise TypeError(f"{self.struct}.{name} needs a contiguous array of {field.dtype} on the device.")
        return int(value.data.ptr)


def _flattened(struct: np.dtype[Any], start: int) -> Iterator[tuple[str, np.dtype[Any], int]]:
    """The name, type and offset of each field that is not itself a struct."""
    for name, (dtype, offset, *_) in (struct.fields or {}).items():
        yield from _flattened(dtype, start + offset) if dtype.names else [(name, dtype, start + offset)]
