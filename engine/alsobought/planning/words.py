"""Items related by their text: each word takes a customer's place, with its TF-IDF as the weight."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alsobought.arrays import to_numpy
from alsobought.contract import Sparse
from alsobought.contract.arithmetic import log
from alsobought.errors import InputError, SettingsError
from alsobought.ids import Ids, Positions
from alsobought.memory.budget import Budget
from alsobought.options.declaring import flag
from alsobought.options.reading import Reading
from alsobought.planning.entries import spread
from alsobought.purchases import Purchases
from alsobought.reading import input_files, read
from alsobought.reading.catalogues import add_catalogue, add_unsold
from alsobought.reading.formats import open_logs
from alsobought.reading.log import Log
from alsobought.reading.matrices import is_matrix
from alsobought.reading.roles import find_column, guess
from alsobought.reading.sources import find_files, is_path
from alsobought.summary import Summary

BETWEEN_WORDS = r"[^\p{L}\p{M}\p{N}]+"  # whatever is not a letter, an accent or a digit
CATALOGUE_OPTIONS = {"item", "label", "encoding", "exclude_items"}
TEXT_COPIES = 4  # normalised, in lower case, split, and without the gaps
BYTES_PER_WORD = 120  # to number the words and count them for each item


def read_words(source: Any, column: str, options: dict[str, Any], budget: Budget) -> Purchases:
    """The column is the catalogue's if there is one, and otherwise the source's, which may be a catalogue."""
    reading = Reading(**options)
    if reading.weight is not None:
        raise SettingsError("--weight has no meaning with --text, which uses no purchases. Leave one out.")
    if reading.catalogue is not None or isinstance(source, Purchases) or is_matrix(source):
        purchases = read(source, keep_unsold=True, budget=budget, **options)
        return as_words(purchases, purchases.attribute(column), column, budget)

    files = find_files(source) if is_path(source) else []
    for file in files:
        if not (file.system or Path(file.path).is_file()):
            raise InputError(f"--text reads its input twice, but {file.name} is a stream. Save it to a file.")
    header = next(open_logs(files or source, reading))
    column = header.columns[find_column(header, column, "--text")]
    if not (
        reading.user or reading.basket or guess(header.columns, "user") or guess(header.columns, "basket")
    ):
        purchases = _catalogue_alone(source, header, reading)
        return as_words(purchases, purchases.attribute(column), column, budget)

    # A log repeats an item's text on every line, and the most frequent one counts, as for a label.
    purchases = described = read(source, budget=budget, **options)
    if purchases.summary.columns.get("label") != column:
        labelled: dict[str, Any] = options | {"label": column}
        described = read(source, budget=budget, **labelled)
    return as_words(purchases, described.labels, column, budget)


def _catalogue_alone(source: Any, header: Log, reading: Reading) -> Purchases:
    if unused := sorted(reading.given().keys() - CATALOGUE_OPTIONS):
        raise SettingsError(
            f"{flag(unused[0])} has no meaning for {header.name}, which names no customer and so is read as "
            "a catalogue. Leave it out, or give --user COLUMN."
        )
    columns = {"item": header.columns[find_column(header, reading.item, "--item")]} if reading.item else {}
    nothing = Purchases(
        matrix=Sparse.identity(0),
        items=Positions(0),
        customers=Positions(0),
        summary=Summary(columns=columns, rows_read=0, rows_counted=0, customers=0, items=0, pairs=0),
        reading=reading.storable(),
        files=tuple(input_files(source)),
    )
    return add_unsold(add_catalogue(nothing, replace(reading, catalogue=source)))


def as_words(purchases: Purchases, texts: pa.Array, column: str, budget: Budget) -> Purchases:
    """The items with their texts' words as buyers."""
    purpose, way_out = f"for the words of {column!r}", "use a column of shorter texts"
    gaps = pc.sum(pc.count_substring(texts, " ")).as_py() or 0
    budget.require(TEXT_COPIES * texts.nbytes + 16 * (gaps + len(texts)), purpose, way_out)
    lists = pc.split_pattern_regex(pc.utf8_lower(pc.utf8_normalize(texts, "NFKD")), BETWEEN_WORDS)
    pieces = pc.list_flatten(lists)
    budget.require(pieces.nbytes + BYTES_PER_WORD * len(pieces), purpose, way_out)
    is_word = pc.binary_length(pieces).cast(pa.bool_())
    words, numbers = Ids.of(pieces.filter(is_word))
    if not len(words):
        raise InputError(
            f"The column {column!r} holds no words. Give --text a column of names or descriptions."
        )

    items = len(purchases.items)
    holders = to_numpy(pc.list_parent_indices(lists).filter(is_word))
    pairs, repeats = np.unique(numbers.astype(np.int64) * items + holders, return_counts=True)
    starts = np.searchsorted(pairs, np.arange(len(words) + 1) * items)
    rarity = 1.0 + log((1.0 + items) / (1.0 + np.diff(starts)))
    summary = Summary(
        per="word",
        rows_read=len(numbers),
        rows_counted=len(numbers),
        customers=len(words),
        items=items,
        pairs=len(pairs),
    )
    return Purchases(
        matrix=Sparse(starts, (pairs % items).astype(np.int32), repeats * spread(rarity, starts, np), items),
        items=purchases.items,
        customers=words,
        summary=summary,
        labels=purchases.labels,
        reading=purchases.reading,
        catalogue=purchases.catalogue,
        files=purchases.files,
    )
