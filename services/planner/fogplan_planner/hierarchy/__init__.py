"""The hierarchical planner, for worlds of recipes, needs and combat that are too large for value iteration.

At each step, `tracking` updates the belief, and then three levels run:

1. `agenda` chains backwards from the unpaid rewards to the operators that are wanted for them.
2. `selection` picks one target, such as a pose at which to apply an operator, and a route to it.
3. `lookahead` revises the route's first action by Monte Carlo rollouts, if a hostile entity is near.

All costs, prices, bonuses and scores are in steps. A cell is an index into the map, often named `at`, and a
pose is `4 * cell + heading`. docs/explanation/hierarchy.md defines the other terms.
"""
