"""The planner's policy: when to replan, what to try in which order, and what never to do."""
