"""Learns what missions mean, where they change between episodes and are in a world's own words."""
