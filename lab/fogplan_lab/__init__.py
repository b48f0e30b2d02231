"""Evaluation and experiments: the only code that may read a simulator's hidden state."""
