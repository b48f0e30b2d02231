"""Tests a world's `encoding` against recorded steps, and finds the one that explains them."""
