"""The GPU check. It runs from a bare checkout, so it puts the packages on the path itself."""

import os
import sys
from pathlib import Path

_FOLDERS = [str(Path(__file__).parents[2] / name) for name in ("engine", "kernels", "cpu_fallback")]
sys.path[:0] = _FOLDERS
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [*_FOLDERS, os.environ.get("PYTHONPATH")]))
