"""How per-fix loops are compiled, and the types that they share."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any  # one row of a structured array; in a kernel, its fields are attributes

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile a function that may allocate arrays."""
    return cast(Function, numba.njit(cache=True, error_model="numpy")(function))


def kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, so that passing arrays around costs no reference counting."""
    return cast(Function, numba.njit(cache=True, error_model="numpy", _nrt=False)(function))
