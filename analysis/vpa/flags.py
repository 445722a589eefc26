"""The flags of VPA's recommender that change its numbers, under their own names."""

from dataclasses import dataclass, fields
from datetime import timedelta
from difflib import get_close_matches

from hindsight.analysis.setting import setting
from hindsight.analysis.units import parse_quantity

_DAY = timedelta(days=1)
_GATES = ("AllAlpha", "AllBeta", "CPUStartupBoost", "InPlace", "InPlaceOrRecreate", "PerVPAConfig")
_TRUTHS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}
_AT_LEAST_ONE = ("round_cpu_millicores", "round_memory_bytes", "memory_aggregation_interval_count")
_LARGEST = 1e14


@dataclass(frozen=True)
class RecommenderFlags:
    """VPA recommender"""

    target_cpu_percentile: float = setting(0.9, "The percentile behind the CPU target.")
    target_memory_percentile: float = setting(0.9, "The percentile behind the memory target.")
    recommendation_lower_bound_cpu_percentile: float = setting(0.5, "For CPU's lower bound.")
    recommendation_lower_bound_memory_percentile: float = setting(0.5, "For memory's lower bound.")
    recommendation_upper_bound_cpu_percentile: float = setting(0.95, "For CPU's upper bound.")
    recommendation_upper_bound_memory_percentile: float = setting(0.95, "For memory's upper bound.")
    recommendation_margin_fraction: float = setting(0.15, "The share added to each percentile.")
    pod_recommendation_min_cpu_millicores: float = setting(
        25, "A pod's CPU floor, shared equally by its containers."
    )
    pod_recommendation_min_memory_mb: float = setting(
        250, "A pod's memory floor in Mi, shared equally by its containers."
    )
    confidence_interval_cpu: timedelta = setting(_DAY, "The history that gives CPU confidence 1.")
    confidence_interval_memory: timedelta = setting(_DAY, "The same for memory.")
    cpu_histogram_decay_half_life: timedelta = setting(
        _DAY, "The age at which a CPU sample counts half."
    )
    memory_histogram_decay_half_life: timedelta = setting(_DAY, "The same for a memory peak.")
    memory_aggregation_interval: timedelta = setting(
        _DAY, "The length of the windows that each give one memory peak per pod."
    )
    memory_aggregation_interval_count: int = setting(
        8, "After this many windows without a sample, a set of pods is forgotten."
    )
    oom_bump_up_ratio: float = setting(1.2, "An OOM kill counts as this many times the memory.")
    oom_min_bump_up_bytes: float = setting(104857600, "The least that an OOM kill adds.")
    round_cpu_millicores: int = setting(1, "Round CPU up to a multiple of this.")
    round_memory_bytes: int = setting(1, "Round memory up to a multiple of this.")
    humanize_memory: bool = setting(False, "Round memory to two decimals of Ki, Mi, Gi or Ti.")
    cpu_integer_post_processor_enabled: bool = setting(
        False, "Round CPU up to whole cores where a VPA object's annotation asks for it."
    )
    container_recommendation_max_allowed_cpu: str | None = setting(
        None, "The CPU cap where a policy sets none, such as 4.", metavar="QUANTITY"
    )
    container_recommendation_max_allowed_memory: str | None = setting(
        None, "The memory cap where a policy sets none, such as 16Gi.", metavar="QUANTITY"
    )
    feature_gates: tuple[str, ...] = setting(
        (),
        "With PerVPAConfig=true, a policy's own OOM bump and memory windows apply.",
        metavar="NAME=BOOL,...",
    )

    def __post_init__(self) -> None:
        for field in fields(self):
            if problem := _problem(field.name, getattr(self, field.name)):
                raise ValueError(f"--{field.name.replace('_', '-')} {problem}")
        self._gates()

    @property
    def per_vpa_config(self) -> bool:
        gates = self._gates()
        return gates.get("PerVPAConfig", gates.get("AllAlpha", False))

    def _gates(self) -> dict[str, bool]:
        gates = {}
        for pair in filter(str.strip, ",".join(self.feature_gates).split(",")):
            name, _, value = (part.strip() for part in pair.partition("="))
            if name not in _GATES:
                (nearest,) = get_close_matches(name, _GATES, n=1, cutoff=0)
                raise ValueError(f"VPA has no feature gate {name}. Did you mean {nearest}?")
            if value.lower() not in _TRUTHS:
                raise ValueError(f"--feature-gates needs {name}=true or {name}=false")
            gates[name] = _TRUTHS[value.lower()]
        return gates


def _problem(name: str, value: object) -> str | None:
    if isinstance(value, timedelta):
        return "must be at least 1s" if value < timedelta(seconds=1) else None
    if isinstance(value, str):
        try:
            return "must not be negative" if parse_quantity(value) < 0 else None
        except ValueError as error:
            return f"is wrong: {error}"
    if not isinstance(value, int | float):
        return None
    if name.endswith("percentile"):
        return None if 0 <= value <= 1 else "must be from 0 to 1; write the 95th as 0.95"
    least = 1 if name in _AT_LEAST_ONE else 0
    return None if least <= value <= _LARGEST else f"must be from {least} to {_LARGEST:g}"
