import os

import pytest

import alsobought
from tests.table.test_readers import ends_well_in_a_fork
from tests.vectors.shapes import clumps

faiss = pytest.importorskip("faiss")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_faiss_answers_in_a_forked_child_of_a_process_that_has_used_it():
    vectors = clumps(2500, 16, noise=1.0)

    def searched():
        table = alsobought.build(vectors=vectors, k=5, method="faiss", backend="scipy", threads=2)
        assert table.provenance.extra["method"] == "faiss"

    searched()
    faiss.Kmeans(16, 8).train(vectors.astype("float32"))  # the caller's own use of it
    assert ends_well_in_a_fork(searched)
