import pytest


@pytest.fixture
def small_pieces(monkeypatch):
    """Blocks, row groups and parts so small that a small table has many of each."""
    monkeypatch.setattr("alsobought_cpu.reference.UPDATES_PER_BLOCK", 300)
    monkeypatch.setattr("alsobought.table.rows.ROWS_PER_GROUP", 23)
    monkeypatch.setattr("alsobought.table.exports.ROWS_AT_ONCE", 5)
    monkeypatch.setattr("alsobought.table.parquet.GROUPS_PER_PART", 3)
