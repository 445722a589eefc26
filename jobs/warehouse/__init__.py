"""The DuckDB file: opening it, its format, and the ways in and out."""
