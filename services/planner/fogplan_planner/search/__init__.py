"""The search: A* over interactions, priced by distance fields and guided by a relaxation of the rules."""
