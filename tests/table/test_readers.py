"""A reader gets one version of a table or a clear error, whatever happens beside it."""

import multiprocessing
import os
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from operator import methodcaller

import psutil
import pyarrow.parquet as pq
import pytest

import alsobought
from alsobought import ids
from alsobought.errors import InputError
from tests.table.shops import random_matrix, table_of

forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def version(seed, k=3):
    return alsobought.build(random_matrix(seed=seed), k=k, backend="scipy")


def ends_well_in_a_fork(work):
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join(20)
    status = child.exitcode
    child.kill()
    return status == 0


@pytest.mark.parametrize("name", ["table.parquet", "table"])
def test_a_table_that_is_sent_to_a_pool_never_answers_from_its_successor(tmp_path, name):
    version(0).save(tmp_path / name)
    table, ask = alsobought.load(tmp_path / name), methodcaller("similar", 60)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply_async(ask, [table]).get(60) == version(0).similar(60)
        version(1).save(tmp_path / name)
        with pytest.raises(InputError, match=r"replaced.*Load it again"):
            pool.apply_async(ask, [table]).get(60)


def test_a_pickled_table_whose_file_is_gone_fails_when_it_is_used(tmp_path):
    version(0).save(path := tmp_path / "table.parquet")
    pickled = pickle.dumps(alsobought.load(path))
    path.unlink()
    table = pickle.loads(pickled)
    with pytest.raises(InputError, match="no table at"):
        len(table)


@pytest.mark.parametrize("k", [1, 3], ids=["fewer parts", "as many parts"])
def test_a_load_during_a_folder_s_replacement_gives_the_new_table(tmp_path, small_pieces, monkeypatch, k):
    version(0).save(tmp_path / "table")
    opening, new = pq.ParquetFile, version(1, k)

    def replacing_after(*arguments, **keywords):
        file = opening(*arguments, **keywords)
        monkeypatch.setattr(pq, "ParquetFile", opening)
        new.save(tmp_path / "table", force=True)
        return file

    monkeypatch.setattr(pq, "ParquetFile", replacing_after)
    assert alsobought.load(tmp_path / "table").to_arrow() == new.to_arrow()


def test_a_table_that_is_overwritten_in_place_says_so(tmp_path):
    for seed in 0, 1:
        version(seed).save(tmp_path / f"{seed}.parquet")
    table = alsobought.load(tmp_path / "0.parquet")
    (tmp_path / "0.parquet").write_bytes((tmp_path / "1.parquet").read_bytes())
    with pytest.raises(InputError, match="changed after it was loaded"):
        table.similar(60)


@pytest.mark.parametrize("name", ["table.parquet", "table"])
def test_as_on_windows_a_loaded_table_holds_no_file_open(tmp_path, monkeypatch, name):
    monkeypatch.setattr("alsobought.table.versions.KEEP_OPEN", False)
    version(0).save(tmp_path / name)
    table = alsobought.load(tmp_path / name)
    assert table.to_arrow() == version(0).to_arrow()
    assert not [file for file in psutil.Process().open_files() if str(tmp_path) in file.path]
    version(1).save(tmp_path / name)
    with pytest.raises(InputError, match="replaced"):
        table.to_arrow()


def test_no_damage_to_a_footer_gives_a_traceback(tmp_path):
    table_of().save(path := tmp_path / "table.parquet")
    whole = path.read_bytes()
    for at in range(len(whole) - 8 - pq.read_metadata(path).serialized_size, len(whole)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        with suppress(InputError):
            table = alsobought.load(path)
            table.similar("B"), table.to_arrow(), table.items, table.to_scipy()


def test_a_table_whose_metadata_is_damaged_says_so_and_can_be_rebuilt(tmp_path):
    table_of().save(path := tmp_path / "table.parquet")
    path.write_bytes(path.read_bytes().replace(b'"purchases"', b'"purchasez"'))
    with pytest.raises(InputError, match="damaged"):
        alsobought.load(path)
    table_of().save(path)


def test_threads_read_one_table_at_once(tmp_path, small_pieces):
    version(0).save(tmp_path / "table.parquet")
    table = alsobought.load(tmp_path / "table.parquet")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: table.to_arrow(), range(40))) == [version(0).to_arrow()] * 40


@forks
@pytest.mark.parametrize(
    ("owner", "step"), [(pq.ParquetFile, "read_row_groups"), (ids, "Spelling")], ids=["reading", "searching"]
)
def test_a_child_that_is_forked_while_a_thread_reads_the_table_gets_its_answer(
    tmp_path, monkeypatch, owner, step
):
    table_of().save(tmp_path / "table.parquet")
    table, expected = alsobought.load(tmp_path / "table.parquet"), table_of().similar("A")
    inside, forked, real = threading.Event(), threading.Event(), getattr(owner, step)

    def pausing(*arguments, **keywords):
        if not inside.is_set():
            inside.set()
            forked.wait()
        return real(*arguments, **keywords)

    def look_up():
        assert table.similar("A") == expected

    monkeypatch.setattr(owner, step, pausing)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(look_up)
        try:
            assert inside.wait(20)
            assert ends_well_in_a_fork(look_up)
        finally:
            forked.set()
