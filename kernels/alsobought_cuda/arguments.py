"""A kernel's one argument: a struct, laid out as its source declares it, and filled by name with checks."""

import operator
import re
from typing import Any, NamedTuple

import numpy as np

from alsobought.contract import Array

C_TYPES: dict[str, type[np.generic]] = {
    "bool": np.bool_,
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


class Arguments:
    def __init__(self, source: str, kernel: str) -> None:
        [self.struct] = re.findall(rf" {kernel}\(const (\w+) job\)", source)
        [body] = re.findall(rf"struct {self.struct} {{(.*?)}};", re.sub(r"//.*", "", source), re.DOTALL)
        self.fields = {
            name: Field(np.dtype(C_TYPES[c_type]), bool(star), bool(const))
            for const, c_type, star, name in re.findall(r"\s*(const )?([\w ]+)(\*?) (\w+);", body)
        }
        self.layout = np.dtype(
            [(name, np.uint64 if field.pointer else field.dtype) for name, field in self.fields.items()],
            align=True,
        )

    def pack(self, values: dict[str, Any]) -> Array:
        """Every field must be given. None is a null pointer."""
        if odd := values.keys() ^ self.fields.keys():
            raise TypeError(f"Missing or unknown fields of {self.struct}: {', '.join(sorted(odd))}")
        return np.array([tuple(self._bits(name, values[name]) for name in self.fields)], self.layout)

    def _bits(self, name: str, value: Any) -> int:
        field = self.fields[name]
        if not field.pointer:
            return operator.index(value)  # NumPy refuses a Python int that its field cannot hold
        if value is None:
            return 0
        if isinstance(value, np.ndarray) or value.dtype != field.dtype or not value.flags.c_contiguous:
            raise TypeError(f"{self.struct}.{name} needs a contiguous array of {field.dtype} on the device.")
        return int(value.data.ptr)
