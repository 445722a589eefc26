"""From the series of kube-state-metrics and the autoscalers to stretches and events."""
