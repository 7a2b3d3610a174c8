"""The measures that similaripy and implicit have, against them. They add in float32, hence the tolerance."""

import numpy as np
import pytest
from scipy.sparse import csr_matrix

import alsobought

ITEMS = 60
SIMILARIPY = {
    "cosine": ({}, "cosine", {}),
    "shrunk cosine": ({"shrink": 7}, "cosine", {"shrink": 7}),
    "asymmetric cosine": ({"alpha": 0.3, "shrink": 2}, "asymmetric_cosine", {"alpha": 0.3, "shrink": 2}),
    "jaccard": ({"measure": "jaccard", "shrink": 1}, "jaccard", {"shrink": 1}),
    "dice": ({"measure": "dice"}, "dice", {}),
    "tversky": ({"measure": "tversky", "alpha": 0.8, "beta": 0.1}, "tversky", {"alpha": 0.8, "beta": 0.1}),
    "count": ({"measure": "count"}, "dot_product", {}),
    "p3alpha": ({"measure": "rp3beta", "alpha": 1.2, "beta": 0}, "p3alpha", {"alpha": 1.2}),
    "rp3beta": ({"measure": "rp3beta", "alpha": 0.8}, "rp3beta", {"alpha": 0.8, "beta": 0.5}),
}
IMPLICIT = {
    "cosine": ({}, "CosineRecommender", {}),
    "tfidf": ({"weighting": "tfidf"}, "TFIDFRecommender", {}),
    "bm25": ({"weighting": "bm25", "measure": "count"}, "BM25Recommender", {}),
    "tuned bm25": ({"weighting": "bm25", "k1": 100, "b": 0.5}, "BM25Recommender", {"K1": 100, "B": 0.5}),
}


@pytest.fixture(params=["ones", "ratings"])
def matrix(request):
    random = np.random.default_rng(0)
    bought = random.random((300, ITEMS)) < np.outer(random.random(300), random.random(ITEMS) ** 2)
    bought[:, 7] = False
    ratings = random.integers(1, 6, bought.shape) if request.param == "ratings" else 1
    return csr_matrix(bought * ratings, dtype=np.float32)


def assert_same_scores(matrix, options, theirs):
    expected = theirs.toarray()
    np.fill_diagonal(expected, 0)
    ours = alsobought.build(matrix, k=ITEMS, backend="scipy", **options).to_scipy()
    assert ours.nnz > ITEMS**2 / 2
    np.testing.assert_allclose(ours.toarray(), expected, rtol=1e-5)


@pytest.mark.parametrize("name", SIMILARIPY)
def test_scores_are_similaripys(name, matrix):
    options, function, keywords = SIMILARIPY[name]
    similarity = getattr(pytest.importorskip("similaripy"), function)
    assert_same_scores(matrix, options, similarity(matrix.T, k=ITEMS, verbose=False, **keywords))


@pytest.mark.filterwarnings("ignore:Method expects CSR input")
@pytest.mark.parametrize("name", IMPLICIT)
def test_scores_are_implicits(name, matrix):
    options, kind, keywords = IMPLICIT[name]
    model = getattr(pytest.importorskip("implicit.nearest_neighbours"), kind)(K=ITEMS, **keywords)
    model.fit(matrix, show_progress=False)
    assert_same_scores(matrix, options, model.similarity)


@pytest.mark.parametrize("weighting", ["tfidf", "bm25"])
def test_a_customer_who_bought_everything_weighs_nothing_where_implicit_goes_negative(weighting):
    matrix = csr_matrix([[1, 1, 1, 1], [1, 1, 0, 0]])
    table = alsobought.build(matrix, weighting=weighting, backend="scipy")
    assert [(row.neighbour, row.support) for row in table.similar(0)] == [(1, 2)]
