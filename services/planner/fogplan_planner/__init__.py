"""The planner: missions, search, exploration, the gate and the guard."""
