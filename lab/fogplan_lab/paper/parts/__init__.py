"""Arms to compare the planner with, and the parts that the paper leaves to its companion."""
