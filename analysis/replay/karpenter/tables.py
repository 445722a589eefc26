"""Write pools, pods' forms and menus as rows for the fast solver's kernels."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from hindsight.analysis.capacity.cluster_history import Flags
from hindsight.analysis.replay.karpenter import bench
from hindsight.analysis.replay.karpenter.catalogue import CAPACITY_KEY, ZONE_KEY
from hindsight.analysis.replay.karpenter.fleet import NO_LIMIT, Fleet
from hindsight.analysis.replay.karpenter.forms import Form, PodRule, Wish
from hindsight.analysis.replay.karpenter.menus import Menu
from hindsight.analysis.replay.karpenter.requirements import ANYTHING
from hindsight.analysis.replay.karpenter.state_kernels import link_entries
from hindsight.analysis.replay.karpenter.topology import HOST_KEY
from hindsight.analysis.replay.layout import Array
from hindsight.analysis.replay.shapes import Shape

_MOST_ZONES = 62


def zone_bits(zones: Flags | list[bool]) -> int:
    return sum(1 << zone for zone, allowed in enumerate(zones[:_MOST_ZONES]) if allowed)


def pool_rows(fleet: Fleet) -> tuple[Array, Array]:
    """The pools, and the codes for their minValues."""
    rows = np.zeros(len(fleet.pools), bench.POOL)
    codes: list[list[int]] = []
    for row, pool, limits, least in zip(
        rows, fleet.pools, fleet.limits, fleet.menus.min_values, strict=True
    ):
        row["wait"] = -1 if pool.consolidate_after is None else pool.consolidate_after
        row["lifetime"] = pool.expire_after or -1
        row["cpu_limit"], row["memory_limit"], row["gpu_limit"], row["node_limit"] = limits
        row["limited"], row["when_empty"] = min(limits) < NO_LIMIT, pool.policy == "WhenEmpty"
        row["tolerance"], row["improvement"] = pool.cost_tolerance, pool.price_improvement
        row["least_score"] = 1 / pool.balanced_k if pool.policy == "Balanced" else 0
        row["first_variety"], row["end_variety"] = len(codes), len(codes) + len(least)
        codes += [[count, *fleet.catalogue.codes(key)] for key, count in least.items()]
    return rows, np.array(codes, np.int64).reshape(-1, 1 + len(fleet.catalogue.types))


def write_entries(fleet: Fleet, menu: Menu, entries: Array) -> int:
    """Its types by price. Gives how many there are."""
    bound = menu.prices(stand_ins=True).min(axis=(0, 1))
    types = np.flatnonzero(menu.offered)
    types = types[np.argsort(bound[types], kind="stable")]
    listed = entries[: len(types)]
    listed["cpu"], listed["memory"], listed["gpu"], listed["slots"] = menu.room[:, types]
    capacity = fleet.catalogue.capacity[:3, types]
    listed["cpu_capacity"], listed["memory_capacity"], listed["gpu_capacity"] = capacity
    listed["type"], listed["bound"], listed["launch"] = (
        types,
        bound[types],
        menu.launch_price[types],
    )
    listed["spot_launch"] = menu.spot_only.launch_price[types] if menu.spot_only else np.inf
    listed["sold_as_spot"] = menu.sold_as_spot[types]
    entries["place"] = -1
    entries["place"][types] = np.arange(len(types))
    link_entries(listed, min(fleet.limits[menu.pool]) < NO_LIMIT)
    return len(types)


class FormTables(NamedTuple):
    forms: Array
    host_rules: Array
    counted: Array
    kinds: Array
    groups: Array


class FormWriter:
    """A pod is rare if the kernels cannot plan for it, so that the plain solver must."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet, self._book = fleet, fleet.cluster.book
        self._kinds: dict[tuple[int, ...], int] = {}
        self._groups: dict[tuple[int, int], int] = {}
        self._host_rules: list[tuple[int, int]] = []
        self._counted_by: dict[int, list[Shape]] = defaultdict(list)
        for shape in self._book.shapes:
            for tally in shape.tallies:
                self._counted_by[tally].append(shape)
        self._zones = {z for menu in fleet.menus.whole if menu for z in menu.domains(ZONE_KEY)}
        self._zones_are_plain = (
            len(fleet.catalogue.zones) <= _MOST_ZONES and fleet.recorded_zones <= self._zones
        )
        lenient = fleet.settings.min_values_policy == "BestEffort"
        self._all_rare = any(
            lenient or key in (ZONE_KEY, CAPACITY_KEY)
            for least in fleet.menus.min_values
            for key in least
        )

    def tables(self) -> FormTables:
        shapes = self._book.shapes
        firsts: list[tuple[int, ...]] = []
        later: list[tuple[int, ...]] = []
        for shape, forms in zip(shapes, self._fleet.forms.of, strict=True):
            rare = self._is_rare(shape, forms[0])
            one_term = len(self._book.manners[shape.manner].terms) <= 1
            loosest = self._kind(shape, forms[-1].wish) if one_term else -1
            for step, form in enumerate(forms[:1] if rare else forms):
                relaxed = len(shapes) + len(later) + bool(step) if step + 1 < len(forms) else -1
                kind, wish = self._kind(shape, form.wish), form.wish.number
                rules = self._rules(shape, Form(form.wish, ()) if rare else form)
                (later if step else firsts).append((kind, wish, relaxed, loosest, *rules, rare))
        rows = np.array(firsts + later, bench.FORM)
        counted = self._count_in_groups(rows)
        return FormTables(
            rows,
            np.array(self._host_rules, bench.HOST_RULE),
            counted,
            np.array([(*kind, 0, 0, 0) for kind in self._kinds], bench.KIND),
            np.array([(*group, 0, 0) for group in self._groups], bench.GROUP),
        )

    def _kind(self, shape: Shape, wish: Wish) -> int:
        return self._kinds.setdefault((*shape.source.requests[:3], wish.number), len(self._kinds))

    def _is_rare(self, shape: Shape, form: Form) -> bool:
        wide = [rule for rule in form.rules if rule.key != HOST_KEY or rule.kind == "affinity"]
        return self._all_rare or len(wide) > 1 or not all(map(self._is_plain_spread, wide))

    def _is_plain_spread(self, rule: PodRule) -> bool:
        """Over zones, and every pod that it counts chooses nodes as its owner does."""
        if (rule.kind, rule.key, rule.tolerated_by) != ("spread", ZONE_KEY, -1):
            return False
        manners = self._book.manners
        return self._zones_are_plain and (
            rule.selected_by < 0
            or all(
                manners[other.manner].terms == manners[rule.selected_by].terms
                for other in self._counted_by[rule.tally]
            )
        )

    def _rules(self, shape: Shape, form: Form) -> tuple[int, ...]:
        first = len(self._host_rules)
        spread = -1, 0, 0, 0, 0
        for rule in form.rules:
            itself = rule.tally in shape.tallies
            if rule.key == HOST_KEY:
                most = rule.max_skew - itself if rule.kind == "spread" else 0
                self._host_rules.append((rule.tally, most))
                continue
            group = self._groups.setdefault((rule.tally, rule.selected_by), len(self._groups))
            wanted = form.wish.strict.get(ZONE_KEY, ANYTHING)
            zones = [z in self._zones and wanted.has(z) for z in self._fleet.catalogue.zones]
            spread = group, zone_bits(zones), rule.max_skew, rule.min_domains, itself
        return first, len(self._host_rules), 0, 0, *spread

    def _count_in_groups(self, rows: Array) -> Array:
        pairs = sorted(
            (shape.number, group)
            for (tally, _), group in self._groups.items()
            for shape in self._counted_by[tally]
        )
        shapes, groups = np.array(pairs, np.int64).reshape(-1, 2).T
        rows["first_counted"] = shapes.searchsorted(np.arange(len(rows)), "left")
        rows["end_counted"] = shapes.searchsorted(np.arange(len(rows)), "right")
        return groups.copy()
