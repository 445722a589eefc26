"""Give every node of the window a group and a price, for the ledger and the audit to read."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection

import pyarrow as pa

from hindsight.analysis.capacity.inferred_groups import NodeShape, group_names
from hindsight.analysis.capacity.taints import lasting_taints
from hindsight.analysis.units import plural
from hindsight.jobs.console import log
from hindsight.jobs.warehouse.runs import Run
from hindsight.jobs.waste import pricing
from hindsight.jobs.waste.price_settings import PriceSettings
from hindsight.jobs.waste.wording import NODE_LABELS_FLAG


def prepare_nodes(run: Run, prices: PriceSettings, startup_taints: Collection[str] = ()) -> None:
    """Make the TEMP table `node_facts`. A node that is set aside has no price."""
    warehouse = run.warehouse
    warehouse.execute("pricing/known_nodes")
    groups, listed_prices = _inferred_groups(run, startup_taints), pricing.type_prices(warehouse)
    with warehouse.lend(inferred_groups=groups, type_prices=listed_prices):
        warehouse.execute(
            "pricing/node_facts",
            start=run.window.start,
            end=run.window.end,
            **pricing.price_parameters(prices),
        )
    summary = {row["price_source"]: row for row in warehouse.rows("pricing/price_summary")}
    pricing.settle_currency(warehouse, summary, prices)
    pricing.warn_of_prices(summary, prices)
    if ungrouped := sum(row["without_group"] for row in summary.values()):
        log.warning(
            f"No node group is known for {plural(ungrouped, 'node')}, so groups are inferred from "
            f"shape and taints. To see the real ones, start kube-state-metrics with "
            f"{NODE_LABELS_FLAG}, run `hindsight snapshot`, or import nodes with node_group."
        )


def _inferred_groups(run: Run, startup_taints: Collection[str]) -> pa.Table:
    """A machine stays in one group: that of the taints which it had for longest."""
    seconds: dict[int, Counter[NodeShape]] = defaultdict(Counter)
    for row in run.warehouse.rows("pricing/ungrouped_machines", end=run.window.end):
        taints = lasting_taints(json.loads(row["taints"]), startup_taints)
        shape = NodeShape(
            row["instance_type"], row["cores"], row["memory_bytes"], row["gpus"], taints
        )
        seconds[row["machine_id"]][shape] += row["seconds"]
    shapes = {machine: counts.most_common(1)[0][0] for machine, counts in seconds.items()}
    names = group_names(shapes.values())
    return pa.table(
        {
            "machine_id": pa.array(list(shapes), pa.int64()),
            "node_group": pa.array([names[shape] for shape in shapes.values()], pa.string()),
        }
    )
