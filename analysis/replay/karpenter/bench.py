"""The arrays on which the fast solver's kernels work.

Three things make it fast. For each kind of pod, the nodes with room are a row of bits, which is
brought up to date only for the nodes that have changed. A trial notes what it takes beside the
cluster's state, so there is nothing to copy or undo. And a menu lists its types by price, with
links that pass over those which an earlier one beats, so a growing claim only ever moves forward.
"""

from typing import NamedTuple

from hindsight.analysis.replay.layout import Array, record

DONE, FAILS, UNDECIDED, NEEDS_MENU = range(4)  # How a trial ends.
OPEN, STARTING, SETTLED = range(3)  # The rows of `masks`: ready, booting, past consolidateAfter.
UNASKED = -2  # In `joined`, where -1 says that the pod may not join.

CONTROL = record(
    "claims hosts unplaced needs_booting_node"  # What the last trial came to.
    " epoch trial changes waiting extras"  # `epoch` counts refreshes, and `changes` the log.
    " asked_menu asked_wish first_zone_wish mark",
    flags="modern spot_to_spot",
)
POOL = record(
    "menu wait lifetime first_variety end_variety turn"  # -1 is no menu, and Never.
    " cpu_limit memory_limit gpu_limit node_limit"
    " cpu_used memory_used gpu_used node_used cpu_left memory_left gpu_left node_left",
    real="tolerance improvement least_score price cost",  # `least_score` is 0 unless Balanced.
    flags="when_empty limited",
)
FACT = record(
    "version held_until all_cost"
    " trial cpu memory gpu slots last removed_in",  # What that trial has put on the node.
    flags="guarded",
)
RANK = record("slot", real="reluctance")
# A shape's first form has the shape's number. `loosest` is the kind of its last form, or -1 if
# that does not allow all that the others do.
FORM = record(
    "kind wish relaxed loosest first_rule end_rule first_counted end_counted"
    " group zones max_skew min_domains",  # Its spread over zones; `group` is -1 if it has none.
    flags="counts_itself rare",
)
HOST_RULE = record("tally most")
KIND = record("cpu memory gpu wish changes epoch spare")
GROUP = record("tally manner epoch trial")
QUEUED = record("order shape role previous", flags="placed")
CLAIM = record(
    "pool menu cursor cpu memory gpu slots last cpu_left memory_left gpu_left"
    " first_menu first_shape next_menu next_cursor",
    flags="charged",
)
MENU = record("count zones", flags="may_be_spot has_spot")
# `bound` is the lowest price of all. `place` is where the type of this row's number is listed.
ENTRY = record(
    "cpu memory gpu slots cpu_capacity memory_capacity gpu_capacity next type place",
    real="bound launch spot_launch",
    flags="sold_as_spot",
)


class Bench(NamedTuple):
    # The cluster's own.
    nodes: Array
    held: Array
    shapes: Array
    shape_tallies: Array
    tally: Array
    suits: Array
    zones: Array
    pdb_spare: Array
    # Set once.
    pools: Array
    forms: Array
    host_rules: Array
    counted: Array  # The groups that count a shape.
    codes: Array  # For each minValues: the least, and then each type's value.
    # By slot.
    facts: Array
    welcome: Array  # By wish.
    room: Array  # By kind, in bits.
    masks: Array
    log: Array  # The slots that changed last, as a ring.
    hosts: Array
    # Menus, which are added as they are asked for.
    menus: Array
    entries: Array
    joined: Array  # By menu and wish. After the pods' wishes comes one for each zone.
    # Scratch.
    control: Array
    kinds: Array
    groups: Array
    zone_counts: Array  # By group: as they are, and in the trial.
    queues: Array  # Pending pods; those and displaced ones; and those of a trial.
    claims: Array
    marks: Array
