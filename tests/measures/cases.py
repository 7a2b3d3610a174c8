"""The settings that are tested on every back end, and their tables' digests.

`python -m tests.measures.cases BACKEND` prints the digests, as digests.json holds them.
"""

import hashlib
import json
import sys

import alsobought
from tests.measures.shops import catalogue, options_for, shop

TWO_KINDS = {"from_event": "view", "to_event": "purchase"}
CATALOGUE = {"catalogue": catalogue()}
PLAIN = "cosine jaccard dice tversky count confidence lift llr rp3beta excess excess-ratio chi"

CASES = {
    **{measure: {"measure": measure} for measure in PLAIN.split()},
    "asymmetric cosine": {"alpha": 0.3, "shrink": 2},
    "shrunk jaccard": {"measure": "jaccard", "shrink": 5},
    "shrunk dice": {"measure": "dice", "shrink": 5},
    "lopsided tversky": {"measure": "tversky", "alpha": 3, "beta": 0.1, "shrink": 1},
    "lenient tversky": {"measure": "tversky", "alpha": 0.2, "beta": 0},
    "shrunk confidence": {"measure": "confidence", "shrink": 3},
    "shrunk lift": {"measure": "lift", "shrink": 10},
    "bent rp3beta": {"measure": "rp3beta", "alpha": 0.8, "beta": 0.3, "shrink": 1},
    "weighted cosine": {"weight": "spent"},
    "signed cosine": {"weight": "stars"},
    "weighted asymmetric cosine": {"weight": "spent", "alpha": 0.7, "shrink": 4},
    "weighted jaccard": {"weight": "spent", "measure": "jaccard", "shrink": 1},
    "signed dice": {"weight": "stars", "measure": "dice"},
    "weighted tversky": {"weight": "spent", "measure": "tversky", "alpha": 0.9, "beta": 0.4},
    "weighted count": {"weight": "spent", "measure": "count"},
    "weighted rp3beta": {"weight": "spent", "measure": "rp3beta", "alpha": 1.3},
    "tfidf": {"weighting": "tfidf"},
    "tfidf jaccard": {"weighting": "tfidf", "measure": "jaccard"},
    "weighted tfidf": {"weighting": "tfidf", "weight": "spent"},
    "bm25": {"weighting": "bm25"},
    "bm25 shrunk cosine": {"weighting": "bm25", "measure": "cosine", "shrink": 3, "k1": 100, "b": 0.3},
    "bm25 rp3beta": {"weighting": "bm25", "measure": "rp3beta"},
    "weighted bm25": {"weighting": "bm25", "weight": "spent", "k1": 3},
    "half-life": {"half_life": "30d"},
    "short half-life": {"half_life": "0.7d"},
    "half-life of weights": {"half_life": "45d", "weight": "spent", "measure": "count"},
    "half-life bm25": {"half_life": "60d", "weighting": "bm25"},
    "same moment": {"within": "0d"},
    "window": {"within": "3d"},
    "graded windows": {"within": "7d,1d,20d", "measure": "jaccard", "shrink": 1},
    "ordered": {"ordered": True, "measure": "confidence"},
    "ordered graded windows": {"within": "2d,10d", "ordered": True, "measure": "lift"},
    "two kinds": TWO_KINDS,
    "two kinds llr": TWO_KINDS | {"measure": "llr"},
    "two kinds chi": TWO_KINDS | {"measure": "chi"},
    "two kinds rp3beta": TWO_KINDS | {"measure": "rp3beta"},
    "two kinds weighted rp3beta": TWO_KINDS | {"measure": "rp3beta", "weight": "spent"},
    "two kinds tfidf": TWO_KINDS | {"weighting": "tfidf"},
    "two kinds half-life": TWO_KINDS | {"half_life": "30d", "measure": "dice"},
    "two kinds ordered window": TWO_KINDS | {"within": "10d", "ordered": True},
    "least score": {"min_score": 0.3},
    "candidates": {"candidates": list(range(1, 80, 3)), "measure": "lift"},
    "only items": {"only_items": [38, 2, 38, 999, 11], "measure": "chi"},
    "same": CATALOGUE | {"same": "brand", "measure": "excess"},
    "same with weights": CATALOGUE | {"same": "brand", "weighting": "bm25"},
    "same in a window": CATALOGUE | TWO_KINDS | {"same": "brand", "within": "5d,15d"},
    "different": CATALOGUE | {"different": "brand", "measure": "llr"},
    "every filter": CATALOGUE
    | {"same": "brand", "different": "aisle", "weight": "spent", "min_score": 0.05}
    | {"candidates": list(range(10, 70)), "only_items": list(range(1, 60))},
}


def build(log, options, backend):
    source, keywords = options_for(log, options)
    return alsobought.build(source, backend=backend, **keywords)


def digest(name, backend):
    rows = build(shop(), CASES[name] | {"k": 8, "min_support": 1}, backend).to_arrow()
    columns = (rows[column].to_pylist() for column in ("item", "neighbour", "score", "support"))
    return hashlib.sha256(repr(list(zip(*columns, strict=True))).encode()).hexdigest()[:16]


if __name__ == "__main__":
    print(json.dumps({name: digest(name, sys.argv[1]) for name in sys.argv[2:] or CASES}, indent=2))
