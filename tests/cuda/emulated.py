"""The CUDA back end on an emulated card: the real host code and the real kernel source, with no GPU."""

import os
import shutil
import sys
from importlib.util import find_spec

import pytest

from alsobought_cuda import Cuda
from alsobought_cuda.device import Device
from alsobought_cuda.tuning import TINY

ON_CUDA = pytest.mark.parametrize("backend_name", ["emulated-cuda", "cuda"])


def require(present, what):
    """Skip without it, except in CI, where a test that did not run must not pass for one that did."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"the CUDA tests without a card need {what}")


def emulated_card(**options):
    require(sys.platform == "linux" and shutil.which("g++"), "Linux and g++")
    require(find_spec("cupy"), "CuPy: pip install '.[test]'")
    from tests.cuda.emulator.card import Card

    return Card(**options)


def emulated_backend(tuning=TINY, **options):
    return Cuda(2, tuning, Device(emulated_card(**options)))
