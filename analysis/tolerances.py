"""How rough a figure may be before jobs and reports alike stop trusting it."""

MOST_ASSUMED_SHARE = 0.1  # Of a cost, the part that rests on assumed prices.
MOST_REPLAY_ERROR = 0.1  # Of today's replay, against what really happened.
