"""Where node capacity and its cost go."""
