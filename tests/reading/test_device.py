"""The route of cuDF frames and CuPy matrices, with pandas for cuDF and the emulated card for CuPy."""

import sys
from importlib.machinery import ModuleSpec
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse

from alsobought import build, read
from alsobought.errors import InputError
from alsobought.reading.formats import device
from tests.cuda.emulated import emulated_card
from tests.reading.logs import entries, times


@pytest.fixture
def card(monkeypatch):
    card = emulated_card()
    monkeypatch.setitem(sys.modules, "cupy", card)
    cudf = SimpleNamespace(__version__="26.10.00", __spec__=ModuleSpec("cudf", None))
    monkeypatch.setitem(sys.modules, "cudf", cudf)
    return card


class Series:
    """What is used of a cuDF series. Rows come out only as arrays on the card."""

    def __init__(self, series, card):
        self._series, self._card, self.dtype = series, card, series.dtype
        self.dt = SimpleNamespace(tz_convert=lambda zone: Series(series.dt.tz_convert(zone), card))

    def __len__(self):
        return len(self._series)

    def astype(self, dtype):
        if dtype == "int64":  # cuDF keeps nulls
            return Series(self._series.astype(dtype).astype("Int64").mask(self._series.isna()), self._card)
        return Series(self._series.astype(dtype), self._card)

    def factorize(self):
        codes, values = self._series.factorize()
        return self._card.asarray(codes), SimpleNamespace(
            to_arrow=lambda: pa.chunked_array([values]).chunk(0)
        )

    def to_cupy(self, na_value):
        return self._card.asarray(self._series.fillna(na_value).to_numpy())


class Frame:
    __module__ = "cudf.core.dataframe"
    columns = property(lambda self: self._frame.columns)
    iloc = property(lambda self: self)

    def __init__(self, frame, card):
        self._frame, self._card = frame, card

    def __getitem__(self, key):
        return Series(self._frame[key] if isinstance(key, str) else self._frame.iloc[key], self._card)


@pytest.fixture
def log():
    random, rows = np.random.default_rng(0), 400
    moments = pd.Series(pd.to_datetime(random.integers(1.70e9, 1.71e9, rows), unit="s", utc=True))
    return pd.DataFrame(
        {
            "user": random.choice([np.nan, *range(25)], rows),
            "item": pd.Categorical(random.choice(["007", "7", " 7", "NA", "10", "é", ""], rows)),
            "order": random.integers(60, size=rows) << 40,
            "label": random.choice(["x", "y", "zz"], rows),
            "quantity": random.choice([np.nan, -1, 1, 2, 3], rows),
            "price": random.choice(["0,1", "-0,1", "2,5", "0"], rows),
            "stars": random.normal(size=rows),
            "kind": random.choice(["view", "buy", "cart"], rows),
            "time": moments.dt.tz_convert("Asia/Tokyo").mask(random.random(rows) < 0.1),
            "day": moments.dt.strftime("%d.%m.%Y"),
            "hour": moments.dt.strftime("%H:%M"),
        }
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"per": "basket", "exclude_users": [3], "exclude_items": ["NA"]},
        {"weight": "price", "missing": 0, "max_history": 4},
        {"weight": "stars", "since": "2023-12-01", "keep_times": True},
        {"time": "day", "clock": "hour", "until": "2024-02-01", "keep_times": True},
        {"event": "kind", "from_event": "view", "to_event": "buy", "keep_times": True},
        {"catalogue": {"item": ["7", "new"], "name": ["Seven", "New"]}, "keep_unsold": True},
    ],
)
def test_a_frame_on_the_card_stays_there_and_follows_the_same_rules(card, log, options):
    there, here = read(Frame(log, card), **options), read(log, **options)
    assert there.matrix.xp is card
    assert isinstance(there.matrix.indices, card.ndarray)
    assert list(entries(there).items()) == list(entries(here).items())
    assert (there.summary, there.fingerprint, there.labels) == (here.summary, here.fingerprint, here.labels)
    if here.times:
        assert (times(there), there.newest) == (times(here), here.newest)


def test_a_bad_row_on_the_card_is_named(card, log):
    log.loc[7, ["user", "item", "quantity", "price"]] = [1, "7", 1, "free"]
    with pytest.raises(InputError, match="row 8: 'free' in the column 'price'"):
        read(Frame(log, card), weight="price")


def test_a_cpu_back_end_takes_purchases_from_the_card(card, log):
    assert build(Frame(log, card), backend="scipy").to_arrow() == build(log, backend="scipy").to_arrow()


def test_parquet_goes_through_cudf_only_for_a_card(card, log, tmp_path, monkeypatch):
    calls = []

    def read_parquet(path, columns, row_groups, use_pandas_metadata):
        calls.extend(row_groups)
        return Frame(pq.ParquetFile(path).read_row_groups(*row_groups, columns).to_pandas(), card)

    sys.modules["cudf"].read_parquet = read_parquet
    monkeypatch.setattr(device, "BATCH_ROWS", 250)
    log.to_parquet(path := tmp_path / "log.parquet", row_group_size=100)
    here = read(path)
    assert calls == []
    there = read(path, xp=card)
    assert (calls, there.matrix.xp, entries(there)) == ([[0, 1], [2, 3]], card, entries(here))


def test_an_older_cudf_is_passed_over(card, log, tmp_path, caplog):
    sys.modules["cudf"].__version__ = "26.02.01"
    log.to_parquet(path := tmp_path / "log.parquet")
    frame = Frame(log, card)
    frame.to_arrow = lambda: pa.table(log)
    with caplog.at_level("INFO", "alsobought"):
        for source in (path, frame):
            purchases = read(source, xp=card)
            assert (purchases.matrix.xp, entries(purchases)) == (np, entries(read(log)))
    assert "cuDF 26.02.01 is older than 26.10" in caplog.text


class Matrix:
    """What is used of a CuPy sparse matrix."""

    __module__ = "cupyx.scipy.sparse._csr"
    tocsr = None

    def __init__(self, matrix, card):
        self.tocoo = lambda copy: Matrix(matrix.tocoo(copy=copy), card)
        self.format, self.shape, self.dtype, self.nnz = matrix.format, matrix.shape, matrix.dtype, matrix.nnz
        for name in ("indptr", "indices", "data", "row", "col"):
            if hasattr(matrix, name):
                setattr(self, name, card.asarray(getattr(matrix, name)))


def test_a_canonical_matrix_on_the_card_is_used_where_it_lies(card):
    matrix = Matrix(sparse.csr_array(np.array([[0, 2.0], [-1, 0]])), card)
    purchases = read(matrix)
    assert purchases.matrix.indices.data.ptr == matrix.indices.data.ptr
    assert entries(purchases) == {(0, 1): 2, (1, 0): -1}


def test_an_untidy_matrix_is_tidied_on_the_card(card):
    purchases = read(Matrix(sparse.csr_array(([1.0, 0, 2, 4], [2, 1, 2, 0], [0, 4])), card))
    assert purchases.matrix.xp is card
    assert list(entries(purchases).items()) == [((0, 0), 4), ((0, 2), 3)]
