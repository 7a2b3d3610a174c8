"""The GPU back end: CuPy host code, and the kernels in `cuda/`. CuPy is imported when a `Cuda` is made."""

from alsobought_cuda.backend import Cuda

__all__ = ["Cuda"]
