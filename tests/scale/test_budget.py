import re
import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import alsobought
from alsobought.errors import BudgetError, SettingsError, UnavailableError
from alsobought.machine import allowed_memory
from alsobought.memory import needs
from alsobought.memory.budget import Budget
from alsobought.options.measures import MEASURES
from alsobought.options.scale import Memory
from alsobought.options.settings import Settings
from alsobought.planning import plan
from benchmarks.scaling.running import ours
from benchmarks.timing import in_own_process
from tests.cuda.emulated import emulated_backend
from tests.scale.processes import run, with_files_of_at_most


@pytest.fixture(scope="module")
def long_log(tmp_path_factory):
    """Sixteen million lines in one row group, of which most repeat another."""
    random = np.random.default_rng(0)
    users = random.integers(200_000, size=16_000_000, dtype=np.int32)
    items = (users * 7 + random.integers(8, size=len(users), dtype=np.int32) ** 2) % 20_000
    path = tmp_path_factory.mktemp("long") / "log.parquet"
    pq.write_table(pa.table({"user": users, "item": items}), path, len(users), use_dictionary=False)
    alsobought.build(pq.read_table(path)[:1000])  # no measured process compiles
    return path


def test_the_peak_stays_under_the_budget_and_the_table_the_same(tmp_path, long_log):
    free, bound = (
        in_own_process(ours, long_log, tmp_path / f"{memory}.parquet", {"memory": memory, "threads": 2})
        for memory in (None, "400MB")
    )
    assert bound["peak_bytes"] < 400e6 < free["peak_bytes"]
    assert (tmp_path / "400MB.parquet").read_bytes() == (tmp_path / "None.parquet").read_bytes()
    assert len(list(tmp_path.iterdir())) == 2


def test_a_disk_that_fills_while_the_log_is_spilled_spoils_nothing(tmp_path, long_log, old_table):
    arguments = "build", long_log, "-o", tmp_path / "table", "--memory", "400MB"
    status, remarks = run(*arguments, before=with_files_of_at_most(10**7))
    assert (status, "cannot be spilled" in remarks, "Traceback" in remarks) == (1, True, False)
    assert alsobought.load(tmp_path / "table").to_arrow() == old_table
    assert list(tmp_path.iterdir()) == [tmp_path / "table"]


def test_a_budget_that_is_too_small_is_refused_with_a_lower_bound(tmp_path, log):
    status, remarks = run("build", log, "-o", tmp_path / "table.parquet", "--memory", "50MB")
    (needed,) = re.findall(r"needs at least (\d+) MB .* budget is 50 MB\. Raise --memory", remarks)
    assert status == 1
    assert not list(tmp_path.iterdir())
    assert 50e6 < int(needed) * 1e6 < in_own_process(ours, log, tmp_path / "table.parquet", {})["peak_bytes"]


def test_a_matrix_that_fits_where_its_counting_does_not_is_refused_before_it(tmp_path, log, monkeypatch):
    monkeypatch.setattr("alsobought_cpu.tuned.Tuned.run", lambda *_: pytest.fail("counted"))
    monkeypatch.setattr("alsobought_cpu.tuned.backend.KERNEL_BYTES", 10**10)
    with pytest.raises(
        BudgetError, match=r"at least 10\.\d+ GB of memory to count 3,000 customers"
    ) as refusal:
        alsobought.build_into(tmp_path / "table", log, memory="2GB", backend="numba")
    assert refusal.value.needed > 10**10
    assert not list(tmp_path.iterdir())


def test_a_matrix_that_does_not_fit_the_gpu_gets_the_figures(log, monkeypatch):
    backend = emulated_backend()
    monkeypatch.setattr(backend.xp, "free_bytes", 2 * 10**6)
    monkeypatch.setattr("alsobought_cuda.Cuda", lambda threads: backend)
    with pytest.raises(
        UnavailableError, match=r"pairs need at least 5 MB of its memory, and 2 MB of 4.29 GB"
    ):
        alsobought.build(alsobought.read(log), backend="cuda")


@pytest.mark.parametrize(
    ("text", "size"),
    [("4GB", 4e9), ("512MiB", 2**29), ("1.5 g", 1.5e9), ("1000", 1000), (7, 7), (None, None)],
)
def test_sizes_are_read_as_people_write_them(text, size):
    assert Memory(memory=text).limit() == size


@pytest.mark.parametrize("text", ["much", "-1GB", "4 GB please", 0, 1.5])
def test_other_sizes_are_refused(text):
    with pytest.raises(SettingsError, match="memory"):
        Memory(memory=text)


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/jobs/night", {"jobs/memory.max": "5000000", "jobs/night/memory.max": "max"}),
        ("4:memory:/night", {"memory/night/memory.limit_in_bytes": "5000000"}),
    ],
)
def test_a_container_limits_the_default(tmp_path, membership, files):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert allowed_memory(tmp_path, tmp_path / "membership") == 5_000_000


@pytest.mark.parametrize(
    ("reading", "settings"),
    [
        *(({}, {"measure": name}) for name in MEASURES),
        ({}, {"weighting": "bm25"}),
        ({}, {"half_life": "30d"}),
        ({}, {"same": "brand"}),
        ({}, {"same": "brand", "within": "9d"}),
        ({"weight": "price"}, {}),
        ({"weight": "price"}, {"weighting": "bm25"}),
        ({"weight": "price"}, {"measure": "rp3beta"}),
    ],
    ids=str,
)
def test_planning_takes_no_more_than_is_set_aside_for_it(reading, settings):
    random, lines, items = np.random.default_rng(0), 500_000, 20_000
    columns = {
        "user": random.integers(100_000, size=lines),
        "item": random.integers(items, size=lines),
        "price": random.random(lines),
        "time": random.integers(300, size=lines).astype("datetime64[D]"),
    }
    catalogue = pa.table({"item": np.arange(items), "brand": np.arange(items) % 50})
    settings = Settings(**settings)
    purchases = alsobought.read(
        pa.table(columns), keep_times=settings.needs_times, catalogue=catalogue, **reading
    )
    tracemalloc.start()
    plan(purchases, settings)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= needs.to_plan(purchases, settings)


def test_memory_that_the_caller_frees_does_not_widen_the_budget(monkeypatch):
    monkeypatch.setattr("alsobought.memory.budget.resident_memory", lambda: 3 * 10**9)
    budget = Budget(10**9)
    before = budget.room()
    monkeypatch.setattr("alsobought.memory.budget.resident_memory", lambda: 10**9)
    assert budget.room() == before
