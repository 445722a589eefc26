"""Replay stored history under other settings."""
