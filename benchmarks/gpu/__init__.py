"""The GPU check. In a bare checkout, it puts the packages on the path of this process and its children."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

if not find_spec("alsobought"):
    _folders = [str(Path(__file__).parents[2] / name) for name in ("engine", "kernels", "cpu_fallback")]
    sys.path[:0] = _folders
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [*_folders, os.environ.get("PYTHONPATH")]))
