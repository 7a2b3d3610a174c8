"""Every `sh` and `python` block of the manual runs as written, and so does the example in every `--help`.

A page runs from top to bottom, in one folder and one Python namespace. What needs a GPU, a network, an
installer or minutes is checked as far as it can be without them: `PROGRAMS` says how.
"""

import argparse
import re
import runpy
import shlex
import shutil
import sys
from unittest.mock import patch

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as csv
import pyarrow.parquet as pq
import pytest
import typer

import alsobought
from alsobought import command
from alsobought.options.measures import MEASURES
from tests.packaging.test_declarations import PROJECT, ROOT

PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]
SUBCOMMANDS = typer.main.get_command(command.app).commands
ELSEWHERE = re.compile("--backend cuda|://")

pytestmark = pytest.mark.filterwarnings("ignore:.*found in sys.modules")  # other tests import benchmarks


def run_alsobought(words):
    """One that needs a GPU or another machine is only parsed."""
    if ELSEWHERE.search(" ".join(words)):
        SUBCOMMANDS[words[0]].make_context(words[0], words[1:])
        return
    with pytest.raises(SystemExit) as ended:
        command.run(words)
    assert ended.value.code == 0


def check_python(words):
    """A benchmark is stopped once it has parsed its flags."""
    switch, module, *flags = words
    assert switch == "-m"
    if module == "pytest":
        check_pytest(flags)
        return
    parse = argparse.ArgumentParser.parse_args

    def parse_and_stop(parser):
        parse(parser, flags)
        sys.exit("parsed")

    with (
        patch.object(argparse.ArgumentParser, "parse_args", parse_and_stop),
        pytest.raises(SystemExit, match="parsed"),
    ):
        runpy.run_module(module, run_name="__main__")


def check_pytest(words):
    assert all((ROOT / word).exists() for word in words if word.startswith("tests"))


def check_pip(words):
    target = re.fullmatch(r"install (?:-e )?\.(?:\[(.+)\])?", " ".join(words))
    assert target
    assert not target[1] or set(target[1].split(",")) <= set(PROJECT["optional-dependencies"])


def check_conda(words):
    assert words in (["env", "create", "-f", "environment.yml"], ["activate", PROJECT["name"]])


def check_dask(words):
    from distributed.cli import dask_scheduler, dask_worker

    program = {"scheduler": dask_scheduler, "worker": dask_worker}[words[0]]
    program.main.make_context(words[0], words[1:])


def check_ci(words):
    steps = re.findall(r"^(\w+)\(\) ", (ROOT / ".ci/run").read_text(), re.MULTILINE)
    assert set(words) <= set(steps)


PROGRAMS = {
    "alsobought": run_alsobought,
    "python": check_python,
    "pytest": check_pytest,
    "pip": check_pip,
    "conda": check_conda,
    "dask": check_dask,
    ".ci/run": check_ci,
}


def run_shell(script):
    for line in re.split("\n|&&", script.replace("\\\n", "")):
        print("$", line)
        if words := shlex.split(re.sub(r"^([A-Z_]+=\S+ )+", "", line), comments=True):
            PROGRAMS[words[0]](words[1:])


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """The files that the examples name, all made from a small demo shop."""
    folder = tmp_path_factory.mktemp("shop")
    for name in "orders", "exports":
        (folder / name).mkdir()
    log = alsobought.demo_shop(3000)
    csv.write_csv(log, folder / "orders.csv")
    pq.write_table(log, folder / "orders.parquet")
    pq.write_table(log, folder / "orders/2024.parquet")
    with pa.output_stream(folder / "exports/2024-01.csv.gz") as file:
        csv.write_csv(pa.table({"Email": log["customer"], "Lineitem sku": log["item"]}), file)
    (folder / "ratings.dat").write_text("1::10::5\n1::20::3\n2::10::4\n2::20::4\n")

    ids, names = log.group_by(["item", "label"]).aggregate([]).columns
    category = pc.utf8_slice_codeunits(ids, 0, 3)
    catalogue = pa.table({"item": ids, "name": names, "description": names, "category": category})
    csv.write_csv(catalogue, folder / "items.csv")
    (folder / "in_stock.txt").write_text("\n".join(sorted(ids.to_pylist())[:80]))

    alsobought.build(log).save(folder / "table.parquet")
    pq.write_table(alsobought.embed(log), folder / "vectors.parquet")
    shutil.copy(ROOT / "tests/released/format-1/recipe.json", folder)
    return folder


@pytest.fixture
def furnish(shop, tmp_path, monkeypatch):
    """Give examples a folder with the shop's files, or an empty one if they save the demo's log."""
    monkeypatch.chdir(tmp_path)

    def furnish(examples):
        if "--save-log" not in examples:
            shutil.copytree(shop, tmp_path, dirs_exist_ok=True)

    return furnish


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_of_a_page_run(page, furnish):
    text, namespace = page.read_text(encoding="utf-8"), {}
    furnish(text)
    with patch.dict(MEASURES):  # a page adds one
        for language, code in re.findall(r"^```(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
            assert language in ("sh", "python", "text", "json")
            if language == "sh":
                run_shell(code)
            elif language == "python":
                exec(code, namespace)


@pytest.mark.parametrize("name", ["", *SUBCOMMANDS])
def test_every_help_has_an_example_that_runs(name, furnish, capsys):
    run_shell(f"alsobought {name} --help")
    (example,) = re.findall(rf"Example: (alsobought {name}.*?)\n\n", capsys.readouterr().out, re.DOTALL)
    furnish(example)
    run_shell(" ".join(example.split()))


@pytest.mark.parametrize(
    "line",
    [
        "alsobought similar absent.parquet COF-01",
        "alsobought build orders.csv -o table.parquet --backend cuda --no-such-flag",
        "python -m benchmarks.floor --no-such-flag",
        "pip install '.[no-such-extra]'",
        "dask worker tcp://scheduler:8786 --no-such-flag",
        "no-such-program",
    ],
)
def test_a_wrong_example_fails(line):
    with pytest.raises(Exception):  # noqa: B017, PT011 (each program fails in its own way)
        run_shell(line)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^-\w ]", "", each.lower()).replace(" ", "-") for each in headings]
