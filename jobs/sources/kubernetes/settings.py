"""Which API server to read, and how often."""

from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from hindsight.analysis.setting import setting


@dataclass(frozen=True)
class KubernetesSettings:
    """Kubernetes"""

    kubeconfig: Path | None = setting(
        None,
        "The kubeconfig of the cluster to take a snapshot of. `snapshot` otherwise tries "
        "$KUBECONFIG, ~/.kube/config and the pod's service account.",
        metavar="FILE",
    )
    context: str | None = setting(
        None, "The kubeconfig's context.  [default: its current one]", metavar="NAME"
    )
    in_cluster: bool = setting(False, "Take the snapshot with this pod's service account.")

    def __post_init__(self) -> None:
        if self.in_cluster and (self.kubeconfig or self.context):
            raise ValueError("give --in-cluster or a --kubeconfig and --context, not both")

    @property
    def given(self) -> bool:
        """Whether a cluster was named. `run` takes a snapshot only then."""
        return bool(self.kubeconfig or self.context or self.in_cluster)


@dataclass(frozen=True)
class PollSettings:
    """Polling"""

    every: timedelta | None = setting(None, "Poll again at this interval, such as 60s.")
    for_: timedelta | None = setting(
        None, "Stop polling after this long, such as 24h.  [default: when interrupted]"
    )

    def __post_init__(self) -> None:
        if self.for_ is not None and self.every is None:
            raise ValueError("--for needs an interval: add --every 60s")
        if timedelta(0) in (self.every, self.for_):
            raise ValueError("--every and --for must be longer than zero")
