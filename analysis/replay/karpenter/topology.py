"""How Karpenter plans for affinity, anti-affinity and spread, on nodes and on nodes-to-be."""

from collections.abc import Hashable, Iterable, Mapping, Set

import numpy as np

from hindsight.analysis.capacity.selectors import requirements, spelled
from hindsight.analysis.capacity.taints import tolerated
from hindsight.analysis.replay.cluster import Node
from hindsight.analysis.replay.karpenter.fleet import Fleet
from hindsight.analysis.replay.karpenter.forms import Form, PodRule
from hindsight.analysis.replay.karpenter.menus import Menu
from hindsight.analysis.replay.karpenter.requirements import ANYTHING, one_of, read_requirements
from hindsight.analysis.replay.labels import HOSTNAME
from hindsight.analysis.replay.shapes import Shape

HOST_KEY = spelled(HOSTNAME)


class Topology:
    """For each rule, the matching pods by domain. A host is its node or its claim."""

    def __init__(self, fleet: Fleet, staying: Mapping[int, Node], rules: Iterable[PodRule]) -> None:
        self._fleet, self._cluster = fleet, fleet.cluster
        self._hosts: dict[PodRule, dict[Hashable, int]] = {}
        self._domains: dict[PodRule, dict[str, int]] = {}
        self._by_tally: dict[int, list[PodRule]] = {}
        for rule in rules:
            self._by_tally.setdefault(rule.tally, []).append(rule)
            row = self._cluster.tally[rule.tally]
            found = {staying[s]: int(row[s]) for s in np.flatnonzero(row).tolist() if s in staying}
            if rule.key == HOST_KEY:
                self._hosts[rule] = dict(found.items())
                continue
            counts = self._domains[rule] = dict.fromkeys(self._offered(rule), 0)
            for node in staying.values():
                if rule.key in node.labels and self._counts_node(rule, node):
                    domain = node.labels[rule.key]
                    counts[domain] = counts.get(domain, 0) + found.get(node, 0)

    def _offered(self, rule: PodRule) -> set[str]:
        menus = (menu for menu in self._fleet.menus.whole if menu and self._tolerates(rule, menu))
        return {domain for menu in menus for domain in menu.domains(rule.key)}

    def _tolerates(self, rule: PodRule, menu: Menu) -> bool:
        manner = self._cluster.book.manners[rule.tolerated_by]
        taints = self._fleet.pools[menu.pool].taints
        return rule.tolerated_by < 0 or tolerated(taints, manner.tolerations)

    def _counts_node(self, rule: PodRule, node: Node) -> bool:
        suits = self._cluster.suits
        return (rule.selected_by < 0 or bool(suits["selected"][rule.selected_by, node.slot])) and (
            rule.tolerated_by < 0 or bool(suits["tolerated"][rule.tolerated_by, node.slot])
        )

    def _counts_claim(self, rule: PodRule, menu: Menu) -> bool:
        terms = self._cluster.book.manners[rule.selected_by].terms
        selected = (menu.narrowed(read_requirements(requirements(term))) for term in terms)
        return self._tolerates(rule, menu) and (rule.selected_by < 0 or any(selected))

    def admits(self, shape: Shape, form: Form, node: Node) -> bool:
        return all(
            self._host_admits(rule, shape, node)
            if rule.key == HOST_KEY
            else rule.key in node.labels
            and bool(self._open_domains(rule, shape, form, {node.labels[rule.key]}))
            for rule in form.rules
        )

    def narrowed(self, shape: Shape, form: Form, claim: Hashable, menu: Menu) -> Menu | None:
        """The claim's menu, held to the domains in which the pod may run."""
        narrow: Menu | None = menu
        for rule in form.rules:
            if rule.key == HOST_KEY:
                if not self._host_admits(rule, shape, claim):
                    return None
            elif narrow:
                domains = self._open_domains(rule, shape, form, menu.domains(rule.key))
                narrow = narrow.narrowed({rule.key: one_of(domains)})
        return narrow

    def _host_admits(self, rule: PodRule, shape: Shape, host: Hashable) -> bool:
        counts, itself = self._hosts[rule], rule.tally in shape.tallies
        if rule.kind == "affinity":
            return host in counts or (itself and not counts)
        if rule.kind == "spread":  # An empty host can always be launched.
            return counts.get(host, 0) + itself <= rule.max_skew
        return host not in counts

    def _open_domains(self, rule: PodRule, shape: Shape, form: Form, among: Set[str]) -> list[str]:
        counts, itself = self._domains[rule], rule.tally in shape.tallies
        wanted = form.wish.strict.get(rule.key, ANYTHING)
        reachable = {domain: count for domain, count in counts.items() if wanted.has(domain)}
        here = sorted(domain for domain in among if domain in reachable)
        if rule.kind == "anti-affinity":
            return [domain for domain in here if not counts[domain]]
        if rule.kind == "affinity":
            first = itself and not any(reachable.values())
            return here[:1] if first else [domain for domain in here if counts[domain]]
        least = min(reachable.values()) if len(reachable) >= max(rule.min_domains, 1) else 0
        emptiest = sorted(here, key=counts.__getitem__)[:1]
        return [domain for domain in emptiest if counts[domain] + itself - least <= rule.max_skew]

    def record(self, shape: Shape, host: Hashable, place: Node | Menu) -> None:
        for rule in (rule for tally in shape.tallies for rule in self._by_tally.get(tally, ())):
            if rule.key == HOST_KEY:
                self._hosts[rule][host] = self._hosts[rule].get(host, 0) + 1
                continue
            if isinstance(place, Menu):
                domains = place.domains(rule.key) if self._counts_claim(rule, place) else set()
            else:
                counted = rule.key in place.labels and self._counts_node(rule, place)
                domains = {place.labels[rule.key]} if counted else set()
            # A pod that may land in several domains bars them all, but counts in none.
            for domain in domains if rule.kind == "anti-affinity" or len(domains) == 1 else ():
                self._domains[rule][domain] = self._domains[rule].get(domain, 0) + 1
