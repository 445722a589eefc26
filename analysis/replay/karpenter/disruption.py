"""The disruption loop: emptiness, then multi-node, then single-node consolidation."""

from collections.abc import Callable, Generator, Iterator, Sequence

import numpy as np

from hindsight.analysis.capacity.cluster_history import Ints
from hindsight.analysis.replay.cluster import Node
from hindsight.analysis.replay.karpenter.consolidation import Command, consolidate, obstacle
from hindsight.analysis.replay.karpenter.fleet import Fleet, Kept
from hindsight.analysis.replay.karpenter.provisioning import Provisioner
from hindsight.analysis.replay.karpenter.solver import Candidates, Plan, Solver
from hindsight.analysis.replay.model import Rule
from hindsight.analysis.units import MINUTE_US, SECOND_US, plural

POLLING = 10 * SECOND_US
_VALIDATION = 15 * SECOND_US
_LONGEST_REST = 5 * MINUTE_US
_MOST_AT_ONCE = 100

_NO_PLAN = Plan([], np.zeros(0, np.int64), [], False)
# A method gives a command or none, and whether a budget kept it from trying everything.
Method = Callable[[Candidates], tuple[Command | None, bool]]


class Disruption:
    def __init__(self, fleet: Fleet, solver: Solver, provisioner: Provisioner) -> None:
        self._fleet, self._solver, self._provisioner = fleet, solver, provisioner
        self._cluster, self._world = fleet.cluster, fleet.world
        self._methods: dict[Rule, Method] = {
            "emptiness": self._emptiness,
            "multi-node": self._multi_node,
            "single-node": self._single_node,
        }
        self._state = -1, 0
        # Under these, time alone changes a budget, or the candidates' order.
        budgets = (budget for pool in fleet.pools for budget in pool.budgets)
        self._drifts = not fleet.modern or any(budget.schedule for budget in budgets)
        self._repeats = False  # The next pass would do just what this one did.
        self._found_nothing_in: dict[Rule, tuple[int, int]] = {}
        self.validating: Sequence[Node] = ()

    def loop(self) -> Iterator[int]:
        yield self._cluster.now
        while True:
            self._repeats = True
            if not (yield from self._pass()):
                yield self._cluster.now + POLLING * (self._polls_ahead() if self._repeats else 1)

    def _polls_ahead(self) -> int:
        """To the last poll before anything can differ."""
        now = self._cluster.now
        wake = min(self._world.next_event(), self._state[1] + _LONGEST_REST)
        if wake - now > 2 * POLLING:
            wake = min(wake, self._fleet.next_release())
        return max((wake - now - 1) // POLLING, 1)

    def _cluster_state(self) -> tuple[int, int]:
        """A method that found nothing rests until this changes, which it does every 5 minutes."""
        cluster = self._cluster
        if self._state[0] != cluster.version:
            self._state = cluster.version, cluster.changed_at
        if cluster.now - self._state[1] >= _LONGEST_REST:
            self._state = cluster.version, cluster.now
        return self._state

    def _pass(self) -> Generator[int, None, bool]:
        candidates, state = None, self._cluster_state()
        for rule, method in self._methods.items():
            if self._found_nothing_in.get(rule) == state:
                continue
            candidates = candidates or self._solver.candidates()
            if not len(candidates.empty if rule == "emptiness" else candidates.occupied):
                continue
            command, over_budget = method(candidates)
            self._repeats &= not (command or self._drifts)
            if not command:
                if not over_budget:
                    self._found_nothing_in[rule] = state
                continue
            self.validating = command.nodes
            yield self._cluster.now + _VALIDATION
            self.validating = ()
            if valid := self._validated(rule, command):
                self._execute(rule, valid)
                return True
            candidates, state = None, self._cluster_state()
        return False

    def _within_budget(self, nodes: Sequence[Node], reason: str) -> list[Node]:
        left, allowed = self._fleet.budgets(reason), []
        for node in nodes:
            if left[node.pool]:
                left[node.pool] -= 1
                allowed.append(node)
        return allowed

    def _nodes(self, slots: Ints) -> list[Node]:
        return list(map(self._cluster.node, slots.tolist()))

    def try_removing(self, nodes: Sequence[Node]) -> Command | Kept:
        return consolidate(self._fleet, nodes, self._solver.solve(nodes))

    def _emptiness(self, candidates: Candidates) -> tuple[Command | None, bool]:
        nodes = self._within_budget(self._nodes(candidates.empty), "Empty")
        return Command(nodes, None, _NO_PLAN) if nodes else None, len(nodes) < len(candidates.empty)

    def _multi_node(self, candidates: Candidates) -> tuple[Command | None, bool]:
        """A binary search for the longest run, from the top of the list, that can go together."""
        left = self._fleet.budgets("Underutilized")
        if len(left) == 1:
            slots = candidates.occupied[: left[0]]
        else:
            slots = candidates.occupied[candidates.turns < np.array(left)[candidates.pools]]
        low, high, best = 1, min(len(slots) - 1, _MOST_AT_ONCE), None
        while low <= high and low <= (high := self._solver.next_prefix(slots, low, high)):
            middle = (low + high) // 2
            verdict = self.try_removing(self._nodes(slots[: middle + 1]))
            if isinstance(verdict, Command):
                best, low = verdict, middle + 1
            else:
                high = middle - 1
        return best, len(slots) < len(candidates.occupied)

    def _single_node(self, candidates: Candidates) -> tuple[Command | None, bool]:
        """The first candidate that can go. Pools take turns, in a random order."""
        left = self._fleet.budgets("Underutilized")
        slots = candidates.occupied[: None if any(left) else 0]
        if len(left) > 1 and len(slots):
            self._repeats = False
            places = np.array(self._cluster.random.sample(range(len(left)), len(left)))
            order = np.argsort(candidates.turns * len(left) + places[candidates.pools])
            slots = slots[order[np.array(left)[candidates.pools[order]] > 0]]
        position = 0
        while position < len(slots):
            position = self._solver.next_single(slots, position) + 1
            if position <= len(slots):
                verdict = self.try_removing(self._nodes(slots[position - 1 : position]))
                if isinstance(verdict, Command):
                    return verdict, False
        return None, len(slots) < len(candidates.occupied)

    def _validated(self, rule: Rule, command: Command) -> Command | None:
        """Prices and scores are not looked at again."""
        fleet, empty = self._fleet, rule == "emptiness"
        still = [n for n in command.nodes if not fleet.protection(n) and fleet.is_empty(n) == empty]
        still = self._within_budget(still, "Empty" if empty else "Underutilized")
        if empty:
            return command._replace(nodes=still) if still else None
        if len(still) < len(command.nodes):
            return None
        plan, wanted = self._solver.solve(still), command.replacement
        if obstacle(plan) or bool(plan.claims) != bool(wanted):
            return None
        return None if wanted and np.count_nonzero(wanted.types > plan.claims[0].types) else command

    def _execute(self, rule: Rule, command: Command) -> None:
        world, nodes, now = self._world, command.nodes, self._cluster.now
        launched = []
        if command.replacement:
            launched = [self._provisioner.launcher.launch(command.replacement)]
        move = world.journal.move(now, rule, nodes, launched, _reason(rule, command, launched))
        self._fleet.nominate(command.plan.hosts)
        for node in nodes:
            world.close(node, move)
            grace = self._fleet.pools[node.pool].termination_grace
            # Both are paid for until the replacement is ready and the drain is done.
            wait = world.inputs.delays.node_start if launched else 0
            world.clock.at(now + wait, world.drain, node, move, grace)
        self._provisioner.trigger()


def _reason(rule: Rule, command: Command, launched: Sequence[Node]) -> str:
    nodes = command.nodes
    subject = "The node" if len(nodes) == 1 else f"The {len(nodes)} nodes"
    if rule == "emptiness":
        return f"{subject} had no pod that counts."
    pods = plural(sum(len(node.pods) for node in nodes), "pod")
    places = [f"a cheaper {node.record.instance_type}" for node in launched]
    places += ["other nodes"] if len(command.plan.hosts) or not launched else []
    return f"{subject} held {pods}, with room on {' and '.join(places)}."
