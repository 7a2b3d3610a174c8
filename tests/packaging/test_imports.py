"""Imports run one way."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import alsobought
import alsobought_cpu
import alsobought_cuda

STAGES = ["contract", "options", "reading", "planning", "counting", "building", "recommending", "command"]


def imported_by(node):
    """The modules that some code imports when it runs, in a function or at its top."""
    if isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{each.name}" for each in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported_by(child)


def engine_parts_used(path):
    files = path.rglob("*.py") if path.is_dir() else [path]
    names = (name.split(".") for file in files for name in imported_by(ast.parse(file.read_text("utf-8"))))
    return {parts[1] for parts in names if parts[0] == "alsobought"}


@pytest.fixture(scope="module")
def uses():
    parts = Path(alsobought.__file__).parent.glob("[a-z]*")
    return {part.stem: engine_parts_used(part) - {part.stem} for part in parts}


def test_the_parts_of_the_engine_import_each_other_in_no_circle(uses):
    assert set(TopologicalSorter(uses).static_order()) >= set(STAGES)


@pytest.mark.parametrize("stage", STAGES)
def test_no_stage_imports_a_later_one(uses, stage):
    assert not uses[stage] & set(STAGES[STAGES.index(stage) :])


@pytest.mark.parametrize("package", [alsobought_cpu, alsobought_cuda])
def test_a_back_end_knows_only_the_contract_and_the_errors(package):
    assert engine_parts_used(Path(package.__file__).parent) | {"errors"} == {"contract", "errors"}
