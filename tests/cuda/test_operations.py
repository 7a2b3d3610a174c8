"""Every operation of CuPy's that the engine uses, against NumPy's. Only a card can disagree."""

from operator import attrgetter

import numpy as np
import pytest

from alsobought.contract import to_host
from tests.cuda.emulated import ON_CUDA
from tests.cuda.emulator.operations import TRIALS, samples


def bits_of(result):
    """Any NaN is as good as another."""
    if isinstance(result, list | tuple):
        return [bits_of(part) for part in result]
    array = np.asarray(result if isinstance(result, int | np.generic) else to_host(result))
    canonical = np.where(np.isnan(array), np.nan, array) if array.dtype.kind == "f" else array
    return array.dtype.name, array.shape, canonical.tobytes()


@ON_CUDA
@pytest.mark.parametrize("name", TRIALS)
@np.errstate(all="ignore")
def test_an_operation_gives_numpy_s_bits(backend, name):
    def outcome(xp):
        function = (lambda array, kind: array.astype(kind)) if name == "astype" else attrgetter(name)(xp)
        return bits_of(TRIALS[name](function, samples(xp)))

    assert outcome(backend.xp) == outcome(np)
