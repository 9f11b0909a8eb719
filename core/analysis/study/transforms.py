"""The values of a formula's expressions, such as log(age). Only arithmetic and the functions listed here can run."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from homolog.core.base.errors import InputError
from homolog.core.stats.design import Variable

MOST_BASIS_COLUMNS = 12
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}


def _count(value: float) -> int:
    if value % 1 or not 1 <= value <= MOST_BASIS_COLUMNS:
        raise ValueError(f"degrees must be whole numbers from 1 to {MOST_BASIS_COLUMNS}")
    return int(value)


def _inner_knots(x: np.ndarray, count: int, knots: Any) -> list[float]:
    """Those given, or else R's: at even quantiles."""
    if knots is not None:
        return sorted(np.atleast_1d(knots).tolist())
    return np.quantile(x, np.linspace(0, 1, max(count, 0) + 2)[1:-1]).tolist()


def _b_spline(x: np.ndarray, df: float = 1, knots: Any = None, degree: float = 3) -> np.ndarray:
    from formulaic.transforms import basis_spline

    basis = basis_spline(x, knots=_inner_knots(x, _count(df) - _count(degree), knots), degree=_count(degree))
    return np.column_stack(list(basis.values()))


def _natural_spline(x: np.ndarray, df: float = 1, knots: Any = None) -> np.ndarray:
    from formulaic.transforms import natural_cubic_spline

    basis = natural_cubic_spline(x, knots=_inner_knots(x, _count(df) - 1, knots))
    # The columns sum to one, which the intercept gives.
    return np.column_stack(list(basis.values()))[:, 1:]


def _regression_spline(x: np.ndarray, df: float = 3, knots: Any = None) -> np.ndarray:
    """formulaic's name for a natural spline, whose `df` counts the intercept."""
    return _natural_spline(x, df - 1, knots)


def _polynomial(x: np.ndarray, degree: float = 1, raw: bool = False) -> np.ndarray:
    """Raw or orthogonal, its columns give the same curves."""
    return _scaled(x)[:, None] ** np.arange(1, _count(degree) + 1)


def _scaled(x: np.ndarray) -> np.ndarray:
    return (x - x.mean()) / x.std(ddof=1)


def _of_one(function: Callable[[np.ndarray], np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
    """NumPy would take a second argument, such as the base of a logarithm, as where to write."""
    return lambda x: function(x)


ELEMENTWISE = {name: _of_one(getattr(np, name)) for name in ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs")}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **ELEMENTWISE,
    **{f"np.{name}": function for name, function in ELEMENTWISE.items()},
    "I": lambda x: x,
    "center": lambda x: x - x.mean(),
    "scale": _scaled,
    "poly": _polynomial,
    "bs": _b_spline,
    "ns": _natural_spline,
    "cr": _regression_spline,
    "c": lambda *numbers: np.array(numbers, float),
}


def _value(node: ast.expr, columns: Mapping[str, np.ndarray]) -> Any:
    match node:
        case ast.Name(id=name) if name in columns:
            return columns[name]
        case ast.Constant(value=int() | float() as number):
            return np.float64(number)
        case ast.List(elts=items):
            return np.array([_value(item, columns) for item in items], float)
        case ast.UnaryOp(op=sign, operand=operand) if type(sign) in OPERATORS:
            return OPERATORS[type(sign)](_value(operand, columns))
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in OPERATORS:
            return OPERATORS[type(sign)](_value(left, columns), _value(right, columns))
        case ast.Call(func=function, args=arguments, keywords=keywords) if ast.unparse(function) in FUNCTIONS:
            given = [_value(argument, columns) for argument in arguments]
            named = {str(keyword.arg): _value(keyword.value, columns) for keyword in keywords}
            try:
                return FUNCTIONS[ast.unparse(function)](*given, **named)
            except (TypeError, IndexError) as error:
                raise ValueError(f"{ast.unparse(function)} does not take these arguments") from error
    raise ValueError("it holds more than columns, numbers, arithmetic and a formula's functions")


def transformed(name: str, expression: ast.expr, columns: Mapping[str, Variable]) -> Variable:
    """`columns` are by what the expression calls them."""
    subject = f'"{name}"'
    remedy = "Change the formula"
    first = next(iter(columns.values()))
    for column in columns.values():
        if column.levels:
            raise InputError(subject, f'"{column.name}" holds categories, and no quantity', remedy)
    try:
        with np.errstate(all="ignore"):
            values = np.asarray(_value(expression, {key: column.values for key, column in columns.items()}))
    except (ValueError, OverflowError, RecursionError) as error:
        raise InputError(subject, str(error).rstrip("."), remedy) from error
    if values.ndim not in (1, 2) or len(values) != len(first.values):
        raise InputError(subject, "it gives no value for each subject", remedy)
    undefined = ~np.isfinite(values.reshape(len(values), -1)).all(1)
    if undefined.any():
        raise InputError(subject, f'it has no value where "{first.name}" is {first.values[undefined][0]:g}', remedy)
    return Variable(name, values, ()) if values.ndim == 1 else _as_steps(name, values, first)


def _as_steps(name: str, basis: np.ndarray, along: Variable) -> Variable:
    """The same curves, with slopes that mean something: the curve at some of the values, less that at the lowest."""
    order = np.argsort(along.values, kind="stable")
    rises = basis[order] - basis[order[0]]
    if np.linalg.matrix_rank(rises) < basis.shape[1]:
        raise InputError(f'"{name}"', f'"{along.name}" has too few different values for it', "Give it fewer degrees")
    from scipy.linalg import qr  # Late, so that `--help` need not load SciPy.

    # Pivoting picks the values that tell the curves apart best.
    picked = np.sort(qr(np.linalg.qr(rises)[0].T, pivoting=True)[2][: basis.shape[1]])
    lowest = along.values[order[0]]
    steps = tuple(f"{along.name} {value:g} minus {along.name} {lowest:g}" for value in along.values[order[picked]])
    return Variable(name, basis @ np.linalg.inv(rises[picked]), (), steps)
