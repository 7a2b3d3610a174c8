"""A score form as CUDA C: the form runs once on symbols, each of which writes down its own statement."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from alsobought.contract import Form

# The C type and expression of each operation. All of them round as NumPy's do.
OPERATIONS: dict[Callable[..., Any], tuple[str, str]] = {
    np.add: ("double", "{} + {}"),
    np.subtract: ("double", "{} - {}"),
    np.multiply: ("double", "{} * {}"),
    np.divide: ("double", "{} / {}"),
    np.negative: ("double", "-{}"),
    np.sqrt: ("double", "sqrt({})"),
    np.where: ("double", "{} ? {} : {}"),
    np.less: ("bool", "{} < {}"),
    np.less_equal: ("bool", "{} <= {}"),
    np.greater: ("bool", "{} > {}"),
    np.greater_equal: ("bool", "{} >= {}"),
    np.equal: ("bool", "{} == {}"),
    np.not_equal: ("bool", "{} != {}"),
    np.bitwise_and: ("bool", "{} & {}"),
    np.bitwise_or: ("bool", "{} | {}"),
}


@dataclass(eq=False)
class Symbol(NDArrayOperatorsMixin):
    name: str
    statements: list[str]

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        if ufunc is np.frexp:
            exponent = self._define("int", "0")
            mantissa = self._define("double", f"frexp({self.name}, &{exponent.name})")
            return mantissa, self._define("double", exponent.name)
        return self._apply(ufunc, operands)

    def __array_function__(
        self, function: Callable[..., Any], types: Any, operands: Any, options: Any
    ) -> Any:
        return self._apply(function, operands)

    def __bool__(self) -> bool:
        raise TypeError("A score form cannot branch on a value. Use `where`.")

    def _apply(self, operation: Callable[..., Any], operands: Any) -> "Symbol":
        if operation not in OPERATIONS:
            raise TypeError(f"A score form cannot use `{operation.__name__}`.")
        kind, expression = OPERATIONS[operation]
        return self._define(kind, expression.format(*map(_spell, operands)))

    def _define(self, kind: str, expression: str) -> "Symbol":
        name = f"t{len(self.statements)}"
        self.statements.append(f"{kind} {name} = {expression};")
        return Symbol(name, self.statements)


def trace(form: Any, row_terms: int) -> str:
    """The device function `score` for a class of form. The form's scalars stay arguments."""
    statements: list[str] = []
    symbolic: Form = form(*(Symbol(f"scalars[{nth}]", statements) for nth in range(len(form._fields))))
    row = [Symbol(f"row[{nth}]", statements) for nth in range(row_terms)]
    d, a, b = (Symbol(name, statements) for name in "dab")
    result = symbolic.score(d, row, a, b)
    body = "".join(f"    {statement}\n" for statement in [*statements, f"return {_spell(result)};"])
    parameters = "const double* scalars, double d, const double* row, double a, double b"
    return f"__device__ __forceinline__ double score({parameters}) {{\n{body}}}\n"


def literal(number: float) -> str:
    """A float64 by its bits, which C can read without rounding, infinity included."""
    return f"__longlong_as_double({np.float64(number).view(np.uint64):#x}ULL /* {float(number)!r} */)"


def _spell(operand: Symbol | float) -> str:
    return operand.name if isinstance(operand, Symbol) else literal(operand)
