"""Belief tracking: decodes an observation, applies the last action, and merges the view into the map."""
