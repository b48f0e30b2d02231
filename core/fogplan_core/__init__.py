"""What the planner, the ranker and the monitor share."""
