"""From the series of cAdvisor to one row per container per minute."""
