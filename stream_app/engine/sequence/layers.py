"""The arithmetic that both networks are made of, one tick at a time.

A tick's sums are added in one fixed order, whatever else is in the batch, so its outputs are the same to the bit.
A matrix has a row for each input, and then one for the bias.
"""

import numba
import numpy as np

from stream_app.engine.compiled import Array, kernel

F = np.float32
CACHE_LINE = 64


def aligned(matrix: Array) -> Array:
    """A copy that starts on a cache line, so that no vector of weights takes two loads."""
    room = np.empty(matrix.size + CACHE_LINE, F)
    copied = np.ndarray(matrix.shape, F, room, -room.ctypes.data % CACHE_LINE)
    copied[...] = matrix
    return copied


@kernel
def copy(source: Array, target: Array) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@numba.njit(cache=True, error_model="numpy", fastmath={"contract"})
def dense(matrix: Array, x: Array, out: Array) -> None:
    """Takes eight inputs at a time, so that `out` is rewritten less often."""
    copy(matrix[len(x)], out)
    whole = len(x) // 8 * 8
    for i in range(0, whole, 8):
        a, b, c, d, e, f, g, h = x[i], x[i + 1], x[i + 2], x[i + 3], x[i + 4], x[i + 5], x[i + 6], x[i + 7]
        rows = matrix[i : i + 8]
        for j in range(len(out)):
            first = out[j] + a * rows[0, j] + b * rows[1, j] + c * rows[2, j] + d * rows[3, j]
            out[j] = first + e * rows[4, j] + f * rows[5, j] + g * rows[6, j] + h * rows[7, j]
    for i in range(whole, len(x)):
        for j in range(len(out)):
            out[j] += x[i] * matrix[i, j]


@kernel
def rectify(x: Array) -> None:
    for i in range(len(x)):
        x[i] = max(x[i], F(0))


@kernel
def tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction, good to 1e-4. Unlike the library's, it compiles to vector instructions."""
    x = min(max(x, F(-4.97)), F(4.97))
    s = x * x
    return (
        x * (F(135135) + s * (F(17325) + s * (F(378) + s))) / (F(135135) + s * (F(62370) + s * (F(3150) + s * F(28))))
    )


@kernel
def sigmoid(x: np.float32) -> np.float32:
    return F(0.5) + F(0.5) * tanh(F(0.5) * x)
