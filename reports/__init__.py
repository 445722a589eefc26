"""Parquet and HTML, made from public tables only."""
