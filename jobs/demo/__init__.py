"""A seeded, synthetic cluster with something to find."""
