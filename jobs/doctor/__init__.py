"""Say what a Prometheus has, what it lacks, what that costs, and how to mend it."""
