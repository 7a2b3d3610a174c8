import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import alsobought

collect_ignore_glob = [] if sys.platform == "linux" else ["test_*.py"]  # they signal and measure processes


@pytest.fixture(scope="session")
def log(tmp_path_factory):
    """Histories so long that the table has five parts."""
    random = np.random.default_rng(0)
    items = (3000 * random.random(600_000) ** 1.5).astype(np.int64)
    columns = {"user": random.integers(3000, size=len(items)), "item": items}
    path = tmp_path_factory.mktemp("shop") / "log.parquet"
    pq.write_table(pa.table(columns), path)
    return path


@pytest.fixture(scope="session")
def expected(log):
    """The table by the ordinary route: in memory, in one process."""
    return alsobought.build(log).to_arrow()


@pytest.fixture
def old_table(tmp_path, log):
    """Last night's table, at `tmp_path / "table"`."""
    table = alsobought.build(log, k=2)
    table.save(tmp_path / "table")
    return table.to_arrow()
