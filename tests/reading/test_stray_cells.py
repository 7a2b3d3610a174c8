"""One far cell must not exhaust memory, in any kind of workbook."""

import subprocess
import sys

import pytest

import alsobought
from tests.reading.workbooks import ods, xls, xlsb, xlsx

LOG = {(0, 0): "user", (0, 1): "item", (1, 0): "ada", (1, 1): "A", (2, 0): "bob", (2, 1): "A"}
# The limit only protects the machine, should the refusal be missing.
READ = """
import resource, sys, alsobought
resource.setrlimit(resource.RLIMIT_DATA, (5 << 30, 5 << 30))
try:
    alsobought.read(sys.argv[1])
except alsobought.AlsoboughtError as error:
    print(error)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@pytest.mark.parametrize("write", [ods, xls, xlsb, xlsx])
def test_each_kind_of_workbook_is_read(tmp_path, write):
    write(path := tmp_path / f"shop.{write.__name__}", LOG)
    assert alsobought.read(path).summary.sizes() == "2 customers, 1 item, 2 distinct pairs"


@pytest.mark.skipif(sys.platform != "linux", reason="limits and measures memory as Linux does")
@pytest.mark.parametrize(
    ("write", "places"),
    [
        (ods, [(1_000_000, 90)]),
        (xls, [(65_535, 1500)]),
        (xlsb, [(1_000_000, 90)]),
        (xlsb, [(1_048_575, 16_383)]),
        (xlsx, [(5, 100), (990_000, 0)]),
    ],
)
def test_a_stray_cell_is_refused_before_it_takes_the_memory(tmp_path, write, places):
    write(path := tmp_path / f"shop.{write.__name__}", LOG | dict.fromkeys(places, "x"))
    ran = subprocess.run([sys.executable, "-c", READ, path], capture_output=True, text=True)
    assert f"{path.name} has stray cells" in ran.stdout
    assert int(ran.stdout.split()[-1]) < 2 << 20  # KiB
