"""A discrete-event model of a cluster: demand comes in, a scheduler and an autoscaler react."""
