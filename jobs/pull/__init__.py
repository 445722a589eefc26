"""From raw series to the history tables."""
