"""Exact related-items tables from purchase logs, identical on GPU and CPU."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from alsobought.building import build as build
    from alsobought.building import build_into as build_into
    from alsobought.demo import demo_shop as demo_shop
    from alsobought.doctor import diagnose as diagnose
    from alsobought.errors import AlsoboughtError as AlsoboughtError
    from alsobought.errors import GuardError as GuardError
    from alsobought.explaining import explain as explain
    from alsobought.purchases import Purchases as Purchases
    from alsobought.reading import read as read
    from alsobought.recommending.judging.evaluating import evaluate as evaluate
    from alsobought.recommending.judging.tuning import tune as tune
    from alsobought.recommending.recipe import Recipe as Recipe
    from alsobought.recommending.reporting import report as report
    from alsobought.recommending.serving.recommender import Recommender as Recommender
    from alsobought.recommending.serving.recommender import recommend as recommend
    from alsobought.recommending.serving.recommender import recommend_into as recommend_into
    from alsobought.table import Table as Table
    from alsobought.table import load as load
    from alsobought.vectors.embedding import embed as embed
    from alsobought.verifying import verify as verify

__version__ = "0.1.0"

# Public names are imported on first use, so that `alsobought --help` does not wait for NumPy and Arrow.
_HOMES = {
    "AlsoboughtError": "errors",
    "GuardError": "errors",
    "Purchases": "purchases",
    "Recipe": "recommending.recipe",
    "Recommender": "recommending.serving.recommender",
    "Table": "table",
    "build": "building",
    "build_into": "building",
    "demo_shop": "demo",
    "diagnose": "doctor",
    "embed": "vectors.embedding",
    "evaluate": "recommending.judging.evaluating",
    "explain": "explaining",
    "load": "table",
    "read": "reading",
    "recommend": "recommending.serving.recommender",
    "recommend_into": "recommending.serving.recommender",
    "report": "recommending.reporting",
    "tune": "recommending.judging.tuning",
    "verify": "verifying",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'alsobought' has no attribute {name!r}")
    return getattr(import_module(f"alsobought.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
