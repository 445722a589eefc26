"""How much of a saving leaves the bill, when a spend is committed."""

import numpy as np

from hindsight.analysis.capacity.cluster_history import Floats, Ints, Nodes, merged, split_by_hour


class Commitment:
    """Each hour, the bill for nodes other than spot cannot fall below the committed spend."""

    def __init__(self, nodes: Nodes, spend_per_hour: float) -> None:
        self.binds = spend_per_hour > 0
        if not self.binds:
            return
        row, hour, hours = split_by_hour(nodes.start, nodes.end)
        self._first = hour.min()
        rate = np.where(nodes.spot, 0, np.nan_to_num(nodes.price))
        bill = np.bincount(hour - self._first, rate[row] * hours)
        _, hour, hours = split_by_hour(*merged(nodes.start, nodes.end))
        self._above = bill - np.bincount(hour - self._first, spend_per_hour * hours)

    def cash(self, hour: Ints, saving: Floats, spot_saving: Floats) -> Floats:
        """The cash in savings that are made together. An hour's cash is shared pro rata.

        With a bill of 10 and 7 committed, savings of 4 and 2 give 2 and 1.
        """
        if not self.binds:
            return saving
        covered, index = saving - spot_saving, hour - self._first
        total = np.bincount(index, np.nan_to_num(covered), len(self._above))
        cash = np.maximum(self._above, 0) - np.maximum(self._above - total, 0)
        share = np.divide(cash, total, out=(self._above > 0) * 1.0, where=abs(total) > 1e-12)
        shared: Floats = covered * share[index]
        return spot_saving + shared
