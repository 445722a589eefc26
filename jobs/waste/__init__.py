"""Account for capacity and money."""
