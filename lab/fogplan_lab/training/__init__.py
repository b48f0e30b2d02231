"""Trains the ranker: contrastively on hindsight labels, then on episode length."""
