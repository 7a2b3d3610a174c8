"""A pytest plugin that keeps the tests of one back end."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--only-backend")
    parser.addoption("--shard", default="0/1", help="M/N keeps the Mth of N equal stretches of them")
    parser.addoption("--without-pool", action="store_true")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    wanted = config.getoption("only_backend")
    items[:] = [
        item
        for item in items
        if hasattr(item, "callspec") and item.callspec.params.get("backend_name") == wanted
    ]
    shard, shards = map(int, config.getoption("shard").split("/"))
    items[:] = items[len(items) * shard // shards : len(items) * (shard + 1) // shards]


def pytest_configure(config: pytest.Config) -> None:
    """Inside CuPy's memory pool, an access past an array's end would look legal to the sanitizer."""
    if config.getoption("without_pool"):
        import cupy

        cupy.cuda.set_allocator(None)
