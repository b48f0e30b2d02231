"""Exploration and experiments, for when no plan for the goal is known."""
