"""Traces: a record of each step of an episode, as JSON lines."""
