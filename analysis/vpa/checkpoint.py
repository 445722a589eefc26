"""The `status` of a VerticalPodAutoscalerCheckpoint, to and from the recommender's state."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from hindsight.analysis.units import from_micros, parse_instant, to_micros
from hindsight.analysis.vpa.buckets import BUCKETS
from hindsight.analysis.vpa.histogram import EPSILON, FOREVER, NEVER, Record
from hindsight.analysis.vpa.policy import as_mapping
from hindsight.analysis.vpa.recommender import States

_VERSION = "v3"
_HEAVIEST = 10_000


def save_status(states: States, index: int, now_us: int) -> dict[str, Any]:
    return {
        "lastUpdateTime": _time_text(now_us),
        "version": _VERSION,
        **{
            f"{resource}Histogram": _save_histogram(histograms[index])
            for resource, histograms in states.histograms.items()
        },
        "firstSampleStart": _time_text(states.first_us[index]),
        "lastSampleStart": _time_text(states.last_us[index]),
        "totalSamplesCount": int(states.samples[index]),
    }


def _save_histogram(histogram: Record) -> dict[str, Any]:
    low = int(histogram["low"])
    live = histogram["weights"][low : histogram["high"] + 1].tolist()
    stored = [math.floor(weight * (_HEAVIEST / max(live)) + 0.5) for weight in live]
    return {
        "referenceTimestamp": _time_text(histogram["reference_us"]),
        "bucketWeights": {str(bucket): n for bucket, n in enumerate(stored, low) if n},
        "totalWeight": float(histogram["total"]),
    }


def _time_text(time_us: int) -> str | None:
    if time_us in (NEVER, FOREVER):
        return None
    return from_micros(time_us).strftime("%Y-%m-%dT%H:%M:%SZ")


def load_status(status: Mapping[str, Any]) -> States:
    """One state. Raises ValueError, naming the field, where VPA would refuse to load it."""
    if status.get("version") != _VERSION:
        raise ValueError(f"its version is {status.get('version')!r}, and VPA reads only {_VERSION}")
    states = States.empty(1)
    for resource, histograms in states.histograms.items():
        name = f"{resource}Histogram"
        _load_histogram(histograms[0], as_mapping(status.get(name), name))
    first_us = _time_us(status, "firstSampleStart")
    states.first_us[0] = FOREVER if first_us == NEVER else first_us
    states.last_us[0] = _time_us(status, "lastSampleStart")
    states.samples[0] = _number(status.get("totalSamplesCount"), "totalSamplesCount", 2**53)
    if states.last_us[0] < first_us:
        raise ValueError("its lastSampleStart is missing or earlier than its firstSampleStart")
    return states


def _load_histogram(histogram: Record, saved: Mapping[str, Any]) -> None:
    total = _number(saved.get("totalWeight"), "totalWeight", 1e300)
    stored = np.zeros(BUCKETS)
    for bucket, weight in as_mapping(saved.get("bucketWeights"), "bucketWeights").items():
        if not str(bucket).isdecimal() or int(bucket) >= BUCKETS:
            raise ValueError(f"it has a bucket {bucket!r}, and VPA's run from 0 to {BUCKETS - 1}")
        stored[int(bucket)] = _number(weight, f"the weight of bucket {bucket}", 2**32)
    histogram["reference_us"] = _time_us(saved, "referenceTimestamp")
    if not stored.any():
        return
    histogram["weights"] = stored * (total / stored.sum())
    histogram["total"] = total
    if len(live := np.flatnonzero(histogram["weights"] >= EPSILON)):
        histogram["low"], histogram["high"] = live[0], live[-1]


def _number(value: object, name: str, largest: float) -> float:
    if value is None:
        return 0
    if not isinstance(value, int | float) or not 0 <= value <= largest:
        raise ValueError(f"{name} is {value!r}, but must be a number from 0 to {largest:g}")
    return value


def _time_us(fields: Mapping[str, Any], name: str) -> int:
    try:
        return to_micros(parse_instant(str(fields[name]))) if fields.get(name) else NEVER
    except ValueError as error:
        raise ValueError(f"in {name}, {error}") from None
