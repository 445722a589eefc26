"""The Vertical Pod Autoscaler's recommender, to the last millicore and byte."""
