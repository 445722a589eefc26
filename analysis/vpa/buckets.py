"""VPA's 176 histogram buckets, as exact tables of amounts: whole millicores or bytes.

Each bucket is 5% wider than the one before. The edges depend on the last bit of Go's `Pow` and
`Log`, so both are computed here the way Go does, and not by the platform's C library.
"""

import math
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Resource = Literal["cpu", "memory"]
RESOURCES: tuple[Resource, Resource] = ("cpu", "memory")

BUCKETS = 176
LARGEST_AMOUNT = 10**14

# ln 2 in two parts, of which the first multiplies small whole numbers without rounding.
LN2_HEAD = 6.93147180369123816490e-01
LN2_TAIL = 1.90821492927058770002e-10

_RATIO = 1.05
_FIRST_WIDTH = {"cpu": 0.01, "memory": 1e7}
_AMOUNTS_PER_UNIT = {"cpu": 1000.0, "memory": 1.0}
# The minimax polynomial of fdlibm's logarithm, by odd and even terms, highest power first.
_LOG_ODD = (
    0.1479819860511658591,
    0.1818357216161805012,
    0.2857142874366239149,
    0.666666666666673513,
)
_LOG_EVEN = (0.1531383769920937332, 0.2222219843214978396, 0.3999999999940941908)


def amount(value: float) -> int:
    """VPA's way from a float to an amount: cut the fraction off, and stay within 0 and 1e14."""
    return int(min(max(value, 0.0), LARGEST_AMOUNT))


def _power(base: float, exponent: int) -> float:
    """Square and multiply, from the lowest bit up."""
    result = 1.0
    while exponent:
        if exponent & 1:
            result *= base
        base *= base
        exponent >>= 1
    return result


def _horner(coefficients: tuple[float, ...], x: float) -> float:
    result = 0.0
    for coefficient in coefficients:
        result = coefficient + x * result
    return result


def _log(x: float) -> float:
    mantissa, twos = math.frexp(x)
    if mantissa < math.sqrt(2) / 2:
        mantissa, twos = mantissa * 2, twos - 1
    excess = mantissa - 1
    s = excess / (2 + excess)
    square = s * s
    fourth = square * square
    series = square * _horner(_LOG_ODD, fourth) + fourth * _horner(_LOG_EVEN, fourth)
    half = 0.5 * excess * excess
    return twos * LN2_HEAD - ((half - (s * (half + series) + twos * LN2_TAIL)) - excess)


def _start(resource: Resource, bucket: int) -> float:
    """Where a bucket starts, as an amount that still has its fraction."""
    start = _FIRST_WIDTH[resource] * (_power(_RATIO, bucket) - 1) / (_RATIO - 1)
    return start * _AMOUNTS_PER_UNIT[resource]


def _first_amount(resource: Resource, bucket: int) -> int:
    """VPA finds a bucket by a logarithm, which is not quite the inverse of `_start`."""
    candidate = int(_start(resource, bucket))
    width, log_ratio = _FIRST_WIDTH[resource], _log(_RATIO)
    while bucket:
        value = candidate / _AMOUNTS_PER_UNIT[resource]
        if value >= width and int(_log(value * (_RATIO - 1) / width + 1) / log_ratio) >= bucket:
            break
        candidate += 1
    return candidate


# The smallest amount that falls in each bucket.
FIRST_AMOUNTS: dict[Resource, NDArray[np.int64]] = {
    resource: np.array([_first_amount(resource, bucket) for bucket in range(BUCKETS)])
    for resource in RESOURCES
}
# What a percentile that lands in each bucket yields: its end, or for the last its start.
PERCENTILE_AMOUNTS: dict[Resource, list[int]] = {
    resource: [amount(_start(resource, min(bucket + 1, BUCKETS - 1))) for bucket in range(BUCKETS)]
    for resource in RESOURCES
}


def buckets_of(resource: Resource, amounts: NDArray[np.int64]) -> NDArray[np.intp]:
    return np.searchsorted(FIRST_AMOUNTS[resource], amounts, side="right") - 1
