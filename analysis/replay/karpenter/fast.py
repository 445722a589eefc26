"""The solver that replays use: kernels, with the plain solver for what they leave undecided."""

from collections.abc import Sequence

import numpy as np

from hindsight.analysis.capacity.cluster_history import Ints
from hindsight.analysis.replay.cluster import WORD, Node
from hindsight.analysis.replay.karpenter import bench
from hindsight.analysis.replay.karpenter.bench import UNASKED, UNDECIDED, Bench
from hindsight.analysis.replay.karpenter.catalogue import ZONE_KEY
from hindsight.analysis.replay.karpenter.fleet import Fleet
from hindsight.analysis.replay.karpenter.menus import Menu, Menus
from hindsight.analysis.replay.karpenter.reference import ReferenceSolver
from hindsight.analysis.replay.karpenter.requirements import one_of
from hindsight.analysis.replay.karpenter.search_kernels import PREFIXES, SINGLES, SOLVE, search
from hindsight.analysis.replay.karpenter.solver import PENDING, Candidates, Claim, Plan
from hindsight.analysis.replay.karpenter.state_kernels import TRIAL, WAITING, rank
from hindsight.analysis.replay.karpenter.tables import (
    FormWriter,
    pool_rows,
    write_entries,
    zone_bits,
)
from hindsight.analysis.replay.layout import VACANT, ZONE, Array, grown
from hindsight.analysis.replay.shapes import Shape


class FastSolver:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet, self._cluster = fleet, fleet.cluster
        self._plain = ReferenceSolver(fleet)
        self._tables = FormWriter(fleet).tables()
        self._welcomes: dict[int, list[bool]] = {}  # By look and wish.
        self._all_nodes = fleet.world.journal.nodes
        self._build()

    def _build(self) -> None:
        """Start afresh, as when the cluster's own arrays have grown."""
        fleet, cluster, tables = self._fleet, self._cluster, self._tables
        slots, pods = len(cluster.nodes), 2 * cluster.pod_count + WORD
        pools, codes = pool_rows(fleet)
        control, kinds = np.zeros(1, bench.CONTROL), tables.kinds.copy()
        control["modern"], control["spot_to_spot"] = fleet.modern, fleet.settings.spot_to_spot
        control["asked_menu"], control["first_zone_wish"] = -1, len(fleet.forms.wishes)
        ring = 1 << (slots // 2).bit_length()
        kinds["changes"] = -ring
        self._bench = Bench(
            *(cluster.nodes, cluster.held, cluster.shapes, cluster.shape_tallies, cluster.tally),
            *(cluster.suits, cluster.domains[ZONE], cluster.allowances.spare),
            *(pools, tables.forms, tables.host_rules, tables.counted, codes),
            facts=np.zeros(slots, bench.FACT),
            welcome=np.zeros((len(fleet.forms.wishes), slots), bool),
            room=np.zeros((len(kinds), slots // WORD), np.int64),
            masks=np.zeros((3, slots // WORD), np.int64),
            log=np.zeros(ring, np.int64),
            hosts=np.zeros(slots, np.int64),
            menus=np.zeros(0, bench.MENU),
            entries=np.zeros((0, len(fleet.catalogue.types)), bench.ENTRY),
            joined=np.zeros((0, len(fleet.forms.wishes) + len(fleet.catalogue.zones)), np.int32),
            control=control,
            kinds=kinds,
            groups=tables.groups.copy(),
            zone_counts=np.zeros((len(tables.groups), 2, len(fleet.catalogue.zones)), np.int64),
            queues=np.zeros((3, pods), bench.QUEUED),
            claims=np.zeros(pods, bench.CLAIM),
            marks=np.zeros(len(fleet.catalogue.types), np.int64),
        )
        self._control, self._room_for = control[0], pods
        self._ranking: Array = np.zeros(slots, bench.RANK)
        self._ranking["slot"] = np.arange(slots)
        self._lists = np.zeros((4, slots), np.int64)
        self._nodes_seen, self._pending_seen = 0, -1
        self._menus_of: Menus | None = None

    def _forget_menus(self) -> None:
        self._menus_of = self._fleet.menus
        self._numbers: dict[Menu, int] = {}
        self._menus: list[Menu] = []
        self._bench.joined[...] = UNASKED
        self._bench.pools["menu"] = [self._number(menu) for menu in self._menus_of.whole]

    def _number(self, menu: Menu | None) -> int:
        if menu is None:
            return -1
        if menu not in self._numbers:
            number = self._numbers[menu] = len(self._menus)
            self._menus.append(menu)
            if number == len((b := self._bench).menus):
                size = 2 * number + 4
                self._bench = b._replace(
                    menus=grown(b.menus, [size]),
                    entries=grown(b.entries, [size, b.entries.shape[1]]),
                    joined=grown(b.joined, [size, b.joined.shape[1]], UNASKED),
                )
            count = write_entries(self._fleet, menu, self._bench.entries[number])
            spot = menu.may_be_spot, menu.sold_as_spot.any()
            self._bench.menus[number] = count, zone_bits(menu.zones), *spot
        return self._numbers[menu]

    def _catch_up(self) -> None:
        cluster, b = self._cluster, self._bench
        if cluster.held is not b.held or cluster.pod_count >= self._room_for:
            self._build()
        if self._menus_of is not self._fleet.menus:
            self._forget_menus()
        if self._nodes_seen < len(self._all_nodes):
            self._welcome_new_nodes()
        if self._pending_seen != cluster.pending_version:
            self._pending_seen = cluster.pending_version
            waiting = sorted(
                (pod.order, shape.number, PENDING, 0, False)
                for shape, pods in cluster.pending.items()
                for pod in pods
            )
            self._bench.queues[WAITING, : len(waiting)] = waiting
            self._control["waiting"] = len(waiting)

    def _welcome_new_nodes(self) -> None:
        for node in self._all_nodes[self._nodes_seen :]:
            if node.state != VACANT:
                if node.look not in self._welcomes:
                    self._welcomes[node.look] = [w.accepts(node) for w in self._fleet.forms.wishes]
                self._bench.welcome[:, node.slot] = self._welcomes[node.look]
        self._nodes_seen = len(self._all_nodes)

    def _answer_question(self) -> bool:
        """Work out the menu that a kernel has stopped to ask for, if it has."""
        if (asked := self._control["asked_menu"]) < 0:
            return False
        menu, wish, wishes = (
            self._menus[asked],
            self._control["asked_wish"],
            self._fleet.forms.wishes,
        )
        if wish < len(wishes):
            answer = self._number(menu.joined(wishes[wish]))
        else:
            zone = self._fleet.catalogue.zones[wish - len(wishes)]
            answer = self._number(menu.narrowed({ZONE_KEY: one_of([zone])}))
        self._bench.joined[asked, wish], self._control["asked_menu"] = answer, -1
        return True

    def candidates(self) -> Candidates:
        self._catch_up()
        lists = self._lists
        empty, rest = rank(self._bench, self._ranking, lists, self._cluster.now)
        return Candidates(lists[0, :empty], lists[1, :rest], lists[2, :rest], lists[3, :rest])

    def next_single(self, slots: Ints, first: int) -> int:
        while True:
            first = search(self._bench, SINGLES, slots, first, len(slots) - 1, self._cluster.now)
            if not self._answer_question():
                return first

    def next_prefix(self, slots: Ints, low: int, high: int) -> int:
        while True:
            high = search(self._bench, PREFIXES, slots, low, high, self._cluster.now)
            if not self._answer_question():
                return high

    def solve(self, removed: Sequence[Node] = ()) -> Plan:
        self._catch_up()
        slots = np.array([node.slot for node in removed], np.int64)
        while True:
            ending = search(self._bench, SOLVE, slots, 0, 0, self._cluster.now)
            if not self._answer_question():
                break
        if ending == UNDECIDED:
            return self._plain.solve(removed)
        b, control = self._bench, self._control
        return Plan(
            [self._claim(number) for number in range(control["claims"])],
            b.hosts[: control["hosts"]].copy(),
            self._unplaced(removed) if control["unplaced"] else [],
            bool(control["needs_booting_node"]),
        )

    def _claim(self, number: int) -> Claim:
        pool, menu, _, *total, _, cpu, memory, gpu = self._bench.claims.item(number)[:11]
        types = self._menus[menu].holding(total)
        if self._fleet.pools[pool].limits:
            capacity = self._fleet.catalogue.capacity
            types &= (capacity[0] <= cpu) & (capacity[1] <= memory) & (capacity[2] <= gpu)
        return Claim(self._menus[menu], total, types, self._fleet.menus.min_values[pool])

    def _unplaced(self, removed: Sequence[Node]) -> list[tuple[Shape, int]]:
        count = self._control["extras"] + sum(len(node.pods) for node in removed)
        queue, shapes = self._bench.queues[TRIAL, :count], self._cluster.book.shapes
        return [(shapes[row[1]], row[2]) for row in queue[~queue["placed"]].tolist()]
