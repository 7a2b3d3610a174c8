"""The compile cache and other processors, seen from fresh processes that run a copy of the packages."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import alsobought
import alsobought_cpu

BUILD = """
import alsobought, scipy.sparse
table = alsobought.build(scipy.sparse.csr_array([[1, 1], [1, 1]]), backend="numba")
print(table.to_scipy()[0, 1])
"""


def started(*arguments, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    return subprocess.Popen(
        [sys.executable, *arguments],
        env=inherited | {name: str(value) for name, value in environment.items()},
        cwd=Path(__file__).parents[2],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def ended(process):
    done = subprocess.CompletedProcess(process.args, None, *process.communicate())
    assert process.returncode == 0, done.stdout + done.stderr
    return done


def python(*arguments, **environment):
    return ended(started(*arguments, **environment))


@pytest.fixture
def copy(tmp_path):
    for package in (alsobought, alsobought_cpu):
        source = Path(package.__file__).parent
        shutil.copytree(source, tmp_path / source.name, ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


def test_only_the_first_process_compiles_until_a_score_form_is_edited(copy):
    first, second = (python("-c", BUILD, PYTHONPATH=copy) for _ in range(2))
    assert first.stderr.count("Compiling") == 1
    assert second.stderr == ""
    assert first.stdout.split()[-1] == second.stdout.split()[-1] == "1.0"

    forms = copy / "alsobought" / "contract" / "forms.py"
    forms.write_text(forms.read_text().replace("return d / ", "return 0.5 * d / ", 1))
    assert python("-c", BUILD, PYTHONPATH=copy).stdout == "0.5\n"


@pytest.mark.skipif(
    sys.platform != "linux", reason="Numba's last resort is moved by XDG_CACHE_HOME on Linux only"
)
def test_it_runs_where_no_cache_can_be_written(copy):
    # A file in a folder's place stops even root.
    blocker = copy / "alsobought_cpu" / "tuned" / "__pycache__"
    blocker.touch()
    assert python("-c", BUILD, PYTHONPATH=copy, HOME=blocker, XDG_CACHE_HOME=blocker).stdout == "1.0\n"
    assert not list(copy.rglob("*.nb?"))


def test_a_generic_processor_gives_the_same_tables():
    python(
        "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/cpu/test_tuned.py", NUMBA_CPU_NAME="generic"
    )


def test_the_reference_runs_without_importing_numba():
    script = BUILD.replace('"numba"', '"scipy"') + "import sys; print('numba' in sys.modules)"
    assert python("-c", script).stdout.split() == ["1.0", "False"]
