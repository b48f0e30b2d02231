"""Localisation: finding the agent's pose on its map."""
