import pytest

import alsobought
from tests.command.conftest import command  # noqa: F401
from tests.recommending.shops import shop


@pytest.fixture(scope="session")
def log():
    return shop()


@pytest.fixture(scope="session")
def ranked():
    """A recipe that weighs a signal of every kind, for each goal."""
    weights = {"also_bought.log_score": 1.0, "same_basket.score": 0.5, "similar_name.score": 1.5}
    weights |= {"ever_bought.score": 0.3, "item.buyers_7d": 0.4}
    again = {"own.constant": 2.0, "own.bought_before.log_score": 1.0, "own.overdue": 0.2}
    return {
        "discover": alsobought.Recipe(ranker=weights),
        "restock": alsobought.Recipe(goal="restock", ranker=weights | again),
    }
