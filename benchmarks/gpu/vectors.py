"""Dense vectors and FAISS on the card, held to the CPU's exact table."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import alsobought
from alsobought.approximate.index import import_faiss
from alsobought.errors import UnavailableError
from benchmarks import datasets
from benchmarks.gpu.cases import REHEARSED_CUSTOMERS, Setup
from benchmarks.timing import timed

TARGET, HONEST = 0.9, 0.02  # the recall asked for, and how far from the true one the reported one may be


def vectors(setup: Setup) -> Iterator[dict[str, Any]]:
    """The exact method needs CuPy alone. The stage passes only if FAISS has searched on the card too."""
    if not find_spec("threadpoolctl"):
        raise UnavailableError("threadpoolctl is not installed")
    from benchmarks.approximate import clustered, lists_of, true_recalls

    backend, k = setup.backend(), setup.ks[0]
    inputs = {"clustered": {"vectors": clustered(3_000 if setup.rehearsal else 100_000)}}
    inputs["small"] = {"source": datasets.load("small")[: REHEARSED_CUSTOMERS if setup.rehearsal else None]}
    build = partial(alsobought.build, k=k, threads=setup.threads)
    truths = {name: build(**given, backend="numba") for name, given in inputs.items()}

    def on_card(name: str, **method: Any) -> tuple[alsobought.Table, dict[str, Any]]:
        with setup.on_card():
            build(**inputs[name], **method, backend="cuda")  # compiles
            seconds, table = timed(lambda: build(**inputs[name], **method, backend="cuda"))
        return table, {"data": name, "k": k, "seconds": seconds, **table.provenance.extra}

    table, record = on_card("clustered")
    yield record | {"right": table.to_arrow() == truths["clustered"].to_arrow()}

    faiss = import_faiss(backend.xp)
    for name, truth in truths.items():
        table, record = on_card(name, method="faiss", recall=TARGET)
        recall = float(true_recalls(lists_of(table, k), lists_of(truth, k)).mean())
        claimed = 1 - record["searched"] * (1 - record["recall"])
        right = record["method"] == "faiss" and recall >= TARGET - HONEST and abs(recall - claimed) <= HONEST
        yield record | {"true_recall": recall, "right": right}
    if not hasattr(faiss, "StandardGpuResources"):
        raise UnavailableError("FAISS searched on the CPU. For the card, it needs faiss-gpu")
