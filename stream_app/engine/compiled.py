"""How per-fix loops are compiled, and the types that they share."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any  # one row of a structured array; in a kernel, its fields are attributes

Function = TypeVar("Function", bound=Callable[..., Any])
_OPTIONS: dict[str, Any] = {"cache": True, "error_model": "numpy"}
_NO_COUNTING: dict[str, Any] = {"_nrt": False}


def compiled(function: Function) -> Function:
    """Compile a function that may allocate arrays."""
    return cast(Function, numba.njit(function, **_OPTIONS))


def kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, so that passing arrays around costs no reference counting."""
    return cast(Function, numba.njit(function, **_OPTIONS, **_NO_COUNTING))
