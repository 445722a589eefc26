"""Run the recommender over stored history."""
