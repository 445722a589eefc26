"""The flags of the stored autoscalers' Deployments, as overrides of their models' defaults."""

from collections.abc import Iterable
from types import ModuleType

from hindsight.analysis.replay import cluster_autoscaler_settings, karpenter_settings, vpa_settings
from hindsight.jobs.deployed import deployed_flags, without_hidden
from hindsight.jobs.phrases import listed
from hindsight.jobs.replay.assumptions import Assumptions
from hindsight.jobs.replay.names import Overrides
from hindsight.jobs.sources.kubernetes.autoscaler_flags import UNKNOWN
from hindsight.jobs.warehouse.database import Warehouse

_MODELS: dict[str, ModuleType] = {
    "cluster-autoscaler": cluster_autoscaler_settings,
    "karpenter": karpenter_settings,
    "vpa-updater": vpa_settings,
}
_NOT_MODELLED = {*cluster_autoscaler_settings.NOT_MODELLED, "NodeOverlay", "CapacityBuffer"}


def todays_flags(warehouse: Warehouse, program: str, assumptions: Assumptions) -> Overrides | None:
    """None if no Deployment of the program is stored."""
    if (flags := deployed_flags(warehouse, program)) is None:
        return None
    given, model, overrides = dict(_with_gates(flags)), _MODELS[program], {}
    if bulk := given.pop("max-empty-bulk-delete", None):  # Its other name, up to 1.32.
        given.setdefault("max-scale-down-parallelism", bulk)
    given = without_hidden(given, program, assumptions.warn)
    if lacking := [name for name in given if name in _NOT_MODELLED and given[name] != "false"]:
        assumptions.warn(f"Your {program} runs with {listed(lacking)}, which the replay lacks.")
    for written, text in given.items():
        try:
            name = model.knob_name(written)
        except ValueError:
            continue
        try:
            model.KNOBS[name].read(text)
            overrides[name] = text
        except ValueError as error:
            assumptions.warn(
                f"The {name} of your {program} cannot be replayed ({error}), so the default is. "
                f"Choose another with --set {name}=VALUE."
            )
    return overrides


def _with_gates(flags: Iterable[tuple[str, str]]) -> Iterable[tuple[str, str]]:
    for name, text in flags:
        if name == "feature-gates" and text != UNKNOWN:
            yield from (gate.partition("=")[::2] for gate in text.split(","))
        else:
            yield name, text
