"""Raw samples from Prometheus and its relatives."""
