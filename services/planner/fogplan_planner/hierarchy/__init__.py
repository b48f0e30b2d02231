"""The hierarchical planner, for worlds of recipes, needs and combat that are too large for value iteration.

Each step runs three levels: `agenda` chains backwards from the rewards to the operators that are worth
applying, `selection` picks one and a route to it, and `lookahead` revises the first action near a threat.
"""
