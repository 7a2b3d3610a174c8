"""The sweep's inputs. No constant of alsobought was chosen on these shapes or seeds."""

import gzip
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from benchmarks import datasets
from benchmarks.tools import ones

SEED = 7
LINES_PER_CUSTOMER, LINES_PER_ITEM = 10, 40
EXPONENTS = {"flat": 0.0, "skewed": 1.6}  # of popularity; 0.9 otherwise
WORKBOOK_ROWS = 100_000
FIRST_DAY, DAYS = np.datetime64("2024-01-01", "s"), 360
WORDS, CATEGORIES = 20_000, 30


@dataclass(frozen=True)
class Shop:
    """About so many lines, of a kind: `usual`, `flat`, `skewed`, `robot` or `text`."""

    lines: int
    kind: str = "usual"

    @cached_property
    def log(self) -> pd.DataFrame:
        """A year of orders by time. A customer has about three, and one line in fifty is a return."""
        random = np.random.default_rng(SEED)
        users, items = self._purchases()
        visits = random.integers(3, size=len(users))
        orders = 3 * users + visits
        seconds = random.integers(DAYS * 86_400, size=orders.max() + 1)[orders]
        log = pd.DataFrame({"user": users, "item": items, "order": orders, "time": FIRST_DAY + seconds})
        log["quantity"] = np.where(random.random(len(log)) < 0.02, -1, random.geometric(0.6, len(log)))
        if self.kind == "text":
            log["user"] = _spelled("{0:08x}-7b1c-4e0d-9a55-{0:012x}", users)
            log["item"] = _spelled(
                "https://shop.example/catalogue/home-and-garden/products/item-{}.html", items
            )
            log["label"] = _spelled('Product {}, in a 12" gift box', items)
        return log.sort_values("time", ignore_index=True)

    @cached_property
    def matrix(self) -> csr_matrix:
        return ones(*self._purchases())

    @cached_property
    def catalogue(self) -> pd.DataFrame:
        """Each item's category, and a text of eight words, of which a few are common."""
        random, items = np.random.default_rng(SEED), self.matrix.shape[1]
        words = (30 * (1 + WORDS / 30) ** random.random((items, 8))).astype(int)
        return pd.DataFrame(
            {
                "item": range(items),
                "category": random.integers(CATEGORIES, size=items),
                "text": [" ".join(map("w{}".format, each)) for each in words],
            }
        )

    def file(self, suffix: str) -> Path:
        """The log as a file, which is made on first use and kept in `data/`."""
        return datasets.cached(f"sweep-{self.kind}-{self.lines}.{suffix}", self._write)

    def _write(self, path: Path) -> None:
        match path.suffix:
            case ".parquet":
                self.log.to_parquet(path)
            case ".csv":
                self.log.to_csv(path, index=False)
            case ".gz":
                path.write_bytes(gzip.compress(self.file("csv").read_bytes(), 6))
            case ".jsonl":
                self.log.to_json(path, orient="records", lines=True, date_format="iso")
            case ".xlsx":
                self.log.head(WORKBOOK_ROWS).to_excel(path, index=False)
            case ".dat":
                baskets = np.split(self.matrix.indices, self.matrix.indptr[1:-1])
                path.write_text("".join(" ".join(map(str, each.tolist())) + "\n" for each in baskets))

    def _purchases(self) -> tuple[np.ndarray, np.ndarray]:
        customers, items = self.lines // LINES_PER_CUSTOMER, self.lines // LINES_PER_ITEM
        exponent = EXPONENTS.get(self.kind, 0.9)
        shape = datasets.Shape(customers, items, 1.95, 0.9, 1, exponent, 10, clusters=40, clustered=0.5)
        if self.kind in EXPONENTS:
            shape = replace(shape, clustered=0.0)
        users, bought = shape.lines(SEED)
        if self.kind == "robot":  # one more customer, who has an item for every ten lines of the others
            crawled = np.arange(self.lines // 10)
            users, bought = np.append(users, np.full_like(crawled, customers)), np.append(bought, crawled)
        return users.astype(np.int64), bought.astype(np.int64)


def _spelled(pattern: str, numbers: np.ndarray) -> pd.Index:
    return pd.Index(map(pattern.format, range(numbers.max() + 1))).take(numbers)
