import re
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

import alsobought

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
REQUIREMENTS = [
    Requirement(line)
    for lines in (PROJECT["dependencies"], *PROJECT["optional-dependencies"].values())
    for line in lines
]


def test_no_nvidia_package_is_asked_of_a_mac():
    nvidia = [each for each in REQUIREMENTS if re.match("cu|nvidia", each.name)]
    assert nvidia
    assert all(each.marker and not each.marker.evaluate({"sys_platform": "darwin"}) for each in nvidia)


def test_the_ranges_admit_the_versions_that_cudf_pins():
    ranges = {each.name: each.specifier for each in REQUIREMENTS}
    assert "0.64.0" in ranges["numba"]
    assert "3.0.0" in ranges["pandas"]


def test_the_conda_environment_has_the_core_dependencies():
    listed = re.findall(r"^  - (\S+)$", (ROOT / "environment.yml").read_text(), re.MULTILINE)
    left_to_pip = {Requirement(line).name for line in set(PROJECT["dependencies"]) - set(listed)}
    assert left_to_pip == {"fastexcel"}


def test_every_public_name_imports_and_is_documented():
    assert all(getattr(alsobought, name).__doc__ for name in alsobought.__all__)
