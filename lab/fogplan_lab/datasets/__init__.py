"""Demonstrations as Minari datasets."""
