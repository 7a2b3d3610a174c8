"""What a measure is written in: the two sides of every pair, and the score forms that can join them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from alsobought.contract import Array, Form, Sparse
from alsobought.contract.arithmetic import at_most, where
from alsobought.contract.forms import EXCESS_FORMS, Likelihood, Ratio
from alsobought.errors import InputError, SettingsError
from alsobought.ids import Ids
from alsobought.planning.entries import history_lengths, item_totals, owners, reweighed, spread, total_weights
from alsobought.planning.expected import overlap_series
from alsobought.planning.fixed_point import Vectors, against_ones, to_fixed_point
from alsobought.planning.powers import of_counts, power

Product = tuple[Array, Array]  # a term of the row's item and one of the column's; either may be a number

SMALLEST_UNIT, LARGEST_UNIT = 2.0**-540, 2.0**370  # between these, every term of a ratio is a normal float64
SMALLEST_STEP = 2.0**-500  # of a walk; a smaller one is 0
LARGEST_WEIGHT = 1e120
DIVISOR_BITS = 450  # a divisor this large leaves no score, and a larger one could overflow


@dataclass(frozen=True, eq=False)
class Side:
    """The items on one side of a pair. Each array has a float64 for every item."""

    bought: Sparse
    items: Ids
    weigh: Callable[[Sparse], Sparse] | None = None
    prepared: Vectors | None = None  # in place of the weights' own fixed point

    @cached_property
    def weights(self) -> Sparse:
        return self.weigh(self.bought) if self.weigh else self.bought

    @cached_property
    def vectors(self) -> Vectors:
        return self.prepared or to_fixed_point(self.weights)

    @cached_property
    def units(self) -> Array:
        """What each item's integer 1 weighs, or the number 1."""
        if (units := self.vectors.units) is None:
            return 1.0
        if (extreme := (units < SMALLEST_UNIT) | (units > LARGEST_UNIT)).any():
            raise InputError(
                f"The weights of item {self._name(extreme.argmax())} are too near to 0, or too far from it, "
                "for this measure. Scale them to between 1e-100 and 1e100, or use plain cosine."
            )
        return units

    @cached_property
    def n(self) -> Array:
        return self.bought.column_counts.astype(np.float64)

    @cached_property
    def q(self) -> Array:
        return self.vectors.squares * self.units * self.units

    @cached_property
    def length(self) -> Array:
        """The square root of q, in the item's own units."""
        return self.bought.xp.sqrt(self.vectors.squares)

    def q_to_the(self, exponent: float) -> Array:
        return self._count_to_the(exponent) if self.vectors.units is None else power(self.q, exponent)

    def total_to_the(self, exponent: float) -> Array:
        if self.weights.values is None:
            return self._count_to_the(exponent)
        ceiling = 2.0 ** (DIVISOR_BITS // max(exponent, 1))
        return power(at_most(item_totals(self.weights), ceiling), exponent)

    def require_positive(self, setting: str) -> None:
        if (values := self.bought.values) is None or not len(values):
            return
        for entry in (int(values.argmin()), int(values.argmax())):
            if not 0 <= float(values[entry]) <= LARGEST_WEIGHT:
                raise InputError(
                    f"{setting} needs weights from 0 to {LARGEST_WEIGHT:g}, but item "
                    f"{self._name(self.bought.indices[entry])} has one of {float(values[entry]):g}. "
                    "Leave such rows out, or use plain cosine."
                )

    def _count_to_the(self, exponent: float) -> Array:
        return of_counts(lambda n: power(n, exponent), self.bought.column_counts, self.bought.xp)

    def _name(self, item: Array) -> str:
        return repr(self.items[int(item)])


@dataclass(frozen=True, eq=False)
class Pairing:
    i: Side
    j: Side  # the same object, unless the two operands differ
    weighted_by: str | None = None  # what made the weights, as the user would say it

    @cached_property
    def customers(self) -> float:
        """U, or 1 where there is nobody."""
        active = (history_lengths(self.i.bought) > 0) | (history_lengths(self.j.bought) > 0)
        return float(active.sum()) or 1.0

    def refuse_weights(self, setting: str) -> None:
        if self.weighted_by:
            raise SettingsError(f"{setting} has no meaning with {self.weighted_by}. Leave one of them out.")

    def ratio(self, *products: Product, overlap: float = 0.0) -> "Scoring":
        """d over the sum of one or two products and `overlap` times d."""
        in_units = [(row / self.i.units, column / self.j.units) for row, column in products]
        return self.ratio_of_integers(*in_units, overlap=overlap)

    def ratio_of_integers(self, *products: Product, overlap: float = 0.0) -> "Scoring":
        """The same, where d is the product of the integers, whatever they weigh."""
        return self._scoring(Ratio(float(overlap)), 2, products)

    def likelihood(self) -> "Scoring":
        return self._scoring(Likelihood(self.customers), 1, ((self.i.n, self.j.n),))

    def excess(self, **divisor: float) -> "Scoring":
        coefficients, places = overlap_series(self.i.bought, self.j.bought)
        scoring = self._scoring(EXCESS_FORMS[coefficients.shape[1]](**divisor), 1, ((0.0, places),))
        return scoring._replace(row_terms=coefficients)

    def walk(self, alpha: float) -> "Pairing":
        """The pairing whose d is the sum over customers of `(x_i / L_i)^alpha (x_j / R)^alpha`."""
        left, right, xp = self.i.weights, self.j.weights, self.i.bought.xp
        if left.values is None and right.values is None:
            # The customer's step is the same to each of their items, so the left operand can carry it.
            steps = of_counts(lambda n: power(n, -alpha), history_lengths(right), xp)
            integers, units = against_ones(replace(left, values=spread(steps, left.starts, xp)))
            units = units * where(self.i.n > 0, self.i.total_to_the(-alpha), 1.0)
            return replace(self, i=replace(self.i, prepared=Vectors(integers, units, squares=None)))

        for side in (self.i, self.j):
            side.require_positive("--measure rp3beta")
        customers = owners(right)
        to_customer = _steps(left, item_totals(left), left.indices, alpha)
        to_item = _steps(right, total_weights(right, customers, right.height), customers, alpha)
        return replace(self, i=Side(to_customer, self.i.items), j=Side(to_item, self.j.items))

    def _scoring(self, form: Form, terms: int, products: tuple[Product, ...]) -> "Scoring":
        xp, items = self.i.bought.xp, self.i.bought.width
        row_terms, column_terms = xp.zeros((items, terms)), xp.zeros((2, items))
        for place, (row, column) in enumerate(products):
            row_terms[:, place], column_terms[place] = row, column
        return Scoring(self, form, row_terms, column_terms)


class Scoring(NamedTuple):
    """A measure's part of a Job."""

    pair: Pairing  # whose integers are the operands
    form: Form
    row_terms: Array
    column_terms: Array


def _steps(matrix: Sparse, totals: Array, groups: Array, alpha: float) -> Sparse:
    """Each weight's share of its group's total, to the power alpha."""
    divisors = where(totals > 0.0, totals, 1.0)

    def step(weights: Array, piece: slice) -> Array:
        steps = power(weights / divisors.take(groups[piece]), alpha)
        return where(steps < SMALLEST_STEP, 0.0, steps)

    return reweighed(matrix, step)
