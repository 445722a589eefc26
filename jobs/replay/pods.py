"""The stretches of the pods in and near the window."""

from datetime import timedelta

from hindsight.analysis.replay.demand import MARGIN, OPEN, Stretch
from hindsight.jobs.replay.shapes import WITHOUT_OWN_LABELS
from hindsight.jobs.warehouse.runs import Run
from hindsight.jobs.waste.audit_inputs import known_specs


def read_stretches(run: Run) -> list[Stretch]:
    """Needs the TEMP table `replay_blind_spots`, and makes `replay_pods`."""
    with known_specs(run):
        run.warehouse.execute(
            "replay/pods",
            **vars(run.window),
            margin=timedelta(microseconds=MARGIN),
            open=OPEN,
            own_labels=WITHOUT_OWN_LABELS,
        )
    return list(map(Stretch._make, run.warehouse.execute("replay/pod_stretches").fetchall()))
