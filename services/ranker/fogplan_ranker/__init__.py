"""The ranker: scores the candidate viewpoints from which the agent could explore."""
