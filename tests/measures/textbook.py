"""Every setting, computed from a log's lines with dense float64 arrays and none of the product's code."""

from collections import defaultdict
from itertools import product

import numpy as np
from scipy.special import xlogy

from tests.measures.shops import DAY


class Textbook:
    def __init__(self, log, options):
        self.options = options
        lines = log.set_column(4, "time", log["time"].cast("int64")).to_pylist()
        kinds = options.get("from_event"), options.get("to_event")
        lines = [line for line in lines if kinds[0] is None or line["kind"] in kinds]
        self.items = sorted({line["item"] for line in lines})
        self.customers = sorted({line["customer"] for line in lines})
        self.newest = max(line["time"] for line in lines)
        (left, left_times), (right, right_times) = (
            self._weights([line for line in lines if kind in (None, line["kind"])]) for kind in kinds
        )
        self.bought = [self._bought(times) for times in (left_times, right_times)]
        self.support = self.bought[0].T @ self.bought[1]
        d = left.T @ right
        if "within" in options or "ordered" in options:
            d, self.support = self._windowed(left_times, right_times)
        with np.errstate(all="ignore"):
            self.scores, self.tolerance = self._scores(d, left, right)

    def _weights(self, lines):
        weights = np.zeros((len(self.customers), len(self.items)))
        times = defaultdict(list)
        for line in lines:
            place = self.customers.index(line["customer"]), self.items.index(line["item"])
            weights[place] = weights[place] + line[self.options["weight"]] if "weight" in self.options else 1
            times[place].append(line["time"])
        times = {place: moments for place, moments in times.items() if weights[place]}
        if "half_life" in self.options:
            for place, moments in times.items():
                weights[place] *= 0.5 ** ((self.newest - max(moments)) / _seconds(self.options["half_life"]))

        idf = np.maximum(np.log(len(self.items) / (1 + self._bought(times).sum(axis=1))), 0)[:, None]
        if self.options.get("weighting") == "tfidf":
            weights = np.sqrt(weights) * idf
        if self.options.get("weighting") == "bm25":
            k1, b, totals = self.options.get("k1", 1.2), self.options.get("b", 0.75), weights.sum(axis=0)
            weights = weights * (k1 + 1) / (k1 * (1 - b + b * totals / totals.mean()) + weights) * idf
        return weights, times

    def _bought(self, times):
        bought = np.zeros((len(self.customers), len(self.items)))
        bought[tuple(np.array(list(times)).T)] = 1
        return bought

    def _windowed(self, left_times, right_times):
        spans = [_seconds(each) for each in self.options.get("within", "99999d").split(",")]
        d, support = np.zeros((2, len(self.items), len(self.items)))
        for (customer, i), earlier in left_times.items():
            for j in np.flatnonzero(self.bought[1][customer]):
                gaps = [b - a for a, b in product(earlier, right_times[customer, j])]
                gaps = [abs(gap) for gap in gaps if gap > 0 or not self.options.get("ordered")]
                share = sum(min(gaps, default=np.inf) <= span for span in spans) / len(spans)
                d[i, j] += share
                support[i, j] += share > 0
        return d, support

    def _scores(self, d, left, right):
        """The scores, and how far beyond float32's rounding the docs allow each to be."""
        option = self.options.get
        measure = option("measure", "count" if option("weighting") == "bm25" else "cosine")
        h, alpha, beta = option("shrink", 0), option("alpha", 0.5), option("beta", 0.5)
        qi, qj = (left**2).sum(axis=0)[:, None], (right**2).sum(axis=0)
        ni, nj = self.bought[0].sum(axis=0)[:, None], self.bought[1].sum(axis=0)
        everyone = (self.bought[0] + self.bought[1]).any(axis=1).sum()
        rounding = (np.sqrt(ni) + np.sqrt(nj)) * 2.0**-30

        if measure in ("excess", "excess-ratio", "chi"):
            others = self.bought[1].sum(axis=1)[:, None] - self.bought[1]
            chances = 1 - (1 - nj / nj.sum()) ** others[:, :, None]
            expected = np.einsum("ui,uij->ij", self.bought[0], chances)
            divisor = expected ** {"excess": 0, "chi": 0.5, "excess-ratio": 1}[measure]
            return (d - expected) / divisor, 1e-6 * d / divisor
        if measure == "llr":
            cells = [(d, ni, nj), (ni - d, ni, everyone - nj), (nj - d, everyone - ni, nj)]
            cells.append((everyone - ni - nj + d, everyone - ni, everyone - nj))
            g = 2 * sum(xlogy(k, k * everyone / (row * column)) for k, row, column in cells)
            return np.where(d * everyone > ni * nj, g, -1), np.full(d.shape, 1e-12)
        if measure == "rp3beta":
            alpha = option("alpha", 1)
            first = np.nan_to_num(left / left.sum(axis=0)) ** alpha * (left > 0)
            second = np.nan_to_num(right / right.sum(axis=1)[:, None]) ** alpha * (right > 0)
            divisor = right.sum(axis=0) ** beta + h
            sizes = np.linalg.norm(first, axis=0)[:, None] * np.linalg.norm(second, axis=0)
            if ((left == self.bought[0]) & (right == self.bought[1])).all():
                steps = first * np.nan_to_num(right.sum(axis=1)[:, None] ** -float(alpha), posinf=0)
                sizes, rounding = steps.max(axis=0)[:, None], self.support * 2.0**-31
            return first.T @ second / divisor, rounding * sizes / divisor

        divisor = {
            "cosine": qi**alpha * qj ** (1 - alpha) + h,
            "jaccard": qi + qj - d + h,
            "dice": (qi + qj) / 2 + h,
            "tversky": d + alpha * (qi - d) + beta * (qj - d) + h,
            "count": 1,
            "confidence": ni + h,
            "lift": (ni + h) * (nj + h) / everyone,
        }[measure]
        weighted = {"weight", "weighting", "half_life"} & self.options.keys()
        return d / divisor, 4 * rounding * np.sqrt(qi * qj) / divisor * bool(weighted)

    def allowed(self):
        """bool[items, items]: the pairs that pass every filter."""
        option = self.options.get
        allowed = (self.support >= option("min_support", 2)) & ~np.eye(len(self.items), dtype=bool)
        allowed &= np.isin(self.items, option("candidates", self.items))
        allowed &= np.isin(self.items, option("only_items", self.items))[:, None]
        for name in {"same", "different"} & self.options.keys():
            known = dict(
                zip(*option("catalogue").select(["item", option(name)]).to_pydict().values(), strict=True)
            )
            values = np.array([known.get(item) or f"only {item}" for item in self.items])
            allowed &= (values[:, None] == values) == (name == "same")
        return allowed

    def check(self, table):
        """Every listed pair is right, in order, and no pair that is left out beats one."""
        k, least, allowed = self.options.get("k", 50), self.options.get("min_score", 0), self.allowed()
        slack = np.nan_to_num(self.tolerance + np.abs(self.scores) * 2.0**-23)
        rows = defaultdict(list)
        for row in table.to_arrow().to_pylist():
            rows[row["item"]].append((self.items.index(row["neighbour"]), row["score"], row["support"]))
        assert rows, "an empty table would show nothing"
        for i, item in enumerate(self.items):
            found = rows.pop(item, [])
            assert found == sorted(found, key=lambda row: (-row[1], row[0]))
            assert len({j for j, _, _ in found}) == len(found) <= k
            left_out = allowed[i].copy()
            for j, score, support in found:
                assert allowed[i, j]
                assert support == self.support[i, j]
                assert score > 0
                assert score >= np.float32(least)
                assert abs(score - self.scores[i, j]) <= slack[i, j], (item, self.items[j])
                left_out[j] = False
            floor = found[-1][1] if len(found) == k else least
            assert not (self.scores[i] - slack[i] > floor)[left_out].any(), item
        assert not rows


def _seconds(days):
    return float(days.removesuffix("d")) * DAY
